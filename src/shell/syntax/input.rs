//! A script's text, from which commands are parsed one line at a time.

use super::Context;
use super::parser::{Parsed, Parser, SyntaxError};
use super::saved::{self, BYTE_ORDER_MARK};
use super::tree::Command;

/// A text and how far it has been parsed.
#[derive(Default)]
pub struct Input {
    pub(super) text: Vec<u8>,
    pub(super) at: usize,
    /// A known offset and its line. Other lines are counted from it.
    pub(super) counted: (usize, u32),
    pub expands_aliases: bool,
    /// The context has more lines of it.
    pub is_piecemeal: bool,
    /// It was saved by an editor, so a carriage return before a line's end is a slip.
    pub(super) is_file: bool,
    had_byte_order_mark: bool,
    had_carriage_returns: bool,
}

impl Input {
    pub fn new(text: Vec<u8>, first_line: u32) -> Self {
        Self { text, counted: (0, first_line), expands_aliases: true, ..Self::default() }
    }

    /// A whole file, which an editor may have given a byte order mark or CRLF line ends.
    pub fn script(script: &[u8]) -> Self {
        let text = saved::normalized(script).into_owned();
        let marked = script.strip_prefix(BYTE_ORDER_MARK);
        Self {
            is_file: true,
            had_byte_order_mark: marked.is_some(),
            had_carriage_returns: text.len() < marked.unwrap_or(script).len(),
            ..Self::new(text, 1)
        }
    }

    /// The words of a script's `#!` line.
    pub fn interpreter_words(script: &[u8]) -> impl Iterator<Item = &[u8]> {
        let text = script.strip_prefix(BYTE_ORDER_MARK).unwrap_or(script);
        super::shebang::words(text.trim_ascii_start())
    }

    /// Parses up to the end of a line, so that the commands before can define aliases.
    pub fn next_command(&mut self, context: &mut dyn Context) -> Parsed<Option<Command>> {
        if self.at == self.text.len() && !self.is_piecemeal {
            return Ok(None);
        } else if self.is_file && self.at == 0 && saved::is_utf16(&self.text) {
            return Err(SyntaxError { offset: 0, line: 1, message: saved::UTF_16.into() });
        }
        let mut parser = Parser::new(std::mem::take(self), context);
        let command = parser.complete_command();
        *self = parser.input;
        command.map_err(|mut error| {
            error.offset += if self.had_byte_order_mark { BYTE_ORDER_MARK.len() } else { 0 };
            error.offset += if self.had_carriage_returns { error.line as usize - 1 } else { 0 };
            error
        })
    }

    pub fn text(&self) -> &[u8] {
        &self.text
    }

    pub fn offset(&self) -> usize {
        self.at
    }

    pub fn is_finished(&self) -> bool {
        self.text[self.at..].iter().all(u8::is_ascii_whitespace)
    }

    /// Gives up what has been read, after an error.
    pub fn skip_rest(&mut self) {
        self.at = self.text.len();
    }
}
