//! `wc`. As in GNU's, a character that cannot be printed neither begins nor ends a word.

use super::{count_of, push_number};
use crate::shell::characters;
use crate::shell::files::descriptor_named;
use crate::sys::bits::within;
use crate::sys::fs::Follow;
use crate::utilities::input::Source;
use crate::utilities::output::Printer;
use crate::utilities::parallel::{self, GO_ON, Stateless};
use crate::utilities::{Job, Result};
use std::io;
use unicode_width::UnicodeWidthChar;

/// In the order of the columns.
const COLUMNS: [&str; 5] = ["l", "w", "m", "c", "L"];
const LINES: usize = 0;
const WORDS: usize = 1;
const CHARACTERS: usize = 2;
const BYTES: usize = 3;
const WIDEST: usize = 4;

pub fn run(job: &mut Job<'_>) -> Result {
    let args = job.parse("l|lines w|words m|chars c|bytes L|max-line-length")?;
    let shown = match args.options[..] {
        [] => [true, true, false, true, false],
        _ => COLUMNS.map(|name| args.has(name)),
    };
    let utf8 = (shown[WORDS] || shown[CHARACTERS] || shown[WIDEST]) && job.is_utf8()?;
    let is_one_number =
        args.inputs().len() == 1 && shown.iter().filter(|&&shown| shown).count() == 1;
    let width = if is_one_number { 1 } else { column_width(job, args.inputs()) };
    let print = |out: &mut Printer<'_>, counts: [u64; 5], name: Option<&[u8]>| {
        for (count, _) in counts.into_iter().zip(shown).filter(|column| column.1) {
            push_number(&mut out.buffer, count, width);
            out.buffer.push(b' ');
        }
        if name.is_none() {
            out.buffer.pop();
        }
        out.line(name.unwrap_or_default(), b'\n')
    };
    let mut totals = [0; 5];
    job.each_input(args.inputs(), |job, path, source| {
        let mut counter = Counter { shown, utf8, ..Counter::default() };
        let counted = counter.count(source, &mut job.out);
        let widest = totals[WIDEST].max(counter.counts[WIDEST]);
        totals = std::array::from_fn(|column| totals[column] + counter.counts[column]);
        totals[WIDEST] = widest;
        print(&mut job.out, counter.counts, args.operands.first().and(Some(path))).and(counted)
    })?;
    if args.operands.len() > 1 {
        print(&mut job.out, totals, Some(b"total"))?;
    }
    Ok(())
}

/// Room for the total of the sizes, or 7 at least where one is not known.
fn column_width(job: &Job<'_>, paths: &[&[u8]]) -> usize {
    let mut total = 0;
    let mut least = 1;
    for &path in paths {
        let size = match path == b"-" || descriptor_named(path).is_some() {
            true => job.open(path).map(|source| source.regular().map(|(_, size)| size)),
            false => job
                .files
                .status(path, Follow::Yes)
                .map(|status| status.is_file().then_some(status.size)),
        };
        match size {
            Ok(Some(size)) => total += size,
            Ok(None) => least = 7,
            Err(_) => {}
        }
    }
    least.max(total.checked_ilog10().unwrap_or(0) as usize + 1)
}

/// What a block adds, if each of its bytes is a character.
#[derive(Default)]
struct Summary {
    lines: u64,
    /// As if a space came before.
    words: u64,
    /// Whether the first and the last byte that matter are parts of words.
    edges: Option<[bool; 2]>,
    is_narrow: bool,
}

#[derive(Default)]
struct Counter {
    shown: [bool; 5],
    utf8: bool,
    counts: [u64; 5],
    is_in_word: bool,
    column: u64,
    /// The start of a character that a block cut short.
    partial: Vec<u8>,
}

impl Counter {
    fn count(&mut self, source: &mut Source<'_>, out: &mut Printer<'_>) -> io::Result<()> {
        let shown = self.shown;
        let utf8 = self.utf8;
        if shown == [false, false, false, true, false]
            && let Some(span) = source.large_span()
        {
            self.counts[BYTES] = span.stop - span.start;
            span.seek(span.stop)?;
        }
        let summarize = |block: &[u8], summary: &mut Summary| {
            summary.lines = count_of(b'\n', block);
            summary.is_narrow = !shown[WIDEST] && (!utf8 || block.is_ascii());
            if shown[WORDS] && summary.is_narrow {
                let matters = |byte: &&u8| matches!(byte, b'\t'..=b'\r' | b' '..=b'~');
                let edges = block.iter().find(matters).zip(block.iter().rfind(matters));
                summary.edges = edges.map(|(first, last)| [*first > b' ', *last > b' ']);
                summary.words = count_words(block);
            }
        };
        parallel::scan(source, out, None, &mut Stateless(&summarize), &mut |block, summary, _| {
            self.add(block, summary);
            GO_ON
        })
    }

    fn add(&mut self, block: &[u8], summary: &Summary) {
        self.counts[LINES] += summary.lines;
        self.counts[BYTES] += block.len() as u64;
        if !summary.is_narrow {
            return self.add_characters(block);
        }
        self.partial.clear();
        self.counts[CHARACTERS] += block.len() as u64;
        if let Some([first, last]) = summary.edges {
            self.counts[WORDS] += summary.words - u64::from(first && self.is_in_word);
            self.is_in_word = last;
        }
    }

    fn add_characters(&mut self, block: &[u8]) {
        let joined = (!self.partial.is_empty()).then(|| [&self.partial, block].concat());
        let mut rest = joined.as_deref().unwrap_or(block);
        self.partial.clear();
        while let Some(&byte) = rest.first() {
            let (code, length) = characters::first(rest, self.utf8);
            match char::from_u32(code) {
                Some(character) => self.add_character(character),
                None if !self.utf8 => self.counts[CHARACTERS] += 1,
                None if byte >= 0xc2
                    && rest.len() < 4
                    && rest[1..].iter().all(|next| next >> 6 == 2) =>
                {
                    return self.partial.extend_from_slice(rest);
                }
                None => {}
            }
            rest = &rest[length..];
        }
    }

    #[inline]
    fn add_character(&mut self, character: char) {
        self.counts[CHARACTERS] += 1;
        self.column = match character {
            '\n' | '\r' | '\x0c' => 0,
            '\t' => self.column + 8 - self.column % 8,
            '\x0b' => self.column,
            _ if character.is_control() => return,
            _ if !self.shown[WIDEST] => 0,
            _ => self.column + character.width().unwrap_or(0) as u64,
        };
        self.counts[WIDEST] = self.counts[WIDEST].max(self.column);
        let is_word = !character.is_whitespace();
        self.counts[WORDS] += u64::from(is_word && !self.is_in_word);
        self.is_in_word = is_word;
    }
}

fn count_words(block: &[u8]) -> u64 {
    let (whole, rest) = block.as_chunks::<64>();
    let mut last = [0; 64];
    last[..rest.len()].copy_from_slice(rest);
    let mut words = 0;
    let mut after_space = 1;
    for bytes in whole.iter().chain([&last]) {
        let spaces = within(bytes, b'\t', b'\r') | within(bytes, b' ', b' ');
        let printed = within(bytes, b'!', b'~');
        // The sum carries the mark of a space across the bytes that do not matter.
        let (marks, carry) = (spaces << 1 | after_space).overflowing_add(!(spaces | printed));
        words += u64::from((marks & printed).count_ones());
        after_space = spaces >> 63 | u64::from(carry);
    }
    words
}
