//! The sockets on which ivk listens for a container. A directory above each is private.

use crate::sys::fs::{Place, create_private_directories};
use crate::sys::handle::Handle;
use crate::sys::signal;
use crate::sys::socket::{self, LocalListener};
use crate::sys::temp::{Temporary, random_hex};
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
    /// Where no directory was given.
    _directory: Option<Temporary>,
}

impl RunSocket {
    pub fn new(directory: Option<&Path>) -> io::Result<Self> {
        if let Some(Ok(socket)) = directory.map(Self::among_others) {
            return Ok(socket);
        }
        let directory = Temporary::directory("ivk-container-")?;
        Ok(Self {
            outside: SocketPath::new(directory.path(), "socket")?,
            _directory: Some(directory),
        })
    }

    /// A killed run leaves its sockets, so each name begins with its owner's pid.
    fn among_others(directory: &Path) -> io::Result<Self> {
        create_private_directories(directory)?;
        for entry in fs::read_dir(directory)?.flatten() {
            let name = entry.file_name();
            let pid = name.to_str().and_then(|name| name.split_once('-')?.0.parse().ok());
            if pid.is_some_and(|pid| pid > 0 && signal::probe(pid).is_err()) {
                let _ = fs::remove_file(entry.path());
            }
        }
        let name = format!("{}-{}", std::process::id(), random_hex::<6>()?);

        Ok(Self { outside: SocketPath::new(directory, &name)?, _directory: None })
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
