//! A flag that one thread sets, once, and that others can wait for beside other handles.

use super::handle::{AsHandle, HandleRef};
use super::os::Bell;
use std::io;
use std::sync::Arc;

/// Clones share the flag.
#[derive(Debug, Clone)]
pub struct Flag(Arc<Bell>);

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
        let flag = Self(Arc::new(Bell::new()?));
        let guard = SetOnDrop { _shared: Arc::new(Setter(flag.clone())) };
        Ok((flag, guard))
    }
}

/// Readable once the flag is set.
impl AsHandle for Flag {
    fn as_handle(&self) -> HandleRef<'_> {
        self.0.handle()
    }
}

impl Drop for Setter {
    fn drop(&mut self) {
        self.0.0.ring();
    }
}
