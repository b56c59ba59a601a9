//! Why a value is missing, and how that is told to the user.

use std::fmt::{Arguments, Write};

use super::vertex::{Phase, Role, Usage};
use super::{Evaluator, Value, Vertex};
use crate::cue::syntax::{Class, Label};
use crate::cue::{Refusal, quote, refusal};
use crate::error::Error;

pub type Eval<'a, T> = Result<T, &'a Fault<'a>>;

#[derive(Clone, Copy)]
pub struct Fault<'a> {
    pub severity: Severity<'a>,
    pub(super) detail: Detail<'a>,
    pub(super) vertex: &'a Vertex<'a>,
    pub(super) offset: u32,
    epoch: u32,
    /// Where the reference stands that made an incomplete value part of the result.
    needed_at: Option<u32>,
}

#[derive(Clone, Copy)]
pub enum Severity<'a> {
    /// No further conjunct could mend it.
    Conflict,
    /// More conjuncts could, so it is allowed in a definition or a hidden field.
    Incomplete(Lack<'a>),
    /// The value is needed for its own computation, at least in the order that we tried.
    Cycle(&'a Vertex<'a>),
}

/// What an incomplete value waits for.
#[derive(Clone, Copy)]
pub enum Lack<'a> {
    Unknown,
    /// `cue` might find a value where we do not, so nothing may be concluded from the lack.
    Uncertain,
    Value(&'a Vertex<'a>),
    Field(&'a Vertex<'a>, Label<'a>),
}

