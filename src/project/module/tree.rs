//! The files of a module: walking them, and the hash that lock files record.

use crate::sys::handle::AsHandle;
use crate::sys::os_str::{OsStrExt, OsStringExt};
use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use ring::digest;

use crate::error::{Context, Result};
use crate::sys::fs::{Follow, Kind, Place, entries};
use crate::sys::temp::hex;

/// The names in a directory, and what each is. musl's own reader maps memory for each directory,
/// which doubles the time that a hundred modules take.
pub fn list(directory: &Path) -> io::Result<Vec<(OsString, Kind)>> {
    let opened = Place::new(None, directory.as_os_str().as_bytes()).open_directory(Follow::Yes)?;
    let named = entries(opened.as_handle())?.into_iter().map(|entry| {
        let kind = match entry.kind {
            Kind::Unknown => Place::entry(opened.as_handle(), &entry.name).status(Follow::No)?.kind,
            known => known,
        };
        Ok((OsString::from_vec(entry.name), kind))
    });
    named.collect()
}

/// Visits everything under `root` by its relative path, following no link. A directory is
/// entered if `visit` says so.
pub fn walk(root: &Path, mut visit: impl FnMut(&Path, Kind) -> bool) -> Result<()> {
    let mut pending = vec![PathBuf::new()];
    while let Some(parent) = pending.pop() {
        let directory = root.join(&parent);
        let reading = || format!("cannot read {}", directory.components().as_path().display());
        for (name, kind) in list(&directory).context(reading)? {
            let relative = parent.join(name);
            if visit(&relative, kind) && kind.is_dir() {
                pending.push(relative);
            }
        }
    }
    Ok(())
}

/// One SHA-256 over the name and content of every regular file, in the byte order of the names.
pub fn content_hash(root: &Path) -> Result<String> {
    let mut files = Vec::new();
    walk(root, |relative, kind| {
        files.extend(kind.is_file().then(|| relative.as_os_str().to_owned()));
        true
    })?;
    files.sort_unstable();
    let mut hash = digest::Context::new(&digest::SHA256);
    let mut buffer = vec![0; 64 << 10];
    for name in files {
        hash.update(format!("{}:", name.len()).as_bytes());
        hash.update(name.as_bytes());
        hash.update(b"\n");
        let path = root.join(name);
        let reading = || format!("cannot read {}", path.display());
        let mut file = File::open(&path).context(reading)?;
        while let length @ 1.. = file.read(&mut buffer).context(reading)? {
            hash.update(&buffer[..length]);
        }
    }
    Ok(format!("sha256:{}", hex(hash.finish().as_ref())))
}
