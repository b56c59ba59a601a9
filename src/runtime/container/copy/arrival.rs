//! Puts the files that have come from a container into their places, and loses no version of any.
//!
//! No link is followed on the way to a place. What cannot take its place, since the project's file
//! has changed too or for any other reason, is set aside in a directory that the error names.

use super::WorkspaceCopy;
use super::manifest::Known;
use crate::agent::files::{Entry, Form, if_present, stamp};
use crate::engine::sha256_hex;
use crate::error::{Error, Result};
use crate::sys::fs::{self, Flags, Follow, Place, Status, Time, Umask, parent, trim_slashes};
use crate::sys::handle::{AsHandle, Handle, HandleRef};
use crate::sys::os_str::OsStrExt;
use crate::sys::temp::{Temporary, random_hex};
use crate::sys::{self, lock, signal};
use std::ffi::OsStr;
use std::io::{self, BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::Duration;

/// Both lie in the workspace, so that a file takes its place by being renamed.
const STAGING: &str = ".ivk-incoming-";
const ASIDE: &str = ".ivk-conflicts-";

/// An ignored file up to this size is kept for a while when a script replaces it unseen.
const MAX_KEPT: u64 = 1 << 20;
const KEPT_FOR: Duration = Duration::from_secs(30 * 24 * 3600);

const MOST_NAMED: usize = 10;
const BOTH_SIDES: &str = "it changed both here and in the container";

/// So that of two commands that write one file, the second sees the first's.
static ARRIVING: Mutex<()> = Mutex::new(());

/// Whether a path from the workspace is one of our own directories there.
pub fn is_ours(path: &[u8]) -> bool {
    [STAGING, ASIDE].iter().any(|prefix| path.starts_with(prefix.as_bytes()))
}

/// Removes what a killed ivk had received. Each name holds its owner's pid.
pub fn remove_abandoned(workspace: &Path) {
    for entry in std::fs::read_dir(workspace).into_iter().flatten().flatten() {
        let name = entry.file_name();
        let pid =
            name.to_str().and_then(|it| it.strip_prefix(STAGING)?.split_once('-')?.0.parse().ok());
        if pid.is_some_and(|pid| pid > 0 && signal::probe(pid).is_err()) {
            let _ = std::fs::remove_dir_all(entry.path());
        }
    }
}

/// Holds the files that have arrived, each under a number.
pub struct Staging {
    handle: Handle,
    _directory: Temporary,
}

impl Staging {
    pub fn new(workspace: &Path) -> io::Result<Self> {
        let directory =
            Temporary::directory_in(workspace, &format!("{STAGING}{}-", std::process::id()))?;
        Ok(Self {
            handle: Place::of(directory.path()).open_directory(Follow::No)?,
            _directory: directory,
        })
    }

    pub fn place(&self, index: usize) -> Place<'_> {
        Place::new(Some(self.handle.as_handle()), index.to_string().into_bytes())
    }
}

pub struct Arrival<'a> {
    copy: &'a mut WorkspaceCopy,
    staging: Option<Staging>,
    since: Time,
    /// Made for the first file that needs it.
    aside: Option<String>,
    /// A line for each path that was left as it is.
    problems: Vec<String>,
    /// Where the old versions of ignored files have gone.
    kept: Vec<PathBuf>,
}

impl<'a> Arrival<'a> {
    pub fn new(copy: &'a mut WorkspaceCopy, staging: Option<Staging>, since: Time) -> Self {
        Self { copy, staging, since, aside: None, problems: Vec::new(), kept: Vec::new() }
    }

    /// `removed` has each path before its directory, and `changed` after.
    pub fn apply(mut self, removed: &[Vec<u8>], changed: &[Entry]) -> Result<()> {
        let _turn = lock(&ARRIVING);
        for path in removed {
            if let Err(error) = self.remove(path) {
                self.note_problem(path, &error);
            }
            self.copy.manifest.files.remove(path);
        }
        let repositories = self.own_repositories(changed);
        for (index, entry) in changed.iter().enumerate().filter(|(_, it)| it.form != Form::Gone) {
            let placed = match repositories.iter().any(|it| fs::is_within(&entry.path, it)) {
                true => Err(io::Error::other("the repository was not copied, and is left alone")),
                false => self.place(index, entry),
            };
            match placed {
                Ok(ours) => {
                    let known = Known { form: entry.form, ours, theirs: entry.stamp };
                    self.copy.manifest.files.insert(entry.path.clone(), known);
                }
                Err(error) => self.set_aside(index, entry, &error),
            }
        }
        self.conclude()
    }

