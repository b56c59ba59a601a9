//! Copies what an open file holds, and finishes a file that was written.

use super::{Errno, Status, Time};
use rustix::fs::{self, SeekFrom};
use std::fs::File;
use std::io;
use std::os::fd::{AsFd, IntoRawFd};
use std::os::unix::fs::FileExt;

/// How much the kernel copies between two looks at the signals.
const STRIDE: u64 = 8 << 20;

/// Copies a regular file over the start of another, which ends up just as long.
/// `old_size` is the length of `to`, and must be zero if `from` has holes.
pub fn copy_contents(
    (from, status): (&File, &Status),
    (to, old_size): (&File, u64),
    check: &dyn Fn() -> io::Result<()>,
) -> io::Result<()> {
    if has_holes(status) && copy_around_holes(from, to, check)? {
        return to.set_len(status.size);
    }
    let mut end = 0;
    // Files under /proc claim to be empty.
    let limit = if status.size == 0 { u64::MAX } else { status.size };
    let copied = copy_range(from, to, &mut end, limit, check);
    if end < old_size {
        to.set_len(end)?;
    }
    copied
}

pub fn has_holes(status: &Status) -> bool {
    status.blocks < status.size / 512
}

/// Says whether the file system can tell data from holes.
fn copy_around_holes(
    from: &File,
    to: &File,
    check: &dyn Fn() -> io::Result<()>,
) -> io::Result<bool> {
    let mut hole = 0;
    loop {
        let mut data = match fs::seek(from, SeekFrom::Data(hole)) {
            // Files under /sys have no blocks either, but they have data from start to "end".
            Ok(0) if fs::seek(from, SeekFrom::Hole(0))? >= Status::of(from)?.size => {
                return Ok(false);
            }
            Err(Errno::NXIO) => return Ok(true),
            Err(_) if hole == 0 => return Ok(false),
            found => found?,
        };
        hole = fs::seek(from, SeekFrom::Hole(data))?;
        copy_range(from, to, &mut data, hole, check)?;
    }
}

fn copy_range(
    from: &File,
    to: &File,
    at: &mut u64,
    end: u64,
    check: &dyn Fn() -> io::Result<()>,
) -> io::Result<()> {
    while *at < end && end != u64::MAX {
        check()?;
        let length = (end - *at).min(STRIDE) as usize;
        match fs::copy_file_range(from, Some(&mut { *at }), to, Some(&mut { *at }), length) {
            Ok(count @ 1..) => *at += count as u64,
            // Between file systems, or on an old kernel. A real failure repeats itself below.
            _ => break,
        }
    }
    let mut buffer = Vec::new();
    while *at < end {
        check()?;
        let wanted = if end == u64::MAX && *at == 0 { 4096 } else { (end - *at).min(128 << 10) };
        buffer.resize(wanted as usize, 0);
        let count @ 1.. = from.read_at(&mut buffer, *at)? else { break };
        to.write_all_at(&buffer[..count], *at)?;
        *at += count as u64;
    }
    Ok(())
}

pub fn set_mode(file: impl AsFd, mode: u32) -> io::Result<()> {
    Ok(fs::fchmod(file, fs::Mode::from_raw_mode(mode))?)
}

pub fn set_times(file: impl AsFd, accessed: Time, modified: Time) -> io::Result<()> {
    Ok(fs::futimens(file, &Time::pair(accessed, modified))?)
}

/// Closes a file that was written. NFS reports a full disk only now.
pub fn close(file: File) -> io::Result<()> {
    // SAFETY: the descriptor was ours alone, and is not used again.
    if unsafe { libc::close(file.into_raw_fd()) } == 0 {
        Ok(())
    } else {
        Err(io::Error::last_os_error())
    }
}
