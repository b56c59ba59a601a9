//! Shows what a pipe or a socket holds, and leaves it there for whoever reads next.

use super::fs::{Kind, Status};
use super::handle::HandleRef;
use super::socket;
use super::stream::{self, Peeker};
use std::io;

/// The least that a pipe can be made to hold. One of this size has room only when it is empty.
pub const PAGE: usize = 4096;

pub enum Lookahead {
    Pipe(Peeker),
    Socket,
}

impl Lookahead {
    /// `None` for any other kind of file, and where the system cannot do it.
    pub fn of(source: HandleRef<'_>) -> Option<Self> {
        match Status::of(source).ok()?.kind {
            // Wine cannot look into a pipe of Unix's.
            Kind::Fifo if cfg!(windows) && stream::pipe_length(source).is_err() => None,
            Kind::Fifo => Peeker::new().ok().map(Self::Pipe),
            Kind::Socket => Some(Self::Socket),
            _ => None,
        }
    }

    /// Up to a [`PAGE`]. It is empty at the end, and `None` if nothing has come yet.
    pub fn peek(&self, source: HandleRef<'_>) -> io::Result<Option<Vec<u8>>> {
        let mut bytes = Vec::with_capacity(PAGE);
        let length = match self {
            Self::Pipe(peeker) => peeker.peek(source, &mut bytes)?,
            Self::Socket => socket::peek(source, &mut bytes)?,
        };
        Ok(length.map(|_| bytes))
    }
}

/// Removes bytes that have been peeked at, and gives them. It never waits.
pub fn take(source: HandleRef<'_>, length: usize) -> io::Result<Vec<u8>> {
    let mut bytes = vec![0; length];
    if length > 0 && stream::try_read(source, &mut bytes)? != Some(length) {
        return Err(io::Error::other("another process is reading it too"));
    }
    Ok(bytes)
}
