//! Signals as values, the mailbox that carries them to a run, and the process's own handlers.
//!
//! Only the command line installs handlers. A library call leaves its caller's alone, and its
//! signals are whatever is posted to its mailbox.

use super::raw;
use rustix::event::{EventfdFlags, eventfd};
use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::sync::atomic::{AtomicU64, Ordering, fence};
use std::sync::{Arc, OnceLock};

/// A signal's number, from 1 to 64.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Signal(u8);

/// In the order of their numbers.
const NAMES: [&str; 31] = [
    "HUP", "INT", "QUIT", "ILL", "TRAP", "ABRT", "BUS", "FPE", "KILL", "USR1", "SEGV", "USR2",
    "PIPE", "ALRM", "TERM", "STKFLT", "CHLD", "CONT", "STOP", "TSTP", "TTIN", "TTOU", "URG",
    "XCPU", "XFSZ", "VTALRM", "PROF", "WINCH", "IO", "PWR", "SYS",
];

impl Signal {
    pub const HUP: Self = Self(libc::SIGHUP as u8);
    pub const INT: Self = Self(libc::SIGINT as u8);
    pub const QUIT: Self = Self(libc::SIGQUIT as u8);
    pub const KILL: Self = Self(libc::SIGKILL as u8);
    pub const USR1: Self = Self(libc::SIGUSR1 as u8);
    pub const USR2: Self = Self(libc::SIGUSR2 as u8);
    pub const PIPE: Self = Self(libc::SIGPIPE as u8);
    pub const TERM: Self = Self(libc::SIGTERM as u8);
    pub const CHLD: Self = Self(libc::SIGCHLD as u8);
    pub const CONT: Self = Self(libc::SIGCONT as u8);
    pub const STOP: Self = Self(libc::SIGSTOP as u8);
    pub const WINCH: Self = Self(libc::SIGWINCH as u8);
    pub const ALRM: Self = Self(libc::SIGALRM as u8);
    pub const LAST: Self = Self(64);

    /// Whether it ends a process that neither catches nor ignores it.
    pub fn kills(self) -> bool {
        use libc::{SIGCHLD, SIGTTOU, SIGURG, SIGWINCH};
        !matches!(self.number(), SIGCHLD..=SIGTTOU | SIGURG | SIGWINCH)
    }

    pub fn from_number(number: i32) -> Option<Self> {
        (1..=64).contains(&number).then_some(Self(number as u8))
    }

    /// Takes a name without `SIG`, in any case.
    pub fn from_name(name: &[u8]) -> Option<Self> {
        let index = NAMES.iter().position(|known| known.as_bytes().eq_ignore_ascii_case(name))?;
        Some(Self(index as u8 + 1))
    }

    pub const fn number(self) -> i32 {
        self.0 as i32
    }

    /// Real-time signals have none.
    pub fn name(self) -> Option<&'static str> {
        NAMES.get(usize::from(self.0) - 1).copied()
    }

    /// The status that a shell reports for death by this signal.
    pub const fn status(self) -> u8 {
        128 + self.0
    }

    /// Sends it to a process, or with a negative `pid` to a group.
    pub fn send(self, pid: i32) -> io::Result<()> {
        // SAFETY: takes no pointer.
        if unsafe { libc::kill(pid, self.number()) } == 0 {
            Ok(())
        } else {
            Err(io::Error::last_os_error())
        }
    }

    const fn bit(self) -> u64 {
        1 << (self.0 - 1)
    }
}

/// A set of signals, laid out as the kernel's.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct SignalSet(pub u64);

impl SignalSet {
    #[must_use]
    pub const fn with(self, signal: Signal) -> Self {
        Self(self.0 | signal.bit())
    }

    #[must_use]
    pub const fn without(self, signal: Signal) -> Self {
        Self(self.0 & !signal.bit())
    }

    pub const fn contains(self, signal: Signal) -> bool {
        self.0 & signal.bit() != 0
    }

    pub fn iter(self) -> impl Iterator<Item = Signal> {
        (1..=64).map(Signal).filter(move |&signal| self.contains(signal))
    }
}

/// The signals that wait for one reader. Clones share them.
#[derive(Debug, Clone, Default)]
pub struct Mailbox(Arc<Pending>);

#[derive(Debug, Default)]
struct Pending {
    signals: AtomicU64,
    /// Made at the first wait, since most runs end without one.
    bell: OnceLock<OwnedFd>,
}

impl Mailbox {
    /// Safe in a signal handler.
    pub fn post(&self, signal: Signal) {
        self.0.signals.fetch_or(signal.bit(), Ordering::SeqCst);
        self.ring();
    }

    #[inline]
    pub fn has_mail(&self) -> bool {
        self.0.signals.load(Ordering::Relaxed) != 0
    }

