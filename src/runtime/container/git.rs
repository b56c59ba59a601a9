//! The repository of a git worktree or submodule, which lies outside its directory.

use crate::agent::places;
use crate::project::paths;
use crate::sys;
use std::path::{Path, PathBuf};

const MAX_FILE: u64 = 1 << 20;

/// The repository on the host, and the place where the workspace's `.git` file leads inside.
///
/// A script can rewrite that file, so the repository must name the workspace in turn.
pub fn outside_repository(workspace: &Path) -> Option<(PathBuf, PathBuf)> {
    let link = read(&workspace.join(".git"))?;
    let named = link.strip_prefix("gitdir:")?.trim();
    let workspace = workspace.canonicalize().ok()?;
    let own = workspace.join(named).canonicalize().ok()?;
    let inside = paths::clean(&Path::new(places::WORKSPACE).join(named));
    if own.starts_with(&workspace) {
        return None;
    }
    let leads_to = |path: &str, expected: &Path| {
        own.join(path.trim()).canonicalize().is_ok_and(|path| path == expected)
    };
    let (source, target) = if let Some(back) = read(&own.join("gitdir")) {
        let common = own.parent().filter(|parent| parent.ends_with("worktrees"))?.parent()?;
        let is_ours = leads_to(&back, &workspace.join(".git"));
        is_ours.then_some((common, inside.parent()?.parent()?))?
    } else {
        let config = read(&own.join("config"))?;
        let back = config.lines().find_map(|line| line.trim().strip_prefix("worktree ="))?;
        leads_to(back, &workspace).then_some((own.as_path(), inside.as_path()))?
    };
    // In a bare repository's own directory, `../worktrees/NAME` would put it at the root.
    target.parent().map(|_| (source.into(), target.into()))
}

fn read(path: &Path) -> Option<String> {
    let bytes = path.is_file().then(|| sys::read_file_within(path, MAX_FILE))?;
    String::from_utf8(bytes.ok()?).ok()
}
