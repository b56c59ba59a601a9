//! Writes values that need no unification straight from their syntax, without vertices.
//!
//! Most of a large file is such: literals with a reference or an interpolation here and there,
//! defaults that nothing overrides, and data that merely has to fit a schema. Each shortcut gives
//! up at the least doubt, and the vertex is then expanded as any other.

use super::emit::Emitter;
use super::vertex::{Conjunct, Context, Source};
use super::{Kinds, Value, Vertex};
use crate::cue::syntax::{Disjunct, Expr, Field, Form, Member, Presence, Term};
use crate::cue::tape::{Index, Tag};

/// References from one schema to the next that we follow. More may well be a cycle.
const LONGEST_CHAIN: u32 = 6;

/// `None` where the shortcut does not apply.
type Attempt = Option<()>;

fn ensure(condition: bool) -> Attempt {
    condition.then_some(())
}

/// The fields of a struct literal that has nothing else, and that none of them refers to.
fn flat_fields<'a>(
    term: &'a Term<'a>,
) -> Option<impl Iterator<Item = (&'a str, &'a Field<'a>)> + Clone> {
    let Form::Struct(members) = term.form else { return None };
    term.is_flat.get().then(|| {
        members.iter().filter_map(|&member| {
            let Member::Field(field) = member else { return None };
            field.key.label().map(|label| (label.name, field))
        })
    })
}

