//! Everything that one run of one command needs.

use super::environment::EnvCache;
use super::script::{LoadedScript, Strictness};
use super::{
    Cancel, EnvContext, ExecutionResult, IoContext, Isolation, Layout, Output, RuntimeChoice,
    ServiceGroup, inputs,
};
use crate::error::{Error, ErrorKind, Result};
use crate::project::{
    Command, Env, Implementation, Invowkfile, RuntimeConfig, Script, Step, paths,
};
use crate::sys::capture::Captures;
use crate::sys::handle::HandleRef;
use crate::sys::supervise::Supervisor;
use std::ffi::OsString;
use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::{Instant, SystemTime};

/// One run of one command.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct ExecutionContext {
    /// The file that declares the command.
    pub invowkfile: Arc<Invowkfile>,
    /// What to run.
    pub command: Arc<Command>,
    /// The command's implementation for this host and runtime.
    pub implementation: Implementation,
    /// The chosen runtime, with the settings that the implementation gives it.
    pub runtime: RuntimeConfig,
    /// Differs for each context that is made.
    pub execution_id: String,
    /// The script's `$1` and onwards. [`Self::bind`] sets them, and their variables.
    pub args: Vec<OsString>,
    /// Overrides the declared workdir. A relative one starts at the invowkfile's directory.
    pub workdir: Option<PathBuf>,
    /// The script's streams.
    pub io: IoContext,
    /// What the caller adds to the script's environment.
    pub env: EnvContext,
    /// The prompt server, if there is one.
    pub tui: TuiContext,
    /// Stops the run from another thread.
    pub cancel: Cancel,
    /// When the run times out. If unset, the implementation's `timeout` after it starts.
    pub deadline: Option<Instant>,
    /// Build the container's image again, without the cache.
    pub force_rebuild: bool,
    /// The persistent container to run in.
    pub container_name: Option<String>,
    /// Set on every command of a run that has a service.
    pub services: Option<ServiceGroup>,
    /// The script is a service's, so none of its processes outlives it.
    pub(crate) is_service: bool,
    /// Its status is all that the process still waits for, so a runtime may stop it by exiting.
    #[cfg_attr(not(feature = "lua"), allow(dead_code))]
    pub(crate) may_end_process: bool,
    /// The script only looks at the place where the command will run.
    pub(crate) probe: bool,
    /// The `$$` of an embedded script, where its `finally` is to have the same.
    pub(crate) shared_pid: Option<Arc<std::sync::OnceLock<crate::sys::UniquePid>>>,
    /// What the runtime says of itself; until the Registry has asked it, what the format does.
    pub(crate) isolation: Isolation,
    pub(crate) layout: Option<Layout>,
    /// Shared by the commands of one run.
    pub(crate) env_cache: EnvCache,
    /// Freshness is being ignored, as it should be in an ivk that the script calls.
    pub(crate) is_forced: bool,
    /// Set where the runtime has a layout, and some command of the run declares files.
    pub(crate) graph_files: Option<Arc<dyn GraphFiles>>,
}

/// The `sources` and `outputs` of all the commands of a run. Paths are absolute and clean.
pub(crate) trait GraphFiles: std::fmt::Debug + Send + Sync {
    fn covers(&self, path: &[u8]) -> bool;

    fn may_cover_inside(&self, directory: &[u8]) -> bool;
}

/// Where a script's `ivk tui` calls reach the owner of the terminal.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct TuiContext {
    /// The prompt server's address.
    pub url: String,
    /// What a request must carry.
    pub token: String,
}

impl TuiContext {
    /// Whether there is a server.
    pub fn is_configured(&self) -> bool {
        !self.url.is_empty() && !self.token.is_empty()
    }
}

impl ExecutionContext {
    /// A run of the named command, on the caller's own streams and with no arguments yet.
    pub fn new(
        invowkfile: &Arc<Invowkfile>,
        name: &str,
        choice: RuntimeChoice<'_>,
    ) -> Result<Self> {
        let command = invowkfile.command(name).ok_or_else(|| {
            Error::new(format!("command `{name}` not found in {}", invowkfile.path.display()))
                .with_kind(ErrorKind::NotFound)
                .suggest(name, invowkfile.names())
        })?;
        Self::for_command(invowkfile, Arc::new(command), choice)
    }

