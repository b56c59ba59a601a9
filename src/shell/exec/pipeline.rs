//! Pipelines.
//!
//! The stages run one after another, each writing to memory. Only when one fills that, waits or
//! runs long do the later ones start on a thread, behind a real pipe. A stage that is just a host
//! program is started and left to run, so it needs no thread either.

use super::program::Launch;
use super::worker::Worker;
use crate::shell::io::{Collector, Stream};
use crate::shell::state::options::Options;
use crate::shell::state::{Flow, Shell};
use crate::shell::syntax::tree::Command;
use crate::sys::process::Child;
use std::io;
use std::ops::Range;
use std::sync::{Arc, Weak};

/// The stages after one that is running.
pub struct PendingStages {
    stages: Arc<[Command]>,
    later: Range<usize>,
    /// Of the running stage.
    checkpoint: usize,
    collector: Arc<Collector>,
    output: Weak<Stream>,
    started: Option<io::Result<Worker>>,
}

enum Outcome {
    Ended(u8),
    Running(Child),
}

impl Shell {
    #[inline(never)]
    pub(super) fn run_pipeline(&mut self, stages: &Arc<[Command]>) -> Flow {
        self.settle_output()?;
        let statuses = match self.state.options.has(Options::LASTPIPE) {
            true => self.run_last_stage_here(stages)?,
            false => self.run_stages(stages, 0..stages.len(), None)?,
        };
        let pipefail = self.state.options.has(Options::PIPEFAIL);
        self.status =
            statuses.iter().rev().copied().find(|&status| status != 0 || !pipefail).unwrap_or(0);
        self.state.statuses = statuses;
        self.react()
    }

    /// `shopt -s lastpipe`
    fn run_last_stage_here(&mut self, stages: &Arc<[Command]>) -> Flow<Vec<u8>> {
        let earlier = stages.clone();
        let last = stages.len() - 1;
        let (input, worker) =
            match self.start_writer(move |shell| shell.run_stages(&earlier, 0..last, None))? {
                Ok(started) => started,
                Err(error) => return self.cannot_start("a pipeline", &error),
            };
        let displaced = self.displaced.len();
        self.displace(0, Some(input));
        let flow = self.execute(&stages[last]);
        self.restore_descriptors(displaced);
        let statuses = self.join(worker)?;
        flow.map(|()| [statuses, vec![self.status]].concat())
    }

    fn run_stages(
        &mut self,
        stages: &Arc<[Command]>,
        range: Range<usize>,
        mut input: Option<Arc<Stream>>,
    ) -> Flow<Vec<u8>> {
        let mut outcomes = Vec::with_capacity(stages.len());
        let mut rest = None;
        let mut flow = Ok(());
        for index in range.clone() {
            let (outcome, pending) = self.run_stage(stages, index..range.end, input.take());
            flow = outcome.map(|outcome| outcomes.push(outcome));
            match pending {
                Some(PendingStages { started: None, collector, .. }) if flow.is_ok() => {
                    input = Some(collector.next_input())
                }
                pending => {
                    rest = pending.and_then(|pending| pending.started);
                    break;
                }
            }
        }
        let later = match rest {
            Some(Ok(worker)) => self.join(worker),
            Some(Err(error)) => self.cannot_start("a pipeline", &error),
            None => Ok(Vec::new()),
        };
        flow?;
        let statuses = outcomes.into_iter().map(|outcome| match outcome {
            Outcome::Ended(status) => status,
            Outcome::Running(mut child) => self.wait_for_program(&mut child),
        });
        let mut statuses: Vec<_> = statuses.collect();
        statuses.extend(later?);
        Ok(statuses)
    }

    fn run_stage(
        &mut self,
        stages: &Arc<[Command]>,
        range: Range<usize>,
        input: Option<Arc<Stream>>,
    ) -> (Flow<Outcome>, Option<PendingStages>) {
        let index = range.start;
        let is_last = range.len() == 1;
        self.enter_subshell();
        if let Some(parent) = self.checkpoints.last().filter(|it| it.signals.get().0 != 0) {
            parent.fatal_signals().for_each(|signal| self.raise(signal));
        }
        if input.is_some() {
            self.state.descriptors.set(0, input);
        }
        if !is_last {
            let collector = Collector::new(false);
            let output = Stream::collected_by(collector.clone());
            let stages = stages.clone();
            let checkpoint = self.checkpoints.len() - 1;
            let pending = PendingStages {
                stages,
                later: index + 1..range.end,
                checkpoint,
                collector,
                output: Arc::downgrade(&output),
                started: None,
            };
            self.pending_stages.get_mut().push(pending);
            self.state.descriptors.set(1, Some(output));
        }
        let mut launch = Launch::Leave(None);
        let flow = self.handle_signals().and_then(|()| match &stages[index] {
            command if self.forks_subshells() => {
                self.fork_subshell(command).map(|child| launch = Launch::Leave(Some(child)))
            }
            Command::Simple(simple) => {
                self.launch_simple(simple, &mut launch).and_then(|()| self.handle_signals())
            }
            command => self.execute(command),
        });
        let outcome = self.leave_subshell(flow).map(|status| match launch {
            Launch::Leave(Some(child)) => Outcome::Running(child),
            _ => Outcome::Ended(status),
        });
        (outcome, self.pending_stages.get_mut().pop_if(|_| !is_last))
    }

    /// Starts the rest of every pipeline that this thread is in.
    pub fn start_pending_stages(&self) {
        loop {
            let mut all = self.pending_stages.borrow_mut();
            let Some(pending) = all.iter_mut().find(|pending| pending.started.is_none()) else {
                return;
            };
            let output = pending.output.upgrade();
            let backlog = output.as_ref().map_or(Ok(Vec::new()), |output| output.materialize());
            let stages = pending.stages.clone();
            let later = pending.later.clone();
            let input = pending.collector.next_input();
            let work = move |shell: &mut Self| shell.run_stages(&stages, later, Some(input));
            let (backlog, worker) = match backlog {
                Ok(backlog) => (backlog, self.start_worker(pending.checkpoint, Box::new(work))),
                Err(error) => (Vec::new(), Err(error)),
            };
            pending.started = Some(worker);
            drop(all);
            // If this fails, so will the stage's next write.
            let _ = output.map(|output| self.write_through(&output, &backlog));
        }
    }
}
