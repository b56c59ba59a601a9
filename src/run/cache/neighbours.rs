//! Finds outputs that two commands of a plan both claim, while neither waits for the other.
//!
//! Restoring one of them would remove the other's file or bring back an old one, perhaps after the
//! other has been found up to date.

use crate::compact_sort::CompactSort;
use crate::run::inputs::{self, Globs, Hidden};
use crate::run::{Plan, Step};
use std::collections::HashSet;

pub struct Neighbours {
    /// Both have one entry for each step.
    outputs: Vec<Globs>,
    /// The steps whose outputs begin so that they might meet its own.
    near: Vec<Vec<usize>>,
}

impl Neighbours {
    pub fn new(plan: &Plan) -> Self {
        let of_step = |step: &Step| {
            inputs::globs(step.context.as_deref()?, &step.command.outputs, Hidden::Git).ok()
        };
        let outputs: Vec<_> =
            plan.steps.iter().map(|step| of_step(step).unwrap_or_default()).collect();
        let mut prefixes = Vec::new();
        for (index, globs) in outputs.iter().enumerate() {
            prefixes.extend(globs.prefixes().map(|prefix| (prefix, index)));
        }
        prefixes.compact_sort();
        prefixes.dedup();
        let mut near = vec![Vec::new(); outputs.len()];
        for (position, (prefix, index)) in prefixes.iter().enumerate() {
            let longer =
                prefixes[position + 1..].iter().take_while(|(it, _)| it.starts_with(prefix));
            for (_, other) in longer.filter(|(_, other)| other != index) {
                near[*index].push(*other);
                near[*other].push(*index);
            }
        }
        Self { outputs, near }
    }

    /// The first of these files that is also such a command's, with that command's step.
    pub fn contested<'a>(
        &self,
        plan: &Plan,
        index: usize,
        files: impl Iterator<Item = &'a [u8]> + Clone,
    ) -> Option<(&'a [u8], usize)> {
        self.near[index].iter().find_map(|&other| {
            let file = files.clone().find(|file| self.outputs[other].covers(file))?;
            (!waits_for(plan, index.max(other), index.min(other))).then_some((file, other))
        })
    }
}

fn waits_for(plan: &Plan, later: usize, earlier: usize) -> bool {
    let mut ahead = vec![later];
    let mut seen = HashSet::new();
    while let Some(index) = ahead.pop() {
        let needs = plan.steps[index].needs.iter();
        ahead.extend(needs.filter(|&&need| need >= earlier && seen.insert(need)));
    }
    seen.contains(&earlier)
}
