//! The `ivk module` commands that deal with dependencies from git.

use std::fs::{File, TryLockError};
use std::io::{self, IsTerminal, Write};
use std::path::Path;

use crate::cli::arguments::Arguments;
use crate::cli::table::{Action, Flag, Subcommand, Takes};
use crate::cli::{absolute, output};
use crate::error::{Error, Result};
use crate::project::module::fetch::{self, Dependencies, Git, Outcome, Prefer, Report};
use crate::project::module::lock::{LOCK_FILE, Lock, Locked};
use crate::project::module::{MANIFEST, Manifest, Requirement};
use crate::sys::fs::directory_lock;
use crate::sys::relay::Sink;
use crate::sys::signal;
use crate::sys::supervise::Cancel;

pub const ADD: Subcommand = Subcommand::new("add", "Require a module from git", Action::Run(add))
    .operands(Takes::Text("URL VERSION"))
    .flags(&[
        Flag::new("alias", Takes::Text("NAME"), "Call it this instead of by its id"),
        Flag::new("path", Takes::Text("PATH"), "Where it is in the repository"),
    ]);
pub const REMOVE: Subcommand =
    Subcommand::new("remove", "Stop requiring a module", Action::Run(remove))
        .operands(Takes::Text("ID"));
pub const SYNC: Subcommand =
    Subcommand::new("sync", "Fetch and lock what this module requires", Action::Run(sync));
pub const UPDATE: Subcommand =
    Subcommand::new("update", "Move to the newest versions that are allowed", Action::Run(update))
        .operands(Takes::Text("[ID]"));
pub const TIDY: Subcommand =
    Subcommand::new("tidy", "Require what the dependencies require", Action::Run(tidy));
pub const VENDOR: Subcommand =
    Subcommand::new("vendor", "Copy the dependencies into the module", Action::Run(vendor))
        .operands(Takes::Directory("[MODULE]"))
        .flags(&[
            Flag::switch("update", "Move to the newest allowed versions first"),
            Flag::switch("prune", "Remove the copies that are no longer required"),
        ]);
pub const DEPS: Subcommand =
    Subcommand::new("deps", "List this directory's locked dependencies", Action::Run(deps));

struct Console;

impl Report for Console {
    fn progress(&self, message: &str) {
        // A reader that has gone is noticed at the end, when nothing is half done.
        let line = format!("{message}\n");
        let _ = Sink::new(&io::stdout()).write_all(line.as_bytes());
    }

    fn warn(&self, message: &str) {
        output::warn(message);
    }
}

/// Does the work on the module in `directory`, and prints the text that it gives.
fn run(directory: &Path, work: impl FnOnce(&Dependencies<'_>) -> Result<String>) -> Result<u8> {
    if crate::project::bundle::current().is_some() {
        return Err(Error::new("a bundle's modules are fixed").hint("change them with ivk itself"));
    }
    let directory = &absolute(directory)?;
    let turn = take_turn(directory);
    let cancel = Cancel::by_process_signals();
    let git = Git::new(cancel.clone(), io::stdin().is_terminal());
    let dependencies = Dependencies { directory, git: &git, report: &Console };
    dependencies.clear_leftovers(turn.is_some());
    let outcome = git.supervising(|| work(&dependencies));
    let Some(stopping) = cancel.stopped_by() else {
        return output::print(outcome?).map(|()| 0);
    };
    match outcome {
        Ok(text) => output::print(text)?,
        Err(_) => output::report(&Error::new("interrupted; the module is as it was")),
    }
    signal::die_if_interrupted(stopping.status());
    Ok(stopping.status())
}

/// Two commands at once would each write a lock file without the other's change.
fn take_turn(directory: &Path) -> Option<File> {
    let opened = directory_lock(directory).ok()?;
    // On Windows a second lock would wait for the first.
    if matches!(opened.try_lock(), Err(TryLockError::WouldBlock)) {
        Console.progress(&format!("Waiting for another ivk in {}", directory.display()));
        opened.lock().ok()?;
    }
    Some(opened)
}

fn here() -> &'static Path {
    Path::new(".")
}

fn operand(arguments: &Arguments, index: usize) -> Option<String> {
    arguments.operands.get(index).map(|word| word.to_string_lossy().into())
}

fn add(arguments: &Arguments) -> Result<u8> {
    let requirement = Requirement {
        constraint: operand(arguments, 1).unwrap_or_default(),
        alias: arguments.text("alias").unwrap_or_default(),
        path: arguments.text("path").unwrap_or_default(),
        ..Requirement::at(&operand(arguments, 0).unwrap_or_default())
    };
    run(here(), |module| Ok(format!("Module resolved: {}", describe(&module.add(requirement)?))))
}

