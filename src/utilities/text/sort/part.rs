//! Sorts lines that are few enough to stay in the processor's cache.
//!
//! An entry carries the next bytes of its string as an integer, so most comparisons touch no
//! text. Entries that tie load their following bytes, and are sorted again among themselves.

use super::key::Order;
use crate::utilities::input::line_ranges;
use crate::utilities::text::common_length;
use std::io;
use std::ops::Range;

/// The bytes of a string that an entry holds. Its last byte says how many of them there are.
const HEAD: usize = 7;
/// The head of a sorted entry whose string equals the one before.
const REPEATS: u64 = 0;

#[derive(Clone, Copy)]
struct Entry {
    head: u64,
    start: u32,
    length: u32,
}

impl Entry {
    fn new(range: Range<usize>) -> Self {
        Self { head: 0, start: range.start as u32, length: range.len() as u32 }
    }

    #[inline]
    fn range(self) -> Range<usize> {
        self.start as usize..self.start as usize + self.length as usize
    }

    /// `strings` ends in padding, so that eight bytes can always be read.
    #[inline]
    fn load(&mut self, strings: &[u8], depth: usize) {
        let count = (self.length as usize - depth).min(HEAD + 1);
        let bytes = strings[self.start as usize + depth..]
            .first_chunk()
            .map_or(0, |bytes| u64::from_be_bytes(*bytes));
        self.head = bytes & !(u64::MAX >> (8 * count.min(HEAD))) | count as u64;
    }

    fn has_more(self) -> bool {
        self.head as u8 as usize > HEAD
    }
}

/// Lines to sort, and the memory for that, which serves again for the next.
#[derive(Clone, Default)]
pub struct Part {
    /// Lines with their ends.
    pub text: Vec<u8>,
    /// Each line's encoded keys, and then where the line is. Empty if the order has no keys.
    keys: Vec<u8>,
    /// They point into the keys if there are any, and otherwise into the text.
    entries: Vec<Entry>,
}

impl Part {
    /// Appends the lines to `out` in order, and forgets them.
    pub fn sort_into(&mut self, order: &Order, out: &mut Vec<u8>) -> io::Result<()> {
        self.index(order)?;
        out.try_reserve(self.text.len())?;
        let Self { text, keys, entries } = self;
        text.try_reserve_exact(8)?;
        text.extend([0; 8]);
        let print =
            |line: &Entry| out.extend_from_slice(&text[line.range().start..=line.range().end]);
        if order.has_keys() {
            sort(keys, entries);
            let ties = entries.chunk_by_mut(|_, next| next.head == REPEATS);
            ties.flat_map(|tied| break_tie(tied, order, text, keys)).for_each(print);
        } else {
            sort(text, entries);
            entries.retain(|line| !(order.is_unique && line.head == REPEATS));
            if order.is_reversed {
                entries.reverse();
            }
            entries.iter().for_each(print);
        }
        text.clear();
        Ok(())
    }

    fn index(&mut self, order: &Order) -> io::Result<()> {
        self.keys.clear();
        self.entries.clear();
        for range in line_ranges(&self.text, order.end) {
            let mut entry = Entry::new(range.clone());
            if order.has_keys() {
                let start = self.keys.len();
                let place = [entry.start, entry.length];
                order.encode(&self.text[range], &mut self.keys);
                entry = Entry::new(start..self.keys.len());
                self.keys.extend_from_slice(place.map(u32::to_ne_bytes).as_flattened());
            }
            self.entries.push(entry);
        }
        match u32::try_from(self.text.len().max(self.keys.len())) {
            Ok(_) => Ok(()),
            Err(_) => Err(io::Error::other("a line or its keys passed the limit of 3 GiB")),
        }
    }
}

/// From entries of equal keys to those of the lines to print, in their order.
#[inline]
fn break_tie<'e>(tied: &'e mut [Entry], order: &Order, text: &[u8], keys: &[u8]) -> &'e [Entry] {
    for entry in &mut *tied {
        let (place, _) = keys[entry.range().end..].as_chunks();
        let [start, length] = [place[0], place[1]].map(u32::from_ne_bytes);
        *entry = Entry { head: start.into(), start, length };
    }
    if tied.len() > 1 && order.is_stable {
        sort_by_head(tied);
    } else if tied.len() > 1 {
        sort(text, tied);
        if order.is_reversed {
            tied.reverse();
        }
    }
    if order.is_unique { &tied[..1] } else { tied }
}

fn sort_by_head(entries: &mut [Entry]) {
    entries.sort_unstable_by_key(|entry| entry.head);
}

/// Sorts entries by their strings. Afterwards a head says only whether its string [`REPEATS`].
fn sort(strings: &[u8], entries: &mut [Entry]) {
    let mut next = Some((entries, 0));
    let mut pending = Vec::new();
    while let Some((group, depth)) = next {
        group.iter_mut().for_each(|entry| entry.load(strings, depth));
        sort_by_head(group);
        for tied in group.chunk_by_mut(|one, next| one.head == next.head) {
            if tied.len() > 1 && tied[0].has_more() {
                let depth = depth + HEAD + shared_length(strings, tied, depth + HEAD);
                pending.push((tied, depth));
            } else {
                tied.iter_mut().for_each(|entry| entry.head = REPEATS);
                tied[0].head = !REPEATS;
            }
        }
        next = pending.pop();
    }
}

/// How many more bytes all of the strings have in common.
fn shared_length(strings: &[u8], entries: &[Entry], depth: usize) -> usize {
    let rest = |entry: &Entry| &strings[entry.range()][depth..];
    let mut shared = rest(&entries[0]);
    for entry in &entries[1..] {
        shared = &shared[..common_length(shared, rest(entry))];
        if shared.is_empty() {
            break;
        }
    }
    shared.len()
}
