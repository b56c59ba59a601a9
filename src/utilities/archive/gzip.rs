//! `gzip`, `gunzip` and `zcat`. The original goes only when the new file is whole.

use super::compression::{Decoder, Format, MAGIC_LENGTH, peek};
use super::deflate::{BLOCK, DEFAULT_LEVEL, Deflater};
use crate::shell::utility::Stop;
use crate::sys::fs::{self, Errno, Follow, Status};
use crate::sys::stream;
use crate::sys::terminal::is_terminal;
use crate::utilities::fs::report::Explain;
use crate::utilities::fs::{Preserve, Staged, pump};
use crate::utilities::input::Source;
use crate::utilities::options::{Arguments, number, show, usage};
use crate::utilities::{Job, Result};
use std::io::{self, BufRead, Write};

const SYNTAX: &str = "c|stdout|to-stdout d|decompress|uncompress f|force k|keep n|no-name q|quiet \
    S|suffix= t|test v|verbose fast best #";

/// The endings of compressed files, and what each stands for.
const SUFFIXES: [(&str, &str); 6] =
    [(".gz", ""), (".z", ""), ("-gz", ""), ("_z", ""), (".tgz", ".tar"), (".taz", ".tar")];

struct Gzip<'g> {
    args: &'g Arguments<'g>,
    expands: bool,
    to_stdout: bool,
    level: u32,
    suffix: &'g [u8],
}

pub fn run(job: &mut Job<'_>) -> Result {
    let args = job.parse(SYNTAX)?;
    let level = match args.last_of(&["#", "fast", "best"]) {
        Some("fast") => Some(1),
        Some("best") => Some(9),
        Some(_) => args.value("#").and_then(number).filter(|level| (1..=9).contains(level)),
        None => Some(DEFAULT_LEVEL),
    };
    let gzip = Gzip {
        args: &args,
        expands: job.name != b"gzip" || args.has("d") || args.has("t"),
        to_stdout: job.name == b"zcat" || args.has("c") || args.has("t"),
        level: level.ok_or_else(|| usage("the level must be from 1 to 9"))?,
        suffix: args.value("S").unwrap_or(b".gz"),
    };
    if gzip.suffix.is_empty() || gzip.suffix.contains(&b'/') {
        return Err(usage(format!("invalid suffix '{}'", show(gzip.suffix))));
    }
    // A look at a file's format changes the time that its successor is to inherit.
    let time_of_use = |path: &&[u8]| {
        let is_replaced = gzip.expands && !gzip.to_stdout;
        Some(is_replaced.then(|| job.files.status(path, Follow::Yes))?.ok()?.accessed)
    };
    let mut times = args.inputs().iter().map(time_of_use).collect::<Vec<_>>().into_iter();
    let mut formats =
        args.inputs().iter().filter(|_| gzip.expands).filter_map(|path| format_of_file(job, path));
    if let Some(format) = formats.find(|&format| is_left_to_host(format)) {
        return Err(Stop::Unsupported(format!("{} format", format.name())));
    }
    job.each_operand(args.inputs(), |job, path| match (path, times.next().flatten()) {
        (b"-", _) => gzip.print(job, path, None),
        (_, accessed) => gzip.file(job, path, accessed),
    })
}

