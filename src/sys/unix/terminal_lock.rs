//! Lets the processes of one session take turns on their terminal.
//!
//! It is a record lock on one byte of `/dev/tty`, at the session's id. So it needs no file of ours,
//! and the kernel releases it however its holder ends.

use crate::sys::terminal;
use std::fs::File;
use std::os::fd::AsRawFd;

/// Without a controlling terminal, or where that cannot be locked, it does nothing.
pub struct TerminalLock(Option<File>);

/// Other processes wait until this is dropped.
pub struct TerminalTurn<'a>(&'a TerminalLock);

impl TerminalLock {
    pub fn open() -> Self {
        Self(terminal::open().ok())
    }

    pub fn acquire(&self) -> TerminalTurn<'_> {
        if self.request(libc::F_SETLK, libc::F_WRLCK).is_none() && !self.is_held_by_stranger() {
            self.request(libc::F_SETLKW, libc::F_WRLCK);
        }
        TerminalTurn(self)
    }

    /// Every user can lock `/dev/tty`, and only our own session has a right to make us wait.
    fn is_held_by_stranger(&self) -> bool {
        self.request(libc::F_GETLK, libc::F_WRLCK).is_none_or(|holder| {
            holder.l_type != libc::F_UNLCK as libc::c_short
                && (holder.l_pid <= 0 || session_of(holder.l_pid) != session_of(0))
        })
    }

    fn request(&self, command: i32, kind: impl Into<i32>) -> Option<libc::flock> {
        let terminal = self.0.as_ref()?.as_raw_fd();
        // SAFETY: all zeros is a valid record, and the kernel reads or updates that one record.
        unsafe {
            let mut record: libc::flock = std::mem::zeroed();
            record.l_type = kind.into() as _;
            record.l_start = session_of(0).into();
            record.l_len = 1;
            (libc::fcntl(terminal, command, &raw mut record) == 0).then_some(record)
        }
    }
}

impl Drop for TerminalTurn<'_> {
    fn drop(&mut self) {
        self.0.request(libc::F_SETLK, libc::F_UNLCK);
    }
}

fn session_of(pid: i32) -> i32 {
    // SAFETY: takes no pointer.
    unsafe { libc::getsid(pid) }
}
