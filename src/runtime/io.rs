//! A script's three streams.
//!
//! A script always gets kernel descriptors. Where the caller gave something else, the bytes go
//! through a pipe, which is read until the script ends even if a daemon still holds it.

use super::ExecutionResult;
use crate::error::{Context, Error, Result};
use crate::sys::capture::Captures;
use crate::sys::handle::{AsHandle, Handle, HandleRef};
use crate::sys::stream;
use crate::sys::{Flag, lock, relay};
use std::fmt;
use std::io::{self, IsTerminal, Read, Write};
use std::sync::{Arc, Mutex};
use std::thread::{Builder, Scope, ScopedJoinHandle};

/// Where a script's stdin comes from.
#[derive(Clone, Default)]
pub enum Input {
    /// The caller's own.
    #[default]
    Inherit,
    /// Nothing: the script reads the end at once.
    Empty,
    /// A file, pipe or socket, which the script reads directly.
    Descriptor(Arc<Handle>),
    /// Any reader. A thread reads ahead of the script, until the reader or the script ends.
    Reader(Arc<Mutex<dyn Read + Send>>),
}

/// Where a script's stdout or stderr goes.
#[derive(Clone, Default)]
pub enum Output {
    /// To the caller's own.
    #[default]
    Inherit,
    /// Into the result, up to 256 MiB.
    Capture,
    /// A file, pipe or socket, which the script writes directly.
    Descriptor(Arc<Handle>),
    /// Any writer, which gets the bytes as they come.
    Writer(Arc<Mutex<dyn Write + Send>>),
}

/// One of the two outputs.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Channel {
    Stdout,
    Stderr,
}

impl Channel {
    pub const BOTH: [Self; 2] = [Self::Stdout, Self::Stderr];
}

impl Input {
    /// Input from any reader, such as an [`io::Cursor`].
    pub fn reader(reader: impl Read + Send + 'static) -> Self {
        Self::Reader(Arc::new(Mutex::new(reader)))
    }

    fn open(&self) -> io::Result<Option<Arc<Handle>>> {
        let source = match self {
            Self::Inherit => return Ok(None),
            Self::Descriptor(descriptor) => return Ok(Some(Arc::clone(descriptor))),
            Self::Empty => None,
            Self::Reader(source) => Some(Arc::clone(source)),
        };
        let (reader, mut writer) = io::pipe()?;
        if let Some(source) = source {
            // Not joined: a read that blocks cannot be interrupted.
            Builder::new().spawn(move || io::copy(&mut *lock(&source), &mut writer))?;
        }
        Ok(Some(Arc::new(reader.into())))
    }
}

type Pump<'scope> = ScopedJoinHandle<'scope, io::Result<()>>;

impl Output {
    /// Output to any writer.
    pub fn writer(writer: impl Write + Send + 'static) -> Self {
        Self::Writer(Arc::new(Mutex::new(writer)))
    }

    fn needs_pump(&self) -> bool {
        matches!(self, Self::Writer(_))
    }

    fn open<'scope>(
        &'scope self,
        captures: &Captures,
        scope: &'scope Scope<'scope, '_>,
        stop: Option<HandleRef<'scope>>,
    ) -> io::Result<(Option<Arc<Handle>>, Option<Pump<'scope>>)> {
        match self {
            Self::Inherit => Ok((None, None)),
            Self::Descriptor(descriptor) => Ok((Some(Arc::clone(descriptor)), None)),
            Self::Capture => Ok((Some(Arc::new(captures.add()?)), None)),
            Self::Writer(receiver) => {
                let (reader, writer) = io::pipe()?;
                let pump = Builder::new().spawn_scoped(scope, move || {
                    relay::relay(&reader, &mut Unbuffered(receiver), stop)?;
                    relay::drain(&reader, &mut Unbuffered(receiver))
                })?;
                Ok((Some(Arc::new(writer.into())), Some(pump)))
            }
        }
    }
}

/// Passes each write on at once.
struct Unbuffered<'a>(&'a Mutex<dyn Write + Send>);

impl Write for Unbuffered<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let mut writer = lock(self.0);
        writer.write_all(bytes)?;
        writer.flush().map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// A script's stdin, stdout and stderr.
#[derive(Clone, Default)]
pub struct IoContext {
    /// What it reads.
    pub stdin: Input,
    /// Where its output goes.
    pub stdout: Output,
    /// Where its errors go.
    pub stderr: Output,
}

