//! Which of a directory's files go into an archive or a bundle.

use crate::compact_sort::CompactSort;
use std::path::{Path, PathBuf};

use super::lock::LOCK_FILE;
use super::secrets::{DotenvFiles, check_has_no_login, is_public, tools_own};
use super::{INVOWKFILE, MANIFEST, Module, VENDOR_DIRECTORY, tree};
use crate::error::{Context, Error, Result};
use crate::gitignore::GitIgnore;
use crate::project::{Invowkfile, paths};
use crate::sys::fs::{Follow, status};

/// Paths from the directory, in order.
pub struct Selection {
    pub names: Vec<PathBuf>,
    pub left_out: Vec<(PathBuf, &'static str)>,
}

/// Also gives the dotenv files that are packed, since git tracks them or a command needs them.
pub fn select(module: &Module, output: &Path) -> Result<(Selection, Vec<PathBuf>)> {
    let root = paths::clean(&module.directory);
    let dotenv = DotenvFiles::of(module);
    let mut selection = Selection::of(&root, &root.join(MANIFEST), &dotenv, output)?;
    // A module's only links are an editor's locks.
    selection.names.retain(|name| name.as_os_str().is_empty() || !root.join(name).is_symlink());
    let is_dotenv = |name: &PathBuf| dotenv.contain(name) && root.join(name).is_file();
    let mut git = GitIgnore::new(&root);
    let stays_behind = |name: &mut PathBuf| {
        is_dotenv(name) && !dotenv.require(name) && !git.tracks(&root.join(name))
    };
    let withheld = selection.names.extract_if(.., stays_behind);
    selection.left_out.extend(withheld.map(|name| (name, "it is a dotenv file")));
    selection.left_out.compact_sort();
    check_nothing_needed_is_left_out(module, &root, &selection)?;
    let packed = selection.names.iter().filter(|name| is_dotenv(name)).cloned().collect();
    Ok((selection, packed))
}

impl Selection {
    /// Under a strict umask nothing is public, so the file `sample` shows what is usual.
    pub fn of(root: &Path, sample: &Path, dotenv: &DotenvFiles, output: &Path) -> Result<Self> {
        let itself = status(output, Follow::Yes).ok().map(|status| status.identity());
        let usual =
            status(sample, Follow::Yes).context(|| format!("cannot read {}", sample.display()))?;
        let mut git = GitIgnore::new(root);
        let mut selection = Self { names: vec![PathBuf::new()], left_out: Vec::new() };
        tree::walk(root, |relative, kind| {
            let path = root.join(relative);
            // A vendored module's hash covers all of it, even a `.git`.
            let is_vendored = relative.iter().any(|name| name == VENDOR_DIRECTORY);
            let status = status(&path, Follow::No).ok();
            if relative.ends_with(".git") && !is_vendored
                || status.is_some_and(|status| Some(status.identity()) == itself)
            {
                return false;
            }
            let is_private = status.filter(|status| !is_public(status)).is_some_and(|status| {
                usual.mode & 0o044 & !status.mode != 0 || dotenv.contain(relative)
            });
            let reason = match () {
                _ if !kind.is_dir() && !kind.is_file() && !kind.is_symlink() => {
                    Some("it is a special file")
                }
                _ if is_vendored => None,
                _ if is_private => Some("others may not read it"),
                _ if git.ignores(&path, kind.is_dir()) => Some("git ignores it"),
                _ if kind.is_symlink() && leads_outside(root, relative) => Some("it leads outside"),
                _ => tools_own(relative),
            };
            match reason {
                Some(reason) => selection.left_out.push((relative.into(), reason)),
                None => selection.names.push(relative.into()),
            }
            reason.is_none()
        })?;
        selection.names.compact_sort();
        selection.left_out.compact_sort();
        Error::all(selection.names.iter().filter_map(|name| check_has_no_login(root, name).err()))?;
        Ok(selection)
    }
}

fn leads_outside(root: &Path, link: &Path) -> bool {
    let target = std::fs::read_link(root.join(link)).unwrap_or_default();
    let reached = paths::clean(&link.with_file_name(target));
    reached.has_root() || reached.starts_with("..")
}

/// An invowkfile, and the files of its scripts.
pub fn needed_by(file: &Invowkfile) -> Vec<PathBuf> {
    let mut needed = vec![file.path.clone()];
    for command in file.names().filter_map(|name| file.command(name)) {
        needed.extend(command.implementations.iter().filter_map(|each| each.script.file(file)));
    }
    needed
}

fn check_nothing_needed_is_left_out(
    module: &Module,
    root: &Path,
    selection: &Selection,
) -> Result<()> {
    let mut needed = [MANIFEST, INVOWKFILE, LOCK_FILE].map(|name| root.join(name)).to_vec();
    needed.extend(module.invowkfile(&module.manifest.id)?.iter().flat_map(needed_by));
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
