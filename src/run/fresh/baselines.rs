//! What a step saw and left in this run, so that a [recheck](crate::run::rechecks) can tell whether
//! other steps have undone its work.

use super::foundations::Standing;
use super::record::{Record, Stored};
use super::{Doubt, Freshness, output_states, source_states};
use crate::error::{Error, Result};
use crate::run::Step;
use crate::run::inputs::{self, FileState, Files, Sha256, Stop};
use crate::run::order::extend_closure;
use crate::runtime::ExecutionContext;
use crate::sys::lock;
use std::collections::{BTreeMap, HashSet};
use std::sync::Mutex;

#[derive(Default)]
pub struct Baselines {
    /// One for each step that may be rechecked.
    entries: BTreeMap<usize, Entry>,
    /// Each step whose changes to a need's outputs were overwritten, with that need.
    undone: Mutex<BTreeMap<usize, usize>>,
}

#[derive(Default)]
struct Entry {
    /// `None` for a step that has no files, or was left out.
    files: Mutex<Option<Record>>,
    changes: Mutex<Changes>,
    /// The steps that have changed its outputs since it last ran.
    amended_by: Mutex<Vec<usize>>,
}

#[derive(Default)]
struct Changes {
    /// How often what it makes has changed since its first turn.
    own: u64,
    /// The sum of its needs' at its last turn.
    of_needs: u64,
}

impl Baselines {
    pub fn new(steps: impl Iterator<Item = usize>) -> Self {
        Self { entries: steps.map(|index| (index, Entry::default())).collect(), ..Self::default() }
    }
}

