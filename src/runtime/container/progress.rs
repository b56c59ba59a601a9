//! Says how far a long transfer has come. Whole lines suit logs and parallel commands alike.

use crate::project::cache::rounded_size;
use crate::runtime::IoContext;
use std::io::{self, Write};
use std::time::{Duration, Instant};

const INTERVAL: Duration = Duration::from_secs(2);

pub struct Progress<'a> {
    io: &'a IoContext,
    heading: &'static str,
    total: u64,
    done: u64,
    due: Instant,
}

impl<'a> Progress<'a> {
    pub fn new(io: &'a IoContext, heading: &'static str, total: u64) -> Self {
        Self { io, heading, total, done: 0, due: Instant::now() + INTERVAL }
    }

    pub fn add(&mut self, count: usize) {
        self.done += count as u64;
        if Instant::now() >= self.due {
            self.due = Instant::now() + INTERVAL;
            let [done, total] = [self.done, self.total.max(self.done)].map(rounded_size);
            self.io.note(&format!("{}: {done} of {total}\n", self.heading));
        }
    }
}

/// Counts what is written to it as our binary, on its way to a container.
pub struct Upload<'a> {
    to: &'a mut dyn Write,
    progress: Progress<'a>,
}

impl<'a> Upload<'a> {
    pub fn new(to: &'a mut dyn Write, io: &'a IoContext, total: u64) -> Self {
        Self { to, progress: Progress::new(io, "Copying ivk to the container", total) }
    }
}

impl Write for Upload<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.to.write(bytes).inspect(|&count| self.progress.add(count))
    }

    fn flush(&mut self) -> io::Result<()> {
        self.to.flush()
    }
}
