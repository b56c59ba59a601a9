//! The table that ends a graph on a terminal.

use crate::run::{Plan, Report, State, Summary};
use crate::tui::{Palette, Role, text};
use std::fmt::Write;
use std::time::Duration;

/// With more than this to list, only what went wrong is.
const MOST_ROWS: usize = 20;

pub fn table(plan: &Plan, summary: &Summary, palette: Palette, columns: usize) -> String {
    if let [only] = &plan.steps[..] {
        let note = palette.paint(Role::Muted, "(up to date)");
        return format!("{} {} {note}\n", palette.paint(Role::Muted, "skipped"), only.label());
    }
    let steps = plan.steps.iter().zip(&summary.reports);
    let mut rows: Vec<_> =
        steps.filter_map(|(step, report)| Some((role(report)?, step.label(), report))).collect();
    if rows.len() > MOST_ROWS {
        rows.retain(|(.., report)| report.state() == State::Failed);
    }
    let widest = |width: &dyn Fn(&str, &Report) -> usize| {
        rows.iter().map(|(_, name, report)| width(name, report)).max().unwrap_or_default()
    };
    let state_width = widest(&|_, report| report.state().name().len());
    let name_width = widest(&|name, _| text::width(name)).min(columns / 2);
    let mut out = String::new();
    for (role, name, report) in &rows {
        let state = palette.paint(*role, format!("{:>state_width$}", report.state().name()));
        let gap = name_width.saturating_sub(text::width(name));
        let time = palette.paint(Role::Muted, format!("{:>6}", brief(report.duration)));
        let code = report.exit_code().filter(|_| report.state() == State::Failed);
        let code = code.map_or(String::new(), |code| format!("  exit {code}"));
        let row = format!("{state} {name}{:gap$} {time}{code}", "");
        let row = if text::width(&row) <= columns { row } else { format!("{state} {name}{code}") };
        let _ = writeln!(out, "{row}");
    }
    let count = |state| summary.reports.iter().filter(|report| report.state() == state).count();
    let states = [
        State::Ran,
        State::Skipped,
        State::Failed,
        State::Restored,
        State::Stopped,
        State::NotStarted,
    ];
    let states = states.into_iter().filter(|&state| state == State::Ran || count(state) > 0);
    let counts: Vec<_> = states.map(|state| format!("{} {}", count(state), state.name())).collect();
    let _ = writeln!(out, "{} in {}", counts.join(", "), brief(summary.duration));
    out
}

/// `None` for a command that is only counted.
fn role(report: &Report) -> Option<Role> {
    match report.state() {
        State::Ran => Some(Role::Success),
        State::Failed => Some(Role::Error),
        State::Stopped => Some(Role::Warning),
        _ => None,
    }
}

fn brief(duration: Duration) -> String {
    match duration.as_secs() {
        0 => format!("{}ms", duration.as_millis()),
        1..60 => format!("{:.1}s", duration.as_secs_f64()),
        seconds => format!("{}m{:02}s", seconds / 60, seconds % 60),
    }
}
