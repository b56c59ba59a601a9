//! A connection to an engine that never waits beyond a stop or a deadline.

use super::Address;
use crate::sys::handle::{AsHandle, Handle, HandleRef};
use crate::sys::socket::LocalStream;
use crate::sys::wait;
use crate::sys::wait::Source;
use crate::sys::{socket, stream};

use std::io::{self, Read, Write};
use std::net::ToSocketAddrs;
use std::path::Path;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

/// How long an engine may take to accept a connection.
pub const CONNECT_DEADLINE: Duration = Duration::from_secs(3);

/// Why the transport behind a local socket failed. It is set before that socket ends.
pub type Reason = Arc<OnceLock<String>>;

pub struct Socket<'a> {
    descriptor: Handle,
    reason: Option<Reason>,
    pub stop: Option<HandleRef<'a>>,
    /// The longest silence that is not a failure.
    pub timeout: Option<Duration>,
}

impl<'a> Socket<'a> {
    pub fn connect(address: &Address, stop: Option<HandleRef<'a>>) -> io::Result<Self> {
        match address {
            Address::Local(path) => Ok(Self::new(socket::connect_local(path)?, stop)),
            Address::Tcp(host) => Self::dial(host, stop),
            Address::Tls(tls) => tls.connect(stop),
            Address::Ssh(ssh) => ssh.connect(stop),
        }
    }

    /// To `host:port`, by TCP.
    pub fn dial(host: &str, stop: Option<HandleRef<'a>>) -> io::Result<Self> {
        let answered = |socket: HandleRef<'_>| {
            wait_for(Source::writable(socket), stop, Some(CONNECT_DEADLINE))
        };
        let mut attempts = host.to_socket_addrs()?.map(|peer| socket::connect_tcp(peer, answered));
        let first = attempts.next().ok_or(io::ErrorKind::HostUnreachable)?;
        let connected = first.or_else(|error| attempts.find_map(Result::ok).ok_or(error))?;
        // A script may be silent for hours, so no timeout could tell.
        let _ = socket::notice_loss(connected.as_handle());
        Ok(Self::new(connected, stop))
    }

    /// To a socket that `ssh` listens on, whose queue may be full for a moment.
    pub fn forwarded(path: &Path, stop: Option<HandleRef<'a>>) -> io::Result<Self> {
        Self::over(LocalStream::connect(path)?, stop)
    }

    /// One end of a pair, whose other end a thread joins to the engine.
    pub fn carried(
        end: LocalStream,
        reason: Reason,
        stop: Option<HandleRef<'a>>,
    ) -> io::Result<Self> {
        Ok(Self { reason: Some(reason), ..Self::over(end, stop)? })
    }

    fn over(end: LocalStream, stop: Option<HandleRef<'a>>) -> io::Result<Self> {
        stream::never_block(end.as_handle())?;
        Ok(Self::new(end.into(), stop))
    }

    fn new(descriptor: Handle, stop: Option<HandleRef<'a>>) -> Self {
        Self { descriptor, reason: None, stop, timeout: Some(CONNECT_DEADLINE) }
    }

    pub fn try_clone(&self) -> io::Result<Self> {
        let descriptor = self.as_handle().try_clone_to_owned()?;
        Ok(Self { descriptor, reason: self.reason.clone(), ..*self })
    }

    /// The same connection, which from now on waits for as long as it takes.
    pub fn unbounded(self) -> Socket<'static> {
        Socket { descriptor: self.descriptor, reason: self.reason, stop: None, timeout: None }
    }

    /// In place of a bare end or error, what the transport has to say.
    fn explained(&self, outcome: io::Result<usize>) -> io::Result<usize> {
        match (outcome, self.reason.as_ref().and_then(|reason| reason.get())) {
            (Ok(0) | Err(_), Some(reason)) => Err(io::Error::other(reason.clone())),
            (outcome, _) => outcome,
        }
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
                count => return self.explained(count),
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
                count => return self.explained(count),
            }
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
