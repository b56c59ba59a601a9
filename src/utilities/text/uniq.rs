//! `uniq`.

use super::push_number;
use crate::utilities::input::{Blocks, Source, extend, lines};
use crate::utilities::options::usage;
use crate::utilities::output::Printer;
use crate::utilities::{Job, Result};
use std::io;

const SYNTAX: &str = "c|count d|repeated u|unique i|ignore-case f|skip-fields= s|skip-chars= \
    w|check-chars= D|all-repeated z|zero-terminated";

struct Uniq {
    counts: bool,
    prints_single: bool,
    prints_first: bool,
    prints_later: bool,
    ignores_case: bool,
    fields: usize,
    skipped: usize,
    width: usize,
    end: u8,
}

pub fn run(job: &mut Job<'_>) -> Result {
    let args = job.parse(SYNTAX)?;
    args.expect_operands(0, 2)?;
    let uniq = Uniq {
        counts: args.has("c"),
        prints_single: !args.has("d") && !args.has("D"),
        prints_first: !args.has("u"),
        prints_later: args.has("D"),
        ignores_case: args.has("i"),
        fields: args.size("f", "number of fields to skip")?.unwrap_or(0) as usize,
        skipped: args.size("s", "number of bytes to skip")?.unwrap_or(0) as usize,
        width: args.size("w", "number of bytes to compare")?.unwrap_or(u64::MAX) as usize,
        end: args.line_end(),
    };
    if uniq.counts && uniq.prints_later {
        return Err(usage("printing all duplicated lines and repeat counts is meaningless"));
    }
    let input = args.inputs()[0];
    let mut source = job.require(input, job.open(input))?;
    job.redirect(args.operands.get(1).copied().filter(|&path| path != b"-"))?;
    let filtered = uniq.filter(&mut source, &mut job.out);
    job.require(input, filtered)
}

impl Uniq {
    fn filter(&self, source: &mut Source<'_>, out: &mut Printer<'_>) -> io::Result<()> {
        let mut blocks = Blocks::new(source, self.end);
        // The line that stands for the present group, which may have begun in an earlier block.
        let mut carried = Vec::new();
        let mut count = 0;
        let prints_at_once = !self.counts && self.prints_single && self.prints_first;
        while let Some(block) = blocks.next(out)? {
            let mut held = None;
            let mut held_key = self.key(&carried);
            for line in lines(block, self.end) {
                let key = self.key(line);
                if count == 0 || !self.is_same(key, held_key) {
                    match prints_at_once {
                        true => out.line(line, self.end)?,
                        false => self.end_group(held.unwrap_or(&carried), count, out)?,
                    }
                    held = Some(line);
                    held_key = key;
                    count = 0;
                } else if self.prints_later {
                    out.line(held.replace(line).unwrap_or(&carried), self.end)?;
                }
                count += 1;
            }
            if let Some(line) = held {
                carried.clear();
                extend(&mut carried, line)?;
            }
        }
        if prints_at_once { Ok(()) } else { self.end_group(&carried, count, out) }
    }

    #[inline]
    fn end_group(&self, line: &[u8], count: u64, out: &mut Printer<'_>) -> io::Result<()> {
        if !(count == 1 && self.prints_single || count > 1 && self.prints_first) {
            return Ok(());
        } else if self.counts {
            push_number(&mut out.buffer, count, 7);
            out.buffer.push(b' ');
        }
        out.line(line, self.end)
    }

    #[inline]
    fn key<'l>(&self, line: &'l [u8]) -> &'l [u8] {
        let rest = &line[super::skip_fields(line, self.fields)..];
        let rest = rest.get(self.skipped..).unwrap_or_default();
        &rest[..rest.len().min(self.width)]
    }

    #[inline]
    fn is_same(&self, one: &[u8], other: &[u8]) -> bool {
        match self.ignores_case {
            true => one.eq_ignore_ascii_case(other),
            false => one == other,
        }
    }
}
