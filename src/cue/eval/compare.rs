//! Equality and order.

use std::cmp::Ordering;
use std::ptr;

use super::vertex::{Body, Conjunct, Source};
use super::{Constraint, Demand, Eval, Evaluator, Kinds, Rule, Value, Vertex};
use crate::cue::library;
use crate::cue::syntax::{Class, Operator, Presence};

fn all<'a, T>(
    items: impl IntoIterator<Item = T>,
    mut test: impl FnMut(T) -> Eval<'a, bool>,
) -> Eval<'a, bool> {
    items.into_iter().map(&mut test).find(|result| !matches!(result, Ok(true))).unwrap_or(Ok(true))
}

impl<'a> Evaluator<'a> {
    /// Applies a comparison to concrete values.
    pub fn compare(&self, operator: Operator, left: Value<'a>, right: Value<'a>) -> Eval<'a, bool> {
        let invalid = || self.invalid_operands(operator, left, right);
        let test = match operator {
            Operator::Equal => return self.equal_operands(left, right),
            Operator::NotEqual => return self.equal_operands(left, right).map(|equal| !equal),
            Operator::Matches | Operator::NotMatches => {
                let (Value::String(text), Value::String(pattern)) = (left, right) else {
                    return Err(invalid());
                };
                return Ok(
                    library::is_match(self, pattern, text)? == (operator == Operator::Matches)
                );
            }
            Operator::Less => Ordering::is_lt,
            Operator::LessOrEqual => Ordering::is_le,
            Operator::Greater => Ordering::is_gt,
            _ => Ordering::is_ge,
        };
        self.order(left, right)?.map(test).ok_or_else(invalid)
    }

    /// `None` for values that have no order between them.
    pub fn order(&self, left: Value<'a>, right: Value<'a>) -> Eval<'a, Option<Ordering>> {
        Ok(match (left, right) {
            (Value::Int(left), Value::Int(right)) => Some(left.cmp(&right)),
            (Value::String(_), Value::String(_)) | (Value::Bytes(_), Value::Bytes(_)) => {
                self.spend(left.as_bytes().map_or(0, |bytes| bytes.len() / 256))?;
                Some(left.as_bytes().cmp(&right.as_bytes()))
            }
            _ if (left.kinds() | right.kinds()).without(Kinds::NUMBER) == Kinds::NONE => {
                Some(self.decimal(left)?.compare(&self.decimal(right)?))
            }
            _ => None,
        })
    }

    pub(super) fn same_scalar(&self, left: Value<'a>, right: Value<'a>) -> Eval<'a, bool> {
        Ok(match (left, right) {
            (Value::Null, Value::Null) => true,
            (Value::Bool(left), Value::Bool(right)) => left == right,
            (Value::Function(left), Value::Function(right)) => ptr::eq(left, right),
            _ => left.kinds() == right.kinds() && self.order(left, right)? == Some(Ordering::Equal),
        })
    }

    fn equal_operands(&self, left: Value<'a>, right: Value<'a>) -> Eval<'a, bool> {
        for operand in [left, right] {
            if let Value::Vertex(vertex) = operand {
                self.validate(vertex, Demand::Concrete)?;
            }
        }
        self.order(left, right)?
            .map_or_else(|| self.equal(left, right, Class::Regular), |order| Ok(order.is_eq()))
    }

    /// Equality for the package `list`: hidden fields count too.
    pub fn identical(&self, left: Value<'a>, right: Value<'a>) -> Eval<'a, bool> {
        self.equal(left, right, Class::Definition)
    }

    /// Whether two values have the same data in their fields up to that class. `1` is not `1.0`.
    fn equal(&self, left: Value<'a>, right: Value<'a>, classes: Class) -> Eval<'a, bool> {
        let (left, right) = match [left, right].map(|side| self.concrete(side, Kinds::ANY)) {
            [Ok(left), Ok(right)] if left.kinds() != right.kinds() => return Ok(false),
            [Ok(left @ Value::Vertex(_)), Ok(right)] => {
                (self.whole(left, Kinds::ANY)?, self.whole(right, Kinds::ANY)?)
            }
            [Ok(left), Ok(right)] => return self.same_scalar(left, right),
            [Err(fault), _] | [_, Err(fault)] if fault.is_conflict() => {
                return Err(self.stop_at(fault));
            }
            [Err(fault), _] | [_, Err(fault)] => return Err(self.uncertain(fault)),
        };
        let fields = |of| {
            self.body(of).fields.iter().filter(|field| {
                field.is_given() && field.label().is_some_and(|label| label.class <= classes)
            })
        };
        let equal = |(left, right)| {
            self.nested(|| self.equal(Value::Vertex(left), Value::Vertex(right), classes))
        };
        let counterpart = |field: &'a Vertex<'a>| {
            self.find_field(right, field.label()?).filter(|other| other.is_given())
        };
        Ok(self.length(left) == self.length(right)
            && fields(left).count() == fields(right).count()
            && all(self.body(left).items.iter().zip(self.body(right).items.iter()), equal)?
            && all(fields(left), |field| {
                counterpart(field).map_or(Ok(false), |other| equal((field, other)))
            })?)
    }

    /// Whether two candidates are one alternative. In doubt they are two.
    pub(super) fn same_alternative(&self, left: &'a Vertex<'a>, right: &'a Vertex<'a>) -> bool {
        let ours = self.body(left);
        let theirs = self.body(right);
        if ours.forks.is_empty() && theirs.forks.is_empty() {
            return self.same_vertex(left, right);
        }
        // What is still to come depends on more than we can compare, except in scalars.
        let is_scalar = |body: &Body<'a>| {
            !body.kinds.get().overlaps(Kinds::COMPOSITE)
                && body.unfinished_tasks.get() == 0
                && body.fields.is_empty()
        };
        is_scalar(ours)
            && is_scalar(theirs)
            && ours
                .forks
                .iter()
                .map(|fork| fork.offset)
                .eq(theirs.forks.iter().map(|fork| fork.offset))
            && self.same_level(ours, theirs)
    }

    /// Whether two vertices have the same value, constraints, hidden fields and closedness.
    pub fn same_vertex(&self, left: &'a Vertex<'a>, right: &'a Vertex<'a>) -> bool {
        let same = || {
            let (left, ours) = self.holder(left)?;
            let (right, theirs) = self.holder(right)?;
            let these = ours.alternatives.get();
            let those = theirs.alternatives.get();
            Ok(match (these, those) {
                _ if ptr::eq(left, right) => true,
                ([only], _) => self.same_vertex(only.vertex, right),
                (_, [only]) => self.same_vertex(left, only.vertex),
                ([], []) => {
                    self.same_data(left, right) && self.is_closed(left) == self.is_closed(right)
                }
                _ => {
                    these.len() == those.len()
                        && these.iter().all(|one| {
                            those.iter().any(|other| {
                                one.is_default() == other.is_default()
                                    && self.same_vertex(one.vertex, other.vertex)
                            })
                        })
                }
            })
        };
        self.nested(same).unwrap_or(false)
    }

    fn same_level(&self, ours: &Body<'a>, theirs: &Body<'a>) -> bool {
        let covers = |these: &Body<'a>, those: &Body<'a>| {
            those
                .constraints
                .iter()
                .all(|one| these.constraints.iter().any(|other| self.same_constraint(one, other)))
        };
        let stall = |body: &Body<'a>| body.incompleteness().map(|fault| fault.offset);
        ours.kinds.get() == theirs.kinds.get()
            && stall(ours) == stall(theirs)
            && !ours.incompleteness().is_some_and(|fault| fault.is_cycle())
            && match (ours.scalar.get(), theirs.scalar.get()) {
                (Some(left), Some(right)) => self.same_scalar(left, right).unwrap_or(false),
                (None, None) => {
                    ours.is_composite.get() && theirs.is_composite.get()
                        || covers(ours, theirs) && covers(theirs, ours)
                }
                _ => false,
            }
    }

    fn same_constraint(&self, left: &Constraint<'a>, right: &Constraint<'a>) -> bool {
        let same = |left, right| self.same_scalar(left, right).unwrap_or(false);
        match (left.rule, right.rule) {
            (Rule::Bound(ours, left), Rule::Bound(theirs, right)) => {
                ours == theirs && same(left, right)
            }
            (Rule::Validator(ours, left), Rule::Validator(theirs, right)) => {
                ptr::eq(ours, theirs)
                    && left.iter().zip(right).all(|(&left, &right)| same(left, right))
            }
            _ => false,
        }
    }

    pub(super) fn same_data(&self, left: &'a Vertex<'a>, right: &'a Vertex<'a>) -> bool {
        let ours = self.body(left);
        let theirs = self.body(right);
        let declared =
            |body: &'a Body<'a>| body.fields.iter().filter(|field| field.presence.get().is_some());
        let same_field = |field: &'a Vertex<'a>| {
            let other = field.label().and_then(|label| self.find_field(right, label));
            other.is_some_and(|other| {
                let is_optional = field.presence.get() == Some(Presence::Optional);
                field.presence == other.presence
                    && (is_optional && same_sources(field, other) || self.same_vertex(field, other))
            })
        };
        self.same_level(ours, theirs)
            && ours.items.len() == theirs.items.len()
            && ours.has_fixed_length == theirs.has_fixed_length
            && declared(ours).count() == declared(theirs).count()
            && ours
                .items
                .iter()
                .zip(theirs.items.iter())
                .all(|(left, right)| self.same_vertex(left, right))
            && declared(ours).all(same_field)
    }
}

/// Spares evaluating optional fields, which may be recursive.
fn same_sources<'a>(left: &Vertex<'a>, right: &Vertex<'a>) -> bool {
    let same = |left: Conjunct<'a>, right: Conjunct<'a>| match (left.source, right.source) {
        (Source::Data(left), Source::Data(right)) => left == right,
        (Source::Term(left), Source::Term(right)) => ptr::eq(left, right),
        _ => false,
    };
    let covers = |these: &Vertex<'a>, those: &Vertex<'a>| {
        those.conjuncts.iter().all(|one| these.conjuncts.iter().any(|other| same(one, other)))
    };
    covers(left, right) && covers(right, left)
}
