//! Waiting for a call that a signal cannot interrupt, such as a name lookup or opening a FIFO.

use super::Cancel;
use crate::sys::handle::AsHandle;
use crate::sys::signal::Signal;
use crate::sys::supervise::Supervisor;
use std::io::{self, Write};
use std::sync::mpsc;
use std::thread;
use std::time::Instant;

/// Does the work on a thread, which is left behind when the run is stopped or the deadline passes.
/// The error is then `Interrupted`.
pub fn interruptible<T: Send + 'static>(
    cancel: &Cancel,
    deadline: Option<Instant>,
    work: impl FnOnce() -> T + Send + 'static,
) -> io::Result<T> {
    let (over, mut on_end) = io::pipe()?;
    let mut on_stop = on_end.try_clone()?;
    let (sender, outcome) = mpsc::channel();
    thread::Builder::new().spawn(move || {
        let _ = sender.send(work());
        on_end.write_all(b".")
    })?;
    Supervisor::new(cancel, deadline).wait(&[over.as_handle()], |signal| {
        if !matches!(signal, Signal::USR1 | Signal::USR2) {
            let _ = on_stop.write_all(b".");
        }
    })?;
    outcome.try_recv().map_err(|_| io::ErrorKind::Interrupted.into())
}
