//! Makes a command's outputs what an entry says. An entry may come from anywhere, so all of it is
//! checked before anything is touched.

use super::entry::{Blob, Content, Entry, Extent};
use super::local::Local;
use super::{Cache, Job};
use crate::run::inputs::{self, FileState, Look, stamp_of};
use crate::run::stdin::Supply;
use crate::sys::fs::{self, Flags, Place, Status, Umask};
use std::collections::{HashMap, HashSet};
use std::io::{self, Read, Seek, SeekFrom, Write};

/// Blobs beyond this many bytes are read twice instead of being held.
const MOST_HELD: u64 = 16 << 20;
const OWNER_ALL: u32 = 0o700;

/// An entry whose paths and blobs have been checked.
pub struct Hit {
    entry: Entry,
    /// The absolute path of each item.
    paths: Vec<Vec<u8>>,
    /// The bytes of each blob, where they are held.
    held: Vec<Option<Vec<u8>>>,
}

/// The absolute path of each item, if all lie in the command's outputs, each after its directory
/// and none behind a file or link of the entry.
pub fn paths_of(entry: &Entry, job: &Job<'_>) -> Option<Vec<Vec<u8>>> {
    let root = job.root();
    let paths: Vec<_> =
        entry.items.iter().map(|item| fs::clean(&fs::join(root, &item.path))).collect();
    let mut leaves = HashSet::new();
    for (item, path) in entry.items.iter().zip(&paths) {
        let is_leaf = !matches!(item.content, Content::Directory);
        let is_allowed = inputs::relative(path, root) == item.path
            && !path.contains(&0)
            && job.files.outputs.covers(path)
            && !(is_leaf && fs::is_within(root, path))
            && !ancestors(path).any(|above| leaves.contains(above));
        if !is_allowed {
            return None;
        }
        leaves.extend(is_leaf.then_some(&path[..]));
    }
    paths.is_sorted_by(|one, next| one < next).then_some(paths)
}

fn ancestors(path: &[u8]) -> impl Iterator<Item = &[u8]> {
    memchr::memrchr_iter(b'/', path).map(|slash| &path[..slash])
}

impl Hit {
    /// Reads every blob. `fetch` is asked for each one that is absent or damaged.
    pub fn load(
        entry: Entry,
        paths: Vec<Vec<u8>>,
        job: &Job<'_>,
        local: &Local,
        mut fetch: impl FnMut(&Blob) -> Option<()>,
    ) -> Option<Self> {
        let mut held = Vec::new();
        let mut room = MOST_HELD;
        for (index, blob) in entry.blobs.iter().enumerate() {
            let is_held = blob.size <= room || entry.transcript == Some(index);
            let read = || match is_held {
                true => {
                    let mut bytes = Vec::with_capacity(blob.size.min(MOST_HELD) as usize);
                    local.read_blob(blob, &mut bytes, &job.stop).ok().map(|()| Some(bytes))
                }
                false => local.read_blob(blob, &mut io::sink(), &job.stop).ok().map(|()| None),
            };
            held.push(read().or_else(|| fetch(blob).and_then(|()| read()))?);
            room -= if is_held { blob.size.min(room) } else { 0 };
        }
        Some(Self { entry, paths, held })
    }

    pub fn left_unread(&self) -> Supply {
        self.entry.left_unread
    }

    pub fn transcript(&self) -> &[u8] {
        self.entry.transcript.and_then(|index| self.held[index].as_deref()).unwrap_or_default()
    }

