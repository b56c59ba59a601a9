//! What a utility reads: standard input or a file, as bytes or in blocks of whole lines.
//!
//! Nothing here is zeroed or sized ahead of need, and standard input is read in the shell's own
//! buffer, so that what a utility leaves of it stays for the next reader.

use super::output::Printer;
use crate::shell::files::Opened;
use crate::shell::utility::{Caller, Input};
use crate::sys::bits::{Positions, find_near};
use crate::sys::fs::{Kind, Status};
use crate::sys::handle::{AsHandle, HandleRef};
use crate::sys::stream;
use std::cell::RefMut;
use std::io::{self, BufRead, Read};
use std::ops::Range;

/// The most that one read of a file asks for. It stays in the processor's cache.
const CHUNK: usize = 128 << 10;
pub const LARGE_FILE: u64 = 1 << 20;
const MAX_LINE: usize = 256 << 20;

/// Buffered input that fails once a signal has come.
pub struct Source<'a> {
    stream: Stream<'a>,
    pub shell: &'a dyn Caller,
    longest_line: usize,
}

enum Stream<'a> {
    Stdin(RefMut<'a, &'a mut dyn Input>),
    File(Buffered),
}

struct Buffered {
    opened: Opened,
    buffer: Vec<u8>,
    consumed: usize,
    /// How much has been read.
    offset: u64,
    /// One read had room to spare and gave the whole file, so the next would only find its end.
    is_read_whole: bool,
}

impl<'a> Source<'a> {
    pub fn stdin(input: RefMut<'a, &'a mut dyn Input>, shell: &'a dyn Caller) -> Self {
        Self { stream: Stream::Stdin(input), shell, longest_line: usize::MAX }
    }

    pub fn file(opened: Opened, shell: &'a dyn Caller) -> Self {
        let file =
            Buffered { opened, buffer: Vec::new(), consumed: 0, offset: 0, is_read_whole: false };
        Self { stream: Stream::File(file), shell, longest_line: usize::MAX }
    }

    /// Refuses a line that has no end, long before it has filled the memory.
    pub fn with_line_limit(self) -> Self {
        Self { longest_line: MAX_LINE, ..self }
    }

    fn check_line(&self, line: &[u8]) -> io::Result<()> {
        match line.len() > self.longest_line {
            true => Err(io::Error::other("a line exceeds the limit of 256 MiB")),
            false => Ok(()),
        }
    }

    /// The descriptor and its length, if this is a regular file of which nothing is buffered.
    pub fn regular(&self) -> Option<(HandleRef<'_>, u64)> {
        match &self.stream {
            Stream::Stdin(input) => {
                let descriptor = input.descriptor()?;
                Some((descriptor, Status::of(descriptor).ok().filter(Status::is_file)?.size))
            }
            Stream::File(file) => (file.is_regular() && file.consumed == file.buffer.len())
                .then(|| (file.opened.file.as_handle(), file.opened.size)),
        }
    }

    /// The descriptor, if there is one and nothing of it is buffered.
    pub fn descriptor(&self) -> Option<HandleRef<'_>> {
        match &self.stream {
            Stream::Stdin(input) => input.descriptor(),
            Stream::File(file) => {
                (file.consumed == file.buffer.len()).then(|| file.opened.file.as_handle())
            }
        }
    }

    /// One read, which leaves the rest even of a pipe to the next reader.
    pub fn read_no_further(
        &mut self,
        buffer: &mut [u8],
        out: &mut Printer<'_>,
    ) -> io::Result<usize> {
        self.shell.check_signals()?;
        let file = match &mut self.stream {
            Stream::Stdin(input) => return out.flush().and_then(|()| input.read(buffer)),
            Stream::File(file) if file.consumed < file.buffer.len() => return self.read(buffer),
            Stream::File(file) => file,
        };
        loop {
            if !file.is_regular() {
                out.flush()?;
                self.shell.wait_readable(file.opened.file.as_handle())?;
            }
            match stream::read(file.opened.file.as_handle(), buffer) {
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => {}
                result => return result,
            }
        }
    }

    /// What is left of a regular file that is large enough to repay threads or seeking.
    pub fn large_span(&self) -> Option<Span<'_>> {
        let (descriptor, size) = self.regular().filter(|&(_, size)| size >= LARGE_FILE)?;
        let start = stream::position(descriptor).ok()?;
        (size > start).then_some(Span { descriptor, start, stop: size })
    }

    /// The next bytes, or none at the end. If they may be slow to come, output is flushed first.
    pub fn fill(&mut self, out: &mut Printer<'_>) -> io::Result<&[u8]> {
        if !matches!(&self.stream, Stream::File(file) if file.is_regular()) {
            out.flush()?;
        }
        self.fill_buf()
    }

    /// Hands everything that is left to `work`, piece by piece.
    pub fn each_chunk<'o>(
        &mut self,
        out: &mut Printer<'o>,
        mut work: impl FnMut(&[u8], &mut Printer<'o>) -> io::Result<()>,
    ) -> io::Result<()> {
        while let chunk @ [_, ..] = self.fill(out)? {
            let length = chunk.len();
            work(chunk, out)?;
            self.consume(length);
            out.drain()?;
        }
        Ok(())
    }
}

