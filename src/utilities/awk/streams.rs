//! The files and commands that a program has open, by the names that it gave them.

use super::array::Names;
use super::reader::Reader;
use super::tree::{Reading, Writing};
use crate::shell::files::{Opened, descriptor_named};
use crate::shell::utility::{Pipe, Script};
use crate::sys::fs::Kind;
use crate::sys::handle::AsHandle;
use crate::utilities::input::Source;
use crate::utilities::job::{Job, reason};
use crate::utilities::options::show;
use crate::utilities::output::Sink;
use std::io::{self, Write};

/// How much is gathered for each output. There may be thousands of them.
const GATHERED: usize = 16 << 10;

enum Channel<'a> {
    Output { sink: Sink<'a>, gathered: Vec<u8> },
    Input(Reader<'a>),
}

struct Stream<'a> {
    name: Vec<u8>,
    channel: Channel<'a>,
    command: Option<Script>,
}

/// A name may be open in each of these ways at once.
#[derive(Clone, Copy)]
enum Use {
    WrittenFile,
    FedCommand,
    ReadFile,
    ReadCommand,
}

#[derive(Default)]
pub struct Streams<'a> {
    /// In the order of their opening.
    open: Vec<Option<Stream<'a>>>,
    names: [Names; 4],
    /// The rules and `getline <"-"` share it.
    pub stdin: Option<Reader<'a>>,
}

pub fn is_stdin(name: &[u8]) -> bool {
    name == b"-" || descriptor_named(name) == Some(0)
}

impl<'a> Streams<'a> {
    pub fn write(
        &mut self,
        job: &mut Job<'a>,
        writing: Writing,
        name: &[u8],
        text: &[u8],
    ) -> io::Result<()> {
        let purpose = if writing == Writing::Command { Use::FedCommand } else { Use::WrittenFile };
        let index = match (self.names[purpose as usize].get(name), descriptor_named(name)) {
            (Some(index), _) => index,
            (None, Some(1)) => return job.out.put(text),
            (None, Some(2)) => return job.out.flush().and_then(|()| job.stderr.write_all(text)),
            (None, _) => self.open_output(job, writing, name)?,
        };
        if let Some(stream) = &mut self.open[index]
            && let Channel::Output { gathered, .. } = &mut stream.channel
        {
            gathered.extend_from_slice(text);
            if gathered.len() >= GATHERED {
                return stream.flush(false);
            }
        }
        Ok(())
    }

    #[cold]
    fn open_output(
        &mut self,
        job: &mut Job<'a>,
        writing: Writing,
        name: &[u8],
    ) -> io::Result<usize> {
        if name.is_empty() {
            return Err(io::Error::other("the name in a redirection is empty"));
        }
        if writing != Writing::Command {
            let sink = job
                .create(name, writing == Writing::Append)
                .map_err(|error| failure("cannot open", name, &error))?;
            return Ok(self.add(
                Use::WrittenFile,
                name,
                Channel::Output { sink, gathered: Vec::new() },
                None,
            ));
        }
        let (reader, writer) = crate::sys::stream::pipe()?;
        crate::sys::stream::never_block(writer.as_handle())?;
        let command = self.start(job, name, Some(Pipe::Stdin(reader)))?;
        let channel =
            Channel::Output { sink: Sink::new(writer.into(), job.shell), gathered: Vec::new() };
        Ok(self.add(Use::FedCommand, name, channel, Some(command)))
    }

