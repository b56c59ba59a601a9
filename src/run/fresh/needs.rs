//! What a command's needs have made counts among its inputs.
//!
//! A need stands for its outputs. One that has none stands for its own inputs, since its
//! result lies somewhere that we cannot see. Either way it stands for its own needs too. Each is
//! read once, however many depend on it.

use super::record::Record;
use super::{Doubt, Freshness, output_states, source_states};
use crate::compact_sort::CompactSort;
use crate::run::Plan;
use crate::run::inputs::{self, Digest, FileState, Files, Globs, Sha256, Stop};
use crate::run::order::extend_closure;
use crate::runtime::ExecutionContext;
use crate::sys::lock;
use std::collections::HashSet;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, OnceLock};

pub struct Needs {
    /// One for each step that a command with sources depends on, or that is such a command.
    entries: Vec<Option<Mutex<Arc<Entry>>>>,
    /// For each of them, whether it or any that it needs declares outputs.
    leads_to_outputs: Vec<bool>,
    /// How many have been forgotten.
    revision: AtomicU64,
}

#[derive(Default)]
struct Entry {
    /// Whether a dependant will ask for the product.
    is_wanted: bool,
    /// The revision at which it took an older entry's place.
    revision: u64,
    of_needs: OnceLock<Result<Digest, Doubt>>,
    product: OnceLock<Result<Arc<Product>, Doubt>>,
}

struct Product {
    /// `None` where there is nothing to count.
    digest: Option<Digest>,
    outputs: Vec<FileState>,
}

impl Needs {
    pub fn new(plan: &Plan) -> Self {
        let mut entries: Vec<Option<Entry>> = Vec::new();
        for (index, step) in plan.steps.iter().enumerate().rev() {
            let passes_on = entries.get(index).is_some_and(Option::is_some);
            // `@^` may come to no command, and still to a project's files.
            let has_needs =
                step.needs.len() + step.command.needs.len() + step.command.steps.len() > 0;
            if has_needs && (passes_on || !step.command.sources.is_empty()) {
                entries.resize_with(plan.steps.len(), || None);
                entries[index].get_or_insert_default();
                for need in step.own_needs() {
                    entries[need].get_or_insert_default().is_wanted = true;
                }
            }
        }
        let mut leads_to_outputs = Vec::with_capacity(entries.len());
        for step in &plan.steps[..entries.len()] {
            let through_needs = step.own_needs().any(|need| leads_to_outputs[need]);
            leads_to_outputs.push(through_needs || !step.command.outputs.is_empty());
        }
        let entries = entries.into_iter().map(|entry| Some(Mutex::new(entry?.into()))).collect();
        Self { entries, leads_to_outputs, revision: AtomicU64::new(0) }
    }

    pub fn revision(&self) -> u64 {
        self.revision.load(Ordering::Relaxed)
    }

    /// Call when what a step makes has changed after its turn.
    pub fn forget(&self, index: usize) {
        if let Some(Some(entry)) = self.entries.get(index) {
            let entry = &mut *lock(entry);
            let revision = self.revision.fetch_add(1, Ordering::Relaxed) + 1;
            *entry = Arc::new(Entry { is_wanted: entry.is_wanted, revision, ..Entry::default() });
        }
    }

    fn get(&self, index: usize) -> Option<Arc<Entry>> {
        Some(Arc::clone(&lock(self.entries.get(index)?.as_ref()?)))
    }
}

