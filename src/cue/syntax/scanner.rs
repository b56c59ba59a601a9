//! The lexical level: blanks, comments, identifiers and attributes.
//!
//! A line's end after an operand stands for a comma. So after an operand the parser skips only
//! `blanks`, and everywhere else `space`.

use super::{Alias, Expr, Form, Parser, Term};
use crate::cue::limits::NESTING;
use crate::cue::{Outcome, Refusal, arena, refusal};
use crate::error::Error;
use crate::sys::bits::find_any;

/// What `peek` gives at the end of the file. UTF-8 never holds this byte.
pub const END: u8 = 0xFF;

/// The ASCII characters that go on an identifier.
static IN_WORD: [bool; 256] = {
    let mut table = [false; 256];
    let mut byte = 0u8;
    while byte < 128 {
        table[byte as usize] = byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'$';
        byte += 1;
    }
    table
};

impl<'a> Parser<'a> {
    #[inline(always)]
    pub(super) fn byte_at(&self, offset: usize) -> u8 {
        self.source.as_bytes().get(offset).copied().unwrap_or(END)
    }

    #[inline(always)]
    pub(super) fn peek(&self) -> u8 {
        self.byte_at(self.position)
    }

    #[inline(always)]
    pub(super) fn rest(&self) -> &'a [u8] {
        &self.source.as_bytes()[self.position..]
    }

    #[inline(always)]
    pub(super) fn eat(&mut self, byte: u8) -> bool {
        let found = self.peek() == byte;
        self.position += usize::from(found);
        found
    }

    pub(super) fn eat_text(&mut self, text: &str) -> bool {
        let found = self.rest().starts_with(text.as_bytes());
        self.position += if found { text.len() } else { 0 };
        found
    }

    pub(super) fn expect(&mut self, byte: u8) -> Outcome<()> {
        self.blanks();
        if self.eat(byte) { Ok(()) } else { Err(self.expected(&format!("`{}`", byte as char))) }
    }

    /// Skips blanks within the line, and gives the next byte.
    #[inline(always)]
    pub(super) fn blanks(&mut self) -> u8 {
        while let Some(&byte) = self.source.as_bytes().get(self.position) {
            if byte > b' ' || !matches!(byte, b' ' | b'\t' | b'\r') {
                return byte;
            }
            self.position += 1;
        }
        END
    }

    /// Skips blanks, line ends and comments, and gives the next byte.
    #[inline(always)]
    pub(super) fn space(&mut self) -> u8 {
        let bytes = self.source.as_bytes();
        let mut at = self.position;
        while let Some(&byte) = bytes.get(at) {
            match byte {
                b' ' | b'\t' | b'\r' | b'\n' => at += 1,
                b'/' if bytes.get(at + 1) == Some(&b'/') => at = self.end_of_line(at),
                _ => {
                    self.position = at;
                    return byte;
                }
            }
        }
        self.position = at;
        END
    }

    #[inline(never)]
    fn end_of_line(&self, from: usize) -> usize {
        let rest = &self.source.as_bytes()[from..];
        from + find_any([b'\n'], rest).unwrap_or(rest.len())
    }

    /// Skips a comma, or the line's end that stands for one, and the space after it.
    #[inline(always)]
    pub(super) fn comma(&mut self) -> bool {
        match self.blanks() {
            b',' => self.position += 1,
            b'\n' => {
                if self.space() != b',' {
                    return true;
                }
                self.position += 1;
            }
            b'/' if self.byte_at(self.position + 1) == b'/' => {}
            _ => return false,
        }
        self.space();
        true
    }

    /// Skips to a colon if one is next. It may start the next line, as JSON allows.
    #[inline]
    pub(super) fn at_colon(&mut self) -> bool {
        let start = self.position;
        let found = self.space() == b':';
        if !found {
            self.position = start;
        }
        found
    }

    /// Where the run of ASCII letters, digits, `_` and `$` from this offset ends.
    #[inline(always)]
    pub(super) fn end_of_word(&self, mut at: usize) -> usize {
        let is_outside = |&byte: &u8| !IN_WORD[usize::from(byte)];
        // In pieces of a fixed size, so that the compiler unrolls the loop.
        while let Some(piece) = self.source.as_bytes().get(at..).and_then(<[u8]>::first_chunk::<16>)
        {
            match piece.iter().position(is_outside) {
                Some(length) => return at + length,
                None => at += piece.len(),
            }
        }
        let rest = self.source.as_bytes().get(at..).unwrap_or_default();
        at + rest.iter().position(is_outside).unwrap_or(rest.len())
    }

    /// The identifier or keyword that is next. It is empty if there is none.
    pub(super) fn peek_word(&self) -> &'a str {
        if !matches!(self.peek(), b'#' | b'$' | b'A'..=b'Z' | b'_' | b'a'..=b'z' | 0x80..=0xF4) {
            return "";
        }
        let mut end = self.position
            + match self.rest() {
                [b'_', b'_', b'#', ..] => 3,
                [b'_', b'#', ..] => 2,
                [b'#', b'"' | b'\'' | b'#', ..] => return "",
                [b'#', ..] => 1,
                _ => 0,
            };
        while !self.byte_at(end).is_ascii_digit() {
            end = self.end_of_word(end);
            if self.byte_at(end).is_ascii() {
                break;
            }
            match self.source[end..].chars().next() {
                Some(letter) if letter.is_alphabetic() => end += letter.len_utf8(),
                _ => break,
            }
            end = self.end_of_word(end);
        }
        &self.source[self.position..end]
    }

    pub(super) fn eat_word(&mut self, word: &str) -> bool {
        self.peek_word() == word && self.eat_text(word)
    }

    pub(super) fn identifier(&mut self) -> Outcome<&'a str> {
        self.space();
        let word = self.peek_word();
        self.position += word.len();
        if word.is_empty() { Err(self.expected("a name")) } else { Ok(word) }
    }

    /// `X=`, if that is next.
    pub(super) fn alias(&mut self) -> Option<&'a Alias<'a>> {
        let start = self.position;
        let name = self.peek_word();
        self.position += name.len();
        let is_alias =
            self.blanks() == b'=' && !matches!(self.byte_at(self.position + 1), b'=' | b'~');
        if name.is_empty() || !is_alias {
            self.position = start;
            return None;
        }
        self.position += 1;
        self.space();
        Some(self.new_alias(start, name))
    }

    pub(super) fn new_alias(&self, offset: usize, name: &'a str) -> &'a Alias<'a> {
        self.arena.alloc(Alias { offset: offset as u32, name, is_used: false.into() })
    }

    /// Skips `@name(…)`, and gives the name.
    pub(super) fn attribute(&mut self) -> Outcome<&'a str> {
        self.position += 1;
        let name = self.peek_word();
        self.position += name.len();
        self.expect(b'(')?;
        let mut closers = vec![b')'];
        let tape_length = self.tape.nodes.len();
        while let Some(&closer) = closers.last() {
            match self.space() {
                b'(' => closers.push(b')'),
                b'[' => closers.push(b']'),
                b'{' => closers.push(b'}'),
                byte if byte == closer => drop(closers.pop()),
                b')' | b']' | b'}' | END => {
                    return Err(self.expected(&format!("`{}`", closer as char)));
                }
                _ if self.at_string() => {
                    self.string()?;
                    continue;
                }
                // A run of them that opens no string is looked at once.
                b'#' => {
                    self.position +=
                        self.rest().iter().skip(1).take_while(|&&byte| byte == b'#').count()
                }
                _ => {}
            }
            self.position = self.source.ceil_char_boundary(self.position + 1);
        }
        self.tape.nodes.truncate(tape_length);
        Ok(name)
    }

    pub(super) fn term(&self, offset: usize, form: Form<'a>) -> Expr<'a> {
        arena::keep_room(self.arena);
        Expr::Term(self.arena.alloc(Term { offset: offset as u32, is_flat: false.into(), form }))
    }

    /// Goes one level deeper. The caller comes back up by lowering `depth`.
    #[inline(always)]
    pub(super) fn descend(&mut self) -> Outcome<()> {
        self.depth += 1;
        if self.depth > NESTING || self.stack.is_full() { Err(self.too_deep()) } else { Ok(()) }
    }

    #[cold]
    fn too_deep(&self) -> Box<Refusal> {
        self.error(self.position, format!("past the nesting limit of {NESTING} levels"))
    }

    #[cold]
    pub(super) fn error(&self, offset: usize, message: impl Into<String>) -> Box<Refusal> {
        refusal(offset, Error::new(message))
    }

    #[cold]
    pub(super) fn expected(&self, what: &str) -> Box<Refusal> {
        let found = match (self.peek_word(), self.source[self.position..].chars().next()) {
            (_, None) => "the end of the file".into(),
            (_, Some('\n' | '\r')) => "the end of the line".into(),
            ("", Some('"')) => "a string".into(),
            ("", Some(other)) if other.is_ascii_graphic() => format!("`{other}`"),
            ("", Some(other)) => format!("the character U+{:04X}", u32::from(other)),
            (word, _) => format!("`{word}`"),
        };
        let error = Error::new(format!("expected {what}, found {found}"));
        let text = &self.source[self.position..];
        let comment = ["/*", "# "].iter().any(|start| text.starts_with(start));
        let error = match text.chars().next() {
            _ if comment => error.hint("comments start with `//`"),
            Some('“' | '”' | '‘' | '’' | '`') => {
                error.hint("strings take straight quotes: \"")
            }
            Some('=') => error.hint("a field is written `name: value`"),
            _ => error,
        };
        refusal(self.position, error)
    }
}
