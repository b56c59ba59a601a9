//! Runs a script with the host's shell, or with the interpreter that it names.

use super::script::{
    Interpreter, LoadedScript, SCRIPT_NAME, SOURCE_FILE, shell_line, shell_quote, temporary_copy,
};
use super::{
    CapturingRuntime, DefaultEnvBuilder, EnvBuilder, ExecutionContext, ExecutionResult,
    InteractiveRuntime, PreparedCommand, Runtime, links, powershell,
};
use crate::error::{Context, Error, ErrorKind, Result};
use crate::sys::fs::{self, Access};
use crate::sys::os_str::{OsStrExt, OsStringExt};
use crate::sys::process::{find_host_program, find_program_from};
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

const WINDOWS_SHELLS: [&str; 3] = ["pwsh", "powershell", "cmd"];

/// The host's shell: a configured one, else `bash`, else `sh`. For an entry of `implementations`,
/// a POSIX-like `$SHELL` comes before those two. On Windows it is `pwsh`, else `powershell`, else
/// `cmd`.
pub struct NativeRuntime {
    shell: Option<String>,
    env_builder: Box<dyn EnvBuilder>,
}

impl Default for NativeRuntime {
    fn default() -> Self {
        Self { shell: None, env_builder: Box::new(DefaultEnvBuilder::new()) }
    }
}

impl NativeRuntime {
    /// A runtime that uses each invowkfile's `default_shell`, or else the user's.
    pub fn new() -> Self {
        Self::default()
    }

    /// Uses this shell, with any arguments after it, for every script that names no interpreter.
    #[must_use]
    pub fn with_shell(self, shell: impl Into<String>) -> Self {
        Self { shell: Some(shell.into()), ..self }
    }

    /// Builds scripts' environments with this instead of [`DefaultEnvBuilder`].
    #[must_use]
    pub fn with_env_builder(self, builder: impl EnvBuilder + 'static) -> Self {
        Self { env_builder: Box::new(builder), ..self }
    }

    /// The shell for a script that names no interpreter, and its path.
    fn shell(&self, context: &ExecutionContext) -> Result<(Interpreter, PathBuf)> {
        if let Some(line) = self.shell.as_ref().or(context.invowkfile.default_shell.as_ref()) {
            let has_blank_in_path = fs::has_separator(line.as_bytes()) && Path::new(line).is_file();
            let shell = Interpreter::parse(line).filter(|_| !has_blank_in_path);
            let shell = shell.unwrap_or_else(|| Interpreter::named(line));
            return locate("shell", shell, &context.invowkfile.directory, None);
        }
        if cfg!(windows) {
            let mut found = WINDOWS_SHELLS
                .into_iter()
                .filter_map(|name| Some((Interpreter::named(name), find_host_program(name)?)));
            return found.next().ok_or_else(|| no_shell("`pwsh`, `powershell` or `cmd`"));
        }
        let users = std::env::var("SHELL").ok().filter(|_| !context.implementation.is_shorthand);
        let candidates = users.into_iter().chain(["bash", "sh", "/bin/sh"].map(String::from));
        let mut found = candidates
            .map(Interpreter::named)
            .filter(Interpreter::is_posix_shell)
            .filter_map(|shell| find_host_program(&shell.program).map(|path| (shell, path)));
        found.next().ok_or_else(|| no_shell("`bash` or `sh`"))
    }

    /// The program that reads the script, and its path. `path` is the command's `PATH`.
    fn reader(
        &self,
        context: &ExecutionContext,
        script: &mut LoadedScript,
        path: Option<&OsString>,
    ) -> Result<(Interpreter, PathBuf)> {
        let (mut reader, program) = match script.interpreter() {
            Some(named) => {
                locate("interpreter", named.clone(), &context.effective_workdir(), path)?
            }
            None => self.shell(context)?,
        };
        script.apply_strictness(&mut reader)?;
        Ok((reader, program))
    }

    fn prepare(&self, context: &ExecutionContext) -> Result<PreparedCommand> {
        let mut script = context.script()?;
        let mut command = PreparedCommand::default();
        command.env = self.env_builder.build(context)?;
        let workdir = context.effective_workdir();
        if let Some(inherited) = command.env.get_mut(OsStr::new("PWD")) {
            *inherited = workdir.clone().into();
        }
        command.directory = Some(workdir);
        let prelude = offer_ourselves(&mut command);
        let path = command.env.get(OsStr::new("PATH"));
        let (reader, program) = self.reader(context, &mut script, path)?;
        command.program = program;
        command.argv = reader.words().map(OsString::from).collect();
        if cfg!(windows) && reader.name() == "cmd" {
            // As a batch file it may have many lines, and its arguments stay text.
            command.argv.clear();
            script.text = [b"@echo off\r\n", &script.text[..]].concat();
            script.file_is_usable = false;
            pass_as_file(&mut command, &script, ".cmd")?;
            command.program = command.argv[0].clone().into();
        } else if script.interpreter().is_some() && !(cfg!(windows) && reader.is_powershell()) {
            pass_as_file(&mut command, &script, reader.suffix())?;
        } else if reader.is_powershell() {
            powershell::prepare(&mut command, &mut script, context);
            pass_as_file(&mut command, &script, ".ps1")?;
        } else if !reader.is_posix_shell() {
            pass_as_file(&mut command, &script, reader.suffix())?;
        } else if script.file.is_some() {
            pass_line(&mut command, &prelude, SOURCE_FILE.as_bytes());
            pass_as_file(&mut command, &script, ".sh")?;
        } else {
            let (line, copy) = shell_line(&script.text)?;
            command.hold(copy);
            pass_line(&mut command, &prelude, &line);
        }
        command.argv.extend_from_slice(&context.args);
        Ok(command)
    }
}

