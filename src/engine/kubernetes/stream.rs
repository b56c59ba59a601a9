//! The stdin and stdout of a process in a pod, offered as one local socket.
//!
//! Each WebSocket message begins with the number of its channel. The server never pings, and what
//! lies between may cut an idle link, so we do; that is also how a dead link is noticed.

use super::websocket::{self, BINARY, CLOSE, CONTINUATION, PING, PONG};
use crate::engine::client::Reply;
use crate::engine::socket::Socket;
use crate::engine::stream::Connection;
use crate::sys::handle::{AsHandle, HandleRef};
use crate::sys::relay::send_all;
use crate::sys::socket::{self, LocalStream, shutdown};
use crate::sys::{self, lock, wait};
use serde_json::Value;
use std::io::{self, BufRead, ErrorKind, Read, Write};
use std::net::Shutdown;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};
use std::sync::{Arc, Mutex, OnceLock};
use std::thread;
use std::time::{Duration, Instant};

const STDIN: u8 = 0;
const STDOUT: u8 = 1;
const STDERR: u8 = 2;
const STATUS: u8 = 3;

/// What the server reads at once.
const MESSAGE_SIZE: usize = 32 << 10;

const PING_INTERVAL: Duration = Duration::from_secs(15);
/// Counted, and not timed, so that a suspension of ivk is not taken for silence.
const SILENT_INTERVALS: u32 = 4;
const SILENCE: Duration = PING_INTERVAL.saturating_mul(SILENT_INTERVALS);

const MAX_COMPLAINT: usize = 1000;

/// Shutting the socket down closes the process's stdin, and ends the threads behind it.
pub struct PodStream {
    pub socket: LocalStream,
    shared: Arc<Shared>,
}

struct Shared {
    wire: Mutex<Socket<'static>>,
    /// Intervals in which nothing came, and nothing could be sent.
    silent_intervals: AtomicU32,
    has_hung_up: AtomicBool,
    /// The start of the process's stderr.
    complaint: Mutex<Vec<u8>>,
    /// The server's word on the process's end, or how the connection failed before that.
    ending: OnceLock<Result<String, String>>,
}

impl PodStream {
    pub(super) fn open(reply: Reply) -> io::Result<Self> {
        let wire = reply.stream.get_ref().try_clone()?.unbounded();
        let connection = wire.as_handle().try_clone_to_owned()?;
        let mut from = reply.into_stream(Some(SILENCE));
        let (socket, inner) = LocalStream::pair()?;
        let shared = Arc::new(Shared {
            wire: wire.into(),
            silent_intervals: 0.into(),
            has_hung_up: false.into(),
            complaint: Mutex::default(),
            ending: OnceLock::new(),
        });
        let stream = Self { socket, shared: Arc::clone(&shared) };
        let (sender, input) = (Arc::clone(&shared), inner.try_clone()?);
        thread::Builder::new().spawn(move || {
            // After a failure, what has arrived may still say why.
            if sender.send_input(input).is_ok() {
                sender.has_hung_up.store(true, Ordering::SeqCst);
                let _ = shutdown(connection.as_handle(), Shutdown::Both);
            }
        })?;
        thread::Builder::new().spawn(move || {
            if let Err(error) = shared.receive(&mut from, &inner)
                && !shared.has_hung_up.load(Ordering::SeqCst)
            {
                let why = match error.kind() {
                    ErrorKind::UnexpectedEof => "it was closed".into(),
                    _ => sys::describe(&error),
                };
                let _ =
                    shared.ending.set(Err(format!("the connection to the cluster failed: {why}")));
            }
            let _ = shutdown(from.get_ref().get_ref().1.as_handle(), Shutdown::Both);
            inner.shutdown(Shutdown::Both)
        })?;
        Ok(stream)
    }

