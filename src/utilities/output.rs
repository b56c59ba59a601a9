//! Buffered output, and files that are opened for writing.

use crate::shell::utility::{Caller, Output};
use crate::sys::describe;
use crate::sys::fs::Errno;
use crate::sys::handle::{AsHandle, HandleRef};
use crate::sys::wait;
use crate::sys::wait::Source;
use std::fs::File;
use std::io::{self, Write};
use std::time::{Duration, Instant};

/// How much is gathered before a write.
const CHUNK: usize = 64 << 10;

/// Gathers small writes. The buffer grows on demand, so a short call pays for no large one.
pub struct Printer<'a> {
    /// A hot loop may append here, and then calls [`Self::drain`].
    pub buffer: Vec<u8>,
    target: &'a mut dyn Output,
    redirected: Option<Sink<'a>>,
    shell: &'a dyn Caller,
    failed: bool,
    has_widened: bool,
}

impl<'a> Printer<'a> {
    pub fn new(target: &'a mut dyn Output, shell: &'a dyn Caller) -> Self {
        Self {
            buffer: Vec::new(),
            target,
            redirected: None,
            shell,
            failed: false,
            has_widened: false,
        }
    }

    #[inline]
    pub fn put(&mut self, bytes: &[u8]) -> io::Result<()> {
        if bytes.len() >= CHUNK / 2 {
            self.flush()?;
            return self.send(bytes);
        }
        self.buffer.extend_from_slice(bytes);
        self.drain()
    }

    /// Writes these bytes and then the one that ends a line.
    #[inline]
    pub fn line(&mut self, bytes: &[u8], end: u8) -> io::Result<()> {
        self.put(bytes)?;
        self.buffer.push(end);
        Ok(())
    }

    /// Flushes if enough has gathered.
    #[inline]
    pub fn drain(&mut self) -> io::Result<()> {
        if self.buffer.len() < CHUNK { Ok(()) } else { self.flush() }
    }

    pub fn flush(&mut self) -> io::Result<()> {
        if self.buffer.is_empty() {
            return Ok(());
        }
        let gathered = std::mem::take(&mut self.buffer);
        let sent = self.send(&gathered);
        self.buffer = gathered;
        self.buffer.clear();
        sent
    }

    fn send(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.shell.check_signals()?;
        if bytes.len() >= CHUNK / 2 && !self.has_widened {
            self.target.expect_much();
            self.has_widened = true;
        }
        let target =
            self.redirected.as_mut().map_or(&mut *self.target as &mut dyn Write, |sink| sink);
        target.write_all(bytes).map_err(|error| {
            self.failed = true;
            match Errno::from_io_error(&error) {
                None | Some(Errno::PIPE) => error,
                Some(_) => {
                    io::Error::new(error.kind(), format!("write error: {}", describe(&error)))
                }
            }
        })
    }

    /// Writes to this file from now on, or else to the first target. Gives the file before.
    pub fn redirect(&mut self, sink: Option<Sink<'a>>) -> io::Result<Option<Sink<'a>>> {
        self.flush()?;
        Ok(std::mem::replace(&mut self.redirected, sink))
    }

    /// Fails if the reader has gone, for a utility that waits with nothing to write.
    pub fn check_reader(&self) -> io::Result<()> {
        let Some(descriptor) = self.target.far_side() else { return Ok(()) };
        let mut watched = [Source::new(descriptor, false, false)];
        match wait::first(&mut watched, Some(Instant::now())) {
            Ok(Some(_)) => Err(Errno::PIPE.into()),
            _ => Ok(()),
        }
    }

    /// Whether the shell drops what is printed.
    pub fn is_dropped(&self) -> bool {
        self.target.is_dropped()
    }

    /// Whether an error in hand came from here, rather than from an input.
    pub fn has_failed(&self) -> bool {
        self.failed
    }

    /// The kernel's descriptor, where there is one. Flush before writing to it.
    pub fn descriptor(&self) -> Option<HandleRef<'_>> {
        self.target.descriptor()
    }
}

impl Write for Printer<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.put(bytes).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Printer::flush(self)
    }
}

/// An unbuffered file whose writes a signal can end, even if it is a FIFO or a device.
pub struct Sink<'a> {
    pub file: File,
    shell: &'a dyn Caller,
}

impl<'a> Sink<'a> {
    pub fn new(file: File, shell: &'a dyn Caller) -> Self {
        Self { file, shell }
    }
}

impl Write for Sink<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        loop {
            self.shell.check_signals()?;
            match self.file.write(bytes) {
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => {
                    self.shell.will_block();
                    let deadline = Instant::now() + Duration::from_millis(50);
                    // Whatever ends the wait, the next write tells how things stand.
                    let _ =
                        wait::first(&mut [Source::writable(self.file.as_handle())], Some(deadline));
                }
                result => return result,
            }
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Output for Sink<'_> {
    fn descriptor(&self) -> Option<HandleRef<'_>> {
        Some(self.file.as_handle())
    }
}
