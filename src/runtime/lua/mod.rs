//! Runs a script in the embedded Lua, under the policy of `virtual-sh`.
//!
//! Nothing can interrupt Lua inside a pattern match or a finalizer, so a script is stopped by ending
//! its process. That is one of its own, unless ivk has nothing to do after it.

mod commands;
mod compile;
mod file;
mod host;
mod in_place;
mod job;
mod limits;
mod primitives;
mod reporter;
mod state;
mod status;

use super::native::check_workdir;
use super::script::{LoadedScript, syntax_error};
use super::{
    CapturingRuntime, DeclaredScript, DefaultEnvBuilder, Description, EnvBuilder, ExecutionContext,
    ExecutionResult, InteractiveRuntime, Isolation, PreparedCommand, Runtime, Setting, confinement,
};
use crate::error::{Context, Error, Result};
use crate::project::{Command, Invowkfile, RuntimeConfig};
use crate::sys::fork::{self, Fork};
use crate::sys::os_str::OsStrExt;
use crate::sys::process::{Exit, Group};
use crate::sys::signal::SignalSet;
use crate::sys::supervise::Tree;
use crate::sys::{self, stream};
use compile::{Compiled, SyntaxFault, check_syntax};
use in_place::InPlace;
use job::Job;
pub(super) use job::ROLE;
use limits::Limits;
use std::ffi::OsString;

const INTERPRETERS: [&str; 4] = ["lua", "lua5.4", "lua5.5", "luajit"];

/// The embedded Lua: `virtual-lua`.
///
/// A library's caller needs an [ivk binary](crate::use_binary) for it.
pub struct LuaRuntime {
    utilities: bool,
    env_builder: Box<dyn EnvBuilder>,
}

impl Default for LuaRuntime {
    fn default() -> Self {
        Self { utilities: true, env_builder: Box::new(DefaultEnvBuilder::new()) }
    }
}

impl LuaRuntime {
    /// Its name in an invowkfile.
    pub const NAME: &str = "virtual-lua";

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

    fn job(&self, context: &ExecutionContext, script: LoadedScript) -> Result<Job> {
        let (environment, files) =
            confinement::surroundings(context, &*self.env_builder, self.utilities, true)?;
        Ok(Job {
            script: script.text,
            arguments: context.args.iter().map(|argument| argument.as_bytes().into()).collect(),
            base: context.invowkfile.directory.as_os_str().as_bytes().into(),
            limits: Limits::of(&context.runtime)?,
            rules: status::Rules::of(context),
            utilities: self.utilities,
            environment,
            files,
        })
    }
}

fn check_language(script: &LoadedScript) -> Result<()> {
    if let Some(asked) = script.interpreter()
        && (!INTERPRETERS.contains(&asked.name()) || !asked.env_words.is_empty())
    {
        let message = format!("interpreter not allowed: `{asked}` for the virtual-lua runtime");
        return Err(Error::new(message).hint("use the native or the container runtime"));
    }
    Ok(())
}

/// Gives what `compile` makes of the script's text.
fn check_script<T>(
    script: &LoadedScript,
    owner: &Invowkfile,
    command: &Command,
    compile: impl FnOnce(&[u8]) -> Result<T, SyntaxFault>,
) -> Result<T> {
    check_language(script)
        .map_err(|error| error.prefixed(format_args!("command `{}`: ", command.name)))?;
    compile(&script.text).map_err(|(line, message)| {
        let lines = script.text.split_inclusive(|&byte| byte == b'\n');
        let offset = lines.take(line.saturating_sub(1)).map(<[u8]>::len).sum();
        syntax_error(script, owner, command, &message, offset)
    })
}

/// Runs the job in a copy of this process, which is cheaper than starting our binary again.
fn run_in_copy(
    compiled: Compiled,
    job: Job,
    context: &ExecutionContext,
) -> Result<ExecutionResult> {
    let supervisor = context.supervisor();
    if let Some(signal) = supervisor.early_stop() {
        return Ok(ExecutionResult::exited(signal.status()));
    }
    context.with_captures(|streams, captures| {
        let mut supervisor = supervisor.reading(captures);
        let files = job.files.clone();
        // Our own streams stay open, or the script's first files would take their numbers.
        let mut lent = vec![stream::stdin(), stream::stdout(), stream::stderr()];
        lent.extend(streams.into_iter().chain(files.directory_descriptor()));
        let fork = Fork {
            given: Vec::new(),
            lent,
            ignored: SignalSet::default(),
            caught: SignalSet::default(),
            group: Group::Ours,
        };
        let tree = Tree::default();
        let mut child = fork
            .start(Some(&tree), |_| Exit::Code(state::run(compiled, job, streams, None)))
            .context(|| "cannot start Lua")?;
        let exit = supervisor.wait_for(&tree, &mut child).context(|| "cannot wait for Lua")?;
        Ok(ExecutionResult::of(exit, supervisor.ended()))
    })
}

