//! `head` and `tail`.

use super::follow::Follower;
use super::headers::Headers;
use crate::utilities::input::{Source, Span, extend, first_lines};
use crate::utilities::options::{Arguments, invalid, size};
use crate::utilities::output::Printer;
use crate::utilities::parallel::{GO_ON, each_block};
use crate::utilities::{Job, Result};
use std::io;
use std::ops::ControlFlow;

const HEAD: &str = "n|lines= c|bytes= q|quiet|silent v|verbose z|zero-terminated #";
const TAIL: &str = "n|lines= c|bytes= q|quiet|silent v|verbose z|zero-terminated # \
    f F follow=? retry pid= s|sleep-interval=";

/// A number of lines or of bytes.
#[derive(Clone, Copy)]
struct Amount {
    count: u64,
    line_end: Option<u8>,
}

/// The side of a cut in the input that is printed.
#[derive(Clone, Copy, PartialEq)]
enum Keep {
    Front,
    Back,
}

pub fn head(job: &mut Job<'_>) -> Result {
    let args = job.parse(HEAD)?;
    let (amount, sign) = amount(&args)?;
    let mut headers = Headers::new(&args);
    job.each_input(args.inputs(), |job, path, source| {
        headers.print(path, &mut job.out)?;
        match sign {
            Some(b'-') => cut_from_end(source, &mut job.out, amount, Keep::Front),
            _ if amount.line_end.is_none() && source.regular().is_none() => {
                copy_exactly(source, &mut job.out, amount.count)
            }
            _ => cut_from_start(source, &mut job.out, amount, Keep::Front),
        }
    })
}

/// Leaves the rest of a pipe to the next reader.
fn copy_exactly(source: &mut Source<'_>, out: &mut Printer<'_>, mut left: u64) -> io::Result<()> {
    let mut buffer = vec![0; left.min(128 << 10) as usize];
    while let wanted @ 1.. = left.min(buffer.len() as u64) as usize
        && let count @ 1.. = source.read_no_further(&mut buffer[..wanted], out)?
    {
        out.put(&buffer[..count])?;
        left -= count as u64;
    }
    Ok(())
}

pub fn tail(job: &mut Job<'_>) -> Result {
    let mut args = job.parse(TAIL)?;
    if let [old @ [b'+', b'0'..=b'9', ..]] | [old @ [b'+', b'0'..=b'9', ..], _] = job.args {
        args.options.push(("n", old));
        args.operands.remove(0);
    }
    let (amount, sign) = amount(&args)?;
    let mut follower = Follower::chosen(&args)?;
    let mut headers = Headers::new(&args);
    for &path in args.inputs() {
        let printed = job.open_next(path).and_then(|mut source| {
            headers.print(path, &mut job.out)?;
            if sign == Some(b'+') {
                let skipped = Amount { count: amount.count.saturating_sub(1), ..amount };
                cut_from_start(&mut source, &mut job.out, skipped, Keep::Back)?;
            } else {
                cut_from_end(&mut source, &mut job.out, amount, Keep::Back)?;
            }
            Ok(source)
        });
        let source = job.attempt(path, printed)?;
        if let Some(follower) = &mut follower {
            follower.add(path, source);
        }
    }
    follower.map_or(Ok(()), |follower| follower.run(job, headers))
}

/// The amount that the options name, and the sign in front of it.
fn amount(args: &Arguments<'_>) -> Result<(Amount, Option<u8>)> {
    let option = args.last_of(&["n", "c", "#"]).unwrap_or("n");
    let typed = args.value(option).unwrap_or(b"10");
    let sign = typed.first().copied().filter(|sign| b"+-".contains(sign));
    let (what, line_end) = match option {
        "c" => ("number of bytes", None),
        _ => ("number of lines", Some(args.line_end())),
    };
    let count = size(typed[usize::from(sign.is_some())..].trim_ascii_start())
        .ok_or_else(|| invalid(what, typed))?;
    Ok((Amount { count, line_end }, sign))
}

