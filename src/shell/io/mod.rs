//! The shell's descriptors. One becomes the kernel's only when a host program needs it.

mod collector;
mod read;
mod stream;
mod wait;
mod write;

pub use collector::Collector;
pub use read::{LineEnd, LineRequest};
pub use stream::{Nature, Stream};
pub use write::Outbox;

use crate::sys::fs::Errno;
use crate::sys::handle::Handle;
use std::io;
use std::sync::Arc;

/// Open streams by their numbers. There are few, so a list is the quickest.
#[derive(Clone, Default)]
pub struct Descriptors(Vec<(u32, Arc<Stream>)>);

/// What a redirection has replaced, to be put back after its command.
pub struct Displaced {
    pub number: u32,
    pub stream: Option<Arc<Stream>>,
    /// It was for `<( )`, which even `exec` does not keep.
    pub always_restored: bool,
}

impl Descriptors {
    pub fn inherited(descriptors: impl IntoIterator<Item = (u32, Handle)>) -> Self {
        Self(
            descriptors
                .into_iter()
                .map(|(number, open)| (number, Stream::inherited(open)))
                .collect(),
        )
    }

    #[inline]
    pub fn get(&self, number: u32) -> io::Result<&Arc<Stream>> {
        let found = self.0.iter().find(|(open, _)| *open == number);
        found.map(|(_, stream)| stream).ok_or_else(|| Errno::BADF.into())
    }

    /// Gives what the number meant before.
    pub fn set(&mut self, number: u32, stream: Option<Arc<Stream>>) -> Option<Arc<Stream>> {
        match (self.0.iter().position(|(open, _)| *open == number), stream) {
            (Some(index), Some(stream)) => Some(std::mem::replace(&mut self.0[index].1, stream)),
            (Some(index), None) => Some(self.0.swap_remove(index).1),
            (None, stream) => {
                self.0.extend(stream.map(|stream| (number, stream)));
                None
            }
        }
    }

    pub fn first_free(&self, mut candidates: impl Iterator<Item = u32>) -> io::Result<u32> {
        candidates.find(|&number| self.get(number).is_err()).ok_or_else(|| Errno::MFILE.into())
    }

    pub fn iter(&self) -> impl Iterator<Item = &(u32, Arc<Stream>)> {
        self.0.iter()
    }

    pub fn clear(&mut self) {
        self.0.clear();
    }
}
