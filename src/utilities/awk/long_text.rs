//! A text too long for a value. It remembers what it has learnt of its characters, so that a loop
//! over them takes linear time.

use crate::shell::characters;
use std::cell::Cell;

#[derive(Default)]
pub struct LongText {
    /// It may be appended to. Any other change needs [`Self::replace`].
    pub bytes: Vec<u8>,
    /// How much is known to be ASCII.
    ascii: Cell<usize>,
    /// How far the characters have been counted.
    counted: Cell<Position>,
    /// The character that was last asked for.
    visited: Cell<Position>,
}

/// The start of a character that no appended byte can join to the one before.
#[derive(Clone, Copy, Default)]
struct Position {
    characters: usize,
    bytes: usize,
}

fn is_continuation(byte: &u8) -> bool {
    byte >> 6 == 2
}

impl LongText {
    pub fn new(bytes: Vec<u8>) -> Self {
        Self { bytes, ..Self::default() }
    }

    #[inline]
    pub fn replace(&mut self, new: &[u8]) {
        self.ascii.take();
        self.counted.take();
        self.visited.take();
        self.bytes.clear();
        self.bytes.extend_from_slice(new);
    }

    #[inline]
    pub fn is_ascii(&self) -> bool {
        self.ascii.get() == self.bytes.len() || self.scan_ascii()
    }

    #[inline(never)]
    fn scan_ascii(&self) -> bool {
        let unknown = &self.bytes[self.ascii.get()..];
        let found = match unknown[0].is_ascii() && unknown.is_ascii() {
            true => unknown.len(),
            false => unknown.iter().take_while(|byte| byte.is_ascii()).count(),
        };
        self.ascii.set(self.ascii.get() + found);
        found == unknown.len()
    }

    /// How many characters it has in UTF-8.
    pub fn count(&self) -> usize {
        let Position { characters: before, bytes } = self.counted.get();
        let rest = &self.bytes[bytes..];
        let last = rest.iter().rposition(|byte| !is_continuation(byte)).unwrap_or(0);
        let before = before + characters::count(&rest[..last], true);
        self.counted.set(Position { characters: before, bytes: bytes + last });
        before + characters::count(&rest[last..], true)
    }

    /// The length in bytes of the first `count` characters in UTF-8, or else of the whole.
    pub fn offset(&self, count: usize) -> usize {
        let mut from = self.visited.get();
        if count < from.characters / 2 {
            from = Position::default();
        }
        for _ in count..from.characters {
            from.bytes -= characters::last(&self.bytes[..from.bytes], true).1;
        }
        let ahead = count.saturating_sub(from.characters);
        let bytes = from.bytes + characters::offset(&self.bytes[from.bytes..], ahead, true);
        if self.bytes.get(bytes).is_some_and(|byte| !is_continuation(byte)) {
            self.visited.set(Position { characters: count, bytes });
        }
        bytes
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_agrees_with_counting_from_the_start() {
        let mut rng = fastrand::Rng::with_seed(1);
        let alphabet = "aé語😀".as_bytes();
        let mut text = LongText::default();
        for _ in 0..5000 {
            let start = rng.usize(..alphabet.len());
            let piece = &alphabet[start..rng.usize(start..=alphabet.len())];
            match rng.u8(..20) {
                0 => text.replace(piece),
                _ => text.bytes.extend(piece),
            }
            assert_eq!(text.is_ascii(), text.bytes.is_ascii());
            assert_eq!(text.count(), characters::count(&text.bytes, true));
            let count = rng.usize(..text.count() + 3);
            assert_eq!(text.offset(count), characters::offset(&text.bytes, count, true));
        }
    }
}
