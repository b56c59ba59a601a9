//! Completes ivk's own subcommands, from the flag table.

use std::ffi::OsString;

use super::line::{Line, Position, reader_of};
use super::{Offer, commands};
use crate::cli::arguments::{Arguments, Unknown};
use crate::cli::table::{Action, GLOBAL_FLAGS, Subcommand, Takes};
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
