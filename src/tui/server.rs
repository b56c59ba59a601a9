//! The prompt server: takes a script's prompts over HTTP and queues them for the terminal's owner.
//!
//! Each connection has a thread, which reads its request and then sleeps until the answer. Only
//! the thread that calls `next_prompt` touches the terminal, so prompts come one at a time, and
//! the server needs no signal handler and no lock on the screen.

use crate::sys::handle::{AsHandle, HandleRef};
use crate::sys::socket;
use crate::sys::socket::LocalListener;
use crate::sys::stream;
use crate::sys::{Flag, SetOnDrop};
use std::collections::VecDeque;
use std::io::{self, BufWriter, PipeReader, PipeWriter, Read, Write};
use std::net::{Ipv4Addr, Shutdown, TcpListener, TcpStream};
use std::sync::{Arc, Mutex, Weak, mpsc};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use super::Palette;
use super::connection::{self, Origin, Reply};
use super::protocol::Answer;
use super::render::Printable;
use super::screen::{RawLines, fresh_line};
use super::session::Session;
use super::widgets::Widget;
use crate::error::{Context, Result};
use crate::sys::relay::Sink;
use crate::sys::terminal::Size;
use crate::sys::{lock, temp, wait};

/// Connections that have not shown the token. One more closes the oldest, so that clients which
/// stall cannot keep another out.
const MAX_STRANGERS: usize = 256;

/// Requests with the token that are being read or wait for the terminal. Each holds its body.
pub(super) const MAX_REQUESTS: usize = 64;

/// Dropping it closes its sockets and turns away the prompts that wait.
pub struct PromptServer {
    url: String,
    palette: Palette,
    shared: Arc<Shared>,
    /// Dropped to stop the threads that accept.
    running: Option<SetOnDrop>,
    acceptors: Vec<JoinHandle<()>>,
}

pub(super) struct Shared {
    pub token: String,
    /// `None` once the server has stopped.
    queue: Mutex<Option<VecDeque<Queued>>>,
    /// Holds a byte for each entry of the queue.
    bell: (PipeReader, PipeWriter),
    stopped: Flag,
    strangers: Mutex<VecDeque<Weak<TcpStream>>>,
    /// Each request with the token holds a clone, so the count is theirs plus one.
    requests: Mutex<Arc<()>>,
}

/// What a request wants of the terminal.
pub(super) enum Task {
    Ask(Box<dyn Widget>),
    /// Print this, and give that answer.
    Print(Box<dyn Printable + Send>, Answer),
}

struct Queued {
    task: Task,
    caller: Caller,
}

/// A client that waits. It gets `reply` when this is dropped.
struct Caller {
    socket: Arc<TcpStream>,
    sender: mpsc::Sender<Reply>,
    reply: Reply,
}

impl PromptServer {
    /// Listens on a free port of the loopback address.
    pub fn start(palette: Palette) -> Result<Self> {
        let start = || {
            let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
            let (stopped, running) = Flag::guarded()?;
            let shared = Arc::new(Shared {
                token: temp::random_hex::<32>()?,
                queue: Mutex::new(Some(VecDeque::new())),
                bell: io::pipe()?,
                stopped,
                strangers: Mutex::default(),
                requests: Mutex::default(),
            });
            let url = format!("http://{}", listener.local_addr()?);
            let mut server =
                Self { url, palette, shared, running: Some(running), acceptors: Vec::new() };
            server.accept_on(listener, Origin::Host).map(|()| server)
        };
        start().context(|| "cannot start the prompt server")
    }

    /// Serves this socket too, for a script in a container.
    pub fn also_listen(&mut self, listener: LocalListener) -> Result<()> {
        self.accept_on(listener, Origin::Container)
            .context(|| "cannot serve prompts to the container")
    }

    pub fn url(&self) -> &str {
        &self.url
    }

    pub fn token(&self) -> &str {
        &self.shared.token
    }

    /// Opens the prompt that has waited longest, on a terminal that is already raw. A request that
    /// only prints is served here and gives `None`.
    pub fn next_prompt<'a>(
        &self,
        keyboard: HandleRef<'a>,
        screen: HandleRef<'a>,
    ) -> Option<OpenPrompt<'a>> {
        let Queued { task, caller } = lock(&self.shared.queue).as_mut()?.pop_front()?;
        (&self.shared.bell.0).read_exact(&mut [0]).ok()?;
        match task {
            _ if caller.has_left() => caller.tell(Reply::Abandoned),
            Task::Print(content, answer) => {
                let printed = print(&*content, screen, self.palette).context(|| "cannot print");
                caller.tell(Reply::Outcome(printed.map(|()| answer)));
            }
            Task::Ask(widget) => {
                let session = Session::new(widget, keyboard, screen, self.palette);
                return Some(OpenPrompt { session, caller });
            }
        }
        None
    }

    fn accept_on(
        &mut self,
        listener: impl socket::Listener + Send + 'static,
        origin: Origin,
    ) -> io::Result<()> {
        stream::never_block(listener.as_handle())?;
        let shared = Arc::clone(&self.shared);
        self.acceptors
            .push(thread::Builder::new().spawn(move || shared.accept(&listener, origin))?);
        Ok(())
    }
}

