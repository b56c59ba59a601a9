//! A dependency with its symbolic links in place, for its commands to run in.
//!
//! invowk refuses a link in a vendored or cached copy, so the lock file holds the links, and they
//! are made in another copy. A hash passes over links, so the same one checks that.
//!
//! A file that cannot be had is there as a link to nothing. A glob then matches it and a read of it
//! fails, where an LFS pointer would pass for the content.

use super::Module;
use super::left_out::{Kind, LeftOut};
use super::lock::{Locked, download_directory};
use super::tree::{self, History, LineEnds};
use crate::compact_sort::CompactSort;
use crate::engine::sha256_hex;
use crate::error::{Error, Result};
use crate::project::{INVOWKFILE, Invowkfile};
use crate::sys::fs::{Follow, Place, parent};
use crate::sys::handle::AsHandle;
use crate::sys::temp::Temporary;
use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fs;
use std::io;
use std::path::{Path, PathBuf};

/// In the cache.
const LINKED: &str = ".linked";

/// Beside the copy. The hash covers them.
const POINTERS: &str = "pointers";

/// The target of a link to nothing.
const NOT_FETCHED: &str = "not fetched by ivk";

/// The commands of a dependency that has been verified, from the copy in which they run.
pub fn invowkfile(module: &Module, entry: &Locked) -> Result<Option<Invowkfile>> {
    let directory = copy_of(&module.directory, entry)?.unwrap_or(module.directory.clone());
    let mut module = Module { directory, ..module.clone() };
    if let Some(part) = entry.left_out.iter().find(|part| part.path == INVOWKFILE) {
        if !module.directory.join(INVOWKFILE).exists() {
            let message = format!("module `{}` lacks its commands: {part}", entry.source_id);
            return Err(Error::new(message).hint("its author can commit a plain file"));
        }
        module.has_invowkfile = true;
    }
    module.invowkfile(&entry.source_id)
}

/// `None` if the module needs no links, or they cannot be made here.
fn copy_of(source: &Path, entry: &Locked) -> Result<Option<PathBuf>> {
    let Some(copy) = place_of(entry, source) else { return Ok(None) };
    // Another ivk may have been first.
    if !copy.exists() && make(source, entry, &copy).is_err() && !copy.exists() {
        return Ok(None);
    }
    verify(entry, &copy).map_err(|error| error.hint("`ivk module sync` restores it"))?;
    Ok(Some(copy))
}

/// Where the copy of `source` is, if it is there and has been changed.
pub fn changed_copy(entry: &Locked, source: &Path) -> Option<PathBuf> {
    place_of(entry, source).filter(|copy| copy.exists() && verify(entry, copy).is_err())
}

/// Each path, and its target.
fn links(entry: &Locked) -> Vec<(&str, &str)> {
    let link = |part| match part {
        &LeftOut { ref path, kind: Kind::Link(Some(ref target)) } => Some((&**path, &**target)),
        LeftOut { path, kind: Kind::Lfs } => Some((&**path, NOT_FETCHED)),
        _ => None,
    };
    entry.left_out.iter().filter_map(link).collect()
}

fn pointers(entry: &Locked) -> BTreeSet<&OsStr> {
    entry.left_out.iter().filter(|it| it.kind == Kind::Lfs).map(|it| it.path.as_ref()).collect()
}

fn place_of(entry: &Locked, source: &Path) -> Option<PathBuf> {
    let links = Some(links(entry)).filter(|links| !links.is_empty())?;
    // The hash passes over modes.
    let programs = tree::executables(source);
    let content = format!("{} {links:?} {programs:?}", entry.content_hash.as_ref()?);
    let key = sha256_hex(&[content.as_bytes()]);
    Some(download_directory()?.join(LINKED).join(&key[..24]).join(entry.directory_name()))
}

fn verify(entry: &Locked, copy: &Path) -> Result<()> {
    let is_changed = |(path, target): &(&str, &str)| {
        let leads_inside = is_inside(&copy.join(path).with_file_name(target), copy);
        let expected = if leads_inside { target } else { NOT_FETCHED };
        !copy.join(path).read_link().is_ok_and(|found| found == Path::new(expected))
    };
    if let Some((path, _)) = links(entry).into_iter().find(is_changed) {
        return Err(Error::new(format!("the link {} has changed", copy.join(path).display())));
    }
    let pointers = pointers(entry);
    let beside = copy.with_file_name(POINTERS);
    let place = |name: &OsStr| if pointers.contains(name) { &beside } else { copy }.join(name);
    for history in [History::Included, History::Excluded] {
        let mut names = tree::files(copy, history)?;
        names.extend(pointers.iter().map(|&name| name.to_owned()));
        names.compact_sort();
        if entry.has_hash(&tree::hash_of(&place, &names, LineEnds::AsTheyAre)?) {
            return Ok(());
        }
    }
    Err(entry.mismatch(copy))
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
    let history = entry.matching_form(source).unwrap_or(History::Included);
    tree::copy(source, history, &new).map_err(io::Error::other)?;
    // Before any link is there to lead them elsewhere.
    for name in pointers(entry) {
        tree::move_to(&new.join(name), &holder.join(POINTERS).join(name))?;
    }
    for (path, _) in links {
        fs::create_dir_all(new.join(&path[..parent(path.as_bytes()).len()]))?;
    }
    let root = Place::of(&new).open_directory(Follow::No)?;
    let place = |path: &str| Place::pinned(Some(root.as_handle()), path.as_bytes());
    for (path, target) in links {
        place(path)?.make_symlink(target.as_bytes())?;
    }
    let strays: Vec<_> =
        links.iter().filter(|(path, _)| !is_inside(&new.join(path), &new)).collect();
    for (path, _) in strays {
        place(path)?.remove_file()?;
        place(path)?.make_symlink(NOT_FETCHED.as_bytes())?;
    }
    fs::rename(&new, copy)
}
