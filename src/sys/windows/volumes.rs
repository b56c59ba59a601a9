//! Mounted file systems, and the room on them.

use super::handle::HandleRef;
use crate::sys::fs::Space;
use std::io;

pub fn space(_: HandleRef<'_>) -> io::Result<Space> {
    Err(super::errno::lacks("statvfs"))
}

pub fn mount_table() -> Option<Vec<u8>> {
    None
}

pub fn sync_volumes() -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}
