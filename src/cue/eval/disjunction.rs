//! Disjunctions and their defaults.
//!
//! A vertex that meets a disjunction is evaluated again from its conjuncts for each way of
//! choosing, as a candidate. A candidate stops at the first disjunction for which it has no choice,
//! so that the search can drop it before it multiplies.

use super::fault::Detail;
use super::vertex::{Body, Computed, Conjunct, Context, Phase, Source, Usage};
use super::{Eval, Evaluator, Fault, Severity, Value, Vertex};
use crate::cue::syntax::Disjunct;

/// A disjunction that a vertex has met.
pub struct Fork<'a> {
    pub options: Options<'a>,
    pub context: Context<'a>,
    pub offset: u32,
}

#[derive(Clone, Copy)]
pub enum Options<'a> {
    Written(&'a [Disjunct<'a>]),
    /// The argument of `or`.
    Computed(&'a [Value<'a>]),
}

/// A candidate that has survived.
#[derive(Clone, Copy)]
pub struct Alternative<'a> {
    pub vertex: &'a Vertex<'a>,
    choices: &'a [u32],
    preference: Preference,
    /// Its last choice had a `*`, whatever came of that.
    was_marked: bool,
}

/// Of two preferences for one value, the later here wins.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Preference {
    /// No disjunction on the way had a mark.
    Unmarked,
    Default,
    NotDefault,
}

impl Alternative<'_> {
    pub fn is_default(&self) -> bool {
        self.preference == Preference::Default
    }
}

impl Options<'_> {
    fn preferences(self) -> Vec<Preference> {
        match self {
            Self::Written(all) if all.iter().any(|one| one.is_default) => all
                .iter()
                .map(
                    |one| if one.is_default { Preference::Default } else { Preference::NotDefault },
                )
                .collect(),
            Self::Written(all) => vec![Preference::Unmarked; all.len()],
            Self::Computed(all) => vec![Preference::Unmarked; all.len()],
        }
    }
}

impl<'a> Body<'a> {
    /// The disjunctions that came with the last choice go first, in the order of their coming.
    fn next_fork(&self) -> Option<&'a Fork<'a>> {
        let in_order = self.forks_in_order.replace(self.forks.len() as u32);
        self.forks.reverse_from(in_order as usize);
        self.forks.iter().next_back()
    }

    /// The alternatives that count when one value is needed.
    pub fn preferred(&self) -> impl Iterator<Item = &'a Vertex<'a>> + Clone + use<'a> {
        let all = self.alternatives.get();
        let has_default = all.iter().any(Alternative::is_default);
        let counts = move |one: &&Alternative<'a>| !has_default || one.is_default();
        all.iter().filter(counts).map(|one| one.vertex)
    }
}

/// One level of the search: a candidate, one choice more, and what that led to.
struct Step<'a> {
    before: Alternative<'a>,
    chosen: Preference,
    outcomes: Vec<Alternative<'a>>,
    is_nested: bool,
}

