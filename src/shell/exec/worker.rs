//! Subshells that run beside their parent, each on a thread.

use super::{BORROWED, Stack};
use crate::shell::io::{Displaced, Stream};
use crate::shell::state::signals::{InterruptedBy, is_interruption};
use crate::shell::state::{Flow, Shell, Unwind};
use crate::shell::syntax::tree::Detached;
use crate::sys::fs::Errno;
use crate::sys::handle::{AsHandle, Handle};
use crate::sys::process::Group;
use crate::sys::signal::{Mailbox, Signal};
use crate::sys::{describe, stream};
use std::fmt::Display;
use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};
use std::thread::JoinHandle;

const STACK_SIZE: usize = 2 << 20;
/// The most that one script may run at a time.
const MAX_WORKERS: usize = 256;

/// It gives the statuses of the stages that it has run.
type Work = Box<dyn FnOnce(&mut Shell) -> Flow<Vec<u8>> + Send>;

pub struct Worker {
    /// What stands for it in `$!`.
    pub id: i32,
    mailbox: Mailbox,
    /// Readable once the thread has ended.
    ended: Handle,
    thread: JoinHandle<Flow<Vec<u8>>>,
}

/// A number for a subshell that is not a process. No process has so high a pid.
pub(super) fn new_stand_in_pid() -> i32 {
    const FIRST: u32 = 1 << 30;
    static MADE: AtomicU32 = AtomicU32::new(0);
    (FIRST + MADE.fetch_add(1, Ordering::Relaxed) % FIRST) as i32
}

impl Worker {
    /// With no signal it only checks that the worker still runs.
    pub fn signal(&self, signal: Option<Signal>) -> io::Result<()> {
        if self.thread.is_finished() {
            return Err(Errno::SRCH.into());
        }
        signal.into_iter().for_each(|signal| self.mailbox.post(signal));
        Ok(())
    }
}

impl Shell {
    /// Starts `work` on a copy of the shell as it was at this checkpoint.
    pub(super) fn start_worker(&self, checkpoint: usize, work: Work) -> io::Result<Worker> {
        if self.run.threads.load(Ordering::Relaxed) >= MAX_WORKERS {
            self.abort(format_args!(
                "pipelines exceed the limit of {MAX_WORKERS} stages at a time"
            ));
        }
        if self.run.aborted.load(Ordering::Relaxed) {
            return Err(Errno::CANCELED.into());
        }
        let id = new_stand_in_pid();
        let mailbox = Mailbox::default();
        let (ended, open_until_then) = stream::pipe()?;
        let mut shell = self.copy_at(checkpoint, mailbox.clone());
        self.checkpoints[checkpoint].fatal_signals().for_each(|signal| mailbox.post(signal));
        let thread = std::thread::Builder::new().stack_size(STACK_SIZE).spawn(move || {
            let _open = open_until_then;
            shell.run.threads.fetch_add(1, Ordering::Relaxed);
            shell.stack = Stack::here(BORROWED, shell.stack.depth);
            let statuses = work(&mut shell);
            shell.close();
            shell.run.threads.fetch_sub(1, Ordering::Relaxed);
            statuses
        })?;
        self.workers.borrow_mut().push((id, mailbox.clone()));
        Ok(Worker { id, mailbox, ended, thread })
    }

    /// No signal ends this wait: one that should has been passed to the worker.
    pub(super) fn join(&mut self, worker: Worker) -> Flow<Vec<u8>> {
        let waited = self.wait_readable(worker.ended.as_handle(), InterruptedBy::Nothing);
        if waited.is_err() {
            worker.mailbox.post(Signal::KILL);
        }
        self.workers.get_mut().retain(|(id, _)| *id != worker.id);
        let statuses =
            worker.thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
        statuses.inspect_err(|_| self.status = 2).map_err(|_| Unwind::Abort)
    }

    /// Lets go of all that the shell holds, in the order that loses no output.
    pub fn close(&mut self) {
        self.flush();
        self.displaced.clear();
        self.state.descriptors.clear();
        self.release_outbox();
        for worker in std::mem::take(&mut self.substitutions) {
            worker.mailbox.post(Signal::KILL);
            let _ = worker.thread.join();
        }
        self.witness = None;
    }

