//! Signals as values, the mailbox that carries them to a run, and the process's own handlers.
//!
//! Only the command line installs handlers. A library call leaves its caller's alone, and its
//! signals are whatever is posted to its mailbox.

use super::handle::HandleRef;
use super::os::signal::NAMES;
pub use super::os::signal::die_by;
use super::os::{self, Bell};
use std::io;
use std::ptr::null_mut;
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU64, Ordering, fence};
use std::sync::{Arc, OnceLock};

/// A signal, by this system's number for it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Signal(u8);

/// In the order of Linux's numbers, from 1.
pub const LINUX_NAMES: [&str; 31] = [
    "HUP", "INT", "QUIT", "ILL", "TRAP", "ABRT", "BUS", "FPE", "KILL", "USR1", "SEGV", "USR2",
    "PIPE", "ALRM", "TERM", "STKFLT", "CHLD", "CONT", "STOP", "TSTP", "TTIN", "TTOU", "URG",
    "XCPU", "XFSZ", "VTALRM", "PROF", "WINCH", "IO", "PWR", "SYS",
];

impl Signal {
    pub const HUP: Self = Self::named("HUP");
    pub const INT: Self = Self::named("INT");
    pub const QUIT: Self = Self::named("QUIT");
    pub const KILL: Self = Self::named("KILL");
    pub const USR1: Self = Self::named("USR1");
    pub const USR2: Self = Self::named("USR2");
    pub const PIPE: Self = Self::named("PIPE");
    pub const TERM: Self = Self::named("TERM");
    pub const CHLD: Self = Self::named("CHLD");
    pub const CONT: Self = Self::named("CONT");
    pub const STOP: Self = Self::named("STOP");
    pub const WINCH: Self = Self::named("WINCH");
    pub const URG: Self = Self::named("URG");
    pub const ALRM: Self = Self::named("ALRM");
    pub const LAST: Self = Self(os::signal::LAST);

    const fn named(name: &str) -> Self {
        let mut index = 0;
        while !NAMES[index].eq_ignore_ascii_case(name) {
            index += 1;
        }
        Self(index as u8 + 1)
    }

    /// Whether it ends a process that neither catches nor ignores it.
    pub fn kills(self) -> bool {
        const HARMLESS: [&str; 9] =
            ["CHLD", "CONT", "STOP", "TSTP", "TTIN", "TTOU", "URG", "WINCH", "INFO"];
        self.name().is_none_or(|name| !HARMLESS.contains(&name))
    }

    pub fn from_number(number: i32) -> Option<Self> {
        (1..=Self::LAST.number()).contains(&number).then_some(Self(number as u8))
    }

    /// Takes a name without `SIG`, in any case.
    pub fn from_name(name: &[u8]) -> Option<Self> {
        let index = NAMES.iter().position(|known| known.as_bytes().eq_ignore_ascii_case(name))?;
        Some(Self(index as u8 + 1))
    }

    pub const fn number(self) -> i32 {
        self.0 as i32
    }

    /// Its number in a container, which need not be the host's.
    pub fn linux_number(self) -> u8 {
        let index = LINUX_NAMES.iter().position(|&name| Some(name) == self.name());
        index.map_or(self.0, |index| index as u8 + 1)
    }

    /// The reverse. `None` also for one that the host lacks.
    pub fn from_linux_number(number: u8) -> Option<Self> {
        match LINUX_NAMES.get(usize::from(number).checked_sub(1)?) {
            Some(name) => Self::from_name(name.as_bytes()),
            None => Self::from_number(number.into()),
        }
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
        os::signal::send(self.number(), pid)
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
        (1..=Signal::LAST.0).map(Signal).filter(move |&signal| self.contains(signal))
    }
}

/// The signals that wait for one reader. Clones share them.
#[derive(Debug, Clone, Default)]
pub struct Mailbox(Arc<Pending>);

