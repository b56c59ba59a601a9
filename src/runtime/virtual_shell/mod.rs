//! Runs a script in the embedded shell.

mod watcher;

use super::native::check_workdir;
use super::script::{Interpreter, LoadedScript, SCRIPT_NAME, Strictness, syntax_error};
use super::{
    CapturingRuntime, DeclaredScript, DefaultEnvBuilder, Description, EnvBuilder, Environment,
    ExecutionContext, ExecutionResult, InteractiveRuntime, PreparedCommand, Runtime, confinement,
};
use crate::error::{Context, Error, Result};
use crate::project::{Command, Invowkfile, RuntimeConfig};
use crate::shell::files::Files;
use crate::sys::os_str::{OsStrExt, OsStringExt};
use crate::{shell, sys, utilities};

/// The embedded shell: `virtual`, and under a policy `virtual-sh`.
pub struct VirtualRuntime {
    utilities: bool,
    env_builder: Box<dyn EnvBuilder>,
}

impl Default for VirtualRuntime {
    fn default() -> Self {
        Self { utilities: true, env_builder: Box::new(DefaultEnvBuilder::new()) }
    }
}

impl VirtualRuntime {
    /// A runtime with its built-in utilities on.
    pub fn new() -> Self {
        Self::default()
    }

    /// With `false`, `grep`, `cp` and the rest are the host's programs.
    #[must_use]
    pub fn with_utilities(self, utilities: bool) -> Self {
        Self { utilities, ..self }
    }

    /// Builds scripts' environments with this instead of [`DefaultEnvBuilder`].
    #[must_use]
    pub fn with_env_builder(self, builder: impl EnvBuilder + 'static) -> Self {
        Self { env_builder: Box::new(builder), ..self }
    }

    fn surroundings(&self, context: &ExecutionContext) -> Result<(Environment, Files)> {
        let is_confined = context.runtime.has_policy();
        confinement::surroundings(context, &*self.env_builder, self.utilities, is_confined)
    }
}

/// The options that the script's `interpreter` or `#!` line, and `strict`, give the shell.
fn options(script: &LoadedScript, runtime: &RuntimeConfig) -> Result<shell::Options> {
    // The old `virtual` reads another program's `#!` as a comment.
    let shebang = script.shebang.as_ref().filter(|it| runtime.has_policy() || it.is_posix_shell());
    let named = script.explicit.as_ref().or(shebang);
    let mut asked = named.cloned().unwrap_or_else(|| Interpreter::named("sh"));
    let refusal = format!("interpreter `{asked}` is not allowed for the virtual runtime");
    if !asked.is_posix_shell() || !asked.env_words.is_empty() {
        return Err(Error::new(refusal).hint("use the native or the container runtime"));
    }
    if script.strictness != Strictness::Off {
        asked.add_errexit();
    }
    let words: Vec<_> = asked.options().iter().map(String::as_bytes).collect();
    shell::parse_options(asked.name().as_bytes(), &words)
        .map_err(|why| Error::new(format!("{refusal}: {why}")))
}

/// Fails if the embedded shell would refuse this script of this command.
fn check_script(
    script: &LoadedScript,
    runtime: &RuntimeConfig,
    owner: &Invowkfile,
    command: &Command,
) -> Result<()> {
    options(script, runtime)
        .map_err(|error| error.prefixed(format_args!("command `{}`: ", command.name)))?;
    shell::check(&script.text)
        .map_err(|error| syntax_error(script, owner, command, &error.message, error.offset))
}

impl Runtime for VirtualRuntime {
    fn name(&self) -> &str {
        "virtual"
    }

    fn available(&self) -> bool {
        true
    }

    fn validate(&self, context: &ExecutionContext) -> Result<()> {
        check_workdir(context)?;
        check_script(&context.script()?, &context.runtime, &context.invowkfile, &context.command)
    }

    fn execute(&self, context: &ExecutionContext) -> Result<ExecutionResult> {
        let supervisor = context.supervisor();
        let script = context.script()?;
        let (environment, files) = self.surroundings(context)?;
        let options = options(&script, &context.runtime)?;
        if let Some(signal) = supervisor.early_stop() {
            return Ok(ExecutionResult::exited(signal.status()));
        }
        context.with_captures(|streams, captures| {
            let run = |reach: &watcher::Script, on_lingering| {
                let invocation = shell::Invocation {
                    pid: context.shared_pid.clone().unwrap_or_default(),
                    name: script_name(&script),
                    arguments: context.args.iter().map(|arg| arg.as_bytes().into()).collect(),
                    options,
                    environment: environment
                        .into_iter()
                        .map(|(name, value)| (name.into_vec(), value.into_vec()))
                        .collect(),
                    files,
                    streams: streams.map(Some),
                    userland: utilities::userland(),
                    utilities: self.utilities,
                    mailbox: &reach.mailbox,
                    sent_to_self: reach.sent_to_self.clone(),
                    tree: Some(&reach.tree),
                    on_lingering,
                };
                invocation.run(&script.text)
            };
            watcher::supervise(supervisor.reading(captures), run)
                .context(|| "cannot run the embedded shell")
        })
    }

    fn check_script(&self, script: &DeclaredScript<'_>) -> Result<()> {
        check_script(script.loaded, script.entry, script.invowkfile, script.command)
    }

    fn describe(&self, context: &ExecutionContext) -> Result<Description> {
        Ok(Description {
            policy: confinement::describe(context),
            interpreter: Some("virtual shell".into()),
            ..Description::default()
        })
    }

    fn as_capturing(&self) -> Option<&dyn CapturingRuntime> {
        Some(self)
    }

    fn as_interactive(&self) -> Option<&dyn InteractiveRuntime> {
        Some(self)
    }
}

impl CapturingRuntime for VirtualRuntime {
    fn execute_capture(&self, context: &ExecutionContext) -> Result<ExecutionResult> {
        self.execute(&context.capturing())
    }
}

impl InteractiveRuntime for VirtualRuntime {
    /// A terminal belongs to a process, so this takes an ivk binary.
    fn supports_interactive(&self) -> bool {
        sys::own_binary().is_ok()
    }

    fn prepare_interactive(&self, context: &ExecutionContext) -> Result<PreparedCommand> {
        let script = context.script()?;
        let (environment, files) = self.surroundings(context)?;
        let arguments: Vec<_> = context.args.iter().map(|arg| arg.as_bytes()).collect();
        let record = shell::record_script(
            script_name(&script),
            &arguments,
            &files,
            self.utilities,
            options(&script, &context.runtime)?,
            &script.text,
        );
        let cannot = || "cannot start the embedded shell on a terminal";
        let mut command = PreparedCommand::new(
            sys::own_binary().context(cannot)?,
            ["ivk", "internal", "subshell", "3", "3"],
        );
        // Through a descriptor: a command line would show the script to every user.
        command.descriptors.push((3, sys::stream::holding(&record).context(cannot)?));
        (command.env, command.directory) = (environment, Some(context.effective_workdir()));
        Ok(command)
    }
}

/// `$0`. A script for bash finds itself by that and by `BASH_SOURCE`, as it does on the host.
fn script_name(script: &LoadedScript) -> &[u8] {
    let is_for_bash = script.interpreter().is_some_and(|interpreter| interpreter.name() == "bash");
    let file = script.file.as_ref().filter(|_| is_for_bash);
    file.map_or(SCRIPT_NAME.as_bytes(), |file| file.as_os_str().as_bytes())
}
