//! The loop that serves a running script: its streams, its signals and its end.
//!
//! Output is read only while none waits to be sent, so a slow reader slows the script and memory
//! stays bounded. Nothing here blocks on one stream while another needs attention.

use super::launch::Script;
use super::{Channel, Life};
use crate::agent::frames::{CHUNK, Kind, malformed};
use crate::agent::message::{decode_size, encode_count};
use crate::sys::handle::{AsHandle, Handle};
use crate::sys::lookahead::PAGE;
use crate::sys::process::Exit;
use crate::sys::relay::drain;
use crate::sys::signal::{Signal, process_mailbox};
use crate::sys::stream;
use crate::sys::supervise::{GRACE, STOPPING, deliver};
use crate::sys::wait::Source;
use crate::sys::{pty, wait};
use rustix::io::Errno;
use std::collections::VecDeque;
use std::io;
use std::time::{Duration, Instant};

/// The time between TERM and KILL when ivk has gone. Its container must soon be gone as well.
const ORPHAN_GRACE: Duration = Duration::from_millis(700);

const OUTPUTS: [Kind; 2] = [Kind::Stdout, Kind::Stderr];

pub struct Job<'a, 'b> {
    script: Script,
    channel: &'a mut Channel<'b>,
    /// Input that the script's pipe has had no room for.
    backlog: VecDeque<u8>,
    input_has_ended: bool,
    /// The usual size of the script's pipe, while that is one page and ivk waits for it to empty.
    awaited_pipe_size: Option<usize>,
    /// Once the script is being ended, the time at which all that it started is killed.
    kill_at: Option<Instant>,
    /// Whether it has written to stderr, or to a stream that stands for both.
    pub has_complained: bool,
}

#[derive(Clone, Copy)]
enum Event {
    Message,
    RoomToSend,
    Output(usize),
    RoomForInput,
    OwnSignal,
    Exit,
}

impl<'a, 'b> Job<'a, 'b> {
    pub fn new(script: Script, channel: &'a mut Channel<'b>) -> Self {
        Self {
            script,
            channel,
            backlog: VecDeque::new(),
            input_has_ended: false,
            awaited_pipe_size: None,
            kill_at: None,
            has_complained: false,
        }
    }

    /// Tells how the script ended, with the last of its output queued. An error means that ivk is
    /// out of reach, and the script has been ended.
    pub fn run(&mut self, life: Life) -> io::Result<Exit> {
        let served = self.serve();
        if served.is_err() {
            self.signal(Signal::TERM);
            self.kill_at = Some(Instant::now() + ORPHAN_GRACE);
        } else if self.script.stop_signal.is_some() {
            // What an image's command started ends with it.
            self.kill_at = Some(Instant::now());
        }
        if let Some(deadline) = self.kill_at.or((life == Life::Fresh).then(Instant::now)) {
            self.script.tree.end_by(deadline);
        }
        served?;
        self.queue_all_output()?;
        if let Some(pipe) = &self.script.ends.unread {
            let count = rustix::io::ioctl_fionread(pipe)? as usize;
            self.channel.outbox.push(Kind::Unread, &encode_count(count));
        }
        self.script.child.wait()
    }

    pub fn into_outputs(self) -> Vec<Handle> {
        self.script.ends.outputs.into_iter().flatten().collect()
    }

    fn serve(&mut self) -> io::Result<()> {
        stream::never_block(self.channel.to)?;
        self.read_messages()?;
        loop {
            for event in self.events()? {
                match event {
                    Event::Message if self.channel.inbox.fill(self.channel.from)? => {
                        self.read_messages()?;
                    }
                    Event::Message => return Err(io::ErrorKind::UnexpectedEof.into()),
                    Event::RoomToSend => {}
                    Event::Output(index) => self.read_output(index)?,
                    Event::RoomForInput => {
                        self.feed();
                        self.report_if_drained();
                    }
                    Event::OwnSignal => _ = process_mailbox().take().map(|it| self.signal(it)),
                    Event::Exit => return Ok(()),
                }
            }
            if !self.channel.outbox.is_empty() {
                self.channel.outbox.send_some(self.channel.to)?;
            }
        }
    }

    fn events(&self) -> io::Result<Vec<Event>> {
        let Self { script: Script { child, ends, .. }, channel, .. } = self;
        let is_sending = !channel.outbox.is_empty();
        let output = |index: usize| ends.outputs[index].as_ref().filter(|_| !is_sending);
        let awaits_room = !self.backlog.is_empty() || self.awaited_pipe_size.is_some();
        let input = ends.input.as_ref().filter(|_| awaits_room);
        let wanted = [
            (Event::Message, Some(channel.from), true),
            (Event::RoomToSend, is_sending.then_some(channel.to), false),
            (Event::Output(0), output(0).map(AsHandle::as_handle), true),
            (Event::Output(1), output(1).map(AsHandle::as_handle), true),
            (Event::RoomForInput, input.map(AsHandle::as_handle), false),
            (Event::OwnSignal, Some(process_mailbox().descriptor()?), true),
            (Event::Exit, Some(child.descriptor()?), true),
        ];
        let (events, mut entries): (Vec<_>, Vec<_>) = (wanted.into_iter())
            .filter_map(|(event, handle, reads)| Some((event, Source::new(handle?, reads, !reads))))
            .unzip();
        wait::first(&mut entries, None)?;
        let happened = events.into_iter().zip(entries).filter(|(_, it)| it.is_ready());
        Ok(happened.map(|(event, _)| event).collect())
    }

