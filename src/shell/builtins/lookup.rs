//! `command`, `builtin`, `type` and `hash`: what a name would run.

use super::flags::Flags;
use super::{Outcome, Words, failed, print_line};
use crate::shell::exec::{External, Launch};
use crate::shell::expand::quote;
use crate::shell::files::DEFAULT_PATH;
use crate::shell::state::names::sorted;
use crate::shell::state::options::Options;
use crate::shell::state::variables::PATH;
use crate::shell::state::{Shell, show};
use crate::shell::syntax::{Context, is_reserved};
use crate::sys::fs::{base_name, has_separator};

enum Meaning {
    Alias(Vec<u8>),
    Keyword,
    Function,
    Builtin {
        special: bool,
    },
    /// With a path that runs a program of that name, for a script that wants a file.
    Utility(Option<Vec<u8>>),
    Program(Vec<u8>),
}

/// All that the name could mean, the one that would run first.
fn meanings(shell: &mut Shell, name: &[u8], path: Option<&[u8]>) -> Vec<Meaning> {
    let provided = shell.provided_as(name);
    let external = match shell.find_external(&[name], provided.utility, path) {
        External::Utility(_) if has_separator(name) => Some(Meaning::Program(name.into())),
        // The binary itself is a shell only under that name.
        External::Program(program) if base_name(&program) != base_name(name) => {
            let shown = match has_separator(name) {
                true => shell.stand_in(name).map(|_| name.into()),
                false => shell.path_for(name),
            };
            Some(Meaning::Program(shown.unwrap_or(program)))
        }
        External::Utility(_) => Some(Meaning::Utility(host_program(shell, name, path))),
        External::Program(program) => Some(Meaning::Program(program)),
        External::Missing => shell.path_for(name).map(Meaning::Program),
        External::Refused(_) => None,
    };
    let meanings = [
        shell.alias(name).filter(|_| shell.has_aliases()).map(Vec::from).map(Meaning::Alias),
        is_reserved(name).then_some(Meaning::Keyword),
        shell.function_named(name).map(|_| Meaning::Function),
        provided.builtin.map(|builtin| Meaning::Builtin { special: builtin.special }),
        external,
    ];
    meanings.into_iter().flatten().collect()
}

fn host_program(shell: &mut Shell, name: &[u8], path: Option<&[u8]>) -> Option<Vec<u8>> {
    if let (Some(known), None) = (shell.programs().behind_utilities.get(name), path) {
        return Some(known.clone());
    }
    let External::Program(program) = shell.search(name, None, path) else {
        return shell.path_for(name);
    };
    if path.is_none() {
        shell.programs().behind_utilities.insert(name.into(), program.clone());
    }
    Some(program)
}

impl Meaning {
    fn path(&self) -> Option<&[u8]> {
        if let Self::Program(path) | Self::Utility(Some(path)) = self { Some(path) } else { None }
    }

    fn kind(&self) -> &'static [u8] {
        match self {
            Self::Alias(_) => b"alias",
            Self::Keyword => b"keyword",
            Self::Function => b"function",
            Self::Builtin { .. } | Self::Utility(None) => b"builtin",
            Self::Utility(Some(_)) | Self::Program(_) => b"file",
        }
    }

    fn sentence(&self, name: &[u8], shell: &Shell) -> Vec<u8> {
        let as_bash = shell.state.options.has(Options::BASH);
        let predicate: &[u8] = match self {
            Self::Alias(value) if as_bash => {
                return [name, b" is aliased to `", value, b"'"].concat();
            }
            Self::Function if as_bash && let Some(defined) = shell.function_named(name) => {
                return [name, b" is a function\n", &super::show::definition(defined)].concat();
            }
            Self::Builtin { .. } if shell.state.options.follow_bash() => b"a shell builtin",
            Self::Alias(value) => return [name, b" is an alias for ", value].concat(),
            Self::Keyword => b"a shell keyword",
            Self::Function => b"a shell function",
            Self::Builtin { special: true } => b"a special shell builtin",
            Self::Builtin { special: false } | Self::Utility(None) => b"a shell builtin",
            Self::Utility(Some(path)) | Self::Program(path) => path,
        };
        [name, b" is ", predicate].concat()
    }
}

