//! The directory through which a host script finds `ivk` and `invowk`, installed or not.

use crate::sys::fs::symlink;
use crate::sys::{own_binary, temp};
use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io;
use std::path::PathBuf;

/// Made once for each place that our binary runs from. `None` where it cannot be made.
pub fn directory() -> Option<PathBuf> {
    let binary = own_binary().ok()?;
    // A link takes a privilege there, so the binary answers to its own name only.
    if cfg!(windows) {
        return binary.parent().map(PathBuf::from);
    }
    let mut hasher = DefaultHasher::new();
    binary.hash(&mut hasher);
    let directory = temp::private_directory().ok()?.join(format!("bin-{:x}", hasher.finish()));
    let link = |name: &str| match symlink(&binary, &directory.join(name)) {
        Err(error) if error.kind() != io::ErrorKind::AlreadyExists => None,
        _ => Some(()),
    };
    if directory.join("invowk").symlink_metadata().is_err() {
        fs::create_dir_all(&directory).ok()?;
        link("ivk").and_then(|()| link("invowk"))?;
    }
    Some(directory)
}
