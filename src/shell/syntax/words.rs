//! Words, as the parser leaves them.

use super::Slot;
use super::arithmetic::Expression;
use super::tree::{Command, Detached};
use crate::shell::pattern::{Extent, Pattern};
use std::sync::{Arc, OnceLock};

#[derive(Default)]
pub struct Word {
    pub parts: Box<[Part]>,
    pub shape: Shape,
}

/// How much work a word needs.
#[derive(Default)]
#[repr(u8)]
pub enum Shape {
    /// Always this one field.
    Constant(Box<[u8]>),
    /// One field, with nothing to split or glob.
    Single,
    /// Any number of fields.
    #[default]
    General,
    /// It has a [`Part::Choice`] or a [`Part::Range`], and is otherwise these parts.
    Braced(Box<[Part]>),
    /// An argument of `local`, `export` and their kin.
    Assignment(Box<Assignment>),
}

impl Word {
    pub fn constant(&self) -> Option<&[u8]> {
        if let Shape::Constant(text) = &self.shape { Some(text) } else { None }
    }

    /// Its text, if it has neither quotes nor expansions.
    pub fn unquoted(&self) -> Option<&[u8]> {
        if let [Part::Literal(text)] = &*self.parts { Some(text) } else { None }
    }
}

#[derive(Clone)]
#[repr(u8)]
pub enum Part {
    Literal(Box<[u8]>),
    Quoted(Box<[u8]>),
    /// `~` and the name after it.
    Tilde(Box<[u8]>),
    /// The same in an argument such as `PREFIX=~/x`, where only bash expands it.
    ArgumentTilde(Box<[u8]>),
    Variable {
        slot: Slot,
        quoted: bool,
    },
    /// `$1` and up.
    Positional {
        number: usize,
        quoted: bool,
    },
    Parameter {
        parameter: Arc<Parameter>,
        quoted: bool,
    },
    Command {
        command: Arc<Command>,
        quoted: bool,
    },
    Arithmetic {
        expression: Arc<Arithmetic>,
        quoted: bool,
    },
    /// `<( )`, or `>( )` if the command reads.
    Process {
        command: Arc<Detached>,
        reads: bool,
    },
    /// `{a,b}`
    Choice(Arc<[Vec<Part>]>),
    /// `{1..9}`
    Range(Arc<Range>),
    /// A `${…}` that means nothing, which is an error only once it is expanded.
    Invalid(Box<[u8]>),
}

impl Part {
    /// Expanding it changes nothing and never waits.
    pub fn is_pure(&self) -> bool {
        match self {
            Self::Parameter { parameter, .. } => {
                !matches!(parameter.name, Name::Element(..))
                    && !parameter.indirect
                    && matches!(parameter.operation, Operation::None | Operation::Length)
            }
            Self::Arithmetic { expression, .. } => expression.is_pure,
            Self::Command { .. } | Self::Process { .. } | Self::Invalid(_) => false,
            _ => true,
        }
    }
}

pub struct Range {
    pub first: i64,
    pub step: i64,
    pub count: u64,
    /// Numbers are padded with zeros to this width. `None` for letters.
    pub width: Option<usize>,
}

pub struct Parameter {
    pub name: Name,
    /// `${!name}`: the value names the parameter that is meant.
    pub indirect: bool,
    pub operation: Operation,
}

pub enum Name {
    Variable(Slot),
    Element(Slot, Arithmetic),
    Positional(usize),
    /// One of `# ? - $ ! 0`.
    Special(u8),
    /// Written with `@`, or with `*` if `joined`.
    List {
        list: List,
        joined: bool,
    },
}

pub enum List {
    Arguments,
    Elements(Slot),
    Keys(Slot),
    /// The names of the variables that begin so.
    Names(Box<[u8]>),
}

pub enum Operation {
    None,
    Length,
    /// `-`, `=`, `?` or `+`. With a colon, empty counts as unset.
    Fallback {
        operator: u8,
        colon: bool,
        word: Word,
    },
    Trim {
        suffix: bool,
        extent: Extent,
        pattern: PatternWord,
    },
    Replace {
        place: Occurrence,
        pattern: PatternWord,
        replacement: Word,
    },
    Slice {
        offset: Arithmetic,
        length: Option<Arithmetic>,
    },
    Case {
        upper: bool,
        all: bool,
        pattern: PatternWord,
    },
    /// `@Q` and the like.
    Transform(u8),
}

/// Which matches a replacement acts on.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Occurrence {
    First,
    All,
    Start,
    End,
}

pub struct PatternWord {
    pub word: Word,
    /// Present if the word has no expansions, and filled at its first use.
    pub compiled: Option<OnceLock<Pattern>>,
    /// `@(…)` and its kin are operators in it, whether or not `extglob` is on.
    pub has_groups: bool,
}

impl PatternWord {
    pub fn new(word: Word) -> Self {
        let fixed =
            word.parts.iter().all(|part| matches!(part, Part::Literal(_) | Part::Quoted(_)));
        Self { word, compiled: fixed.then(OnceLock::new), has_groups: false }
    }

    /// For `[[ ]]`, and for `case` where a parenthesis could mean nothing else.
    pub fn extended(word: Word, always: bool) -> Self {
        let written = |part: &Part| matches!(part, Part::Literal(text) if text.contains(&b'('));
        Self { has_groups: always || word.parts.iter().any(written), ..Self::new(word) }
    }
}

/// An arithmetic expression, or a subscript, whose text may hold expansions.
pub struct Arithmetic {
    pub word: Word,
    /// The meaning of the text as long as each expansion gives an integer.
    pub compiled: Option<Expression>,
    /// How many expansions it has.
    pub holes: usize,
    /// Evaluating it changes nothing.
    pub is_pure: bool,
}

pub struct Assignment {
    pub name: Box<[u8]>,
    pub slot: Slot,
    pub subscript: Option<Box<Arithmetic>>,
    pub append: bool,
    pub value: Assigned,
}

pub enum Assigned {
    /// A bare name after `local`.
    Nothing,
    Scalar(Word),
    Array(Box<[Element]>),
}

/// One entry of `name=( … )`.
pub enum Element {
    Words(Word),
    Keyed { key: Word, append: bool, value: Word },
}
