//! The single-letter options of built-ins.

use super::{Outcome, Words, misused};

pub struct Flags<'a> {
    /// One bit for each ASCII letter or digit.
    given: u128,
    /// Of the letters that were given, the last.
    pub last: u8,
    values: Vec<(u8, &'a [u8])>,
    pub operands: Words<'a>,
}

impl<'a> Flags<'a> {
    /// In `known`, a colon follows each letter that takes a value.
    #[inline]
    pub fn parse(words: Words<'a>, known: &str) -> Outcome<Self> {
        let mut flags = Self { given: 0, last: 0, values: Vec::new(), operands: words };
        while let [[b'-', letters @ ..], rest @ ..] = flags.operands
            && !letters.is_empty()
        {
            flags.operands = rest;
            if letters == b"-" {
                break;
            }
            flags.take(letters, known.as_bytes())?;
        }
        Ok(flags)
    }

    fn take(&mut self, letters: &'a [u8], known: &[u8]) -> Outcome<()> {
        for (at, &letter) in letters.iter().enumerate() {
            let Some(place) = known.iter().position(|&known| known == letter && known != b':')
            else {
                return misused(format!("unknown option -{}", letter.escape_ascii()));
            };
            self.given |= 1 << letter;
            self.last = letter;
            if known.get(place + 1) == Some(&b':') {
                let attached = Some(&letters[at + 1..]).filter(|value| !value.is_empty());
                match attached.or_else(|| self.operands.split_off_first().copied()) {
                    Some(value) => self.values.push((letter, value)),
                    None => return misused(format!("-{} needs a value", char::from(letter))),
                }
                break;
            }
        }
        Ok(())
    }

    #[inline]
    pub fn has(&self, letter: u8) -> bool {
        self.given >> letter & 1 == 1
    }

    #[inline]
    pub fn value(&self, letter: u8) -> Option<&'a [u8]> {
        self.values(letter).next_back()
    }

    #[inline]
    pub fn values(&self, letter: u8) -> impl DoubleEndedIterator<Item = &'a [u8]> {
        self.values.iter().filter(move |(given, _)| *given == letter).map(|(_, value)| *value)
    }

    /// A value that must be a number and not negative.
    #[inline]
    pub fn count(&self, letter: u8) -> Outcome<Option<usize>> {
        let Some(word) = self.value(letter) else { return Ok(None) };
        match crate::shell::state::value::integer(word).and_then(|number| number.try_into().ok()) {
            None => super::failed(format!(
                "-{} needs a number, not `{}`",
                char::from(letter),
                word.escape_ascii()
            )),
            count => Ok(count),
        }
    }
}
