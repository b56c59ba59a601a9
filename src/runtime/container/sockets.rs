//! Unix sockets in a directory that a container mounts.
//!
//! The image's user is unknown, so the sockets are open to all. A directory above is private.

use crate::agent::places;
use crate::sys::fs::Place;
use crate::sys::handle::Handle;
use crate::sys::signal;
use crate::sys::socket::{self, LocalListener};
use crate::sys::temp::random_hex;
use std::fs;
use std::io;
use std::path::{Path, PathBuf};

/// A path that fits in a socket's address, however deep the directory lies.
pub struct SocketPath {
    pub path: PathBuf,
    /// The directory, where `path` goes through this descriptor.
    _shortcut: Option<Handle>,
}

impl SocketPath {
    pub fn new(directory: &Path, name: &str) -> io::Result<Self> {
        let (path, shortcut) = socket::short_path(directory, name)?;
        Ok(Self { path, _shortcut: shortcut })
    }

    pub fn listen(&self) -> io::Result<LocalListener> {
        let listener = LocalListener::bind(&self.path)?;
        Place::of(&self.path).set_mode(0o666)?;
        Ok(listener)
    }
}

/// The place for one run's socket, which is removed when this is dropped.
pub struct RunSocket {
    pub outside: SocketPath,
    pub inside: String,
}

impl RunSocket {
    /// Runs in a persistent container share `directory`. A killed one leaves its sockets, so each
    /// name begins with its owner's pid.
    pub fn new(directory: &Path) -> io::Result<Self> {
        for entry in fs::read_dir(directory)?.flatten() {
            let name = entry.file_name();
            let pid = name.to_str().and_then(|name| name.split_once('-')?.0.parse().ok());
            if pid.is_some_and(|pid| pid > 0 && signal::probe(pid).is_err()) {
                let _ = fs::remove_file(entry.path());
            }
        }
        let name = format!("{}-{}", std::process::id(), random_hex::<6>()?);
        let inside = format!("{}/{name}", places::SOCKETS);
        Ok(Self { outside: SocketPath::new(directory, &name)?, inside })
    }
}

impl Drop for RunSocket {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.outside.path);
    }
}

/// Makes a directory with exactly this mode, whatever the umask.
pub fn make_directory(path: &Path, mode: u32) -> io::Result<()> {
    fs::create_dir_all(path)?;
    Place::of(path).set_mode(mode)
}
