//! A compiled script.

use crate::utilities::regex::Regex;

#[derive(Default)]
pub struct Script {
    pub commands: Vec<Command>,
    pub regexes: Vec<Regex>,
    /// The paths of `w` and `W`, and those of `R`.
    pub written: Vec<Vec<u8>>,
    pub read: Vec<Vec<u8>>,
    pub is_quiet: bool,
    pub is_unbuffered: bool,
    pub line_width: usize,
    pub utf8: bool,
    pub end: u8,
    pub dialect: Dialect,
    /// It may name no file and run no command.
    pub is_sandboxed: bool,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Dialect {
    #[default]
    Gnu,
    /// `POSIXLY_CORRECT`: GNU's extensions, as far as they do not contradict POSIX.
    Correct,
    Posix,
}

pub struct Command {
    pub address: Option<Address>,
    pub until: Option<Address>,
    pub is_negated: bool,
    pub action: Action,
}

/// An index of [`Script::regexes`]. An empty expression stands for the last one used.
pub type RegexId = Option<usize>;

#[derive(Clone, Copy, PartialEq)]
pub enum Address {
    Line(u64),
    Last,
    Every {
        first: u64,
        step: u64,
    },
    Regex(RegexId),
    /// `+N`.
    Further(u64),
    /// `~N`.
    Multiple(u64),
}

pub enum Action {
    /// `{`, and the command after its `}`.
    Block(usize),
    /// `b`, or `t` and `T`, which ask whether a substitution was made.
    Branch {
        target: usize,
        if_replaced: Option<bool>,
    },
    Append(Vec<u8>),
    Insert(Vec<u8>),
    Change(Vec<u8>),
    ReadFile(Vec<u8>),
    /// `0r`.
    PrependFile(Vec<u8>),
    /// `e`. Without a command, it runs the pattern space.
    Execute(Vec<u8>),
    ReadLine(usize),
    Write {
        file: usize,
        only_first_line: bool,
    },
    List(Option<usize>),
    Quit {
        status: u8,
        prints: bool,
    },
    Substitute(Substitution),
    Translate(Translation),
    /// A command without arguments, by its letter.
    Plain(u8),
}

#[derive(Default)]
pub struct Substitution {
    pub regex: RegexId,
    pub replacement: Vec<Part>,
    /// Which match is the first to be replaced, counted from 1.
    pub occurrence: u64,
    pub is_global: bool,
    pub prints: bool,
    /// The flag `e`, and whether a `p` follows it.
    pub executes: Option<bool>,
    pub file: Option<usize>,
}

pub enum Part {
    Text(Vec<u8>),
    /// Group 0 is the whole match.
    Group(usize),
    /// `\U`, `\L`, `\E`, `\u` or `\l`, by its letter.
    Case(u8),
}

pub enum Translation {
    Bytes(Box<[u8; 256]>),
    Characters(Vec<(Vec<u8>, Vec<u8>)>),
}

impl Substitution {
    pub fn needs_streams(&self) -> bool {
        self.file.is_some() || self.executes.is_some()
    }
}

impl Script {
    /// Whether what it makes of a line hangs on that line alone, and on no loop.
    pub fn is_stateless(&self) -> bool {
        let is_known = |regex: RegexId| regex.is_some() || self.regexes.len() == 1;
        self.commands.iter().enumerate().all(|(index, command)| {
            let looks_at_line =
                |address| matches!(address, Address::Regex(regex) if is_known(regex));
            command.until.is_none()
                && command.address.is_none_or(looks_at_line)
                && match &command.action {
                    Action::Substitute(substitution) => {
                        !substitution.needs_streams() && is_known(substitution.regex)
                    }
                    Action::Branch { target, .. } => *target > index,
                    Action::Plain(letter) => b"dpPz".contains(letter),
                    Action::Block(_)
                    | Action::Insert(_)
                    | Action::Change(_)
                    | Action::Translate(_) => true,
                    _ => false,
                }
        })
    }

    /// Of a stateless script, the expressions of which a line must match one to be touched.
    pub fn gates(&self) -> Option<Vec<usize>> {
        let mut gates = Vec::new();
        let mut index = 0;
        while let Some(command) = self.commands.get(index) {
            gates.push(match (command.address, &command.action) {
                (Some(Address::Regex(regex)), _) if !command.is_negated => regex?,
                (None, Action::Substitute(substitution)) => substitution.regex?,
                _ => return None,
            });
            index = if let Action::Block(after) = command.action { after } else { index + 1 };
        }
        Some(gates)
    }
}
