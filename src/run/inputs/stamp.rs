//! A file's metadata, which stands for its content while it stays the same.

use crate::sys::fs::Status;
use std::time::{Duration, SystemTime};

pub type Stamp = [u8; 56];

/// Equals no file's stamp.
pub const NO_STAMP: Stamp = [0; 56];

pub fn stamp_of(status: &Status) -> Stamp {
    let Status { device, inode, size, modified, changed, .. } = *status;
    let times = [modified.seconds, modified.nanoseconds, changed.seconds, changed.nanoseconds];
    let words = [device, inode, size].into_iter().chain(times.map(|time| time as u64));
    let mut stamp = NO_STAMP;
    stamp
        .as_chunks_mut()
        .0
        .iter_mut()
        .zip(words)
        .for_each(|(slot, word)| *slot = word.to_le_bytes());
    stamp
}

/// A moment before some files are read.
#[derive(Clone, Copy)]
pub struct Moment(Duration);

impl Moment {
    pub fn now() -> Self {
        Self(SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default())
    }

    /// A file that changed within the last tick of its file system's clock could change again and
    /// keep its stamp. Some file systems count in steps of two seconds.
    pub fn finds_settled(self, status: &Status) -> bool {
        let changed =
            Duration::new(status.changed.seconds.max(0) as u64, status.changed.nanoseconds as u32);
        let tick = Duration::from_millis(if changed.subsec_nanos() == 0 { 2020 } else { 20 });
        changed + tick < self.0
    }
}