impl Freshness<'_> {
    /// Works a step's digest out while its needs' are at hand, so that a long chain needs no
    /// deep recursion.
    pub fn gather_needs(&self, index: usize) {
        if self.needs.get(index).is_some() {
            let _ = self.digest_of_needs(index);
        }
    }

    pub(super) fn digest_of_needs(&self, index: usize) -> Result<Digest, Doubt> {
        let step = &self.plan.steps[index];
        if step.lacks_needs {
            return Err("its needs are left out, and what they make is unknown".into());
        }
        let Some(entry) = self.needs.get(index) else { return Ok(Digest::default()) };
        let combine = || {
            let mut digests = Vec::from_iter(self.digest_of_used(&step.invowkfile, &step.command)?);
            for need in step.own_needs() {
                digests.extend(self.product(need)?.digest);
            }
            // The order of the steps depends on which command was asked for.
            digests.compact_sort();
            Ok(if digests.is_empty() { Digest::default() } else { Sha256::of(digests) })
        };
        entry.of_needs.get_or_init(combine).clone()
    }

    /// Saves a dependant reading what this step's record already says.
    pub(super) fn leave_for_dependants(
        &self,
        index: usize,
        record: impl FnOnce() -> Option<Record>,
    ) {
        if let Some(entry) = self.needs.get(index).filter(|entry| entry.is_wanted)
            && let Some(context) = &self.plan.steps[index].context
            && let Some(record) = record()
        {
            let _ = entry.product.set(Ok(product_of(context, record).into()));
        }
    }

    /// Whether a dependant will take the step's inputs for its result, which stdin may be one of.
    pub(super) fn counts_by_inputs(&self, index: usize) -> bool {
        let step = &self.plan.steps[index];
        let is_wanted = self.needs.get(index).is_some_and(|entry| entry.is_wanted);
        is_wanted && step.command.outputs.is_empty() && !step.is_service()
    }

    /// No dependant can then be skipped or recorded.
    pub(super) fn note_unknown_input(&self, index: usize) {
        if let Some(entry) = self.needs.get(index) {
            let _ = entry.product.set(Err("it has read stdin".into()));
        }
    }

    fn product(&self, index: usize) -> Result<Arc<Product>, Doubt> {
        let entry = self.needs.get(index).ok_or("a need is unknown")?;
        let product = entry.product.get_or_init(|| self.read_product(index).map(Arc::new));
        product
            .clone()
            .map_err(|_| format!("what `{}` makes cannot be read", self.plan.steps[index].label()))
    }

    fn read_product(&self, index: usize) -> Result<Product, Doubt> {
        let step = &self.plan.steps[index];
        let needs = self.digest_of_needs(index)?;
        let Some(context) = step.context.as_deref() else {
            let digest = Some(needs).filter(|it| *it != Digest::default());
            return Ok(Product { digest, outputs: Vec::new() });
        };
        if !step.has_files() {
            let digest = Some(Sha256::of((self.definition(context)?, needs)));
            return Ok(Product { digest, outputs: Vec::new() });
        }
        let files = Files::of(context).map_err(|error| error.to_string())?;
        let stop = self.stop(context);
        let mut record = Record::default();
        record.fingerprint.needs = needs;
        record.outputs = output_states(&files.scan_outputs(&self.scanner, &stop), &[], &stop)?;
        if record.outputs.is_empty() {
            record.fingerprint = self.fingerprint(index, context)?;
            record.sources = source_states(&files.scan_sources(&self.scanner, &stop), &[], &stop)?;
        }
        Ok(product_of(context, record))
    }

    /// Whether anything that the step needs was forgotten after that revision.
    pub(super) fn needs_were_revised(&self, index: usize, revision: u64) -> bool {
        let own_needs = |index: usize| self.plan.steps[index].own_needs().collect::<Vec<_>>();
        let is_newer = |need| self.needs.get(need).is_some_and(|entry| entry.revision > revision);
        self.needs.revision() > revision
            && extend_closure(&mut HashSet::new(), &own_needs(index), own_needs)
                .into_iter()
                .any(is_newer)
    }

    /// Whether its needs' outputs are still those that it was judged on, apart from its `own`.
    pub(super) fn needs_are_untouched(
        &self,
        index: usize,
        own: &Globs,
        stop: &Stop,
    ) -> Result<bool, Doubt> {
        let mut ahead = self.plan.steps[index].own_needs().collect::<Vec<_>>();
        let mut seen = HashSet::new();
        while let Some(need) = ahead.pop() {
            let step = &self.plan.steps[need];
            match step.context.as_deref() {
                _ if !self.needs.leads_to_outputs[need] || !seen.insert(need) => {}
                Some(context) if !step.command.outputs.is_empty() => {
                    let before = &self.product(need)?.outputs;
                    let files = Files::of(context).map_err(|error| error.to_string())?;
                    let after =
                        output_states(&files.scan_outputs(&self.scanner, stop), before, stop)?;
                    let mut changes = inputs::difference(before, &after, FileState::is_untouched);
                    if changes.any(|(path, _)| !own.covers(path)) {
                        return Ok(false);
                    }
                }
                _ => ahead.extend(step.own_needs()),
            }
        }
        Ok(true)
    }
}

fn product_of(context: &ExecutionContext, record: Record) -> Product {
    let root = inputs::bytes(&context.invowkfile.directory);
    let digest = if record.outputs.is_empty() {
        Sha256::of((record.fingerprint, inputs::portable_digest(&record.sources, root)))
    } else {
        let outputs = inputs::portable_digest(&record.outputs, root);
        Sha256::of((&context.invowkfile.source, outputs, record.fingerprint.needs))
    };
    Product { digest: Some(digest), outputs: record.outputs }
}
