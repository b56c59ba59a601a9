//! Turns a request into a running script: its program, directory, environment and streams.
//!
//! The pipes are made here, so the script never holds a descriptor of the host, and may open
//! `/dev/stdout` again whoever its user is.

use super::places;
use crate::agent::message::{Request, Streams};
use crate::error::{Context, Error, Result};
use crate::shell::line::{SCRIPT_NAME, shell_line, temporary_copy};
use crate::sys::handle::{AsHandle, Handle};
use crate::sys::os_str::OsStrExt;
use crate::sys::process::DEFAULT_PATH;
use crate::sys::process::{Child, Group, Spawn, find_program};
use crate::sys::pty::Pty;
use crate::sys::signal::Signal;
use crate::sys::supervise::Tree;
use crate::sys::temp::Temporary;
use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::io;
use std::path::{Path, PathBuf};

pub struct Script {
    pub tree: Tree,
    pub child: Child,
    pub ends: Ends,
    /// Set for an image's own command.
    pub stop_signal: Option<Signal>,
    pub _file: Option<Temporary>,
}

/// Our ends of the script's streams. They do not block.
pub struct Ends {
    pub input: Option<Handle>,
    /// The script's own end of that pipe, which shows what it has not read.
    pub unread: Option<Handle>,
    /// Which of the outputs carries stderr.
    pub errors: usize,
    /// stdout and stderr.
    pub outputs: [Option<Handle>; 2],
}

pub fn start(request: &Request, streams: Streams) -> Result<Script> {
    let directory = Path::new(os(&request.directory));
    check_directory(directory)?;
    let variables = environment(request);
    let (program, words, file) = command(request, &variables[OsStr::new("PATH")])?;
    let (ends, theirs) = open(streams).context(|| "cannot make streams")?;
    let spawn = Spawn::new(&program, words.iter().map(|word| os(word)))
        .env(&variables)
        .directory(directory)
        .streams(theirs.each_ref().map(AsHandle::as_handle))
        .group(if matches!(streams, Streams::Terminal(_)) {
            Group::OnTerminal
        } else {
            Group::Detached
        });
    let tree = Tree::default();
    let child = tree.start(&spawn).context(|| format!("cannot start {}", program.display()))?;
    let _ = super::stand_in::SESSION.set(child.pid());
    Ok(Script { tree, child, ends, stop_signal: request.stop_signal(), _file: file })
}

fn os(bytes: &[u8]) -> &OsStr {
    OsStr::from_bytes(bytes)
}

/// Outside the workspace it is made if need be, as the engines do.
fn check_directory(directory: &Path) -> Result<()> {
    let found = match directory.starts_with(places::WORKSPACE) {
        true => rustix::fs::access(directory.join("."), rustix::fs::Access::EXEC_OK)
            .map_err(io::Error::from),
        false => std::fs::create_dir_all(directory),
    };
    found.context(|| format!("invalid working directory {}", directory.display()))
}

fn environment(request: &Request) -> BTreeMap<OsString, OsString> {
    let mut variables: BTreeMap<_, _> = std::env::vars_os().collect();
    let mut set = |entry: &[u8]| {
        let name = entry.split(|&byte| byte == b'=').next().unwrap_or_default();
        variables.insert(os(name).into(), os(entry.get(name.len() + 1..).unwrap_or(b"")).into());
    };
    request.variables.iter().for_each(|entry| set(entry));
    let mut path = OsString::from(format!("{}:", places::BINARIES));
    let theirs = variables.remove(OsStr::new("PATH")).filter(|path| !path.is_empty());
    path.push(theirs.unwrap_or_else(|| DEFAULT_PATH.into()));
    variables.insert("PATH".into(), path);
    variables
}

/// The program, its words, and the file that had to be written for it.
fn command(request: &Request, path: &OsStr) -> Result<(PathBuf, Vec<Vec<u8>>, Option<Temporary>)> {
    if let Some(name) = request.program.first().map(|word| Path::new(os(word))) {
        let is_relative = name.components().count() > 1 && name.is_relative();
        let name = if is_relative { &Path::new(os(&request.directory)).join(name) } else { name };
        let missing = || Error::new(format!("'{}' not found in the container", name.display()));
        return Ok((find_program(name, path).ok_or_else(missing)?, request.program.clone(), None));
    }
    let Request { interpreter, text, file, .. } = request;
    let (mut words, made) = if interpreter.is_empty() {
        let (line, made) = shell_line(text)?;
        (vec![b"/bin/sh".into(), b"-c".into(), line, SCRIPT_NAME.into()], made)
    } else {
        let suffix = String::from_utf8_lossy(&request.suffix);
        let made = file.is_empty().then(|| temporary_copy(text, &suffix)).transpose()?;
        let file = made.as_ref().map_or(&file[..], |made| made.path().as_os_str().as_bytes());
        ([&interpreter[..], &[file.into()]].concat(), made)
    };
    words.extend_from_slice(&request.arguments);
    let name = Path::new(os(&words[0]));
    // Under the name `sh`, our binary is the shell.
    let ours = || name.ends_with("sh").then(|| places::BINARY.into());
    let missing = || format!("interpreter '{}' not found in the container", name.display());
    let program = find_program(name, path).or_else(ours).ok_or_else(|| Error::new(missing()))?;
    if let Some(functions) = super::stand_in::functions_for(&program) {
        read_first(&functions, &mut words);
    }
    Ok((program, words, made))
}

/// Changes the words of a shell so that it runs `text` before its script.
fn read_first(text: &[u8], words: &mut Vec<Vec<u8>>) {
    if !matches!(crate::sys::fs::base_name(&words[0]), b"sh" | b"ash" | b"bash") {
        return;
    }
    let is_option = |at: usize| words[at].starts_with(b"-") || words[at - 1].ends_with(b"o");
    let Some(script) = (1..words.len()).find(|&at| !is_option(at)) else { return };
    if words[script - 1] == b"-c" {
        words[script].splice(..0, text.iter().copied());
    } else {
        words.splice(script..script, [b"-c".into(), [text, br#". "$0""#].concat()]);
    }
}

fn open(streams: Streams) -> io::Result<(Ends, [Handle; 3])> {
    if let Streams::Terminal(size) = streams {
        let Pty { master, slave } = Pty::open(size)?;
        let ends = Ends {
            input: Some(master.try_clone()?),
            unread: None,
            errors: 0,
            outputs: [Some(master), None],
        };
        return Ok((ends, [slave.try_clone()?, slave.try_clone()?, slave]));
    }
    let (stdin, input) = io::pipe()?;
    let (output, stdout) = io::pipe()?;
    let (errors, stderr) = match streams {
        Streams::Merged => (None, stdout.try_clone()?),
        _ => io::pipe().map(|(errors, stderr)| (Some(errors.into()), stderr))?,
    };
    let unread = Some(stdin.try_clone()?.into());
    let ends = Ends {
        input: Some(input.into()),
        unread,
        errors: usize::from(errors.is_some()),
        outputs: [Some(output.into()), errors],
    };
    for end in ends.outputs.iter().chain([&ends.input]).flatten() {
        rustix::io::ioctl_fionbio(end, true)?;
    }
    Ok((ends, [stdin.into(), stdout.into(), stderr.into()]))
}
