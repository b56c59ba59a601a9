//! Connections to servers, which ureq makes: the lookup, TCP, a proxy's tunnel and TLS.

use super::Client;
use super::error::{Cause, Error};
use super::url::Parts;
use crate::sys::socket::LocalStream;
use crate::sys::{describe, lock};
use std::io::{self, BufRead, Read, Write};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, Shutdown};
use std::sync::{Arc, Mutex, OnceLock, Weak};
use std::time::{Duration, Instant};
use ureq::config::Config;
use ureq::http::Uri;
use ureq::tls::TlsConfig;
use ureq::unversioned::resolver::{DefaultResolver, ResolvedSocketAddrs, Resolver};
use ureq::unversioned::transport::{
    Buffers, ConnectionDetails, Connector, DefaultConnector, LazyBuffers, NextTimeout,
    RustlsConnector, ShutdownHandle, Transport, time,
};

const BUFFER: usize = 128 << 10;
const MAX_IDLE: usize = 4;

/// What a client and its clones share.
#[derive(Default)]
pub struct Connections {
    idle: Mutex<Vec<Connection>>,
    sockets: Mutex<Sockets>,
    /// Only a request over TLS pays for reading the roots.
    tls: OnceLock<TlsConfig>,
    connector: DefaultConnector,
}

#[derive(Default)]
struct Sockets {
    open: Vec<Weak<dyn ShutdownHandle>>,
    are_aborted: bool,
}

pub struct Connection {
    transport: Box<dyn Transport>,
    server: String,
    pub deadline: Option<Instant>,
    /// The longest silence.
    idle_timeout: Option<Duration>,
}

impl Connections {
    /// An idle connection to this server, if it has not been closed meanwhile.
    pub fn reuse(&self, server: &str) -> Option<Connection> {
        let mut idle = lock(&self.idle);
        let index = idle.iter().position(|connection| connection.server == server)?;
        let mut connection = idle.remove(index);
        (connection.transport.buffers().input().is_empty() && connection.transport.is_open())
            .then_some(connection)
    }

    pub fn keep(&self, connection: Connection) {
        let mut idle = lock(&self.idle);
        idle.insert(0, connection);
        idle.truncate(MAX_IDLE);
    }

    /// Ends every wait on these connections, and refuses new ones.
    pub fn abort(&self) {
        let mut sockets = lock(&self.sockets);
        sockets.are_aborted = true;
        sockets.open.iter().filter_map(Weak::upgrade).for_each(|socket| socket.shutdown());
    }

    fn register(&self, socket: Weak<dyn ShutdownHandle>) -> Result<(), ureq::Error> {
        let mut sockets = lock(&self.sockets);
        sockets.open.retain(|socket| socket.strong_count() > 0);
        sockets.open.push(socket);
        if sockets.are_aborted { Err(ureq::Error::ConnectionFailed) } else { Ok(()) }
    }
}

impl Connection {
    pub fn open(
        client: &Client,
        target: &Parts<'_>,
        proxy: Option<&str>,
        deadline: Option<Instant>,
    ) -> Result<Self, Error> {
        let shared = &client.connections;
        let uri: Uri =
            target.server().parse().map_err(|_| Error::new(Cause::Url, "malformed host"))?;
        let needs_tls = target.is_https || proxy.is_some_and(|url| url.starts_with("https:"));
        if needs_tls && shared.tls.get().is_none() {
            let _ = shared.tls.set(client.tls.config()?);
        }
        let config = Config::builder()
            .proxy(proxy.map(ureq::Proxy::new).transpose()?)
            .tls_config(shared.tls.get().cloned().unwrap_or_default())
            .ip_family(client.addresses)
            .user_agent(super::USER_AGENT)
            .build();
        let connected_by = client.connect_timeout.map(|most| Instant::now() + most);
        let connected_by = connected_by.into_iter().chain(deadline).min();
        let names = Names::default();
        let addrs = match proxy.is_some() || client.local_socket.is_some() {
            true => names.empty(),
            false => names.resolve(&uri, &config, timeout(connected_by, None)?)?,
        };
        let connections = shared.clone();
        let registry = shared.clone();
        let details = ConnectionDetails {
            uri: &uri,
            addrs,
            config: &config,
            request_level: false,
            resolver: &names,
            now: time::Instant::now(),
            timeout: timeout(connected_by, None)?,
            current_time: Arc::new(time::Instant::now),
            run_connector: Arc::new(move |details| {
                connections.connector.connect(details, None)?.ok_or(ureq::Error::ConnectionFailed)
            }),
            register_shutdown: Arc::new(move |socket| registry.register(socket)),
        };
        let transport = match &client.local_socket {
            None => (details.run_connector)(&details)?,
            Some(path) => {
                let socket = LocalStream::connect(path);
                let socket =
                    socket.map_err(|error| Error::new(Cause::Connect, describe(&error)))?;
                let socket = Arc::new(LocalSocket(socket));
                shared.register(Arc::downgrade(&socket) as _)?;
                let local = Local { socket, buffers: LazyBuffers::new(BUFFER, BUFFER) };
                let wrapped = RustlsConnector::default().connect(&details, Some(local))?;
                wrapped.ok_or(ureq::Error::ConnectionFailed)?.boxed()
            }
        };
        Ok(Self { transport, server: target.server(), deadline, idle_timeout: client.idle_timeout })
    }
}

