//! Copies what an open file holds, and finishes a file that was written.

use super::{Status, Time};
use crate::sys::handle::AsHandle;
use crate::sys::{os, stream};
use std::fs::File;
use std::io;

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
        let mut data = match os::fs::data_after(from, hole) {
            // Files under /sys have no blocks either, but they have data from start to "end".
            Ok(Some(data)) if data.start == 0 && data.end >= Status::of(from)?.size => {
                return Ok(false);
            }
            Ok(Some(data)) => data,
            Ok(None) => return Ok(true),
            Err(_) if hole == 0 => return Ok(false),
            Err(error) => return Err(error),
        };
        hole = data.end;
        copy_range(from, to, &mut data.start, hole, check)?;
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
        match os::fs::copy_range(from, to, *at, length) {
            count @ 1.. => *at += count as u64,
            // Between file systems, or on an old kernel. A real failure repeats itself below.
            _ => break,
        }
    }
    let mut buffer = Vec::new();
    while *at < end {
        check()?;
        let wanted = if end == u64::MAX && *at == 0 { 4096 } else { (end - *at).min(128 << 10) };
        buffer.resize(wanted as usize, 0);
        let count @ 1.. = stream::read_at(from.as_handle(), &mut buffer, *at)? else { break };
        os::fs::write_all_at(to, &buffer[..count], *at)?;
        *at += count as u64;
    }
    Ok(())
}

pub fn set_mode(file: impl AsHandle, mode: u32) -> io::Result<()> {
    os::fs::set_mode_of(file.as_handle(), mode)
}

pub fn set_owner(file: impl AsHandle, owner: Option<u32>, group: Option<u32>) -> io::Result<()> {
    os::fs::set_owner_of(file.as_handle(), owner, group)
}

pub fn set_times(file: impl AsHandle, accessed: Time, modified: Time) -> io::Result<()> {
    os::fs::set_times_of(file.as_handle(), [accessed, modified])
}
