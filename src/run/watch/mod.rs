//! Runs a plan again whenever the files that it watches have changed and gone quiet.

mod baseline;
mod own_output;
mod scope;
mod subscriptions;

pub use own_output::{FIRST_WORDS, IDLE_WORDS};

use super::Runner;
use super::inputs::{Look, Stop};
use super::plan::Plan;
use super::stdin::Replay;
use super::summary::Summary;
use crate::error::{Context, Result};
use crate::project::Watch;
use crate::runtime::environment::EnvCache;
use crate::runtime::{Cancel, Input};
use crate::sys::fs::Status;
use crate::sys::handle::{AsHandle, HandleRef};
use crate::sys::signal::{Mailbox, Signal};
use crate::sys::{Flag, lock, stream, wait};
use baseline::{Baseline, Changes};
use scope::Scope;
use std::ops::ControlFlow;
use std::sync::{Arc, Mutex};
use std::thread::{self, Builder};
use std::time::Instant;
use subscriptions::Subscriptions;

/// This many runs in a row that ivk could not carry out end the watch, as does a first one.
const ERRORS_IN_A_ROW: usize = 3;

pub enum WatchEvent<'a> {
    /// With the number of changed files; none for the first run.
    Starting(Option<usize>),
    /// The globs, at first and whenever they have changed.
    Watching(&'a [String]),
    /// Not sent for a run that a change has stopped.
    Ended(&'a Summary),
    Idle,
}

/// Outlives the plans that it runs, so that its caller can load the project anew for each.
pub struct Watcher {
    stop: Stop,
    signals: Mailbox,
    settings: Watch,
    scope: Arc<Scope>,
    baseline: Arc<Mutex<Baseline>>,
    subscriptions: Subscriptions,
    /// When the files will have been quiet for long enough.
    due: Option<Instant>,
    /// What brought the present run.
    cause: Option<Changes>,
    /// The last run ended with changes already there.
    has_leftovers: bool,
    errors: usize,
    /// The last plan's.
    env_cache: EnvCache,
    /// Where each run starts to read a stdin that is a file.
    stdin_start: Option<u64>,
    /// For any other stdin.
    replay: Arc<Replay>,
}

enum Wake {
    Signal(Signal),
    Changed,
    RunEnded,
}

fn stdin_file(runner: &Runner<'_>) -> Option<HandleRef<'static>> {
    let is_file = || Status::of(stream::stdin()).is_ok_and(|status| status.is_file());
    (matches!(runner.io.stdin, Input::Inherit) && is_file()).then(stream::stdin)
}

impl Watcher {
    pub fn start(
        runner: &Runner<'_>,
        plan: &Plan,
        cancel: &Cancel,
        tell: impl Fn(WatchEvent<'_>),
    ) -> Result<Self> {
        let mut watcher = Self {
            stop: Stop { cancel: cancel.clone(), deadline: None },
            signals: cancel.listen(),
            settings: Watch::default(),
            scope: Arc::default(),
            baseline: Arc::default(),
            subscriptions: Subscriptions::new()?,
            due: None,
            cause: None,
            has_leftovers: false,
            env_cache: EnvCache::default(),
            stdin_start: stdin_file(runner).and_then(|file| stream::position(file).ok()),
            replay: Arc::default(),
            errors: ERRORS_IN_A_ROW - 1,
        };
        watcher.follow(runner, plan, tell)?;
        Ok(watcher)
    }

    /// For the next plan.
    pub fn env_cache(&self) -> EnvCache {
        self.env_cache.clone()
    }

    /// Takes on what this plan watches. After an error, what was watched before still is.
    pub fn follow(
        &mut self,
        runner: &Runner<'_>,
        plan: &Plan,
        tell: impl Fn(WatchEvent<'_>),
    ) -> Result<()> {
        self.env_cache = plan.env_cache.clone();
        let before = std::mem::replace(&mut self.scope, Arc::new(Scope::new(plan, runner)?));
        self.settings = plan.root().command.watch.clone().unwrap_or_default();
        self.due = None;
        let looks = self.look()?;
        lock(&self.baseline).restart(&self.scope, &looks, &self.stop);
        tell(WatchEvent::Starting(self.cause.map(|changes| changes.count)));
        if self.cause.is_none() || before.description != self.scope.description {
            tell(WatchEvent::Watching(&self.scope.description));
        }
        Ok(())
    }

    /// Runs the plan that it follows, and returns when the next run is due, or with an exit status.
    pub fn run(
        &mut self,
        runner: &Runner<'_>,
        plan: &Plan,
        tell: impl Fn(WatchEvent<'_>),
    ) -> Result<ControlFlow<u8>> {
        if let Some((file, start)) = stdin_file(runner).zip(self.stdin_start) {
            stream::seek_to(file, start).context(|| "cannot rewind stdin")?;
        }
        self.replay.check()?;
        let (summary, was_stopped) = self.run_once(runner, plan)?;
        // On a terminal of its own, only the command hears Ctrl-C.
        let was_interrupted =
            runner.interactive && !was_stopped && summary.status == Signal::INT.status();
        if self.stop.cancel.is_cancelled() || was_interrupted {
            return Ok(ControlFlow::Break(summary.status));
        }
        if was_stopped {
            self.errors = 0;
            return Ok(ControlFlow::Continue(()));
        }
        tell(WatchEvent::Ended(&summary));
        self.errors = if summary.has_error() { self.errors + 1 } else { 0 };
        if self.errors == ERRORS_IN_A_ROW {
            return Ok(ControlFlow::Break(1));
        }
        let looks = self.look()?;
        let is_echo = self.echo_test();
        let is_nothing = |changes: Changes| changes.count == 0 || is_echo(changes);
        let changes = lock(&self.baseline).compare(&self.scope, &looks, &self.stop, is_nothing);
        self.has_leftovers = !is_nothing(changes);
        if self.has_leftovers {
            self.due = self.due.or(Some(Instant::now()));
        }
        tell(WatchEvent::Idle);
        self.wait()
    }

    /// Returns after the next change, or with an exit status.
    pub fn wait(&mut self) -> Result<ControlFlow<u8>> {
        loop {
            match self.next(None, true)? {
                Wake::Signal(Signal::INT) => return Ok(ControlFlow::Break(0)),
                Wake::Signal(signal) if self.stop.cancel.is_cancelled() => {
                    return Ok(ControlFlow::Break(signal.status()));
                }
                Wake::Changed => return Ok(ControlFlow::Continue(())),
                Wake::Signal(_) | Wake::RunEnded => {}
            }
        }
    }

    /// The summary, and whether a change stopped the run.
    fn run_once(&mut self, runner: &Runner<'_>, plan: &Plan) -> Result<(Summary, bool)> {
        let cannot = || "cannot start the run";
        let (ended, running) = Flag::guarded().context(cannot)?;
        let cancel = &Cancel::new();
        let scope = Arc::clone(&self.scope);
        let baseline = Arc::clone(&self.baseline);
        let stop = self.stop.clone();
        let observer = |index, progress| lock(&baseline).note(&scope, index, progress, &stop);
        let replay = self.stdin_start.is_none().then(|| Arc::clone(&self.replay));
        let mut was_stopped = false;
        thread::scope(|threads| {
            let run = || {
                let _running = running;
                runner.run_observed(plan, cancel, Some(&observer), replay.as_deref())
            };
            let run = Builder::new().stack_size(super::STACK_SIZE).spawn_scoped(threads, run);
            let run = run.context(cannot)?;
            loop {
                let may_restart = (self.settings.restart
                    || super::lifetimes::is_endless(&plan.steps))
                    && !cancel.is_cancelled();
                match self
                    .next(Some(ended.as_handle()), may_restart)
                    .inspect_err(|_| cancel.cancel())?
                {
                    Wake::Signal(signal) => cancel.send(signal),
                    Wake::Changed => {
                        was_stopped = true;
                        cancel.cancel();
                    }
                    Wake::RunEnded => break,
                }
            }
            Ok((run.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?, was_stopped))
        })
    }

    /// Events are heard all the while, and acted on only where `wants_changes`.
    fn next(&mut self, run_ended: Option<HandleRef<'_>>, wants_changes: bool) -> Result<Wake> {
        let cannot = || "cannot wait for changes";
        loop {
            let signals = self.signals.descriptor().context(cannot)?;
            let watched = [Some(signals), run_ended, Some(self.subscriptions.handle())];
            let watched: Vec<_> = watched.into_iter().flatten().collect();
            let due = self.due.filter(|_| wants_changes);
            // Events that do not count must not hold off the ones that do.
            let is_due = due.is_some_and(|due| due <= Instant::now()) && !self.signals.has_mail();
            match if is_due { None } else { wait::readable(&watched, due).context(cannot)? } {
                Some(0) => {
                    if let Some(signal) = self.signals.take() {
                        return Ok(Wake::Signal(signal));
                    }
                }
                Some(1) if run_ended.is_some() => return Ok(Wake::RunEnded),
                Some(_) => {
                    let baseline = lock(&self.baseline);
                    let is_expected = |path: &[u8]| baseline.is_being_written(&self.scope, path);
                    if self.subscriptions.read(&self.scope, is_expected)? {
                        self.due = Instant::now().checked_add(self.settings.debounce);
                    }
                }
                None if self.has_changed(run_ended.is_some())? => return Ok(Wake::Changed),
                None => {}
            }
        }
    }

    fn has_changed(&mut self, is_running: bool) -> Result<bool> {
        self.due = None;
        let is_echo = self.echo_test();
        // No step may end between the look and the comparison.
        let baseline = Arc::clone(&self.baseline);
        let mut baseline = lock(&baseline);
        let looks = self.look()?;
        let changes = baseline.compare(&self.scope, &looks, &self.stop, |_| true);
        let follows_a_run = std::mem::take(&mut self.has_leftovers);
        if changes.count == 0 || is_running && is_echo(changes) || self.stop.cancel.is_cancelled() {
            return Ok(false);
        }
        let doubtful = if is_running || follows_a_run { changes.doubtful } else { 0 };
        self.cause = Some(Changes { doubtful, ..changes });
        Ok(true)
    }

    /// A script that rewrites its own input unchanged, or another command's output, gets one more
    /// run, in case that was the user. What that run does of the same kind is an echo.
    fn echo_test(&self) -> impl Fn(Changes) -> bool + Copy + use<> {
        let is_doubtful = |changes: Changes| changes.count == changes.doubtful;
        let was_doubtful = self.cause.is_some_and(is_doubtful);
        move |changes| was_doubtful && is_doubtful(changes)
    }

    /// Scans, and listens to all that the scan saw.
    fn look(&mut self) -> Result<Vec<Look>> {
        let looks = self.scope.scan(&self.stop);
        if self.subscriptions.renew(&self.scope, &looks)? {
            self.due = self.due.or(Instant::now().checked_add(self.settings.debounce));
        }
        Ok(looks)
    }
}
