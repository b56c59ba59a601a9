//! Where files gather before they take their places, and what becomes of it if ivk is killed.

use crate::agent::files::Entry;
use crate::sys::fs::{Follow, Place};
use crate::sys::handle::{AsHandle, Handle};
use crate::sys::signal;
use crate::sys::temp::{Temporary, random_hex};
use std::io;
use std::path::Path;

/// Both lie in the workspace, so that a file takes its place by being renamed.
const STAGING: &str = ".ivk-incoming-";
const ASIDE: &str = ".ivk-conflicts-";

/// Once it is there, the project has begun to change, and a staged file may be the only copy.
const NAMES: &str = "names";

/// Whether a path from the workspace is one of our own directories there.
pub fn is_ours(path: &[u8]) -> bool {
    [STAGING, ASIDE].iter().any(|prefix| path.starts_with(prefix.as_bytes()))
}

/// A new name for a directory of files that did not take their places.
pub fn name_for_conflicts() -> io::Result<String> {
    Ok(format!("{ASIDE}{}", random_hex::<4>()?))
}

/// Removes what a killed ivk had received, or sets it aside and fails if some of it is in place.
pub fn settle_abandoned(workspace: &Path) -> io::Result<()> {
    for entry in std::fs::read_dir(workspace).into_iter().flatten().flatten() {
        let name = entry.file_name();
        let pid =
            name.to_str().and_then(|it| it.strip_prefix(STAGING)?.split_once('-')?.0.parse().ok());
        if !pid.is_some_and(|pid| pid > 0 && signal::probe(pid).is_err()) {
            continue;
        }
        if !entry.path().join(NAMES).exists() {
            let _ = std::fs::remove_dir_all(entry.path());
            continue;
        }
        let aside = workspace.join(name_for_conflicts()?);
        if std::fs::rename(entry.path(), &aside).is_ok() {
            return Err(io::Error::other(format!(
                "an earlier run was killed while its files took their places; \
                 the rest are in {}, whose `{NAMES}` says where each belongs",
                aside.display()
            )));
        }
    }
    Ok(())
}

/// Holds the files that have arrived, each under a number. Its name holds its owner's pid.
pub struct Staging {
    handle: Handle,
    directory: Temporary,
}

impl Staging {
    pub fn new(workspace: &Path) -> io::Result<Self> {
        let directory =
            Temporary::directory_in(workspace, &format!("{STAGING}{}-", std::process::id()))?;
        Ok(Self { handle: Place::of(directory.path()).open_directory(Follow::No)?, directory })
    }

    pub fn place(&self, index: usize) -> Place<'_> {
        Place::new(Some(self.handle.as_handle()), index.to_string().into_bytes())
    }

    /// All have arrived, and are about to take their places.
    pub fn name(&self, entries: &[Entry]) -> io::Result<()> {
        let line = |(index, entry): (usize, &Entry)| {
            format!("{index} {}\n", String::from_utf8_lossy(&entry.path).escape_debug())
        };
        let text: String = entries.iter().enumerate().map(line).collect();
        std::fs::write(self.directory.path().join(NAMES), text)
    }
}
