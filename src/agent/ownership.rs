//! Gives the caller what a run made in the workspace, and nothing else.
//!
//! An older file keeps its owner even if the run changed, moved or linked it. A new file is the
//! run's if it has the script's user, or an owner who could not have put it there, as when root
//! unpacks an archive. The walk goes by descriptor, follows no link and enters no other mount.
//! Only a directory that changed can have gained an entry, so files elsewhere cost no call.

use crate::sys::birth::{self, Facts, Pinned};
use crate::sys::fs::{Follow, Kind, Place, Time, entries};
use crate::sys::handle::{AsHandle, Handle, HandleRef};
use crate::sys::os_str::OsStrExt;
use crate::sys::resources;
use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::io;
use std::path::{Path, PathBuf};

/// Each level holds a descriptor.
const MAX_DEPTH: usize = 256;

/// What the kernel shows for an id that a user namespace does not map.
const UNMAPPED: u32 = 65534;

#[derive(Debug, Default, Clone, Copy, PartialEq, Eq)]
pub struct Owner {
    pub user: u32,
    pub group: u32,
}

impl Owner {
    pub fn caller() -> Self {
        Self { user: resources::effective_user(), group: resources::effective_group() }
    }

    /// The caller as a container knows it, given the workspace's owner as each side sees that. A
    /// rootless engine renumbers users, and only the workspace tells us how.
    pub fn caller_inside(outside: Self, inside: Self) -> Option<Self> {
        let caller = Self::caller();
        if outside == inside {
            Some(caller)
        } else {
            (outside.user == caller.user && inside.user != UNMAPPED).then_some(inside)
        }
    }
}

/// What is noted before a run, in order to know its files afterwards.
#[derive(Clone)]
pub struct Handover {
    pub owner: Owner,
    pub script_user: u32,
    /// Volumes and their mount points, relative to the workspace.
    pub excluded: Vec<PathBuf>,
    pub since: Time,
    /// Where files have no birth time: the inodes that were already another's.
    pub existing: BTreeSet<u64>,
}

/// New files that stay another's, relative to the workspace.
#[derive(Default, PartialEq)]
pub struct Remainder {
    /// The run's, which we may not give away.
    pub refused: Vec<PathBuf>,
    /// Those that another user may have made meanwhile.
    pub doubtful: Vec<PathBuf>,
}

impl Handover {
    pub fn begin(root: &Path, owner: Owner, script_user: u32, excluded: Vec<PathBuf>) -> Self {
        let mut handover =
            Self { owner, script_user, excluded, since: birth::now(), existing: BTreeSet::new() };
        if let Ok((directory, facts)) = open(root) {
            if !facts.knows_mount() {
                handover.excluded.extend(birth::mount_points_in(root));
            }
            if facts.born.is_none() {
                handover.note_existing(directory.as_handle(), &facts, Path::new(""), 0);
            }
        }
        handover
    }

    pub fn chown_new_files(&self, root: &Path) -> Remainder {
        let mut walk = Walk { plan: self, path: PathBuf::new(), left: Remainder::default() };
        if let Ok((directory, facts)) = open(root) {
            walk.directory(&Directory { handle: directory, facts, is_the_runs: false, depth: 0 });
        }
        walk.left
    }

    fn note_existing(&mut self, directory: HandleRef, above: &Facts, path: &Path, depth: usize) {
        for entry in entries(directory).unwrap_or_default() {
            let Ok(facts) = Facts::of(directory, &entry.name) else { continue };
            let path = path.join(OsStr::from_bytes(&entry.name));
            if facts.mount != above.mount || self.excluded.contains(&path) {
                continue;
            }
            if facts.owner != self.owner.user {
                self.existing.insert(facts.inode);
            }
            if facts.is_directory
                && depth < MAX_DEPTH
                && let Ok(inner) = Place::entry(directory, &entry.name).open_directory(Follow::No)
            {
                self.note_existing(inner.as_handle(), &facts, &path, depth + 1);
            }
        }
    }

    fn is_new(&self, facts: &Facts) -> bool {
        match facts.born {
            Some(born) => born >= self.since,
            None => facts.changed >= self.since && !self.existing.contains(&facts.inode),
        }
    }

