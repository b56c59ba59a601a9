//! A parsed program.

use super::array::Names;
use super::pattern::Pattern;
use super::value::Value;

/// A place among the machine's values: globals and constants, then locals and intermediates.
pub type Register = u32;
/// A place in [`Tree::variables`].
pub type VariableId = usize;

/// The built-in variables. The register of each is also its [`VariableId`].
pub mod special {
    use super::{Register, Value, VariableId};

    pub const NAMES: [&str; 17] = [
        "NF", "FS", "RS", "OFS", "CONVFMT", "OFMT", "ORS", "SUBSEP", "NR", "FNR", "FILENAME",
        "RSTART", "RLENGTH", "RT", "ARGC", "ARGV", "ENVIRON",
    ];
    pub const NF: Register = 0;
    pub const FS: Register = 1;
    pub const RS: Register = 2;
    pub const OFS: Register = 3;
    pub const CONVFMT: Register = 4;
    pub const OFMT: Register = 5;
    pub const ORS: Register = 6;
    pub const SUBSEP: Register = 7;
    pub const NR: Register = 8;
    pub const FNR: Register = 9;
    pub const FILENAME: Register = 10;
    pub const RSTART: Register = 11;
    pub const RLENGTH: Register = 12;
    pub const RT: Register = 13;
    pub const ARGC: Register = 14;
    pub const ARGV: Register = 15;
    pub const ENVIRON: Register = 16;

    /// The constants that the compiler needs follow the variables.
    pub const UNSET: Register = 17;
    pub const FALSE: Register = 18;
    pub const TRUE: Register = 19;

    pub fn named(name: &[u8]) -> Option<VariableId> {
        NAMES.iter().position(|known| known.as_bytes() == name)
    }

    pub fn first_value(register: Register) -> Value {
        match register {
            FS | OFS => Value::string(b" "),
            RS | ORS => Value::string(b"\n"),
            CONVFMT | OFMT => Value::string(b"%.6g"),
            SUBSEP => Value::string(b"\x1c"),
            FILENAME | RT => Value::string(b""),
            NR | FNR | RSTART | RLENGTH | FALSE => Value::Number(0.0),
            TRUE => Value::Number(1.0),
            _ => Value::Unset,
        }
    }

    /// Whether the machine must hear of an assignment.
    pub fn is_setting(register: Register) -> bool {
        register <= OFMT
    }
}

#[derive(Default)]
pub struct Tree<'s> {
    pub begin: Vec<Statement>,
    /// Each rule is an `if`.
    pub rules: Vec<Statement>,
    pub end: Vec<Statement>,
    pub functions: Vec<Function<'s>>,
    pub variables: Vec<Variable<'s>>,
    /// The [`VariableId`] of each global that the program names.
    pub globals: Names,
    /// The first values of the globals and constants.
    pub statics: Vec<Value>,
}

pub struct Variable<'s> {
    pub name: &'s [u8],
    pub home: Home,
    /// None while it is only passed to functions.
    pub kind: Option<Kind>,
}

#[derive(Clone, Copy)]
pub enum Home {
    Global(Register),
    /// Counted from the function's first parameter.
    Local(u32),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Scalar,
    Array,
}

pub struct Function<'s> {
    pub name: &'s [u8],
    pub parameters: std::ops::Range<VariableId>,
    /// None while it has only been called.
    pub body: Option<Statement>,
}

pub struct Statement {
    pub offset: usize,
    pub action: Action,
}

