//! Stream sockets: those with a path on this machine, and what std lacks for TCP.
//!
//! A local socket is a port on loopback. The file at its path holds the port and a key, which a
//! client sends first, so only those who may read the file get in.

use super::handle::{AsHandle, Handle, HandleRef};
use super::stream::{self, is_ready};
use super::wait::Source;
use crate::sys::temp::random_hex;
use std::io::{self, Read, Write};
use std::mem::ManuallyDrop;
use std::net::{Ipv4Addr, Shutdown, SocketAddr, TcpListener, TcpStream};
use std::os::windows::io::FromRawSocket;
use std::path::Path;
use std::time::Duration;

const KEY_TIMEOUT: Duration = Duration::from_secs(1);
const CONNECT_TIMEOUT: Duration = Duration::from_secs(3);

/// A connection between processes of one machine.
#[derive(Debug)]
pub struct LocalStream(TcpStream);

/// Takes [`LocalStream`]s at a path.
#[derive(Debug)]
pub struct LocalListener {
    listener: TcpListener,
    key: String,
}

impl LocalStream {
    pub fn pair() -> io::Result<(Self, Self)> {
        let listener = LocalListener::new()?;
        let client = Self::at(listener.listener.local_addr()?.port(), &listener.key)?;
        Ok((client, listener.accept()?.0))
    }

    pub fn connect(path: impl AsRef<Path>) -> io::Result<Self> {
        let text = std::fs::read_to_string(path)?;
        let (port, key) = text.split_once(' ').unwrap_or_default();
        Self::at(port.parse().map_err(|_| io::ErrorKind::ConnectionRefused)?, key)
    }

    fn at(port: u16, key: &str) -> io::Result<Self> {
        let mut stream = TcpStream::connect((Ipv4Addr::LOCALHOST, port))?;
        stream.set_nodelay(true)?;
        stream.write_all(key.as_bytes())?;
        Ok(Self(stream))
    }

    pub fn try_clone(&self) -> io::Result<Self> {
        self.0.try_clone().map(Self)
    }
}

impl std::ops::Deref for LocalStream {
    type Target = TcpStream;

    fn deref(&self) -> &TcpStream {
        &self.0
    }
}

macro_rules! transfer {
    ($($stream:ty),*) => {$(
        impl Read for $stream {
            fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
                (&self.0).read(buffer)
            }
        }

        impl Write for $stream {
            fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
                (&self.0).write(bytes)
            }

            fn flush(&mut self) -> io::Result<()> {
                Ok(())
            }
        }
    )*};
}
transfer!(LocalStream, &LocalStream);

impl AsHandle for LocalStream {
    fn as_handle(&self) -> HandleRef<'_> {
        self.0.as_handle()
    }
}

impl From<LocalStream> for Handle {
    fn from(stream: LocalStream) -> Self {
        stream.0.into()
    }
}

impl From<Handle> for LocalStream {
    fn from(handle: Handle) -> Self {
        Self(handle.into())
    }
}

impl LocalListener {
    fn new() -> io::Result<Self> {
        Ok(Self {
            listener: TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?,
            key: random_hex::<16>()?,
        })
    }

    pub fn bind(path: impl AsRef<Path>) -> io::Result<Self> {
        let made = Self::new()?;
        let port = made.listener.local_addr()?.port();
        write!(std::fs::File::create_new(path)?, "{port} {}", made.key)?;
        Ok(made)
    }

    /// The connection blocks, whether or not the listener does.
    pub fn accept(&self) -> io::Result<(LocalStream, ())> {
        loop {
            let (mut stream, _) = self.listener.accept()?;
            stream.set_nonblocking(false)?;
            stream.set_nodelay(true)?;
            stream.set_read_timeout(Some(KEY_TIMEOUT))?;
            let mut key = vec![0; self.key.len()];
            if stream.read_exact(&mut key).is_ok()
                && crate::secret::matches(&key, self.key.as_bytes())
            {
                stream.set_read_timeout(None)?;
                return Ok((LocalStream(stream), ()));
            }
        }
    }

    pub fn set_nonblocking(&self, never_blocks: bool) -> io::Result<()> {
        self.listener.set_nonblocking(never_blocks)
    }
}

impl AsHandle for LocalListener {
    fn as_handle(&self) -> HandleRef<'_> {
        self.listener.as_handle()
    }
}

