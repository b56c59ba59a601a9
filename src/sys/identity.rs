//! Whether this process is ivk or a library's caller, and which binary can act as ivk.

use super::fs::{Follow, Status};
use std::io;
use std::path::PathBuf;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};

#[derive(Clone)]
enum Binary {
    Unknown,
    Running,
    Named(PathBuf),
}

static OWNS_PROCESS: AtomicBool = AtomicBool::new(false);
static BINARY: Mutex<Binary> = Mutex::new(Binary::Unknown);

/// Declares that this process is ivk's command line, and not a library's caller.
pub fn claim_process() {
    #[cfg(windows)]
    super::os::prepare_process();
    OWNS_PROCESS.store(true, Ordering::Relaxed);
    use_running_binary();
}

pub fn owns_process() -> bool {
    OWNS_PROCESS.load(Ordering::Relaxed)
}

#[cfg(unix)]
pub(super) fn hold_lock() -> impl Sized {
    super::lock(&BINARY)
}

pub fn use_running_binary() {
    *super::lock(&BINARY) = Binary::Running;
}

pub fn use_binary(path: PathBuf) {
    *super::lock(&BINARY) = Binary::Named(path);
}

/// The absolute path of a binary that acts as ivk when started under that name.
pub fn own_binary() -> io::Result<PathBuf> {
    match super::lock(&BINARY).clone() {
        Binary::Named(path) => std::path::absolute(path),
        Binary::Running => super::os::running_binary(),
        Binary::Unknown => Err(io::Error::other(
            "this needs an ivk binary: call ivk::use_binary, or ivk::serve_as_ivk at the top of main",
        )),
    }
}

/// Whether this is the status of that binary, as it is for a link to it.
pub fn is_own_binary(status: &Status) -> bool {
    let own = own_binary().and_then(|path| super::fs::status(&path, Follow::Yes));
    own.is_ok_and(|own| own.identity() == status.identity())
}
