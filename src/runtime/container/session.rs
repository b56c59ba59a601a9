//! One script's stay in a container, and all that must end with it.

use super::backend::Tenancy;
use super::connection::Connection;
use super::exchange::Exchange;
use super::reclaim::{self, Reclaim};
use super::sockets::RunSocket;
use crate::agent::frames::{Kind, MAX_PAYLOAD};
use crate::agent::message::{Forward, Request};
use crate::engine::Engine;
use crate::error::{Context, Error, Result};
use crate::runtime::{ExecutionContext, ExecutionResult, IoContext, TuiContext};
use crate::sys::socket::LocalListener;
use crate::sys::supervise::Supervisor;
use crate::{ssh, tui};
use std::sync::Arc;

/// How the project's files come to be a container's `/workspace`.
pub enum Files {
    /// They are mounted by this engine.
    Bound(Arc<Engine>),
    /// The session copies them to the agent, and brings back what the script changes. `/workspace`
    /// must exist, and be writable for the agent. A container that outlives the run has a key, the
    /// same in each run and unlike any other's, and then gets only what has changed.
    #[expect(dead_code)]
    Copied { key: Option<String> },
    /// The container has something else there, or another session sees to them.
    Absent,
}

pub struct Session {
    pub connection: Connection,
    tenancy: Option<Box<dyn Tenancy>>,
    files: Files,
    reclaim: Option<Reclaim>,
    ssh: Option<(ssh::Server, RunSocket)>,
    prompts: Option<RunSocket>,
}

impl Session {
    pub fn new(connection: Connection, tenancy: Option<Box<dyn Tenancy>>, files: Files) -> Self {
        Self { connection, tenancy, files, reclaim: None, ssh: None, prompts: None }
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
    ) -> Result<Option<LocalListener>> {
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
    pub fn submit(&mut self, mut request: Request, context: &ExecutionContext) -> Result<()> {
        if let Files::Bound(engine) = &self.files {
            self.reclaim = reclaim::arrange(&mut request, &self.connection, context, engine);
        }
        let request = request.encode();
        if request.len() > MAX_PAYLOAD {
            let limit = MAX_PAYLOAD >> 20;
            return Err(Error::new(format!(
                "the script and its variables exceed the limit of {limit} MiB"
            )));
        }
        self.connection.link.send(Kind::Request, &request);
        Ok(())
    }

    /// Starts the script that was submitted, and serves its streams until it ends.
    pub fn exchange(
        &self,
        io: &IoContext,
        gets_input: bool,
        supervisor: &mut Supervisor,
    ) -> Result<ExecutionResult> {
        io.with_descriptors(|[stdin, stdout, stderr]| {
            let link = self.connection.link.clone();
            let lifeline = self.tenancy.as_ref().and_then(|it| it.lifeline());
            let exchange =
                Exchange::new(link, lifeline, gets_input.then_some(stdin), [stdout, stderr])?;
            let ending = exchange.supervise(supervisor, None);
            let exit = match &self.tenancy {
                Some(tenancy) => tenancy.explain(ending)?,
                None => ending?,
            };
            Ok(ExecutionResult::of(exit, supervisor.ended()))
        })
    }

    fn run_socket(&self) -> Result<Option<RunSocket>> {
        let socket = self.connection.sockets.as_deref().map(RunSocket::new).transpose();
        socket.context(|| "cannot make a socket for the container")
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        // The container has to be running for this, and a fresh one ends with the connection.
        if let Some(reclaim) = self.reclaim.take() {
            reclaim.run();
        }
        self.connection.link.hang_up();
        // Their sockets lie in the directory of a fresh container.
        drop(self.ssh.take());
        drop(self.prompts.take());
        drop(self.tenancy.take());
    }
}

fn forward(socket: &RunSocket, variable: String) -> Forward {
    Forward { socket: socket.inside.clone().into(), variable: variable.into() }
}
