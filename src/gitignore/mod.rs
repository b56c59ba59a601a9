//! Which files git ignores, without git: its `.gitignore` and exclude files, less what it tracks.

mod config;
mod index;
mod repository;
mod rules;

use repository::Repository;
use rules::Rules;
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// Answers for the files in and below one directory. Each file of rules is read once.
pub struct GitIgnore {
    /// No rule from above this directory applies.
    top: PathBuf,
    directories: HashMap<PathBuf, Arc<Directory>>,
}

struct Directory {
    path: PathBuf,
    rules: Rules,
    /// `None` at the top of a repository.
    parent: Option<Arc<Directory>>,
    repository: Arc<Repository>,
    /// A rule excludes it or a directory above it, so no rule can take back what it holds.
    is_excluded: bool,
}

impl GitIgnore {
    /// `root` is absolute. Outside a repository, or where the repository around it ignores all of
    /// it, the `.gitignore` files from `root` down still hold.
    pub fn new(root: &Path) -> Self {
        let at = |top: &Path| Self { top: top.into(), directories: HashMap::new() };
        let top = root.ancestors().find(|directory| directory.join(".git").exists());
        let mut rules = at(top.unwrap_or(root));
        if rules.ignores(root, true) { at(root) } else { rules }
    }

    /// `path` is absolute and clean, and need not exist. A link to a directory is no directory.
    /// `.git` is ignored; a directory that holds a tracked file is not.
    pub fn ignores(&mut self, path: &Path, is_directory: bool) -> bool {
        let Ok(inside) = path.strip_prefix(&self.top) else { return false };
        if inside.iter().any(|name| name == ".git") {
            return true;
        }
        let Some(parent) = path.parent().filter(|_| path != self.top) else { return false };
        let parent = self.directory(parent);
        parent.excludes(path, is_directory) && !parent.repository.tracks(path)
    }

    /// Whether the index has this file.
    pub fn tracks(&mut self, path: &Path) -> bool {
        path.parent().is_some_and(|parent| self.directory(parent).repository.has_entry(path))
    }

    fn directory(&mut self, path: &Path) -> Arc<Directory> {
        if let Some(known) = self.directories.get(path) {
            return Arc::clone(known);
        }
        let outer = path.parent().filter(|_| path != self.top).map(|above| self.directory(above));
        let is_excluded = outer
            .as_ref()
            .is_some_and(|outer| outer.excludes(path, true) && !outer.repository.has_entry(path));
        let parent = outer.filter(|_| is_excluded || !path.join(".git").exists());
        let repository = match &parent {
            Some(parent) => Arc::clone(&parent.repository),
            None => Arc::new(Repository::at(path)),
        };
        let rules = match is_excluded {
            true => Rules::default(),
            false => Rules::read(&path.join(".gitignore"), repository.case),
        };
        let directory =
            Arc::new(Directory { path: path.into(), rules, parent, repository, is_excluded });
        self.directories.insert(path.into(), Arc::clone(&directory));
        directory
    }
}

impl Directory {
    /// For one of its own entries. The nearest file of rules with an opinion decides.
    fn excludes(&self, path: &Path, is_directory: bool) -> bool {
        if self.is_excluded {
            return true;
        }
        let mut upwards = std::iter::successors(Some(self), |each| each.parent.as_deref());
        let case = self.repository.case;
        upwards
            .find_map(|each| each.rules.verdict(&relative(path, &each.path, case), is_directory))
            .unwrap_or_else(|| self.repository.excludes(path, is_directory))
    }
}

/// What `core.ignoreCase` says of letter case. Git folds only ASCII.
#[derive(Clone, Copy, Default)]
enum Case {
    #[default]
    Counts,
    Ignored,
}

impl Case {
    fn ignored_if(is_ignored: bool) -> Self {
        if is_ignored { Self::Ignored } else { Self::Counts }
    }

    fn fold(self, mut text: Vec<u8>) -> Vec<u8> {
        if let Self::Ignored = self {
            text.make_ascii_lowercase();
        }
        text
    }
}

/// As git spells it: with `/` on every system.
fn relative(path: &Path, directory: &Path, case: Case) -> Vec<u8> {
    let names = path.strip_prefix(directory).unwrap_or(path).iter();
    case.fold(names.map(|name| name.as_encoded_bytes()).collect::<Vec<_>>().join(&b'/'))
}

/// A file of git's. One that is absent, or is a pipe or a device, says nothing.
fn read(path: &Path) -> Vec<u8> {
    path.is_file().then(|| std::fs::read(path).ok()).flatten().unwrap_or_default()
}

#[cfg(test)]
mod tests;
