//! Passes signals and the deadline to a running shell and its programs, and takes in its captures.
//!
//! That needs a thread, which starts only once the script lingers.

use crate::runtime::ExecutionResult;
use crate::shell::OnLingering;
use crate::sys::handle::{AsHandle, Handle};
use crate::sys::process::Exit;
use crate::sys::signal::{Mailbox, Signal, SignalSet};
use crate::sys::supervise::{Ended, STOPPING, Supervisor, Tree, end_leftovers};
use crate::sys::{lock, stream};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::{io, thread};

/// On the watcher's line this says that the script has ended. Any other byte is a signal's number.
const END: u8 = 0;

/// The ways to reach a script and its programs.
#[derive(Clone, Default)]
pub struct Script {
    pub mailbox: Mailbox,
    pub sent_to_self: Arc<AtomicU64>,
    pub tree: Tree,
}

struct Watcher {
    line: Arc<Handle>,
    thread: thread::JoinHandle<io::Result<Option<Ended>>>,
}

/// Runs the shell on this thread.
pub fn supervise(
    supervisor: Supervisor,
    run: impl FnOnce(&Script, OnLingering) -> io::Result<Exit>,
) -> io::Result<ExecutionResult> {
    let script = Script::default();
    let leaves_nothing = supervisor.leaves_nothing();
    let watcher = Arc::new(Mutex::new(None));
    let start_watcher = {
        let script = script.clone();
        let watcher = watcher.clone();
        move || {
            let started = Watcher::start(supervisor, script.clone());
            let line = started.as_ref().map(|started| started.line.clone());
            let line = line.inspect_err(|_| script.mailbox.post(Signal::KILL)).ok();
            *lock(&watcher) = Some(started);
            line
        }
    };
    let exit = run(&script, Box::new(start_watcher))?;
    let watcher = lock(&watcher).take().transpose()?;
    if watcher.is_none() && leaves_nothing {
        end_leftovers(&script.tree);
    }
    Ok(ExecutionResult::of(exit, watcher.map(Watcher::finish).transpose()?.flatten()))
}

impl Watcher {
    fn start(supervisor: Supervisor, script: Script) -> io::Result<Self> {
        let (reader, writer) = stream::pipe()?;
        let thread = thread::Builder::new().spawn(move || watch(supervisor, &script, &reader))?;
        Ok(Self { line: writer.into(), thread })
    }

    fn finish(self) -> io::Result<Option<Ended>> {
        // Jobs may hold the line open. If nobody reads it, the thread has an error to give.
        let _ = stream::write(self.line.as_handle(), &[END]);
        self.thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    }
}

fn watch(mut supervisor: Supervisor, script: &Script, line: &Handle) -> io::Result<Option<Ended>> {
    let deliver = |signal| {
        // First, so that the shell does not go on when the program that it waits for dies.
        script.mailbox.post(signal);
        if STOPPING.contains(&signal) || signal == Signal::KILL {
            script.tree.signal(signal);
        }
    };
    loop {
        let mut byte = [END];
        let waited = supervisor.wait(&[line.as_handle()], deliver);
        waited
            .and_then(|_| stream::read(line.as_handle(), &mut byte))
            .inspect_err(|_| deliver(Signal::KILL))?;
        let Some(signal) = Signal::from_number(byte[0].into()) else { break };
        script.sent_to_self.fetch_or(SignalSet::default().with(signal).0, Ordering::SeqCst);
        script.mailbox.post(signal);
    }
    supervisor.finish(&script.tree);
    Ok(supervisor.ended())
}
