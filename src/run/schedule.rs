//! Runs a plan on worker threads, while the calling thread passes signals on to them.

use super::Runner;
use super::fresh::{Freshness, Observer, Stale, Verdict};
use super::output::Multiplexer;
use super::plan::Plan;
use super::queue::{Queue, Task};
use super::slots::{self, WaitingNotice};
use super::summary::{Outcome, Summary};
use crate::error::{Context, Result};
use crate::runtime::{Cancel, Channel, ExecutionContext, IoContext};
use crate::sys::handle::AsHandle;
use crate::sys::signal::Signal;
use crate::sys::supervise::STOPPING;
use crate::sys::{Flag, lock, wait};
use std::io;
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::thread::{Builder, scope};
use std::time::{Duration, Instant};

struct Schedule<'a> {
    runner: &'a Runner<'a>,
    plan: &'a Plan,
    freshness: Freshness<'a>,
    output: Multiplexer,
    state: Mutex<State>,
    changed: Condvar,
    /// Stops the scripts, after a signal or the first failure.
    scripts: Cancel,
    /// Stops the `finally` scripts that are running now.
    cleanups: Mutex<Cancel>,
}

struct State {
    queue: Queue,
    summary: Summary,
    waiting: usize,
    notice: WaitingNotice,
}

impl Runner<'_> {
    /// Runs the plan until it is done, a command fails, or `cancel` stops it. A command that fails
    /// or cannot be run is in the summary, and is no error here.
    pub fn run(&self, plan: &Plan, cancel: &Cancel) -> Result<Summary> {
        self.run_observed(plan, cancel, None)
    }

    pub(super) fn run_observed(
        &self,
        plan: &Plan,
        cancel: &Cancel,
        observer: Option<Observer<'_>>,
    ) -> Result<Summary> {
        let started = Instant::now();
        if let Err((index, error)) = self.preflight(plan, cancel) {
            let mut summary = Summary::new(plan);
            if !cancel.is_cancelled() {
                summary.record(index, Outcome::Error(error), Duration::ZERO, false);
            }
            return Ok(summary.finished(started.elapsed(), cancel.stopped_by()));
        }
        let jobs = || {
            self.jobs
                .or((self.interactive && self.io.is_terminal(Channel::Stdout)).then_some(1))
                .unwrap_or_else(crate::sys::machine::cores)
        };
        let workers = if plan.steps.len() == 1 {
            1
        } else {
            slots::affordable(jobs().clamp(1, plan.steps.len()))
        };
        let is_lone = plan.steps.len() == 1 && plan.root().command.finally.is_none();
        let state = State {
            queue: Queue::new(&plan.steps, workers == 1),
            summary: Summary::new(plan),
            waiting: 0,
            notice: WaitingNotice::new(started),
        };
        // A lone command reads the signals itself, and so needs no thread.
        let scripts = if is_lone { cancel.clone() } else { Cancel::new() };
        let schedule = Schedule {
            runner: self,
            plan,
            freshness: Freshness::new(plan, self.registry, self.force, scripts.clone())
                .observed_by(observer),
            output: Multiplexer::new(self.io.clone()),
            state: Mutex::new(state),
            changed: Condvar::new(),
            scripts,
            cleanups: Mutex::default(),
        };
        if is_lone {
            schedule.work();
        } else {
            schedule.work_on_threads(workers, cancel).context(|| "cannot run the commands")?;
        }
        let state = schedule.state.into_inner().unwrap_or_else(PoisonError::into_inner);
        let mut summary = state.summary;
        summary.lost_output = schedule.output.check().err();
        Ok(summary.finished(started.elapsed(), cancel.stopped_by()))
    }
}

