//! Puts the members of an archive beneath one directory, and nowhere else.
//!
//! A name with `..` is refused, and a link on the way to a member is followed only if it stays
//! inside. Small files are made on the other cores. Whatever could depend on one of those waits
//! for them all, so the result is that of taking the members in turn.

use super::member::{Attributes, Content, Existing, Maker};
use crate::compact_sort::CompactSort;
use crate::shell::utility::Caller;
use crate::sys::fs::{self, Errno, Flags, Follow, Place, Status};
use crate::sys::handle::{AsHandle, Handle};
use crate::utilities::fs::report::{Explain, failure, is};
use crate::utilities::options::show;
use crate::utilities::pool::Pool;
use crate::utilities::{Job, Result};
use std::collections::HashSet;
use std::io::{self, Read, Write};
use std::sync::Arc;

/// A larger file is written as it is read, and a batch is sent off when it holds this much.
const SMALL: u64 = 512 << 10;
const BATCH_FILES: usize = 128;
/// Each directory of a batch holds a descriptor.
const BATCH_DIRECTORIES: usize = 4;
const MAX_PENDING: usize = 50_000;

pub struct Extractor<'e> {
    target: &'e [u8],
    root: Arc<Handle>,
    maker: Maker,
    /// Where the last member went.
    parent: (Vec<u8>, Arc<Handle>),
    batch: Vec<SmallFile>,
    batch_size: u64,
    batch_directories: usize,
    pool: Pool<(Maker, Vec<SmallFile>), Vec<Result>>,
    /// The files that may not exist yet.
    pending: HashSet<Vec<u8>>,
    /// These get their modes and times last, as filling them would undo or prevent that.
    directories: Vec<(Vec<u8>, Attributes)>,
}

struct SmallFile {
    directory: Arc<Handle>,
    path: Vec<u8>,
    data: Vec<u8>,
    attributes: Attributes,
}

impl<'e> Extractor<'e> {
    pub fn new(job: &Job<'_>, target: &'e [u8], maker: Maker) -> Result<Self> {
        let opened =
            job.files.locate(target, Follow::Yes).and_then(|place| open_path(&place, Follow::Yes));
        let root = opened.cannot("open", target)?;
        Ok(Self {
            target,
            parent: (Vec::new(), root.clone()),
            root,
            maker,
            batch: Vec::new(),
            batch_size: 0,
            batch_directories: 0,
            pool: Pool::new(write_batch),
            pending: HashSet::new(),
            directories: Vec::new(),
        })
    }

    /// Whether anything is in the way of a member.
    pub fn has(&self, job: &Job<'_>, name: &[u8]) -> bool {
        let exists =
            |path: &[u8]| job.files.status(&fs::join(self.target, path), Follow::No).is_ok();
        confined(name).is_ok_and(|path| self.pending.contains(&path) || exists(&path))
    }

    pub fn add(
        &mut self,
        job: &mut Job<'_>,
        name: &[u8],
        content: Content,
        attributes: Attributes,
        data: &mut dyn Read,
    ) -> Result {
        let path = confined(name)?;
        if self.pending.contains(&path) || self.pending.len() > MAX_PENDING {
            self.settle(job)?;
        }
        self.admit(job, &path, &content)?.cannot("extract", name)?;
        let directory = self.enter(job, fs::parent(&path))?.cannot("extract", name)?;
        let place = Place::entry(
            directory.as_handle(),
            if path.is_empty() { b"." } else { fs::base_name(&path) },
        );
        let made = match content {
            Content::File(size @ ..=SMALL) if !path.is_empty() && self.can_queue(&attributes) => {
                let mut bytes = Vec::with_capacity(size as usize);
                pour(job.shell, data, size, &mut bytes).cannot("extract", name)?;
                return self.queue(
                    job,
                    SmallFile {
                        directory: directory.clone(),
                        path: path.clone(),
                        data: bytes,
                        attributes,
                    },
                );
            }
            Content::File(size) => {
                self.maker.file(&place, &attributes, |file| pour(job.shell, data, size, file))
            }
            Content::Directory => self.directory(&place, &path, attributes),
            Content::HardLink(original) => self.hard_link(job, &place, &confined(&original)?)?,
            Content::Symlink(text) => {
                self.special(&place, &attributes, &|| place.make_symlink(&text))
            }
            Content::Special(kind, device) => {
                let umask = self.maker.umask.clone();
                self.special(&place, &attributes, &|| {
                    place.make_special(kind, device, attributes.mode & 0o777, &umask)
                })
            }
        };
        made.cannot("extract", name)
    }

