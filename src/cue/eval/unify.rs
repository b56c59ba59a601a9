//! Adds one conjunct to a vertex.

use super::disjunction::{Fork, Options};
use super::fault::Detail;
use super::reference::Resolved;
use super::schedule::Job;
use super::vertex::{Computed, Conjunct, Context, Env, Origin, Role, Source};
use super::{Constraint, Eval, Evaluator, Kinds, Rule, Severity, Value, Vertex};
use crate::cue::library::Function;
use crate::cue::syntax::{Expr, Form, Member, Target, Term};
use crate::cue::tape::{Index, Tag};

impl<'a> Evaluator<'a> {
    pub(super) fn add(&self, vertex: &'a Vertex<'a>, conjunct: Conjunct<'a>) -> Eval<'a, ()> {
        let Conjunct { source, context } = conjunct;
        self.offset.set(self.offset_of(source));
        self.origin.set(context.origin);
        match source {
            Source::Data(index) => self.add_data(vertex, index, context),
            Source::Term(term) => self.nested(|| self.add_term(vertex, term, context)),
            Source::Computed(&computed, _) => self.add_computed(vertex, computed, context.origin),
        }
    }

    pub(super) fn add_expr(
        &self,
        vertex: &'a Vertex<'a>,
        expr: Expr<'a>,
        context: Context<'a>,
    ) -> Eval<'a, ()> {
        self.add(vertex, Conjunct::new(expr, context))
    }

    pub(super) fn offset_of(&self, source: Source<'a>) -> u32 {
        match source {
            Source::Data(index) => self.tape.node(index).offset() as u32,
            Source::Term(term) => term.offset,
            Source::Computed(_, offset) => offset,
        }
    }

