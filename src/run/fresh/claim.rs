//! One run of a stale command: its turn among all processes, and the record of its success.

use super::cached::Recording;
use super::record::Record;
use super::store::{Holder, Lock, Store};
use super::{Doubt, Freshness, Stale, Start, Verdict, output_states, source_states};
use crate::run::inputs::{self, FileState};
use crate::run::stdin::Supply;
use crate::runtime::{Channel, ExecutionContext, ExecutionResult};
use std::time::Duration;

/// Names the locks that the commands above a nested call hold. It would wait for them for ever.
const HELD_LOCKS: &str = "IVK_HELD_LOCKS";
/// A lock cannot be waited for together with signals, so it is tried this often.
const RETRY_INTERVAL: Duration = Duration::from_millis(10);

#[derive(Clone, Copy)]
pub enum Progress {
    /// From now on the step may write its outputs.
    Started,
    /// With whether it is stale already, because an input was written to meanwhile.
    Ended { was_disturbed: bool },
}

/// Is told of each step that runs, by its index, on the step's own thread.
pub type Observer<'a> = &'a (dyn Fn(usize, Progress) + Sync);

/// While this lives, no other ivk runs the command.
pub struct Claim<'a> {
    pub(super) freshness: &'a Freshness<'a>,
    pub(super) index: usize,
    pub(super) start: Option<Box<Start>>,
    pub(super) recording: Option<Recording>,
    _lock: Option<Lock<'a>>,
}

impl Freshness<'_> {
    /// Waits for the command's turn, and starts its timeout. Gives `None` if another process has
    /// done the work meanwhile. A signal or the timeout ends the wait, for the caller to notice.
    pub fn claim(
        &self,
        index: usize,
        mut stale: Stale,
        context: &mut ExecutionContext,
    ) -> Option<Claim<'_>> {
        context.deadline = stale.missed_deadline.or(context.effective_deadline());
        let mut held = std::env::var(HELD_LOCKS).unwrap_or_default();
        let mut lock = None;
        if !context.command.sources.is_empty()
            && let Some(store) = self.store()
        {
            let name = Store::lock_name(context);
            let mut has_waited = false;
            if !held.contains(&name) {
                lock = store.lock(&name);
                has_waited = lock.as_mut().is_some_and(|lock| self.wait_for(lock, index, context));
                held = format!("{held} {name}");
            }
            let is_outdated = |start: &Start| store.read(&start.name) != start.stored;
            if has_waited || stale.start.as_deref().is_some_and(is_outdated) {
                self.scanner.forget();
                match self.judge(index) {
                    Verdict::Stale(again) => stale = again,
                    _ => return None,
                }
            }
        }
        if !held.is_empty() {
            context.env.injected.push((HELD_LOCKS.into(), held.trim().into()));
        }
        Some(Claim { freshness: self, index, start: stale.start, recording: None, _lock: lock })
    }

    /// A claim that records nothing, if nobody has the command or has run it since it was judged.
    pub(super) fn claim_if_free(
        &self,
        index: usize,
        context: &ExecutionContext,
        start: &Start,
    ) -> Option<Claim<'_>> {
        let store = self.store()?;
        let mut lock = store.lock(&Store::lock_name(context))?;
        lock.try_take().ok()?;
        let claim =
            Claim { freshness: self, index, start: None, recording: None, _lock: Some(lock) };
        (store.read(&start.name) == start.stored).then_some(claim)
    }

    /// Says whether it had to wait.
    fn wait_for(&self, lock: &mut Lock<'_>, index: usize, context: &mut ExecutionContext) -> bool {
        let mut has_waited = false;
        let mut has_said_so = false;
        while let Err(holder) = lock.try_take() {
            has_waited = true;
            if holder == Holder::ThisRun {
                // This is like waiting for a slot, before which no timeout starts.
                context.deadline = None;
                context.deadline = context.effective_deadline();
            } else if !std::mem::replace(&mut has_said_so, true) {
                let name = self.plan.steps[index].label();
                context.io.note(&format!("waiting for another run of `{name}` to end\n"));
            }
            if self.stop(context).check().is_err() {
                break;
            }
            std::thread::sleep(RETRY_INTERVAL);
        }
        has_waited
    }

    pub(super) fn tell(&self, index: usize, progress: Progress) {
        self.observer.inspect(|observer| observer(index, progress));
    }
}

