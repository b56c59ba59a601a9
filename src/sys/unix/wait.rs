//! The one way to wait: for handles to become readable or writable, with a deadline.
//!
//! A child's end, a [`crate::sys::Flag`] and a mailbox each have a handle that becomes readable.

use crate::sys::handle::HandleRef;
use rustix::event::{PollFd, Timespec, poll};
use std::io;
use std::marker::PhantomData;
use std::os::fd::AsRawFd;
use std::time::Instant;

/// A handle with what to wait for, and after the wait what was found. The end of its far side is
/// always reported.
#[derive(Clone)]
#[repr(transparent)]
pub struct Source<'a>(libc::pollfd, PhantomData<HandleRef<'a>>);

impl<'a> Source<'a> {
    pub fn readable(handle: HandleRef<'a>) -> Self {
        Self::new(handle, true, false)
    }

    pub fn writable(handle: HandleRef<'a>) -> Self {
        Self::new(handle, false, true)
    }

    /// Either, both, or with neither only the end of the far side.
    pub fn new(handle: HandleRef<'a>, reading: bool, writing: bool) -> Self {
        let wanted = |is_wanted, event| if is_wanted { event } else { 0 };
        let events = wanted(reading, libc::POLLIN) | wanted(writing, libc::POLLOUT);
        Self(libc::pollfd { fd: handle.as_raw_fd(), events, revents: 0 }, PhantomData)
    }

    /// Whether the wait found anything at all.
    pub fn is_ready(&self) -> bool {
        self.0.revents != 0
    }

    /// Whether there is room to write.
    pub fn can_write(&self) -> bool {
        self.0.revents & libc::POLLOUT != 0
    }
}

/// The index of the first source that is ready; `None` at the deadline.
pub fn first(sources: &mut [Source<'_>], deadline: Option<Instant>) -> io::Result<Option<usize>> {
    rustix::io::retry_on_intr(|| {
        let left = deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()));
        let left = left.and_then(|left| Timespec::try_from(left).ok());
        // SAFETY: both are laid out as the kernel's `pollfd`.
        poll(unsafe { &mut *(std::ptr::from_mut(sources) as *mut [PollFd<'_>]) }, left.as_ref())?;
        #[cfg(target_os = "macos")]
        if sources.iter().any(|source| source.0.revents & libc::POLLNVAL != 0) {
            return select(sources, left.as_ref());
        }
        Ok(())
    })?;
    Ok(sources.iter().position(Source::is_ready))
}

/// The index of the first handle that can be read or has ended; `None` at the deadline.
pub fn readable(handles: &[HandleRef<'_>], deadline: Option<Instant>) -> io::Result<Option<usize>> {
    let mut sources: Vec<_> = handles.iter().copied().map(Source::readable).collect();
    first(&mut sources, deadline)
}

/// macOS cannot poll a terminal, and calls it invalid. Then all are asked by `select` instead.
#[cfg(target_os = "macos")]
fn select(sources: &mut [Source<'_>], left: Option<&Timespec>) -> rustix::io::Result<()> {
    use rustix::event::{FdSetElement, FdSetIter, fd_set_insert, fd_set_num_elements};
    let bound = sources.iter().map(|source| source.0.fd + 1).max().unwrap_or(0);
    let [mut reading, mut writing] = [libc::POLLIN, libc::POLLOUT].map(|event| {
        let mut set = vec![FdSetElement::default(); fd_set_num_elements(sources.len(), bound)];
        for source in sources.iter().filter(|source| source.0.events & event != 0) {
            fd_set_insert(&mut set, source.0.fd);
        }
        set
    });
    // SAFETY: the sources keep their descriptors open.
    unsafe { rustix::event::select(bound, Some(&mut reading), Some(&mut writing), None, left) }?;
    for source in sources {
        let found =
            |set, event| if FdSetIter::new(set).any(|fd| fd == source.0.fd) { event } else { 0 };
        source.0.revents =
            (found(&reading, libc::POLLIN) | found(&writing, libc::POLLOUT)) & source.0.events;
    }
    Ok(())
}
