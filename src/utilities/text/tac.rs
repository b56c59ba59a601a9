//! `tac`. It reads a large file from its end, and first copies a long stream to one.

use super::spill;
use crate::shell::utility::Stop;
use crate::utilities::input::{Source, Span};
use crate::utilities::output::Printer;
use crate::utilities::{Job, Result};
use memchr::memmem::FinderRev;
use std::io::{self, Read, Write};

const IN_MEMORY: u64 = 32 << 20;

pub fn run(job: &mut Job<'_>) -> Result {
    let args = job.parse("b|before s|separator=")?;
    let separator = args.value("s").unwrap_or(b"\n");
    if separator.is_empty() {
        return Err(Stop::Unsupported("empty separator".into()));
    }
    let tac = Tac { separator: FinderRev::new(separator), is_before: args.has("b") };
    job.each_input(args.inputs(), |job, _, source| {
        if let Some(span) = source.large_span() {
            return tac.reverse_file(job, span);
        }
        let mut text = Vec::new();
        if (Read::take(&mut *source, IN_MEMORY).read_to_end(&mut text)? as u64) < IN_MEMORY {
            let first = tac.reverse(&text, &mut job.out)?;
            return job.out.put(&text[..first]);
        }
        let copy = spilled(job, text, source)?;
        copy.large_span().map_or(Ok(()), |span| tac.reverse_file(job, span))
    })
}

fn spilled<'a>(job: &mut Job<'a>, start: Vec<u8>, rest: &mut Source<'_>) -> io::Result<Source<'a>> {
    let mut file = spill::create(job, None)?;
    file.write_all(&start)?;
    rest.each_chunk(&mut job.out, |chunk, _| file.write_all(chunk))?;
    spill::read_back(job, file)
}

struct Tac<'a> {
    separator: FinderRev<'a>,
    is_before: bool,
}

impl Tac<'_> {
    /// Prints all records but the first, whose start may be unread, and gives its length.
    fn reverse(&self, text: &[u8], out: &mut Printer<'_>) -> io::Result<usize> {
        let mut stop = text.len();
        let mut unsearched = text.len();
        let needle = self.separator.needle();
        let find = |text| match needle {
            [byte] => crate::sys::bits::rfind_near(*byte, text),
            _ => self.separator.rfind(text),
        };
        while let Some(at) = find(&text[..unsearched]) {
            let start = if self.is_before { at } else { at + needle.len() };
            out.put(&text[start..stop])?;
            stop = start;
            unsearched = at;
        }
        Ok(stop)
    }

    fn reverse_file(&self, job: &mut Job<'_>, span: Span<'_>) -> io::Result<()> {
        let mut unread = span.stop;
        let mut text = Vec::new();
        let mut held = 0;
        while unread > span.start {
            job.shell.check_signals()?;
            // Doubling keeps the time for one long record linear.
            let more = (unread - span.start).min(held.max(128 << 10) as u64) as usize;
            unread -= more as u64;
            text.try_reserve((more + held).saturating_sub(text.len()))?;
            text.resize(more + held, 0);
            text.copy_within(..held, more);
            if span.read_at(&mut text[..more], unread)? < more {
                return Err(io::Error::other("the file shrank while it was read"));
            }
            held = self.reverse(&text, &mut job.out)?;
        }
        job.out.put(&text[..held])?;
        span.seek(span.stop)
    }
}