impl<'a> Evaluator<'a> {
    /// Lets a candidate make its next choice, if it has one.
    pub(super) fn make_choice(&self, vertex: &'a Vertex<'a>, body: &'a Body<'a>) -> Eval<'a, bool> {
        let Some((&choice, others)) = body.choices.get().split_first() else { return Ok(false) };
        let Some(fork) = body.next_fork() else { return Ok(false) };
        body.choices.set(others);
        body.forks.pop();
        if body.postponed.has_items() {
            self.epoch.update(|epoch| epoch + 1);
        }
        body.forks_in_order.set(body.forks.len() as u32);
        self.offset.set(fork.offset);
        let conjunct = match fork.options {
            Options::Written(all) => {
                all.get(choice as usize).map(|one| Conjunct::new(one.value, fork.context))
            }
            Options::Computed(all) => all
                .get(choice as usize)
                .map(|&one| self.computed(Computed::Value(one), fork.context.origin)),
        };
        let conjunct = conjunct.ok_or_else(|| self.changed_after_use(vertex))?;
        self.within(vertex, || self.add(vertex, conjunct)).map(|()| true)
    }

    /// Finds the alternatives of a vertex that has met a disjunction.
    pub(super) fn fork(&self, vertex: &'a Vertex<'a>) -> Eval<'a, ()> {
        let body = self.body(vertex);
        if body.was_read_early.get() {
            return Err(self.changed_after_use(vertex));
        }
        body.phase.set(Phase::Forking);
        let mut reasons = Vec::new();
        let start = Alternative {
            vertex,
            choices: &[],
            preference: Preference::Unmarked,
            was_marked: false,
        };
        let alternatives = self.search(vertex, start, 0, &mut reasons)?;
        body.alternatives.set(self.arena.alloc_slice_copy(&alternatives));
        if body.place.get().is_none() {
            body.place.set(body.next_fork().map(|fork| fork.offset));
        }
        if !alternatives.is_empty() {
            reasons.into_iter().for_each(|reason| self.rely_on(reason));
            return Ok(());
        }
        let mendable = reasons.iter().find(|reason| !reason.is_conflict());
        let severity = mendable.map_or(Severity::Conflict, |reason| reason.severity);
        self.offset.set(vertex.place());
        Err(self.fault(severity, Detail::NoAlternative(self.arena.alloc_slice_copy(&reasons))))
    }

    /// Makes every choice from `start` on, until only `floor` disjunctions are left open.
    fn search(
        &self,
        original: &'a Vertex<'a>,
        start: Alternative<'a>,
        floor: usize,
        reasons: &mut Vec<&'a Fault<'a>>,
    ) -> Eval<'a, Vec<Alternative<'a>>> {
        let open = |one: &Alternative<'a>| self.body(one.vertex).forks.len();
        let mut survivors = vec![Alternative { preference: Preference::Unmarked, ..start }];
        while survivors.iter().any(|one| open(one) > floor) {
            let mut steps = Vec::new();
            for survivor in survivors {
                let before = survivor;
                let fork =
                    self.body(survivor.vertex).next_fork().filter(|_| open(&survivor) > floor);
                let Some(fork) = fork else {
                    steps.push(Step {
                        before,
                        chosen: Preference::Unmarked,
                        outcomes: vec![survivor],
                        is_nested: false,
                    });
                    continue;
                };
                // Then a cycle is the fault of an earlier choice, which was no default.
                let recurses_already =
                    self.body(survivor.vertex).recursive.has_items() && !survivor.is_default();
                for (chosen, choice) in fork.options.preferences().into_iter().zip(0..) {
                    let next = match self.candidate(original, survivor.choices, choice) {
                        Ok(next) => next,
                        // How far a recursive default unfolds is not specified.
                        Err(reason)
                            if chosen == Preference::Default
                                && !recurses_already
                                && matches!(reason.detail, Detail::Endless) =>
                        {
                            return Err(self.stop_at(reason));
                        }
                        Err(reason) => {
                            self.spend(1)?;
                            reasons.push(reason);
                            continue;
                        }
                    };
                    let outcomes = match open(&next) >= open(&survivor) {
                        true => self
                            .nested(|| self.search(original, next, open(&survivor) - 1, reasons))?,
                        false => vec![next],
                    };
                    // A disjunction that has come down to one value has no default of its own.
                    let is_nested = outcomes.len() > 1;
                    steps.push(Step { before, chosen, outcomes, is_nested });
                }
            }
            survivors = self.merge(steps)?;
        }
        Ok(survivors)
    }

    /// The outcomes of one level, each once, with their preferences. A side whose defaults have
    /// all been ruled out counts as unmarked.
    fn merge(&self, mut steps: Vec<Step<'a>>) -> Eval<'a, Vec<Alternative<'a>>> {
        steps.retain(|step| !step.outcomes.is_empty());
        let earlier_count =
            steps.iter().any(|step| step.before.is_default() || step.before.was_marked);
        let chosen_count = steps.iter().any(|step| step.chosen == Preference::Default);
        let if_counts = |counts, preference| if counts { preference } else { Preference::Unmarked };
        let mut merged = Vec::<Alternative<'a>>::new();
        let mut has_nested_mark = false;
        for Step { before, chosen, outcomes, is_nested } in steps {
            for mut outcome in outcomes {
                let own = if is_nested {
                    chosen.max(outcome.preference)
                } else {
                    if_counts(chosen_count, chosen)
                };
                outcome.preference = if_counts(earlier_count, before.preference).max(own);
                outcome.was_marked =
                    if is_nested { outcome.was_marked } else { chosen == Preference::Default };
                has_nested_mark |= is_nested && outcome.preference != Preference::Unmarked;
                self.spend(merged.len() / 4)?;
                match merged
                    .iter_mut()
                    .find(|other| self.same_alternative(other.vertex, outcome.vertex))
                {
                    Some(same) if outcome.preference == Preference::Default => {
                        same.preference = Preference::Default
                    }
                    Some(_) => {}
                    None => merged.push(outcome),
                }
            }
        }
        self.spread_defaults(&mut merged)?;
        for one in merged
            .iter_mut()
            .filter(|one| has_nested_mark && one.preference == Preference::Unmarked)
        {
            one.preference = Preference::NotDefault;
        }
        Ok(merged)
    }

    /// Unfinished candidates with the same data are one value, so both are defaults if one is.
    /// They stay apart, as they may differ in which fields they allow.
    fn spread_defaults(&self, all: &mut [Alternative<'a>]) -> Eval<'a, ()> {
        let is_unfinished = |one: &Alternative<'a>| {
            let body = self.body(one.vertex);
            !body.forks.is_empty() && body.unfinished_tasks.get() == 0
        };
        let defaults: Vec<_> =
            all.iter().copied().filter(|one| one.is_default() && is_unfinished(one)).collect();
        self.spend(defaults.len() * all.len())?;
        for one in all.iter_mut().filter(|one| !one.is_default() && is_unfinished(one)) {
            if defaults.iter().any(|other| self.same_data(one.vertex, other.vertex)) {
                one.preference = Preference::Default;
            }
        }
        Ok(())
    }

    /// Evaluates the vertex with these choices, and fails if that rules them out.
    fn candidate(
        &self,
        original: &'a Vertex<'a>,
        earlier: &[u32],
        choice: u32,
    ) -> Eval<'a, Alternative<'a>> {
        let at = |index| earlier.get(index).copied().unwrap_or(choice);
        let choices = &*self.arena.alloc_slice_fill_with(earlier.len() + 1, at);
        let vertex = self.alloc(Vertex::new(original.parent, original.role, original.offset.get()));
        vertex.conjuncts.share(&original.conjuncts);
        vertex.patterns_tried.set(u32::MAX);
        vertex.usage.set(Usage::Read);
        let body = self.body(vertex);
        body.original.set(Some(original));
        body.choices.set(choices);
        self.expand(vertex)?;
        if body.forks.is_empty() {
            self.check(vertex)?;
            self.first_incompleteness(body).map_or(Ok(()), Err)?;
        } else {
            body.fields
                .iter()
                .filter(|field| field.is_given())
                .try_for_each(|field| self.check_literals(field))?;
        }
        Ok(Alternative { vertex, choices, preference: Preference::Unmarked, was_marked: false })
    }

    /// What cannot be computed in a candidate, or directly in one of its members, rules it out.
    fn first_incompleteness(&self, body: &'a Body<'a>) -> Option<&'a Fault<'a>> {
        let members = body
            .fields
            .iter()
            .filter(|field| field.is_given_or_required())
            .chain(body.items.iter());
        let bodies = [body].into_iter().chain(members.filter_map(Vertex::body));
        bodies
            .filter_map(|body| body.fault.get().or_else(|| body.incompleteness()))
            .find(|fault| !fault.is_cycle())
    }

    /// Finds a clash among a field's literal scalars, which no later choice could mend.
    fn check_literals(&self, field: &'a Vertex<'a>) -> Eval<'a, ()> {
        let is_scalar = |one: &Conjunct<'a>| matches!(one.source, Source::Data(at) if self.scalar_at(at).is_some());
        let scalars = field.conjuncts.iter().filter(is_scalar);
        if scalars.clone().nth(1).is_none() {
            return Ok(());
        }
        self.within(field, || self.expand(self.inline(scalars)).map(drop))
    }
}
