//! The frames between ivk and the helper that runs a script in a container.
//!
//! A frame is a byte for its kind, a little-endian length of four bytes, and that many bytes. Any
//! byte stream can carry them: a shared socket, or the engine's attach or exec.
//!
//! The helper opens with `Hello` and waits for a `Request`, so a connection that ends sooner
//! has provably run nothing. The helper takes the end of the connection as the end of ivk. It
//! never stops reading, so a signal cannot be stuck behind input that the script leaves unread:
//! ivk sends at most `WINDOW` bytes of input beyond what `Consumed` has acknowledged.

use crate::sys::handle::AsHandle;
use crate::sys::lock;
use crate::sys::relay::Sink;
pub use crate::sys::relay::send_all;
use crate::sys::socket::LocalStream;
use crate::sys::stream;
use std::io::{self, Write};
use std::sync::{Arc, Mutex};

pub const WINDOW: usize = 1 << 20;

/// The most that one frame carries of a stream.
pub const CHUNK: usize = 128 << 10;

/// The most in any frame, and so in a script with its arguments and variables.
pub const MAX_PAYLOAD: usize = 64 << 20;

const HEADER: usize = 5;

/// Most runs are a few small frames, which should not cost a large allocation.
const FIRST_ROOM: usize = 4096;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// From the helper: a `message::Hello`.
    Hello,
    Stdout,
    Stderr,
    /// How many bytes of input have gone into the script's pipe.
    Consumed,
    /// How the script ended. Only `files` may follow.
    Exit,
    /// Why the script was not started. Nothing follows.
    Failed,
    /// From ivk: a `message::Request`.
    Request,
    /// A `message::Streams`. The script starts now.
    Start,
    /// Empty at the end of input.
    Stdin,
    /// A signal's number.
    Signal,
    /// The terminal's new size.
    Resize,
    /// `Stdout` or `Stderr`, which nobody reads any more.
    Close,
    /// Asks for what the script has written so far. The helper repeats it after that output.
    Flush,
    /// Before the request: a list of paths. The helper answers with a `message::Found` for each.
    LookUp,
    /// Stops the script until it gets CONT. The helper repeats it when that is done.
    Suspend,
    /// Before `Exit`: how many of the `Consumed` bytes the script has left in its pipe.
    Unread,
    /// Either way, as `channels` tells. Each begins with the channel's number.
    Open,
    Data,
    Taken,
    Refuse,
    /// Before the request or after `Exit`, as `files` tells.
    List,
    Put,
    Get,
    Entry,
    Content,
    Done,
    /// Asks to be told when the script has read all input so far, which is at most a page. The
    /// helper repeats it then.
    Drained,
}

impl Kind {
    pub fn from_byte(byte: u8) -> Option<Self> {
        use Kind::*;
        let from_helper = [Hello, Stdout, Stderr, Consumed, Unread, Exit, Failed];
        let from_ivk = [Request, Start, Stdin, Signal, Resize, Close, Flush, LookUp, Suspend];
        let either_way = [Open, Data, Taken, Refuse, List, Put, Get, Entry, Content, Done, Drained];
        from_helper.into_iter().chain(from_ivk).chain(either_way).find(|&kind| kind as u8 == byte)
    }
}

pub fn malformed() -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, "malformed message")
}

fn header(kind: Kind, length: usize) -> [u8; HEADER] {
    let [a, b, c, d] = (length as u32).to_le_bytes();
    [kind as u8, a, b, c, d]
}

pub fn append_frame(out: &mut Vec<u8>, kind: Kind, payload: &[u8]) {
    out.extend(header(kind, payload.len()));
    out.extend_from_slice(payload);
}

pub fn frame(kind: Kind, payload: &[u8]) -> Vec<u8> {
    [&header(kind, payload.len()), payload].concat()
}

/// Reads onto the end of `buffer`, without clearing the room first. `None` at the end.
pub fn read_more(from: impl AsHandle, buffer: &mut Vec<u8>) -> io::Result<Option<usize>> {
    match stream::read_more(from.as_handle(), buffer) {
        Ok(0) => Ok(None),
        Err(error) if stream::is_hang_up(&error) => Ok(None),
        Err(error) if error.kind() == io::ErrorKind::WouldBlock => Ok(Some(0)),
        count => Ok(Some(count?)),
    }
}

/// Gathers bytes into whole frames.
#[derive(Default)]
pub struct Inbox {
    bytes: Vec<u8>,
    taken: usize,
}

