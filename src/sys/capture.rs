//! Keeps what a run writes to its pipes.
//!
//! Whoever waits for the run empties them, so a short run needs no thread for its output.

use super::handle::{AsHandle, Handle, HandleRef};
use super::relay::DRAIN_LIMIT;
use super::{Flag, lock, stream, wait};
use std::io::{self};
use std::sync::{Arc, Mutex};
use std::time::Instant;

/// The most that is kept of each stream.
const LIMIT: usize = 256 << 20;
const USUAL_PIPE: usize = 64 << 10;

/// Clones share the pipes.
#[derive(Clone, Default)]
pub struct Captures(Arc<Mutex<Vec<io::Result<Capture>>>>);

/// After a failed read the error replaces it, which closes the pipe and so stops the writer.
struct Capture {
    pipe: Handle,
    bytes: Vec<u8>,
    has_ended: bool,
}

impl Capture {
    /// False if there was nothing to read.
    fn read(&mut self) -> io::Result<bool> {
        if self.has_ended {
            return Ok(false);
        }
        let before = self.bytes.len();
        self.bytes.reserve(before.clamp(1 << 10, DRAIN_LIMIT));
        match stream::read_more(self.pipe.as_handle(), &mut self.bytes) {
            Ok(0) => {
                self.has_ended = true;
                return Ok(false);
            }
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => return Ok(false),
            read => read?,
        };
        if self.bytes.len() > LIMIT {
            let message = format!("it is past the capture limit of {} MiB", LIMIT >> 20);
            return Err(io::Error::other(message));
        }
        // A writer with much to say then seldom has to wait for us.
        if (before..self.bytes.len()).contains(&(4 * USUAL_PIPE)) {
            stream::grow_pipe(self.pipe.as_handle(), DRAIN_LIMIT);
        }
        Ok(true)
    }
}

/// False if none had anything.
fn read_each(captures: &mut [io::Result<Capture>]) -> bool {
    let mut has_read = false;
    for slot in captures {
        match slot.as_mut().map(Capture::read) {
            Ok(Ok(any)) => has_read |= any,
            Ok(Err(error)) => *slot = Err(error),
            Err(_) => {}
        }
    }
    has_read
}

impl Captures {
    /// Gives the writing end of a new pipe. Keep it open until the run has ended.
    pub fn add(&self) -> io::Result<Handle> {
        let (pipe, writer) = stream::pipe()?;
        stream::never_block(pipe.as_handle())?;
        lock(&self.0).push(Ok(Capture { pipe, bytes: Vec::new(), has_ended: false }));
        Ok(writer)
    }

    /// Does as [`wait::readable`], and empties the pipes meanwhile.
    pub fn read_until(
        &self,
        descriptors: &[HandleRef<'_>],
        deadline: Option<Instant>,
    ) -> io::Result<Option<usize>> {
        let mut captures = lock(&self.0);
        // A busy descriptor must not hold off the deadline.
        while deadline.is_none_or(|deadline| Instant::now() < deadline) {
            let pipes = captures.iter().flatten().map(|capture| capture.pipe.as_handle());
            let watched: Vec<_> = descriptors.iter().copied().chain(pipes).collect();
            match wait::readable(&watched, deadline)? {
                Some(index) if index >= descriptors.len() => {}
                outcome => return Ok(outcome),
            }
            read_each(&mut captures);
        }
        Ok(None)
    }

    /// Call once our own writing ends are closed. It reads until the others are too, and gives
    /// `keep` each pipe that is still open at the deadline.
    pub fn read_to_ends(&self, deadline: Instant, keep: impl Fn(HandleRef<'_>)) {
        let mut captures = lock(&self.0);
        loop {
            let has_read = read_each(&mut captures);
            let open = captures.iter().flatten().filter(|capture| !capture.has_ended);
            let open: Vec<_> = open.map(|capture| capture.pipe.as_handle()).collect();
            if open.is_empty()
                || Instant::now() >= deadline
                || !has_read && wait::readable(&open, Some(deadline)).is_err()
            {
                return open.into_iter().for_each(keep);
            }
        }
    }

    /// For a run that does not wait in `read_until`: another thread does.
    pub fn read_during<T>(&self, run: impl FnOnce() -> T) -> io::Result<T> {
        if lock(&self.0).is_empty() {
            return Ok(run());
        }
        let (ended, running) = Flag::guarded()?;
        std::thread::scope(|scope| {
            let _running = running;
            std::thread::Builder::new()
                .spawn_scoped(scope, || self.read_until(&[ended.as_handle()], None))?;
            Ok(run())
        })
    }

    /// What each pipe got, in the order in which they were added. A daemon may still be writing,
    /// so this takes only what is there now.
    pub fn finish(self) -> impl Iterator<Item = io::Result<Vec<u8>>> {
        std::mem::take(&mut *lock(&self.0)).into_iter().map(|capture| {
            let mut capture = capture?;
            let enough = capture.bytes.len() + DRAIN_LIMIT;
            while capture.bytes.len() < enough && capture.read()? {}
            Ok(capture.bytes)
        })
    }
}
