//! A program and all that descends from it: whatever is beneath its reaper.

use super::reaper::Reaper;
use crate::sys::linux::init::owns_namespace;
use crate::sys::process::{Child, Group, Spawn};
use crate::sys::signal::{self, Signal};
use crate::sys::terminal;
use crate::sys::unix::process_table::{self, Process};
use crate::sys::wait::{self, Source};
use std::io;
use std::time::Instant;

pub struct Family {
    pub program: i32,
    reaper: Reaper,
}

impl Family {
    pub fn start(spawn: &Spawn<'_>) -> io::Result<(Self, Child)> {
        let (reaper, child) = Reaper::start(spawn, group_within_reach(spawn.group))?;
        Ok((Self { program: reaper.program, reaper }, child))
    }

    /// `start` runs in a copy of this process, and gives the pid of a child that it has put in this group.
    pub fn fork(
        group: Group,
        start: impl FnOnce(Group) -> io::Result<i32>,
    ) -> io::Result<(Self, Child)> {
        let group = group_within_reach(group);
        let (reaper, child) = Reaper::fork(|| start(group))?;
        Ok((Self { program: reaper.program, reaper }, child))
    }

    /// Ready once it has ended.
    pub fn end(&self) -> Option<Source<'_>> {
        Some(Source::new(self.reaper.emptied(), false, false))
    }

    pub fn has_ended(&self) -> bool {
        self.ends_by(Instant::now())
    }

    pub fn ends_by(&self, deadline: Instant) -> bool {
        matches!(wait::first(self.end().as_mut_slice(), Some(deadline)), Ok(Some(_)))
    }

    /// Whether this signal reached our whole process group. `None` once the family has ended.
    pub fn witnessed(&self, signal: Signal) -> Option<bool> {
        self.reaper.witnessed(signal)
    }
}

/// With no /proc a group is our only handle, but a script on a terminal must stay in ours.
fn group_within_reach(wanted: Group) -> Group {
    let needs_group = wanted == Group::Ours
        && !process_table::is_available()
        && !owns_namespace()
        && terminal::open().is_err();
    if needs_group { Group::Own } else { wanted }
}

/// The members of these families, parents first. With no `/proc`, a pid may stand for a group.
pub fn members(families: &[&Family]) -> Vec<Process> {
    let with_pid = |pid| Process { pid, ..Process::default() };
    if families.is_empty() {
        return Vec::new();
    }
    if process_table::is_available() {
        let reapers: Vec<_> = families.iter().map(|it| with_pid(it.reaper.pid())).collect();
        let mut found =
            process_table::with_descendants(&process_table::read(), reapers.iter().collect());
        return found.split_off(reapers.len());
    }
    if owns_namespace() {
        return vec![with_pid(-1)];
    }
    let widest = |family: &&Family| match signal::probe(-family.program) {
        Ok(()) => with_pid(-family.program),
        Err(_) => with_pid(family.program),
    };
    families.iter().map(widest).collect()
}
