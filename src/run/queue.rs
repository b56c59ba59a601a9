//! Decides which step a worker takes next, and when a service starts and stops. It does no I/O.
//!
//! A step is judged as soon as its needs have succeeded, and started only when it is known
//! whether anything will run beside it: a command that runs alone keeps the terminal. A service
//! has a thread of its own, and succeeds for its dependants by getting ready.

use super::fresh::Stale;
use super::lifetimes::{Lifetimes, dependants};
use super::plan::Step;
use super::rechecks::Rechecks;
use std::collections::{BTreeMap, BTreeSet};

pub enum Task {
    Judge(usize),
    /// It has succeeded before, and a later step relies on it.
    Recheck(usize),
    Run {
        index: usize,
        stale: Stale,
        turn: Turn,
    },
    Wait,
    Finish,
}

/// What else goes on while a step runs, apart from services.
#[derive(Clone, Copy)]
pub struct Turn {
    /// Nothing runs beside it, so it may have the run's streams to itself.
    pub is_alone: bool,
    /// Nor is there a step that only waits for a slot.
    pub is_awaited_by_all: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Phase {
    Waiting,
    Running,
    /// A service whose needs have succeeded, and that is not ready yet.
    Starting,
    Ready,
    /// It has ended, or will never start.
    Over,
}

pub struct Queue<'a> {
    steps: &'a [Step],
    dependants: Vec<Vec<usize>>,
    unmet: Vec<usize>,
    phases: Vec<Phase>,
    /// Both give the lowest index first, which is the order of a dry run.
    to_judge: BTreeSet<usize>,
    to_run: BTreeMap<usize, Stale>,
    judging: usize,
    running: usize,
    starting: usize,
    /// Whether another step was ready to run when the last one started.
    left_waiting: bool,
    is_serial: bool,
    lifetimes: Lifetimes,
    rechecks: Rechecks,
    /// The steps that are being rechecked, each with those that wait for that.
    reopened: BTreeMap<usize, Vec<usize>>,
    /// The gate that a step was last rechecked for.
    checked_for: BTreeMap<usize, usize>,
}

impl<'a> Queue<'a> {
    pub fn new(steps: &'a [Step], rechecks: Rechecks, is_serial: bool) -> Self {
        let dependants = dependants(steps);
        let mut queue = Self {
            steps,
            lifetimes: Lifetimes::new(steps, &dependants),
            dependants,
            unmet: steps.iter().map(|step| step.needs.len()).collect(),
            phases: vec![Phase::Waiting; steps.len()],
            to_judge: BTreeSet::new(),
            to_run: BTreeMap::new(),
            judging: 0,
            running: 0,
            starting: 0,
            left_waiting: false,
            is_serial,
            rechecks,
            reopened: BTreeMap::new(),
            checked_for: BTreeMap::new(),
        };
        (0..steps.len()).filter(|&at| steps[at].needs.is_empty()).for_each(|at| queue.admit(at));
        queue
    }

    pub fn next(&mut self) -> Task {
        if self.can_start()
            && let Some((index, stale)) = self.to_run.pop_first()
        {
            // A quick sibling may have ended already, and the output should not hang on that.
            let had_company = std::mem::replace(&mut self.left_waiting, !self.to_run.is_empty());
            let has_company = self.running + self.starting > 0 || had_company || self.left_waiting;
            let turn = Turn {
                is_alone: self.is_serial || !has_company,
                is_awaited_by_all: self.is_idle() && self.to_run.len() + self.to_judge.len() == 0,
            };
            self.running += 1;
            self.phases[index] = Phase::Running;
            return Task::Run { index, stale, turn };
        }
        if let Some(index) = self.to_judge.pop_first() {
            self.judging += 1;
            let is_reopened = self.reopened.contains_key(&index);
            return if is_reopened { Task::Recheck(index) } else { Task::Judge(index) };
        }
        if self.is_idle() { Task::Finish } else { Task::Wait }
    }

    /// Whether another worker would get anything but `Wait`.
    pub fn has_task(&self) -> bool {
        !self.to_judge.is_empty() || (!self.to_run.is_empty() && self.can_start()) || self.is_idle()
    }

    pub fn phase(&self, index: usize) -> Phase {
        self.phases[index]
    }

    /// The steps whose needs have succeeded, if all of `workers` are too busy to take them.
    pub fn waiting_for_a_slot(&self, workers: usize) -> impl Iterator<Item = usize> {
        let is_full = self.judging + self.running >= workers;
        self.to_run.keys().chain(&self.to_judge).copied().filter(move |_| is_full)
    }

    /// The services that are ready, and stay until the run is stopped.
    pub fn lasting_services(&self) -> impl Iterator<Item = usize> {
        self.lifetimes.lasting().iter().copied().filter(|&index| self.phases[index] == Phase::Ready)
    }

    /// With `None` there is nothing to run, and the step has succeeded.
    pub fn judged(&mut self, index: usize, stale: Option<Stale>) {
        self.judging -= 1;
        match stale {
            _ if self.phases[index] == Phase::Over => {}
            Some(stale) => drop(self.to_run.insert(index, stale)),
            None => self.ended(index, true),
        }
    }

    /// For a step that has [`Self::ended`] instead of being judged.
    pub fn stop_judging(&mut self) {
        self.judging -= 1;
    }

    pub fn service_is_ready(&mut self, index: usize) {
        self.starting -= 1;
        self.phases[index] = Phase::Ready;
        self.admit_dependants(index);
    }

