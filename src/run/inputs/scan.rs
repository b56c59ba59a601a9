//! Finds the files that globs cover, and notes all that it looked at on the way.

use super::globs::{Glob, Globs, Tree};
use super::segment::Positions;
use super::stamp::Moment;
use crate::runtime::Cancel;
use crate::sys::fs::{self, Entry, Follow, Kind, Place, Status};
use crate::sys::handle::{AsHandle, Handle};
use crate::sys::{dirs, lock};
use std::collections::hash_map::Entry as Slot;
use std::collections::{HashMap, VecDeque};
use std::io;
use std::sync::{Arc, Mutex};
use std::time::Instant;

/// A smaller directory is read again sooner than it is looked up.
const WORTH_REMEMBERING: usize = 256;

/// When to give up on a scan, or on reading files.
#[derive(Default, Clone)]
pub struct Stop {
    pub cancel: Cancel,
    pub deadline: Option<Instant>,
}

impl Stop {
    pub fn check(&self) -> io::Result<()> {
        if self.cancel.is_cancelled() {
            return Err(io::ErrorKind::Interrupted.into());
        }
        if self.is_late() { Err(io::ErrorKind::TimedOut.into()) } else { Ok(()) }
    }

    pub fn is_late(&self) -> bool {
        self.deadline.is_some_and(|deadline| deadline <= Instant::now())
    }
}

/// A path whose status a scan asked for.
pub struct Look {
    pub path: Vec<u8>,
    /// Of a link's target, or of the link itself where that is missing.
    pub status: Option<Status>,
    /// For a link, where it points. Empty for anything else.
    pub link: Vec<u8>,
    /// For a directory that was entered under another name, that name.
    pub same_as: Option<Vec<u8>>,
    pub is_covered: bool,
    /// A glob spelled the path out, so it came from no listing.
    pub is_named: bool,
    pub is_listed: bool,
}

impl Look {
    /// Covered, and more than a directory that only holds things.
    pub fn is_file(&self) -> bool {
        let is_directory = self.status.is_some_and(|status| status.is_directory());
        self.same_as.is_some() || self.is_covered && (!is_directory || !self.link.is_empty())
    }
}

pub struct Scan {
    pub looks: Vec<Look>,
    /// The globs that cover nothing.
    pub unmatched: Vec<String>,
    /// The first thing that could not be read. The scan goes on without it.
    pub error: Option<io::Error>,
    /// Whether the same statuses would mean the same result. Not all directories show a change.
    pub is_repeatable: bool,
    /// Whether its caller had it leave anything out.
    pub has_skipped: bool,
    pub started: Moment,
}

type Listing = Arc<Vec<Entry>>;

/// Says of a path, and whether that is a directory, that a scan is to leave it out.
pub type Skip<'a> = &'a mut dyn FnMut(&[u8], bool) -> bool;

/// Remembers large directories, from which many commands may each pick a few files.
#[derive(Default)]
pub struct Scanner {
    listings: Mutex<HashMap<Vec<u8>, (Status, Listing)>>,
    /// Those that exist, once they have been looked for.
    own_directories: Mutex<Option<Vec<(u64, u64)>>>,
}

impl Scanner {
    /// Call whenever a command has run: on some file systems, times show no change.
    pub fn forget(&self) {
        lock(&self.listings).clear();
        *lock(&self.own_directories) = None;
    }

    /// Links are followed.
    pub fn scan(&self, globs: &Globs, stop: &Stop, skip: Skip<'_>) -> Scan {
        self.walk(globs, stop, skip, Follow::Yes)
    }

    /// A link that the globs cover is found as itself. One on the way to a match is followed.
    pub fn scan_keeping_links(&self, globs: &Globs, stop: &Stop) -> Scan {
        self.walk(globs, stop, &mut |_, _| false, Follow::No)
    }

    fn walk(&self, globs: &Globs, stop: &Stop, skip: Skip<'_>, covered_links: Follow) -> Scan {
        let mut scan = Scan {
            looks: Vec::new(),
            unmatched: Vec::new(),
            error: None,
            is_repeatable: true,
            has_skipped: false,
            started: Moment::now(),
        };
        for glob in &globs.included {
            let mut has_matched = false;
            for tree in &glob.trees {
                let mut walk = Walk {
                    scanner: self,
                    globs,
                    glob,
                    tree,
                    skip,
                    covered_links,
                    scan: &mut scan,
                    ahead: VecDeque::new(),
                    entered: HashMap::new(),
                    has_matched: false,
                };
                walk.run(stop);
                has_matched |= walk.has_matched;
            }
            if !has_matched {
                scan.unmatched.push(glob.text.clone());
            }
        }
        scan
    }

    /// ivk's records and its cache may lie inside a project, and change with every run.
    fn is_own(&self, directory: &Status) -> bool {
        let find = || {
            let named = std::env::var_os("IVK_CACHE_DIR").map(Into::into);
            let paths = [dirs::cache().map(|cache| cache.join("ivk")), named];
            let status = |path: std::path::PathBuf| {
                Place::absolute(super::bytes(&path)).status(Follow::Yes).ok()
            };
            paths.into_iter().flatten().filter_map(status).map(|it| it.identity()).collect()
        };
        lock(&self.own_directories).get_or_insert_with(find).contains(&directory.identity())
    }

