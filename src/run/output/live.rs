//! The line at the foot of a terminal that says what is running, and for how long.

use crate::tui::{Palette, Role, text};
use std::time::{Duration, Instant};

/// A run that is over sooner shows no line.
const DELAY: Duration = Duration::from_millis(400);
pub const REDRAW_INTERVAL: Duration = Duration::from_millis(200);
pub const ERASE: &[u8] = b"\r\x1b[K";

pub struct LiveLine {
    palette: Palette,
    started: Instant,
    /// In the order of their starts, each under the number that its streams have.
    running: Vec<(usize, String, Instant)>,
    pub ended: usize,
    total: usize,
    /// Commands that write to the terminal themselves.
    pub direct_writers: usize,
}

impl LiveLine {
    pub fn new(palette: Palette, total: usize) -> Self {
        let started = Instant::now();
        Self { palette, started, running: Vec::new(), ended: 0, total, direct_writers: 0 }
    }

    pub fn add(&mut self, number: usize, name: &str) {
        self.running.push((number, name.into(), Instant::now()));
    }

    pub fn remove(&mut self, number: usize) {
        self.running.retain(|(each, ..)| *each != number);
    }

    /// `None` if there is nothing to show. It stays short of the last column, so it never wraps.
    pub fn text(&self, columns: usize) -> Option<String> {
        if self.running.is_empty() || self.direct_writers > 0 || self.started.elapsed() < DELAY {
            return None;
        }
        let room = columns.saturating_sub(1);
        let muted = |text: String| self.palette.paint(Role::Muted, text);
        let mut line = muted(format!("[{}/{}]", self.ended, self.total)).to_string();
        for (position, (_, name, started)) in self.running.iter().enumerate() {
            let name = self.palette.paint(Role::Name, name);
            let item = format!(" {name} {} ", muted(clock(started.elapsed())));
            let rest = format!(" +{}", self.running.len() - position);
            let is_last = position + 1 == self.running.len();
            let needed =
                text::width(&line) + text::width(&item) + if is_last { 0 } else { rest.len() };
            if position > 0 && needed > room {
                line += &rest;
                break;
            }
            line += &item;
        }
        Some(text::truncate(line.trim_end(), room))
    }
}

fn clock(elapsed: Duration) -> String {
    match elapsed.as_secs() {
        seconds @ ..60 => format!("{seconds}s"),
        seconds @ ..3600 => format!("{}m{:02}s", seconds / 60, seconds % 60),
        seconds => format!("{}h{:02}m", seconds / 3600, seconds / 60 % 60),
    }
}
