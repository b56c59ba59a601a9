//! Reads and writes on any kind of handle.

use super::errno::{Errno, checked};
use super::handle::{Handle, HandleRef};
pub use super::pipes::{Peeker, pipe};
use super::wait::{self, Source};
use super::{modes, pipes, socket};
use crate::sys::fs::Status;
use std::collections::BTreeSet;
use std::fs::File;
use std::io::{self, Seek, SeekFrom, Write};
use std::mem::ManuallyDrop;
use std::os::windows::fs::FileExt;
use std::os::windows::io::FromRawHandle;
use std::ptr::null_mut;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;
use windows_sys::Win32::Foundation::{CompareObjectHandles, ERROR_ACCESS_DENIED, ERROR_NO_DATA};
use windows_sys::Win32::Storage::FileSystem::*;
use windows_sys::Win32::System::Console::*;

/// The most that a pipe takes in one piece, never mixed with another writer's bytes.
pub const ATOMIC_WRITE: usize = 512;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Class {
    File,
    Console,
    /// Such as `NUL`.
    Device,
    Pipe,
    Socket,
    /// An event or a process.
    Object,
}

impl Class {
    pub fn of(handle: HandleRef<'_>) -> Self {
        if handle.is_socket {
            return Self::Socket;
        }
        // SAFETY: the handle is open.
        match unsafe { GetFileType(handle.raw()) } {
            FILE_TYPE_DISK => Self::File,
            FILE_TYPE_CHAR if modes::is_terminal(handle) => Self::Console,
            FILE_TYPE_CHAR => Self::Device,
            FILE_TYPE_PIPE => Self::Pipe,
            _ => Self::Object,
        }
    }
}

/// Lends a handle to the calls that std has only for a `File`.
pub(super) fn with_file<T>(handle: HandleRef<'_>, act: impl FnOnce(&File) -> T) -> T {
    // SAFETY: the handle is open while it is borrowed, and this file never closes it.
    act(&ManuallyDrop::new(unsafe { File::from_raw_handle(handle.raw()) }))
}

/// `None` if there is nothing to read yet. Not for regular files, which need no waiting.
pub fn try_read(source: HandleRef<'_>, buffer: &mut [u8]) -> io::Result<Option<usize>> {
    match wait::readable(&[source], Some(Instant::now()))? {
        Some(_) => unless_blocked(read(source, buffer)),
        None => Ok(None),
    }
}

/// `None` if there is no room yet. Not for regular files either.
pub fn try_write(sink: HandleRef<'_>, data: &[u8]) -> io::Result<Option<usize>> {
    unless_blocked(match Class::of(sink) {
        Class::Pipe => pipes::write_now(sink, data).map_err(misuse),
        Class::Socket => socket::send_now(sink, data),
        _ => write(sink, data),
    })
}

fn unless_blocked(result: io::Result<usize>) -> io::Result<Option<usize>> {
    match result {
        Err(error) if error.kind() == io::ErrorKind::WouldBlock => Ok(None),
        result => result.map(Some),
    }
}

/// Windows denies access where a handle was opened for the other direction.
fn misuse(error: io::Error) -> io::Error {
    if error.raw_os_error() == Some(ERROR_ACCESS_DENIED as i32) {
        Errno::BADF.into()
    } else {
        error
    }
}

pub fn read(source: HandleRef<'_>, buffer: &mut [u8]) -> io::Result<usize> {
    match Class::of(source) {
        Class::Socket => return socket::receive(source, buffer),
        Class::Console => return modes::read(buffer),
        _ => {}
    }
    let mut count = 0;
    let length = buffer.len().min(1 << 30) as u32;
    // SAFETY: the call writes at most `length` bytes, and one integer.
    match checked(unsafe {
        ReadFile(source.raw(), buffer.as_mut_ptr(), length, &mut count, null_mut())
    }) {
        Err(error) if error.raw_os_error() == Some(ERROR_NO_DATA as i32) => {
            Err(Errno::AGAIN.into())
        }
        read => read.map(|()| count as usize).or_else(pipes::zero_at_end).map_err(misuse),
    }
}

/// As [`read`], into the room that the vector has to spare.
pub fn read_more(source: HandleRef<'_>, data: &mut Vec<u8>) -> io::Result<usize> {
    let start = data.len();
    data.resize(data.capacity().min(start + (1 << 20)), 0);
    let count = read(source, &mut data[start..]);
    data.truncate(start + count.as_ref().unwrap_or(&0));
    count
}

pub fn write(sink: HandleRef<'_>, data: &[u8]) -> io::Result<usize> {
    match Class::of(sink) {
        Class::Socket => socket::send(sink, data),
        Class::Console => modes::write(data),
        Class::Pipe => pipes::write(sink, data).map_err(misuse),
        _ => with_file(sink, |mut file| file.write(data)).map_err(misuse),
    }
}

