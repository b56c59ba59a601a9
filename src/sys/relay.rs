//! Moves bytes from a descriptor to a writer, unchanged. Give each direction its own thread.
//!
//! A `stop` is any descriptor that becomes readable when the work should end: a child's end, a
//! cancellation, a pipe whose writer is dropped. Descriptors may block or not; their flags are
//! shared with other processes, so we never change them.

use super::fs::Errno;
use super::handle::{AsHandle, HandleRef};
use super::{socket, stream, wait};
use std::io::{self, Write};
use std::net::TcpStream;
use std::time::Instant;

const BUFFER_SIZE: usize = 64 << 10;

/// More than a PTY or a pipe can hold. What comes after this was written after the stop.
pub const DRAIN_LIMIT: usize = 1 << 20;

/// Why `relay` returned.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Ended {
    Input,
    Stopped,
}

/// Copies until `from` ends or a stop is readable, and then reads no further.
pub fn relay<'a>(
    from: impl AsHandle,
    to: &mut (impl Write + ?Sized),
    stops: impl IntoIterator<Item = HandleRef<'a>>,
) -> io::Result<Ended> {
    let mut source = Source::new(from.as_handle())?;
    let mut watched: Vec<HandleRef> = stops.into_iter().collect();
    watched.push(source.descriptor);
    while wait::readable(&watched, None)? == Some(watched.len() - 1) {
        match source.take()? {
            Some(bytes) => to.write_all(bytes)?,
            None => return Ok(Ended::Input),
        }
    }
    Ok(Ended::Stopped)
}

/// Copies what is queued in `from` now. A command can exit with output still queued, and leave
/// a background process that holds the far end open, so waiting for the end would hang.
pub fn drain(from: impl AsHandle, to: &mut (impl Write + ?Sized)) -> io::Result<()> {
    let mut source = Source::new(from.as_handle())?;
    let mut copied = 0;
    while copied < DRAIN_LIMIT
        && wait::readable(&[source.descriptor], Some(Instant::now()))?.is_some()
        && let Some(bytes) = source.take()?
    {
        to.write_all(bytes)?;
        copied += bytes.len().max(1);
    }
    Ok(())
}

/// Never raises SIGPIPE, which a library's caller may not be ignoring.
pub fn send_all(socket: &impl AsHandle, mut bytes: &[u8]) -> io::Result<()> {
    while !bytes.is_empty() {
        bytes = &bytes[super::socket::send(socket.as_handle(), bytes)?..];
    }
    Ok(())
}

/// Sends small writes and acknowledgements at once. A handshake otherwise stalls for 40 ms.
#[cfg_attr(not(feature = "host-client"), allow(dead_code))]
pub fn without_delay(socket: &TcpStream) -> io::Result<()> {
    socket.set_nodelay(true)?;
    socket::acknowledge_at_once(socket.as_handle())
}

struct Source<'a> {
    descriptor: HandleRef<'a>,
    blocks: bool,
    buffer: Vec<u8>,
}

impl<'a> Source<'a> {
    fn new(descriptor: HandleRef<'a>) -> io::Result<Self> {
        let blocks = stream::blocks(descriptor)?;
        Ok(Self { descriptor, blocks, buffer: Vec::with_capacity(BUFFER_SIZE) })
    }

    /// What is ready, or `None` at the end. A PTY gives 4 KB at a time, so reads are gathered.
    fn take(&mut self) -> io::Result<Option<&[u8]>> {
        self.buffer.clear();
        loop {
            let is_first = self.buffer.is_empty();
            match stream::read_more(self.descriptor, &mut self.buffer) {
                Ok(0) if is_first => return Ok(None),
                Ok(1..) if !self.blocks && self.buffer.len() < BUFFER_SIZE => {}
                Err(error) if is_first && stream::is_hang_up(&error) => return Ok(None),
                Err(error) if is_first && error.kind() != io::ErrorKind::WouldBlock => {
                    return Err(error);
                }
                _ => return Ok(Some(&self.buffer)),
            }
        }
    }
}

/// An unbuffered writer to a descriptor, which waits for room where that does not block.
pub struct Sink<'a> {
    descriptor: HandleRef<'a>,
    stop: Option<HandleRef<'a>>,
}

impl<'a> Sink<'a> {
    pub fn new(descriptor: &'a impl AsHandle) -> Self {
        Self { descriptor: descriptor.as_handle(), stop: None }
    }

    /// Gives up waiting for room, with `BrokenPipe`, once `stop` is readable.
    pub fn until(self, stop: HandleRef<'a>) -> Self {
        Self { stop: Some(stop), ..self }
    }

    fn gets_room(&self) -> io::Result<bool> {
        let mut watched = vec![wait::Source::writable(self.descriptor)];
        watched.extend(self.stop.map(wait::Source::readable));
        // A full PTY that has hung up never has room again, yet a write still says "try again".
        Ok(wait::first(&mut watched, None)? == Some(0) && watched[0].can_write())
    }
}

impl Write for Sink<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        loop {
            match stream::write(self.descriptor, bytes) {
                Err(error) if error.kind() != io::ErrorKind::WouldBlock => return Err(error),
                Err(_) if self.gets_room()? => {}
                Err(_) => return Err(Errno::PIPE.into()),
                written => return written,
            }
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
