//! Ctrl-Z. The terminal stops our own processes, and we must stop those in containers first.

use crate::agent::frames::{Kind, Link};
use crate::sys::handle::HandleRef;
use crate::sys::signal::Signal;
use crate::sys::{self, lock, suspend};
use std::sync::Mutex;
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::{Duration, Instant};

/// How long scripts get to stop. An engine's stream is served by our threads, which stop with us.
const STOP_TIMEOUT: Duration = Duration::from_secs(2);

/// Each running script, and where its helper's word arrives that it has stopped.
static SCRIPTS: Mutex<Vec<(Link, Receiver<()>)>> = Mutex::new(Vec::new());

/// While it lives, a script stops and continues with ivk.
pub struct Suspension(Link);

impl Suspension {
    /// `None` where the process's signals are not ours to handle.
    pub fn cover(link: &Link) -> Option<(Self, Sender<()>)> {
        let mut scripts = lock(&SCRIPTS);
        if !sys::owns_process() || (scripts.is_empty() && !suspend::catch()) {
            return None;
        }
        let (stopped, has_stopped) = mpsc::channel();
        scripts.push((link.clone(), has_stopped));
        Some((Self(link.clone()), stopped))
    }

    /// Readable when [`Self::serve`] has something to do.
    pub fn handle(&self) -> Option<HandleRef<'static>> {
        suspend::requests().descriptor().ok()
    }

    /// Returns when the process has been continued.
    pub fn serve(&self) {
        let scripts = lock(&SCRIPTS);
        if suspend::requests().take().is_none() {
            return;
        }
        for (link, has_stopped) in scripts.iter() {
            has_stopped.try_iter().for_each(drop);
            link.send(Kind::Suspend, &[]);
        }
        let deadline = Instant::now() + STOP_TIMEOUT;
        for (_, has_stopped) in scripts.iter() {
            let _ = has_stopped.recv_timeout(deadline.saturating_duration_since(Instant::now()));
        }
        suspend::stop_process();
        for (link, _) in scripts.iter() {
            link.send(Kind::Signal, &[Signal::CONT.linux_number()]);
        }
    }
}

impl Drop for Suspension {
    fn drop(&mut self) {
        let mut scripts = lock(&SCRIPTS);
        scripts.retain(|(link, _)| !std::ptr::eq(link.socket(), self.0.socket()));
        if scripts.is_empty() {
            suspend::release();
        }
    }
}