fn remove(arguments: &Arguments) -> Result<u8> {
    run(here(), |module| {
        let removed = module.remove(&operand(arguments, 0).unwrap_or_default())?;
        Ok(removed.iter().map(|name| format!("Removed {name}\n")).collect())
    })
}

fn sync(_: &Arguments) -> Result<u8> {
    run(here(), |module| Ok(summary(&module.sync()?, "No requires field found in invowkmod.cue")))
}

fn update(arguments: &Arguments) -> Result<u8> {
    let id = operand(arguments, 0);
    run(here(), |module| Ok(summary(&module.update(id.as_deref())?, "No modules to update")))
}

fn tidy(_: &Arguments) -> Result<u8> {
    run(here(), |module| {
        let added = module.tidy()?;
        if added.is_empty() {
            return Ok("Every dependency is declared: nothing to tidy\n".into());
        }
        let line = |each: &Requirement| format!("  {} {}\n", each.key(), each.constraint);
        Ok(format!(
            "Added {} missing transitive dependency(ies)\n{}Run `ivk module sync` to lock them\n",
            added.len(),
            added.iter().map(line).collect::<String>()
        ))
    })
}

fn vendor(arguments: &Arguments) -> Result<u8> {
    let prefer = if arguments.is_on("update") { Prefer::Newest } else { Prefer::Locked };
    let directory = arguments.operands.first().map_or(here(), Path::new);
    // A URL is not repeated, since it may hold a password.
    let is_url = |text: String| text.contains("://") || text.contains('@') && text.contains(':');
    if operand(arguments, 0).is_some_and(is_url) && !directory.exists() {
        let error = Error::new(format!("`vendor` takes a directory with an {MANIFEST}, not a URL"));
        return Err(error.hint("without one, it copies all that this directory requires"));
    }
    run(directory, |module| {
        let outcome = module.vendor(prefer, arguments.is_on("prune"))?;
        let mut text = summary(&outcome, "No dependencies declared");
        text.extend(outcome.pruned.iter().map(|name| format!("Pruned {name}\n")));
        if !outcome.entries.is_empty() {
            text += &format!("Vendored {} module(s) successfully\n", outcome.entries.len());
        }
        Ok(text)
    })
}

fn summary(outcome: &Outcome, if_none: &str) -> String {
    let mut text = String::new();
    for entry in &outcome.entries {
        let Locked { key, namespace, resolved_version: tag, .. } = entry;
        let earlier =
            outcome.earlier.iter().find(|it| it.key == *key && it.resolved_version != *tag);
        let note = earlier.map(|it| format!(" (was {})", it.resolved_version)).unwrap_or_default();
        text += &format!("  {namespace} → {tag}{note}\n");
    }
    if outcome.entries.is_empty() {
        text += &format!("{if_none}\n");
    }
    if outcome.has_written_lock {
        text += &format!("Lock file updated: {LOCK_FILE}\n");
    } else if !outcome.entries.is_empty() {
        text += "Lock file is up to date\n";
    }
    text
}

fn deps(_: &Arguments) -> Result<u8> {
    let directory = absolute(here())?;
    fetch::check_is_not_inside_module(&directory)?;
    let lock = Lock::read(&directory)?;
    for requirement in Manifest::read(&directory, None).unwrap_or_default().distinct_requirements()
    {
        if let Err(misfit) = lock.check_fits(&requirement) {
            output::warn(format!("{misfit}; run `ivk module sync`"));
        }
    }
    let entries = lock.entries;
    let mut text = match entries.len() {
        0 => "No module dependencies found\n".into(),
        count => format!("Found {count} module dependency(ies)\n"),
    };
    text.extend(entries.iter().map(|entry| format!("\n{}", describe(entry))));
    output::print(text).map(|()| 0)
}

fn describe(entry: &Locked) -> String {
    let Locked { namespace, requirement, resolved_version, .. } = entry;
    let Requirement { git_url, constraint, .. } = requirement;
    let commit: String = entry.git_commit.chars().take(12).collect();
    let mut text = format!(
        "{namespace}\n  Git URL: {git_url}\n  Version: {resolved_version} (for {constraint})\n  Commit: {commit}\n"
    );
    if let Some(path) = entry.cached() {
        let note = if path.exists() { "" } else { " (not downloaded)" };
        text += &format!("  Cache: {}{note}\n", path.display());
    }
    text
}
