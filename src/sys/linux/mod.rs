//! What only Linux has.

#[cfg(not(feature = "plain-unix"))]
pub mod backend;
pub mod birth;
pub mod init;
#[cfg(not(feature = "plain-unix"))]
pub mod notify;

use std::ffi::{CStr, OsStr};
use std::io::{self, Read};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

/// After an upgrade the kernel's link names a deleted file, and with no /proc there is none.
pub fn running_binary() -> io::Result<PathBuf> {
    match std::env::current_exe() {
        Ok(path) if !path.as_os_str().as_bytes().ends_with(b" (deleted)") => Ok(path),
        _ => std::fs::canonicalize(interpreter_of(started_as().into())),
    }
}

/// What the kernel runs for this file: the file itself, or what its `#!` lines lead to.
fn interpreter_of(mut file: PathBuf) -> PathBuf {
    /// The kernel's own limit.
    const MAX_LEVELS: usize = 5;
    for _ in 0..MAX_LEVELS {
        let mut head = Vec::new();
        let _ = std::fs::File::open(&file).and_then(|open| open.take(256).read_to_end(&mut head));
        let Some(line) = head.strip_prefix(b"#!") else { break };
        let interpreter = line.trim_ascii_start().split(u8::is_ascii_whitespace).next();
        file = OsStr::from_bytes(interpreter.unwrap_or_default()).into();
    }
    file
}

/// The path that was given to `execve`.
fn started_as() -> &'static Path {
    // SAFETY: the kernel always supplies this entry: a string that lasts as long as the process.
    let path = unsafe { CStr::from_ptr(libc::getauxval(libc::AT_EXECFN) as *const _) };
    Path::new(OsStr::from_bytes(path.to_bytes()))
}
