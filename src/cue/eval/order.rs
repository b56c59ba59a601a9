//! The order in which `cue` exports the fields of a struct that several literals make up.
//!
//! The language gives fields no order, but it shows in the strings that `json.Marshal` makes.
//! Each literal keeps the order of its fields. Literals follow one another by their place in the
//! source, except those joined by `&`. What that leaves open or contradictory goes by name.

use std::collections::{BTreeSet, HashMap};
use std::ptr;

use super::closedness::Literal;
use super::{Eval, Evaluator, Vertex};
use crate::cue::syntax::{Expr, Form, Key, Label, Member};

/// One literal's share of the fields, by their number in the struct.
struct Run {
    place: u32,
    is_joined: bool,
    has_dynamic_field: bool,
    fields: Vec<usize>,
}

type Edges = Vec<Vec<usize>>;

impl<'a> Evaluator<'a> {
    /// The regular fields that are set, of an expanded struct.
    pub fn fields_in_export_order(
        &self,
        vertex: &'a Vertex<'a>,
    ) -> Eval<'a, Vec<(&'a str, &'a Vertex<'a>)>> {
        let body = self.body(vertex);
        if self.given_fields(vertex).nth(1).is_none()
            || body.literals.iter().all(|one| one.source.is_none())
        {
            return Ok(self.given_fields(vertex).collect());
        }
        let fields: Vec<_> =
            body.fields.iter().filter(|field| field.presence.get().is_some()).collect();
        let labels: Vec<_> = fields.iter().filter_map(|field| field.label()).collect();
        let numbers = labels.iter().copied().zip(0..).collect();
        let joined = self.joined_operands(vertex);
        let mut runs = Vec::new();
        let mut literals = Vec::from_iter(body.literals.iter());
        // One that came by two ways counts once. The yields of a comprehension all count.
        let mut seen = BTreeSet::new();
        literals.retain(|literal| {
            has_dynamic_field(*literal)
                || seen.insert(literal.source.map(|source| source.offset(self.tape)))
        });
        for &literal in &literals {
            runs.push(self.run_of(literal, &numbers, &joined)?);
        }
        // A literal takes the place of the last reference that it embeds.
        let places: BTreeSet<_> = runs.iter().map(|run| run.place).collect();
        for (run, literal) in runs.iter_mut().zip(literals) {
            let references = embeddings(literal).filter(|one| {
                matches!(one.form(), Some(Form::Reference(..) | Form::Select(..) | Form::Index(..)))
            });
            let offsets = references.map(|one| one.offset(self.tape) as u32);
            run.place =
                offsets.filter(|offset| places.contains(offset)).last().unwrap_or(run.place);
        }
        runs.sort_by_key(|run| {
            (run.place, run.has_dynamic_field.then(|| run.fields.first().copied()))
        });
        let edges = edges(self, &runs, fields.len())?;
        let sorted = sorted(&edges, &labels).into_iter().map(|number| fields[number]);
        Ok(sorted
            .filter(|field| field.is_given())
            .filter_map(|field| Some((field.regular_name()?, field)))
            .collect())
    }

    /// The offsets of the operands of `&` among a vertex's conjuncts and embeddings.
    fn joined_operands(&self, vertex: &'a Vertex<'a>) -> BTreeSet<u32> {
        let own = vertex.conjuncts.iter().filter_map(|conjunct| conjunct.source.expr());
        let embedded = self.body(vertex).literals.iter().flat_map(embeddings);
        let mut pending = Vec::from_iter(own.chain(embedded));
        let mut offsets = BTreeSet::new();
        while let Some(expr) = pending.pop() {
            if let Some(&Form::Conjunction(operands)) = expr.unparenthesized().form() {
                offsets.extend(
                    operands.iter().map(|one| one.unparenthesized().offset(self.tape) as u32),
                );
                pending.extend(operands);
            }
        }
        offsets
    }

    fn run_of(
        &self,
        literal: Literal<'a>,
        numbers: &HashMap<Label<'a>, usize>,
        joined: &BTreeSet<u32>,
    ) -> Eval<'a, Run> {
        let mut declared = Vec::new();
        if let Some(Expr::Data(index)) = literal.source {
            declared.extend(self.plain_labels(index).map(|(label, offset, _)| (label, offset)));
        }
        for &member in members(literal) {
            let Member::Field(field) = member else { continue };
            let label = match field.key {
                Key::Dynamic(name) => Some(self.dynamic_label(name, literal.context)?),
                key => key.label(),
            };
            declared.extend(label.map(|label| (label, field.offset)));
        }
        self.spend(1 + declared.len())?;
        let numbered =
            declared.iter().filter_map(|(label, offset)| Some((*numbers.get(label)?, *offset)));
        let start = literal.source.map_or(0, |source| source.offset(self.tape) as u32);
        let reference = literal
            .context
            .origin
            .trail
            .map(|trail| trail.first_offset)
            .filter(|_| !declared.is_empty());
        Ok(Run {
            place: reference.or(numbered.clone().max().map(|(_, offset)| offset)).unwrap_or(start),
            is_joined: joined.contains(&start)
                || reference.is_some_and(|offset| joined.contains(&offset)),
            has_dynamic_field: has_dynamic_field(literal),
            fields: numbered.map(|(number, _)| number).collect(),
        })
    }
}

