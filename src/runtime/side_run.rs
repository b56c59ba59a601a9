//! Scripts that ivk runs on the host for a command's sake, such as its custom checks.

use super::script::Interpreter;
use super::{EnvContext, ExecutionContext, IoContext, Isolation, TuiContext};
use crate::error::Result;
use crate::project::{Env, RuntimeConfig, Script};
use std::sync::Arc;

/// What reads such a script.
#[derive(Clone, Copy)]
pub(crate) enum HostShell {
    /// Our own, which every machine has.
    Embedded,
    /// The machine's `sh`, or the interpreter that the script names.
    System,
}

impl HostShell {
    pub fn entry(self) -> RuntimeConfig {
        RuntimeConfig::named(match self {
            Self::Embedded => "virtual",
            Self::System => "native",
        })
    }
}

impl ExecutionContext {
    /// A run in the invowkfile's directory and the caller's environment, with no input and
    /// nothing shown.
    pub(crate) fn side_run(&self, script: Script, shell: HostShell) -> Self {
        let mut run = self.with_script(script);
        let file = Arc::make_mut(&mut run.invowkfile);
        file.env = Env::default();
        file.default_shell = Some("sh".into());
        run.workdir = Some(file.directory.clone());
        Arc::make_mut(&mut run.command).env = Env::default();
        run.implementation.env = Env::default();
        run.runtime = shell.entry();
        run.isolation = Isolation::None;
        run.layout = None;
        run.env = EnvContext {
            injected: crate::sys::process::own_variables().collect(),
            caller_directory: run.env.caller_directory.take(),
            ..EnvContext::default()
        };
        run.args = Vec::new();
        run.io = IoContext::capture();
        run.tui = TuiContext::default();
        run
    }

    /// A run of a `skip_if`: strict as the shorthand is, and with no input. A command that has no
    /// runtime of its own uses the embedded shell, unless the script is in another language.
    pub(crate) fn condition(&self, script: Script) -> Result<Self> {
        let mut run = self.with_script(script);
        run.implementation.strict = None;
        run.implementation.is_shorthand = true;
        run.probe = true;
        run.io = IoContext::capture();
        if !self.command.has_script() && run.is_shell_script()? {
            run.runtime = RuntimeConfig::named("virtual");
        }
        Ok(run)
    }

    pub(crate) fn has_syntax_error(&self) -> bool {
        self.is_shell_script().is_ok_and(|is_shell| is_shell)
            && self.script().is_ok_and(|script| crate::shell::check(&script.text).is_err())
    }

    pub(super) fn is_shell_script(&self) -> Result<bool> {
        Ok(self.script()?.interpreter().is_none_or(Interpreter::is_posix_shell))
    }
}
