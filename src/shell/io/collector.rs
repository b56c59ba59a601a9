//! Gathers in memory what a `$( )` or a stage of a pipeline writes.

use super::Stream;
use crate::shell::state::value::MAX_LENGTH;
use crate::sys::fs::{Errno, Kind};
use crate::sys::handle::{AsHandle, Handle};
use crate::sys::{lock, stream};
use std::io;
use std::mem::take;
use std::sync::{Arc, Mutex};

/// How far a stage may run ahead of the next one: as far as through a pipe.
const PIPE_CAPACITY: usize = 64 << 10;

pub struct Collector {
    /// It is for a `$( )`, which takes all that is written, even through a pipe.
    is_capture: bool,
    gathered: Mutex<Gathered>,
}

#[derive(Default)]
struct Gathered {
    data: Vec<u8>,
    /// The far end, once the stream has become a pipe and until that ends.
    reader: Option<Arc<Handle>>,
    overflowed: bool,
}

impl Collector {
    pub fn new(is_capture: bool) -> Arc<Self> {
        Arc::new(Self { is_capture, gathered: Mutex::default() })
    }

    pub fn is_capture(&self) -> bool {
        self.is_capture
    }

    /// Gives `false` if the data needs a real pipe.
    #[inline]
    pub(super) fn gather(&self, data: &[u8]) -> io::Result<bool> {
        let mut gathered = lock(&self.gathered);
        let length = gathered.data.len() + data.len();
        if !self.is_capture && length > PIPE_CAPACITY {
            return Ok(false);
        } else if length > MAX_LENGTH {
            gathered.overflowed = true;
            return Err(Errno::PIPE.into());
        }
        gathered.data.extend_from_slice(data);
        Ok(true)
    }

    /// Gives the writing end, and what must be written to it first.
    pub(super) fn open_pipe(&self) -> io::Result<(Handle, Vec<u8>)> {
        let (reader, writer) = stream::pipe()?;
        if self.is_capture {
            stream::never_block(reader.as_handle())?;
        }
        let mut gathered = lock(&self.gathered);
        gathered.reader = Some(reader.into());
        Ok((writer, if self.is_capture { Vec::new() } else { take(&mut gathered.data) }))
    }

    pub fn reader(&self) -> Option<Arc<Handle>> {
        lock(&self.gathered).reader.clone()
    }

    /// Moves what a capture's pipe holds now into memory.
    pub fn drain(&self) {
        let gathered = &mut *lock(&self.gathered);
        while let Some(reader) = &gathered.reader {
            gathered.data.reserve(stream::ATOMIC_WRITE);
            let read = stream::read_more(reader.as_handle(), &mut gathered.data);
            gathered.overflowed |= gathered.data.len() > MAX_LENGTH;
            match read {
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => return,
                Ok(1..) if !gathered.overflowed => {}
                _ => gathered.reader = None,
            }
        }
    }

    /// All that was captured, unless that was too much.
    pub fn captured(&self) -> Option<Vec<u8>> {
        let mut gathered = lock(&self.gathered);
        (!gathered.overflowed).then(|| take(&mut gathered.data))
    }

    /// The stream from which the next stage reads.
    pub fn next_input(&self) -> Arc<Stream> {
        let mut gathered = lock(&self.gathered);
        match gathered.reader.take().and_then(Arc::into_inner) {
            Some(reader) => Stream::opened(reader, Kind::Fifo),
            None => Stream::holding(take(&mut gathered.data)),
        }
    }
}
