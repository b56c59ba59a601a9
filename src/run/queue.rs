//! Decides which step a worker takes next. It does no I/O.
//!
//! A step is judged as soon as its needs have succeeded, and started only when it is known
//! whether anything will run beside it: a command that runs alone keeps the terminal.

use super::fresh::Stale;
use super::plan::Step;
use std::collections::{BTreeMap, BTreeSet};

pub enum Task {
    Judge(usize),
    Run { index: usize, stale: Stale, is_alone: bool },
    Wait,
    Finish,
}

#[derive(Default)]
pub struct Queue {
    dependants: Vec<Vec<usize>>,
    unmet: Vec<usize>,
    /// Both give the lowest index first, which is the order of a dry run.
    to_judge: BTreeSet<usize>,
    to_run: BTreeMap<usize, Stale>,
    judging: usize,
    running: usize,
    /// Whether another step was ready to run when the last one started.
    left_waiting: bool,
    is_serial: bool,
}

impl Queue {
    pub fn new(steps: &[Step], is_serial: bool) -> Self {
        let mut dependants = vec![Vec::new(); steps.len()];
        for (index, step) in steps.iter().enumerate() {
            step.needs.iter().for_each(|&need| dependants[need].push(index));
        }
        let unmet: Vec<_> = steps.iter().map(|step| step.needs.len()).collect();
        let to_judge = (0..steps.len()).filter(|&index| unmet[index] == 0).collect();
        Self { dependants, unmet, to_judge, is_serial, ..Self::default() }
    }

    pub fn next(&mut self) -> Task {
        if self.can_start()
            && let Some((index, stale)) = self.to_run.pop_first()
        {
            // A quick sibling may have ended already, and the output should not hang on that.
            let had_company = std::mem::replace(&mut self.left_waiting, !self.to_run.is_empty());
            let is_alone =
                self.is_serial || self.running == 0 && !had_company && !self.left_waiting;
            self.running += 1;
            return Task::Run { index, stale, is_alone };
        }
        if let Some(index) = self.to_judge.pop_first() {
            self.judging += 1;
            return Task::Judge(index);
        }
        if self.judging + self.running == 0 { Task::Finish } else { Task::Wait }
    }

    /// Whether another worker would get anything but `Wait`.
    pub fn has_task(&self) -> bool {
        !self.to_judge.is_empty()
            || (!self.to_run.is_empty() && self.can_start())
            || self.judging + self.running == 0
    }

    /// The steps whose needs have succeeded, if all of `workers` are too busy to take them.
    pub fn waiting_for_a_slot(&self, workers: usize) -> impl Iterator<Item = usize> {
        let is_full = self.judging + self.running >= workers;
        self.to_run.keys().chain(&self.to_judge).copied().filter(move |_| is_full)
    }

    fn can_start(&self) -> bool {
        let has_company = self.running > 0 || self.to_run.len() > 1;
        self.is_serial || has_company || (self.judging == 0 && self.to_judge.is_empty())
    }

    /// With `None` there is nothing to run, and the step has succeeded.
    pub fn judged(&mut self, index: usize, stale: Option<Stale>) {
        self.judging -= 1;
        match stale {
            Some(stale) => drop(self.to_run.insert(index, stale)),
            None => self.release(index),
        }
    }

    pub fn ran(&mut self, index: usize, succeeded: bool) {
        self.running -= 1;
        if succeeded {
            self.release(index);
        }
    }

    fn release(&mut self, index: usize) {
        for &dependant in &self.dependants[index] {
            self.unmet[dependant] -= 1;
            if self.unmet[dependant] == 0 {
                self.to_judge.insert(dependant);
            }
        }
    }
}
