//! The one way to wait: for handles to become readable or writable, with a deadline.
//!
//! A child's end, a [`crate::sys::Flag`] and a mailbox each have a handle that becomes readable.

use crate::sys::handle::HandleRef;
pub use rustix::event::{PollFd, PollFlags};
use rustix::event::{Timespec, poll};
use std::io;
use std::time::Instant;

/// A handle with what to wait for, and after the wait what was found. The end of its far side is
/// always reported.
#[derive(Clone)]
#[repr(transparent)]
pub struct Source<'a>(PollFd<'a>);

impl<'a> Source<'a> {
    pub fn readable(handle: HandleRef<'a>) -> Self {
        Self(PollFd::from_borrowed_fd(handle, PollFlags::IN))
    }

    pub fn writable(handle: HandleRef<'a>) -> Self {
        Self(PollFd::from_borrowed_fd(handle, PollFlags::OUT))
    }

    /// Either, both, or with neither only the end of the far side.
    pub fn new(handle: HandleRef<'a>, reading: bool, writing: bool) -> Self {
        let mut events = PollFlags::empty();
        events.set(PollFlags::IN, reading);
        events.set(PollFlags::OUT, writing);
        Self(PollFd::from_borrowed_fd(handle, events))
    }

    /// Whether the wait found anything at all.
    pub fn is_ready(&self) -> bool {
        !self.0.revents().is_empty()
    }

    /// Whether a read would not block: there is data, the end or an error.
    pub fn can_read(&self) -> bool {
        !self.0.revents().difference(PollFlags::OUT).is_empty()
    }

    /// Whether there is room to write.
    pub fn can_write(&self) -> bool {
        self.0.revents().contains(PollFlags::OUT)
    }

    /// Whether the far side has closed, or the handle has failed.
    pub fn has_hung_up(&self) -> bool {
        self.0.revents().intersects(PollFlags::HUP | PollFlags::ERR | PollFlags::NVAL)
    }
}

/// The index of the first source that is ready; `None` at the deadline.
pub fn first(sources: &mut [Source<'_>], deadline: Option<Instant>) -> io::Result<Option<usize>> {
    // SAFETY: a source is a transparent wrapper.
    any(unsafe { &mut *(std::ptr::from_mut(sources) as *mut [PollFd<'_>]) }, deadline)
}

/// The index of the first handle that can be read or has ended; `None` at the deadline.
pub fn readable(handles: &[HandleRef<'_>], deadline: Option<Instant>) -> io::Result<Option<usize>> {
    let mut sources: Vec<_> = handles.iter().copied().map(Source::readable).collect();
    first(&mut sources, deadline)
}

/// The index of the first entry that has an event; `None` at the deadline.
pub fn any(entries: &mut [PollFd<'_>], deadline: Option<Instant>) -> io::Result<Option<usize>> {
    rustix::io::retry_on_intr(|| {
        let left = deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()));
        poll(entries, left.and_then(|left| Timespec::try_from(left).ok()).as_ref())
    })?;
    Ok(entries.iter().position(|entry| !entry.revents().is_empty()))
}
