//! `ivk cmd`: lists, explains and runs a project's commands.

mod ask;
mod dry_run;
mod failure;
mod help;
mod json;
mod listing;
pub mod naming;
pub mod reading;
mod report;
pub mod sequence;
mod summary;
mod surplus;

use super::arguments::{Arguments, Reader, Unknown};
use super::output;
use super::table::{Action, Flag, GLOBAL_FLAGS, Subcommand, Takes};
use crate::error::{Error, Result};
use crate::project::{Command, RuntimeType, names};
use crate::run::{Event, OutputStyle, Plan, Request, Root, Runner, Step, WatchEvent, Watcher};
use crate::runtime::{Cancel, EnvContext, Output, Registry, RuntimeChoice};
use crate::sys::os_str::OsStrExt;
use crate::sys::signal;
use crate::sys::supervise::STOPPING;
use json::ReportFile;
use naming::{Invocation, Target};
use std::ffi::{OsStr, OsString};
use std::num::NonZeroUsize;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

pub const SUBCOMMAND: Subcommand =
    Subcommand::new("cmd", "List the project's commands, or run one", Action::Raw(run))
        .operands(Takes::Text("[@SOURCE] [NAME...] [ARG...]"))
        .flags(FLAGS);

pub const FLAGS: &[Flag<'static>] = &[
    Flag::new("ivk-runtime", Takes::Usually("NAME", &RuntimeType::NAMES), "Use this runtime")
        .short('r'),
    Flag::new("ivk-from", Takes::Text("SOURCE"), "Take the command from this source").short('f'),
    Flag::switch("ivk-dry-run", "Show what would run, and run nothing"),
    Flag::switch("ivk-json", "Print the listing, the dry run or the captured result as JSON"),
    Flag::switch("ivk-watch", "Run again whenever files change").short('W'),
    Flag::new(
        "ivk-jobs",
        Takes::Text("N"),
        "Run this many commands at a time (default: the cores)",
    ),
    Flag::switch("ivk-keep-going", "After a failure, run all that does not depend on it"),
    Flag::new(
        "ivk-output",
        Takes::Usually("STYLE", &["prefixed", "grouped"]),
        "Print each line behind its command's name (prefixed), or each command whole (grouped)",
    ),
    Flag::new("ivk-report", Takes::File("FILE"), "Write the run's summary there, as JSON"),
    Flag::switch("ivk-force", "Run commands even if their sources have not changed"),
    Flag::switch("ivk-yes", "Answer yes to every `confirm`"),
    Flag::switch("ivk-no-needs", "Run the command without its needs"),
    Flag::new(
        "ivk-env-file",
        Takes::File("FILE"),
        "Load variables from this dotenv file; may repeat",
    )
    .short('e'),
    Flag::new("ivk-env-var", Takes::Text("NAME=VALUE"), "Set a variable; may repeat").short('E'),
    Flag::new(
        "ivk-env-inherit-mode",
        Takes::Usually("MODE", &["none", "allow", "all"]),
        "Which host variables to inherit: none, allow or all",
    ),
    Flag::new(
        "ivk-env-inherit-allow",
        Takes::Text("NAME"),
        "Inherit this host variable; may repeat",
    ),
    Flag::new(
        "ivk-env-inherit-deny",
        Takes::Text("NAME"),
        "Do not inherit this host variable; may repeat",
    ),
    Flag::new("ivk-workdir", Takes::Directory("DIR"), "Run here, relative to the invowkfile")
        .short('w'),
    Flag::switch("ivk-force-rebuild", "Build the container's image again"),
    Flag::new("ivk-container-name", Takes::Text("NAME"), "Run in this persistent container"),
];

/// The rows for a command's own flags.
pub fn own_flags(command: &Command) -> Vec<Flag<'_>> {
    let row = |flag: &'_ crate::project::Flag| match flag.kind {
        crate::project::ValueType::Bool => Takes::Nothing,
        kind => Takes::Text(kind.name()),
    };
    command
        .flags
        .iter()
        .map(|flag| Flag {
            long: &flag.name,
            short: flag.short,
            takes: row(flag),
            help: &flag.description,
        })
        .collect()
}

pub fn run(given: &Arguments) -> Result<u8> {
    run_line(given, false)
}

/// For a line without `cmd`.
pub fn run_bare(given: &Arguments) -> Result<u8> {
    run_line(given, true)
}

fn run_line(given: &Arguments, is_bare: bool) -> Result<u8> {
    // Set by the first run of a watch, which then loads the project anew for each further one.
    let mut watcher = None;
    loop {
        let next = match (load_and_run(given, is_bare, &mut watcher), &mut watcher) {
            (Err(error), Some(watcher)) => {
                output::report(&error);
                watcher.wait()?
            }
            (next, _) => next?,
        };
        if let ControlFlow::Break(status) = next {
            signal::die_if_interrupted(status);
            return Ok(status);
        }
    }
}

