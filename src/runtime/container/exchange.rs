//! ivk's side of a running script: its input goes out, and its output and exit code come back.

use super::suspension::Suspension;
use crate::agent::frames::{CHUNK, Inbox, Kind, Link, WINDOW, malformed, read_more, send_all};
use crate::agent::message::{Streams, decode_count, decode_exit, encode_size};
use crate::error::{Context, Error, Result};
use crate::sys::fs::Status;
use crate::sys::handle::{AsHandle, Handle, HandleRef};
use crate::sys::lock;
use crate::sys::lookahead::{self, Lookahead};
use crate::sys::process::Exit;
use crate::sys::relay::Sink;
use crate::sys::signal::Signal;
use crate::sys::socket::LocalStream;
use crate::sys::stream::are_same;
use crate::sys::supervise::Supervisor;
use crate::sys::terminal::Size;
use crate::sys::wait::{self, Source};
use std::cell::Cell;
use std::io::{self, Read, Write};
use std::net::Shutdown;
use std::sync::{Arc, Mutex, mpsc};
use std::thread;
use std::time::{Duration, Instant};

/// How long the end of a killed script is waited for.
const KILL_TIMEOUT: Duration = Duration::from_secs(2);

/// Once the container has been silent for this long after a Ctrl-C, another gives it up.
const INTERRUPT_PATIENCE: Duration = Duration::from_secs(2);

/// How often a background job looks whether its terminal has become its own.
const FOREGROUND_CHECK: Duration = Duration::from_millis(200);

/// A pipe takes nothing back. So until a script has read this much of one, its bytes stay there
/// until it has. The rest is read ahead, which saves a round trip for each page.
const READ_AHEAD_AFTER: usize = 16 << 10;

pub struct Exchange {
    link: Link,
    /// Readable if the engine goes, where `link` does not pass through it.
    lifeline: Option<Handle>,
    stdin: Option<Handle>,
    lookahead: Option<Lookahead>,
    /// How many bytes have been sent, and are still in `stdin` too.
    peeked: usize,
    input_has_ended: bool,
    /// stdout and stderr.
    outputs: [Option<Handle>; 2],
    inbox: Inbox,
    /// How much more input may be sent.
    window: usize,
    sent: usize,
    /// Input is left alone until then.
    not_before: Option<Instant>,
    /// As `PreparedCommand::pause`.
    pub pause: Option<LocalStream>,
    is_paused: bool,
    /// Takes the word that Ctrl-Z has stopped the script.
    stopped: Option<mpsc::Sender<()>>,
    /// When a Ctrl-C was sent, if no frame has come since.
    unanswered: Arc<Mutex<Option<Instant>>>,
}

impl Exchange {
    pub fn new(
        link: Link,
        lifeline: Option<HandleRef>,
        stdin: Option<HandleRef>,
        [stdout, stderr]: [HandleRef; 2],
    ) -> Result<Self> {
        let own = |descriptor: Option<HandleRef>| {
            let copy = descriptor.map(|descriptor| descriptor.try_clone_to_owned());
            copy.transpose().context(|| "cannot connect the script's streams")
        };
        Ok(Self {
            link,
            lifeline: own(lifeline)?,
            stdin: own(stdin)?,
            lookahead: stdin.and_then(Lookahead::of),
            peeked: 0,
            input_has_ended: false,
            outputs: [own(Some(stdout))?, own(Some(stderr))?],
            inbox: Inbox::default(),
            window: WINDOW,
            sent: 0,
            not_before: None,
            pause: None,
            is_paused: false,
            stopped: None,
            unanswered: Arc::default(),
        })
    }

