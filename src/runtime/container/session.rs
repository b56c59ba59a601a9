//! One script's stay in a container, and all that must end with it.

use super::backend::Tenancy;
use super::connection::Connection;
use super::copy::WorkspaceCopy;
use super::exchange::Exchange;
use super::mounts;
use super::reclaim::{self, Reclaim};
use super::sockets::RunSocket;
use super::switchboard::{Extras, Switchboard};
use crate::agent::frames::{Kind, Link, MAX_PAYLOAD};
use crate::agent::message::{Forward, Request};
use crate::engine::Engine;
use crate::error::{Context, Error, Result};
use crate::runtime::{ExecutionContext, ExecutionResult, IoContext, TuiContext};
use crate::sys::handle::{AsHandle, HandleRef};
use crate::sys::socket::LocalListener;
use crate::sys::supervise::Supervisor;
use crate::sys::{Flag, wait};
use crate::{ssh, tui};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::thread;

/// How the project's files come to be a container's `/workspace`.
pub enum Files {
    /// They are mounted by this engine.
    Bound(Arc<Engine>),
    /// The session copies them to the agent, and brings back what the script changes. `/workspace`
    /// must exist, and be writable for the agent. A container that outlives the run has a key, the
    /// same in each run and unlike any other's. It then gets only what has changed, if the agent
    /// can also write `places::COPY_ID`. The session publishes the ports too.
    Copied { key: Option<String> },
    /// The container has something else there, or another session sees to them.
    Absent,
}

pub struct Session {
    pub connection: Connection,
    files: Files,
    reclaim: Option<Reclaim>,
    /// Until the request is sent, when the switchboard takes them.
    extras: Extras,
    /// The rest is dropped in this order.
    switchboard: Option<Switchboard>,
    ssh: Option<ssh::Server>,
    sockets: Vec<RunSocket>,
    tenancy: Option<Box<dyn Tenancy>>,
}

impl Session {
    pub fn new(connection: Connection, tenancy: Option<Box<dyn Tenancy>>, files: Files) -> Self {
        Self {
            connection,
            files,
            reclaim: None,
            extras: Extras::default(),
            switchboard: None,
            ssh: None,
            sockets: Vec::new(),
            tenancy,
        }
    }

    /// Gives a container that cannot see the project its copy, and its ports on this machine.
    pub fn furnish(
        &mut self,
        context: &ExecutionContext,
        state: Option<PathBuf>,
        stop: HandleRef,
    ) -> Result<()> {
        let Files::Copied { key } = &self.files else { return Ok(()) };
        if !context.probe {
            self.extras.ports = mounts::listeners(context)?;
        }
        let mut copy = WorkspaceCopy::new(context, &self.connection.link, state, key.as_deref())?;
        let action = || "cannot start a thread";
        let (sent, sending) = Flag::guarded().context(action)?;
        let interrupt = copy.interrupt();
        thread::scope(|scope| {
            let watch = || match wait::readable(&[sent.as_handle(), stop], None) {
                Ok(Some(0)) => {}
                _ => interrupt.set(),
            };
            let _sending = sending;
            thread::Builder::new().spawn_scoped(scope, watch).context(action)?;
            copy.send()
        })?;
        self.extras.copy = Some(copy);
        Ok(())
    }

    /// `state` is a directory for the server's socket.
    pub fn offer_host_ssh(&mut self, request: &mut Request, state: Option<&Path>) -> Result<()> {
        if self.connection.hello.is_none() {
            return Err(Error::new("`enable_host_ssh` needs ivk in the container")
                .hint("use the static ivk with provisioning on"));
        }
        let (socket, target) = self.add_socket(state)?;
        let server = ssh::Server::start(&socket.outside.path)?;
        let variables = server.variables().into_iter().chain([(ssh::HOST_VARIABLE, "127.0.0.1")]);
        request.variables.extend(variables.map(|(name, value)| format!("{name}={value}").into()));
        let variable = format!("{}=", ssh::PORT_VARIABLE).into();
        request.forwards.push(Forward { target, variable, is_by_path: false });
        self.ssh = Some(server);
        Ok(())
    }

