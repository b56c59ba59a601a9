//! A used project that declares no files, such as a package with nothing to build, counts by all
//! that git does not ignore in it.

use super::{Doubt, Freshness, source_states};
use crate::gitignore::GitIgnore;
use crate::project::{Command, Invowkfile};
use crate::run::inputs::{self, Digest, FileState, Sha256};
use crate::sys::lock;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

/// Each project's files as they were last seen, so that all its users read them once.
#[derive(Default)]
pub struct UsedFiles(Mutex<BTreeMap<PathBuf, Arc<Vec<FileState>>>>);

impl Freshness<'_> {
    /// `None` if the command has no such project.
    pub(super) fn digest_of_used(
        &self,
        file: &Invowkfile,
        command: &Command,
    ) -> Result<Option<Digest>, Doubt> {
        let mut digests = Vec::new();
        for directory in self.runner.project.used_as_a_whole(file, command) {
            let files = self.files_of_used(directory, &file.directory)?;
            digests.push(inputs::portable_digest(&files, inputs::bytes(file.workspace())));
        }
        Ok((!digests.is_empty()).then(|| Sha256::of(digests)))
    }

    /// The user may lie inside it, and is no part of it.
    fn files_of_used(&self, directory: &Path, user: &Path) -> Result<Arc<Vec<FileState>>, Doubt> {
        let globs = inputs::all_in(directory).map_err(|error| error.to_string())?;
        let mut git = GitIgnore::new(directory);
        let stop = self.stop_on_signal();
        let scan = self.scanner.scan(&globs, &stop, &mut |path, is_directory| {
            let path = inputs::as_path(path);
            path == user || git.ignores(path, is_directory)
        });
        let known = lock(&self.used.0).get(directory).cloned().unwrap_or_default();
        let files = Arc::new(source_states(&scan, &known, &stop)?);
        lock(&self.used.0).insert(directory.into(), Arc::clone(&files));
        Ok(files)
    }
}
