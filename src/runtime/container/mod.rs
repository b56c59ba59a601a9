//! Runs a script in a Docker or Podman container.
//!
//! Our own binary is mounted into the container and starts the script there (`inside`). ivk
//! speaks to that helper in `frames`, over a shared socket or through the engine. So the engine
//! only starts containers: arguments, variables, streams, signals and exit codes never depend on
//! its quirks. Where the binary cannot be put inside, `plain` stands in for the helper.

mod bridge;
mod connection;
mod describe;
mod exchange;
mod frames;
mod fresh;
#[cfg(fuzzing)]
pub(crate) mod fuzzing;
mod git;
mod image;
mod inside;
mod inventory;
mod labels;
mod layer;
mod message;
mod mounts;
mod network;
mod ownership;
mod persistent;
pub(crate) mod places;
mod plain;
mod reclaim;
mod request;
mod service;
mod session;
mod setup;
mod sockets;
mod suspension;
mod sweeper;
mod tunnel;
mod workspace;

pub use inventory::Inventory;
pub use layer::LayerProvisioner;

use super::{
    CapturingRuntime, DefaultEnvBuilder, Description, EnvBuilder, ExecutionContext,
    ExecutionResult, InteractiveRuntime, IoContext, PreparedCommand, Runtime,
};
use crate::engine::Engine;
use crate::error::{Context, Error, Result};
use crate::project::{Config, ReadyCheck};
use crate::sys::handle::{AsHandle, HandleRef};
use crate::sys::process::Exit;
use crate::sys::signal::Signal;
use crate::sys::supervise::Supervisor;
use crate::sys::{self, supervise::Ended};
use message::Request;
use network::RunNetwork;
use persistent::{Name, Persistent};
use session::Session;
use setup::Setup;
use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::Arc;
use std::thread;

type Role = fn(&[OsString]) -> Result<u8>;

/// The roles of `ivk internal` that belong to this runtime, by name.
pub(crate) fn role(name: &str) -> Option<Role> {
    Some(match name.strip_prefix("container-")? {
        "agent" => inside::agent,
        "job" => inside::job,
        "await-port" => inside::await_port,
        "reclaim" => inside::reclaim,
        "bridge" => bridge::bridge,
        "sweep" => sweeper::sweep,
        _ => return None,
    })
}

fn misused_role() -> Error {
    Error::new("this role is for ivk's own use")
}

/// Where a container's script calls for another container, starting an engine is no help.
fn explain_nesting(unavailable: Error) -> Error {
    if !std::path::Path::new(places::BINARY).exists() {
        return unavailable;
    }
    unavailable
        .prefixed("cannot start a container from inside another: ")
        .hint("list the command under `needs`, or set `enable_host_ssh` and call it by `ivk host`")
}

/// Linux containers: a fresh one for each run, or a persistent one that is kept between runs.
///
/// A command with `enable_host_ssh` gets an [`SshServer`](crate::SshServer) for its run.
pub struct ContainerRuntime {
    engine: Arc<Engine>,
    provisioner: LayerProvisioner,
    env_builder: Box<dyn EnvBuilder>,
    builds: image::Builds,
    services: service::Services,
}

/// A container that is ready for the script, or the signal that ended the wait for one.
type Reached = Result<Session, Signal>;

impl ContainerRuntime {
    /// A runtime with the engine and the provisioning that the configuration asks for.
    pub fn new(config: &Config) -> Self {
        Self::from_parts(Engine::chosen(config.container_engine.clone()), LayerProvisioner::new(config))
    }

    /// A runtime on this engine.
    pub fn from_parts(engine: Engine, provisioner: LayerProvisioner) -> Self {
        Self {
            engine: Arc::new(engine),
            provisioner,
            env_builder: Box::new(DefaultEnvBuilder::new()),
            builds: Default::default(),
            services: Default::default(),
        }
    }

    /// Builds scripts' environments with this instead of [`DefaultEnvBuilder`].
    #[must_use]
    pub fn with_env_builder(self, builder: impl EnvBuilder + 'static) -> Self {
        Self { env_builder: Box::new(builder), ..self }
    }

    /// Not a cache: a running container needs what is here.
    fn state_directory(&self) -> Option<PathBuf> {
        let usual = || sys::dirs::state().map(|state| state.join("invowk"));
        let configured = self.provisioner.directory().map(PathBuf::from);
        configured.or_else(usual).or_else(|| sys::temp::private_directory().ok())
    }

    /// Our own remarks go to the context's stderr, and the script's streams are `io`.
    fn run(&self, context: &ExecutionContext, io: &IoContext) -> Result<ExecutionResult> {
        let mut supervisor = context.supervisor();
        let request = request::of(context, self.env_builder.build(context)?)?;
        let mut session = match self.reach(context, &mut supervisor)? {
            Ok(session) => session,
            Err(signal) => {
                return Ok(ExecutionResult::of(Exit::Signal(signal), supervisor.ended()));
            }
        };
        self.submit(context, &mut session, request)?;
        let is_service = network::is_service(context);
        let _listed = is_service.then(|| self.services.enter(context, &session.connection));
        session.exchange(io, !context.probe, &mut supervisor)
    }

