//! The runtimes that run a command, and the [`Registry`] that chooses among them.
//!
//! A call leaves its caller's directory, environment, umask, signal handlers and other children
//! alone, can be stopped through [`ExecutionContext::cancel`], and is safe from many threads.

mod confinement;
pub(crate) mod console;
pub(crate) mod container;
mod context;
pub(crate) mod environment;
mod fields;
mod inputs;
mod interpreter;
pub(crate) mod interruptible;
mod io;
mod links;
#[cfg(feature = "lua")]
mod lua;
mod native;
mod positionals;
mod powershell;
mod prepared;
pub(crate) mod pumps;
mod registry;
mod result;
pub(crate) mod script;
mod seam;
mod selection;
mod service;
mod side_run;
mod virtual_shell;

pub use crate::engine::{Engine, EngineChoice, EngineKind};
pub use crate::project::{RuntimeType, Setting};
pub use crate::sys::supervise::Cancel;
pub(crate) use container::Inventory;
pub(crate) use container::is_dynamically_linked;
pub use container::{ContainerRuntime, LayerProvisioner};
pub(crate) use context::GraphFiles;
pub use context::{ExecutionContext, TuiContext};
pub use environment::{DefaultEnvBuilder, EnvBuilder, EnvContext, Environment, MockEnvBuilder};
pub(crate) use inputs::{
    check as check_inputs, parse_bool, variable_name as input_variable_name,
    variables as input_variables,
};
pub(crate) use io::Channel;
pub use io::{Input, IoContext, Output};
#[cfg(feature = "lua")]
pub use lua::LuaRuntime;
pub use native::NativeRuntime;
pub use prepared::PreparedCommand;
pub use registry::Registry;
pub use result::ExecutionResult;
pub use seam::{DeclaredScript, Description, Fact, Isolation, Layout};
pub use selection::RuntimeChoice;
pub use service::ServiceGroup;
pub(crate) use service::is_listening;
pub(crate) use side_run::HostShell;
pub use virtual_shell::VirtualRuntime;

use crate::error::{Error, Result};
use crate::project::{ReadyCheck, RuntimeConfig};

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

    /// The fields that its entry in `runtimes` may have, besides those that every entry may.
    /// They arrive in [`RuntimeConfig::settings`].
    fn setting_names(&self) -> &[&str] {
        &[]
    }

    /// Checks one of those fields, or with `None` that it may be left out. ivk adds the position
    /// to an error, and asks before any command of a graph runs.
    fn check_setting(&self, _name: &str, _value: Option<&Setting>) -> Result<()> {
        Ok(())
    }

    /// What `ivk validate` can find in a script without running it, such as bad syntax.
    fn check_script(&self, _script: &DeclaredScript<'_>) -> Result<()> {
        Ok(())
    }

    /// If its language is no shell's, the programs that this script's text may start; `*` is any.
    /// They decide whether a module's command may run while a part of the module is not fetched.
    fn programs_named(&self, _context: &ExecutionContext) -> Option<Vec<String>> {
        None
    }
    /// How far it keeps this entry's scripts from the host.
    fn isolation(&self, entry: &RuntimeConfig) -> Isolation {
        Isolation::of_format(entry)
    }

    /// Where things are, if scripts see a file system of its own. The entry may then have a
    /// `depends_on`, which is checked there by a POSIX script that [`Self::execute`] is given.
    fn layout(&self, entry: &RuntimeConfig) -> Option<Layout> {
        Layout::of_format(entry)
    }

    /// How many of its commands should run at a time, if not one for each of this machine's cores.
    fn usual_jobs(&self) -> Option<usize> {
        None
    }

    /// Its rows in the dry run. It changes nothing.
    fn describe(&self, context: &ExecutionContext) -> Result<Description> {
        Ok(Description::of_settings(&context.runtime))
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

    /// Told of the files that the cache has restored in place of a run here.
    fn outputs_restored(&self, _context: &ExecutionContext, _paths: &[&std::path::Path]) {}

    /// The project's files that the fingerprint follows, as globs from the invowkfile's directory.
    /// A change to one wakes a watch.
    fn input_globs(&self, _context: &ExecutionContext) -> Vec<String> {
        Vec::new()
    }

    /// Tries once whether a service is ready, which is a result of 0. An error fails the run.
    ///
    /// It is called again and again while [`Self::execute`] runs the service, with a context that
    /// has the same `execution_id` and captures. An isolated runtime must provide it.
    fn is_ready(&self, context: &ExecutionContext, check: &ReadyCheck) -> Result<ExecutionResult> {
        service::is_ready_on_host(self, context, check)
    }

    /// Whether [`Self::execute`] has got as far as starting this service. The time that it may take
    /// to get ready counts from then, and so leaves out a pull or a build.
    fn has_started(&self, _context: &ExecutionContext) -> bool {
        true
    }

    /// `Some(self)` in a runtime that has its own way to capture. Any other is given streams
    /// that do.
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

/// What `ivk internal NAME` does, for the runtimes that start our binary again.
pub(crate) fn helper_role(name: &str) -> Option<crate::agent::Role> {
    match name {
        #[cfg(feature = "lua")]
        lua::ROLE => Some(lua::resume),
        pumps::DISCARD_ROLE => Some(pumps::discard_stdin),
        _ => container::role(name).or_else(|| crate::agent::stand_in(name)),
    }
}

/// The runtime's interactive side, if it has one and that says it works.
pub fn get_interactive_runtime(runtime: &dyn Runtime) -> Option<&dyn InteractiveRuntime> {
    runtime.as_interactive().filter(|runtime| runtime.supports_interactive())
}
