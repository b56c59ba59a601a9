//! A command's output held back, to be printed whole and, on CI, folded.

use super::printer::Printer;
use crate::runtime::Channel;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::SystemTime;

/// More than this is printed as a group of its own, and the rest as another.
const HELD_LIMIT: usize = 64 << 20;

/// How a log's viewer is told where a group begins and ends.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Folding {
    None,
    GitHub,
    GitLab,
}

impl Folding {
    pub fn of_environment() -> Self {
        let is_set = |name| std::env::var_os(name).is_some_and(|value| value == "true");
        if is_set("GITHUB_ACTIONS") {
            Self::GitHub
        } else if is_set("GITLAB_CI") {
            Self::GitLab
        } else {
            Self::None
        }
    }
}

pub struct Group {
    name: String,
    folding: Folding,
    started: u64,
    chunks: Vec<(Channel, Vec<u8>)>,
    size: usize,
    /// Leaves it unfolded where the viewer allows that.
    pub has_failed: bool,
}

impl Group {
    pub fn new(name: &str, folding: Folding) -> Self {
        let started = unix_time();
        Self { name: name.into(), folding, started, chunks: Vec::new(), size: 0, has_failed: false }
    }

    /// False if the reader has gone.
    pub fn hold(&mut self, channel: Channel, lines: Vec<u8>, printer: &Printer) -> bool {
        self.size += lines.len();
        match self.chunks.last_mut() {
            Some((last, held)) if *last == channel => held.extend(lines),
            _ => self.chunks.push((channel, lines)),
        }
        self.size <= HELD_LIMIT || self.print(printer)
    }

    /// Prints nothing for a command that printed nothing. False if the reader has gone.
    pub fn print(&mut self, printer: &Printer) -> bool {
        let Some(&(channel, _)) = self.chunks.first() else { return true };
        let [opening, closing] = self.marks();
        let mut is_read = printer.print(channel, opening.into());
        for (channel, lines) in self.chunks.drain(..) {
            is_read &= printer.print(channel, lines);
        }
        self.size = 0;
        is_read & printer.print(channel, closing.into())
    }

    fn marks(&self) -> [String; 2] {
        static SECTIONS: AtomicUsize = AtomicUsize::new(0);
        let Self { name, started, .. } = self;
        match self.folding {
            Folding::None => [format!("--- {name}\n"), String::new()],
            Folding::GitHub => [format!("::group::{name}\n"), "::endgroup::\n".into()],
            Folding::GitLab => {
                let plain = name.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
                let id = format!("{plain}.{}", SECTIONS.fetch_add(1, Ordering::Relaxed));
                let option = if self.has_failed { "" } else { "[collapsed=true]" };
                [
                    format!("\x1b[0Ksection_start:{started}:{id}{option}\r\x1b[0K{name}\n"),
                    format!("\x1b[0Ksection_end:{}:{id}\r\x1b[0K\n", unix_time()),
                ]
            }
        }
    }
}

fn unix_time() -> u64 {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs()
}
