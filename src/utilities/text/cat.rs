//! `cat`.

use super::{push_number, push_visible};
use crate::sys::fs::Status;
use crate::utilities::input::Source;
use crate::utilities::output::Printer;
use crate::utilities::{Job, Result};
use std::io;

const SYNTAX: &str = "u n|number b|number-nonblank s|squeeze-blank E|show-ends T|show-tabs \
    v|show-nonprinting A|show-all e t";
/// As in `M-^A`.
const LONGEST: usize = 4;

pub fn run(job: &mut Job<'_>) -> Result {
    let args = job.parse(SYNTAX)?;
    let any = |names: &[&str]| args.last_of(names).is_some();
    let mut marker = Marker {
        numbers: any(&["n", "b"]),
        numbers_blank: !any(&["b"]),
        squeezes: any(&["s"]),
        ends: any(&["E", "A", "e"]),
        tabs: any(&["T", "A", "t"]),
        controls: any(&["v", "A", "e", "t"]),
        ..Marker::default()
    };
    let is_plain = args.options.iter().all(|option| option.0 == "u");
    job.each_input(args.inputs(), |job, _, source| {
        copy_between_files(source, &mut job.out, is_plain)?;
        source.each_chunk(&mut job.out, |chunk, out| {
            if is_plain {
                return out.put(chunk);
            }
            chunk
                .split_inclusive(|&byte| byte == b'\n')
                .for_each(|part| marker.mark(part, &mut out.buffer));
            Ok(())
        })
    })?;
    Ok(job.out.put(if marker.holds_return { b"\r" } else { b"" })?)
}

/// Refuses to append a file to itself, and lets the kernel copy as much of a large one as it can.
fn copy_between_files(
    source: &Source<'_>,
    out: &mut Printer<'_>,
    is_plain: bool,
) -> io::Result<()> {
    let Some((origin, size)) = source.regular() else { return Ok(()) };
    let written = out.descriptor().map(Status::of).transpose()?;
    let Some(written) = written.filter(Status::is_file) else { return Ok(()) };
    // An empty one fills with what has yet to be flushed.
    if (size > 0 || !out.buffer.is_empty()) && written.identity() == Status::of(origin)?.identity()
    {
        return Err(io::Error::other("input file is output file"));
    }
    if is_plain && source.large_span().is_some() {
        out.flush()?;
        let Some(target) = out.descriptor() else { return Ok(()) };
        // Whatever makes this fail will show, rightly named, in the plain copy that follows.
        while crate::sys::stream::copy_in_kernel(origin, target, 16 << 20) > 0 {
            source.shell.check_signals()?;
        }
    }
    Ok(())
}

#[derive(Default)]
struct Marker {
    numbers: bool,
    numbers_blank: bool,
    squeezes: bool,
    ends: bool,
    tabs: bool,
    controls: bool,
    /// What each byte is shown as, and the length of that.
    spellings: Vec<([u8; LONGEST], usize)>,
    line: u64,
    is_mid_line: bool,
    was_blank: bool,
    /// Under `-E` a carriage return shows as `^M` if a newline follows, which is not yet known.
    holds_return: bool,
}

impl Marker {
    /// `part` is a line, or as much of one as has come.
    fn mark(&mut self, part: &[u8], out: &mut Vec<u8>) {
        if !std::mem::replace(&mut self.is_mid_line, !part.ends_with(b"\n")) {
            let is_blank = part == b"\n";
            if std::mem::replace(&mut self.was_blank, is_blank) && is_blank && self.squeezes {
                return;
            } else if self.numbers && (self.numbers_blank || !is_blank) {
                self.line += 1;
                push_number(out, self.line, 6);
                out.push(b'\t');
            }
        }
        if !(self.ends || self.tabs || self.controls) {
            return out.extend_from_slice(part);
        }
        if std::mem::take(&mut self.holds_return) {
            out.extend_from_slice(if part == b"\n" { b"^M" } else { b"\r" });
        }
        match part {
            [text @ .., b'\r', b'\n'] if self.ends => {
                self.spell(text, out);
                out.extend(b"^M$\n");
            }
            [text @ .., b'\r'] if self.ends && !self.controls => {
                self.spell(text, out);
                self.holds_return = true;
            }
            _ => self.spell(part, out),
        }
    }

    fn spell(&mut self, text: &[u8], out: &mut Vec<u8>) {
        if self.spellings.is_empty() {
            self.spellings = (0..=255).map(|byte| self.spelling(byte)).collect();
        }
        let mut end = out.len();
        out.resize(end + LONGEST * text.len(), 0);
        for &byte in text {
            let (spelling, length) = self.spellings[byte as usize];
            out[end..][..LONGEST].copy_from_slice(&spelling);
            end += length;
        }
        out.truncate(end);
    }

    fn spelling(&self, byte: u8) -> ([u8; LONGEST], usize) {
        let mut text = Vec::new();
        match byte {
            b'\n' if self.ends => text.extend(b"$\n"),
            b'\t' if self.tabs => text.extend(b"^I"),
            b'\n' | b'\t' => text.push(byte),
            _ if self.controls => push_visible(&mut text, byte),
            _ => text.push(byte),
        }
        (std::array::from_fn(|at| text.get(at).copied().unwrap_or(0)), text.len())
    }
}
