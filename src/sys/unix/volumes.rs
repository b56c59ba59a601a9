//! Mounted file systems, and the room on them.

use super::handle::HandleRef;
use crate::sys::fs::Space;
use std::io;

/// Of the file system that holds this file.
pub fn space(file: HandleRef<'_>) -> io::Result<Space> {
    let counts = rustix::fs::fstatvfs(file)?;
    let unit = if counts.f_frsize == 0 { counts.f_bsize } else { counts.f_frsize };
    Ok(Space {
        bytes: counts.f_blocks.saturating_mul(unit),
        free_bytes: counts.f_bfree.saturating_mul(unit),
        available_bytes: counts.f_bavail.saturating_mul(unit),
        inodes: counts.f_files,
        free_inodes: counts.f_ffree,
    })
}

/// The text of Linux's `mountinfo`, where there is one.
pub fn mount_table() -> Option<Vec<u8>> {
    std::fs::read("/proc/self/mountinfo").ok()
}

/// Writes all that is cached, of every file system.
pub fn sync_volumes() -> io::Result<()> {
    rustix::fs::sync();
    Ok(())
}
