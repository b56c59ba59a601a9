//! Runs a script in a Docker or Podman container.
//!
//! Our own binary is mounted into the container and starts the script there (`inside`). ivk
//! speaks to that helper in `frames`, over a shared socket or through the engine. So the engine
//! only starts containers: arguments, variables, streams, signals and exit codes never depend on
//! its quirks. Where the binary cannot be put inside, `plain` stands in for the helper.

mod bridge;
mod describe;
mod exchange;
mod frames;
mod fresh;
mod image;
mod inside;
mod layer;
mod message;
mod mounts;
mod ownership;
mod persistent;
pub(crate) mod places;
mod plain;
mod request;
mod setup;
mod sockets;
mod sweeper;
mod target;
mod tunnel;

pub use layer::LayerProvisioner;

use super::{
    CapturingRuntime, DefaultEnvBuilder, Description, EnvBuilder, ExecutionContext,
    ExecutionResult, InteractiveRuntime, IoContext, PreparedCommand, Runtime,
};
use crate::engine::Engine;
use crate::error::{Context, Error, Result};
use crate::project::Config;
use crate::sys::process::Exit;
use crate::sys::signal::Signal;
use crate::sys::supervise::Supervisor;
use crate::sys::{self, supervise::Ended};
use exchange::Exchange;
use message::Request;
use persistent::{Name, Persistent};
use setup::Setup;
use std::ffi::OsString;
use std::os::fd::{AsFd, BorrowedFd};
use std::sync::Arc;
use std::{io, thread};
use target::Target;

type Role = fn(&[OsString]) -> Result<u8>;

/// The roles of `ivk internal` that belong to this runtime, by name.
pub(crate) fn role(name: &str) -> Option<Role> {
    Some(match name.strip_prefix("container-")? {
        "agent" => inside::agent,
        "job" => inside::job,
        "reclaim" => inside::reclaim,
        "bridge" => bridge::bridge,
        "sweep" => sweeper::sweep,
        _ => return None,
    })
}

fn misused_role() -> Error {
    Error::new("this role is for ivk's own use")
}

/// Linux containers: a fresh one for each run, or a persistent one that is kept between runs.
///
/// A command with `enable_host_ssh` gets an [`SshServer`](crate::SshServer) for its run.
pub struct ContainerRuntime {
    engine: Arc<Engine>,
    provisioner: LayerProvisioner,
    env_builder: Box<dyn EnvBuilder>,
    builds: image::Builds,
}

/// A container that is ready for the script, or the signal that ended the wait for one.
type Reached = Result<Target, Signal>;

impl ContainerRuntime {
    /// A runtime with the engine and the provisioning that the configuration asks for.
    pub fn new(config: &Config) -> Self {
        Self::from_parts(Engine::discover(config.container_engine), LayerProvisioner::new(config))
    }

    /// A runtime on this engine.
    pub fn from_parts(engine: Engine, provisioner: LayerProvisioner) -> Self {
        let env_builder = Box::new(DefaultEnvBuilder::new());
        Self { engine: Arc::new(engine), provisioner, env_builder, builds: Default::default() }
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
        let mut target = match self.reach(context, &mut supervisor)? {
            Ok(target) => target,
            Err(signal) => {
                return Ok(ExecutionResult::of(Exit::Signal(signal), supervisor.ended()));
            }
        };
        self.submit(context, &mut target, request)?;
        io.with_descriptors(|[stdin, stdout, stderr]| {
            let stdin = (!context.probe).then_some(stdin);
            let exchange =
                Exchange::new(target.link.clone(), target.lifeline(), stdin, [stdout, stderr])?;
            let exit = exchange.supervise(&mut supervisor, None)?;
            Ok(ExecutionResult::of(exit, supervisor.ended()))
        })
    }

    fn reach(&self, context: &ExecutionContext, supervisor: &mut Supervisor) -> Result<Reached> {
        if let Some(signal) = supervisor.early_stop() {
            return Ok(Err(signal));
        }
        let persistent = Persistent::wanted_by(self, context)?;
        if let Some(target) = persistent.as_ref().and_then(|it| it.reach_warm(self, context)) {
            return Ok(Ok(target));
        }
        stoppable(supervisor, |stop| {
            let setup = Setup::new(self, context, stop)?;
            match &persistent {
                Some(persistent) => persistent.reach(&setup),
                None => fresh::start(&setup),
            }
        })
    }

    /// Adds what depends on the container to the request, and sends it.
    fn submit(
        &self,
        context: &ExecutionContext,
        target: &mut Target,
        mut request: Request,
    ) -> Result<()> {
        if let Some(layer) = self.provisioner.layer().ok().flatten().filter(|_| target.has_helper())
        {
            request.variables.extend(layer.variables().into_iter().map(String::into_bytes));
        }
        if context.runtime.container.enable_host_ssh {
            target.offer_host_ssh(&mut request)?;
        }
        target.submit(request, context, &self.engine)
    }
}

/// Does `work` on another thread. A signal that stops the run makes its descriptor readable.
fn stoppable(
    supervisor: &mut Supervisor,
    work: impl FnOnce(BorrowedFd) -> Result<Target> + Send,
) -> Result<Reached> {
    let action = || "cannot wait for the container engine";
    let ((stop, going_on), (done, working)) =
        (io::pipe().context(action)?, io::pipe().context(action)?);
    thread::scope(|scope| {
        let work = || (work(stop.as_fd()), working).0;
        let worker = thread::Builder::new().spawn_scoped(scope, work).context(action)?;
        let (mut going_on, mut stopped_by) = (Some(going_on), None);
        let deliver = |signal| {
            if ![Signal::USR1, Signal::USR2, Signal::WINCH].contains(&signal) {
                going_on = None;
                stopped_by.get_or_insert(signal);
            }
        };
        supervisor.wait(&[done.as_fd()], deliver).context(action)?;
        let target = worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
        stopped_by.map_or_else(|| target.map(Ok), |signal| Ok(Err(signal)))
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
        self.engine
            .kind()
            .err()
            .unwrap_or_else(|| Error::new("the container engine is not available"))
    }

    fn validate(&self, context: &ExecutionContext) -> Result<()> {
        image::Source::of(context)?;
        request::directory(context)?;
        Name::of(context).map(drop)
    }

    fn execute(&self, context: &ExecutionContext) -> Result<ExecutionResult> {
        self.run(context, &context.io)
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
        let mut target = self.reach(context, &mut supervisor)?.map_err(|_| {
            let how = if supervisor.ended() == Some(Ended::TimedOut) {
                "timed out"
            } else {
                "interrupted"
            };
            Error::new(format!("{how} while waiting for the container"))
        })?;
        let mut command = bridge::command(&target.link)?;
        request::add_terminal_type(&mut request);
        command.prompt_listener = target.offer_prompts(&mut request, &context.tui)?;
        self.submit(context, &mut target, request)?;
        command.hold(target);
        Ok(command)
    }
}
