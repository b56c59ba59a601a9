//! Windows, in the terms that the rest of `sys` has from Unix.

mod absent;
pub mod attributes;
mod bell;
pub mod child;
mod command_line;
pub mod errno;
pub mod fs;
pub mod handle;
pub mod machine;
pub mod modes;
mod named_pipe;
pub mod names;
pub mod network;
pub mod os_str;
pub mod peer;
mod pipes;
pub mod pty;
pub mod resources;
pub mod signal;
pub mod socket;
mod spawn;
pub mod special_files;
pub mod stream;
pub mod terminal_lock;
pub mod tree;
pub mod volumes;
pub mod wait;
pub mod witness;

pub use absent::{fork, suspend};
pub use bell::Bell;
pub use std::env::current_exe as running_binary;

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::PathBuf;

/// Searched for programs where `PATH` is unset.
pub const SYSTEM_PATH: &str = "C:/Windows/System32";

fn system_directory() -> PathBuf {
    PathBuf::from(std::env::var_os("SystemRoot").unwrap_or(r"C:\Windows".into())).join("System32")
}

/// The first thing that a process of ivk's own does.
pub fn prepare_process() {
    modes::enable_sequences(stream::stdout());
    modes::enable_sequences(stream::stderr());
}

pub fn variables() -> BTreeMap<OsString, OsString> {
    let mut variables = BTreeMap::new();
    // cmd keeps each drive's directory under a name that begins with `=`.
    for (name, value) in
        std::env::vars_os().filter(|(name, _)| !name.as_encoded_bytes().starts_with(b"="))
    {
        let upper_case = name.to_ascii_uppercase();
        if upper_case != "PATH" {
            variables.insert(name, value.clone());
        }
        variables.insert(upper_case, value);
    }
    if let Some(home) = crate::sys::dirs::home() {
        variables
            .entry("HOME".into())
            .or_insert(home.display().to_string().replace('\\', "/").into());
    }
    variables
}