    /// Asks the policy, which the places that are made here do not know.
    fn admit(&self, job: &Job<'_>, path: &[u8], content: &Content) -> Result<io::Result<()>> {
        if job.files.policy().is_none() {
            return Ok(Ok(()));
        }
        let admit = |path: &[u8], kind| job.files.admit_new(&fs::join(self.target, path), kind);
        Ok(match content {
            Content::Directory => admit(path, fs::Kind::Directory),
            Content::Special(kind, _) => admit(path, *kind),
            Content::HardLink(original) => admit(&confined(original)?, fs::Kind::RegularFile)
                .and_then(|()| admit(path, fs::Kind::RegularFile)),
            _ => admit(path, fs::Kind::RegularFile),
        })
    }

    /// A file that is written in place may be another member's too, so their order counts.
    fn can_queue(&self, attributes: &Attributes) -> bool {
        !attributes.is_sparse && self.maker.existing != Existing::Overwrite
    }

    fn special(
        &self,
        place: &Place<'_>,
        attributes: &Attributes,
        make: &dyn Fn() -> io::Result<()>,
    ) -> io::Result<()> {
        self.maker.make(place, make)?.map_or(Ok(()), |()| attributes.apply_by_name(place))
    }

    fn directory(
        &mut self,
        place: &Place<'_>,
        path: &[u8],
        attributes: Attributes,
    ) -> io::Result<()> {
        let make = || match place.make_directory(attributes.mode & 0o777 | 0o700, &self.maker.umask)
        {
            Err(_) if place.status(Follow::No).is_ok_and(|status| status.is_directory()) => {
                Ok(false)
            }
            made => made.map(|()| true),
        };
        if self.maker.make(place, make)?.is_some_and(|is_new| {
            is_new || matches!(self.maker.existing, Existing::Replace | Existing::Overwrite)
        }) {
            self.directories.push((path.to_vec(), attributes));
        }
        Ok(())
    }

    fn hard_link(
        &mut self,
        job: &mut Job<'_>,
        place: &Place<'_>,
        original: &[u8],
    ) -> Result<io::Result<()>> {
        if self.pending.contains(original) {
            self.settle(job)?;
        }
        let parent = fs::parent(original);
        let directory = match self.open_beneath(parent) {
            Err(_) => self.settle(job).map(|()| self.follow(job, parent))?,
            opened => opened,
        };
        Ok(directory.and_then(|directory| {
            let original = Place::entry(directory.as_handle(), fs::base_name(original));
            let identity = original.status(Follow::No)?.identity();
            if place.status(Follow::No).is_ok_and(|status| status.identity() == identity) {
                return Ok(());
            }
            self.maker.make(place, || place.make_hard_link(&original, Follow::No)).map(drop)
        }))
    }

    /// Opens the directory for a member, and makes what is missing of it.
    fn enter(&mut self, job: &mut Job<'_>, path: &[u8]) -> Result<io::Result<Arc<Handle>>> {
        if self.parent.0 == path {
            return Ok(Ok(self.parent.1.clone()));
        }
        if let Ok(directory) = self.open_beneath(path) {
            self.parent = (path.to_vec(), directory.clone());
            return Ok(Ok(directory));
        }
        let mut directory = self.root.clone();
        for end in memchr::memchr_iter(b'/', path) {
            let place = Place::entry(directory.as_handle(), fs::base_name(&path[..end]));
            if self.pending.contains(&path[..end]) {
                self.settle(job)?;
            }
            let next = match place.make_directory(0o777, &job.files.umask) {
                Err(error) if !is(&error, Errno::EXIST) => Err(error),
                Err(_) if place.read_link().is_ok() => {
                    self.settle(job).map(|()| self.follow(job, &path[..end]))?
                }
                _ => open_path(&place, Follow::No),
            };
            let Ok(next) = next else { return Ok(next) };
            directory = next;
        }
        Ok(Ok(directory))
    }

    fn open_beneath(&self, path: &[u8]) -> io::Result<Arc<Handle>> {
        open_path(&Place::pinned(Some(self.root.as_handle()), &fs::join(path, b"."))?, Follow::No)
    }

    fn follow(&self, job: &Job<'_>, link: &[u8]) -> io::Result<Arc<Handle>> {
        let root = job.files.resolve(self.target, Follow::Yes)?.path;
        let resolved = fs::resolve(&root, link, Follow::Yes).path;
        if !fs::is_within(&resolved, &root) {
            return Err(io::Error::other(format!(
                "'{}' leads outside the target directory",
                show(link)
            )));
        }
        self.open_beneath(
            resolved[root.len()..].strip_prefix(b"/").unwrap_or(&resolved[root.len()..]),
        )
    }

