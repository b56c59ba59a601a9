//! String and bytes literals, in all their forms.

use crate::sys::bits::find_any;
use std::ops::Range;

use super::scanner::END;
use super::{Expr, Form, Parser};
use crate::cue::tape::Tag;
use crate::cue::{Outcome, refusal};
use crate::error::Error;

/// A text as a CUE string literal, which is also its JSON form.
pub fn quote(text: &str) -> String {
    let json = serde_json::Value::from(text).to_string();
    json.replace('\u{2028}', "\\u2028")
        .replace('\u{2029}', "\\u2029")
        .replace('\u{feff}', "\\ufeff")
}

/// How a literal is delimited.
#[derive(Clone, Copy)]
struct Quoting<'a> {
    quote: u8,
    /// The `#`s that stand around the quotes and follow the backslash of each escape.
    hashes: &'a [u8],
    is_multiline: bool,
    /// What each line starts with: the blanks before the closing quotes.
    indent: &'a [u8],
}

impl Quoting<'_> {
    fn quotes(self) -> usize {
        if self.is_multiline { 3 } else { 1 }
    }

    fn closes(self, text: &[u8]) -> bool {
        let after = text.strip_prefix(&[self.quote; 3][..self.quotes()]);
        after.is_some_and(|after| after.starts_with(self.hashes))
    }
}

/// Marks the bytes of a word that are `"`, `\` or control characters, by their high bit. Only
/// the lowest mark is to be trusted.
#[inline(always)]
fn special_bytes(word: u64) -> u64 {
    const ONES: u64 = u64::MAX / 255;
    let below = |word: u64, limit: u64| word.wrapping_sub(ONES * limit) & !word;
    // With its second bit flipped, `"` sorts just above the control characters.
    (below(word ^ (ONES * 2), 0x21) | below(word ^ (ONES * b'\\' as u64), 1)) & (ONES * 0x80)
}

impl<'a> Parser<'a> {
    pub(super) fn at_string(&self) -> bool {
        matches!(self.rest().iter().find(|&&byte| byte != b'#'), Some(b'"' | b'\''))
    }

    /// The offset after the string that is next, if its text is what stands between its `"`s.
    #[inline(always)]
    pub(super) fn end_of_plain_string(&self) -> Option<usize> {
        let start = self.position + 1;
        let closed_at = |end| {
            let opens_multiline = || end == start && self.byte_at(end + 1) == b'"';
            (self.byte_at(end) == b'"' && !opens_multiline()).then_some(end + 1)
        };
        let mut end = start;
        while let Some(word) = self.source.as_bytes().get(end..end + 8) {
            match special_bytes(u64::from_le_bytes(word.try_into().ok()?)) {
                0 => end += 8,
                marks => return closed_at(end + marks.trailing_zeros() as usize / 8),
            }
        }
        closed_at((end..).find(|&at| matches!(self.byte_at(at), b'"' | b'\\' | ..b' ' | END))?)
    }

