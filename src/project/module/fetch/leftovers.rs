//! The directories that work is done in, and clearing those that a killed run has left.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::project::module::tree;
use crate::project::names;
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

/// Those that were to replace the manifest or the lock file. A new one may be another command's.
pub fn clear_unfinished_files(module: &Path) {
    let is_old = |file: &Path| {
        let age = || file.metadata().ok()?.modified().ok()?.elapsed().ok();
        age().is_some_and(|age| age > Duration::from_secs(60))
    };
    for (name, kind) in tree::list(module).unwrap_or_default() {
        let digits = name.to_str().and_then(|name| name.strip_prefix(".ivk-"));
        let file = module.join(&name);
        if kind.is_file() && digits.is_some_and(|it| names::is_hex(it, 12)) && is_old(&file) {
            let _ = fs::remove_file(file);
        }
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
