//! Reads and writes that never block, on descriptors whose flags are shared and so cannot change.

use super::wait;
use rustix::event::{PollFd, PollFlags};
use rustix::io::{Errno, ReadWriteFlags, retry_on_intr};
use rustix::pipe::{PipeFlags, SpliceFlags};
use std::fs::File;
use std::io::{self, IoSlice, IoSliceMut, Seek, Write};
use std::os::fd::{AsFd, BorrowedFd, FromRawFd, OwnedFd};
use std::time::Instant;

/// The most that a pipe takes in one piece, never mixed with another writer's bytes.
pub const ATOMIC_WRITE: usize = libc::PIPE_BUF;
/// The offset that means "where the descriptor is".
const CURRENT: u64 = u64::MAX;

/// A reading and a writing end.
pub fn pipe() -> io::Result<(OwnedFd, OwnedFd)> {
    Ok(rustix::pipe::pipe_with(PipeFlags::CLOEXEC)?)
}

/// `None` if there is nothing to read yet. Not for regular files, which need no waiting.
pub fn try_read(source: BorrowedFd<'_>, buffer: &mut [u8]) -> io::Result<Option<usize>> {
    let slices = &mut [IoSliceMut::new(buffer)];
    match rustix::io::preadv2(source, slices, CURRENT, ReadWriteFlags::NOWAIT) {
        Err(error) if lacks_no_wait(error) => {
            when_ready(source, PollFlags::IN, || rustix::io::read(source, &mut *buffer))
        }
        result => unless_blocked(result),
    }
}

/// `None` if there is no room yet. Not for regular files either.
pub fn try_write(sink: BorrowedFd<'_>, data: &[u8]) -> io::Result<Option<usize>> {
    match rustix::io::pwritev2(sink, &[IoSlice::new(data)], CURRENT, ReadWriteFlags::NOWAIT) {
        Err(error) if lacks_no_wait(error) => {
            let fits = &data[..data.len().min(ATOMIC_WRITE)];
            when_ready(sink, PollFlags::OUT, || rustix::io::write(sink, fits))
        }
        result => unless_blocked(result),
    }
}

/// Terminals, FIFOs, older kernels and some sandboxes do.
fn lacks_no_wait(error: Errno) -> bool {
    matches!(error, Errno::OPNOTSUPP | Errno::NOSYS | Errno::INVAL | Errno::PERM)
}

fn when_ready(
    descriptor: BorrowedFd<'_>,
    event: PollFlags,
    transfer: impl FnMut() -> Result<usize, Errno>,
) -> io::Result<Option<usize>> {
    match wait::any(&mut [PollFd::from_borrowed_fd(descriptor, event)], Some(Instant::now()))? {
        Some(_) => unless_blocked(retry_on_intr(transfer)),
        None => Ok(None),
    }
}

fn unless_blocked(result: Result<usize, Errno>) -> io::Result<Option<usize>> {
    match result {
        Err(Errno::AGAIN | Errno::INTR) => Ok(None),
        result => Ok(Some(result?)),
    }
}

/// Looks into pipes without taking anything out of them.
pub struct Peeker((OwnedFd, OwnedFd));

impl Peeker {
    pub fn new() -> io::Result<Self> {
        pipe().map(Self)
    }

    /// Appends a copy of what the pipe holds. Gives `None` if that is nothing yet.
    pub fn peek(&self, pipe: BorrowedFd<'_>, copy: &mut Vec<u8>) -> io::Result<Option<usize>> {
        let (reader, writer) = &self.0;
        let room = copy.capacity() - copy.len();
        let copied = unless_blocked(rustix::pipe::tee(pipe, writer, room, SpliceFlags::NONBLOCK))?;
        if copied.is_some_and(|length| length > 0) {
            read_more(reader.as_fd(), copy)?;
        }
        Ok(copied)
    }
}

/// A descriptor from which exactly these bytes can be read. It needs no file system.
pub fn holding(data: &[u8]) -> io::Result<OwnedFd> {
    let (reader, writer) = pipe()?;
    never_block(writer.as_fd())?;
    if rustix::io::write(&writer, data) == Ok(data.len()) {
        return Ok(reader);
    }
    let mut file = File::from(rustix::fs::memfd_create("ivk", rustix::fs::MemfdFlags::CLOEXEC)?);
    file.write_all(data)?;
    file.rewind()?;
    Ok(file.into())
}

/// Takes over the descriptors that the process was started with, up to `highest`.
/// Only for code that owns the process, once, before it has opened anything.
pub fn adopt_inherited(highest: u32) -> Vec<(u32, OwnedFd)> {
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

/// Moves a file's offset back.
pub fn unread(file: BorrowedFd<'_>, length: usize) -> io::Result<u64> {
    Ok(rustix::fs::seek(file, rustix::fs::SeekFrom::Current(-(length as i64)))?)
}

/// Only for a descriptor that no other process shares.
pub fn never_block(descriptor: BorrowedFd<'_>) -> io::Result<()> {
    Ok(rustix::io::ioctl_fionbio(descriptor, true)?)
}

/// Undoes [`never_block`].
pub fn block_again(descriptor: BorrowedFd<'_>) -> io::Result<()> {
    Ok(rustix::io::ioctl_fionbio(descriptor, false)?)
}

/// Whether a read failed because the far side has gone: Linux says so of a PTY with `EIO`.
pub fn is_hang_up(error: &io::Error) -> bool {
    matches!(Errno::from_io_error(error), Some(Errno::IO | Errno::CONNRESET))
}

/// Asks for a larger pipe, so that its writer and reader wait less for each other.
pub fn grow_pipe(pipe: BorrowedFd<'_>, size: usize) {
    let _ = rustix::pipe::fcntl_setpipe_size(pipe, size);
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
    rustix::fs::copy_file_range(from, None, to, None, most).unwrap_or(0)
}

/// The process's own standard input.
pub fn stdin() -> BorrowedFd<'static> {
    rustix::stdio::stdin()
}

pub fn stdout() -> BorrowedFd<'static> {
    rustix::stdio::stdout()
}

pub fn stderr() -> BorrowedFd<'static> {
    rustix::stdio::stderr()
}
