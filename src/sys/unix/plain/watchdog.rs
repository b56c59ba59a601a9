//! Kills a program if we die first, as we do of KILL.

use super::close_all_but;
use crate::sys::signal::{Signal, SignalSet};
use crate::sys::unix::child::reap;
use crate::sys::unix::signal::set_blocked;
use std::io::{self, PipeWriter};
use std::os::fd::AsRawFd;

/// A copy of this process that waits for the end of a pipe. Dropping it spares the program.
pub struct Watchdog {
    pid: i32,
    _open_while_we_live: PipeWriter,
}

impl Watchdog {
    /// It reaches the program, and its process group if it leads one.
    pub fn start(program: i32) -> io::Result<Self> {
        let (reader, writer) = io::pipe()?;
        let mask = set_blocked(SignalSet(!0));
        // SAFETY: the child makes only system calls, and never returns.
        let pid = unsafe {
            let pid = libc::fork();
            if pid == 0 {
                // So that it outlives a KILL to our process group.
                libc::setsid();
                close_all_but(&mut [reader.as_raw_fd()]);
                let _ = rustix::io::read(&reader, &mut [0]);
                let _ = Signal::KILL.send(-program).or_else(|_| Signal::KILL.send(program));
                libc::_exit(0);
            }
            pid
        };
        let failure = io::Error::last_os_error();
        set_blocked(mask);
        if pid < 0 { Err(failure) } else { Ok(Self { pid, _open_while_we_live: writer }) }
    }
}

impl Drop for Watchdog {
    fn drop(&mut self) {
        let _ = Signal::KILL.send(self.pid);
        let _ = reap(self.pid, true);
    }
}
