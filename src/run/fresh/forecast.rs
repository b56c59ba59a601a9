//! What a run would do with each step, for the dry run. It changes nothing.

use super::{Freshness, Stale, Verdict};
use crate::run::rechecks::Rechecks;
use crate::run::stdin::Stdin;
use crate::run::{Plan, Runner, Step, inputs};
use crate::runtime::{Cancel, environment};
use std::collections::HashSet;

/// What a run would do with a command.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Action {
    /// Its script would run.
    Run,
    /// It is up to date.
    Skip,
    /// The cache has its result.
    Restore,
    /// It has only needs, and some of them run.
    Done,
}

impl Action {
    /// The word in the dry run.
    pub fn name(self) -> &'static str {
        match self {
            Self::Run => "run",
            Self::Skip => "skip",
            Self::Restore => "restore",
            Self::Done => "done",
        }
    }
}

/// One row of the dry run's order.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Forecast {
    /// What would happen.
    pub action: Action,
    /// Why.
    pub reason: String,
    /// On globs that have no effect.
    pub remarks: Vec<String>,
}

pub fn forecast(runner: &Runner<'_>, plan: &Plan) -> Vec<Forecast> {
    let stdin = Stdin::new(&runner.io.stdin, &plan.steps);
    let freshness =
        Freshness { is_dry: true, ..Freshness::new(runner, plan, &stdin, Cancel::new()) };
    let rechecked: HashSet<_> = Rechecks::new(&plan.steps).candidates().collect();
    let mut forecasts: Vec<Forecast> = Vec::new();
    for (index, step) in plan.steps.iter().enumerate() {
        let follows_a_run = step.own_needs().any(|need| forecasts[need].action != Action::Skip);
        let has_computed_inputs = !step.command.sources.is_empty()
            && step.any_context().is_some_and(environment::has_scripts);
        let (action, mut reason) = match freshness.judge(index) {
            Verdict::Stale(_) if has_computed_inputs && !runner.force => (
                Action::Run,
                "that depends on variables whose scripts a dry run does not run".into(),
            ),
            Verdict::NothingToRun if follows_a_run => (Action::Done, "it has only needs".into()),
            Verdict::NothingToRun => (Action::Skip, "it has only needs".into()),
            Verdict::Stale(stale) => for_stale(&freshness, step, stale, follows_a_run),
            Verdict::Fresh if follows_a_run => {
                (Action::Skip, "it is up to date, unless a need changes its inputs".into())
            }
            Verdict::Fresh => (Action::Skip, "it is up to date".into()),
        };
        if step.command.skip_if.is_some() && action != Action::Skip {
            reason += ", unless `skip_if` holds";
        }
        if rechecked.contains(&index) && step.context.is_some() {
            reason += "; it runs again if a later step undoes its work";
        }
        let remarks = step.context.as_deref().map(inputs::remarks).unwrap_or_default();
        forecasts.push(Forecast { action, reason, remarks });
    }
    forecasts
}

fn for_stale(
    freshness: &Freshness<'_>,
    step: &Step,
    stale: Stale,
    follows_a_run: bool,
) -> (Action, String) {
    let Stale { reason, start, .. } = stale;
    let context = step.context.as_deref().filter(|it| it.command.cache && !freshness.is_forced(it));
    let Some((context, start)) = context.zip(start) else { return (Action::Run, reason) };
    let (action, more) = match freshness.peek(context, &start) {
        _ if follows_a_run => (Action::Run, "unless the cache has it after its needs"),
        Some((true, _)) => (Action::Restore, "and the cache has it"),
        Some((false, true)) => (Action::Run, "unless the shared cache has it"),
        Some((false, false)) => (Action::Run, "and the cache lacks it"),
        None => (Action::Run, "unless the cache has it"),
    };
    (action, format!("{reason}, {more}"))
}
