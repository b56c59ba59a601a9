//! The questions that `find` asks about a file.

use super::Settings;
use crate::shell::pattern::Pattern;
use crate::sys::fs::{self, Access, Follow, Kind, Status, Time};
use crate::sys::handle::AsHandle;
use crate::utilities::Result;
use crate::utilities::fs::report::Explain;
use crate::utilities::fs::walk::Node;
use crate::utilities::regex::Regex;
use std::cmp::Ordering;

/// Picks one of a file's times.
pub type Which = fn(&Status) -> Time;

pub fn which_time(letter: u8) -> Which {
    match letter {
        b'a' => |status| status.accessed,
        b'c' => |status| status.changed,
        _ => |status| status.modified,
    }
}

pub enum Test {
    Constant(bool),
    Name(Pattern),
    Path(Pattern),
    LinkText(Pattern),
    Regex(Box<Regex>),
    Type(Vec<Kind>),
    /// `-xtype`, where links are not followed.
    TargetType(Vec<Kind>),
    Empty,
    Allows(Access),
    NoUser,
    NoGroup,
    /// Anything that its status answers.
    Status(Box<dyn Fn(&Status) -> bool + Send + Sync>),
}

impl Test {
    pub fn of_status(test: impl Fn(&Status) -> bool + Send + Sync + 'static) -> Self {
        Self::Status(Box::new(test))
    }

    /// `-mtime` and its like. An age of `count` means less than a `unit` more than that for
    /// days, and less than a `unit` fewer for minutes.
    pub fn age(which: Which, (ordering, count): (Ordering, f64), unit: f64) -> Self {
        let now = Time::now();
        let low = if unit == 60.0 { count - 1.0 } else { count };
        Self::of_status(move |status| {
            let time = which(status);
            let age = (now.seconds as f64 - time.seconds as f64
                + (now.nanoseconds - time.nanoseconds) as f64 / 1e9)
                / unit;
            match ordering {
                Ordering::Less => age < count,
                Ordering::Equal => (low..low + 1.0).contains(&age),
                Ordering::Greater => age >= low + 1.0,
            }
        })
    }

    pub fn holds(&self, node: &Node<'_>, settings: &Settings<'_>) -> Result<bool> {
        Ok(match self {
            Self::Constant(value) => *value,
            Self::Name(pattern) => pattern.matches(name(node.path)),
            Self::Path(pattern) => pattern.matches(node.path),
            Self::LinkText(pattern) => {
                node.kind == Kind::Symlink
                    && pattern.matches(&node.place.read_link().cannot("read", node.path)?)
            }
            Self::Regex(regex) => regex.matcher().is_match(node.path)?,
            Self::Type(kinds) => kinds.contains(&node.kind),
            Self::TargetType(kinds) => {
                kinds.contains(&target_kind(node, settings).unwrap_or(Kind::Symlink))
            }
            Self::Empty if node.is_directory() => {
                let entries = node
                    .place
                    .open_directory(node.follow)
                    .and_then(|open| fs::entries(open.as_handle()));
                entries.cannot("read", node.path)?.is_empty()
            }
            Self::Empty => node.kind == Kind::RegularFile && node.status()?.size == 0,
            Self::Allows(access) if node.kind == Kind::Symlink => {
                settings.files.allows(node.path, *access)
            }
            Self::Allows(access) => node.place.allows(*access),
            Self::NoUser => settings.users.name_of(node.status()?.owner).is_none(),
            Self::NoGroup => settings.groups.name_of(node.status()?.group).is_none(),
            Self::Status(test) => test(&node.status()?),
        })
    }
}

/// The last segment, or `/` for the root.
fn name(path: &[u8]) -> &[u8] {
    match fs::base_name(path) {
        b"" => b"/",
        name => name,
    }
}

pub fn target_kind(node: &Node<'_>, settings: &Settings<'_>) -> Option<Kind> {
    match node.kind {
        Kind::Symlink => Some(settings.files.status(node.path, Follow::Yes).ok()?.kind),
        kind => Some(kind),
    }
}
