//! What a run would do with each step, for the dry run. It changes nothing.

use super::{Freshness, Verdict};
use crate::run::{Plan, inputs};
use crate::runtime::{Cancel, Registry};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Action {
    Run,
    Skip,
    /// It has only needs, and some of them run.
    Done,
}

impl Action {
    pub fn name(self) -> &'static str {
        match self {
            Self::Run => "run",
            Self::Skip => "skip",
            Self::Done => "done",
        }
    }
}

pub struct Forecast {
    pub action: Action,
    pub reason: String,
    /// On globs that have no effect.
    pub remarks: Vec<String>,
}

pub fn forecast(plan: &Plan, registry: &Registry, force: bool) -> Vec<Forecast> {
    let freshness =
        Freshness { is_dry: true, ..Freshness::new(plan, registry, force, Cancel::new()) };
    let mut forecasts: Vec<Forecast> = Vec::new();
    for (index, step) in plan.steps.iter().enumerate() {
        let follows_a_run = step.needs.iter().any(|&need| forecasts[need].action != Action::Skip);
        let (action, reason) = match freshness.judge(index) {
            Verdict::NothingToRun if follows_a_run => (Action::Done, "it has only needs".into()),
            Verdict::NothingToRun => (Action::Skip, "it has only needs".into()),
            Verdict::Stale(stale) => (Action::Run, stale.reason),
            Verdict::Fresh if follows_a_run => {
                (Action::Skip, "it is up to date, unless a need changes its inputs".into())
            }
            Verdict::Fresh => (Action::Skip, "it is up to date".into()),
        };
        let remarks = step.context.as_deref().map(inputs::remarks).unwrap_or_default();
        forecasts.push(Forecast { action, reason, remarks });
    }
    forecasts
}