    /// Starts the script, on a terminal like `terminal` if there is one, and waits for its end.
    ///
    /// The streams are served by another thread, so that a reader who has stopped reading cannot
    /// hold off a signal or a timeout.
    pub fn supervise(
        mut self,
        supervisor: &mut Supervisor,
        terminal: Option<HandleRef>,
    ) -> Result<Exit> {
        let link = self.link.clone();
        let streams = terminal.map_or_else(|| self.streams(), |it| Streams::Terminal(Size::of(it)));
        link.send(Kind::Start, &streams.encode());
        let (suspension, stopped) = Suspension::cover(&link).unzip();
        self.stopped = stopped;
        let action = || "cannot wait for the container";
        let (over, open_until_then) = LocalStream::pair().context(action)?;
        let (report, outcome) = mpsc::sync_channel(1);
        // For the bridge, the answer to a `Flush` means something else.
        let unanswered = self.pause.is_none().then(|| Arc::clone(&self.unanswered));
        let stderr =
            self.outputs[1].as_ref().and_then(|it| it.as_handle().try_clone_to_owned().ok());
        let is_given_up = Cell::new(false);
        let serve = move || {
            let _open_until_then = open_until_then;
            let _ = report.send(self.run());
        };
        thread::Builder::new().spawn(serve).context(action)?;
        let deliver = |signal: Signal| {
            if let (Signal::INT, Some(unanswered)) = (signal, &unanswered) {
                let since = *lock(unanswered).get_or_insert_with(Instant::now);
                is_given_up.set(since.elapsed() > INTERRUPT_PATIENCE);
                link.send(Kind::Flush, &[]);
            }
            match (signal, terminal) {
                (Signal::WINCH, Some(it)) => link.send(Kind::Resize, &encode_size(Size::of(it))),
                (Signal::WINCH, None) => {}
                _ => link.send(Kind::Signal, &[signal.linux_number()]),
            }
            if signal == Signal::KILL || is_given_up.get() {
                let _ = over.shutdown(Shutdown::Read);
            }
        };
        let mut awaited = vec![over.as_handle()];
        awaited.extend(suspension.as_ref().and_then(Suspension::handle));
        while supervisor.wait(&awaited, &deliver).context(action)? != 0 {
            suspension.as_ref().map(Suspension::serve);
        }
        outcome.recv_timeout(KILL_TIMEOUT).unwrap_or_else(|_| {
            if !is_given_up.get() {
                return Ok(Exit::Signal(Signal::KILL));
            }
            let note =
                b"note: the container does not answer, so the script's end was not awaited\n";
            let _ = stderr.map(|stderr| Sink::new(&stderr).write_all(note));
            Ok(Exit::Signal(Signal::INT))
        })
    }

    fn streams(&self) -> Streams {
        match &self.outputs {
            [Some(out), Some(err)] if are_same(out.as_handle(), err.as_handle()) => Streams::Merged,
            _ => Streams::Apart,
        }
    }

    fn run(mut self) -> Result<Exit> {
        if self.stdin.is_none() {
            self.link.send(Kind::Stdin, &[]);
        }
        loop {
            if let Some(end) = self.step().context(|| "lost the script's container")? {
                return end;
            }
        }
    }

    fn step(&mut self) -> io::Result<Option<Result<Exit>>> {
        self.not_before.take_if(|time| *time <= Instant::now());
        let may_read = self.window > 0
            && self.not_before.is_none()
            && self.peeked == 0
            && !self.is_paused
            && !self.input_has_ended;
        let wanted = [
            Some(self.link.socket().as_handle()),
            self.stdin.as_ref().filter(|_| may_read).map(AsHandle::as_handle),
            self.pause.as_ref().map(AsHandle::as_handle),
            self.lifeline.as_ref().map(AsHandle::as_handle),
        ];
        let [has_frames, has_input, is_asked, is_cut] = ready(wanted, self.not_before)?;
        if is_asked {
            self.pause_or_resume();
        } else if has_input {
            self.send_input();
        }
        match has_frames {
            true if self.inbox.fill(self.link.socket())? => self.take_frames(),
            true => Err(io::Error::other("it or its engine was stopped before the script ended")),
            false if is_cut => Err(io::Error::other("the engine closed the connection")),
            false => Ok(None),
        }
    }

    fn pause_or_resume(&mut self) {
        self.pause.take_if(|pause| pause.read_exact(&mut [0]).is_err());
        self.is_paused = self.pause.is_some() && !self.is_paused;
        if self.is_paused {
            self.link.send(Kind::Flush, &[]);
        }
    }

