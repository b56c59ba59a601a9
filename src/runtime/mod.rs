//! The runtimes that run a command, and the [`Registry`] that chooses among them.
//!
//! A call leaves its caller's directory, environment, umask, signal handlers and other children
//! alone, can be stopped through [`ExecutionContext::cancel`], and is safe from many threads.

pub(crate) mod container;
mod context;
pub(crate) mod environment;
mod inputs;
pub(crate) mod interruptible;
mod io;
mod links;
mod native;
mod prepared;
mod registry;
mod result;
pub(crate) mod script;
mod selection;
pub(crate) mod virtual_shell;

pub use crate::engine::{Engine, EngineKind};
pub use crate::project::RuntimeType;
pub use crate::sys::supervise::Cancel;
pub use container::{ContainerRuntime, LayerProvisioner};
pub use context::{ExecutionContext, TuiContext};
pub use environment::{DefaultEnvBuilder, EnvBuilder, EnvContext, Environment, MockEnvBuilder};
pub(crate) use inputs::{check as check_inputs, parse_bool};
pub(crate) use io::Channel;
pub use io::{Input, IoContext, Output};
pub use native::NativeRuntime;
pub use prepared::PreparedCommand;
pub use registry::Registry;
pub use result::ExecutionResult;
pub use selection::RuntimeChoice;
pub use virtual_shell::VirtualRuntime;

use crate::error::{Error, Result};

/// Somewhere that a command's script can run.
pub trait Runtime: Send + Sync {
    /// The name in messages.
    fn name(&self) -> &str;

    /// Whether it can run anything on this machine.
    fn available(&self) -> bool;

    /// Checks a command without running any of it.
    fn validate(&self, context: &ExecutionContext) -> Result<()>;

    /// Runs the script on the context's streams. A non-zero exit is a result, not an error.
    fn execute(&self, context: &ExecutionContext) -> Result<ExecutionResult>;

    /// What to tell the user when [`Self::available`] is false.
    fn why_unavailable(&self) -> Error {
        Error::new(format!("runtime `{}` is not available on this machine", self.name()))
    }

    /// What else decides the result of a run here, such as the id behind an image's tag. A
    /// command with `sources` runs again when this changes, and after an error.
    ///
    /// The script and the runtime's entry in the invowkfile count already. The answer holds no path
    /// of this machine, as it is part of the cache's key. It is asked before and after a run, and
    /// in a dry run, so it changes nothing.
    fn fingerprint(&self, _context: &ExecutionContext) -> Result<Vec<u8>> {
        Ok(Vec::new())
    }

    /// `Some(self)` in a runtime that captures.
    fn as_capturing(&self) -> Option<&dyn CapturingRuntime> {
        None
    }

    /// `Some(self)` in a runtime that is interactive.
    fn as_interactive(&self) -> Option<&dyn InteractiveRuntime> {
        None
    }
}

/// Something that can run a command and give back what it printed.
pub trait CapturingRuntime {
    /// Runs the script with its stdout and stderr kept in the result.
    fn execute_capture(&self, context: &ExecutionContext) -> Result<ExecutionResult>;
}

/// A runtime whose commands can run on a terminal of their own.
pub trait InteractiveRuntime: Runtime {
    /// Whether they can here and now.
    fn supports_interactive(&self) -> bool;

    /// The process to attach to the terminal.
    fn prepare_interactive(&self, context: &ExecutionContext) -> Result<PreparedCommand>;
}

/// The runtime's interactive side, if it has one and that says it works.
pub fn get_interactive_runtime(runtime: &dyn Runtime) -> Option<&dyn InteractiveRuntime> {
    runtime.as_interactive().filter(|runtime| runtime.supports_interactive())
}
