//! `comm`.

use crate::utilities::input::LineReader;
use crate::utilities::options::usage;
use crate::utilities::{Job, Result};
use std::cmp::Ordering;

const SYNTAX: &str = "1 2 3 z|zero-terminated output-delimiter= check-order nocheck-order total";

struct Side<'a> {
    path: &'a [u8],
    reader: LineReader<'a>,
    line: Vec<u8>,
    previous: Vec<u8>,
    has_line: bool,
    /// The last line that was read sorts before the one before it.
    has_descended: bool,
    has_warned: bool,
}

impl<'a> Side<'a> {
    fn open(job: &mut Job<'a>, path: &'a [u8], end: u8) -> Result<Self> {
        let mut side = Self {
            path,
            reader: LineReader::new(job.require(path, job.open(path))?.with_line_limit(), end),
            line: Vec::new(),
            previous: Vec::new(),
            has_line: false,
            has_descended: false,
            has_warned: false,
        };
        side.advance(job).map(|()| side)
    }

    #[inline]
    fn advance(&mut self, job: &mut Job<'_>) -> Result {
        std::mem::swap(&mut self.line, &mut self.previous);
        self.line.clear();
        let read = self.reader.read(&mut self.line, &mut job.out);
        self.has_line = job.require(self.path, read)?.is_some();
        if self.has_line {
            self.has_descended = self.line < self.previous;
        }
        Ok(())
    }
}

pub fn run(job: &mut Job<'_>) -> Result {
    let args = job.parse(SYNTAX)?;
    args.expect_operands(2, 2)?;
    job.require_c_locale("LC_COLLATE")?;
    let end = args.line_end();
    let delimiter = match args.value("output-delimiter") {
        None => b"\t",
        Some(b"") => b"\0",
        Some(typed) => typed,
    };
    let shown = ["1", "2", "3"].map(|column| !args.has(column));
    let indents = [0, 1, 2].map(|column| {
        delimiter.repeat(shown[..column].iter().filter(|&&is_shown| is_shown).count())
    });
    let checks = args.last_of(&["check-order", "nocheck-order"]);
    let is_strict = checks == Some("check-order");
    let mut sides =
        [Side::open(job, args.operands[0], end)?, Side::open(job, args.operands[1], end)?];
    let mut totals = [0u64; 3];
    loop {
        let (column, moving) = match sides.each_ref().map(|side| side.has_line) {
            [false, false] => break,
            [true, false] => (0, 0..1),
            [false, true] => (1, 1..2),
            [true, true] => match sides[0].line.cmp(&sides[1].line) {
                Ordering::Less => (0, 0..1),
                Ordering::Greater => (1, 1..2),
                Ordering::Equal => (2, 0..2),
            },
        };
        totals[column] += 1;
        if shown[column] {
            job.out.buffer.extend_from_slice(&indents[column]);
            job.out.line(&sides[moving.start].line, end)?;
        }
        // While all lines pair up, their order makes no difference.
        let order_matters = is_strict || (checks.is_none() && totals[0] + totals[1] > 0);
        for index in moving {
            let side = &mut sides[index];
            side.advance(job)?;
            if side.has_descended && order_matters && !side.has_warned {
                let message = format!("file {} is not in sorted order", index + 1);
                if is_strict {
                    return Err(usage(message));
                }
                side.has_warned = true;
                job.warn(message)?;
            }
        }
    }
    if args.has("total") {
        for total in totals {
            job.out.put(&[total.to_string().as_bytes(), delimiter].concat())?;
        }
        job.out.line(b"total", end)?;
    }
    Ok(())
}
