//! Ctrl-Z, for a process that has something to do before it stops. Only for code that owns it.

use crate::sys::signal::{Mailbox, Signal};
use std::sync::OnceLock;

static REQUESTS: OnceLock<Mailbox> = OnceLock::new();

/// Where a caught request to stop arrives.
pub fn requests() -> &'static Mailbox {
    REQUESTS.get_or_init(Mailbox::default)
}

/// False if our parent has had the signal ignored.
pub fn catch() -> bool {
    if Signal::from_name(b"TSTP").is_some_and(super::signal::is_ignored) {
        return false;
    }
    requests();
    set_handler(deliver as extern "C" fn(i32) as usize);
    true
}

/// Undoes [`catch`], and acts on a request that nobody has taken.
pub fn release() {
    set_handler(libc::SIG_DFL);
    if requests().take().is_some() {
        stop_process();
    }
}

/// Stops as the signal would have made us, and returns once we are continued.
pub fn stop_process() {
    let handler = set_handler(libc::SIG_DFL);
    // SAFETY: takes no pointer.
    unsafe { libc::raise(libc::SIGTSTP) };
    set_handler(handler);
}

extern "C" fn deliver(_: i32) {
    requests().post(Signal::STOP);
}

fn set_handler(handler: usize) -> usize {
    // SAFETY: the only function is `deliver`, which sets atomics and writes to a descriptor.
    unsafe { libc::signal(libc::SIGTSTP, handler) }
}
