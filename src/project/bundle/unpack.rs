//! Checks a bundle, and makes its unpacked copy hold what it holds.

use super::format::{Bundle, Content, digest_of};
use super::mark::{self, Role};
use super::{INDEX, ORIGIN, RUNNER, Unpacked, place};
use crate::error::{Context, Result};
use crate::sys::fs::{Follow, Place, create_new, directory_lock, set_mode, status, symlink};
use crate::sys::temp::{Durability, Temporary, random_hex, replace_file};
use flate2::bufread::DeflateDecoder;
use std::fs::{self, File, TryLockError};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

/// Names the file whose images were last checked.
const CHECKED: &str = "checked";
/// Holds what was found in the place of a bundled file.
const CHANGED: &str = "changed";

pub fn unpack(bundle: Bundle, warn: &dyn Fn(String)) -> Result<Unpacked> {
    bundle.check_body()?;
    let directory = place::choose(&bundle.digest[..32])?;
    let unpacking = || format!("cannot unpack the bundle in {}", directory.display());
    let found = bundle.status().context(unpacking)?;
    let stamp = format!("{:?}", (found.identity(), found.size, found.changed));
    // Images are large, and are checked once more before they are loaded.
    let is_known = fs::read(directory.join(CHECKED)).is_ok_and(|known| known == stamp.as_bytes());
    if !is_known {
        bundle.check_images()?;
    }
    let unpack = || {
        let is_new = !directory.exists();
        if is_new {
            unpack_first(&bundle, &directory)?;
        }
        // Each run holds a shared lock, and only a start that can lock alone restores files.
        // A file system without locks counts as unused.
        let lock = directory_lock(&directory)?;
        let is_in_use = matches!(lock.try_lock(), Err(TryLockError::WouldBlock));
        if is_in_use {
            lock.lock_shared()?;
        }
        if !is_new {
            Copy { bundle: &bundle, directory: &directory, is_in_use, warn }.complete()?;
        }
        let _ = lock.lock_shared();
        if fs::read_link(directory.join(ORIGIN)).ok().as_ref() != Some(&bundle.path) {
            put(&directory.join(ORIGIN), |new| symlink(&bundle.path, new))?;
        }
        if !is_known {
            replace_file(&directory.join(CHECKED), stamp.as_bytes(), Durability::Cache)?;
        }
        io::Result::Ok(lock)
    };
    let lock = unpack().context(unpacking)?;
    Ok(Unpacked { directory, index: bundle.index, _lock: Some(lock) })
}

/// Another process may do the same meanwhile, and then its copy serves.
fn unpack_first(bundle: &Bundle, directory: &Path) -> io::Result<()> {
    let aside = Temporary::directory_in(directory.parent().unwrap_or(directory), ".new-")?;
    Copy { bundle, directory: aside.path(), is_in_use: false, warn: &drop }.complete()?;
    aside.keep_as(directory).or_else(|error| if directory.is_dir() { Ok(()) } else { Err(error) })
}

struct Copy<'a> {
    bundle: &'a Bundle,
    directory: &'a Path,
    /// Another run is at work in it.
    is_in_use: bool,
    warn: &'a dyn Fn(String),
}

impl Copy<'_> {
    /// Writes what is missing or has changed. What commands have added stays.
    fn complete(&self) -> io::Result<()> {
        let Self { bundle, directory, .. } = *self;
        let index = &bundle.index;
        self.file(RUNNER, index.runner.length, &index.runner.digest, true, || {
            let mut runner = Vec::new();
            bundle.read(&index.runner)?.read_to_end(&mut runner)?;
            mark::set_role(&mut runner, Role::Runner);
            Ok(io::Cursor::new(runner))
        })?;
        let json = index.encode();
        self.file(INDEX, json.len() as u64, &digest_of(&json[..])?, false, || Ok(&json[..]))?;
        for entry in &index.entries {
            let path = directory.join(&entry.path);
            match &entry.content {
                Content::File { part, size, is_executable } => {
                    let open = || bundle.read(part).map(DeflateDecoder::new);
                    self.file(&entry.path, *size, &part.digest, *is_executable, open)?;
                }
                Content::Directory
                    if status(&path, Follow::No).is_ok_and(|it| it.is_directory()) => {}
                Content::Link(target) if fs::read_link(&path).is_ok_and(|it| it == *target) => {}
                _ if self.must_leave(&entry.path) => {}
                Content::Directory => {
                    self.set_aside(&entry.path)?;
                    fs::create_dir_all(&path)?;
                    Place::of(&path).set_mode(0o755)?;
                }
                Content::Link(target) => {
                    self.set_aside(&entry.path)?;
                    put(&path, |new| symlink(target.as_ref(), new))?;
                }
            }
        }
        Ok(())
    }

    fn file<R: Read>(
        &self,
        name: &str,
        size: u64,
        digest: &str,
        is_executable: bool,
        open: impl FnOnce() -> io::Result<R>,
    ) -> io::Result<()> {
        let path = self.directory.join(name);
        let mode = if is_executable { 0o755 } else { 0o644 };
        if let Ok(found) = status(&path, Follow::No)
            && found.is_file()
            && found.size == size
            && File::open(&path).and_then(digest_of).is_ok_and(|it| it == digest)
        {
            let has_lost_mode = is_executable && found.mode & 0o100 == 0;
            return if has_lost_mode { Place::of(&path).set_mode(mode) } else { Ok(()) };
        }
        if self.must_leave(name) {
            return Ok(());
        }
        self.set_aside(name)?;
        put(&path, |new| {
            let mut file = create_new(new, mode)?;
            io::copy(&mut open()?, &mut file)?;
            set_mode(&file, mode)
        })
    }

    /// Whether a difference has to stay, as the run that made it may rely on it. Warns if so.
    fn must_leave(&self, name: &str) -> bool {
        let must_leave = self.is_in_use && ![RUNNER, INDEX].contains(&name);
        if must_leave {
            (self.warn)(format!(
                "{name} has changed, and stays so while another run of this bundle is in progress"
            ));
        }
        must_leave
    }

    /// Keeps whatever has this name, since a command may have put work into it.
    fn set_aside(&self, name: &str) -> io::Result<()> {
        let path = self.directory.join(name);
        if path.symlink_metadata().is_err() {
            return Ok(());
        }
        let kept = self.directory.join(CHANGED).join(random_hex::<4>()?).join(name);
        fs::create_dir_all(kept.parent().unwrap_or(&kept))?;
        fs::rename(&path, &kept)?;
        (self.warn)(format!(
            "{name} had changed, so the bundle's own is back; the changed one is {}",
            kept.display()
        ));
        Ok(())
    }
}

/// Makes a file beside its place and renames it, for other runs that are using the directory.
fn put(path: &Path, make: impl FnOnce(&Path) -> io::Result<()>) -> io::Result<()> {
    let new: PathBuf = path.with_file_name(format!(".ivk-{}", random_hex::<6>()?));
    make(&new).and_then(|()| fs::rename(&new, path)).inspect_err(|_| drop(fs::remove_file(&new)))
}
