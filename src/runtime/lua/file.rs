//! An open file of a script.
//!
//! Writes are not buffered, so each one reports its own failure, a command sees all of them, and
//! a script that is killed loses none.

use super::reporter::Reporter;
use crate::sys::fs::{self, Errno};
use crate::sys::handle::{AsHandle, Handle, HandleRef};
use crate::sys::relay::Sink;
use crate::sys::signal::{Signal, exit_as_stopped_by};
use crate::sys::stream::{self, Peeker};
use crate::sys::{describe, wait};
use std::fs::File;
use std::io::{self, BufRead, Read, Seek, SeekFrom, Write};

const BUFFER: usize = 16 << 10;

pub struct OpenFile {
    pub name: String,
    /// `None` once it is closed.
    file: Option<File>,
    /// Commands and later scripts use it too.
    is_standard: bool,
    /// Each write goes to the end, though the system has not been told so.
    pub appends: bool,
    /// `None` until the first read.
    source: Option<Source>,
    buffer: Vec<u8>,
    taken: usize,
    reporter: Reporter,
}

/// How to read ahead.
enum Source {
    /// What is not used is put back by seeking.
    Regular,
    /// The buffer is a copy, and only what is used is taken out of the pipe.
    SharedPipe(Peeker),
    Other,
}

impl OpenFile {
    pub fn new(file: File, name: String, reporter: &Reporter) -> Self {
        Self {
            name,
            file: Some(file),
            is_standard: false,
            appends: false,
            source: None,
            buffer: Vec::new(),
            taken: 0,
            reporter: reporter.clone(),
        }
    }

    pub fn standard(handle: Handle, name: &str, reporter: &Reporter) -> Self {
        let mut file = Self::new(handle.into(), name.into(), reporter);
        file.is_standard = true;
        file
    }

    pub fn is_open(&self) -> bool {
        self.file.is_some()
    }

    pub fn is_standard(&self) -> bool {
        self.is_standard
    }

    pub fn handle(&self) -> io::Result<HandleRef<'_>> {
        Ok(opened(&self.file)?.as_handle())
    }

    pub fn write(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.put_back()?;
        if self.appends {
            self.seek(SeekFrom::End(0))?;
        }
        match Sink::new(opened(&self.file)?).write_all(bytes) {
            Err(error) if error.kind() == io::ErrorKind::BrokenPipe && self.is_standard => {
                exit_as_stopped_by(Signal::PIPE)
            }
            written => written.inspect_err(|error| self.note_loss("write", error)),
        }
    }

    /// A write to a file that is open only for reading is a mistake that the script may catch.
    fn note_loss(&self, verb: &str, error: &io::Error) {
        if self.is_standard || Errno::from_io_error(error) != Some(Errno::BADF) {
            self.reporter.note_loss(format!("cannot {verb} {}: {}", self.name, describe(error)));
        }
    }

    pub fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.put_back()?;
        opened(&self.file)?.seek(to)
    }

    pub fn close(&mut self) -> io::Result<()> {
        let closed = self.file.take().map_or(Ok(()), fs::close);
        closed.inspect_err(|error| self.note_loss("close", error))
    }

    /// Leaves what the script has not read for the next reader.
    pub fn put_back(&mut self) -> io::Result<()> {
        let unread = self.buffer.len() - self.taken;
        match self.source {
            Some(Source::Regular) if unread > 0 => drop(stream::unread(self.handle()?, unread)?),
            Some(Source::SharedPipe(_)) => {
                let pipe = opened(&self.file)?.as_handle();
                let mut used = &mut self.buffer[..self.taken];
                while !used.is_empty() {
                    match stream::read(pipe, used)? {
                        0 => break,
                        length => used = &mut used[length..],
                    }
                }
            }
            _ if unread > 0 => return Ok(()),
            _ => {}
        }
        self.buffer.clear();
        self.taken = 0;
        Ok(())
    }

    fn refill(&mut self) -> io::Result<()> {
        self.put_back()?;
        self.buffer.reserve(BUFFER);
        let handle = opened(&self.file)?.as_handle();
        let source = match &mut self.source {
            Some(source) => source,
            unknown => unknown.insert(match fs::Status::of(handle)?.kind {
                fs::Kind::RegularFile => Source::Regular,
                fs::Kind::Fifo if self.is_standard => {
                    Peeker::new().map_or(Source::Other, Source::SharedPipe)
                }
                _ => Source::Other,
            }),
        };
        loop {
            match source {
                Source::SharedPipe(peeker) => match peeker.peek(handle, &mut self.buffer) {
                    Ok(Some(_)) => return Ok(()),
                    Ok(None) => drop(wait::readable(&[handle], None)?),
                    Err(_) => *source = Source::Other,
                },
                _ => match stream::read_more(handle, &mut self.buffer) {
                    Err(error) if error.kind() == io::ErrorKind::WouldBlock => {
                        wait::readable(&[handle], None)?;
                    }
                    read => return read.map(drop),
                },
            }
        }
    }

    /// The next word that could be a numeral.
    pub fn read_numeral(&mut self) -> io::Result<Vec<u8>> {
        const LONGEST: usize = 200;
        let mut word = Vec::new();
        while let Some(&byte) = self.fill_buf()?.first() {
            let is_hexadecimal = word.contains(&b'x');
            let exponent = if is_hexadecimal { b'p' } else { b'e' };
            let belongs = match byte.to_ascii_lowercase() {
                b'0'..=b'9' => true,
                b'+' | b'-' => word.last().is_none_or(|&last| last == exponent),
                b'.' => !word.contains(&b'.'),
                b'x' => matches!(word[..], [b'0'] | [b'+' | b'-', b'0']),
                b'a'..=b'f' if is_hexadecimal => true,
                letter => letter == exponent && !word.is_empty(),
            };
            if belongs && word.len() < LONGEST {
                word.push(byte.to_ascii_lowercase());
            } else if belongs {
                return Ok(Vec::new());
            } else if !word.is_empty() || !byte.is_ascii_whitespace() {
                break;
            }
            self.consume(1);
        }
        Ok(word)
    }
}

fn opened(file: &Option<File>) -> io::Result<&File> {
    file.as_ref().ok_or_else(|| Errno::BADF.into())
}

impl BufRead for OpenFile {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        if self.taken == self.buffer.len() {
            self.refill()?;
        }
        Ok(&self.buffer[self.taken..])
    }

    fn consume(&mut self, length: usize) {
        self.taken += length;
    }
}

impl Read for OpenFile {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        let length = self.fill_buf()?.read(into)?;
        self.consume(length);
        Ok(length)
    }
}

impl Drop for OpenFile {
    fn drop(&mut self) {
        let _ = if self.is_standard { self.put_back() } else { self.close() };
    }
}
