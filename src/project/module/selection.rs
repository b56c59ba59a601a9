//! Which of a module's files go into its archive.

use std::path::{Path, PathBuf};

use super::lock::LOCK_FILE;
use super::secrets::{DotenvFiles, is_public};
use super::{INVOWKFILE, MANIFEST, Module, VENDOR_DIRECTORY, tree};
use crate::error::{Context, Error, Result};
use crate::gitignore::GitIgnore;
use crate::project::paths;
use crate::sys::fs::{Follow, status};

/// Paths from the module's directory, in order.
pub struct Selection {
    pub names: Vec<PathBuf>,
    pub left_out: Vec<(PathBuf, &'static str)>,
}

pub fn select(module: &Module, output: &Path) -> Result<Selection> {
    let root = paths::clean(&module.directory);
    let itself = status(output, Follow::Yes).ok().map(|status| status.identity());
    let manifest = root.join(MANIFEST);
    // Under a strict umask nothing is public, so the manifest shows what is usual.
    let usual =
        status(&manifest, Follow::Yes).context(|| format!("cannot read {}", manifest.display()))?;
    let dotenv = DotenvFiles::of(module);
    let mut git = GitIgnore::new(&root);
    let mut selection = Selection { names: vec![PathBuf::new()], left_out: Vec::new() };
    tree::walk(&root, |relative, kind| {
        let path = root.join(relative);
        // A vendored module's hash covers all of it, even a `.git`.
        let is_vendored = relative.starts_with(VENDOR_DIRECTORY);
        let status = status(&path, Follow::Yes).ok();
        if !kind.is_dir() && !kind.is_file()
            || relative.ends_with(".git") && !is_vendored
            || status.is_some_and(|status| Some(status.identity()) == itself)
        {
            return false;
        }
        let is_private = status.filter(|status| !is_public(status)).is_some_and(|status| {
            usual.mode & 0o044 & !status.mode != 0 || dotenv.contain(relative)
        });
        let reason = match () {
            _ if is_vendored => None,
            _ if is_private => Some("others may not read it"),
            _ => git.ignores(&path, kind.is_dir()).then_some("git ignores it"),
        };
        match reason {
            Some(reason) => selection.left_out.push((relative.into(), reason)),
            None => selection.names.push(relative.into()),
        }
        reason.is_none()
    })?;
    selection.names.sort();
    selection.left_out.sort();
    check_nothing_needed_is_left_out(module, &root, &selection)?;
    Ok(selection)
}

fn check_nothing_needed_is_left_out(
    module: &Module,
    root: &Path,
    selection: &Selection,
) -> Result<()> {
    let mut needed = [MANIFEST, INVOWKFILE, LOCK_FILE].map(|name| root.join(name)).to_vec();
    if let Some(file) = module.invowkfile(&module.manifest.id)? {
        for command in file.names().filter_map(|name| file.command(name)) {
            needed
                .extend(command.implementations.iter().filter_map(|each| each.script.file(&file)));
        }
    }
    let fault = |(relative, reason): &(PathBuf, &str)| {
        let path = root.join(relative);
        needed.iter().any(|needed| needed.starts_with(&path)).then(|| {
            Error::new(format!(
                "cannot archive {}: the module needs it, but {reason}",
                path.display()
            ))
            .hint("a file that is to be published must be readable by all, and not ignored")
        })
    };
    Error::all(selection.left_out.iter().filter_map(fault))
}
