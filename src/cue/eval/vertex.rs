//! A value under evaluation, and the conjuncts that it is made of.

use std::cell::Cell;
use std::fmt::{self, Display};
use std::iter;

use super::closedness::{Literal, Scope};
use super::disjunction::{Alternative, Fork};
use super::reference::{Follower, Trail};
use super::schedule::Task;
use super::seq::{Queue, Seq};
use super::structure::{Pattern, Promise, Rest};
use super::{Constraint, Fault, Kinds, Value};
use crate::cue::syntax::{Class, Expr, Form, Label, Let, Presence, Term};
use crate::cue::tape::Index;

pub struct Vertex<'a> {
    pub parent: Option<&'a Vertex<'a>>,
    pub role: Role<'a>,
    /// Where its label first stands, or else its expression.
    pub offset: Cell<u32>,
    /// `None` while a comprehension only promises the field.
    pub presence: Cell<Option<Presence>>,
    pub conjuncts: Seq<'a, Conjunct<'a>>,
    /// The comprehensions of its parent that may add to it.
    pub promises: Seq<'a, &'a Promise<'a>>,
    /// The vertices that copied its conjuncts while more could come.
    pub followers: Seq<'a, Follower<'a>>,
    /// How many of its parent's patterns have been tried on it.
    pub patterns_tried: Cell<u32>,
    pub usage: Cell<Usage>,
    /// Its label was computed.
    pub is_dynamic: Cell<bool>,
    /// Plain data never gets one unless something looks inside.
    pub expansion: Cell<Option<&'a Body<'a>>>,
}

#[derive(Clone, Copy)]
pub enum Role<'a> {
    Root,
    Field(Label<'a>),
    Item(u32),
    /// An operand or a `let`. Its parent is the vertex that needs it.
    Inline,
}

/// What depends on a vertex's conjuncts being all there.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Usage {
    Unread,
    /// Its readers will learn of another conjunct, or cannot be wrong for it.
    Read,
    /// Something has acted on its being incomplete.
    Sealed,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Phase {
    /// It has conjuncts or tasks that have not been looked at.
    #[default]
    Due,
    Running,
    /// It has met a disjunction, and its alternatives are being tried.
    Forking,
    Expanded,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Checked {
    #[default]
    No,
    Underway,
    Yes,
}

/// What the conjuncts of a vertex have come to.
#[derive(Default)]
pub struct Body<'a> {
    pub phase: Cell<Phase>,
    pub checked: Cell<Checked>,
    pub conjuncts_added: Cell<u32>,
    pub fault: Cell<Option<&'a Fault<'a>>>,
    /// A conflict that `check` found within it.
    pub deep_fault: Cell<Option<&'a Fault<'a>>>,
    /// The vertex whose value this one is, if its only conjunct is a reference to that.
    pub shares: Cell<Option<&'a Vertex<'a>>>,

    pub kinds: Cell<Kinds>,
    pub scalar: Cell<Option<Value<'a>>>,
    /// Where the conjunct stands that says most about the value.
    pub place: Cell<Option<u32>>,
    pub constraints: Seq<'a, &'a Constraint<'a>>,
    /// Why a constraint cannot be tested yet.
    pub doubt: Cell<Option<&'a Fault<'a>>>,

    /// It has a struct or a list among its conjuncts, and not just their type.
    pub is_composite: Cell<bool>,
    pub fields: Seq<'a, &'a Vertex<'a>>,
    pub patterns: Seq<'a, &'a Pattern<'a>>,
    pub literals: Seq<'a, Literal<'a>>,
    /// A struct of nothing but comprehensions is a struct only if nothing says otherwise.
    pub leans_to_struct: Cell<bool>,
    /// Labels on whose absence something has acted.
    pub missed: Seq<'a, Label<'a>>,
    /// Something has looked for a field that was not there.
    pub was_searched: Cell<bool>,
    pub was_iterated: Cell<bool>,
    pub items: Seq<'a, &'a Vertex<'a>>,
    pub rests: Seq<'a, Rest<'a>>,
    pub has_fixed_length: Cell<bool>,

    /// In the order of their coming, which decides the order of fields.
    pub tasks: Queue<'a, &'a Task<'a>>,
    /// Those of them that go first when a comprehension or dynamic field looks into the vertex.
    pub early: Queue<'a, &'a Task<'a>>,
    /// Those that looked into it while a disjunction was still open.
    pub postponed: Queue<'a, &'a Task<'a>>,
    /// References that would repeat a structure.
    pub recursive: Queue<'a, &'a Task<'a>>,
    pub stalled: Seq<'a, &'a Task<'a>>,
    pub unfinished_tasks: Cell<u32>,
    pub running: Cell<Option<&'a Task<'a>>>,
    /// It follows a vertex that may get more conjuncts.
    pub is_exposed: Cell<bool>,
    /// It has content that no recursive reference brought, which justifies one more level.
    pub is_grounded: Cell<bool>,
    pub followed: Seq<'a, (&'a Vertex<'a>, Option<&'a Scope<'a>>, bool)>,

    /// The disjunctions that it has met and made no choice in, the next one last.
    pub forks: Seq<'a, &'a Fork<'a>>,
    pub forks_in_order: Cell<u32>,
    /// For a candidate: the vertex that it is one alternative of, and its choices still to make.
    pub original: Cell<Option<&'a Vertex<'a>>>,
    pub choices: Cell<&'a [u32]>,
    pub alternatives: Cell<&'a [Alternative<'a>]>,
    /// Another vertex has looked at its fields while it was running.
    pub was_read_early: Cell<bool>,
}

