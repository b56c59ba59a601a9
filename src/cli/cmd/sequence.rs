//! Reads the words of a line whose first command is known: its flags and arguments, and then those
//! of each further command.

use super::naming::{self, Named, Naming};
use super::{FLAGS, own_flags, surplus};
use crate::cli::arguments::{Arguments, Reader, Unknown};
use crate::cli::table::GLOBAL_FLAGS;
use crate::error::{Error, Result};
use crate::project::{CommandId, Project};
use crate::run::Root;
use std::ffi::OsString;

/// The words that belong to one command.
pub struct Segment {
    /// Several for `@*`.
    pub commands: Vec<Named>,
    /// Its operands begin with the name.
    pub arguments: Arguments,
    /// The words from the next command's name on.
    rest: Vec<OsString>,
}

impl Segment {
    pub fn has_more(&self) -> bool {
        !self.rest.is_empty()
    }
}

/// Reads `given` up to where the next command starts.
pub fn first(project: &Project, given: &Arguments, naming: &Naming) -> Result<Segment> {
    let mut whole: Option<Segment> = None;
    for id in naming.ids() {
        let mut segment = read(project, given, naming, id)?;
        match &mut whole {
            None => whole = Some(segment),
            Some(whole) if whole.rest == segment.rest => {
                segment.commands[0].root.runs_beside_previous = true;
                whole.commands.append(&mut segment.commands);
            }
            Some(_) => {
                return Err(Error::new("the projects differ on where the next command starts")
                    .hint("put `+` between commands"));
            }
        }
    }
    whole.ok_or_else(|| Error::new("a command's name is missing"))
}

/// Adds the commands that follow, and their share of ivk's own flags.
pub fn finish(project: &Project, line: &mut Segment, mut source: Option<usize>) -> Result<()> {
    while !line.rest.is_empty() {
        let given = Arguments { operands: std::mem::take(&mut line.rest), ..Arguments::default() };
        let naming = next_naming(project, &leading_words(&given)?, source)?;
        if let Some(group) = &naming.group {
            return Err(Error::new(format!("`{group}` is a group of commands: name one of them")));
        }
        source = naming.source;
        let mut segment = first(project, &given, &naming)?;
        if segment.arguments.value("ivk-from").is_some() && naming.source.is_none() {
            return Err(Error::new("among several commands, put `@SOURCE` before the name"));
        }
        line.commands.append(&mut segment.commands);
        line.arguments.flags.append(&mut segment.arguments.flags);
        line.rest = segment.rest;
    }
    Ok(())
}

/// In `@core lint test`, the second command is that of `core` too, if `core` has it.
fn next_naming(project: &Project, words: &Arguments, source: Option<usize>) -> Result<Naming> {
    let in_same_source = source.filter(|_| words.value("ivk-from").is_none()).and_then(|source| {
        let mut words = words.clone();
        words.operands.first().filter(|first| !first.as_encoded_bytes().starts_with(b"@"))?;
        words.flags.push(("ivk-from".into(), project.sources()[source].source.clone().into()));
        naming::name(project, &words).ok()
    });
    in_same_source.map_or_else(|| naming::name(project, words), Ok)
}

fn read(project: &Project, given: &Arguments, naming: &Naming, id: CommandId) -> Result<Segment> {
    let mut root = Root::of(project, id);
    let command = std::sync::Arc::clone(&root.command);
    let own = own_flags(&command);
    let mut reader = Reader::over(given);
    let mut rest = Vec::new();
    let mut arguments = loop {
        let position = reader.arguments.operands.len().checked_sub(naming.words);
        if command.passthrough && naming.words > 0 && position.is_some() {
            break reader.finish_raw();
        }
        // Before the name, a letter that both have is ivk's.
        let rows = match position {
            None => [FLAGS, GLOBAL_FLAGS, &own],
            Some(_) => [&own, FLAGS, GLOBAL_FLAGS],
        };
        let Some(word) = reader.next_operand(&rows, Unknown::Refuse)? else {
            break reader.arguments;
        };
        if let Some(position) = position.filter(|_| reader.arguments.dashes_at.is_none()) {
            if word == "+" && reader.peek().is_some_and(may_be_name) {
                rest = reader.remaining();
            } else if surplus::is_beyond_arguments(project, &root, position) {
                let words = [vec![word.clone()], reader.remaining()].concat();
                rest = Some(words)
                    .filter(|words| names_command(project, words, naming))
                    .unwrap_or_default();
            }
            if !rest.is_empty() {
                break reader.arguments;
            }
        }
        reader.arguments.operands.push(word);
    };
    let is_own = |(name, _): &mut (String, OsString)| own.iter().any(|flag| flag.long == name);
    root.flags = arguments.flags.extract_if(.., is_own).collect();
    root.args = arguments.operands.iter().skip(naming.words).cloned().collect();
    let has_dashes = arguments.dashes_at.is_some_and(|at| at <= naming.words);
    Ok(Segment { commands: vec![Named { root, has_dashes }], arguments, rest })
}

/// So that `sum 1 + 2` stays one command.
fn may_be_name(word: OsString) -> bool {
    matches!(word.as_encoded_bytes(), [b'@' | b'a'..=b'z' | b'A'..=b'Z', ..] | [b'-', b'-', _, ..])
}

fn names_command(project: &Project, words: &[OsString], before: &Naming) -> bool {
    let first = words[0].to_string_lossy();
    let operands = words.iter().take_while(|word| !word.as_encoded_bytes().starts_with(b"-"));
    let leading = Arguments { operands: operands.cloned().collect(), ..Arguments::default() };
    first.starts_with('@')
        || project.find(&first).next().is_some()
        || next_naming(project, &leading, before.source).is_ok_and(|naming| naming.id.is_some())
}

/// ivk's flags before the first operand, and the operands up to the next flag.
pub fn leading_words(given: &Arguments) -> Result<Arguments> {
    let mut reader = Reader::over(given);
    let first = reader.next_operand(&[FLAGS, GLOBAL_FLAGS], Unknown::Refuse)?;
    let is_operand = |word: &OsString| !word.as_encoded_bytes().starts_with(b"-");
    let more = reader.remaining().into_iter().take_while(is_operand);
    reader.arguments.operands.extend(first.into_iter().chain(more));
    Ok(reader.arguments)
}
