//! Which steps a run leaves out because of a `skip_if` that decides on other commands.
//!
//! Such a `skip_if` is a step of its own, so it has its turn like any other. A step runs if some
//! way leads to it from a named command without passing one that holds.

use super::order::extend_closure;
use super::plan::Step;
use super::preflight;
use crate::error::{Error, Result};
use crate::runtime::{Cancel, Registry};
use crate::sys::lock;
use std::collections::{BTreeMap, HashSet};
use std::sync::Mutex;

pub struct Conditions<'a> {
    steps: &'a [Step],
    registry: &'a Registry,
    /// For each step that is a `skip_if`, the command that has it.
    owners: BTreeMap<usize, usize>,
    /// For each step, those that list it. Empty without any such `skip_if`.
    listers: Vec<Vec<usize>>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// Whether a command's `skip_if` held in its turn.
    answers: BTreeMap<usize, bool>,
    /// Whether it held before its turn, when a step that it shares had to know.
    early_answers: BTreeMap<usize, bool>,
    /// The steps that no answer can leave out any more.
    wanted: HashSet<usize>,
}

impl<'a> Conditions<'a> {
    pub fn new(steps: &'a [Step], registry: &'a Registry) -> Self {
        let mut owners = BTreeMap::new();
        let mut listers = Vec::new();
        let has_any = steps.iter().any(Step::is_condition);
        for (index, step) in steps.iter().enumerate().filter(|_| has_any) {
            owners.extend(step.condition_among(steps).map(|condition| (condition, index)));
            listers.push(Vec::new());
            step.own_needs().for_each(|need| listers[need].push(index));
        }
        let roots: Vec<_> = (0..listers.len()).filter(|&index| steps[index].is_root).collect();
        let conditions = Self { steps, registry, owners, listers, state: Mutex::default() };
        conditions.want(&mut lock(&conditions.state), &roots);
        conditions
    }

    /// The step that a failure of this one is reported for.
    pub fn answerable_for(&self, index: usize) -> usize {
        self.owners.get(&index).copied().unwrap_or(index)
    }

    /// Call in a step's turn. If the step is a `skip_if`, this runs it, once.
    pub fn leaves_out(&self, index: usize, cancel: &Cancel) -> Result<bool> {
        if self.owners.is_empty() {
            return Ok(false);
        }
        if !self.is_wanted(index, cancel)? {
            // The `skip_if` of a command that is left out has no need to run.
            lock(&self.state).answers.extend(self.owners.get(&index).map(|&owner| (owner, true)));
            return Ok(true);
        }
        let answer_of = |owner| lock(&self.state).answers.get(&owner).copied();
        if let Some(&owner) = self.owners.get(&index).filter(|&&it| answer_of(it).is_none()) {
            self.decide(owner, cancel)?;
        }
        Ok(answer_of(index) == Some(true))
    }

    fn decide(&self, owner: usize, cancel: &Cancel) -> Result<()> {
        let holds = self.holds(owner, cancel)?;
        let state = &mut *lock(&self.state);
        if !holds && state.early_answers.get(&owner) == Some(&true) {
            let name = self.steps[owner].label();
            return Err(Error::new(format!(
                "command `{name}`: `skip_if` no longer holds, but what it shares with an earlier command was skipped"
            ))
            .hint(format!("run `{name}` on its own")));
        }
        state.answers.insert(owner, holds);
        if !holds && state.wanted.contains(&owner) {
            self.want(state, &self.steps[owner].conditional);
        }
        Ok(())
    }

    fn holds(&self, owner: usize, cancel: &Cancel) -> Result<bool> {
        let condition = self.steps[owner].condition_among(self.steps);
        let Some(mut context) = condition.and_then(|index| self.steps[index].condition.clone())
        else {
            return Ok(false);
        };
        context.cancel = cancel.clone();
        preflight::is_skipped(self.registry, &context)
    }

    fn want(&self, state: &mut State, starts: &[usize]) {
        let State { answers, wanted, .. } = state;
        extend_closure(wanted, starts, |index| {
            let step = &self.steps[index];
            let goes_on = answers.get(&index) == Some(&false);
            step.own_needs().filter(|need| goes_on || !step.conditional.contains(need)).collect()
        });
    }

    fn is_wanted(&self, index: usize, cancel: &Cancel) -> Result<bool> {
        let state = &mut *lock(&self.state);
        if state.wanted.contains(&index) || state.answers.len() == self.owners.len() {
            return Ok(state.wanted.contains(&index));
        }
        // A command whose turn is still to come may list it too.
        let mut pending = vec![index];
        let mut seen = HashSet::new();
        while let Some(step) = pending.pop() {
            for &lister in &self.listers[step] {
                let is_conditional = self.steps[lister].conditional.contains(&step);
                if is_conditional && self.holds_for_now(state, lister, cancel)? {
                    continue;
                }
                if state.wanted.contains(&lister) {
                    return Ok(true);
                }
                pending.extend(seen.insert(lister).then_some(lister));
            }
        }
        Ok(false)
    }

    fn holds_for_now(&self, state: &mut State, owner: usize, cancel: &Cancel) -> Result<bool> {
        if let Some(&holds) = state.answers.get(&owner).or(state.early_answers.get(&owner)) {
            return Ok(holds);
        }
        let holds = self.holds(owner, cancel)?;
        state.early_answers.insert(owner, holds);
        Ok(holds)
    }
}