    fn list(&self, path: &[u8], status: Status, directory: &Handle) -> io::Result<Listing> {
        if let Some((then, listing)) = lock(&self.listings).get(path)
            && (then.identity(), then.changed) == (status.identity(), status.changed)
        {
            return Ok(Arc::clone(listing));
        }
        let is_settled = Moment::now().finds_settled(&status);
        let mut entries = fs::entries(directory.as_handle())?;
        entries.sort_unstable_by(|one, other| one.name.cmp(&other.name));
        let listing = Arc::new(entries);
        if is_settled && listing.len() >= WORTH_REMEMBERING {
            lock(&self.listings).insert(path.into(), (status, Arc::clone(&listing)));
        }
        Ok(listing)
    }
}

/// A real directory, with how far the glob and its exclusions have come on the way there.
type Visit = ((u64, u64), Vec<Positions>);

struct Walk<'a> {
    scanner: &'a Scanner,
    globs: &'a Globs,
    glob: &'a Glob,
    tree: &'a Tree,
    skip: Skip<'a>,
    covered_links: Follow,
    scan: &'a mut Scan,
    /// Directories to enter, by their index in the looks. Links wait at the back, so that a
    /// directory is entered under its own name if it can be.
    ahead: VecDeque<(usize, Vec<Positions>)>,
    entered: HashMap<Visit, usize>,
    has_matched: bool,
}

impl Walk<'_> {
    fn run(&mut self, stop: &Stop) {
        let base = &self.tree.base;
        let visited = self.visit(&Place::absolute(base), base.clone(), None, &self.tree.start());
        self.keep_error(visited);
        while let Some((index, positions)) = self.ahead.pop_front() {
            if let Err(error) = stop.check() {
                self.scan.error = Some(error);
                return;
            }
            let entered = self.enter(index, &positions);
            self.keep_error(entered);
        }
    }

    fn keep_error(&mut self, result: io::Result<()>) {
        self.scan.error = self.scan.error.take().or(result.err());
    }

    fn enter(&mut self, index: usize, positions: &[Positions]) -> io::Result<()> {
        let Look { path, status: Some(status), is_named, .. } = &self.scan.looks[index] else {
            return Ok(());
        };
        let path = path.clone();
        let status = *status;
        let prefix = if *is_named { self.tree.name_prefix() } else { b"" };
        let state = [positions, &self.globs.exclusions_at(self.glob, &path)].concat();
        match self.entered.entry((status.identity(), state)) {
            Slot::Vacant(slot) => slot.insert(index),
            Slot::Occupied(first) => {
                let first = &self.scan.looks[*first.get()].path;
                self.scan.looks[index].same_as = Some(first[self.tree.base.len()..].into());
                return Ok(());
            }
        };
        self.scan.looks[index].is_listed = true;
        let directory = Place::absolute(&path).open_directory(Follow::Yes)?;
        self.scan.is_repeatable &= fs::dates_its_directories(&directory);
        let listing = self.scanner.list(&path, status, &directory)?;
        let first = listing.partition_point(|entry| entry.name.as_slice() < prefix);
        let mut next = Vec::new();
        for entry in listing[first..].iter().take_while(|entry| entry.name.starts_with(prefix)) {
            positions.clone_into(&mut next);
            self.tree.step(&mut next, &entry.name);
            let may_lead_on = entry.kind != Kind::RegularFile && next.iter().any(|&at| at != 0);
            if may_lead_on || self.tree.has_matched(&next) {
                let place = Place::new(Some(directory.as_handle()), &entry.name[..]);
                let path = fs::join(&path, &entry.name);
                let visited = self.visit(&place, path, Some(entry.kind), &next);
                self.keep_error(visited);
            }
        }
        Ok(())
    }

    /// `kind` is what a listing said.
    fn visit(
        &mut self,
        place: &Place<'_>,
        path: Vec<u8>,
        kind: Option<Kind>,
        positions: &[Positions],
    ) -> io::Result<()> {
        if self.globs.excludes(self.glob, &path) {
            return Ok(());
        }
        let mut status = status_of(place)?;
        let may_be_link =
            status.is_some() && matches!(kind, None | Some(Kind::Symlink | Kind::Unknown));
        let link = if may_be_link { place.read_link().unwrap_or_default() } else { Vec::new() };
        let is_covered = status.is_some() && self.tree.has_matched(positions);
        if is_covered && !link.is_empty() && self.covered_links == Follow::No {
            status = Some(place.status(Follow::No)?);
        }
        let directory = status.filter(Status::is_directory);
        self.has_matched |= is_covered;
        if kind.is_some() && directory.is_some_and(|status| self.scanner.is_own(&status)) {
            return Ok(());
        }
        if (self.skip)(&path, directory.is_some() && link.is_empty()) {
            self.scan.has_skipped = true;
            return Ok(());
        }
        let index = self.scan.looks.len();
        match directory {
            Some(_) if link.is_empty() => self.ahead.push_front((index, positions.into())),
            Some(_) => self.ahead.push_back((index, positions.into())),
            None => {}
        }
        let is_named = kind.is_none();
        let look =
            Look { path, status, link, same_as: None, is_covered, is_named, is_listed: false };
        self.scan.looks.push(look);
        Ok(())
    }
}

pub fn status_of(place: &Place<'_>) -> io::Result<Option<Status>> {
    match place.status(Follow::Yes).or_else(|_| place.status(Follow::No)) {
        Err(error)
            if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) =>
        {
            Ok(None)
        }
        status => status.map(Some),
    }
}
