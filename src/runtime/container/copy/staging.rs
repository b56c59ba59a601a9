//! Where files gather before they take their places, and what becomes of it if ivk is killed.

use crate::agent::files::{self, Entry, Form, at, stamp};
use crate::agent::small_files::{Fill, Outcome, SmallFile, SmallFiles};
use crate::sys::fs::{Follow, Place, Status, Umask, base_name, parent, trim_slashes};
use crate::sys::handle::{AsHandle, Handle};
use crate::sys::signal;
use crate::sys::temp::{Temporary, random_hex};
use std::collections::HashMap;
use std::io::{self, Write};
use std::path::Path;

/// Both lie in the workspace, so that a file takes its place by being renamed.
const STAGING: &str = ".ivk-incoming-";
const ASIDE: &str = ".ivk-conflicts-";

/// Once it is there, the project has begun to change, and a staged file may be the only copy.
const NAMES: &str = "names";

/// Receives a file's content.
pub type Content<'a> = dyn FnMut(&mut dyn Write) -> io::Result<()> + 'a;

/// Whether a path from the workspace is one of our own directories there.
pub fn is_ours(path: &[u8]) -> bool {
    [STAGING, ASIDE].iter().any(|prefix| path.starts_with(prefix.as_bytes()))
}

/// A new name for a directory of files that did not take their places.
pub fn name_for_conflicts() -> io::Result<String> {
    Ok(format!("{ASIDE}{}", random_hex::<4>()?))
}

/// Removes what a killed ivk had received, or sets it aside and fails if some of it is in place.
pub fn settle_abandoned(workspace: &Path) -> io::Result<()> {
    for entry in std::fs::read_dir(workspace).into_iter().flatten().flatten() {
        let name = entry.file_name();
        let pid =
            name.to_str().and_then(|it| it.strip_prefix(STAGING)?.split_once('-')?.0.parse().ok());
        if !pid.is_some_and(|pid| pid > 0 && signal::probe(pid).is_err()) {
            continue;
        }
        if !entry.path().join(NAMES).exists() {
            let _ = std::fs::remove_dir_all(entry.path());
            continue;
        }
        let aside = workspace.join(name_for_conflicts()?);
        if std::fs::rename(entry.path(), &aside).is_ok() {
            return Err(io::Error::other(format!(
                "an earlier run was killed while its files took their places; \
                 the rest are in {}, whose `{NAMES}` says where each belongs",
                aside.display()
            )));
        }
    }
    Ok(())
}

/// Holds the entries that have arrived, each under its index. What belongs in a new directory lies
/// in it, so that one renaming puts it all in place. Its name holds its owner's pid.
pub struct Staging {
    /// First, so that its threads have ended before the directory goes.
    small_files: SmallFiles,
    /// The first of theirs, with the file's index.
    failure: Option<(usize, io::Error)>,
    handle: Handle,
    directory: Temporary,
    staged: Vec<Staged>,
    /// The index of each new directory, by its path.
    directories: HashMap<Vec<u8>, usize>,
}

#[derive(Default)]
struct Staged {
    /// Empty if nothing was made.
    name: Vec<u8>,
    /// The index of the directory in which it lies.
    above: Option<usize>,
    /// Of one that lies in such a directory.
    stamp: u64,
    has_moved: bool,
}

impl Staging {
    pub fn new(workspace: &Path) -> io::Result<Self> {
        let directory =
            Temporary::directory_in(workspace, &format!("{STAGING}{}-", std::process::id()))?;
        let handle = Place::of(directory.path()).open_directory(Follow::No)?;
        Ok(Self {
            small_files: SmallFiles::new(make),
            failure: None,
            handle,
            directory,
            staged: Vec::new(),
            directories: HashMap::new(),
        })
    }