#[derive(Clone, Copy)]
pub struct Conjunct<'a> {
    pub source: Source<'a>,
    pub context: Context<'a>,
}

#[derive(Clone, Copy)]
pub enum Source<'a> {
    Data(Index),
    Term(&'a Term<'a>),
    /// With the offset of the expression that computed it.
    Computed(&'a Computed<'a>, u32),
}

/// A conjunct that is not in the source.
#[derive(Clone, Copy)]
pub enum Computed<'a> {
    Value(Value<'a>),
    List(&'a [Value<'a>]),
    Struct(&'a [(&'a str, Value<'a>)]),
    AnyOf(&'a [Value<'a>]),
    Closed(Value<'a>),
    /// A vertex's regular fields and defaults, without its validators or closedness.
    Snapshot(&'a Vertex<'a>),
}

#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub env: &'a Env<'a>,
    pub origin: &'a Origin<'a>,
}

/// One scope of the source, bound to a value.
pub struct Env<'a> {
    pub outer: Option<&'a Env<'a>>,
    /// The struct, or what the alias or clause stands for.
    pub vertex: &'a Vertex<'a>,
    pub lets: Seq<'a, (&'a Let<'a>, &'a Vertex<'a>)>,
}

/// How a conjunct came to its vertex.
#[derive(Clone, Copy, Default)]
pub struct Origin<'a> {
    pub scope: Option<&'a Scope<'a>>,
    pub trail: Option<&'a Trail<'a>>,
    pub is_recursive: bool,
}

impl<'a> Env<'a> {
    pub fn new(outer: Option<&'a Env<'a>>, vertex: &'a Vertex<'a>) -> Self {
        Self { outer, vertex, lets: Seq::default() }
    }
}

impl<'a> Source<'a> {
    pub fn expr(self) -> Option<Expr<'a>> {
        match self {
            Self::Data(index) => Some(Expr::Data(index)),
            Self::Term(term) => Some(Expr::Term(term)),
            Self::Computed(..) => None,
        }
    }
}

impl<'a> Conjunct<'a> {
    pub fn new(expr: Expr<'a>, context: Context<'a>) -> Self {
        let source = match expr {
            Expr::Data(index) => Source::Data(index),
            Expr::Term(term) => Source::Term(term),
        };
        Self { source, context }
    }

