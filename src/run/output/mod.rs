//! The output of commands that run together: whole lines, each behind its command's name.
//!
//! One thread reads every pipe, and another writes. A pipe stays open after its command, so that
//! a daemon which the command left behind is not killed by its next write.

mod printer;
mod stream;

pub(crate) use printer::STALL_TIMEOUT;

use crate::error::{Context, Error, Result};
use crate::runtime::{Channel, Input, IoContext, Output};
use crate::sys::handle::{AsHandle, Handle};
use crate::sys::{lock, relay, wait};
use printer::Printer;
use std::io::{self, PipeReader, PipeWriter, Read, Write};
use std::sync::{Arc, Mutex, Weak};
use std::thread::{Builder, JoinHandle};
use std::time::Instant;
use stream::Stream;

/// Merges the output of many commands. It starts its threads only when they are needed.
pub struct Multiplexer {
    target: IoContext,
    printer: Arc<Printer>,
    streams: Arc<Mutex<Vec<Stream>>>,
    reader: Mutex<Option<Reader>>,
}

struct Reader {
    /// A byte says that there is a new stream, and the end that the work is over.
    wake: PipeWriter,
    thread: JoinHandle<io::Result<()>>,
}

/// One command's stdout and stderr. Dropping it passes on all that the command wrote.
pub struct Labelled<'a> {
    owner: &'a Multiplexer,
    pipes: [Weak<Handle>; 2],
    writers: Vec<Arc<Handle>>,
    deadline: Option<Instant>,
}

impl Multiplexer {
    pub fn new(target: IoContext) -> Self {
        Self { target, printer: Arc::default(), streams: Arc::default(), reader: Mutex::default() }
    }

    /// `deadline` is when the command times out.
    pub fn open(&self, name: &str, deadline: Option<Instant>) -> Result<Labelled<'_>> {
        let cannot = || format!("cannot collect the output of `{name}`");
        self.printer.wait_for_room();
        let (stdout, stdout_writer) = Stream::open(name, Channel::Stdout).context(cannot)?;
        let (stderr, stderr_writer) = Stream::open(name, Channel::Stderr).context(cannot)?;
        let pipes = [Arc::downgrade(&stdout.pipe), Arc::downgrade(&stderr.pipe)];
        lock(&self.streams).extend([stdout, stderr]);
        self.wake_reader().context(cannot)?;
        deadline.inspect(|&deadline| self.printer.add_deadline(deadline));
        let writers = vec![stdout_writer.into(), stderr_writer.into()];
        Ok(Labelled { owner: self, pipes, writers, deadline })
    }

    /// Says something of ours on stderr, between two lines. It never blocks.
    pub fn note(&self, text: String) {
        if self.wake_reader().is_ok() {
            self.printer.print(Channel::Stderr, text.into());
        }
    }

    /// A signal or a timeout is ending the run, which a stalled reader must not prevent.
    pub fn stop_waiting_for_stalled_reader(&self) {
        self.printer.add_deadline(Instant::now());
    }

    /// Waits until all that has been passed on is written.
    pub fn flush(&self) {
        self.printer.flush();
    }

    /// Fails if any output has been lost.
    pub fn check(&self) -> Result<()> {
        match self.printer.failure() {
            Some(cause) => Err(Error::new(format!("cannot write the commands' output: {cause}"))),
            None => Ok(()),
        }
    }

    /// Call when every command has ended. It writes what is left.
    pub fn finish(&self) {
        let Some(Reader { wake, thread }) = lock(&self.reader).take() else { return };
        drop(wake);
        let _ = thread.join();
        for mut stream in std::mem::take(&mut *lock(&self.streams)) {
            stream.drain(&self.printer);
            if stream.is_open {
                let _ = stream.leave_a_reader();
            }
        }
        self.printer.flush();
    }

    fn wake_reader(&self) -> io::Result<()> {
        let mut reader = lock(&self.reader);
        if let Some(reader) = &mut *reader {
            return reader.wake.write_all(&[0]);
        }
        let (woken, wake) = io::pipe()?;
        self.printer.start(self.target.clone())?;
        let streams = Arc::clone(&self.streams);
        let printer = Arc::clone(&self.printer);
        let thread = Builder::new().spawn(move || read_streams(&streams, &printer, woken))?;
        *reader = Some(Reader { wake, thread });
        Ok(())
    }
}

impl Drop for Multiplexer {
    fn drop(&mut self) {
        self.printer.close();
    }
}

fn read_streams(
    streams: &Mutex<Vec<Stream>>,
    printer: &Printer,
    mut woken: PipeReader,
) -> io::Result<()> {
    loop {
        printer.wait_for_room();
        let pipes: Vec<_> = lock(streams).iter().map(|stream| Arc::clone(&stream.pipe)).collect();
        let mut watched = vec![woken.as_handle()];
        watched.extend(pipes.iter().map(|pipe| pipe.as_handle()));
        if wait::readable(&watched, None)? == Some(0) && woken.read(&mut [0; 256])? == 0 {
            return Ok(());
        }
        lock(streams).retain_mut(|stream| {
            stream.forward(printer);
            stream.is_open
        });
    }
}

/// The work of the process that reads a daemon's output once ivk has ended.
pub fn discard_stdin() -> Result<u8> {
    let discarded = relay::relay(io::stdin(), &mut io::sink(), []);
    discarded.map(|_| 0).context(|| "cannot read a daemon's output")
}

impl Labelled<'_> {
    /// Nothing to read, since commands that run together cannot share stdin.
    pub fn io(&self) -> IoContext {
        let output = |channel: Channel| match self.owner.target.output(channel) {
            Output::Capture => Output::Capture,
            _ => Output::Descriptor(Arc::clone(&self.writers[channel as usize])),
        };
        let [stdout, stderr] = Channel::BOTH.map(output);
        IoContext { stdin: Input::Empty, stdout, stderr }
    }
}

impl Drop for Labelled<'_> {
    fn drop(&mut self) {
        let printer = &self.owner.printer;
        self.writers.clear();
        lock(&self.owner.streams).retain_mut(|stream| {
            if self.pipes.iter().any(|pipe| pipe.ptr_eq(&Arc::downgrade(&stream.pipe))) {
                stream.drain(printer);
            }
            stream.is_open
        });
        self.deadline.inspect(|&deadline| printer.remove_deadline(deadline));
    }
}
