//! What a run asks of the container: its script, arguments, variables and directory.

use crate::agent::message::Request;
use crate::agent::places;
use crate::error::{Error, Result};
use crate::project::paths;
use crate::runtime::script::{Interpreter, LoadedScript, SCRIPT_NAME, SOURCE_FILE, Strictness};
use crate::runtime::{Environment, ExecutionContext};
use crate::sys::os_str::{OsStrExt, OsStringExt};
use crate::tui;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

pub fn of(context: &ExecutionContext, mut environment: Environment) -> Result<Request> {
    // They name the host's loopback. `Session::offer_prompts` sets those that work inside.
    for name in [tui::ADDRESS_VARIABLE, tui::TOKEN_VARIABLE, tui::SOCKET_VARIABLE] {
        environment.remove(OsStr::new(name));
    }
    let workspace = context.invowkfile.workspace();
    if let Some(caller) = environment.get_mut(OsStr::new("IVK_CALLER_DIR"))
        && let Some(path) = inside(workspace, caller.as_ref())
    {
        *caller = path.into();
    }
    let mut script = context.script()?;
    let is_named = script.interpreter().is_some();
    let interpreter = reader(&mut script)?;
    let words = interpreter.iter().flat_map(Interpreter::words);
    let file = script.file.as_ref().filter(|_| script.file_is_usable && is_named);
    // A link may lead out of the workspace, and so nowhere inside.
    let file =
        file.and_then(|file| inside(&workspace.canonicalize().ok()?, &file.canonicalize().ok()?));
    let variables =
        environment.iter().map(|(name, value)| [name.as_bytes(), value.as_bytes()].join(&b'='));
    Ok(Request {
        interpreter: words.map(|word| word.into()).collect(),
        file: file.unwrap_or_default().into_os_string().into_vec(),
        suffix: interpreter.as_ref().map_or(".sh", |it| it.suffix()).into(),
        arguments: context.args.iter().map(|word| word.as_bytes().into()).collect(),
        variables: variables.collect(),
        directory: directory(context)?.into_os_string().into_vec(),
        text: script.text,
        ..Request::default()
    })
}

/// The program that gets the script as a file; `None` if `/bin/sh` can have its text after `-c`.
fn reader(script: &mut LoadedScript) -> Result<Option<Interpreter>> {
    let mut reader = match script.interpreter() {
        Some(named) => named.clone(),
        None if script.file.is_some() => {
            let args = ["-c", SOURCE_FILE, SCRIPT_NAME].map(String::from).into();
            Interpreter { args, ..Interpreter::named("/bin/sh") }
        }
        None if script.strictness == Strictness::Off => return Ok(None),
        None => {
            script.text.splice(..0, *b"set -e; ");
            return Ok(None);
        }
    };
    script.apply_strictness(&mut reader)?;
    Ok(Some(reader))
}

/// Where the script runs in the container.
pub fn directory(context: &ExecutionContext) -> Result<PathBuf> {
    let workdir = context.effective_workdir();
    let is_hosts = |it: &Path| !it.has_root() || cfg!(windows) && it.is_absolute();
    match (inside(context.invowkfile.workspace(), &workdir), context.declared_workdir()) {
        (Some(path), _) => Ok(path),
        (None, Some(declared)) if is_hosts(declared) => Err(Error::new(format!(
            "invalid working directory {}: it is outside the container's workspace",
            declared.display()
        ))
        .hint("an absolute `workdir` is a path in the container")),
        // Windows would put a drive before it.
        (None, Some(declared)) if declared.is_relative() => {
            Ok(declared.to_string_lossy().replace('\\', "/").into())
        }
        (None, _) => Ok(workdir),
    }
}

/// Tells programs what the user's terminal can do, unless the command says otherwise.
pub fn add_terminal_type(request: &mut Request) {
    for name in ["TERM", "COLORTERM"] {
        let start = [name.as_bytes(), b"="].concat();
        if let Some(value) = std::env::var_os(name)
            && !request.variables.iter().any(|entry| entry.starts_with(&start))
        {
            request.variables.push([&start, value.as_bytes()].concat());
        }
    }
}

fn inside(workspace: &Path, path: &Path) -> Option<PathBuf> {
    Some(paths::join_with_slashes(places::WORKSPACE.as_ref(), path.strip_prefix(workspace).ok()?))
}