    pub fn pending(&self) -> SignalSet {
        SignalSet(self.0.signals.load(Ordering::SeqCst))
    }

    /// Removes the lowest signal. KILL comes first and stays, so that every reader sees it.
    pub fn take(&self) -> Option<Signal> {
        if self.pending().contains(Signal::KILL) {
            return Some(Signal::KILL);
        }
        if let Some(bell) = self.0.bell.get() {
            let _ = rustix::io::read(bell, &mut [0; 8]);
        }
        let signal = self.pending().iter().next()?;
        self.0.signals.fetch_and(!signal.bit(), Ordering::SeqCst);
        self.ring();
        Some(signal)
    }

    /// Readable while there is mail, and now and then without: call [`Self::take`] to see.
    pub fn descriptor(&self) -> io::Result<BorrowedFd<'_>> {
        if let Some(bell) = self.0.bell.get() {
            return Ok(bell.as_fd());
        }
        let made = eventfd(0, EventfdFlags::CLOEXEC | EventfdFlags::NONBLOCK)?;
        let bell = self.0.bell.get_or_init(|| made);
        self.ring();
        Ok(bell.as_fd())
    }

    /// Whether anyone else still holds this mailbox.
    pub(super) fn is_shared(&self) -> bool {
        Arc::strong_count(&self.0) > 1
    }

    fn ring(&self) {
        // Orders a poster against a reader that makes the bell at the same time.
        fence(Ordering::SeqCst);
        if let Some(bell) = self.0.bell.get().filter(|_| self.has_mail()) {
            let _ = rustix::io::write(bell, &1u64.to_ne_bytes());
        }
    }
}

static PROCESS_MAILBOX: OnceLock<Mailbox> = OnceLock::new();
static CHANGED: AtomicU64 = AtomicU64::new(0);
static RECEIVED: AtomicU64 = AtomicU64::new(0);

/// Where the signals that this process catches arrive.
pub fn process_mailbox() -> &'static Mailbox {
    PROCESS_MAILBOX.get_or_init(Mailbox::default)
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Disposition {
    Default,
    Ignore,
    /// Post it to [`process_mailbox`].
    Catch,
}

extern "C" fn deliver(number: i32) {
    let signal = Signal(number as u8);
    RECEIVED.fetch_or(signal.bit(), Ordering::SeqCst);
    process_mailbox().post(signal);
}

/// Sets what a signal does to the whole process; only for code that owns the process.
///
/// A signal that was ignored when we started, as under `nohup`, stays so, and this gives false.
pub fn route(signal: Signal, disposition: Disposition) -> bool {
    // Rust ignores PIPE before `main`, and with CHLD ignored we could not wait for a child.
    let is_ours = changed().with(Signal::PIPE).with(Signal::CHLD).contains(signal);
    if !is_ours && raw::handler_of(signal.number()) == libc::SIG_IGN {
        return false;
    }
    process_mailbox();
    CHANGED.fetch_or(signal.bit(), Ordering::SeqCst);
    let handler = match disposition {
        Disposition::Default => libc::SIG_DFL,
        Disposition::Ignore => libc::SIG_IGN,
        Disposition::Catch => deliver as extern "C" fn(i32) as usize,
    };
    // SAFETY: `deliver` only sets atomics and writes to a descriptor, without `errno`.
    unsafe { libc::signal(signal.number(), handler) != libc::SIG_ERR }
}

/// Lets [`route`] set a signal that our parent has ignored on our behalf.
pub fn reclaim(signal: Signal) {
    CHANGED.fetch_or(signal.bit(), Ordering::SeqCst);
}

/// The signals that [`route`] has set, which a child gets back as they were.
pub(super) fn changed() -> SignalSet {
    SignalSet(CHANGED.load(Ordering::SeqCst))
}

/// Every signal that the process has caught, read or not.
pub(super) fn received() -> SignalSet {
    SignalSet(RECEIVED.load(Ordering::SeqCst))
}

/// Ends the process by this signal, so that its parent sees the cause.
pub fn die_by(signal: Signal) -> ! {
    raw::set_ignored(signal.number(), false);
    raw::block_signals(0);
    let _ = signal.send(std::process::id() as i32);
    raw::exit(signal.status().into())
}

/// Dies of INT if we caught that and `status` says so. A shell that was interrupted while it
/// waited for us goes on with its script unless we do.
pub fn die_if_interrupted(status: u8) {
    if status == Signal::INT.status() && received().contains(Signal::INT) {
        die_by(Signal::INT);
    }
}

/// Gives these signals their default action back.
pub fn stop_catching(signals: impl IntoIterator<Item = Signal>) {
    for signal in signals {
        route(signal, Disposition::Default);
    }
}

/// Fails if no signal could be sent to this process, or with a negative `pid` to this group.
pub fn probe(pid: i32) -> io::Result<()> {
    Signal(0).send(pid)
}
