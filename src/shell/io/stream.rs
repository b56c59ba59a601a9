//! An open file as the shell has it: the kernel's, or a stand-in that costs no system call.

use super::Collector;
use crate::shell::state::Shell;
use crate::sys::fs::{self, Flags, Kind, Status};
use crate::sys::handle::{AsHandle, Handle, HandleRef};
use crate::sys::stream::{self, Peeker};
use crate::sys::terminal::RawGuard;
use crate::sys::{lock, wait};
use std::io::{self};
use std::sync::atomic::{AtomicBool, AtomicU8, Ordering};
use std::sync::{Arc, Mutex, OnceLock};

pub struct Stream {
    /// Once this is there, the stand-in no longer matters.
    pub(super) descriptor: OnceLock<Handle>,
    pub(super) stand_in: StandIn,
    nature: OnceLock<Nature>,
    pub buffer: Mutex<Buffer>,
    /// Another process may see where it has been read to.
    shared: AtomicBool,
    /// How many writes in a row have worked, up to the point where they are trusted to.
    pub(super) good_writes: AtomicU8,
}

pub(super) enum StandIn {
    None,
    Null,
    /// All that can be read is in the buffer.
    Memory,
    Collected(Arc<Collector>),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Nature {
    /// It can seek, and never makes anyone wait.
    File,
    Pipe,
    Other,
}

/// Bytes that were read ahead. A file's offset is past all of them; a pipe still holds them all.
#[derive(Default)]
pub struct Buffer {
    pub data: Vec<u8>,
    pub taken: usize,
    pub(super) peeker: Option<Peeker>,
    pub(super) lines: u32,
}

impl Buffer {
    pub fn rest(&self) -> &[u8] {
        &self.data[self.taken..]
    }

    pub fn clear(&mut self) {
        self.data.clear();
        self.taken = 0;
    }
}

impl Nature {
    fn of(kind: Kind) -> Self {
        match kind {
            Kind::RegularFile | Kind::BlockDevice | Kind::Directory => Self::File,
            Kind::Fifo => Self::Pipe,
            _ => Self::Other,
        }
    }
}

impl Stream {
    fn new(
        descriptor: OnceLock<Handle>,
        nature: OnceLock<Nature>,
        stand_in: StandIn,
        data: Vec<u8>,
    ) -> Arc<Self> {
        let buffer = Mutex::new(Buffer { data, ..Buffer::default() });
        Arc::new(Self {
            descriptor,
            stand_in,
            nature,
            buffer,
            shared: false.into(),
            good_writes: 0.into(),
        })
    }

    pub fn opened(descriptor: Handle, kind: Kind) -> Arc<Self> {
        Self::new(descriptor.into(), Nature::of(kind).into(), StandIn::None, Vec::new())
    }

    pub fn inherited(descriptor: Handle) -> Arc<Self> {
        let stream = Self::new(descriptor.into(), OnceLock::new(), StandIn::None, Vec::new());
        stream.shared.store(true, Ordering::Relaxed);
        stream
    }

    pub fn null() -> Arc<Self> {
        Self::new(OnceLock::new(), OnceLock::new(), StandIn::Null, Vec::new())
    }

    pub fn holding(data: Vec<u8>) -> Arc<Self> {
        Self::new(OnceLock::new(), OnceLock::new(), StandIn::Memory, data)
    }

    pub fn collected_by(collector: Arc<Collector>) -> Arc<Self> {
        Self::new(OnceLock::new(), Nature::Pipe.into(), StandIn::Collected(collector), Vec::new())
    }

    /// The two ends of a new pipe of the kernel's.
    pub fn pipe() -> io::Result<(Arc<Self>, Arc<Self>)> {
        let (reader, writer) = stream::pipe()?;
        Ok((Self::opened(reader, Kind::Fifo), Self::opened(writer, Kind::Fifo)))
    }

    /// The kernel's descriptor if there is one already, and what kind it is.
    #[inline]
    pub fn kernel(&self) -> Option<(HandleRef<'_>, Nature)> {
        let descriptor = self.descriptor.get()?.as_handle();
        let find_out =
            || Status::of(descriptor).map_or(Nature::Other, |status| Nature::of(status.kind));
        Some((descriptor, *self.nature.get_or_init(find_out)))
    }

    pub fn collector(&self) -> Option<&Arc<Collector>> {
        if let StandIn::Collected(collector) = &self.stand_in { Some(collector) } else { None }
    }

    pub fn is_null(&self) -> bool {
        matches!(self.stand_in, StandIn::Null)
    }

    pub fn is_terminal(&self) -> bool {
        self.descriptor
            .get()
            .is_some_and(|handle| crate::sys::terminal::is_terminal(handle.as_handle()))
    }

    /// Hides what is typed, or takes it a key at a time, while the result lives.
    pub fn quiet_terminal(&self, silent: bool, by_key: bool) -> Option<RawGuard> {
        let (terminal, _) = self.kernel().filter(|(_, nature)| *nature == Nature::Other)?;
        RawGuard::for_reading(terminal, silent, by_key).ok()
    }

    /// Whether a read would end at once.
    pub fn is_readable(&self) -> bool {
        let now = Some(std::time::Instant::now());
        self.settle(&mut lock(&self.buffer));
        self.kernel()
            .is_none_or(|(source, _)| matches!(wait::readable(&[source], now), Ok(Some(_))))
    }

    /// Leaves the kernel's descriptor just after what the script has taken.
    pub fn settle(&self, buffer: &mut Buffer) {
        if buffer.data.is_empty() {
            return;
        }
        match self.kernel() {
            Some((file, Nature::File)) if !buffer.rest().is_empty() => {
                let _ = stream::unread(file, buffer.rest().len());
            }
            Some((pipe, Nature::Pipe)) if buffer.taken > 0 => {
                let _ = stream::try_read(pipe, &mut buffer.data[..buffer.taken]);
            }
            Some(_) => {}
            None => return,
        }
        buffer.clear();
    }

    /// Makes the kernel's descriptor. Gives what was written to a pipe before it was one.
    pub fn materialize(&self) -> io::Result<Vec<u8>> {
        let mut buffer = lock(&self.buffer);
        let (descriptor, backlog) = match &self.stand_in {
            _ if self.descriptor.get().is_some() => return Ok(Vec::new()),
            StandIn::None | StandIn::Null => (fs::null_device(Flags::RDWR)?.into(), Vec::new()),
            StandIn::Memory => (stream::holding(buffer.rest())?, Vec::new()),
            StandIn::Collected(collector) => collector.open_pipe()?,
        };
        buffer.clear();
        self.descriptor.get_or_init(|| descriptor);
        Ok(backlog)
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        if *self.shared.get_mut() || self.nature.get() == Some(&Nature::Pipe) {
            self.settle(&mut lock(&self.buffer));
        }
    }
}

impl Shell {
    /// The stream as another process can use it.
    pub fn share<'a>(&self, stream: &'a Stream) -> io::Result<HandleRef<'a>> {
        let backlog = stream.materialize()?;
        self.write_through(stream, &backlog)?;
        stream.shared.store(true, Ordering::Relaxed);
        stream.settle(&mut lock(&stream.buffer));
        Ok(stream.descriptor.get().expect("it has just been made").as_handle())
    }
}
