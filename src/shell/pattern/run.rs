//! A stretch of a pattern without stars, which matches a fixed number of characters.

use super::set::Set;
use crate::shell::characters;
use std::ops::Range;

/// What matches one character.
pub enum Atom {
    Byte(u8),
    Any,
    Set(Box<Set>),
}

pub enum Run {
    Literal(Vec<u8>),
    Atoms { atoms: Box<[Atom]>, utf8: bool },
}

/// Gathers a run. Most are plain text, and never need atoms.
#[derive(Default)]
pub struct RunBuilder {
    atoms: Vec<Atom>,
    /// What follows the atoms.
    pub bytes: Vec<u8>,
}

impl RunBuilder {
    pub fn is_empty(&self) -> bool {
        self.atoms.is_empty() && self.bytes.is_empty()
    }

    pub fn push(&mut self, atom: Atom) {
        self.atoms.extend(self.bytes.drain(..).map(Atom::Byte).chain([atom]));
    }

    pub fn finish(&mut self, utf8: bool) -> Run {
        let Self { mut atoms, bytes } = std::mem::take(self);
        if atoms.is_empty() {
            return Run::Literal(bytes);
        }
        atoms.extend(bytes.into_iter().map(Atom::Byte));
        Run::Atoms { atoms: atoms.into(), utf8 }
    }
}

impl Run {
    pub fn literal(&self) -> Option<&[u8]> {
        if let Self::Literal(bytes) = self { Some(bytes) } else { None }
    }

    /// Where it ends, if the text begins with it.
    #[inline]
    pub fn at_start(&self, text: &[u8]) -> Option<usize> {
        match self {
            Self::Literal(bytes) => begins_with(text, bytes).then_some(bytes.len()),
            Self::Atoms { atoms, utf8 } => atoms.iter().try_fold(0, |at, atom| {
                let next = text.get(at)?;
                Some(at + atom.accepts(*next, || characters::first(&text[at..], *utf8))?)
            }),
        }
    }

    /// Where it begins, if the text ends with it.
    #[inline]
    pub fn at_end(&self, text: &[u8]) -> Option<usize> {
        match self {
            Self::Literal(bytes) => {
                text.len().checked_sub(bytes.len()).filter(|&at| begins_with(&text[at..], bytes))
            }
            Self::Atoms { atoms, utf8 } => atoms.iter().rev().try_fold(text.len(), |end, atom| {
                let next = text[..end].last()?;
                Some(end - atom.accepts(*next, || characters::last(&text[..end], *utf8))?)
            }),
        }
    }

    pub fn first_in(&self, text: &[u8]) -> Option<Range<usize>> {
        /// Setting up a vector search costs about as much as a loop over this many bytes.
        const LONG: usize = 256;
        let mut at = 0;
        loop {
            if let Some(literal @ [first, ..]) = self.literal() {
                if at > LONG {
                    at += memchr::memmem::find(&text[at..], literal)?;
                }
                at += text[at..].iter().position(|byte| byte == first)?;
            }
            if let Some(length) = self.at_start(&text[at..]) {
                return Some(at..at + length);
            }
            text.get(at)?;
            at += characters::first(&text[at..], self.steps_by_character()).1;
        }
    }

    pub fn last_in(&self, text: &[u8]) -> Option<Range<usize>> {
        let mut end = text.len();
        loop {
            if let Some([.., last]) = self.literal() {
                end = text[..end].iter().rposition(|byte| byte == last)? + 1;
            }
            if let Some(start) = self.at_end(&text[..end]) {
                return Some(start..end);
            }
            text[..end].last()?;
            end -= characters::last(&text[..end], self.steps_by_character()).1;
        }
    }

    fn steps_by_character(&self) -> bool {
        matches!(self, Self::Atoms { utf8: true, .. })
    }
}

/// A plain loop, because runs are short and usually differ at once: `memcmp` would cost more.
#[inline]
fn begins_with(text: &[u8], start: &[u8]) -> bool {
    text.len() >= start.len() && text.iter().zip(start).all(|(a, b)| a == b)
}

impl Atom {
    /// How many bytes it takes, given the next byte and a way to decode the next character.
    #[inline]
    fn accepts(&self, byte: u8, character: impl FnOnce() -> (u32, usize)) -> Option<usize> {
        match self {
            Self::Byte(wanted) => (byte == *wanted).then_some(1),
            Self::Any => Some(character().1),
            Self::Set(set) => {
                let (code, length) = character();
                set.contains(code).then_some(length)
            }
        }
    }
}
