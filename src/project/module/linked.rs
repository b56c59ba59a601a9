//! A dependency with its symbolic links in place, for its commands to run in.
//!
//! invowk refuses a link in a vendored or cached copy, so the lock file holds the links, and they
//! are made in another copy. A hash passes over links, so the same one checks that.

use super::left_out::{Kind, LeftOut};
use super::lock::{Locked, download_directory};
use super::tree;
use crate::engine::sha256_hex;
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
    let Some(copy) = place_of(entry) else { return Ok(None) };
    // Another ivk may have been first.
    if !copy.exists() && make(source, entry, &copy).is_err() && !copy.exists() {
        return Ok(None);
    }
    verify(entry, &copy).map_err(|error| error.hint("`ivk module sync` restores it"))?;
    Ok(Some(copy))
}

/// Where the copy is, if it is there and has been changed.
pub fn changed_copy(entry: &Locked) -> Option<PathBuf> {
    place_of(entry).filter(|copy| copy.exists() && verify(entry, copy).is_err())
}

/// Each path, and its target.
fn links(entry: &Locked) -> Vec<(&str, &str)> {
    let link = |part| match part {
        &LeftOut { ref path, kind: Kind::Link(Some(ref target)) } => Some((&**path, &**target)),
        _ => None,
    };
    entry.left_out.iter().filter_map(link).collect()
}

fn place_of(entry: &Locked) -> Option<PathBuf> {
    let links = Some(links(entry)).filter(|links| !links.is_empty())?;
    let key = sha256_hex(&[format!("{} {links:?}", entry.content_hash.as_ref()?).as_bytes()]);
    Some(download_directory()?.join(LINKED).join(&key[..24]).join(entry.directory_name()))
}

fn verify(entry: &Locked, copy: &Path) -> Result<()> {
    let is_changed = |(path, target): &(&str, &str)| match copy.join(path).read_link() {
        Ok(found) => found != Path::new(target),
        Err(_) => is_inside(&copy.join(path).with_file_name(target), copy),
    };
    match links(entry).into_iter().find(is_changed) {
        Some((path, _)) => {
            Err(Error::new(format!("the link {} has changed", copy.join(path).display())))
        }
        None => entry.verify_cached(copy).map(drop),
    }
}

fn is_inside(path: &Path, module: &Path) -> bool {
    matches!((path.canonicalize(), module.canonicalize()), (Ok(real), Ok(top)) if real.starts_with(&top))
}

fn make(source: &Path, entry: &Locked, copy: &Path) -> io::Result<()> {
    let links = &links(entry);
    let holder = copy.parent().unwrap_or(copy);
    fs::create_dir_all(holder)?;
    let aside = Temporary::directory_in(holder, ".new-")?;
    let new = aside.path().join(entry.directory_name());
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
    let strays: Vec<_> =
        links.iter().map(|(path, _)| new.join(path)).filter(|it| !is_inside(it, &new)).collect();
    strays.iter().try_for_each(fs::remove_file)?;
    fs::rename(&new, copy)
}
