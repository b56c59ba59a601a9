//! `ivk cmd` alone: every command, by source and category.

use super::naming::{Invocation, with_diagnostics};
use crate::cli::output::{self, print};
use crate::error::{Error, Result};
use crate::project::{Command, Invowkfile, Os, RuntimeConfig};
use crate::runtime::{Registry, RuntimeChoice};
use crate::tui::{Palette, Role};
use serde_json::{Value, json};
use std::collections::HashMap;
use std::fmt::{self, Write};

pub const NO_PROJECT_HINT: &str = "no invowkfile.cue is here or above; `ivk init` makes one";

struct Entry<'a> {
    registry: &'a Registry,
    file: &'a Invowkfile,
    command: Command,
    is_ambiguous: bool,
}

/// Lists the commands whose names begin with `prefix`.
pub fn show(invocation: &Invocation, prefix: &str) -> Result<u8> {
    let project = &invocation.project;
    let registry = &Registry::standard(&invocation.config);
    let mut counts = HashMap::<&str, usize>::new();
    project
        .sources()
        .iter()
        .flat_map(|file| file.names())
        .for_each(|name| *counts.entry(name).or_default() += 1);
    let entry = |(id, name): (crate::project::CommandId, _)| Entry {
        registry,
        file: &project.sources()[id.source],
        command: project.command(id),
        is_ambiguous: counts[name] > 1,
    };
    let entries: Vec<_> =
        invocation.commands().filter(|(_, name)| name.starts_with(prefix)).map(entry).collect();
    if entries.is_empty() {
        return Err(with_diagnostics(
            project,
            Error::new("no commands found").hint(NO_PROJECT_HINT),
        ));
    }
    let mut entries: Vec<_> = entries.iter().collect();
    entries.sort_by_key(|Entry { file, command, .. }| {
        (file.source != "invowkfile", &file.source, &command.category, &command.name)
    });
    let choice = RuntimeChoice::configured(&invocation.config);
    let mut text = String::new();
    let _ = if invocation.arguments.is_on("ivk-json") {
        let commands: Vec<_> = entries.iter().map(|entry| entry.to_json(choice)).collect();
        writeln!(text, "{:#}", json!({ "commands": commands }))
    } else {
        write_page(&mut text, invocation, &entries, choice)
    };
    print(text)?;
    report_diagnostics(invocation);
    Ok(0)
}

pub fn report_diagnostics(invocation: &Invocation) {
    let diagnostics = invocation.project.diagnostics();
    if invocation.is_verbose() {
        let palette = output::stderr_palette();
        diagnostics.iter().for_each(|diagnostic| {
            output::eprint(output::render(&diagnostic.error, Role::Warning, palette))
        });
    } else if !diagnostics.is_empty() {
        output::warn(format!(
            "{} file(s) had issues and were skipped; `ivk validate` says why",
            diagnostics.len()
        ));
    }
}

fn write_page(
    out: &mut String,
    invocation: &Invocation,
    entries: &[&Entry<'_>],
    choice: RuntimeChoice<'_>,
) -> fmt::Result {
    let palette = output::stdout_palette();
    if invocation.is_verbose() {
        let sources = invocation.project.sources();
        let modules = sources.iter().filter(|file| file.is_module).count();
        let ambiguous = entries.iter().filter(|entry| entry.is_ambiguous).count();
        writeln!(out, "{}", palette.paint(Role::Heading, "Discovery Sources"))?;
        writeln!(out, "  Sources: {} invowkfile(s), {modules} module(s)", sources.len() - modules)?;
        writeln!(out, "  Commands: {} total ({ambiguous} ambiguous)\n", entries.len())?;
    }
    writeln!(out, "{}", palette.paint(Role::Heading, "Available Commands"))?;
    writeln!(out, "  {}\n", palette.paint(Role::Muted, "(* = default runtime)"))?;
    for source in entries.chunk_by(|one, other| one.file.source == other.file.source) {
        let name = &source[0].file.source;
        let ending = if name == "invowkfile" { "" } else { ".invowkmod" };
        writeln!(out, "{}", palette.paint(Role::Heading, format_args!("From {name}{ending}:")))?;
        for group in source.chunk_by(|one, other| one.command.category == other.command.category) {
            if let Some(category) = &group[0].command.category {
                writeln!(out, "  {}", palette.paint(Role::Accent, format_args!("[{category}]")))?;
            }
            group.iter().try_for_each(|entry| entry.write(out, choice, palette))?;
        }
        writeln!(out)?;
    }
    Ok(())
}

impl Entry<'_> {
    /// The runtimes on this host, each with whether it is the one that would run.
    fn runtimes(&self, choice: RuntimeChoice<'_>) -> impl Iterator<Item = (&RuntimeConfig, bool)> {
        let chosen = self.registry.select(&self.command, choice).ok().map(|(_, runtime)| runtime);
        RuntimeChoice::offers(&self.command).map(move |(_, runtime)| {
            (runtime, chosen.is_some_and(|chosen| std::ptr::eq(chosen, runtime)))
        })
    }

    fn write(&self, out: &mut String, choice: RuntimeChoice<'_>, palette: Palette) -> fmt::Result {
        let command = &self.command;
        let indent = if command.category.is_some() { "    " } else { "  " };
        write!(out, "{indent}{}", palette.paint(Role::Name, &command.name))?;
        if let Some(description) = &command.description {
            write!(out, " - {description}")?;
        }
        if self.is_ambiguous {
            write!(
                out,
                " {}",
                palette.paint(Role::Warning, format_args!("(@{})", self.file.source))
            )?;
        }
        let mut details = String::new();
        for (runtime, is_chosen) in self.runtimes(choice) {
            details.extend([
                if details.is_empty() { "[" } else { ", " },
                &runtime.name,
                if is_chosen { "*" } else { "" },
            ]);
        }
        details += if details.is_empty() { "(" } else { "] (" };
        for (index, os) in command.platforms().enumerate() {
            details.extend([if index == 0 { "" } else { ", " }, os.name()]);
        }
        writeln!(out, " {}", palette.paint(Role::Muted, details + ")"))
    }

    fn to_json(&self, choice: RuntimeChoice<'_>) -> Value {
        let command = &self.command;
        let flags = command.flags.iter().map(|flag| {
            json!({"name": flag.name, "short": flag.short, "description": flag.description, "type": flag.kind.name(),
                "required": flag.required, "default": flag.default_value})
        });
        let args = command.args.iter().map(|arg| {
            json!({"name": arg.name, "description": arg.description, "type": arg.kind.name(),
                "required": arg.required, "default": arg.default_value, "variadic": arg.variadic})
        });
        json!({
            "name": command.name,
            "source": self.file.source,
            "file": self.file.path.to_string_lossy(),
            "description": command.description,
            "category": command.category,
            "ambiguous": self.is_ambiguous,
            "runtimes": self.runtimes(choice).map(|(runtime, _)| runtime.name.as_str()).collect::<Value>(),
            "default_runtime": self.runtimes(choice).find_map(|(runtime, is_chosen)| is_chosen.then_some(&runtime.name)),
            "platforms": command.platforms().map(Os::name).collect::<Value>(),
            "needs": command.needs,
            "flags": flags.collect::<Value>(),
            "args": args.collect::<Value>(),
        })
    }
}
