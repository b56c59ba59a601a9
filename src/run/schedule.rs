//! Runs a plan on worker threads, and each service on one of its own, while the calling thread
//! passes signals on to them.

use super::conditions::Conditions;
use super::fresh::{Freshness, Observer, Stale, Verdict};
use super::output::Multiplexer;
use super::plan::Plan;
use super::queue::{Phase, Queue, Task, Turn};
use super::rechecks::Rechecks;
use super::slots::{self, WaitingNotice};
use super::stdin::{Replay, Stdin};
use super::step::Execution;
use super::summary::{Outcome, Report, Summary};
use super::variables::Variables;
use super::{Event, OutputStyle, Runner};
use crate::error::{Context, Result};
use crate::runtime::{Cancel, Channel, ServiceGroup};
use crate::sys::handle::AsHandle;
use crate::sys::signal::Signal;
use crate::sys::supervise::{GRACE, STOPPING};
use crate::sys::{Flag, lock, wait};
use std::collections::BTreeMap;
use std::io;
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::thread::{Builder, scope};
use std::time::Instant;

pub(super) struct Schedule<'a> {
    pub runner: &'a Runner<'a>,
    pub plan: &'a Plan,
    pub freshness: Freshness<'a>,
    pub stdin: &'a Stdin<'a>,
    conditions: Conditions<'a>,
    variables: Variables<'a>,
    pub output: Multiplexer,
    pub group: Option<ServiceGroup>,
    /// The caller's, which signals arrive through.
    pub cancel: &'a Cancel,
    /// Stops the scripts, after a signal or the first failure.
    scripts: Cancel,
    /// Each stops one service, which outlasts the scripts that need it.
    services: BTreeMap<usize, Cancel>,
    /// Stops the `finally` scripts that are running now.
    pub cleanups: Mutex<Cancel>,
    state: Mutex<State<'a>>,
    has_task: Condvar,
    phase_changed: Condvar,
}

struct State<'a> {
    queue: Queue<'a>,
    summary: Summary,
    idle_workers: usize,
    notice: WaitingNotice,
    is_stopped: bool,
    /// After INT the services have until then to answer it, before they get TERM.
    interrupt_grace: Option<Instant>,
}

/// A caller's listener or runtime may panic, and the other threads would wait for its step for ever.
struct StopOnPanic<'s, 'a>(&'s Schedule<'a>);

impl Drop for StopOnPanic<'_, '_> {
    fn drop(&mut self) {
        let Self(schedule) = self;
        if std::thread::panicking() && schedule.plan.steps.len() > 1 {
            schedule.stop(&mut lock(&schedule.state));
            schedule.services.values().for_each(Cancel::cancel);
            schedule.has_task.notify_all();
        }
    }
}

impl Runner<'_> {
    /// Runs the plan until it is done, a command fails, or `cancel` stops it. A command that fails
    /// or cannot be run is in the summary, and is no error here.
    pub fn run(&self, plan: &Plan, cancel: &Cancel) -> Result<Summary> {
        self.run_observed(plan, cancel, None, None)
    }

    pub(super) fn run_observed(
        &self,
        plan: &Plan,
        cancel: &Cancel,
        observer: Option<Observer<'_>>,
        replay: Option<&Replay>,
    ) -> Result<Summary> {
        let started = Instant::now();
        let mut summary = Summary::new(plan);
        let conditions = Conditions::new(&plan.steps, self.registry);
        if let Err((index, error)) = self.preflight(plan, &conditions, cancel) {
            if !cancel.is_cancelled() {
                summary.record(index, Report::of(Outcome::Error(error)));
            }
            return Ok(summary.finished(started.elapsed(), cancel.stopped_by()));
        }
        let services = (0..plan.steps.len()).filter(|&index| plan.steps[index].is_service());
        let services: BTreeMap<_, _> = services.map(|index| (index, Cancel::new())).collect();
        let workers = self.workers(plan, services.len());
        // A lone command reads the signals itself, and so needs no thread.
        let is_lone = plan.steps.len() == 1
            && plan.root().command.finally.is_none()
            && services.is_empty()
            && self.output_style == OutputStyle::Auto;
        let scripts = if is_lone { cancel.clone() } else { Cancel::new() };
        let rechecks = Rechecks::new(&plan.steps);
        let stdin = Stdin::new(&self.io.stdin, &plan.steps).replaying(replay);
        let freshness = Freshness::new(self, plan, &stdin, scripts.clone());
        let schedule = Schedule {
            runner: self,
            plan,
            freshness: freshness.observed_by(observer).rechecking(&rechecks),
            stdin: &stdin,
            conditions,
            variables: Variables::new(plan),
            output: Multiplexer::new(self.io.clone()),
            group: (!services.is_empty()).then(|| service_group(plan)),
            cancel,
            scripts,
            services,
            cleanups: Mutex::default(),
            state: Mutex::new(State {
                queue: Queue::new(&plan.steps, rechecks, workers == 1),
                summary,
                idle_workers: 0,
                notice: WaitingNotice::new(started),
                is_stopped: false,
                interrupt_grace: None,
            }),
            has_task: Condvar::new(),
            phase_changed: Condvar::new(),
        };
        if is_lone {
            schedule.work();
        } else {
            schedule.supervise(workers).context(|| "cannot run the commands")?;
        }
        let state = schedule.state.into_inner().unwrap_or_else(PoisonError::into_inner);
        let mut summary = state.summary;
        summary.lost_output = schedule.output.check().err();
        Ok(summary.finished(started.elapsed(), cancel.stopped_by()))
    }

    fn workers(&self, plan: &Plan, services: usize) -> usize {
        if plan.steps.len() == 1 {
            return 1;
        }
        let wants_terminal = || self.interactive && self.io.is_terminal(Channel::Stdout);
        let asked_by_runtime = |context| self.registry.get_for_context(context).ok()?.usual_jobs();
        let unhindered = || {
            plan.contexts().find_map(asked_by_runtime).unwrap_or_else(crate::sys::machine::cores)
        };
        let usual = || if wants_terminal() { 1 } else { unhindered() };
        let jobs = self.jobs.unwrap_or_else(usual).clamp(1, plan.steps.len());
        slots::affordable(jobs + services).saturating_sub(services).max(1)
    }
}

