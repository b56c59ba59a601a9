//! `od`.

mod field;

use crate::shell::utility::Stop;
use crate::sys::stream;
use crate::utilities::input::Source;
use crate::utilities::options::{Arguments, invalid, show, size, usage};
use crate::utilities::output::Printer;
use crate::utilities::{Job, Result};
use field::{Field, write_bits};
use std::io::{self, Write};

const SYNTAX: &str = "A|address-radix= j|skip-bytes= N|read-bytes= t|format= v|output-duplicates \
    w|width=? endian= a b c d h i l o s x";

/// The options that stand for a value of `-t`.
const SHORTHANDS: [(&str, &str); 10] = [
    ("a", "a"),
    ("b", "o1"),
    ("c", "c"),
    ("d", "u2"),
    ("h", "x2"),
    ("i", "d4"),
    ("l", "d8"),
    ("o", "o2"),
    ("s", "d2"),
    ("x", "x2"),
];

const MAX_WIDTH: u64 = 1 << 20;

struct Dump {
    /// Each type, with the column at which each of its values ends.
    rows: Vec<(Field, Vec<usize>)>,
    /// One of `odxn`.
    radix: u8,
    /// The bytes of one line.
    width: usize,
    is_big_endian: bool,
    shows_repeats: bool,
    address: u64,
    /// Bytes that do not fill a line yet.
    pending: Vec<u8>,
    previous: Vec<u8>,
    is_repeating: bool,
}

pub fn run(job: &mut Job<'_>) -> Result {
    let args = job.parse(SYNTAX)?;
    let is_offset = |word: &&[u8]| match word {
        [b'+', ..] => true,
        [b'0'..=b'9', ..] => args.operands.len() == 2,
        _ => false,
    };
    if args.operands.last().is_some_and(is_offset) {
        return Err(Stop::Unsupported("offset as an operand".into()));
    }
    let mut to_skip = byte_count(&args, "j")?.unwrap_or(0);
    let mut left = byte_count(&args, "N")?.unwrap_or(u64::MAX);
    let mut dump = Dump::new(&args, to_skip)?;
    let mut buffer = vec![0; left.saturating_add(to_skip).min(32 << 10) as usize];
    let mut has_input = false;
    job.each_input(args.inputs(), |job, _, source| {
        has_input = true;
        to_skip -= skip(source, to_skip, &mut buffer, &mut job.out)?;
        while to_skip == 0 && left > 0 {
            let wanted = left.min(buffer.len() as u64) as usize;
            let count @ 1.. = source.read_no_further(&mut buffer[..wanted], &mut job.out)? else {
                break;
            };
            left -= count as u64;
            dump.add(&buffer[..count], &mut job.out)?;
        }
        Ok(())
    })?;
    if has_input && to_skip > 0 {
        return Err(usage("cannot skip past the end of the input"));
    } else if has_input {
        dump.finish(&mut job.out.buffer);
    }
    Ok(())
}

/// It may be hexadecimal or octal, as in C.
fn byte_count(args: &Arguments<'_>, option: &str) -> Result<Option<u64>> {
    let parse = |word: &[u8]| match word {
        [b'0', b'x' | b'X', digits @ ..] => u64::from_str_radix(&show(digits), 16).ok(),
        [b'0', b'0'..=b'9', ..] => u64::from_str_radix(&show(word), 8).ok(),
        _ => size(word),
    };
    args.value(option).map(|word| parse(word).ok_or_else(|| invalid("count", word))).transpose()
}

/// Gives how many of the bytes there were.
fn skip(
    source: &mut Source<'_>,
    count: u64,
    buffer: &mut [u8],
    out: &mut Printer<'_>,
) -> io::Result<u64> {
    if let Some(span) = (count > 0).then(|| source.large_span()).flatten() {
        let skipped = count.min(span.stop - span.start);
        return stream::seek_to(span.descriptor, span.start + skipped).map(|()| skipped);
    }
    let mut skipped = 0;
    while let wanted @ 1.. = (count - skipped).min(buffer.len() as u64) as usize
        && let read @ 1.. = source.read_no_further(&mut buffer[..wanted], out)?
    {
        skipped += read as u64;
    }
    Ok(skipped)
}

fn fields(args: &Arguments<'_>) -> Result<Vec<Field>> {
    let mut fields = Vec::new();
    for &(name, value) in &args.options {
        if let Some((_, meaning)) = SHORTHANDS.iter().find(|short| short.0 == name) {
            Field::parse(meaning.as_bytes(), &mut fields)?;
        } else if name == "t" {
            Field::parse(value, &mut fields)?;
        }
    }
    if fields.is_empty() {
        Field::parse(b"o2", &mut fields)?;
    }
    Ok(fields)
}