/// Saves two forks, which cost as much as all the rest of a short script's run.
fn run_in_place(
    compiled: Compiled,
    job: Job,
    context: &ExecutionContext,
) -> Result<ExecutionResult> {
    context.with_captures(|streams, _| {
        let in_place = InPlace::new(&context.cancel);
        Ok(ExecutionResult::exited(state::run(compiled, job, streams, Some(in_place))))
    })
}

/// Runs the job in our binary, started again.
pub(super) fn resume(_: &[OsString]) -> Result<u8> {
    let job = Job::receive()?;
    let compiled = Compiled::new(&job.script).map_err(|(_, message)| Error::new(message))?;
    Ok(state::run(compiled, job, [stream::stdin(), stream::stdout(), stream::stderr()], None))
}

impl Runtime for LuaRuntime {
    fn name(&self) -> &str {
        Self::NAME
    }

    fn programs_named(&self, context: &ExecutionContext) -> Option<Vec<String>> {
        let text = String::from_utf8_lossy(&context.script_text().unwrap_or_default()).into_owned();
        if !["invowk.cmd", "invowk.capture"].iter().any(|call| text.contains(call)) {
            return Some(Vec::new());
        }
        // These are Lua's own.
        let text = text.replace(":find", "").replace("string.find", "");
        let words: Vec<_> = text.split(|it: char| !it.is_alphanumeric() && it != '-').collect();
        let allowed = context.runtime.allowed_binaries.iter().flat_map(|it| it.rsplit('/').next());
        let utilities =
            crate::utilities::userland().names().iter().flat_map(|it| str::from_utf8(it));
        let named = allowed.chain(utilities).filter(|name| *name == "*" || words.contains(name));
        Some(named.map(String::from).collect())
    }

    fn available(&self) -> bool {
        fork::is_available() || sys::own_binary().is_ok()
    }

    fn why_unavailable(&self) -> Error {
        let why = sys::own_binary().err().map(|error| error.to_string()).unwrap_or_default();
        Error::new(format!("runtime `{}` is not available: {why}", Self::NAME))
    }

    fn setting_names(&self) -> &[&str] {
        &Limits::NAMES
    }

    fn check_setting(&self, name: &str, value: Option<&Setting>) -> Result<()> {
        limits::amount(name, value).map(drop)
    }

    fn isolation(&self, _: &RuntimeConfig) -> Isolation {
        Isolation::Confined
    }

    fn validate(&self, context: &ExecutionContext) -> Result<()> {
        check_workdir(context)?;
        if in_place::is_possible(context) {
            // Nothing comes between this and `execute`, which finds the same faults.
            return Ok(());
        }
        check_script(&context.script()?, &context.invowkfile, &context.command, check_syntax)
    }

    fn execute(&self, context: &ExecutionContext) -> Result<ExecutionResult> {
        let script = context.script()?;
        if !fork::is_available() {
            return self.job(context, script)?.prepare()?.run(context);
        }
        let compiled = check_script(&script, &context.invowkfile, &context.command, Compiled::new)?;
        let run = if in_place::is_possible(context) { run_in_place } else { run_in_copy };
        run(compiled, self.job(context, script)?, context)
    }

    fn check_script(&self, script: &DeclaredScript<'_>) -> Result<()> {
        check_script(script.loaded, script.invowkfile, script.command, check_syntax)
    }

    fn describe(&self, context: &ExecutionContext) -> Result<Description> {
        Ok(Description {
            policy: confinement::describe(context),
            interpreter: Some("virtual Lua".into()),
            ..Description::of_settings(&context.runtime)
        })
    }

    fn as_capturing(&self) -> Option<&dyn CapturingRuntime> {
        Some(self)
    }

    fn as_interactive(&self) -> Option<&dyn InteractiveRuntime> {
        Some(self)
    }
}

impl CapturingRuntime for LuaRuntime {
    fn execute_capture(&self, context: &ExecutionContext) -> Result<ExecutionResult> {
        self.execute(&context.capturing())
    }
}

impl InteractiveRuntime for LuaRuntime {
    fn supports_interactive(&self) -> bool {
        sys::own_binary().is_ok()
    }

    fn prepare_interactive(&self, context: &ExecutionContext) -> Result<PreparedCommand> {
        self.job(context, context.script()?)?.prepare()
    }
}
