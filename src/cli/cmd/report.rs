//! What ivk says around a run. A lone command that ran adds nothing to its own output.

use crate::cli::output::{self, eprint, print};
use crate::error::{Error, Result};
use crate::run::{
    Event, FIRST_WORDS, IDLE_WORDS, Outcome, Plan, Report, STALL_TIMEOUT, State, Step, Summary,
    WatchEvent,
};
use crate::tui::Role;
use std::fmt::Write;
use std::io::{self, IsTerminal};

/// A larger graph lists only what went wrong.
const MOST_ROWS: usize = 20;

pub fn progress(event: Event<'_>, is_verbose: bool) {
    let Event::Started(Step { context: Some(context), .. }) = event else { return };
    if is_verbose {
        let _ = print(format!("-> Running '{}'...\n", context.command.name));
    }
    if context.implementation.interpreter(&context.runtime).is_some()
        && let Ok(script) = context.script()
        && let Some(warning) = script.overridden_shebang()
    {
        output::warn(warning);
    }
}

pub fn ended(plan: &Plan, summary: &Summary, is_json: bool) -> Result<()> {
    let is_graph = plan.steps.len() > 1;
    let has_table =
        !is_json && (is_graph || summary.state() == State::Skipped) && io::stderr().is_terminal();
    let steps = plan.steps.iter().zip(&summary.reports);
    let errors = steps.flat_map(|(step, report)| {
        let failure = failure_of(step, report).filter(|_| is_graph && !has_table);
        error_of(step, report).into_iter().chain(failure.filter(|_| !report.timed_out()))
    });
    let mut text = String::new();
    for error in errors.chain(summary.lost_output.clone()) {
        text += &output::render(&error, Role::Error, output::stderr_palette());
    }
    if has_table {
        text += &table(plan, summary);
    }
    if summary.was_cut_short() {
        output::eprint_within(text, STALL_TIMEOUT);
    } else {
        eprint(text);
    }
    if is_json {
        output::print_with(|out| super::json::write(out, plan, summary))?;
    }
    Ok(())
}

fn failure_of(step: &Step, report: &Report) -> Option<Error> {
    let code = report.exit_code().filter(|_| report.state() == State::Failed)?;
    Some(Error::new(format!("command `{}` failed with exit code {code}", step.label())))
}

/// What ivk, rather than the script, has to say about how a command ended.
pub fn error_of(step: &Step, report: &Report) -> Option<Error> {
    match &report.outcome {
        Outcome::Error(error) => Some(error.clone()),
        Outcome::Ran(result) if result.timed_out => {
            let timeout = step.context.as_ref()?.implementation.timeout.as_ref()?;
            Some(Error::new(format!("command `{}` timed out after {timeout}", step.label())))
        }
        _ => None,
    }
}

fn table(plan: &Plan, summary: &Summary) -> String {
    let (palette, mut text) = (output::stderr_palette(), String::new());
    for (step, report) in plan.steps.iter().zip(&summary.reports) {
        let (role, detail) = match (report.state(), report.exit_code()) {
            (State::Failed, Some(code)) => {
                (Role::Error, format!("exit {code} after {:.2?}", report.duration))
            }
            _ if plan.steps.len() > MOST_ROWS => continue,
            (State::Ran, _) => (Role::Success, format!("{:.2?}", report.duration)),
            (State::Stopped, _) => (Role::Warning, format!("{:.2?}", report.duration)),
            (State::Skipped, _) => (Role::Muted, "up to date".into()),
            _ => continue,
        };
        let state = palette.paint(role, format!("{:>7}", report.state().name()));
        let _ = writeln!(
            text,
            "{state} {} {}",
            step.label(),
            palette.paint(Role::Muted, format!("({detail})"))
        );
    }
    if plan.steps.len() > 1 {
        let count =
            |state: State| summary.reports.iter().filter(|report| report.state() == state).count();
        let counts = [State::Ran, State::Skipped, State::Failed, State::Stopped, State::NotStarted]
            .into_iter()
            .enumerate();
        let counts: Vec<_> = counts
            .filter(|&(index, state)| index < 3 || count(state) > 0)
            .map(|(_, state)| format!("{} {}", count(state), state.name()))
            .collect();
        let _ = writeln!(text, "{} in {:.2?}", counts.join(", "), summary.duration);
    }
    text
}

pub fn watching(plan: &Plan, event: WatchEvent<'_>) {
    let say = |text: &str| {
        drop(print(format!("{} {text}\n", output::stdout_palette().paint(Role::Accent, '→'))))
    };
    let root = plan.root();
    match event {
        WatchEvent::Starting(None) => say(&format!("{FIRST_WORDS} '{}'", root.label())),
        WatchEvent::Starting(Some(count)) => {
            if root.command.watch.as_ref().is_some_and(|watch| watch.clear_screen) {
                let _ = print("\x1b[2J\x1b[H");
            }
            say(&format!("Detected {count} change(s). Re-executing '{}'...", root.label()));
        }
        WatchEvent::Watching(globs) => say(&format!("Watched: {}", watched(globs))),
        WatchEvent::Ended(summary) => {
            let _ = ended(plan, summary, false);
            if summary.status != 0 && !summary.has_error() {
                eprint(format!(
                    "{} Command exited with code {}\n",
                    output::stderr_palette().paint(Role::Warning, '!'),
                    summary.status
                ));
            }
        }
        WatchEvent::Idle => say(IDLE_WORDS),
    }
}

fn watched(globs: &[String]) -> String {
    match globs.split_at_checked(MOST_ROWS) {
        Some((shown, rest @ [_, ..])) => format!("{} and {} more", shown.join(", "), rest.len()),
        _ if globs.is_empty() => "only the invowkfile".into(),
        _ => globs.join(", "),
    }
}
