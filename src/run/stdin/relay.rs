//! Gives one command a pipe of its own, and so learns exactly how much it reads.
//!
//! The pipe is given one page, and the next only when it is empty.

use super::Supply;
use super::source::{Source, View};
use crate::sys::handle::{AsHandle, Handle, HandleRef};
use crate::sys::lookahead::PAGE;
use crate::sys::relay::Sink;
use crate::sys::{stream, wait};
use std::io::{self, Write};
use std::sync::Arc;
use std::time::{Duration, Instant};

/// How often a pipe is looked at where its size is fixed, so that it has room before it is empty.
const DRAIN_CHECK: Duration = Duration::from_millis(1);

pub struct Relay<'a> {
    source: &'a Source,
    /// The command's stdin.
    pub reader: Arc<Handle>,
    /// `None` once the command has been given the end.
    writer: Option<Handle>,
    /// The offset up to which the pipe has been filled.
    passed: u64,
    /// What it was last given.
    supply: Supply,
}

impl<'a> Relay<'a> {
    /// Bytes that have come already are there before the command starts.
    pub fn new(source: &'a Source, offset: u64, first: View) -> io::Result<Self> {
        let (reader, writer) = stream::pipe()?;
        stream::grow_pipe(writer.as_handle(), PAGE);
        let mut relay = Self {
            source,
            reader: reader.into(),
            writer: Some(writer),
            passed: offset,
            supply: Supply::Silence,
        };
        if let View::Bytes(bytes) = first {
            relay.pass(&bytes)?;
        }
        Ok(relay)
    }

    /// Serves the command until `stop` is readable. Gives the offset that it has read to, and what
    /// it found there.
    pub fn run(mut self, stop: HandleRef<'_>) -> io::Result<(u64, Supply)> {
        while self.wait_until_drained(stop)? {
            self.source.take_until(self.passed)?;
            match self.source.view(self.passed)? {
                View::Bytes(bytes) => self.pass(&bytes)?,
                View::Silence(growth) => {
                    let awaited = [stop, self.source.handle.as_handle(), growth.as_handle()];
                    if wait::readable(&awaited, None)? == Some(0) {
                        break;
                    }
                }
                View::End => {
                    self.writer = None;
                    self.supply = Supply::Nothing;
                }
            }
        }
        let unread = stream::try_read(self.reader.as_handle(), &mut [0; PAGE])?;
        let offset = self.passed - unread.unwrap_or_default() as u64;
        self.source.take_until(offset)?;
        Ok((offset, self.supply))
    }

    fn pass(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.passed += bytes.len() as u64;
        self.supply = Supply::Bytes;
        self.writer.iter().try_for_each(|writer| Sink::new(writer).write_all(bytes))
    }

    /// False if there is nothing more to do.
    fn wait_until_drained(&self, stop: HandleRef<'_>) -> io::Result<bool> {
        let Some(writer) = &self.writer else { return Ok(false) };
        loop {
            let room = wait::Source::writable(writer.as_handle());
            if wait::first(&mut [wait::Source::readable(stop), room], None)? == Some(0) {
                return Ok(false);
            } else if stream::pipe_length(self.reader.as_handle()).unwrap_or(0) == 0 {
                return Ok(true);
            }
            wait::readable(&[stop], Some(Instant::now() + DRAIN_CHECK))?;
        }
    }
}
