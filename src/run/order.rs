//! Turns "one after another" into edges of the graph.
//!
//! A command runs once, so one that an earlier stage needs is simply done by then. Everything else
//! that a stage leads to waits for the stage before. No such edge can close a cycle.

use super::plan::Step;
use crate::error::{Error, Result};
use std::collections::HashSet;

/// Groups of steps, each of which starts when the one before has ended.
pub struct Sequence {
    /// The command whose `needs` and `steps` these are; `None` for those that the user named.
    pub owner: Option<usize>,
    pub stages: Vec<Vec<usize>>,
}

/// Inner sequences must come first. The result has each step after all that it waits for.
pub fn apply(mut steps: Vec<Step>, sequences: &[Sequence]) -> Result<Vec<Step>> {
    for sequence in sequences {
        add_edges(&mut steps, sequence)?;
    }
    Ok(if sequences.is_empty() { steps } else { sorted(steps) })
}

fn add_edges(steps: &mut [Step], sequence: &Sequence) -> Result<()> {
    let mut earlier = HashSet::new();
    let mut needed = HashSet::new();
    let mut previous: Vec<usize> = Vec::new();
    for stage in &sequence.stages {
        let misplaced = |index: &&usize| earlier.contains(*index) && !needed.contains(*index);
        if let Some(&index) = stage.iter().find(misplaced) {
            return Err(contradiction(steps, sequence, index));
        }
        let heads: Vec<_> = stage.iter().copied().filter(|head| !earlier.contains(head)).collect();
        extend_closure(&mut needed, stage, |index| steps[index].own_needs().collect());
        let added = extend_closure(&mut earlier, stage, |index| steps[index].needs.clone());
        for &index in &added {
            let step = &mut steps[index];
            // The others wait through what they need.
            if step.own_needs().any(|need| added.contains(&need)) {
                continue;
            }
            let missing: Vec<_> =
                previous.iter().copied().filter(|before| !step.needs.contains(before)).collect();
            step.needs.extend(&missing);
            step.only_after.extend(&missing);
            if sequence.owner.is_none() {
                step.despite_failure.extend(missing);
            }
        }
        if !heads.is_empty() {
            previous = heads;
        }
    }
    Ok(())
}

/// Adds all that the starts lead to, and gives what was new.
fn extend_closure(
    closure: &mut HashSet<usize>,
    starts: &[usize],
    edges: impl Fn(usize) -> Vec<usize>,
) -> HashSet<usize> {
    let mut added = HashSet::new();
    let mut pending = starts.to_vec();
    while let Some(index) = pending.pop() {
        if closure.insert(index) {
            added.insert(index);
            pending.extend(edges(index));
        }
    }
    added
}

fn contradiction(steps: &[Step], sequence: &Sequence, index: usize) -> Error {
    let asker = match sequence.owner {
        Some(owner) => format!("the `steps` of `{}`", steps[owner].label()),
        None => "the commands that you named".into(),
    };
    let name = steps[index].label();
    Error::new(format!("{asker} form a cycle with other `steps`, which put `{name}` earlier"))
        .hint("a command runs once for each set of inputs, so it can have only one place")
}

fn sorted(steps: Vec<Step>) -> Vec<Step> {
    let mut places = vec![None; steps.len()];
    let mut placed = 0;
    // Each step with the number of its needs that have been looked at.
    let mut path: Vec<_> = (0..steps.len()).rev().map(|index| (index, 0)).collect();
    while let Some((index, seen)) = path.pop() {
        if places[index].is_some() {
            continue;
        }
        match steps[index].needs.get(seen) {
            Some(&need) => path.extend([(index, seen + 1), (need, 0)]),
            None => {
                places[index] = Some(placed);
                placed += 1;
            }
        }
    }
    let places: Vec<usize> = places.into_iter().flatten().collect();
    let mut steps: Vec<_> = places.iter().zip(steps).collect();
    steps.sort_unstable_by_key(|(place, _)| **place);
    let renumbered = |(_, mut step): (_, Step)| {
        for list in [&mut step.needs, &mut step.only_after, &mut step.despite_failure] {
            list.iter_mut().for_each(|index| *index = places[*index]);
            list.sort_unstable();
        }
        step
    };
    steps.into_iter().map(renumbered).collect()
}
