//! Sorts the lines that fit in memory, on all cores.
//!
//! A sample gives the bounds of parts that follow each other in the output, so nothing is merged.
//! Each chunk of the input is regrouped by part; then each part is gathered and sorted. Both steps
//! work within the cache, which a sort of the whole would miss on almost every line.

use super::key::{Line, Order};
use super::part::Part;
use crate::shell::utility::Caller;
use crate::sys::lock;
use crate::utilities::input::{extend, line_ranges, lines};
use crate::utilities::output::Printer;
use crate::utilities::parallel;
use crate::utilities::text::{common_length, count_of};
use std::io;
use std::ops::{ControlFlow, Range};
use std::sync::Mutex;

/// The size of a chunk, and about that of a part.
const CHUNK: usize = 192 << 10;
/// What sorting a line takes beside its text.
const MEMORY_PER_LINE: usize = 24;
const SAMPLES_PER_PART: usize = 12;

pub struct Batch<'s> {
    order: &'s Order,
    threads: usize,
    shell: &'s dyn Caller,
    /// Whole lines with their ends.
    chunks: Vec<Vec<u8>>,
    pub memory: usize,
}

impl<'s> Batch<'s> {
    pub fn new(order: &'s Order, threads: usize, shell: &'s dyn Caller) -> Self {
        Self { order, threads, shell, chunks: Vec::new(), memory: 0 }
    }

    pub fn add(&mut self, block: &[u8]) -> io::Result<()> {
        let end = self.order.end;
        self.memory += block.len() + MEMORY_PER_LINE * count_of(end, block) as usize;
        let mut chunk =
            self.chunks.pop_if(|last| last.len() + block.len() <= CHUNK).unwrap_or_default();
        if !self.chunks.is_empty() {
            // Room that is never filled costs nothing, while growing would copy.
            chunk.try_reserve_exact(CHUNK - chunk.len())?;
        }
        extend(&mut chunk, block)?;
        chunk.extend((block.last() != Some(&end)).then_some(end));
        self.chunks.push(chunk);
        Ok(())
    }

    /// Prints the lines in order, and empties the batch.
    pub fn write_sorted(&mut self, out: &mut Printer<'_>) -> io::Result<()> {
        let mut chunks = std::mem::take(&mut self.chunks);
        let order = self.order;
        let mut part = Part::default();
        let memory = std::mem::take(&mut self.memory);
        if chunks.len() <= 1 {
            part.text = chunks.pop().unwrap_or_default();
            return part.sort_into(order, &mut out.buffer);
        }
        self.shell.will_block();
        let bounds = Bounds::sample(&chunks, order, memory / (2 * CHUNK));
        let grouped = &self.regroup(chunks, &bounds)?;
        let work = move |index: usize, (sorted, failure): &mut (Vec<u8>, Option<io::Error>)| {
            sorted.clear();
            let gathered =
                grouped.iter().try_for_each(|chunk| extend(&mut part.text, chunk.part(index)));
            *failure = gathered.and_then(|()| part.sort_into(order, sorted)).err();
        };
        parallel::ordered(bounds.parts(), self.threads, work, |_, (sorted, failure)| {
            failure.take().map_or_else(|| out.put(sorted), Err).map(ControlFlow::Continue)
        })
    }

    fn regroup(&self, chunks: Vec<Vec<u8>>, bounds: &Bounds<'_>) -> io::Result<Vec<Grouped>> {
        let chunks = &chunks.into_iter().map(Mutex::new).collect::<Vec<_>>();
        let mut grouped = Vec::new();
        let mut scratch = Scratch::default();
        let work = move |index: usize, done: &mut Grouped| {
            *done = bounds.regroup(std::mem::take(&mut lock(&chunks[index])), &mut scratch);
        };
        parallel::ordered(chunks.len(), self.threads, work, |_, done| {
            grouped.push(std::mem::take(done));
            self.shell.check_signals().map(ControlFlow::Continue)
        })?;
        Ok(grouped)
    }
}

/// A chunk whose lines stand in the order of their parts, and otherwise as they came.
#[derive(Default)]
struct Grouped {
    text: Vec<u8>,
    starts: Vec<usize>,
}

impl Grouped {
    fn part(&self, index: usize) -> &[u8] {
        &self.text[self.starts[index]..self.starts[index + 1]]
    }
}