impl Gzip<'_> {
    /// A warning has status 2, unless there is also an error.
    fn caution(&self, job: &mut Job<'_>, path: &[u8], message: &str) -> Result {
        job.status = if job.status == 1 { 1 } else { 2 };
        if self.args.has("q") {
            Ok(())
        } else {
            job.note(format_args!("{}: {message}", show(path)))
        }
    }

    /// The name without the ending of a compressed file, if it has one.
    fn expanded_name(&self, path: &[u8]) -> Option<Vec<u8>> {
        let known = SUFFIXES.map(|(ending, meaning)| (ending.as_bytes(), meaning));
        std::iter::once((self.suffix, "")).chain(known).find_map(|(ending, meaning)| {
            let (stem, end) = path.split_at(path.len().checked_sub(ending.len())?);
            let is_named = fs::base_name(path).len() > ending.len();
            (is_named && end.eq_ignore_ascii_case(ending))
                .then(|| [stem, meaning.as_bytes()].concat())
        })
    }

    fn file(&self, job: &mut Job<'_>, typed: &[u8], accessed: Option<fs::Time>) -> Result {
        let files = job.files;
        let force = self.args.has("f");
        if self.to_stdout && crate::shell::files::descriptor_named(typed).is_some() {
            return self.print(job, typed, None);
        }
        let with_suffix = [typed, self.suffix].concat();
        let lacks_suffix = self.expands
            && files.status(typed, Follow::No).is_err()
            && self.expanded_name(typed).is_none();
        let path = if lacks_suffix { &with_suffix } else { typed };
        let status = files
            .status(path, if force || self.to_stdout { Follow::Yes } else { Follow::No })
            .about(path)?;
        let status = Status { accessed: accessed.unwrap_or(status.accessed), ..status };
        match self.expanded_name(path) {
            _ if status.is_symlink() => Err(Errno::LOOP.into()).about(path),
            _ if status.is_directory() => self.caution(job, path, "is a directory -- ignored"),
            _ if self.to_stdout => self.print(job, path, Some(&status)),
            _ if !status.is_file() => self.caution(job, path, "is not a regular file -- ignored"),
            _ if status.mode & 0o6000 != 0 => {
                self.caution(job, path, "is set-ID on execution -- ignored")
            }
            _ if status.links > 1 && !force => {
                self.caution(job, path, "has other links -- unchanged")
            }
            Some(name) if self.expands => self.replace(job, path, &status, &name),
            None if self.expands && self.args.has("q") => Ok(()),
            None if self.expands => self.caution(job, path, "unknown suffix -- ignored"),
            Some(_) if !force && self.args.has("q") => Ok(()),
            Some(_) if !force => {
                job.note(format_args!("{} is already compressed -- unchanged", show(path)))
            }
            _ => self.replace(job, path, &status, &[path, self.suffix].concat()),
        }
    }

    fn print(&self, job: &mut Job<'_>, path: &[u8], status: Option<&Status>) -> Result {
        let is_terminal = match self.expands {
            true => path == b"-" && job.stdin_is_terminal(),
            false => job.out.descriptor().is_some_and(is_terminal),
        };
        if is_terminal && !self.args.has("f") {
            return Err(usage("compressed data is not for a terminal; use -f to force it"));
        }
        let input = job.open(path).about(path)?;
        let converted = match self.args.has("t") {
            true => self.convert(input, path, status, &mut io::sink()),
            false => self.convert(input, path, status, &mut job.out),
        };
        match converted {
            Err(error) if job.out.has_failed() => Err(Stop::Io(error)),
            converted => self.conclude(job, path, converted.about(path)?, "OK"),
        }
    }

    fn replace(&self, job: &mut Job<'_>, path: &[u8], status: &Status, name: &[u8]) -> Result {
        let place = job.files.locate(name, Follow::No).about(name)?;
        if !self.args.has("f") && place.status(Follow::No).is_ok() {
            let question = format!("{} already exists; overwrite it", show(name));
            if !(job.stdin_is_terminal() && job.confirm(&question)?) {
                return self.caution(job, name, "already exists; not overwritten");
            }
        }
        let input = job.open(path).about(path)?;
        let (staged, mut file) = Staged::create(&place).about(name)?;
        if status.size > BLOCK as u64 {
            job.shell.will_block();
        }
        let has_garbage = self.convert(input, path, Some(status), &mut file).about(path)?;
        Preserve::ALL.apply(&file, status, None).and_then(|()| staged.commit(file)).about(name)?;
        if !self.args.has("k") {
            job.files
                .locate(path, Follow::No)
                .and_then(|original| original.remove_file())
                .about(path)?;
        }
        self.conclude(job, path, has_garbage, &format!("written to {}", show(name)))
    }

    fn conclude(&self, job: &mut Job<'_>, path: &[u8], has_garbage: bool, outcome: &str) -> Result {
        if self.args.has("v") {
            job.note(format_args!("{}: {outcome}", show(path)))?;
        }
        if has_garbage {
            self.caution(job, path, "decompression OK, trailing garbage ignored")
        } else {
            Ok(())
        }
    }

    /// Says whether garbage followed the compressed data.
    fn convert(
        &self,
        mut input: Source<'_>,
        path: &[u8],
        status: Option<&Status>,
        out: &mut dyn Write,
    ) -> io::Result<bool> {
        if !self.expands {
            let time = |status: &Status| u32::try_from(status.modified.seconds).unwrap_or(0);
            let original = status
                .filter(|_| !self.args.has("n"))
                .map(|status| (fs::base_name(path), time(status)));
            return compress(&mut input, Deflater::new(self.level, original), out).map(|()| false);
        }
        let shell = input.shell;
        let (start, mut input) = peek(input, MAGIC_LENGTH)?;
        let format = match Format::of(&start) {
            Some(format) if format == Format::Gzip || is_left_to_host(format) => format,
            _ if self.args.has("f") && !self.args.has("t") && (self.to_stdout || path == b"-") => {
                return pump(&mut input, out).map(|()| false);
            }
            _ if start.is_empty() => return Err(io::Error::other("unexpected end of file")),
            _ => return Err(io::Error::other("not in gzip format")),
        };
        let mut decoder = Decoder::new(format, input)?;
        decoder.copy_to(out, &|| shell.check_signals())?;
        Ok(decoder.has_garbage)
    }
}

/// GNU's gzip also reads these.
fn is_left_to_host(format: Format) -> bool {
    matches!(format, Format::Foreign("compress" | "zip"))
}

/// Looks at the start of a regular file, and takes nothing from it.
fn format_of_file(job: &Job<'_>, path: &[u8]) -> Option<Format> {
    if path != b"-" && !job.files.status(path, Follow::Yes).ok()?.is_file() {
        return None;
    }
    let source = job.open(path).ok()?;
    let (file, _) = source.regular()?;
    let mut start = [0; MAGIC_LENGTH];
    let length = stream::read_at(file, &mut start, stream::position(file).ok()?).ok()?;
    Format::of(&start[..length])
}

fn compress(input: &mut Source<'_>, mut deflater: Deflater, out: &mut dyn Write) -> io::Result<()> {
    let mut block = Vec::new();
    while let chunk @ [_, ..] = input.fill_buf()? {
        let length = chunk.len().min(BLOCK - block.len());
        block.extend_from_slice(&chunk[..length]);
        input.consume(length);
        if block.len() == BLOCK {
            deflater.push(std::mem::replace(&mut block, Vec::with_capacity(BLOCK)), out)?;
        }
    }
    deflater.finish(block, out)
}
