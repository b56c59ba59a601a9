//! One run of a utility: its words, its streams, and the status that it has earned so far.

use super::Result;
use super::input::Source;
use super::options::{Arguments, show, usage};
use super::output::{Printer, Sink};
use crate::shell::files::{Files, Open, Opened, Reached, absent, descriptor_named};
use crate::shell::utility::{Call, Caller, Input, Output, Stop};
use crate::sys::fs::{Follow, Kind, Status};
use crate::sys::handle::AsHandle;
use crate::sys::stream;
use crate::sys::terminal::is_terminal;
use std::cell::{Cell, RefCell};
use std::fmt::Display;
use std::fs::File;
use std::io;

pub use crate::sys::describe as reason;

pub struct Job<'a> {
    pub name: &'a [u8],
    pub args: &'a [&'a [u8]],
    pub files: &'a Files,
    pub shell: &'a dyn Caller,
    /// Standard output. It is flushed when the utility returns, however that ends.
    pub out: Printer<'a>,
    pub stderr: &'a mut dyn Output,
    /// What the utility exits with if it returns `Ok`.
    pub status: u8,
    /// The status that a warning or a failed stream sets.
    pub trouble: u8,
    /// The options that `--help` lists.
    pub syntax: Cell<&'static str>,
    stdin: &'a RefCell<&'a mut dyn Input>,
}

#[inline(never)]
pub fn run(call: &mut Call<'_>, utility: fn(&mut Job<'_>) -> Result, trouble: u8) -> Result<u8> {
    let Call { name, args, files, shell, .. } = *call;
    let stdin = RefCell::new(&mut *call.stdin as &mut dyn Input);
    let out = Printer::new(&mut *call.stdout, shell);
    let stderr = &mut *call.stderr;
    let syntax = Cell::new("");
    let mut job =
        Job { name, args, files, shell, out, stderr, status: 0, trouble, syntax, stdin: &stdin };
    let result = utility(&mut job).or_else(|refusal| super::about::answer(&mut job, refusal));
    let flushed = job.out.flush();
    match result.and(flushed.map_err(Stop::Io)) {
        Ok(()) => Ok(job.status),
        Err(Stop::Io(error)) if !job.must_stop(&error) => {
            Err(Stop::Failed(job.trouble, reason(&error)))
        }
        Err(stop) => Err(stop),
    }
}

impl<'a> Job<'a> {
    /// Sorts the command line by a syntax, as [`super::options`] describes it.
    pub fn parse(&self, syntax: &'static str) -> Result<Arguments<'a>> {
        self.syntax.set(syntax);
        Arguments::parse(self.args, syntax)
    }

    /// Opens an operand for reading. `-` is standard input.
    pub fn open(&self, operand: &[u8]) -> io::Result<Source<'a>> {
        if is_stdin(operand) {
            return self.stdin();
        }
        Ok(Source::file(self.open_file(operand, Open::Read)?, self.shell))
    }

