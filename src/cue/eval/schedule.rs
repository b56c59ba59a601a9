//! Expands a vertex: adds its conjuncts, and runs the tasks that they leave.
//!
//! Literals are added at once. Whatever needs another value is a task, and a task that finds
//! that value incomplete stalls until something changes.

use std::cell::Cell;

use super::reference::Resolved;
use super::vertex::{Body, Checked, Conjunct, Context, Phase, Usage};
use super::{Eval, Evaluator, Fault, Kinds, Severity, Vertex};
use crate::cue::syntax::{Comprehension, Expr, Field, Member, Term};

pub struct Task<'a> {
    job: Job<'a>,
    context: Context<'a>,
    offset: u32,
    state: Cell<State<'a>>,
}

#[derive(Clone, Copy)]
pub enum Job<'a> {
    /// Unify with what an expression refers to or computes.
    Expression(&'a Term<'a>),
    Follow(&'a Vertex<'a>),
    Pattern(&'a Field<'a>, Expr<'a>),
    List(&'a [Member<'a>], Option<Expr<'a>>),
    DynamicField(&'a Field<'a>, Expr<'a>),
    Comprehension(&'a Comprehension<'a>),
    Recurse(Resolved<'a>),
}

impl Job<'_> {
    fn is_early(self) -> bool {
        !matches!(self, Self::DynamicField(..) | Self::Comprehension(_) | Self::Recurse(_))
    }
}

#[derive(Clone, Copy)]
enum State<'a> {
    Waiting,
    Running,
    Stalled(&'a Fault<'a>),
    Done,
}

impl<'a> Body<'a> {
    pub fn is_in_early_task(&self) -> bool {
        self.running.get().is_some_and(|task| task.job.is_early())
    }

    /// Why it is not known to be whole, if a task or a constraint still waits.
    pub fn incompleteness(&self) -> Option<&'a Fault<'a>> {
        let stalls = self.stalled.iter().filter_map(|task| match task.state.get() {
            State::Stalled(fault) => Some(fault),
            _ => None,
        });
        stalls.chain(self.doubt.get()).min_by_key(|fault| fault.is_cycle())
    }
}

impl<'a> Evaluator<'a> {
    pub(super) fn body(&self, vertex: &'a Vertex<'a>) -> &'a Body<'a> {
        vertex.body().unwrap_or_else(|| {
            let body = &*self.arena.alloc_with(Body::default);
            vertex.expansion.set(Some(body));
            body
        })
    }

    pub(super) fn schedule(
        &self,
        vertex: &'a Vertex<'a>,
        job: Job<'a>,
        context: Context<'a>,
        offset: u32,
    ) -> &'a Task<'a> {
        let body = self.body(vertex);
        let task = self.alloc(Task { job, context, offset, state: Cell::new(State::Waiting) });
        let queue = if matches!(job, Job::Recurse(_)) { &body.recursive } else { &body.tasks };
        queue.push(self.arena, task);
        if job.is_early() {
            body.early.push(self.arena, task);
        }
        body.unfinished_tasks.update(|count| count + 1);
        task
    }

