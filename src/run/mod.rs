//! From a name and arguments to execution: dependencies, the graph, freshness, watch and `-i`.

pub(crate) mod depends;
mod fresh;
mod globs;
pub(crate) mod graph;
pub(crate) mod interactive;
mod output;
mod plan;
mod preflight;
mod queue;
mod schedule;
mod slots;
mod step;
mod summary;
mod watch;

pub(crate) use fresh::forecast;
pub(crate) use output::{STALL_TIMEOUT, discard_stdin};
pub(crate) use plan::{Plan, Request, Step};
pub(crate) use summary::{Outcome, Report, State, Summary};
pub(crate) use watch::WatchEvent;

use crate::project::Project;
use crate::runtime::{ExecutionContext, Registry};
use crate::tui::Palette;

/// As much as the main thread has, since a runtime may run a script on the thread that calls it.
const STACK_SIZE: usize = 8 << 20;

/// Carries out plans.
pub(crate) struct Runner<'a> {
    pub project: &'a Project,
    pub registry: &'a Registry,
    /// Commands at a time; if unset, one for each core, or one where each wants the terminal.
    pub jobs: Option<usize>,
    /// Ignore freshness.
    pub force: bool,
    /// Keep each command's output in its result.
    pub capture: bool,
    /// Give a command that runs alone a terminal of its own, with prompts in these colours.
    pub interactive: Option<Palette>,
    pub on_start: &'a (dyn Fn(&ExecutionContext) + Sync),
}
