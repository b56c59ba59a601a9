//! Adds structs and lists to a vertex: their fields, patterns and items.

use std::cell::Cell;
use std::ptr;

use super::schedule::{Job, Task};
use super::vertex::{Computed, Conjunct, Context, Origin, Role, Usage};
use super::{Eval, Evaluator, Kinds, Value, Vertex};
use crate::cue::syntax::{Class, Expr, Field, Form, Key, Label, Member, Presence, Term};
use crate::cue::tape::{Index, Tag};

/// A struct with more fields than this has them in the evaluator's table too.
const FEW_FIELDS: usize = 16;

/// `[labels]: value`.
pub struct Pattern<'a> {
    labels: Value<'a>,
    value: Expr<'a>,
    context: Context<'a>,
}

/// A comprehension that may add to a field.
pub struct Promise<'a> {
    pub task: &'a Task<'a>,
    /// How many of the field's conjuncts stand before its own, which shows in the order of fields.
    position: Cell<usize>,
}

/// The type of an open list's items, from an index on.
#[derive(Clone, Copy)]
pub struct Rest<'a> {
    first: usize,
    conjunct: Conjunct<'a>,
}

impl<'a> Evaluator<'a> {
    pub(super) fn become_composite(
        &self,
        vertex: &'a Vertex<'a>,
        kind: Kinds,
        origin: &'a Origin<'a>,
    ) -> Eval<'a, ()> {
        self.body(vertex).is_composite.set(true);
        self.narrow(vertex, Value::Type(kind), origin)
    }

    pub(super) fn add_plain_struct(
        &self,
        vertex: &'a Vertex<'a>,
        index: Index,
        context: Context<'a>,
    ) -> Eval<'a, ()> {
        self.record_literal(vertex, Some(Expr::Data(index)), context, false);
        self.become_composite(vertex, Kinds::STRUCT, context.origin)?;
        self.plain_labels(index).try_for_each(|(label, offset, value)| {
            self.offset.set(offset);
            self.add_field(
                vertex,
                label,
                Presence::Given,
                Conjunct::new(Expr::Data(value), context),
            )
        })
    }

    /// Each label of a plain struct, with its offset and its value.
    pub(super) fn plain_labels(
        &self,
        index: Index,
    ) -> impl Iterator<Item = (Label<'a>, u32, Index)> {
        self.tape.labels(index).map(|at| {
            let node = self.tape.node(at);
            (Label::regular(node.source_text(self.source)), node.offset() as u32, at + 1)
        })
    }

    pub(super) fn add_computed_struct(
        &self,
        vertex: &'a Vertex<'a>,
        mut fields: impl Iterator<Item = (&'a str, Computed<'a>)>,
        origin: &'a Origin<'a>,
    ) -> Eval<'a, ()> {
        self.record_literal(vertex, None, Context { origin, ..self.no_context }, false);
        self.become_composite(vertex, Kinds::STRUCT, origin)?;
        fields.try_for_each(|(name, value)| {
            self.add_field(
                vertex,
                Label::regular(name),
                Presence::Given,
                self.computed(value, origin),
            )
        })
    }

    pub(super) fn add_struct(
        &self,
        vertex: &'a Vertex<'a>,
        literal: &'a Term<'a>,
        members: &'a [Member<'a>],
        context: Context<'a>,
    ) -> Eval<'a, ()> {
        let has = |test: fn(&Member<'a>) -> bool| members.iter().any(test);
        let embeds = has(|member| matches!(member, Member::Embedding(_)));
        let comprehends = has(|member| matches!(member, Member::Comprehension(_)));
        let mut context = self.enter(context, vertex);
        // A struct that embeds may turn out to be anything, unless it has a regular field.
        if !(embeds || comprehends) || has(is_regular_field) {
            self.become_composite(vertex, Kinds::STRUCT, context.origin)?;
        } else if !embeds {
            self.body(vertex).leans_to_struct.set(true);
        }
        if embeds || comprehends {
            context.origin = self.embedding_struct(vertex, context.origin);
        }
        self.record_literal(
            vertex,
            Some(Expr::Term(literal)),
            context,
            has(|member| matches!(member, Member::Ellipsis)),
        );
        members.iter().try_for_each(|&member| self.add_member(vertex, member, context))
    }

    fn add_member(
        &self,
        vertex: &'a Vertex<'a>,
        member: Member<'a>,
        context: Context<'a>,
    ) -> Eval<'a, ()> {
        let embedded = || Context { origin: self.embedded(vertex, context.origin), ..context };
        match member {
            Member::Field(field) => {
                self.offset.set(field.offset);
                let job = match field.key {
                    Key::Identifier(label) => {
                        return self.add_declared(vertex, label, field, context);
                    }
                    Key::Quoted(name) => {
                        return self.add_declared(vertex, Label::regular(name), field, context);
                    }
                    Key::Dynamic(name) => Job::DynamicField(field, name),
                    Key::Pattern(labels, _) => Job::Pattern(field, labels),
                };
                self.schedule(vertex, job, context, field.offset);
            }
            Member::Embedding(value) => self.add_expr(vertex, value, embedded())?,
            Member::Comprehension(comprehension) => {
                let job = Job::Comprehension(comprehension);
                let task = self.schedule(vertex, job, embedded(), comprehension.offset);
                self.each_label(comprehension.body, &mut |label| {
                    let field = self.field(vertex, label);
                    let promise = Promise { task, position: Cell::new(field.conjuncts.len()) };
                    field.promises.push(self.arena, self.alloc(promise));
                })?;
            }
            Member::Let(_) | Member::Ellipsis => {}
        }
        Ok(())
    }

    /// The labels that a struct literal is seen to declare, without evaluating anything.
    fn each_label(&self, literal: Expr<'a>, visit: &mut dyn FnMut(Label<'a>)) -> Eval<'a, ()> {
        let members = match literal {
            Expr::Data(index) if self.tape.node(index).tag == Tag::Struct => {
                self.plain_labels(index).for_each(|(label, ..)| visit(label));
                return Ok(());
            }
            Expr::Term(&Term { form: Form::Struct(members), .. }) => members,
            _ => return Ok(()),
        };
        self.spend(members.len())?;
        members.iter().try_for_each(|&member| match member {
            Member::Field(field) => {
                field.key.label().into_iter().for_each(&mut *visit);
                Ok(())
            }
            Member::Embedding(inner) => self.nested(|| self.each_label(inner, visit)),
            Member::Comprehension(inner) => self.nested(|| self.each_label(inner.body, visit)),
            Member::Let(_) | Member::Ellipsis => Ok(()),
        })
    }

    fn add_declared(
        &self,
        vertex: &'a Vertex<'a>,
        label: Label<'a>,
        field: &'a Field<'a>,
        context: Context<'a>,
    ) -> Eval<'a, ()> {
        self.add_field(vertex, label, field.presence, Conjunct::new(field.value, context))
    }

    pub(super) fn add_dynamic_field(
        &self,
        vertex: &'a Vertex<'a>,
        field: &'a Field<'a>,
        name: Expr<'a>,
        context: Context<'a>,
    ) -> Eval<'a, ()> {
        let label = self.dynamic_label(name, context)?;
        let made = self.field(vertex, label);
        made.is_dynamic.update(|was| was || !made.is_given());
        self.add_declared(vertex, label, field, context)
    }

    pub(super) fn dynamic_label(
        &self,
        name: Expr<'a>,
        context: Context<'a>,
    ) -> Eval<'a, Label<'a>> {
        let name = self.string(self.evaluate(name, context)?)?;
        self.reserve(name.len()).map(|()| Label::regular(name))
    }

    fn add_field(
        &self,
        vertex: &'a Vertex<'a>,
        label: Label<'a>,
        presence: Presence,
        conjunct: Conjunct<'a>,
    ) -> Eval<'a, ()> {
        self.spend(1)?;
        let body = self.body(vertex);
        let field = self.field(vertex, label);
        if field.presence.get().is_none_or(|known| presence < known) {
            let appears = presence == Presence::Given;
            let was_listed = body.was_iterated.get() && label.class == Class::Regular;
            if appears && (was_listed || body.missed.iter().any(|missed| missed == label)) {
                return Err(self.changed_after_use(field));
            }
            if appears && body.was_searched.get() {
                self.epoch.update(|epoch| epoch + 1);
            }
            field.presence.set(Some(presence));
            field.offset.set(self.offset.get());
        }
        if !field.conjuncts.is_empty() {
            self.apply_patterns(field)?;
        }
        self.constrain(field, conjunct)?;
        match body.running.get() {
            Some(task) if field.usage.get() == Usage::Unread => self.keep_promise(field, task),
            _ => Ok(()),
        }
    }

    /// Moves a field's last conjunct to the place that this task has held for it, if any.
    fn keep_promise(&self, field: &'a Vertex<'a>, task: &Task<'a>) -> Eval<'a, ()> {
        let mut later =
            field.promises.iter().skip_while(|promise| !ptr::eq(promise.task, task)).peekable();
        let Some(position) = later.peek().map(|promise| promise.position.get()) else {
            return Ok(());
        };
        field.conjuncts.move_last_to(position);
        later.for_each(|promise| {
            promise.position.update(|other| other + usize::from(other >= position))
        });
        self.spend((field.promises.len() + field.conjuncts.len() - position) / 32)
    }

    pub(super) fn find_field(
        &self,
        vertex: &'a Vertex<'a>,
        label: Label<'a>,
    ) -> Option<&'a Vertex<'a>> {
        let fields = &vertex.body()?.fields;
        if fields.len() > FEW_FIELDS {
            return self.field_table.borrow().get(&(ptr::from_ref(vertex).addr(), label)).copied();
        }
        fields.iter().find(|field| field.label() == Some(label))
    }

    /// The field with this label, which is made, as yet undeclared, if there is none.
    fn field(&self, vertex: &'a Vertex<'a>, label: Label<'a>) -> &'a Vertex<'a> {
        if let Some(field) = self.find_field(vertex, label) {
            return field;
        }
        let field = self.alloc(Vertex::new(Some(vertex), Role::Field(label), self.offset.get()));
        field.presence.set(None);
        let fields = &self.body(vertex).fields;
        fields.push(self.arena, field);
        if fields.len() > FEW_FIELDS {
            let unlisted = if fields.len() == FEW_FIELDS + 1 { fields.len() } else { 1 };
            let entry = |field: &'a Vertex<'a>| {
                Some(((ptr::from_ref(vertex).addr(), field.label()?), field))
            };
            self.field_table
                .borrow_mut()
                .extend(fields.iter().rev().take(unlisted).filter_map(entry));
        }
        field
    }

    pub(super) fn add_pattern(
        &self,
        vertex: &'a Vertex<'a>,
        field: &'a Field<'a>,
        labels: Expr<'a>,
        context: Context<'a>,
    ) -> Eval<'a, ()> {
        let labels = self.evaluate(labels, context)?;
        if let Value::Vertex(labels) = labels {
            self.possibilities(labels)?;
        }
        let body = self.body(vertex);
        body.patterns.push(self.arena, self.alloc(Pattern { labels, value: field.value, context }));
        let mut read = body.fields.iter().filter(|field| field.usage.get() != Usage::Unread);
        read.try_for_each(|field| self.gather(field))
    }

    /// Whether a pattern of the vertex matches the name.
    pub(super) fn has_pattern_for(&self, vertex: &'a Vertex<'a>, name: &'a str) -> bool {
        let matches = |pattern: &Pattern<'a>| self.admits(pattern.labels, Value::String(name));
        self.body(vertex).patterns.iter().any(|pattern| matches(pattern).unwrap_or(true))
    }

    /// Completes a vertex's conjuncts with its parent's patterns, before they are read.
    pub(super) fn gather(&self, vertex: &'a Vertex<'a>) -> Eval<'a, ()> {
        self.apply_patterns(vertex)?;
        vertex.usage.update(|usage| usage.max(Usage::Read));
        Ok(())
    }

    fn apply_patterns(&self, vertex: &'a Vertex<'a>) -> Eval<'a, ()> {
        if let (Some(name), Some(parent)) =
            (vertex.regular_name(), vertex.parent.and_then(Vertex::body))
        {
            while let Some(pattern) = parent.patterns.get(vertex.patterns_tried.get() as usize) {
                self.spend(1)?;
                vertex.patterns_tried.update(|count| count + 1);
                if self
                    .admits(pattern.labels, Value::String(name))
                    .map_err(|fault| self.stop_at(fault))?
                {
                    let context = self.enter(pattern.context, vertex);
                    self.constrain(vertex, Conjunct::new(pattern.value, context))?;
                }
            }
        }
        Ok(())
    }

    pub(super) fn add_list(
        &self,
        vertex: &'a Vertex<'a>,
        conjuncts: impl Iterator<Item = Conjunct<'a>>,
        rest: Option<Conjunct<'a>>,
        origin: &'a Origin<'a>,
    ) -> Eval<'a, ()> {
        self.become_composite(vertex, Kinds::LIST, origin)?;
        let body = self.body(vertex);
        let known_length = body.items.len();
        let mut length = 0;
        for conjunct in conjuncts {
            self.spend(1)?;
            match body.items.get(length) {
                Some(item) => self.constrain(item, conjunct)?,
                None => self.add_item(vertex, conjunct)?,
            }
            length += 1;
        }
        if length > known_length && body.has_fixed_length.get()
            || length < known_length && rest.is_none()
        {
            return Err(
                self.conflict(format_args!("conflicting list lengths {known_length} and {length}"))
            );
        }
        let Some(conjunct) = rest else {
            body.has_fixed_length.set(true);
            return Ok(());
        };
        body.rests.push(self.arena, Rest { first: length, conjunct });
        body.items.iter().skip(length).try_for_each(|item| self.constrain(item, conjunct))
    }

    fn add_item(&self, vertex: &'a Vertex<'a>, conjunct: Conjunct<'a>) -> Eval<'a, ()> {
        let body = self.body(vertex);
        if (body.was_iterated.get() || body.was_searched.get()) && !body.has_fixed_length.get() {
            return Err(self.changed_after_use(vertex));
        }
        let index = body.items.len();
        let offset = self.offset_of(conjunct.source);
        let item = self.alloc(Vertex::new(Some(vertex), Role::Item(index as u32), offset));
        body.items.push(self.arena, item);
        let rests = body.rests.iter().filter(|rest| rest.first <= index).map(|rest| rest.conjunct);
        [conjunct]
            .into_iter()
            .chain(rests)
            .for_each(|conjunct| item.conjuncts.push(self.arena, conjunct));
        self.spend(body.rests.len())
    }
}

fn is_regular_field(member: &Member<'_>) -> bool {
    let Member::Field(field) = member else { return false };
    field.presence != Presence::Optional
        && match field.key {
            Key::Identifier(label) => label.class == Class::Regular,
            Key::Quoted(_) | Key::Dynamic(_) => true,
            Key::Pattern(..) => false,
        }
}
