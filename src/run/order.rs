//! Turns "one after another" into edges of the graph.
//!
//! A command runs once, so one that an earlier stage needs is simply done by then. Everything else
//! that a stage leads to waits for the stage before. An order that only a second run of some
//! command could keep is an error, unless that is a need which a [recheck](super::rechecks) repeats.

use super::plan::Step;
use crate::compact_sort::CompactSort;
use crate::error::{Error, Result};
use std::collections::{BTreeMap, BinaryHeap, HashMap, HashSet};

const ONCE: &str = "a command runs once for each set of inputs";

/// Groups of steps, each of which starts when the one before has ended.
pub struct Sequence {
    /// The command whose `needs` and `steps` these are; `None` for those that the user named.
    pub owner: Option<usize>,
    pub stages: Vec<Vec<usize>>,
}

/// For a step and one that it only waits for, the owner of the sequence that says so.
type Reasons = BTreeMap<(usize, usize), Option<usize>>;

/// The result has each step after all that it waits for.
pub fn apply(mut steps: Vec<Step>, sequences: &[Sequence]) -> Result<Vec<Step>> {
    if sequences.is_empty() && steps.iter().all(|step| step.conditional.is_empty()) {
        return Ok(steps);
    }
    let shape = Shape::of(&steps, sequences);
    let mut reasons = Reasons::new();
    // The outer ones come first, so that an inner one sees what they have put before it.
    for sequence in sequences.iter().rev() {
        add_edges(&mut steps, sequence, &shape, &mut reasons)?;
    }
    (0..steps.len()).for_each(|owner| wait_for_condition(&mut steps, owner));
    let places = places(&steps).map_err(|ring| contradiction(&steps, &ring, &reasons))?;
    Ok(sorted(steps, &places))
}

/// What the file says of the graph, before any order is added.
struct Shape<'a> {
    /// Of each command that has some.
    stages: HashMap<usize, &'a [Vec<usize>]>,
    /// For each step, whether several list it.
    is_shared: Vec<bool>,
    /// For each step, whether several ways lead to it, and a recheck could repeat its work.
    may_run_twice: Vec<bool>,
}

impl<'a> Shape<'a> {
    fn of(steps: &[Step], sequences: &'a [Sequence]) -> Self {
        let mut is_listed = vec![false; steps.len()];
        let mut is_shared = is_listed.clone();
        for &need in steps.iter().flat_map(|step| &step.needs) {
            is_shared[need] = std::mem::replace(&mut is_listed[need], true);
        }
        let stages = sequences.iter().filter_map(|it| Some((it.owner?, &it.stages[..]))).collect();
        let mut may_run_twice = is_shared.clone();
        for (index, step) in steps.iter().enumerate().rev() {
            may_run_twice[index] |= step.is_root && is_listed[index];
            for &need in &step.needs {
                may_run_twice[need] |= may_run_twice[index];
            }
        }
        for (index, step) in steps.iter().enumerate() {
            may_run_twice[index] &= match step.command.has_script() {
                true => step.can_repeat(),
                false => !step.is_condition() && step.needs.iter().all(|&need| may_run_twice[need]),
            };
        }
        Self { stages, is_shared, may_run_twice }
    }
}

/// All that the stages so far lead to. It is explored only as far as a question requires, since
/// nested sequences would each go through all that lies below them.
#[derive(Default)]
struct Earlier {
    found: HashSet<usize>,
    unexplored: BinaryHeap<usize>,
}

impl Earlier {
    fn add(&mut self, index: usize) {
        if self.found.insert(index) {
            self.unexplored.push(index);
        }
    }

    /// A step stands after its needs, so only a later one can lead to this.
    fn contains(&mut self, steps: &[Step], index: usize) -> bool {
        while !self.found.contains(&index) {
            let Some(&next) = self.unexplored.peek().filter(|&&next| next > index) else {
                return false;
            };
            self.unexplored.pop();
            steps[next].own_needs().for_each(|need| self.add(need));
        }
        true
    }

