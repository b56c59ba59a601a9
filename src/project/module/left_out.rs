//! The parts of a commit that a fetched module lacks. invowk leaves them out, and hashes must agree.

use super::lock::Locked;
use super::tree;
use crate::project::paths;
use std::fmt;
use std::path::{Path, PathBuf};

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

/// What a copy's own files show of it, for a lock entry that invowk has written.
pub fn shown_by(directory: &Path, files: &[String]) -> Vec<LeftOut> {
    let read = |file: &str, limit| crate::sys::read_file_within(&directory.join(file), limit);
    let is_pointer = |file| read(file, LONGEST_POINTER).is_ok_and(|it| is_lfs_pointer(&it));
    let pointers = files.iter().filter(|file| is_pointer(file));
    let mut parts: Vec<_> =
        pointers.map(|file| LeftOut { path: file.clone(), kind: Kind::Lfs }).collect();
    let submodules = read(".gitmodules", 1 << 20).unwrap_or_default();
    for line in String::from_utf8_lossy(&submodules).lines() {
        let setting = line.split_once('=').filter(|(name, _)| name.trim() == "path");
        let path = setting.map(|(_, path)| path.trim().trim_matches('"'));
        let path = path.filter(|path| !directory.join(path).exists());
        parts.extend(path.map(|path| LeftOut { path: path.into(), kind: Kind::Submodule }));
    }
    parts
}

/// The links of such an entry, if invowk's clone has its commit checked out.
pub fn in_invowks_clone(locked: &Locked) -> Vec<LeftOut> {
    let is_at_commit = |clone: &PathBuf| {
        let head = std::fs::read_to_string(clone.join("HEAD"));
        head.is_ok_and(|head| head.trim() == locked.git_commit)
    };
    let mut links = Vec::new();
    if let Some(clone) = locked.invowks_clone().filter(is_at_commit) {
        let module = clone.with_file_name(locked.requirement.clean_path());
        let _ = tree::walk(&module, |path, kind| {
            let link = || LeftOut { path: path.to_string_lossy().into(), kind: Kind::Link(None) };
            links.extend(kind.is_symlink().then(link));
            path != ".git"
        });
    }
    links
}