impl Schedule<'_> {
    fn work_on_threads(&self, workers: usize, cancel: &Cancel) -> io::Result<()> {
        let mailbox = cancel.listen();
        let (finished, working) = Flag::guarded()?;
        let watched = [mailbox.descriptor()?, finished.as_handle()];
        let pass_on =
            || std::iter::from_fn(|| mailbox.take()).for_each(|signal| self.pass_on(signal));
        pass_on();
        scope(|scope| {
            Builder::new().stack_size(super::STACK_SIZE).spawn_scoped(scope, move || {
                let _working = working;
                self.work_with_helpers(workers - 1);
                self.output.finish();
            })?;
            loop {
                let due = lock(&self.state).notice.due();
                match wait::readable(&watched, Some(due))? {
                    Some(0) => pass_on(),
                    Some(_) => return Ok(()),
                    None => self.name_waiting_steps(workers),
                }
            }
        })
    }

    fn work_with_helpers(&self, helpers: usize) {
        scope(|scope| {
            let start = |_| {
                let builder = Builder::new().stack_size(super::STACK_SIZE);
                builder.spawn_scoped(scope, || self.work()).map(drop)
            };
            // Fewer workers than were asked for only take longer.
            let _ = (0..helpers).try_for_each(start);
            self.work();
        });
    }

    fn name_waiting_steps(&self, workers: usize) {
        let State { queue, notice, .. } = &mut *lock(&self.state);
        let text = notice.check(self.plan, queue.waiting_for_a_slot(workers), workers);
        // An interactive command has the screen to itself.
        if !self.scripts.is_cancelled() && !self.runner.interactive {
            text.map(|text| self.output.note(text));
        }
    }

    fn pass_on(&self, signal: Signal) {
        if STOPPING.contains(&signal) {
            self.output.stop_waiting_for_stalled_reader();
        }
        if self.scripts.is_cancelled() && STOPPING.contains(&signal) {
            std::mem::take(&mut *lock(&self.cleanups)).cancel();
        }
        self.scripts.send(signal);
    }

    fn work(&self) {
        let mut state = lock(&self.state);
        loop {
            let task = if self.scripts.is_cancelled() { Task::Finish } else { state.queue.next() };
            match task {
                Task::Finish if state.waiting == 0 => return,
                Task::Finish => return self.changed.notify_all(),
                Task::Wait => {
                    state.waiting += 1;
                    state = self.changed.wait(state).unwrap_or_else(PoisonError::into_inner);
                    state.waiting -= 1;
                    continue;
                }
                _ if state.waiting > 0 && state.queue.has_task() => self.changed.notify_one(),
                _ => {}
            }
            if matches!(task, Task::Run { .. }) {
                state.notice.restart();
            }
            drop(state);
            state = match task {
                Task::Judge(index) => self.judge(index),
                Task::Run { index, stale, is_alone } => self.run(index, stale, is_alone),
                Task::Wait | Task::Finish => lock(&self.state),
            };
        }
    }

    fn context(&self, index: usize) -> Option<ExecutionContext> {
        let mut context = self.plan.steps[index].context.as_deref()?.clone();
        context.cancel = self.scripts.clone();
        Some(context)
    }

    fn judge(&self, index: usize) -> MutexGuard<'_, State> {
        let verdict = self.freshness.judge(index);
        let mut state = lock(&self.state);
        let (outcome, stale) = match verdict {
            _ if self.plan.steps[index].is_skipped => (Outcome::Skipped, None),
            Verdict::NothingToRun => (Outcome::NothingToRun, None),
            Verdict::Fresh => (Outcome::Skipped, None),
            Verdict::Stale(stale) => (Outcome::NotStarted, Some(stale)),
        };
        state.summary.record(index, outcome, Duration::ZERO, false);
        state.queue.judged(index, stale);
        state
    }

    fn run(&self, index: usize, stale: Stale, is_alone: bool) -> MutexGuard<'_, State> {
        if is_alone {
            // It writes directly, so it must not overtake what came before.
            self.output.flush();
        }
        if self.output.check().is_err() {
            self.scripts.cancel();
            let mut state = lock(&self.state);
            state.queue.ran(index, false);
            return state;
        }
        let started = Instant::now();
        let outcome = self.carry_out(index, stale, is_alone).unwrap_or_else(Outcome::Error);
        let succeeded = match &outcome {
            Outcome::Ran(result) if result.timed_out => {
                self.output.stop_waiting_for_stalled_reader();
                false
            }
            Outcome::Ran(result) => result.success(),
            outcome => !matches!(outcome, Outcome::Error(_)),
        };
        let mut state = lock(&self.state);
        let was_stopping = self.scripts.is_cancelled();
        state.summary.record(index, outcome, started.elapsed(), was_stopping);
        state.queue.ran(index, succeeded);
        if !succeeded && !was_stopping && self.plan.steps.len() > 1 {
            self.scripts.cancel();
        }
        state
    }

    fn carry_out(&self, index: usize, stale: Stale, is_alone: bool) -> Result<Outcome> {
        let step = &self.plan.steps[index];
        let Some(mut context) = self.context(index) else { return Ok(Outcome::NothingToRun) };
        let labelled = (!is_alone && !self.runner.is_capturing())
            .then(|| self.output.open(&step.label(), context.effective_deadline()))
            .transpose()?;
        context.io = match &labelled {
            Some(labelled) => labelled.io(),
            None if !is_alone => IoContext::capture(),
            // What the runtime itself says is no part of what is captured.
            None if self.runner.is_capturing() => {
                IoContext { stdin: self.runner.io.stdin.clone(), ..IoContext::inherit() }
            }
            None => self.runner.io.clone(),
        };
        if !step.command.skips_others()
            && super::preflight::is_skipped(self.runner.registry, &context)?
        {
            return Ok(Outcome::Skipped);
        }
        let Some(claim) = self.freshness.claim(index, stale, &mut context) else {
            return Ok(Outcome::Skipped);
        };
        let for_finally = || lock(&self.cleanups).clone();
        self.runner.run_step(step, context, claim, is_alone, for_finally).map(Outcome::Ran)
    }
}