fn no_shell(tried: &str) -> Error {
    Error::new(format!("shell not found: there is no {tried} in PATH"))
        .hint("the `virtual` runtime needs no shell on the machine")
        .with_kind(ErrorKind::Unavailable)
}

/// Relative names, and relative entries of `path`, start at `base`. With no `path`, ours is searched.
fn locate(
    role: &str,
    mut reader: Interpreter,
    base: &Path,
    path: Option<&OsString>,
) -> Result<(Interpreter, PathBuf)> {
    // Unix's directories mean nothing on Windows, and its `bash` starts another system.
    let is_from_unix =
        reader.program.starts_with('/') || !fs::has_separator(reader.program.as_bytes());
    if cfg!(windows) && is_from_unix {
        reader.program = reader.name().into();
        if matches!(reader.name(), "sh" | "bash") {
            let own = crate::sys::own_binary().context(|| format!("cannot run `{reader}`"))?;
            return Ok((reader, own));
        }
    }
    let name = reader.words().next().unwrap_or_default();
    let found = match path {
        _ if fs::has_separator(name.as_bytes()) => find_host_program(base.join(name)),
        Some(path) => find_program_from(base, name, path),
        None => find_host_program(name),
    };
    let place = if fs::has_separator(name.as_bytes()) { "" } else { " in PATH" };
    let program = found.ok_or_else(|| {
        Error::new(format!("{role} `{name}` not found{place}")).with_kind(ErrorKind::Unavailable)
    })?;
    Ok((reader, program))
}

/// Puts `ivk` and `invowk` at the end of `PATH`. A script that was given no `PATH` keeps its
/// shell's unexported default, so for that this gives the line that extends it.
fn offer_ourselves(command: &mut PreparedCommand) -> Vec<u8> {
    let Some(links) = links::directory() else { return Vec::new() };
    let Some(path) = command.env.get_mut(OsStr::new("PATH")) else {
        return [b"PATH=$PATH:", &shell_quote(links.as_os_str().as_bytes())[..], b"; "].concat();
    };
    if !path.as_bytes().ends_with(links.as_os_str().as_bytes()) {
        path.push(if path.is_empty() { "" } else { fs::SEARCH_PATH_SEPARATOR });
        path.push(links);
    }
    Vec::new()
}

fn pass_as_file(command: &mut PreparedCommand, script: &LoadedScript, suffix: &str) -> Result<()> {
    if let Some(file) = script.file.as_ref().filter(|_| script.file_is_usable) {
        command.argv.push(file.into());
        return Ok(());
    }
    let copy = temporary_copy(&script.text, suffix)?;
    command.argv.push(copy.path().into());
    command.hold(copy);
    Ok(())
}

fn pass_line(command: &mut PreparedCommand, prelude: &[u8], line: &[u8]) {
    let line = OsString::from_vec([prelude, line].concat());
    command.argv.extend(["-c".into(), line, SCRIPT_NAME.into()]);
}

/// Fails unless the script's directory can be entered.
pub(super) fn check_workdir(context: &ExecutionContext) -> Result<()> {
    let workdir = context.effective_workdir();
    fs::check_access(&workdir.join("."), Access::EXEC_OK)
        .context(|| format!("invalid working directory {}", workdir.display()))
}

impl Runtime for NativeRuntime {
    fn name(&self) -> &str {
        "native"
    }

    /// Always: a script with an interpreter needs no shell, so `validate` looks for that.
    fn available(&self) -> bool {
        true
    }

    fn validate(&self, context: &ExecutionContext) -> Result<()> {
        check_workdir(context)?;
        let mut script = context.script()?;
        let mut probe = PreparedCommand::default();
        if script.interpreter().is_some() {
            probe.env = self.env_builder.build(context)?;
            offer_ourselves(&mut probe);
        }
        self.reader(context, &mut script, probe.env.get(OsStr::new("PATH"))).map(drop)
    }

    fn execute(&self, context: &ExecutionContext) -> Result<ExecutionResult> {
        let supervisor = context.supervisor();
        self.prepare(context)?.run_under(supervisor, context)
    }

    fn as_capturing(&self) -> Option<&dyn CapturingRuntime> {
        Some(self)
    }

    fn as_interactive(&self) -> Option<&dyn InteractiveRuntime> {
        Some(self)
    }
}

impl CapturingRuntime for NativeRuntime {
    fn execute_capture(&self, context: &ExecutionContext) -> Result<ExecutionResult> {
        self.execute(&context.capturing())
    }
}

impl InteractiveRuntime for NativeRuntime {
    fn supports_interactive(&self) -> bool {
        true
    }

    fn prepare_interactive(&self, context: &ExecutionContext) -> Result<PreparedCommand> {
        self.prepare(context)
    }
}
