//! One request and its response, for `curl` and `wget`.
//!
//! A thread of its own does all that can block on the network, name lookups included, while the
//! utility waits where a signal can reach it.

use super::destination::Destination;
use super::progress::Progress;
use crate::shell::utility::{Caller, Stop};
use crate::sys::handle::AsHandle;
use crate::sys::lock;
use crate::sys::socket::LocalStream;
use crate::sys::wait::Source;
use crate::utilities::archive::compression::{Decoder, Format, peek};
use crate::utilities::fs::pump;
use crate::utilities::{Job, Result};
use crate::web::{self, Client, Event, Head, Request};
use std::collections::VecDeque;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::rc::Rc;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

/// How much of a body may wait to be written.
const MAX_WAITING: usize = 512 << 10;
/// How long a part of a response may wait for more. Waking the utility for each TLS record would
/// cost more than decrypting it.
const GATHERING: Duration = Duration::from_millis(2);

/// Why a transfer failed, in the kinds that have statuses of their own.
#[derive(Clone, Copy, PartialEq)]
pub enum Cause {
    Web(web::Cause),
    /// The response has this status.
    Status(u16),
    Encoding,
    Resume,
    Write,
}

pub struct Failure {
    pub cause: Cause,
    pub message: String,
}

/// The outer error ends the utility. The inner one is this transfer's.
pub type Outcome<T> = Result<std::result::Result<T, Failure>>;

enum Message {
    /// Lines for `curl -v`.
    Trace(Vec<u8>),
    Sent,
    /// With its status.
    HeadText(u16, Vec<u8>),
    Head(Head),
    Data(Vec<u8>),
    /// With the length of the body as it was sent.
    End(u64),
    Failed(Failure),
}

#[derive(Clone, Copy, Default)]
pub struct Wishes {
    pub traces: bool,
    /// Undoes the `Content-Encoding`.
    pub decodes: bool,
}

/// What one transfer leaves to the next: its connections and its thread.
pub struct Session {
    client: Client,
    idle: Option<Rc<Fetcher>>,
}

/// The utility's end of a thread, which ends when this has been dropped.
struct Fetcher {
    mailbox: Arc<Mailbox>,
    /// Holds a byte while the mailbox has messages that must not wait. A byte the other way
    /// announces an order.
    bell: LocalStream,
}

pub struct Transfer<'a> {
    shell: &'a dyn Caller,
    client: Client,
    fetcher: Rc<Fetcher>,
    is_gathering: bool,
    taken: VecDeque<Message>,
    has_ended: bool,
    has_sent: bool,
    /// The head of each response on the way, as the server wrote it.
    pub heads: Vec<u8>,
    pub last_status: u16,
    pub received: u64,
}

/// Data that arrives while the utility is writing is gathered into one piece.
#[derive(Default)]
struct Mailbox {
    state: Mutex<Waiting>,
    has_room: Condvar,
}

#[derive(Default)]
struct Waiting {
    order: Option<(Client, Request, Wishes)>,
    messages: VecDeque<Message>,
    is_abandoned: bool,
    has_rung: bool,
    /// The utility will soon look of its own accord.
    is_gathering: bool,
}

/// The thread's end of the mailbox.
struct Sender {
    mailbox: Arc<Mailbox>,
    ringer: LocalStream,
}

impl Session {
    pub fn new(client: Client) -> Self {
        Self { client, idle: None }
    }
}

impl Fetcher {
    fn start() -> io::Result<Rc<Self>> {
        let mailbox = Arc::<Mailbox>::default();
        let (bell, ringer) = LocalStream::pair()?;
        let sender = Sender { mailbox: mailbox.clone(), ringer };
        std::thread::Builder::new().spawn(move || sender.serve())?;
        Ok(Rc::new(Self { mailbox, bell }))
    }
}

impl<'a> Transfer<'a> {
    pub fn start(
        job: &mut Job<'a>,
        session: &mut Session,
        request: Request,
        wishes: Wishes,
    ) -> Result<Self> {
        job.out.flush()?;
        let fetcher = session.idle.take().map_or_else(Fetcher::start, Ok)?;
        let order = Some((session.client.clone(), request, wishes));
        *lock(&fetcher.mailbox.state) = Waiting { order, is_gathering: true, ..Waiting::default() };
        (&fetcher.bell).write_all(&[0])?;
        Ok(Self {
            shell: job.shell,
            client: session.client.clone(),
            fetcher,
            is_gathering: true,
            taken: VecDeque::new(),
            has_ended: false,
            has_sent: false,
            heads: Vec::new(),
            last_status: 0,
            received: 0,
        })
    }

