//! Message bodies as streams: delimited by a length, by chunks, or by the end of the connection.

use std::io::{self, BufRead, Read, Write};

use super::{Headers, MAX_HEAD, cut_short, malformed, parse_unsigned, read_line};

/// What remains of a body.
#[derive(Clone, Copy)]
pub(super) enum Framing {
    Length(u64),
    FirstChunk,
    /// Bytes left in the current chunk, before its line ending.
    Chunk(u64),
    UntilClose,
}

/// Reads one body and no further. It hands over each piece as it arrives, so it suits streams.
pub struct Body<R> {
    stream: R,
    framing: Framing,
}

impl<R: BufRead> Body<R> {
    pub(super) fn new(stream: R, framing: Framing) -> Self {
        Self { stream, framing }
    }

    /// What follows the head of a reply to `HEAD`.
    pub fn empty(stream: R) -> Self {
        Self::new(stream, Framing::Length(0))
    }

    /// The stream, if the body has ended and another message can follow.
    pub fn into_reusable(self) -> Option<R> {
        matches!(self.framing, Framing::Length(0)).then_some(self.stream)
    }

    /// The whole body, or a `FileTooLarge` error that names the limit.
    pub fn read_all(self, limit: usize) -> io::Result<Vec<u8>> {
        let announced_too_long = matches!(self.framing, Framing::Length(n) if n > limit as u64);
        let mut bytes = Vec::new();
        if announced_too_long || self.take(limit as u64 + 1).read_to_end(&mut bytes)? > limit {
            let message = format!("the HTTP body exceeds the limit of {limit} bytes");
            return Err(io::Error::new(io::ErrorKind::FileTooLarge, message));
        }
        Ok(bytes)
    }

    fn start_chunk(&mut self) -> io::Result<()> {
        let mut budget = MAX_HEAD;
        let follows_chunk = matches!(self.framing, Framing::Chunk(_));
        if follows_chunk && !read_line(&mut self.stream, &mut budget)?.is_empty() {
            return Err(malformed("an HTTP chunk is longer than its size"));
        }
        let line = read_line(&mut self.stream, &mut budget)?;
        let digits = line.split(';').next().unwrap_or_default().trim_end();
        self.framing = match parse_unsigned(digits, 16) {
            None => return Err(malformed("malformed HTTP chunk size")),
            Some(0) => {
                let _trailers = Headers::read(&mut self.stream, &mut budget)?;
                Framing::Length(0)
            }
            Some(size) => Framing::Chunk(size),
        };
        Ok(())
    }
}

impl<R: BufRead> BufRead for Body<R> {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        if matches!(self.framing, Framing::FirstChunk | Framing::Chunk(0)) {
            self.start_chunk()?;
        }
        match self.framing {
            Framing::Length(0) => Ok(&[]),
            Framing::Length(left) | Framing::Chunk(left) => match self.stream.fill_buf()? {
                [] => Err(cut_short()),
                bytes => Ok(&bytes[..left.min(bytes.len() as u64) as usize]),
            },
            Framing::FirstChunk | Framing::UntilClose => self.stream.fill_buf(),
        }
    }

    fn consume(&mut self, count: usize) {
        if let Framing::Length(left) | Framing::Chunk(left) = &mut self.framing {
            *left -= count as u64;
        }
        self.stream.consume(count);
    }
}

impl<R: BufRead> Read for Body<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.fill_buf()?.read(buffer)?;
        self.consume(count);
        Ok(count)
    }
}

/// Sends each write as one chunk, so put a `BufWriter` in front of small writes.
pub struct ChunkedWriter<W>(W);

impl<W: Write> ChunkedWriter<W> {
    pub fn new(out: W) -> Self {
        Self(out)
    }

    /// Ends the body. Without this the peer sees a cut message, as it should after a failure.
    pub fn finish(mut self) -> io::Result<()> {
        self.0.write_all(b"0\r\n\r\n")?;
        self.0.flush()
    }
}

impl<W: Write> Write for ChunkedWriter<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        // An empty chunk would end the body.
        if !bytes.is_empty() {
            self.0.write_all(format!("{:x}\r\n", bytes.len()).as_bytes())?;
            self.0.write_all(bytes)?;
            self.0.write_all(b"\r\n")?;
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}
