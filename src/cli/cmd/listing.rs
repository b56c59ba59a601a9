//! `ivk cmd` alone: every command, by source and category.

use super::help::{joined, operands};
use super::naming::{Invocation, NO_PROJECT_HINT, with_diagnostics};
use crate::cli::columns::Columns;
use crate::cli::output::{self, print};
use crate::error::{Error, Result};
use crate::project::module::SUFFIX;
use crate::project::{Command, Invowkfile, Os, Project, ROOT_SOURCE, RuntimeConfig, RuntimeType};
use crate::runtime::{Registry, RuntimeChoice};
use crate::tui::{Palette, Role, text};
use serde_json::{Value, json};
use std::collections::HashMap;
use std::fmt::{self, Write};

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
        (file.source != ROOT_SOURCE, &file.source, &command.category, &command.name)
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
    // That is the state of every new clone, and one command ends it.
    let awaits_sync =
        diagnostics.iter().all(|it| it.code == crate::project::Diagnostic::NOT_SYNCED);
    if invocation.is_verbose() || awaits_sync {
        let palette = output::stderr_palette();
        diagnostics.iter().for_each(|diagnostic| {
            output::eprint(output::render(&diagnostic.error, Role::Warning, palette))
        });
    } else {
        output::warn(format!(
            "{} file(s) had issues and were skipped; `ivk validate` says why",
            diagnostics.len()
        ));
    }
}

/// `@*` would pass in silence over what a mistyped glob was meant to find.
pub fn warn_of_unmatched_projects(project: &Project) {
    for unmatched in project.diagnostics().iter().filter(|it| it.code == "projects_unmatched") {
        output::eprint(output::render(&unmatched.error, Role::Warning, output::stderr_palette()));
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
    let platforms_tell = platforms_tell(entries);
    let rows: Vec<_> =
        entries.iter().map(|entry| entry.row(choice, platforms_tell, palette)).collect();
    let columns = Columns::new(rows.iter().map(|(name, _)| text::width(name)));
    writeln!(out, "{}", palette.paint(Role::Heading, "Available Commands"))?;
    if entries.iter().any(|entry| RuntimeChoice::offers(&entry.command).nth(1).is_some()) {
        writeln!(out, "  {}", palette.paint(Role::Muted, "(* = default runtime)"))?;
    }
    let has_other_sources = entries.iter().any(|entry| entry.file.source != ROOT_SOURCE);
    let mut previous: Option<&Entry<'_>> = None;
    for (&entry, (name, description)) in entries.iter().zip(rows) {
        let Entry { file, command, .. } = entry;
        let in_same_source = previous.replace(entry).filter(|it| it.file.source == file.source);
        if in_same_source.is_none() {
            writeln!(out)?;
        }
        if in_same_source.is_none() && has_other_sources {
            let ending = if file.is_module { SUFFIX } else { "" };
            let heading = format_args!("From {}{ending}:", file.source);
            writeln!(out, "{}", palette.paint(Role::Heading, heading))?;
        }
        if let Some(category) = &command.category
            && in_same_source.is_none_or(|it| it.command.category != command.category)
        {
            writeln!(out, "  {}", palette.paint(Role::Accent, format_args!("[{category}]")))?;
        }
        columns.write(out, &name, &description);
    }
    Ok(())
}

/// Platforms tell nothing where every command has the same ones, and this host is among them.
fn platforms_tell(entries: &[&Entry<'_>]) -> bool {
    let mut scripts = entries.iter().map(|entry| &entry.command).filter(|it| it.has_script());
    scripts.next().is_some_and(|first| {
        first.platforms().all(|os| os != Os::HOST)
            || scripts.any(|other| other.platforms().ne(first.platforms()))
    })
}

impl Entry<'_> {
    /// The runtimes on this host, each with whether it is the one that would run.
    fn runtimes(&self, choice: RuntimeChoice<'_>) -> impl Iterator<Item = (&RuntimeConfig, bool)> {
        let chosen = self.registry.select(&self.command, choice).ok().map(|(_, runtime)| runtime);
        RuntimeChoice::offers(&self.command).map(move |(_, runtime)| {
            (runtime, chosen.is_some_and(|chosen| std::ptr::eq(chosen, runtime)))
        })
    }

    /// The name with its arguments, and what is said of it.
    fn row(
        &self,
        choice: RuntimeChoice<'_>,
        platforms_tell: bool,
        palette: Palette,
    ) -> (String, String) {
        let command = &self.command;
        let paint = |role, text: String| {
            if text.is_empty() { text } else { palette.paint(role, text).to_string() }
        };
        let indent = if command.category.is_some() { "    " } else { "  " };
        let names = [std::slice::from_ref(&command.name), &command.aliases].concat().join(", ");
        let name = joined([&*paint(Role::Name, names), &paint(Role::Muted, usage(command))]);
        let source = self.is_ambiguous.then(|| format!("(@{})", self.file.source));
        let platforms: Vec<_> = command.platforms().map(Os::name).collect();
        let platforms = (platforms_tell && platforms.len() < Os::ALL.len())
            .then(|| format!("({})", platforms.join(", ")));
        let remarks = joined([
            if self.file.default.as_ref() == Some(&command.name) { "(default)" } else { "" },
            if command.service.is_some() { "(service)" } else { "" },
            &self.telling_runtimes(choice),
            &platforms.unwrap_or_default(),
        ]);
        let description = joined([
            command.description.as_deref().unwrap_or_default(),
            &paint(Role::Warning, source.unwrap_or_default()),
            &paint(Role::Muted, remarks),
        ]);
        (format!("{indent}{name}"), description)
    }

    /// Empty for a command that only has the runtime which it would have without saying so.
    fn telling_runtimes(&self, choice: RuntimeChoice<'_>) -> String {
        let runtimes: Vec<_> = self.runtimes(choice).collect();
        let starred = |&(runtime, is_chosen): &(&RuntimeConfig, bool)| {
            format!("{}{}", runtime.name, if is_chosen && runtimes.len() > 1 { "*" } else { "" })
        };
        match &runtimes[..] {
            [] => String::new(),
            [(only, _)] if only.kind == RuntimeType::default() => String::new(),
            all => format!("[{}]", all.iter().map(starred).collect::<Vec<_>>().join(", ")),
        }
    }

    fn to_json(&self, choice: RuntimeChoice<'_>) -> Value {
        let command = &self.command;
        let flags = command.flags.iter().map(|flag| {
            json!({"name": flag.name, "short": flag.short, "description": flag.description, "type": flag.kind.name(),
                "required": flag.required, "default": flag.default_value, "choices": flag.choices})
        });
        let args = command.args.iter().map(|arg| {
            json!({"name": arg.name, "description": arg.description, "type": arg.kind.name(),
                "required": arg.required, "default": arg.default_value, "variadic": arg.variadic,
                "choices": arg.choices})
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
            "aliases": command.aliases,
            "passthrough": command.passthrough,
            "service": command.service.is_some(),
            "confirm": command.confirm,
            "needs": command.needs,
            "steps": command.steps,
            "flags": flags.collect::<Value>(),
            "args": args.collect::<Value>(),
        })
    }
}

/// All that the command cannot do without, and its optional arguments.
fn usage(command: &Command) -> String {
    let required = command.flags.iter().filter(|flag| flag.required);
    let flags: Vec<_> = required.map(|flag| format!("--{}=…", flag.name)).collect();
    joined([&*flags.join(" "), &operands(command)])
}