fn members(literal: Literal<'_>) -> &[Member<'_>] {
    match literal.source.and_then(Expr::form) {
        Some(&Form::Struct(members)) => members,
        _ => &[],
    }
}

fn has_dynamic_field(literal: Literal<'_>) -> bool {
    members(literal).iter().any(
        |member| matches!(member, Member::Field(field) if matches!(field.key, Key::Dynamic(_))),
    )
}

fn embeddings(literal: Literal<'_>) -> impl Iterator<Item = Expr<'_>> {
    members(literal)
        .iter()
        .filter_map(|&member| if let Member::Embedding(one) = member { Some(one) } else { None })
}

/// For each field, those that must come after it.
fn edges<'a>(evaluator: &Evaluator<'a>, runs: &[Run], count: usize) -> Eval<'a, Edges> {
    let mut groups: Vec<(bool, Vec<&Run>)> = Vec::new();
    for batch in runs.chunk_by(|left, right| left.place == right.place && !right.has_dynamic_field)
    {
        let is_joined = batch.len() > 1 || batch[0].is_joined;
        match groups.last_mut() {
            Some((true, group)) if is_joined => group.extend(batch),
            _ => groups.push((is_joined, batch.iter().collect())),
        }
    }
    let mut edges = vec![Vec::new(); count];
    let mut placed_by = vec![None; count];
    let mut frontier = BTreeSet::new();
    for (is_joined, group) in groups {
        let mut ends = BTreeSet::new();
        let mut keeps_frontier = false;
        for run in group {
            let mut previous: Option<usize> = None;
            for &field in &run.fields {
                if placed_by[field].is_none_or(|other| is_joined && !ptr::eq(other, run)) {
                    placed_by[field] = Some(run);
                    match previous.replace(field) {
                        Some(before) => edges[before].push(field),
                        None => {
                            evaluator.spend(frontier.len())?;
                            frontier.iter().for_each(|&before: &usize| edges[before].push(field));
                        }
                    }
                }
            }
            keeps_frontier |= previous.is_none();
            ends.extend(previous);
        }
        if !keeps_frontier {
            frontier.clear();
        }
        frontier.extend(ends);
    }
    Ok(edges)
}

/// The unvisited nodes that can be reached from one, each after all that it leads to.
fn reach(edges: &Edges, start: usize, visited: &mut [bool]) -> Vec<usize> {
    let mut finished = Vec::new();
    let mut path = Vec::new();
    let mut enter = |node: usize| {
        (!std::mem::replace(&mut visited[node], true)).then(|| (node, edges[node].iter()))
    };
    path.extend(enter(start));
    while let Some((node, onward)) = path.last_mut() {
        match onward.next() {
            Some(&next) => path.extend(enter(next)),
            None => {
                finished.push(*node);
                path.pop();
            }
        }
    }
    finished
}

/// A topological order in which each cycle is one step, and the least name that is ready goes next.
fn sorted(edges: &Edges, labels: &[Label<'_>]) -> Vec<usize> {
    let mut reversed = vec![Vec::new(); edges.len()];
    for (from, onward) in edges.iter().enumerate() {
        onward.iter().for_each(|&to| reversed[to].push(from));
    }
    let mut visited = vec![false; edges.len()];
    let finished: Vec<_> =
        (0..edges.len()).flat_map(|node| reach(edges, node, &mut visited)).collect();
    visited.fill(false);
    let by_name = |nodes: Vec<usize>| {
        BTreeSet::from_iter(nodes.into_iter().map(|node| (labels[node].name, node)))
    };
    let cycles =
        finished.into_iter().rev().map(|node| by_name(reach(&reversed, node, &mut visited)));
    let cycles: Vec<_> = cycles.filter(|cycle| !cycle.is_empty()).collect();
    let mut cycle_of = vec![0; edges.len()];
    for (number, cycle) in cycles.iter().enumerate() {
        cycle.iter().for_each(|&(_, node)| cycle_of[node] = number);
    }
    let cycle_of = &cycle_of;
    let leaving = |from: usize| {
        edges[from].iter().map(|&to| cycle_of[to]).filter(move |&to| to != cycle_of[from])
    };
    let mut waiting = vec![0; cycles.len()];
    (0..edges.len()).flat_map(leaving).for_each(|to| waiting[to] += 1);
    let first = |cycle: usize| cycles[cycle].first().copied();
    let mut ready: BTreeSet<_> =
        (0..cycles.len()).filter(|&cycle| waiting[cycle] == 0).filter_map(first).collect();
    let mut order = Vec::new();
    while let Some((_, leader)) = ready.pop_first() {
        for &(_, node) in &cycles[cycle_of[leader]] {
            order.push(node);
            for to in leaving(node) {
                waiting[to] -= 1;
                ready.extend(first(to).filter(|_| waiting[to] == 0));
            }
        }
    }
    order
}
