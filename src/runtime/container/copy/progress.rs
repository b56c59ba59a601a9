//! Says how far a long transfer has come. Whole lines suit logs and parallel commands alike.

use crate::project::cache::rounded_size;
use crate::runtime::IoContext;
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
            let [done, total] = [self.done, self.total].map(rounded_size);
            self.io.note(&format!("{}: {done} of {total}\n", self.heading));
        }
    }
}
