//! The duties of PID 1: reaping orphans, and acting on signals, which have no default there.
//!
//! PID 1 forks and does only that, so the rest of ivk is an ordinary process.

use crate::sys::process::Exit;
use crate::sys::signal::SignalSet;
use crate::sys::unix::signal::set_blocked;
use std::sync::atomic::{AtomicBool, Ordering};

static OWNS_NAMESPACE: AtomicBool = AtomicBool::new(false);

/// Whether every other process in sight is ours, because we were started as PID 1.
#[cfg(not(feature = "plain-unix"))]
pub(in crate::sys) fn owns_namespace() -> bool {
    OWNS_NAMESPACE.load(Ordering::Relaxed)
}

/// As PID 1, returns only in a child. A copy would lose other threads, so with any it does nothing.
pub fn leave_init_behind() {
    let has_threads = || std::fs::read_dir("/proc/self/task").is_ok_and(|tasks| tasks.count() > 1);
    if std::process::id() != 1 || has_threads() {
        return;
    }
    OWNS_NAMESPACE.store(true, Ordering::Relaxed);
    let mask = set_blocked(SignalSet(!0));
    // SAFETY: the parent makes only system calls from here on, and the child has our one thread.
    match unsafe { libc::fork() } {
        child @ 1.. => serve(child),
        _ => set_blocked(mask),
    };
}

fn serve(child: i32) -> ! {
    // SAFETY: all zeros is a valid set and record, and each call gets the address of one.
    unsafe {
        let (mut all, mut info) = std::mem::zeroed();
        libc::sigfillset(&mut all);
        loop {
            let signal = libc::sigwaitinfo(&all, &mut info);
            // The terminal sends these to the whole group, so the child has them already.
            let typed = info.si_code == libc::SI_KERNEL && signal != libc::SIGHUP;
            if signal > 0 && signal != libc::SIGCHLD && !typed {
                libc::kill(child, signal);
            }
            let mut status = 0;
            while let pid @ 1.. = libc::waitpid(-1, &mut status, libc::WNOHANG | libc::__WALL) {
                if pid == child {
                    libc::_exit(Exit::from_wait_status(status).status().into());
                }
            }
        }
    }
}