/// A part of a regular file, which any thread can read in any order.
#[derive(Clone, Copy)]
pub struct Span<'a> {
    pub descriptor: HandleRef<'a>,
    pub start: u64,
    pub stop: u64,
}

impl Span<'_> {
    /// Fills the buffer unless the file ends, and gives the length read.
    pub fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        let mut filled = 0;
        while filled < buffer.len() {
            match stream::read_at(self.descriptor, &mut buffer[filled..], offset + filled as u64)? {
                0 => break,
                count => filled += count,
            }
        }
        Ok(filled)
    }

    /// Sets where the source goes on reading.
    pub fn seek(&self, offset: u64) -> io::Result<()> {
        stream::seek_to(self.descriptor, offset)
    }
}

/// Where in a buffer to put the bytes from `offset` of a file. The kernel's copy is several times
/// slower on some processors unless both sides lie alike in their cache lines.
pub fn in_step(buffer: &[u8], offset: u64) -> usize {
    (offset as usize).wrapping_sub(buffer.as_ptr().addr()) % 64
}

impl Buffered {
    fn is_regular(&self) -> bool {
        self.opened.kind == Kind::RegularFile
    }

    fn refill(&mut self, shell: &dyn Caller) -> io::Result<()> {
        if std::mem::take(&mut self.is_read_whole) {
            return Ok(());
        }
        // Files under /proc claim to be empty, so a buffer that was filled grows in any case.
        let was_full = !self.buffer.is_empty() && self.buffer.len() == self.buffer.capacity();
        let expected = if was_full { CHUNK } else { (self.opened.size as usize).saturating_add(1) };
        self.buffer.clear();
        self.buffer.reserve_exact(expected.clamp(1024, CHUNK) + 64);
        self.consumed = in_step(&self.buffer, self.offset);
        self.buffer.resize(self.consumed, 0);
        loop {
            if !self.is_regular() {
                shell.wait_readable(self.opened.file.as_handle())?;
            }
            match stream::read_more(self.opened.file.as_handle(), &mut self.buffer) {
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => shell.check_signals()?,
                result => {
                    let count = result? as u64;
                    self.offset += count;
                    self.is_read_whole = self.is_regular()
                        && count > 0
                        && count == self.opened.size
                        && self.buffer.len() < self.buffer.capacity();
                    return Ok(());
                }
            }
        }
    }
}

impl BufRead for Source<'_> {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        self.shell.check_signals()?;
        match &mut self.stream {
            Stream::Stdin(input) => input.fill_buf(),
            Stream::File(file) => {
                if file.consumed == file.buffer.len() {
                    file.refill(self.shell)?;
                }
                Ok(&file.buffer[file.consumed..])
            }
        }
    }

    fn consume(&mut self, amount: usize) {
        match &mut self.stream {
            Stream::Stdin(input) => input.consume(amount),
            Stream::File(file) => file.consumed += amount,
        }
    }
}

impl Read for Source<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.fill_buf()?.read(buffer)?;
        self.consume(count);
        Ok(count)
    }
}

/// Reads a source in blocks of whole lines. Only the last block may lack its final line end.
///
/// A block lies in the source's buffer; a line that straddles two reads is joined and makes a
/// block of its own.
pub struct Blocks<'s, 'a> {
    source: &'s mut Source<'a>,
    end: u8,
    joined: Vec<u8>,
    /// How much of the source's buffer the last block took. It is consumed only at the next.
    lent: usize,
    ended: bool,
}

impl<'s, 'a> Blocks<'s, 'a> {
    pub fn new(source: &'s mut Source<'a>, end: u8) -> Self {
        Self { source, end, joined: Vec::new(), lent: 0, ended: false }
    }

    pub fn next(&mut self, out: &mut Printer<'_>) -> io::Result<Option<&[u8]>> {
        self.source.consume(std::mem::take(&mut self.lent));
        self.joined.clear();
        out.drain()?;
        while !self.ended {
            let chunk = self.source.fill(out)?;
            self.ended = chunk.is_empty();
            if self.joined.is_empty()
                && let Some(last) = memchr::memrchr(self.end, chunk)
            {
                self.lent = last + 1;
                return Ok(Some(&self.source.fill_buf()?[..=last]));
            }
            let line_end = memchr::memchr(self.end, chunk);
            let taken = line_end.map_or(chunk.len(), |at| at + 1);
            extend(&mut self.joined, &chunk[..taken])?;
            self.source.consume(taken);
            if line_end.is_some() {
                break;
            }
            self.source.check_line(&self.joined)?;
        }
        Ok((!self.joined.is_empty()).then_some(&self.joined))
    }