    fn judge(&self, facts: &Facts, above: &Directory) -> Verdict {
        if !self.is_new(facts) || facts.owner == self.owner.user || facts.mount != above.facts.mount
        {
            return Verdict::Leave;
        }
        if facts.owner == self.script_user {
            return Verdict::Give;
        }
        if facts.owner == above.facts.owner {
            return if above.is_the_runs { Verdict::Give } else { Verdict::Leave };
        }
        let is_open_to_others = above.facts.mode & 0o022 != 0;
        // Such as a database's, whose container has just started beside ours.
        let is_private_directory = facts.is_directory && facts.mode & 0o077 == 0;
        match self.script_user {
            0 if !is_open_to_others && (above.is_the_runs || !is_private_directory) => {
                Verdict::Give
            }
            _ => Verdict::Doubt,
        }
    }
}

impl Remainder {
    /// Whole lines, or nothing.
    pub fn warnings(&self) -> String {
        let line = |paths: &[PathBuf], reason: &str| {
            let what = match paths {
                [] => return String::new(),
                [only] => format!("{only:?}"),
                [first, rest @ ..] => format!("{first:?} and {} more", rest.len()),
            };
            format!("warning: cannot make you the owner of {what} in the workspace{reason}\n")
        };
        line(&self.refused, "") + &line(&self.doubtful, ": it may be another user's work")
    }
}

fn open(root: &Path) -> io::Result<(Handle, Facts)> {
    let directory = Place::of(root).open_directory(Follow::Yes)?;
    let facts = Facts::of(directory.as_handle(), b"")?;
    Ok((directory, facts))
}

#[derive(PartialEq)]
enum Verdict {
    Give,
    Leave,
    Doubt,
}

struct Directory {
    handle: Handle,
    /// From before it changed hands.
    facts: Facts,
    is_the_runs: bool,
    depth: usize,
}

struct Walk<'a> {
    plan: &'a Handover,
    path: PathBuf,
    left: Remainder,
}

impl Walk<'_> {
    fn directory(&mut self, directory: &Directory) {
        let has_changed = directory.facts.changed >= self.plan.since;
        for entry in entries(directory.handle.as_handle()).unwrap_or_default() {
            if has_changed || matches!(entry.kind, Kind::Directory | Kind::Unknown) {
                self.path.push(OsStr::from_bytes(&entry.name));
                if !self.plan.excluded.contains(&self.path) {
                    // An entry that has gone, or is closed to us, must not stop the rest.
                    let _ = self.entry(directory, &entry.name);
                }
                self.path.pop();
            }
        }
    }

    fn entry(&mut self, above: &Directory, name: &[u8]) -> io::Result<()> {
        let place = Place::entry(above.handle.as_handle(), name);
        let facts = Facts::of(above.handle.as_handle(), name)?;
        let verdict = self.plan.judge(&facts, above);
        match verdict {
            Verdict::Give => self.give(&place, above)?,
            Verdict::Doubt => self.left.doubtful.push(self.path.clone()),
            Verdict::Leave => {}
        }
        let may_hold_news = !facts.is_leaf || facts.changed >= self.plan.since;
        if !facts.is_directory || !may_hold_news || facts.mount != above.facts.mount {
            return Ok(());
        }
        let is_the_runs = verdict == Verdict::Give;
        if above.depth < MAX_DEPTH {
            let handle = place.open_directory(Follow::No)?;
            self.directory(&Directory { handle, facts, is_the_runs, depth: above.depth + 1 });
        } else if is_the_runs {
            self.left.refused.push(self.path.join("*"));
        }
        Ok(())
    }

    /// One descriptor serves the check and the change, so nothing can be swapped in between them.
    fn give(&mut self, place: &Place, above: &Directory) -> io::Result<()> {
        let file = Pinned::open(place)?;
        let Owner { user, group } = self.plan.owner;
        let group = (!above.facts.sets_group()).then_some(group);
        if self.plan.judge(&file.facts()?, above) == Verdict::Give
            && file.set_owner(user, group).is_err()
        {
            self.left.refused.push(self.path.clone());
        }
        Ok(())
    }
}