impl<'a> Emitter<'_, 'a> {
    pub(super) fn shortcut(&mut self, vertex: &'a Vertex<'a>, level: u32) -> Attempt {
        let mut conjuncts = vertex.conjuncts.iter();
        if let (1, Some(Conjunct { source, context })) = (conjuncts.len(), vertex.conjuncts.get(0))
        {
            return self.expression(source.expr()?, context, level);
        }
        let data = conjuncts
            .clone()
            .find_map(|one| if let Source::Data(at) = one.source { Some(at) } else { None })?;
        conjuncts.try_for_each(|one| self.fits(data, one.source.expr()?, one.context, 0))?;
        self.link(data).ok()
    }

    fn expression(&mut self, expr: Expr<'a>, context: Context<'a>, level: u32) -> Attempt {
        let term = match expr {
            Expr::Data(index) => return self.link(index).ok(),
            Expr::Term(term) => term,
        };
        let evaluator = self.evaluator;
        evaluator.origin.set(context.origin);
        evaluator.offset.set(term.offset);
        evaluator.spend(1).ok().filter(|()| !evaluator.stack.is_full())?;
        match term.form {
            Form::Struct(&[Member::Embedding(only)]) => {
                self.expression(only, self.inside(context), level)
            }
            Form::Struct(_) => {
                let fields = flat_fields(term)?;
                let context = self.inside(context);
                let node = self.open(Tag::Struct, term.offset, level).ok()?;
                for (name, field) in fields {
                    ensure(field.presence == Presence::Given)?;
                    self.label(name, field.offset).ok()?;
                    self.expression(field.value, context, level + 1)?;
                }
                self.out.close(node);
                Some(())
            }
            Form::List { items, .. } => {
                let node = self.open(Tag::List, term.offset, level).ok()?;
                for &item in items {
                    let Member::Embedding(value) = item else { return None };
                    self.expression(value, context, level + 1)?;
                }
                self.out.close(node);
                Some(())
            }
            Form::Disjunction(disjuncts) => self.default(disjuncts, context, level),
            Form::Conjunction(_) | Form::Aliased(..) => None,
            _ => match evaluator.evaluate(expr, context).ok()? {
                Value::Vertex(target) => {
                    self.reference(target, level).map_err(|fault| evaluator.stop_at(fault)).ok()
                }
                scalar => self.computed(scalar, term),
            },
        }
    }

    fn computed(&mut self, scalar: Value<'a>, term: &Term<'a>) -> Attempt {
        ensure(!matches!(scalar, Value::Vertex(_) | Value::Type(_) | Value::Constraint(_)))?;
        ensure(scalar.kinds() != Kinds::FUNCTION)?;
        self.scalar(scalar, term.offset()).ok()
    }

    /// The scope of a flat struct, in which nothing is ever looked up.
    fn inside(&self, context: Context<'a>) -> Context<'a> {
        self.evaluator.enter(context, context.env.vertex)
    }

    /// A single default that is plain data or a computed scalar wins, whatever the others are.
    fn default(
        &mut self,
        disjuncts: &'a [Disjunct<'a>],
        context: Context<'a>,
        level: u32,
    ) -> Attempt {
        let mut defaults = disjuncts.iter().filter(|one| one.is_default);
        let only = defaults.next().filter(|_| defaults.next().is_none())?.value;
        ensure(matches!(
            only.unparenthesized().form(),
            None | Some(Form::Interpolation { .. } | Form::Binary(..))
        ))?;
        self.expression(only.unparenthesized(), context, level)
    }

    /// Whether unifying plain data with a schema gives just that data. Every struct of the schema
    /// is taken as closed, which spares us knowing which are.
    fn fits(
        &self,
        data: Index,
        schema: Expr<'a>,
        context: Context<'a>,
        references: u32,
    ) -> Attempt {
        let evaluator = self.evaluator;
        let scalar = evaluator.scalar_at(data);
        let term = match schema {
            Expr::Data(other) if other == data => return Some(()),
            Expr::Data(other) => {
                return ensure(evaluator.same_scalar(scalar?, evaluator.scalar_at(other)?).ok()?);
            }
            Expr::Term(term) => term,
        };
        evaluator.spend(1).ok().filter(|()| !evaluator.stack.is_full())?;
        let tag = evaluator.tape.node(data).tag;
        match term.form {
            Form::Top => Some(()),
            Form::Parenthesized(inner) => self.fits(data, inner, context, references),
            Form::Conjunction(all) => {
                all.iter().try_for_each(|&one| self.fits(data, one, context, references))
            }
            // Other alternatives could add fields to a struct, but none can change a scalar.
            Form::Disjunction(any) => scalar.and_then(|_| {
                any.iter().find_map(|one| self.fits(data, one.value, context, references))
            }),
            Form::Struct(_) if tag == Tag::Struct => self.fits_struct(data, term, context),
            Form::List { items: [], rest: Some(rest) } if tag == Tag::List => {
                evaluator.tape.items(data).try_for_each(|item| self.fits(item, rest, context, 0))
            }
            Form::Reference(..) | Form::Select(..) | Form::Unary(..) | Form::Call(..) => {
                match evaluator.evaluate(schema, context).ok()? {
                    Value::Vertex(target) => self.fits_vertex(data, target, references),
                    constraint => ensure(evaluator.admits(constraint, scalar?).ok()?),
                }
            }
            _ => None,
        }
    }

    fn fits_vertex(&self, data: Index, schema: &'a Vertex<'a>, references: u32) -> Attempt {
        self.evaluator.gather(schema).ok()?;
        ensure(references < LONGEST_CHAIN && self.evaluator.is_settled(schema))?;
        schema
            .conjuncts
            .iter()
            .try_for_each(|one| self.fits(data, one.source.expr()?, one.context, references + 1))
    }

    fn fits_struct(&self, data: Index, schema: &'a Term<'a>, context: Context<'a>) -> Attempt {
        let declared = flat_fields(schema)?;
        let context = self.inside(context);
        let is_needed = |field: &Field<'a>| field.presence != Presence::Optional;
        let mut missing = declared.clone().filter(|(_, field)| is_needed(field)).count();
        for (label, _, value) in self.evaluator.plain_labels(data) {
            let (_, field) = declared.clone().find(|(name, _)| *name == label.name)?;
            missing -= usize::from(is_needed(field));
            self.fits(value, field.value, context, 0)?;
        }
        ensure(missing == 0)
    }
}
