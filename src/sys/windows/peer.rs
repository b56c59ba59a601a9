//! A socket that this process was started with, and who is at the other end of one.

use super::errno::Errno;
use super::handle::AsHandle;
use super::socket::LocalStream;
use std::io;

/// A copy of the socket that this process was started with under this number.
pub fn inherited(number: i32) -> io::Result<LocalStream> {
    let handle = super::spawn::inherited(number as u32).ok_or(Errno::BADF)?;
    handle.try_clone_to_owned().map(LocalStream::from)
}

/// Containers run on another kernel, and share no socket with us.
pub fn credentials(_: impl AsHandle) -> Option<(i32, u32)> {
    None
}