    fn reach(&self, context: &ExecutionContext, supervisor: &mut Supervisor) -> Result<Reached> {
        if let Some(signal) = supervisor.early_stop() {
            return Ok(Err(signal));
        }
        let persistent = Persistent::wanted_by(self, context)?;
        let warm = persistent.as_ref().and_then(|it| it.reach_warm(self, context));
        let warm = match warm {
            Some(session) if !RunNetwork::is_wanted_by(context) => return Ok(Ok(session)),
            warm => warm,
        };
        stoppable(supervisor, |stop| {
            let setup = Setup::new(self, context, stop)?;
            let Some(persistent) = &persistent else { return fresh::start(&setup) };
            let session = warm.map_or_else(|| persistent.reach(&setup), Ok)?;
            if let Some(network) = RunNetwork::of(&setup)? {
                network.admit(&setup, persistent.name())?;
            }
            Ok(session)
        })
    }

    /// Adds what depends on the container to the request, and sends it.
    fn submit(
        &self,
        context: &ExecutionContext,
        session: &mut Session,
        mut request: Request,
    ) -> Result<()> {
        let has_helper = session.connection.hello.is_some();
        if let Some(layer) = self.provisioner.layer().ok().flatten().filter(|_| has_helper) {
            request.variables.extend(layer.variables().into_iter().map(String::into_bytes));
        }
        if !context.has_script() {
            let container = &session.connection.container;
            service::use_images_command(&mut request, context, container, &self.engine)?;
        }
        let is_caller = context.runtime.container.user.as_deref() == Some(setup::CALLER);
        request.explains_access = !context.probe && !is_caller && context.has_script();
        if context.runtime.container.enable_host_ssh {
            session.offer_host_ssh(&mut request)?;
        }
        session.submit(request, context, &self.engine)
    }
}

/// Does `work` on another thread. A signal that stops the run makes its descriptor readable.
fn stoppable(
    supervisor: &mut Supervisor,
    work: impl FnOnce(HandleRef) -> Result<Session> + Send,
) -> Result<Reached> {
    let action = || "cannot wait for the container engine";
    let (stop, going_on) = sys::Flag::guarded().context(action)?;
    let (done, working) = sys::Flag::guarded().context(action)?;
    thread::scope(|scope| {
        let work = || {
            let _working = working;
            work(stop.as_handle())
        };
        let worker = thread::Builder::new().spawn_scoped(scope, work).context(action)?;
        let mut going_on = Some(going_on);
        let mut stopped_by = None;
        let deliver = |signal| {
            if ![Signal::USR1, Signal::USR2, Signal::WINCH].contains(&signal) {
                going_on = None;
                stopped_by.get_or_insert(signal);
            }
        };
        supervisor.wait(&[done.as_handle()], deliver).context(action)?;
        let session = worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
        stopped_by.map_or_else(|| session.map(Ok), |signal| Ok(Err(signal)))
    })
}

impl Runtime for ContainerRuntime {
    fn name(&self) -> &str {
        "container"
    }

    /// Whether an engine's socket takes a connection. A warm run has no time to ask it more.
    fn available(&self) -> bool {
        self.engine.first_listening().is_some()
    }

    fn why_unavailable(&self) -> Error {
        match self.engine.kind() {
            Err(error) => explain_nesting(error),
            Ok(_) => Error::new("the container engine is not available"),
        }
    }

    /// The image's id.
    fn fingerprint(&self, context: &ExecutionContext) -> Result<Vec<u8>> {
        let source = image::Source::of(context)?;
        let is_due = self.builds.is_forced(&source, context.force_rebuild);
        let platform = image::platform(context);
        let found = source.current(&self.engine.client(None)?)?;
        let found = found.filter(|image| !is_due && platform.is_none_or(|it| image.is_for(&it)));
        let absent = || Error::new(format!("the image {} is yet to be made", source.name()));
        Ok(found.ok_or_else(absent)?.id().into())
    }

    fn validate(&self, context: &ExecutionContext) -> Result<()> {
        image::Source::of(context)?;
        request::directory(context)?;
        Name::of(context).map(drop)
    }

    fn execute(&self, context: &ExecutionContext) -> Result<ExecutionResult> {
        self.run(context, &context.io)
    }

    fn has_started(&self, context: &ExecutionContext) -> bool {
        self.services.has(context)
    }

    fn is_ready(&self, context: &ExecutionContext, check: &ReadyCheck) -> Result<ExecutionResult> {
        service::is_ready(self, context, check)
    }

    fn describe(&self, context: &ExecutionContext) -> Result<Description> {
        describe::describe(context)
    }

    fn as_capturing(&self) -> Option<&dyn CapturingRuntime> {
        Some(self)
    }

    fn as_interactive(&self) -> Option<&dyn InteractiveRuntime> {
        Some(self)
    }
}

impl CapturingRuntime for ContainerRuntime {
    fn execute_capture(&self, context: &ExecutionContext) -> Result<ExecutionResult> {
        self.run(context, &context.capturing().io)
    }
}

impl InteractiveRuntime for ContainerRuntime {
    /// The process on the terminal is our own binary.
    fn supports_interactive(&self) -> bool {
        sys::own_binary().is_ok()
    }

    fn prepare_interactive(&self, context: &ExecutionContext) -> Result<PreparedCommand> {
        let mut supervisor = context.supervisor();
        let mut request = request::of(context, self.env_builder.build(context)?)?;
        let mut session = self.reach(context, &mut supervisor)?.map_err(|_| {
            let how = if supervisor.ended() == Some(Ended::TimedOut) {
                "timed out"
            } else {
                "interrupted"
            };
            Error::new(format!("{how} while waiting for the container"))
        })?;
        let mut command = bridge::command(&session.connection.link)?;
        request::add_terminal_type(&mut request);
        command.prompt_listener = session.offer_prompts(&mut request, &context.tui)?;
        self.submit(context, &mut session, request)?;
        if network::is_service(context) {
            command.hold(self.services.enter(context, &session.connection));
        }
        command.hold(session);
        Ok(command)
    }
}
