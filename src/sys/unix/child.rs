//! A started process, and how it ended.

use super::backend;
use super::exec::Plan;
use crate::sys::process::{Exit, Group, Spawn};
use crate::sys::signal::{self, Disposition, Signal, SignalSet};
use crate::sys::{lock, wait};
use rustix::process::{Pid, WaitId, WaitIdOptions, waitid};
use std::fs::File;
use std::io::{self, Read};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::sync::{Mutex, OnceLock};

pub fn start(spawn: &Spawn<'_>) -> io::Result<Child> {
    reap_abandoned();
    Ok(Child::of_ours(backend::start(spawn, spawn.group)?))
}

pub fn replace_process(spawn: &Spawn<'_>) -> io::Error {
    Plan::new(spawn, spawn.group).map_or_else(|error| error, |plan| backend::exec(&plan))
}

impl Exit {
    pub(in crate::sys) fn from_wait_status(status: i32) -> Self {
        Signal::from_number(status & 0x7f).map_or(Self::Code((status >> 8) as u8), Self::Signal)
    }
}

/// Children that were dropped while running. They are reaped at a later start.
static ABANDONED: Mutex<Vec<i32>> = Mutex::new(Vec::new());

pub fn reap_abandoned() {
    lock(&ABANDONED).retain(|&pid| matches!(reap(pid, false), Ok(None)));
}

pub(super) fn hold_lock() -> impl Sized {
    lock(&ABANDONED)
}

/// For a copy of the process, which is not their parent.
pub(super) fn forget_children() {
    lock(&ABANDONED).clear();
}

/// From now on CHLD comes to the process's mailbox whenever a child ends. Gives `false` where the
/// system has no such signal. Only for code that owns the process.
pub fn announce_ends() -> bool {
    // Our parent may have left it blocked.
    let blocked = super::signal::set_blocked(SignalSet(!0));
    super::signal::set_blocked(blocked.without(Signal::CHLD));
    signal::route(Signal::CHLD, Disposition::Catch)
}

/// A child that has ended and is not reaped yet. It is left so.
pub fn ended_child() -> Option<i32> {
    // SAFETY: all zeros is a valid record, and the kernel fills one in.
    unsafe {
        let mut info: libc::siginfo_t = std::mem::zeroed();
        libc::waitid(libc::P_ALL, 0, &mut info, libc::WEXITED | libc::WNOHANG | libc::WNOWAIT);
        Some(info.si_pid()).filter(|&pid| pid != 0)
    }
}

/// Moves our child, or with 0 ourselves. A session is not for another process to start.
pub fn place_in_group(pid: i32, group: Group) {
    let join = |leader| rustix::process::setpgid(Pid::from_raw(pid), Pid::from_raw(leader)).is_ok();
    let _ = match group {
        Group::Own => join(0),
        Group::Of(leader) => join(leader) || join(0),
        Group::Ours | Group::Detached | Group::OnTerminal => true,
    };
}

/// A started process. Dropping it leaves the process running.
pub struct Child {
    pid: i32,
    /// Readable once the process has ended.
    ended: OnceLock<File>,
    /// A reaper is the parent, and writes the wait status to `ended`.
    has_reaper: bool,
    exit: Option<Exit>,
}

impl Child {
    pub(in crate::sys) fn of_ours(pid: i32) -> Self {
        Self { pid, ended: OnceLock::new(), has_reaper: false, exit: None }
    }

    #[cfg(all(target_os = "linux", not(feature = "plain-unix")))]
    pub(in crate::sys) fn of_reaper(pid: i32, reports: File) -> Self {
        Self { pid, ended: reports.into(), has_reaper: true, exit: None }
    }

    pub fn pid(&self) -> i32 {
        self.pid
    }

    /// Signals the process alone, unless it is known to have ended.
    pub fn signal(&self, signal: Signal) {
        if self.exit.is_none() {
            let _ = signal.send(self.pid);
        }
    }

