//! Words after a command's name that nothing would read.

use super::naming::{inside_group, names};
use crate::cli::arguments::Arguments;
use crate::error::{Error, Result};
use crate::project::{Command, CommandId, Project};
use crate::runtime::{ExecutionContext, RuntimeChoice};
use std::sync::Arc;

/// Refuses the operands before `--` unless the command declares arguments or its script reads them.
pub fn check(
    project: &Project,
    id: CommandId,
    command: &Arc<Command>,
    arguments: &Arguments,
    runtime: RuntimeChoice<'_>,
) -> Result<()> {
    let Some(word) = arguments.operands.first().filter(|_| command.args.is_empty()) else {
        return Ok(());
    };
    let name = &command.name;
    let word = word.to_string_lossy();
    let refusal = || Error::new(format!("command `{name}` takes no arguments, but got `{word}`"));
    let all = || names(project, None).map(|(_, name)| name);
    if command.implementations.is_empty() && arguments.dashes_at == Some(0) {
        return Err(refusal());
    } else if arguments.dashes_at == Some(0) {
        return Ok(());
    }
    let by_force = format!("to pass it to the script, write `{name} -- {word}`");
    let below: Vec<_> = all().filter_map(|other| inside_group(name, other)).collect();
    if !below.is_empty() {
        let next_words = below.iter().filter_map(|rest| rest.split_whitespace().next());
        let error = Error::new(format!("command `{name}` has no subcommand `{word}`"));
        return Err(match crate::error::nearest(&word, next_words) {
            Some(near) => error.hint(format!("did you mean `{name} {near}`?")),
            None if command.implementations.is_empty() => error,
            None => error.hint(by_force),
        });
    }
    if command.implementations.is_empty() {
        return Err(refusal().suggest(&word, all()));
    }
    let file = &project.sources()[id.source];
    if ExecutionContext::for_command(file, Arc::clone(command), runtime)?.reads_arguments() {
        return Ok(());
    }
    let others = all().filter(|other| other != name && *other != word);
    Err(refusal().hint(by_force).suggest(&format!("{name} {word}"), others))
}
