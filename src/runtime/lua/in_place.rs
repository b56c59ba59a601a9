//! Stops a script that runs in ivk's own process, by ending that process.
//!
//! Until the script's first command, the signal's handler simply exits. From then on there may be
//! programs to end first, which takes a thread.

use super::limits::Limits;
use crate::runtime::{Cancel, ExecutionContext};
use crate::shell::CommandOutcome;
use crate::sys::handle::AsHandle;
use crate::sys::signal::{self, Mailbox, Signal};
use crate::sys::supervise::{Ended, STOPPING, Supervisor, Tree};
use crate::sys::{Flag, SetOnDrop, fork, lock};
use std::cell::OnceCell;
use std::io;
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};

/// After a timeout ivk has something to say, and a limit's thread would outlast the script.
pub fn is_possible(context: &ExecutionContext) -> bool {
    context.may_end_process
        && fork::is_available()
        && context.effective_deadline().is_none()
        && Limits::of(&context.runtime).is_ok_and(|limits| !limits.are_set())
}

/// Signals end the process for as long as this exists.
pub struct InPlace {
    cancel: Cancel,
    shared: Arc<Shared>,
    watcher: OnceCell<JoinHandle<()>>,
}

#[derive(Default)]
struct Shared {
    /// That of the shell which runs a command.
    mailbox: Mailbox,
    tree: Mutex<Tree>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    is_in_command: bool,
    /// The first that has come.
    signal: Option<Signal>,
    /// Dropping it ends the watcher's wait.
    watching: Option<SetOnDrop>,
}

impl InPlace {
    pub fn new(cancel: &Cancel) -> Self {
        signal::exit_when_caught(true);
        cancel.stopped_by().inspect(|&earlier| signal::exit_as_stopped_by(earlier));
        Self { cancel: cancel.clone(), shared: Arc::default(), watcher: OnceCell::new() }
    }

    /// A signal ends the script only once the command has had its chance to tidy up.
    pub fn run_command(
        &self,
        run: impl FnOnce(&Mailbox, &Tree) -> io::Result<CommandOutcome>,
    ) -> io::Result<CommandOutcome> {
        if self.watcher.get().is_none() {
            let _ = self.watcher.set(self.start_watcher()?);
        }
        lock(&self.shared.state).is_in_command = true;
        let outcome = run(&self.shared.mailbox, &self.shared.tree());
        let mut state = lock(&self.shared.state);
        state.is_in_command = false;
        state.signal =
            state.signal.or(outcome.as_ref().ok().and_then(|outcome| outcome.stopped_by));
        if state.signal.is_some() {
            state.watching = None;
        }
        drop(state);
        self.halt_if_stopped();
        outcome
    }

    /// A stopped script must do nothing more while its programs are given time to end.
    pub fn halt_if_stopped(&self) {
        let is_stopped = || self.cancel.is_cancelled() || lock(&self.shared.state).signal.is_some();
        while self.watcher.get().is_some() && is_stopped() {
            thread::park();
        }
    }

    fn start_watcher(&self) -> io::Result<JoinHandle<()>> {
        let (ended, watching) = Flag::guarded()?;
        lock(&self.shared.state).watching = Some(watching);
        let supervisor = Supervisor::new(&self.cancel, None);
        let shared = Arc::clone(&self.shared);
        let watcher = thread::Builder::new().spawn(move || shared.watch(supervisor, &ended))?;
        signal::exit_when_caught(false);
        Ok(watcher)
    }
}

impl Drop for InPlace {
    fn drop(&mut self) {
        signal::exit_when_caught(false);
        lock(&self.shared.state).watching = None;
        self.watcher.take().map(JoinHandle::join);
    }
}

impl Shared {
    fn tree(&self) -> Tree {
        lock(&self.tree).clone()
    }

    fn watch(&self, mut supervisor: Supervisor, ended: &Flag) {
        if supervisor.wait(&[ended.as_handle()], |signal| self.deliver(signal)).is_err() {
            self.deliver(Signal::KILL);
        }
        let Some(first) = lock(&self.state).signal else { return };
        // Dropped, it lets go of what still runs, which would otherwise die with us.
        let tree = std::mem::take(&mut *lock(&self.tree));
        supervisor.finish(&tree);
        drop(tree);
        signal::exit_as_stopped_by(match supervisor.ended() {
            Some(Ended::By(signal)) => signal,
            _ => first,
        })
    }

    fn deliver(&self, signal: Signal) {
        let mut state = lock(&self.state);
        state.signal.get_or_insert(signal);
        let is_for_all = STOPPING.contains(&signal) || signal == Signal::KILL;
        if is_for_all {
            self.mailbox.post(signal);
            self.tree().signal(signal);
        }
        if !state.is_in_command || !is_for_all || signal == Signal::KILL {
            state.watching = None;
        }
    }
}