    /// The same socket, which no longer blocks, with reads and writes that end at a stop.
    pub fn socket_until<'a>(
        &self,
        stop: Option<HandleRef<'a>>,
    ) -> io::Result<impl Read + Write + use<'a>> {
        let mut socket = Socket::carried(self.socket.try_clone()?, Arc::default(), stop)?;
        socket.timeout = Some(2 * SILENCE);
        Ok(socket)
    }

    /// If the stream has ended from the far side: what the process said on stderr, or else how.
    pub fn ending(&self) -> Option<String> {
        let (Ok(how) | Err(how)) = self.shared.ending.get()?;
        let said = String::from_utf8_lossy(&lock(&self.shared.complaint)).into_owned();
        let words =
            if said.trim().is_empty() { how } else { said.trim().trim_start_matches("error: ") };
        Some(words.replace(char::is_control, " "))
    }

    /// How the connection failed, if it has.
    pub fn cut(&self) -> Option<String> {
        self.shared.ending.get()?.clone().err()
    }
}

impl Drop for PodStream {
    fn drop(&mut self) {
        let _ = self.socket.shutdown(Shutdown::Both);
    }
}

impl Shared {
    fn send_input(&self, mut input: LocalStream) -> io::Result<()> {
        let mut message = vec![STDIN; 1 + MESSAGE_SIZE];
        loop {
            let count = match input.read(&mut message[1..]) {
                Ok(count @ 1..) => count,
                Err(error) if error.kind() == ErrorKind::Interrupted => continue,
                _ => return Ok(()),
            };
            lock(&self.wire).write_all(&websocket::frame(BINARY, &message[..=count])?)?;
            self.silent_intervals.store(0, Ordering::Relaxed);
        }
    }

    /// Until the process has ended, or nobody reads its output.
    fn receive(&self, from: &mut Connection, output: &LocalStream) -> io::Result<()> {
        let mut payload = Vec::new();
        let mut channel = None;
        loop {
            self.await_frame(from)?;
            let bytes = match (websocket::read_frame(from, &mut payload)?, &payload[..]) {
                (BINARY, [number, bytes @ ..]) => {
                    channel = Some(*number);
                    bytes
                }
                (CONTINUATION, bytes) => bytes,
                (CLOSE, _) => return Err(ErrorKind::UnexpectedEof.into()),
                (PING, bytes) => {
                    self.send_control(PONG, bytes);
                    continue;
                }
                _ => continue,
            };
            match channel {
                Some(STDOUT) if send_all(output, bytes).is_err() => return Ok(()),
                Some(STDERR) => self.complain(bytes),
                Some(STATUS) if !bytes.is_empty() => {
                    let status: Value = serde_json::from_slice(bytes).unwrap_or_default();
                    let how = status["message"].as_str().unwrap_or("the process has ended");
                    let _ = self.ending.set(Ok(how.into()));
                    return Ok(());
                }
                _ => {}
            }
        }
    }

    fn await_frame(&self, from: &mut Connection) -> io::Result<()> {
        let (early, socket) = from.get_ref().get_ref();
        let has_arrived =
            !from.buffer().is_empty() || early.position() < early.get_ref().len() as u64;
        let interval_end = || Some(Instant::now() + PING_INTERVAL);
        while !has_arrived && wait::readable(&[socket.as_handle()], interval_end())?.is_none() {
            if self.silent_intervals.fetch_add(1, Ordering::Relaxed) + 1 >= SILENT_INTERVALS {
                return Err(io::Error::other(format!("no answer within {} s", SILENCE.as_secs())));
            }
            self.send_control(PING, &[]);
        }
        self.silent_intervals.store(0, Ordering::Relaxed);
        from.fill_buf().map(drop)
    }

    /// Not while input is on its way: to wait for that would hold up the output.
    fn send_control(&self, opcode: u8, payload: &[u8]) {
        if let (Ok(wire), Ok(frame)) = (self.wire.try_lock(), websocket::frame(opcode, payload)) {
            let _ = socket::send(wire.as_handle(), &frame);
        }
    }

    fn complain(&self, words: &[u8]) {
        let mut complaint = lock(&self.complaint);
        complaint.extend(words);
        complaint.truncate(MAX_COMPLAINT);
    }
}