    pub fn from(self, origin: &'a Origin<'a>) -> Self {
        Self { context: Context { origin, ..self.context }, ..self }
    }
}

impl<'a> Vertex<'a> {
    pub fn new(parent: Option<&'a Vertex<'a>>, role: Role<'a>, offset: u32) -> Self {
        Self {
            parent,
            role,
            offset: Cell::new(offset),
            presence: Cell::new(Some(Presence::Given)),
            conjuncts: Seq::default(),
            promises: Seq::default(),
            followers: Seq::default(),
            patterns_tried: Cell::new(0),
            usage: Cell::new(Usage::Unread),
            is_dynamic: Cell::new(false),
            expansion: Cell::new(None),
        }
    }

    pub fn body(&self) -> Option<&'a Body<'a>> {
        self.expansion.get()
    }

    pub fn place(&self) -> u32 {
        self.body().and_then(|body| body.place.get()).unwrap_or(self.offset.get())
    }

    pub fn label(&self) -> Option<Label<'a>> {
        if let Role::Field(label) = self.role { Some(label) } else { None }
    }

    /// The name of a field that is not hidden and no definition.
    pub fn regular_name(&self) -> Option<&'a str> {
        self.label().filter(|label| label.class == Class::Regular).map(|label| label.name)
    }

    pub fn is_given(&self) -> bool {
        self.presence.get() == Some(Presence::Given)
    }

    pub fn is_given_or_required(&self) -> bool {
        matches!(self.presence.get(), Some(Presence::Given | Presence::Required))
    }

    pub fn is_inline(&self) -> bool {
        matches!(self.role, Role::Inline)
    }

    /// Itself, and what it is within.
    pub fn lineage(&'a self) -> impl Iterator<Item = &'a Self> {
        iter::successors(Some(self), |vertex| vertex.parent)
    }

    /// Itself, and the values of which it is a part.
    pub fn containers(&'a self) -> impl Iterator<Item = &'a Self> {
        iter::successors(Some(self), |vertex| vertex.parent.filter(|_| !vertex.is_inline()))
    }

    /// Whether it is that vertex, or a candidate for it.
    pub fn stands_for(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
            || self.body().and_then(|body| body.original.get()).is_some_and(|v| v.stands_for(other))
    }

    /// Whether its only conjunct names another value.
    pub fn is_alias(&self) -> bool {
        self.conjuncts.len() == 1
            && self.conjuncts.iter().all(|conjunct| match conjunct.source {
                Source::Term(term) => matches!(
                    term.form,
                    Form::Reference(..) | Form::Select(..) | Form::Index(..) | Form::Call(..)
                ),
                Source::Computed(computed, _) => matches!(computed, Computed::Value(_)),
                Source::Data(_) => false,
            })
    }

    /// The plain data that is its only conjunct. Its patterns must have been applied.
    pub fn plain(&self) -> Option<Index> {
        match self.conjuncts.get(0)?.source {
            Source::Data(index) if self.conjuncts.len() == 1 => Some(index),
            _ => None,
        }
    }
}

/// For messages: what is known of it so far.
impl Display for Vertex<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some(body) = self.body() else { return out.write_str("_") };
        let kinds = body.kinds.get();
        let alternatives = body.alternatives.get();
        let (parts, separator): (Vec<_>, _) = match body.scalar.get() {
            _ if !alternatives.is_empty() => {
                (alternatives.iter().take(8).map(|one| one.vertex.to_string()).collect(), " | ")
            }
            Some(scalar) => return scalar.fmt(out),
            None => {
                let is_implied = body.constraints.iter().any(|one| one.kinds == kinds);
                let kinds = (!is_implied || kinds.is_composite()).then_some(Value::Type(kinds));
                let parts = kinds.into_iter().chain(body.constraints.iter().map(Value::Constraint));
                (parts.take(8).map(|part| part.to_string()).collect(), " & ")
            }
        };
        out.write_str(&parts.join(separator))
    }
}
