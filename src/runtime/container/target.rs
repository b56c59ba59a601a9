//! A started container that waits for one script, and all that must end with that script.

use super::exchange::ready;
use super::frames::{Inbox, Kind, Link, MAX_PAYLOAD, malformed};
use super::message::{Fingerprint, Forward, Hello, PROTOCOL, Request};
use super::ownership::{self, Owner};
use super::setup::{Setback, Setup};
use super::sockets::RunSocket;
use super::sweeper::Sweeper;
use super::tunnel::Tunnel;
use super::{places, plain};
use crate::engine::{Client, Engine, Exec};
use crate::error::{Context, Error, Result};
use crate::runtime::{ExecutionContext, IoContext, TuiContext};
use crate::sys::fs::Time;
use crate::sys::temp::Temporary;
use crate::{ssh, sys, tui};
use std::io;
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

/// How long a started helper may take to greet us, and the engine to answer during a run.
pub const PATIENCE: Duration = Duration::from_secs(60);

/// The fields are dropped in this order.
pub struct Target {
    pub link: Link,
    /// `None` where `plain` stands in for the helper.
    hello: Option<Hello>,
    container: String,
    /// Whether `/workspace` is known to be ours, so that files made there can be handed over.
    has_workspace: bool,
    /// The directory that the container has as `places::SOCKETS`, if its sockets work there.
    pub sockets: Option<PathBuf>,
    reclaim: Option<Reclaim>,
    ssh: Option<(ssh::Server, RunSocket)>,
    prompts: Option<RunSocket>,
    /// The attach stream of a fresh container, where `link` goes another way.
    pub attachment: Option<Tunnel>,
    pub sweeper: Option<Sweeper>,
    pub scratch: Option<Temporary>,
}

impl Target {
    fn new(container: &str, link: Link, hello: Option<Hello>) -> Self {
        Self {
            link,
            hello,
            container: container.into(),
            has_workspace: true,
            sockets: None,
            reclaim: None,
            ssh: None,
            prompts: None,
            attachment: None,
            sweeper: None,
            scratch: None,
        }
    }

    /// Waits for the greeting of the helper at the other end of `socket`.
    pub fn greeted(
        container: &str,
        socket: UnixStream,
        stop: Option<BorrowedFd>,
        patience: Duration,
    ) -> io::Result<Self> {
        let (mut inbox, deadline) = (Inbox::default(), Instant::now() + patience);
        loop {
            match ready([Some(socket.as_fd()), stop], Some(deadline))? {
                [true, false] if inbox.fill(&socket)? => {}
                [false, false] => return Err(io::ErrorKind::TimedOut.into()),
                _ => return Err(io::Error::other("it ended at once")),
            }
            match inbox.take()? {
                Some((Kind::Hello, hello)) => {
                    let hello = Hello::decode(hello)?;
                    return Ok(Self::new(container, Link::new(socket), Some(hello)));
                }
                Some(_) => return Err(malformed()),
                None => {}
            }
        }
    }

    /// The helper whose streams the engine carries.
    pub fn tunnelled(setup: &Setup, container: &str, tunnel: &Tunnel) -> Result<Self, Setback> {
        let socket = tunnel.socket.try_clone();
        let greeted =
            socket.and_then(|it| Self::greeted(container, it, Some(setup.stop), PATIENCE));
        greeted.map_err(|error| {
            let said = Some(tunnel.first_words()).filter(|words| !words.is_empty());
            let why = said.unwrap_or_else(|| sys::describe(&error));
            Setback::Layer(Error::new(format!("ivk's binary does not run in the container: {why}")))
        })
    }

    /// A container without our helper.
    pub fn plain(setup: &Setup, container: &str) -> Result<Self> {
        let workspace = &setup.context.invowkfile.directory;
        let modified = || std::fs::metadata(workspace).and_then(|it| it.modified()).ok();
        let before = modified();
        let seen = setup.client.modified(container, places::WORKSPACE);
        let seen = seen.map_err(|failure| failure.while_trying("look into the container"))?;
        let link = plain::serve(setup.client.unstoppable(PATIENCE), container);
        let mut target = Self::new(container, link.context(|| "cannot start a thread")?, None);
        target.has_workspace = before <= seen && seen <= modified();
        Ok(target)
    }

    pub fn has_helper(&self) -> bool {
        self.hello.is_some()
    }

    /// Whether the helper speaks our protocol.
    pub fn is_understood(&self) -> bool {
        self.hello.as_ref().is_none_or(|hello| hello.protocol == PROTOCOL)
    }

    /// Whether the helper is understood, and comes from the layer with this stamp.
    pub fn is_current(&self, stamp: &str) -> bool {
        self.is_understood() && self.hello.as_ref().is_some_and(|it| it.stamp == stamp.as_bytes())
    }

    /// Whether the container's `/workspace` is this very directory, and not one of the same name.
    pub fn sees(&self, workspace: &Path) -> bool {
        let Some(hello) = &self.hello else { return self.has_workspace };
        fingerprint(workspace).is_some_and(|ours| ours.matches(&hello.workspace))
    }

