//! What a repository adds to its `.gitignore` files: two files of excludes, and its index.

use super::config::Config;
use super::rules::Rules;
use super::{Case, index, read, relative};
use crate::sys::{dirs, fs};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

#[derive(Default)]
pub struct Repository {
    top: PathBuf,
    pub case: Case,
    /// The repository's own, then the user's.
    excludes: Vec<Rules>,
    index: PathBuf,
    /// Git's object ids take 20 bytes or 32.
    id_length: usize,
    /// Sorted, and read when a rule first excludes something.
    tracked: OnceLock<Vec<Vec<u8>>>,
}

impl Repository {
    /// The one whose work tree starts here. With no `.git` it excludes and tracks nothing.
    pub fn at(top: &Path) -> Self {
        let mut own = top.join(".git");
        if !own.exists() {
            // As `git init` would set it.
            return Self { case: Case::ignored_if(fs::IGNORES_CASE), ..Self::default() };
        }
        // A worktree or a submodule has a file that names its directory.
        if let Some(named) = text(&own).strip_prefix("gitdir:") {
            own = top.join(named.trim());
        }
        let common = own.join(text(&own.join("commondir")).trim());
        let config = Config::read(&own, &common);
        let case = Case::ignored_if(config.is_on("core.ignorecase"));
        let usual = || Some(dirs::xdg_config()?.join("git/ignore"));
        let users = config.path("core.excludesfile").or_else(usual);
        let users = users.map(|path| Rules::read(&top.join(path), case));
        let is_sha256 = config.get("extensions.objectformat") == Some("sha256");
        Self {
            top: top.into(),
            case,
            excludes: [Rules::read(&common.join("info/exclude"), case)]
                .into_iter()
                .chain(users)
                .collect(),
            index: own.join("index"),
            id_length: if is_sha256 { 32 } else { 20 },
            tracked: OnceLock::new(),
        }
    }

    pub fn excludes(&self, path: &Path, is_directory: bool) -> bool {
        let path = relative(path, &self.top, self.case);
        self.excludes.iter().find_map(|rules| rules.verdict(&path, is_directory)).unwrap_or(false)
    }

    /// Whether the index has this file or submodule.
    pub fn has_entry(&self, path: &Path) -> bool {
        self.tracked().binary_search(&relative(path, &self.top, self.case)).is_ok()
    }

    /// Whether the index has this path, or one inside it.
    pub fn tracks(&self, path: &Path) -> bool {
        let mut prefix = relative(path, &self.top, self.case);
        prefix.push(b'/');
        let tracked = self.tracked();
        let next = tracked.get(tracked.partition_point(|name| *name < prefix));
        next.is_some_and(|name| name.starts_with(&prefix)) || self.has_entry(path)
    }

    fn tracked(&self) -> &[Vec<u8>] {
        self.tracked.get_or_init(|| {
            let listed = index::paths(&read(&self.index), self.id_length).unwrap_or_default();
            let mut paths: Vec<_> = listed.into_iter().map(|path| self.case.fold(path)).collect();
            paths.sort_unstable();
            paths
        })
    }
}

fn text(path: &Path) -> String {
    String::from_utf8_lossy(&read(path)).into()
}