    fn root(&self) -> HandleRef<'_> {
        self.copy.root.as_handle()
    }

    /// Each `.git` that the project has, in a directory that the container got without it.
    fn own_repositories(&self, changed: &[Entry]) -> Vec<Vec<u8>> {
        let manifest = &self.copy.manifest;
        let is_own = |path: &&Vec<u8>| {
            let above = trim_slashes(parent(path));
            fs::base_name(path).eq_ignore_ascii_case(b".git")
                && !manifest.shares(path)
                && (above.is_empty() || manifest.shares(above))
                && Place::pinned(Some(self.root()), path)
                    .and_then(|it| it.status(Follow::No))
                    .is_ok()
        };
        changed.iter().map(|entry| &entry.path).filter(is_own).cloned().collect()
    }

    /// A directory stays if it holds what the container never had.
    fn remove(&self, path: &[u8]) -> io::Result<()> {
        let Some(place) = if_present(Place::pinned(Some(self.root()), path))? else {
            return Ok(());
        };
        let Some(status) = if_present(place.status(Follow::No))? else { return Ok(()) };
        match status.is_directory() {
            _ if self.has_changed(path, Some(&status)) => {
                Err(io::Error::other("it changed here, and was removed in the container"))
            }
            true => place.remove_directory().or_else(|error| match error.kind() {
                io::ErrorKind::DirectoryNotEmpty => Ok(()),
                _ => Err(error),
            }),
            false => place.remove_file(),
        }
    }

    fn has_changed(&self, path: &[u8], status: Option<&Status>) -> bool {
        match self.copy.manifest.files.get(path) {
            Some(known) => status.map(stamp) != Some(known.ours),
            None => status.is_some_and(|status| status.changed >= self.since),
        }
    }

    /// Gives the stamp that the project's file then has.
    fn place(&mut self, index: usize, entry: &Entry) -> io::Result<u64> {
        let path = &entry.path[..];
        let place = make_way(self.copy.root.as_handle(), path)?;
        let found = if_present(place.status(Follow::No))?;
        let has_changed = self.has_changed(path, found.as_ref());
        let is_shared = self.copy.manifest.shares(path);
        let staged = self.staging.as_ref().filter(|_| entry.form != Form::Directory);
        match (staged.map(|staging| staging.place(index)), found) {
            (None, Some(found)) if found.is_directory() => {
                if is_shared && !has_changed {
                    place.set_mode(entry.directory_mode())?;
                }
            }
            (None, Some(_)) if has_changed || !is_shared => return Err(in_the_way(has_changed)),
            (None, _) => {
                found.map(|_| place.remove_file()).transpose()?;
                place.make_directory(0o700, &Umask::default())?;
                place.set_mode(entry.directory_mode())?;
            }
            (Some(staged), Some(found)) if has_changed && are_alike(&staged, &place, &found)? => {}
            (Some(_), _) if has_changed => return Err(io::Error::other(BOTH_SIDES)),
            (Some(staged), Some(found)) if found.is_directory() => {
                place.remove_directory().map_err(|_| in_the_way(false))?;
                staged.rename(&place)?;
            }
            (Some(staged), found) => {
                if let Some(found) = found.filter(|_| !is_shared)
                    && !are_alike(&staged, &place, &found).unwrap_or(false)
                {
                    self.kept.extend(self.keep_old_version(path, &place, &found)?);
                }
                staged.rename(&place)?;
            }
        }
        Ok(stamp(&place.status(Follow::No)?))
    }

    /// The script never saw this file, so `echo >>.env` has made one of a single line. What lies in
    /// an ignored directory, or is large, is taken for the product of a build.
    fn keep_old_version(
        &self,
        path: &[u8],
        place: &Place,
        found: &Status,
    ) -> io::Result<Option<PathBuf>> {
        let directory = trim_slashes(parent(path));
        let workspace = self.copy.context.invowkfile.workspace();
        let is_ignored = || {
            crate::gitignore::GitIgnore::new(workspace)
                .ignores(&workspace.join(OsStr::from_bytes(directory)), true)
        };
        let Some(state) = &self.copy.state else { return Ok(None) };
        if !found.is_file() || found.size > MAX_KEPT || !directory.is_empty() && is_ignored() {
            return Ok(None);
        }
        let shelf = state.join("replaced");
        fs::create_private_directories(&shelf)?;
        if self.kept.is_empty() {
            remove_expired(&shelf);
        }
        let content = sys::read_within(place.open(Flags::RDONLY, Follow::No)?, MAX_KEPT)?;
        let name = String::from_utf8_lossy(fs::base_name(path));
        let name: String = name.chars().take(50).collect();
        let kept = shelf.join(format!("{}-{name}", &sha256_hex(&[&content])[..12]));
        std::fs::write(&kept, content).map(|()| Some(kept))
    }

    /// The project's version is then the one that the container gets next.
    fn set_aside(&mut self, index: usize, entry: &Entry, why: &io::Error) {
        self.note_problem(&entry.path, why);
        if entry.form != Form::Directory
            && let Err(error) = self.move_aside(index, entry)
        {
            let why = format!("the container's version cannot be kept: {}", sys::describe(&error));
            return self.note_problem(&entry.path, &io::Error::other(why));
        }
        self.copy.manifest.overrule(entry.path.clone(), entry.form);
    }

    fn move_aside(&mut self, index: usize, entry: &Entry) -> io::Result<()> {
        let name = format!("{ASIDE}{}", random_hex::<4>()?);
        let path = [self.aside.get_or_insert(name).as_bytes(), b"/", &entry.path].concat();
        let place = make_way(self.root(), &path)?;
        self.staging.as_ref().map_or(Ok(()), |staging| staging.place(index).rename(&place))
    }

    fn note_problem(&mut self, path: &[u8], why: &io::Error) {
        self.problems.push(crate::agent::files::at(path, why).to_string());
    }

    fn conclude(self) -> Result<()> {
        if let Some(first) = self.kept.first() {
            let (what, place) = match self.kept.len() {
                1 => ("a file that git ignores; its old version is".into(), &**first),
                count => (
                    format!("{count} files that git ignores; their old versions are in"),
                    first.parent().unwrap_or(first),
                ),
            };
            self.copy
                .context
                .io
                .note(&format!("note: the script replaced {what} {}\n", place.display()));
        }
        if self.problems.is_empty() {
            return Ok(());
        }
        let mut message = "not all of the container's changes could be made here:".to_owned();
        message.extend(self.problems.iter().take(MOST_NAMED).map(|line| format!("\n  {line}")));
        if self.problems.len() > MOST_NAMED {
            message += &format!("\n  and {} more", self.problems.len() - MOST_NAMED);
        }
        let workspace = self.copy.context.invowkfile.workspace();
        Err(Error::new(message).hint(match &self.aside {
            Some(name) => format!(
                "yours are in place, and the container's are in {}",
                workspace.join(name).display()
            ),
            None => "yours are in place".into(),
        }))
    }
}

