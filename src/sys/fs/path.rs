//! Paths as bytes: joining, splitting and following their links.
//!
//! On Windows a root is also `C:/` or `//server/share/`, and `\` is read as `/`.

use super::{Errno, Follow, Place};
use crate::sys::os;
pub use crate::sys::os::fs::root_length;
pub use crate::sys::os::names::{
    SEARCH_PATH_SEPARATOR, is_separator, normal, split_search_path, storable,
};
use std::io;

/// The kernel's own limit on links in one lookup.
const MAX_LINKS: usize = 40;

/// Whether names in another letter case usually lead to the same file. Only [`resolve`] tells.
pub const IGNORES_CASE: bool = cfg!(any(windows, target_os = "macos"));

pub fn is_absolute(path: &[u8]) -> bool {
    root_length(path) > 0
}

/// Whether a word names a file by its path, and so is not to be searched for.
pub fn has_separator(word: &[u8]) -> bool {
    word.iter().copied().any(is_separator)
}

/// `path` as seen from `directory`.
pub fn join(directory: &[u8], path: &[u8]) -> Vec<u8> {
    if is_absolute(path) || directory.is_empty() {
        return path.to_vec();
    }
    let slash: &[u8] = if directory.ends_with(b"/") { b"" } else { b"/" };
    [directory, slash, path].concat()
}

/// Drops the slashes at the end, except from the root.
pub fn trim_slashes(path: &[u8]) -> &[u8] {
    let end = path.iter().rposition(|&byte| !is_separator(byte)).map_or(0, |last| last + 1);
    &path[..end.max(root_length(path))]
}

/// The last segment, which is empty for the root.
pub fn base_name(path: &[u8]) -> &[u8] {
    trim_slashes(path)[root_length(path)..]
        .rsplit(|&byte| is_separator(byte))
        .next()
        .unwrap_or_default()
}

/// All that comes before the last segment, with its slash. It is empty for a bare name.
pub fn parent(path: &[u8]) -> &[u8] {
    &path[..trim_slashes(path).len() - base_name(path).len()]
}

/// Whether a clean path is `directory` or lies beneath it, by whole segments.
pub fn is_within(path: &[u8], directory: &[u8]) -> bool {
    path.strip_prefix(directory)
        .is_some_and(|rest| directory.ends_with(b"/") || rest.is_empty() || is_separator(rest[0]))
}

/// `a`, `a/b` and `a/b/c` for `a/b/c`.
pub fn outermost_first(path: &[u8]) -> impl Iterator<Item = &[u8]> {
    memchr::memchr_iter(b'/', path)
        .chain([path.len()])
        .filter(|&end| end > 0)
        .map(|end| &path[..end])
}

/// Removes `.`, `..` and repeated slashes from an absolute path, without looking at any file.
pub fn clean(path: &[u8]) -> Vec<u8> {
    let path = normal(path);
    let (root, rest) = path.split_at(root_length(&path));
    let mut cleaned = if root.is_empty() { b"/".to_vec() } else { root.to_vec() };
    for segment in rest.split(|&byte| byte == b'/') {
        step(&mut cleaned, segment);
    }
    cleaned
}

/// The names of a path with `/` between them, as Go cleans it on any system. A relative path keeps
/// the `..` that lead out of it.
pub fn clean_segments(path: &str) -> Vec<&str> {
    let mut kept = Vec::new();
    for part in path.split('/') {
        match (part, kept.last()) {
            ("" | ".", _) => {}
            ("..", None) if path.starts_with('/') => {}
            ("..", Some(&last)) if last != ".." => drop(kept.pop()),
            _ => kept.push(part),
        }
    }
    kept
}

/// Moves an absolute, clean path by one segment. Says whether that went down to a name.
fn step(path: &mut Vec<u8>, segment: &[u8]) -> bool {
    match segment {
        b"" | b"." => {}
        b".." => path.truncate(trim_slashes(parent(path)).len()),
        name => {
            if !path.ends_with(b"/") {
                path.push(b'/');
            }
            path.extend_from_slice(name);
            return true;
        }
    }
    false
}

/// An absolute path with no links in the part of it that exists.
pub struct Resolved {
    pub path: Vec<u8>,
    /// Why the kernel would not get as far as the last segment.
    pub obstacle: Option<Errno>,
}

/// Follows the links of `path` from `start`, which is absolute and has none.
pub fn resolve(start: &[u8], path: &[u8], follow: Follow) -> Resolved {
    resolve_telling(start, path, follow, |_| {})
}

/// The same, and `tell` gets each path that is looked up on the way.
pub fn resolve_telling(
    start: &[u8],
    path: &[u8],
    follow: Follow,
    mut tell: impl FnMut(&[u8]),
) -> Resolved {
    let mut found = Resolved { path: normal(start).into(), obstacle: None };
    let mut ahead = enter(&mut found.path, path);
    let mut links = 0;
    while let Some(segment) = ahead.pop() {
        if segment.starts_with(b".") && segment.len() <= 2 && found.obstacle.is_none() {
            found.obstacle =
                Place::absolute(&join(&found.path, b".")).status(Follow::Yes).map_err(reason).err();
        }
        let last = ahead.is_empty();
        if !step(&mut found.path, &segment) {
            continue;
        }
        os::names::correct_name(&mut found.path);
        if last && follow == Follow::No {
            continue;
        }
        tell(&found.path);
        match Place::absolute(&found.path).read_link().map_err(reason) {
            Ok(_) if links == MAX_LINKS => found.obstacle = Some(Errno::LOOP),
            Ok(target) => {
                links += 1;
                step(&mut found.path, b"..");
                ahead.extend(enter(&mut found.path, &target));
            }
            Err(Errno::INVAL) => {}
            Err(Errno::NOENT) if last => {}
            Err(error) => found.obstacle = found.obstacle.or(Some(error)),
        }
    }
    found
}

fn reason(error: io::Error) -> Errno {
    Errno::from_io_error(&error).unwrap_or(Errno::INVAL)
}

/// Moves `at` to the root of an absolute path, and gives the segments still to go, last first.
fn enter(at: &mut Vec<u8>, path: &[u8]) -> Vec<Vec<u8>> {
    let path = normal(path);
    let (root, rest) = path.split_at(root_length(&path));
    match root {
        b"" => {}
        // On Windows that is the root of the same drive.
        b"/" if is_absolute(at) => at.truncate(root_length(at)),
        _ => *at = root.into(),
    }
    rest.rsplit(|&byte| byte == b'/').filter(|segment| !segment.is_empty()).map(Vec::from).collect()
}
