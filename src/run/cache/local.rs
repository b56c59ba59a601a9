//! The cache on this machine: entries in `ac`, by their key, and blobs in `cas`, by their digest.
//!
//! Every file is renamed into place and checked when it is read. So processes need no lock but for
//! the count of bytes, and the worst that a race or a crash brings is a miss.

use super::entry::{Blob, Entry, LARGEST_ENTRY};
use crate::compact_sort::CompactSort;
use crate::hex::hex;
use crate::project::CacheConfig;
use crate::run::inputs::{Digest, Sha256, Stop};
use crate::sys::fs::{self, Flags, Follow, Place};
use crate::sys::temp::random_hex;
use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};
use std::fs::File;
use std::hash::Hasher;
use std::io::{self, Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

const ENTRIES: &str = "ac";
const BLOBS: &str = "cas";
/// Holds how many bytes the rest take, so that adding to it need not list them.
const COUNT: &str = "ivk-size";
const UNFINISHED: &str = "unfinished-";
/// A younger blob that no entry names may belong to one that is being written.
const GRACE: Duration = Duration::from_secs(600);
/// What the smallest file takes on a disk.
const BLOCK: u64 = 4096;

#[derive(Clone)]
pub struct Local {
    pub directory: PathBuf,
    /// In bytes.
    pub limit: u64,
}

pub struct Usage {
    pub entries: usize,
    pub bytes: u64,
}

/// One of our files, as a listing found it.
struct Stored {
    path: PathBuf,
    size: u64,
    used: SystemTime,
}

impl Local {
    /// `None` where there is no place for it.
    pub fn of(config: &CacheConfig) -> Option<Self> {
        Some(Self { directory: config.local_directory()?, limit: config.max_size })
    }

    fn create(&self) -> io::Result<()> {
        [ENTRIES, BLOBS]
            .iter()
            .try_for_each(|part| fs::create_private_directories(&self.directory.join(part)))
    }

    /// With `is_used` it is then among the last to be dropped.
    pub fn entry(&self, key: &Digest, is_used: bool) -> Option<Entry> {
        let file = open(&self.path(ENTRIES, key)).ok()?;
        if is_used {
            let _ = file.set_modified(SystemTime::now());
        }
        Entry::decode(&read_all(file).ok()?, key)
    }

    /// Call after its blobs have been added, with the bytes that those took.
    pub fn add_entry(
        &self,
        key: &Digest,
        encoded: &[u8],
        blobs: impl Iterator<Item = Blob>,
    ) -> io::Result<()> {
        self.write(|file| file.write_all(encoded).map(|()| (self.path(ENTRIES, key), ())))?;
        let sizes = blobs.map(|blob| blob.size).chain([encoded.len() as u64]);
        self.count(sizes.map(on_disk).sum())
    }

    pub fn open_blob(&self, blob: &Blob) -> io::Result<File> {
        open(&self.path(BLOBS, &blob.digest))
    }

    /// Copies a blob out, and fails if it is absent or is not what its name says.
    pub fn read_blob(&self, blob: &Blob, to: &mut impl Write, stop: &Stop) -> io::Result<()> {
        let found = copy(self.open_blob(blob)?, blob.size, to, stop)?;
        if found == *blob { Ok(()) } else { Err(io::ErrorKind::InvalidData.into()) }
    }

    /// Takes at most `size` bytes. It replaces any blob of that name, which may be damaged.
    pub fn add_blob(&self, from: impl Read, size: u64, stop: &Stop) -> io::Result<Blob> {
        self.write(|file| {
            let blob = copy(from, size, file, stop)?;
            Ok((self.path(BLOBS, &blob.digest), blob))
        })
    }

    pub fn remove_blob(&self, blob: &Blob) {
        let _ = std::fs::remove_file(self.path(BLOBS, &blob.digest));
    }

    pub fn usage(&self) -> io::Result<Usage> {
        let entries = self.list(ENTRIES)?;
        let bytes = entries.iter().chain(&self.list(BLOBS)?).map(|file| file.size).sum();
        Ok(Usage { entries: entries.len(), bytes })
    }

    /// Removes only what the cache itself has written: the user names the directory.
    pub fn clear(&self) -> io::Result<()> {
        let files = self.list(ENTRIES)?.into_iter().chain(self.list(BLOBS)?);
        files
            .map(|file| file.path)
            .chain([self.directory.join(COUNT)])
            .try_for_each(|path| remove(&path))
    }

    fn path(&self, part: &str, digest: &Digest) -> PathBuf {
        self.directory.join(part).join(hex(digest))
    }

    /// `fill` says where the file then goes.
    fn write<T>(&self, fill: impl FnOnce(&mut File) -> io::Result<(PathBuf, T)>) -> io::Result<T> {
        let aside = self.directory.join(BLOBS).join(format!("{UNFINISHED}{}", random_hex::<8>()?));
        let create = || fs::create_new(&aside, 0o666);
        let mut file = create().or_else(|_| self.create().and_then(|()| create()))?;
        let written = fill(&mut file).and_then(|(path, result)| {
            fs::close(file)?;
            let rename = || std::fs::rename(&aside, &path);
            rename().or_else(|_| self.create().and_then(|()| rename())).map(|()| result)
        });
        written.inspect_err(|_| drop(remove(&aside)))
    }

    /// The count errs upwards, as for a blob that was there already. Trimming corrects it.
    fn count(&self, added: u64) -> io::Result<()> {
        let path = self.directory.join(COUNT);
        let mut file =
            File::options().read(true).write(true).create(true).truncate(false).open(path)?;
        let _ = file.lock();
        let mut bytes = [0; 8];
        let known = file.read_exact(&mut bytes).ok().map(|()| u64::from_le_bytes(bytes));
        let total =
            known.map(|known| known.saturating_add(added)).filter(|&total| total <= self.limit);
        let written = total.map_or_else(|| self.trim(), Ok).and_then(|total| {
            file.rewind()?;
            file.write_all(&total.to_le_bytes())
        });
        let _ = file.unlock();
        written
    }

    /// Drops the entries that were used longest ago, leaving room for more, and gives what is left.
    fn trim(&self) -> io::Result<u64> {
        let mut entries = self.list(ENTRIES)?;
        entries.compact_sort_by_key(|entry| Reverse(entry.used));
        let mut unclaimed: HashMap<_, _> =
            self.list(BLOBS)?.into_iter().map(|blob| (blob.path.clone(), blob)).collect();
        let mut dropped = HashSet::new();
        let mut total = 0;
        let mut room = self.limit;
        for entry in entries {
            let blobs = self.blobs_of(&entry.path);
            let size = entry.size
                + blobs.iter().filter_map(|path| Some(unclaimed.get(path)?.size)).sum::<u64>();
            if total + size <= room {
                total += size;
                blobs.iter().for_each(|path| drop(unclaimed.remove(path)));
                room = room.min(self.limit / 5 * 4);
            } else {
                remove(&entry.path)?;
                dropped.extend(blobs);
            }
        }
        for (path, blob) in unclaimed {
            if dropped.contains(&path) || blob.used.elapsed().is_ok_and(|age| age > GRACE) {
                remove(&path)?;
            } else {
                total += blob.size;
            }
        }
        Ok(total)
    }

    fn blobs_of(&self, entry: &Path) -> HashSet<PathBuf> {
        let key = entry.file_name().and_then(|name| parse_digest(name.to_str()?));
        let blobs = key.and_then(|key| self.entry(&key, false)).unwrap_or_default().blobs;
        blobs.iter().map(|blob| self.path(BLOBS, &blob.digest)).collect()
    }

    fn list(&self, part: &str) -> io::Result<Vec<Stored>> {
        let listing = match std::fs::read_dir(self.directory.join(part)) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
            listing => listing?,
        };
        let stored = |file: std::fs::DirEntry| {
            let name = file.file_name().into_string().ok()?;
            let is_ours = name.starts_with(UNFINISHED) || parse_digest(&name).is_some();
            let status = file.metadata().ok().filter(|status| is_ours && !status.is_dir())?;
            Some(Stored {
                path: file.path(),
                size: on_disk(status.len()),
                used: status.modified().ok()?,
            })
        };
        Ok(listing.flatten().filter_map(stored).collect())
    }
}

