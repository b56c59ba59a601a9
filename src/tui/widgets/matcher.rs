//! The items of `filter`, and which of them match a query, best first.
//!
//! All items lie in one buffer, beside a copy in lower case with the same offsets. Matching is
//! then a few `memchr` calls for each item, with nothing to allocate or decode.

use std::fs::File;
use std::io::Read;
use std::ops::Range;

use memchr::memmem::Finder;

use crate::error::{Context, Error, Result};

const MAX_BYTES: usize = 256 << 20;
const MAX_ITEMS: usize = 5_000_000;

#[derive(Default)]
pub struct Items {
    text: Vec<u8>,
    folded: Vec<u8>,
    spans: Vec<Range<u32>>,
    /// A stream of lines that has not ended, and the items that come after it.
    pending: Option<(File, Vec<String>)>,
}

impl Items {
    pub fn of(items: &[String]) -> Result<Self> {
        let mut all = Self::default();
        all.extend(items)?;
        Ok(all)
    }

    /// The lines of a stream, trimmed and without the blank ones, and then `rest`. Nothing is read
    /// yet.
    pub fn streaming(lines: File, rest: Vec<String>) -> Self {
        Self { pending: Some((lines, rest)), ..Self::default() }
    }

    /// Waits for one item. A list without any is an error.
    pub fn load_first(&mut self) -> Result<()> {
        while self.spans.is_empty() && self.pending.is_some() {
            self.load()?;
        }
        if self.spans.is_empty() { Err(Error::new("no options provided")) } else { Ok(()) }
    }

    /// Waits for the end of the stream, and gives every item.
    pub fn into_texts(mut self) -> Result<Vec<String>> {
        self.load_first()?;
        while self.pending.is_some() {
            self.load()?;
        }
        Ok((0..self.len()).map(|index| String::from_utf8_lossy(self.get(index)).into()).collect())
    }

    pub fn len(&self) -> usize {
        self.spans.len()
    }

    pub fn get(&self, index: usize) -> &[u8] {
        &self.text[self.span(index)]
    }

    pub fn contain(&self, byte: u8) -> bool {
        self.text.contains(&byte)
    }

    pub fn source(&self) -> Option<&File> {
        self.pending.as_ref().map(|(lines, _)| lines)
    }

    /// Reads from the stream once.
    pub fn load(&mut self) -> Result<()> {
        let Some((lines, _)) = &mut self.pending else { return Ok(()) };
        let mut buffer = [0; 64 << 10];
        let count = lines.read(&mut buffer).context(|| "cannot read standard input")?;
        let before = self.text.len();
        self.text.extend_from_slice(&buffer[..count]);
        if let Some(newline) = memchr::memrchr(b'\n', &buffer[..count]) {
            self.take_lines(before + newline + 1);
        } else if let Some((_, rest)) = self.pending.take_if(|_| count == 0) {
            self.text.push(b'\n');
            self.take_lines(self.text.len());
            self.extend(&rest)?;
        }
        self.check_limits()
    }

    /// Makes items of the whole lines up to `end`. What is folded has been taken before.
    fn take_lines(&mut self, end: usize) {
        let from = self.folded.len();
        let mut start =
            if from == 0 && self.text.starts_with("\u{feff}".as_bytes()) { 3 } else { from };
        for newline in memchr::memchr_iter(b'\n', &self.text[from..end]).map(|at| from + at) {
            let line = self.text[start..newline].trim_ascii_start();
            let first = newline - line.len();
            if !line.is_empty() {
                self.spans.push(first as u32..(first + line.trim_ascii_end().len()) as u32);
            }
            start = newline + 1;
        }
        fold_into(&self.text[from..end], &mut self.folded);
    }

    fn extend(&mut self, items: &[String]) -> Result<()> {
        for item in items {
            self.spans.push(self.text.len() as u32..(self.text.len() + item.len()) as u32);
            self.text.extend_from_slice(item.as_bytes());
            fold_into(item.as_bytes(), &mut self.folded);
        }
        self.check_limits()
    }

    fn check_limits(&self) -> Result<()> {
        if self.text.len() <= MAX_BYTES && self.len() <= MAX_ITEMS {
            return Ok(());
        }
        let limit = format!("{MAX_ITEMS} lines or {} MiB", MAX_BYTES >> 20);
        Err(Error::new(format!("the list to filter exceeds the limit of {limit}")))
    }

    fn span(&self, index: usize) -> Range<usize> {
        self.spans[index].start as usize..self.spans[index].end as usize
    }
}

/// Appends `text` in lower case, but for the few letters whose length that would change.
fn fold_into(text: &[u8], folded: &mut Vec<u8>) {
    if text.is_ascii() {
        return folded.extend(text.iter().map(u8::to_ascii_lowercase));
    }
    for chunk in text.utf8_chunks() {
        for letter in chunk.valid().chars() {
            let lower = letter.to_lowercase().next().filter(|c| c.len_utf8() == letter.len_utf8());
            folded.extend_from_slice(lower.unwrap_or(letter).encode_utf8(&mut [0; 4]).as_bytes());
        }
        folded.extend_from_slice(chunk.invalid());
    }
}

fn fold(text: &str) -> Vec<u8> {
    let mut folded = Vec::new();
    fold_into(text.as_bytes(), &mut folded);
    folded
}

