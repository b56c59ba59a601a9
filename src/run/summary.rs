//! What became of each step of a plan, and the exit status of the whole.

use super::plan::{Plan, Step};
use crate::error::Error;
use crate::runtime::ExecutionResult;
use crate::sys::signal::Signal;
use std::time::Duration;

/// How a command ended.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub enum Outcome {
    /// The run ended before its turn.
    #[default]
    NotStarted,
    /// It has only needs, and they succeeded.
    NothingToRun,
    /// It was up to date.
    Skipped,
    /// Its outputs, and what it printed, came from the cache.
    Restored(ExecutionResult),
    /// Its script ran, well or badly.
    Ran(ExecutionResult),
    /// ivk could not run it.
    Error(Error),
}

/// What became of one step.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Report {
    /// How it ended.
    pub outcome: Outcome,
    /// From its checks to the end of its `finally`.
    pub duration: Duration,
    /// It ended after a signal, or after another command had failed.
    pub was_stopped: bool,
    /// Why a service failed: it ended early, or never got ready.
    pub fault: Option<Error>,
}

impl Report {
    pub(super) fn of(outcome: Outcome) -> Self {
        Self { outcome, ..Self::default() }
    }

    /// The script's, or 1 if ivk could not run it.
    pub fn exit_code(&self) -> Option<u8> {
        match &self.outcome {
            Outcome::Ran(result) | Outcome::Restored(result) => Some(result.exit_code),
            Outcome::Error(_) => Some(1),
            _ => None,
        }
    }

    /// Whether its `timeout` ended it.
    pub fn timed_out(&self) -> bool {
        matches!(&self.outcome, Outcome::Ran(result) if result.timed_out)
    }

    /// All of this in a word.
    pub fn state(&self) -> State {
        match (&self.outcome, self.exit_code()) {
            (Outcome::NotStarted, _) => State::NotStarted,
            (Outcome::NothingToRun, _) => State::Done,
            (Outcome::Restored(_), _) => State::Restored,
            (Outcome::Skipped, _) => State::Skipped,
            (_, Some(0)) => State::Ran,
            _ if self.was_stopped => State::Stopped,
            _ => State::Failed,
        }
    }
}

/// What became of a command, or of a whole run, in a word.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum State {
    /// Its script succeeded.
    Ran,
    /// It was up to date.
    Skipped,
    /// It came from the cache.
    Restored,
    /// It has only needs, and they succeeded.
    Done,
    /// It failed of itself.
    Failed,
    /// It failed after a signal, or after another command had.
    Stopped,
    /// The run ended before its turn.
    NotStarted,
}

impl State {
    /// The word in the summary and in JSON.
    pub fn name(self) -> &'static str {
        match self {
            Self::Ran => "ran",
            Self::Skipped => "skipped",
            Self::Restored => "restored",
            Self::Done => "done",
            Self::Failed => "failed",
            Self::Stopped => "stopped",
            Self::NotStarted => "not started",
        }
    }
}

/// What became of a run.
#[derive(Debug, Clone)]
pub struct Summary {
    /// One for each step.
    pub reports: Vec<Report>,
    /// From the first check to the end of the last command.
    pub duration: Duration,
    /// The code of the first command that failed; else of the signal that kept one from starting.
    pub status: u8,
    /// The step whose code that is.
    pub first_failure: Option<usize>,
    /// Why some of the commands' output could not be written.
    pub lost_output: Option<Error>,
    was_signalled: bool,
}

impl Summary {
    pub(super) fn new(plan: &Plan) -> Self {
        let at_first = |step: &Step| match step.is_condition() {
            true => Outcome::NothingToRun,
            false => Outcome::NotStarted,
        };
        Self {
            reports: plan.steps.iter().map(|step| Report::of(at_first(step))).collect(),
            duration: Duration::ZERO,
            status: 0,
            first_failure: None,
            lost_output: None,
            was_signalled: false,
        }
    }

    pub(super) fn record(&mut self, index: usize, report: Report) {
        self.reports[index] = report;
        if let (0, Some(code @ 1..)) = (self.status, self.reports[index].exit_code()) {
            self.status = code;
            self.first_failure = Some(index);
        }
    }

    pub(super) fn finished(mut self, duration: Duration, stopped_by: Option<Signal>) -> Self {
        let is_unfinished =
            self.reports.iter().any(|report| matches!(report.outcome, Outcome::NotStarted));
        if self.status == 0 && (is_unfinished || self.lost_output.is_some()) {
            self.status = stopped_by.map_or(1, Signal::status);
        }
        Self { duration, was_signalled: stopped_by.is_some(), ..self }
    }

    /// The named command's state after a success; otherwise `Failed` or `Stopped`.
    pub fn state(&self) -> State {
        match self.first_failure {
            Some(index) => self.reports[index].state(),
            None if self.status == 0 => self.reports.last().map_or(State::Done, Report::state),
            None if self.was_signalled => State::Stopped,
            None => State::Failed,
        }
    }

    /// Whether a signal or a timeout ended the run.
    pub(crate) fn was_cut_short(&self) -> bool {
        self.was_signalled || self.reports.iter().any(Report::timed_out)
    }

    /// Whether ivk, rather than a script, is what failed.
    pub(crate) fn has_error(&self) -> bool {
        self.reports.iter().any(|report| match &report.outcome {
            Outcome::Ran(result) => result.timed_out,
            outcome => matches!(outcome, Outcome::Error(_)),
        })
    }
}
