//! Subshells that are copies of the process: jobs, and those that must have a pid of their own.
//!
//! The copy goes on with the very shell that it was made from, so nothing is encoded or cloned.
//! All that ties that shell to the old process is set aside, and never dropped.

use super::Jobs;
use crate::shell::io::{Descriptors, Stream};
use crate::shell::state::options::Options;
use crate::shell::state::signals::Event;
use crate::shell::state::{Flow, Shell};
use crate::shell::syntax::tree::Command;
use crate::sys::fork::{self, Fork};
use crate::sys::handle::{AsHandle, Handle};
use crate::sys::process::{Child, Group};
use crate::sys::resources;
use crate::sys::signal::{SignalSet, process_mailbox};
use std::io;
use std::mem::{forget, replace, take};
use std::sync::Arc;

impl Shell {
    /// Whether each subshell needs a process: the script has named `BASHPID`, and so may give a
    /// subshell's pid to any program.
    #[inline]
    pub(super) fn forks_subshells(&self) -> bool {
        self.variables.knows_pid && fork::is_available()
    }

    /// Runs the subshell that has just been entered in a process, for the caller to wait for.
    pub(super) fn fork_subshell(&mut self, command: &Command) -> Flow<Child> {
        self.jobs.reap();
        let mut jobs = self.jobs.seen_from_below(self.state.level);
        // It could not tell us which ends it has reported.
        jobs.all.retain(|job| !job.has_ended());
        let started = self.fork(Group::Ours, jobs, |shell| shell.run_as_last(command));
        started.or_else(|error| self.cannot_start("a subshell", &error))
    }

    /// The same for a job, which knows neither its parent's traps nor the other jobs.
    pub(super) fn fork_job(
        &mut self,
        group: Group,
        work: impl FnOnce(&mut Self) -> Flow,
    ) -> io::Result<Child> {
        self.fork(group, Jobs::default(), |job| {
            job.jobs.is_background = true;
            job.state.set_trap(Event::Exit, None);
            work(job)
        })
    }

    fn fork(
        &mut self,
        group: Group,
        jobs: Jobs,
        work: impl FnOnce(&mut Self) -> Flow,
    ) -> io::Result<Child> {
        let files = self.files().clone();
        self.linger();
        let run = self.run.clone();
        // The copy could not tell us which one it has taken.
        run.pid();
        let line_to_script = run.line_to_script.get().map(AsHandle::as_handle);
        let mut streams: Vec<Arc<Stream>> = Vec::new();
        for (_, stream) in self.state.descriptors.iter().filter(|(_, stream)| !stream.is_null()) {
            if !streams.iter().any(|known| Arc::ptr_eq(known, stream)) {
                streams.push(stream.clone());
            }
        }
        let fork = Fork {
            given: streams.iter().map(|stream| self.share(stream)).collect::<io::Result<_>>()?,
            lent: files.directory_descriptor().into_iter().chain(line_to_script).collect(),
            ignored: self.state.ignored_signals(),
            caught: SignalSet::default(),
            group,
        };
        fork.start(run.tree.as_ref(), |handles| {
            self.adopt_streams(&streams, handles);
            self.leave_old_process(jobs);
            let flow = work(self);
            self.finish(flow)
        })
    }

    /// The old streams may be locked by threads that the copy does not have.
    fn adopt_streams(&mut self, old: &[Arc<Stream>], handles: Vec<Handle>) {
        let new: Vec<_> = handles.into_iter().map(Stream::inherited).collect();
        let mut descriptors = Descriptors::default();
        for (number, stream) in self.state.descriptors.iter() {
            let index = old.iter().position(|known| Arc::ptr_eq(known, stream));
            descriptors.set(*number, Some(index.map_or_else(Stream::null, |at| new[at].clone())));
        }
        forget(replace(&mut self.state.descriptors, descriptors));
    }

    fn leave_old_process(&mut self, jobs: Jobs) {
        let run = self.run.for_copy(process_mailbox());
        forget(replace(&mut self.mailbox, run.mailbox.clone()));
        forget(replace(&mut self.run, run.into()));
        forget(replace(&mut self.jobs, jobs));
        forget(take(&mut self.checkpoints));
        forget(take(&mut self.displaced));
        forget(take(&mut self.outbox));
        forget(take(&mut self.captures));
        forget(take(&mut self.pending_stages));
        forget(take(&mut self.substitutions));
        forget(take(&mut self.workers));
        #[cfg(unix)]
        forget(take(&mut self.witness));
        self.widespread.take();
        self.is_worker = false;
        self.state.options.set(Options::INTERACTIVE, false);
        if !self.state.definitions.limits.is_empty() {
            for (resource, limit) in take(&mut self.definitions_mut().limits) {
                // `ulimit` has checked it.
                let _ = resources::set_limit(resource, limit);
            }
        }
    }
}