    /// As [`Self::new`], for a command that the caller has made or changed.
    pub fn for_command(
        invowkfile: &Arc<Invowkfile>,
        command: Arc<Command>,
        choice: RuntimeChoice<'_>,
    ) -> Result<Self> {
        let (implementation, runtime) = choice.select(&command, Isolation::of_format)?;
        let implementation = implementation.clone();
        let runtime = runtime.clone();
        Ok(Self::assemble(invowkfile, command, implementation, runtime))
    }

    /// For the checks and the variables of a command that only runs others.
    pub(crate) fn without_script(invowkfile: &Arc<Invowkfile>, command: &Arc<Command>) -> Self {
        Self::assemble(invowkfile, Arc::clone(command), Default::default(), Default::default())
    }

    pub(super) fn assemble(
        invowkfile: &Arc<Invowkfile>,
        command: Arc<Command>,
        implementation: Implementation,
        runtime: RuntimeConfig,
    ) -> Self {
        let env =
            EnvContext { injected: inputs::variables(&command, &[], &[]), ..EnvContext::default() };
        Self {
            invowkfile: Arc::clone(invowkfile),
            implementation,
            isolation: Isolation::of_format(&runtime),
            layout: Layout::of_format(&runtime),
            runtime,
            command,
            execution_id: next_execution_id(),
            args: Vec::new(),
            workdir: None,
            io: IoContext::inherit(),
            env,
            tui: TuiContext::default(),
            cancel: Cancel::new(),
            deadline: None,
            force_rebuild: false,
            container_name: None,
            services: None,
            is_service: false,
            may_end_process: false,
            probe: false,
            shared_pid: None,
            env_cache: EnvCache::default(),
            is_forced: false,
            graph_files: None,
        }
    }

    /// Checks flags, by their long names, and positionals against the command's declarations,
    /// and hands them to the script.
    pub fn bind(
        &mut self,
        flags: impl IntoIterator<Item = (impl Into<String>, impl Into<OsString>)>,
        args: impl IntoIterator<Item = impl Into<OsString>>,
    ) -> Result<()> {
        let flags: Vec<_> =
            flags.into_iter().map(|(name, value)| (name.into(), value.into())).collect();
        let args: Vec<_> = args.into_iter().map(Into::into).collect();
        inputs::check(&self.command, &flags, &args, &|_| false)?;
        self.assign(&flags, args);
        Ok(())
    }

    /// As [`Self::bind`], for values that have been checked.
    pub(crate) fn assign(&mut self, flags: &[(String, OsString)], args: Vec<OsString>) {
        self.env.injected = inputs::variables(&self.command, flags, &args);
        self.args = args;
    }

    /// The absolute directory that the script runs in, on the host. It may not exist.
    pub fn effective_workdir(&self) -> PathBuf {
        let base = &self.invowkfile.directory;
        self.declared_workdir()
            .map_or_else(|| base.clone(), |workdir| paths::clean(&base.join(workdir)))
    }

    /// The workdir before it is made absolute, if the caller or any level sets one.
    pub(crate) fn declared_workdir(&self) -> Option<&Path> {
        self.workdir.as_deref().or_else(|| self.written_workdir().map(Path::new))
    }

    pub(super) fn written_workdir(&self) -> Option<&str> {
        let levels =
            [&self.implementation.workdir, &self.command.workdir, &self.invowkfile.workdir];
        levels.into_iter().find_map(Option::as_deref)
    }

    /// A path of the host, as the script must write it.
    pub(crate) fn path_for_script(&self, path: &Path) -> PathBuf {
        match (path.strip_prefix(self.invowkfile.workspace()), &self.layout) {
            (Ok(inner), Some(layout)) => paths::join_with_slashes(&layout.workspace, inner),
            _ => path.into(),
        }
    }

    /// The `env` of the root, the command and the implementation.
    pub(crate) fn env_levels(&self) -> [&Env; 3] {
        [&self.invowkfile.env, &self.command.env, &self.implementation.env]
    }

