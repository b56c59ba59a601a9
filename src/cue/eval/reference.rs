//! Finds what a reference names, and unifies a vertex with it.

use std::{iter, ptr};

use super::fault::{Detail, Lack};
use super::schedule::Job;
use super::vertex::{Body, Checked, Conjunct, Context, Env, Origin, Phase, Role};
use super::{Eval, Evaluator, Severity, Value, Vertex};
use crate::cue::library;
use crate::cue::syntax::{Binding, Class, Key, Label, Let, Presence, Target};

/// Of the vertices that one has followed, how many of the latest we look through for a repeat.
const REMEMBERED: usize = 32;

#[derive(Clone, Copy)]
pub struct Resolved<'a> {
    pub vertex: &'a Vertex<'a>,
    /// It was reached through a definition.
    pub closes: bool,
}

/// The references through which a conjunct came, the latest first.
pub struct Trail<'a> {
    earlier: Option<&'a Trail<'a>>,
    target: &'a Vertex<'a>,
    from: &'a Vertex<'a>,
    /// Where the earliest of them stands.
    pub first_offset: u32,
}

#[derive(Clone, Copy)]
pub struct Follower<'a> {
    pub vertex: &'a Vertex<'a>,
    pub origin: &'a Origin<'a>,
}

impl<'a> Resolved<'a> {
    pub fn open(vertex: &'a Vertex<'a>) -> Self {
        Self { vertex, closes: false }
    }
}

impl<'a> Evaluator<'a> {
    pub(super) fn resolve(
        &self,
        label: Label<'a>,
        binding: Binding<'a>,
        context: Context<'a>,
    ) -> Eval<'a, Value<'a>> {
        let outwards = iter::successors(Some(context.env), |env| env.outer);
        let env = outwards.take(binding.levels_up as usize + 1).last().unwrap_or(context.env);
        Ok(match binding.target {
            Target::Predeclared => library::predeclared(self, label.name)?,
            Target::Package(import) => library::package(self, import.path)?,
            Target::Field => Value::Vertex(self.lookup(env.vertex, label)?),
            Target::AliasedField(field) => {
                let label = match field.key {
                    Key::Dynamic(name) => self.dynamic_label(name, Context { env, ..context })?,
                    key => key.label().unwrap_or(label),
                };
                Value::Vertex(self.lookup(env.vertex, label)?)
            }
            Target::Let(clause) => Value::Vertex(self.let_value(clause, env, context.origin)?),
            Target::Subject => Value::Vertex(env.vertex),
            Target::Key => match env.vertex.role {
                Role::Field(label) => Value::String(label.name),
                Role::Item(index) => Value::Int(index.into()),
                Role::Root | Role::Inline => Value::Null,
            },
        })
    }

