//! Writes a module's files from a commit's own blobs, which no filter or attribute has touched.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::fs;
use std::io::{self, Write};
use std::path::Path;

use super::git::Repository;
use crate::error::{Context, Error, Result};
use crate::project::module::archive::check_limits;
use crate::project::module::left_out::{Kind, LeftOut, is_lfs_pointer};
use crate::project::module::{MANIFEST, SUFFIX};
use crate::sys::fs::create_new;
use crate::sys::os_str::OsStrExt;

const TYPE_BITS: u32 = 0o170_000;
const DIRECTORY: u32 = 0o040_000;
const FILE: u32 = 0o100_000;
const LINK: u32 = 0o120_000;

/// A line of `git ls-tree --long`.
struct Entry<'a> {
    mode: u32,
    id: &'a str,
    size: u64,
    path: &'a [u8],
}

impl<'a> Entry<'a> {
    fn parse(line: &'a [u8]) -> Option<Self> {
        let tab = memchr::memchr(b'\t', line)?;
        let mut words = str::from_utf8(&line[..tab]).ok()?.split_whitespace();
        Some(Self {
            mode: u32::from_str_radix(words.next()?, 8).ok()?,
            id: words.nth(1)?,
            // Only a blob has one.
            size: words.next()?.parse().unwrap_or(0),
            path: &line[tab + 1..],
        })
    }

    fn is(&self, kind: u32) -> bool {
        self.mode & TYPE_BITS == kind
    }
}

/// Puts what the commit has at `path` into `target`. Gives the links, submodules and files of
/// Git LFS, which it has only references to.
pub fn write(
    repository: &Repository<'_>,
    commit: &str,
    path: &str,
    target: &Path,
) -> Result<Vec<LeftOut>> {
    read(repository, commit, path, &mut |file, content| {
        let path = target.join(OsStr::from_bytes(file.path));
        write_file(file, content, &path).context(|| format!("cannot write {}", path.display()))
    })
}

/// What [`write`] would give.
pub fn left_out(repository: &Repository<'_>, commit: &str, path: &str) -> Result<Vec<LeftOut>> {
    read(repository, commit, path, &mut |_, _| Ok(()))
}

fn read(
    repository: &Repository<'_>,
    commit: &str,
    path: &str,
    on_file: &mut dyn FnMut(&Entry<'_>, &[u8]) -> Result<()>,
) -> Result<Vec<LeftOut>> {
    let listing = repository.ask(&["ls-tree", "-r", "-t", "-z", "--long", commit], b"")?;
    let prefix = if path.is_empty() { String::new() } else { format!("{path}/") };
    let entries: Vec<_> = listing
        .split(|&byte| byte == 0)
        .filter_map(Entry::parse)
        .filter_map(|entry| {
            Some(Entry { path: entry.path.strip_prefix(prefix.as_bytes())?, ..entry })
        })
        .collect();
    check_is_module(&entries, &prefix)?;
    check_names(&entries)?;
    let size = entries.iter().fold(0_u64, |size, entry| size.saturating_add(entry.size));
    check_limits(entries.len(), size)?;

    let (blobs, others): (Vec<_>, Vec<_>) =
        entries.iter().partition(|it| it.is(FILE) || it.is(LINK));
    let ids: String = blobs.iter().map(|blob| format!("{}\n", blob.id)).collect();
    let contents = repository.ask(&["cat-file", "--batch"], ids.as_bytes())?;
    let mut rest = &contents[..];
    let mut gaps = Vec::new();
    let gap = |entry: &Entry<'_>, kind| LeftOut {
        path: String::from_utf8_lossy(entry.path).into(),
        kind,
    };
    for blob in blobs {
        let reading = || format!("cannot read \"{}\"", blob.path.escape_ascii());
        let content = next_content(blob, &mut rest).context(reading)?;
        if blob.is(LINK) {
            gaps.push(LeftOut::link(blob.path, content));
            continue;
        }
        on_file(blob, content)?;
        gaps.extend(is_lfs_pointer(content).then(|| gap(blob, Kind::Lfs)));
    }
    let submodules = others.into_iter().filter(|entry| !entry.is(DIRECTORY));
    gaps.extend(submodules.map(|entry| gap(entry, Kind::Submodule)));
    Ok(gaps)
}

/// Takes the next blob from the output of `git cat-file --batch`.
fn next_content<'a>(entry: &Entry<'_>, batch: &mut &'a [u8]) -> io::Result<&'a [u8]> {
    let header = format!("{} blob {}\n", entry.id, entry.size);
    let blob = batch.strip_prefix(header.as_bytes());
    let (content, rest) = blob
        .and_then(|blob| blob.split_at_checked(entry.size as usize))
        .ok_or_else(|| io::Error::other("git did not give its content"))?;
    *batch = rest.strip_prefix(b"\n").unwrap_or(rest);
    Ok(content)
}

fn write_file(file: &Entry<'_>, content: &[u8], path: &Path) -> io::Result<()> {
    fs::create_dir_all(path.parent().unwrap_or(path))?;
    create_new(path, if file.mode & 0o100 == 0 { 0o644 } else { 0o755 })?.write_all(content)
}

fn check_is_module(entries: &[Entry<'_>], prefix: &str) -> Result<()> {
    if entries.iter().any(|entry| entry.path == MANIFEST.as_bytes()) {
        return Ok(());
    }
    let inner = |entry: &Entry<'_>| {
        let directory =
            str::from_utf8(entry.path).ok()?.strip_suffix(MANIFEST)?.strip_suffix('/')?;
        directory.ends_with(SUFFIX).then(|| format!("{prefix}{}", directory.escape_debug()))
    };
    let inner: Vec<_> = entries.iter().filter_map(inner).collect();
    if inner.is_empty() {
        return Err(Error::new(format!("the repository has no {prefix}{MANIFEST}")));
    }
    if let [only] = &inner[..] {
        let error = Error::new(format!("there is no {prefix}{MANIFEST}: the module is in {only}"));
        return Err(error.hint(format!("give that as its `path`: --path {only}")));
    }
    let error = Error::new(format!("ambiguous module source: there is no {prefix}{MANIFEST}"));
    Err(error.hint(format!("give one of these as its `path`: {}", inner.join(", "))))
}

/// Git itself makes no such tree, but will pass one on.
fn check_names(entries: &[Entry<'_>]) -> Result<()> {
    let mut directories = HashSet::new();
    for entry in entries {
        let slash = memchr::memrchr(b'/', entry.path);
        let name = &entry.path[slash.map_or(0, |slash| slash + 1)..];
        let is_refused = matches!(name, b"" | b"." | b"..")
            || name.eq_ignore_ascii_case(b".git")
            || cfg!(windows) && (name.contains(&b'\\') || name.contains(&b':'))
            // Its own name holds the slash.
            || slash.is_some_and(|slash| !directories.contains(&entry.path[..slash]));
        if is_refused {
            let path = entry.path.escape_ascii();
            return Err(Error::new(format!("invalid path in the repository: \"{path}\"")));
        }
        directories.extend(entry.is(DIRECTORY).then_some(entry.path));
    }
    Ok(())
}
