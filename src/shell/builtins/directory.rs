//! `cd`, `pwd` and the directory stack.

use super::flags::Flags;
use super::{Outcome, Words, failed, print_line};
use crate::shell::policy::is_refusal;
use crate::shell::state::options::Options;
use crate::shell::state::value::integer;
use crate::shell::state::variables::{Attributes, PATH};
use crate::shell::state::{Shell, Unwind, show};
use crate::shell::syntax::Context;
use crate::sys::describe;
use crate::sys::fs::{Follow, join};

fn is_physical(shell: &Shell, flags: &Flags<'_>) -> bool {
    flags.last == b'P' || flags.last != b'L' && shell.state.options.has(Options::PHYSICAL)
}

pub fn cd(shell: &mut Shell, words: Words<'_>) -> Outcome {
    let flags = Flags::parse(words, "LP")?;
    let variable = |name| {
        shell
            .named_text(name)
            .map_or_else(|| failed(format!("{name} is not set")), |text| Ok(text.to_vec()))
    };
    let (path, announces) = match flags.operands {
        [] => (variable("HOME")?, false),
        [b"-"] => (variable("OLDPWD")?, true),
        [path] => search_cdpath(shell, path).unwrap_or((path.to_vec(), false)),
        _ => return failed("too many arguments"),
    };
    enter(shell, &path, is_physical(shell, &flags))?;
    if announces { print_line(shell, &[shell.state.files.directory()]) } else { Ok(0) }
}

/// The directory, and whether it was found anywhere but here.
fn search_cdpath(shell: &Shell, name: &[u8]) -> Option<(Vec<u8>, bool)> {
    let first = name.split(|&byte| byte == b'/').next();
    let path = shell.named_text("CDPATH").filter(|_| !matches!(first, Some(b"" | b"." | b"..")))?;
    let candidates = crate::sys::fs::split_search_path(&path).map(|within| match within {
        [] => (name.to_vec(), false),
        _ => (join(within, name), true),
    });
    candidates.into_iter().find(|(path, _)| {
        shell.files().status(path, Follow::Yes).is_ok_and(|status| status.is_directory())
    })
}

fn enter(shell: &mut Shell, path: &[u8], physically: bool) -> Outcome<()> {
    let files = &mut shell.state.files;
    let path = if path.is_empty() { b"." } else { path };
    let old = files.directory().to_vec();
    let changed = if physically {
        files.change_directory_physically(path)
    } else {
        files.change_directory(path)
    };
    let new = files.directory().to_vec();
    match changed {
        Err(error) if is_refusal(&error) => {
            shell.warn(format_args!("cd: {}: {error}", show(path)));
            shell.status = 1;
            return Err(Unwind::Refused.into());
        }
        Err(error) => return failed(format!("{}: {}", show(path), describe(&error))),
        Ok(()) => {}
    }
    for (name, directory) in [(&b"OLDPWD"[..], old), (b"PWD", new)] {
        let slot = shell.variable(name);
        shell.set_text(slot, &directory)?;
        shell.variables.get_mut(slot).attributes.set(Attributes::EXPORTED, true);
    }
    // A relative directory in `PATH` is another one now. Touching it has it searched again.
    let path = shell.text(PATH).unwrap_or_default();
    if crate::sys::fs::split_search_path(&path)
        .any(|directory| !crate::sys::fs::is_absolute(directory))
    {
        shell.variables.get_mut(PATH);
    }
    Ok(())
}

pub fn pwd(shell: &mut Shell, words: Words<'_>) -> Outcome {
    let files = &shell.state.files;
    if is_physical(shell, &Flags::parse(words, "LP")?) || files.directory().is_empty() {
        return print_line(shell, &[&files.physical_directory()?]);
    }
    print_line(shell, &[files.directory()])
}

/// The current directory, and then those that were put aside, the newest first.
pub fn stack(shell: &Shell) -> Vec<Vec<u8>> {
    let aside = shell.state.definitions.directories.iter().rev().cloned();
    [shell.state.files.directory().to_vec()].into_iter().chain(aside).collect()
}

/// Enters the first directory if it `moves`, keeps the rest, and prints them all.
fn restack(shell: &mut Shell, mut stack: Vec<Vec<u8>>, moves: bool) -> Outcome {
    let first = stack.remove(0);
    if moves {
        enter(shell, &first, shell.state.options.has(Options::PHYSICAL))?;
    }
    stack.reverse();
    shell.definitions_mut().directories = stack;
    dirs(shell, &[])
}

/// Reads `+N` or `-N` as an index into the stack.
fn position(words: Words<'_>, length: usize) -> Outcome<Option<usize>> {
    let [word @ [sign @ (b'+' | b'-'), digits @ ..]] = words else { return Ok(None) };
    match integer(digits).and_then(|number| usize::try_from(number).ok()) {
        Some(number) if number >= length => {
            failed(format!("{}: the stack is not that deep", show(word)))
        }
        number => Ok(number.map(|number| if *sign == b'+' { number } else { length - 1 - number })),
    }
}

pub fn pushd(shell: &mut Shell, words: Words<'_>) -> Outcome {
    let mut stack = stack(shell);
    if let Some(index) = position(words, stack.len())? {
        stack.rotate_left(index);
        return restack(shell, stack, true);
    }
    let flags = Flags::parse(words, "n")?;
    match flags.operands {
        [] if stack.len() < 2 => return failed("there is no other directory"),
        [] => stack.swap(0, 1),
        [b"-"] => stack.insert(0, shell.named_text("OLDPWD").unwrap_or_default().to_vec()),
        [path] => stack.insert(flags.has(b'n').into(), path.to_vec()),
        _ => return failed("too many arguments"),
    }
    restack(shell, stack, !flags.has(b'n'))
}

pub fn popd(shell: &mut Shell, words: Words<'_>) -> Outcome {
    let mut stack = stack(shell);
    let index = match position(words, stack.len())? {
        Some(index) => index,
        None => match Flags::parse(words, "n")? {
            flags if flags.operands.is_empty() => flags.has(b'n').into(),
            flags => {
                return super::misused(format!("`{}` is not a position", show(flags.operands[0])));
            }
        },
    };
    if stack.len() < 2 {
        return failed("the directory stack is empty");
    }
    stack.remove(index);
    restack(shell, stack, index == 0)
}

pub fn dirs(shell: &mut Shell, words: Words<'_>) -> Outcome {
    let mut stack = stack(shell);
    let chosen = position(words, stack.len())?;
    let flags = Flags::parse(if chosen.is_some() { &[] } else { words }, "clpv")?;
    if let Some(operand) = flags.operands.first() {
        return super::misused(format!("`{}` is not a position", show(operand)));
    } else if flags.has(b'c') {
        shell.definitions_mut().directories.clear();
        return Ok(0);
    }
    for (index, directory) in stack.iter_mut().enumerate() {
        if !flags.has(b'l') {
            *directory = shell.with_tilde(directory);
        }
        if flags.has(b'v') {
            directory.splice(..0, format!("{index:2}  ").into_bytes());
        }
    }
    let shown = chosen.map_or(&stack[..], |index| &stack[index..=index]);
    print_line(
        shell,
        &[&shown.join(if flags.has(b'p') || flags.has(b'v') { &b'\n' } else { &b' ' })],
    )
}
