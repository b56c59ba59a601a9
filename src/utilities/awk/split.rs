//! Finds the fields of a text, only as far as they are asked for.

use super::pattern::{self, Pattern};
use crate::shell::characters;
use crate::sys::bits::within;
use std::io;
use std::ops::Range;

/// How many bytes are looked at in one step.
pub const WINDOW: usize = 64;

#[derive(Clone, Default)]
pub enum Separator {
    /// Runs of spaces, tabs and line ends, which do not count at either end.
    #[default]
    Blanks,
    /// Either of two bytes.
    Bytes([u8; 2]),
    /// Each character is a field.
    Nothing {
        utf8: bool,
    },
    Pattern(Pattern),
}

impl Separator {
    /// Reads a value of `FS`. Where records are paragraphs, a line end separates too.
    pub fn new(
        text: &[u8],
        in_paragraphs: bool,
        utf8: bool,
        cache: &mut pattern::Cache,
    ) -> Result<Self, String> {
        Ok(match *text {
            [] => Self::Nothing { utf8 },
            [b' '] => Self::Blanks,
            [byte] => Self::Bytes([byte, if in_paragraphs { b'\n' } else { byte }]),
            _ if in_paragraphs => Self::Pattern(cache.get(&[text, b"|\n"].concat(), utf8)?),
            _ => Self::Pattern(cache.get(text, utf8)?),
        })
    }
}

#[derive(Default)]
pub struct Fields {
    /// The start and the end of each field in turn.
    bounds: Vec<u32>,
    /// Where the next window begins.
    scanned: usize,
    /// A bit for each bound or separator of the last window that is not yet in `bounds`.
    pending: u64,
    is_complete: bool,
}

impl Fields {
    #[inline]
    pub fn reset(&mut self) {
        self.bounds.clear();
        self.scanned = 0;
        self.pending = 0;
        self.is_complete = false;
    }

    /// How many have been found so far.
    #[inline]
    pub fn count(&self) -> usize {
        self.bounds.len() / 2
    }

    /// Where a field lies, counted from 0.
    #[inline]
    pub fn get(&self, index: usize) -> Option<Range<usize>> {
        let [start, end] = *self.bounds.as_chunks().0.get(index)?;
        Some(start as usize..end as usize)
    }

    pub fn set(&mut self, index: usize, place: Range<usize>) {
        self.bounds.as_chunks_mut().0[index] = [place.start as u32, place.end as u32];
    }

    /// Drops fields, or adds empty ones.
    pub fn resize(&mut self, count: usize) {
        self.bounds.resize(count * 2, 0);
    }

    /// Finds at least `wanted` fields in the first `length` bytes of `text`, if it has so many.
    #[inline]
    pub fn find(
        &mut self,
        text: &[u8],
        length: usize,
        separator: &Separator,
        wanted: usize,
    ) -> io::Result<()> {
        if self.count() >= wanted || self.is_complete {
            return Ok(());
        }
        match separator {
            _ if length == 0 => self.is_complete = true,
            Separator::Blanks => self.find_between_blanks(text, length, wanted),
            Separator::Bytes(bytes) => self.find_between_bytes(text, length, *bytes, wanted),
            Separator::Nothing { utf8 } => self.find_characters(&text[..length], *utf8),
            Separator::Pattern(pattern) => {
                return self.find_between_matches(&text[..length], pattern, wanted);
            }
        }
        Ok(())
    }

    #[inline(never)]
    fn find_between_blanks(&mut self, text: &[u8], length: usize, wanted: usize) {
        let mut pending = self.pending;
        while self.count() < wanted {
            if pending != 0 {
                self.bounds.push((self.scanned - WINDOW) as u32 + pending.trailing_zeros());
                pending &= pending - 1;
            } else if self.scanned > length {
                self.is_complete = true;
                break;
            } else {
                let inside = self.scan(text, length, |window| {
                    !(within(window, b' ', b' ') | within(window, b'\t', b'\n'))
                });
                let was_inside = self.bounds.len() as u64 & 1;
                pending = inside ^ (inside << 1 | was_inside);
            }
        }
        self.pending = pending;
    }

    #[inline(never)]
    fn find_between_bytes(&mut self, text: &[u8], length: usize, bytes: [u8; 2], wanted: usize) {
        let [one, other] = bytes;
        if self.scanned == 0 {
            self.bounds.push(0);
        }
        let mut pending = self.pending;
        while self.count() < wanted {
            if pending != 0 {
                let at = (self.scanned - WINDOW) as u32 + pending.trailing_zeros();
                self.bounds.extend_from_slice(&[at, at + 1]);
                pending &= pending - 1;
            } else if self.scanned >= length {
                self.bounds.push(length as u32);
                self.is_complete = true;
                break;
            } else {
                pending = self.scan(text, length, |window| {
                    within(window, one, one) | within(window, other, other)
                });
            }
        }
        self.pending = pending;
    }

    /// Puts a question to the next window. The bits past `length` are 0.
    #[inline(always)]
    fn scan(&mut self, text: &[u8], length: usize, ask: impl Fn(&[u8; WINDOW]) -> u64) -> u64 {
        let rest = &text[self.scanned..];
        let left = length - self.scanned;
        self.scanned += WINDOW;
        let mut padded;
        let window = match rest.first_chunk() {
            Some(window) => window,
            None => {
                padded = [0; WINDOW];
                padded[..rest.len()].copy_from_slice(rest);
                &padded
            }
        };
        ask(window) & if left < WINDOW { (1 << left) - 1 } else { u64::MAX }
    }

    #[inline(never)]
    fn find_characters(&mut self, text: &[u8], utf8: bool) {
        let mut start = 0;
        for character in characters::split(text, utf8) {
            let end = start + character.len() as u32;
            self.bounds.extend([start, end]);
            start = end;
        }
        self.is_complete = true;
    }

    #[inline(never)]
    fn find_between_matches(
        &mut self,
        text: &[u8],
        pattern: &Pattern,
        wanted: usize,
    ) -> io::Result<()> {
        while self.count() < wanted && !self.is_complete {
            let found = find_separator(pattern, text, self.scanned)?;
            self.is_complete = found.is_none();
            let found = found.unwrap_or(text.len()..text.len());
            self.bounds.extend_from_slice(&[self.scanned as u32, found.start as u32]);
            self.scanned = found.end;
        }
        Ok(())
    }
}

/// The first match that is not empty.
pub fn find_separator(
    pattern: &Pattern,
    text: &[u8],
    mut from: usize,
) -> io::Result<Option<Range<usize>>> {
    while from < text.len() {
        match pattern.borrow_mut().find(text, from)? {
            Some(found) if found.is_empty() => from = found.end + 1,
            found => return Ok(found),
        }
    }
    Ok(None)
}
