//! Prints changes in the normal, the unified and the context format.

use super::changes::{Change, Likeness};
use crate::utilities::output::Printer;
use std::io::{self, Write};
use std::ops::Range;

/// The last two with their number of lines of context.
#[derive(Clone, Copy, PartialEq)]
pub enum Format {
    Normal,
    Unified(usize),
    Context(usize),
}

pub type Lines<'t> = [&'t [&'t [u8]]; 2];

impl Format {
    pub fn context(self) -> usize {
        match self {
            Self::Normal => 0,
            Self::Unified(lines) | Self::Context(lines) => lines,
        }
    }

    /// What stands before the names of the two files.
    pub fn marks(self) -> Option<[&'static [u8]; 2]> {
        match self {
            Self::Normal => None,
            Self::Unified(_) => Some([b"--- ", b"+++ "]),
            Self::Context(_) => Some([b"*** ", b"--- "]),
        }
    }

    /// Groups the changes whose context touches, and drops the groups that are to be ignored.
    pub fn hunks<'c>(
        self,
        changes: &'c [Change],
        lines: Lines<'_>,
        likeness: Likeness,
    ) -> Vec<&'c [Change]> {
        let is_ignored = |change: &Change| {
            let mut touched = (0..2).flat_map(|side| &lines[side][change[side].clone()]);
            likeness.ignores_blank_lines && touched.all(|line| likeness.is_blank(line))
        };
        let are_near = |one: &Change, next: &Change| {
            let reach = if is_ignored(next) { self.context() } else { 2 * self.context() + 1 };
            next[0].start - one[0].end < reach
        };
        changes.chunk_by(are_near).filter(|hunk| !hunk.iter().all(is_ignored)).collect()
    }

    pub fn print(self, hunk: &[Change], lines: Lines<'_>, out: &mut Printer<'_>) -> io::Result<()> {
        let shown = [0, 1].map(|side| {
            let start = hunk[0][side].start.saturating_sub(self.context());
            start..lines[side].len().min(hunk[hunk.len() - 1][side].end + self.context())
        });
        match self {
            Self::Normal => print_normal(shown, lines, out),
            Self::Unified(_) => print_unified(hunk, shown, lines, out),
            Self::Context(_) => print_context(hunk, shown, lines, out),
        }
    }
}

fn print_lines(mark: &[u8], lines: &[&[u8]], out: &mut Printer<'_>) -> io::Result<()> {
    for line in lines {
        out.buffer.extend_from_slice(mark);
        out.put(line)?;
        if !line.ends_with(b"\n") {
            out.put(b"\n\\ No newline at end of file\n")?;
        }
    }
    Ok(())
}

/// The first and the last line. An empty range is named by the line before it.
fn first_and_last(lines: &Range<usize>) -> String {
    match lines.len() {
        0 | 1 => lines.end.to_string(),
        _ => format!("{},{}", lines.start + 1, lines.end),
    }
}

fn first_and_count(lines: &Range<usize>) -> String {
    match lines.len() {
        0 => format!("{},0", lines.start),
        1 => lines.end.to_string(),
        count => format!("{},{count}", lines.start + 1),
    }
}

fn print_normal([old, new]: Change, lines: Lines<'_>, out: &mut Printer<'_>) -> io::Result<()> {
    let letter = match (old.is_empty(), new.is_empty()) {
        (true, _) => 'a',
        (_, true) => 'd',
        _ => 'c',
    };
    writeln!(out, "{}{letter}{}", first_and_last(&old), first_and_last(&new))?;
    print_lines(b"< ", &lines[0][old], out)?;
    if letter == 'c' {
        out.put(b"---\n")?;
    }
    print_lines(b"> ", &lines[1][new], out)
}

fn print_unified(
    hunk: &[Change],
    shown: Change,
    lines: Lines<'_>,
    out: &mut Printer<'_>,
) -> io::Result<()> {
    writeln!(out, "@@ -{} +{} @@", first_and_count(&shown[0]), first_and_count(&shown[1]))?;
    let mut next = shown[0].start;
    for [old, new] in hunk {
        print_lines(b" ", &lines[0][next..old.start], out)?;
        print_lines(b"-", &lines[0][old.clone()], out)?;
        print_lines(b"+", &lines[1][new.clone()], out)?;
        next = old.end;
    }
    print_lines(b" ", &lines[0][next..shown[0].end], out)
}

fn print_context(
    hunk: &[Change],
    shown: Change,
    lines: Lines<'_>,
    out: &mut Printer<'_>,
) -> io::Result<()> {
    out.put(b"***************\n")?;
    for (side, (rule, lone_mark)) in [("****", b"- "), ("----", b"+ ")].into_iter().enumerate() {
        writeln!(out, "{} {} {rule}", &rule[1..], first_and_last(&shown[side]))?;
        if hunk.iter().all(|change| change[side].is_empty()) {
            continue;
        }
        let mut next = shown[side].start;
        for change in hunk {
            let mark = if change[1 - side].is_empty() { lone_mark } else { b"! " };
            print_lines(b"  ", &lines[side][next..change[side].start], out)?;
            print_lines(mark, &lines[side][change[side].clone()], out)?;
            next = change[side].end;
        }
        print_lines(b"  ", &lines[side][next..shown[side].end], out)?;
    }
    Ok(())
}
