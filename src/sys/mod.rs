//! Processes, signals, descriptors and terminals. All of the `unsafe`, and all that is
//! particular to Linux, is here.
#![allow(unsafe_code, dead_code, unused_imports)]

pub mod allocator;
pub mod birth;
pub mod bits;
pub mod capture;
pub mod dirs;
mod exec;
mod flag;
pub mod fs;
pub mod handle;
mod identity;
pub mod init;
pub mod machine;
pub mod network;
pub mod notify;
pub mod os_str;
pub mod pages;
pub mod peer;
pub mod process;
pub mod pty;
mod raw;
mod reaper;
pub mod record;
pub mod relay;
pub mod resources;
pub mod secret;
pub mod signal;
pub mod socket;
pub mod stream;
pub mod supervise;
pub mod temp;
pub mod terminal;
pub mod terminal_lock;
mod tree;
pub mod users;
pub mod wait;

pub use flag::{Flag, SetOnDrop};
pub use identity::{claim_process, own_binary, owns_process, use_binary, use_running_binary};

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;
use std::sync::{Mutex, MutexGuard, PoisonError};

/// An error in the system's own words, without Rust's ` (os error N)`.
pub fn describe(error: &io::Error) -> String {
    let mut text = error.to_string();
    text.truncate(text.find(" (os error ").unwrap_or(text.len()));
    text
}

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

/// The first place of a byte, found with the processor's vector instructions.
#[inline]
pub fn find_byte(byte: u8, text: &[u8]) -> Option<usize> {
    memchr::memchr(byte, text)
}
