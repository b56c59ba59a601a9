//! All the processes of one command: a job object.

use super::child::Child;
use super::errno::{Errno, checked};
use super::handle::{AsHandle, Handle};
use super::signal::typed_signals;
use crate::sys::lock;
use crate::sys::process::Spawn;
use crate::sys::signal::Signal;
use std::io;
use std::ptr::{null, null_mut};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};
use windows_sys::Win32::System::JobObjects::*;

const RESCAN: Duration = Duration::from_millis(10);
const KILL_TIMEOUT: Duration = Duration::from_secs(2);
/// A signal reaches this many processes of a tree, and KILL all.
const MAX_SIGNALLED: usize = 4096;

/// Clones share the tree. Dropping the last one leaves what still runs alone.
#[derive(Clone, Default)]
pub struct Tree(Arc<Mutex<State>>);

#[derive(Default)]
struct State {
    job: Option<Job>,
    killed: bool,
}

/// If this process is killed, the system closes the job, which ends all that is in it.
struct Job(Handle);

impl Job {
    fn new() -> io::Result<Self> {
        // SAFETY: takes no pointer, and gives a new handle.
        let job = Self(unsafe { Handle::returned(CreateJobObjectW(null(), null())) }?);
        job.set_limits(JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE)?;
        Ok(job)
    }

    fn set_limits(&self, flags: u32) -> io::Result<()> {
        let mut limits = JOBOBJECT_EXTENDED_LIMIT_INFORMATION::default();
        limits.BasicLimitInformation.LimitFlags = flags | JOB_OBJECT_LIMIT_BREAKAWAY_OK;
        let size = size_of_val(&limits) as u32;
        let class = JobObjectExtendedLimitInformation;
        // SAFETY: the call reads one record.
        checked(unsafe {
            SetInformationJobObject(self.0.raw(), class, (&raw const limits).cast(), size)
        })
    }

    fn members(&self) -> Vec<i32> {
        // Two counts of 32 bits, and then the ids.
        let mut list = vec![0usize; 1 + MAX_SIGNALLED];
        let size = size_of_val(&list[..]) as u32;
        let into = list.as_mut_ptr().cast();
        // SAFETY: the call writes at most `size` bytes.
        unsafe {
            QueryInformationJobObject(
                self.0.raw(),
                JobObjectBasicProcessIdList,
                into,
                size,
                null_mut(),
            )
        };
        list[1..].iter().take(list[0] >> 32).map(|&pid| pid as i32).collect()
    }
}

impl Drop for Job {
    fn drop(&mut self) {
        let _ = self.set_limits(0);
    }
}

pub enum Family {}

impl Family {
    pub fn end(&self) -> Option<super::wait::Source<'_>> {
        match *self {}
    }
}

impl Tree {
    /// Starts a program whose descendants all belong to this tree.
    pub fn start(&self, spawn: &Spawn<'_>) -> io::Result<Child> {
        let mut state = lock(&self.0);
        if state.killed {
            return Err(Errno::CANCELED.into());
        }
        let job = match &mut state.job {
            Some(job) => job,
            none => none.insert(Job::new()?),
        };
        Child::start(spawn, Some(job.0.as_handle()))
    }

    /// A job has no parts that must be let go when they end.
    pub fn families(&self) -> Vec<Family> {
        Vec::new()
    }

    pub fn tidy(&self) {}

    /// Signals every process, unless the console has. After KILL nothing more starts.
    pub fn signal(&self, signal: Signal) {
        let mut state = lock(&self.0);
        state.killed |= signal == Signal::KILL;
        let Some(job) = &state.job else { return };
        if signal == Signal::KILL {
            // SAFETY: takes no pointer.
            unsafe { TerminateJobObject(job.0.raw(), signal.status().into()) };
        } else if !typed_signals().contains(signal) {
            job.members().into_iter().for_each(|pid| _ = signal.send(pid));
        }
    }

    /// Waits until no process is left, and kills those that remain at the deadline.
    pub fn end_by(&self, deadline: Instant) {
        if !self.empties_by(deadline) {
            self.signal(Signal::KILL);
            self.empties_by(Instant::now() + KILL_TIMEOUT);
        }
    }

    fn empties_by(&self, deadline: Instant) -> bool {
        while lock(&self.0).job.as_ref().is_some_and(|job| !job.members().is_empty()) {
            if Instant::now() >= deadline {
                return false;
            }
            std::thread::sleep(RESCAN);
        }
        true
    }
}
