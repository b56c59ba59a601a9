//! Puts the files that have come from a container into their places, and loses no version of any.
//!
//! No link is followed on the way to a place. What cannot take its place, since the project's file
//! has changed too or for any other reason, is set aside in a directory that the error names.

mod modes;
mod unsent;

use super::WorkspaceCopy;
use super::manifest::Known;
use super::products::{Holds, Products, ToolDirectories, in_workspace};
use super::replaced::Replaced;
use super::staging::{self, Staging};
use super::text::ModeChange;
use super::withheld::Withheld;
use crate::agent::files::{self, Entry, Form, if_present, stamp};
use crate::agent::reopened::Reopened;
use crate::error::{Error, Result};
use crate::gitignore::GitIgnore;
use crate::shell::outline::Command;
use crate::sys::fs::{
    self, Errno, Flags, Follow, Place, Status, Time, Umask, parent, trim_slashes,
};
use crate::sys::handle::{AsHandle, HandleRef};
use crate::sys::{self, lock};
use std::collections::HashMap;
use std::io::{self, BufRead, BufReader};
use std::sync::Mutex;

const MOST_NAMED: usize = 10;
const BOTH_SIDES: &str = "it changed both here and in the container";
const CHANGED_AND_REMOVED: &str = "it changed here, and was removed in the container";
const OWN_REPOSITORY: &str = "the repository was not copied, and is left alone";
const NO_LINK: &str = "it is a link, and to make one Windows needs Developer Mode";
const NO_FIFO: &str = "it is a FIFO, which Windows has not";
const NO_DEVICE: &str = "it is a device, and none is made for a container";
const UNSEEN: &str = "git ignores it, so the script wrote it without having got yours";

/// So that of two commands that write one file, the second sees the first's.
static ARRIVING: Mutex<()> = Mutex::new(());

pub struct Arrival<'a> {
    copy: &'a mut WorkspaceCopy,
    staging: Option<Staging>,
    since: Time,
    /// The one that has just ended, if these are its changes.
    script: Option<&'a [Command]>,
    /// The files that its text appends to.
    appended: Vec<&'a str>,
    mode_changes: &'a [ModeChange],
    /// Made for the first file that needs it.
    aside: Option<String>,
    /// A line for each path that was left as it is.
    problems: Vec<String>,
    /// Whether one of them is `UNSEEN`.
    has_unseen: bool,
    /// Whether one of them is a removal that may have been meant.
    has_doubts: bool,
    /// The first time of change seen of each file with several names. Taking one away changes it.
    linked: HashMap<(u64, u64), Time>,
    git: GitIgnore,
    tools: ToolDirectories,
    replaced: Option<Replaced>,
    reopened: Reopened,
}

impl<'a> Arrival<'a> {
    pub fn new(
        copy: &'a mut WorkspaceCopy,
        staging: Option<Staging>,
        since: Time,
        script: Option<&'a [Command]>,
    ) -> Self {
        Self {
            git: GitIgnore::new(copy.context.invowkfile.workspace()),
            tools: ToolDirectories::new(copy.context.invowkfile.workspace()),
            copy,
            staging,
            since,
            script,
            appended: script.into_iter().flatten().flat_map(Command::appended).collect(),
            mode_changes: &[],
            aside: None,
            problems: Vec::new(),
            has_unseen: false,
            has_doubts: false,
            linked: HashMap::new(),
            replaced: None,
            reopened: Reopened::default(),
        }
    }