pub enum Action {
    Evaluate(Expression),
    Block(Vec<Statement>),
    /// The first branch whose condition holds, or else the last part.
    If(Vec<(Expression, Statement)>, Option<Box<Statement>>),
    Loop {
        tests_first: bool,
        condition: Option<Expression>,
        step: Option<Box<Statement>>,
        body: Box<Statement>,
    },
    ForIn {
        key: VariableId,
        array: VariableId,
        body: Box<Statement>,
    },
    Print {
        is_formatted: bool,
        items: Vec<Expression>,
        redirection: Option<(Writing, Expression)>,
    },
    Delete(VariableId, Option<Expression>),
    Break,
    Continue,
    Next {
        skips_file: bool,
    },
    Exit(Option<Expression>),
    Return(Option<Expression>),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Writing {
    Replace,
    Append,
    Command,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Reading {
    File,
    Command,
}

pub enum Lvalue {
    Variable(VariableId),
    Field(Box<Expression>),
    Element(VariableId, Box<Expression>),
}

pub enum Expression {
    Constant(Register),
    /// Outside the places that take a pattern, it is matched against `$0`.
    Pattern(Pattern),
    Lvalue(Lvalue),
    Assign(Lvalue, Option<Operator>, Box<Expression>),
    /// `x++` or `x--`, with the constant that it adds.
    Step(Lvalue, Register),
    /// From left to right. A list keeps the tree shallow.
    Arithmetic(Box<Expression>, Vec<(Operator, Expression)>),
    Concatenate(Vec<Expression>),
    Compare(Comparison, Box<[Expression; 2]>),
    Match(Box<[Expression; 2]>),
    In(Box<Expression>, VariableId),
    Not(Box<Expression>),
    All(Vec<Expression>),
    Any(Vec<Expression>),
    Conditional(Box<[Expression; 3]>),
    /// The pattern `first, last`, with the register that says whether it is open.
    Range(Register, Box<[Expression; 2]>),
    Call(usize, Vec<Expression>),
    Builtin(Builtin, Vec<Expression>),
    Getline {
        source: Option<(Reading, Box<Expression>)>,
        into: Option<Lvalue>,
    },
}

#[derive(Clone, Copy, PartialEq)]
pub enum Operator {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    Power,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Comparison {
    Less,
    AtMost,
    Equal,
    Unequal,
    AtLeast,
    Greater,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Builtin {
    Atan2,
    Close,
    Cos,
    Exp,
    Fflush,
    Gensub,
    Gsub,
    Index,
    Int,
    Length,
    Log,
    Match,
    Mktime,
    Rand,
    Sin,
    Split,
    Sprintf,
    Sqrt,
    Srand,
    Strftime,
    Sub,
    Substr,
    System,
    Systime,
    Tolower,
    Toupper,
}

impl Builtin {
    /// The function of this name, and the least and the most arguments that it takes.
    pub fn named(name: &[u8]) -> Option<(Self, usize, usize)> {
        Some(match name {
            b"atan2" => (Self::Atan2, 2, 2),
            b"close" => (Self::Close, 1, 1),
            b"cos" => (Self::Cos, 1, 1),
            b"exp" => (Self::Exp, 1, 1),
            b"fflush" => (Self::Fflush, 0, 1),
            b"gensub" => (Self::Gensub, 3, 4),
            b"gsub" => (Self::Gsub, 2, 3),
            b"index" => (Self::Index, 2, 2),
            b"int" => (Self::Int, 1, 1),
            b"length" => (Self::Length, 0, 1),
            b"log" => (Self::Log, 1, 1),
            b"match" => (Self::Match, 2, 3),
            b"mktime" => (Self::Mktime, 1, 2),
            b"rand" => (Self::Rand, 0, 0),
            b"sin" => (Self::Sin, 1, 1),
            b"split" => (Self::Split, 2, 3),
            b"sprintf" => (Self::Sprintf, 1, usize::MAX),
            b"sqrt" => (Self::Sqrt, 1, 1),
            b"srand" => (Self::Srand, 0, 1),
            b"strftime" => (Self::Strftime, 0, 3),
            b"sub" => (Self::Sub, 2, 3),
            b"substr" => (Self::Substr, 2, 3),
            b"system" => (Self::System, 1, 1),
            b"systime" => (Self::Systime, 0, 0),
            b"tolower" => (Self::Tolower, 1, 1),
            b"toupper" => (Self::Toupper, 1, 1),
            _ => return None,
        })
    }

    /// Whether POSIX leaves its name free for a program's own use.
    pub fn is_extension(self) -> bool {
        matches!(self, Self::Gensub | Self::Mktime | Self::Strftime | Self::Systime)
    }
}

impl Expression {
    /// Whether evaluating it may change a variable or a field.
    pub fn has_effects(&self) -> bool {
        let any = |list: &[Self]| list.iter().any(Self::has_effects);
        match self {
            Self::Constant(_) | Self::Pattern(_) | Self::Lvalue(Lvalue::Variable(_)) => false,
            Self::Assign(..) | Self::Step(..) | Self::Call(..) | Self::Getline { .. } => true,
            Self::Builtin(Builtin::Sub | Builtin::Gsub | Builtin::Match, _) | Self::Range(..) => {
                true
            }
            Self::Lvalue(Lvalue::Field(inner) | Lvalue::Element(_, inner))
            | Self::In(inner, _)
            | Self::Not(inner) => inner.has_effects(),
            Self::Arithmetic(first, rest) => {
                first.has_effects() || rest.iter().any(|(_, operand)| operand.has_effects())
            }
            Self::Concatenate(list)
            | Self::All(list)
            | Self::Any(list)
            | Self::Builtin(_, list) => any(list),
            Self::Compare(_, pair) | Self::Match(pair) => any(&pair[..]),
            Self::Conditional(parts) => any(&parts[..]),
        }
    }
}
