//! An engine's address, and a connection to it that never waits beyond a stop or a deadline.

use crate::http::Request;
use crate::sys::{peer, wait};
use rustix::event::{PollFd, PollFlags};
use rustix::io::Errno;
use rustix::net::{self, AddressFamily, SendFlags, SocketAddrUnix, SocketFlags, SocketType};
use std::fmt;
use std::io::{self, Read, Write};
use std::net::{SocketAddr, ToSocketAddrs};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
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
        matches!(self, Self::Unix(path) if peer::is_bound(path))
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
    descriptor: OwnedFd,
    stop: Option<BorrowedFd<'a>>,
    /// The longest silence that is not a failure.
    pub timeout: Option<Duration>,
}

impl<'a> Socket<'a> {
    pub fn connect(address: &Address, stop: Option<BorrowedFd<'a>>) -> io::Result<Self> {
        match address {
            Address::Unix(path) => {
                let socket = Self::open(AddressFamily::UNIX, stop)?;
                net::connect(&socket, &SocketAddrUnix::new(path)?)?;
                Ok(socket)
            }
            Address::Tcp(host) => {
                let mut attempts = host.to_socket_addrs()?.map(|peer| Self::dial(peer, stop));
                let first = attempts.next().ok_or(io::ErrorKind::HostUnreachable)?;
                first.or_else(|error| attempts.find_map(Result::ok).ok_or(error))
            }
        }
    }

    fn open(family: AddressFamily, stop: Option<BorrowedFd<'a>>) -> io::Result<Self> {
        let flags = SocketFlags::CLOEXEC | SocketFlags::NONBLOCK;
        let descriptor = net::socket_with(family, SocketType::STREAM, flags, None)?;
        Ok(Self { descriptor, stop, timeout: Some(CONNECT_DEADLINE) })
    }

    fn dial(peer: SocketAddr, stop: Option<BorrowedFd<'a>>) -> io::Result<Self> {
        let family = if peer.is_ipv4() { AddressFamily::INET } else { AddressFamily::INET6 };
        let socket = Self::open(family, stop)?;
        net::sockopt::set_tcp_nodelay(&socket, true)?;
        match net::connect(&socket, &peer) {
            Err(Errno::INPROGRESS) => socket.wait(PollFlags::OUT)?,
            other => other?,
        }
        net::sockopt::socket_error(&socket)??;
        Ok(socket)
    }

    /// The same connection, which from now on waits for as long as it takes.
    pub fn unbounded(self) -> Socket<'static> {
        Socket { descriptor: self.descriptor, stop: None, timeout: None }
    }

    fn wait(&self, event: PollFlags) -> io::Result<()> {
        let mut watched = vec![PollFd::new(&self.descriptor, event)];
        watched.extend(self.stop.map(|stop| PollFd::from_borrowed_fd(stop, PollFlags::IN)));
        let deadline = self.timeout.map(|timeout| Instant::now() + timeout);
        if wait::any(&mut watched, deadline)?.is_none() {
            let seconds = self.timeout.unwrap_or_default().as_secs();
            return Err(io::Error::other(format!("no answer within {seconds} s")));
        }
        match watched.get(1) {
            Some(stop) if !stop.revents().is_empty() => Err(io::Error::other("interrupted")),
            _ => Ok(()),
        }
    }
}

impl AsFd for Socket<'_> {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.descriptor.as_fd()
    }
}

impl Read for Socket<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            self.wait(PollFlags::IN)?;
            match rustix::io::read(&self.descriptor, &mut *buffer) {
                Err(Errno::AGAIN) => {}
                count => return Ok(count?),
            }
        }
    }
}

impl Write for Socket<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        loop {
            self.wait(PollFlags::OUT)?;
            match net::send(&self.descriptor, bytes, SendFlags::NOSIGNAL) {
                Err(Errno::AGAIN) => {}
                count => return Ok(count?),
            }
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
