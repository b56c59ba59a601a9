//! An engine's address, and a connection to it that never waits beyond a stop or a deadline.

use crate::http::Request;
use crate::sys::handle::{AsHandle, Handle, HandleRef};
use crate::sys::wait;
use crate::sys::wait::Source;
use crate::sys::{socket, stream};
use std::fmt;
use std::io::{self, Read, Write};
use std::net::{SocketAddr, ToSocketAddrs};
use std::path::PathBuf;
use std::time::{Duration, Instant};

/// How long an engine may take to accept a connection.
pub const CONNECT_DEADLINE: Duration = Duration::from_secs(3);

const DEFAULT_PORT: u16 = 2375;

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Address {
    Unix(PathBuf),
    /// `host:port`
    Tcp(String),
}

impl Address {
    pub fn parse(text: &str) -> Result<Self, String> {
        match text.trim().split_once("://") {
            Some(("unix", path)) => {
                std::path::absolute(path).map(Self::Unix).map_err(|_| "it names no socket".into())
            }
            Some(("tcp" | "http", host)) => Ok(Self::tcp(host)),
            None if text.starts_with('/') => Ok(Self::Unix(text.into())),
            None => Ok(Self::tcp(text.trim())),
            Some(_) => Err("only unix:// and plain tcp:// addresses are supported".into()),
        }
    }

    /// Whether a connection would be taken.
    pub fn is_listening(&self) -> bool {
        matches!(self, Self::Unix(path) if socket::is_bound(path))
            || Socket::connect(self, None).is_ok()
    }

    /// A proxy in front of an engine chooses by the `Host` that a request names.
    pub fn request(&self, method: &str, target: String) -> Request {
        match self {
            Self::Unix(_) => Request::new(method, target),
            Self::Tcp(host) => Request::to(host, method, target),
        }
    }

    fn tcp(host: &str) -> Self {
        match host.trim_end_matches('/') {
            host if host.starts_with(':') => Self::Tcp(format!("localhost{host}")),
            host if host.contains(':') && !host.ends_with(']') => Self::Tcp(host.into()),
            host => Self::Tcp(format!("{host}:{DEFAULT_PORT}")),
        }
    }
}

impl fmt::Display for Address {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unix(path) => write!(out, "unix://{}", path.display()),
            Self::Tcp(host) => write!(out, "tcp://{host}"),
        }
    }
}

pub struct Socket<'a> {
    descriptor: Handle,
    stop: Option<HandleRef<'a>>,
    /// The longest silence that is not a failure.
    pub timeout: Option<Duration>,
}

impl<'a> Socket<'a> {
    pub fn connect(address: &Address, stop: Option<HandleRef<'a>>) -> io::Result<Self> {
        match address {
            Address::Unix(path) => Ok(Self::new(socket::connect_local(path)?, stop)),
            Address::Tcp(host) => {
                let mut attempts = host.to_socket_addrs()?.map(|peer| Self::dial(peer, stop));
                let first = attempts.next().ok_or(io::ErrorKind::HostUnreachable)?;
                first.or_else(|error| attempts.find_map(Result::ok).ok_or(error))
            }
        }
    }

    fn new(descriptor: Handle, stop: Option<HandleRef<'a>>) -> Self {
        Self { descriptor, stop, timeout: Some(CONNECT_DEADLINE) }
    }

    fn dial(peer: SocketAddr, stop: Option<HandleRef<'a>>) -> io::Result<Self> {
        let answered = |socket: HandleRef<'_>| {
            wait_for(Source::writable(socket), stop, Some(CONNECT_DEADLINE))
        };
        Ok(Self::new(socket::connect_tcp(peer, answered)?, stop))
    }

    /// The same connection, which from now on waits for as long as it takes.
    pub fn unbounded(self) -> Socket<'static> {
        Socket { descriptor: self.descriptor, stop: None, timeout: None }
    }

    fn wait(&self, source: Source<'_>) -> io::Result<()> {
        wait_for(source, self.stop, self.timeout)
    }
}

fn wait_for(
    source: Source<'_>,
    stop: Option<HandleRef<'_>>,
    timeout: Option<Duration>,
) -> io::Result<()> {
    let mut watched = vec![source];
    watched.extend(stop.map(Source::readable));
    let deadline = timeout.map(|timeout| Instant::now() + timeout);
    if wait::first(&mut watched, deadline)?.is_none() {
        let seconds = timeout.unwrap_or_default().as_secs();
        return Err(io::Error::other(format!("no answer within {seconds} s")));
    }
    match watched.get(1) {
        Some(stop) if stop.is_ready() => Err(io::Error::other("interrupted")),
        _ => Ok(()),
    }
}

impl AsHandle for Socket<'_> {
    fn as_handle(&self) -> HandleRef<'_> {
        self.descriptor.as_handle()
    }
}

impl Read for Socket<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            self.wait(Source::readable(self.as_handle()))?;
            match stream::read(self.as_handle(), buffer) {
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => {}
                count => return count,
            }
        }
    }
}

impl Write for Socket<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        loop {
            self.wait(Source::writable(self.as_handle()))?;
            match socket::send(self.as_handle(), bytes) {
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => {}
                count => return count,
            }
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
