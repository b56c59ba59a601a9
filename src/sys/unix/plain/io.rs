//! Pipes and sockets, where Linux's own calls are missing.

use crate::sys::handle::{Handle, HandleRef};
use crate::sys::stream::{never_block, pipe};
use rustix::io::{Errno, FdFlags, fcntl_setfd};
use rustix::net::{self, AddressFamily, SendFlags, SocketType};
use std::io;
use std::os::fd::AsFd;

/// macOS has the flag since version 11, though rustix names it only elsewhere.
pub const SEND_QUIETLY: SendFlags = SendFlags::from_bits_retain(libc::MSG_NOSIGNAL as u32);
pub const OPEN_PTY: rustix::pty::OpenptFlags = rustix::pty::OpenptFlags::empty();

/// Readable from a ring until it is cleared.
#[derive(Debug)]
pub struct Bell {
    reader: Handle,
    writer: Handle,
}

impl Bell {
    pub fn new() -> io::Result<Self> {
        let (reader, writer) = pipe()?;
        never_block(reader.as_fd())?;
        never_block(writer.as_fd())?;
        Ok(Self { reader, writer })
    }

    /// Safe in a signal handler that keeps `errno`.
    pub fn ring(&self) {
        let _ = rustix::io::write(&self.writer, &[0]);
    }

    pub fn clear(&self) {
        while rustix::io::read(&self.reader, &mut [0; 64]) == Ok(64) {}
    }

    pub fn handle(&self) -> HandleRef<'_> {
        self.reader.as_fd()
    }
}

pub fn read_no_wait(_: HandleRef<'_>, _: &mut [u8]) -> Result<usize, Errno> {
    Err(Errno::NOSYS)
}

pub fn write_no_wait(_: HandleRef<'_>, _: &[u8]) -> Result<usize, Errno> {
    Err(Errno::NOSYS)
}

/// Nothing can look into a pipe here, so none can be made.
pub enum Peeker {}

impl Peeker {
    pub fn new() -> io::Result<Self> {
        Err(io::ErrorKind::Unsupported.into())
    }

    pub fn peek(&self, _: HandleRef<'_>, _: &mut Vec<u8>) -> io::Result<Option<usize>> {
        match *self {}
    }
}

pub fn memory_file() -> Option<Handle> {
    None
}

/// Pipes have one size.
pub fn grow_pipe(_: HandleRef<'_>, _: usize) {}

/// A stream socket that never blocks.
pub fn open_socket(family: AddressFamily) -> io::Result<Handle> {
    let socket = net::socket(family, SocketType::STREAM, None)?;
    fcntl_setfd(&socket, FdFlags::CLOEXEC)?;
    never_block(socket.as_fd())?;
    Ok(socket)
}

/// The next connection of a listener. It blocks, whether or not the listener does.
pub fn accept(listener: HandleRef<'_>) -> io::Result<Handle> {
    let socket = net::accept(listener)?;
    fcntl_setfd(&socket, FdFlags::CLOEXEC)?;
    rustix::io::ioctl_fionbio(&socket, false)?;
    Ok(socket)
}

/// A child's sockets are its own.
pub fn send_at_once_in(_child: i32) -> bool {
    false
}

/// The system decides when to acknowledge.
pub fn acknowledge_at_once(_: HandleRef<'_>) -> io::Result<()> {
    Ok(())
}

/// Whether a stream socket that we may use is open at this path.
pub fn is_bound(path: &std::path::Path) -> bool {
    crate::sys::socket::connect_local(path).is_ok()
}
