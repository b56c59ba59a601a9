//! The whole of `ivk cmd` as a library: a command with its needs, checks, freshness and clean-up.
//!
//! Make a [`Runner`], ask it for a [`Plan`], and run that. The result is a [`Summary`].

pub(crate) mod cache;
mod conditions;
pub(crate) mod depends;
mod forwarding;
mod fresh;
mod graph;
mod inputs;
mod lifetimes;
mod order;
mod output;
mod plan;
mod preflight;
mod queue;
mod rechecks;
mod schedule;
mod service;
mod shared_outputs;
mod slots;
mod stdin;
mod step;
mod summary;
pub(crate) mod unfetched;
mod validate;
mod variables;
mod watch;

pub use fresh::{Action, Forecast};
pub use output::OutputStyle;
pub(crate) use output::{STALL_TIMEOUT, label_stdin};
pub(crate) use plan::Root;
pub use plan::{Plan, Request, Step};
pub use summary::{Outcome, Report, State, Summary};
pub use validate::Validation;
pub(crate) use watch::{FIRST_WORDS, IDLE_WORDS, WatchEvent, Watcher};

use crate::error::Result;
use crate::project::{CacheConfig, ColorScheme, Project};
use crate::runtime::{IoContext, Output, Registry};

/// As much as the main thread has, since a runtime may run a script on the thread that calls it.
const STACK_SIZE: usize = 8 << 20;

/// Makes plans and carries them out. Set its fields after [`Runner::new`].
#[derive(Clone)]
#[non_exhaustive]
pub struct Runner<'a> {
    /// Where commands are looked for.
    pub project: &'a Project,
    /// The runtimes that they can name.
    pub registry: &'a Registry,
    /// Commands at a time; if unset, one for each core, or one where each wants the terminal.
    pub jobs: Option<usize>,
    /// Ignore freshness.
    pub force: bool,
    /// Where commands with `cache: true` are kept; if unset, as the `IVK_CACHE_*` variables and the
    /// project's `Config` say.
    pub cache: Option<CacheConfig>,
    /// After a failure, run all that does not depend on it.
    pub keep_going: bool,
    /// The run's streams. Commands that run together get no terminal or `Input::Reader` for stdin,
    /// and their lines are labelled.
    /// What is captured goes unlabelled into each command's own result.
    pub io: IoContext,
    /// How the commands' lines are told apart.
    pub output_style: OutputStyle,
    /// On a terminal, keep a line that says what is running.
    pub live_line: bool,
    /// Give a command that runs alone a terminal of its own, as `-i` does.
    pub interactive: bool,
    /// For prompts and the live line.
    pub color_scheme: ColorScheme,
    /// Answers a command's `confirm`, before anything runs. The default fails.
    pub confirm: &'a (dyn Fn(&str) -> Result<bool> + Sync),
    /// Called on the thread that runs the command, which waits for it. A panic there stops the run,
    /// and goes on from [`Runner::run`].
    pub on_event: &'a (dyn Fn(Event<'_>) + Sync),
}

/// What a run tells as it goes.
#[derive(Clone, Copy)]
#[non_exhaustive]
pub enum Event<'a> {
    /// Its checks have passed, and its script is about to start.
    Started(&'a Step),
    /// A service takes requests, and its dependants are about to start.
    Ready(&'a Step),
    /// It has ended, its `finally` too, or there was no need to run it.
    Ended(&'a Step, &'a Report),
}

impl<'a> Runner<'a> {
    /// A runner on the caller's own streams, with the command line's defaults.
    pub fn new(project: &'a Project, registry: &'a Registry) -> Self {
        Self {
            project,
            registry,
            jobs: None,
            force: false,
            cache: None,
            keep_going: false,
            io: IoContext::inherit(),
            output_style: OutputStyle::default(),
            live_line: false,
            interactive: false,
            color_scheme: project.config.color_scheme,
            confirm: &preflight::refuse_to_confirm,
            on_event: &|_| {},
        }
    }

    /// For each step, whether it would run and why. It changes nothing.
    pub fn forecast(&self, plan: &Plan) -> Vec<Forecast> {
        fresh::forecast(self, plan)
    }

    fn is_capturing(&self) -> bool {
        matches!([&self.io.stdout, &self.io.stderr], [Output::Capture, Output::Capture])
    }
}