/// A handle from which exactly these bytes can be read.
pub fn holding(data: &[u8]) -> io::Result<Handle> {
    let mut file = crate::sys::temp::nameless_file()?;
    file.write_all(data)?;
    file.rewind()?;
    Ok(file.into())
}

/// Moves a file's offset back.
pub fn unread(file: HandleRef<'_>, length: usize) -> io::Result<u64> {
    with_file(file, |mut file| file.seek(SeekFrom::Current(-(length as i64))))
}

/// A file's offset.
pub fn position(file: HandleRef<'_>) -> io::Result<u64> {
    unread(file, 0)
}

pub fn seek_to(file: HandleRef<'_>, offset: u64) -> io::Result<()> {
    with_file(file, |mut file| file.seek(SeekFrom::Start(offset)).map(drop))
}

/// Reads a file at an offset. Its own offset is unknown afterwards.
pub fn read_at(file: HandleRef<'_>, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
    with_file(file, |file| file.seek_read(buffer, offset))
}

/// Only for a handle that no other process shares.
pub fn never_block(handle: HandleRef<'_>) -> io::Result<()> {
    match Class::of(handle) {
        Class::Pipe => pipes::set_blocking(handle, false),
        Class::Socket => socket::with_stream(handle, |stream| stream.set_nonblocking(true)),
        _ => Ok(()),
    }
}

/// Whether a read or a write of this handle may wait.
pub fn blocks(handle: HandleRef<'_>) -> io::Result<bool> {
    Ok(Class::of(handle) != Class::Pipe || pipes::blocks(handle))
}

/// Whether a read failed because the far side has gone.
pub fn is_hang_up(error: &io::Error) -> bool {
    matches!(error.kind(), io::ErrorKind::ConnectionReset | io::ErrorKind::ConnectionAborted)
}

/// Pipes keep the size that they were made with.
pub fn grow_pipe(_: HandleRef<'_>, _: usize) {}

/// The kernel copies nothing.
pub fn copy_in_kernel(_: HandleRef<'_>, _: HandleRef<'_>, _: usize) -> usize {
    0
}

fn standard(which: STD_HANDLE) -> HandleRef<'static> {
    // SAFETY: the standard handles are never closed.
    unsafe { HandleRef::from_raw(GetStdHandle(which)) }
}

/// Whether what is written to the two goes to the same place. Only a file has an identity.
pub fn are_same(one: HandleRef<'_>, other: HandleRef<'_>) -> bool {
    let identity = |file| Status::of(file).ok().map(|status| status.identity());
    match (Class::of(one), Class::of(other)) {
        (Class::File, Class::File) => identity(one).is_some_and(|it| Some(it) == identity(other)),
        (Class::Console, Class::Console) => true,
        // SAFETY: both handles are open.
        _ => unsafe { CompareObjectHandles(one.raw(), other.raw()) != 0 },
    }
}

/// The process's own standard input.
pub fn stdin() -> HandleRef<'static> {
    standard(STD_INPUT_HANDLE)
}

pub fn stdout() -> HandleRef<'static> {
    standard(STD_OUTPUT_HANDLE)
}

pub fn stderr() -> HandleRef<'static> {
    standard(STD_ERROR_HANDLE)
}

/// Takes over the handles that the process was started with, up to the number `highest`.
/// A second call gets none, and neither does a library's caller.
pub fn adopt_inherited(highest: u32) -> Vec<(u32, Handle)> {
    static ADOPTED: AtomicBool = AtomicBool::new(false);
    if !crate::sys::owns_process() || ADOPTED.swap(true, Ordering::Relaxed) {
        return Vec::new();
    }
    // One handle may stand under several numbers, so each number gets a copy.
    let mut originals = BTreeSet::new();
    let mut adopted = Vec::new();
    for number in 0..=highest {
        let Some(original) = super::spawn::inherited(number) else { continue };
        let Ok(copy) = original.try_clone_to_owned() else { continue };
        originals.insert(original.raw());
        adopted.push((number, copy));
    }
    // SAFETY: the copies stand in for the originals, which nothing else owns.
    unsafe {
        for (number, copy) in &adopted {
            let standard = [STD_INPUT_HANDLE, STD_OUTPUT_HANDLE, STD_ERROR_HANDLE];
            standard.get(*number as usize).map(|&which| SetStdHandle(which, copy.raw()));
        }
        originals.into_iter().for_each(|original| drop(Handle::returned(original)));
    }
    adopted
}

pub(super) fn is_ready(source: Source<'_>) -> io::Result<()> {
    wait::first(&mut [source], Some(Instant::now()))?.map(drop).ok_or_else(|| Errno::AGAIN.into())
}

/// How many bytes a pipe holds.
pub fn pipe_length(pipe: HandleRef<'_>) -> io::Result<usize> {
    pipes::available(pipe).or_else(pipes::zero_at_end)
}
