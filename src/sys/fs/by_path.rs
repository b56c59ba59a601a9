//! What std's files lack, for the files that ivk itself names by a `Path`.

use super::{Access, Flags, Follow, Name, Place, Status, Umask};
use crate::sys::os;
use crate::sys::os_str::OsStrExt;
use std::fs::File;
use std::io;
use std::path::Path;

fn name(path: &Path) -> Name<'_> {
    Name { directory: None, path: path.as_os_str().as_bytes() }
}

pub fn status(path: &Path, follow: Follow) -> io::Result<Status> {
    Place::of(path).status(follow)
}

/// Fails unless the user may use the file so.
pub fn check_access(path: &Path, access: Access) -> io::Result<()> {
    os::fs::check_access(name(path), access)
}

/// A file that did not exist, open for writing, with this mode less the umask.
pub fn create_new(path: &Path, mode: u32) -> io::Result<File> {
    Place::of(path).create(Flags::WRONLY | Flags::EXCL, mode, &Umask::default())
}

/// Makes a directory and its missing parents, for the user alone.
pub fn create_private_directories(path: &Path) -> io::Result<()> {
    let make = || match os::fs::make_directory(name(path), 0o700) {
        Err(_) if path.is_dir() => Ok(()),
        made => made,
    };
    match (make(), path.parent()) {
        (Err(error), Some(parent)) if error.kind() == io::ErrorKind::NotFound => {
            create_private_directories(parent)?;
            make()
        }
        (made, _) => made,
    }
}

/// A file, not yet locked, whose lock is this directory's.
pub fn directory_lock(path: &Path) -> io::Result<File> {
    os::fs::lockable(Place::of(path).open(Flags::DIRECTORY, Follow::Yes)?)
}

/// Swaps two names in one step, where the system and the file system can.
pub fn exchange(one: &Path, other: &Path) -> io::Result<()> {
    os::fs::exchange(name(one), name(other))
}

pub fn symlink(target: &Path, link: &Path) -> io::Result<()> {
    Place::of(link).make_symlink(target.as_os_str().as_bytes())
}