/// A word of a query.
struct Term {
    whole: Finder<'static>,
    /// Its characters, if they may match apart.
    letters: Vec<Vec<u8>>,
}

/// Ranks, where lower is better. Letters that match apart add what lies between them.
const WHOLE_ITEM: u32 = 0;
const AT_START: u32 = 1;
const AT_WORD: u32 = 2;
const INSIDE: u32 = 3;
const APART: u32 = 4;

impl Term {
    fn new(word: &str, fuzzy: bool) -> Self {
        let folded = fold(word);
        let letters = word.char_indices().map(|(at, c)| folded[at..at + c.len_utf8()].to_vec());
        let letters = letters.filter(|_| fuzzy).collect();
        Self { whole: Finder::new(&folded).into_owned(), letters }
    }

    /// The rank of a folded item, if it matches. `found` is told each part that matched.
    fn rank(&self, item: &[u8], mut found: impl FnMut(Range<usize>)) -> Option<u32> {
        // Most items fail here, after a search or two for a byte.
        let mut end = 0;
        for letter in &self.letters {
            end += find(letter, &item[end..])? + letter.len();
        }
        let starts_word =
            |at: usize| at == 0 || item[at - 1] < 0x80 && !item[at - 1].is_ascii_alphanumeric();
        let length = self.whole.needle().len();
        let rank_at = |at| match at {
            0 if length == item.len() => WHOLE_ITEM,
            0 => AT_START,
            _ if starts_word(at) => AT_WORD,
            _ => INSIDE,
        };
        if let Some(first) = self.whole.find(item) {
            let later = || self.whole.find_iter(item).find(|&at| starts_word(at));
            let at = if starts_word(first) { first } else { later().unwrap_or(first) };
            found(at..at + length);
            return Some(rank_at(at));
        }
        // Going back from the earliest end finds the tightest match that ends there.
        let mut rank = APART;
        for letter in self.letters.iter().rev() {
            let at = item[..end].windows(letter.len()).rposition(|window| window == letter)?;
            found(at..at + letter.len());
            let skipped = (end - at - letter.len()).min(8) as u32;
            rank += if starts_word(end.min(item.len() - 1)) { skipped.min(1) } else { skipped };
            end = at;
        }
        (!self.letters.is_empty()).then_some(rank)
    }
}

fn find(letter: &[u8], text: &[u8]) -> Option<usize> {
    match letter {
        &[byte] => memchr::memchr(byte, text),
        _ => memchr::memmem::find(text, letter),
    }
}

/// The items that match the query, by rank and then in the order of the list.
pub struct Matches {
    query: String,
    terms: Vec<Term>,
    fuzzy: bool,
    /// All ones to put the list's last item first, else zero.
    order: u32,
    /// A rank in the high half, and the item's index, flipped by `order`, in the low half.
    keys: Vec<u64>,
    /// How many items have been tried.
    seen: usize,
}

impl Matches {
    pub fn new(fuzzy: bool, reverse: bool) -> Self {
        let order = if reverse { u32::MAX } else { 0 };
        Self { query: String::new(), terms: Vec::new(), fuzzy, order, keys: Vec::new(), seen: 0 }
    }

    pub fn query(&self) -> &str {
        &self.query
    }

    pub fn len(&self) -> usize {
        self.keys.len()
    }

    /// The index of the item at this place.
    pub fn get(&self, place: usize) -> Option<usize> {
        self.keys.get(place).map(|&key| self.index(key))
    }

    pub fn iter(&self) -> impl Iterator<Item = usize> {
        self.keys.iter().map(|&key| self.index(key))
    }

    /// Catches up with the query and the items. A query that grew tries only what matched before.
    pub fn update(&mut self, query: &str, items: &Items) {
        let mut keys = std::mem::take(&mut self.keys);
        if query != self.query {
            if !query.starts_with(&self.query) {
                keys = Vec::new();
                self.seen = 0;
            }
            self.query = query.into();
            let words = query.split(|c| self.fuzzy && c == ' ').filter(|word| !word.is_empty());
            self.terms = words.map(|word| Term::new(word, self.fuzzy)).collect();
            keys = keys.into_iter().filter_map(|key| self.key(self.index(key), items)).collect();
        }
        keys.extend((self.seen..items.len()).filter_map(|index| self.key(index, items)));
        // The stable sort is the one that gains from runs that are in order already.
        keys.sort();
        self.keys = keys;
        self.seen = items.len();
    }

    /// The bytes of `label` that the query matches.
    pub fn highlights(&self, label: &str) -> Vec<Range<usize>> {
        let folded = fold(label);
        let mut parts = Vec::new();
        for term in &self.terms {
            term.rank(&folded, |part| parts.push(part));
        }
        parts
    }

    fn key(&self, index: usize, items: &Items) -> Option<u64> {
        let item = &items.folded[items.span(index)];
        let rank = self.terms.iter().map(|term| term.rank(item, |_| {})).sum::<Option<u32>>()?;
        Some(u64::from(rank) << 32 | u64::from(index as u32 ^ self.order))
    }

    fn index(&self, key: u64) -> usize {
        (key as u32 ^ self.order) as usize
    }
}
