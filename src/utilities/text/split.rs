//! `split`.

use crate::shell::utility::Stop;
use crate::sys::fs::{self, Follow, Status};
use crate::utilities::fs::describe::quoted;
use crate::utilities::fs::report::{Explain, failure};
use crate::utilities::input::{Source, first_lines};
use crate::utilities::options::{Arguments, invalid, number, show, size, usage};
use crate::utilities::output::Sink;
use crate::utilities::{Job, Result};
use std::io::{BufRead, Write};

const SYNTAX: &str = "l|lines= b|bytes= n|number= # a|suffix-length= d numeric-suffixes=? \
    x hex-suffixes=? additional-suffix= e|elide-empty-files t|separator= verbose";

/// How much goes into each piece.
#[derive(Clone, Copy)]
enum Share {
    Lines(u64, u8),
    Bytes(u64),
    /// So many pieces of this size, of which the last takes what is left.
    Equal {
        pieces: u64,
        bytes: u64,
    },
}

/// The names of the pieces, in turn.
struct Names<'a> {
    prefix: Vec<u8>,
    alphabet: &'static [u8],
    length: u32,
    next: u128,
    /// Longer names follow when these run out, and still sort after them.
    grows: bool,
    ending: &'a [u8],
}

struct Pieces<'a> {
    names: Names<'a>,
    input: Option<(u64, u64)>,
    is_verbose: bool,
    made: u64,
    open: Option<(Vec<u8>, Sink<'a>)>,
}

pub fn run(job: &mut Job<'_>) -> Result {
    let args = job.parse(SYNTAX)?;
    args.expect_operands(0, 2)?;
    let path = args.inputs()[0];
    let mut source = job.open(path).cannot("open", path)?;
    let share = Share::chosen(&args, &source)?;
    let input = source.regular().map(|(file, _)| Status::of(file)).transpose()?;
    let mut pieces = Pieces {
        names: Names::new(&args, share)?,
        input: input.map(|status| status.identity()),
        is_verbose: args.has("verbose"),
        made: 0,
        open: None,
    };
    let mut room = 0;
    while let chunk @ [_, ..] = job.require(path, source.fill_buf())? {
        if room == 0 {
            pieces.begin(job)?;
            room = share.room(pieces.made);
        }
        let (used, length) = share.take(chunk, room);
        if let Some((name, sink)) = &mut pieces.open {
            job.require(name, sink.write_all(&chunk[..length]))?;
        }
        room -= used;
        source.consume(length);
    }
    while matches!(share, Share::Equal { pieces: wanted, .. } if pieces.made < wanted && !args.has("e"))
    {
        pieces.begin(job)?;
    }
    pieces.close()
}

impl Share {
    fn chosen(args: &Arguments<'_>, source: &Source<'_>) -> Result<Self> {
        let ways = ["l", "b", "n", "#"];
        if args.options.iter().filter(|option| ways.contains(&option.0)).count() > 1 {
            return Err(usage("cannot split in more than one way"));
        }
        let way = args.last_of(&ways).unwrap_or("l");
        let typed = args.value(way).unwrap_or(b"1000");
        if way == "n" && (typed.contains(&b'/') || source.regular().is_none()) {
            return Err(Stop::Unsupported(format!("option -n {} for this input", show(typed))));
        }
        let amount = if way == "b" { size(typed) } else { number(typed) };
        let amount = amount.filter(|&amount| amount > 0).ok_or_else(|| invalid("number", typed))?;
        let separator = match args.value("t").unwrap_or(b"\n") {
            [byte] => *byte,
            b"\\0" => 0,
            other => return Err(invalid("separator", other)),
        };
        Ok(match (way, source.regular()) {
            ("b", _) => Self::Bytes(amount),
            ("n", Some((file, size))) => {
                let left = size.saturating_sub(crate::sys::stream::position(file)?);
                Self::Equal { pieces: amount, bytes: (left / amount).max(1) }
            }
            _ => Self::Lines(amount, separator),
        })
    }

    /// Of the piece with this number, from 1.
    fn room(self, piece: u64) -> u64 {
        match self {
            Self::Equal { pieces, .. } if piece == pieces => u64::MAX,
            Self::Lines(room, _) | Self::Bytes(room) | Self::Equal { bytes: room, .. } => room,
        }
    }

