//! The rows that describe the command line. The parser, help, the man page and completion all
//! read them.

use super::arguments::Arguments;
use crate::error::Result;

/// What a flag or an operand takes, with its name in help.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Takes<'a> {
    /// For a flag: it is a switch, and takes `true` or `false` only after `=`.
    Nothing,
    Text(&'a str),
    File(&'a str),
    Directory(&'a str),
    OneOf(&'a str, &'a [&'a str]),
    /// As `OneOf`, but other values pass too.
    Usually(&'a str, &'a [&'a str]),
}

impl<'a> Takes<'a> {
    pub fn placeholder(self) -> Option<&'a str> {
        match self {
            Self::Nothing => None,
            Self::Text(name) | Self::File(name) | Self::Directory(name) => Some(name),
            Self::OneOf(name, _) | Self::Usually(name, _) => Some(name),
        }
    }
}

#[derive(Debug, Clone, Copy)]
pub struct Flag<'a> {
    pub long: &'a str,
    pub short: Option<char>,
    pub takes: Takes<'a>,
    pub help: &'a str,
}

impl<'a> Flag<'a> {
    pub const fn new(long: &'a str, takes: Takes<'a>, help: &'a str) -> Self {
        Self { long, short: None, takes, help }
    }

    pub const fn switch(long: &'a str, help: &'a str) -> Self {
        Self::new(long, Takes::Nothing, help)
    }

    pub const fn short(self, letter: char) -> Self {
        Self { short: Some(letter), ..self }
    }
}

#[derive(Clone, Copy)]
pub enum Action {
    /// Only leads to these. Alone it prints its help.
    Group(&'static [Subcommand]),
    /// Gets its flags and operands parsed, and gives the exit status.
    Run(fn(&Arguments) -> Result<u8>),
    /// Gets every word after its name as an operand, untouched.
    Raw(fn(&Arguments) -> Result<u8>),
}

#[derive(Clone, Copy)]
pub struct Subcommand {
    pub name: &'static str,
    pub alias: Option<&'static str>,
    /// One line. With none, the subcommand is not listed.
    pub about: &'static str,
    /// As in a usage line: `FILE`, `[FILE]`, `[TEXT...]`. The parser checks their number by it.
    pub operands: Takes<'static>,
    pub flags: &'static [Flag<'static>],
    pub action: Action,
}

impl Subcommand {
    pub const fn new(name: &'static str, about: &'static str, action: Action) -> Self {
        Self { name, alias: None, about, operands: Takes::Nothing, flags: &[], action }
    }

    pub const fn alias(self, alias: &'static str) -> Self {
        Self { alias: Some(alias), ..self }
    }

    pub const fn operands(self, operands: Takes<'static>) -> Self {
        Self { operands, ..self }
    }

    pub const fn flags(self, flags: &'static [Flag<'static>]) -> Self {
        Self { flags, ..self }
    }

    /// The children that help lists.
    pub fn listed_children(&self) -> impl Iterator<Item = &'static Self> + use<> {
        self.children().iter().filter(|child| !child.about.is_empty())
    }

    pub fn child(&self, name: &str) -> Option<&'static Self> {
        self.children().iter().find(|child| child.name == name || child.alias == Some(name))
    }

    fn children(&self) -> &'static [Self] {
        if let Action::Group(children) = self.action { children } else { &[] }
    }
}

/// Accepted anywhere.
pub const GLOBAL_FLAGS: &[Flag<'static>] = &[
    Flag::switch("ivk-verbose", "Say more about what happens").short('v'),
    Flag::new("ivk-config", Takes::File("FILE"), "Read this configuration instead of the user's")
        .short('c'),
    Flag::new(
        "ivk-engine",
        Takes::Text("ENGINE"),
        "Run containers on this engine: docker, podman or an address",
    ),
    Flag::new("ivk-dir", Takes::Directory("DIR"), "Start in this directory"),
    Flag::switch("ivk-interactive", "Run the command on a terminal of its own").short('i'),
    Flag::switch("help", "Show help").short('h'),
];
