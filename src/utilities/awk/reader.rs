//! Cuts an input into records.

use super::pattern::Pattern;
use super::split::find_separator;
use crate::sys::bits::within;
use crate::utilities::input::{Source, extend};
use crate::utilities::output::Printer;
use std::io::{self, BufRead};
use std::ops::Range;

/// What `RS` means.
pub enum Terminator {
    Byte(u8),
    /// Empty lines.
    Paragraph,
    Pattern(Pattern),
}

pub struct Reader<'a> {
    source: Source<'a>,
    buffer: Vec<u8>,
    /// Where the next record begins.
    start: usize,
    has_ended: bool,
}

/// A record, and the text that ended it.
pub type Found<'r> = (&'r [u8], &'r [u8]);

impl<'a> Reader<'a> {
    pub fn new(source: Source<'a>) -> Self {
        Self { source, buffer: Vec::new(), start: 0, has_ended: false }
    }

    /// The next record, if one byte ends it and it is at hand.
    #[inline(always)]
    pub fn buffered_line(&mut self, end: u8) -> Option<&[u8]> {
        let rest = &self.buffer[self.start..];
        let length = match rest.first_chunk::<128>().map(|bytes| bytes.as_chunks().0) {
            // Lines about as long as one window would make a branch between the two a toss-up.
            Some([first, second]) => {
                let bits = u128::from(within(second, end, end)) << 64
                    | u128::from(within(first, end, end));
                if bits == 0 { memchr::memchr(end, rest)? } else { bits.trailing_zeros() as usize }
            }
            _ => memchr::memchr(end, rest)?,
        };
        self.start += length + 1;
        Some(&rest[..length])
    }

    /// Flushes `out` before it waits.
    pub fn next(
        &mut self,
        terminator: &Terminator,
        out: &mut Printer<'_>,
    ) -> io::Result<Option<Found<'_>>> {
        let mut searched = 0;
        let end = loop {
            if let Terminator::Paragraph = terminator {
                self.start += line_ends(&self.buffer[self.start..]);
            }
            if let Some(end) = self.find_end(terminator, &mut searched)? {
                break end;
            }
            let rest = &self.buffer[self.start..];
            if !self.has_ended {
                self.refill(out)?;
            } else if rest.is_empty() {
                return Ok(None);
            } else {
                let is_cut = matches!(terminator, Terminator::Paragraph) && rest.ends_with(b"\n");
                break rest.len() - usize::from(is_cut)..rest.len();
            }
        };
        let rest = &self.buffer[self.start..];
        self.start += end.end;
        Ok(Some((&rest[..end.start], &rest[end])))
    }

    /// Where the next terminator lies, unless more input could still change it.
    fn find_end(
        &self,
        terminator: &Terminator,
        searched: &mut usize,
    ) -> io::Result<Option<Range<usize>>> {
        /// Beyond this, a pattern is tried again only once the text has doubled.
        const LONG: usize = 1 << 20;
        let rest = &self.buffer[self.start..];
        let from = *searched;
        let found = match terminator {
            Terminator::Byte(byte) => {
                *searched = rest.len();
                return Ok(memchr::memchr(*byte, &rest[from..]).map(|at| from + at..from + at + 1));
            }
            Terminator::Paragraph => {
                let mut ends = memchr::memchr_iter(b'\n', &rest[from..]).map(|at| from + at);
                let start = ends.find(|&at| rest.get(at + 1) == Some(&b'\n'));
                *searched = start.unwrap_or(rest.len().saturating_sub(1));
                start.map(|start| start..start + line_ends(&rest[start..]))
            }
            Terminator::Pattern(_) if from > LONG && rest.len() < 2 * from && !self.has_ended => {
                None
            }
            Terminator::Pattern(pattern) => {
                *searched = rest.len();
                find_separator(pattern, rest, 0)?
            }
        };
        Ok(found.filter(|found| found.end < rest.len() || self.has_ended))
    }

    fn refill(&mut self, out: &mut Printer<'_>) -> io::Result<()> {
        self.buffer.drain(..std::mem::take(&mut self.start));
        super::check_length(self.buffer.len())?;
        let chunk = self.source.fill(out)?;
        let length = chunk.len();
        extend(&mut self.buffer, chunk)?;
        self.source.consume(length);
        self.has_ended = length == 0;
        Ok(())
    }
}

fn line_ends(text: &[u8]) -> usize {
    text.iter().take_while(|&&byte| byte == b'\n').count()
}