impl Claim<'_> {
    /// Whether its own record, or a dependant's, would vouch for this run.
    pub fn is_recorded(&self) -> bool {
        self.start.is_some() || self.freshness.counts_by_inputs(self.index)
    }

    /// Call before the script starts, so that a failed or killed run leaves no record.
    pub fn begin(&self) {
        let freshness = self.freshness;
        if let Some(context) = self.context().filter(|it| !it.command.sources.is_empty())
            && let Some(store) = freshness.store()
            && let Ok(name) = store.name(context)
        {
            store.remove(&name);
        }
        freshness.tell(self.index, Progress::Started);
    }

    /// Call when the script has ended, with the context that it ran in. A success that has read
    /// nothing from stdin comes with its result, and with what it left there.
    pub fn end(mut self, ran: &ExecutionContext, success: Option<(&ExecutionResult, Supply)>) {
        let freshness = self.freshness;
        freshness.scanner.forget();
        if success.is_none() && freshness.counts_by_inputs(self.index) {
            freshness.note_unknown_input(self.index);
        }
        let mut was_disturbed = false;
        if let Some((result, left_unread)) = success
            && let Some(start) = self.start.take()
            && let Some(context) = self.context()
        {
            match self.record(context, &start, ran) {
                Ok(Some(record)) => {
                    let fingerprint = record.fingerprint;
                    self.keep(&start, Record { left_unread, ..record });
                    self.store(ran, &start, &fingerprint, result, left_unread);
                }
                Ok(None) => was_disturbed = true,
                Err(_) => {}
            }
        }
        freshness.tell(self.index, Progress::Ended { was_disturbed });
    }

    pub(super) fn keep(&self, start: &Start, record: Record) {
        self.freshness.store().inspect(|store| store.write(&start.name, &record.to_bytes()));
        self.freshness.leave_for_dependants(self.index, || Some(record));
    }

    /// `None` if an input was written to during the run: nobody knows what the script then saw.
    fn record(
        &self,
        context: &ExecutionContext,
        start: &Start,
        ran: &ExecutionContext,
    ) -> Result<Option<Record>, Doubt> {
        let freshness = self.freshness;
        let stop = freshness.stop_on_signal();
        if freshness.needs_were_revised(self.index, start.revision) {
            return Err("one of its needs has been made again meanwhile".into());
        }
        let Start { record: start, files, absent, .. } = start;
        let fingerprint = freshness.fingerprint(self.index, context)?;
        let runtime = fingerprint.runtime.ok_or("its runtime has no fingerprint")?;
        let sources = files.scan_sources(&freshness.scanner, &stop);
        let sources = source_states(&sources, &start.sources, &stop)?;
        let is_untouched = fingerprint.definition == start.fingerprint.definition
            && fingerprint.calls.inputs == start.fingerprint.calls.inputs
            && start.fingerprint.runtime.is_none_or(|before| before == runtime)
            && inputs::difference(&start.sources, &sources, FileState::is_untouched)
                .next()
                .is_none()
            && freshness.needs_are_untouched(self.index, &files.outputs, &stop)?;
        if !is_untouched {
            return Ok(None);
        }
        let outputs = files.scan_outputs(&freshness.scanner, &stop);
        // Either may be meant, so only a person at a terminal is told.
        let has_remarks = !absent.is_empty() || !outputs.unmatched.is_empty();
        if has_remarks && freshness.runner.io.is_terminal(Channel::Stderr) {
            let name = &context.command.name;
            for source in absent {
                ran.warn(format_args!("source `{source}` of `{name}` does not exist"));
            }
            for output in outputs.unmatched.iter().filter(|_| !context.command.cache) {
                ran.warn(format_args!("`{name}` has not made `{output}`, so it will run again"));
            }
        }
        let outputs = output_states(&outputs, &start.outputs, &stop)?;
        Ok(Some(Record { fingerprint, sources, outputs, ..Record::default() }))
    }

    fn context(&self) -> Option<&ExecutionContext> {
        self.freshness.plan.steps[self.index].context.as_deref()
    }
}
