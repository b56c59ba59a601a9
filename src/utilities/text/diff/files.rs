//! Compares what two files hold.

use super::format::Format;
use super::{Comparer, Side, say};
use crate::sys::fs::{Status, Time};
use crate::utilities::fs::describe::escaped;
use crate::utilities::fs::report::Explain;
use crate::utilities::input::{LARGE_FILE, Source, line_ranges};
use crate::utilities::{Job, Result};
use std::io::{self, BufRead, Read};

const MAX_SIZE: u64 = 1 << 30;
/// A NUL this near the start makes a file binary.
const SNIFFED: usize = 4096;

impl Comparer<'_> {
    pub(super) fn compare_files(&mut self, job: &mut Job<'_>, sides: &[Side; 2]) -> Result {
        let is_brief = self.args.has("q");
        let strips = self.args.has("strip-trailing-cr");
        let is_exact = self.likeness.is_exact() && !strips;
        let [one, other] = sides.each_ref().map(|side| side.status.filter(Status::is_file));
        let is_one_file =
            one.zip(other).is_some_and(|(one, other)| one.identity() == other.identity());
        if is_one_file || sides.iter().all(|side| side.is_stdin) {
            return self.conclude(job, b"Files ", sides, true);
        }
        let is_large =
            |side: &Side| side.status.is_some_and(|it| it.is_file() && it.size >= LARGE_FILE);
        // Where no lines are to be shown, large files are not held in memory.
        if sides.iter().all(is_large) {
            let [one, other] = sides.each_ref().map(|side| job.open(&side.path).about(&side.path));
            let mut sources = [one?, other?];
            let is_binary =
                self.is_binary(sources[0].fill_buf()?) || self.is_binary(sources[1].fill_buf()?);
            let are_same = have_same_bytes(sources).about(&sides[0].path)?;
            if are_same || is_binary || is_brief && is_exact {
                return self.conclude(job, kind(is_binary && !is_brief), sides, are_same);
            }
        }
        let mut texts = [read(job, &sides[0])?, read(job, &sides[1])?];
        let is_binary = texts.iter().any(|text| self.is_binary(text));
        let are_same = texts[0] == texts[1];
        if are_same || is_binary || is_brief && is_exact {
            return self.conclude(job, kind(is_binary && !is_brief), sides, are_same);
        }
        if strips {
            texts = texts.map(|text| crate::utilities::process::replace(&text, b"\r\n", b"\n"));
        }
        job.shell.will_block();
        let lines = texts.each_ref().map(|text| lines_with_ends(text));
        let lines = lines.each_ref().map(Vec::as_slice);
        let changes = self.likeness.changes(lines, self.format.context());
        let hunks = self.format.hunks(&changes, lines, self.likeness);
        if hunks.is_empty() || is_brief {
            return self.conclude(job, b"Files ", sides, hunks.is_empty());
        }
        self.differs = true;
        self.print_headers(job, sides)?;
        Ok(hunks.iter().try_for_each(|hunk| self.format.print(hunk, lines, &mut job.out))?)
    }

    fn is_binary(&self, text: &[u8]) -> bool {
        !self.args.has("a") && text[..text.len().min(SNIFFED)].contains(&0)
    }

    fn print_headers(&self, job: &mut Job<'_>, sides: &[Side; 2]) -> Result {
        let labels = [0, 1].map(|at| self.args.values("L").nth(at));
        let names =
            [0, 1].map(|at| labels[at].map_or_else(|| in_quotes(&sides[at].path), Vec::from));
        if !self.above.is_empty() {
            say(job, &[&self.command, b" ", &names[0], b" ", &names[1]])?;
        }
        let format: &[u8] = match self.format {
            Format::Context(_) if job.has_posix_times() => b"\t%a %b %e %T %Y",
            _ => b"\t%F %T.%N %z",
        };
        for (at, mark) in self.format.marks().into_iter().flatten().enumerate() {
            let time = match sides[at].status {
                Some(status) => status.modified,
                None if sides[at].is_stdin => Time::now(),
                None => Time::default(),
            };
            let time = labels[at].is_none().then(|| self.clock.format(time, format));
            say(job, &[mark, &names[at], &time.unwrap_or_default()])?;
        }
        Ok(())
    }
}

fn kind(is_binary: bool) -> &'static [u8] {
    if is_binary { b"Binary files " } else { b"Files " }
}

fn read(job: &Job<'_>, side: &Side) -> Result<Vec<u8>> {
    if side.is_absent() {
        return Ok(Vec::new());
    }
    let expected = side.status.map_or(0, |status| status.size).min(MAX_SIZE);
    let mut text = Vec::new();
    let read = job.open(&side.path).and_then(|source| {
        text.try_reserve(expected as usize + 1)?;
        match source.take(MAX_SIZE + 1).read_to_end(&mut text)? as u64 {
            ..=MAX_SIZE => Ok(()),
            _ => Err(io::Error::other("it exceeds the limit of 1 GiB")),
        }
    });
    job.shell.check_signals()?;
    read.about(&side.path).map(|()| text)
}

fn have_same_bytes([mut one, mut other]: [Source<'_>; 2]) -> io::Result<bool> {
    loop {
        let left = one.fill_buf()?;
        let right = other.fill_buf()?;
        let length = left.len().min(right.len());
        if length == 0 || left[..length] != right[..length] {
            return Ok(left.is_empty() && right.is_empty());
        }
        one.consume(length);
        other.consume(length);
    }
}

fn lines_with_ends(text: &[u8]) -> Vec<&[u8]> {
    line_ranges(text, b'\n').map(|line| &text[line.start..text.len().min(line.end + 1)]).collect()
}

/// A name that `patch` could misread is written as a string of C.
fn in_quotes(name: &[u8]) -> Vec<u8> {
    let spelled = escaped(name, false, b"\"");
    if spelled == name && !name.contains(&b' ') {
        spelled
    } else {
        [b"\"", &spelled[..], b"\""].concat()
    }
}
