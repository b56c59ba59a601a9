//! The files of a module: walking them, and the hash that lock files record.

use crate::compact_sort::CompactSort;
use crate::sys::handle::AsHandle;
use crate::sys::os_str::{OsStrExt, OsStringExt};
use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use ring::digest;

use super::archive::SIZE_LIMIT;
use crate::error::{Context, Result};
use crate::hex::hex;
use crate::project::paths;
use crate::sys::fs::{Follow, Kind, Place, create_new, entries, exchange, status};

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

/// Visits everything under `root` by its relative path with `/`, following no link. A directory
/// is entered if `visit` says so.
pub fn walk(root: &Path, mut visit: impl FnMut(&Path, Kind) -> bool) -> Result<()> {
    let mut pending = vec![PathBuf::new()];
    while let Some(parent) = pending.pop() {
        let directory = root.join(&parent);
        let reading = || format!("cannot read {}", directory.components().as_path().display());
        for (name, kind) in list(&directory).context(reading)? {
            let relative = paths::join_with_slashes(&parent, name.as_ref());
            if visit(&relative, kind) && kind.is_dir() {
                pending.push(relative);
            }
        }
    }
    Ok(())
}

/// Whether the `.git` at the top of a module counts as its content.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum History {
    Included,
    Excluded,
}

/// The regular files under `root`, by their relative paths with `/`, in byte order.
pub fn files(root: &Path, history: History) -> Result<Vec<OsString>> {
    let mut files = Vec::new();
    walk(root, |relative, kind| {
        let counts = history == History::Included || relative.as_os_str() != ".git";
        let name = || relative.as_os_str().as_bytes().to_vec();
        files.extend((counts && kind.is_file()).then(name));
        counts
    })?;
    files.compact_sort();
    Ok(files.into_iter().map(OsString::from_vec).collect())
}

/// Of the [`files`].
pub fn copy(root: &Path, history: History, target: &Path) -> Result<()> {
    files(root, history)?.into_iter().try_for_each(|name| {
        let source = root.join(&name);
        copy_file(&source, &target.join(name))
            .context(|| format!("cannot copy {}", source.display()))
    })
}

/// Those of the [`files`] that may be run. The hash does not tell.
pub fn executables(root: &Path) -> Vec<OsString> {
    let mut names = files(root, History::Excluded).unwrap_or_default();
    names.retain(|name| status(&root.join(name), Follow::No).is_ok_and(|it| it.mode & 0o100 != 0));
    names
}

/// With any directory that it lacks.
pub fn move_to(from: &Path, to: &Path) -> io::Result<()> {
    fs::create_dir_all(to.parent().unwrap_or(to)).and_then(|()| fs::rename(from, to))
}

/// With its executable bits, and any directory that it lacks.
fn copy_file(source: &Path, target: &Path) -> io::Result<()> {
    fs::create_dir_all(target.parent().unwrap_or(target))?;
    let mut copy = create_new(target, status(source, Follow::No)?.mode & 0o111 | 0o644)?;
    io::copy(&mut File::open(source)?, &mut copy).map(drop)
}

/// One SHA-256 over the name and content of each of the [`files`].
pub fn content_hash(root: &Path, history: History) -> Result<String> {
    hash_of(&|name| root.join(name), &files(root, history)?, LineEnds::AsTheyAre)
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum LineEnds {
    AsTheyAre,
    /// As before git gave a checkout's text files CR LF.
    Lf,
}

/// `place` says where a file is.
pub fn hash_of(
    place: &dyn Fn(&OsStr) -> PathBuf,
    names: &[OsString],
    line_ends: LineEnds,
) -> Result<String> {
    let mut hash = digest::Context::new(&digest::SHA256);
    let mut buffer = vec![0; 64 << 10];
    for name in names {
        hash.update(format!("{}:", name.len()).as_bytes());
        hash.update(name.as_bytes());
        hash.update(b"\n");
        let path = place(name);
        let reading = || format!("cannot read {}", path.display());
        let mut file = File::open(&path).context(reading)?;
        if line_ends == LineEnds::Lf {
            let content = crate::sys::read_within(file, SIZE_LIMIT).context(reading)?;
            let is_text = !content.contains(&0);
            let mut start = 0;
            for end in memchr::memmem::find_iter(&content, b"\r\n").filter(|_| is_text) {
                hash.update(&content[start..end]);
                start = end + 1;
            }
            hash.update(&content[start..]);
            continue;
        }
        while let length @ 1.. = file.read(&mut buffer).context(reading)? {
            hash.update(&buffer[..length]);
        }
    }
    Ok(format!("sha256:{}", hex(hash.finish().as_ref())))
}

/// Gives each of two directories the other's name: in one step, where the file system can.
pub fn trade_places(new: &Path, old: &Path) -> io::Result<()> {
    if exchange(new, old).is_ok() {
        return Ok(());
    }
    let spare = new.with_added_extension("old");
    fs::rename(old, &spare)?;
    fs::rename(new, old).inspect_err(|_| _ = fs::rename(&spare, old))?;
    fs::rename(spare, new)
}