    /// Waits for the head of the last response.
    pub fn head(&mut self, job: &mut Job<'_>) -> Outcome<Head> {
        loop {
            match self.next()? {
                Message::Trace(lines) => job.stderr.write_all(&lines)?,
                Message::Sent => self.has_sent = true,
                Message::HeadText(status, text) => {
                    self.last_status = status;
                    self.heads.extend(text);
                }
                Message::Head(head) => return Ok(Ok(head)),
                Message::Failed(failure) => return Ok(Err(failure)),
                Message::Data(_) | Message::End(_) => unreachable!("the head comes first"),
            }
        }
    }

    /// Writes the body, less its first `skip` bytes.
    pub fn save(
        &mut self,
        job: &mut Job<'a>,
        to: &mut Destination<'a>,
        mut skip: u64,
        mut progress: Progress,
    ) -> Outcome<()> {
        let outcome = loop {
            match self.next()? {
                Message::Data(bytes) => {
                    let skipped = skip.min(bytes.len() as u64);
                    skip -= skipped;
                    if let Err(failure) = to.write(job, &bytes[skipped as usize..])? {
                        break Err(failure);
                    }
                    self.received += bytes.len() as u64;
                    progress.update(job, self.received);
                }
                Message::Failed(failure) => break Err(failure),
                Message::End(_) if skip > 0 => {
                    break Err(Failure::new(Cause::Resume, "the document has become shorter"));
                }
                Message::End(length) => {
                    self.received = length;
                    break Ok(());
                }
                _ => unreachable!("only data follows the head"),
            }
        };
        progress.finish(job, self.received);
        Ok(outcome)
    }

    /// The host's program knows more protocols, proxies, certificates and broken servers. It may
    /// try in our place if the request has had no effect.
    pub fn defer_on(&self, job: &Job<'_>, failure: &Failure, request: &Request) -> Result {
        use web::Cause::{Certificate, Malformed, Roots, Tls, Unsupported};
        let is_beyond_us = matches!(
            failure.cause,
            Cause::Web(Tls | Certificate | Roots | Malformed | Unsupported)
        );
        if is_beyond_us && (request.is_safe() || !self.has_sent) && job.can_defer_to_host() {
            return Err(Stop::Unsupported(failure.message.clone()));
        }
        Ok(())
    }

    /// Stops the thread if it is still at work, and then gives the session new connections.
    pub fn end(self, session: &mut Session) {
        match self.has_ended {
            true => session.idle = Some(self.fetcher.clone()),
            false => session.client.renew(),
        }
    }

    fn next(&mut self) -> io::Result<Message> {
        loop {
            if let Some(message) = self.taken.pop_front() {
                self.has_ended |= matches!(message, Message::End(_) | Message::Failed(_));
                return Ok(message);
            }
            let deadline = self.is_gathering.then(|| Instant::now() + GATHERING);
            self.shell.wait(&[Source::readable(self.fetcher.bell.as_handle())], deadline)?;
            let mut waiting = lock(&self.fetcher.mailbox.state);
            std::mem::swap(&mut self.taken, &mut waiting.messages);
            self.is_gathering = matches!(self.taken.back(), Some(Message::Data(_)));
            waiting.is_gathering = self.is_gathering;
            let has_rung = std::mem::take(&mut waiting.has_rung);
            drop(waiting);
            if has_rung {
                (&self.fetcher.bell).read_exact(&mut [0])?;
            }
            self.fetcher.mailbox.has_room.notify_one();
        }
    }
}

impl Drop for Transfer<'_> {
    fn drop(&mut self) {
        if !self.has_ended {
            lock(&self.fetcher.mailbox.state).is_abandoned = true;
            self.fetcher.mailbox.has_room.notify_one();
            self.client.abort();
        }
    }
}

impl Sender {
    fn serve(mut self) {
        while self.ringer.read_exact(&mut [0]).is_ok() {
            let order = lock(&self.mailbox.state).order.take();
            let Some((client, request, wishes)) = order else { return };
            let last = self.fetch(&client, request, wishes);
            self.post(last.map_or_else(Message::Failed, Message::End));
        }
    }

    fn fetch(
        &mut self,
        client: &Client,
        request: Request,
        wishes: Wishes,
    ) -> std::result::Result<u64, Failure> {
        let sent = client.send_observed(request, &mut |event| {
            if wishes.traces {
                self.post(Message::Trace(trace(&event)));
            }
            match event {
                Event::Sent(_) => self.post(Message::Sent),
                Event::Received(status, text) => self.post(Message::HeadText(status, text.into())),
                Event::Connected(_) | Event::Reused(_) => {}
            }
        });
        let web::Response { head, body } = sent?;
        let codings: Vec<_> =
            head.headers.items("Content-Encoding").map(str::to_ascii_lowercase).collect();
        self.post(Message::Head(head));
        let mut wire = Wire { body, failure: None };
        let copied = decoded(&mut wire, if wishes.decodes { &codings } else { &[] })
            .and_then(|mut content| pump(&mut content, self));
        // The end of the content may come before that of the body, which frees the connection.
        let copied = copied.and_then(|()| pump(&mut wire, &mut io::sink()));
        match (wire.failure, copied) {
            (Some(error), _) => Err(error.into()),
            (None, Err(error)) => {
                Err(Failure::new(Cause::Encoding, format!("cannot decode the body: {error}")))
            }
            (None, Ok(())) => Ok(wire.body.received),
        }
    }

