//! Reads an unfinished command line against the flag table, with the parser that will run it.

use std::ffi::OsString;

use super::{Offer, commands};
use crate::cli::arguments::{Arguments, Reader, Unknown};
use crate::cli::table::{Action, Flag, GLOBAL_FLAGS, Subcommand, Takes};
use crate::cli::{ROOT, cmd};

/// `None` where the words so far make no sense.
pub fn offer(before: &[OsString], current: &str) -> Option<Offer> {
    let bare =
        || commands::offer(Arguments { operands: before.into(), ..Arguments::default() }, current);
    let Some((subcommand, rest)) = descend(before) else {
        return bare().filter(|_| !crate::cli::is_built_in(before));
    };
    if subcommand.name == cmd::SUBCOMMAND.name {
        return commands::offer(rest, current);
    }
    if let Action::Raw(_) = subcommand.action {
        return Some(operand(subcommand, rest.operands.len()));
    }
    let rows = [subcommand.flags, GLOBAL_FLAGS];
    let line = Line::read(&rest, &rows)?;
    let operands = &line.arguments.operands;
    Some(match line.place(current) {
        Position::Value(flag) => flag.takes.into(),
        Position::Flag => line.flags(),
        Position::Operand if subcommand.name == "help" => children(descend(operands)?.0),
        Position::Operand if subcommand.name == ROOT.name => match (children(subcommand), bare()) {
            (Offer::Words(mut words), Some(Offer::Words(commands))) => {
                let is_reachable = |(word, _): &(String, String)| ROOT.child(word).is_none();
                words.extend(commands.into_iter().filter(is_reachable));
                Offer::Words(words)
            }
            (built_in, _) => built_in,
        },
        Position::Operand if matches!(subcommand.action, Action::Group(_)) => children(subcommand),
        Position::Operand => operand(subcommand, operands.len()),
    })
}

/// The subcommand that the words lead to. What follows it is left unread, as operands.
fn descend(words: &[OsString]) -> Option<(&'static Subcommand, Arguments)> {
    let mut subcommand = &ROOT;
    let mut rest = Arguments { operands: words.into(), ..Arguments::default() };
    while let Action::Group(_) = subcommand.action {
        let mut reader = reader_of(&rest, rest.operands.len());
        let Ok(Some(word)) =
            reader.next_operand(&[subcommand.flags, GLOBAL_FLAGS], Unknown::SkipAsSwitch)
        else {
            break;
        };
        subcommand = subcommand.child(word.to_str()?)?;
        rest = reader.finish_raw();
    }
    Some((subcommand, rest))
}

/// Reads the first `count` of the unread words.
fn reader_of(rest: &Arguments, count: usize) -> Reader {
    let read = Arguments { flags: rest.flags.clone(), ..Arguments::default() };
    Reader::new(rest.operands[..count].to_vec(), read)
}

fn children(group: &Subcommand) -> Offer {
    Offer::Words(
        group.listed_children().map(|child| (child.name.into(), child.about.into())).collect(),
    )
}

/// What follows `count` operands. A list of choices is for the first alone.
fn operand(subcommand: &Subcommand, count: usize) -> Offer {
    match subcommand.operands {
        Takes::Nothing => Offer::NOTHING,
        takes if count == 0 || takes.placeholder().is_some_and(|names| names.contains("...")) => {
            takes.into()
        }
        _ => Offer::NOTHING,
    }
}

/// Splits `--flag=value`.
pub fn split_flag(word: &str) -> Option<(&str, &str)> {
    word.strip_prefix("--")?.split_once('=')
}

/// What the word at the cursor is.
pub enum Position<'a> {
    Flag,
    Value(Flag<'a>),
    Operand,
}

/// The words between a subcommand and the cursor.
pub struct Line<'a> {
    pub arguments: Arguments,
    flags: Vec<Flag<'a>>,
    /// The last word, if that is a flag which still lacks its value.
    open_flag: Option<Flag<'a>>,
}

impl<'a> Line<'a> {
    pub fn read(rest: &Arguments, rows: &[&[Flag<'a>]]) -> Option<Self> {
        let flags = rows.concat();
        let parse = |count| reader_of(rest, count).finish(rows, Unknown::SkipAsSwitch).ok();
        if let Some(arguments) = parse(rest.operands.len()) {
            return Some(Self { arguments, flags, open_flag: None });
        }
        let last = rest.operands.last()?.to_str()?;
        let open_flag = *flags.iter().find(|flag| match last.strip_prefix("--") {
            Some(long) => flag.long == long,
            None => flag.short == last.chars().last(),
        })?;
        Some(Self { arguments: parse(rest.operands.len() - 1)?, flags, open_flag: Some(open_flag) })
    }

    pub fn place(&self, current: &str) -> Position<'a> {
        let named = |(long, _)| self.flags.iter().find(|flag| flag.long == long).copied();
        match self.open_flag {
            Some(flag) => Position::Value(flag),
            None if self.arguments.dashes_at.is_some() || !current.starts_with('-') => {
                Position::Operand
            }
            None => split_flag(current).and_then(named).map_or(Position::Flag, Position::Value),
        }
    }

    pub fn flags(&self) -> Offer {
        Offer::Words(
            self.flags.iter().map(|flag| (format!("--{}", flag.long), flag.help.into())).collect(),
        )
    }
}
