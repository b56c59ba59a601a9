//! The system, in portable terms: handles, one wait, signals, processes, files and terminals.
//!
//! The modules here are the same everywhere, and stand on `os`. That is `windows`, or `unix`, which takes the
//! calls that differ among Unix systems from a back end: `linux`, or `unix::plain`. All of the
//! `unsafe` is below this module.
#![allow(unsafe_code)]

#[cfg_attr(not(target_os = "linux"), path = "counting_allocator.rs")]
pub mod allocator;
pub mod birth;
pub mod bits;
pub mod capture;
pub mod dirs;
mod flag;
pub mod fs;
mod identity;
#[cfg(target_os = "linux")]
mod linux;
pub mod lookahead;
pub mod machine;
#[cfg(any(not(target_os = "linux"), feature = "plain-unix"))]
#[path = "polling.rs"]
pub mod notify;
pub mod pages;
pub mod process;
pub mod relay;
pub mod signal;
pub mod supervise;
pub mod temp;
pub mod terminal;
mod unique_pid;
#[cfg(unix)]
mod unix;
pub mod users;
#[cfg(windows)]
mod windows;

#[cfg(unix)]
use unix as os;
#[cfg(windows)]
use windows as os;

pub use flag::{Flag, SetOnDrop};
pub use identity::{
    claim_process, is_own_binary, own_binary, owns_process, use_binary, use_running_binary,
};
#[cfg(target_os = "linux")]
pub use linux::init;
/// Only Linux starts ivk as its first process.
#[cfg(not(target_os = "linux"))]
pub mod init {
    pub fn leave_init_behind() {}
}
#[cfg(all(target_os = "linux", not(feature = "plain-unix")))]
pub use linux::notify;
pub use os::errno::describe;
pub use os::{
    fork, handle, network, os_str, peer, pty, resources, socket, stream, suspend, terminal_lock,
    wait, witness,
};
pub use unique_pid::UniquePid;

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;
use std::sync::{Mutex, MutexGuard, PoisonError};

/// All of a source, or an error that names the limit, which is a whole number of MiB.
pub fn read_within(source: impl Read, limit: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    if source.take(limit + 1).read_to_end(&mut bytes)? as u64 > limit {
        let message = format!("it exceeds the limit of {} MiB", limit >> 20);
        return Err(io::Error::new(io::ErrorKind::FileTooLarge, message));
    }
    Ok(bytes)
}

/// The same for a file.
pub fn read_file_within(path: &Path, limit: u64) -> io::Result<Vec<u8>> {
    read_within(File::open(path)?, limit)
}

/// Locks even after a holder's panic, so that one failed run does not fail the others.
pub fn lock<T: ?Sized>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