    fn send_input(&mut self) {
        let Some(stdin) = &self.stdin else { return };
        // Reading a terminal from the background would suspend us.
        if crate::sys::terminal::is_background(stdin) {
            self.not_before = Some(Instant::now() + FOREGROUND_CHECK);
            return;
        }
        if let Some(lookahead) = self.lookahead.as_ref().filter(|_| self.sent < READ_AHEAD_AFTER) {
            match lookahead.peek(stdin.as_handle()) {
                Ok(None) => return,
                Ok(Some(bytes)) if !bytes.is_empty() => return self.send_peeked(&bytes),
                _ => {}
            }
        }
        let mut bytes = Vec::with_capacity(self.window.min(CHUNK / 2));
        match read_more(stdin, &mut bytes) {
            Ok(Some(0)) => return,
            Ok(Some(count)) => self.window = self.window.saturating_sub(count),
            Ok(None) | Err(_) => self.input_has_ended = true,
        }
        self.sent += bytes.len();
        self.link.send(Kind::Stdin, &bytes);
    }

    fn send_peeked(&mut self, bytes: &[u8]) {
        self.peeked = bytes.len();
        self.sent += bytes.len();
        self.window = self.window.saturating_sub(bytes.len());
        self.link.send(Kind::Stdin, bytes);
        self.link.send(Kind::Drained, &[]);
    }

    /// Removes the peeked bytes from `stdin`, but for the last `unread`.
    fn take_peeked(&mut self, unread: usize) {
        let length = std::mem::take(&mut self.peeked).saturating_sub(unread);
        let _ = self.stdin.as_ref().map(|stdin| lookahead::take(stdin.as_handle(), length));
    }

    fn take_frames(&mut self) -> io::Result<Option<Result<Exit>>> {
        while let Some(frame) = self.inbox.take()? {
            *lock(&self.unanswered) = None;
            match frame {
                (kind @ (Kind::Stdout | Kind::Stderr), bytes) => {
                    let output = &mut self.outputs[usize::from(kind == Kind::Stderr)];
                    match output.as_ref().map(|output| Sink::new(output).write_all(bytes)) {
                        // The script then meets a closed pipe, as it would on the host.
                        Some(Err(error)) if error.kind() == io::ErrorKind::BrokenPipe => {
                            *output = None;
                            self.link.send(Kind::Close, &[kind as u8]);
                        }
                        Some(Err(error)) => {
                            return Ok(Some(
                                Err(error).context(|| "cannot write the script's output"),
                            ));
                        }
                        _ => {}
                    }
                }
                (Kind::Consumed, count) => {
                    self.window = self.window.saturating_add(decode_count(count)?);
                }
                (Kind::Drained, _) => self.take_peeked(0),
                (Kind::Flush, _) => _ = self.pause.as_ref().map(|pause| send_all(pause, &[0])),
                (Kind::Suspend, _) => _ = self.stopped.as_ref().map(|stopped| stopped.send(())),
                (Kind::Unread, count) => {
                    // The exit may wait for files to come back.
                    self.input_has_ended = true;
                    let in_transit = WINDOW.saturating_sub(self.window);
                    let unread = decode_count(count)?.saturating_add(in_transit).min(self.sent);
                    self.stdin.iter().for_each(|stdin| give_back(stdin.as_handle(), unread));
                    self.take_peeked(unread);
                }
                (Kind::Exit, exit) => return Ok(Some(Ok(decode_exit(exit)?))),
                (Kind::Failed, why) => {
                    return Ok(Some(Err(Error::new(String::from_utf8_lossy(why)))));
                }
                _ => return Err(malformed()),
            }
        }
        Ok(None)
    }
}

/// Whoever reads a file next goes on where the script stopped. A pipe takes nothing back.
fn give_back(stdin: HandleRef, count: usize) {
    if count > 0 && Status::of(stdin).is_ok_and(|status| status.is_file()) {
        let _ = crate::sys::stream::unread(stdin, count);
    }
}

/// Waits, and says which of the descriptors can be read.
pub fn ready<const N: usize>(
    wanted: [Option<HandleRef>; N],
    deadline: Option<Instant>,
) -> io::Result<[bool; N]> {
    let watch = |descriptor| Source::readable(descriptor);
    let mut entries: Vec<_> = wanted.into_iter().flatten().map(watch).collect();
    wait::first(&mut entries, deadline)?;
    let mut events = entries.iter().map(|entry| entry.is_ready());
    Ok(wanted.map(|descriptor| descriptor.is_some() && events.next() == Some(true)))
}
