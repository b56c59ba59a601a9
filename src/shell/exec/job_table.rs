//! The jobs that a shell has started, and how it learns of their ends.

use crate::shell::io::Stream;
use crate::shell::state::Shell;
use crate::shell::state::signals::InterruptedBy;
use crate::sys::process::{self, Child, Exit};
use crate::sys::wait::{self, Source};
use std::cell::RefCell;
use std::io;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, OnceLock, Weak};
use std::time::Instant;

/// How many jobs are remembered after their end, for a `wait` that may never come.
const REMEMBERED: usize = 4096;

#[derive(Default)]
pub struct Jobs {
    /// Subshells, on any thread, share these with their parent.
    pub all: Vec<Arc<Job>>,
    /// The processes that this thread must reap, even where their job has been forgotten.
    running: RefCell<Vec<Running>>,
    /// They are our own children, and CHLD comes when one ends.
    ends_are_announced: bool,
    /// This process is itself a job, with siblings.
    pub is_background: bool,
}

pub struct Job {
    pub number: usize,
    /// The subshell that started it, which alone can wait for it.
    pub level: u32,
    pub processes: Vec<Process>,
    /// `None` for a process substitution, which is not listed.
    pub text: Option<Vec<u8>>,
    /// For a `>( )`, the shell's end of its input.
    pub(super) input: OnceLock<Weak<Stream>>,
    /// Under `set -m`, its own process group.
    pub group: Option<i32>,
    /// `jobs` has told of its end.
    reported: AtomicBool,
    /// `wait` has given its status, and will again only if asked by pid.
    awaited: AtomicBool,
}

pub struct Process {
    pub pid: i32,
    exit: OnceLock<Exit>,
}

struct Running {
    job: Arc<Job>,
    stage: usize,
    child: Child,
}

impl Process {
    pub fn exit(&self) -> Option<Exit> {
        self.exit.get().copied()
    }
}

impl Running {
    /// Says whether it had ended.
    fn try_reap(&mut self) -> bool {
        let exit = self.child.try_wait().unwrap_or(Some(Exit::Code(127)));
        exit.map(|exit| self.job.processes[self.stage].exit.set(exit)).is_some()
    }
}

impl Job {
    /// How it ended, once all of it has.
    pub fn exit(&self, pipefail: bool) -> Option<Exit> {
        let mut exits = self.processes.iter().map(Process::exit);
        exits.try_fold(Exit::Code(0), |before, exit| {
            exit.map(|exit| if pipefail && exit == Exit::Code(0) { before } else { exit })
        })
    }

    pub fn has_ended(&self) -> bool {
        self.processes.iter().all(|process| process.exit().is_some())
    }

    /// Whether a `wait` that names no job still has it to wait for.
    pub fn is_outstanding(&self) -> bool {
        self.text.is_some() && !self.awaited.load(Relaxed)
    }

    /// A `>( )` that the shell has stopped writing to. One that it has not would never end.
    pub fn is_finishing_input(&self) -> bool {
        self.input.get().is_some_and(|input| input.strong_count() == 0)
    }

    /// Its text, while `jobs` and `%1` know it.
    pub fn listed_text(&self) -> Option<&[u8]> {
        self.text.as_deref().filter(|_| self.is_outstanding() && !self.reported.load(Relaxed))
    }

    pub fn mark_reported(&self) {
        self.reported.store(true, Relaxed);
    }

    pub fn mark_awaited(&self) {
        self.awaited.store(true, Relaxed);
    }
}

impl Jobs {
    /// Notes which have ended, so that none stays a zombie and seems alive.
    pub fn reap(&self) {
        // A wait that has their handles reaps them itself.
        let Ok(mut running) = self.running.try_borrow_mut() else { return };
        if running.is_empty() {
        } else if self.ends_are_announced {
            reap_children(&mut running);
        } else {
            let ready = ready_handles(&running);
            let mut may_have_ended = (0..).map(|index| ready.get(index) != Some(&false));
            running.retain_mut(|one| !(may_have_ended.next() == Some(true) && one.try_reap()));
        }
    }

