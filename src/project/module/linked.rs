//! A dependency with its symbolic links in place, for its commands to run in.
//!
//! invowk refuses a link in a vendored or cached copy, so the lock file holds the links, and they
//! are made in another copy. A hash passes over links, so the same one checks that.

use super::left_out::Kind;
use super::lock::{Locked, download_directory};
use super::tree;
use crate::error::{Error, Result};
use crate::sys::fs::{Place, parent};
use crate::sys::handle::AsHandle;
use crate::sys::temp::Temporary;
use std::fs;
use std::io;
use std::path::{Path, PathBuf};

/// In the cache.
const LINKED: &str = ".linked";

/// `None` if the module has no links, or they cannot be made here. `source` has been verified.
pub fn copy_of(source: &Path, entry: &Locked) -> Result<Option<PathBuf>> {
    let links: Vec<_> = (entry.left_out.iter())
        .filter_map(|part| match &part.kind {
            Kind::Link(Some(target)) => Some((part.path.as_str(), target.as_str())),
            _ => None,
        })
        .collect();
    let (false, Some(hash), Some(cache)) =
        (links.is_empty(), &entry.content_hash, download_directory())
    else {
        return Ok(None);
    };
    let key = crate::engine::sha256_hex(&[format!("{hash} {links:?}").as_bytes()]);
    let copy = cache.join(LINKED).join(&key[..24]).join(entry.directory_name());
    // Another ivk may have been first.
    if !copy.exists() && make(source, entry, &links, &copy).is_err() && !copy.exists() {
        return Ok(None);
    }
    let hint = |error: Error| error.hint(format!("remove {}, and it is made anew", copy.display()));
    entry.verify_cached(&copy).map_err(hint)?;
    Ok(Some(copy))
}

fn make(source: &Path, entry: &Locked, links: &[(&str, &str)], copy: &Path) -> io::Result<()> {
    let holder = copy.parent().unwrap_or(copy);
    fs::create_dir_all(holder)?;
    let aside = Temporary::directory_in(holder, ".new-")?;
    let new = aside.path().canonicalize()?.join("files");
    let history = entry.matching_form(source).unwrap_or(tree::History::Included);
    for name in tree::files(source, history).map_err(io::Error::other)? {
        tree::copy_file(&source.join(&name), &new.join(&name))?;
    }
    // Before any link is there to lead them elsewhere.
    for (path, _) in links {
        fs::create_dir_all(new.join(&path[..parent(path.as_bytes()).len()]))?;
    }
    let root = Place::of(&new).open_directory(crate::sys::fs::Follow::No)?;
    for (path, target) in links {
        Place::pinned(Some(root.as_handle()), path.as_bytes())?.make_symlink(target.as_bytes())?;
    }
    // What leads out of the module, or to a part that it lacks, stays left out.
    let is_inside = |link: &PathBuf| link.canonicalize().is_ok_and(|real| real.starts_with(&new));
    let strays: Vec<_> =
        links.iter().map(|(path, _)| new.join(path)).filter(|it| !is_inside(it)).collect();
    strays.iter().try_for_each(fs::remove_file)?;
    fs::rename(&new, copy)
}
