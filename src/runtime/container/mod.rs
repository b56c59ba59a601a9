//! Runs a script in a container.
//!
//! A `backend` starts the container with our agent inside, and the agent starts the script. So the
//! engine only starts containers: arguments, variables, streams, signals and exit codes never
//! depend on its quirks. Where the agent cannot be put inside, `plain` stands in for it.

mod agent_binary;
mod backend;
mod bridge;
mod bundled;
mod connection;
mod copy;
mod describe;
mod docker;
mod exchange;

mod fresh;

mod git;
mod image;

mod inventory;
mod kubernetes;
mod labels;
mod layer;

mod mounts;
mod network;

mod persistent;

mod plain;
mod progress;
mod reclaim;
mod request;
mod service;
mod session;
mod setup;
mod sockets;
mod suspension;
mod sweeper;
mod switchboard;
mod tunnel;
mod workspace;

pub use agent_binary::is_dynamically_linked;
pub use bundled::has_commands_in;
pub use inventory::Inventory;
pub use layer::LayerProvisioner;

use super::{
    CapturingRuntime, DefaultEnvBuilder, Description, EnvBuilder, ExecutionContext,
    ExecutionResult, InteractiveRuntime, IoContext, PreparedCommand, Runtime,
};
use crate::agent::{self, Role, message::Request};
use crate::engine::Engine;
use crate::error::{Context, Error, Result};
use crate::project::{Config, ReadyCheck};
use crate::sys::handle::{AsHandle, HandleRef};
use crate::sys::process::Exit;
use crate::sys::signal::Signal;
use crate::sys::supervise::Supervisor;
use crate::sys::{self, supervise::Ended};
use backend::Backend;
use docker::Docker;
use kubernetes::Kubernetes;

use persistent::Name;
use session::Session;

use std::path::Path;
use std::sync::Arc;
use std::thread;

/// How many commands run at a time where they take none of this machine's processors.
const JOBS_ELSEWHERE: usize = 32;

/// The roles of `ivk internal` that belong to this runtime, by name.
pub(crate) fn role(name: &str) -> Option<Role> {
    match name.strip_prefix("container-")? {
        "bridge" => Some(bridge::bridge),
        "sweep" => Some(sweeper::sweep),
        name => agent::role(name),
    }
}

/// Linux containers: a fresh one for each run, or a persistent one that is kept between runs.
///
/// A command with `enable_host_ssh` gets an [`SshServer`](crate::SshServer) for its run.
pub struct ContainerRuntime {
    backend: Box<dyn Backend>,
    provisioner: Arc<LayerProvisioner>,
    env_builder: Box<dyn EnvBuilder>,

    services: service::Services,
}

/// A container that is ready for the script, or the signal that ended the wait for one.
type Reached = Result<Session, Signal>;

impl ContainerRuntime {
    /// A runtime with the engine and the provisioning that the configuration asks for.
    pub fn new(config: &Config) -> Self {
        Self::from_parts(
            Engine::chosen(config.container_engine.clone()),
            LayerProvisioner::new(config),
        )
    }

    /// A runtime on this engine.
    pub fn from_parts(engine: Engine, provisioner: LayerProvisioner) -> Self {
        let provisioner = Arc::new(provisioner);
        match engine.is_kubernetes() {
            true => Self::on(Kubernetes::new(Arc::clone(&provisioner)), provisioner),
            false => Self::on(Docker::new(engine, Arc::clone(&provisioner)), provisioner),
        }
    }

    fn on(backend: impl Backend + 'static, provisioner: Arc<LayerProvisioner>) -> Self {
        Self {
            backend: Box::new(backend),
            provisioner,
            env_builder: Box::new(DefaultEnvBuilder::new()),

            services: Default::default(),
        }
    }