    /// Readable once [`Self::wait`] would not block.
    pub fn descriptor(&self) -> io::Result<BorrowedFd<'_>> {
        if let Some(ended) = self.ended.get() {
            return Ok(ended.as_fd());
        }
        let ended = backend::child_handle(self.pid).map_or_else(|| watch(self.pid), Ok)?;
        Ok(self.ended.get_or_init(|| ended.into()).as_fd())
    }

    pub fn wait(&mut self) -> io::Result<Exit> {
        self.collect(true)?.ok_or_else(|| io::ErrorKind::WouldBlock.into())
    }

    pub fn try_wait(&mut self) -> io::Result<Option<Exit>> {
        self.collect(false)
    }

    fn collect(&mut self, block: bool) -> io::Result<Option<Exit>> {
        match self.ended.get() {
            _ if self.exit.is_some() => {}
            Some(mut reports) if self.has_reaper => {
                let now = Some(std::time::Instant::now());
                if block || wait::readable(&[reports.as_fd()], now)?.is_some() {
                    let mut status = [0; 4];
                    // Only KILL ends a reaper early, and that was meant for the whole group.
                    self.exit = Some(match reports.read_exact(&mut status) {
                        Ok(()) => Exit::from_wait_status(i32::from_ne_bytes(status)),
                        Err(_) => Exit::Signal(Signal::KILL),
                    });
                }
            }
            _ => self.exit = reap(self.pid, block)?,
        }
        Ok(self.exit)
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        if !self.has_reaper && matches!(self.try_wait(), Ok(None)) {
            lock(&ABANDONED).push(self.pid);
        }
    }
}

pub(in crate::sys) fn reap(pid: i32, block: bool) -> io::Result<Option<Exit>> {
    let options = backend::WAIT_OPTIONS | if block { 0 } else { libc::WNOHANG };
    let mut status = 0;
    loop {
        // SAFETY: the kernel writes one integer.
        match unsafe { libc::waitpid(pid, &mut status, options) } {
            0 => return Ok(None),
            1.. => return Ok(Some(Exit::from_wait_status(status))),
            _ if io::Error::last_os_error().kind() == io::ErrorKind::Interrupted => {}
            _ => return Err(io::Error::last_os_error()),
        }
    }
}

/// A handle that becomes readable when our child ends, at the cost of a thread.
fn watch(pid: i32) -> io::Result<OwnedFd> {
    let pid = Pid::from_raw(pid).ok_or(io::ErrorKind::InvalidInput)?;
    let (ended, open_until_then) = io::pipe()?;
    let options = WaitIdOptions::EXITED | WaitIdOptions::NOWAIT;
    std::thread::Builder::new().spawn(move || {
        let _ = rustix::io::retry_on_intr(|| waitid(WaitId::Pid(pid), options));
        drop(open_until_then);
    })?;
    Ok(ended.into())
}

/// A process's group, or with 0 our own. One that lies outside our pid namespace is 0.
pub fn group_of(pid: i32) -> Option<i32> {
    // SAFETY: takes no pointer.
    Some(unsafe { libc::getpgid(pid) }).filter(|&group| group >= 0)
}

/// The only call that reads the umask also sets it, so a copy of the process makes that call.
pub fn umask_of_copy(fork: impl FnOnce() -> i32) -> Option<u32> {
    let (mut reader, writer) = io::pipe().ok()?;
    let child = fork();
    if child == 0 {
        let mask = rustix::process::umask(rustix::fs::Mode::empty()).bits();
        let _ = rustix::io::write(&writer, &u64::from(mask).to_ne_bytes());
        // SAFETY: ends the child without running anything of the parent's.
        unsafe { libc::_exit(0) }
    }
    drop(writer);
    let mut mask = [0; 8];
    let read = reader.read_exact(&mut mask);
    if child > 0 {
        let _ = reap(child, true);
    }
    read.ok().map(|()| u64::from_ne_bytes(mask) as u32)
}
