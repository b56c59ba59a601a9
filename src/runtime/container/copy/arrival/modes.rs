//! The modes of directories that are here already.

use super::{Arrival, BOTH_SIDES};
use crate::agent::files::{Entry, stamp};
use crate::agent::reopened::OWNERS_RIGHTS;
use crate::runtime::container::copy::glob;
use crate::runtime::container::copy::text::USUAL_MODE;
use crate::sys::fs::{Follow, Place, Status, parent, trim_slashes};
use crate::sys::handle::AsHandle;
use std::io;

/// Those of a directory that travel.
const BITS: u32 = 0o1777;

const OTHER_MODE: &str = "git ignores it, so the script's `chmod` did not begin from your mode";

impl Arrival<'_> {
    /// A directory that the container did not get is as closed to it as to us.
    pub(super) fn open_way_to(&mut self, path: &[u8]) {
        if self.copy.manifest.shares(trim_slashes(parent(path))) {
            self.reopened.open_way_to(self.copy.root.as_handle(), path);
        }
    }

    /// Gives the stamp that the two sides then agree on.
    pub(super) fn join_directory(
        &mut self,
        place: &Place,
        entry: &Entry,
        found: Status,
        has_changed: bool,
    ) -> io::Result<u64> {
        let path = &entry.path[..];
        let found = self.reopened.as_left(path, found);
        if !self.copy.manifest.shares(path) {
            let mode = self.joined_mode(entry, found.mode)?;
            if mode != found.mode {
                self.set_directory_mode(place, path, mode)?;
            }
            // Where ours has another mode, that then counts as changed and goes out.
            return Ok(stamp(&Status { mode: found.mode & !BITS | entry.mode, ..found }));
        }
        if !has_changed {
            self.set_directory_mode(place, path, entry.mode)?;
        } else if found.mode & BITS != entry.mode && !cfg!(windows) {
            return Err(io::Error::other(BOTH_SIDES));
        }
        Ok(stamp(&self.reopened.as_left(path, place.status(Follow::No)?)))
    }

    fn set_directory_mode(&mut self, place: &Place, path: &[u8], mode: u32) -> io::Result<()> {
        place.set_mode(mode | OWNERS_RIGHTS)?;
        self.reopened.leave_with(path, mode);
        Ok(())
    }

    /// For a directory that the script has made, and that is here already with the mode `ours`.
    fn joined_mode(&mut self, entry: &Entry, ours: u32) -> io::Result<u32> {
        let theirs = entry.mode;
        let mut changes = self.mode_changes.iter();
        match changes.rfind(|it| glob::matches(&it.glob, &entry.path)) {
            _ if cfg!(windows) || ours & BITS == theirs => Ok(ours),
            Some(change) if ours & BITS == USUAL_MODE || change.surely_gave(theirs) => {
                Ok(ours & !BITS | theirs)
            }
            Some(_) => {
                self.has_unseen = true;
                Err(io::Error::other(OTHER_MODE))
            }
            // A wider mode may be no more than the container's umask.
            None if theirs & USUAL_MODE == USUAL_MODE => Ok(ours),
            None => Ok(ours & (theirs | !0o777)),
        }
    }
}