    #[inline(always)]
    pub(super) fn string(&mut self) -> Outcome<Expr<'a>> {
        let start = self.position;
        if self.peek() == b'"'
            && let Some(end) = self.end_of_plain_string()
        {
            self.position = end;
            return Ok(Expr::Data(self.tape.push(Tag::Quoted, start, end - start - 2)));
        }
        self.any_string()
    }

    /// The text of a literal that is a string without interpolation.
    pub(super) fn constant_string(&self, literal: Expr<'a>) -> Option<&'a str> {
        let Expr::Data(index) = literal else { return None };
        let node = self.tape.node(index);
        match node.tag {
            Tag::Quoted => Some(node.source_text(self.source)),
            Tag::Text => Some(self.arena.alloc_str(self.tape.text(node, self.source))),
            _ => None,
        }
    }

    /// Finds the literal's end first, as only that tells its indentation, and then decodes it.
    #[inline(never)]
    fn any_string(&mut self) -> Outcome<Expr<'a>> {
        let start = self.position;
        let mut quoting = self.open_string()?;
        let mut raw_parts = Vec::new();
        let mut tail = loop {
            let piece = self.raw_piece(quoting, start)?;
            if self.byte_at(piece.end) != b'\\' {
                break piece;
            }
            self.descend()?;
            self.space();
            raw_parts.push((piece, self.expression()?));
            self.depth -= 1;
            self.expect(b')')?;
        };
        if quoting.is_multiline {
            quoting.indent = self.cut_last_line(&mut tail)?;
        }
        let mut parts = bumpalo::vec![in self.arena];
        for (piece, value) in raw_parts {
            self.decode(piece, quoting, parts.is_empty())?;
            parts.push((&*self.arena.alloc_slice_copy(&self.scratch), value));
        }
        self.decode(tail, quoting, parts.is_empty())?;
        Ok(self.finish_string(start, quoting.quote == b'\'', parts.into_bump_slice()))
    }

    fn finish_string(
        &mut self,
        start: usize,
        is_bytes: bool,
        parts: &'a [(&'a [u8], Expr<'a>)],
    ) -> Expr<'a> {
        if let (false, [], Ok(text)) = (is_bytes, parts, str::from_utf8(&self.scratch)) {
            self.tape.pool.push_str(text);
            return Expr::Data(self.tape.push_pooled(Tag::Text, start));
        }
        let tail = &*self.arena.alloc_slice_copy(&self.scratch);
        match parts {
            [] => self.term(start, Form::Bytes(tail)),
            _ => self.term(start, Form::Interpolation { is_bytes, parts, tail }),
        }
    }

    fn open_string(&mut self) -> Outcome<Quoting<'a>> {
        let rest = self.rest();
        let (hashes, rest) = rest.split_at(rest.iter().take_while(|&&byte| byte == b'#').count());
        let quote = rest[0];
        let is_multiline = rest.starts_with(&[quote; 3]);
        let quoting = Quoting { quote, hashes, is_multiline, indent: b"" };
        self.position += hashes.len() + quoting.quotes();
        if is_multiline && !matches!(self.rest(), [b'\n', ..] | [b'\r', b'\n', ..]) {
            return Err(self.error(self.position, "the text must start on the line after `\"\"\"`"));
        }
        Ok(quoting)
    }

    /// Skips text up to and with the closing quotes or the start of an interpolation.
    fn raw_piece(&mut self, quoting: Quoting<'a>, literal: usize) -> Outcome<Range<usize>> {
        let start = self.position;
        let stop = if quoting.is_multiline { quoting.quote } else { b'\n' };
        while let Some(distance) = find_any([quoting.quote, b'\\', stop], self.rest()) {
            let end = self.position + distance;
            self.position = end;
            match self.rest() {
                [b'\n', ..] => break,
                [b'\\', after @ ..] if after.starts_with(quoting.hashes) => {
                    self.position += 1 + quoting.hashes.len();
                    if self.eat(b'(') {
                        return Ok(start..end);
                    }
                    self.position += usize::from(matches!(self.peek(), b'\\' | b'"' | b'\''));
                }
                rest if quoting.closes(rest) => {
                    self.position += quoting.quotes() + quoting.hashes.len();
                    return Ok(start..end);
                }
                _ => self.position += 1,
            }
        }
        Err(self.error(literal, "this string is never closed"))
    }

    /// Takes the line of the closing quotes off the last piece, and gives its blanks.
    fn cut_last_line(&self, tail: &mut Range<usize>) -> Outcome<&'a [u8]> {
        let text = &self.source[tail.clone()];
        let (before, indent) = text.split_at(text.trim_end_matches([' ', '\t']).len());
        if !before.ends_with('\n') {
            return Err(
                self.error(tail.end, "the closing quotes must stand on a line of their own")
            );
        }
        tail.end = tail.start + before.len() - 1;
        Ok(indent.as_bytes())
    }

    /// Puts the text of one piece in `scratch`.
    fn decode(&mut self, piece: Range<usize>, quoting: Quoting<'a>, is_first: bool) -> Outcome<()> {
        self.scratch.clear();
        let mut rest = &self.source.as_bytes()[piece.clone()];
        let mut on_opening_line = is_first && quoting.is_multiline;
        while let Some(distance) = find_any(*b"\\\n\r", rest) {
            self.scratch.extend_from_slice(&rest[..distance]);
            let offset = piece.end - rest.len() + distance;
            let after = &rest[distance + 1..];
            rest = match rest[distance] {
                b'\r' if quoting.is_multiline => after,
                b'\r' => return Err(self.error(offset, "write a carriage return as `\\r`")),
                b'\n' => {
                    if !std::mem::take(&mut on_opening_line) {
                        self.scratch.push(b'\n');
                    }
                    self.skip_indent(after, offset + 1, quoting.indent)?
                }
                _ => match after.strip_prefix(quoting.hashes) {
                    Some([b'\n', line @ ..] | [b'\r', b'\n', line @ ..]) => {
                        self.skip_indent(line, piece.end - line.len(), quoting.indent)?
                    }
                    Some(escape) => unescape(escape, quoting, &mut self.scratch)
                        .map_err(|error| refusal(offset, error))?,
                    None => {
                        self.scratch.push(b'\\');
                        after
                    }
                },
            };
        }
        self.scratch.extend_from_slice(rest);
        Ok(())
    }

    fn skip_indent(&self, line: &'a [u8], offset: usize, indent: &[u8]) -> Outcome<&'a [u8]> {
        let is_empty = matches!(self.source.as_bytes()[offset..], [b'\n', ..] | [b'\r', b'\n', ..]);
        line.strip_prefix(indent).or(is_empty.then_some(line)).ok_or_else(|| {
            let error =
                Error::new("this line must start with the same blanks as the closing quotes");
            refusal(offset, error.hint("tabs and spaces differ"))
        })
    }
}

