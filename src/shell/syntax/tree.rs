//! Commands, as the parser leaves them.

use super::words::{Arithmetic, Assignment, PatternWord, Word};
use super::{CommandId, Slot};
use std::sync::{Arc, OnceLock};

/// A command, or the head of one, as `BASH_COMMAND` shows it.
pub type Text = Box<[u8]>;

#[repr(u8)]
pub enum Command {
    Simple(Box<Simple>),
    /// Assignments and nothing else.
    Assign {
        assignments: Box<[Assignment]>,
        line: u32,
        text: Text,
    },
    Sequence(Box<[Command]>),
    AndOr(Box<Command>, Box<[(Connector, Command)]>),
    Not(Box<Command>),
    /// Two stages or more.
    Pipeline(Arc<[Command]>),
    /// The stages of a pipeline, or one command of any other kind.
    Background(Box<[Detached]>),
    Timed {
        command: Box<Command>,
        portable: bool,
    },
    Subshell(Box<Command>, Text),
    Redirected {
        command: Box<Command>,
        redirects: Box<[Redirect]>,
        line: u32,
    },
    If {
        branches: Box<[(Command, Command)]>,
        otherwise: Option<Box<Command>>,
    },
    While(Box<While>),
    For(Box<For>),
    Select(Box<For>),
    CountedFor(Box<CountedFor>),
    Case(Box<Case>),
    /// `(( ))`
    Arithmetic {
        expression: Box<Arithmetic>,
        line: u32,
        text: Text,
    },
    /// `[[ ]]`
    Conditional {
        condition: Box<Condition>,
        line: u32,
        text: Text,
    },
    Function(Arc<Function>),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Connector {
    And,
    Or,
}

pub struct Simple {
    pub assignments: Box<[Assignment]>,
    pub words: Box<[Word]>,
    pub redirects: Box<[Redirect]>,
    /// Known when the first word is constant.
    pub name: Option<CommandId>,
    pub shortcut: Shortcut,
    pub text: Text,
    pub line: u32,
}

/// A built-in call that can usually be run without making its arguments into text.
#[derive(Clone, Copy)]
pub enum Shortcut {
    None,
    /// `:`, `true` or `false` alone.
    Status(u8),
    /// `[ A -lt B ]` and the like. The operands are words 1 and 3, and B may be known.
    Compare(Comparison, Option<i64>),
    /// `[ A = B ]` or `[ A != B ]`.
    Equal(bool),
    /// `[ -z A ]` or `[ -n A ]`.
    Empty(bool),
    /// `local` with names and scalar assignments only.
    Local,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Comparison {
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
}

impl Comparison {
    const NAMES: [(&'static [u8; 3], Self); 6] = [
        (b"-eq", Self::Equal),
        (b"-ne", Self::NotEqual),
        (b"-lt", Self::Less),
        (b"-le", Self::LessOrEqual),
        (b"-gt", Self::Greater),
        (b"-ge", Self::GreaterOrEqual),
    ];

    /// The comparison that `test` spells `-eq`, `-lt` and so on.
    pub fn named(operator: &[u8]) -> Option<Self> {
        Self::NAMES.iter().find(|(name, _)| *name == operator).map(|(_, comparison)| *comparison)
    }

    pub fn name(self) -> &'static [u8] {
        Self::NAMES[self as usize].0
    }

    #[inline]
    pub fn holds(self, left: i64, right: i64) -> bool {
        match self {
            Self::Equal => left == right,
            Self::NotEqual => left != right,
            Self::Less => left < right,
            Self::LessOrEqual => left <= right,
            Self::Greater => left > right,
            Self::GreaterOrEqual => left >= right,
        }
    }
}

/// A command that may have to run in another process, which parses it again.
pub struct Detached {
    pub command: Arc<Command>,
    pub source: Excerpt,
}

/// A command's text, with its aliases expanded.
pub struct Excerpt {
    pub text: Box<[u8]>,
    pub line: u32,
    /// Those whose bodies come after the text.
    pub here_documents: Vec<Arc<OnceLock<HereDocument>>>,
}

impl Excerpt {
    /// Text that parses to the same command.
    pub fn script(&self) -> Vec<u8> {
        let mut script = self.text.to_vec();
        for document in self.here_documents.iter().filter_map(|document| document.get()) {
            script.push(b'\n');
            script.extend_from_slice(&document.source);
        }
        script
    }
}

pub struct While {
    pub until: bool,
    pub condition: Command,
    pub body: Command,
}

pub struct For {
    pub variable: Slot,
    pub words: Box<[Word]>,
    pub body: Command,
    pub head: Text,
    pub line: u32,
}

pub struct CountedFor {
    pub start: Arithmetic,
    pub condition: Option<Arithmetic>,
    pub step: Arithmetic,
    /// Of the start, the condition and the step.
    pub texts: [Text; 3],
    pub body: Command,
    pub line: u32,
}

pub struct Case {
    pub subject: Word,
    pub arms: Box<[Arm]>,
    pub head: Text,
    pub line: u32,
}

pub struct Arm {
    pub patterns: Box<[PatternWord]>,
    pub body: Option<Command>,
    pub end: ArmEnd,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ArmEnd {
    /// `;;`
    Stop,
    /// `;&`
    FallThrough,
    /// `;;&`
    KeepTesting,
}

pub struct Function {
    pub name: Box<[u8]>,
    pub id: CommandId,
    /// In a long script it may be empty until the first call.
    pub body: OnceLock<Command>,
    /// Of the body.
    pub source: Excerpt,
}

pub enum Condition {
    All(Box<[Condition]>),
    Any(Box<[Condition]>),
    Not(Box<Condition>),
    /// `-f WORD` and the like, by the operator's letter.
    Unary(u8, Word),
    /// `<`, `>`, `-nt`, `-ot` or `-ef`.
    Binary(Word, Box<[u8]>, Word),
    Compare(Arithmetic, Comparison, Arithmetic),
    Matches(Word, PatternWord),
    Regex(Word, Word),
}

pub fn is_unary_test(operator: &[u8]) -> bool {
    matches!(operator, [b'-', letter] if b"abcdefghknoprstuvwxzGLNORS".contains(letter))
}

pub struct Redirect {
    pub descriptor: Descriptor,
    pub action: Action,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Descriptor {
    Number(u32),
    /// `&>`
    OutputAndError,
    /// `{name}>`: the shell picks a number and stores it here.
    Variable(Slot),
}

pub enum Action {
    Open(Mode, Word),
    /// `<&` or `>&`. Only a bare `>&` may name a file.
    Duplicate {
        source: Word,
        or_file: bool,
    },
    /// Empty until the parser reaches the end of the line.
    HereDocument(Arc<OnceLock<HereDocument>>),
    HereString(Word),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    Read,
    Write,
    Clobber,
    Append,
    ReadWrite,
}

pub struct HereDocument {
    pub body: Word,
    /// The lines as written, with the delimiter.
    pub source: Box<[u8]>,
}