    /// Points an error at a part of the command, if the file has that command.
    pub(crate) fn at_command(&self, steps: &[Step<'_>], error: Error) -> Error {
        match self.invowkfile.index_of(&self.command.name) {
            Some(index) => self.invowkfile.at(index, steps, error),
            None => error,
        }
    }

    pub(crate) fn at_implementation(&self, steps: &[Step<'_>], error: Error) -> Error {
        let all = &self.command.implementations;
        let position = all.iter().position(|each| *each == self.implementation);
        let lead = [Step::Field("implementations"), Step::Item(position.unwrap_or_default())];
        self.at_command(&[&lead, steps].concat(), error)
    }

    /// False for a service that leaves its work to its image's entrypoint.
    pub fn has_script(&self) -> bool {
        !self.implementation.runs_entrypoint
    }

    /// The script, read from its file if it has one.
    pub fn script_text(&self) -> Result<Vec<u8>> {
        self.script().map(|script| script.text)
    }

    pub(crate) fn script(&self) -> Result<LoadedScript> {
        let interpreter = self.implementation.interpreter(&self.runtime);
        let script =
            LoadedScript::load(&self.implementation.script, interpreter, &self.invowkfile)?;
        Ok(LoadedScript { strictness: self.strictness(), ..script })
    }

    /// Whether a shell must stop the script at its first failure, as `sh -e` does.
    pub fn is_strict(&self) -> bool {
        self.strictness() != Strictness::Off
    }

    pub(crate) fn strictness(&self) -> Strictness {
        let by_default = self.invowkfile.strict.unwrap_or(self.implementation.is_shorthand);
        match self.implementation.strict.or(self.command.strict) {
            Some(true) => Strictness::Required,
            None if by_default => Strictness::IfShell,
            _ => Strictness::Off,
        }
    }

    /// The same run with another script, which names its own interpreter and tries every line.
    pub(crate) fn with_script(&self, script: Script) -> Self {
        let mut other = self.clone();
        other.implementation.script = script;
        other.implementation.strict = Some(false);
        other.implementation.runs_entrypoint = false;
        other.runtime.interpreter = None;
        other.is_service = false;
        other.may_end_process = false;
        other
    }

    /// The same run with its stdout and stderr kept.
    pub(crate) fn capturing(&self) -> Self {
        let io = IoContext {
            stdin: self.io.stdin.clone(),
            stdout: Output::Capture,
            stderr: Output::Capture,
        };
        Self { io, may_end_process: false, ..self.clone() }
    }

    /// When a run that starts now times out.
    pub fn effective_deadline(&self) -> Option<Instant> {
        let timeout = self.implementation.timeout.as_ref();
        self.deadline.or_else(|| Instant::now().checked_add(timeout?.length))
    }

    /// The result of a command that was stopped or timed out before its script began.
    pub(crate) fn cut_short(&self) -> Option<ExecutionResult> {
        let is_late = self.deadline.is_some_and(|deadline| deadline <= Instant::now());
        let stopped = self.cancel.stopped_by();
        let stopped = stopped.map(|signal| ExecutionResult::exited(signal.status()));
        stopped.or(is_late.then(ExecutionResult::after_timeout))
    }

    pub(crate) fn supervisor(&self) -> Supervisor {
        Supervisor::new(&self.cancel, self.effective_deadline()).leaving_nothing(self.is_service)
    }

    /// Lends the streams to `run`, which empties the captures whenever it waits.
    pub(crate) fn with_captures(
        &self,
        run: impl FnOnce([HandleRef<'_>; 3], &Captures) -> Result<ExecutionResult>,
    ) -> Result<ExecutionResult> {
        let deadline = self.effective_deadline();
        let is_late = || deadline.is_some_and(|deadline| deadline <= Instant::now());
        self.io.with_captures(&|| self.cancel.is_cancelled() || is_late(), run)
    }

    /// Says something beside the script's own stderr.
    pub fn warn(&self, message: impl Display) {
        self.io.note(&format!("warning: {message}\n"));
    }
}

pub(super) fn next_execution_id() -> String {
    static MADE: AtomicU64 = AtomicU64::new(0);
    static PROCESS: OnceLock<u32> = OnceLock::new();
    let process = PROCESS.get_or_init(std::process::id);
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos() as u64;
    format!("{now:x}-{process:x}-{}", MADE.fetch_add(1, Ordering::Relaxed))
}
