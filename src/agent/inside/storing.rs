//! Makes in the workspace what ivk sends.

use crate::agent::files::{self, Entry, Form, Receiver, at, if_present};
use crate::agent::reopened::Reopened;
use crate::agent::small_files::{Fill, Outcome, SmallFile, SmallFiles};
use crate::sys::fs::{Follow, Place, Status, Time, Umask};
use crate::sys::handle::{AsHandle, Handle};
use std::fs::File;
use std::io::{self, ErrorKind};

/// The new entry, and its time of change.
type Stored = (Entry, Time);

pub struct Storing {
    root: Handle,
    small_files: SmallFiles,
    stored: Vec<Stored>,
    reopened: Reopened,
}

impl Storing {
    pub fn new(root: Handle) -> Self {
        let small_files = SmallFiles::new(store);
        Self { root, small_files, stored: Vec::new(), reopened: Reopened::default() }
    }

    /// Removals come first, and each directory before what it holds.
    pub fn add(&mut self, entry: Entry, receiver: &mut Receiver) -> io::Result<()> {
        let failed = |error| at(&entry.path, &error);
        self.reopened.open_way_to(self.root.as_handle(), &entry.path);
        if SmallFiles::takes(&entry) {
            let mut content = Vec::new();
            receiver.content(&entry, &mut content, &mut drop).map_err(failed)?;
            let file = SmallFile { index: self.stored.len(), entry, content: Some(content) };
            self.stored.push(Stored::default());
            return self.small_files.add(self.root.as_handle(), file).and_then(|it| self.take(it));
        }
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
        Ok(())
    }

    /// In the order in which they were added, less the removals.
    pub fn finish(mut self) -> io::Result<Vec<Stored>> {
        self.small_files.finish(self.root.as_handle()).and_then(|it| self.take(it))?;
        self.reopened.close(self.root.as_handle())?;
        Ok(self.stored)
    }

    fn take(&mut self, outcomes: Vec<Outcome>) -> io::Result<()> {
        for (SmallFile { index, entry, .. }, made) in outcomes {
            self.stored[index] = stored(&entry, made.map_err(|error| at(&entry.path, &error))?);
        }
        Ok(())
    }
}

fn stored(entry: &Entry, status: Status) -> Stored {
    (Entry::of(&entry.path, &status), status.changed)
}

fn store(place: &Place, entry: &Entry, fill: &mut Fill) -> io::Result<Status> {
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
