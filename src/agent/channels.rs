//! Connections that travel inside the agent's stream: host calls, prompts and published ports.
//!
//! Either end takes a connection and sends `Open`; the other makes one to the target that this
//! names. Each direction has a window, so one that is not read holds up no other frame.

use super::frames::{Kind, malformed};
use crate::sys::handle::{AsHandle, Handle};
use crate::sys::{lock, socket, stream};
use std::collections::HashMap;
use std::io;
use std::net::Shutdown;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::thread;

const WINDOW: usize = 512 << 10;
const PIECE: usize = 64 << 10;
/// Each has two threads, and the far end is not trusted.
const MAX_CHANNELS: usize = 512;

/// Each numbers its own channels, one evenly and one oddly.
#[derive(Clone, Copy)]
pub enum End {
    Ivk,
    Agent,
}

type SendFrame = Box<dyn Fn(Kind, &[u8]) + Send + Sync>;
type Connect = Box<dyn Fn(u16) -> io::Result<Handle> + Send + Sync>;

/// Takes what has arrived for a channel. Nothing stands for the end.
type Queue = Sender<Vec<u8>>;

pub struct Channels {
    send: SendFrame,
    connect: Connect,
    next_id: AtomicU32,
    open: Mutex<HashMap<u32, (Arc<Channel>, Queue)>>,
}

#[derive(Default)]
struct Channel {
    id: u32,
    state: Mutex<State>,
    has_room: Condvar,
}

#[derive(Default)]
struct State {
    socket: Option<Arc<Handle>>,
    /// What we have sent, and the far end has yet to pass on.
    unacknowledged: usize,
    /// What has arrived, and we have yet to pass on.
    queued: usize,
    /// The far end takes no more.
    is_refused: bool,
}

impl Channels {
    /// `connect` makes a connection that blocks, to the target of an `Open`.
    pub fn new(
        end: End,
        send: impl Fn(Kind, &[u8]) + Send + Sync + 'static,
        connect: impl Fn(u16) -> io::Result<Handle> + Send + Sync + 'static,
    ) -> Arc<Self> {
        Arc::new(Self {
            send: Box::new(send),
            connect: Box::new(connect),
            next_id: AtomicU32::new(end as u32),
            open: Mutex::default(),
        })
    }

    pub fn carries(kind: Kind) -> bool {
        matches!(kind, Kind::Open | Kind::Data | Kind::Taken | Kind::Refuse)
    }

    /// Joins a connection that blocks to the far end's target. Past the limit it is closed.
    pub fn open(self: &Arc<Self>, target: u16, socket: Handle) {
        let id = self.next_id.fetch_add(2, Ordering::Relaxed);
        self.start(id, move |channels| {
            channels.tell(Kind::Open, id, &target.to_le_bytes());
            Ok(socket)
        });
    }

    /// Takes a frame that it [`Self::carries`]. Those of a channel that has gone are dropped.
    pub fn receive(self: &Arc<Self>, kind: Kind, payload: &[u8]) -> io::Result<()> {
        let (id, rest) = payload.split_first_chunk().ok_or_else(malformed)?;
        let id = u32::from_le_bytes(*id);
        if kind == Kind::Open {
            let target = u16::from_le_bytes(rest.try_into().map_err(|_| malformed())?);
            if !self.start(id, move |channels| (channels.connect)(target)) {
                self.turn_away(id);
            }
            return Ok(());
        }
        let Some((channel, queue)) = lock(&self.open).get(&id).cloned() else { return Ok(()) };
        let mut state = lock(&channel.state);
        match kind {
            Kind::Data if state.queued + rest.len().max(1) > WINDOW + 1 => return Err(malformed()),
            Kind::Data => {
                state.queued += rest.len().max(1);
                let _ = queue.send(rest.into());
            }
            Kind::Taken => {
                let count = u32::from_le_bytes(rest.try_into().map_err(|_| malformed())?);
                state.unacknowledged = state.unacknowledged.saturating_sub(count as usize);
            }
            _ => state.refuse(Shutdown::Read),
        }
        channel.has_room.notify_all();
        Ok(())
    }

