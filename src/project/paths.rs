//! Paths as text: what a file may name, on any operating system.

use crate::sys::fs;
use crate::sys::os_str::{OsStrExt, OsStringExt};
use std::borrow::Cow;
use std::ffi::OsString;
use std::path::{Component, Path, PathBuf};

/// Resolves `.` and `..` without asking the file system.
pub(crate) fn clean(path: &Path) -> PathBuf {
    let mut cleaned = PathBuf::new();
    for component in path.components() {
        match (component, cleaned.components().next_back()) {
            (Component::CurDir, _) | (Component::ParentDir, Some(Component::RootDir)) => {}
            (Component::ParentDir, Some(Component::Normal(_))) => drop(cleaned.pop()),
            _ => cleaned.push(component),
        }
    }
    match fs::normal(cleaned.as_os_str().as_bytes()) {
        Cow::Borrowed(_) => cleaned,
        Cow::Owned(respelled) => OsString::from_vec(respelled).into(),
    }
}

/// Joins with `/` on any system, for a path in a container.
pub(crate) fn join_with_slashes(directory: &Path, relative: &Path) -> PathBuf {
    let start = directory.as_os_str().as_bytes().to_vec();
    let joined = relative.iter().fold(start, |path, name| fs::join(&path, name.as_bytes()));
    OsString::from_vec(joined).into()
}

/// Requires a path that stays beneath the directory that it starts from.
pub(crate) fn check_contained(path: &str) -> Result<(), &'static str> {
    match path.as_bytes() {
        [] => Err("must not be empty"),
        [b'/' | b'\\', ..] | [_, b':', b'/' | b'\\', ..] => Err("must be a relative path"),
        bytes if bytes.contains(&0) => Err("must not contain a NUL byte"),
        _ if path.split(['/', '\\']).any(|part| part == "..") => Err("must not contain `..`"),
        _ => Ok(()),
    }
}

/// The same, but it may begin by climbing to a root that is this many directories up.
pub(crate) fn check_within(path: &str, depth: usize) -> Result<(), &'static str> {
    let mut rest = path;
    for _ in 0..depth {
        rest = rest.strip_prefix("../").unwrap_or(rest);
    }
    if depth > 0 && rest.starts_with("../") {
        return Err("must not lead above the root of the projects");
    }
    check_contained(rest)
}

/// Whether Windows would take this file name for a device.
pub(super) fn is_windows_device(name: &[u8]) -> bool {
    let stem = name.split(|&byte| byte == b'.').next().unwrap_or(name);
    let is_one_of = |stem: &[u8], names: &[&str]| {
        names.iter().any(|name| stem.eq_ignore_ascii_case(name.as_bytes()))
    };
    match stem {
        [_, _, _] => is_one_of(stem, &["CON", "PRN", "AUX", "NUL"]),
        [_, _, _, b'1'..=b'9'] => is_one_of(&stem[..3], &["COM", "LPT"]),
        _ => false,
    }
}

/// Whether the name is that of a swap, lock or backup file, or the Finder's.
pub(crate) fn is_editor_file(name: &[u8]) -> bool {
    matches!(name, b".DS_Store" | [.., b'~'] | [b'.', b'#', ..] | [b'#', .., b'#'])
        || matches!(name, [.., b'.', b's', b'w', b'p' | b'o'])
}
