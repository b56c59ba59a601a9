//! Feeds lines to the machine, and does for it whatever needs a stream or a file.

use super::blocks::BlockEditor;
use super::machine::{Machine, Pause};
use super::script::{Action, Dialect, Script, Substitution};
use crate::utilities::input::{LineReader, Source};
use crate::utilities::job::reason;
use crate::utilities::options::show;
use crate::utilities::output::Sink;
use crate::utilities::parallel::{self, GO_ON};
use crate::utilities::{Job, Result};
use std::io::{self, Write};

pub struct Editor<'e, 'a> {
    pub job: &'e mut Job<'a>,
    machine: Machine<'e>,
    blocks: Option<BlockEditor<'e>>,
    /// The files that are still to come, and the one being read.
    paths: &'e [&'e [u8]],
    reader: Option<(&'e [u8], LineReader<'a>)>,
    /// Where the line in the space came from.
    name: &'e [u8],
    /// The `a`, `r` and `R` commands of this cycle.
    appends: Vec<&'e Action>,
    /// Each with whether it is owed a line end. Standard output has no sink.
    written: Vec<(Option<Sink<'a>>, bool)>,
    read: Vec<Option<LineReader<'a>>>,
    has_missed_input: bool,
    pub has_quit: bool,
}

impl<'e, 'a> Editor<'e, 'a> {
    pub fn new(job: &'e mut Job<'a>, script: &'e Script) -> Result<Self> {
        let create = |path: &Vec<u8>| {
            let sink = (path != b"/dev/stdout").then(|| job.require(path, job.create(path, false)));
            Ok((sink.transpose()?, false))
        };
        let written = script.written.iter().map(create).collect::<Result<_>>()?;
        let blocks = script.is_stateless().then(|| BlockEditor::new(Machine::new(script)));
        let machine = Machine::new(script);
        let appends = Vec::new();
        let read = Vec::new();
        Ok(Self {
            job,
            machine,
            blocks,
            paths: &[],
            reader: None,
            name: b"-",
            appends,
            written,
            read,
            has_missed_input: false,
            has_quit: false,
        })
    }

