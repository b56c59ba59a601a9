//! What every Unix has. The calls that differ come from `backend`.

pub mod attributes;
pub mod child;
pub mod errno;
pub mod exec;
pub mod fork;
pub mod fs;
pub mod handle;
pub mod machine;
pub mod modes;
pub mod names;
pub mod network;
pub mod os_str;
pub mod peer;
#[cfg(any(not(target_os = "linux"), feature = "plain-unix"))]
mod plain;
pub mod process_table;
pub mod pty;
pub mod resources;
pub mod signal;
pub mod socket;
pub mod special_files;
pub mod stream;
pub mod suspend;
pub mod terminal_lock;
pub mod tree;
pub mod volumes;
pub mod wait;
pub mod witness;

#[cfg(all(target_os = "linux", not(feature = "plain-unix")))]
use super::linux::backend;
#[cfg(any(not(target_os = "linux"), feature = "plain-unix"))]
use plain as backend;

pub use backend::Bell;

/// Searched for programs where `PATH` is unset.
pub const SYSTEM_PATH: &str = "/usr/local/bin:/usr/bin:/bin";

/// The running binary's path.
pub fn running_binary() -> std::io::Result<std::path::PathBuf> {
    #[cfg(target_os = "linux")]
    return super::linux::running_binary();
    #[cfg(not(target_os = "linux"))]
    std::env::current_exe().and_then(std::fs::canonicalize)
}