    fn let_value(
        &self,
        clause: &'a Let<'a>,
        env: &'a Env<'a>,
        origin: &'a Origin<'a>,
    ) -> Eval<'a, &'a Vertex<'a>> {
        self.spend(env.lets.len() / 16)?;
        if let Some((_, known)) = env.lets.iter().rfind(|(other, _)| ptr::eq(*other, clause)) {
            return Ok(known);
        }
        let vertex = self.alloc(Vertex::new(Some(env.vertex), Role::Inline, clause.alias.offset));
        let origin = self.alloc(Origin { scope: None, ..*origin });
        vertex.conjuncts.push(self.arena, Conjunct::new(clause.value, Context { env, origin }));
        env.lets.push(self.arena, (clause, vertex));
        Ok(vertex)
    }

    /// A field of a struct that is expanded or running. In one that is running, whatever is
    /// known to add to the field goes first.
    pub(super) fn lookup(
        &self,
        vertex: &'a Vertex<'a>,
        label: Label<'a>,
    ) -> Eval<'a, &'a Vertex<'a>> {
        let body = self.body(vertex);
        if body.phase.get() == Phase::Running {
            self.prepare_for_reading(vertex, body)?;
            if let Some(field) = self.find_field(vertex, label).filter(|_| body.forks.is_empty()) {
                let promises = (0..).map_while(|index| field.promises.get(index));
                promises.into_iter().try_for_each(|promise| self.run(vertex, promise.task))?;
            }
            if !self.find_field(vertex, label).is_some_and(Vertex::is_given) {
                self.run_tasks(vertex, body)?;
            }
        }
        let field = self.find_field(vertex, label);
        if let Some(field) = field.filter(|field| field.is_given()) {
            // Whether such a field is there in time depends on the order of evaluation.
            let is_premature = field.is_dynamic.get() && body.phase.get() == Phase::Running;
            return if is_premature { Err(self.changed_after_use(field)) } else { Ok(field) };
        }
        body.was_searched.set(true);
        let name = label.name;
        let lack = Severity::Incomplete(Lack::Field(vertex, label));
        Err(match (body.incompleteness(), field.and_then(|field| field.presence.get())) {
            _ if !body.forks.is_empty() => self.cycle(vertex),
            (Some(fault), _) if fault.is_cycle() => fault,
            (_, Some(Presence::Optional)) => {
                self.described(lack, format_args!("the optional field `{name}` is not set"))
            }
            (_, Some(_)) => {
                self.described(lack, format_args!("the required field `{name}` is not set"))
            }
            _ if label.class == Class::Regular && self.can_never_have(vertex, name) => {
                self.fault(Severity::Conflict, Detail::NoField(vertex, label))
            }
            _ => self.fault(lack, Detail::NoField(vertex, label)),
        })
    }

    /// Unifies a vertex with another.
    pub(super) fn follow(
        &self,
        vertex: &'a Vertex<'a>,
        target: Resolved<'a>,
        origin: &'a Origin<'a>,
    ) -> Eval<'a, ()> {
        if vertex.stands_for(target.vertex) {
            return Ok(());
        }
        self.gather(target.vertex)?;
        let mut repeats = vertex.containers().any(|outer| outer.stands_for(target.vertex));
        for step in iter::successors(origin.trail, |step| step.earlier) {
            self.spend(1)?;
            if ptr::eq(step.target, target.vertex) {
                if ptr::eq(step.from, vertex) {
                    // A cycle of references alone says nothing about the value.
                    return Ok(());
                }
                repeats = true;
            }
        }
        if repeats {
            let context = Context { origin, ..self.no_context };
            self.schedule(vertex, Job::Recurse(target), context, self.offset.get());
            return Ok(());
        }
        if self.can_share(vertex, target.vertex) {
            self.body(vertex).shares.set(Some(target.vertex));
            return Ok(());
        }
        self.copy_conjuncts(vertex, target, origin, origin.is_recursive)
    }

    /// Whether the vertex is nothing but this reference, to a value that needs no second look.
    fn can_share(&self, vertex: &'a Vertex<'a>, target: &'a Vertex<'a>) -> bool {
        let body = self.body(vertex);
        let is_alone =
            vertex.is_alias() && body.followed.is_empty() && body.original.get().is_none();
        if !is_alone || !self.is_settled(vertex) {
            return false;
        }
        let is_at_rest = |target: &Body<'a>| {
            target.phase.get() == Phase::Expanded
                && target.checked.get() != Checked::Underway
                && target.incompleteness().is_none()
        };
        target.plain().is_some() || self.expand(target).is_ok_and(is_at_rest)
    }

    pub(super) fn copy_conjuncts(
        &self,
        vertex: &'a Vertex<'a>,
        target: Resolved<'a>,
        origin: &'a Origin<'a>,
        is_recursive: bool,
    ) -> Eval<'a, ()> {
        let body = self.body(vertex);
        let Resolved { vertex: target, closes } = target;
        let scope_address = |scope: Option<_>| scope.map(ptr::from_ref);
        if body.followed.iter().rev().take(REMEMBERED).any(|(other, scope, closed)| {
            ptr::eq(other, target)
                && scope_address(scope) == scope_address(origin.scope)
                && closed == closes
        }) {
            return Ok(());
        }
        body.followed.push(self.arena, (target, origin.scope, closes));
        let first_offset = origin.trail.map_or(self.offset.get(), |trail| trail.first_offset);
        let trail =
            Some(self.alloc(Trail { earlier: origin.trail, target, from: vertex, first_offset }));
        let scope = if closes { self.definition(vertex, origin) } else { origin.scope };
        let origin = self.alloc(Origin { scope, trail, is_recursive });
        let conjuncts = target.conjuncts.iter();
        if !self.is_settled(target) {
            target.followers.push(self.arena, Follower { vertex, origin });
            body.is_exposed.set(true);
        }
        // Data that was given for a part of an unfolded definition is data in a copy of that too.
        let came_by_recursion = |conjunct: Conjunct<'a>| conjunct.context.origin.is_recursive;
        let for_data = match is_recursive && target.conjuncts.iter().any(came_by_recursion) {
            true => self.alloc(Origin { is_recursive: false, ..*origin }),
            false => origin,
        };
        for conjunct in conjuncts {
            let origin = if came_by_recursion(conjunct) { origin } else { for_data };
            self.add(vertex, conjunct.from(origin))?;
        }
        // A mere alias does not put what it names at the back of the queue.
        match body.early.last().filter(|_| target.is_alias()) {
            Some(task) => self.run(vertex, task),
            None => Ok(()),
        }
    }
}
