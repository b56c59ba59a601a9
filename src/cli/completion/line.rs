//! Reads an unfinished command line against the flag table, with the parser that will run it.

use super::Offer;
use crate::cli::arguments::{Arguments, Reader, Unknown};
use crate::cli::table::Flag;

/// Reads the first `count` of the unread words.
pub fn reader_of(rest: &Arguments, count: usize) -> Reader {
    let read = Arguments { flags: rest.flags.clone(), ..Arguments::default() };
    Reader::new(rest.operands[..count].to_vec(), read)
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
