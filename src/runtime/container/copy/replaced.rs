//! Keeps for a while the old versions of files that a script has replaced or removed unseen.

use super::arrival::make_way;
use crate::agent::files;
use crate::sys::fs::{Follow, Place, create_private_directories};
use crate::sys::handle::{AsHandle, Handle, HandleRef};
use crate::sys::temp::random_hex;
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

const KEPT_FOR: Duration = Duration::from_secs(30 * 24 * 3600);

/// Those of one run, each under its path from the workspace.
pub struct Replaced {
    directory: PathBuf,
    handle: Handle,
    /// How many were replaced, and how many removed.
    counts: [usize; 2],
}

impl Replaced {
    pub fn new(state: &Path) -> io::Result<Self> {
        let all = state.join("replaced");
        remove_expired(&all);
        let directory = all.join(random_hex::<6>()?);
        create_private_directories(&directory)?;
        let handle = Place::of(&directory).open_directory(Follow::No)?;
        Ok(Self { directory, handle, counts: [0; 2] })
    }

    pub fn keep(&mut self, workspace: HandleRef, path: &[u8], is_removed: bool) -> io::Result<()> {
        let place = make_way(self.handle.as_handle(), path)?;
        // The state directory may lie on another file system.
        if !is_removed || Place::pinned(Some(workspace), path)?.rename(&place).is_err() {
            let (entry, file) = files::open(workspace, path)?;
            let fill = |to: &mut _| file.map_or(Ok(()), |mut it| io::copy(&mut it, to).map(drop));
            files::create(&place, &entry, fill)?;
        }
        self.counts[usize::from(is_removed)] += 1;
        Ok(())
    }

    pub fn note(&self) -> String {
        let [replaced, removed] = self.counts;
        let deeds = [
            (replaced > 0).then(|| format!("replaced {replaced} of the files in node_modules")),
            (removed > 0)
                .then(|| format!("removed {removed} of the ignored files that it never got")),
        ];
        let deeds = deeds.into_iter().flatten().collect::<Vec<_>>().join(" and ");
        format!("note: the script {deeds}; the old ones are in {}\n", self.directory.display())
    }
}

fn remove_expired(all: &Path) {
    for entry in std::fs::read_dir(all).into_iter().flatten().flatten() {
        let age = || entry.metadata().ok()?.modified().ok()?.elapsed().ok();
        if age().is_some_and(|age| age > KEPT_FOR) {
            let _ = std::fs::remove_dir_all(entry.path());
        }
    }
}