impl Inbox {
    /// Reads once. False at the end of the stream.
    pub fn fill(&mut self, from: impl AsHandle) -> io::Result<bool> {
        self.bytes.drain(..std::mem::take(&mut self.taken));
        let was_full = self.bytes.len() > self.bytes.capacity() / 2;
        self.bytes.reserve(if was_full { CHUNK } else { FIRST_ROOM });
        Ok(read_more(from, &mut self.bytes)?.is_some())
    }

    /// The next frame, if all of it has arrived.
    pub fn take(&mut self) -> io::Result<Option<(Kind, &[u8])>> {
        let Some((kind, length)) = self.ready()? else { return Ok(None) };
        self.taken += HEADER + length;
        Ok(Some((kind, &self.bytes[self.taken - length..self.taken])))
    }

    /// Waits for the next frame on a descriptor that blocks. `None` at the end of the stream.
    pub fn receive(&mut self, from: impl AsHandle) -> io::Result<Option<(Kind, &[u8])>> {
        while self.ready()?.is_none() {
            if !self.fill(from.as_handle())? {
                return Ok(None);
            }
        }
        self.take()
    }

    /// As `receive`, where only one kind of frame can come next.
    pub fn expect(&mut self, from: impl AsHandle, expected: Kind) -> io::Result<&[u8]> {
        match self.receive(from)? {
            Some((kind, payload)) if kind == expected => Ok(payload),
            Some(_) => Err(malformed()),
            None => Err(io::ErrorKind::UnexpectedEof.into()),
        }
    }

    fn ready(&self) -> io::Result<Option<(Kind, usize)>> {
        let [kind, a, b, c, d, ref rest @ ..] = self.bytes[self.taken..] else { return Ok(None) };
        let length = u32::from_le_bytes([a, b, c, d]) as usize;
        let kind = Kind::from_byte(kind).filter(|_| length <= MAX_PAYLOAD).ok_or_else(malformed)?;
        Ok((rest.len() >= length).then_some((kind, length)))
    }
}

/// Frames that wait for room in a descriptor that does not block.
#[derive(Default)]
pub struct Outbox {
    bytes: Vec<u8>,
    sent: usize,
}

impl Outbox {
    pub fn is_empty(&self) -> bool {
        self.bytes.is_empty()
    }

    pub fn push(&mut self, kind: Kind, payload: &[u8]) {
        append_frame(&mut self.bytes, kind, payload);
    }

    /// Makes one frame of what is ready in `from`, and gives its length. `None` at the end.
    pub fn push_from(&mut self, kind: Kind, from: impl AsHandle) -> io::Result<Option<usize>> {
        let start = self.bytes.len();
        self.bytes.reserve(FIRST_ROOM);
        self.bytes.extend(header(kind, 0));
        let count = read_more(from, &mut self.bytes);
        if self.bytes.len() == self.bytes.capacity() && self.bytes.len() < CHUNK {
            self.bytes.reserve(CHUNK);
        }
        match count {
            Ok(Some(length @ 1..)) => {
                self.bytes[start..][..HEADER].copy_from_slice(&header(kind, length));
            }
            _ => self.bytes.truncate(start),
        }
        count
    }

    /// Sends what fits now.
    pub fn send_some(&mut self, to: impl AsHandle) -> io::Result<()> {
        match stream::write(to.as_handle(), &self.bytes[self.sent..]) {
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => {}
            count => self.sent += count?,
        }
        if self.sent == self.bytes.len() {
            self.clear();
        }
        Ok(())
    }

    pub fn send_all(&mut self, to: impl AsHandle) -> io::Result<()> {
        let sent = Sink::new(&to).write_all(&self.bytes[self.sent..]);
        self.clear();
        sent
    }

    fn clear(&mut self) {
        self.bytes.clear();
        self.sent = 0;
    }
}

/// One end of a connection, on which any thread may send.
#[derive(Clone)]
pub struct Link(Arc<(LocalStream, Mutex<()>)>);

impl Link {
    pub fn new(socket: LocalStream) -> Self {
        Self(Arc::new((socket, Mutex::new(()))))
    }

    pub fn socket(&self) -> &LocalStream {
        &self.0.0
    }

    /// A failure needs no handling here: whoever reads this end finds the connection gone.
    pub fn send(&self, kind: Kind, payload: &[u8]) {
        let _ = self.send_frames(&frame(kind, payload));
    }

    /// Takes whole frames.
    pub fn send_frames(&self, frames: &[u8]) -> io::Result<()> {
        let _turn = lock(&self.0.1);
        send_all(self.socket(), frames)
            .map_err(|_| io::Error::other("the connection to the container was lost"))
    }

    /// Ends the connection for every holder, and wakes those that wait on it.
    pub fn hang_up(&self) {
        let _ = self.socket().shutdown(std::net::Shutdown::Both);
    }
}