/// Lends a socket to the calls that std has only for a `TcpStream`.
pub(super) fn with_stream<T>(socket: HandleRef<'_>, act: impl FnOnce(&TcpStream) -> T) -> T {
    // SAFETY: the socket is open while it is borrowed, and this stream never closes it.
    act(&ManuallyDrop::new(unsafe { TcpStream::from_raw_socket(socket.socket() as _) }))
}

/// A connection that never blocks, to a named pipe or a local socket.
pub fn connect_local(path: &Path) -> io::Result<Handle> {
    let connection = match super::named_pipe::connect(path) {
        Some(pipe) => pipe?,
        None => LocalStream::connect(path)?.into(),
    };
    stream::never_block(connection.as_handle())?;
    Ok(connection)
}

/// A connection that never blocks. The wait for the peer's answer is short, and cannot be stopped.
pub fn connect_tcp(
    peer: SocketAddr,
    _: impl FnOnce(HandleRef<'_>) -> io::Result<()>,
) -> io::Result<Handle> {
    let stream = TcpStream::connect_timeout(&peer, CONNECT_TIMEOUT)?;
    stream.set_nodelay(true)?;
    stream.set_nonblocking(true)?;
    Ok(stream.into())
}

pub fn is_bound(path: &Path) -> bool {
    connect_local(path).is_ok()
}

pub fn send(socket: HandleRef<'_>, bytes: &[u8]) -> io::Result<usize> {
    match with_stream(socket, |mut stream| stream.write(bytes)) {
        Err(error) if stream::is_hang_up(&error) => Err(super::errno::Errno::PIPE.into()),
        sent => sent,
    }
}

/// As [`send`], but `WouldBlock` where there is no room. With any, Windows takes all it is given.
pub fn send_now(socket: HandleRef<'_>, bytes: &[u8]) -> io::Result<usize> {
    is_ready(Source::writable(socket))?;
    send(socket, &bytes[..bytes.len().min(64 << 10)])
}

pub(super) fn receive(socket: HandleRef<'_>, buffer: &mut [u8]) -> io::Result<usize> {
    with_stream(socket, |mut stream| stream.read(buffer))
}

/// Reads into the room that the vector has to spare; `WouldBlock` if nothing has come.
pub fn receive_now(socket: HandleRef<'_>, data: &mut Vec<u8>) -> io::Result<usize> {
    is_ready(Source::readable(socket))?;
    stream::read_more(socket, data)
}

/// As [`receive_now`], but the bytes stay in the socket, and `None` means that nothing has come.
pub fn peek(socket: HandleRef<'_>, data: &mut Vec<u8>) -> io::Result<Option<usize>> {
    if is_ready(Source::readable(socket)).is_err() {
        return Ok(None);
    }
    let mut room = vec![0; data.capacity() - data.len()];
    let length = with_stream(socket, |stream| stream.peek(&mut room))?;
    data.extend(&room[..length]);
    Ok(Some(length))
}

pub fn shutdown(socket: HandleRef<'_>, how: Shutdown) -> io::Result<()> {
    with_stream(socket, |stream| stream.shutdown(how))
}

/// A connection that is idle when its peer is lost stays open.
pub fn notice_loss(_: HandleRef<'_>) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}

/// A child's sockets are its own.
pub fn send_at_once_in(_child: i32) -> bool {
    false
}

/// The system decides when to acknowledge.
pub fn acknowledge_at_once(_: HandleRef<'_>) -> io::Result<()> {
    Ok(())
}

/// A socket's file may lie at any depth.
pub fn short_path(
    directory: &Path,
    name: &str,
) -> io::Result<(std::path::PathBuf, Option<Handle>)> {
    Ok((directory.join(name), None))
}

/// Takes connections of either kind.
pub trait Listener: AsHandle {
    /// The connection blocks, whether or not the listener does.
    fn next_connection(&self) -> io::Result<Handle>;
}

impl Listener for TcpListener {
    fn next_connection(&self) -> io::Result<Handle> {
        let (stream, _) = self.accept()?;
        stream.set_nonblocking(false)?;
        Ok(stream.into())
    }
}

impl Listener for LocalListener {
    fn next_connection(&self) -> io::Result<Handle> {
        Ok(self.accept()?.0.into())
    }
}
