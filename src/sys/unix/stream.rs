//! Reads and writes that never block, on descriptors whose flags are shared and so cannot change.

use super::backend;
pub use super::backend::{Peeker, grow_pipe};
use crate::sys::fs::Status;
use crate::sys::wait::{self, Source};
use rustix::fs::{OFlags, fcntl_getfl};
use rustix::io::{Errno, retry_on_intr};
use std::fs::File;
use std::io::{self, Seek, Write};
use std::os::fd::{AsFd, BorrowedFd, FromRawFd, OwnedFd};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

/// The most that a pipe takes in one piece, never mixed with another writer's bytes.
pub const ATOMIC_WRITE: usize = libc::PIPE_BUF;

/// A reading and a writing end.
pub fn pipe() -> io::Result<(OwnedFd, OwnedFd)> {
    let (reader, writer) = io::pipe()?;
    Ok((reader.into(), writer.into()))
}

/// `None` if there is nothing to read yet. Not for regular files, which need no waiting.
pub fn try_read(source: BorrowedFd<'_>, buffer: &mut [u8]) -> io::Result<Option<usize>> {
    match backend::read_no_wait(source, buffer) {
        Err(error) if lacks_no_wait(error) => {
            let read =
                when_ready(Source::readable(source), || rustix::io::read(source, &mut *buffer))?;
            // A pipe's writing end never becomes readable.
            if read.is_none() && fcntl_getfl(source)? & OFlags::RWMODE == OFlags::WRONLY {
                return Err(Errno::BADF.into());
            }
            Ok(read)
        }
        result => unless_blocked(result),
    }
}

/// `None` if there is no room yet. Not for regular files either.
pub fn try_write(sink: BorrowedFd<'_>, data: &[u8]) -> io::Result<Option<usize>> {
    match backend::write_no_wait(sink, data) {
        Err(error) if lacks_no_wait(error) => {
            let fits = &data[..data.len().min(ATOMIC_WRITE)];
            when_ready(Source::writable(sink), || rustix::io::write(sink, fits))
        }
        result => unless_blocked(result),
    }
}

/// Terminals, FIFOs, older kernels and some sandboxes do.
fn lacks_no_wait(error: Errno) -> bool {
    matches!(error, Errno::OPNOTSUPP | Errno::NOSYS | Errno::INVAL | Errno::PERM)
}

fn when_ready(
    source: Source<'_>,
    transfer: impl FnMut() -> Result<usize, Errno>,
) -> io::Result<Option<usize>> {
    match wait::first(&mut [source], Some(Instant::now()))? {
        Some(_) => unless_blocked(retry_on_intr(transfer)),
        None => Ok(None),
    }
}

pub(in crate::sys) fn unless_blocked(result: Result<usize, Errno>) -> io::Result<Option<usize>> {
    match result {
        Err(Errno::AGAIN | Errno::INTR) => Ok(None),
        result => Ok(Some(result?)),
    }
}

/// A descriptor from which exactly these bytes can be read. On Linux it needs no file system.
pub fn holding(data: &[u8]) -> io::Result<OwnedFd> {
    let (reader, writer) = pipe()?;
    never_block(writer.as_fd())?;
    if rustix::io::write(&writer, data) == Ok(data.len()) {
        return Ok(reader);
    }
    let in_memory = backend::memory_file().map(File::from);
    let mut file = in_memory.map_or_else(crate::sys::temp::nameless_file, Ok)?;
    file.write_all(data)?;
    file.rewind()?;
    Ok(file.into())
}