fn timeout(
    deadline: Option<Instant>,
    idle_timeout: Option<Duration>,
) -> Result<NextTimeout, ureq::Error> {
    let mut timeout = NextTimeout::default();
    match deadline
        .map(|at| at.saturating_duration_since(Instant::now()))
        .into_iter()
        .chain(idle_timeout)
        .min()
    {
        Some(Duration::ZERO) => return Err(ureq::Error::Timeout(timeout.reason)),
        Some(left) => timeout.after = left.into(),
        None => {}
    }
    Ok(timeout)
}

impl BufRead for Connection {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        if self.transport.buffers().input().is_empty() {
            let waited = timeout(self.deadline, self.idle_timeout)
                .and_then(|left| self.transport.await_input(left));
            waited.map_err(ureq::Error::into_io)?;
        }
        Ok(self.transport.buffers().input())
    }

    fn consume(&mut self, count: usize) {
        self.transport.buffers().input_consume(count);
    }
}

impl Read for Connection {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.fill_buf()?.read(buffer)?;
        self.consume(count);
        Ok(count)
    }
}

impl Write for Connection {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let count = self.transport.buffers().output().write(bytes)?;
        let sent = timeout(self.deadline, self.idle_timeout)
            .and_then(|left| self.transport.transmit_output(count, left));
        sent.map(|()| count).map_err(ureq::Error::into_io)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// A socket in the file system, in the place of TCP.
#[derive(Debug)]
struct Local {
    socket: Arc<LocalSocket>,
    buffers: LazyBuffers,
}

#[derive(Debug)]
struct LocalSocket(LocalStream);

impl ShutdownHandle for LocalSocket {
    fn shutdown(&self) {
        let _ = self.0.shutdown(Shutdown::Both);
    }
}

impl Transport for Local {
    fn buffers(&mut self) -> &mut dyn Buffers {
        &mut self.buffers
    }

    fn transmit_output(&mut self, amount: usize, timeout: NextTimeout) -> Result<(), ureq::Error> {
        let mut socket = &self.socket.0;
        socket.set_write_timeout(timeout.not_zero().map(|left| *left))?;
        Ok(socket.write_all(&self.buffers.output()[..amount])?)
    }

    fn await_input(&mut self, timeout: NextTimeout) -> Result<bool, ureq::Error> {
        let mut socket = &self.socket.0;
        socket.set_read_timeout(timeout.not_zero().map(|left| *left))?;
        let count = loop {
            match socket.read(self.buffers.input_append_buf()) {
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                read => break read?,
            }
        };
        self.buffers.input_appended(count);
        Ok(count > 0)
    }

    fn is_open(&mut self) -> bool {
        let mut socket = &self.socket.0;
        socket.set_nonblocking(true).is_ok()
            && socket.read(&mut [0]).is_err_and(|error| error.kind() == io::ErrorKind::WouldBlock)
            && socket.set_nonblocking(false).is_ok()
    }
}

/// The system's resolver, but `localhost` and the names beneath it need no `/etc/hosts`.
#[derive(Debug, Default)]
struct Names(DefaultResolver);

impl Resolver for Names {
    fn resolve(
        &self,
        uri: &Uri,
        config: &Config,
        timeout: NextTimeout,
    ) -> Result<ResolvedSocketAddrs, ureq::Error> {
        if !uri.host().is_some_and(|host| super::proxy::is_in_domain(host, "localhost")) {
            return self.0.resolve(uri, config, timeout).map_err(|error| match error {
                ureq::Error::Io(_) => ureq::Error::HostNotFound,
                error => error,
            });
        }
        let port = uri.port_u16().ok_or(ureq::Error::HostNotFound)?;
        let loopback = [IpAddr::from(Ipv4Addr::LOCALHOST), Ipv6Addr::LOCALHOST.into()];
        let mut addresses = self.empty();
        config
            .ip_family()
            .keep_wanted(loopback.into_iter().map(|ip| (ip, port).into()))
            .for_each(|address| addresses.push(address));
        Ok(addresses)
    }
}
