//! A flag that one thread sets, once, and that others can wait for beside other handles.

use super::handle::HandleRef;
use rustix::event::{EventfdFlags, eventfd};
use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::sync::Arc;

/// Clones share the flag.
#[derive(Debug, Clone)]
pub struct Flag(Arc<OwnedFd>);

/// Sets its flag when the last clone is dropped, so also when the work that holds it panics.
#[derive(Debug, Clone)]
pub struct SetOnDrop {
    _shared: Arc<Setter>,
}

#[derive(Debug)]
struct Setter(Flag);

impl Flag {
    /// A flag that says when some work has ended, and the guard for that work to hold.
    pub fn guarded() -> io::Result<(Self, SetOnDrop)> {
        let flag = Self(Arc::new(eventfd(0, EventfdFlags::CLOEXEC | EventfdFlags::NONBLOCK)?));
        let guard = SetOnDrop { _shared: Arc::new(Setter(flag.clone())) };
        Ok((flag, guard))
    }
}

/// Readable once the flag is set.
impl AsFd for Flag {
    fn as_fd(&self) -> HandleRef<'_> {
        self.0.as_fd()
    }
}

impl Drop for Setter {
    fn drop(&mut self) {
        let _ = rustix::io::write(&self.0, &1u64.to_ne_bytes());
    }
}
