//! Words after a command's name that nothing would read.

use super::naming::Named;
use super::naming::{all_names, inside_group, names};
use crate::error::{Error, Result, nearest};
use crate::project::Project;
use crate::project::names::VARIABLE;
use crate::run::Root;
use crate::runtime::{ExecutionContext, RuntimeChoice};
use crate::shell::Reads;
use std::sync::Arc;

/// The rest of each name that begins with the command's. Another project's commands do not count.
pub fn subcommands<'a>(project: &'a Project, root: &'a Root) -> impl Iterator<Item = &'a str> {
    let own = root.id.source;
    let is_near = move |source: usize| {
        source == own || !project.is_subproject(source) && !project.is_subproject(own)
    };
    let near = all_names(project, None).filter(move |(id, _)| is_near(id.source));
    near.filter_map(|(_, name)| inside_group(&root.command.name, name))
}

/// Whether the word at this position after the name may name the next command.
pub fn is_beyond_arguments(project: &Project, root: &Root, position: usize) -> bool {
    match root.command.args.last() {
        Some(last) => !last.variadic && position == root.command.args.len(),
        None => {
            position == 0
                && !root.takes_words(project)
                && subcommands(project, root).next().is_none()
        }
    }
}

/// Refuses the words before `--` unless the command declares arguments or its script reads them.
pub fn check(project: &Project, named: &Named, runtime: RuntimeChoice<'_>) -> Result<()> {
    let root = &named.root;
    let command = &root.command;
    let Some(word) = root.args.first().filter(|_| command.args.is_empty()) else { return Ok(()) };
    if named.has_dashes && command.has_script() {
        return Ok(());
    }
    let name = &command.name;
    let word = word.to_string_lossy();
    let with_way_out = |error: Error| match command.has_script() {
        true if command.passthrough => error.hint("its script never reads \"$@\""),
        _ if word.split_once('=').is_some_and(|(name, _)| VARIABLE.fits(name)) => {
            error.hint(format!("to set a variable, write `-E {word}`"))
        }
        true => error.hint(format!("to pass it to the script, write `{name} -- {word}`")),
        false => error,
    };
    let below: Vec<_> = subcommands(project, root).collect();
    if !below.is_empty() && !command.passthrough {
        let next_words = below.iter().filter_map(|rest| rest.split_whitespace().next());
        let error = Error::new(format!("command `{name}` has no subcommand `{word}`"));
        return Err(match nearest(&word, next_words) {
            Some(near) => error.hint(format!("did you mean `{name} {near}`?")),
            None => with_way_out(error),
        });
    }
    let file = &project.sources()[root.id.source];
    let context = match command.has_script() {
        true => ExecutionContext::for_command(file, Arc::clone(command), runtime)?,
        false => ExecutionContext::without_script(file, command),
    };
    let is_command = || project.find(&word).any(|id| id != root.id);
    match context.reads_arguments() {
        Reads::Perhaps if !command.passthrough && is_command() => {
            return Err(Error::new(format!(
                "`{word}` may be the next command, or an argument of `{name}`"
            ))
            .hint(format!("write `{name} + {word}` to run it, or `{name} -- {word}` to pass it")));
        }
        Reads::Perhaps | Reads::Surely => return Ok(()),
        Reads::Never => {}
    }
    let error = Error::new(format!("command `{name}` takes no arguments, but got `{word}`"));
    let others = || names(project, None).map(|(_, other)| other).filter(|other| other != name);
    Err(with_way_out(error).suggest(&format!("{name} {word}"), others()).suggest(&word, others()))
}
