//! How many commands run at a time, and what is said of those that have to wait.

use super::plan::Plan;
use crate::sys::resources;
use std::collections::BTreeSet;
use std::time::{Duration, Instant};

/// Enough for a command's streams, its supervision and a pipeline in the embedded shell or the
/// connections to a pod.
const HANDLES_PER_JOB: usize = 40;
const HANDLES_IN_RESERVE: usize = 32;
/// Waiting is usual while commands come and go. It is told once none has started for this long.
const NOTICE_DELAY: Duration = Duration::from_secs(5);
const MOST_NAMES: usize = 8;

/// As many of these jobs as the process can hold open files for.
pub fn affordable(jobs: usize) -> usize {
    let handles = resources::allow_open_files(HANDLES_IN_RESERVE + jobs * HANDLES_PER_JOB);
    (handles.saturating_sub(HANDLES_IN_RESERVE) / HANDLES_PER_JOB).clamp(1, jobs)
}

/// Names each waiting command once.
pub struct WaitingNotice {
    due: Instant,
    named: BTreeSet<usize>,
}

impl WaitingNotice {
    pub fn new(now: Instant) -> Self {
        Self { due: now + NOTICE_DELAY, named: BTreeSet::new() }
    }

    pub fn due(&self) -> Instant {
        self.due
    }

    pub fn restart(&mut self) {
        self.due = Instant::now() + NOTICE_DELAY;
    }

    /// The line to show, if it is due and there is news.
    pub fn check(
        &mut self,
        plan: &Plan,
        waiting: impl Iterator<Item = usize>,
        jobs: usize,
    ) -> Option<String> {
        if Instant::now() < self.due {
            return None;
        }
        self.restart();
        let has_script = |&index: &usize| plan.steps[index].context.is_some();
        let new: Vec<_> = waiting.filter(has_script).filter(|&at| self.named.insert(at)).collect();
        if new.is_empty() {
            return None;
        }
        let name = |&index: &usize| format!("`{}`", plan.steps[index].label());
        let mut names = new.iter().take(MOST_NAMES).map(name).collect::<Vec<_>>().join(", ");
        if new.len() > MOST_NAMES {
            names += &format!(" and {} more", new.len() - MOST_NAMES);
        }
        Some(format!("note: waiting for a free slot: {names} (--ivk-jobs is {jobs})\n"))
    }
}