impl Dump {
    fn new(args: &Arguments<'_>, address: u64) -> Result<Self> {
        let fields = fields(args)?;
        let typed =
            args.value("w").map_or(&b"16"[..], |word| if word.is_empty() { b"32" } else { word });
        let fits = |&width: &u64| {
            (1..=MAX_WIDTH).contains(&width)
                && fields.iter().all(|field| width.is_multiple_of(field.size as u64))
        };
        let unsupported = || Stop::Unsupported(format!("width '{}'", show(typed)));
        let width = size(typed).filter(fits).ok_or_else(unsupported)? as usize;
        // The rows of all types are spread to the length of the longest.
        let length = |field: &Field| (field.width() + 1) * (width / field.size);
        let longest = fields.iter().map(length).max().unwrap_or(0);
        let ends = |field: &Field| {
            let count = width / field.size;
            (1..=count).map(|index| longest - longest * (count - index) / count).collect()
        };
        Ok(Self {
            rows: fields.iter().map(|field| (*field, ends(field))).collect(),
            radix: match args.value("A").unwrap_or(b"o") {
                [radix @ (b'o' | b'd' | b'x' | b'n'), ..] => *radix,
                other => return Err(invalid("radix", other)),
            },
            width,
            is_big_endian: match args.value("endian") {
                None => cfg!(target_endian = "big"),
                Some(b"big") => true,
                Some(b"little") => false,
                Some(other) => return Err(invalid("byte order", other)),
            },
            shows_repeats: args.has("v"),
            address,
            pending: Vec::new(),
            previous: Vec::new(),
            is_repeating: false,
        })
    }

    fn add(&mut self, bytes: &[u8], out: &mut Printer<'_>) -> io::Result<()> {
        let mut pending = std::mem::take(&mut self.pending);
        pending.extend_from_slice(bytes);
        for line in pending.chunks_exact(self.width) {
            self.line(line, &mut out.buffer);
            out.drain()?;
        }
        pending.drain(..pending.len() - pending.len() % self.width);
        self.pending = pending;
        Ok(())
    }

    fn finish(mut self, text: &mut Vec<u8>) {
        let last = std::mem::take(&mut self.pending);
        if !last.is_empty() {
            self.line(&last, text);
        }
        if self.radix != b'n' {
            self.push_address(text);
            text.push(b'\n');
        }
    }

    fn line(&mut self, bytes: &[u8], text: &mut Vec<u8>) {
        if !self.shows_repeats && self.previous == bytes {
            if !std::mem::replace(&mut self.is_repeating, true) {
                text.extend(b"*\n");
            }
        } else {
            self.is_repeating = false;
            bytes.clone_into(&mut self.previous);
            self.push_address(text);
            for (index, (field, ends)) in self.rows.iter().enumerate() {
                if index > 0 {
                    text.resize(text.len() + self.address_width(), b' ');
                }
                self.push_row(*field, ends, bytes, text);
            }
        }
        self.address += bytes.len() as u64;
    }

    fn address_width(&self) -> usize {
        match self.radix {
            b'n' => 0,
            b'x' => 6,
            _ => 7,
        }
    }

    fn push_address(&self, text: &mut Vec<u8>) {
        let bits = match self.radix {
            b'n' => return,
            b'd' => return drop(write!(text, "{:07}", self.address)),
            b'x' => 4,
            _ => 3,
        };
        let digits = (u64::BITS - self.address.leading_zeros()).div_ceil(bits) as usize;
        let start = text.len();
        text.resize(start + digits.max(self.address_width()), 0);
        write_bits(self.address, bits, &mut text[start..]);
    }

    fn push_row(&self, field: Field, ends: &[usize], bytes: &[u8], text: &mut Vec<u8>) {
        let start = text.len();
        let count = if field.shows_text { ends.len() } else { bytes.len().div_ceil(field.size) };
        text.resize(start + ends[count - 1], b' ');
        let width = field.width();
        let append = |value: u64, &byte: &u8| value << 8 | u64::from(byte);
        for (unit, &end) in bytes.chunks(field.size).zip(ends) {
            let value = match self.is_big_endian {
                true => unit.iter().fold(0, append) << (8 * (field.size - unit.len())),
                false => unit.iter().rev().fold(0, append),
            };
            field.write(value, &mut text[start + end - width..start + end]);
        }
        if field.shows_text {
            text.extend(b"  >");
            text.extend(
                bytes.iter().map(|&byte| if matches!(byte, b' '..=b'~') { byte } else { b'.' }),
            );
            text.push(b'<');
        }
        text.push(b'\n');
    }
}