/// Takes over the descriptors that the process was started with, up to `highest`.
/// A second call gets none, and neither does a library's caller.
pub fn adopt_inherited(highest: u32) -> Vec<(u32, OwnedFd)> {
    static ADOPTED: AtomicBool = AtomicBool::new(false);
    if !crate::sys::owns_process() || ADOPTED.swap(true, Ordering::Relaxed) {
        return Vec::new();
    }
    let entry = |number| libc::pollfd { fd: number as i32, events: 0, revents: 0 };
    let mut entries: Vec<_> = (0..=highest).map(entry).collect();
    // SAFETY: the kernel writes within the entries that it is given. It refuses more of them than
    // the process may have descriptors.
    while unsafe { libc::poll(entries.as_mut_ptr(), entries.len() as _, 0) } < 0
        && !entries.is_empty()
    {
        entries.pop();
    }
    let open = entries.into_iter().filter(|entry| entry.revents & libc::POLLNVAL == 0);
    // All that this process has opened itself is close-on-exec.
    // SAFETY: takes no pointer.
    let is_inherited = |fd| fd <= 2 || unsafe { libc::fcntl(fd, libc::F_GETFD) } == 0;
    let open = open.filter(|entry| is_inherited(entry.fd));
    // SAFETY: the descriptor is open, and nothing else in the process owns it.
    let owned = open.map(|entry| (entry.fd as u32, unsafe { OwnedFd::from_raw_fd(entry.fd) }));
    // A child gets a descriptor only by asking, and it always asks about the first three.
    let hidden = |(number, descriptor): &(u32, OwnedFd)| {
        if *number > 2 {
            let _ = rustix::io::fcntl_setfd(descriptor.as_fd(), rustix::io::FdFlags::CLOEXEC);
        }
    };
    owned.inspect(hidden).collect()
}

/// For a descriptor that never blocks, such as a regular file.
pub fn read(source: BorrowedFd<'_>, buffer: &mut [u8]) -> io::Result<usize> {
    Ok(retry_on_intr(|| rustix::io::read(source, &mut *buffer))?)
}

/// As [`read`], into the room that the vector has to spare.
pub fn read_more(source: BorrowedFd<'_>, data: &mut Vec<u8>) -> io::Result<usize> {
    Ok(retry_on_intr(|| rustix::io::read(source, rustix::buffer::spare_capacity(data)))?)
}

/// For a descriptor that never blocks.
pub fn write(sink: BorrowedFd<'_>, data: &[u8]) -> io::Result<usize> {
    Ok(retry_on_intr(|| rustix::io::write(sink, data))?)
}

/// How many bytes a pipe holds.
pub fn pipe_length(pipe: BorrowedFd<'_>) -> io::Result<usize> {
    Ok(rustix::io::ioctl_fionread(pipe)? as usize)
}

/// Moves a file's offset back.
pub fn unread(file: BorrowedFd<'_>, length: usize) -> io::Result<u64> {
    Ok(rustix::fs::seek(file, rustix::fs::SeekFrom::Current(-(length as i64)))?)
}

/// Only for a descriptor that no other process shares.
pub fn never_block(descriptor: BorrowedFd<'_>) -> io::Result<()> {
    Ok(rustix::io::ioctl_fionbio(descriptor, true)?)
}

/// Whether a read failed because the far side has gone: Linux says so of a PTY with `EIO`.
pub fn is_hang_up(error: &io::Error) -> bool {
    matches!(Errno::from_io_error(error), Some(Errno::IO | Errno::CONNRESET))
}

/// A file's offset.
pub fn position(file: BorrowedFd<'_>) -> io::Result<u64> {
    Ok(rustix::fs::tell(file)?)
}

pub fn seek_to(file: BorrowedFd<'_>, offset: u64) -> io::Result<()> {
    Ok(rustix::fs::seek(file, rustix::fs::SeekFrom::Start(offset)).map(drop)?)
}

/// Reads a file at an offset. Its own offset is unknown afterwards.
pub fn read_at(file: BorrowedFd<'_>, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
    Ok(retry_on_intr(|| rustix::io::pread(file, &mut *buffer, offset))?)
}

/// Has the kernel copy from one file's offset to another's. Zero at the end, and where it cannot.
pub fn copy_in_kernel(from: BorrowedFd<'_>, to: BorrowedFd<'_>, most: usize) -> usize {
    backend::copy_in_kernel(from, to, None, most)
}

/// The process's own standard input.
/// Whether what is written to the two goes to the same place.
pub fn are_same(one: BorrowedFd<'_>, other: BorrowedFd<'_>) -> bool {
    let [one, other] = [one, other].map(|it| Some(Status::of(it).ok()?.identity()));
    one.is_some() && one == other
}

pub fn stdin() -> BorrowedFd<'static> {
    rustix::stdio::stdin()
}

pub fn stdout() -> BorrowedFd<'static> {
    rustix::stdio::stdout()
}

pub fn stderr() -> BorrowedFd<'static> {
    rustix::stdio::stderr()
}

/// Whether a read or a write of this descriptor may wait.
pub fn blocks(descriptor: BorrowedFd<'_>) -> io::Result<bool> {
    Ok(!fcntl_getfl(descriptor)?.contains(OFlags::NONBLOCK))
}
