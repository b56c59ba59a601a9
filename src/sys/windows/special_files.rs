//! The null device, and the FIFOs that Windows does not have.

use crate::sys::fs::{Flags, Follow, Place};
use crate::sys::handle::HandleRef;
use std::fs::File;
use std::io;

/// Waits until a handle can be read, and fails if the wait is cancelled.
pub type Wait<'a> = &'a dyn Fn(HandleRef<'_>) -> io::Result<()>;

impl Place<'_> {
    /// Opening never waits here.
    pub fn open_fifo(&self, flags: Flags, _: Wait<'_>) -> io::Result<File> {
        self.open(flags, Follow::Yes)
    }
}

pub fn null_device(flags: Flags) -> io::Result<File> {
    Place::absolute(b"/dev/null").open(flags & Flags::ACCMODE, Follow::Yes)
}

/// For `/dev/zero` and `/dev/urandom`: a pipe that a thread keeps full.
pub fn endless_device(fill: fn(&mut [u8]) -> io::Result<()>) -> io::Result<File> {
    let (reader, mut source) = io::pipe()?;
    std::thread::Builder::new().spawn(move || {
        let mut buffer = vec![0; 32 << 10];
        while fill(&mut buffer).and_then(|()| io::Write::write_all(&mut source, &buffer)).is_ok() {}
    })?;
    Ok(std::os::windows::io::OwnedHandle::from(reader).into())
}
