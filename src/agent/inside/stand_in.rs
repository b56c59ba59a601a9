//! Stands in for `rm` and `find` in a copied workspace: notes the call, and becomes the program.

use crate::agent::files::{Entry, if_present};
use crate::agent::places;
use crate::agent::removal::{
    Removal, WATCHED, begins_expression, is_glob_for_directories, is_recursive_option,
};
use crate::error::{Context, Result};
use crate::record::{Reader, Writer};
use crate::sys::fs::{self, Follow, Place};
use crate::sys::os_str::OsStrExt;
use crate::sys::process::{DEFAULT_PATH, find_program};
use crate::sys::signal;
use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

/// Of the script that this process has started.
pub static SESSION: OnceLock<i32> = OnceLock::new();

pub fn rm(arguments: &[OsString]) -> Result<u8> {
    let words: Vec<_> = arguments.iter().map(|word| word.as_bytes()).collect();
    let end = words.iter().position(|word| *word == b"--").unwrap_or(words.len());
    let (options, mut operands): (Vec<&[u8]>, Vec<_>) =
        words[..end].iter().partition(|word| word.len() > 1 && word.starts_with(b"-"));
    operands.extend(words.iter().skip(end + 1));
    // `rm` refuses these.
    operands.retain(|path| !matches!(fs::base_name(path), b"" | b"." | b".."));
    if options.iter().all(|option| removes_without_asking(option)) {
        let is_recursive = options.iter().any(|option| is_recursive_option(option));
        note(&operands, &Removal { is_recursive, ..Removal::default() })?;
    }
    run("rm", arguments)
}

fn removes_without_asking(option: &[u8]) -> bool {
    let harmless = ["recursive", "force", "verbose", "dir", "one-file-system", "preserve-root"];
    match option.strip_prefix(b"--") {
        Some(name) => harmless.iter().any(|it| it.as_bytes() == name),
        None => option[1..].iter().all(|letter| b"rRfvd".contains(letter)),
    }
}

pub fn find(arguments: &[OsString]) -> Result<u8> {
    let words = arguments.iter().map(|word| word.as_bytes());
    let words: Vec<_> = words.skip_while(|word| matches!(*word, b"-H" | b"-L" | b"-P")).collect();
    let count = words.iter().take_while(|word| !begins_expression(word)).count();
    let (starts, expression) = words.split_at(count);
    let search = Some(expression.iter().map(|word| word.to_vec()).collect());
    note(
        if starts.is_empty() { &[b"."] } else { starts },
        &Removal { search, ..Removal::default() },
    )?;
    run("find", arguments)
}

fn note(operands: &[&[u8]], call: &Removal) -> Result<()> {
    let Ok(here) = std::env::current_dir() else { return Ok(()) };
    let mut records = Writer::default();
    for operand in operands.iter().filter(|operand| !operand.is_empty()) {
        let mut path = fs::resolve(here.as_os_str().as_bytes(), operand, Follow::No).path;
        path.extend(is_glob_for_directories(operand).then_some(b'/'));
        if let Some(inner) = places::in_workspace(&path) {
            let was_absent = Place::absolute(&path).status(Follow::No).is_err();
            let removal = Removal { path: inner.into(), was_absent, ..call.clone() };
            records.text(&removal.to_entry().encode());
        }
    }
    if records.0.is_empty() {
        return Ok(());
    }
    let append = || {
        let session = rustix::process::getsid(None)?.as_raw_nonzero().get();
        let mut notes = File::options().append(true).create(true).open(notes_of(session))?;
        // The script may become another user.
        let _ = notes.set_permissions(PermissionsExt::from_mode(0o666));
        notes.write_all(&records.0)
    };
    append().context(|| format!("cannot write in {}", places::REMOVALS))
}

/// Each script has a session, so those that share a container have notes of their own.
fn notes_of(session: i32) -> PathBuf {
    Path::new(places::REMOVALS).join(session.to_string())
}

/// The calls that our script has made. Before it has started, those of the others that are running.
pub fn take_calls() -> io::Result<Vec<Entry>> {
    if let Some(&session) = SESSION.get() {
        let calls = calls_of(session)?;
        return if_present(std::fs::remove_file(notes_of(session))).map(|_| calls);
    }
    std::fs::create_dir_all(places::REMOVALS)?;
    let _ = std::fs::set_permissions(places::REMOVALS, PermissionsExt::from_mode(0o777));
    let mut calls = Vec::new();
    for notes in std::fs::read_dir(places::REMOVALS)? {
        let session = notes?.file_name().to_str().and_then(|name| name.parse().ok());
        if let Some(session) = session.filter(|&it| it > 0 && signal::probe(it).is_ok()) {
            calls.extend(calls_of(session)?);
        }
    }
    Ok(calls)
}

fn calls_of(session: i32) -> io::Result<Vec<Entry>> {
    let bytes = if_present(std::fs::read(notes_of(session)))?.unwrap_or_default();
    let mut records = Reader(&bytes);
    Ok(std::iter::from_fn(|| Entry::decode(records.text()?)).collect())
}

/// The image's program, or else our own utility.
fn run(name: &str, arguments: &[OsString]) -> Result<u8> {
    let path = std::env::var_os("PATH").unwrap_or_else(|| DEFAULT_PATH.into());
    let others = std::env::split_paths(&path).filter(|it| it != Path::new(places::BINARIES));
    let found = find_program(name, &std::env::join_paths(others).unwrap_or_default());
    let program = found.unwrap_or_else(|| places::BINARY.into());
    let error = std::process::Command::new(&program).arg0(name).args(arguments).exec();
    Err(error).context(|| format!("cannot start {}", program.display()))
}

/// What a shell that has these programs built in must read first, if the workspace is a copy.
pub fn functions_for(shell: &Path) -> Option<Vec<u8>> {
    let place = |name| format!("{}/{name}", places::BINARIES);
    let real = Some(shell).filter(|_| Path::new(&place("rm")).exists())?.canonicalize().ok()?;
    let function = |name| format!("{name}() {{ {} \"$@\"; }}; ", place(name));
    (real.ends_with("busybox") || real == Path::new(places::BINARY))
        .then(|| WATCHED.map(function).concat().into())
}

/// Then a script file's `rm` passes the stand-in by. It depends on how busybox was built.
pub fn shell_has_own_rm() -> bool {
    let mut shell = std::process::Command::new("/bin/sh");
    let answer = shell.args(["-c", "command -v rm"]).env("PATH", places::BINARIES).output();
    !answer.is_ok_and(|answer| answer.stdout.starts_with(b"/"))
}
