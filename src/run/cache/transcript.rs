//! What a command printed: kept as it goes by, and printed again when the command is restored.

use crate::record::{Reader, Writer};
use crate::run::inputs::Stop;
use crate::runtime::{Channel, ExecutionResult, IoContext, Output};
use crate::sys::handle::{AsHandle, HandleRef};
use crate::sys::{lock, stream, wait};
use std::io::{self, Write};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

pub const LARGEST_TRANSCRIPT: usize = 64 << 20;
/// A pipe that has any room takes this much without blocking.
const PIPE_ATOM: usize = 4096;
/// How often to look for a signal or the timeout while the reader takes nothing.
const STALL_INTERVAL: Duration = Duration::from_millis(100);

/// Pieces of output in their order, each after its channel. Clones share them.
#[derive(Clone, Default)]
pub struct Transcript(Arc<Mutex<Writer>>);

struct Tee {
    transcript: Transcript,
    channel: Channel,
    target: IoContext,
    stop: Stop,
}

impl Transcript {
    /// Streams that lead to the same places, and are also kept.
    pub fn tee(&self, target: &IoContext, stop: &Stop) -> IoContext {
        let [stdout, stderr] = Channel::BOTH.map(|channel| match target.output(channel) {
            Output::Capture => Output::Capture,
            _ => Output::writer(Tee {
                transcript: self.clone(),
                channel,
                target: target.clone(),
                stop: stop.clone(),
            }),
        });
        IoContext { stdin: target.stdin.clone(), stdout, stderr }
    }

    /// With what was captured. `None` if it is too long to keep.
    pub fn finish(self, result: &ExecutionResult) -> Option<Vec<u8>> {
        self.add(Channel::Stdout, &result.stdout);
        self.add(Channel::Stderr, &result.stderr);
        let bytes = std::mem::take(&mut lock(&self.0).0);
        (bytes.len() <= LARGEST_TRANSCRIPT).then_some(bytes)
    }

    fn add(&self, channel: Channel, bytes: &[u8]) {
        let mut pieces = lock(&self.0);
        if !bytes.is_empty() && pieces.0.len() <= LARGEST_TRANSCRIPT {
            pieces.fixed(&[channel as u8]).text(bytes);
        }
    }
}

impl Write for Tee {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.transcript.add(self.channel, bytes);
        print(&self.target, self.channel, bytes, &self.stop).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Gives the result of a success, with what the streams capture.
pub fn replay(transcript: &[u8], target: &IoContext, stop: &Stop) -> io::Result<ExecutionResult> {
    let mut result = ExecutionResult::default();
    let mut fields = Reader(transcript);
    while let Some([number]) = fields.fixed()
        && let Some(&channel) = Channel::BOTH.get(usize::from(number))
        && let Some(bytes) = fields.text()
    {
        match (target.output(channel), channel) {
            (Output::Capture, Channel::Stdout) => result.stdout.extend(bytes),
            (Output::Capture, Channel::Stderr) => result.stderr.extend(bytes),
            _ => print(target, channel, bytes, stop)?,
        }
    }
    Ok(result)
}

/// A reader that stalls must not hold off a signal or the timeout.
fn print(target: &IoContext, channel: Channel, bytes: &[u8], stop: &Stop) -> io::Result<()> {
    let handle: HandleRef<'_> = match (target.output(channel), channel) {
        (Output::Inherit, Channel::Stdout) => stream::stdout(),
        (Output::Inherit, Channel::Stderr) => stream::stderr(),
        (Output::Descriptor(handle), _) => handle.as_handle(),
        _ => return target.write_all(channel, bytes),
    };
    for piece in bytes.chunks(PIPE_ATOM) {
        while wait::first(
            &mut [wait::Source::writable(handle)],
            Some(Instant::now() + STALL_INTERVAL),
        )?
        .is_none()
        {
            // Not `Interrupted`, after which a write is tried again.
            stop.check().map_err(|_| io::Error::other("its reader has stalled"))?;
        }
        target.write_all(channel, piece)?;
    }
    Ok(())
}
