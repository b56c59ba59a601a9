//! A pipe, socket or file that several commands read, each at its own offset.
//!
//! Bytes leave it only when some command has read them, so what none reads stays for our caller.

use crate::sys::fs::Status;
use crate::sys::handle::{AsHandle, Handle, HandleRef};
use crate::sys::lookahead::{self, Lookahead, PAGE};
use crate::sys::{Flag, SetOnDrop, lock, stream};
use std::io;
use std::sync::Mutex;

/// How much of a stream is kept for the commands that have yet to read it.
const KEPT_LIMIT: usize = 64 << 20;

pub struct Source {
    pub handle: Handle,
    /// `None` for a file, which can be read anywhere.
    lookahead: Option<Lookahead>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// The furthest that any command has read.
    taken: u64,
    /// The first of those bytes.
    kept: Vec<u8>,
    /// Is set when `taken` next grows.
    growth: Option<(Flag, SetOnDrop)>,
}

pub enum View {
    /// Up to a page.
    Bytes(Vec<u8>),
    /// Nothing has come yet. When it does, either the source or this flag becomes readable.
    Silence(Flag),
    End,
}

impl Source {
    /// `None` where one cannot look without taking.
    pub fn new(handle: HandleRef<'_>) -> Option<Self> {
        let is_file = Status::of(handle).ok()?.is_file();
        let lookahead = if is_file { None } else { Some(Lookahead::of(handle)?) };
        Some(Self { handle: handle.try_clone_to_owned().ok()?, lookahead, state: Mutex::default() })
    }

    pub fn taken(&self) -> u64 {
        lock(&self.state).taken
    }

    /// What a command finds at this offset, which is no further than all have read.
    pub fn view(&self, offset: u64) -> io::Result<View> {
        let state = &mut *lock(&self.state);
        let bytes = match &self.lookahead {
            None => Some(self.read_file(state.taken - offset)?),
            Some(lookahead) if offset == state.taken => lookahead.peek(self.handle.as_handle())?,
            Some(_) => match state.kept.get(offset as usize..) {
                Some(rest @ [_, ..]) => Some(rest[..rest.len().min(PAGE)].to_vec()),
                _ => return Err(too_far_behind()),
            },
        };
        Ok(match (bytes, &state.growth) {
            (Some(bytes), _) if bytes.is_empty() => View::End,
            (Some(bytes), _) => View::Bytes(bytes),
            (None, Some((flag, _))) => View::Silence(flag.clone()),
            (None, None) => View::Silence(state.growth.insert(Flag::guarded()?).0.clone()),
        })
    }

    /// A command has read up to this offset.
    pub fn take_until(&self, offset: u64) -> io::Result<()> {
        let state = &mut *lock(&self.state);
        let Some(length @ 1..) = offset.checked_sub(state.taken) else { return Ok(()) };
        if self.lookahead.is_none() {
            stream::seek_to(
                self.handle.as_handle(),
                stream::position(self.handle.as_handle())? + length,
            )?;
        } else {
            let bytes = lookahead::take(self.handle.as_handle(), length as usize)?;
            state.kept.extend(&bytes[..bytes.len().min(KEPT_LIMIT - state.kept.len())]);
        }
        state.taken = offset;
        state.growth = None;
        Ok(())
    }

    /// From so many bytes before the file's own offset.
    fn read_file(&self, behind: u64) -> io::Result<Vec<u8>> {
        let position = stream::position(self.handle.as_handle())?;
        let mut bytes = vec![0; PAGE];
        let length =
            stream::read_at(self.handle.as_handle(), &mut bytes, position.saturating_sub(behind))?;
        stream::seek_to(self.handle.as_handle(), position)?;
        bytes.truncate(length);
        Ok(bytes)
    }
}

fn too_far_behind() -> io::Error {
    io::Error::other(format!(
        "another command or run reads it too, and it is over the limit of {} MiB; redirect it from a file",
        KEPT_LIMIT >> 20
    ))
}
