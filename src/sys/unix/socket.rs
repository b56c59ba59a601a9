//! Stream sockets: those with a path on this machine, and what std lacks for TCP.

use super::backend::{SEND_QUIETLY, open_socket};
pub use super::backend::{acknowledge_at_once, is_bound, send_at_once_in};
use crate::sys::fs::{Flags, Follow, Place};
use crate::sys::handle::{AsHandle, Handle, HandleRef};
use rustix::io::{Errno, retry_on_intr};
use rustix::net::{self, AddressFamily, RecvFlags, SendFlags};
use std::io;
use std::net::{Shutdown, SocketAddr};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::Path;

/// A connection between processes of one machine.
pub type LocalStream = UnixStream;

/// Takes [`LocalStream`]s at a path.
pub type LocalListener = UnixListener;

/// A connection that never blocks. A listener whose queue is full refuses it.
pub fn connect_local(path: &Path) -> io::Result<Handle> {
    let socket = open_socket(AddressFamily::UNIX)?;
    net::connect(&socket, &net::SocketAddrUnix::new(path)?)?;
    Ok(socket)
}

/// A connection that never blocks. `until_writable` waits for the peer's answer, or gives up.
pub fn connect_tcp(
    peer: SocketAddr,
    until_writable: impl FnOnce(HandleRef<'_>) -> io::Result<()>,
) -> io::Result<Handle> {
    let socket =
        open_socket(if peer.is_ipv4() { AddressFamily::INET } else { AddressFamily::INET6 })?;
    net::sockopt::set_tcp_nodelay(&socket, true)?;
    match net::connect(&socket, &peer) {
        Err(Errno::INPROGRESS) => until_writable(std::os::fd::AsFd::as_fd(&socket))?,
        other => other?,
    }
    net::sockopt::socket_error(&socket)??;
    Ok(socket)
}

/// Has a TCP connection fail once its peer has been out of reach for about a minute.
pub fn notice_loss(socket: HandleRef<'_>) -> io::Result<()> {
    let interval = std::time::Duration::from_secs(15);
    net::sockopt::set_socket_keepalive(socket, true)?;
    net::sockopt::set_tcp_keepidle(socket, interval)?;
    net::sockopt::set_tcp_keepintvl(socket, interval)?;
    Ok(net::sockopt::set_tcp_keepcnt(socket, 3)?)
}

/// A write that never raises SIGPIPE, which a library's caller may not be ignoring.
pub fn send(socket: HandleRef<'_>, bytes: &[u8]) -> io::Result<usize> {
    Ok(retry_on_intr(|| net::send(socket, bytes, SEND_QUIETLY))?)
}

/// As [`send`], but `WouldBlock` where there is no room.
pub fn send_now(socket: HandleRef<'_>, bytes: &[u8]) -> io::Result<usize> {
    Ok(retry_on_intr(|| net::send(socket, bytes, SEND_QUIETLY | SendFlags::DONTWAIT))?)
}

/// Reads into the room that the vector has to spare; `WouldBlock` if nothing has come.
pub fn receive_now(socket: HandleRef<'_>, data: &mut Vec<u8>) -> io::Result<usize> {
    let receive = || net::recv(socket, rustix::buffer::spare_capacity(data), RecvFlags::DONTWAIT);
    Ok(retry_on_intr(receive)?.0)
}

/// As [`receive_now`], but the bytes stay in the socket, and `None` means that nothing has come.
pub fn peek(socket: HandleRef<'_>, data: &mut Vec<u8>) -> io::Result<Option<usize>> {
    let flags = RecvFlags::DONTWAIT | RecvFlags::PEEK;
    let received = net::recv(socket, rustix::buffer::spare_capacity(data), flags);
    super::stream::unless_blocked(received.map(|(length, _)| length))
}

pub fn shutdown(socket: HandleRef<'_>, how: Shutdown) -> io::Result<()> {
    let how = match how {
        Shutdown::Read => net::Shutdown::Read,
        Shutdown::Write => net::Shutdown::Write,
        Shutdown::Both => net::Shutdown::Both,
    };
    Ok(net::shutdown(socket, how)?)
}

/// A path to this name that fits in a socket's address, and on Linux the handle that it goes through
/// if the directory lies too deep.
pub fn short_path(
    directory: &Path,
    name: &str,
) -> io::Result<(std::path::PathBuf, Option<Handle>)> {
    const MAX_PATH: usize = 107;
    let path = directory.join(name);
    if path.as_os_str().len() <= MAX_PATH || !cfg!(target_os = "linux") {
        return Ok((path, None));
    }
    let open = Place::of(directory).open(Flags::PATH, Follow::Yes)?;
    let path = format!("/proc/self/fd/{}/{name}", std::os::fd::AsRawFd::as_raw_fd(&open));
    Ok((path.into(), Some(open.into())))
}

/// Takes connections of either kind.
pub trait Listener: AsHandle {
    /// The connection blocks, whether or not the listener does.
    fn next_connection(&self) -> io::Result<Handle>;
}

impl Listener for std::net::TcpListener {
    fn next_connection(&self) -> io::Result<Handle> {
        super::backend::accept(self.as_handle())
    }
}

impl Listener for LocalListener {
    fn next_connection(&self) -> io::Result<Handle> {
        super::backend::accept(self.as_handle())
    }
}