    /// For a step that is listed by one that is not among them.
    fn contains_need(&mut self, steps: &[Step], shape: &Shape<'_>, need: usize) -> bool {
        self.found.contains(&need) || shape.is_shared[need] && self.contains(steps, need)
    }
}

fn add_edges(
    steps: &mut [Step],
    sequence: &Sequence,
    shape: &Shape<'_>,
    reasons: &mut Reasons,
) -> Result<()> {
    let mut earlier = Earlier::default();
    let mut awaited = HashSet::new();
    let mut listed = HashSet::<usize>::new();
    let mut previous: Vec<usize> = Vec::new();
    for stage in &sequence.stages {
        let (done, heads): (Vec<usize>, Vec<usize>) =
            stage.iter().partition(|&&head| match sequence.owner {
                Some(_) => earlier.contains_need(steps, shape, head),
                None => earlier.contains(steps, head),
            });
        if !done.is_empty() {
            // To name what has just run, or what that rests on, asks for nothing more.
            let mut current = HashSet::new();
            let last_stage = |index| shape.stages.get(&index)?.last();
            extend_closure(&mut current, &previous, |index| match last_stage(index) {
                Some(stage) => stage.to_vec(),
                None => steps[index].own_needs().collect(),
            });
            let is_repeat = |index: &&usize| {
                !previous.contains(index) && (listed.contains(*index) || !current.contains(*index))
            };
            if let Some(&index) = done.iter().find(is_repeat) {
                let after = previous.iter().find(|&&it| !steps[it].is_condition());
                return Err(repeat(steps, sequence.owner, index, after.copied().unwrap_or(index)));
            }
        }
        listed.extend(stage);
        previous.iter().for_each(|&before| steps[before].is_followed = true);
        if !previous.is_empty() {
            // In `test release`, where `release` has the steps `clean` and `pack`, `clean` already
            // waits for the `build` that `test` and `pack` need. It is left to a recheck.
            let mut is_left_to_recheck = |need: usize| {
                shape.may_run_twice[need] && {
                    extend_closure(&mut awaited, &previous, |index| steps[index].needs.clone());
                    awaited.contains(&need)
                }
            };
            let mut has_run =
                |need| earlier.contains_need(steps, shape, need) || is_left_to_recheck(need);
            for index in first_of_stage(steps, shape, &heads, &mut has_run) {
                for &before in &previous {
                    let step = &mut steps[index];
                    let is_new = wait_for(step, before);
                    if is_new {
                        reasons.insert((index, before), sequence.owner);
                    }
                    match sequence.owner {
                        None => step.despite_failure.extend(is_new.then_some(before)),
                        Some(_) => step.despite_failure.retain(|&named| named != before),
                    }
                }
            }
        }
        stage.iter().for_each(|&head| earlier.add(head));
        if !heads.is_empty() {
            previous = heads;
        }
    }
    Ok(())
}

/// The steps that a stage begins with. The rest of it waits through them.
fn first_of_stage(
    steps: &[Step],
    shape: &Shape<'_>,
    heads: &[usize],
    has_run: &mut dyn FnMut(usize) -> bool,
) -> Vec<usize> {
    let mut first = Vec::new();
    let mut seen: HashSet<usize> = heads.iter().copied().collect();
    let mut pending = heads.to_vec();
    while let Some(index) = pending.pop() {
        let mut still_to_run = |needs: &mut dyn Iterator<Item = usize>| -> Vec<usize> {
            needs.filter(|&need| !has_run(need)).collect()
        };
        let needs = match shape.stages.get(&index) {
            // Its later stages wait for this one already.
            Some(stages) => (stages.iter().map(|stage| still_to_run(&mut stage.iter().copied())))
                .find(|needs| !needs.is_empty())
                .unwrap_or_default(),
            None => still_to_run(&mut steps[index].own_needs()),
        };
        first.extend(needs.is_empty().then_some(index));
        pending.extend(needs.into_iter().filter(|&need| seen.insert(need)));
    }
    first.sort_unstable();
    first
}

