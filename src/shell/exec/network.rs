//! Redirections to `/dev/tcp/HOST/PORT` and `/dev/udp/HOST/PORT`.

use crate::shell::io::Stream;
use crate::shell::state::Shell;
use crate::shell::state::signals::InterruptedBy;
use crate::sys::Flag;
use crate::sys::fs::Kind;
use crate::sys::handle::AsHandle;
use std::io::{self, ErrorKind};
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr, TcpStream, ToSocketAddrs, UdpSocket};
use std::sync::Arc;

pub(super) struct Endpoint {
    is_tcp: bool,
    host: String,
    port: String,
}

impl Endpoint {
    #[inline]
    pub(super) fn named(path: &[u8]) -> Option<Self> {
        let tcp = path.strip_prefix(b"/dev/tcp/");
        let address = tcp.or_else(|| path.strip_prefix(b"/dev/udp/"))?;
        let (host, port) = str::from_utf8(address).ok()?.split_once('/')?;
        Some(Self { is_tcp: tcp.is_some(), host: host.into(), port: port.into() })
    }

    fn connect(self) -> io::Result<Arc<Stream>> {
        let port: u16 = self
            .port
            .parse()
            .map_err(|_| io::Error::other("the port must be a number up to 65535"))?;
        let address = (&*self.host, port);
        if self.is_tcp {
            return Ok(Stream::opened(TcpStream::connect(address)?.into(), Kind::Socket));
        }
        let peer = address.to_socket_addrs()?.next().ok_or(ErrorKind::NotFound)?;
        let socket = match peer {
            SocketAddr::V4(_) => UdpSocket::bind((Ipv4Addr::UNSPECIFIED, 0))?,
            SocketAddr::V6(_) => UdpSocket::bind((Ipv6Addr::UNSPECIFIED, 0))?,
        };
        socket.connect(peer)?;
        Ok(Stream::opened(socket.into(), Kind::Socket))
    }
}

impl Shell {
    /// Resolving and connecting cannot be interrupted, so they get a thread that can be left behind.
    pub(super) fn connect(&self, endpoint: Endpoint) -> io::Result<Arc<Stream>> {
        if !self.state.files.admits_utility(b"*") {
            return Err(io::Error::new(
                ErrorKind::PermissionDenied,
                "the policy denies network connections",
            ));
        }
        self.let_others_run();
        let (ended, guard) = Flag::guarded()?;
        let thread = std::thread::Builder::new().spawn(move || {
            let _guard = guard;
            endpoint.connect()
        })?;
        self.wait_readable(ended.as_handle(), InterruptedBy::FatalOrWidespread)?;
        thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    }
}
