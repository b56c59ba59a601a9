//! The system's signals: their numbers, and the process's own handlers.

use crate::sys::signal::{Disposition, Signal, SignalSet, note_received};
use std::io;
use std::sync::atomic::{AtomicU64, Ordering};

/// The names in the order of their numbers, from 1.
#[cfg(target_os = "macos")]
pub const NAMES: [&str; 31] = [
    "HUP", "INT", "QUIT", "ILL", "TRAP", "ABRT", "EMT", "FPE", "KILL", "BUS", "SEGV", "SYS",
    "PIPE", "ALRM", "TERM", "URG", "STOP", "TSTP", "CONT", "CHLD", "TTIN", "TTOU", "IO", "XCPU",
    "XFSZ", "VTALRM", "PROF", "WINCH", "INFO", "USR1", "USR2",
];
#[cfg(not(target_os = "macos"))]
pub use crate::sys::signal::LINUX_NAMES as NAMES;

/// The highest number.
pub const LAST: u8 = if cfg!(target_os = "macos") { 31 } else { 64 };

static TYPED: AtomicU64 = AtomicU64::new(0);

/// Sends to a process, or with a negative `pid` to a group. Zero only asks whether it could.
pub fn send(number: i32, pid: i32) -> io::Result<()> {
    // SAFETY: takes no pointer.
    if unsafe { libc::kill(pid, number) } == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
}

extern "C" fn deliver(number: i32, info: *mut libc::siginfo_t, _: *mut libc::c_void) {
    let Some(signal) = Signal::from_number(number) else { return };
    // SAFETY: the kernel passes a record, and `errno` is this thread's own integer.
    unsafe {
        #[cfg(target_os = "macos")]
        let errno = libc::__error();
        #[cfg(not(target_os = "macos"))]
        let errno = libc::__errno_location();
        let interrupted = *errno;
        let bit = SignalSet::default().with(signal).0;
        match (*info).si_pid() {
            0 => TYPED.fetch_or(bit, Ordering::SeqCst),
            _ => TYPED.fetch_and(!bit, Ordering::SeqCst),
        };
        note_received(signal);
        *errno = interrupted;
    }
}

/// The signals that last came from no process, as those of a terminal do.
#[allow(dead_code, reason = "Linux's back end asks the reaper")]
pub fn typed_signals() -> SignalSet {
    SignalSet(TYPED.load(Ordering::SeqCst))
}

pub fn set_disposition(signal: Signal, disposition: Disposition) -> bool {
    type Handler = extern "C" fn(i32, *mut libc::siginfo_t, *mut libc::c_void);
    // SAFETY: all zeros is a valid action, and `deliver` only sets atomics and rings a bell.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        action.sa_flags = libc::SA_RESTART | libc::SA_SIGINFO;
        action.sa_sigaction = match disposition {
            Disposition::Default => libc::SIG_DFL,
            Disposition::Ignore => libc::SIG_IGN,
            Disposition::Catch => deliver as Handler as usize,
        };
        libc::sigaction(signal.number(), &action, std::ptr::null_mut()) == 0
    }
}

pub fn set_ignored(signal: Signal, ignored: bool) {
    set_disposition(signal, if ignored { Disposition::Ignore } else { Disposition::Default });
}

pub fn handler_of(signal: Signal) -> usize {
    // SAFETY: all zeros is a valid action, and the call writes one.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal.number(), std::ptr::null(), &mut action);
        action.sa_sigaction
    }
}

pub fn is_ignored(signal: Signal) -> bool {
    handler_of(signal) == libc::SIG_IGN
}

/// Sets this thread's blocked signals and gives the earlier ones.
pub fn set_blocked(signals: SignalSet) -> SignalSet {
    // SAFETY: all zeros is an empty set, and each call gets the address of one.
    unsafe {
        let mut wanted = std::mem::zeroed();
        let mut before = std::mem::zeroed();
        for signal in signals.iter() {
            libc::sigaddset(&mut wanted, signal.number());
        }
        libc::pthread_sigmask(libc::SIG_SETMASK, &wanted, &mut before);
        let was_blocked = |signal: &Signal| libc::sigismember(&before, signal.number()) == 1;
        SignalSet(!0).iter().filter(was_blocked).fold(SignalSet::default(), SignalSet::with)
    }
}

/// Ends the process by this signal, so that its parent sees the cause.
pub fn die_by(signal: Signal) -> ! {
    set_ignored(signal, false);
    set_blocked(SignalSet::default());
    let _ = signal.send(std::process::id() as i32);
    exit_at_once(signal.status())
}

pub fn exit_at_once(status: u8) -> ! {
    // SAFETY: takes no pointer.
    unsafe { libc::_exit(status.into()) }
}