    /// `removed` has each path before its directory, and `changed` after.
    pub fn apply(
        mut self,
        withheld: &'a Withheld,
        removed: &[Vec<u8>],
        changed: &[Entry],
    ) -> Result<()> {
        self.mode_changes = &withheld.mode_changes;
        let _turn = lock(&ARRIVING);
        let missed = self.missed_directory(withheld, removed);
        match &missed {
            Some(path) => self.note_doubt(path, "none of the script's removals is made here, since it may have failed to enter this"),
            None => self.remove_unsent(withheld),
        }
        for path in removed {
            self.open_way_to(path);
            if missed.is_none()
                && let Err(error) = self.remove(path)
            {
                self.note_problem(path, &error);
            }
            self.copy.manifest.files.remove(path);
        }
        let repositories = self.own_repositories(changed);
        // A tag that comes with these files says nothing of those that are here.
        for entry in changed.iter().filter(|it| is_storable(it)) {
            self.tools.around(trim_slashes(parent(&entry.path)));
        }
        let mut arrived = Vec::with_capacity(changed.len());
        for (index, entry) in changed.iter().enumerate().filter(|(_, it)| it.form != Form::Gone) {
            let placed = match repositories.iter().any(|it| fs::is_within(&entry.path, it)) {
                true => Err(io::Error::other(OWN_REPOSITORY)),
                false => self.place(index, entry),
            };
            match placed {
                Ok(ours) => {
                    let known = Known { form: entry.form, ours, theirs: entry.stamp };
                    self.copy.manifest.files.insert(entry.path.clone(), known);
                    arrived.push((entry, ours));
                }
                Err(error) => self.set_aside(index, entry, &error),
            }
        }
        self.staging = None;
        let WorkspaceCopy { context, state, interrupt, root, .. } = &*self.copy;
        if let Some(state) = state {
            let workspace = context.invowkfile.workspace();
            // Without the record, the next run finds conflicts, and loses nothing.
            let _ = Products::add(workspace, state, &mut self.git, arrived, &|| interrupt.check());
        }
        if let Err(error) = self.reopened.close(root.as_handle()) {
            self.problems.push(error.to_string());
        }
        self.conclude()
    }

