//! The output of commands that run together: whole lines, each behind its command's name.
//!
//! One thread reads every pipe, and another writes. A pipe stays open after its command, so that
//! a daemon which the command left behind is not killed by its next write.

mod daemon;
mod group;
mod live;
mod printer;
mod stream;

pub(crate) use daemon::label_stdin;
pub(crate) use printer::STALL_TIMEOUT;

use crate::error::{Context, Error, ErrorKind, Result};
use crate::runtime::{Channel, Input, IoContext, Output};
use crate::sys::handle::{AsHandle, Handle};
use crate::sys::{lock, wait};
use crate::tui::{ColorScheme, Palette};
use group::{Folding, Group};
use live::LiveLine;
use printer::Printer;
use std::collections::BTreeMap;
use std::io::{self, PipeReader, PipeWriter, Read, Write};
use std::sync::{Arc, Mutex};
use std::thread::{Builder, JoinHandle};
use std::time::{Duration, Instant};
use stream::Streams;

const STRAGGLER_TIMEOUT: Duration = Duration::from_secs(1);

/// How the output of a graph's commands is told apart.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum OutputStyle {
    /// Prefixed where commands run together. One that runs alone writes directly.
    #[default]
    Auto,
    /// Each line as it comes, behind its command's name.
    Prefixed,
    /// Each command's output whole, once it has ended. A service's is prefixed.
    Grouped,
}

/// Merges the output of many commands. It starts its threads only when they are needed.
pub struct Multiplexer {
    target: IoContext,
    printer: Arc<Printer>,
    /// By the index of their step.
    streams: Arc<Mutex<BTreeMap<usize, Streams>>>,
    reader: Mutex<Option<Reader>>,
}

struct Reader {
    /// A byte says that there is a new stream, and the end that the work is over.
    wake: PipeWriter,
    thread: JoinHandle<io::Result<()>>,
}

/// One command's stdout and stderr. Dropping it passes on all that the command wrote.
pub struct Collected<'a> {
    owner: &'a Multiplexer,
    index: usize,
    writers: Vec<Arc<Handle>>,
    deadline: Option<Instant>,
}

/// While this lives a command writes to the run's streams itself.
pub struct Direct<'a>(&'a Multiplexer);

impl Multiplexer {
    pub fn new(target: IoContext) -> Self {
        Self { target, printer: Arc::default(), streams: Arc::default(), reader: Mutex::default() }
    }

    /// Only where both streams are the terminal, as another program's output would tear the line.
    pub fn show_live_line(&self, commands: usize, scheme: ColorScheme) {
        if Channel::BOTH.into_iter().all(|channel| self.target.is_terminal(channel))
            && std::env::var_os("TERM").is_some_and(|kind| kind != "dumb")
        {
            self.printer.set_live_line(LiveLine::new(Palette::of(io::stderr(), scheme), commands));
        }
    }

    pub fn count_ended(&self) {
        self.printer.change_live_line(|line| line.ended += 1);
    }

    /// A command that has ended is to run again.
    pub fn count_repeat(&self) {
        self.printer.change_live_line(|line| line.ended = line.ended.saturating_sub(1));
    }