    fn open(&mut self, path: &[u8]) -> Result<Option<Source<'a>>> {
        self.job
            .open_next(path)
            .map(Some)
            .or_else(|error| self.cannot_read(path, &error).map(|()| None))
    }

    pub fn cannot_read(&mut self, path: &[u8], error: &io::Error) -> Result {
        self.job.status = 2;
        self.has_missed_input = true;
        self.job.note(format_args!("can't read {}: {}", show(path), reason(error)))
    }

    /// Edits with the output in a new file, and says whether the input could be opened.
    pub fn edit_into_file(&mut self, paths: &'e [&'e [u8]]) -> Result<bool> {
        self.machine.owes_end = false;
        self.has_missed_input = false;
        self.edit(paths).map(|()| !self.has_missed_input)
    }

    /// Edits these files as one stream.
    pub fn edit(&mut self, paths: &'e [&'e [u8]]) -> Result {
        if self.blocks.is_some() {
            return paths.iter().try_for_each(|path| self.edit_blocks(path));
        }
        let Script { read, end, .. } = self.machine.script;
        self.read.clear();
        self.read
            .extend(read.iter().map(|path| Some(LineReader::new(self.job.open(path).ok()?, *end))));
        self.machine.rewind();
        self.paths = paths;
        while !self.has_quit && self.has_more()? {
            self.pass_idle_lines()?;
            self.machine.space.clear();
            self.read_line()?;
            self.cycle()?;
        }
        self.reader = None;
        Ok(())
    }

    fn edit_blocks(&mut self, path: &[u8]) -> Result {
        let (Some(mut source), Some(blocks)) = (self.open(path)?, &mut self.blocks) else {
            return Ok(());
        };
        let end = Some(self.machine.script.end);
        let machine = &mut self.machine;
        let edited =
            parallel::scan(&mut source, &mut self.job.out, end, blocks, &mut |_, edited, out| {
                if edited.owes_end || !edited.text.is_empty() {
                    machine.settle(&mut out.buffer);
                    machine.owes_end = edited.owes_end;
                }
                out.put(&edited.text).and(GO_ON)
            });
        self.job.require(path, edited)
    }

    #[inline]
    fn has_more(&mut self) -> Result<bool> {
        loop {
            if let Some((path, reader)) = &mut self.reader {
                match reader.has_more(&mut self.job.out) {
                    Ok(false) => self.reader = None,
                    answer => return self.job.require(path, answer),
                }
            }
            let Some(&path) = self.paths.split_off_first() else { return Ok(false) };
            self.reader = self.open(path)?.map(|source| {
                let mut reader = LineReader::new(source, self.machine.script.end);
                reader.is_sparing = self.machine.script.is_unbuffered;
                (path, reader)
            });
        }
    }

    #[inline]
    fn pass_idle_lines(&mut self) -> io::Result<()> {
        if let (Some((_, reader)), idle @ 1..) = (&mut self.reader, self.machine.idle_lines()) {
            let (count, text) = reader.take_buffered_lines(idle);
            self.machine.line += count;
            if count > 0 && !self.machine.script.is_quiet {
                self.machine.settle(&mut self.job.out.buffer);
                self.job.out.put(text)?;
            }
        }
        Ok(())
    }

    /// Adds the next line to the space, once [`Self::has_more`] has found that there is one.
    #[inline]
    fn read_line(&mut self) -> Result {
        let (Some((path, reader)), machine) = (&mut self.reader, &mut self.machine) else {
            return Ok(());
        };
        let read = reader.read(&mut machine.space, &mut self.job.out);
        machine.lacks_end = self.job.require(path, read)? == Some(false);
        machine.is_last = reader.has_buffered().then_some(false);
        machine.line += 1;
        machine.has_replaced = false;
        self.name = path;
        Ok(())
    }

    #[inline]
    fn cycle(&mut self) -> Result {
        self.machine.next = 0;
        let prints = loop {
            match self.machine.run(&mut self.job.out.buffer)? {
                Pause::End { prints } => break prints,
                Pause::NeedsLast => self.machine.is_last = Some(!self.has_more()?),
                Pause::Looped => {
                    self.job.shell.check_signals().and_then(|()| self.job.out.drain())?
                }
                Pause::Asks(action) => {
                    if let Some(prints) = self.answer(action)? {
                        break prints && !self.machine.script.is_quiet;
                    }
                }
            }
        };
        if prints {
            self.machine.print_space(&mut self.job.out.buffer)?;
        }
        self.print_appends()?;
        Ok(self.job.out.drain()?)
    }

    /// If the action ends the cycle, says whether the space is still printed.
    fn answer(&mut self, action: &'e Action) -> Result<Option<bool>> {
        let Script { is_quiet, end, dialect, .. } = *self.machine.script;
        match *action {
            Action::Quit { status, prints } => {
                self.has_quit = true;
                self.job.status = if self.job.status == 0 { status } else { self.job.status };
                if !prints {
                    self.appends.clear();
                } else {
                    if !is_quiet {
                        self.machine.print_space(&mut self.job.out.buffer)?;
                    }
                    self.machine.settle(&mut self.job.out.buffer);
                }
                return Ok(Some(false));
            }
            Action::Plain(b'F') => {
                self.machine.settle(&mut self.job.out.buffer);
                self.job.out.line(self.name, end)?;
            }
            Action::Plain(letter) if !self.has_more()? => {
                return Ok(Some(letter == b'n' || dialect == Dialect::Gnu));
            }
            Action::Plain(letter) => {
                if letter == b'N' {
                    self.machine.space.push(end);
                } else {
                    if !is_quiet {
                        self.machine.print_space(&mut self.job.out.buffer)?;
                    }
                    self.machine.space.clear();
                }
                self.print_appends()?;
                self.read_line()?;
            }
            Action::Write { file, only_first_line } => self.write(file, only_first_line)?,
            Action::Substitute(Substitution { file, executes, .. }) => {
                if executes.is_some() {
                    self.execute_space()?;
                }
                if executes == Some(true) {
                    self.machine.print_space(&mut self.job.out.buffer)?;
                }
                file.map_or(Ok(()), |file| self.write(file, false))?;
            }
            Action::Execute(ref command) if command.is_empty() => {
                self.execute_space()?;
                self.machine.lacks_end = false;
            }
            Action::Execute(ref command) => {
                self.machine.settle(&mut self.job.out.buffer);
                let (_, output) = self.job.output_of(command)?;
                self.job.out.put(&output)?;
            }
            Action::PrependFile(ref path) => self.print_file(path)?,
            _ => self.appends.push(action),
        }
        Ok(None)
    }

    fn execute_space(&mut self) -> Result {
        let (_, mut output) = self.job.output_of(&self.machine.space)?;
        output.pop_if(|last| *last == self.machine.script.end);
        self.machine.space = output;
        Ok(())
    }

    fn print_file(&mut self, path: &[u8]) -> Result {
        let job = &mut *self.job;
        self.machine.settle(&mut job.out.buffer);
        // POSIX has a file that cannot be opened count as empty.
        let copied = job.open(path).map_or(Ok(()), |mut source| {
            source.each_chunk(&mut job.out, |chunk, out| out.put(chunk))
        });
        job.require(path, copied)
    }

    fn write(&mut self, file: usize, only_first_line: bool) -> Result {
        let Machine { script, space, lacks_end, .. } = &self.machine;
        let (sink, owes_end) = &mut self.written[file];
        let first_end = memchr::memchr(script.end, space).filter(|_| only_first_line);
        let end = |is_wanted| &std::slice::from_ref(&script.end)[..usize::from(is_wanted)];
        let owed = std::mem::replace(owes_end, *lacks_end && first_end.is_none());
        let line =
            [end(owed), &space[..first_end.unwrap_or(space.len())], end(!*owes_end)].concat();
        if let Some(sink) = sink {
            return self.job.require(&script.written[file], sink.write_all(&line));
        }
        // Under `-i` this alone goes to the real standard output.
        let edited_file = self.job.out.redirect(None)?;
        self.job.out.put(&line)?;
        Ok(self.job.out.redirect(edited_file).map(drop)?)
    }

    #[inline]
    fn print_appends(&mut self) -> Result {
        if self.appends.is_empty() {
            return Ok(());
        }
        for action in std::mem::take(&mut self.appends) {
            let job = &mut *self.job;
            match action {
                Action::Append(text) => {
                    self.machine.settle(&mut job.out.buffer);
                    job.out.put(text)?;
                }
                Action::ReadFile(path) => self.print_file(path)?,
                Action::ReadLine(file) if let Some(reader) = &mut self.read[*file] => {
                    let mut line = Vec::new();
                    if let Some(has_end) = reader.read(&mut line, &mut job.out)? {
                        self.machine.settle(&mut job.out.buffer);
                        line.extend(has_end.then_some(self.machine.script.end));
                        job.out.put(&line)?;
                    }
                }
                _ => {}
            }
        }
        Ok(())
    }
}