    /// Takes the next entry. `is_new` if the container did not get its path.
    pub fn add(&mut self, entry: &Entry, is_new: bool, content: &mut Content) -> io::Result<()> {
        let index = self.staged.len();
        self.staged.push(Staged::default());
        // On Windows a name may mean something else, and a link may have to be set aside.
        let may_nest = is_new && !cfg!(windows);
        let is_directory = entry.form == Form::Directory;
        if matches!(entry.form, Form::Gone | Form::Device) || is_directory && !may_nest {
            return Ok(());
        }
        let above = self.directories.get(trim_slashes(parent(&entry.path))).copied();
        if is_directory {
            self.directories.insert(entry.path.clone(), index);
        }
        let Some(above) = above.filter(|_| may_nest) else {
            return self.make_apart(index, entry, &mut |file| content(file));
        };
        let name = [&self.staged[above].name[..], b"/", base_name(&entry.path)].concat();
        self.staged[index] = Staged { name: name.clone(), above: Some(above), ..Staged::default() };
        if SmallFiles::takes(entry) {
            let mut bytes = Vec::new();
            content(&mut bytes)?;
            let entry = Entry { path: name, ..entry.clone() };
            let file = SmallFile { index, entry, content: Some(bytes) };
            let done = self.small_files.add(self.handle.as_handle(), file)?;
            self.note(done);
            return Ok(());
        }
        let mut has_begun = false;
        let made = make(&self.named(&name), entry, &mut |file| {
            has_begun = true;
            content(file)
        });
        match made {
            Err(_) if !has_begun => self.make_apart(index, entry, &mut |file| content(file)),
            made => made.map(|status| self.staged[index].stamp = stamp(&status)),
        }
    }

    /// Waits for the files that are still being made. `entries` are all that were added.
    pub fn finish(&mut self, entries: &[Entry]) -> io::Result<()> {
        let rest = self.small_files.finish(self.handle.as_handle())?;
        self.note(rest);
        self.failure.take().map_or(Ok(()), |(index, error)| Err(at(&entries[index].path, &error)))
    }

    fn note(&mut self, outcomes: Vec<Outcome>) {
        for (SmallFile { index, entry, content }, made) in outcomes {
            let settled = match (made, content) {
                (Err(_), Some(bytes)) => {
                    self.make_apart(index, &entry, &mut |to| to.write_all(&bytes))
                }
                (made, _) => made.map(|status| self.staged[index].stamp = stamp(&status)),
            };
            self.failure = self.failure.take().or(settled.err().map(|error| (index, error)));
        }
    }

    /// Also for a name that this file system refuses, as where it ignores letter case.
    fn make_apart(&mut self, index: usize, entry: &Entry, fill: &mut Fill) -> io::Result<()> {
        self.staged[index] = Staged { name: index.to_string().into(), ..Staged::default() };
        make(&self.place(index), entry, fill).map(drop)
    }

    pub fn place(&self, index: usize) -> Place<'_> {
        self.named(&self.staged[index].name)
    }

    fn named<'a>(&'a self, name: &'a [u8]) -> Place<'a> {
        Place::new(Some(self.handle.as_handle()), name)
    }

    /// Whether this directory has gone there, with all that lies in it.
    pub fn move_whole(&mut self, index: usize, to: &Place) -> bool {
        let has_moved = !self.staged[index].name.is_empty() && self.place(index).rename(to).is_ok();
        self.staged[index].has_moved = has_moved;
        has_moved
    }

    /// The stamp of an entry that has gone with its directory, which must have been asked about first.
    pub fn follow_directory(&mut self, index: usize) -> Option<u64> {
        let (above, stamp) = (self.staged[index].above?, self.staged[index].stamp);
        self.staged[index].has_moved = self.staged[above].has_moved;
        self.staged[index].has_moved.then_some(stamp)
    }

    /// All have arrived, and are about to take their places.
    pub fn name(&self, entries: &[Entry]) -> io::Result<()> {
        let is_outermost = |&(index, _): &(usize, _)| self.staged[index].above.is_none();
        let line = |(index, entry): (usize, &Entry)| {
            format!("{index} {}\n", String::from_utf8_lossy(&entry.path).escape_debug())
        };
        let text: String = entries.iter().enumerate().filter(is_outermost).map(line).collect();
        std::fs::write(self.directory.path().join(NAMES), text)
    }
}

/// Gives the status that it is to have in the end. Where Windows will not make a link or a FIFO, a
/// file takes its place, and is set aside later.
fn make(place: &Place, entry: &Entry, fill: &mut Fill) -> io::Result<Status> {
    if entry.form == Form::Directory {
        make_directory(place, entry)?;
        let status = place.status(Follow::No)?;
        let mode = if status.mode == entry.open_mode() { entry.mode } else { status.mode };
        return Ok(Status { mode, ..status });
    }
    match files::create(place, entry, fill) {
        Err(_) if cfg!(windows) && matches!(entry.form, Form::Link | Form::Fifo) => {
            let file = Entry { form: Form::File, ..entry.clone() };
            files::create(place, &file, |file| file.write_all(&entry.target))?
        }
        made => made?,
    }
    place.status(Follow::No)
}

pub fn make_directory(place: &Place, entry: &Entry) -> io::Result<()> {
    place.make_directory(0o700, &Umask::default())?;
    place.set_mode(entry.open_mode())
}
