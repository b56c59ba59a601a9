//! `xz`, `zstd` and `bzip2` under all their names, as far as they decompress. To compress is left
//! to the host's program. The original goes only when the new file is whole.

use super::compression::{Decoder, Format, MAGIC_LENGTH, peek};
use crate::shell::files::descriptor_named;
use crate::shell::utility::Stop;
use crate::sys::fs::{self, Follow, Status};
use crate::utilities::fs::report::{Explain, failure};
use crate::utilities::fs::{Preserve, Staged, pump};
use crate::utilities::input::Source;
use crate::utilities::options::{Arguments, invalid, number, show, usage};
use crate::utilities::{Job, Result};
use std::io::{self, Write};

/// Where the three programs differ.
struct Program {
    name: &'static str,
    syntax: &'static str,
    formats: &'static [Format],
    /// The endings of its files, and what each stands for.
    suffixes: &'static [(&'static str, &'static str)],
    /// The variables from which it takes options.
    variables: &'static [&'static str],
    /// Its status for a file that it leaves alone.
    skipped: u8,
    /// Its status for data that it cannot decompress.
    damaged: u8,
}

const XZ: Program = Program {
    name: "xz",
    syntax: "d|decompress|uncompress c|stdout|to-stdout t|test f|force k|keep q|quiet v|verbose \
        T|threads= #",
    formats: &[Format::Xz, Format::Lzma, Format::Lzip],
    suffixes: &[(".xz", ""), (".txz", ".tar"), (".lzma", ""), (".tlz", ".tar"), (".lz", "")],
    variables: &["XZ_OPT", "XZ_DEFAULTS"],
    skipped: 2,
    damaged: 1,
};

const BZIP2: Program = Program {
    name: "bzip2",
    syntax: "d|decompress c|stdout t|test f|force k|keep q|quiet v|verbose #",
    formats: &[Format::Bzip2],
    suffixes: &[(".bz2", ""), (".bz", ""), (".tbz2", ".tar"), (".tbz", ".tar"), ("", ".out")],
    variables: &["BZIP2", "BZIP"],
    skipped: 1,
    damaged: 2,
};

const ZSTD: Program = Program {
    name: "zstd",
    syntax: "d|decompress|uncompress c|stdout t|test f|force k|keep rm q|quiet v|verbose o= \
        long=? T|threads= no-progress #",
    formats: &[Format::Zstd, Format::Gzip, Format::Xz, Format::Lzma, Format::Foreign("lz4")],
    suffixes: &[
        (".zst", ""),
        (".zstd", ""),
        (".tzst", ".tar"),
        (".gz", ""),
        (".tgz", ".tar"),
        (".xz", ""),
        (".txz", ".tar"),
        (".lzma", ""),
    ],
    variables: &[],
    skipped: 1,
    damaged: 1,
};

struct Decompressor<'d> {
    program: &'static Program,
    args: &'d Arguments<'d>,
    to_stdout: bool,
    force: bool,
    removes_source: bool,
    window_bits: Option<u32>,
}

pub fn run(job: &mut Job<'_>) -> Result {
    let program = match job.name {
        b"xz" | b"unxz" | b"xzcat" => &XZ,
        b"bzip2" | b"bunzip2" | b"bzcat" => &BZIP2,
        _ => &ZSTD,
    };
    let args = job.parse(program.syntax)?;
    if job.name == program.name.as_bytes() && !args.has("d") && !args.has("t") {
        return Err(Stop::Unsupported("compression (only -d is built in)".into()));
    }
    if let Some(name) = program.variables.iter().find(|name| job.shell.variable(name).is_some())
        && job.can_defer_to_host()
    {
        return Err(Stop::Unsupported(format!("variable {name}")));
    }
    if args.has("o") && (args.operands.len() > 1 || args.has("c")) {
        return Err(Stop::Unsupported("option -o with -c or with several files".into()));
    }
    let window = |bits| number(bits).ok_or_else(|| invalid("window", bits));
    let decompressor = Decompressor {
        program,
        args: &args,
        to_stdout: (job.name.ends_with(b"cat") && !args.has("o")) || args.has("c") || args.has("t"),
        force: args.has("f") || job.name == b"zstdcat",
        removes_source: args
            .last_of(&["k", "rm"])
            .map_or(program.name != "zstd", |last| last == "rm"),
        window_bits: args.value("long").filter(|bits| !bits.is_empty()).map(window).transpose()?,
    };
    job.each_operand(args.inputs(), |job, path| {
        let earlier = job.status;
        let done = decompressor.operand(job, path);
        // An error outweighs a skipped file, and for bzip2 damage outweighs both.
        match done {
            Err(Stop::Failed(status, message)) => {
                let is_lesser = status != program.damaged && earlier == program.damaged;
                job.status = if is_lesser { earlier } else { status };
                // One -q hides xz's warnings, and a second one errors too, but for bzip2's.
                let hidden_at = if status == program.damaged { 2 } else { 1 };
                let is_hidden = program.name != "bzip2" && args.values("q").count() >= hidden_at;
                if is_hidden { Ok(()) } else { job.note(message) }
            }
            done => done,
        }
    })
}