fn on_disk(size: u64) -> u64 {
    size.next_multiple_of(BLOCK)
}

fn parse_digest(name: &str) -> Option<Digest> {
    let byte = |index: usize| u8::from_str_radix(name.get(2 * index..2 * index + 2)?, 16).ok();
    let bytes: Vec<_> = (0..name.len().div_ceil(2)).map(byte).collect::<Option<_>>()?;
    bytes.try_into().ok()
}

fn open(path: &Path) -> io::Result<File> {
    Place::of(path).open(Flags::RDONLY | Flags::NONBLOCK, Follow::Yes)
}

fn read_all(file: File) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity(8 << 10);
    file.take(LARGEST_ENTRY).read_to_end(&mut bytes)?;
    Ok(bytes)
}

fn remove(path: &Path) -> io::Result<()> {
    match std::fs::remove_file(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        removed => removed,
    }
}

/// Copies up to `size` bytes, and says what they were.
fn copy(from: impl Read, size: u64, to: &mut impl Write, stop: &Stop) -> io::Result<Blob> {
    let mut from = from.take(size);
    let mut buffer = vec![0; size.min(128 << 10) as usize];
    let mut digest = Sha256::new();
    while let count @ 1.. = from.read(&mut buffer)? {
        stop.check()?;
        digest.write(&buffer[..count]);
        to.write_all(&buffer[..count])?;
    }
    Ok(Blob { digest: digest.digest(), size: size - from.limit() })
}