    /// The same for one of several. The output so far goes out before it waits for a FIFO.
    pub fn open_next(&mut self, operand: &[u8]) -> io::Result<Source<'a>> {
        if is_stdin(operand) {
            return self.stdin();
        }
        let (out, shell) = (RefCell::new(&mut self.out), self.shell);
        let reached = self.files.open(operand, Open::Read, &|opener| {
            out.borrow_mut().flush().and_then(|()| shell.wait_readable(opener))
        })?;
        Ok(Source::file(self.opened(reached)?, shell))
    }

    /// The status of an operand, also of one that can be opened though `/dev` or `/proc` is missing.
    pub fn status_of(&self, path: &[u8], follow: Follow) -> io::Result<Status> {
        let missing = match self.files.status(path, follow) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => error,
            status => return status,
        };
        match self.files.descriptor_behind(path).map(|number| self.shell.descriptor(number)) {
            Some(Ok(handle)) => Status::of(File::from(handle)),
            None if absent::is_absent_device(path) => absent::absent_device_status(),
            _ => Err(missing),
        }
    }

    /// Reads a file that an option names, such as one of patterns.
    pub fn read_whole(&self, path: &[u8]) -> Result<Vec<u8>> {
        const LIMIT: u64 = 256 << 20;
        self.require(
            path,
            self.open(path).and_then(|source| crate::sys::read_within(source, LIMIT)),
        )
    }

    /// Standard input, which one source at a time can hold.
    pub fn stdin(&self) -> io::Result<Source<'a>> {
        let held = |_| io::Error::other("standard input is already being read");
        Ok(Source::stdin(self.stdin.try_borrow_mut().map_err(held)?, self.shell))
    }

    pub fn stdin_is_terminal(&self) -> bool {
        self.stdin.try_borrow().is_ok_and(|input| input.descriptor().is_some_and(is_terminal))
    }

    /// Opens a file for writing, and empties it unless it is to be appended to.
    pub fn create(&self, path: &[u8], append: bool) -> io::Result<Sink<'a>> {
        let opened = self.open_file(path, if append { Open::Append } else { Open::Write })?;
        if opened.kind == Kind::Fifo && self.files.descriptor_behind(path).is_none() {
            // Nobody shares these flags, and a blocked write would hear no signal.
            stream::never_block(opened.file.as_handle())?;
        }
        Ok(Sink::new(opened.file, self.shell))
    }

    /// Sends the rest of the output to a file, if one is named.
    pub fn redirect(&mut self, path: Option<&[u8]>) -> Result {
        let sink = path.map(|path| self.require(path, self.create(path, false))).transpose()?;
        Ok(self.out.redirect(sink).map(drop)?)
    }

    pub fn open_file(&self, path: &[u8], mode: Open) -> io::Result<Opened> {
        self.opened(self.files.open(path, mode, &|opener| self.shell.wait_readable(opener))?)
    }

    fn opened(&self, reached: Reached<Opened>) -> io::Result<Opened> {
        let number = match reached {
            Reached::File(opened) => return Ok(opened),
            Reached::Descriptor(number) => number,
        };
        let file = File::from(self.shell.descriptor(number)?);
        let Status { kind, size, .. } = Status::of(&file)?;
        Ok(Opened { file, kind, size })
    }

    /// Runs `work` on each operand. One that cannot be opened or read gets a warning.
    pub fn each_input(
        &mut self,
        operands: &[&'a [u8]],
        mut work: impl FnMut(&mut Self, &'a [u8], &mut Source<'a>) -> io::Result<()>,
    ) -> Result {
        for &operand in operands {
            let done =
                self.open_next(operand).and_then(|mut source| work(self, operand, &mut source));
            self.attempt(operand, done)?;
        }
        Ok(())
    }

    /// Turns a failure into the warning `NAME: path: reason`, so that the utility can go on.
    /// A signal or a failure of standard output is passed on instead.
    pub fn attempt<T>(&mut self, path: &[u8], result: io::Result<T>) -> Result<Option<T>> {
        match result {
            Ok(value) => Ok(Some(value)),
            Err(error) if self.out.has_failed() || self.must_stop(&error) => Err(error.into()),
            Err(error) => {
                self.warn(format_args!("{}: {}", show(path), reason(&error))).map(|()| None)
            }
        }
    }

    /// Like [`Self::attempt`], for a failure that ends the utility.
    pub fn require<T>(&self, path: &[u8], result: io::Result<T>) -> Result<T> {
        result.map_err(|error| match self.out.has_failed() || self.must_stop(&error) {
            true => error.into(),
            false => usage(format!("{}: {}", show(path), reason(&error))),
        })
    }

    /// Prints `NAME: message` and sets the status for trouble.
    pub fn warn(&mut self, message: impl Display) -> Result {
        self.status = self.trouble;
        self.note(message)
    }

    /// Prints `NAME: message` on standard error, after all output so far.
    pub fn note(&mut self, message: impl Display) -> Result {
        self.out.flush()?;
        // There is nowhere left to report that standard error has failed.
        let _ = self.stderr.write_all(format!("{}: {message}\n", show(self.name)).as_bytes());
        Ok(self.shell.check_signals()?)
    }

    fn must_stop(&self, error: &io::Error) -> bool {
        error.kind() == io::ErrorKind::BrokenPipe || self.shell.check_signals().is_err()
    }
}

fn is_stdin(operand: &[u8]) -> bool {
    operand == b"-" || descriptor_named(operand) == Some(0)
}