    /// Builds scripts' environments with this instead of [`DefaultEnvBuilder`].
    #[must_use]
    pub fn with_env_builder(self, builder: impl EnvBuilder + 'static) -> Self {
        Self { env_builder: Box::new(builder), ..self }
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
        match self.backend.reach_at_once(context) {
            Some(session) => Ok(Ok(session)),
            None => stoppable(supervisor, |stop| {
                let mut session = self.backend.reach(context, stop)?;
                let furnished = session.furnish(context, self.provisioner.state_directory(), stop);
                furnished.map_err(|error| session.explain(error))?;
                Ok(session)
            }),
        }
    }

    /// Adds what depends on the container to the request, and sends it.
    fn submit(
        &self,
        context: &ExecutionContext,
        session: &mut Session,
        mut request: Request,
    ) -> Result<()> {
        let has_helper = session.connection.hello.is_some();
        if has_helper {
            request
                .variables
                .extend(self.provisioner.variables().into_iter().map(String::into_bytes));
        }
        if has_helper && !context.probe {
            self.provisioner.warn_of_private_modules(context);
        }
        if !context.has_script() {
            let command = self.backend.images_command(context, &session.connection.container)?;
            service::use_images_command(&mut request, context, command)?;
        }
        let is_caller = context.runtime.container.user.as_deref() == Some(setup::CALLER);
        request.explains_access = !context.probe && !is_caller && context.has_script();
        if context.runtime.container.enable_host_ssh {
            session.offer_host_ssh(&mut request, self.provisioner.state_directory().as_deref())?;
        }
        session.submit(request, context)
    }
}

/// Does `work` on another thread. A signal that stops the run makes its descriptor readable.
fn stoppable<T: Send>(
    supervisor: &mut Supervisor,
    work: impl FnOnce(HandleRef) -> Result<T> + Send,
) -> Result<Result<T, Signal>> {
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
        let outcome = worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
        stopped_by.map_or_else(|| outcome.map(Ok), |signal| Ok(Err(signal)))
    })
}

impl Runtime for ContainerRuntime {
    fn name(&self) -> &str {
        "container"
    }

    fn available(&self) -> bool {
        self.backend.available()
    }

    fn why_unavailable(&self) -> Error {
        self.backend.why_unavailable()
    }

    fn fingerprint(&self, context: &ExecutionContext) -> Result<Vec<u8>> {
        self.backend.image_id(context)
    }

    fn outputs_restored(&self, context: &ExecutionContext, paths: &[&Path]) {
        if let Some(state) = self.backend.elsewhere().and(self.provisioner.state_directory()) {
            // Without the record, the next run finds conflicts, and loses nothing.
            let _ = copy::note_restored(context, &state, paths);
        }
    }

    fn validate(&self, context: &ExecutionContext) -> Result<()> {
        image::Source::of(context)?;
        if self.backend.as_docker().is_none() && crate::project::bundle::current().is_some() {
            return Err(Error::new("a bundle's containers run only on Docker or Podman"));
        }
        request::directory(context)?;
        Name::of(context)?;
        self.backend.validate(context)
    }

    fn usual_jobs(&self) -> Option<usize> {
        self.backend.elsewhere().map(|_| JOBS_ELSEWHERE)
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

    fn input_globs(&self, context: &ExecutionContext) -> Vec<String> {
        match image::Source::of(context) {
            Ok(image::Source::Built { recipe, .. }) => recipe.input_globs(),
            _ => Vec::new(),
        }
    }

    fn describe(&self, context: &ExecutionContext) -> Result<Description> {
        let state = self.provisioner.state_directory();
        describe::describe(context, self.backend.elsewhere(), state.as_deref())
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

        request::add_terminal_type(&mut request);
        let state = self.provisioner.state_directory();
        let prompt_listener =
            session.offer_prompts(&mut request, &context.tui, state.as_deref())?;
        self.submit(context, &mut session, request)?;
        let mut command = bridge::command(session.link())?;
        command.prompt_listener = prompt_listener;
        if network::is_service(context) {
            command.hold(self.services.enter(context, &session.connection));
        }
        command.hold(session);
        Ok(command)
    }
}
