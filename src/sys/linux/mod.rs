//! What only Linux has.

#[cfg(not(feature = "plain-unix"))]
pub mod backend;
pub mod birth;
pub mod init;
#[cfg(not(feature = "plain-unix"))]
pub mod notify;

use std::ffi::{CStr, OsStr};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

/// After an upgrade the kernel's link names a deleted file, and with no /proc there is none.
pub fn running_binary() -> io::Result<PathBuf> {
    match std::env::current_exe() {
        Ok(path) if !path.as_os_str().as_bytes().ends_with(b" (deleted)") => Ok(path),
        _ => std::fs::canonicalize(started_as()),
    }
}

/// The path that was given to `execve`.
fn started_as() -> &'static Path {
    // SAFETY: the kernel always supplies this entry: a string that lasts as long as the process.
    let path = unsafe { CStr::from_ptr(libc::getauxval(libc::AT_EXECFN) as *const _) };
    Path::new(OsStr::from_bytes(path.to_bytes()))
}
