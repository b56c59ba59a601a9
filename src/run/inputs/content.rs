//! The content of files, as digests.

use super::scan::{Look, Stop};
use super::stamp::{Moment, Stamp, stamp_of};
use crate::sys::fs::{Flags, Follow, Place, Status};
use ring::digest::{Context, SHA256};
use std::hash::{Hash, Hasher};
use std::io::{self, Read};

pub type Digest = [u8; 32];

/// Stands for the data of a directory.
const DIRECTORY: Digest = [1; 32];

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct FileState {
    pub path: Vec<u8>,
    /// All zeros for a directory, whose content is not in its times.
    pub stamp: Stamp,
    /// Whether the same stamp will mean the same content.
    pub is_settled: bool,
    pub content: Digest,
}

impl FileState {
    /// Reads the file unless it is among the `known`, which are sorted, with its present stamp.
    pub fn of(look: &Look, known: &[Self], now: Moment, stop: &Stop) -> io::Result<Self> {
        let status = look.status.ok_or(io::ErrorKind::NotFound)?;
        let stamp = if status.is_directory() { super::NO_STAMP } else { stamp_of(&status) };
        let found = known.binary_search_by(|each| each.path.cmp(&look.path));
        if let Ok(index) = found
            && known[index].is_settled
            && known[index].stamp == stamp
        {
            return Ok(known[index].clone());
        }
        Ok(Self {
            path: look.path.clone(),
            stamp,
            is_settled: !status.is_directory() && now.finds_settled(&status),
            content: read(look, &status, stop)?,
        })
    }

    /// A file that has just been written with data of this digest.
    pub fn of_written(path: &[u8], status: &Status, data: Digest) -> Self {
        let content = with_kind(data, status, b"", None);
        Self { path: path.into(), stamp: stamp_of(status), is_settled: false, content }
    }

    pub fn of_directory(path: &[u8]) -> Self {
        Self { path: path.into(), stamp: super::NO_STAMP, is_settled: false, content: DIRECTORY }
    }

    pub fn has_same_content(&self, other: &Self) -> bool {
        self.content == other.content
    }

    /// Whether nothing has been written to it in between, not even the same bytes.
    pub fn is_untouched(&self, other: &Self) -> bool {
        self.content == other.content && self.stamp == other.stamp
    }
}

/// The states of these files, in the order of their paths.
pub fn states<'a>(
    looks: impl Iterator<Item = &'a Look>,
    known: &[FileState],
    stop: &Stop,
) -> io::Result<Vec<FileState>> {
    let now = Moment::now();
    in_order(looks).into_iter().map(|look| FileState::of(look, known, now, stop)).collect()
}

/// By their paths, and each path once.
pub fn in_order<'a>(looks: impl Iterator<Item = &'a Look>) -> Vec<&'a Look> {
    let mut looks: Vec<_> = looks.collect();
    looks.sort_by(|one, other| one.path.cmp(&other.path));
    looks.dedup_by(|one, other| one.path == other.path);
    looks
}

fn read(look: &Look, status: &Status, stop: &Stop) -> io::Result<Digest> {
    let data = match status.is_file() {
        true => digest_of_file(&look.path, status.size, stop)?,
        false if status.is_directory() => DIRECTORY,
        false => Digest::default(),
    };
    Ok(with_kind(data, status, &look.link, look.same_as.as_deref()))
}

fn digest_of_file(path: &[u8], size: u64, stop: &Stop) -> io::Result<Digest> {
    let mut file = Place::absolute(path).open(Flags::RDONLY | Flags::NONBLOCK, Follow::Yes)?;
    let mut data = Sha256::new();
    // Files under /proc claim to be empty.
    let mut buffer = vec![0; size.clamp(512, 64 << 10) as usize];
    while let count @ 1.. = file.read(&mut buffer)? {
        data.write(&buffer[..count]);
        stop.check()?;
    }
    Ok(data.digest())
}

/// Most files have nothing to add to the digest of their data.
fn with_kind(data: Digest, status: &Status, link: &[u8], same_as: Option<&[u8]>) -> Digest {
    let is_program = status.is_file() && status.mode & 0o111 != 0;
    let is_plain = !is_program && link.is_empty() && same_as.is_none();
    if is_plain { data } else { Sha256::of((data, is_program, link, same_as)) }
}

/// The same for the same files in another copy of the directory `root`.
pub fn portable_digest(files: &[FileState], root: &[u8]) -> Digest {
    let mut all = Sha256::new();
    files.iter().for_each(|file| (super::relative(&file.path, root), file.content).hash(&mut all));
    all.digest()
}

/// Each path that two sorted lists do not have alike, with what became of it.
pub fn difference<'a>(
    mut before: &'a [FileState],
    mut after: &'a [FileState],
    is_same: fn(&FileState, &FileState) -> bool,
) -> impl Iterator<Item = (&'a [u8], &'static str)> {
    std::iter::from_fn(move || {
        loop {
            match (before.first(), after.first()) {
                (Some(old), Some(new)) if old.path == new.path => {
                    before = &before[1..];
                    after = &after[1..];
                    if !is_same(old, new) {
                        return Some((&new.path[..], "changed"));
                    }
                }
                (Some(old), new) if new.is_none_or(|new| old.path < new.path) => {
                    before = &before[1..];
                    return Some((&old.path, "is missing"));
                }
                _ => return Some((&after.split_off_first()?.path, "is new")),
            }
        }
    })
}

/// Feeds anything that is `Hash` to SHA-256.
pub struct Sha256(Context);

impl Sha256 {
    pub fn new() -> Self {
        Self(Context::new(&SHA256))
    }

    pub fn of(value: impl Hash) -> Digest {
        let mut hasher = Self::new();
        value.hash(&mut hasher);
        hasher.digest()
    }

    /// Just these bytes, as `sha256sum` would.
    pub fn of_bytes(bytes: &[u8]) -> Digest {
        let mut hasher = Self::new();
        hasher.write(bytes);
        hasher.digest()
    }

    pub fn digest(self) -> Digest {
        self.0.finish().as_ref().try_into().unwrap_or_default()
    }
}

impl Hasher for Sha256 {
    fn write(&mut self, bytes: &[u8]) {
        self.0.update(bytes);
    }

    fn finish(&self) -> u64 {
        u64::from_le_bytes(*Self(self.0.clone()).digest().first_chunk().unwrap_or(&[0; 8]))
    }
}
