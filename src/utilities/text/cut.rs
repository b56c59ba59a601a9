//! `cut`. As in GNU's, a character is a byte in every locale.

use crate::sys::bits::Positions;
use crate::utilities::input::{Blocks, Source, lines};
use crate::utilities::options::{invalid, take_number, usage};
use crate::utilities::output::Printer;
use crate::utilities::{Job, Result, parallel};
use std::io;
use std::ops::Range;

const SYNTAX: &str = "d|delimiter= f|fields= c|characters= b|bytes= s|only-delimited n \
    z|zero-terminated complement output-delimiter=";

struct Cut<'a> {
    /// Counted from 0, in order and apart.
    ranges: Vec<Range<usize>>,
    delimiter: u8,
    joiner: &'a [u8],
    only_delimited: bool,
    end: u8,
}

pub fn run(job: &mut Job<'_>) -> Result {
    let args = job.parse(SYNTAX)?;
    let mut lists = args.options.iter().filter(|option| matches!(option.0, "f" | "c" | "b"));
    let (by_fields, list) = match (lists.next(), lists.next()) {
        (Some(&(kind, list)), None) => (kind == "f", list),
        (None, _) => return Err(usage("you must specify a list of bytes, characters, or fields")),
        _ => return Err(usage("only one list may be specified")),
    };
    if !by_fields && (args.has("d") || args.has("s")) {
        return Err(usage("-d and -s make sense only when operating on fields"));
    }
    let delimiter = match args.value("d").unwrap_or(b"\t") {
        [] => [0],
        &[byte] => [byte],
        _ => return Err(usage("the delimiter must be a single character")),
    };
    let joiner = match args.value("output-delimiter") {
        Some([]) => &[0],
        Some(joiner) => joiner,
        None => &delimiter[..usize::from(by_fields)],
    };
    let ranges = if args.has("complement") { complement(&ranges(list)?) } else { ranges(list)? };
    let cut = Cut {
        ranges,
        delimiter: delimiter[0],
        joiner,
        only_delimited: args.has("s"),
        end: args.line_end(),
    };
    job.each_input(args.inputs(), |job, _, source| {
        if by_fields && cut.delimiter == cut.end {
            return cut.lines_as_fields(source, &mut job.out);
        }
        parallel::filter(source, &mut job.out, Some(cut.end), &|block, out| match by_fields {
            true => cut.fields(block, out),
            false => cut.bytes(block, out),
        })
    })
}

fn ranges(list: &[u8]) -> Result<Vec<Range<usize>>> {
    let mut ranges = Vec::new();
    for item in list.split(|byte| b", \t".contains(byte)) {
        let mut rest = item;
        let low = take_number(&mut rest);
        let mut high = low;
        if let Some(after) = rest.strip_prefix(b"-") {
            rest = after;
            high = take_number(&mut rest);
        }
        match (low.unwrap_or(1), high.unwrap_or(u64::MAX)) {
            _ if !rest.is_empty() || low.or(high).is_none() => return Err(invalid("list", list)),
            (0, _) => return Err(usage("fields and positions are numbered from 1")),
            (low, high) if high < low => return Err(usage("invalid decreasing range")),
            (low, high) => ranges.push(low as usize - 1..high as usize),
        }
    }
    super::sort_ranges(&mut ranges);
    ranges.dedup_by(|next, last| {
        let overlaps = next.start < last.end;
        last.end = if overlaps { last.end.max(next.end) } else { last.end };
        overlaps
    });
    Ok(ranges)
}

fn complement(ranges: &[Range<usize>]) -> Vec<Range<usize>> {
    let starts = [0].into_iter().chain(ranges.iter().map(|range| range.end));
    let ends = ranges.iter().map(|range| range.start).chain([usize::MAX]);
    starts.zip(ends).map(|(start, end)| start..end).filter(|gap| !gap.is_empty()).collect()
}

impl Cut<'_> {
    fn bytes(&self, block: &[u8], out: &mut Vec<u8>) {
        for line in lines(block, self.end) {
            for (index, range) in
                self.ranges.iter().take_while(|range| range.start < line.len()).enumerate()
            {
                if index > 0 {
                    out.extend_from_slice(self.joiner);
                }
                out.extend_from_slice(&line[range.start..range.end.min(line.len())]);
            }
            out.push(self.end);
        }
    }

    fn fields(&self, block: &[u8], out: &mut Vec<u8>) {
        let mut stops = Positions::new(block, [self.delimiter, self.end]);
        let keeps_delimiters = matches!(self.joiner, &[byte] if byte == self.delimiter);
        let mut start = 0;
        while start < block.len() {
            let mut stop = stops.next().unwrap_or(block.len());
            let is_delimiter = |at: usize| block.get(at) == Some(&self.delimiter);
            if !is_delimiter(stop) {
                if !self.only_delimited {
                    out.extend_from_slice(&block[start..stop]);
                    out.push(self.end);
                }
                start = stop + 1;
                continue;
            }
            let mut field = 0;
            let mut has_printed = false;
            'line: for range in &self.ranges {
                while field < range.end {
                    if field >= range.start {
                        // Neighbours that keep their delimiters are copied as one.
                        while keeps_delimiters && field + 1 < range.end && is_delimiter(stop) {
                            field += 1;
                            stop = stops.next().unwrap_or(block.len());
                        }
                        if std::mem::replace(&mut has_printed, true) {
                            self.joiner.iter().for_each(|&byte| out.push(byte));
                        }
                        out.extend_from_slice(&block[start..stop]);
                    }
                    if !is_delimiter(stop) {
                        break 'line;
                    }
                    field += 1;
                    start = stop + 1;
                    stop = stops.next().unwrap_or(block.len());
                }
            }
            while is_delimiter(stop) {
                stop = stops.next().unwrap_or(block.len());
            }
            out.push(self.end);
            start = stop + 1;
        }
    }

    /// With the line end as the delimiter, the whole input is one line.
    fn lines_as_fields(&self, source: &mut Source<'_>, out: &mut Printer<'_>) -> io::Result<()> {
        let mut blocks = Blocks::new(source, self.end);
        let mut field = 0;
        let mut has_printed = false;
        while let Some(block) = blocks.next(out)? {
            if field == 0 && block.last() != Some(&self.end) {
                return if self.only_delimited { Ok(()) } else { out.line(block, self.end) };
            }
            for line in lines(block, self.end) {
                if self.ranges.iter().any(|range| range.contains(&field)) {
                    out.put(if std::mem::replace(&mut has_printed, true) {
                        self.joiner
                    } else {
                        b""
                    })?;
                    out.put(line)?;
                }
                field += 1;
            }
        }
        if field > 0 { out.put(&[self.end]) } else { Ok(()) }
    }
}
