//! The directories that work is done in, and clearing those that a killed run has left.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use crate::project::module::tree;
use crate::sys::temp::Temporary;

const FETCH_PREFIX: &str = ".ivk-fetch-";
pub const VENDOR_PREFIX: &str = ".ivk-vendor-";

/// A directory in the cache for one fetch. While it exists, the cache's lock is held shared.
pub struct FetchDirectory {
    directory: Temporary,
    _lock: Option<File>,
}

impl FetchDirectory {
    pub fn new(cache: &Path) -> io::Result<Self> {
        fs::create_dir_all(cache)?;
        // Where it cannot be had, nobody can clear either.
        let lock = open_lock(cache).ok().filter(|lock| lock.lock_shared().is_ok());
        Ok(Self { directory: Temporary::directory_in(cache, FETCH_PREFIX)?, _lock: lock })
    }

    pub fn path(&self) -> &Path {
        self.directory.path()
    }
}

/// Another user's lock file can still be read, and so be locked.
fn open_lock(cache: &Path) -> io::Result<File> {
    let path = cache.join(".fetch.lock");
    File::options().read(true).append(true).create(true).open(&path).or_else(|_| File::open(&path))
}

/// Does nothing while any run is fetching into this cache.
pub fn clear_cache(cache: &Path) {
    let found = temporaries(cache, FETCH_PREFIX);
    // Once the lock is ours, whatever was listed before has no owner.
    if !found.is_empty() && open_lock(cache).is_ok_and(|lock| lock.try_lock().is_ok()) {
        remove(&found);
    }
}

/// The caller must be the only run at work on this module.
pub fn clear_vendor_directory(vendor: &Path) {
    if !vendor.is_symlink() {
        remove(&temporaries(vendor, VENDOR_PREFIX));
    }
}

fn temporaries(parent: &Path, prefix: &str) -> Vec<PathBuf> {
    let listed = tree::list(parent).unwrap_or_default().into_iter();
    let ours = listed.filter(|(name, kind)| {
        kind.is_dir() && name.as_encoded_bytes().starts_with(prefix.as_bytes())
    });
    ours.map(|(name, _)| parent.join(name)).collect()
}

/// What cannot be removed, such as another user's, does no harm.
fn remove(directories: &[PathBuf]) {
    directories.iter().for_each(|directory| _ = fs::remove_dir_all(directory));
}
