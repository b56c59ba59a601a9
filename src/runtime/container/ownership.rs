//! Gives the caller what a run made in the workspace, and nothing else.
//!
//! "Made" means born since the run began, so an older file keeps its owner even if the run changed,
//! moved or linked it. The walk goes by descriptor, follows no link and enters no other mount.
//! Only a directory that changed can have gained an entry, so files elsewhere cost no call.

use crate::sys::birth::Facts;
use crate::sys::fs::{Follow, Kind, Place, Time, entries};
use rustix::fs::{AtFlags, Gid, Uid};
use std::io;
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

/// Each level holds a descriptor.
const MAX_DEPTH: usize = 256;

#[derive(Debug, Default, Clone, Copy, PartialEq, Eq)]
pub struct Owner {
    pub user: u32,
    pub group: u32,
}

impl Owner {
    pub fn caller() -> Self {
        use rustix::process::{getegid, geteuid};
        Self { user: geteuid().as_raw(), group: getegid().as_raw() }
    }

    /// The caller as a container knows it, given the workspace's owner as each side sees that. A
    /// rootless engine renumbers users, and only the workspace tells us how.
    pub fn caller_inside(outside: Self, inside: Self) -> Option<Self> {
        let caller = Self::caller();
        if outside == inside {
            Some(caller)
        } else {
            (outside.user == caller.user).then_some(inside)
        }
    }
}

/// Returns, relative to `root`, what it was not allowed to give.
pub fn hand_over(root: &Path, since: Time, heir: Owner) -> Vec<PathBuf> {
    let mut walk = Walk { since, heir, path: PathBuf::new(), refused: Vec::new() };
    if let Ok(root) = Place::absolute(root.as_os_str().as_bytes()).open_directory(Follow::Yes)
        && let Ok(facts) = Facts::of(root.as_fd(), b"")
    {
        walk.directory(root.as_fd(), &facts, 0);
    }
    walk.refused
}

/// The line that tells the user of what `hand_over` could not give, if there is any.
pub fn warning(refused: &[PathBuf]) -> Option<String> {
    let what = match refused {
        [] => return None,
        [only] => format!("{only:?}"),
        [first, rest @ ..] => format!("{first:?} and {} more", rest.len()),
    };
    Some(format!("warning: cannot make you the owner of {what} in the workspace\n"))
}

struct Walk {
    since: Time,
    heir: Owner,
    path: PathBuf,
    refused: Vec<PathBuf>,
}

impl Walk {
    fn directory(&mut self, directory: BorrowedFd, facts: &Facts, depth: usize) {
        let has_changed = facts.changed >= self.since;
        for entry in entries(directory).unwrap_or_default() {
            if has_changed || matches!(entry.kind, Kind::Directory | Kind::Unknown) {
                self.path.push(std::ffi::OsStr::from_bytes(&entry.name));
                // An entry that has gone, or is closed to us, must not stop the rest.
                let _ = self.entry(directory, facts, &entry.name, depth);
                self.path.pop();
            }
        }
    }

    fn entry(
        &mut self,
        at: BorrowedFd,
        above: &Facts,
        name: &[u8],
        depth: usize,
    ) -> io::Result<()> {
        let facts = Facts::of(at, name)?;
        if self.is_due(&facts, above) {
            self.give(Place::entry(at, name), above)?;
        }
        let may_hold_news = !facts.is_leaf || facts.changed >= self.since;
        if facts.is_directory && may_hold_news && facts.mount == above.mount && depth < MAX_DEPTH {
            let directory = Place::entry(at, name).open_directory(Follow::No)?;
            self.directory(directory.as_fd(), &facts, depth + 1);
        }
        Ok(())
    }

    fn is_due(&self, facts: &Facts, above: &Facts) -> bool {
        let is_new = facts.born.is_some_and(|born| born >= self.since);
        is_new && facts.owner != self.heir.user && facts.mount == above.mount
    }

    /// One descriptor serves the check and the change, so nothing can be swapped in between them.
    fn give(&mut self, place: Place, above: &Facts) -> io::Result<()> {
        let file = place.open(crate::sys::fs::Flags::PATH, Follow::No)?;
        let user = Some(Uid::from_raw(self.heir.user));
        let group = (!above.sets_group).then(|| Gid::from_raw(self.heir.group));
        if self.is_due(&Facts::of(file.as_fd(), b"")?, above)
            && rustix::fs::chownat(&file, "", user, group, AtFlags::EMPTY_PATH).is_err()
        {
            self.refused.push(self.path.clone());
        }
        Ok(())
    }
}