#[derive(Debug, Default)]
struct Pending {
    signals: AtomicU64,
    /// Made at the first wait, since most runs end without one.
    bell: OnceLock<Bell>,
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
            bell.clear();
        }
        let signal = self.pending().iter().next()?;
        self.0.signals.fetch_and(!signal.bit(), Ordering::SeqCst);
        self.ring();
        Some(signal)
    }

    /// Readable while there is mail, and now and then without: call [`Self::take`] to see.
    pub fn descriptor(&self) -> io::Result<HandleRef<'_>> {
        if let Some(bell) = self.0.bell.get() {
            return Ok(bell.handle());
        }
        let made = Bell::new()?;
        let bell = self.0.bell.get_or_init(|| made);
        self.ring();
        Ok(bell.handle())
    }

    /// Whether anyone else still holds this mailbox.
    pub(super) fn is_shared(&self) -> bool {
        Arc::strong_count(&self.0) > 1
    }

    fn ring(&self) {
        // Orders a poster against a reader that makes the bell at the same time.
        fence(Ordering::SeqCst);
        if let Some(bell) = self.0.bell.get().filter(|_| self.has_mail()) {
            bell.ring();
        }
    }
}

/// Null, or a mailbox that is never freed. A copy of the process makes its own.
static PROCESS_MAILBOX: AtomicPtr<Mailbox> = AtomicPtr::new(null_mut());
static CHANGED: AtomicU64 = AtomicU64::new(0);
static RECEIVED: AtomicU64 = AtomicU64::new(0);
static EXITS_WHEN_CAUGHT: AtomicBool = AtomicBool::new(false);

/// Where the signals that this process catches arrive.
pub fn process_mailbox() -> &'static Mailbox {
    if PROCESS_MAILBOX.load(Ordering::SeqCst).is_null() {
        let made = Box::into_raw(Box::default());
        let _ =
            PROCESS_MAILBOX.compare_exchange(null_mut(), made, Ordering::SeqCst, Ordering::SeqCst);
    }
    // SAFETY: it is not null now, and is never freed.
    unsafe { &*PROCESS_MAILBOX.load(Ordering::SeqCst) }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Disposition {
    Default,
    Ignore,
    /// Post it to [`process_mailbox`].
    Catch,
}

/// Safe in a signal handler.
pub(super) fn note_received(signal: Signal) {
    RECEIVED.fetch_or(signal.bit(), Ordering::SeqCst);
    if EXITS_WHEN_CAUGHT.load(Ordering::SeqCst) && signal.kills() {
        exit_as_stopped_by(signal);
    }
    process_mailbox().post(signal);
}

/// While this is on, a caught signal ends the process from its handler. It is for work that cannot
/// be interrupted and leaves nothing to tidy.
#[cfg(feature = "lua")]
pub fn exit_when_caught(is_on: bool) {
    EXITS_WHEN_CAUGHT.store(is_on, Ordering::SeqCst);
}

/// Ends the process as ivk does after a script that this signal has ended. Safe in a handler.
pub fn exit_as_stopped_by(signal: Signal) -> ! {
    die_if_interrupted(signal.status());
    os::signal::exit_at_once(signal.status())
}

/// Sets what a signal does to the whole process; only for code that owns the process.
///
/// A signal that was ignored when we started, as under `nohup`, stays so, and this gives false.
pub fn route(signal: Signal, disposition: Disposition) -> bool {
    // Rust ignores PIPE before `main`, and with CHLD ignored we could not wait for a child.
    let is_ours = changed().with(Signal::PIPE).with(Signal::CHLD).contains(signal);
    if !is_ours && os::signal::is_ignored(signal) {
        return false;
    }
    process_mailbox();
    CHANGED.fetch_or(signal.bit(), Ordering::SeqCst);
    os::signal::set_disposition(signal, disposition)
}

/// Catches those of these signals that would still end the process at once, so that its owner can
/// tidy up first. That owner must read the mailbox.
pub fn catch_unless_routed(signals: impl IntoIterator<Item = Signal>) {
    let unrouted = signals.into_iter().filter(|&signal| !changed().contains(signal));
    unrouted.for_each(|signal| _ = route(signal, Disposition::Catch));
}

/// For a copy of the process: nothing has come, and its parent's handlers are gone.
#[cfg(unix)]
pub(super) fn start_afresh(ignored: SignalSet, caught: SignalSet) {
    PROCESS_MAILBOX.store(null_mut(), Ordering::SeqCst);
    RECEIVED.store(0, Ordering::SeqCst);
    let inherited = CHANGED.swap(ignored.0, Ordering::SeqCst);
    for signal in SignalSet(inherited | ignored.0).without(Signal::PIPE).iter() {
        os::signal::set_ignored(signal, ignored.contains(signal));
    }
    catch_unless_routed(caught.iter());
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
    os::signal::send(0, pid)
}