/// What a `skip_if` decides on waits for it, apart from what has to run before it anyway.
fn wait_for_condition(steps: &mut [Step], owner: usize) {
    let Some(condition) = steps[owner].condition_among(steps) else { return };
    let mut earlier = HashSet::new();
    extend_closure(&mut earlier, &[condition], |index| steps[index].needs.clone());
    let own_needs = |index: usize| steps[index].own_needs().collect();
    let added = extend_closure(&mut earlier, &steps[owner].conditional, own_needs);
    for index in first_of(steps, &added) {
        wait_for(&mut steps[index], condition);
    }
}

/// Those that need no other of the group. The rest wait through them.
fn first_of(steps: &[Step], group: &HashSet<usize>) -> Vec<usize> {
    let is_first = |index: &usize| !steps[*index].own_needs().any(|need| group.contains(&need));
    let mut first: Vec<_> = group.iter().copied().filter(is_first).collect();
    first.sort_unstable();
    first
}

/// Whether the edge is new.
pub(super) fn wait_for(step: &mut Step, before: usize) -> bool {
    let is_new = !step.needs.contains(&before);
    if is_new {
        step.needs.push(before);
        step.only_after.push(before);
    }
    is_new
}

/// Adds all that the starts lead to, and gives what was new.
pub(super) fn extend_closure(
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

fn asker(steps: &[Step], owner: Option<usize>) -> String {
    match owner {
        Some(owner) => format!("the `steps` of `{}`", steps[owner].label()),
        None => "the commands that you named".into(),
    }
}

pub fn repeat(steps: &[Step], owner: Option<usize>, index: usize, after: usize) -> Error {
    let asker = asker(steps, owner);
    let name = steps[index].label();
    let after = steps[after].label();
    Error::new(format!("{asker} ask for `{name}` after `{after}`, when it has run already"))
        .hint(format!("{ONCE}: leave this one out, give it other inputs, or call ivk again for it"))
}

/// Each step of the ring waits for the next, and the last for the first.
fn contradiction(steps: &[Step], ring: &[usize], reasons: &Reasons) -> Error {
    let mut message = String::from("the order forms a cycle:");
    for (&step, &before) in ring.iter().zip(ring.iter().cycle().skip(1)) {
        let name = steps[step].label();
        let earlier = steps[before].label();
        message += &match reasons.get(&(step, before)) {
            Some(&owner) => format!("\n  {} put `{name}` after `{earlier}`", asker(steps, owner)),
            None if steps[before].is_condition() => continue,
            None => format!("\n  `{name}` needs `{earlier}`"),
        };
    }
    Error::new(message).hint(format!("{ONCE}, so it has one place; for two, call ivk twice"))
}

/// Where each step goes, or else a ring of steps that wait for one another.
fn places(steps: &[Step]) -> Result<Vec<usize>, Vec<usize>> {
    let mut places = vec![None; steps.len()];
    let mut is_entered = vec![false; steps.len()];
    let mut placed = 0;
    for start in 0..steps.len() {
        // Each step with the number of its needs that have been looked at.
        let mut path = vec![(start, 0)];
        while let Some((index, seen)) = path.pop() {
            if places[index].is_some() {
                continue;
            }
            if seen == 0 && std::mem::replace(&mut is_entered[index], true) {
                return Err(path.iter().map(|it| it.0).skip_while(|&it| it != index).collect());
            }
            match steps[index].needs.get(seen) {
                Some(&need) => path.extend([(index, seen + 1), (need, 0)]),
                None => {
                    places[index] = Some(placed);
                    placed += 1;
                }
            }
        }
    }
    Ok(places.into_iter().flatten().collect())
}

fn sorted(steps: Vec<Step>, places: &[usize]) -> Vec<Step> {
    let mut steps: Vec<_> = places.iter().zip(steps).collect();
    steps.compact_sort_by_key(|(place, _)| **place);
    let renumbered = |(_, mut step): (_, Step)| {
        let Step { needs, only_after, despite_failure, conditional, .. } = &mut step;
        for list in [needs, only_after, despite_failure, conditional] {
            list.iter_mut().for_each(|index| *index = places[*index]);
            list.sort_unstable();
        }
        step
    };
    steps.into_iter().map(renumbered).collect()
}
