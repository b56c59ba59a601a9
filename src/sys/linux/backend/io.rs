//! Linux's own calls on pipes and sockets.

use crate::sys::handle::{Handle, HandleRef};
use crate::sys::stream::{pipe, read_more, unless_blocked};
use rustix::event::{EventfdFlags, eventfd};
use rustix::io::{Errno, ReadWriteFlags};
use rustix::net::{self, AddressFamily, SendFlags, SocketFlags, SocketType};
use rustix::pipe::SpliceFlags;
use std::io::{self, IoSlice, IoSliceMut};
use std::os::fd::AsFd;

/// The offset that means "where the descriptor is".
const CURRENT: u64 = u64::MAX;

pub const SEND_QUIETLY: SendFlags = SendFlags::NOSIGNAL;
pub const OPEN_PTY: rustix::pty::OpenptFlags = rustix::pty::OpenptFlags::CLOEXEC;

/// Readable from a ring until it is cleared.
#[derive(Debug)]
pub struct Bell(Handle);

impl Bell {
    pub fn new() -> io::Result<Self> {
        Ok(Self(eventfd(0, EventfdFlags::CLOEXEC | EventfdFlags::NONBLOCK)?))
    }

    /// Safe in a signal handler.
    pub fn ring(&self) {
        let _ = rustix::io::write(&self.0, &1u64.to_ne_bytes());
    }

    pub fn clear(&self) {
        let _ = rustix::io::read(&self.0, &mut [0; 8]);
    }

    pub fn handle(&self) -> HandleRef<'_> {
        self.0.as_fd()
    }
}

pub fn read_no_wait(source: HandleRef<'_>, buffer: &mut [u8]) -> Result<usize, Errno> {
    rustix::io::preadv2(source, &mut [IoSliceMut::new(buffer)], CURRENT, ReadWriteFlags::NOWAIT)
}

pub fn write_no_wait(sink: HandleRef<'_>, data: &[u8]) -> Result<usize, Errno> {
    rustix::io::pwritev2(sink, &[IoSlice::new(data)], CURRENT, ReadWriteFlags::NOWAIT)
}

/// Looks into pipes without taking anything out of them.
pub struct Peeker((Handle, Handle));

impl Peeker {
    pub fn new() -> io::Result<Self> {
        pipe().map(Self)
    }

    /// Appends a copy of what the pipe holds. Gives `None` if that is nothing yet.
    pub fn peek(&self, pipe: HandleRef<'_>, copy: &mut Vec<u8>) -> io::Result<Option<usize>> {
        let (reader, writer) = &self.0;
        let room = copy.capacity() - copy.len();
        let copied = unless_blocked(rustix::pipe::tee(pipe, writer, room, SpliceFlags::NONBLOCK))?;
        if copied.is_some_and(|length| length > 0) {
            read_more(reader.as_fd(), copy)?;
        }
        Ok(copied)
    }
}

/// A file that needs no file system.
pub fn memory_file() -> Option<Handle> {
    rustix::fs::memfd_create("ivk", rustix::fs::MemfdFlags::CLOEXEC).ok()
}

/// Asks for a larger pipe, so that its writer and reader wait less for each other.
pub fn grow_pipe(pipe: HandleRef<'_>, size: usize) {
    let _ = rustix::pipe::fcntl_setpipe_size(pipe, size);
}

/// A stream socket that never blocks.
pub fn open_socket(family: AddressFamily) -> io::Result<Handle> {
    let flags = SocketFlags::CLOEXEC | SocketFlags::NONBLOCK;
    Ok(net::socket_with(family, SocketType::STREAM, flags, None)?)
}

/// The next connection of a listener. It blocks, whether or not the listener does.
pub fn accept(listener: HandleRef<'_>) -> io::Result<Handle> {
    Ok(net::accept_with(listener, SocketFlags::CLOEXEC)?)
}

pub fn acknowledge_at_once(socket: HandleRef<'_>) -> io::Result<()> {
    Ok(net::sockopt::set_tcp_quickack(socket, true)?)
}

/// Turns off Nagle's algorithm on the TCP socket among our child's first descriptors. Says whether
/// a later try may still find one.
pub fn send_at_once_in(child: i32) -> bool {
    use rustix::process::{PidfdGetfdFlags, pidfd_getfd};
    use rustix::thread::{SecureComputingMode, secure_computing_mode};
    // A filter may answer the call by killing us.
    let is_unfiltered = secure_computing_mode() == Ok(SecureComputingMode::Disabled);
    let Some(process) = is_unfiltered.then(|| super::child_handle(child)).flatten() else {
        return false;
    };
    (3..8).all(|number| match pidfd_getfd(&process, number, PidfdGetfdFlags::empty()) {
        Ok(socket) => net::sockopt::set_tcp_nodelay(socket, true).is_err(),
        Err(error) => error == Errno::BADF,
    })
}

/// Whether a stream socket that we may use is open at this path. Linux tells a datagram socket so
/// without waking the listener.
pub fn is_bound(path: &std::path::Path) -> bool {
    let knocked = std::os::unix::net::UnixDatagram::unbound().and_then(|ours| ours.connect(path));
    knocked.is_err_and(|error| error.raw_os_error() == Some(libc::EPROTOTYPE))
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::io::{Read, Write};
    use std::net::{TcpListener, TcpStream};
    use std::process::{Command, Stdio};

    #[test]
    fn a_childs_connection_sends_at_once_unless_our_calls_are_filtered() {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let near = TcpStream::connect(listener.local_addr().unwrap()).unwrap();
        let (mut far, _) = listener.accept().unwrap();
        let mut child = Command::new("sh")
            .args(["-c", "exec 3<&0; echo >&3; read line"])
            .stdin(Stdio::from(Handle::from(near.try_clone().unwrap())))
            .spawn()
            .unwrap();
        far.read_exact(&mut [0]).unwrap();
        let may_find_later = send_at_once_in(child.id() as i32);
        far.write_all(b"\n").unwrap();
        child.wait().unwrap();
        let status = std::fs::read_to_string("/proc/self/status").unwrap();
        assert_eq!(
            (near.nodelay().unwrap(), may_find_later),
            (status.contains("Seccomp:\t0"), false)
        );
    }
}
