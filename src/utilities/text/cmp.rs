//! `cmp`.

use super::{common_length, count_of, push_number, push_visible};
use crate::utilities::input::Source;
use crate::utilities::options::{invalid, show, size, usage};
use crate::utilities::{Job, Result};
use std::io::{self, BufRead, Read, Write};

const SYNTAX: &str = "s|quiet|silent l|verbose b|print-bytes n|bytes= i|ignore-initial=";

struct Comparison<'a> {
    paths: [&'a [u8]; 2],
    is_silent: bool,
    /// Under `-l`, the width of the column of offsets.
    lists: Option<usize>,
    shows_bytes: bool,
    compared: u64,
    lines: u64,
    is_mid_line: bool,
}

pub fn run(job: &mut Job<'_>) -> Result {
    let args = job.parse(SYNTAX)?;
    args.expect_operands(1, 4)?;
    if args.has("s") && args.has("l") {
        return Err(usage("options -l and -s are incompatible"));
    }
    let paths = [args.operands[0], args.operands.get(1).copied().unwrap_or(b"-")];
    let limit = args.size("n", "--bytes value")?.unwrap_or(u64::MAX);
    let initial: Vec<_> = args.value("i").unwrap_or(b"0").splitn(2, |&byte| byte == b':').collect();
    if paths == [b"-"; 2] {
        return Ok(());
    }
    let mut sources = Vec::new();
    let mut longest = limit.min(i64::MAX as u64);
    for (side, path) in paths.into_iter().enumerate() {
        let typed = args.operands.get(2 + side).or(initial.get(side)).unwrap_or(&initial[0]);
        let skip = size(typed).ok_or_else(|| invalid("--ignore-initial value", typed))?;
        let mut source = match job.open(path) {
            Err(_) if args.has("s") => {
                job.status = 2;
                return Ok(job.shell.check_signals()?);
            }
            opened => job.require(path, opened)?,
        };
        longest =
            source.regular().map_or(longest, |(_, size)| longest.min(size.saturating_sub(skip)));
        job.require(path, io::copy(&mut (&mut source).take(skip), &mut io::sink()))?;
        sources.push(source);
    }
    let lists = args.has("l").then(|| longest.to_string().len());
    let is_silent = args.has("s");
    let shows_bytes = args.has("b");
    Comparison { paths, is_silent, lists, shows_bytes, compared: 0, lines: 0, is_mid_line: false }
        .run(job, &mut sources, limit)
}

impl Comparison<'_> {
    fn run(&mut self, job: &mut Job<'_>, sources: &mut [Source<'_>], limit: u64) -> Result {
        while let [one, other] = sources
            && self.compared < limit
        {
            let left = job.require(self.paths[0], one.fill_buf())?;
            let right = job.require(self.paths[1], other.fill_buf())?;
            let length = left.len().min(right.len()).min((limit - self.compared) as usize);
            if length == 0 {
                return if left.len() == right.len() {
                    Ok(())
                } else {
                    self.report_end(job, usize::from(right.is_empty()))
                };
            }
            let same = common_length(&left[..length], &right[..length]);
            if !self.is_silent {
                self.lines += count_of(b'\n', &left[..same]);
            }
            self.is_mid_line = left[length - 1] != b'\n';
            let taken = length.min(same + 1);
            self.compared += taken as u64;
            if same < length {
                job.status = 1;
                self.report_difference(job, [left[same], right[same]])?;
                if self.lists.is_none() {
                    break;
                }
            }
            one.consume(taken);
            other.consume(taken);
        }
        Ok(())
    }

    fn report_difference(&self, job: &mut Job<'_>, bytes: [u8; 2]) -> Result {
        if let Some(width) = self.lists.filter(|_| !self.shows_bytes) {
            push_number(&mut job.out.buffer, self.compared, width);
            for byte in bytes.map(u64::from) {
                let octal = (byte >> 6) * 100 + (byte >> 3 & 7) * 10 + (byte & 7);
                push_number(&mut job.out.buffer, octal, 4);
            }
            return Ok(job.out.put(b"\n")?);
        }
        let [left, right] = bytes.map(|byte| {
            let mut visible = Vec::new();
            push_visible(&mut visible, byte);
            format!("{byte:3o} {}", show(&visible))
        });
        let offset = self.compared;
        let line = self.lines + 1;
        let [one, other] = self.paths;
        match self.lists {
            _ if self.is_silent => {}
            Some(width) => writeln!(job.out, "{offset:width$} {left:8} {right}")?,
            None => {
                job.out.put(&[one, b" ", other].concat())?;
                // POSIX fixes the word for its own locale.
                let unit =
                    if self.shows_bytes || !job.has_posix_messages() { "byte" } else { "char" };
                write!(job.out, " differ: {unit} {offset}, line {line}")?;
                let shown =
                    if self.shows_bytes { format!(" is {left} {right}") } else { String::new() };
                writeln!(job.out, "{shown}")?;
            }
        }
        Ok(())
    }

    fn report_end(&self, job: &mut Job<'_>, side: usize) -> Result {
        job.status = 1;
        let place = match self.compared {
            _ if self.is_silent => return Ok(()),
            0 => "which is empty".into(),
            bytes if self.lists.is_some() => format!("after byte {bytes}"),
            bytes if self.is_mid_line => format!("after byte {bytes}, in line {}", self.lines + 1),
            bytes => format!("after byte {bytes}, line {}", self.lines),
        };
        job.note(format_args!("EOF on {} {place}", show(self.paths[side])))
    }
}