    #[inline]
    pub(super) fn disown_level(&mut self, level: u32) {
        while self.all.pop_if(|job| job.level == level).is_some() {}
    }

    pub fn may_share_input(&self) -> bool {
        self.is_background || !self.running.borrow().is_empty()
    }

    /// What a subshell of this level's shell can list and signal, but not wait for.
    pub(super) fn seen_from_below(&self, level: u32) -> Self {
        let listed =
            self.all.iter().filter(|job| job.level <= level && job.listed_text().is_some());
        Self {
            all: listed.cloned().collect(),
            is_background: self.is_background,
            ..Self::default()
        }
    }
}

/// Asks the system which child has ended, so that the cost does not grow with those that run.
fn reap_children(running: &mut Vec<Running>) {
    while let Some(pid) = process::ended_child() {
        let index = running.iter().position(|one| one.child.pid() == pid);
        match index.filter(|&index| running[index].try_reap()) {
            Some(index) => drop(running.swap_remove(index)),
            // It is another's to reap, and hides any that ended after it.
            None => return running.retain_mut(|one| !one.try_reap()),
        }
    }
}

/// For each process, whether its handle says that it has ended. Empty if that is unknown.
fn ready_handles(running: &[Running]) -> Vec<bool> {
    let look = || -> io::Result<Vec<bool>> {
        let mut ends = ends(running)?;
        wait::first(&mut ends, Some(Instant::now()))?;
        Ok(ends.iter().map(Source::is_ready).collect())
    };
    look().unwrap_or_default()
}

fn ends(running: &[Running]) -> io::Result<Vec<Source<'_>>> {
    running.iter().map(|one| one.child.descriptor().map(Source::readable)).collect()
}

impl Shell {
    pub(super) fn add_job(
        &mut self,
        children: Vec<Child>,
        text: Option<Vec<u8>>,
        group: Option<i32>,
    ) {
        if !self.jobs.ends_are_announced && self.run.owns_process {
            self.jobs.ends_are_announced = process::announce_ends();
        }
        let level = self.state.level;
        let all = &mut self.jobs.all;
        if all.len() > REMEMBERED
            && let Some(oldest) = all.iter().position(|job| job.has_ended())
        {
            all.remove(oldest);
        }
        let last_listed = all.iter().rfind(|job| job.level == level && job.listed_text().is_some());
        let process = |child: &Child| Process { pid: child.pid(), exit: OnceLock::new() };
        let job = Arc::new(Job {
            number: last_listed.map_or(0, |last| last.number) + 1,
            level,
            processes: children.iter().map(process).collect(),
            text,
            input: OnceLock::new(),
            group,
            reported: false.into(),
            awaited: false.into(),
        });
        all.push(job.clone());
        self.state.last_job = children.last().map(Child::pid);
        let started = children.into_iter().enumerate();
        let running = started.map(|(stage, child)| Running { job: job.clone(), stage, child });
        self.jobs.running.get_mut().extend(running);
        self.jobs.reap();
    }

    /// Waits until one of the chosen jobs has ended, and gives its index. A trap ends the wait.
    pub fn wait_for_job(&self, chosen: &dyn Fn(&Job) -> bool) -> io::Result<Option<usize>> {
        let is_wanted = |job: &Job| job.level == self.state.level && chosen(job);
        let ended = || self.jobs.all.iter().position(|job| job.has_ended() && is_wanted(job));
        if !self.jobs.all.iter().any(|job| is_wanted(job)) {
            return Ok(None);
        }
        while ended().is_none() {
            // Only the first thread hears the process's signals for itself.
            if self.jobs.ends_are_announced && !self.is_worker {
                self.wait_until(&[], None, InterruptedBy::FatalOrTrapped, &|| ended().is_some())?;
            } else {
                let running = self.jobs.running.borrow();
                self.wait_for(&ends(&running)?, None, InterruptedBy::FatalOrTrapped)?;
                drop(running);
                self.jobs.reap();
            }
        }
        Ok(ended())
    }
}