impl Freshness<'_> {
    /// Call when a step has succeeded, with whether it has done any work for that.
    pub fn take_baseline(&self, index: usize, has_worked: bool) {
        if self.baselines.entries.is_empty() {
            return;
        }
        if has_worked {
            self.accept_changes_by(index);
        }
        if !self.plan.steps[index].is_service() {
            self.note_foundation(index);
        }
        let Some(entry) = self.baselines.entries.get(&index) else { return };
        lock(&entry.changes).of_needs = self.changes_of_needs(index);
        if let Some(context) = self.plan.steps[index].context.as_deref() {
            // The record's digests save reading the files again.
            let store = self.store().filter(|_| !context.command.sources.is_empty());
            let bytes = store.and_then(|store| Some(store.read(&store.name(context).ok()?)));
            let known = bytes.as_deref().and_then(Stored::open).and_then(Stored::whole);
            *lock(&entry.files) = self.snapshot(context, &known.unwrap_or_default()).ok();
        }
    }

    /// Whether the step has to be judged again.
    pub fn recheck(&self, index: usize) -> bool {
        let Some(entry) = self.baselines.entries.get(&index) else { return false };
        let of_needs = self.changes_of_needs(index);
        let needs_changed =
            std::mem::replace(&mut lock(&entry.changes).of_needs, of_needs) != of_needs;
        let context = self.plan.steps[index].context.as_deref();
        let is_outdated =
            context.zip(lock(&entry.files).as_ref()).is_some_and(|(context, before)| {
                needs_changed
                    || !self.snapshot(context, before).is_ok_and(|now| still_holds(before, &now))
            });
        if needs_changed || is_outdated {
            self.note_change(index, entry);
        }
        if is_outdated {
            let amended_by = std::mem::take(&mut *lock(&entry.amended_by));
            lock(&self.baselines.undone).extend(amended_by.into_iter().map(|step| (step, index)));
        }
        is_outdated
    }

    /// Fails if the step needs one that cannot run twice, and whose work a recheck has overwritten.
    pub fn check_needs_stand(&self, index: usize) -> Result<()> {
        let steps = &self.plan.steps;
        let undone = lock(&self.baselines.undone);
        if undone.is_empty() || steps[index].context.is_none() {
            return Ok(());
        }
        let needs = self.nearest_needs(index, |step| step.context.is_some()).into_iter();
        let mut fixed = needs.filter(|&need| !steps[need].can_repeat());
        let Some((need, base)) = fixed.find_map(|need| Some((need, *undone.get(&need)?))) else {
            return Ok(());
        };
        let [name, need, base] = [index, need, base].map(|it| steps[it].label());
        let why = format!("whose changes a second run of `{base}` has overwritten");
        Err(Error::new(format!("`{name}` needs `{need}`, {why}"))
            .hint(format!("give `{need}` `outputs`, so that it can run again, or run it later")))
    }

    /// With its variables as they are now. `None` if it was left out, or cannot be read.
    pub(super) fn standing(&self, index: usize) -> Option<Standing> {
        let before = lock(&self.baselines.entries.get(&index)?.files).clone()?;
        let mut context = self.plan.steps[index].context.as_deref()?.clone();
        context.cancel = self.cancel.clone();
        context.env_cache = context.env_cache.for_command();
        context.env_cache.require_values_from(context.env_cache.now());
        let now = self.snapshot(&context, &before).ok()?;
        let sources =
            inputs::portable_digest(&now.sources, inputs::bytes(&context.invowkfile.directory));
        let inputs =
            Sha256::of((now.fingerprint.definition, now.fingerprint.calls.inputs, sources));
        Some(Standing { inputs, has_outputs: keeps_outputs(&before, &now) })
    }

    /// The step's needs, with each that does not count replaced by its own.
    fn nearest_needs(&self, index: usize, counts: fn(&Step) -> bool) -> Vec<usize> {
        let steps = &self.plan.steps;
        let onward =
            |from: usize| steps[from].own_needs().filter(|_| !counts(&steps[from])).collect();
        let needs: Vec<_> = steps[index].own_needs().collect();
        let all = extend_closure(&mut HashSet::new(), &needs, onward);
        all.into_iter().filter(|&need| counts(&steps[need])).collect()
    }

    /// A command that needs another may finish its outputs, as by signing them. So may a formatter,
    /// which has them among both its sources and its outputs.
    fn accept_changes_by(&self, index: usize) {
        let accept = |other: usize, counts: &dyn Fn(&[u8]) -> bool| {
            if let Some(context) = self.plan.steps[other].context.as_deref()
                && let Some(entry) = self.baselines.entries.get(&other)
                && self.amend(context, entry, counts)
            {
                lock(&entry.amended_by).push(index);
                self.note_change(other, entry);
            }
        };
        for need in self.nearest_needs(index, Step::can_repeat) {
            accept(need, &|_| true);
        }
        let Step { command, context, .. } = &self.plan.steps[index];
        if command.outputs.iter().any(|glob| command.sources.contains(glob))
            && let Some(Ok(own)) = context.as_deref().map(Files::of)
        {
            for (&other, _) in self.baselines.entries.range(..index) {
                accept(other, &|path| own.sources.covers(path) && own.outputs.covers(path));
            }
        }
    }

    /// Takes over the new content of the outputs, and says if there is any. A lost one stays lost.
    fn amend(
        &self,
        context: &ExecutionContext,
        entry: &Entry,
        counts: &dyn Fn(&[u8]) -> bool,
    ) -> bool {
        let Some(before) = &mut *lock(&entry.files) else { return false };
        let Ok(files) = Files::of(context) else { return false };
        let stop = self.stop_on_signal();
        let scan = files.scan_outputs(&self.scanner, &stop);
        let mut has_changed = false;
        for now in output_states(&scan, &before.outputs, &stop).unwrap_or_default() {
            if counts(&now.path)
                && let Ok(at) = before.outputs.binary_search_by(|file| file.path.cmp(&now.path))
            {
                has_changed |= !before.outputs[at].has_same_content(&now);
                before.outputs[at] = now;
            }
        }
        has_changed
    }

    fn note_change(&self, index: usize, entry: &Entry) {
        lock(&entry.changes).own += 1;
        self.needs.forget(index);
        self.gather_needs(index);
    }

    fn changes_of_needs(&self, index: usize) -> u64 {
        let entries =
            self.plan.steps[index].own_needs().filter_map(|it| self.baselines.entries.get(&it));
        entries.map(|entry| lock(&entry.changes).own).sum()
    }

    fn snapshot(&self, context: &ExecutionContext, known: &Record) -> Result<Record, Doubt> {
        let files = Files::of(context).map_err(|error| error.to_string())?;
        let stop = self.stop_on_signal();
        let mut now = Record::default();
        now.fingerprint.definition =
            inputs::definition(context).map_err(|error| error.to_string())?;
        // What cannot be known says nothing of what other steps have done.
        now.fingerprint.calls = self.digest_of_calls(context).unwrap_or_default();
        now.sources =
            source_states(&files.scan_sources(&self.scanner, &stop), &known.sources, &stop)?;
        now.outputs =
            output_states(&files.scan_outputs(&self.scanner, &stop), &known.outputs, &stop)?;
        Ok(now)
    }

    pub(super) fn stop_on_signal(&self) -> Stop {
        Stop { cancel: self.cancel.clone(), deadline: None }
    }
}

fn still_holds(before: &Record, now: &Record) -> bool {
    let mut sources =
        inputs::difference(&before.sources, &now.sources, FileState::has_same_content);
    before.fingerprint == now.fingerprint && sources.next().is_none() && keeps_outputs(before, now)
}

/// Another command may have put files of its own among them.
fn keeps_outputs(before: &Record, now: &Record) -> bool {
    before.outputs.iter().all(|file| {
        let found = now.outputs.binary_search_by(|other| other.path.cmp(&file.path));
        found.is_ok_and(|at| now.outputs[at].has_same_content(file))
    })
}