    fn read_messages(&mut self) -> io::Result<()> {
        while let Some(frame) = self.channel.inbox.take()? {
            let ends = &mut self.script.ends;
            match frame {
                (Kind::Stdin, []) => self.input_has_ended = true,
                (Kind::Stdin, bytes) => self.backlog.extend(bytes),
                (Kind::Drained, _) => {
                    self.awaited_pipe_size = ends.unread.as_ref().and_then(shrink_to_a_page);
                    if self.awaited_pipe_size.is_none() {
                        self.channel.outbox.push(Kind::Drained, &[]);
                    }
                }
                (Kind::Signal, &[number]) => {
                    self.signal(Signal::from_number(number.into()).ok_or_else(malformed)?);
                }
                (Kind::Resize, size) => {
                    let size = decode_size(size)?;
                    ends.outputs[0].as_ref().map(|master| pty::resize(master, size));
                }
                (Kind::Close, &[kind]) => {
                    ends.outputs[usize::from(kind == Kind::Stderr as u8)] = None;
                }
                (Kind::Flush, _) => {
                    self.queue_all_output()?;
                    self.channel.outbox.push(Kind::Flush, &[]);
                }
                (Kind::Suspend, _) => {
                    // TSTP does nothing in a session of its own.
                    self.script.tree.signal(Signal::STOP);
                    self.channel.outbox.push(Kind::Suspend, &[]);
                }
                _ => return Err(malformed()),
            }
        }
        self.feed();
        Ok(())
    }

    fn signal(&mut self, signal: Signal) {
        match signal {
            Signal::TERM | Signal::HUP => _ = self.kill_at.get_or_insert(Instant::now() + GRACE),
            Signal::KILL => self.kill_at = Some(Instant::now()),
            _ => {}
        }
        let Script { tree, child, stop_signal, .. } = &self.script;
        match stop_signal.filter(|_| STOPPING.contains(&signal)) {
            Some(stop_signal) => child.signal(stop_signal),
            None => deliver(signal, tree, child),
        }
    }

    fn queue_all_output(&mut self) -> io::Result<()> {
        for (index, kind) in OUTPUTS.into_iter().enumerate() {
            let mut bytes = Vec::new();
            if let Some(output) = &self.script.ends.outputs[index] {
                drain(output, &mut bytes)?;
            }
            self.has_complained |= !bytes.is_empty() && index == self.script.ends.errors;
            bytes.chunks(CHUNK).for_each(|chunk| self.channel.outbox.push(kind, chunk));
        }
        Ok(())
    }

    fn read_output(&mut self, index: usize) -> io::Result<()> {
        let output = &mut self.script.ends.outputs[index];
        let Some(from) = output else { return Ok(()) };
        let count = self.channel.outbox.push_from(OUTPUTS[index], &*from)?;
        self.has_complained |= count.is_some() && index == self.script.ends.errors;
        match count {
            None => *output = None,
            // A script that fills its pipe should not stop each time we are busy sending.
            Some(count) if count == CHUNK / 2 => {
                _ = rustix::pipe::fcntl_setpipe_size(from, 4 * CHUNK)
            }
            Some(_) => {}
        }
        Ok(())
    }

    fn report_if_drained(&mut self) {
        if let Some(pipe) = &self.script.ends.unread
            && self.backlog.is_empty()
            && stream::pipe_length(pipe.as_handle()).unwrap_or(0) == 0
            && let Some(size) = self.awaited_pipe_size.take()
        {
            stream::grow_pipe(pipe.as_handle(), size);
            self.channel.outbox.push(Kind::Drained, &[]);
        }
    }

    /// Input that a script does not take is never acknowledged, so ivk stops reading it.
    fn feed(&mut self) {
        let input = &mut self.script.ends.input;
        if let Some(pipe) = input.as_ref().filter(|_| !self.backlog.is_empty()) {
            match rustix::io::write(pipe, self.backlog.as_slices().0) {
                Ok(count) => {
                    self.backlog.drain(..count);
                    self.channel.outbox.push(Kind::Consumed, &encode_count(count));
                }
                Err(Errno::AGAIN | Errno::INTR) => {}
                Err(_) => *input = None,
            }
        }
        if self.input_has_ended && self.backlog.is_empty() {
            *input = None;
        }
    }
}

/// Then the pipe has room only when it is empty. Gives the size that it had.
fn shrink_to_a_page(pipe: &Handle) -> Option<usize> {
    let size = rustix::pipe::fcntl_getpipe_size(pipe).ok()?;
    let is_one_page = rustix::pipe::fcntl_setpipe_size(pipe, PAGE).ok()? == PAGE;
    is_one_page.then_some(size)
}

/// Reads these until each has ended.
pub fn discard(mut outputs: Vec<Handle>) -> io::Result<()> {
    while !outputs.is_empty() {
        let ready =
            wait::readable(&outputs.iter().map(AsHandle::as_handle).collect::<Vec<_>>(), None)?;
        let index = ready.unwrap_or_default();
        if !matches!(rustix::io::read(&outputs[index], &mut [0; 8192]), Ok(1..) | Err(Errno::AGAIN))
        {
            outputs.remove(index);
        }
    }
    Ok(())
}