fn in_the_way(has_changed: bool) -> io::Error {
    io::Error::other(if has_changed {
        BOTH_SIDES
    } else {
        "something that was not copied is in its way"
    })
}

/// The place, with any directory that it lacks made.
fn make_way(root: HandleRef, path: &[u8]) -> io::Result<Place<'static>> {
    match Place::pinned(Some(root), path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound && !parent(path).is_empty() => {
            make_way(root, trim_slashes(parent(path)))?.make_directory(0o777, &Umask::default())?;
            Place::pinned(Some(root), path)?.to_owned()
        }
        place => place?.to_owned(),
    }
}

/// Whether both sides have made the same change.
fn are_alike(staged: &Place, ours: &Place, found: &Status) -> io::Result<bool> {
    let theirs = staged.status(Follow::No)?;
    if (theirs.kind, theirs.size) != (found.kind, found.size) {
        return Ok(false);
    }
    if found.is_symlink() {
        return Ok(staged.read_link()? == ours.read_link()?);
    }
    let open = |place: &Place| place.open(Flags::RDONLY, Follow::No).map(BufReader::new);
    let mut one = open(staged)?;
    let mut other = open(ours)?;
    loop {
        let left = one.fill_buf()?;
        let right = other.fill_buf()?;
        let count = left.len().min(right.len());
        if count == 0 || left[..count] != right[..count] {
            return Ok(left.is_empty()
                && right.is_empty()
                && (theirs.mode ^ found.mode) & 0o100 == 0);
        }
        one.consume(count);
        other.consume(count);
    }
}

fn remove_expired(shelf: &Path) {
    for entry in std::fs::read_dir(shelf).into_iter().flatten().flatten() {
        let age = || entry.metadata().ok()?.modified().ok()?.elapsed().ok();
        if age().is_some_and(|age| age > KEPT_FOR) {
            let _ = std::fs::remove_file(entry.path());
        }
    }
}
