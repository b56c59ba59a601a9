//! A shell's globs, over the project's own files.

use crate::agent::files::{self, Choice};
use crate::shell::pattern::{self, Options, Pattern};
use crate::sys::fs;
use crate::sys::handle::HandleRef;
use std::io;

/// The paths from the workspace that match, through no link. As in a shell, a glob that has no
/// match stands for itself.
pub fn expand(root: HandleRef, glob: &[u8]) -> io::Result<Vec<Vec<u8>>> {
    if let Some(path) = compile(glob).literal() {
        return Ok(vec![path.into()]);
    }
    let parts: Vec<_> = segments(glob).collect();
    let mut paths = Vec::new();
    files::list(root, &mut |path, is_directory| {
        let depth = segments(path).count();
        let is_of_its_kind = is_directory || !glob.ends_with(b"/");
        if !is_of_its_kind || !matches_name(parts[depth - 1], fs::base_name(path)) {
            return Ok(Choice::Skip);
        }
        paths.extend((depth == parts.len()).then(|| path.to_vec()));
        Ok(if depth < parts.len() { Choice::Search } else { Choice::Skip })
    })?;
    paths.extend(paths.is_empty().then(|| fs::trim_slashes(glob).into()));
    Ok(paths)
}

pub fn is_pattern(glob: &[u8]) -> bool {
    compile(glob).literal().is_none()
}

pub fn matches(glob: &[u8], path: &[u8]) -> bool {
    segments(glob).count() == segments(path).count()
        && segments(glob).zip(segments(path)).all(|(part, name)| matches_name(part, name))
}

/// The glob that matches only this path.
pub fn quote(path: &[u8]) -> Vec<u8> {
    let mut glob = Vec::new();
    pattern::quote(path, &mut glob);
    glob
}

pub fn segments(path: &[u8]) -> impl Iterator<Item = &[u8]> {
    path.split(|&byte| byte == b'/').filter(|name| !name.is_empty())
}

fn matches_name(part: &[u8], name: &[u8]) -> bool {
    part == name
        || (part.starts_with(b".") || !name.starts_with(b".")) && compile(part).matches(name)
}

fn compile(glob: &[u8]) -> Pattern {
    Pattern::new(glob, Options { utf8: true, ..Options::default() })
}
