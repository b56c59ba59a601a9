//! Which steps are looked at again after they have succeeded. It does no I/O.
//!
//! In `build clean pack`, `pack` needs a `build` whose work may be gone. So before a step that some
//! order has put later, its earlier needs are rechecked, and run again if their files have changed.
//! A service, or a script that declares no files, may be unfit to run twice. So nothing runs again
//! for its sake, and a step that relies on it fails if what it rests on has changed.

use super::plan::Step;

/// Empty for a plan that has no order.
#[derive(Default)]
pub struct Rechecks {
    /// For each step, the latest one that it waits for only by some order, however indirectly.
    gates: Vec<Option<usize>>,
    /// For each step, what is rechecked before its first turn.
    before_turn: Vec<Vec<usize>>,
    /// For each step, what is rechecked along with it.
    along_with: Vec<Vec<usize>>,
    /// For each step, the needs through which it may rely on older work that cannot run again.
    relied_on: Vec<Vec<usize>>,
    /// For each step, whether nothing of it can run again.
    is_fixed: Vec<bool>,
}

impl Rechecks {
    pub fn new(steps: &[Step]) -> Self {
        let mut rechecks = Self::default();
        if steps.iter().all(|step| step.only_after.is_empty()) {
            return rechecks;
        }
        // Whether a step leads to one that can run again, and whether to one that cannot.
        let mut can_repeat = Vec::new();
        let mut runs_once = Vec::new();
        for step in steps {
            let has_steps = !step.command.steps.is_empty();
            // A step may build on those before it, so they can run again only if it can.
            let last_fixed = step.own_needs().filter(|&need| has_steps && runs_once[need]).max();
            let along: Vec<_> = (step.own_needs())
                .filter(|&need| can_repeat[need] && Some(need) >= last_fixed)
                .collect();
            let is_group = step.context.is_none();
            let has_files = step.can_repeat();
            can_repeat.push(if is_group { !along.is_empty() } else { has_files });
            runs_once.push(if is_group {
                step.own_needs().any(|it| runs_once[it])
            } else {
                !has_files
            });

            let inherited = step.own_needs().filter_map(|need| rechecks.gates[need]);
            let gate = inherited.chain(step.only_after.iter().copied()).max();
            let is_doubtful = |&need: &usize| match step.only_after.contains(&need) {
                false => Some(need) < gate,
                // The step before it in a list, which ran before the list's own turn.
                true => {
                    gate.is_some_and(|gate| Some(need) <= rechecks.gates[gate])
                        && !step.despite_failure.contains(&need)
                }
            };
            let doubtful = if !has_steps {
                step.needs
                    .iter()
                    .copied()
                    .filter(|&need| can_repeat[need])
                    .filter(is_doubtful)
                    .collect()
            } else if step.only_after.is_empty() {
                // Its steps have just run, and may have removed things on purpose.
                Vec::new()
            } else {
                // All its steps had run before, for other commands.
                along.iter().copied().filter(is_doubtful).collect()
            };
            let relied_on = if !has_steps {
                let is_own_group = |need: &usize| {
                    steps[*need].context.is_none() && !step.only_after.contains(need)
                };
                let needs = step.needs.iter().copied().filter(|_| gate.is_some());
                needs.filter(|need| is_doubtful(need) || is_own_group(need)).collect()
            } else {
                step.own_needs().max().filter(is_doubtful).into_iter().collect()
            };
            rechecks.relied_on.push(relied_on);
            rechecks.is_fixed.push(match is_group {
                true => has_steps && along.is_empty(),
                false => !has_files,
            });
            rechecks.along_with.push(along);
            rechecks.before_turn.push(doubtful);
            rechecks.gates.push(gate);
        }
        rechecks
    }

    /// The steps that may ever be rechecked.
    pub fn candidates(&self) -> impl Iterator<Item = usize> + use<> {
        let starts = self.before_turn.concat();
        let along_with = |index: usize| self.along_with[index].clone();
        super::order::extend_closure(&mut Default::default(), &starts, along_with).into_iter()
    }

    /// For each step, the needs through which it relies on work from before its gate, with that gate.
    pub fn reliances(&self) -> impl Iterator<Item = (usize, &[usize], usize)> {
        let all = self.relied_on.iter().enumerate().filter(|(_, needs)| !needs.is_empty());
        all.filter_map(|(index, needs)| Some((index, &needs[..], self.gates[index]?)))
    }

    pub fn is_fixed(&self, index: usize) -> bool {
        self.is_fixed[index]
    }

    /// Gives them once, with the step's gate. Steps with the same gate can share a recheck.
    pub fn take_before_turn(&mut self, index: usize) -> Option<(Vec<usize>, usize)> {
        let needs = std::mem::take(self.before_turn.get_mut(index)?);
        Some((needs, self.gates[index]?)).filter(|(needs, _)| !needs.is_empty())
    }

    pub fn along_with(&self, index: usize) -> &[usize] {
        &self.along_with[index]
    }
}