fn load_and_run(
    given: &Arguments,
    is_bare: bool,
    watcher: &mut Option<Watcher>,
) -> Result<ControlFlow<u8>> {
    let (invocation, target) =
        reading::resolve(given, is_bare).inspect_err(|error| report_unread_line(given, error))?;
    let wants_help = invocation.arguments.is_on("help");
    let shown = |status: Result<u8>| status.map(ControlFlow::Break);
    let next = match target {
        Target::Commands(named) if !wants_help => {
            let path = invocation.arguments.value("ivk-report").map(Path::new);
            let file = path.map(ReportFile::create).transpose()?;
            let roots = named.into_iter().map(|named| named.root).collect();
            refuse_conflicts(&invocation.arguments)
                .and_then(|()| execute(&invocation, roots, watcher, file.as_ref()))
                .inspect_err(|error| file.iter().for_each(|file| file.write_refusal(error)))
        }
        _ if watcher.is_some() => Err(Error::new("the watched command is gone")),
        Target::Commands(named) => {
            let Root { id, command, .. } = &named[named.len() - 1].root;
            shown(help::show_command(&invocation, *id, command))
        }
        Target::Everything
            if is_bare
                && invocation.project.sources().is_empty()
                && invocation.project.diagnostics().is_empty()
                && given.operands.is_empty() =>
        {
            shown(super::help::show(&[&super::ROOT]))
        }
        Target::Everything if wants_help => shown(super::help::show(&[&super::ROOT, &SUBCOMMAND])),
        Target::Everything => shown(listing::show(&invocation, "")),
        Target::Group(prefix) if invocation.arguments.is_on("ivk-json") => {
            shown(listing::show(&invocation, &format!("{prefix} ")))
        }
        Target::Group(prefix) => shown(help::show_group(&invocation, &prefix)),
    };
    if watcher.is_none() {
        // The process is about to end, and a large project takes a while to free.
        std::mem::forget(invocation);
    }
    next
}

/// No earlier run's report may stand after a line that names no command, or a broken project.
fn report_unread_line(given: &Arguments, error: &Error) {
    let read = |unknown| Reader::over(given).finish(&[FLAGS, GLOBAL_FLAGS], unknown);
    let Ok(arguments) = read(Unknown::SkipAsSwitch).or_else(|_| read(Unknown::Stop)) else {
        return;
    };
    let Some(path) = arguments.value("ivk-report").map(Path::new) else { return };
    if (path.is_absolute() || super::enter_directory(&arguments).is_ok())
        && let Ok(file) = ReportFile::create(path)
    {
        file.write_refusal(error);
    }
}

fn execute(
    invocation: &Invocation,
    mut roots: Vec<Root>,
    watcher: &mut Option<Watcher>,
    report_file: Option<&ReportFile<'_>>,
) -> Result<ControlFlow<u8>> {
    let Invocation { arguments, config, project, .. } = invocation;
    let [is_dry, is_json, is_watching] =
        ["ivk-dry-run", "ivk-json", "ivk-watch"].map(|flag| arguments.is_on(flag));
    let forced_runtime = arguments.text("ivk-runtime");
    let cancel = if is_dry { Cancel::new() } else { Cancel::by_process_signals() };
    let request = Request {
        cancel: cancel.clone(),
        is_dry,
        is_confirmed: arguments.is_on("ivk-yes"),
        earlier: watcher.as_ref().map(Watcher::env_cache),
        runtime: forced_runtime.as_deref().map_or(RuntimeChoice::Default, RuntimeChoice::Only),
        env: env_context(arguments, invocation.directory.clone())?,
        workdir: arguments.value("ivk-workdir").filter(|path| !path.is_empty()).map(PathBuf::from),
        container_name: arguments.text("ivk-container-name"),
        force_rebuild: arguments.is_on("ivk-force-rebuild"),
        without_needs: arguments.is_on("ivk-no-needs"),
        ..Request::default()
    };
    let jobs = arguments.parsed::<NonZeroUsize>("ivk-jobs", "a whole number above 0")?;
    let registry = Registry::standard(config);
    let mut runner = Runner::new(project, &registry);
    let ask = |root: &mut Root| ask::for_missing_values(root, config.color_scheme, &cancel);
    let planned =
        roots.iter_mut().try_for_each(ask).and_then(|()| Plan::new(&runner, &roots, &request));
    if let (Err(error), Some(file)) = (&planned, report_file) {
        file.write_refusal(error);
    }
    let mut plan = match (planned, cancel.stopped_by()) {
        (Err(_), Some(signal)) => return Ok(ControlFlow::Break(signal.status())),
        (planned, _) => planned?,
    };
    runner.output_style = output_style(arguments)?;
    if plan.steps.iter().any(|step| step.command.cache) {
        runner.cache = Some(config.cache.clone().with_environment()?);
    }
    runner.force = arguments.is_on("ivk-force");
    if is_dry {
        return dry_run::show(&runner, &plan, is_json).map(ControlFlow::Break);
    }
    let is_verbose = invocation.is_verbose();
    if is_verbose {
        listing::report_diagnostics(invocation);
    } else {
        listing::warn_of_unmatched_projects(project);
    }
    runner.jobs = jobs.map(NonZeroUsize::get);
    if is_json {
        runner.io.stdout = Output::Capture;
        runner.io.stderr = Output::Capture;
    }
    runner.interactive = arguments.switch("ivk-interactive").unwrap_or(config.interactive);
    runner.keep_going = arguments.is_on("ivk-keep-going");
    // Verbose lines are written past it.
    runner.live_line = !is_verbose;
    let on_event = |event: Event<'_>| report::progress(event, is_verbose && !is_json);
    runner.on_event = &on_event;
    let confirm =
        |question: &str| Ok(arguments.is_on("ivk-yes") || ask::confirm(question, &cancel)?);
    runner.confirm = &confirm;
    if is_watching {
        let tell = |event: WatchEvent<'_>| report::watching(&plan, event);
        let watcher = match watcher {
            Some(watcher) => watcher.follow(&runner, &plan, tell).map(|()| watcher)?,
            None => watcher.insert(Watcher::start(&runner, &plan, &cancel, tell)?),
        };
        return watcher.run(&runner, &plan, tell);
    }
    let has_own_output =
        is_json || report_file.is_some() || runner.output_style != OutputStyle::Auto;
    if let [Step { context: Some(context), command, .. }] = &mut plan.steps[..] {
        let has_more_to_do = command.finally.is_some() || command.service.is_some();
        context.may_end_process = !has_own_output && !has_more_to_do && !runner.interactive;
    }
    let summary = runner.run(&plan, &cancel)?;
    if is_json || summary.status != 0 || plan.steps.len() > 1 {
        // Nothing is left to clean up, and a reader of the report may stall.
        signal::stop_catching(STOPPING);
    }
    let written = report_file.map_or(Ok(()), |file| file.write(&plan, &summary));
    report::ended(&plan, &summary, is_json)?;
    // The process is about to end. Freeing 1,000 steps is a ninth of the main thread's work.
    std::mem::forget(plan);
    written.map(|()| ControlFlow::Break(summary.status))
}