    fn queue(&mut self, job: &mut Job<'_>, file: SmallFile) -> Result {
        let is_elsewhere =
            self.batch.last().is_none_or(|last| !Arc::ptr_eq(&last.directory, &file.directory));
        // Two threads in one directory wait for each other, so a batch ends with one if it can.
        let most = if is_elsewhere { BATCH_FILES / 8 } else { BATCH_FILES };
        self.batch_directories += usize::from(is_elsewhere);
        if self.batch.len() >= most
            || self.batch_size >= SMALL
            || self.batch_directories > BATCH_DIRECTORIES
        {
            self.batch_size = 0;
            self.batch_directories = 1;
            let done = self.pool.submit((self.maker.clone(), std::mem::take(&mut self.batch)));
            report(job, done.unwrap_or_default())?;
        }
        self.batch_size += file.data.len() as u64;
        self.pending.insert(file.path.clone());
        self.batch.push(file);
        Ok(())
    }

    /// Waits until every file so far exists.
    fn settle(&mut self, job: &mut Job<'_>) -> Result {
        let last = write_batch((self.maker.clone(), std::mem::take(&mut self.batch)));
        self.batch_size = 0;
        self.batch_directories = 0;
        self.pending.clear();
        while let Some(done) = self.pool.oldest() {
            report(job, done)?;
        }
        report(job, last)
    }

    pub fn finish(mut self, job: &mut Job<'_>) -> Result {
        self.settle(job)?;
        // The deepest first, and of two for one directory the later.
        self.directories.compact_sort_by(|a, b| a.0.cmp(&b.0));
        self.directories.reverse();
        self.directories.dedup_by(|a, b| a.0 == b.0);
        for (path, attributes) in &self.directories {
            let place = Place::pinned(Some(self.root.as_handle()), &fs::join(path, b"."));
            // A later member may have taken its place.
            let Ok(directory) = place.and_then(|place| place.open_directory(Follow::No)) else {
                continue;
            };
            let old = Status::of(&directory)?.mode;
            let mode = attributes.mode & !self.maker.umask.get() | old & 0o2000;
            job.recover(
                attributes
                    .apply(directory, (mode != old).then_some(mode))
                    .cannot("set the attributes of", path),
            )?;
        }
        Ok(())
    }
}

fn open_path(place: &Place<'_>, follow: Follow) -> io::Result<Arc<Handle>> {
    Ok(Arc::new(place.open(Flags::PATH | Flags::DIRECTORY, follow)?.into()))
}

fn report(job: &mut Job<'_>, failures: Vec<Result>) -> Result {
    failures.into_iter().try_for_each(|failure| job.recover(failure).map(drop))
}

fn write_batch((maker, files): (Maker, Vec<SmallFile>)) -> Vec<Result> {
    let write = |file: SmallFile| {
        let place = Place::entry(file.directory.as_handle(), fs::base_name(&file.path));
        maker
            .file(&place, &file.attributes, |out| out.write_all(&file.data))
            .cannot("extract", &file.path)
    };
    files.into_iter().map(write).filter(Result::is_err).collect()
}

/// A member's name as a plain relative path. It is empty for the target itself.
fn confined(name: &[u8]) -> Result<Vec<u8>> {
    let segments: Vec<_> = name[fs::root_length(name)..]
        .split(|&byte| fs::is_separator(byte))
        .filter(|segment| !matches!(*segment, b"" | b"."))
        .collect();
    if segments.contains(&&b".."[..]) {
        return Err(failure(format!("{}: member name contains '..'", show(name))));
    }
    Ok(segments.join(&b'/'))
}

/// Copies a member that must be just `size` long. It reads to the end, where checksums are judged.
pub fn pour(
    shell: &dyn Caller,
    data: &mut dyn Read,
    size: u64,
    out: &mut dyn Write,
) -> io::Result<()> {
    let mut buffer = vec![0; size.clamp(1, 128 << 10) as usize];
    let mut left = size;
    while let count @ 1.. = data.read(&mut buffer)? {
        shell.check_signals()?;
        left = left
            .checked_sub(count as u64)
            .ok_or_else(|| io::Error::other("it is longer than the archive says"))?;
        out.write_all(&buffer[..count])?;
    }
    if left == 0 { Ok(()) } else { Err(io::Error::other("unexpected end of the archive")) }
}
