//! One pipe from a command, cut into whole lines that each begin with the command's name.

use super::printer::Printer;
use crate::runtime::Channel;
use crate::sys::handle::{AsHandle, Handle};
use crate::sys::process::{Group, Spawn};
use crate::sys::stream;
use std::io;
use std::sync::Arc;

/// A longer line is passed on in pieces.
const LONGEST_LINE: usize = 64 << 20;
const READ_SIZE: usize = 64 << 10;
/// More than a pipe can hold, so that a drain ends even while a daemon keeps writing.
const READS_PER_DRAIN: usize = 32;

pub struct Stream {
    /// Shared with whoever waits for it.
    pub pipe: Arc<Handle>,
    channel: Channel,
    label: Vec<u8>,
    /// The start of a line that has not ended yet.
    partial: Vec<u8>,
    pub is_open: bool,
}

impl Stream {
    /// With the end that the command writes to.
    pub fn open(name: &str, channel: Channel) -> io::Result<(Self, Handle)> {
        let (pipe, writer) = stream::pipe()?;
        stream::never_block(pipe.as_handle())?;
        let label = format!("[{name}] ").into();
        Ok((Self { pipe: pipe.into(), channel, label, partial: Vec::new(), is_open: true }, writer))
    }

    /// Passes on what one read gives. False if there was nothing.
    pub fn forward(&mut self, printer: &Printer) -> bool {
        let known = self.partial.len();
        self.partial.reserve(READ_SIZE);
        match stream::read_more(self.pipe.as_handle(), &mut self.partial) {
            Ok(1..) => {}
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => return false,
            Ok(0) | Err(_) => self.is_open = false,
        }
        let whole = match memchr::memrchr(b'\n', &self.partial[known..]) {
            Some(newline) => known + newline + 1,
            None if !self.is_open || self.partial.len() > LONGEST_LINE => self.partial.len(),
            None => 0,
        };
        self.print(whole, printer);
        self.is_open
    }

    /// Passes on all that has been written so far.
    pub fn drain(&mut self, printer: &Printer) {
        (0..READS_PER_DRAIN).all(|_| self.forward(printer));
        self.print(self.partial.len(), printer);
    }

    /// A daemon still holds the pipe. A process of ours reads it for as long as that lasts.
    pub fn leave_a_reader(&self) -> io::Result<()> {
        let reader = Spawn::helper("discard")?.directory("/".as_ref());
        reader.streams([self.pipe.as_handle(); 3]).group(Group::Detached).start().map(drop)
    }

    /// Prints and removes the first `length` bytes, ending the last line if it is open.
    fn print(&mut self, length: usize, printer: &Printer) {
        if length == 0 {
            return;
        }
        let lines = &self.partial[..length];
        let mut labelled = Vec::with_capacity(2 * length + self.label.len());
        for line in lines.strip_suffix(b"\n").unwrap_or(lines).split(|&byte| byte == b'\n') {
            labelled.extend_from_slice(&self.label);
            labelled.extend_from_slice(line);
            labelled.push(b'\n');
        }
        self.partial.drain(..length);
        // With our own reader gone, closing the pipe tells the command so.
        self.is_open &= printer.print(self.channel, labelled);
    }
}