    /// For when the stream has ended.
    pub fn close_all(&self) {
        for (_, (channel, _)) in lock(&self.open).drain() {
            lock(&channel.state).refuse(Shutdown::Both);
            channel.has_room.notify_all();
        }
    }

    fn start(
        self: &Arc<Self>,
        id: u32,
        socket: impl FnOnce(&Self) -> io::Result<Handle> + Send + 'static,
    ) -> bool {
        let mut open = lock(&self.open);
        if open.len() >= MAX_CHANNELS || open.contains_key(&id) {
            return false;
        }
        let channel = Arc::new(Channel { id, ..Channel::default() });
        let (queue, queued) = mpsc::channel();
        let entry = (Arc::clone(&channel), queue);
        let channels = Arc::clone(self);
        let serve = move || {
            if socket(&channels).and_then(|it| channels.serve(&channel, it, &queued)).is_err() {
                channels.turn_away(id);
            }
            lock(&channels.open).remove(&id);
        };
        thread::Builder::new().spawn(serve).map(|_| open.insert(id, entry)).is_ok()
    }

    fn serve(
        &self,
        channel: &Channel,
        socket: Handle,
        queued: &Receiver<Vec<u8>>,
    ) -> io::Result<()> {
        let socket = Arc::new(socket);
        lock(&channel.state).socket = Some(Arc::clone(&socket));
        thread::scope(|scope| {
            thread::Builder::new().spawn_scoped(scope, || self.send_from(channel, &socket))?;
            self.deliver(channel, &socket, queued);
            Ok(())
        })
    }

    fn send_from(&self, channel: &Channel, socket: &Handle) {
        let mut buffer = vec![0; PIECE];
        loop {
            let is_full =
                |state: &mut State| state.unacknowledged + PIECE > WINDOW && !state.is_refused;
            let waited = channel.has_room.wait_while(lock(&channel.state), is_full);
            if waited.unwrap_or_else(PoisonError::into_inner).is_refused {
                break;
            }
            let Ok(count @ 1..) = stream::read(socket.as_handle(), &mut buffer) else { break };
            // A client that sends two small packets holds the second back until the first is
            // acknowledged, which the kernel would delay by 40 ms.
            let _ = socket::acknowledge_at_once(socket.as_handle());
            lock(&channel.state).unacknowledged += count;
            self.tell(Kind::Data, channel.id, &buffer[..count]);
        }
        self.tell(Kind::Data, channel.id, &[]);
    }

    fn deliver(&self, channel: &Channel, socket: &Handle, queued: &Receiver<Vec<u8>>) {
        for bytes in queued.iter().take_while(|bytes| !bytes.is_empty()) {
            if super::frames::send_all(socket, &bytes).is_err() {
                self.tell(Kind::Refuse, channel.id, &[]);
                return;
            }
            lock(&channel.state).queued -= bytes.len();
            self.tell(Kind::Taken, channel.id, &(bytes.len() as u32).to_le_bytes());
        }
        let _ = socket::shutdown(socket.as_handle(), Shutdown::Write);
    }

    fn turn_away(&self, id: u32) {
        self.tell(Kind::Refuse, id, &[]);
        self.tell(Kind::Data, id, &[]);
    }

    fn tell(&self, kind: Kind, id: u32, rest: &[u8]) {
        (self.send)(kind, &[&id.to_le_bytes(), rest].concat());
    }
}

impl State {
    /// Wakes the thread that reads the socket.
    fn refuse(&mut self, how: Shutdown) {
        self.is_refused = true;
        if let Some(socket) = &self.socket {
            let _ = socket::shutdown(socket.as_handle(), how);
        }
    }
}