    /// Evaluates a vertex as far as its own level goes. Where we are in the middle of that
    /// already, the body shows what is known so far.
    pub(super) fn expand(&self, vertex: &'a Vertex<'a>) -> Eval<'a, &'a Body<'a>> {
        let body = self.body(vertex);
        let is_due = match body.phase.get() {
            Phase::Due => true,
            Phase::Running | Phase::Forking => false,
            Phase::Expanded => body
                .fault
                .get()
                .or_else(|| body.incompleteness())
                .is_some_and(|f| self.is_outdated(f)),
        };
        if is_due && !body.fault.get().is_some_and(Fault::is_conflict) {
            self.gather(vertex)?;
            body.phase.set(Phase::Running);
            body.fault.set(None);
            let result = self.within(vertex, || self.work(vertex, body));
            body.fault.set(body.fault.get().or(result.err()));
            body.phase.set(Phase::Expanded);
        }
        body.fault.get().map_or(Ok(body), Err)
    }

    fn work(&self, vertex: &'a Vertex<'a>, body: &'a Body<'a>) -> Eval<'a, ()> {
        self.run_tasks(vertex, body)?;
        while self.retry_stalled(vertex, body)? {
            self.run_tasks(vertex, body)?;
        }
        if !body.forks.is_empty() {
            // A candidate that is out of choices is examined by the search that made it.
            return if body.original.get().is_some() {
                self.verify(vertex)
            } else {
                self.fork(vertex)
            };
        }
        if body.leans_to_struct.get() && body.kinds.get().overlaps(Kinds::STRUCT) {
            body.kinds.set(Kinds::STRUCT);
            body.is_composite.set(true);
        }
        self.verify(vertex)
    }

    /// Runs all that is waiting, or as much as can be done before an open disjunction.
    pub(super) fn run_tasks(&self, vertex: &'a Vertex<'a>, body: &'a Body<'a>) -> Eval<'a, ()> {
        loop {
            self.add_new_conjuncts(vertex, body)?;
            if let Some(task) = body.tasks.take() {
                self.run(vertex, task)?;
            } else if !body.forks.is_empty() {
                if !self.make_choice(vertex, body)? {
                    return Ok(());
                }
            } else if let Some(task) = body.postponed.take().or_else(|| body.recursive.take()) {
                self.run(vertex, task)?;
            } else {
                return Ok(());
            }
        }
    }

    fn add_new_conjuncts(&self, vertex: &'a Vertex<'a>, body: &'a Body<'a>) -> Eval<'a, ()> {
        while let Some(conjunct) = vertex.conjuncts.get(body.conjuncts_added.get() as usize) {
            body.conjuncts_added.update(|count| count + 1);
            self.within(vertex, || self.add(vertex, conjunct)).inspect_err(|&f| body.fail(f))?;
        }
        Ok(())
    }

    /// Brings in all that a running vertex refers to, before a comprehension looks into it.
    pub(super) fn prepare_for_reading(
        &self,
        vertex: &'a Vertex<'a>,
        body: &'a Body<'a>,
    ) -> Eval<'a, ()> {
        if body.is_in_early_task() {
            return Ok(());
        }
        while let Some(task) = body.early.take() {
            self.run(vertex, task)?;
        }
        if body.forks.is_empty() { Ok(()) } else { Err(self.cycle(vertex)) }
    }

    /// Runs a task unless it has been started.
    pub(super) fn run(&self, vertex: &'a Vertex<'a>, task: &'a Task<'a>) -> Eval<'a, ()> {
        if !matches!(task.state.get(), State::Waiting) {
            return Ok(());
        }
        self.attempt(vertex, task)?;
        let body = self.body(vertex);
        match task.state.get() {
            State::Stalled(fault) if fault.is_cycle() && !body.forks.is_empty() => {
                task.state.set(State::Waiting);
                body.postponed.push(self.arena, task);
            }
            State::Stalled(_) => body.stalled.push(self.arena, task),
            _ => {}
        }
        Ok(())
    }

    /// Whether any stalled task got through.
    fn retry_stalled(&self, vertex: &'a Vertex<'a>, body: &'a Body<'a>) -> Eval<'a, bool> {
        let unfinished = |task: &Task<'a>| !matches!(task.state.get(), State::Done);
        let mut progressed = false;
        for task in body.stalled.iter().filter(|task| unfinished(task)) {
            if let State::Stalled(fault) = task.state.get()
                && (self.is_outdated(fault) || body.has_outgrown(vertex, fault))
            {
                self.attempt(vertex, task)?;
                progressed |= !unfinished(task);
            }
        }
        Ok(progressed)
    }

    /// Fails only for a conflict. A job changes nothing until it has all that it needs.
    fn attempt(&self, vertex: &'a Vertex<'a>, task: &'a Task<'a>) -> Eval<'a, ()> {
        let body = self.body(vertex);
        let context = task.context;
        task.state.set(State::Running);
        let outer = body.running.replace(Some(task));
        let result = self.within(vertex, || {
            self.offset.set(task.offset);
            self.origin.set(context.origin);
            match task.job {
                Job::Expression(term) => self.add_result(vertex, term, context),
                Job::Follow(target) => self.follow(vertex, Resolved::open(target), context.origin),
                Job::Pattern(field, pattern) => self.add_pattern(vertex, field, pattern, context),
                Job::List(items, rest) => self.add_list_literal(vertex, items, rest, context),
                Job::DynamicField(field, name) => {
                    self.add_dynamic_field(vertex, field, name, context)
                }
                Job::Comprehension(clauses) => self.add_comprehension(vertex, clauses, context),
                Job::Recurse(target) if body.is_grounded.get() => {
                    self.copy_conjuncts(vertex, target, context.origin, true)
                }
                Job::Recurse(_) => Err(self.structural_cycle()),
            }
        });
        body.running.set(outer);
        match result {
            Err(fault) if !fault.is_conflict() => task.state.set(State::Stalled(fault)),
            _ => {
                task.state.set(State::Done);
                body.unfinished_tasks.update(|count| count - 1);
                result.inspect_err(|&fault| body.fail(fault))?;
            }
        }
        Ok(())
    }

    /// Gives a vertex one more conjunct. It may have been read already: a comprehension can add
    /// to the very field that its condition looks into.
    pub(super) fn constrain(&self, vertex: &'a Vertex<'a>, conjunct: Conjunct<'a>) -> Eval<'a, ()> {
        vertex.conjuncts.push(self.arena, conjunct);
        if vertex.usage.get() == Usage::Unread {
            return Ok(());
        }
        self.nested(|| {
            self.reopen(vertex)?;
            vertex.followers.iter().try_for_each(|follower| {
                let conjunct = conjunct.from(follower.origin);
                self.reopen(follower.vertex)?;
                let added = self.within(follower.vertex, || self.add(follower.vertex, conjunct));
                added.unwrap_or_else(|fault| self.body(follower.vertex).fail(fault));
                self.expand_again(follower.vertex);
                Ok(())
            })?;
            self.expand_again(vertex);
            Ok(())
        })
    }

    /// Makes ready for more content in a vertex that has been read, if that can be done safely.
    fn reopen(&self, vertex: &'a Vertex<'a>) -> Eval<'a, ()> {
        self.epoch.update(|epoch| epoch + 1);
        let is_fixed = |body: &Body<'a>| {
            body.shares.get().is_some() || body.original.get().is_none() && !body.forks.is_empty()
        };
        let has_forked = |body: &Body<'a>| is_fixed(body) && body.phase.get() != Phase::Running;
        if vertex.usage.get() == Usage::Sealed || vertex.body().is_some_and(has_forked) {
            return Err(self.changed_after_use(vertex));
        }
        for body in vertex.containers().filter_map(Vertex::body) {
            body.checked
                .update(|checked| if checked == Checked::Yes { Checked::No } else { checked });
        }
        Ok(())
    }

    /// At once, so that the change reaches the fields that others hold. Any fault stays in the body.
    fn expand_again(&self, vertex: &'a Vertex<'a>) {
        if let Some(body) = vertex.body().filter(|body| body.phase.get() == Phase::Expanded) {
            body.phase.set(Phase::Due);
            let _ = self.expand(vertex);
        }
    }

    pub(super) fn changed_after_use(&self, vertex: &'a Vertex<'a>) -> &'a Fault<'a> {
        self.current.set(vertex);
        self.stop(format_args!("cycle: this changes a value that was needed to get here"))
    }

    /// Whether the vertex can get no more conjuncts.
    pub(super) fn is_settled(&self, vertex: &'a Vertex<'a>) -> bool {
        vertex.containers().skip(1).all(is_at_rest)
    }

    /// Whether it can get no more fields either.
    pub(super) fn is_settled_within(&self, vertex: &'a Vertex<'a>) -> bool {
        vertex.containers().all(is_at_rest)
    }
}

fn is_at_rest(vertex: &Vertex<'_>) -> bool {
    vertex.body().is_none_or(|body| body.unfinished_tasks.get() == 0 && !body.is_exposed.get())
}

impl<'a> Body<'a> {
    fn fail(&self, fault: &'a Fault<'a>) {
        self.fault.set(self.fault.get().or(Some(fault)));
    }

    /// Whether the vertex was needed for its own computation, and has a value by now.
    fn has_outgrown(&self, vertex: &'a Vertex<'a>, fault: &Fault<'a>) -> bool {
        matches!(fault.severity, Severity::Cycle(blocker) if std::ptr::eq(blocker, vertex))
            && (self.scalar.get().is_some() || self.kinds.get().is_composite())
    }
}