    /// The socket for the prompt server. With none, prompts draw on the container's own terminal.
    pub fn offer_prompts(
        &mut self,
        request: &mut Request,
        server: &TuiContext,
        state: Option<&Path>,
    ) -> Result<Option<LocalListener>> {
        if self.connection.hello.is_none() || !server.is_configured() {
            return Ok(None);
        }
        let (socket, target) = self.add_socket(state)?;
        let listener = socket.outside.listen().context(|| "cannot listen for prompts")?;
        request.variables.push(format!("{}={}", tui::TOKEN_VARIABLE, server.token).into());
        let address = format!("{}=http://127.0.0.1:", tui::ADDRESS_VARIABLE).into();
        let path = format!("{}=", tui::SOCKET_VARIABLE).into();
        request.forwards.push(Forward { target, variable: address, is_by_path: false });
        request.forwards.push(Forward { target, variable: path, is_by_path: true });
        Ok(Some(listener))
    }

    /// Sends the request, having settled who gives the script's files to the caller.
    pub fn submit(&mut self, mut request: Request, context: &ExecutionContext) -> Result<()> {
        if let Files::Bound(engine) = &self.files {
            self.reclaim = reclaim::arrange(&mut request, &self.connection, context, engine);
        }
        request.has_channels = self.extras.needs_channels();
        let needs_switchboard = request.has_channels || self.extras.copy.is_some();
        let request = request.encode();
        if request.len() > MAX_PAYLOAD {
            let limit = MAX_PAYLOAD >> 20;
            return Err(Error::new(format!(
                "the script and its variables exceed the limit of {limit} MiB"
            )));
        }
        self.connection.link.send(Kind::Request, &request);
        if needs_switchboard {
            let started =
                Switchboard::start(&self.connection.link, std::mem::take(&mut self.extras));
            self.switchboard = Some(started.context(|| "cannot start a thread")?);
        }
        Ok(())
    }

    /// On which a script that has been submitted is started and served.
    pub fn link(&self) -> &Link {
        self.switchboard.as_ref().map_or(&self.connection.link, |board| &board.link)
    }

    /// Starts the script that was submitted, and serves its streams until it ends.
    pub fn exchange(
        &self,
        io: &IoContext,
        gets_input: bool,
        supervisor: &mut Supervisor,
    ) -> Result<ExecutionResult> {
        io.with_descriptors(|[stdin, stdout, stderr]| {
            let lifeline = self.tenancy.as_ref().and_then(|it| it.lifeline());
            let stdin = gets_input.then_some(stdin);
            let exchange = Exchange::new(self.link().clone(), lifeline, stdin, [stdout, stderr])?;
            let ending = exchange.supervise(supervisor, None);
            let exit = ending.map_err(|error| self.explain(error))?;
            Ok(ExecutionResult::of(exit, supervisor.ended()))
        })
    }

    /// In place of a failure that the loss of the container may have caused.
    pub fn explain(&self, error: Error) -> Error {
        self.tenancy.as_ref().and_then(|tenancy| tenancy.why_lost()).unwrap_or(error)
    }

    /// The place for a server of ours, and its number for the agent.
    fn add_socket(&mut self, state: Option<&Path>) -> Result<(&RunSocket, u16)> {
        let own = self.tenancy.as_ref().and_then(|tenancy| tenancy.socket_directory());
        let directory = own.or_else(|| state.map(|state| state.join("sockets")));
        let socket = RunSocket::new(directory.as_deref())
            .context(|| "cannot make a socket for the container")?;
        let target = self.sockets.len();
        self.extras.servers.push(socket.outside.path.clone());
        self.sockets.push(socket);
        Ok((&self.sockets[target], target as u16))
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        // The container has to be running for this, and a fresh one ends with the connection.
        if let Some(reclaim) = self.reclaim.take() {
            reclaim.run();
        }
        self.connection.link.hang_up();
    }
}