/// Most faults only rule out an alternative, so the commonest are put in words when shown.
#[derive(Clone, Copy)]
pub(super) enum Detail<'a> {
    Text(&'a str),
    /// The message of `error(…)`.
    Custom(&'a str),
    Clash {
        known: Value<'a>,
        known_at: u32,
        added: Value<'a>,
    },
    Endless,
    NoField(&'a Vertex<'a>, Label<'a>),
    NotAllowed(&'a Vertex<'a>, Label<'a>),
    NoAlternative(&'a [&'a Fault<'a>]),
}

impl Fault<'_> {
    pub fn is_conflict(&self) -> bool {
        matches!(self.severity, Severity::Conflict)
    }

    pub fn is_cycle(&self) -> bool {
        matches!(self.severity, Severity::Cycle(_))
    }
}

impl<'a> Evaluator<'a> {
    pub(super) fn fault(&self, severity: Severity<'a>, detail: Detail<'a>) -> &'a Fault<'a> {
        let vertex = self.current.get();
        let offset = self.offset.get();
        let epoch = self.epoch.get();
        self.alloc(Fault { severity, detail, vertex, offset, epoch, needed_at: None })
    }

    #[inline(never)]
    pub fn described(&self, severity: Severity<'a>, message: Arguments<'_>) -> &'a Fault<'a> {
        self.fault(severity, Detail::Text(self.arena.alloc_str(&message.to_string())))
    }

    pub fn conflict(&self, message: Arguments<'_>) -> &'a Fault<'a> {
        self.described(Severity::Conflict, message)
    }

    pub fn incomplete(&self, message: Arguments<'_>) -> &'a Fault<'a> {
        self.described(Severity::Incomplete(Lack::Unknown), message)
    }

    /// The same fault, for a place where the language does not say that it must be one.
    pub fn uncertain(&self, fault: &'a Fault<'a>) -> &'a Fault<'a> {
        match fault.severity {
            Severity::Incomplete(_) => {
                self.alloc(Fault { severity: Severity::Incomplete(Lack::Uncertain), ..*fault })
            }
            _ => fault,
        }
    }

    pub(super) fn needed_here(&self, fault: &'a Fault<'a>) -> &'a Fault<'a> {
        if fault.is_conflict() {
            return fault;
        }
        self.alloc(Fault { needed_at: Some(self.offset.get()), ..*fault })
    }

    pub fn custom_error(&self, message: &'a str) -> &'a Fault<'a> {
        self.fault(Severity::Conflict, Detail::Custom(message))
    }

    pub(super) fn cycle(&self, vertex: &'a Vertex<'a>) -> &'a Fault<'a> {
        self.fault(Severity::Cycle(vertex), Detail::Text("the value depends on itself"))
    }

    pub(super) fn structural_cycle(&self) -> &'a Fault<'a> {
        self.fault(Severity::Conflict, Detail::Endless)
    }

    /// Ends the evaluation, at a limit or where we cannot be sure of the value.
    #[cold]
    pub fn stop(&self, message: Arguments<'_>) -> &'a Fault<'a> {
        self.stopped.get().unwrap_or_else(|| self.stop_at(self.conflict(message)))
    }

    pub(super) fn stop_at(&self, fault: &Fault<'a>) -> &'a Fault<'a> {
        let fatal = || self.alloc(Fault { severity: Severity::Conflict, ..*fault });
        let fault = self.stopped.get().unwrap_or_else(fatal);
        self.stopped.set(Some(fault));
        fault
    }

    /// Whether what failed so could now succeed.
    pub(super) fn is_outdated(&self, fault: &Fault<'a>) -> bool {
        match fault.severity {
            Severity::Conflict => false,
            _ if fault.epoch != self.epoch.get() => true,
            Severity::Incomplete(_) => false,
            Severity::Cycle(blocker) => {
                blocker.body().is_some_and(|body| body.phase.get() == Phase::Expanded)
            }
        }
    }

    /// Records that a result rests on this fault, so that we notice if it is mended later.
    pub fn rely_on(&self, fault: &Fault<'a>) {
        match fault.severity {
            Severity::Incomplete(Lack::Uncertain) => drop(self.stop_at(fault)),
            Severity::Incomplete(Lack::Value(vertex)) => vertex.usage.set(Usage::Sealed),
            Severity::Incomplete(Lack::Field(vertex, label)) if !self.is_settled_within(vertex) => {
                self.body(vertex).missed.push(self.arena, label);
            }
            _ => {}
        }
    }

    pub(super) fn refusal(&self, fault: &Fault<'a>) -> Box<Refusal> {
        let fault = most_telling(fault);
        let path = path(fault.vertex);
        let separator = if path.is_empty() { "" } else { ": " };
        let error = Error::new(format!("{path}{separator}{}", explanation(fault)));
        let error = match fault.needed_at {
            Some(offset) => error.hint(format!("line {} uses it as it is", self.line(offset))),
            None => error,
        };
        let error = match fault.detail {
            Detail::Clash { known_at, .. } if self.line(known_at) != self.line(fault.offset) => {
                error.hint(format!("the other value is on line {}", self.line(known_at)))
            }
            Detail::NoField(within, label) | Detail::NotAllowed(within, label) => {
                let fields = self.body(within).fields.iter().filter_map(Vertex::label);
                error.suggest(label.name, fields.filter(|&other| other != label).map(|l| l.name))
            }
            _ => error,
        };
        refusal(fault.offset as usize, error)
    }

    fn line(&self, offset: u32) -> usize {
        memchr::memchr_iter(b'\n', &self.source.as_bytes()[..offset as usize]).count() + 1
    }
}

/// Of the reasons why each alternative failed, the one that was surely meant: a custom message,
/// or the only alternative that got as far as its fields.
fn most_telling<'f, 'a>(mut fault: &'f Fault<'a>) -> &'f Fault<'a> {
    while let Detail::NoAlternative(reasons) = fault.detail {
        let custom = reasons.iter().find(|reason| matches!(reason.detail, Detail::Custom(_)));
        let depth = |fault: &Fault<'a>| fault.vertex.lineage().count();
        let mut deeper = reasons.iter().filter(|reason| depth(reason) > depth(fault));
        match (custom, deeper.next(), deeper.next(), reasons) {
            (Some(reason), ..) | (_, Some(reason), None, _) | (.., [reason]) => fault = reason,
            _ => break,
        }
    }
    fault
}

fn explanation(fault: &Fault<'_>) -> String {
    match fault.detail {
        Detail::Text(text) | Detail::Custom(text) => text.into(),
        Detail::Clash { known, added, .. } if known.kinds().overlaps(added.kinds()) => {
            format!("conflicting values {known} and {added}")
        }
        Detail::Clash { known, added, .. } => format!(
            "conflicting values {known} and {added} (types {} and {})",
            known.kinds(),
            added.kinds()
        ),
        Detail::Endless => "structural cycle: the value would contain itself without end".into(),
        Detail::NoField(_, label) => format!("there is no field `{}`", label.name),
        Detail::NotAllowed(..) => "field not allowed: the struct is closed".into(),
        Detail::NoAlternative(reasons) => {
            let outer = path(fault.vertex);
            let mut told: Vec<_> = reasons
                .iter()
                .take(6)
                .map(|&reason| {
                    let reason = most_telling(reason);
                    let text = match reason.detail {
                        Detail::NoAlternative(_) => "no alternative fits".into(),
                        _ => explanation(reason),
                    };
                    let path = path(reason.vertex);
                    match path.strip_prefix(&outer).unwrap_or(&path).trim_start_matches('.') {
                        "" => text,
                        inner => format!("{inner}: {text}"),
                    }
                })
                .collect();
            told.dedup();
            format!("no alternative fits: {}", told.join("; "))
        }
    }
}

/// As `cmds[0].name`, to the nearest vertex that has such a path.
fn path<'a>(vertex: &'a Vertex<'a>) -> String {
    const LONGEST: usize = 20;
    let lineage: Vec<_> = vertex.lineage().collect();
    let mut path = String::new();
    for (count, vertex) in lineage.iter().rev().enumerate() {
        let dot = if path.is_empty() { "" } else { "." };
        let _ = match vertex.role {
            _ if count > LONGEST => return path + "…",
            Role::Root => Ok(()),
            Role::Inline => break,
            Role::Item(index) => write!(path, "[{index}]"),
            Role::Field(Label { name, class }) => {
                let is_bare = name.starts_with(char::is_alphabetic)
                    && name.chars().all(|letter| letter.is_alphanumeric() || letter == '_');
                let name = if is_bare || class != Class::Regular { name } else { &quote(name) };
                write!(path, "{dot}{name}")
            }
        };
    }
    path
}
