//! A copy of this process that goes on running our code, at a cost that hardly grows with its state.
//!
//! The copy has only the thread that made it, so a lock that another thread held would never be
//! released there. We know our own locks: every one that two shells share is held across the
//! fork, in [`split`]. We cannot know a library caller's, so its process is never copied.

use super::backend::{self, Family};
use super::handle::{Handle, HandleRef};
use super::signal::set_blocked;
use super::tree::Tree;
use super::{child, resources};
use crate::sys::process::{Child, Exit, Group};
use crate::sys::signal::{self, SignalSet};
use crate::sys::{allocator, identity, lock, terminal};
use std::io;
use std::os::fd::{AsRawFd, FromRawFd};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Mutex, OnceLock};

static FILLING_CELL: Mutex<()> = Mutex::new(());

/// `OnceLock::get_or_init`, for a cell that a copy may use while another thread was filling it.
#[inline]
pub fn get_or_init<T>(cell: &OnceLock<T>, make: impl FnOnce() -> T) -> &T {
    cell.get().unwrap_or_else(|| {
        let value = make();
        let _held = lock(&FILLING_CELL);
        cell.get_or_init(|| value)
    })
}

pub fn is_available() -> bool {
    crate::sys::owns_process()
}

/// What a copy keeps. Every other handle is closed in it, so its work must neither use nor drop
/// what owns one.
pub struct Fork<'a> {
    /// The work is given these, as its own. No handle may be here twice.
    pub given: Vec<HandleRef<'a>>,
    /// These stay open, and their owners'.
    pub lent: Vec<HandleRef<'a>>,
    pub ignored: SignalSet,
    /// These go to the copy's own mailbox. The rest are as they were when we started.
    pub caught: SignalSet,
    pub group: Group,
}

impl Fork<'_> {
    /// Runs `work` in the copy, which then ends as that says.
    pub fn start(
        &self,
        tree: Option<&Tree>,
        work: impl FnOnce(Vec<Handle>) -> Exit,
    ) -> io::Result<Child> {
        if !is_available() {
            return Err(io::ErrorKind::Unsupported.into());
        }
        let start = |group| match split(group)? {
            0 => self.become_copy(work),
            pid => Ok(pid),
        };
        match tree {
            Some(tree) => tree.add(|| Family::fork(self.group, start)),
            None => start(self.group).map(Child::of_ours),
        }
    }

    fn become_copy(&self, work: impl FnOnce(Vec<Handle>) -> Exit) -> ! {
        let mut kept: Vec<_> =
            self.given.iter().chain(&self.lent).map(AsRawFd::as_raw_fd).collect();
        // SAFETY: this never returns, so the former owners of all handles are never dropped.
        let given = unsafe {
            backend::close_all_but(&mut kept);
            self.given.iter().map(|handle| Handle::from_raw_fd(handle.as_raw_fd())).collect()
        };
        child::forget_children();
        resources::restore_open_files();
        signal::start_afresh(self.ignored, self.caught);
        set_blocked(SignalSet::default());
        match catch_unwind(AssertUnwindSafe(|| work(given))) {
            // SAFETY: ends the copy without running anything of the parent's.
            Ok(Exit::Code(code)) => unsafe { libc::_exit(code.into()) },
            Ok(Exit::Signal(signal)) => signal::die_by(signal),
            Err(_) => std::process::abort(),
        }
    }
}

/// Gives the child's pid, and in the child zero, with every signal blocked.
pub fn split(group: Group) -> io::Result<i32> {
    let mask = set_blocked(SignalSet(!0));
    // The allocator's comes last, as a holder of any other may allocate.
    let held = (
        lock(&FILLING_CELL),
        identity::hold_lock(),
        child::hold_lock(),
        terminal::hold_lock(),
        allocator::hold_lock(),
    );
    // SAFETY: no other thread is within anything that the child will use.
    let pid = unsafe { libc::fork() };
    let failure = (pid < 0).then(io::Error::last_os_error);
    drop(held);
    if pid >= 0 {
        // Both do it, so that it holds whichever of them runs first.
        child::place_in_group(pid, group);
    }
    if pid != 0 {
        set_blocked(mask);
    }
    failure.map_or(Ok(pid), Err)
}
