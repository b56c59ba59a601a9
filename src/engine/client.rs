//! Requests to one engine: the API version, JSON bodies, and what a refusal means.

use super::socket::Socket;
use super::stream::Connection;
use super::{Address, EngineKind};
use crate::error::Error;
use crate::http::{Body, Headers, Request, Response};
use crate::sys;
use crate::sys::handle::HandleRef;
use serde_json::Value;
use std::io::{self, BufReader, BufWriter, Read, Write};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

/// The newest API that our requests were checked against.
const API_VERSION: (u32, u32) = (1, 44);

/// The most bytes in one reply, or in one line of a progress stream.
pub const MAX_REPLY: usize = 16 << 20;

/// How long an engine may be silent on a request that is neither a pull nor a build.
const REPLY_TIMEOUT: Duration = Duration::from_secs(300);

/// An engine that has answered.
#[derive(Debug, Clone)]
pub struct Endpoint {
    pub address: Address,
    pub kind: EngineKind,
    version: (u32, u32),
    architecture: Arc<OnceLock<String>>,
}

impl Endpoint {
    pub fn ping(address: &Address, stop: Option<HandleRef>, timeout: Duration) -> io::Result<Self> {
        if let Address::Ssh(host) = address
            && let Some(info) = host.info(stop)?
        {
            return Ok(Self::new(address, &info.headers, info.architecture));
        }
        let mut socket = Socket::connect(address, stop)?;
        socket.timeout = Some(timeout);
        address.request("GET", "/_ping".into()).send(&mut socket, b"")?;
        let Response { status, reason, headers } = Response::read(&mut BufReader::new(socket))?;
        if status != 200 {
            return Err(io::Error::other(format!("it answers {status} {reason}")));
        }
        Ok(Self::new(address, &headers, None))
    }

    fn new(address: &Address, headers: &Headers, architecture: Option<String>) -> Self {
        let offered = headers.get("Api-Version").and_then(|text| {
            let (major, minor) = text.split_once('.')?;
            Some((major.parse().ok()?, minor.parse().ok()?))
        });
        let kind = match headers.get("Libpod-Api-Version") {
            Some(_) => EngineKind::Podman,
            None => EngineKind::Docker,
        };
        let version = offered.map_or(API_VERSION, |offered| API_VERSION.min(offered));
        let architecture = Arc::new(architecture.map_or_else(OnceLock::new, OnceLock::from));
        Self { address: address.clone(), kind, version, architecture }
    }
}

/// Why a request failed.
#[derive(Debug)]
pub struct Failure {
    /// The HTTP status, if the engine got as far as refusing.
    pub status: Option<u16>,
    pub message: String,
}

impl Failure {
    pub fn is_not_found(&self) -> bool {
        self.status == Some(404)
    }

    pub fn while_trying(self, action: impl std::fmt::Display) -> Error {
        Error::new(format!("cannot {action}: {}", self.message))
    }
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        let message = format!("the connection to the engine failed: {}", sys::describe(&error));
        Self { status: None, message }
    }
}

/// A reply that is no refusal, with its body still to be read.
pub struct Reply<'a> {
    pub head: Response,
    pub stream: BufReader<Socket<'a>>,
}

impl<'a> Reply<'a> {
    /// A reply to `HEAD` announces a body that never comes, so `has_body` is false for it.
    pub(super) fn read(socket: Socket<'a>, has_body: bool) -> Result<Self, Failure> {
        let mut stream = BufReader::new(socket);
        let reply = Self { head: Response::read(&mut stream)?, stream };
        let status = reply.head.status;
        // 304 says that the container is already as asked.
        if status < 300 || status == 304 {
            return Ok(reply);
        }
        let heading = format!("the engine answers {status} {}", reply.head.reason);
        let body = has_body.then(|| reply.body()?.read_all(MAX_REPLY));
        let body = body.and_then(Result::ok).unwrap_or_default();
        let json = serde_json::from_slice::<Value>(&body).unwrap_or_default();
        let text = String::from_utf8_lossy(&body);
        let message = json["message"].as_str().unwrap_or(&text).trim();
        let message = if message.is_empty() { heading } else { message.into() };
        Err(Failure { status: Some(status), message })
    }

    /// What follows the head, which no stop ends any more.
    pub(super) fn into_stream(self, timeout: Option<Duration>) -> Connection {
        let past_head = io::Cursor::new(self.stream.buffer().to_vec());
        let mut socket = self.stream.into_inner().unbounded();
        socket.timeout = timeout;
        BufReader::with_capacity(64 << 10, past_head.chain(socket))
    }