#[derive(Clone, Default)]
struct Scratch {
    text: Vec<u8>,
    key: Vec<u8>,
    places: Vec<(usize, Range<usize>)>,
}

/// The last line of each part but the last.
struct Bounds<'s> {
    order: &'s Order,
    lines: Vec<Line>,
    /// What all of their strings begin with.
    prefix: Vec<u8>,
    /// The bytes of each that follow the prefix, which decide most comparisons.
    heads: Vec<u64>,
}

impl<'s> Bounds<'s> {
    fn sample(chunks: &[Vec<u8>], order: &'s Order, parts: usize) -> Self {
        let per_chunk = (SAMPLES_PER_PART * parts.clamp(2, 1024)).div_ceil(chunks.len());
        let mut sample = Vec::new();
        for (chunk, index) in
            chunks.iter().flat_map(|chunk| (0..per_chunk).map(move |index| (chunk, index)))
        {
            let stretch =
                &chunk[chunk.len() * index / per_chunk..chunk.len() * (index + 1) / per_chunk];
            // The first line of a stretch may have lost its start. Any text will do as a bound.
            if let Some(text) = lines(stretch, order.end).take(2).last() {
                let mut line = Line { text: text[..text.len().min(1024)].into(), key: Vec::new() };
                order.encode(&line.text, &mut line.key);
                sample.push(line);
            }
        }
        sample.sort_unstable_by(|one, other| order.compare(one, other));
        let lines: Vec<_> = sample.into_iter().step_by(SAMPLES_PER_PART).skip(1).collect();
        let mut bounds = Self { order, lines: Vec::new(), prefix: Vec::new(), heads: Vec::new() };
        let strings: Vec<_> =
            lines.iter().map(|line| bounds.string(&line.key, &line.text)).collect();
        if let [first, .., last] = strings[..] {
            bounds.prefix = first[..common_length(first, last)].into();
        }
        bounds.heads = strings.iter().map(|string| bounds.head(string)).collect();
        Self { lines, ..bounds }
    }

    fn parts(&self) -> usize {
        self.lines.len() + 1
    }

    /// What a line is first compared by.
    #[inline]
    fn string<'l>(&self, key: &'l [u8], text: &'l [u8]) -> &'l [u8] {
        if self.order.has_keys() { key } else { text }
    }

    #[inline]
    fn head(&self, string: &[u8]) -> u64 {
        let rest = &string[self.prefix.len()..];
        let short = || {
            (0..)
                .zip(rest)
                .fold(0, |head, (index, &byte)| head | u64::from(byte) << (56 - 8 * index))
        };
        let head = rest.first_chunk().map_or_else(short, |bytes| u64::from_be_bytes(*bytes));
        if self.order.is_reversed && !self.order.has_keys() { !head } else { head }
    }

    #[inline]
    fn part_of(&self, key: &[u8], text: &[u8]) -> usize {
        let string = self.string(key, text);
        let mut undecided = 0..self.lines.len();
        if common_length(string, &self.prefix) == self.prefix.len() {
            let head = self.head(string);
            undecided.start = self.heads.partition_point(|&bound| bound < head);
            if self.heads.get(undecided.start) != Some(&head) {
                return undecided.start;
            }
            undecided.end = self.heads.partition_point(|&bound| bound <= head);
        }
        let is_before = |bound: &Line| self.order.compare_with(bound, key, text).is_lt();
        undecided.start + self.lines[undecided].partition_point(is_before)
    }

    fn regroup(&self, mut chunk: Vec<u8>, Scratch { text, key, places }: &mut Scratch) -> Grouped {
        let mut starts = vec![0; self.parts() + 2];
        for line in line_ranges(&chunk, self.order.end) {
            key.clear();
            self.order.encode(&chunk[line.clone()], key);
            let part = self.part_of(key, &chunk[line.clone()]);
            starts[part + 2] += line.len() + 1;
            places.push((part, line.start..line.end + 1));
        }
        (1..starts.len()).for_each(|index| starts[index] += starts[index - 1]);
        // Filling a part moves its start up to that of the next, where that entry belongs.
        text.clone_from(&chunk);
        for (part, line) in places.drain(..) {
            let at = &mut starts[part + 1];
            *at += line.len();
            chunk[*at - line.len()..*at].copy_from_slice(&text[line]);
        }
        Grouped { text: chunk, starts }
    }
}