/// Decodes the escape that follows a backslash, and gives the rest of the text.
fn unescape<'t>(
    text: &'t [u8],
    quoting: Quoting<'_>,
    out: &mut Vec<u8>,
) -> Result<&'t [u8], Error> {
    let unknown = || {
        Error::new("unknown or malformed escape")
            .hint("write `\\\\` for a backslash, or use a raw string: #\"…\"#")
    };
    let is_bytes = quoting.quote == b'\'';
    let (&letter, after) = text.split_first().ok_or_else(unknown)?;
    let (code, rest) = match letter {
        b'a' => (7, after),
        b'b' => (8, after),
        b't' => (9, after),
        b'n' => (10, after),
        b'v' => (11, after),
        b'f' => (12, after),
        b'r' => (13, after),
        b'/' | b'\\' => (letter.into(), after),
        b'x' if is_bytes => digits(after, 2, 16).ok_or_else(unknown)?,
        b'0'..=b'7' if is_bytes => digits(text, 3, 8).ok_or_else(unknown)?,
        b'u' | b'U' => {
            let (character, rest) = character(text, quoting).ok_or_else(unknown)?;
            out.extend_from_slice(character.encode_utf8(&mut [0; 4]).as_bytes());
            return Ok(rest);
        }
        _ if letter == quoting.quote => (letter.into(), after),
        _ => return Err(unknown()),
    };
    out.push(u8::try_from(code).map_err(|_| unknown())?);
    Ok(rest)
}

fn digits(text: &[u8], count: usize, radix: u32) -> Option<(u32, &[u8])> {
    let (digits, rest) = text.split_at_checked(count)?;
    let add = |sum: u32, &digit: &u8| Some(sum * radix + char::from(digit).to_digit(radix)?);
    Some((digits.iter().try_fold(0, add)?, rest))
}

/// `uXXXX` or `UXXXXXXXX`, or two of them that are a surrogate pair as in JSON.
fn character<'t>(text: &'t [u8], quoting: Quoting<'_>) -> Option<(char, &'t [u8])> {
    let code = |text: &'t [u8]| match text {
        [b'u', after @ ..] => digits(after, 4, 16),
        [b'U', after @ ..] => digits(after, 8, 16),
        _ => None,
    };
    let (high, rest) = code(text)?;
    if let Some(character) = char::from_u32(high) {
        return Some((character, rest));
    }
    let (low, rest) = code(rest.strip_prefix(b"\\")?.strip_prefix(quoting.hashes)?)?;
    let pair = [u16::try_from(high).ok()?, u16::try_from(low).ok()?];
    Some((char::decode_utf16(pair).next()?.ok()?, rest))
}