    pub fn body(self) -> io::Result<Body<BufReader<Socket<'a>>>> {
        self.head.body(self.stream)
    }

    pub fn json(self) -> Result<Value, Failure> {
        let body = self.body()?.read_all(MAX_REPLY)?;
        serde_json::from_slice(&body).map_err(|error| Failure {
            status: None,
            message: format!("the engine's reply is not JSON: {error}"),
        })
    }
}

/// A request whose reply is still to be read.
pub struct Pending(Socket<'static>);

impl Pending {
    pub fn get(address: &str, path: String) -> Result<Self, Failure> {
        let address = Address::parse(address, None).map_err(io::Error::other)?;
        let mut socket = Socket::connect(&address, None)?;
        address.request("GET", path).send(&mut socket, b"")?;
        Ok(Self(socket))
    }

    pub fn reply(self) -> Result<Reply<'static>, Failure> {
        Reply::read(self.0, true)
    }
}

#[derive(Clone)]
pub struct Client<'a> {
    endpoint: Endpoint,
    pub(super) stop: Option<HandleRef<'a>>,
    timeout: Option<Duration>,
}

impl<'a> Client<'a> {
    pub(super) fn new(endpoint: Endpoint, stop: Option<HandleRef<'a>>) -> Self {
        Self { endpoint, stop, timeout: Some(REPLY_TIMEOUT) }
    }

    pub fn kind(&self) -> EngineKind {
        self.endpoint.kind
    }

    pub fn address(&self) -> &Address {
        &self.endpoint.address
    }

    /// Of the engine's machine, in Go's words or the kernel's, such as `amd64` or `x86_64`.
    pub fn architecture(&self) -> Result<String, Failure> {
        let known = &self.endpoint.architecture;
        if let Some(architecture) = known.get() {
            return Ok(architecture.clone());
        }
        let version = self.call("GET", "/version")?.json()?;
        Ok(known.get_or_init(|| version["Arch"].as_str().unwrap_or_default().into()).clone())
    }

    pub fn is_stopped(&self) -> bool {
        matches!(sys::wait::readable(self.stop.as_slice(), Some(Instant::now())), Ok(Some(_)))
    }

    /// For cleaning up, which goes on after a cancellation but must not wait long.
    pub fn unstoppable(&self, timeout: Duration) -> Client<'static> {
        Client { endpoint: self.endpoint.clone(), stop: None, timeout: Some(timeout) }
    }

    /// For pulls and builds, which may be silent for any time.
    pub(super) fn without_timeout(&self) -> Self {
        Self { timeout: None, ..self.clone() }
    }

    pub(super) fn request(&self, method: &str, path: &str) -> Request {
        let (major, minor) = self.endpoint.version;
        self.address().request(method, format!("/v{major}.{minor}{path}"))
    }

    pub(super) fn call(&self, method: &str, path: &str) -> Result<Reply<'a>, Failure> {
        self.send(self.request(method, path), None)
    }

    pub(super) fn send(&self, head: Request, body: Option<&Value>) -> Result<Reply<'a>, Failure> {
        let mut socket = self.connect()?;
        let has_body = head.method != "HEAD";
        match body {
            Some(body) => head
                .header("Content-Type", "application/json")
                .send(&mut socket, body.to_string().as_bytes())?,
            None => head.send(&mut socket, b"")?,
        }
        Reply::read(socket, has_body)
    }

    /// Streams the tar archive that `fill` writes as the request's body.
    pub(super) fn send_archive(
        &self,
        head: Request,
        fill: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> Result<Reply<'a>, Failure> {
        let mut socket = self.connect()?;
        let chunks = head.header("Content-Type", "application/x-tar").send_chunked(&mut socket)?;
        let mut body = BufWriter::with_capacity(64 << 10, chunks);
        let filled = fill(&mut body).and_then(|()| body.flush());
        let chunks = body.into_parts().0;
        match filled.and_then(|()| chunks.finish()) {
            Ok(()) => Reply::read(socket, true),
            // An engine that refuses early stops reading, and its reason is the better one.
            Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Reply::read(socket, true),
            Err(error) => Err(Failure { status: None, message: sys::describe(&error) }),
        }
    }

    fn connect(&self) -> io::Result<Socket<'a>> {
        let mut socket = Socket::connect(&self.endpoint.address, self.stop)?;
        socket.timeout = self.timeout;
        Ok(socket)
    }
}

/// `None` in place of a 404.
pub fn optional<T>(outcome: Result<T, Failure>) -> Result<Option<T>, Failure> {
    match outcome {
        Err(failure) if failure.is_not_found() => Ok(None),
        other => other.map(Some),
    }
}