    /// `<( )` and `>( )`: gives the name of a pipe that is open until the command ends.
    pub fn substitute_process(&mut self, command: &Arc<Detached>, reads: bool) -> Flow<Vec<u8>> {
        const HIGHEST: u32 = 63;
        let started = self.start_substitution(command, reads)?.and_then(|ours| {
            let number =
                self.state.descriptors.first_free((10..=HIGHEST).rev().chain(HIGHEST..256))?;
            self.state.descriptors.set(number, Some(ours));
            self.displaced.push(Displaced { number, stream: None, always_restored: true });
            Ok(format!("/dev/fd/{number}").into_bytes())
        });
        started.or_else(|error| self.cannot_start("a process substitution", &error))
    }

    /// Ends the whole script, as an empty value or a missing stage would give a wrong result.
    /// A start that was refused for a limit has said why.
    pub(super) fn cannot_start<T>(&mut self, what: impl Display, error: &io::Error) -> Flow<T> {
        if !is_interruption(error) {
            self.abort(format_args!("cannot start {what}: {}", describe(error)));
        }
        self.status = 2;
        Err(Unwind::Abort)
    }

    /// One that reads may outlive the script, so it needs a process. One that writes has no use
    /// after its reader has gone.
    fn start_substitution(
        &mut self,
        command: &Arc<Detached>,
        reads: bool,
    ) -> Flow<io::Result<Arc<Stream>>> {
        if reads || self.forks_subshells() {
            let (reader, writer) = match Stream::pipe() {
                Ok(pipe) => pipe,
                Err(error) => return Ok(Err(error)),
            };
            let (ours, theirs) =
                if reads { (writer, [Some(reader), None]) } else { (reader, [None, Some(writer)]) };
            let child = self.start_detached(command, theirs, Group::Ours)?;
            return Ok(child.map(|child| {
                self.add_job(vec![child], None, None);
                if let Some(job) = self.jobs.all.last().filter(|_| reads) {
                    let _ = job.input.set(Arc::downgrade(&ours));
                }
                ours
            }));
        }
        for worker in self.substitutions.extract_if(.., |worker| worker.thread.is_finished()) {
            self.workers.get_mut().retain(|(id, _)| *id != worker.id);
        }
        let command = command.command.clone();
        let started = self.start_writer(move |shell| {
            let flow = shell.execute(&command);
            shell.run_exit_trap(flow).or_else(ended_alone).map(|()| vec![shell.status])
        })?;
        Ok(started.map(|(reader, worker)| {
            self.state.last_job = Some(worker.id);
            self.substitutions.push(worker);
            reader
        }))
    }

    /// The status of the `<( )` that one of these numbers stands for, if any does.
    pub fn wait_for_substitution(&mut self, ids: &[i32]) -> Flow<Option<u8>> {
        let worker = self.substitutions.extract_if(.., |worker| ids.contains(&worker.id)).next();
        worker.map_or(Ok(None), |worker| Ok(self.join(worker)?.pop()))
    }

    /// Starts a worker whose output is a new pipe, and gives the reading end.
    pub(super) fn start_writer(
        &mut self,
        work: impl FnOnce(&mut Self) -> Flow<Vec<u8>> + Send + 'static,
    ) -> Flow<io::Result<(Arc<Stream>, Worker)>> {
        self.settle_output()?;
        self.let_others_run();
        self.enter_subshell();
        let started = Stream::pipe().and_then(|(reader, writer)| {
            let worker = self.start_worker(
                self.checkpoints.len() - 1,
                Box::new(move |shell| {
                    shell.state.descriptors.set(1, Some(writer));
                    work(shell)
                }),
            )?;
            Ok((reader, worker))
        });
        self.leave_subshell(Ok(())).map(|_| started)
    }
}

/// Only a limit that a subshell has met concerns its parent.
fn ended_alone(unwind: Unwind) -> Flow {
    if unwind == Unwind::Abort { Err(unwind) } else { Ok(()) }
}