fn service_group(plan: &Plan) -> ServiceGroup {
    let services = plan.contexts().filter(|context| context.command.service.is_some());
    ServiceGroup::new(
        services.map(|it| (it.command.name.clone(), it.runtime.kind.clone())).collect(),
    )
}

impl<'a> Schedule<'a> {
    fn supervise(&self, workers: usize) -> io::Result<()> {
        let mailbox = self.cancel.listen();
        let (finished, working) = Flag::guarded()?;
        let watched = [mailbox.descriptor()?, finished.as_handle()];
        let pass_on =
            || std::iter::from_fn(|| mailbox.take()).for_each(|signal| self.pass_on(signal));
        pass_on();
        if self.runner.live_line {
            self.output.show_live_line(self.plan.contexts().count(), self.runner.color_scheme);
        }
        scope(|scope| {
            let lead = thread().spawn_scoped(scope, move || {
                let _working = working;
                let started = self.work_with_helpers(workers - 1);
                self.output.finish();
                started
            })?;
            loop {
                match wait::readable(&watched, Some(self.next_alarm()))? {
                    Some(0) => pass_on(),
                    Some(_) => break,
                    None => self.on_alarm(workers),
                }
            }
            lead.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        })
    }

    fn work_with_helpers(&self, helpers: usize) -> io::Result<()> {
        scope(|scope| {
            for &index in self.services.keys() {
                let started = thread().spawn_scoped(scope, move || self.serve(index));
                started.inspect_err(|_| self.stop(&mut lock(&self.state)))?;
            }
            // Fewer workers than were asked for only take longer.
            let start = |_| thread().spawn_scoped(scope, || self.work()).map(drop);
            let _ = (0..helpers).try_for_each(start);
            self.work();
            self.name_lasting_services();
            Ok(())
        })
    }

    fn next_alarm(&self) -> Instant {
        let state = lock(&self.state);
        state.interrupt_grace.map_or(state.notice.due(), |end| end.min(state.notice.due()))
    }

    fn on_alarm(&self, workers: usize) {
        let state = &mut *lock(&self.state);
        state.interrupt_grace.take_if(|end| *end <= Instant::now());
        self.settle(state);
        let text = state.notice.check(self.plan, state.queue.waiting_for_a_slot(workers), workers);
        // An interactive command has the screen to itself.
        if let Some(text) = text.filter(|_| !self.runner.interactive) {
            self.output.note(text);
        }
    }

    fn name_lasting_services(&self) {
        if self.services.is_empty() || self.plan.steps.len() == 1 {
            return;
        }
        let name = |index: usize| format!("`{}`", self.plan.steps[index].label());
        let names: Vec<_> = lock(&self.state).queue.lasting_services().map(name).collect();
        if !names.is_empty() {
            self.output.note(format!("note: running until Ctrl-C: {}\n", names.join(", ")));
        }
    }

