//! Reading, in blocks, and yet taking no more of a shared input than the script asked for.
//!
//! A file is read ahead and its offset put back. A pipe is looked into without emptying it.
//! Either is settled before anyone else can read it.

use super::stream::{Buffer, Nature, StandIn, Stream};
use crate::shell::state::Shell;
use crate::shell::state::signals::InterruptedBy;
use crate::shell::state::value::MAX_LENGTH;
use crate::sys::fs::Errno;
use crate::sys::handle::HandleRef;
use crate::sys::lock;
use crate::sys::stream::{self, Peeker, try_read};
use crate::sys::wait::Source;
use std::io;
use std::time::Instant;

const FIRST_BLOCK: usize = 1 << 10;
const BLOCK: usize = 64 << 10;
/// A script that has read this many lines of a pipe is taken to be its only reader for now.
const LINES_BEFORE_PEEKING: u32 = 4;

#[derive(Clone, Copy)]
pub struct LineRequest {
    pub delimiter: Option<u8>,
    /// In bytes.
    pub most: usize,
    pub deadline: Option<Instant>,
}

impl LineRequest {
    pub const LINE: Self = Self { delimiter: Some(b'\n'), most: usize::MAX, deadline: None };
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum LineEnd {
    Delimiter,
    Full,
    EndOfFile,
    Deadline,
}

impl Shell {
    /// Appends a line without its delimiter.
    pub fn read_line(
        &self,
        stream: &Stream,
        request: LineRequest,
        line: &mut Vec<u8>,
    ) -> io::Result<LineEnd> {
        let full = line.len().saturating_add(request.most);
        let mut buffer = lock(&stream.buffer);
        buffer.lines = buffer.lines.saturating_add(request.delimiter.is_some().into());
        loop {
            let rest = buffer.rest();
            let rest = &rest[..rest.len().min(full - line.len())];
            let found = request.delimiter.and_then(|delimiter| memchr::memchr(delimiter, rest));
            line.extend_from_slice(&rest[..found.unwrap_or(rest.len())]);
            buffer.taken += found.map_or(rest.len(), |at| at + 1);
            if found.is_some() || line.len() == full {
                return Ok(if found.is_some() { LineEnd::Delimiter } else { LineEnd::Full });
            } else if line.len() > MAX_LENGTH {
                return Err(io::Error::other(format!(
                    "a line exceeds the limit of {MAX_LENGTH} bytes"
                )));
            }
            let Some((source, nature)) = stream.kernel() else { return stream.end_of_stand_in() };
            drop(buffer);
            self.linger();
            self.check_interruption(InterruptedBy::FatalOrWidespread)?;
            self.flush();
            buffer = lock(&stream.buffer);
            match self.refill(stream, source, nature, line.len(), &mut buffer)? {
                Refill::Ahead => {}
                Refill::Byte(byte) if Some(byte) == request.delimiter => {
                    return Ok(LineEnd::Delimiter);
                }
                Refill::Byte(byte) => line.push(byte),
                Refill::EndOfFile => return Ok(LineEnd::EndOfFile),
                Refill::NothingYet => {
                    drop(buffer);
                    if self
                        .wait_for(
                            &[Source::readable(source)],
                            request.deadline,
                            InterruptedBy::FatalOrTrapped,
                        )?
                        .is_none()
                    {
                        return Ok(LineEnd::Deadline);
                    }
                    buffer = lock(&stream.buffer);
                }
            }
        }
    }

    fn refill(
        &self,
        stream: &Stream,
        source: HandleRef<'_>,
        nature: Nature,
        line_length: usize,
        buffer: &mut Buffer,
    ) -> io::Result<Refill> {
        if !buffer.rest().is_empty() {
            return Ok(Refill::Ahead);
        }
        let block = if buffer.data.is_empty() { FIRST_BLOCK } else { BLOCK };
        stream.settle(buffer);
        // Background jobs that share a pipe must each get different lines.
        let alone = buffer.lines > LINES_BEFORE_PEEKING && !self.jobs.may_share_input();
        // No writer could keep so long a line whole among several readers.
        let is_long = line_length > stream::ATOMIC_WRITE;
        let read = match nature {
            Nature::File => {
                buffer.data.reserve(block);
                Some(stream::read_more(source, &mut buffer.data)?)
            }
            Nature::Pipe
                if (alone || is_long)
                    && let Ok(read) = peek(source, buffer) =>
            {
                read
            }
            // A device such as /dev/zero, where a byte more or less is nobody's loss.
            Nature::Other
                if is_long && stream::position(source).is_ok() && !stream.is_terminal() =>
            {
                buffer.data.resize(BLOCK, 0);
                let read = try_read(source, &mut buffer.data);
                buffer.data.truncate(read.as_ref().map_or(0, |read| read.unwrap_or(0)));
                read?
            }
            Nature::Pipe | Nature::Other => {
                let mut byte = [0];
                match try_read(source, &mut byte)? {
                    Some(1) => return Ok(Refill::Byte(byte[0])),
                    read => read,
                }
            }
        };
        Ok(read.map_or(Refill::NothingYet, |read| {
            if read == 0 { Refill::EndOfFile } else { Refill::Ahead }
        }))
    }

    /// Reads from the kernel's descriptor, past the buffer.
    pub fn read_through(&self, stream: &Stream, into: &mut [u8]) -> io::Result<usize> {
        loop {
            self.check_interruption(InterruptedBy::FatalOrWidespread)?;
            match stream.kernel() {
                Some((file, Nature::File)) => return stream::read(file, into),
                Some((source, _)) => match try_read(source, into)? {
                    // The writer may have died of a signal that is on its way to us too.
                    Some(0) => {
                        return self
                            .check_interruption(InterruptedBy::FatalOrWidespread)
                            .map(|()| 0);
                    }
                    Some(read) => return Ok(read),
                    None => self.wait_readable(source, InterruptedBy::FatalOrWidespread)?,
                },
                None => return stream.end_of_stand_in().map(|_| 0),
            };
        }
    }

    pub fn read_to_end(&self, stream: &Stream) -> io::Result<Vec<u8>> {
        let mut buffer = lock(&stream.buffer);
        stream.settle(&mut buffer);
        let mut data = buffer.rest().to_vec();
        buffer.clear();
        drop(buffer);
        loop {
            let length = data.len();
            data.resize(length + length.clamp(4 * FIRST_BLOCK, BLOCK), 0);
            let read = self.read_through(stream, &mut data[length..])?;
            data.truncate(length + read);
            if read == 0 {
                return Ok(data);
            } else if data.len() > MAX_LENGTH {
                return Err(io::Error::other(format!(
                    "it exceeds the limit of {MAX_LENGTH} bytes"
                )));
            }
        }
    }
}

enum Refill {
    Ahead,
    Byte(u8),
    EndOfFile,
    NothingYet,
}

fn peek(pipe: HandleRef<'_>, buffer: &mut Buffer) -> io::Result<Option<usize>> {
    let peeker = match &mut buffer.peeker {
        Some(peeker) => peeker,
        empty => empty.insert(Peeker::new()?),
    };
    buffer.data.reserve(BLOCK);
    peeker.peek(pipe, &mut buffer.data)
}

impl Stream {
    fn end_of_stand_in(&self) -> io::Result<LineEnd> {
        match self.stand_in {
            StandIn::Collected(_) => Err(Errno::BADF.into()),
            _ => Ok(LineEnd::EndOfFile),
        }
    }
}