impl Decompressor<'_> {
    fn operand(&self, job: &mut Job<'_>, path: &[u8]) -> Result {
        let skip = |why| Err(Stop::Failed(self.program.skipped, format!("{}: {why}", show(path))));
        if path == b"-" && job.stdin_is_terminal() && !self.args.has("f") {
            return Err(usage("compressed data is not read from a terminal"));
        }
        let named = self.args.value("o");
        if path == b"-" || descriptor_named(path).is_some() {
            return match named {
                Some(name) => self.write_file(job, path, None, name),
                None => self.print(job, path),
            };
        }
        let status = job.files.status(path, Follow::Yes).about(path)?;
        if status.is_directory() {
            return skip("is a directory");
        } else if self.to_stdout {
            return self.print(job, path);
        }
        let is_careful = !self.force && (self.removes_source || self.program.name != "xz");
        if is_careful && job.files.status(path, Follow::No).about(path)?.is_symlink() {
            return skip("is a symbolic link");
        } else if is_careful && status.links > 1 && self.program.name != "zstd" {
            return skip("has other links");
        } else if !status.is_file() && named.is_none() {
            return skip("is not a regular file");
        }
        let Some(name) = named.map(Vec::from).or_else(|| self.plain_name(path)) else {
            return skip("has an unknown suffix");
        };
        self.write_file(job, path, Some(&status).filter(|status| status.is_file()), &name)?;
        if self.removes_source {
            job.files.locate_name(path).and_then(|place| place.remove_file()).about(path)?;
        }
        Ok(())
    }

    fn plain_name(&self, path: &[u8]) -> Option<Vec<u8>> {
        self.program.suffixes.iter().find_map(|(ending, meaning)| {
            let stem = path.strip_suffix(ending.as_bytes())?;
            (fs::base_name(path).len() > ending.len()).then(|| [stem, meaning.as_bytes()].concat())
        })
    }

    fn print(&self, job: &mut Job<'_>, path: &[u8]) -> Result {
        let input = job.open(path).about(path)?;
        let decoded = match self.args.has("t") {
            true => self.decode(input, false, &mut io::sink()),
            false => self.decode(input, self.force, &mut job.out),
        };
        self.conclude(job, path, decoded)
    }

    fn write_file(
        &self,
        job: &mut Job<'_>,
        path: &[u8],
        source: Option<&Status>,
        name: &[u8],
    ) -> Result {
        let input = job.open(path).about(path)?;
        let old = job.files.status(name, Follow::Yes).ok();
        let is_device = old.is_some_and(|old| !old.is_file() && !old.is_directory());
        if self.args.has("o") && (is_device || descriptor_named(name).is_some()) {
            let decoded = self.decode(input, false, &mut job.create(name, false).about(name)?);
            return self.conclude(job, path, decoded);
        }
        if old.zip(source).is_some_and(|(old, source)| old.identity() == source.identity()) {
            return Err(failure(format!("{}: is the input itself", show(name))));
        }
        let place = job.files.locate(name, Follow::No).about(name)?;
        if !self.args.has("f") && place.status(Follow::No).is_ok() {
            return Err(failure(format!("{}: already exists; -f replaces it", show(name))));
        }
        let (staged, mut file) = Staged::create(&place).about(name)?;
        job.shell.will_block();
        let decoded = self.decode(input, false, &mut file);
        self.conclude(job, path, decoded)?;
        let finished = match source {
            Some(status) => Preserve::ALL.apply(&file, status, None),
            None => fs::set_mode(&file, 0o666 & !job.files.umask.get()),
        };
        finished.and_then(|()| staged.commit(file)).about(name)
    }

    /// Says whether garbage followed the compressed data.
    fn decode(
        &self,
        input: Source<'_>,
        passes_plain: bool,
        out: &mut dyn Write,
    ) -> io::Result<bool> {
        let shell = input.shell;
        let (start, mut input) = peek(input, MAGIC_LENGTH)?;
        let Some(format) = Format::of(&start).filter(|found| self.program.formats.contains(found))
        else {
            if passes_plain {
                return pump(&mut input, out).map(|()| false);
            }
            return Err(io::Error::other(format!("not in {} format", self.program.name)));
        };
        let mut decoder = Decoder::new(format, input)?;
        self.window_bits.map_or(Ok(()), |bits| decoder.allow_window(bits))?;
        decoder.copy_to(out, &|| shell.check_signals())?;
        Ok(decoder.has_garbage)
    }

    fn conclude(&self, job: &mut Job<'_>, path: &[u8], decoded: io::Result<bool>) -> Result {
        let remark = match decoded {
            Err(error) if job.out.has_failed() || job.shell.check_signals().is_err() => {
                return Err(error.into());
            }
            Err(error) if error.raw_os_error().is_some() => return Err(error).about(path),
            Err(error) => {
                return Err(Stop::Failed(self.program.damaged, format!("{}: {error}", show(path))));
            }
            Ok(true) if !self.args.has("q") => "trailing garbage ignored",
            Ok(_) if self.args.has("v") => "OK",
            Ok(_) => return Ok(()),
        };
        job.note(format_args!("{}: {remark}", show(path)))
    }
}
