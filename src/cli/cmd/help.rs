//! Help for one of a project's commands, or for a group of them.

use super::naming::{Invocation, inside_group};
use super::own_flags;
use crate::cli::help::{Page, flag_usage};
use crate::compact_sort::CompactSort;
use crate::error::Result;
use crate::project::{Arg, Command, CommandId, Flag, ValueType};

/// In place of a page of flags, which would push the command's own off the screen.
const OUR_FLAGS: &str =
    "`ivk help cmd` lists ivk's own flags, such as --ivk-dry-run and --ivk-watch.";

pub fn show_group(invocation: &Invocation, prefix: &str) -> Result<u8> {
    let mut page =
        Page::new(&format!("The commands under '{prefix}'"), &format!("ivk cmd {prefix} COMMAND"));
    page.section("Commands:", subcommands(invocation, prefix));
    page.print_with_note(OUR_FLAGS)
}

pub fn show_command(invocation: &Invocation, id: CommandId, command: &Command) -> Result<u8> {
    let name = &command.name;
    let file = invocation.project.sources()[id.source].path.display();
    let description =
        command.description.as_ref().map_or(String::new(), |text| format!("{text}\n\n"));
    let flags = if command.passthrough { "" } else { "[flags]" };
    let mut page = Page::new(
        &format!("{description}Run the '{name}' command from {file}"),
        &joined(["ivk cmd", name, &operands(command), flags]),
    );
    let args = command.args.iter().map(|arg| (arg.name.clone(), describe_arg(arg)));
    page.section("Arguments:", args);
    let rows = own_flags(command);
    let flags = rows.iter().map(flag_usage).zip(command.flags.iter().map(describe_flag));
    page.section("Flags:", flags);
    let bare = |name: String| (name, String::new());
    page.section("Aliases:", command.aliases.iter().cloned().map(bare));
    page.section("Needs:", command.needs.iter().map(ToString::to_string).map(bare));
    page.section("Steps:", command.steps.iter().map(ToString::to_string).map(bare));
    page.section("Commands:", subcommands(invocation, name));
    page.print_with_note(OUR_FLAGS)
}

/// What may follow the command's name, other than flags.
pub fn operands(command: &Command) -> String {
    match &command.args[..] {
        [] if command.passthrough => "[word]...".into(),
        args => Arg::usage(args),
    }
}

/// Those that are not empty, with a blank between.
pub fn joined<'a>(parts: impl IntoIterator<Item = &'a str>) -> String {
    parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(" ")
}

fn presence(is_required: bool, default: Option<&str>) -> Option<String> {
    is_required.then(|| "(required)".into()).or_else(|| Some(format!("(default: {:?})", default?)))
}

fn choices(choices: &[String]) -> String {
    if choices.is_empty() { String::new() } else { format!("(one of: {})", choices.join(", ")) }
}

fn describe_flag(flag: &Flag) -> String {
    let status = presence(flag.required, flag.default_value.as_deref()).unwrap_or_default();
    joined([&*flag.description, &choices(&flag.choices), &status])
}

fn describe_arg(arg: &Arg) -> String {
    let status = presence(arg.required, arg.default_value.as_deref());
    let kind = (arg.kind != ValueType::String).then(|| format!("[{}]", arg.kind.name()));
    joined([
        status.as_deref().unwrap_or("(optional)"),
        kind.as_deref().unwrap_or_default(),
        if arg.variadic { "(variadic)" } else { "" },
        &choices(&arg.choices),
        if arg.description.is_empty() { "" } else { "-" },
        &arg.description,
    ])
}

fn subcommands(invocation: &Invocation, prefix: &str) -> Vec<(String, String)> {
    let row = |(id, name)| {
        Some((
            inside_group(prefix, name)?.into(),
            invocation.project.command(id).description.unwrap_or_default(),
        ))
    };
    let mut rows: Vec<_> = invocation.commands().filter_map(row).collect();
    rows.compact_sort();
    rows
}
