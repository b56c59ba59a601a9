//! The parts of a commit that a fetched module lacks. invowk leaves them out, and hashes must agree.

use std::fmt;
use std::path::Path;

/// The specification of Git LFS gives both.
const LFS_POINTER: &[u8] = b"version https://git-lfs.github.com/spec/v1\n";
const LONGEST_POINTER: u64 = 1024;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct LeftOut {
    pub path: String,
    pub kind: Kind,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Link,
    Submodule,
    /// The module has its pointer, so the lock file need not name it.
    Lfs,
}

impl LeftOut {
    /// In a lock file, a submodule's path ends in a slash.
    pub fn from_lock(text: &str) -> Self {
        let kind = if text.ends_with('/') { Kind::Submodule } else { Kind::Link };
        Self { path: text.trim_end_matches('/').into(), kind }
    }

    pub fn to_lock(&self) -> String {
        format!("{}{}", self.path, if self.kind == Kind::Submodule { "/" } else { "" })
    }
}

impl fmt::Display for LeftOut {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let what = match self.kind {
            Kind::Link => "a symbolic link",
            Kind::Submodule => "a submodule",
            Kind::Lfs => "in Git LFS",
        };
        write!(out, "{} is {what}", self.path.escape_debug())
    }
}

pub fn is_lfs_pointer(content: &[u8]) -> bool {
    content.starts_with(LFS_POINTER)
}

/// Those of a module's files that only point to their content.
pub fn in_lfs(directory: &Path, files: &[String]) -> Vec<LeftOut> {
    let read = |file| crate::sys::read_file_within(&directory.join(file), LONGEST_POINTER);
    let pointers = files.iter().filter(|&file| read(file).is_ok_and(|it| is_lfs_pointer(&it)));
    pointers.map(|file| LeftOut { path: file.clone(), kind: Kind::Lfs }).collect()
}
