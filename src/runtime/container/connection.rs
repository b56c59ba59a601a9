//! The connection to the helper of a started container, before it is given a script.

use super::exchange::ready;
use super::plain;
use super::setup::{Setup, StartError};
use super::tunnel::Tunnel;
use crate::agent::frames::{Inbox, Kind, Link, malformed};
use crate::agent::message::{self, Found, Hello, PROTOCOL};
use crate::agent::places;
use crate::engine::Exec;
use crate::error::{Context, Error, Result};
use crate::sys;
use crate::sys::handle::{AsHandle, HandleRef};
use crate::sys::socket::LocalStream;
use std::io;

use std::time::{Duration, Instant};

/// How long a started helper may take to answer, and the engine during a run.
pub const ANSWER_TIMEOUT: Duration = Duration::from_secs(60);

/// Dropping it tells the helper that ivk has gone.
pub struct Connection {
    /// The container's name or id.
    pub container: String,
    pub link: Link,
    /// `None` where `plain` stands in for the helper.
    pub hello: Option<Hello>,
}

impl Connection {
    /// Waits for the greeting of the helper at the other end of `socket`.
    pub fn greeted(
        container: &str,
        socket: LocalStream,
        stop: Option<HandleRef>,
        timeout: Duration,
    ) -> io::Result<Self> {
        let hello = Hello::decode(&receive(&socket, Kind::Hello, stop, timeout)?)?;
        let link = Link::new(socket);
        Ok(Self { container: container.into(), link, hello: Some(hello) })
    }

    /// The helper whose streams the engine carries.
    pub fn tunnelled(setup: &Setup, container: &str, tunnel: &Tunnel) -> Result<Self, StartError> {
        let socket = tunnel.socket.try_clone();
        let greeted =
            socket.and_then(|it| Self::greeted(container, it, Some(setup.stop), ANSWER_TIMEOUT));
        greeted.map_err(|error| {
            let said = Some(tunnel.first_words()).filter(|words| !words.is_empty());
            let why = said.unwrap_or_else(|| sys::describe(&error));
            let message = format!("ivk's binary does not run in the container: {why}");
            StartError::Layer(Error::new(message))
        })
    }

    /// Has the engine start a helper in a running container.
    pub fn by_exec(setup: &Setup, container: &str) -> Result<Self> {
        let exec = Exec { command: places::role("container-job", &["exec"]), ..Exec::default() };
        let started = setup.client.exec(container, &exec);
        let (_, streams) = started.map_err(|failure| failure.while_trying("start ivk inside"))?;
        let tunnel = Tunnel::open(streams).context(|| "cannot start a thread")?;
        Ok(Self::tunnelled(setup, container, &tunnel)?)
    }

    /// A container without our helper.
    pub fn plain(setup: &Setup, container: &str) -> Result<Self> {
        let link = plain::serve(setup.client.unstoppable(ANSWER_TIMEOUT), container);
        let link = link.context(|| "cannot start a thread")?;
        Ok(Self { container: container.into(), link, hello: None })
    }

    /// Whether the helper speaks our protocol.
    pub fn is_understood(&self) -> bool {
        self.hello.as_ref().is_none_or(|hello| hello.protocol == PROTOCOL)
    }

    /// Whether the helper is understood, and comes from the layer with this stamp.
    pub fn is_current(&self, stamp: &str) -> bool {
        self.is_understood() && self.hello.as_ref().is_some_and(|it| it.stamp == stamp.as_bytes())
    }

    /// What the container has at each of these paths.
    pub fn look_up(&self, paths: &[&str], stop: Option<HandleRef>) -> Result<Vec<Found>> {
        self.link.send(Kind::LookUp, &message::encode_paths(paths));
        let answer = receive(self.link.socket(), Kind::LookUp, stop, ANSWER_TIMEOUT);
        answer
            .and_then(|it| message::decode_found(&it))
            .context(|| "cannot look into the container")
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        self.link.hang_up();
    }
}

/// The one frame that the helper sends before it waits for us again.
fn receive(
    socket: &LocalStream,
    expected: Kind,
    stop: Option<HandleRef>,
    timeout: Duration,
) -> io::Result<Vec<u8>> {
    let deadline = Instant::now() + timeout;
    let mut inbox = Inbox::default();
    loop {
        match ready([Some(socket.as_handle()), stop], Some(deadline))? {
            [true, false] if inbox.fill(socket)? => {}
            [false, false] => return Err(io::ErrorKind::TimedOut.into()),
            _ => return Err(io::Error::other("it ended at once")),
        }
        match inbox.take()? {
            Some((kind, payload)) if kind == expected => return Ok(payload.into()),
            Some(_) => return Err(malformed()),
            None => {}
        }
    }
}