impl IoContext {
    /// The caller's own streams.
    pub fn inherit() -> Self {
        Self::default()
    }

    /// No input, and both outputs kept in the result.
    pub fn capture() -> Self {
        Self { stdin: Input::Empty, stdout: Output::Capture, stderr: Output::Capture }
    }

    /// Lends the streams to `run` as three descriptors, and adds what was captured to its result.
    /// This is how a runtime of the caller's own serves every kind of stream.
    pub fn with_descriptors(
        &self,
        run: impl FnOnce([HandleRef<'_>; 3]) -> Result<ExecutionResult>,
    ) -> Result<ExecutionResult> {
        self.with_captures(|streams, captures| {
            captures.read_during(|| run(streams)).context(|| "cannot start a thread")?
        })
    }

    /// The same for a `run` that empties the captures itself whenever it waits.
    pub(crate) fn with_captures(
        &self,
        run: impl FnOnce([HandleRef<'_>; 3], &Captures) -> Result<ExecutionResult>,
    ) -> Result<ExecutionResult> {
        let cannot_open = || "cannot connect the script's streams";
        let is_pumped = self.stdout.needs_pump() || self.stderr.needs_pump();
        let (stop, running) =
            is_pumped.then(Flag::guarded).transpose().context(cannot_open)?.unzip();
        let stop = stop.as_ref().map(AsHandle::as_handle);
        let captures = Captures::default();
        std::thread::scope(|scope| {
            let running = running;
            let stdin = self.stdin.open().context(cannot_open)?;
            let (stdout, stdout_pump) =
                self.stdout.open(&captures, scope, stop).context(cannot_open)?;
            let (stderr, stderr_pump) =
                self.stderr.open(&captures, scope, stop).context(cannot_open)?;
            let streams = [
                stdin.as_deref().map_or(stream::stdin(), AsHandle::as_handle),
                stdout.as_deref().map_or(stream::stdout(), AsHandle::as_handle),
                stderr.as_deref().map_or(stream::stderr(), AsHandle::as_handle),
            ];
            let ran = run(streams, &captures);
            drop((running, stdout, stderr));
            let mut captured = captures.finish();
            let mut collect = |output: &Output, pump: Option<Pump<'_>>, name: &str| {
                let pumped = pump.map_or(Ok(Ok(())), Pump::join);
                let pumped =
                    pumped.map_err(|_| Error::new(format!("the writer for {name} panicked")))?;
                let bytes = matches!(output, Output::Capture).then(|| captured.next()).flatten();
                pumped
                    .and(bytes.unwrap_or(Ok(Vec::new())))
                    .context(|| format!("cannot keep the script's {name}"))
            };
            let stdout = collect(&self.stdout, stdout_pump, "stdout")?;
            let stderr = collect(&self.stderr, stderr_pump, "stderr")?;
            Ok(ExecutionResult { stdout, stderr, ..ran? })
        })
    }

    /// Writes a remark of ours where the script's stderr goes, unless that is being captured.
    pub(crate) fn note(&self, text: &str) {
        let _ = self.write_all(Channel::Stderr, text.as_bytes());
    }

    /// Writes to one of the outputs, unless that is being captured.
    pub(crate) fn write_all(&self, channel: Channel, bytes: &[u8]) -> io::Result<()> {
        match (self.output(channel), channel) {
            (Output::Inherit, Channel::Stdout) => relay::Sink::new(&io::stdout()).write_all(bytes),
            (Output::Inherit, Channel::Stderr) => relay::Sink::new(&io::stderr()).write_all(bytes),
            (Output::Capture, _) => Ok(()),
            (Output::Descriptor(descriptor), _) => relay::Sink::new(descriptor).write_all(bytes),
            (Output::Writer(writer), _) => Unbuffered(writer).write_all(bytes),
        }
    }

    pub(crate) fn is_terminal(&self, channel: Channel) -> bool {
        match (self.output(channel), channel) {
            (Output::Inherit, Channel::Stdout) => io::stdout().is_terminal(),
            (Output::Inherit, Channel::Stderr) => io::stderr().is_terminal(),
            _ => false,
        }
    }

    pub(crate) fn output(&self, channel: Channel) -> &Output {
        match channel {
            Channel::Stdout => &self.stdout,
            Channel::Stderr => &self.stderr,
        }
    }
}

impl fmt::Debug for IoContext {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("IoContext").finish_non_exhaustive()
    }
}
