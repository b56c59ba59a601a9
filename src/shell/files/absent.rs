//! What scripts take for granted and an empty root lacks: `/tmp`, the usual devices, and
//! `/proc/self/exe`, whose header tells installers what kind of machine this is.

use super::Files;
use crate::sys::fs::{self, Flags, Follow, Kind, Place, Status};
use std::fs::File;
use std::io;
use std::path::PathBuf;

/// Puts a device's next bytes in a buffer.
type Fill = fn(&mut [u8]) -> io::Result<()>;

fn device_named(path: &[u8]) -> Option<Fill> {
    match path {
        b"/dev/zero" => Some(|buffer| {
            buffer.fill(0);
            Ok(())
        }),
        b"/dev/random" | b"/dev/urandom" => Some(crate::sys::temp::fill_random),
        _ => None,
    }
}

pub(super) fn is_missing(path: &[u8]) -> bool {
    let status = Place::absolute(path).status(Follow::Yes);
    status.is_err_and(|error| error.kind() == io::ErrorKind::NotFound)
}

/// A stream that acts as `/dev/zero` or `/dev/urandom`, if the path is one that is missing.
pub(super) fn open_device(path: &[u8], flags: Flags) -> Option<io::Result<File>> {
    let fill = device_named(path).filter(|_| is_missing(path))?;
    Some(match flags & Flags::ACCMODE == Flags::WRONLY {
        true => fs::null_device(flags),
        false => fs::endless_device(fill),
    })
}

/// Whether the path is a device that can be opened though it is missing.
pub fn is_absent_device(path: &[u8]) -> bool {
    (path == super::NULL_DEVICE || device_named(path).is_some()) && is_missing(path)
}

pub fn absent_device_status() -> io::Result<Status> {
    let root = Place::absolute(b"/").status(Follow::Yes)?;
    Ok(Status { kind: Kind::CharacterDevice, mode: 0o666, size: 0, inode: 0, ..root })
}

impl Files {
    /// Our binary, if the path is a missing `/proc/self/exe`.
    pub fn absent_executable(&self, path: &[u8]) -> Option<PathBuf> {
        let is_absent = path == b"/proc/self/exe" && self.policy().is_none() && is_missing(path);
        is_absent.then(crate::sys::own_binary)?.ok()
    }

    /// Makes a missing `/tmp` when a script first uses it.
    pub(super) fn provide_temporary_directory(&self, path: &[u8]) {
        if fs::is_within(path, b"/tmp") && self.roots().is_none() {
            crate::sys::temp::provide_shared_directory();
        }
    }
}
