//! Linux's back end: quicker calls than POSIX's, and a process tree that nothing escapes.

mod family;
mod fs;
mod io;
mod raw;
mod reaper;
mod stacks;
mod vfork;

pub use family::{Family, members};
pub use fs::*;
pub use io::*;
pub use reaper::close_all_but;
pub use vfork::{exec, start};

use crate::sys::handle::Handle;
use rustix::process::{Pid, PidfdFlags, pidfd_open};

/// A reaper sends no SIGCHLD, and only this option finds such a child.
pub const WAIT_OPTIONS: i32 = libc::__WALL;

/// Readable when our child has ended. Since Linux 5.3.
pub fn child_handle(pid: i32) -> Option<Handle> {
    pidfd_open(Pid::from_raw(pid)?, PidfdFlags::empty()).ok()
}

/// The processors that we may run on. Unlike std's answer, it costs one system call.
pub fn cores() -> usize {
    rustix::thread::sched_getaffinity(None).map_or(1, |set| set.count() as usize)
}
