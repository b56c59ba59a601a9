//! Asks the system to report on all that a scan depended on. A report is only a reason to look.

use super::scope::Scope;
use crate::error::{Context, Result};
use crate::gitignore::GitIgnore;
use crate::run::inputs::{Look, status_of};
use crate::sys::fs::{self, Follow, Place};
use crate::sys::handle::{AsHandle, HandleRef};
use crate::sys::notify::{Event, Notifier, WatchId};
use std::collections::{HashMap, HashSet};
use std::io;

/// A file with a second name can change without its directory's knowing, so it gets a watch of its
/// own. Package managers make such files by the ten thousand, and watches are scarce.
const MOST_HARD_LINKS: usize = 1024;

pub struct Subscriptions {
    notifier: Notifier,
    interests: HashMap<WatchId, Interest>,
    /// Every directory and link that the last scan met.
    branches: HashSet<Vec<u8>>,
    git: Vec<GitIgnore>,
}

#[derive(Default, PartialEq)]
struct Interest {
    /// The paths under which a scan listed this directory.
    listed_as: HashSet<Vec<u8>>,
    /// Its entries on the way to something watched, each with the watched path that it ends at.
    names: HashMap<Vec<u8>, Option<Vec<u8>>>,
    /// The path of the file, if it is one.
    file: Option<Vec<u8>>,
}

impl Subscriptions {
    pub fn new() -> Result<Self> {
        let notifier = Notifier::new().context(|| "cannot watch for changes")?;
        Ok(Self { notifier, interests: HashMap::new(), branches: HashSet::new(), git: Vec::new() })
    }

    pub fn handle(&self) -> HandleRef<'_> {
        self.notifier.as_handle()
    }

    /// Says whether anything is new. It may then have changed unheard since the scan saw it.
    pub fn renew(&mut self, scope: &Scope, looks: &[Look]) -> Result<bool> {
        let mut renewal =
            Renewal { notifier: &self.notifier, interests: HashMap::new(), ids: HashMap::new() };
        let mut hard_links = 0;
        self.branches.clear();
        for look in looks {
            if look.is_listed
                && let Some(interest) = renewal.interest(&look.path)?
            {
                interest.listed_as.insert(look.path.clone());
            }
            if look.is_named || !look.link.is_empty() {
                renewal.follow(&look.path)?;
            }
            let Some(status) = look.status else { continue };
            if status.is_directory() || !look.link.is_empty() {
                self.branches.insert(look.path.clone());
            } else if status.links > 1 && hard_links < MOST_HARD_LINKS {
                hard_links += 1;
                if let Ok(Some(interest)) = renewal.interest(&look.path) {
                    interest.file = Some(look.path.clone());
                }
            }
        }
        let interests = renewal.interests;
        for &watch in self.interests.keys().filter(|watch| !interests.contains_key(watch)) {
            self.notifier.forget(watch);
        }
        let has_new = interests.iter().any(|(watch, now)| self.interests.get(watch) != Some(now));
        self.interests = interests;
        self.git = scope.git_rules();
        Ok(has_new)
    }

    /// Reads what has happened, and says whether any of it may matter. `is_expected` says of a
    /// file that a running command may write it.
    pub fn read(&mut self, scope: &Scope, is_expected: impl Fn(&[u8]) -> bool) -> Result<bool> {
        let mut matters = false;
        for event in self.notifier.events().context(|| "cannot read the changes")? {
            matters = matters
                || match event {
                    Event::Lost => true,
                    Event::Change { watch, name, is_write } => {
                        self.matters(scope, watch, &name, is_write, &is_expected)
                    }
                };
        }
        Ok(matters)
    }

    fn matters(
        &mut self,
        scope: &Scope,
        watch: WatchId,
        name: &[u8],
        is_write: bool,
        is_expected: impl Fn(&[u8]) -> bool,
    ) -> bool {
        let Some(interest) = self.interests.get(&watch) else { return false };
        if name.is_empty() {
            return interest.file.as_ref().is_some_and(|path| !is_expected(path));
        }
        match interest.names.get(name) {
            Some(Some(path)) if is_write && is_expected(path) => {}
            Some(_) => return true,
            None => {}
        }
        interest.listed_as.iter().any(|directory| {
            let path = fs::join(directory, name);
            let status = || status_of(&Place::absolute(&path)).ok().flatten();
            if scope.may_find(&path, false, &mut self.git) && !is_expected(&path) {
                return !status().is_some_and(|status| scope.is_own_output(&status));
            }
            !is_write
                && scope.may_find(&path, true, &mut self.git)
                && (self.branches.contains(&path)
                    || status().is_some_and(|status| status.is_directory() || status.is_symlink()))
        })
    }
}

struct Renewal<'a> {
    notifier: &'a Notifier,
    interests: HashMap<WatchId, Interest>,
    ids: HashMap<Vec<u8>, Option<WatchId>>,
}

impl Renewal<'_> {
    /// `None` for what is gone again, or is not ours to read.
    fn interest(&mut self, path: &[u8]) -> Result<Option<&mut Interest>> {
        if !self.ids.contains_key(path) {
            let id = match self.notifier.watch(path) {
                Err(error) if error.kind() != io::ErrorKind::QuotaExceeded => None,
                id => {
                    Some(id.context(|| format!("cannot watch {}", String::from_utf8_lossy(path)))?)
                }
            };
            self.ids.insert(path.into(), id);
        }
        Ok(self.ids[path].map(|id| self.interests.entry(id).or_default()))
    }

    /// Watches each name that the system looks up on its way to `path`, through every link.
    fn follow(&mut self, path: &[u8]) -> Result<()> {
        let mut lookups = Vec::new();
        fs::resolve_telling(b"/", path, Follow::Yes, |each| lookups.push(each.to_vec()));
        for (position, lookup) in lookups.iter().enumerate() {
            let end = (position + 1 == lookups.len()).then(|| path.to_vec());
            if let Some(interest) = self.interest(fs::trim_slashes(fs::parent(lookup)))? {
                interest.names.entry(fs::base_name(lookup).into()).or_insert(end);
            }
        }
        Ok(())
    }
}
