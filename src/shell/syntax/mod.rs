//! From text to a tree that is ready to run. The parser never executes anything.
//!
//! It does now whatever would otherwise be done on each turn of a loop: names become indexes,
//! arithmetic is parsed, braces are found, and each word learns how little work it needs.

mod arguments;
pub mod arithmetic;
mod assignment;
mod braces;
mod command;
mod compound;
mod condition;
pub mod escapes;
mod expansion;
mod input;
mod parameter;
mod parser;
mod redirect;
pub mod saved;
pub mod shebang;
pub mod tree;
mod word;
pub mod words;

pub use arguments::{Reads, reads_arguments};
pub use command::{is_reserved, reserved_words};
pub use input::Input;
pub use parser::{Parser, SyntaxError};

/// The deepest that commands, expansions and arithmetic may nest in one text.
pub const MAX_NESTING: usize = 256;

/// A variable's index in the shell that parsed its name.
#[derive(Clone, Copy, PartialEq, Eq, Default)]
pub struct Slot(pub u32);

/// A command name's index in the shell that parsed it.
#[derive(Clone, Copy)]
pub struct CommandId(pub u32);

/// What the parser needs from the shell that will run its trees.
pub trait Context {
    fn variable(&mut self, name: &[u8]) -> Slot;
    fn command(&mut self, name: &[u8]) -> CommandId;
    fn has_aliases(&self) -> bool {
        false
    }
    fn alias(&self, _name: &[u8]) -> Option<&[u8]> {
        None
    }
    /// Appends the next line of a script that arrives piecemeal, if there is one.
    fn fetch_line(&mut self, _text: &mut Vec<u8>) {}
    fn saw(&mut self, _: Seen) {}
}

/// What the parser has come across.
#[derive(Clone, Copy)]
pub enum Seen {
    /// A use of the positional parameters.
    Arguments,
    FunctionStart,
    FunctionEnd,
}

/// For trees that will never run.
pub struct Unbound;

impl Context for Unbound {
    fn variable(&mut self, _: &[u8]) -> Slot {
        Slot(0)
    }

    fn command(&mut self, _: &[u8]) -> CommandId {
        CommandId(0)
    }
}

/// Parses a whole script and runs nothing.
pub fn check(script: &[u8]) -> Result<(), SyntaxError> {
    let mut input = Input::script(script);
    while input.next_command(&mut Unbound)?.is_some() {}
    Ok(())
}

pub fn is_name_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_'
}

/// The length of the variable name that begins the text, or zero.
pub fn name_length(text: &[u8]) -> usize {
    match text {
        [b'0'..=b'9', ..] => 0,
        _ => text.iter().take_while(|&&byte| is_name_byte(byte)).count(),
    }
}

pub fn is_name(text: &[u8]) -> bool {
    !text.is_empty() && name_length(text) == text.len()
}