    /// A file that `present` shows to be right already is left alone. Gives the states of the
    /// outputs, where they follow from the entry alone.
    pub fn restore(
        &self,
        job: &Job<'_>,
        cache: &Cache,
        present: &[FileState],
    ) -> io::Result<Option<Vec<FileState>>> {
        let Cache { local, umask, .. } = cache;
        let items = || self.entry.items.iter().zip(&self.paths);
        let files = items().filter(|(item, _)| !matches!(item.content, Content::Directory));
        let scan = cache.own_outputs(job, files.map(|(_, path)| &path[..]))?;
        let old = inputs::in_order(scan.looks.iter().filter(|look| look.is_covered));
        let (kept, has_leftovers) = self.make_room(&old, present)?;
        let mut states = Vec::new();
        for (item, path) in items() {
            job.stop.check()?;
            let place = Place::absolute(path);
            let kept = kept.get(&path[..]);
            match &item.content {
                Content::Directory => {
                    if kept.is_none() {
                        with_parents(path, || place.make_directory(item.mode | OWNER_ALL, umask))?;
                    }
                    states.push(FileState::of_directory(path));
                }
                Content::File(extent) => {
                    let write = || self.write(path, item.mode, extent, local, umask);
                    let status = kept.copied().map_or_else(write, Ok)?;
                    states.push(FileState::of_written(path, &status, extent.data.digest));
                }
                Content::Link(_) => {}
            }
        }
        // Links come last, so that nothing can be written through one.
        for (item, path) in items() {
            if let Content::Link(target) = &item.content {
                with_parents(path, || Place::absolute(path).make_symlink(target))?;
            }
        }
        for (item, path) in
            items().rev().filter(|(item, _)| matches!(item.content, Content::Directory))
        {
            let mode = kept.get(&path[..]).map_or(item.mode, |status| status.mode) | OWNER_ALL;
            if mode & 0o1777 != item.mode {
                Place::absolute(path).set_mode(item.mode)?;
            }
        }
        Ok((states.len() == self.paths.len() && !has_leftovers).then_some(states))
    }

    /// Removes all that is not as in the entry. Gives what stays, and whether a directory that the
    /// entry lacks had to stay for what is excluded in it.
    fn make_room<'a>(
        &self,
        old: &[&'a Look],
        present: &[FileState],
    ) -> io::Result<(HashMap<&'a [u8], Status>, bool)> {
        let old = || old.iter().filter_map(|look| Some((&look.path[..], look.status?)));
        for (path, status) in
            old().filter(|(_, it)| it.is_directory() && it.mode & OWNER_ALL != OWNER_ALL)
        {
            Place::absolute(path).set_mode(status.mode | OWNER_ALL)?;
        }
        let mut kept = HashMap::new();
        let mut has_leftovers = false;
        for (path, status) in old().rev() {
            let place = Place::absolute(path);
            if self.agrees(path, &status, present) {
                kept.insert(path, status);
            } else if status.is_directory() {
                match place.remove_directory() {
                    Err(error) if error.kind() == io::ErrorKind::DirectoryNotEmpty => {
                        has_leftovers = true
                    }
                    removed => removed?,
                }
            } else {
                place.remove_file()?;
            }
        }
        Ok((kept, has_leftovers))
    }

    fn agrees(&self, path: &[u8], status: &Status, present: &[FileState]) -> bool {
        let Ok(index) = self.paths.binary_search_by(|each| each[..].cmp(path)) else {
            return false;
        };
        let item = &self.entry.items[index];
        match &item.content {
            Content::Directory => status.is_directory(),
            Content::File(extent) if status.is_file() && status.mode == item.mode => {
                let wanted = FileState::of_written(path, status, extent.data.digest);
                let known =
                    present.binary_search_by(|each| each.path[..].cmp(path)).map(|at| &present[at]);
                known.is_ok_and(|known| {
                    known.is_settled
                        && known.stamp == stamp_of(status)
                        && known.has_same_content(&wanted)
                })
            }
            _ => false,
        }
    }

    fn write(
        &self,
        path: &[u8],
        mode: u32,
        extent: &Extent,
        local: &Local,
        umask: &Umask,
    ) -> io::Result<Status> {
        let create = || Place::absolute(path).create(Flags::WRONLY | Flags::EXCL, mode, umask);
        let mut file = with_parents(path, create)?;
        let Extent { blob, offset, data } = *extent;
        if let Some(bytes) = &self.held[blob] {
            file.write_all(&bytes[offset as usize..][..data.size as usize])?;
        } else {
            let mut from = local.open_blob(&self.entry.blobs[blob])?;
            from.seek(SeekFrom::Start(offset))?;
            if io::copy(&mut from.take(data.size), &mut file)? != data.size {
                return Err(io::ErrorKind::UnexpectedEof.into());
            }
        }
        let status = Status::of(&file)?;
        fs::close(file).map(|()| status)
    }
}

/// Directories above the outputs are no part of an entry.
fn with_parents<T>(path: &[u8], make: impl Fn() -> io::Result<T>) -> io::Result<T> {
    make().or_else(|error| {
        if error.kind() != io::ErrorKind::NotFound {
            return Err(error);
        }
        std::fs::create_dir_all(inputs::as_path(fs::parent(path)))?;
        make()
    })
}