    /// Gives none for a file that cannot be opened.
    pub fn reader(
        &mut self,
        job: &mut Job<'a>,
        reading: Reading,
        name: &[u8],
    ) -> io::Result<Option<&mut Reader<'a>>> {
        let purpose = if reading == Reading::Command { Use::ReadCommand } else { Use::ReadFile };
        let is_same = |stream: &Stream<'_>| {
            matches!(stream.channel, Channel::Input(_))
                && stream.command.is_some() == (reading == Reading::Command)
                && stream.name == name
        };
        // A loop of `getline` mostly reads the newest stream, which spares it the look-up.
        let known = match self.open.last() {
            Some(Some(newest)) if is_same(newest) => Some(self.open.len() - 1),
            _ => self.names[purpose as usize].get(name),
        };
        let index = match (known, reading) {
            (Some(index), _) => index,
            (None, Reading::File) if is_stdin(name) => return self.stdin(job).map(Some),
            (None, Reading::File) => {
                let Ok(source) = job.open(name) else {
                    return job.shell.check_signals().map(|()| None);
                };
                self.add(purpose, name, Channel::Input(Reader::new(source)), None)
            }
            (None, Reading::Command) => {
                let (reader, writer) = crate::sys::stream::pipe()?;
                let command = self.start(job, name, Some(Pipe::Stdout(writer)))?;
                let source = Source::file(
                    Opened { file: reader.into(), kind: Kind::Fifo, size: 0 },
                    job.shell,
                );
                self.add(purpose, name, Channel::Input(Reader::new(source)), Some(command))
            }
        };
        Ok(match &mut self.open[index] {
            Some(Stream { channel: Channel::Input(reader), .. }) => Some(reader),
            _ => None,
        })
    }

    pub fn stdin(&mut self, job: &Job<'a>) -> io::Result<&mut Reader<'a>> {
        match &mut self.stdin {
            Some(reader) => Ok(reader),
            none => Ok(none.insert(Reader::new(job.stdin()?))),
        }
    }

    fn add(
        &mut self,
        purpose: Use,
        name: &[u8],
        channel: Channel<'a>,
        command: Option<Script>,
    ) -> usize {
        self.names[purpose as usize].set(name, self.open.len());
        self.open.push(Some(Stream { name: name.into(), channel, command }));
        self.open.len() - 1
    }

    /// A command finds all that has been printed so far.
    fn start(
        &mut self,
        job: &mut Job<'a>,
        command: &[u8],
        pipe: Option<Pipe>,
    ) -> io::Result<Script> {
        self.flush_all(job)?;
        job.shell.start_script(command, pipe)
    }

    pub fn system(&mut self, job: &mut Job<'a>, command: &[u8]) -> io::Result<u8> {
        let script = self.start(job, command, None)?;
        job.shell.wait_for_script(script)
    }

    pub fn flush_all(&mut self, job: &mut Job<'a>) -> io::Result<()> {
        job.out.flush()?;
        self.open.iter_mut().flatten().try_for_each(|stream| stream.flush(false))
    }

    /// Says whether an output has this name.
    pub fn flush(&mut self, job: &mut Job<'a>, name: &[u8]) -> io::Result<bool> {
        if is_standard_output(name) {
            return job.out.flush().map(|()| true);
        }
        let index =
            self.names[..=Use::FedCommand as usize].iter().find_map(|names| names.get(name));
        let Some(stream) = index.and_then(|index| self.open[index].as_mut()) else {
            return Ok(false);
        };
        stream.flush(false).map(|()| true)
    }

    /// Gives a command's status, 0 for a file, and none if nothing has this name.
    pub fn close(&mut self, job: &mut Job<'a>, name: &[u8]) -> io::Result<Option<u8>> {
        let mut status = (is_standard_output(name) || is_stdin(name)).then_some(0);
        for names in &mut self.names {
            let Some(stream) = names.get(name).and_then(|index| self.open[index].take()) else {
                continue;
            };
            names.remove(name);
            if stream.command.is_some() {
                job.out.flush()?;
            }
            status = Some(stream.close(job)?);
        }
        while self.open.pop_if(|stream| stream.is_none()).is_some() {}
        Ok(status)
    }

    /// Closes every stream, the newest first, even after a failure.
    pub fn close_all(&mut self, job: &mut Job<'a>) -> io::Result<()> {
        let mut result = Ok(());
        for stream in self.open.drain(..).rev().flatten() {
            result = result.and(stream.close(job).map(drop));
        }
        result
    }
}

fn is_standard_output(name: &[u8]) -> bool {
    matches!(descriptor_named(name), Some(1 | 2))
}

impl Stream<'_> {
    /// Whether a command that ignores its input has ended before the last write is a race, so
    /// that one does not count.
    fn flush(&mut self, is_last: bool) -> io::Result<()> {
        let Channel::Output { sink, gathered } = &mut self.channel else { return Ok(()) };
        let written = sink.write_all(gathered);
        gathered.clear();
        match written {
            Err(error)
                if error.kind() == io::ErrorKind::BrokenPipe
                    && is_last
                    && self.command.is_some() =>
            {
                Ok(())
            }
            _ => written.map_err(|error| failure("cannot write to", &self.name, &error)),
        }
    }

    fn close(mut self, job: &Job<'_>) -> io::Result<u8> {
        let flushed = self.flush(true);
        drop(self.channel);
        let status = self.command.map_or(Ok(0), |command| job.shell.wait_for_script(command));
        flushed.and(status)
    }
}

pub fn failure(action: &str, name: &[u8], error: &io::Error) -> io::Error {
    io::Error::other(format!("{action} {}: {}", show(name), reason(error)))
}
