//! What the system has open for us: a file, a pipe, a socket or a terminal.

use std::os::fd::{AsFd, BorrowedFd, OwnedFd};

/// Closes what it names when dropped. A `File` or a pipe's end converts into one.
pub type Handle = OwnedFd;

/// A [`Handle`] that somebody else keeps open.
pub type HandleRef<'a> = BorrowedFd<'a>;

/// Whatever has a handle to lend.
pub trait AsHandle {
    fn as_handle(&self) -> HandleRef<'_>;
}

impl<T: AsFd> AsHandle for T {
    #[inline]
    fn as_handle(&self) -> HandleRef<'_> {
        self.as_fd()
    }
}
