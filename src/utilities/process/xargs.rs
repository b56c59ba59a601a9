//! `xargs`.

use super::batch_runner::Runner;
use super::{COMMAND_SIZE, replace};
use crate::shell::utility::Stop;
use crate::utilities::fs::describe::take_escape;
use crate::utilities::input::Source;
use crate::utilities::options::{Arguments, number, show, usage};
use crate::utilities::{Job, Result};
use std::io::BufRead;

const SYNTAX: &str = "+ 0|null a|arg-file= d|delimiter= E= e|eof=? I= i|replace=? L= l|max-lines=? \
    n|max-args= P|max-procs= r|no-run-if-empty s|max-chars= t|verbose x|exit process-slot-var=";

/// What ends a command besides its size.
#[derive(Clone, Copy)]
enum Batch<'a> {
    Full,
    Items(usize),
    Lines(usize),
    /// Each line, which takes the place of this marker.
    Replace(&'a [u8]),
}

struct Reader<'a> {
    source: Source<'a>,
    /// With one, quotes and blanks are ordinary.
    delimiter: Option<u8>,
    splits_at_blanks: bool,
    last_word: Option<&'a [u8]>,
    limit: usize,
}

struct Item {
    word: Vec<u8>,
    ends_line: bool,
}

pub fn run(job: &mut Job<'_>) -> Result {
    let args = job.parse(SYNTAX)?;
    let batch = match args.last_of(&["I", "i", "L", "l", "n"]) {
        Some("n") if args.value("n") == Some(b"1") && args.has("I") => {
            Batch::Replace(args.value("I").unwrap_or_default())
        }
        Some("n") => Batch::Items(count(&args, "n", 1)?.unwrap_or(1)),
        Some(name @ ("L" | "l")) => Batch::Lines(count(&args, name, 1)?.unwrap_or(1)),
        Some(name) => {
            Batch::Replace(args.value(name).filter(|marker| !marker.is_empty()).unwrap_or(b"{}"))
        }
        None => Batch::Full,
    };
    let path = args.value("a").unwrap_or(b"-");
    let mut reader = Reader {
        delimiter: delimiter(&args)?,
        splits_at_blanks: !matches!(batch, Batch::Replace(_)),
        last_word: args
            .last_of(&["E", "e"])
            .and_then(|name| args.value(name))
            .filter(|word| !word.is_empty()),
        limit: count(&args, "s", 1)?.unwrap_or(COMMAND_SIZE).min(16 * COMMAND_SIZE),
        source: job.require(path, job.open(path))?,
    };
    let mut words: Vec<_> = args.operands.iter().map(|word| word.to_vec()).collect();
    if words.is_empty() {
        words.push(b"echo".to_vec());
    }
    if words.iter().map(|word| word.len() + 1).sum::<usize>() > reader.limit {
        return Err(too_long());
    }
    let name = args.operands.first().copied().unwrap_or(b"echo");
    let mut runner = Runner::new(name, count(&args, "P", 0)?.unwrap_or(1));
    runner.is_verbose = args.has("t");
    runner.empty_stdin = !args.has("a");
    runner.slot_variable = args.value("process-slot-var");
    let execute = &mut |words: &[Vec<u8>]| runner.execute(job, words);
    let result = match batch {
        Batch::Replace(marker) => run_replacing(execute, &words, marker, &mut reader),
        _ => run_batches(execute, &args, words, batch, &mut reader),
    };
    runner.finish(job, result)
}

type Execute<'e> = &'e mut dyn FnMut(&[Vec<u8>]) -> Result;

fn run_replacing(
    execute: Execute<'_>,
    words: &[Vec<u8>],
    marker: &[u8],
    reader: &mut Reader<'_>,
) -> Result {
    while let Some(item) = reader.next()? {
        let arguments = words[1..].iter().map(|word| replace(word, marker, &item.word));
        execute(&std::iter::once(words[0].clone()).chain(arguments).collect::<Vec<_>>())?;
    }
    Ok(())
}

fn count(args: &Arguments<'_>, name: &str, least: usize) -> Result<Option<usize>> {
    let parse = |word| {
        number(word)
            .filter(|&count| count >= least)
            .ok_or_else(|| usage(format!("invalid number '{}' for -{name}", show(word))))
    };
    args.value(name).filter(|word| name != "l" || !word.is_empty()).map(parse).transpose()
}

fn delimiter(args: &Arguments<'_>) -> Result<Option<u8>> {
    let Some(name) = args.last_of(&["0", "d"]) else { return Ok(None) };
    let text = args.value(name).unwrap_or_default();
    let byte = match text {
        _ if name == "0" => Some(0),
        [byte] => Some(*byte),
        [b'\\', b'x', digits @ ..] => u8::from_str_radix(&show(digits), 16).ok(),
        [b'\\', rest @ ..] => {
            let mut rest = rest;
            take_escape(&mut rest).filter(|_| rest.is_empty())
        }
        _ => None,
    };
    byte.map(Some).ok_or_else(|| usage(format!("invalid delimiter '{}'", show(text))))
}