/// Readable while a prompt waits.
impl AsHandle for PromptServer {
    fn as_handle(&self) -> HandleRef<'_> {
        self.shared.bell.0.as_handle()
    }
}

impl Drop for PromptServer {
    fn drop(&mut self) {
        self.running = None;
        for acceptor in self.acceptors.drain(..) {
            let _ = acceptor.join();
        }
        *lock(&self.shared.queue) = None;
        lock(&self.shared.strangers).iter().for_each(close);
    }
}

fn print(content: &dyn Printable, screen: HandleRef, palette: Palette) -> io::Result<()> {
    let columns = Size::of(screen).columns.into();
    let mut out = RawLines(BufWriter::new(Sink::new(&screen)));
    out.write_all(fresh_line(columns).as_bytes())?;
    content.print(&mut out, columns, palette)?;
    out.flush()
}

fn close(socket: &Weak<TcpStream>) {
    socket.upgrade().map(|socket| socket.shutdown(Shutdown::Both));
}

impl Shared {
    fn accept(self: Arc<Self>, listener: &impl socket::Listener, origin: Origin) {
        while let Ok(Some(1)) =
            wait::readable(&[self.stopped.as_handle(), listener.as_handle()], None)
        {
            let Ok(socket) = listener.next_connection() else {
                // Perhaps out of descriptors, which the oldest stranger can give back.
                lock(&self.strangers).pop_front().inspect(close);
                let _ = wait::readable(
                    &[self.stopped.as_handle()],
                    Some(Instant::now() + Duration::from_millis(10)),
                );
                continue;
            };
            // The calls that we make on it mean the same for a unix socket.
            let socket = Arc::new(TcpStream::from(socket));
            let mut strangers = lock(&self.strangers);
            strangers.retain(|stranger| stranger.strong_count() > 0);
            strangers.push_back(Arc::downgrade(&socket));
            if strangers.len() > MAX_STRANGERS {
                strangers.pop_front().inspect(close);
            }
            let shared = Arc::clone(&self);
            let _ =
                thread::Builder::new().spawn(move || connection::serve(&socket, origin, &shared));
        }
    }

    /// Notes that this connection has shown the token, and gives it a place among the requests
    /// for as long as it holds the result. At the limit it stays a stranger.
    pub fn admit(&self, socket: &Arc<TcpStream>) -> Option<Arc<()>> {
        let place = {
            let requests = lock(&self.requests);
            (Arc::strong_count(&requests) <= MAX_REQUESTS).then(|| Arc::clone(&requests))?
        };
        lock(&self.strangers).retain(|stranger| stranger.as_ptr() != Arc::as_ptr(socket));
        Some(place)
    }

    /// Queues a task and waits, without a deadline, for what comes of it.
    pub fn submit(&self, task: Task, socket: &Arc<TcpStream>) -> Reply {
        let (sender, replied) = mpsc::channel();
        let caller = Caller { socket: Arc::clone(socket), sender, reply: Reply::ShuttingDown };
        match lock(&self.queue).as_mut() {
            Some(queue) => queue.push_back(Queued { task, caller }),
            None => return Reply::ShuttingDown,
        }
        let _ = (&self.bell.1).write_all(&[0]);
        replied.recv().unwrap_or(Reply::ShuttingDown)
    }
}

impl Caller {
    /// Discards anything that the client has sent after its request.
    fn has_left(&self) -> bool {
        let received = socket::receive_now(self.socket.as_handle(), &mut Vec::with_capacity(512));
        !matches!(received.map_err(|error| error.kind()), Ok(1..) | Err(io::ErrorKind::WouldBlock))
    }

    fn tell(mut self, reply: Reply) {
        self.reply = reply;
    }
}

impl Drop for Caller {
    fn drop(&mut self) {
        let _ = self.sender.send(std::mem::replace(&mut self.reply, Reply::ShuttingDown));
    }
}

/// A prompt on the terminal. Dropping it erases it, and only then replies, so that what the
/// script prints next cannot be erased with it.
pub struct OpenPrompt<'a> {
    session: Session<'a>,
    caller: Caller,
}

impl OpenPrompt<'_> {
    /// Runs the prompt until it is over (true) or one of `wake` is readable (false). Running it
    /// again takes it up where it was, at the window's present size.
    pub fn run(&mut self, wake: &[HandleRef]) -> Result<bool> {
        let watched = [wake, &[self.caller.socket.as_handle()]].concat();
        self.caller.reply = loop {
            match self.session.run(&watched).transpose() {
                Some(outcome) => break Reply::Outcome(outcome),
                None if self.caller.has_left() => break Reply::Abandoned,
                None if matches!(wait::readable(wake, Some(Instant::now())), Ok(None)) => {}
                None => return Ok(false),
            }
        };
        Ok(true)
    }

    /// Whether the user ended the prompt with Ctrl-\, and so wants the command ended too.
    pub fn is_force_quit(&self) -> bool {
        matches!(self.caller.reply, Reply::Outcome(Ok(Answer::ForceQuit)))
    }
}