    /// The value of plain data, unless it is a list or a struct.
    pub(super) fn scalar_at(&self, index: Index) -> Option<Value<'a>> {
        let node = self.tape.node(index);
        Some(match node.tag {
            Tag::Null => Value::Null,
            Tag::False | Tag::True => Value::Bool(node.tag == Tag::True),
            Tag::Digits => Value::from_digits(node.source_text(self.source)),
            Tag::Quoted | Tag::Text => Value::String(self.tape.text(node, self.source)),
            _ => return None,
        })
    }

    fn add_data(&self, vertex: &'a Vertex<'a>, index: Index, context: Context<'a>) -> Eval<'a, ()> {
        match self.scalar_at(index) {
            Some(scalar) => self.add_value(vertex, scalar, context.origin),
            None if self.tape.node(index).tag == Tag::List => {
                let items =
                    self.tape.items(index).map(|item| Conjunct::new(Expr::Data(item), context));
                self.add_list(vertex, items, None, context.origin)
            }
            None => self.add_plain_struct(vertex, index, context),
        }
    }

    fn add_term(
        &self,
        vertex: &'a Vertex<'a>,
        term: &'a Term<'a>,
        context: Context<'a>,
    ) -> Eval<'a, ()> {
        let job = match term.form {
            Form::Parenthesized(inner) => return self.add_expr(vertex, inner, context),
            Form::Aliased(_, value) => {
                return self.add_expr(vertex, value, self.enter(context, vertex));
            }
            Form::Conjunction(operands) => {
                return operands.iter().try_for_each(|&one| self.add_expr(vertex, one, context));
            }
            Form::Disjunction(disjuncts) => {
                return self.add_fork(vertex, Options::Written(disjuncts), context);
            }
            Form::Struct(members) => return self.add_struct(vertex, term, members, context),
            Form::List { items, rest } => {
                if items.iter().all(|item| matches!(item, Member::Embedding(_))) {
                    return self.add_list_literal(vertex, items, rest, context);
                }
                self.become_composite(vertex, Kinds::LIST, context.origin)?;
                Job::List(items, rest)
            }
            Form::Top | Form::Bottom | Form::Int(_) | Form::Float(_) | Form::Bytes(_) => {
                return self.add_result(vertex, term, context);
            }
            Form::Reference(_, ref binding)
                if matches!(binding.get().target, Target::Predeclared) =>
            {
                return self.add_result(vertex, term, context);
            }
            _ => Job::Expression(term),
        };
        self.schedule(vertex, job, context, term.offset);
        Ok(())
    }

    fn add_fork(
        &self,
        vertex: &'a Vertex<'a>,
        options: Options<'a>,
        context: Context<'a>,
    ) -> Eval<'a, ()> {
        let fork = self.alloc(Fork { options, context, offset: self.offset.get() });
        self.body(vertex).forks.push(self.arena, fork);
        Ok(())
    }

    /// Adds what an expression refers to or computes.
    pub(super) fn add_result(
        &self,
        vertex: &'a Vertex<'a>,
        term: &'a Term<'a>,
        context: Context<'a>,
    ) -> Eval<'a, ()> {
        let expr = Expr::Term(term);
        match self.evaluate(expr, context)? {
            Value::Vertex(target) => {
                let target = Resolved { vertex: target, closes: expr.names_definition() };
                self.follow(vertex, target, context.origin)
            }
            value => self.add_value(vertex, value, context.origin),
        }
    }

    fn add_computed(
        &self,
        vertex: &'a Vertex<'a>,
        computed: Computed<'a>,
        origin: &'a Origin<'a>,
    ) -> Eval<'a, ()> {
        let context = Context { origin, ..self.no_context };
        match computed {
            Computed::Value(value) => self.add_value(vertex, value, origin),
            Computed::List(values) => {
                let items =
                    values.iter().map(|&value| self.computed(Computed::Value(value), origin));
                self.add_list(vertex, items, None, origin)
            }
            Computed::Struct(fields) => {
                let fields = fields.iter().map(|&(name, value)| (name, Computed::Value(value)));
                self.add_computed_struct(vertex, fields, origin)
            }
            Computed::AnyOf(values) => self.add_fork(vertex, Options::Computed(values), context),
            Computed::Closed(target) => {
                self.add_value(vertex, target, self.closing_one_level(vertex, origin))
            }
            Computed::Snapshot(of) => self.add_snapshot(vertex, of, origin),
        }
    }

    fn add_snapshot(
        &self,
        vertex: &'a Vertex<'a>,
        of: &'a Vertex<'a>,
        origin: &'a Origin<'a>,
    ) -> Eval<'a, ()> {
        match self.concrete(Value::Vertex(of), Kinds::ANY) {
            Ok(value @ Value::Vertex(of)) if value.kinds() == Kinds::LIST => {
                let items = self.body(of).items.iter();
                let items = items.map(|item| self.computed(Computed::Snapshot(item), origin));
                self.add_list(vertex, items, None, origin)
            }
            Ok(Value::Vertex(of)) => {
                let fields =
                    self.given_fields(of).map(|(name, field)| (name, Computed::Snapshot(field)));
                self.add_computed_struct(vertex, fields, origin)
            }
            Ok(scalar) => self.add_value(vertex, scalar, origin),
            Err(_) => self.add_value(vertex, Value::Vertex(of), origin),
        }
    }

    pub(super) fn add_value(
        &self,
        vertex: &'a Vertex<'a>,
        value: Value<'a>,
        origin: &'a Origin<'a>,
    ) -> Eval<'a, ()> {
        let body = self.body(vertex);
        match value {
            Value::Vertex(target) => {
                let context = Context { origin, ..self.no_context };
                self.schedule(vertex, Job::Follow(target), context, self.offset.get());
            }
            Value::Type(_) => self.narrow(vertex, value, origin)?,
            Value::Constraint(constraint) => {
                self.narrow(vertex, value, origin)?;
                body.constraints.push(self.arena, constraint);
                if matches!(constraint.rule, Rule::Validator(function, _) if function.takes_any_value())
                {
                    self.record_literal(vertex, None, Context { origin, ..self.no_context }, true);
                }
            }
            Value::Function(function) if function.is_bare_validator() => {
                return self.add_value(vertex, self.validator(function, &[]), origin);
            }
            scalar => {
                self.narrow(vertex, scalar, origin)?;
                match body.scalar.get() {
                    Some(known) if self.same_scalar(known, scalar)? => {}
                    Some(_) => return Err(self.clash(vertex, scalar)),
                    None => {
                        body.scalar.set(Some(scalar));
                        body.place.set(Some(self.offset.get()));
                    }
                }
            }
        }
        Ok(())
    }

    /// Keeps only the types that the vertex has in common with a value.
    pub(super) fn narrow(
        &self,
        vertex: &'a Vertex<'a>,
        value: Value<'a>,
        origin: &'a Origin<'a>,
    ) -> Eval<'a, ()> {
        let body = self.body(vertex);
        let kinds = body.kinds.get() & value.kinds();
        if kinds == Kinds::NONE {
            return Err(self.clash(vertex, value));
        }
        if body.kinds.replace(kinds) != kinds {
            body.place.set(Some(self.offset.get()));
        }
        body.is_grounded.update(|is_grounded| is_grounded || !origin.is_recursive);
        Ok(())
    }

    fn clash(&self, vertex: &'a Vertex<'a>, added: Value<'a>) -> &'a super::Fault<'a> {
        let body = self.body(vertex);
        let known = body.scalar.get().unwrap_or(Value::Type(body.kinds.get()));
        // The value is likelier to be the mistake than the type.
        let mut known_at = vertex.place();
        let here = self.offset.get();
        if matches!(added, Value::Type(_) | Value::Constraint(_)) && body.scalar.get().is_some() {
            self.offset.set(std::mem::replace(&mut known_at, here));
        }
        self.fault(Severity::Conflict, Detail::Clash { known, known_at, added })
    }

    pub(super) fn enter(&self, context: Context<'a>, vertex: &'a Vertex<'a>) -> Context<'a> {
        Context { env: self.alloc(Env::new(Some(context.env), vertex)), ..context }
    }

    pub(super) fn computed(&self, computed: Computed<'a>, origin: &'a Origin<'a>) -> Conjunct<'a> {
        let source = Source::Computed(self.alloc(computed), self.offset.get());
        Conjunct { source, context: Context { origin, ..self.no_context } }
    }

    /// A vertex that is no field of anything.
    pub(super) fn inline(
        &self,
        conjuncts: impl IntoIterator<Item = Conjunct<'a>>,
    ) -> &'a Vertex<'a> {
        let vertex =
            self.alloc(Vertex::new(Some(self.current.get()), Role::Inline, self.offset.get()));
        conjuncts.into_iter().for_each(|conjunct| vertex.conjuncts.push(self.arena, conjunct));
        vertex
    }

    /// The unification of computed values.
    pub fn unified(&self, parts: impl IntoIterator<Item = Computed<'a>>) -> &'a Vertex<'a> {
        self.inline(parts.into_iter().map(|part| self.computed(part, self.origin.get())))
    }

    pub fn validator(&self, function: &'static Function, arguments: &'a [Value<'a>]) -> Value<'a> {
        self.constraint(function.subject(), Rule::Validator(function, arguments))
    }

    pub fn constraint(&self, kinds: Kinds, rule: Rule<'a>) -> Value<'a> {
        Value::Constraint(self.alloc(Constraint { offset: self.offset.get(), kinds, rule }))
    }
}
