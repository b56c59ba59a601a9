//! `awk`: all of POSIX's, and the common extensions.
//!
//! A program is parsed to a tree and compiled for a machine of registers. Whatever it lacks is
//! known after parsing, before any effect.

mod array;
mod code;
mod compile;
mod format;
mod key;
mod lexer;
mod long_text;
mod machine;
mod number;
mod parse;
mod pattern;
mod problem;
mod reader;
mod record;
mod split;
mod streams;
mod tree;
mod value;

use super::job::reason;
use super::options::{Arguments, invalid, show, usage};
use super::{Job, Result};
use crate::shell::utility::Stop;
use crate::sys::fs::Follow;
use machine::Machine;
use problem::Problem;
use std::io;

const SYNTAX: &str = "+ F|field-separator= v|assign= f|file= e|source= b|characters-as-bytes";

const MAX_PROGRAM: usize = 16 << 20;
const MAX_TEXT: usize = 512 << 20;
const TOO_LONG: &str = "a text or a record passes the limit of 512 MiB";

#[inline]
fn check_length(length: usize) -> io::Result<()> {
    if length > MAX_TEXT { Err(io::Error::other(TOO_LONG)) } else { Ok(()) }
}

pub fn run(job: &mut Job<'_>) -> Result {
    let mut args = job.parse(SYNTAX)?;
    let utf8 = !args.has("b") && job.is_utf8()?;
    let assignments = assignments(&args)?;
    let program = Program::read(job, &mut args)?;
    let tree = parse::parse(&program.text, utf8).map_err(|problem| program.refusal(problem))?;
    let code = compile::compile(&tree);
    let mut machine = Machine::new(job, &tree, &code, utf8);
    machine.take_operands(&args.operands);
    for (name, value) in assignments {
        machine.assign(name, value)?;
    }
    let ran = machine.run().map_err(|(error, offset)| match offset {
        Some(offset) if error.kind() != io::ErrorKind::BrokenPipe => {
            io::Error::other(format!("{}: {}", program.place(offset), reason(&error)))
        }
        _ => error,
    });
    Ok(ran.and(machine.finish())?)
}

/// What `-v` and `-F` ask for.
fn assignments<'a>(args: &Arguments<'a>) -> Result<Vec<(&'a [u8], &'a [u8])>> {
    let mut assignments = Vec::new();
    for &(option, value) in &args.options {
        match option {
            "F" => assignments.push((&b"FS"[..], value)),
            "v" => assignments
                .push(as_assignment(value).ok_or_else(|| invalid("assignment for -v", value))?),
            _ => {}
        }
    }
    let among_operands = args.operands.iter().filter_map(|word| as_assignment(word));
    let mut names = assignments.iter().copied().chain(among_operands).map(|(name, _)| name);
    match names.find(|name| parse::is_gawk_variable(name)) {
        Some(name) => Err(Stop::Unsupported(format!("name {}", show(name)))),
        None => Ok(assignments),
    }
}

/// The name and the value of a word such as `limit=10`.
fn as_assignment(word: &[u8]) -> Option<(&[u8], &[u8])> {
    let (name, rest) = word.split_at(lexer::name_length(word));
    rest.strip_prefix(b"=").filter(|_| !name.is_empty()).map(|value| (name, value))
}

/// The text of a program, which may come from several places.
#[derive(Default)]
struct Program<'a> {
    text: Vec<u8>,
    /// Where each piece begins, and its file.
    pieces: Vec<(usize, Option<&'a [u8]>)>,
    /// Some of it came from a pipe, so that no other awk could read it now.
    is_used_up: bool,
}

impl<'a> Program<'a> {
    fn read(job: &Job<'_>, args: &mut Arguments<'a>) -> Result<Self> {
        let mut program = Self::default();
        for &(option, value) in &args.options {
            match option {
                "e" => program.add(value, None)?,
                "f" => {
                    let text = job.read_whole(value)?;
                    program.add(
                        text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&text),
                        Some(value),
                    )?;
                    program.is_used_up |= streams::is_stdin(value)
                        || !job
                            .files
                            .status(value, Follow::Yes)
                            .is_ok_and(|status| status.is_file());
                }
                _ => {}
            }
        }
        if program.pieces.is_empty() {
            if args.operands.is_empty() {
                return Err(usage("missing program"));
            }
            program.add(args.operands.remove(0), None)?;
        }
        Ok(program)
    }

    fn add(&mut self, text: &[u8], file: Option<&'a [u8]>) -> Result {
        if self.text.len() + text.len() > MAX_PROGRAM {
            return Err(usage("the program passes the limit of 16 MiB"));
        }
        if !self.pieces.is_empty() {
            self.text.push(b'\n');
        }
        self.pieces.push((self.text.len(), file));
        self.text.extend_from_slice(text);
        Ok(())
    }

    fn place(&self, offset: usize) -> String {
        let (start, file) = self.pieces[self.pieces.partition_point(|piece| piece.0 <= offset) - 1];
        let line = memchr::memchr_iter(b'\n', &self.text[start..offset]).count() + 1;
        file.map_or_else(|| format!("line {line}"), |file| format!("{}:{line}", show(file)))
    }

    fn refusal(&self, problem: Problem) -> Stop {
        let place = self.place(problem.offset);
        let message = problem.message;
        match (problem.is_unsupported, self.is_used_up) {
            (true, false) => Stop::Unsupported(format!("{message} ({place})")),
            (true, true) => usage(format!("unsupported {message} ({place})")),
            (false, _) => usage(format!("{place}: {message}")),
        }
    }
}

/// Parses and compiles a program, and runs nothing. The text also serves as a format.
#[cfg(fuzzing)]
pub fn fuzz(text: &[u8]) {
    for utf8 in [false, true] {
        if let Ok(tree) = parse::parse(text, utf8) {
            compile::compile(&tree);
        }
    }
    if text.split(|byte| !byte.is_ascii_digit()).all(|digits| digits.len() < 6)
        && !text.contains(&b'*')
    {
        let values = [value::Value::input(text), value::Value::Number(number::leading(text).0)];
        let mut arguments = values.iter().cycle();
        let _ = format::write(text, &mut arguments, &Default::default(), true, &mut Vec::new());
    }
}
