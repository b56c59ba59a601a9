//! Locks on directories. Windows locks only a file's bytes, so an empty file stands for each.

use crate::hex::hex;
use crate::sys::handle::AsHandle;
use crate::sys::os::names::final_path;
use crate::sys::temp::private_directory;
use ring::digest::{SHA256, digest};
use std::fs::File;
use std::io;

/// The file is named after the directory's real path, and lies outside it: a module's directory is
/// hashed, and a container's is removed while it is locked.
pub fn lockable(file: File) -> io::Result<File> {
    if !file.metadata()?.is_dir() {
        return Ok(file);
    }
    let path = final_path(file.as_handle())?.to_string_lossy().to_uppercase();
    let name = format!("{}.lock", hex(&digest(&SHA256, path.as_bytes()).as_ref()[..16]));
    File::options().write(true).create(true).truncate(false).open(private_directory()?.join(name))
}
