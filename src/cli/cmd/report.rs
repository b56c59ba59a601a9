//! What ivk says around a run. A lone command that ran adds nothing to its own output.

use super::failure::{error_of, failure_of};
use crate::cli::output::{self, eprint, print};
use crate::error::Result;
use crate::run::{
    Event, FIRST_WORDS, IDLE_WORDS, Plan, STALL_TIMEOUT, State, Step, Summary, WatchEvent,
};
use crate::sys::terminal;
use crate::tui::Role;
use std::io::{self, IsTerminal};

const MOST_GLOBS: usize = 20;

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
    let has_table = !is_json
        && (is_graph || matches!(summary.state(), State::Skipped | State::Restored))
        && io::stderr().is_terminal();
    let steps = plan.steps.iter().zip(&summary.reports);
    let errors = steps.flat_map(|(step, report)| {
        let failure = failure_of(step, report).filter(|_| is_graph && !has_table);
        error_of(step, report)
            .into_iter()
            .chain(failure.filter(|_| !report.timed_out() && report.fault.is_none()))
    });
    let mut text = String::new();
    for error in errors.chain(summary.lost_output.clone()) {
        text += &output::render(&error, Role::Error, output::stderr_palette());
    }
    if has_table {
        let columns = terminal::Size::of(io::stderr()).columns.into();
        text += &super::summary::table(plan, summary, output::stderr_palette(), columns);
    }
    if summary.was_cut_short() {
        output::eprint_within(text, STALL_TIMEOUT);
    } else {
        eprint(text);
    }
    if is_json {
        output::print_with(|out| super::json::write(out, plan, summary, true))?;
    }
    Ok(())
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
    match globs.split_at_checked(MOST_GLOBS) {
        Some((shown, rest @ [_, ..])) => format!("{} and {} more", shown.join(", "), rest.len()),
        _ if globs.is_empty() => "only the invowkfile".into(),
        _ => globs.join(", "),
    }
}
