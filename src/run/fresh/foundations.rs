//! What a step that cannot run twice rests on: the commands with files among all that it needs.
//!
//! In `test bump ship`, `ship` needs a `test` of a `build` from before `bump`. To build again would
//! ship what was never tested, so `ship` fails.

use super::Freshness;
use crate::error::{Error, Result};
use crate::run::Step;
use crate::run::inputs::Digest;
use crate::run::order::extend_closure;
use crate::run::rechecks::Rechecks;
use crate::sys::lock;
use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::sync::Mutex;

#[derive(Default)]
pub struct Foundations {
    /// For each step that cannot run twice and is relied on later, what it rested on when it ended.
    seen: BTreeMap<usize, Mutex<Vec<(usize, Standing)>>>,
    /// For each step that may rely on one, the needs that lead there, and its gate.
    reliances: BTreeMap<usize, (Vec<usize>, usize)>,
    /// For each step, whether the search for those goes on to its needs.
    is_passed: Vec<bool>,
}

/// How a command's files stand at some moment.
#[derive(Clone, Copy)]
pub(super) struct Standing {
    pub inputs: Digest,
    pub has_outputs: bool,
}

impl Foundations {
    pub fn new(steps: &[Step], rechecks: &Rechecks) -> Self {
        let mut all = Self::default();
        if rechecks.reliances().next().is_none() {
            return all;
        }
        let mut latest_gates = vec![0; steps.len()];
        for (index, needs, gate) in rechecks.reliances() {
            needs.iter().for_each(|&need| latest_gates[need] = gate.max(latest_gates[need]));
            all.reliances.insert(index, (needs.into(), gate));
        }
        let mut rests_on_files = Vec::new();
        for (index, step) in steps.iter().enumerate() {
            let has_files = |need: usize| steps[need].can_repeat() || rests_on_files[need];
            rests_on_files.push(step.own_needs().any(has_files));
            // One of a command's steps may undo another on purpose.
            all.is_passed.push(!rechecks.is_fixed(index) && step.command.steps.is_empty());
        }
        for (index, step) in steps.iter().enumerate().rev() {
            let gate = latest_gates[index];
            if all.is_passed[index] {
                step.own_needs().for_each(|need| latest_gates[need] = gate.max(latest_gates[need]));
            } else if rechecks.is_fixed(index) && rests_on_files[index] && index < gate {
                all.seen.insert(index, Mutex::default());
            }
        }
        all
    }

    pub fn all_with_files(&self, steps: &[Step]) -> BTreeSet<usize> {
        with_files_below(steps, &self.seen.keys().copied().collect::<Vec<_>>())
    }
}

fn with_files_below(steps: &[Step], starts: &[usize]) -> BTreeSet<usize> {
    let needs = |index: usize| steps[index].own_needs().collect();
    let all = extend_closure(&mut HashSet::new(), starts, needs);
    all.into_iter().filter(|&index| steps[index].can_repeat()).collect()
}

impl Freshness<'_> {
    /// Call when a step has succeeded, or is ready as a service. What it has itself done to the
    /// files of its needs is thus no change.
    pub fn note_foundation(&self, index: usize) {
        if let Some(seen) = self.foundations.seen.get(&index) {
            let below = with_files_below(&self.plan.steps, &[index]).into_iter();
            let standings = below.filter_map(|base| Some((base, self.standing(base)?)));
            *lock(seen) = standings.collect();
        }
    }

    /// Fails if the step relies on one that cannot run twice, and what that rested on has changed.
    pub fn check_foundations(&self, index: usize) -> Result<()> {
        let Foundations { seen, reliances, is_passed } = &self.foundations;
        let Some((needs, gate)) = reliances.get(&index).filter(|_| !seen.is_empty()) else {
            return Ok(());
        };
        let steps = &self.plan.steps;
        let onward = |from: usize| steps[from].own_needs().filter(|_| is_passed[from]).collect();
        let mut standings = BTreeMap::new();
        for need in BTreeSet::from_iter(extend_closure(&mut HashSet::new(), needs, onward)) {
            let Some(seen) = seen.get(&need).filter(|_| need < *gate) else { continue };
            let seen = lock(seen).clone();
            for (base, then) in seen {
                let now = *standings.entry(base).or_insert_with(|| self.standing(base));
                let has_script = steps[index].context.is_some();
                let what = match now {
                    Some(now) if now.inputs != then.inputs => "inputs",
                    Some(now) if has_script && then.has_outputs && !now.has_outputs => "outputs",
                    Some(_) => continue,
                    None => "files",
                };
                let [name, need, base] = [index, need, base].map(|it| steps[it].label());
                return Err(Error::new(format!(
                    "`{name}` needs `{need}`, which ran before the {what} of `{base}` changed"
                ))
                .hint(format!(
                    "`{need}` cannot run twice: put it after the change, or call ivk again. \
                     Variables and the files of used projects are inputs too"
                )));
            }
        }
        Ok(())
    }
}
