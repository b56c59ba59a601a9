//! Starts programs by `fork`, and finds their descendants in the table of processes.
//!
//! Nothing adopts orphans here. One is found only if it was seen while its parent lived, or is
//! still in the program's own process group.

use super::watchdog::Watchdog;
use crate::sys::handle::Handle;
use crate::sys::lock;
use crate::sys::process::{Child, Directory, Group, Spawn};
use crate::sys::signal::{self, Signal, SignalSet};
use crate::sys::unix::child::reap;
use crate::sys::unix::exec::Plan;
use crate::sys::unix::process_table::{self, Process};
use crate::sys::unix::resources::set_limit;
use crate::sys::unix::signal::{handler_of, set_blocked, set_ignored, typed_signals};
use std::collections::HashSet;
use std::io::{self, Read};
use std::os::fd::{AsRawFd, RawFd};
use std::sync::Mutex;
use std::time::{Duration, Instant};

const RESCAN: Duration = Duration::from_millis(10);

pub const WAIT_OPTIONS: i32 = 0;

/// The end of a child has no handle of its own.
pub fn child_handle(_: i32) -> Option<Handle> {
    None
}

pub fn start(spawn: &Spawn<'_>, group: Group) -> io::Result<i32> {
    let plan = Plan::new(spawn, group)?;
    // Closed by a successful `exec`, and otherwise given the reason.
    let (mut report, writer) = io::pipe()?;
    let writer = rustix::io::fcntl_dupfd_cloexec(
        writer,
        crate::sys::unix::exec::first_free_descriptor(spawn),
    )?;
    let mask = set_blocked(SignalSet(!0));
    // SAFETY: the child makes only system calls, and never returns.
    let pid = unsafe { libc::fork() };
    if pid == 0 {
        let reason = exec(&plan).raw_os_error().unwrap_or(libc::EINVAL);
        let _ = rustix::io::write(&writer, &reason.to_ne_bytes());
        // SAFETY: ends the child without running anything of the parent's.
        unsafe { libc::_exit(127) }
    }
    let failure = io::Error::last_os_error();
    set_blocked(mask);
    drop(writer);
    if pid < 0 {
        return Err(failure);
    }
    let mut reason = [0; 4];
    if report.read_exact(&mut reason).is_err() {
        return Ok(pid);
    }
    reap(pid, true)?;
    Err(io::Error::from_raw_os_error(i32::from_ne_bytes(reason)))
}

/// Returns only if the process could not become the program.
pub fn exec(plan: &Plan<'_>) -> io::Error {
    if let Err(error) = arrange(plan) {
        return error;
    }
    plan.reset_signals(handler_of, set_ignored);
    set_blocked(SignalSet::default());
    let words = plan.words.as_ptr().cast();
    // SAFETY: the strings end in NUL and the arrays in a null pointer.
    unsafe { libc::execve(plan.program.as_ptr(), words, plan.environment.as_ptr().cast()) };
    io::Error::last_os_error()
}

fn arrange(plan: &Plan<'_>) -> io::Result<()> {
    let must = |result: RawFd| if result < 0 { Err(io::Error::last_os_error()) } else { Ok(()) };
    // SAFETY: the only pointer is to a NUL-terminated path, and the descriptors replaced are those
    // of a process that is about to become another.
    unsafe {
        if let Some(path) = &plan.directory {
            must(libc::chdir(path.as_ptr()))?;
        } else if let Directory::Open(directory) = plan.spawn.directory {
            must(libc::fchdir(directory.as_raw_fd()))?;
        }
        for &(target, source) in &plan.descriptors {
            match source {
                Some(same) if same == target => _ = libc::fcntl(same, libc::F_SETFD, 0),
                Some(source) => must(libc::dup2(source, target))?,
                None => _ = libc::close(target),
            }
        }
        match plan.group {
            Group::Ours => {}
            Group::Of(leader) if libc::setpgid(0, leader) == 0 => {}
            Group::Own | Group::Of(_) => must(libc::setpgid(0, 0))?,
            Group::Detached | Group::OnTerminal => must(libc::setsid())?,
        }
        if plan.group == Group::OnTerminal {
            must(libc::ioctl(0, libc::TIOCSCTTY as _, 0))?;
        }
        if let Some(umask) = plan.spawn.umask {
            libc::umask(umask as libc::mode_t);
        }
    }
    plan.spawn.limits.iter().try_for_each(|&(resource, limit)| set_limit(resource, limit))
}