fn run_batches(
    execute: Execute<'_>,
    args: &Arguments<'_>,
    mut words: Vec<Vec<u8>>,
    batch: Batch<'_>,
    reader: &mut Reader<'_>,
) -> Result {
    let fixed = words.len();
    let fixed_size = words.iter().map(|word| word.len() + 1).sum::<usize>();
    let mut size = fixed_size;
    let mut lines = 0;
    let mut must_run = !args.has("r");
    let must_fit =
        matches!(batch, Batch::Lines(_)) || (args.has("x") && matches!(batch, Batch::Items(_)));
    let mut flush = |words: &mut Vec<Vec<u8>>, is_forced: bool| {
        let done = if is_forced || words.len() > fixed { execute(words) } else { Ok(()) };
        words.truncate(fixed);
        done
    };
    loop {
        let item = match reader.next() {
            Ok(Some(item)) => item,
            Ok(None) => return flush(&mut words, must_run),
            Err(error) => return flush(&mut words, false).and(Err(error)),
        };
        must_run = false;
        if size + item.word.len() >= reader.limit {
            if !must_fit {
                flush(&mut words, false)?;
            }
            size = fixed_size;
            if must_fit || size + item.word.len() >= reader.limit {
                return Err(too_long());
            }
        }
        size += item.word.len() + 1;
        lines += usize::from(item.ends_line);
        words.push(item.word);
        if matches!(batch, Batch::Items(most) if words.len() - fixed == most)
            || matches!(batch, Batch::Lines(most) if lines == most)
        {
            flush(&mut words, false)?;
            size = fixed_size;
            lines = 0;
        }
    }
}

fn too_long() -> Stop {
    usage("argument line too long")
}

impl Reader<'_> {
    fn next(&mut self) -> Result<Option<Item>> {
        let Some(delimiter) = self.delimiter else {
            return Ok(self.next_quoted()?.filter(|item| Some(&item.word[..]) != self.last_word));
        };
        let mut word = Vec::new();
        match std::io::Read::take(&mut self.source, self.limit as u64)
            .read_until(delimiter, &mut word)?
        {
            0 => Ok(None),
            length if word.pop_if(|last| *last == delimiter).is_none() && length == self.limit => {
                Err(too_long())
            }
            _ => Ok(Some(Item { word: until_nul(word), ends_line: true })),
        }
    }

    fn next_quoted(&mut self) -> Result<Option<Item>> {
        let mut scanner = Scanner { splits_at_blanks: self.splits_at_blanks, ..Scanner::default() };
        loop {
            let chunk = self.source.fill_buf()?;
            let length = chunk.len();
            let at_end = chunk.is_empty();
            let end = chunk.iter().position(|&byte| scanner.is_ended_by(byte));
            // A blank at the end of a line joins the next one to it.
            let ends_line =
                end.is_none_or(|end| chunk[end] == b'\n' && !chunk[..end].ends_with(b" "));
            self.source.consume(end.map_or(length, |end| end + 1));
            if scanner.word.as_ref().is_some_and(|word| word.len() > self.limit) {
                return Err(too_long());
            }
            match scanner.quote.filter(|_| at_end || end.is_some()) {
                Some(b'\'') => return Err(usage("unmatched single quote")),
                Some(_) => return Err(usage("unmatched double quote")),
                None if at_end || end.is_some() => {
                    return Ok(scanner.word.map(|word| Item { word: until_nul(word), ends_line }));
                }
                None => {}
            }
        }
    }
}

/// No argument can hold a NUL.
fn until_nul(mut word: Vec<u8>) -> Vec<u8> {
    word.truncate(memchr::memchr(0, &word).unwrap_or(word.len()));
    word
}

#[derive(Default)]
struct Scanner {
    splits_at_blanks: bool,
    word: Option<Vec<u8>>,
    quote: Option<u8>,
    escaped: bool,
}

impl Scanner {
    fn is_ended_by(&mut self, byte: u8) -> bool {
        match (byte, self.quote) {
            _ if std::mem::take(&mut self.escaped) => self.word.get_or_insert_default().push(byte),
            (b'\n', Some(_)) => return true,
            (_, Some(quote)) if byte == quote => self.quote = None,
            (b' ' | b'\t'..=b'\r', None) if self.word.is_none() => {}
            (b'\n', None) => return true,
            (b' ' | b'\t', None) if self.splits_at_blanks => return true,
            (b'\\', None) => self.escaped = true,
            (b'\'' | b'"', None) => {
                self.quote = Some(byte);
                self.word.get_or_insert_default();
            }
            _ => self.word.get_or_insert_default().push(byte),
        }
        false
    }
}