fn refuse_conflicts(arguments: &Arguments) -> Result<()> {
    const CONFLICTS: [[&str; 2]; 6] = [
        ["ivk-watch", "ivk-dry-run"],
        ["ivk-watch", "ivk-json"],
        ["ivk-watch", "ivk-report"],
        ["ivk-dry-run", "ivk-report"],
        ["ivk-json", "ivk-output"],
        ["ivk-interactive", "ivk-output"],
    ];
    let is_given = |flag: &&str| match *flag {
        "ivk-report" | "ivk-output" => arguments.value(flag).is_some(),
        _ => arguments.is_on(flag),
    };
    match CONFLICTS.iter().find(|pair| pair.iter().all(is_given)) {
        Some([one, other]) => {
            Err(Error::new(format!("--{one} and --{other} cannot be used together")))
        }
        None => Ok(()),
    }
}

fn output_style(arguments: &Arguments) -> Result<OutputStyle> {
    match arguments.text("ivk-output").as_deref() {
        None => Ok(OutputStyle::Auto),
        Some("prefixed") => Ok(OutputStyle::Prefixed),
        Some("grouped") => Ok(OutputStyle::Grouped),
        Some(other) => Err(Error::new(format!(
            "invalid value `{other}` for flag `--ivk-output`: expected prefixed or grouped"
        ))),
    }
}

fn env_context(arguments: &Arguments, directory: PathBuf) -> Result<EnvContext> {
    let variable_names = |flag: &str| {
        let checked = |name: &OsStr| match name.to_str() {
            Some(name) if names::VARIABLE.fits(name) => Ok(name.to_owned()),
            _ => Err(Error::new(format!(
                "invalid value `{}` for flag `--{flag}`: expected one variable name",
                name.display()
            ))),
        };
        arguments.values(flag).map(checked).collect::<Result<Vec<_>>>()
    };
    Ok(EnvContext {
        injected: Vec::new(),
        files: arguments.values("ivk-env-file").map(PathBuf::from).collect(),
        vars: arguments.values("ivk-env-var").map(assignment).collect::<Result<_>>()?,
        inherit_mode: arguments
            .text("ivk-env-inherit-mode")
            .map(|mode| mode.parse())
            .transpose()?,
        inherit_allow: variable_names("ivk-env-inherit-allow")?,
        inherit_deny: variable_names("ivk-env-inherit-deny")?,
        caller_directory: Some(directory),
    })
}

fn assignment(text: &OsStr) -> Result<(OsString, OsString)> {
    let bytes = text.as_bytes();
    match memchr::memchr(b'=', bytes) {
        Some(at @ 1..) => {
            Ok((OsStr::from_bytes(&bytes[..at]).into(), OsStr::from_bytes(&bytes[at + 1..]).into()))
        }
        _ => Err(Error::new(format!(
            "malformed --ivk-env-var value `{}`: expected NAME=VALUE",
            text.display()
        ))),
    }
}