    fn post(&mut self, message: Message) {
        let mut waiting = lock(&self.mailbox.state);
        waiting.messages.push_back(message);
        ring_if_urgent(waiting, &self.ringer);
    }
}

fn ring_if_urgent(mut waiting: MutexGuard<'_, Waiting>, mut ringer: &LocalStream) {
    let is_urgent = match waiting.messages.back() {
        Some(Message::Sent | Message::HeadText(..)) => false,
        Some(Message::Head(_)) => !waiting.is_gathering,
        Some(Message::Data(data)) => !waiting.is_gathering || data.len() >= MAX_WAITING / 2,
        _ => true,
    };
    if is_urgent && !std::mem::replace(&mut waiting.has_rung, true) {
        drop(waiting);
        // If nobody listens any more, the next write of data says so.
        let _ = ringer.write_all(&[0]);
    }
}

impl Write for Sender {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let is_full = |waiting: &mut Waiting| {
            !waiting.is_abandoned
                && matches!(waiting.messages.back(), Some(Message::Data(data)) if data.len() >= MAX_WAITING)
        };
        let waited = self.mailbox.has_room.wait_while(lock(&self.mailbox.state), is_full);
        let mut waiting = waited.unwrap_or_else(PoisonError::into_inner);
        if waiting.is_abandoned {
            return Err(io::ErrorKind::BrokenPipe.into());
        } else if let Some(Message::Data(data)) = waiting.messages.back_mut() {
            data.reserve(MAX_WAITING - data.len());
            data.extend_from_slice(bytes);
        } else {
            waiting.messages.push_back(Message::Data(bytes.into()));
        }
        ring_if_urgent(waiting, &self.ringer);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// A body that remembers its own failure, which a decoder above it would pass on as its own.
struct Wire {
    body: web::Body,
    failure: Option<web::Error>,
}

impl BufRead for Wire {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        let filled = self.body.fill_buf();
        filled.inspect_err(|error| {
            self.failure = Some(web::Error::of_io(error, web::Cause::Truncated))
        })
    }

    fn consume(&mut self, count: usize) {
        self.body.consume(count);
    }
}

impl Read for Wire {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.fill_buf()?.read(buffer)?;
        self.consume(count);
        Ok(count)
    }
}

fn decoded<'w>(wire: &'w mut Wire, codings: &[String]) -> io::Result<Box<dyn BufRead + 'w>> {
    const MAX_CODINGS: usize = 5;
    if codings.len() > MAX_CODINGS {
        return Err(io::Error::other("it has too many encodings"));
    }
    let mut content: Box<dyn BufRead> = Box::new(wire);
    for coding in
        codings.iter().rev().filter(|coding| !matches!(&coding[..], "" | "identity" | "none"))
    {
        let (start, input) = peek(content, 2)?;
        let decoder: Box<dyn Read> = match (&coding[..], &start[..]) {
            (_, []) => Box::new(input),
            ("gzip" | "x-gzip", _) => Box::new(Decoder::new(Format::Gzip, input)?),
            ("zstd", _) => Box::new(Decoder::new(Format::Zstd, input)?),
            ("deflate", &[first, second])
                if first & 15 == 8 && u16::from_be_bytes([first, second]) % 31 == 0 =>
            {
                Box::new(flate2::bufread::ZlibDecoder::new(input))
            }
            // Some servers leave out zlib's header.
            ("deflate", _) => Box::new(flate2::bufread::DeflateDecoder::new(input)),
            (other, _) => return Err(io::Error::other(format!("unknown encoding {other:?}"))),
        };
        content = Box::new(BufReader::with_capacity(64 << 10, decoder));
    }
    Ok(content)
}

fn trace(event: &Event<'_>) -> Vec<u8> {
    let marked = |mark: &[u8], text: &[u8]| {
        text.split_inclusive(|&byte| byte == b'\n').flat_map(|line| [mark, line].concat()).collect()
    };
    match event {
        Event::Connected(url) => format!("* Connected to {} port {}\n", url.host, url.port).into(),
        Event::Reused(url) => {
            format!("* Re-using existing connection with host {}\n", url.host).into()
        }
        Event::Sent(text) => marked(b"> ", text),
        Event::Received(_, text) => marked(b"< ", text),
    }
}

impl Failure {
    pub fn new(cause: Cause, message: impl Into<String>) -> Self {
        Self { cause, message: message.into() }
    }
}

impl From<web::Error> for Failure {
    fn from(error: web::Error) -> Self {
        Self::new(Cause::Web(error.cause), error.message)
    }
}
