//! Keeps for a while the old versions of files that a script has replaced without having seen them.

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
    count: usize,
}

impl Replaced {
    pub fn new(state: &Path) -> io::Result<Self> {
        let all = state.join("replaced");
        remove_expired(&all);
        let directory = all.join(random_hex::<6>()?);
        create_private_directories(&directory)?;
        let handle = Place::of(&directory).open_directory(Follow::No)?;
        Ok(Self { directory, handle, count: 0 })
    }

    pub fn keep(&mut self, workspace: HandleRef, path: &[u8]) -> io::Result<()> {
        let (entry, file) = files::open(workspace, path)?;
        let fill = |to: &mut _| file.map_or(Ok(()), |mut file| io::copy(&mut file, to).map(drop));
        files::create(&make_way(self.handle.as_handle(), path)?, &entry, fill)?;
        self.count += 1;
        Ok(())
    }

    pub fn note(&self) -> String {
        let (count, directory) = (self.count, self.directory.display());
        format!(
            "note: the script replaced {count} of the files in node_modules; \
             the old ones are in {directory}\n"
        )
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
