//! Pipes, which Windows cannot wait for. Each question here is answered at once.

use super::errno::{Errno, checked};
use super::handle::{Handle, HandleRef};
use std::io;
use std::ptr::{null, null_mut};
use windows_sys::Wdk::Storage::FileSystem::{
    FILE_PIPE_CONNECTED_STATE, FILE_PIPE_LOCAL_INFORMATION, FilePipeLocalInformation,
    NtQueryInformationFile,
};
use windows_sys::Win32::Storage::FileSystem::WriteFile;
use windows_sys::Win32::System::Pipes::*;

/// It also tells our pipes from those that we were started with.
const SIZE: u32 = 68 << 10;

/// A reading and a writing end.
pub fn pipe() -> io::Result<(Handle, Handle)> {
    let mut ends = [null_mut(); 2];
    // SAFETY: the call writes two new handles.
    unsafe {
        checked(CreatePipe(&mut ends[0], &mut ends[1], null(), SIZE))?;
        Ok((Handle::returned(ends[0])?, Handle::returned(ends[1])?))
    }
}

/// How many bytes can be read. It fails once the writers have gone and none is left.
pub fn available(pipe: HandleRef<'_>) -> io::Result<usize> {
    let mut count = 0;
    // SAFETY: the call writes one integer.
    checked(unsafe {
        PeekNamedPipe(pipe.raw(), null_mut(), 0, null_mut(), &mut count, null_mut())
    })?;
    Ok(count as usize)
}

/// To Windows, the end of a pipe is an error.
pub fn zero_at_end(error: io::Error) -> io::Result<usize> {
    if Errno::from_io_error(&error) == Some(Errno::PIPE) { Ok(0) } else { Err(error) }
}

/// Looks into pipes without taking anything out of them.
pub struct Peeker;

impl Peeker {
    pub fn new() -> io::Result<Self> {
        Ok(Self)
    }

    /// Appends a copy of what the pipe holds. Gives `None` if that is nothing yet.
    pub fn peek(&self, pipe: HandleRef<'_>, copy: &mut Vec<u8>) -> io::Result<Option<usize>> {
        let room = copy.spare_capacity_mut();
        let mut count = 0;
        // SAFETY: the call fills `count` bytes of the room.
        unsafe {
            let peeked = checked(PeekNamedPipe(
                pipe.raw(),
                room.as_mut_ptr().cast(),
                room.len() as u32,
                &mut count,
                null_mut(),
                null_mut(),
            ));
            if let Err(error) = peeked {
                return zero_at_end(error).map(Some);
            }
            copy.set_len(copy.len() + count as usize);
        }
        Ok((count > 0).then_some(count as usize))
    }
}

fn facts(pipe: HandleRef<'_>) -> Option<FILE_PIPE_LOCAL_INFORMATION> {
    let mut facts = FILE_PIPE_LOCAL_INFORMATION::default();
    let size = size_of_val(&facts) as u32;
    let into = (&raw mut facts).cast();
    // SAFETY: the call writes one status and at most `size` bytes.
    let status = unsafe {
        NtQueryInformationFile(
            pipe.raw(),
            &mut Default::default(),
            into,
            size,
            FilePipeLocalInformation,
        )
    };
    (status >= 0).then_some(facts)
}

pub fn has_hung_up(pipe: HandleRef<'_>) -> bool {
    facts(pipe).is_some_and(|facts| facts.NamedPipeState != FILE_PIPE_CONNECTED_STATE)
}

/// Zero may also mean that a reader is waiting for more than the pipe holds.
pub fn room(pipe: HandleRef<'_>) -> usize {
    facts(pipe).map_or(0, |facts| facts.WriteQuotaAvailable as usize)
}

pub fn blocks(pipe: HandleRef<'_>) -> bool {
    let mut state = 0;
    let none = null_mut();
    // SAFETY: the call writes one integer.
    unsafe { GetNamedPipeHandleStateW(pipe.raw(), &mut state, none, none, none, null_mut(), 0) };
    state & PIPE_NOWAIT == 0
}

pub fn set_blocking(pipe: HandleRef<'_>, blocks: bool) -> io::Result<()> {
    let mode = if blocks { PIPE_WAIT } else { PIPE_NOWAIT };
    // SAFETY: the call reads one integer.
    checked(unsafe { SetNamedPipeHandleState(pipe.raw(), &mode, null(), null()) })
}

/// A pipe that does not block takes all of a write or nothing, so this offers less and less.
pub fn write(pipe: HandleRef<'_>, data: &[u8]) -> io::Result<usize> {
    let mut length = data.len().min(1 << 30) as u32;
    while length > 0 {
        let mut count = 0;
        // SAFETY: the call reads at most `length` bytes, and writes one integer.
        checked(unsafe { WriteFile(pipe.raw(), data.as_ptr(), length, &mut count, null_mut()) })?;
        if count > 0 {
            return Ok(count as usize);
        }
        length = if length > 512 { (length / 4).min(SIZE / 2) } else { 0 };
    }
    if data.is_empty() { Ok(0) } else { Err(Errno::AGAIN.into()) }
}

/// As [`write`], to a pipe that may block.
pub fn write_now(pipe: HandleRef<'_>, data: &[u8]) -> io::Result<usize> {
    let facts = facts(pipe).unwrap_or_default();
    if facts.WriteQuotaAvailable > 0 {
        return write(pipe, &data[..data.len().min(facts.WriteQuotaAvailable as usize)]);
    }
    // Another program reads a pipe that is not ours, so waiting for it blocks none of our own work.
    if facts.InboundQuota != SIZE || !blocks(pipe) {
        return write(pipe, data);
    }
    // Only a write tells a full pipe from a waiting reader.
    static SWITCHING: std::sync::Mutex<()> = std::sync::Mutex::new(());
    let _alone = crate::sys::lock(&SWITCHING);
    if set_blocking(pipe, false).is_err() {
        return Err(if has_hung_up(pipe) { Errno::PIPE } else { Errno::AGAIN }.into());
    }
    let written = write(pipe, data);
    let _ = set_blocking(pipe, true);
    written
}
