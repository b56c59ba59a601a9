//! A script's three streams.
//!
//! A script always gets kernel descriptors. Where the caller gave something else, the bytes go
//! through a pipe, which is read until a moment after the script ends, even if a daemon holds it.

use super::ExecutionResult;
use super::pumps::{self, InputPump, OutputPump, STRAGGLER_TIMEOUT};
use crate::error::{Context, Result};
use crate::sys::capture::Captures;
use crate::sys::handle::{AsHandle, Handle, HandleRef};
use crate::sys::{relay, stream};
use std::fmt;
use std::io::{self, IsTerminal, Read, Write};
use std::sync::{Arc, Mutex};
use std::time::Instant;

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
    /// Any reader. A thread reads ahead of the script, until the reader or the script ends. If it
    /// fails, so does the run.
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

    fn open(&self) -> io::Result<(Option<Arc<Handle>>, Option<InputPump>)> {
        Ok(match self {
            Self::Inherit => (None, None),
            Self::Descriptor(descriptor) => (Some(Arc::clone(descriptor)), None),
            Self::Empty => (Some(Arc::new(io::pipe()?.0.into())), None),
            Self::Reader(source) => {
                let (end, pump) = InputPump::start(Arc::clone(source))?;
                (Some(Arc::new(end)), Some(pump))
            }
        })
    }
}

impl Output {
    /// Output to any writer.
    pub fn writer(writer: impl Write + Send + 'static) -> Self {
        Self::Writer(Arc::new(Mutex::new(writer)))
    }

    fn open(&self, captures: &Captures) -> io::Result<(Option<Arc<Handle>>, Option<OutputPump>)> {
        Ok(match self {
            Self::Inherit => (None, None),
            Self::Descriptor(descriptor) => (Some(Arc::clone(descriptor)), None),
            Self::Capture => (Some(Arc::new(captures.add()?)), None),
            Self::Writer(writer) => {
                let (end, pump) = OutputPump::start(Arc::clone(writer))?;
                (Some(Arc::new(end)), Some(pump))
            }
        })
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
        self.with_captures(&|| false, |streams, captures| {
            captures.read_during(|| run(streams)).context(|| "cannot start a thread")?
        })
    }

    /// The same for a `run` that empties the captures itself whenever it waits. Once the run
    /// `is_ending`, a writer that has stalled is given up on.
    pub(super) fn with_captures(
        &self,
        is_ending: &dyn Fn() -> bool,
        run: impl FnOnce([HandleRef<'_>; 3], &Captures) -> Result<ExecutionResult>,
    ) -> Result<ExecutionResult> {
        let cannot_open = || "cannot connect the script's streams";
        let captures = Captures::default();
        let (stdin, stdin_pump) = self.stdin.open().context(cannot_open)?;
        let (stdout, stdout_pump) = self.stdout.open(&captures).context(cannot_open)?;
        let (stderr, stderr_pump) = self.stderr.open(&captures).context(cannot_open)?;
        let streams = [
            stdin.as_deref().map_or(stream::stdin(), AsHandle::as_handle),
            stdout.as_deref().map_or(stream::stdout(), AsHandle::as_handle),
            stderr.as_deref().map_or(stream::stderr(), AsHandle::as_handle),
        ];
        let ran = run(streams, &captures);
        let fed = stdin_pump.map_or(Ok(()), InputPump::finish);
        drop((stdout, stderr));
        let result = self.collect(ran, captures, [stdout_pump, stderr_pump], is_ending)?;
        fed.map(|()| result).context(|| "cannot read the script's stdin")
    }

    /// Takes in the rest of the output.
    fn collect(
        &self,
        ran: Result<ExecutionResult>,
        captures: Captures,
        [stdout_pump, stderr_pump]: [Option<OutputPump>; 2],
        is_ending: &dyn Fn() -> bool,
    ) -> Result<ExecutionResult> {
        let deadline = Instant::now() + STRAGGLER_TIMEOUT;
        captures.read_to_ends(deadline, pumps::leave_reader);
        let mut captured = captures.finish();
        let has_timed_out = ran.as_ref().is_ok_and(|result| result.timed_out);
        let is_ending = || has_timed_out || is_ending();
        let has_failed = !ran.as_ref().is_ok_and(ExecutionResult::success);
        let mut collect = |output: &Output, pump: Option<OutputPump>, name: &str| {
            let pumped = pump.map_or(Ok(()), |pump| pump.finish(deadline, &is_ending));
            // The status tells more than that its reader has stalled.
            let pumped = pumped.or_else(|error| match error.kind() {
                io::ErrorKind::TimedOut if has_failed && is_ending() => Ok(()),
                _ => Err(error),
            });
            let bytes = matches!(output, Output::Capture).then(|| captured.next()).flatten();
            pumped
                .and(bytes.unwrap_or(Ok(Vec::new())))
                .context(|| format!("cannot keep the script's {name}"))
        };
        let stdout = collect(&self.stdout, stdout_pump, "stdout");
        let stderr = collect(&self.stderr, stderr_pump, "stderr");
        Ok(ExecutionResult { stdout: stdout?, stderr: stderr?, ..ran? })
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
            (Output::Writer(writer), _) => pumps::write_through(writer, bytes),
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
