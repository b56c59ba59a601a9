//! All the processes of one command, however far they have moved from their parents.

use super::backend::{Family, members};
use super::process_table::{self, Process};
use super::wait::{self, Source};
use crate::sys::fs::Errno;
use crate::sys::lock;
use crate::sys::process::{Child, Spawn, group_of};
use crate::sys::signal::Signal;
use std::collections::HashMap;
use std::io;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

/// A process may fork between our look at the tree and our KILL, so we look again this often.
const RESCAN: Duration = Duration::from_millis(100);
/// What outlasts KILL for this long belongs to another user, or is stuck in the kernel.
const KILL_TIMEOUT: Duration = Duration::from_secs(2);
/// A tree that has not stopped forking by then is signalled as far as it is known.
const FREEZE_TIMEOUT: Duration = Duration::from_secs(1);

/// Clones share the tree. Dropping the last one leaves what still runs alone.
#[derive(Clone, Default)]
pub struct Tree(Arc<Mutex<State>>);

#[derive(Default)]
struct State {
    families: Vec<Arc<Family>>,
    killed: bool,
}

impl State {
    /// Where their ends can be waited for, one look serves for all.
    fn drop_ended(&mut self) {
        let ends: Option<Vec<_>> = self.families.iter().map(|family| family.end()).collect();
        let Some(mut ends) = ends.filter(|ends| !ends.is_empty()) else {
            return self.families.retain(|family| !family.has_ended());
        };
        let _ = wait::first(&mut ends, Some(Instant::now()));
        let mut has_ended = ends.iter().map(Source::is_ready).collect::<Vec<_>>().into_iter();
        self.families.retain(|_| has_ended.next() != Some(true));
    }
}

impl Tree {
    /// Starts a program whose descendants all belong to this tree.
    pub fn start(&self, spawn: &Spawn<'_>) -> io::Result<Child> {
        self.add(|| Family::start(spawn))
    }

    pub(super) fn add(
        &self,
        start: impl FnOnce() -> io::Result<(Family, Child)>,
    ) -> io::Result<Child> {
        let mut state = lock(&self.0);
        if state.killed {
            return Err(Errno::CANCELED.into());
        }
        state.drop_ended();
        let (family, child) = start()?;
        state.families.push(Arc::new(family));
        Ok(child)
    }

    /// Lets go of the families that have ended, so that no reaper stays a zombie.
    pub fn tidy(&self) {
        lock(&self.0).drop_ended();
    }

    /// Those that still run, or have yet to be tidied.
    pub fn families(&self) -> Vec<Arc<Family>> {
        lock(&self.0).families.clone()
    }

    /// Signals every process, except that an INT or QUIT which has reached them from the terminal
    /// is not sent again. After KILL nothing more starts.
    pub fn signal(&self, signal: Signal) {
        let mut state = lock(&self.0);
        state.killed |= signal == Signal::KILL;
        let needs_it = |family: &&Family| match signal {
            Signal::KILL => !family.has_ended(),
            _ => family.witnessed(signal).is_some_and(|seen| {
                !(seen
                    && matches!(signal, Signal::INT | Signal::QUIT)
                    && in_our_group(family.program))
            }),
        };
        let families: Vec<_> = state.families.iter().map(Arc::as_ref).filter(needs_it).collect();
        if signal == Signal::KILL {
            members(&families).iter().for_each(|target| _ = signal.send(target.pid));
            return;
        }
        let frozen = freeze(&families);
        frozen.iter().for_each(|&pid| _ = signal.send(pid));
        if signal == Signal::STOP {
            return;
        }
        // Children first, so that no shell finds its job stopped.
        frozen.iter().rev().for_each(|&pid| _ = Signal::CONT.send(pid));
    }

    /// Waits until no process is left, and kills those that remain at the deadline.
    pub fn end_by(&self, deadline: Instant) {
        if self.empties_by(deadline) {
            return;
        }
        let give_up = Instant::now() + KILL_TIMEOUT;
        loop {
            self.signal(Signal::KILL);
            if !process_table::is_available()
                || self.empties_by(Instant::now() + RESCAN)
                || Instant::now() > give_up
            {
                return;
            }
        }
    }

    fn empties_by(&self, deadline: Instant) -> bool {
        let families = lock(&self.0).families.clone();
        families.iter().all(|family| family.ends_by(deadline))
    }
}

/// A program that has ended counts as ours: what it left behind was there when it started.
fn in_our_group(pid: i32) -> bool {
    group_of(pid).is_none_or(|group| Some(group) == group_of(0))
}

/// Stops everything in these families, and gives it as arguments to `kill`, parents first.
/// A signal then reaches a child that was being forked, and none that its handlers will start.
fn freeze(families: &[&Family]) -> Vec<i32> {
    if !process_table::is_available() {
        return members(families).iter().map(|target| target.pid).collect();
    }
    let give_up = Instant::now() + FREEZE_TIMEOUT;
    let mut frozen = Vec::new();
    let mut accepted = HashMap::new();
    let mut was_still = false;
    loop {
        let known = frozen.len();
        let mut is_still = true;
        for Process { pid, is_running, .. } in members(families) {
            let is_ours = *accepted.entry(pid).or_insert_with(|| {
                frozen.push(pid);
                Signal::STOP.send(pid).is_ok()
            });
            is_still &= !(is_ours && is_running);
        }
        // Only a scan that began when nothing could fork is complete.
        let has_grown = frozen.len() > known;
        if frozen.is_empty() || (was_still && !has_grown) || Instant::now() > give_up {
            return frozen;
        }
        was_still = is_still;
    }
}
