//! `caller` and `compgen`, with which a script looks at itself.

use super::flags::Flags;
use super::{Outcome, Words, failed, misused, number, print_line};
use crate::shell::state::names::sorted;
use crate::shell::state::variables::{Attributes, PATH};
use crate::shell::state::{Shell, show};
use crate::shell::syntax::{Parser, reserved_words};
use crate::sys::fs::{Follow, base_name};

/// Prints the line and file of a call and, given its depth, the function that made it.
pub fn caller(shell: &mut Shell, words: Words<'_>) -> Outcome {
    let depth = words.first().map(|word| number(word)).transpose()?;
    let mut frames = shell.frames.iter().rev().skip(depth.unwrap_or(0) as usize);
    let Some(call) = frames.next() else { return Ok(1) };
    let name = |id: crate::shell::syntax::CommandId| shell.commands.name(id.0);
    let (function, file) = match frames.next() {
        Some(frame) => (frame.function.map_or(&b"source"[..], name), name(frame.file)),
        None => (&b"main"[..], name(shell.file)),
    };
    let file = if file.is_empty() { &shell.run.name } else { file };
    let line = call.called_from_line.to_string();
    match depth {
        Some(_) => print_line(shell, &[line.as_bytes(), b" ", function, b" ", file]),
        None => print_line(shell, &[line.as_bytes(), b" ", file]),
    }
}

/// The options of `compgen` that are short for an action.
const ACTIONS: [(u8, &str); 8] = [
    (b'a', "alias"),
    (b'b', "builtin"),
    (b'c', "command"),
    (b'd', "directory"),
    (b'e', "export"),
    (b'f', "file"),
    (b'k', "keyword"),
    (b'v', "variable"),
];

/// Lists the paths that a pattern matches, and the names or words that begin with the operand.
pub fn compgen(shell: &mut Shell, words: Words<'_>) -> Outcome {
    let flags = Flags::parse(words, "abcdefkvA:G:W:P:S:")?;
    let start = flags.operands.first().copied().unwrap_or_default();
    let lettered = ACTIONS.iter().filter(|(letter, _)| flags.has(*letter));
    let mut names = Vec::new();
    for action in lettered.map(|(_, action)| action.as_bytes()).chain(flags.values(b'A')) {
        names.extend(candidates(shell, action, start)?);
    }
    if let Some(list) = flags.value(b'W') {
        let Some(elements) = Parser::array_literal(&[b"(", list, b"\n)"].concat(), shell) else {
            return failed(format!("`{}` is not a list of words", show(list)));
        };
        let entries = shell.expand_elements(&elements)?;
        names.extend(entries.iter().filter_map(|entry| entry.value.text().map(Vec::from)));
    }
    names.retain(|name| name.starts_with(start));
    if let Some(pattern) = flags.value(b'G') {
        let itself = || {
            shell
                .files()
                .status(pattern, Follow::No)
                .map(|_| pattern.to_vec())
                .into_iter()
                .collect()
        };
        names.extend(shell.paths_matching(pattern).unwrap_or_else(itself));
    }
    let [prefix, suffix] = [b'P', b'S'].map(|letter| flags.value(letter).unwrap_or_default());
    names.iter().try_for_each(|name| print_line(shell, &[prefix, name, suffix]).map(drop))?;
    Ok(names.is_empty().into())
}

fn candidates(shell: &Shell, action: &[u8], start: &[u8]) -> Outcome<Vec<Vec<u8>>> {
    Ok(match action {
        b"alias" => shell.state.definitions.aliases.keys().cloned().collect(),
        b"builtin" => super::BUILTINS.iter().map(|builtin| builtin.name.into()).collect(),
        b"keyword" => reserved_words().map(Vec::from).collect(),
        b"function" => shell.function_names().into_iter().map(Vec::from).collect(),
        b"variable" => variables(shell, false),
        b"export" => variables(shell, true),
        b"file" => paths_beginning(shell, start),
        b"directory" => {
            let is_directory = |path: &Vec<u8>| {
                shell.files().status(path, Follow::Yes).is_ok_and(|status| status.is_directory())
            };
            paths_beginning(shell, start).into_iter().filter(is_directory).collect()
        }
        b"command" => {
            let mut names = Vec::new();
            for kind in ["alias", "keyword", "function", "builtin"] {
                names.extend(candidates(shell, kind.as_bytes(), start)?);
            }
            for directory in
                crate::sys::fs::split_search_path(&shell.text(PATH).unwrap_or_default())
            {
                let paths = paths_beginning(shell, &[directory, b"/", start].concat());
                let programs =
                    paths.iter().filter(|path| !shell.files().all_programs(path, None).is_empty());
                names.extend(programs.map(|path| base_name(path).to_vec()));
            }
            names
        }
        _ => return misused(format!("unknown action `{}`", show(action))),
    })
}

fn paths_beginning(shell: &Shell, start: &[u8]) -> Vec<Vec<u8>> {
    let directory = &start[..start.iter().rposition(|&byte| byte == b'/').map_or(0, |at| at + 1)];
    let entries = shell.files().read_directory(if directory.is_empty() { b"." } else { directory });
    let paths =
        entries.unwrap_or_default().into_iter().map(|entry| [directory, &entry.name].concat());
    sorted(paths.filter(|path| path.starts_with(start)))
}

fn variables(shell: &Shell, only_exported: bool) -> Vec<Vec<u8>> {
    let listed = shell.sorted_variables().into_iter().filter(|&slot| {
        let variable = shell.variables.get(slot);
        variable.value.is_set() && (!only_exported || variable.attributes.has(Attributes::EXPORTED))
    });
    listed.map(|slot| shell.variables.name(slot).to_vec()).collect()
}
