//! What Linux can tell of a unix socket and its other end.

use std::io;
use std::os::fd::{AsFd, FromRawFd, RawFd};
use std::os::unix::net::UnixStream;

/// A copy of the socket that this process was started with under this number.
pub fn inherited(number: RawFd) -> io::Result<UnixStream> {
    // SAFETY: the call takes no pointer, and gives a new descriptor that nothing else owns.
    match unsafe { libc::fcntl(number, libc::F_DUPFD_CLOEXEC, 3) } {
        ..0 => Err(io::Error::last_os_error()),
        // SAFETY: as above.
        copy => Ok(unsafe { UnixStream::from_raw_fd(copy) }),
    }
}

/// The pid and the user of the peer, or for a client of the process that began to listen. The pid
/// is zero if that lies outside our pid namespace.
#[cfg(target_os = "linux")]
pub fn credentials(socket: impl AsFd) -> Option<(i32, u32)> {
    let mut peer = libc::ucred { pid: -1, uid: 0, gid: 0 };
    let mut size = size_of_val(&peer) as libc::socklen_t;
    let into = (&raw mut peer).cast();
    let socket = std::os::fd::AsRawFd::as_raw_fd(&socket.as_fd());
    // SAFETY: the kernel writes at most `size` bytes, and leaves the record alone if it fails.
    unsafe { libc::getsockopt(socket, libc::SOL_SOCKET, libc::SO_PEERCRED, into, &mut size) };
    (peer.pid >= 0).then_some((peer.pid, peer.uid))
}

/// Elsewhere containers run on another kernel, and share no socket with us.
#[cfg(not(target_os = "linux"))]
pub fn credentials(_socket: impl AsFd) -> Option<(i32, u32)> {
    None
}
