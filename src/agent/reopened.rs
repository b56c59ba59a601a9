//! Lets a transfer into directories that are closed to their owner, and closes them again.

use super::files::{at, if_present};
use crate::sys::fs::{Follow, Place, Status, outermost_first, parent, trim_slashes};
use crate::sys::handle::HandleRef;
use std::collections::BTreeMap;
use std::io;

pub const OWNERS_RIGHTS: u32 = 0o700;

#[derive(Default)]
pub struct Reopened {
    /// The mode that each is to be left with, by its path from the workspace.
    modes: BTreeMap<Vec<u8>, u32>,
    /// The directory that the way was last opened to. Its files come one after the other.
    last: Vec<u8>,
}

impl Reopened {
    /// Where it may not be opened, the use of it fails and says so.
    pub fn open(&mut self, root: HandleRef, path: &[u8], rights: u32) {
        let Ok(place) = Place::pinned(Some(root), path) else { return };
        let Ok(status) = place.status(Follow::No) else { return };
        let is_closed = status.mode & rights != rights && !status.is_symlink();
        if is_closed && place.set_mode(status.mode | rights).is_ok() {
            self.modes.entry(path.into()).or_insert(status.mode);
        }
    }

    /// Opens each directory above this path.
    pub fn open_way_to(&mut self, root: HandleRef, path: &[u8]) {
        let directory = trim_slashes(parent(path));
        if self.last != directory {
            self.last = directory.into();
            for above in outermost_first(directory) {
                if super::files::status(root, above).is_some_and(|it| it.is_directory()) {
                    self.open(root, above, OWNERS_RIGHTS);
                }
            }
        }
    }

    /// For a directory that is open, and is to end with this mode.
    pub fn leave_with(&mut self, path: &[u8], mode: u32) {
        // Windows has no such rights.
        if mode & OWNERS_RIGHTS == OWNERS_RIGHTS || cfg!(windows) {
            self.forget(path);
        } else {
            self.modes.insert(path.into(), mode);
        }
    }

    /// For one that has been removed.
    pub fn forget(&mut self, path: &[u8]) {
        self.modes.remove(path);
    }

    /// What this status will be in the end.
    pub fn as_left(&self, path: &[u8], status: Status) -> Status {
        Status { mode: self.modes.get(path).copied().unwrap_or(status.mode), ..status }
    }

    pub fn close(&mut self, root: HandleRef) -> io::Result<()> {
        while let Some((path, mode)) = self.modes.pop_last() {
            let close = |place: Place| match place.status(Follow::No)?.is_symlink() {
                true => Ok(()),
                false => place.set_mode(mode),
            };
            if_present(Place::pinned(Some(root), &path).and_then(close))
                .map_err(|error| at(&path, &error))?;
        }
        Ok(())
    }
}
