//! The parts of a commit that a fetched module lacks. invowk leaves them out, and hashes must agree.

use super::lock::{Locked, download_directory};
use super::tree::{self, History};
use crate::engine::sha256_hex;
use crate::project::paths;
use crate::sys::temp::{Durability, replace_file};
use std::fmt;
use std::path::{Path, PathBuf};

/// In the cache.
const LISTS: &str = ".left-out";

const ARROW: &str = " -> ";
const IN_LFS: &str = " (LFS)";

/// The specification of Git LFS gives both.
const LFS_POINTER: &[u8] = b"version https://git-lfs.github.com/spec/v1\n";
const LONGEST_POINTER: u64 = 1024;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct LeftOut {
    pub path: String,
    pub kind: Kind,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Kind {
    /// With its target, unless the lock file cannot hold that.
    Link(Option<String>),
    Submodule,
    /// The module has its pointer.
    Lfs,
}

impl LeftOut {
    pub fn link(path: &[u8], target: &[u8]) -> Self {
        let is_plain = str::from_utf8(path).is_ok_and(|path| !path.contains(ARROW));
        let target = str::from_utf8(target).ok().filter(|_| is_plain).map(String::from);
        Self { path: String::from_utf8_lossy(path).into(), kind: Kind::Link(target) }
    }

    /// A lock file has `link -> target`, `submodule/` and `file (LFS)`.
    pub fn from_lock(text: &str) -> Self {
        let file = text.strip_suffix(IN_LFS).filter(|it| paths::check_contained(it).is_ok());
        if let Some(path) = file {
            return Self { path: path.into(), kind: Kind::Lfs };
        }
        let (path, kind) = match (text.split_once(ARROW), text.strip_suffix('/')) {
            (Some((path, target)), _) if paths::check_contained(path).is_ok() => {
                (path, Kind::Link(Some(target.into())))
            }
            (None, Some(path)) => (path, Kind::Submodule),
            _ => (text, Kind::Link(None)),
        };
        Self { path: path.into(), kind }
    }

    pub fn to_lock(&self) -> String {
        match &self.kind {
            Kind::Link(Some(target)) => format!("{}{ARROW}{target}", self.path),
            Kind::Submodule => format!("{}/", self.path),
            Kind::Lfs => format!("{}{IN_LFS}", self.path),
            Kind::Link(None) => self.path.clone(),
        }
    }
}

impl fmt::Display for LeftOut {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let what = match self.kind {
            Kind::Link(_) => "a symbolic link",
            Kind::Submodule => "a submodule",
            Kind::Lfs => "in Git LFS",
        };
        write!(out, "{} is {what}", self.path.escape_debug())
    }
}

pub fn is_lfs_pointer(content: &[u8]) -> bool {
    content.starts_with(LFS_POINTER)
}

/// invowk drops the list whenever it writes the lock file, so the cache has it too.
pub fn remember(entry: &Locked) {
    let texts: String = entry.left_out.iter().map(|part| part.to_lock() + "\0").collect();
    if let Some(file) = list_in_cache(entry) {
        let _ = file.parent().map(std::fs::create_dir_all);
        let _ = replace_file(&file, texts.as_bytes(), Durability::Cache);
    }
}

/// What this copy lacks, by the best that is known without asking git.
pub fn of(entry: &Locked, copy: &Path) -> Vec<LeftOut> {
    let listed = Some(entry.left_out.clone()).filter(|list| !list.is_empty());
    let inferred = || [shown_by(copy), in_invowks_clone(entry)].concat();
    listed.or_else(|| recall(entry)).unwrap_or_else(inferred)
}

/// `None` unless this commit has been fetched into the cache.
pub fn recall(entry: &Locked) -> Option<Vec<LeftOut>> {
    let texts = std::fs::read_to_string(list_in_cache(entry)?).ok()?;
    Some(texts.split_terminator('\0').map(LeftOut::from_lock).collect())
}

fn list_in_cache(entry: &Locked) -> Option<PathBuf> {
    let tree = format!("{}:{}", entry.git_commit, entry.requirement.clean_path());
    Some(download_directory()?.join(LISTS).join(&sha256_hex(&[tree.as_bytes()])[..32]))
}

/// What a copy's own files show of it, for a lock entry that invowk has written.
fn shown_by(directory: &Path) -> Vec<LeftOut> {
    let files = tree::files(directory, History::Excluded).unwrap_or_default();
    let read = |file: &str, limit| crate::sys::read_file_within(&directory.join(file), limit);
    let is_pointer = |file| read(file, LONGEST_POINTER).is_ok_and(|it| is_lfs_pointer(&it));
    let pointers = files.iter().filter_map(|file| file.to_str()).filter(|file| is_pointer(file));
    let mut parts: Vec<_> =
        pointers.map(|file| LeftOut { path: file.into(), kind: Kind::Lfs }).collect();
    parts.extend(submodules(directory, ""));
    parts
}

/// Those that a repository's `.gitmodules` names beneath `prefix`, and by their paths from there.
fn submodules(repository: &Path, prefix: &str) -> Vec<LeftOut> {
    let text = crate::sys::read_file_within(&repository.join(".gitmodules"), 1 << 20);
    let submodule = |line: &str| {
        let (_, path) = line.split_once('=').filter(|(name, _)| name.trim() == "path")?;
        let path = Path::new(path.trim().trim_matches('"')).strip_prefix(prefix).ok()?;
        Some(LeftOut { path: path.to_str()?.into(), kind: Kind::Submodule })
    };
    String::from_utf8_lossy(&text.unwrap_or_default()).lines().filter_map(submodule).collect()
}

/// The links and submodules of such an entry, if invowk's clone has its commit checked out.
fn in_invowks_clone(locked: &Locked) -> Vec<LeftOut> {
    let is_at_commit = |clone: &PathBuf| {
        let head = std::fs::read_to_string(clone.join("HEAD"));
        head.is_ok_and(|head| head.trim() == locked.git_commit)
    };
    let mut parts = Vec::new();
    if let Some(clone) = locked.invowks_clone().filter(is_at_commit) {
        let (repository, inner) = (clone.with_file_name(""), locked.requirement.clean_path());
        parts = submodules(&repository, &inner);
        let _ = tree::walk(&repository.join(inner), |path, kind| {
            let link = || LeftOut { path: path.to_string_lossy().into(), kind: Kind::Link(None) };
            parts.extend(kind.is_symlink().then(link));
            path != ".git"
        });
    }
    parts
}
