//! Completes what follows `ivk cmd`: sources, the words of commands' names, and their own flags.

use crate::cli::cmd::sequence;
use std::collections::BTreeMap;

use super::Offer;
use super::line::{Line, Position};
use crate::cli::arguments::Arguments;
use crate::cli::cmd::naming::{self, Naming};
use crate::cli::cmd::{FLAGS, own_flags};
use crate::cli::table::GLOBAL_FLAGS;
use crate::project::{Command, CommandId, Project, ValueType};

pub fn offer(rest: Arguments, current: &str) -> Option<Offer> {
    let rest = last_command(rest);
    let whole = Line::read(&rest, &[FLAGS, GLOBAL_FLAGS]).map(|line| line.arguments);
    let first_reading = whole.or_else(|| sequence::leading_words(&rest).ok())?;
    let directory = crate::cli::enter_directory(&first_reading).ok()?;
    // A mistake in one file is no reason to stop completing the commands of the others.
    let config = crate::cli::load_config(&first_reading).unwrap_or_default();
    let project = Project::survey(&directory, &config);
    let offer = offer_in(&project, &rest, &first_reading, current);
    // The process is about to end, and a large project takes a while to free.
    std::mem::forget(project);
    offer
}

/// Leaves out the commands before the last `+`.
fn last_command(mut rest: Arguments) -> Arguments {
    let before_dashes = rest.operands.split(|word| word == "--").next().unwrap_or_default();
    if let Some(plus) = before_dashes.iter().rposition(|word| word == "+") {
        rest.operands.drain(..=plus);
    }
    rest
}

fn offer_in(
    project: &Project,
    rest: &Arguments,
    first_reading: &Arguments,
    current: &str,
) -> Option<Offer> {
    let leading = || naming::name(project, &sequence::leading_words(rest).ok()?).ok();
    let naming = naming::name(project, first_reading).ok().or_else(leading);
    let command = naming.as_ref().and_then(|naming| naming.id).map(|id| project.command(id));
    if command.as_ref().is_some_and(|command| command.passthrough && command.args.is_empty()) {
        return Some(Offer::Files);
    }
    let own = command.as_ref().map(own_flags).unwrap_or_default();
    let line = Line::read(rest, &[&own, FLAGS, GLOBAL_FLAGS])?;
    Some(match line.place(current) {
        Position::Flag => line.flags(),
        Position::Value(flag) if flag.long == "ivk-from" => Offer::Words(sources(project, "")),
        Position::Value(row) => match command
            .iter()
            .flat_map(|command| &command.flags)
            .find(|flag| flag.name == row.long)
        {
            Some(flag) if flag.kind != ValueType::Bool => {
                value(flag.kind, flag.validation.as_deref(), &flag.choices)
            }
            _ => row.takes.into(),
        },
        Position::Operand => operand(project, &naming?, command.as_ref(), &line.arguments, current),
    })
}

fn operand(
    project: &Project,
    naming: &Naming,
    command: Option<&Command>,
    given: &Arguments,
    current: &str,
) -> Offer {
    let position = given.operands.len().saturating_sub(naming.words);
    let mut words = Vec::new();
    if position == 0 && given.dashes_at.is_none_or(|at| at == 0) {
        let prefix = command.map(|command| &command.name).or(naming.group.as_ref());
        words = next_words(project, naming.source, prefix.map(String::as_str), current);
    }
    if naming.words == 0
        && naming.source.is_none()
        && (project.sources().len() > 1 || !current.is_empty())
    {
        words.extend(sources(project, "@"));
    }
    match command.filter(|_| words.is_empty()).map(|command| &command.args) {
        None => Offer::Words(words),
        Some(args) if args.is_empty() => Offer::Files,
        Some(args) => match args.get(position).or(args.last().filter(|last| last.variadic)) {
            Some(arg) => value(arg.kind, arg.validation.as_deref(), &arg.choices),
            None => Offer::NOTHING,
        },
    }
}

/// The words that continue a name after `prefix`. One that ends a name has that command's description.
fn next_words(
    project: &Project,
    source: Option<usize>,
    prefix: Option<&str>,
    typed: &str,
) -> Vec<(String, String)> {
    let mut found = BTreeMap::<&str, Vec<CommandId>>::new();
    // An alias is offered once it is being typed, so that no command is listed twice at first.
    let files = project.sources().iter().enumerate();
    let files =
        files.filter(|&(other, _)| !typed.is_empty() && source.is_none_or(|it| it == other));
    let aliases = files.flat_map(|(source, file)| {
        let shown = file.aliases().filter(|&(_, index)| !file.is_hidden(index));
        shown.map(move |(alias, index)| (CommandId { source, index }, alias))
    });
    for (id, name) in naming::names(project, source).chain(aliases) {
        if source.is_none() && project.has_subprojects() && !project.find(name).any(|it| it == id) {
            continue;
        }
        let rest = prefix.map_or(Some(name), |prefix| naming::inside_group(prefix, name));
        if let Some(rest) = rest.filter(|rest| rest.starts_with(typed)) {
            let word = rest.split_once(' ').map_or(rest, |(word, _)| word);
            found.entry(word).or_default().extend((word == rest).then_some(id));
        }
    }
    let describe = |ids: &[CommandId]| match *ids {
        [] => String::new(),
        [id] => project.sources()[id.source].description(id.index).unwrap_or_default().into(),
        _ => format!("In {} sources: put @SOURCE first", ids.len()),
    };
    found.into_iter().map(|(word, ids)| (word.into(), describe(&ids))).collect()
}

fn sources(project: &Project, mark: &str) -> Vec<(String, String)> {
    project.sources().iter().map(|file| (format!("{mark}{}", file.source), String::new())).collect()
}

/// A string is often a path, unless its validation lists what it can be, as in `^(dev|prod)$`.
fn value(kind: ValueType, validation: Option<&str>, choices: &[String]) -> Offer {
    if !choices.is_empty() {
        return Offer::plain(choices.iter().map(String::as_str));
    }
    let list = validation.and_then(|pattern| pattern.strip_prefix("^(")?.strip_suffix(")$"));
    let list = list.map(|list| list.strip_prefix("?:").unwrap_or(list));
    let is_literal = |list: &&str| list.chars().all(|c| c.is_alphanumeric() || "|_-".contains(c));
    match list.filter(is_literal) {
        Some(list) => Offer::plain(list.split('|').filter(|word| !word.is_empty())),
        None if kind == ValueType::String => Offer::Files,
        None => Offer::NOTHING,
    }
}