    pub fn lifeline(&self) -> Option<BorrowedFd<'_>> {
        self.attachment.as_ref().map(|tunnel| tunnel.socket.as_fd())
    }

    pub fn offer_host_ssh(&mut self, request: &mut Request) -> Result<()> {
        let socket = self.run_socket()?.ok_or_else(|| {
            Error::new("`enable_host_ssh` needs ivk in the container, and a socket shared with it")
                .hint("use the static ivk with provisioning on, and an engine on this machine")
        })?;
        let server = ssh::Server::start(&socket.outside.path)?;
        let variables = server.variables().into_iter().chain([(ssh::HOST_VARIABLE, "127.0.0.1")]);
        request.variables.extend(variables.map(|(name, value)| format!("{name}={value}").into()));
        request.forwards.push(forward(&socket, format!("{}=", ssh::PORT_VARIABLE)));
        self.ssh = Some((server, socket));
        Ok(())
    }

    /// The socket for the prompt server. With none, prompts draw on the container's own terminal.
    pub fn offer_prompts(
        &mut self,
        request: &mut Request,
        server: &TuiContext,
    ) -> Result<Option<UnixListener>> {
        let Some(socket) = self.run_socket()?.filter(|_| server.is_configured()) else {
            return Ok(None);
        };
        let listener = socket.outside.listen().context(|| "cannot listen for prompts")?;
        request.variables.push(format!("{}={}", tui::TOKEN_VARIABLE, server.token).into());
        request.variables.push(format!("{}={}", tui::SOCKET_VARIABLE, socket.inside).into());
        request
            .forwards
            .push(forward(&socket, format!("{}=http://127.0.0.1:", tui::ADDRESS_VARIABLE)));
        self.prompts = Some(socket);
        Ok(Some(listener))
    }

    /// Sends the request, having settled who gives the script's files to the caller.
    pub fn submit(
        &mut self,
        mut request: Request,
        context: &ExecutionContext,
        engine: &Arc<Engine>,
    ) -> Result<()> {
        let workspace = &context.invowkfile.directory;
        let outside = fingerprint(workspace).unwrap_or_default().owner;
        let heir =
            self.hello.as_ref().and_then(|it| Owner::caller_inside(outside, it.workspace.owner));
        match (&self.hello, heir) {
            (Some(hello), Some(heir)) if hello.user == heir.user => {}
            (Some(Hello { user: 0, .. }), _) => request.heir = heir,
            _ if self.has_workspace => {
                let (engine, container) = (Arc::clone(engine), self.container.clone());
                let (workspace, since) = (workspace.into(), sys::birth::now());
                let io = context.io.clone();
                self.reclaim =
                    Some(Reclaim { engine, container, workspace, since, heir, outside, io });
            }
            _ => {}
        }
        let request = request.encode();
        if request.len() > MAX_PAYLOAD {
            let limit = MAX_PAYLOAD >> 20;
            return Err(Error::new(format!(
                "the script and its variables exceed the limit of {limit} MiB"
            )));
        }
        self.link.send(Kind::Request, &request);
        Ok(())
    }

    fn run_socket(&self) -> Result<Option<RunSocket>> {
        let socket = self.sockets.as_deref().map(RunSocket::new).transpose();
        socket.context(|| "cannot make a socket for the container")
    }
}

impl Drop for Target {
    fn drop(&mut self) {
        // The container has to be running for this.
        self.reclaim.take().inspect(Reclaim::run);
        self.link.hang_up();
    }
}

fn fingerprint(directory: &Path) -> Option<Fingerprint> {
    Some(Fingerprint::of(&sys::fs::status(directory, sys::fs::Follow::Yes).ok()?))
}

fn forward(socket: &RunSocket, variable: String) -> Forward {
    Forward { socket: socket.inside.clone().into(), variable: variable.into() }
}

/// Hands over a run's files where no helper that is root will: we look, and if we may not change
/// what we find, root is asked to from inside.
struct Reclaim {
    engine: Arc<Engine>,
    container: String,
    workspace: PathBuf,
    since: Time,
    /// The caller as the container knows it, if there is a helper to tell.
    heir: Option<Owner>,
    /// The workspace's owner.
    outside: Owner,
    /// For the warning.
    io: IoContext,
}

impl Reclaim {
    fn run(&self) {
        if let Some(warning) = ownership::warning(&self.hand_over()) {
            self.io.note(&warning);
        }
    }

    /// Returns what stays another's.
    fn hand_over(&self) -> Vec<PathBuf> {
        let mut tried = Vec::new();
        // A directory that was closed to us shows what it holds only once it is ours.
        loop {
            let refused = ownership::hand_over(&self.workspace, self.since, Owner::caller());
            if refused.is_empty() || refused == tried {
                return refused;
            }
            let Ok(client) = self.engine.client(None, &mut |_| {}) else { return refused };
            self.ask_root(&client.unstoppable(PATIENCE), &refused);
            tried = refused;
        }
    }

    fn ask_root(&self, client: &Client, paths: &[PathBuf]) {
        let (command, input) = match self.heir {
            Some(Owner { user, group }) => {
                let numbers =
                    [self.since.seconds, self.since.nanoseconds, user.into(), group.into()];
                let numbers = numbers.map(|number| number.to_string());
                (places::role("container-reclaim", &numbers.each_ref().map(|it| &**it)), Vec::new())
            }
            None => {
                let Owner { user, group } = Owner::caller();
                let is_ours = self.outside.user == user;
                let owner =
                    if is_ours { "$(stat -c %u:%g .)".into() } else { format!("{user}:{group}") };
                let script = format!("cd {} && xargs -0 chown -h -- {owner}", places::WORKSPACE);
                let names: Vec<_> = paths.iter().map(|path| path.as_os_str().as_bytes()).collect();
                (plain::shell(&script), names.join(&0))
            }
        };
        let exec = Exec { command, as_root: true, ..Exec::default() };
        let _ = plain::run(client, &self.container, &exec, &input);
    }
}
