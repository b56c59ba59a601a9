//! The two-way stream of an attach or an exec.
//!
//! Without a terminal the engine cuts output into frames: a byte for the stream, three zeros, a
//! big-endian length, then that many bytes. The content type does not say which form is in use.

use super::client::Reply;
use super::socket::Socket;
use crate::sys::handle::{AsHandle, HandleRef};
use std::io::{self, BufRead, BufReader, Read};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Stream {
    Stdout,
    Stderr,
}

pub type Connection = BufReader<io::Chain<io::Cursor<Vec<u8>>, Socket<'static>>>;

/// Input is written straight to the descriptor, and ended by shutting that direction down.
pub struct Attached<R = Connection> {
    source: R,
    is_framed: bool,
    /// What the current frame carries, and how much of it is to come.
    frame: (Stream, u64),
    /// Bytes that the last call handed out, which are still in the buffer.
    lent: usize,
}

impl Attached {
    pub(super) fn after(reply: Reply, terminal: bool) -> Self {
        Self::new(reply.into_stream(None), terminal)
    }
}

impl<R: BufRead> Attached<R> {
    pub fn new(source: R, terminal: bool) -> Self {
        let frame = (Stream::Stdout, if terminal { u64::MAX } else { 0 });
        Self { source, is_framed: !terminal, frame, lent: 0 }
    }

    /// The next piece of output, as soon as any has arrived. `None` at the end.
    pub fn next(&mut self) -> io::Result<Option<(Stream, &[u8])>> {
        self.source.consume(std::mem::take(&mut self.lent));
        while self.frame.1 == 0 {
            if self.source.fill_buf()?.is_empty() {
                return Ok(None);
            }
            self.frame = self.read_header()?;
        }
        let (stream, left) = &mut self.frame;
        let ready = self.source.fill_buf()?;
        if ready.is_empty() {
            return if self.is_framed {
                Err(io::ErrorKind::UnexpectedEof.into())
            } else {
                Ok(None)
            };
        }
        self.lent = (*left).min(ready.len() as u64) as usize;
        *left -= self.lent as u64;
        Ok(Some((*stream, &ready[..self.lent])))
    }

    fn read_header(&mut self) -> io::Result<(Stream, u64)> {
        let mut header = [0; 8];
        self.source.read_exact(&mut header)?;
        let length = u64::from_be_bytes(header) & u64::from(u32::MAX);
        match header {
            [0 | 1, 0, 0, 0, ..] => Ok((Stream::Stdout, length)),
            [2, 0, 0, 0, ..] => Ok((Stream::Stderr, length)),
            [3, 0, 0, 0, ..] => {
                let mut message = Vec::new();
                (&mut self.source).take(length.min(4096)).read_to_end(&mut message)?;
                Err(io::Error::other(String::from_utf8_lossy(&message).trim().to_owned()))
            }
            _ => Err(io::Error::new(io::ErrorKind::InvalidData, "malformed stream frame")),
        }
    }
}

impl AsHandle for Attached {
    fn as_handle(&self) -> HandleRef<'_> {
        self.source.get_ref().get_ref().1.as_handle()
    }
}
