//! Help for one of a project's commands, or for a group of them.

use super::naming::{Invocation, inside_group};
use super::{FLAGS, own_flags};
use crate::cli::help::{Page, flag_usage};
use crate::error::Result;
use crate::project::{Arg, Command, CommandId, ValueType};

pub fn show_group(invocation: &Invocation, prefix: &str) -> Result<u8> {
    let mut page =
        Page::new(&format!("The commands under '{prefix}'"), &format!("ivk cmd {prefix} COMMAND"));
    page.section("Commands:", subcommands(invocation, prefix));
    page.print()
}

pub fn show_command(invocation: &Invocation, id: CommandId, command: &Command) -> Result<u8> {
    let (name, file) = (&command.name, invocation.project.sources()[id.source].path.display());
    let description =
        command.description.as_ref().map_or(String::new(), |text| format!("{text}\n\n"));
    let usage = format!("ivk cmd {name} {}", Arg::usage(&command.args));
    let mut page = Page::new(
        &format!("{description}Run the '{name}' command from {file}"),
        &format!("{} [flags]", usage.trim_end()),
    );
    page.section(
        "Arguments:",
        command.args.iter().map(|arg| (arg.name.clone(), describe_arg(arg))),
    );
    let own = own_flags(command);
    page.section(
        "Flags:",
        own.iter().zip(&command.flags).map(|(row, flag)| {
            let status = presence(flag.required, flag.default_value.as_deref());
            (
                flag_usage(row),
                status.map_or(flag.description.clone(), |status| {
                    format!("{} {status}", flag.description)
                }),
            )
        }),
    );
    page.section("Needs:", command.needs.iter().map(|need| (need.to_string(), String::new())));
    page.section("Steps:", command.steps.iter().map(|step| (step.to_string(), String::new())));
    page.section("Commands:", subcommands(invocation, name));
    let mut ours = FLAGS.to_vec();
    ours.iter_mut().for_each(|row| {
        row.short = row.short.filter(|&letter| own.iter().all(|flag| flag.short != Some(letter)))
    });
    page.flags("Runner flags:", &ours);
    page.print()
}

fn presence(is_required: bool, default: Option<&str>) -> Option<String> {
    is_required.then(|| "(required)".into()).or_else(|| Some(format!("(default: {:?})", default?)))
}

fn describe_arg(arg: &Arg) -> String {
    let status =
        presence(arg.required, arg.default_value.as_deref()).unwrap_or_else(|| "(optional)".into());
    let kind = if arg.kind == ValueType::String {
        String::new()
    } else {
        format!(" [{}]", arg.kind.name())
    };
    format!("{status}{kind}{} - {}", if arg.variadic { " (variadic)" } else { "" }, arg.description)
}

fn subcommands(invocation: &Invocation, prefix: &str) -> Vec<(String, String)> {
    let row = |(id, name)| {
        Some((
            inside_group(prefix, name)?.into(),
            invocation.project.command(id).description.unwrap_or_default(),
        ))
    };
    let mut rows: Vec<_> = invocation.commands().filter_map(row).collect();
    rows.sort();
    rows
}