    /// How much of the room the start of a chunk uses, and the length of that start.
    fn take(self, chunk: &[u8], room: u64) -> (u64, usize) {
        let Self::Lines(_, end) = self else {
            let length = room.min(chunk.len() as u64);
            return (length, length as usize);
        };
        // Counting is fastest in bulk, but must not go over the whole chunk for each short piece.
        let mut used = 0;
        let mut passed = 0;
        for window in chunk.chunks(8 << 10) {
            let (lines, length) = first_lines(window, end, room - used);
            used += lines;
            if used == room {
                return (used, passed + length);
            }
            passed += window.len();
        }
        (used, passed)
    }
}

impl<'a> Names<'a> {
    fn new(args: &Arguments<'a>, share: Share) -> Result<Self> {
        let style = args.last_of(&["d", "numeric-suffixes", "x", "hex-suffixes"]);
        let alphabet: &[u8] = match style {
            Some("d" | "numeric-suffixes") => b"0123456789",
            Some(_) => b"0123456789abcdef",
            None => b"abcdefghijklmnopqrstuvwxyz",
        };
        let base = alphabet.len() as u128;
        let start =
            ["numeric-suffixes", "hex-suffixes"].into_iter().find_map(|name| args.value(name));
        let start = start.filter(|typed| !typed.is_empty()).map(|typed| {
            u128::from_str_radix(&show(typed), base as u32).map_err(|_| invalid("start", typed))
        });
        let start = start.transpose()?;
        let length = args.value("a").map(|typed| {
            number(typed).filter(|&length| length <= 24).ok_or_else(|| invalid("length", typed))
        });
        let length = length.transpose()?.filter(|&length| length > 0);
        let needed = match share {
            Share::Equal { pieces, .. } => Some(u128::from(pieces - 1).max(1).ilog(base) + 1),
            _ => None,
        };
        if needed.zip(length).is_some_and(|(needed, length)| length < needed) {
            return Err(usage("the suffixes are too short for so many pieces"));
        }
        let ending = args.value("additional-suffix").unwrap_or_default();
        if fs::has_separator(ending) {
            return Err(invalid("suffix", ending));
        }
        Ok(Self {
            prefix: args.operands.get(1).map_or(b"x".to_vec(), |prefix| prefix.to_vec()),
            alphabet,
            length: length.unwrap_or(needed.unwrap_or(0).max(2)),
            next: start.unwrap_or(0),
            grows: length.or(needed).is_none() && start.is_none(),
            ending,
        })
    }

    fn next(&mut self) -> Option<Vec<u8>> {
        let base = self.alphabet.len() as u128;
        if self.grows && self.next == (base - 1) * base.pow(self.length - 1) {
            self.prefix.extend(self.alphabet.last());
            self.length += 1;
            self.next = 0;
        }
        let number = Some(self.next).filter(|&number| number < base.pow(self.length))?;
        self.next += 1;
        let digit = |place| self.alphabet[(number / base.pow(place) % base) as usize];
        let suffix: Vec<_> = (0..self.length).rev().map(digit).collect();
        Some([&self.prefix, &suffix, self.ending].concat())
    }
}

impl<'a> Pieces<'a> {
    fn begin(&mut self, job: &mut Job<'a>) -> Result {
        self.close()?;
        let name = self.names.next().ok_or_else(|| failure("the suffixes have run out"))?;
        let identity = || job.files.status(&name, Follow::Yes).ok().map(|old| old.identity());
        if self.input.is_some() && identity() == self.input {
            return Err(failure(format!("'{}' would overwrite the input", show(&name))));
        }
        if self.is_verbose {
            job.out.put(&[b"creating file ", &quoted(&name)[..], b"\n"].concat())?;
        }
        let sink = job.create(&name, false).about(&name)?;
        self.open = Some((name, sink));
        self.made += 1;
        Ok(())
    }

    fn close(&mut self) -> Result {
        self.open.take().map_or(Ok(()), |(name, sink)| fs::close(sink.file).about(&name))
    }
}