pub fn command(shell: &mut Shell, words: Words<'_>) -> Outcome {
    let flags = Flags::parse(words, "pvV")?;
    let path = flags.has(b'p').then_some(DEFAULT_PATH);
    let Some(&name) = flags.operands.first() else { return Ok(0) };
    if !flags.has(b'v') && !flags.has(b'V') {
        let provided = shell.provided_as(name);
        shell.deeper(|shell| match provided.builtin {
            Some(builtin) => shell.run_builtin(builtin, flags.operands, false),
            None => shell.run_external(flags.operands, provided.utility, path, &mut Launch::Wait),
        })?;
        return Ok(shell.status);
    }
    let mut status = 1;
    for &name in flags.operands {
        status = match meanings(shell, name, path).first() {
            Some(meaning) if flags.has(b'V') => {
                print_line(shell, &[&meaning.sentence(name, shell)])?
            }
            Some(Meaning::Alias(value)) => {
                print_line(shell, &[b"alias ", name, b"=", &quote::single(value)])?
            }
            Some(meaning) => print_line(shell, &[meaning.path().unwrap_or(name)])?,
            None if flags.has(b'V') => return failed(format!("{}: not found", show(name))),
            None => status,
        };
    }
    Ok(status)
}

pub fn builtin(shell: &mut Shell, words: Words<'_>) -> Outcome {
    let words = Flags::parse(words, "")?.operands;
    let Some(name) = words.first() else { return Ok(0) };
    let Some(builtin) = super::find(name) else {
        return failed(format!("{}: not a shell builtin", show(name)));
    };
    shell.deeper(|shell| shell.run_builtin(builtin, words, false))?;
    Ok(shell.status)
}

/// `type`
pub fn describe(shell: &mut Shell, words: Words<'_>) -> Outcome {
    let flags = Flags::parse(words, "afpPt")?;
    let paths_only = flags.has(b'p') || flags.has(b'P');
    let mut status = 0;
    for &name in flags.operands {
        let mut meanings = meanings(shell, name, None);
        if flags.has(b'a') {
            let programs = shell.files().all_programs(name, shell.text(PATH).as_deref());
            meanings.retain(|meaning| meaning.path().is_none() || programs.is_empty());
            meanings.extend(programs.into_iter().map(Meaning::Program));
        }
        meanings.retain(|meaning| match meaning {
            Meaning::Function if flags.has(b'f') => false,
            meaning => !flags.has(b'P') || meaning.path().is_some(),
        });
        if meanings.is_empty() && paths_only && shell.state.options.follow_bash() {
            meanings.extend(shell.file_in_path(name).map(Meaning::Program));
        }
        if meanings.is_empty() && !paths_only && !flags.has(b't') {
            shell.warn(format_args!("type: {}: not found", show(name)));
        }
        status |= u8::from(meanings.is_empty());
        for meaning in meanings.iter().take(if flags.has(b'a') { usize::MAX } else { 1 }) {
            match meaning.path() {
                _ if flags.has(b't') => print_line(shell, &[meaning.kind()])?,
                Some(path) if paths_only => print_line(shell, &[path])?,
                None if paths_only => 0,
                _ => print_line(shell, &[&meaning.sentence(name, shell)])?,
            };
        }
    }
    Ok(status)
}

pub fn hash(shell: &mut Shell, words: Words<'_>) -> Outcome {
    let flags = Flags::parse(words, "dp:rt")?;
    if flags.has(b'r') {
        shell.programs().found.clear();
        shell.programs().behind_utilities.clear();
    } else if flags.operands.is_empty() {
        let found = sorted(shell.programs().found.clone().into_iter());
        for (name, path) in found {
            if let Some(path) = path.or_else(|| host_program(shell, &name, None)) {
                print_line(shell, &[&path])?;
            }
        }
    }
    let mut status = 0;
    for &name in flags.operands {
        let is_known = if let Some(path) = flags.value(b'p') {
            if shell.state.files.policy().is_some() {
                return failed("the policy denies -p");
            }
            shell.programs().found.insert(name.to_vec(), Some(path.to_vec()));
            true
        } else if flags.has(b't') {
            print_remembered(shell, name, flags.operands.len() > 1)?
        } else if flags.has(b'd') {
            shell.programs().found.remove(name).is_some()
        } else {
            shell.programs().found.remove(name);
            !meanings(shell, name, None).is_empty()
        };
        if !is_known {
            shell.warn(format_args!("hash: {}: not found", show(name)));
            status = 1;
        }
    }
    Ok(status)
}

/// Gives `false` if the name has not been looked up.
fn print_remembered(shell: &mut Shell, name: &[u8], with_name: bool) -> Outcome<bool> {
    let Some(path) = shell.programs().found.get(name).cloned() else { return Ok(false) };
    let path = path.or_else(|| host_program(shell, name, None)).unwrap_or(name.to_vec());
    let label = if with_name { [name, b"\t"].concat() } else { Vec::new() };
    print_line(shell, &[&label, &path]).map(|_| true)
}