    pub fn ended(&mut self, index: usize, succeeded: bool) {
        let was_ready = self.phases[index] == Phase::Ready;
        self.set_over(index);
        if let Some(waiting) = self.reopened.remove(&index) {
            match succeeded {
                true => waiting.into_iter().for_each(|step| self.meet_need_of(step)),
                false => self.drop_after_recheck(index, waiting),
            }
        } else if !succeeded {
            self.drop_dependants(index, was_ready);
        } else if !was_ready {
            self.admit_dependants(index);
        }
    }

    /// Nothing more starts.
    pub fn stop(&mut self) {
        for index in 0..self.steps.len() {
            if self.phases[index] == Phase::Waiting {
                self.set_over(index);
            }
        }
        self.lifetimes.release_lasting();
    }

    /// The services to stop, each once. One that has not started never will.
    pub fn take_unwanted_services(&mut self) -> Vec<usize> {
        let mut all = Vec::new();
        while let unwanted @ [_, ..] = &self.lifetimes.take_unwanted()[..] {
            for &service in unwanted {
                match self.phases[service] {
                    Phase::Waiting => self.set_over(service),
                    _ => all.push(service),
                }
            }
        }
        all
    }

    fn is_idle(&self) -> bool {
        self.judging + self.running + self.starting == 0
    }

    fn can_start(&self) -> bool {
        let has_company = self.running + self.starting > 0 || self.to_run.len() > 1;
        self.is_serial || has_company || (self.judging == 0 && self.to_judge.is_empty())
    }

    fn admit(&mut self, index: usize) {
        if let Some((needs, gate)) = self.rechecks.take_before_turn(index) {
            self.reopen(needs, gate);
            if self.wait_for_reopened(index) {
                return;
            }
        }
        if self.steps[index].is_service() {
            self.starting += 1;
            self.phases[index] = Phase::Starting;
        } else {
            self.to_judge.insert(index);
        }
    }

    fn reopen(&mut self, mut pending: Vec<usize>, gate: usize) {
        let mut opened = Vec::new();
        while let Some(index) = pending.pop() {
            if !self.reopened.contains_key(&index)
                && self.checked_for.insert(index, gate) != Some(gate)
            {
                self.reopened.insert(index, Vec::new());
                self.phases[index] = Phase::Waiting;
                pending.extend(self.rechecks.along_with(index));
                opened.push(index);
            }
        }
        for index in opened {
            if !self.wait_for_reopened(index) {
                self.to_judge.insert(index);
            }
        }
    }

    /// Whether any of its needs is being rechecked.
    fn wait_for_reopened(&mut self, index: usize) -> bool {
        let step = &self.steps[index];
        for need in step.needs.iter().filter(|need| !step.despite_failure.contains(need)) {
            if let Some(waiting) = self.reopened.get_mut(need) {
                waiting.push(index);
                self.unmet[index] += 1;
            }
        }
        self.unmet[index] > 0
    }

    /// Drops those that waited for a step that has failed the second time, or have yet to use it.
    fn drop_after_recheck(&mut self, failed: usize, waiting: Vec<usize>) {
        let mut pending = vec![(failed, waiting)];
        while let Some((failed, mut dependants)) = pending.pop() {
            let needs_it = |&&next: &&usize| !self.steps[next].only_after.contains(&failed);
            dependants.extend(self.dependants[failed].iter().filter(needs_it));
            for next in dependants {
                if self.phases[next] == Phase::Waiting {
                    self.set_over(next);
                    match self.reopened.remove(&next) {
                        Some(waiting) => pending.push((next, waiting)),
                        None => self.drop_dependants(next, false),
                    }
                }
            }
        }
    }

    fn admit_dependants(&mut self, index: usize) {
        for position in 0..self.dependants[index].len() {
            self.meet_need_of(self.dependants[index][position]);
        }
    }

    fn meet_need_of(&mut self, index: usize) {
        self.unmet[index] -= 1;
        if self.unmet[index] == 0 && self.phases[index] == Phase::Waiting {
            self.admit(index);
        }
    }

    /// A service can fail after some of what depends on it has run, so this looks past those.
    fn drop_dependants(&mut self, failed: usize, was_ready: bool) {
        // Each with whether its dependants still wait for it.
        let mut pending = vec![(failed, !was_ready)];
        let mut seen = BTreeSet::new();
        let mut released = Vec::new();
        while let Some((step, is_awaited)) = pending.pop() {
            for next in self.dependants[step].clone() {
                if self.steps[next].despite_failure.contains(&step) {
                    released.extend(is_awaited.then_some(next));
                } else if seen.insert(next) {
                    let is_waiting = self.phases[next] == Phase::Waiting;
                    if is_waiting {
                        self.set_over(next);
                    }
                    pending.push((next, is_waiting && !self.reopened.contains_key(&next)));
                }
            }
        }
        released.into_iter().for_each(|step| self.meet_need_of(step));
    }

    fn set_over(&mut self, index: usize) {
        match std::mem::replace(&mut self.phases[index], Phase::Over) {
            Phase::Waiting => {
                self.to_judge.remove(&index);
                self.to_run.remove(&index);
            }
            Phase::Running => self.running -= 1,
            Phase::Starting => self.starting -= 1,
            Phase::Ready | Phase::Over => {}
        }
        self.lifetimes.release(index);
    }
}