    fn pass_on(&self, signal: Signal) {
        let state = &mut *lock(&self.state);
        let is_stopping = STOPPING.contains(&signal);
        if is_stopping {
            self.output.stop_waiting_for_stalled_reader();
        }
        if is_stopping && self.scripts.is_cancelled() {
            std::mem::take(&mut *lock(&self.cleanups)).cancel();
            self.services.values().for_each(Cancel::cancel);
        }
        self.scripts.send(signal);
        // TERM and HUP reach a service in its turn. A terminal gives the others to all at once.
        if !matches!(signal, Signal::TERM | Signal::HUP) {
            self.services.values().for_each(|service| service.send(signal));
            state.interrupt_grace =
                state.interrupt_grace.or(is_stopping.then(|| Instant::now() + GRACE));
        }
        self.settle(state);
    }

    fn stop(&self, state: &mut State<'_>) {
        if !self.scripts.is_cancelled() {
            self.scripts.cancel();
        }
        self.settle(state);
    }

    /// Call after each change of the queue. It starts and stops the services.
    fn settle(&self, state: &mut State<'_>) {
        if self.scripts.is_cancelled() && !std::mem::replace(&mut state.is_stopped, true) {
            state.queue.stop();
        }
        if self.services.is_empty() {
            return;
        }
        if state.interrupt_grace.is_none() {
            for service in state.queue.take_unwanted_services() {
                self.services[&service].cancel();
            }
        }
        self.phase_changed.notify_all();
        self.has_task.notify_all();
    }

    fn work(&self) {
        let _guard = StopOnPanic(self);
        let mut state = lock(&self.state);
        loop {
            // The caller's may not have been passed on yet.
            let is_stopped = self.scripts.is_cancelled() || self.cancel.is_cancelled();
            let task = if is_stopped { Task::Finish } else { state.queue.next() };
            if state.idle_workers > 0 {
                match task {
                    Task::Finish => self.has_task.notify_all(),
                    Task::Wait => {}
                    _ if state.queue.has_task() => self.has_task.notify_one(),
                    _ => {}
                }
            }
            state = match task {
                Task::Finish => return,
                Task::Wait => {
                    state.idle_workers += 1;
                    state = self.has_task.wait(state).unwrap_or_else(PoisonError::into_inner);
                    state.idle_workers -= 1;
                    state
                }
                Task::Judge(index) => {
                    drop(state);
                    self.judge(index)
                }
                Task::Recheck(index) => {
                    drop(state);
                    self.recheck(index)
                }
                Task::Run { index, stale, turn } => {
                    state.notice.restart();
                    drop(state);
                    self.run(index, stale, turn)
                }
            };
        }
    }

    /// Runs the scripts that wait for the step's turn: a `skip_if` that decides on other commands,
    /// and those of its variables. Gives its report if they leave nothing more to do.
    fn end_before_start(&self, index: usize) -> Option<Report> {
        let step = &self.plan.steps[index];
        self.variables.begin_turn(index);
        let is_left_out =
            self.conditions.leaves_out(index, &self.scripts).and_then(|is_left_out| {
                if !is_left_out {
                    self.freshness.check_needs_stand(index)?;
                    self.freshness.check_foundations(index)?;
                    self.variables.settle(index, &self.scripts)?;
                }
                Ok(is_left_out)
            });
        let report = match is_left_out {
            Ok(false) if !step.is_condition() => return None,
            Ok(_) if step.is_condition() => Report::of(Outcome::NothingToRun),
            Ok(_) => Report::of(Outcome::Skipped),
            Err(_) if self.scripts.is_cancelled() => return Some(Report::default()),
            Err(error) => Report::of(Outcome::Error(error)),
        };
        if report.exit_code().is_none() {
            self.freshness.gather_needs(index);
        }
        if !step.is_condition() || report.exit_code().is_some() {
            self.announce_end(self.conditions.answerable_for(index), &report);
        }
        Some(report)
    }

    fn judge(&self, index: usize) -> MutexGuard<'_, State<'a>> {
        if let Some(report) = self.end_before_start(index) {
            let mut state = lock(&self.state);
            state.queue.stop_judging();
            return self.conclude(state, index, report);
        }
        let (report, stale) = self.verdict(index);
        if stale.is_none() {
            self.announce_end(index, &report);
        }
        self.judged(index, Some(report), stale)
    }

    fn recheck(&self, index: usize) -> MutexGuard<'_, State<'a>> {
        self.variables.begin_recheck(index);
        if !self.freshness.recheck(index) {
            return self.judged(index, None, None);
        }
        let (report, stale) = self.verdict(index);
        if stale.is_some() {
            self.output.count_repeat();
        }
        // Its first turn says more than that it is up to date.
        let report = Some(report).filter(|it| !matches!(it.outcome, Outcome::Skipped));
        self.judged(index, report, stale)
    }

