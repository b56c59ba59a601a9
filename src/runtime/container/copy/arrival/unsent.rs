//! Removes the files that a script has removed without having got them.

use super::{Arrival, CHANGED_AND_REMOVED};
use crate::agent::files::{self, MAX_DEPTH, if_present};
use crate::agent::reopened::OWNERS_RIGHTS;
use crate::project::INVOWKFILE;
use crate::runtime::container::copy::products::{Holds, in_workspace};
use crate::runtime::container::copy::withheld::Withheld;
use crate::runtime::container::copy::{outgoing, staging};
use crate::sys::fs::{
    self, Follow, Place, Status, is_within, outermost_first, parent, trim_slashes,
};
use crate::sys::handle::AsHandle;
use crate::sys::os_str::OsStrExt;
use std::io;

type Visit<'v, 'a> = dyn FnMut(&mut Arrival<'a>, &[u8], &Place, &Status) -> io::Result<()> + 'v;

impl<'a> Arrival<'a> {
    pub(super) fn remove_unsent(&mut self, Withheld { removed, doubtful, .. }: &Withheld) {
        let volumes = outgoing::mount_points(&self.copy.context);
        let mut spared = Vec::new();
        for (path, why) in doubtful {
            let mut is_named = false;
            self.each_unsent(path, true, &volumes, &mut |_, _, _, _| {
                is_named = true;
                Ok(())
            });
            if is_named && !spared.contains(path) {
                self.note_doubt(path, why);
                spared.push(path.clone());
            }
        }
        spared.extend(volumes);
        for (path, is_recursive) in removed {
            self.each_unsent(path, *is_recursive, &spared, &mut Self::remove_one);
        }
    }

    /// After a `cd` that fails, an `rm -rf *` takes the project. Where the text shows no `cd`, it
    /// is sign enough that the invowkfile has gone, beside a directory that was not sent.
    pub(super) fn missed_directory(
        &self,
        withheld: &Withheld,
        removed: &[Vec<u8>],
    ) -> Option<Vec<u8>> {
        let is_invowkfile = |path: &&Vec<u8>| fs::base_name(path) == INVOWKFILE.as_bytes();
        let beside_invowkfile = || {
            let above = parent(removed.iter().rfind(is_invowkfile)?);
            let workspace = self.copy.context.invowkfile.workspace();
            let entries = std::fs::read_dir(in_workspace(workspace, above)).ok()?;
            let directories = entries.flatten().filter(|entry| entry.path().is_dir());
            let mut paths = directories.map(|entry| [above, entry.file_name().as_bytes()].concat());
            paths.find(|path| {
                !fs::base_name(path).starts_with(b".") && !self.copy.manifest.shares(path)
            })
        };
        withheld.missed_directory.clone().filter(|_| !removed.is_empty()).or_else(beside_invowkfile)
    }

    pub(super) fn note_doubt(&mut self, path: &[u8], why: &str) {
        let why = format!("{why}, and the container never got what git ignores");
        self.note_problem(path, &io::Error::other(why));
        self.has_doubts = true;
    }

    /// Calls `visit` for all at this path that the container did not get, the innermost first.
    fn each_unsent(
        &mut self,
        path: &[u8],
        is_recursive: bool,
        spared: &[Vec<u8>],
        visit: &mut Visit<'_, 'a>,
    ) {
        let is_spared = staging::is_ours(path) || spared.iter().any(|it| is_within(path, it));
        if path.is_empty() || is_spared || fs::storable(path) != path {
            return;
        }
        self.open_way_to(path);
        let mut walk = || {
            let place = Place::pinned(Some(self.root()), path).and_then(|it| it.to_owned());
            if place.is_err() && self.is_behind_unsent_link(path) {
                return Err(io::Error::other("it lies behind a link that git ignores"));
            }
            let Some(place) = if_present(place)? else { return Ok(()) };
            let Some(status) = if_present(place.status(Follow::No))? else { return Ok(()) };
            if status.is_directory() && !is_recursive {
                return Ok(());
            }
            if !self.copy.manifest.shares(path)
                && outermost_first(path).any(|it| self.is_projects_repository(it))
            {
                return Err(io::Error::other(super::OWN_REPOSITORY));
            }
            if status.is_directory() {
                if memchr::memchr_iter(b'/', path).count() >= MAX_DEPTH {
                    return Err(io::Error::other(format!(
                        "it is over {MAX_DEPTH} directories deep"
                    )));
                }
                self.reopened.open(self.copy.root.as_handle(), path, OWNERS_RIGHTS);
                // Its tag is about to go.
                self.tools.around(path);
                let entries = fs::entries(place.open_directory(Follow::No)?.as_handle())?;
                for entry in entries {
                    self.each_unsent(&[path, b"/", &entry.name].concat(), true, spared, visit);
                }
            }
            if self.copy.manifest.shares(path) {
                Ok(())
            } else {
                visit(self, path, &place, &status)
            }
        };
        if let Err(error) = walk() {
            self.note_problem(path, &error);
        }
    }

    fn is_behind_unsent_link(&self, path: &[u8]) -> bool {
        memchr::memchr_iter(b'/', path).map(|end| &path[..end]).any(|above| {
            files::status(self.root(), above).is_some_and(|status| status.is_symlink())
                && !self.copy.manifest.shares(above)
        })
    }

    fn remove_one(&mut self, path: &[u8], place: &Place, status: &Status) -> io::Result<()> {
        if status.is_directory() {
            // What is left in it is a volume's, or has been named.
            return place.remove_directory().map(|()| self.reopened.forget(path)).or_else(
                |error| match error.kind() {
                    io::ErrorKind::DirectoryNotEmpty => Ok(()),
                    _ => Err(error),
                },
            );
        }
        if self.is_newer(status) {
            return Err(io::Error::other(CHANGED_AND_REMOVED));
        }
        let holds = self.tools.around(trim_slashes(parent(path))).map(|(_, holds)| holds);
        if holds != Some(Holds::Cache) && (status.is_file() || status.is_symlink()) {
            self.keep(path, true)?;
        }
        if_present(place.remove_file()).map(drop)
    }
}