impl Amount {
    /// Takes as much as it can from the start of `text`, and gives the length of that.
    fn take_front(&mut self, text: &[u8]) -> usize {
        let (taken, length) = match self.line_end {
            Some(end) => {
                let (lines, length) = first_lines(text, end, self.count);
                (lines, if lines == self.count { length } else { text.len() })
            }
            None => {
                let length = self.count.min(text.len() as u64);
                (length, length as usize)
            }
        };
        self.count -= taken;
        length
    }

    /// Takes as much as it can from the end of `text`, and gives where that starts if it is all.
    fn take_back(&mut self, text: &[u8], is_last: bool) -> Option<usize> {
        let Some(end) = self.line_end.filter(|_| self.count > 0) else {
            let start = (text.len() as u64).checked_sub(self.count);
            self.count = self.count.saturating_sub(text.len() as u64);
            return start.map(|start| start as usize);
        };
        let text = text.strip_suffix(&[end]).filter(|_| is_last).unwrap_or(text);
        let found = memchr::memrchr_iter(end, text).find(|_| {
            self.count -= 1;
            self.count == 0
        });
        found.map(|at| at + 1)
    }
}

fn cut_from_start(
    source: &mut Source<'_>,
    out: &mut Printer<'_>,
    mut amount: Amount,
    keep: Keep,
) -> io::Result<()> {
    if keep == Keep::Back
        && amount.line_end.is_none()
        && let Some(span) = source.large_span()
    {
        span.seek(span.start.saturating_add(std::mem::take(&mut amount.count)).min(span.stop))?;
    }
    if amount.count > 0 {
        each_block(source, out, None, &mut |chunk, out| {
            let (front, back) = chunk.split_at(amount.take_front(chunk));
            out.put(if keep == Keep::Front { front } else { b"" })?;
            if amount.count == 0 { Ok(ControlFlow::Break(back.len())) } else { GO_ON }
        })?;
    }
    if keep == Keep::Back { copy_rest(source, out) } else { Ok(()) }
}

fn copy_rest(source: &mut Source<'_>, out: &mut Printer<'_>) -> io::Result<()> {
    source.each_chunk(out, |chunk, out| out.put(chunk))
}

fn cut_from_end(
    source: &mut Source<'_>,
    out: &mut Printer<'_>,
    amount: Amount,
    keep: Keep,
) -> io::Result<()> {
    if let Some(span) = source.large_span() {
        let cut = find_cut(span, amount, source)?;
        if keep == Keep::Front {
            return cut_from_start(
                source,
                out,
                Amount { count: cut - span.start, line_end: None },
                keep,
            );
        }
        span.seek(cut)?;
        return copy_rest(source, out);
    }
    let mut held = Vec::new();
    let mut next_cut = 0;
    let cut = |held: &mut Vec<u8>, out: &mut Printer<'_>| {
        let front = { amount }.take_back(held, true).unwrap_or(0);
        out.put(if keep == Keep::Front { &held[..front] } else { b"" })?;
        held.drain(..front);
        Ok::<_, io::Error>(2 * held.len())
    };
    source.each_chunk(out, |chunk, out| {
        extend(&mut held, chunk)?;
        if held.len() >= next_cut {
            next_cut = cut(&mut held, out)?;
        }
        Ok(())
    })?;
    cut(&mut held, out)?;
    out.put(if keep == Keep::Back { &held } else { b"" })
}

/// Where the last `amount` of a file begins.
fn find_cut(span: Span<'_>, mut amount: Amount, source: &Source<'_>) -> io::Result<u64> {
    let mut buffer = vec![0; 32 << 10];
    let mut stop = span.stop;
    while stop > span.start {
        source.shell.check_signals()?;
        let start = stop.saturating_sub(buffer.len() as u64).max(span.start);
        let length = span.read_at(&mut buffer[..(stop - start) as usize], start)?;
        if let Some(cut) = amount.take_back(&buffer[..length], stop == span.stop) {
            return Ok(start + cut as u64);
        }
        stop = start;
    }
    Ok(span.start)
}
