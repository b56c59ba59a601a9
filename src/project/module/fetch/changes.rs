//! Changes to a module's directory that are all made, or none.

use crate::compact_sort::CompactSort;
use std::fs;
use std::path::{Path, PathBuf};

use super::leftovers::VENDOR_PREFIX;
use super::resolve::Resolved;
use crate::error::{Context, Error, Result};
use crate::project::module::tree::{self, trade_places};
use crate::project::module::{SUFFIX, VENDOR_DIRECTORY};
use crate::sys::temp::{Durability, Temporary, replace_file};

pub struct Changes {
    vendor: PathBuf,
    /// Holds the new vendored copies until they are swapped in, and the old ones afterwards.
    aside: Option<Temporary>,
    has_made_vendor: bool,
    steps: Vec<Step>,
}

enum Step {
    Write { path: PathBuf, new: String, old: Option<Vec<u8>> },
    Rename { from: PathBuf, to: PathBuf },
    Exchange { one: PathBuf, other: PathBuf },
}

impl Changes {
    pub fn new(directory: &Path) -> Self {
        let vendor = directory.join(VENDOR_DIRECTORY);
        Self { vendor, aside: None, has_made_vendor: false, steps: Vec::new() }
    }

    pub fn write(&mut self, path: PathBuf, new: String) -> Result<()> {
        let old = path.exists().then(|| fs::read(&path)).transpose();
        let old = old.context(|| format!("cannot read {}", path.display()))?;
        self.steps.push(Step::Write { path, new, old });
        Ok(())
    }

    /// Copies a module from the cache, and checks the copy.
    pub fn vendor(&mut self, module: &Resolved) -> Result<()> {
        let name = module.entry.directory_name();
        let new = self.aside()?.join(&name);
        tree::copy(&module.copy, module.history, &new)?;
        module.entry.verify(&new)?;
        let place = self.vendor.join(name);
        self.steps.push(match place.symlink_metadata() {
            Ok(_) => Step::Exchange { one: new, other: place },
            Err(_) => Step::Rename { from: new, to: place },
        });
        Ok(())
    }

    /// A checkout with other line ends would not have the locked hashes.
    pub fn keep_line_ends(&mut self) -> Result<()> {
        let path = self.vendor.join(".gitattributes");
        if path.symlink_metadata().is_ok() {
            return Ok(());
        }
        self.write(path, "# The lock file has a hash of these files' bytes.\n* -text\n".into())
    }

    /// Removes the vendored modules but these, and gives their names.
    pub fn prune(&mut self, kept: &[Resolved]) -> Result<Vec<String>> {
        let mut pruned = Vec::new();
        if !self.vendor.exists() {
            return Ok(pruned);
        }
        let listed = tree::list(&self.vendor);
        for (name, kind) in listed.context(|| format!("cannot read {}", self.vendor.display()))? {
            let text = name.to_string_lossy();
            let is_kept = kept.iter().any(|module| module.entry.directory_name() == text);
            if kind.is_dir() && text.ends_with(SUFFIX) && !is_kept {
                let to = self.aside()?.join(&name);
                self.steps.push(Step::Rename { from: self.vendor.join(&name), to });
                pruned.push(text.into());
            }
        }
        pruned.compact_sort();
        Ok(pruned)
    }

    fn aside(&mut self) -> Result<PathBuf> {
        let writing = || format!("cannot write in {}", self.vendor.display());
        if self.vendor.is_symlink() {
            return Err(Error::new(format!("{}: it is a symbolic link", writing())));
        }
        if let Some(aside) = &self.aside {
            return Ok(aside.path().into());
        }
        self.has_made_vendor = !self.vendor.exists();
        let made = fs::create_dir_all(&self.vendor)
            .and_then(|()| Temporary::directory_in(&self.vendor, VENDOR_PREFIX))
            .context(writing)?;
        Ok(self.aside.insert(made).path().into())
    }

    /// Where a step fails, those before it are undone.
    pub fn apply(self) -> Result<()> {
        for (index, step) in self.steps.iter().enumerate() {
            if let Err(error) = step.make() {
                let undone = self.steps[..index].iter().rev().map(Step::undo);
                return Error::all([error].into_iter().chain(undone.filter_map(Result::err)));
            }
        }
        Ok(())
    }
}

impl Drop for Changes {
    fn drop(&mut self) {
        self.aside = None;
        if self.has_made_vendor {
            // It goes only if nothing was put there.
            let _ = fs::remove_dir(&self.vendor);
        }
    }
}

impl Step {
    fn make(&self) -> Result<()> {
        match self {
            Self::Write { path, new, .. } => replace_file(path, new.as_bytes(), Durability::Synced)
                .context(|| format!("cannot write {}", path.display())),
            Self::Rename { from, to } => {
                fs::rename(from, to).context(|| format!("cannot move {}", from.display()))
            }
            Self::Exchange { one, other } => {
                trade_places(one, other).context(|| format!("cannot replace {}", other.display()))
            }
        }
    }

    fn undo(&self) -> Result<()> {
        let (undone, path) = match self {
            Self::Write { path, old: Some(old), .. } => {
                (replace_file(path, old, Durability::Synced), path)
            }
            Self::Write { path, old: None, .. } => (fs::remove_file(path), path),
            Self::Rename { from, to } => (fs::rename(to, from), from),
            Self::Exchange { one, other } => (trade_places(one, other), other),
        };
        undone.context(|| format!("cannot restore {}", path.display()))
    }
}
