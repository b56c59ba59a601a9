//! One client, from its first byte to its last, on one thread (RFC 4254).
//!
//! Nothing here blocks but the poll, so a full pipe or a slow reader in one direction never
//! stops the other. Each turn simply tries everything that could move.

use super::channel::Channel;
use super::exchange::HostKey;
use super::login::Login;
use super::transport::Transport;
use super::wire::{self, Disconnect, Fields, Message, Reason, Result};
use crate::sys::handle::AsHandle;
use crate::sys::handle::HandleRef;
use crate::sys::socket::LocalStream;
use crate::sys::socket::{receive_now, send_now};
use crate::sys::supervise::Tree;
use crate::sys::wait::{self, Source};
use std::io::ErrorKind;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

const LOGIN_TIME: Duration = Duration::from_secs(30);

/// Sessions open at one time on one connection.
const MAX_CHANNELS: usize = 10;

const READ_SIZE: usize = 128 << 10;

/// With this much unsent, which output alone never reaches, we stop taking requests.
const MAX_UNSENT: usize = 1 << 20;

/// RFC 4254, section 5.1.
const UNKNOWN_CHANNEL_TYPE: u32 = 3;
const RESOURCE_SHORTAGE: u32 = 4;

/// What the connections of one server have in common.
pub struct Shared<'a> {
    pub host_key: &'a HostKey,
    pub token: &'a str,
    /// Holds every command that a client starts.
    pub tree: &'a Tree,
    /// Readable when the run is over.
    pub stop: HandleRef<'a>,
}

/// Sets `is_logged_in` once the client has shown the token.
pub fn serve(is_logged_in: &AtomicBool, socket: &LocalStream, shared: &Shared) {
    let Ok(transport) = Transport::new(shared.host_key) else { return };
    let login = Some((Login::new(shared.token), Instant::now() + LOGIN_TIME));
    let mut connection =
        Connection { socket, shared, transport, login, is_logged_in, channels: <_>::default() };
    let Err(why) = connection.run();
    connection.transport.disconnect(&why);
    let _ = connection.flush();
}

struct Connection<'a> {
    socket: &'a LocalStream,
    shared: &'a Shared<'a>,
    transport: Transport<'a>,
    /// With its deadline. `None` once the client has logged in.
    login: Option<(Login<'a>, Instant)>,
    is_logged_in: &'a AtomicBool,
    /// Our number for a channel is its index.
    channels: [Option<Channel>; MAX_CHANNELS],
}

impl Connection<'_> {
    fn run(&mut self) -> Result<std::convert::Infallible> {
        loop {
            self.flush()?;
            self.wait()?;
            self.fill()?;
            while let Some(message) = self.transport.receive()? {
                self.handle(&message)?;
            }
            for channel in self.channels.iter_mut().flatten() {
                channel.advance(&mut self.transport);
            }
        }
    }

    fn wait(&mut self) -> Result<()> {
        let deadline = self.deadline()?;
        let unsent = self.transport.unsent();
        let stop = Source::readable(self.shared.stop);
        let mut watched =
            vec![stop, Source::new(self.socket.as_handle(), unsent < MAX_UNSENT, unsent > 0)];
        let mut idle = true;
        for channel in self.channels.iter().flatten() {
            idle &= channel.watch(&self.transport, &mut watched);
        }
        match wait::first(&mut watched, if idle { deadline } else { Some(Instant::now()) }) {
            Ok(Some(0)) => Err(Reason::ByApplication.because("the run has ended")),
            Ok(_) => Ok(()),
            Err(_) => Err(lost()),
        }
    }

    fn deadline(&self) -> Result<Option<Instant>> {
        let deadline = self.login.as_ref().map(|&(_, deadline)| deadline);
        if deadline.is_some_and(|deadline| deadline <= Instant::now()) {
            let why = format!("the limit of {} s to log in is reached", LOGIN_TIME.as_secs());
            return Err(Reason::ByApplication.because(why));
        }
        Ok(deadline)
    }

    fn fill(&mut self) -> Result<()> {
        if self.transport.unsent() >= MAX_UNSENT {
            return Ok(());
        }
        let input = self.transport.input();
        input.reserve(READ_SIZE);
        match receive_now(self.socket.as_handle(), input).map_err(|error| error.kind()) {
            Ok(1..) | Err(ErrorKind::WouldBlock) => Ok(()),
            _ => Err(lost()),
        }
    }

    fn flush(&mut self) -> Result<()> {
        let output = self.transport.output();
        while !output.waiting().is_empty() {
            match send_now(self.socket.as_handle(), output.waiting()) {
                Ok(count) => _ = output.take(count),
                Err(error) if error.kind() == ErrorKind::WouldBlock => break,
                Err(_) => return Err(lost()),
            }
        }
        Ok(())
    }

    fn handle(&mut self, message: &[u8]) -> Result<()> {
        if let Some((login, _)) = &mut self.login {
            if login.handle(message, &mut self.transport)? {
                self.login = None;
                self.is_logged_in.store(true, Relaxed);
                self.transport.allow_rekeying();
            }
            return Ok(());
        }
        let mut fields = Fields(message);
        match fields.byte()? {
            // To be ignored after a success (RFC 4252, section 5.1).
            wire::USERAUTH_REQUEST => {}
            wire::GLOBAL_REQUEST => {
                let _name = fields.string()?;
                let wants_reply = fields.boolean()?;
                if wants_reply {
                    self.transport.send(Message::new(wire::REQUEST_FAILURE));
                }
            }
            wire::CHANNEL_OPEN => self.open(fields)?,
            number @ wire::CHANNEL_WINDOW_ADJUST..=wire::CHANNEL_REQUEST => {
                self.pass_to_channel(number, fields)?;
            }
            _ => self.transport.reject(),
        }
        Ok(())
    }

    fn open(&mut self, mut fields: Fields) -> Result<()> {
        let kind = fields.string()?;
        let peer = fields.uint32()?;
        let window = fields.uint32()?;
        let max_data = fields.uint32()?;
        let refuse = |code, why: &str| {
            Message::new(wire::CHANNEL_OPEN_FAILURE)
                .uint32(peer)
                .uint32(code)
                .string(why)
                .string("")
        };
        let reply = match self.channels.iter().position(Option::is_none) {
            _ if kind != b"session" => refuse(UNKNOWN_CHANNEL_TYPE, "ivk does no forwarding"),
            Some(id) => self.channels[id].insert(Channel::new(peer, window, max_data)).confirm(id),
            None => {
                let why = format!("the limit of {MAX_CHANNELS} sessions is reached");
                refuse(RESOURCE_SHORTAGE, &why)
            }
        };
        self.transport.send(reply);
        Ok(())
    }

    fn pass_to_channel(&mut self, number: u8, mut fields: Fields) -> Result<()> {
        let id = fields.uint32()? as usize;
        let Some(Some(channel)) = self.channels.get_mut(id) else {
            return Err(Reason::ProtocolError.because(format!("channel {id} is not open")));
        };
        channel.handle(number, fields, &mut self.transport, self.shared.tree)?;
        if number == wire::CHANNEL_CLOSE {
            self.channels[id] = None;
        }
        Ok(())
    }
}

fn lost() -> Disconnect {
    Reason::ConnectionLost.because("the connection is lost")
}
