//! A session channel (RFC 4254, sections 5 and 6): its requests, and flow control both ways.

use super::command::{Command, Setup};
use super::packet::Queue;
use super::terminal;
use super::transport::Transport;
use super::wire::{self, Fields, Message, Reason, Result};
use crate::sys::handle::AsHandle;
use crate::sys::signal::Signal;
use crate::sys::supervise::Tree;
use crate::sys::wait::Source;

/// Input that we hold for a command that is not reading.
const WINDOW: u32 = 2 << 20;

/// Data in one packet, either way.
const MAX_DATA: u32 = 32 << 10;

/// With this much unsent, the commands' output stays in their pipes.
const ENOUGH_UNSENT: usize = 128 << 10;

const STDERR: u32 = 1;

pub struct Channel {
    /// The client's number for it.
    peer: u32,
    state: State,
    /// How much more the client will take, and how much in one packet.
    window: u32,
    max_data: u32,
    input: Queue,
    input_ended: bool,
    /// Input that has left the queue since we last widened the client's window.
    consumed: u32,
}

enum State {
    Preparing(Setup),
    Running(Command),
    /// We have sent CLOSE, and ignore all but the client's.
    Closed,
}

impl Channel {
    pub fn new(peer: u32, window: u32, max_data: u32) -> Self {
        Self {
            peer,
            state: State::Preparing(Setup::default()),
            window,
            max_data: max_data.clamp(1, MAX_DATA),
            input: Queue::default(),
            input_ended: false,
            consumed: 0,
        }
    }

    pub fn confirm(&self, id: usize) -> Message {
        let message = self.message(wire::CHANNEL_OPEN_CONFIRMATION);
        message.uint32(id as u32).uint32(WINDOW).uint32(MAX_DATA)
    }

    fn message(&self, number: u8) -> Message {
        Message::new(number).uint32(self.peer)
    }

    pub fn handle(
        &mut self,
        number: u8,
        mut fields: Fields,
        transport: &mut Transport,
        tree: &Tree,
    ) -> Result<()> {
        match number {
            _ if matches!(self.state, State::Closed) => {}
            wire::CHANNEL_WINDOW_ADJUST => {
                self.window = self.window.saturating_add(fields.uint32()?);
            }
            wire::CHANNEL_DATA => {
                let data = self.within_window(fields.string()?)?;
                self.input.back().extend_from_slice(data);
            }
            wire::CHANNEL_EXTENDED_DATA => {
                let _kind = fields.uint32()?;
                self.consumed += self.within_window(fields.string()?)?.len() as u32;
            }
            wire::CHANNEL_EOF => self.input_ended = true,
            wire::CHANNEL_CLOSE => self.close(transport),
            _ => {
                let name = fields.string()?;
                let wants_reply = fields.boolean()?;
                let granted = self.request(name, fields, tree)?;
                if wants_reply {
                    let reply = if granted { wire::CHANNEL_SUCCESS } else { wire::CHANNEL_FAILURE };
                    transport.send(self.message(reply));
                }
            }
        }
        Ok(())
    }

    fn within_window<'a>(&self, data: &'a [u8]) -> Result<&'a [u8]> {
        if data.len() + self.input.waiting().len() + self.consumed as usize > WINDOW as usize {
            return Err(Reason::ProtocolError.because("the client sent more than the window"));
        }
        Ok(data)
    }

    fn request(&mut self, name: &[u8], mut fields: Fields, tree: &Tree) -> Result<bool> {
        Ok(match (name, &mut self.state) {
            (b"env", State::Preparing(setup)) => setup.set(fields.string()?, fields.string()?),
            (b"pty-req", State::Preparing(setup)) => {
                let kind = fields.string()?;
                let size = terminal::size(&mut fields)?;
                setup.pty = terminal::open(size, fields.string()?).ok();
                setup.pty.is_some() && (kind.is_empty() || setup.set(b"TERM", kind))
            }
            (b"exec" | b"shell", State::Preparing(setup)) => {
                let line = if name == b"exec" { Some(fields.string()?) } else { None };
                let started = Command::start(tree, std::mem::take(setup), line);
                started.map(|command| self.state = State::Running(command)).is_ok()
            }
            (b"window-change", State::Preparing(Setup { pty: Some(pty), .. })) => {
                crate::sys::pty::resize(&pty.master, terminal::size(&mut fields)?).is_ok()
            }
            (b"window-change", State::Running(command)) => {
                command.resize(terminal::size(&mut fields)?)
            }
            (b"signal", State::Running(command)) => {
                Signal::from_name(fields.string()?).is_some_and(|signal| command.signal(signal))
            }
            _ => false,
        })
    }

    /// Adds what would let `advance` do more. False if it can do more already.
    pub fn watch<'a>(&'a self, transport: &Transport, watched: &mut Vec<Source<'a>>) -> bool {
        let State::Running(command) = &self.state else { return true };
        if !self.input.waiting().is_empty() {
            watched.extend(command.input().map(|input| Source::writable(input.as_handle())));
        }
        let has_room = room(self.window, transport) > 0;
        if has_room {
            watched.extend(command.outputs().map(|output| Source::readable(output.as_handle())));
        }
        match command.end() {
            Some(end) => watched.push(Source::readable(end)),
            None => return !has_room,
        }
        true
    }

    /// Moves what can move without waiting.
    pub fn advance(&mut self, transport: &mut Transport) {
        self.feed(transport);
        if let Some(status) = self.collect(transport) {
            let request = self.message(wire::CHANNEL_REQUEST).string("exit-status");
            transport.send(request.boolean(false).uint32(status.into()));
            transport.send(self.message(wire::CHANNEL_EOF));
            self.close(transport);
        }
    }

    fn feed(&mut self, transport: &mut Transport) {
        let State::Running(command) = &mut self.state else { return };
        if !self.input.waiting().is_empty() {
            let count = command.write(self.input.waiting());
            self.consumed += self.input.take(count).len() as u32;
        }
        if self.input_ended && self.input.waiting().is_empty() {
            command.close_input();
        }
        if self.consumed >= WINDOW / 4 {
            let consumed = std::mem::take(&mut self.consumed);
            transport.send(self.message(wire::CHANNEL_WINDOW_ADJUST).uint32(consumed));
        }
    }

    /// Sends output, a packet from each stream in turn. Gives the status after the last of it.
    fn collect(&mut self, transport: &mut Transport) -> Option<u8> {
        let State::Running(command) = &mut self.state else { return None };
        command.notice_end();
        let mut buffer = [0; MAX_DATA as usize];
        let mut moved = true;
        while std::mem::take(&mut moved) {
            for is_stderr in [false, true] {
                let room = room(self.window, transport).min(self.max_data) as usize;
                let data = command.read(is_stderr, &mut buffer[..room]);
                if !data.is_empty() {
                    transport.send(data_header(self.peer, is_stderr).string(data));
                    self.window -= data.len() as u32;
                    moved = true;
                }
            }
        }
        command.status()
    }

    fn close(&mut self, transport: &mut Transport) {
        transport.send(self.message(wire::CHANNEL_CLOSE));
        self.state = State::Closed;
    }
}

/// How much output may be sent now.
fn room(window: u32, transport: &Transport) -> u32 {
    if transport.is_holding() || transport.unsent() >= ENOUGH_UNSENT { 0 } else { window }
}

fn data_header(peer: u32, is_stderr: bool) -> Message {
    if is_stderr {
        Message::new(wire::CHANNEL_EXTENDED_DATA).uint32(peer).uint32(STDERR)
    } else {
        Message::new(wire::CHANNEL_DATA).uint32(peer)
    }
}