    /// `deadline` is when the command times out.
    pub fn collect(
        &self,
        index: usize,
        name: &str,
        is_grouped: bool,
        deadline: Option<Instant>,
    ) -> Result<Collected<'_>> {
        let cannot = || format!("cannot collect the output of `{name}`");
        self.printer.wait_for_room();
        let folding = is_grouped.then(Folding::of_environment);
        let mut streams = Streams::new(name, folding.map(|folding| Group::new(name, folding)));
        let stdout = streams.add_pipe(Channel::Stdout).context(cannot)?;
        // CI reads our two streams apart, so what went to stderr could land outside its fold.
        let stderr = match folding {
            None | Some(Folding::None) => streams.add_pipe(Channel::Stderr).context(cannot)?,
            Some(_) => Arc::clone(&stdout),
        };
        lock(&self.streams).insert(index, streams);
        self.wake_reader().context(cannot)?;
        deadline.inspect(|&deadline| self.printer.add_deadline(deadline));
        self.printer.change_live_line(|line| line.add(index, name));
        Ok(Collected { owner: self, index, writers: vec![stdout, stderr], deadline })
    }

    /// Waits until earlier output is written, which the command would otherwise overtake.
    pub fn make_way(&self) -> Direct<'_> {
        self.printer.change_live_line(|line| line.direct_writers += 1);
        self.printer.flush();
        Direct(self)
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

    /// Fails if any output has been lost.
    pub fn check(&self) -> Result<()> {
        match self.printer.failure() {
            Some(cause) => Err(Error::new(format!("cannot write the commands' output: {cause}"))
                .with_kind(ErrorKind::Io)),
            None => Ok(()),
        }
    }

    /// Call when every command has ended. It writes what is left.
    pub fn finish(&self) {
        let Some(Reader { wake, thread }) = lock(&self.reader).take() else { return };
        drop(wake);
        let _ = thread.join();
        let mut all = std::mem::take(&mut *lock(&self.streams));
        self.wait_for_stragglers(&mut all);
        all.values_mut().for_each(|streams| streams.drain(&self.printer));
        self.printer.flush();
        for streams in all.into_values() {
            let _ = streams.leave_readers(&self.target);
        }
        self.printer.close();
    }

    /// A filter such as `exec > >(tee log)` ends a moment after its script. A daemon does not.
    fn wait_for_stragglers(&self, all: &mut BTreeMap<usize, Streams>) {
        let deadline = Instant::now() + STRAGGLER_TIMEOUT;
        while Instant::now() < deadline && all.values().any(Streams::is_open) {
            self.printer.wait_for_room();
            let pipes = all.values().flat_map(Streams::readers).map(|pipe| pipe.as_handle());
            let _ = wait::readable(&pipes.collect::<Vec<_>>(), Some(deadline));
            all.values_mut().for_each(|streams| streams.forward(&self.printer));
        }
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

fn read_streams(
    streams: &Mutex<BTreeMap<usize, Streams>>,
    printer: &Printer,
    mut woken: PipeReader,
) -> io::Result<()> {
    loop {
        printer.wait_for_room();
        let pipes: Vec<_> = lock(streams).values().flat_map(Streams::readers).cloned().collect();
        let mut watched = vec![woken.as_handle()];
        watched.extend(pipes.iter().map(|pipe| pipe.as_handle()));
        if wait::readable(&watched, None)? == Some(0) && woken.read(&mut [0; 256])? == 0 {
            return Ok(());
        }
        lock(streams).values_mut().for_each(|streams| streams.forward(printer));
    }
}

impl Collected<'_> {
    pub fn io(&self, stdin: Input) -> IoContext {
        let output = |channel: Channel| match self.owner.target.output(channel) {
            Output::Capture => Output::Capture,
            _ => Output::Descriptor(Arc::clone(&self.writers[channel as usize])),
        };
        let [stdout, stderr] = Channel::BOTH.map(output);
        IoContext { stdin, stdout, stderr }
    }

    /// Gives the end of what the command printed.
    pub fn close(mut self, has_failed: bool) -> Vec<u8> {
        self.drain(has_failed)
    }

    fn drain(&mut self, has_failed: bool) -> Vec<u8> {
        if std::mem::take(&mut self.writers).is_empty() {
            return Vec::new();
        }
        let printer = &self.owner.printer;
        printer.change_live_line(|line| line.remove(self.index));
        self.deadline.inspect(|&deadline| printer.remove_deadline(deadline));
        let mut all = lock(&self.owner.streams);
        let Some(mut streams) = all.remove(&self.index) else { return Vec::new() };
        if let Some(group) = &mut streams.lines.group {
            group.has_failed = has_failed;
        }
        streams.drain(printer);
        let tail = std::mem::take(&mut streams.lines.tail);
        if streams.is_open() {
            all.insert(self.index, streams);
        }
        tail
    }
}

impl Drop for Collected<'_> {
    fn drop(&mut self) {
        self.drain(true);
    }
}

impl Drop for Direct<'_> {
    fn drop(&mut self) {
        self.0.printer.change_live_line(|line| line.direct_writers -= 1);
    }
}
