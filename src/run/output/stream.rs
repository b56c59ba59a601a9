//! One command's pipes, cut into whole lines that are labelled or held as a group.

use super::daemon;
use super::group::Group;
use super::printer::Printer;
use crate::runtime::{Channel, IoContext};
use crate::sys::handle::{AsHandle, Handle};
use crate::sys::stream;
use std::io;
use std::sync::Arc;

/// A longer line is passed on in pieces.
const LONGEST_LINE: usize = 64 << 20;
const READ_SIZE: usize = 64 << 10;
/// More than a pipe can hold, so that a drain ends even while a daemon keeps writing.
const READS_PER_DRAIN: usize = 32;
/// Bytes that are kept of the end of the output.
const TAIL_SIZE: usize = 2 << 10;

pub struct Streams {
    /// Each goes when it has ended.
    pipes: Vec<Pipe>,
    pub lines: Lines,
}

struct Pipe {
    /// Shared with whoever waits for it.
    reader: Arc<Handle>,
    channel: Channel,
    /// The start of a line that has not ended yet.
    partial: Vec<u8>,
    is_open: bool,
}

/// Where whole lines go.
pub struct Lines {
    label: Vec<u8>,
    pub group: Option<Group>,
    pub tail: Vec<u8>,
}

impl Streams {
    pub fn new(name: &str, group: Option<Group>) -> Self {
        let lines = Lines { label: format!("[{name}] ").into(), group, tail: Vec::new() };
        Self { pipes: Vec::new(), lines }
    }

    /// Gives the end that the command writes to.
    pub fn add_pipe(&mut self, channel: Channel) -> io::Result<Arc<Handle>> {
        let (reader, writer) = stream::pipe()?;
        stream::never_block(reader.as_handle())?;
        self.pipes.push(Pipe {
            reader: reader.into(),
            channel,
            partial: Vec::new(),
            is_open: true,
        });
        Ok(writer.into())
    }

    pub fn readers(&self) -> impl Iterator<Item = &Arc<Handle>> {
        self.pipes.iter().map(|pipe| &pipe.reader)
    }

    pub fn is_open(&self) -> bool {
        !self.pipes.is_empty()
    }

    /// Passes on what one read of each pipe gives.
    pub fn forward(&mut self, printer: &Printer) {
        self.pipes.retain_mut(|pipe| {
            pipe.forward(&mut self.lines, printer);
            pipe.is_open
        });
    }

    /// Passes on all that has been written so far. What comes later is labelled.
    pub fn drain(&mut self, printer: &Printer) {
        self.pipes.retain_mut(|pipe| {
            (0..READS_PER_DRAIN).all(|_| pipe.forward(&mut self.lines, printer));
            pipe.pass_on(pipe.partial.len(), &mut self.lines, printer);
            pipe.is_open
        });
        self.lines.group.take().map(|mut group| group.print(printer));
    }

    /// A daemon still holds these pipes. A process of ours reads each for as long as that lasts.
    pub fn leave_readers(&self, target: &IoContext) -> io::Result<()> {
        self.pipes.iter().try_for_each(|pipe| {
            daemon::leave_reader(pipe.reader.as_handle(), &self.lines.label, target, pipe.channel)
        })
    }
}

impl Pipe {
    /// False if there was nothing to read.
    fn forward(&mut self, lines: &mut Lines, printer: &Printer) -> bool {
        let known = self.partial.len();
        self.partial.reserve(READ_SIZE);
        match stream::read_more(self.reader.as_handle(), &mut self.partial) {
            Ok(1..) => {}
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => return false,
            Ok(0) | Err(_) => self.is_open = false,
        }
        let whole = match memchr::memrchr(b'\n', &self.partial[known..]) {
            Some(newline) => known + newline + 1,
            None if !self.is_open || self.partial.len() > LONGEST_LINE => self.partial.len(),
            None => 0,
        };
        self.pass_on(whole, lines, printer);
        self.is_open
    }

    /// Passes on and removes the first `length` bytes.
    fn pass_on(&mut self, length: usize, lines: &mut Lines, printer: &Printer) {
        if length > 0 {
            // With our own reader gone, closing the pipe tells the command so.
            self.is_open &= lines.add(self.channel, &self.partial[..length], printer);
            self.partial.drain(..length);
        }
    }
}

impl Lines {
    /// Ends the last line if it is open. False if the reader has gone.
    fn add(&mut self, channel: Channel, text: &[u8], printer: &Printer) -> bool {
        let text = text.strip_suffix(b"\n").unwrap_or(text);
        self.tail.extend_from_slice(&text[text.len().saturating_sub(TAIL_SIZE)..]);
        self.tail.push(b'\n');
        self.tail.drain(..self.tail.len().saturating_sub(TAIL_SIZE));
        if let Some(group) = &mut self.group {
            return group.hold(channel, [text, b"\n"].concat(), printer);
        }
        let mut labelled = Vec::with_capacity(2 * text.len() + self.label.len() + 1);
        for line in text.split(|&byte| byte == b'\n') {
            labelled.extend_from_slice(&self.label);
            labelled.extend_from_slice(line);
            labelled.push(b'\n');
        }
        printer.print(channel, labelled)
    }
}