/// Closes every other descriptor. Nothing may use or drop their owners afterwards.
pub unsafe fn close_all_but(kept: &mut [RawFd]) {
    // A limit of a billion would take minutes.
    const MAX_CLOSED: u64 = 16 << 10;
    let limit = rustix::process::getrlimit(rustix::process::Resource::Nofile).current;
    let end = limit.unwrap_or(MAX_CLOSED).clamp(1 << 10, MAX_CLOSED) as RawFd;
    for descriptor in (0..end).filter(|descriptor| !kept.contains(descriptor)) {
        // SAFETY: the caller's promise.
        unsafe { libc::close(descriptor) };
    }
}

/// A program and what descends from it.
pub struct Family {
    pub program: i32,
    /// Those found so far, which stay members when their parents end.
    known: Mutex<HashSet<(i32, u64)>>,
    watchdog: Option<Watchdog>,
}

impl Family {
    pub fn start(spawn: &Spawn<'_>) -> io::Result<(Self, Child)> {
        let (mut family, child) = Self::fork(spawn.group, |group| start(spawn, group))?;
        if spawn.is_tied {
            let watchdog = Watchdog::start(family.program);
            family.watchdog = Some(watchdog.inspect_err(|_| child.signal(Signal::KILL))?);
        }
        Ok((family, child))
    }

    /// `start` gives the pid of a child that it has put in this group.
    pub fn fork(
        group: Group,
        start: impl FnOnce(Group) -> io::Result<i32>,
    ) -> io::Result<(Self, Child)> {
        // A group keeps orphans within reach, but a script on a terminal must stay in ours.
        let needs_group = group == Group::Ours && crate::sys::terminal::open().is_err();
        let program = start(if needs_group { Group::Own } else { group })?;
        Ok((Self { program, known: Mutex::default(), watchdog: None }, Child::of_ours(program)))
    }

    /// Nothing tells of its end.
    pub fn end(&self) -> Option<crate::sys::wait::Source<'_>> {
        None
    }

    /// A quick answer, which may be no for a family that has ended.
    pub fn has_ended(&self) -> bool {
        let is_gone = |pid| signal::probe(pid).is_err();
        is_gone(self.program) && is_gone(-self.program) && lock(&self.known).is_empty()
    }

    pub fn ends_by(&self, deadline: Instant) -> bool {
        while !members(&[self]).is_empty() {
            if Instant::now() >= deadline {
                return false;
            }
            std::thread::sleep(RESCAN);
        }
        true
    }

    /// Whether this signal came from the terminal, and so reached our whole process group.
    pub fn witnessed(&self, signal: Signal) -> Option<bool> {
        Some(typed_signals().contains(signal))
    }

    fn roots<'a>(&self, table: &'a [Process]) -> Vec<&'a Process> {
        let program = table.iter().find(|process| process.pid == self.program);
        // Once the program has been waited for, its pid may be given to a stranger.
        let is_ours = program.is_none_or(|program| program.parent == std::process::id() as i32);
        let known = lock(&self.known);
        let is_root = |process: &&Process| {
            known.contains(&(process.pid, process.started))
                || (is_ours && (process.pid == self.program || process.group == self.program))
        };
        table.iter().filter(is_root).collect()
    }
}

/// The living members of these families.
pub fn members(families: &[&Family]) -> Vec<Process> {
    let table = process_table::read();
    let mut all = Vec::new();
    for family in families {
        let mut found = process_table::with_descendants(&table, family.roots(&table));
        found.retain(|process| !process.has_ended);
        *lock(&family.known) = found.iter().map(|process| (process.pid, process.started)).collect();
        all.append(&mut found);
    }
    all
}