    /// Leaves the last `count` bytes of the last block, which are whole lines, unread.
    pub fn give_back(&mut self, count: usize) {
        self.lent = self.lent.saturating_sub(count);
    }
}

impl Drop for Blocks<'_, '_> {
    fn drop(&mut self) {
        self.source.consume(self.lent);
    }
}

/// Appends input of unknown length: running out of memory is an error rather than an abort.
pub fn extend(buffer: &mut Vec<u8>, bytes: &[u8]) -> io::Result<()> {
    buffer.try_reserve(bytes.len())?;
    buffer.extend_from_slice(bytes);
    Ok(())
}

/// Where the lines of a block lie, without their ends.
#[inline(always)]
pub fn line_ranges(block: &[u8], end: u8) -> impl Iterator<Item = Range<usize>> {
    let mut ends = Positions::new(block, [end; 2]);
    let mut start = 0;
    std::iter::from_fn(move || {
        let stop = ends.next().or((start < block.len()).then_some(block.len()))?;
        Some(std::mem::replace(&mut start, stop + 1)..stop)
    })
}

/// The lines of a block, without their ends.
#[inline(always)]
pub fn lines(block: &[u8], end: u8) -> impl Iterator<Item = &[u8]> {
    line_ranges(block, end).map(|line| &block[line])
}

/// How many whole lines a text begins with, up to `most`, and their length.
pub fn first_lines(text: &[u8], end: u8, most: u64) -> (u64, usize) {
    let mut ends = memchr::memchr_iter(end, text);
    let (count, last) = match (most > 64).then(|| ends.clone().count() as u64) {
        Some(count) if count <= most => (count, ends.next_back()),
        _ => (1..=most).zip(ends).last().map_or((0, None), |(count, last)| (count, Some(last))),
    };
    (count, last.map_or(0, |last| last + 1))
}

/// Reads one line at a time, for a utility that holds several inputs open or stops anywhere.
pub struct LineReader<'a> {
    source: Source<'a>,
    end: u8,
    /// A copy of what the source has buffered, which is consumed only as far as it is read.
    window: Vec<u8>,
    at: usize,
    ended: bool,
    /// Takes standard input a byte at a time, so that even a pipe keeps what is not read.
    pub is_sparing: bool,
}

impl<'a> LineReader<'a> {
    pub fn new(source: Source<'a>, end: u8) -> Self {
        Self { source, end, window: Vec::new(), at: 0, ended: false, is_sparing: false }
    }

    /// Whether there is more, as far as that is known without reading.
    #[inline]
    pub fn has_buffered(&self) -> bool {
        self.at < self.window.len()
    }

    #[inline]
    pub fn has_more(&mut self, out: &mut Printer<'_>) -> io::Result<bool> {
        if !self.has_buffered() && !self.ended {
            self.refill(out)?;
        }
        Ok(!self.ended)
    }

    fn refill(&mut self, out: &mut Printer<'_>) -> io::Result<()> {
        self.release();
        self.window.clear();
        if let (true, Stream::Stdin(input)) = (self.is_sparing, &mut self.source.stream) {
            let mut byte = [0];
            let count = out.flush().and_then(|()| input.read(&mut byte))?;
            self.window.extend_from_slice(&byte[..count]);
        } else {
            let chunk = self.source.fill(out)?;
            self.window.extend_from_slice(&chunk[..chunk.len().min(CHUNK / 4)]);
        }
        self.ended = self.window.is_empty();
        Ok(())
    }

    /// Tells the source how much of the window was read.
    fn release(&mut self) {
        let read = std::mem::take(&mut self.at);
        if !(self.is_sparing && matches!(self.source.stream, Stream::Stdin(_))) {
            self.source.consume(read);
        }
    }

    /// Takes up to `most` whole lines that are at hand and are known not to be the last.
    pub fn take_buffered_lines(&mut self, most: u64) -> (u64, &[u8]) {
        let rest = self.window[self.at..].split_last().map_or(&[][..], |(_, rest)| rest);
        let (count, length) = first_lines(rest, self.end, most);
        self.at += length;
        (count, &rest[..length])
    }

    /// Appends the next line without its end, and says whether it had one.
    #[inline]
    pub fn read(&mut self, line: &mut Vec<u8>, out: &mut Printer<'_>) -> io::Result<Option<bool>> {
        let mut found = None;
        while found != Some(true) && self.has_more(out)? {
            let rest = &self.window[self.at..];
            let length = find_near(self.end, rest);
            extend(line, &rest[..length.unwrap_or(rest.len())])?;
            self.at += length.map_or(rest.len(), |length| length + 1);
            found = Some(length.is_some());
            self.source.check_line(line)?;
        }
        Ok(found)
    }
}

impl Drop for LineReader<'_> {
    fn drop(&mut self) {
        self.release();
    }
}
