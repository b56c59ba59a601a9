//! What can be learnt of a pipe on a system that cannot look into one, as macOS cannot.

use crate::error::Error;
use crate::sys::fs::{Status, Time};
use crate::sys::handle::HandleRef;
use crate::sys::stream;

pub struct PipeState {
    length: usize,
    /// macOS sets these at each read and each write.
    read: Time,
    written: Time,
}

impl PipeState {
    pub fn of(pipe: HandleRef<'_>) -> Option<Self> {
        let length = stream::pipe_length(pipe).ok()?;
        let status = Status::of(pipe).ok()?;
        Some(Self { length, read: status.accessed, written: status.modified })
    }

    pub fn has_lost_bytes_since(&self, earlier: &Self) -> bool {
        let has_had_bytes = earlier.length > 0 || self.written != earlier.written;
        self.length < earlier.length || self.read != earlier.read && has_had_bytes
    }
}

/// Each of the commands that stand side by side is due the whole, and some of it is gone.
pub fn cannot_share(label: &str) -> Error {
    Error::new(format!(
        "`{label}` or a command beside it has read from stdin, and this system cannot give one pipe to several"
    ))
    .hint("redirect stdin from a file, or let the others wait for the one that reads")
}

pub fn cannot_replay() -> Error {
    Error::new("an earlier run has read from stdin, and this system cannot give a pipe again")
        .hint("redirect stdin from a file")
}
