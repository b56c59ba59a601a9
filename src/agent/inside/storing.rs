//! Makes in the workspace what ivk sends.
//!
//! Small files cost the kernel more than the link, and it makes one at a time in a directory. So
//! those of one directory are gathered, and made on another thread.

use crate::agent::files::{self, Entry, Form, Receiver, at, if_present};
use crate::agent::frames::CHUNK;
use crate::agent::reopened::Reopened;
use crate::sys::fs::{Follow, Place, Status, Time, Umask, base_name, parent};
use crate::sys::handle::{AsHandle, Handle};
use crate::utilities::pool::Pool;
use std::fs::File;
use std::io::{self, ErrorKind, Write};

/// Of the files that are gathered at once.
const MAX_FILES: usize = 256;
const MAX_BYTES: u64 = CHUNK as u64;

/// The new entry, and its time of change.
type Stored = (Entry, Time);
/// Each with its file's index.
type StoredBatch = Vec<(usize, Stored)>;

pub struct Storing {
    root: Handle,
    gathered: Batch,
    pool: Pool<(Place<'static>, Batch), io::Result<StoredBatch>>,
    stored: Vec<Stored>,
    reopened: Reopened,
}

#[derive(Default)]
struct Batch {
    files: Vec<SmallFile>,
    size: u64,
}

struct SmallFile {
    /// In `Storing::stored`.
    index: usize,
    entry: Entry,
    content: Vec<u8>,
}

impl Storing {
    pub fn new(root: Handle) -> Self {
        Self {
            root,
            gathered: Batch::default(),
            pool: Pool::new(store_batch),
            stored: Vec::new(),
            reopened: Reopened::default(),
        }
    }

    /// Removals come first, and each directory before what it holds.
    pub fn add(&mut self, entry: Entry, receiver: &mut Receiver) -> io::Result<()> {
        let failed = |error| at(&entry.path, &error);
        self.reopened.open_way_to(self.root.as_handle(), &entry.path);
        if entry.form != Form::File || entry.size > MAX_BYTES {
            let place = Place::pinned(Some(self.root.as_handle()), &entry.path);
            if entry.form == Form::Gone {
                self.reopened.forget(&entry.path);
                return if_present(place.and_then(|it| remove(&it))).map(drop).map_err(failed);
            }
            let mut fill = |to: &mut File| receiver.content(&entry, to, &mut drop);
            let status = place.and_then(|it| store(&it, &entry, &mut fill)).map_err(failed)?;
            // One that the engine made for a volume is root's, and keeps its mode.
            if status.is_directory() && status.mode == entry.open_mode() {
                self.reopened.leave_with(&entry.path, entry.mode);
            }
            self.stored.push(stored(&entry, self.reopened.as_left(&entry.path, status)));
            return Ok(());
        }
        let Batch { files, size } = &self.gathered;
        if files.len() == MAX_FILES
            || size + entry.size > MAX_BYTES
            || files.first().is_some_and(|it| parent(&it.entry.path) != parent(&entry.path))
        {
            self.submit()?;
        }
        let mut content = Vec::new();
        receiver.content(&entry, &mut content, &mut drop).map_err(failed)?;
        self.gathered.size += entry.size;
        self.gathered.files.push(SmallFile { index: self.stored.len(), entry, content });
        self.stored.push(Stored::default());
        Ok(())
    }

    /// In the order in which they were added, less the removals.
    pub fn finish(mut self) -> io::Result<Vec<Stored>> {
        self.submit()?;
        while let Some(batch) = self.pool.oldest() {
            self.take(batch?);
        }
        self.reopened.close(self.root.as_handle())?;
        Ok(self.stored)
    }

    fn submit(&mut self) -> io::Result<()> {
        let batch = std::mem::take(&mut self.gathered);
        let Some(path) = batch.files.first().map(|it| &it.entry.path) else { return Ok(()) };
        let first = Place::pinned(Some(self.root.as_handle()), path).and_then(|it| it.to_owned());
        let first = first.map_err(|error| at(path, &error))?;
        if let Some(done) = self.pool.submit((first, batch)) {
            self.take(done?);
        }
        Ok(())
    }

    fn take(&mut self, done: StoredBatch) {
        for (index, stored) in done {
            self.stored[index] = stored;
        }
    }
}

/// `first` is the place of its first file.
fn store_batch((first, batch): (Place, Batch)) -> io::Result<StoredBatch> {
    let mut all = Vec::with_capacity(batch.files.len());
    for SmallFile { index, entry, content } in batch.files {
        let place = first.sibling(base_name(&entry.path));
        let made = store(&place, &entry, &mut |to| to.write_all(&content));
        all.push((index, stored(&entry, made.map_err(|error| at(&entry.path, &error))?)));
    }
    Ok(all)
}

fn stored(entry: &Entry, status: Status) -> Stored {
    (Entry::of(&entry.path, &status), status.changed)
}

fn store(
    place: &Place,
    entry: &Entry,
    fill: &mut dyn FnMut(&mut File) -> io::Result<()>,
) -> io::Result<Status> {
    if entry.form == Form::Directory {
        match place.make_directory(0o700, &Umask::default()) {
            Err(error) if error.kind() != ErrorKind::AlreadyExists => return Err(error),
            _ => _ = place.set_mode(entry.open_mode()),
        }
    } else {
        match files::create(place, entry, &mut *fill) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => {
                remove(place).and_then(|()| files::create(place, entry, fill))?
            }
            other => other?,
        }
    }
    place.status(Follow::No)
}

/// A directory stays if it holds what ivk does not know of, such as a socket or a volume.
fn remove(place: &Place) -> io::Result<()> {
    match place.status(Follow::No)?.is_directory() {
        true => place.remove_directory().or_else(|error| match error.kind() {
            ErrorKind::DirectoryNotEmpty => Ok(()),
            _ => Err(error),
        }),
        false => place.remove_file(),
    }
}