    /// Restores the step if that is quick. Gives no `Stale` if nothing is left to run.
    fn verdict(&self, index: usize) -> (Report, Option<Stale>) {
        let (report, stale) = match self.freshness.judge(index) {
            Verdict::NothingToRun => (Report::of(Outcome::NothingToRun), None),
            Verdict::Fresh => (Report::of(Outcome::Skipped), None),
            Verdict::Stale(stale) => match self.freshness.restore_at_once(index, stale) {
                None => {
                    self.variables.note_work(index);
                    (Report::of(Outcome::Restored(Default::default())), None)
                }
                stale => (Report::default(), stale),
            },
        };
        if stale.is_none() {
            self.freshness.take_baseline(index, matches!(report.outcome, Outcome::Restored(_)));
        }
        (report, stale)
    }

    fn judged(
        &self,
        index: usize,
        report: Option<Report>,
        stale: Option<Stale>,
    ) -> MutexGuard<'_, State<'a>> {
        let mut state = lock(&self.state);
        report.into_iter().for_each(|report| state.summary.record(index, report));
        state.queue.judged(index, stale);
        self.settle(&mut state);
        state
    }

    fn serve(&self, index: usize) {
        let _guard = StopOnPanic(self);
        let is_waiting = |state: &mut State<'_>| state.queue.phase(index) == Phase::Waiting;
        let woken = self.phase_changed.wait_while(lock(&self.state), is_waiting);
        if woken.unwrap_or_else(PoisonError::into_inner).queue.phase(index) == Phase::Over {
            return;
        }
        // Everything else has run before the one named command starts.
        let roots = (0..self.plan.steps.len()).filter(|&at| self.plan.steps[at].is_root);
        let is_alone = self.services.len() == 1 && roots.eq([index]);
        if let Some(report) = self.end_before_start(index) {
            drop(self.conclude(lock(&self.state), index, report));
        } else if let Verdict::Stale(stale) = self.freshness.judge(index) {
            drop(self.run(index, stale, Turn { is_alone, is_awaited_by_all: is_alone }));
        }
    }

    pub(super) fn service_is_ready(&self, index: usize) {
        self.plan.env_cache.advance();
        self.variables.note_work(index);
        self.freshness.note_foundation(index);
        (self.runner.on_event)(Event::Ready(&self.plan.steps[index]));
        let state = &mut *lock(&self.state);
        state.queue.service_is_ready(index);
        self.settle(state);
    }

    fn run(&self, index: usize, stale: Stale, turn: Turn) -> MutexGuard<'_, State<'a>> {
        let cancel = self.services.get(&index).unwrap_or(&self.scripts);
        let mut report = Execution { schedule: self, index, turn, cancel }.run(stale);
        let is_skipped = matches!(report.outcome, Outcome::Skipped);
        if !is_skipped {
            self.variables.note_work(index);
        }
        if is_skipped || report.exit_code() == Some(0) {
            self.freshness.take_baseline(index, !is_skipped);
        }
        report.was_stopped = self.scripts.is_cancelled() && report.fault.is_none();
        if report.timed_out() {
            self.output.stop_waiting_for_stalled_reader();
        }
        if !matches!(report.outcome, Outcome::NotStarted) {
            self.announce_end(index, &report);
        }
        self.conclude(lock(&self.state), index, report)
    }

    fn conclude<'s>(
        &self,
        mut state: MutexGuard<'s, State<'a>>,
        index: usize,
        report: Report,
    ) -> MutexGuard<'s, State<'a>> {
        let has_started = !matches!(report.outcome, Outcome::NotStarted);
        let succeeded = has_started && report.exit_code().is_none_or(|code| code == 0);
        let reported = if succeeded { index } else { self.conditions.answerable_for(index) };
        state.summary.record(reported, report);
        state.queue.ended(index, succeeded);
        let goes_on = self.plan.steps.len() == 1 || (self.runner.keep_going && has_started);
        if succeeded || goes_on {
            self.settle(&mut state);
        } else {
            self.stop(&mut state);
        }
        state
    }

    fn announce_end(&self, index: usize, report: &Report) {
        let step = &self.plan.steps[index];
        if step.context.is_some() {
            self.output.count_ended();
        }
        (self.runner.on_event)(Event::Ended(step, report));
    }
}

fn thread() -> Builder {
    Builder::new().stack_size(super::STACK_SIZE)
}