    fn root(&self) -> HandleRef<'_> {
        self.copy.root.as_handle()
    }

    /// Each `.git` that the project has, in a directory that the container got without it.
    fn own_repositories(&self, changed: &[Entry]) -> Vec<Vec<u8>> {
        let is_own = |path: &&Vec<u8>| {
            self.is_projects_repository(path)
                && !self.copy.manifest.shares(path)
                && files::status(self.root(), path).is_some()
        };
        changed
            .iter()
            .filter(|it| is_storable(it))
            .map(|entry| &entry.path)
            .filter(is_own)
            .cloned()
            .collect()
    }

    /// A clone that a tool or the user has put in an ignored directory is part of that directory.
    fn is_projects_repository(&self, path: &[u8]) -> bool {
        let above = trim_slashes(parent(path));
        fs::base_name(path).eq_ignore_ascii_case(b".git")
            && (above.is_empty() || self.copy.manifest.shares(above))
    }

    fn remove(&mut self, path: &[u8]) -> io::Result<()> {
        let Some(place) =
            if_present(Place::pinned(Some(self.root()), path).and_then(|it| it.to_owned()))?
        else {
            return Ok(());
        };
        let Some(status) = if_present(place.status(Follow::No))? else { return Ok(()) };
        match status.is_directory() {
            _ if self.has_changed(path, Some(&status)) => {
                Err(io::Error::other(CHANGED_AND_REMOVED))
            }
            true => {
                place.remove_directory().map(|()| self.reopened.forget(path)).or_else(|error| {
                    match error.kind() {
                        // The run that removed it may still be going, and will see to the rest.
                        io::ErrorKind::DirectoryNotEmpty if self.script.is_none() => Ok(()),
                        io::ErrorKind::DirectoryNotEmpty => Err(io::Error::other(
                            "it was removed in the container, and holds more files here",
                        )),
                        _ => Err(error),
                    }
                })
            }
            false => place.remove_file(),
        }
    }

    fn has_changed(&mut self, path: &[u8], status: Option<&Status>) -> bool {
        match self.copy.manifest.files.get(path).copied() {
            Some(known) => {
                let status = status.map(|it| self.reopened.as_left(path, *it));
                status.map(|it| stamp(&self.as_first_seen(&it))) != Some(known.ours)
            }
            // A file keeps its times when its directory is moved here.
            None => status.is_some_and(|it| self.is_newer(it) || !self.is_ignored(path, it)),
        }
    }

    fn is_ignored(&mut self, path: &[u8], status: &Status) -> bool {
        let whole = in_workspace(self.copy.context.invowkfile.workspace(), path);
        self.git.ignores(&whole, status.is_directory())
    }

    fn is_newer(&mut self, status: &Status) -> bool {
        self.as_first_seen(status).changed >= self.since
    }

    fn as_first_seen(&mut self, status: &Status) -> Status {
        if status.is_file() && status.links > 1 {
            self.linked.entry(status.identity()).or_insert(status.changed);
        }
        Status {
            changed: *self.linked.get(&status.identity()).unwrap_or(&status.changed),
            ..*status
        }
    }

    /// Whether two like changes to this file are worth as much as one. Two commands that append the
    /// same line, or add one to a counter, make like changes that are not.
    fn may_count_once(&mut self, path: &[u8], found: &Status) -> bool {
        let name = String::from_utf8_lossy(fs::base_name(path));
        let is_lock_file = name.ends_with(".lock") || name.contains("-lock.") || name == "go.sum";
        let is_tools = is_lock_file || self.tools.around(trim_slashes(parent(path))).is_some();
        // Without a script, these are what an earlier run was still putting in place.
        self.script.is_none()
            || found.size == 0
            || found.is_symlink()
            || is_tools && !self.may_have_appended(path)
    }

    fn may_have_appended(&self, path: &[u8]) -> bool {
        let name = fs::base_name(path);
        self.appended.iter().any(|word| fs::base_name(word.as_bytes()) == name)
    }

    /// Puts this version of a file in the state directory.
    fn keep(&mut self, path: &[u8], is_removed: bool) -> io::Result<()> {
        let homeless = || io::Error::other("there is no state directory to keep yours in");
        let state = self.copy.state.as_ref().ok_or_else(homeless)?;
        let replaced = self.replaced.take().map_or_else(|| Replaced::new(state), Ok)?;
        self.replaced.insert(replaced).keep(self.copy.root.as_handle(), path, is_removed)
    }

    /// Gives the stamp that the project's file then has.
    fn place(&mut self, index: usize, entry: &Entry) -> io::Result<u64> {
        if let Some(stamp) = self.staging.as_mut().and_then(|it| it.follow_directory(index)) {
            if entry.form == Form::Directory {
                self.reopened.leave_with(&entry.path, entry.mode);
            }
            return Ok(stamp);
        }
        let path = &entry.path[..];
        if entry.form == Form::Device || cfg!(windows) && entry.form == Form::Fifo {
            return Err(io::Error::other(if entry.form == Form::Fifo {
                NO_FIFO
            } else {
                NO_DEVICE
            }));
        }
        if !is_storable(entry) {
            return Err(io::Error::other("this system has no file of that name"));
        }
        if cfg!(windows)
            && let (Form::Link, Some(staging)) = (entry.form, &self.staging)
            && !staging.place(index).status(Follow::No)?.is_symlink()
        {
            return Err(io::Error::other(NO_LINK));
        }
        self.open_way_to(path);
        let place = make_way(self.copy.root.as_handle(), path)?;
        let found = if_present(place.status(Follow::No))?;
        let has_changed = self.has_changed(path, found.as_ref());
        let is_shared = self.copy.manifest.shares(path);
        let staged = self.staging.as_ref().filter(|_| entry.form != Form::Directory);
        match (staged.map(|staging| staging.place(index).to_owned()).transpose()?, found) {
            (None, Some(found)) if found.is_directory() => {
                return self.join_directory(&place, entry, found, has_changed);
            }
            (None, Some(_)) if has_changed || !is_shared => return Err(in_the_way(has_changed)),
            (None, _) => {
                found.map(|_| place.remove_file()).transpose()?;
                if !self.staging.as_mut().is_some_and(|it| it.move_whole(index, &place)) {
                    staging::make_directory(&place, entry)?;
                }
                self.reopened.leave_with(path, entry.mode);
            }
            // Two are as good as one, and a process here may have ours open.
            (Some(_), Some(found))
                if entry.form == Form::Fifo && Form::of(&found) == Form::Fifo =>
            {
                place.set_mode(entry.mode)?;
            }
            (Some(staged), Some(found)) if has_changed && are_alike(&staged, &place, &found)? => {
                if !self.may_count_once(path, &found) {
                    return Err(io::Error::other(format!("{BOTH_SIDES}, in the same way")));
                }
            }
            (Some(_), _) if has_changed => {
                return Err(self.case_clash(path).unwrap_or_else(|| io::Error::other(BOTH_SIDES)));
            }
            (Some(staged), Some(found)) if found.is_directory() => {
                place.remove_directory().map_err(|_| in_the_way(false))?;
                self.reopened.forget(path);
                staged.rename(&place)?;
            }
            (Some(staged), found) => {
                let is_unseen = found.filter(|_| !is_shared).is_some_and(|found| {
                    found.size > 0 && (self.may_have_appended(path) || is_log(path))
                        || !are_alike(&staged, &place, &found).unwrap_or(false)
                });
                if is_unseen {
                    let holds =
                        self.tools.around(trim_slashes(parent(path))).map(|(_, holds)| holds);
                    match holds {
                        Some(Holds::Cache) => {}
                        Some(Holds::Packages) => self.keep(path, false)?,
                        None => {
                            let clash = self.case_clash(path);
                            self.has_unseen |= clash.is_none();
                            return Err(clash.unwrap_or_else(|| io::Error::other(UNSEEN)));
                        }
                    }
                }
                staged.rename(&place)?;
            }
        }
        Ok(stamp(&self.reopened.as_left(path, place.status(Follow::No)?)))
    }

    /// Where the file that is in the way has this name in another letter case.
    fn case_clash(&self, path: &[u8]) -> Option<io::Error> {
        let workspace = self.copy.context.invowkfile.workspace().as_os_str().as_encoded_bytes();
        let real = fs::IGNORES_CASE.then(|| fs::resolve(workspace, path, Follow::No).path)?;
        let name = Some(fs::base_name(&real)).filter(|name| *name != fs::base_name(path))?;
        let name = String::from_utf8_lossy(name);
        Some(io::Error::other(format!("its name differs from `{name}` only in letter case")))
    }

    /// The project's version is then the one that the container gets next.
    fn set_aside(&mut self, index: usize, entry: &Entry, why: &io::Error) {
        self.note_problem(&entry.path, why);
        if !matches!(entry.form, Form::Directory | Form::Device)
            && let Err(error) = self.move_aside(index, entry)
        {
            let why = format!("the container's version cannot be kept: {}", sys::describe(&error));
            return self.note_problem(&entry.path, &io::Error::other(why));
        }
        self.copy.manifest.overrule(entry.path.clone(), entry.form);
    }

    fn move_aside(&mut self, index: usize, entry: &Entry) -> io::Result<()> {
        let name = self.aside.get_or_insert(staging::name_for_conflicts()?);
        let path = [name.as_bytes(), b"/", &fs::storable(&entry.path)].concat();
        let place = make_way(self.root(), &path)?;
        self.staging.as_ref().map_or(Ok(()), |staging| staging.place(index).rename(&place))
    }

    fn note_problem(&mut self, path: &[u8], why: &io::Error) {
        let line = files::at(path, why).to_string();
        if !self.problems.iter().take(MOST_NAMED).any(|it| *it == line) {
            self.problems.push(line);
        }
    }

    fn conclude(self) -> Result<()> {
        if let Some(replaced) = &self.replaced {
            self.copy.context.io.note(&replaced.note());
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
        let mut hint = match &self.aside {
            Some(name) => format!(
                "yours are in place, and the container's are in {}",
                workspace.join(name).display()
            ),
            None => "yours are in place".into(),
        };
        if self.has_unseen {
            hint += "; to have an ignored file sent, list it under `sources` or `outputs`, \
                and to have it made anew, remove yours";
        }
        if self.has_doubts {
            hint += "; list what is ignored under `outputs` to have it sent, \
                or remove it with a plain `rm -rf` in the command's own script";
        }
        Err(Error::new(message).hint(hint))
    }
}

/// Windows would take `C:` for a drive, `a:b` for a stream and `nul` for a device.
fn is_storable(entry: &Entry) -> bool {
    fs::storable(&entry.path) == entry.path
}

/// Programs append to these, which no script's text shows.
fn is_log(path: &[u8]) -> bool {
    [".log", ".jsonl", ".ndjson", "history"].iter().any(|end| path.ends_with(end.as_bytes()))
}

fn in_the_way(has_changed: bool) -> io::Error {
    io::Error::other(if has_changed {
        BOTH_SIDES
    } else {
        "something that was not copied is in its way"
    })
}

/// The place, with any directory that it lacks made.
pub fn make_way(root: HandleRef, path: &[u8]) -> io::Result<Place<'static>> {
    match Place::pinned(Some(root), path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound && !parent(path).is_empty() => {
            make_way(root, trim_slashes(parent(path)))?.make_directory(0o777, &Umask::default())?;
            Place::pinned(Some(root), path)?.to_owned()
        }
        Err(error) if Errno::from_io_error(&error) == Some(Errno::LOOP) => {
            Err(io::Error::other("its way leads through a link, and none is followed"))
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
