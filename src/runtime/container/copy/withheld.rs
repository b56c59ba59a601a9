//! Which of the files that stayed here a script has removed, or may have meant to.
//!
//! A script that cannot see a file may take another way than it would here. So a file is removed
//! only where the script's text plainly asks for that, and the command is known to have run. All
//! else that points to a removal is a doubt, which fails the command and removes nothing.

use super::manifest::Manifest;
use super::products::ToolDirectories;
use super::search::Search;
use super::text::{ModeChange, Remover, Role};
use super::{glob, staging};
use crate::agent::files::{self, Choice};
use crate::agent::removal::Removal;
use crate::runtime::ExecutionContext;
use crate::shell::outline::Command;
use crate::sys::fs::{self, is_within, parent, trim_slashes};
use crate::sys::handle::HandleRef;
use std::collections::HashSet;
use std::io;

const LOOKED: &str = "the script looks for a file before it removes this";
const COPIED: &str = "the script reads or copies it and then removes it";
const UNCLEAR: &str = "the script may have been meant to remove it";
const TAKEN_AWAY: &str = "the script's `mv` or `rmdir` names it";
const NOT_FOUND: &str = "the script's `rm` or `find` found nothing there";

/// Paths from the workspace. The container may have had any of them, and some may not exist.
#[derive(Default)]
pub struct Withheld {
    /// Each with whether a directory goes too.
    pub removed: Vec<(Vec<u8>, bool)>,
    /// Each with why it is not removed.
    pub doubtful: Vec<(Vec<u8>, &'static str)>,
    /// One that the script may have failed to enter, so that it went on in the wrong place.
    pub missed_directory: Option<Vec<u8>>,
    pub mode_changes: Vec<ModeChange>,
}

impl Withheld {
    pub fn is_empty(&self) -> bool {
        self.removed.is_empty() && self.doubtful.is_empty()
    }

    fn add(&mut self, paths: Vec<Vec<u8>>, is_recursive: bool, doubt: Option<&'static str>) {
        for path in paths {
            match doubt {
                Some(why) => self.doubtful.push((path, why)),
                None => self.removed.push((path, is_recursive)),
            }
        }
    }
}

pub struct Evidence<'a> {
    pub context: &'a ExecutionContext,
    pub root: HandleRef<'a>,
    pub manifest: &'a Manifest,
    pub commands: &'a [Command],
    pub roles: &'a [Role],
    pub has_succeeded: bool,
    pub calls: &'a [Removal],
    /// Whether the container's `sh` has `rm` built in.
    pub has_own_rm: bool,
    /// Whether the container has this path now.
    pub is_there: &'a dyn Fn(&[u8]) -> bool,
}

impl Evidence<'_> {
    /// `missed` are those that the script was to use. It cannot have meant to remove them unused.
    pub fn weigh(&self, missed: &[Vec<u8>]) -> io::Result<Withheld> {
        let mut found = Withheld::default();
        let (mut has_looked, mut copied) = (false, missed.to_vec());
        let mut named: Vec<&Remover> = Vec::new();
        let mut has_strayed = false;
        for role in self.roles {
            // What the script has removed is as absent here as there.
            let is_new = |glob: &[u8]| !named.iter().any(|it| is_within(glob, &it.glob));
            match role {
                Role::Enters(path) if !(self.is_there)(path) => {
                    has_strayed = true;
                    if is_new(path) && self.is_unsent(path) {
                        has_looked = true;
                        found.missed_directory = Some(path.clone());
                    }
                }
                Role::LooksFor(glob) if is_new(glob) => {
                    has_looked |=
                        glob::expand(self.root, glob)?.iter().any(|it| self.is_unsent(it));
                }
                Role::LooksForAny => has_looked = true,
                Role::Copies(glob) if is_new(glob) => {
                    let paths = glob::expand(self.root, glob)?.into_iter();
                    copied.extend(paths.filter(|it| self.is_unsent(it) || self.is_directory(it)));
                }
                // For one that it got, its absence there tells.
                Role::TakesAway(glob) if is_new(glob) && self.has_succeeded => {
                    found.add(self.unsent_outside_tools(glob)?, true, Some(TAKEN_AWAY));
                }
                Role::Removes(remover) => {
                    let as_known = Remover {
                        is_unconditional: remover.is_unconditional && !has_strayed,
                        is_noted: self.is_heard(remover),
                        ..remover.clone()
                    };
                    self.add_removed(&as_known, has_looked, &copied, &mut found)?;
                    named.push(remover);
                }
                Role::ChangesMode(change) => found.mode_changes.push(change.clone()),
                _ => {}
            }
        }
        for call in self.calls {
            if let Some(words) = &call.search {
                self.add_search(call, words, has_looked, &mut found)?;
            } else if !named.iter().any(|remover| explains(remover, call)) {
                // By another program, whose reasons we cannot read.
                let glob =
                    if call.was_absent { call.path.clone() } else { glob::quote(&call.path) };
                let mut paths = glob::expand(self.root, &glob)?;
                paths.retain(|path| call.is_recursive || !self.is_directory(path));
                found.add(paths, true, Some(UNCLEAR));
            }
        }
        Ok(found)
    }

    fn is_heard(&self, remover: &Remover) -> bool {
        remover.is_noted && !(remover.has_other_shell && self.has_own_rm)
    }

    pub fn may_have_run(&self, remover: &Remover) -> bool {
        remover.is_unconditional
            || !self.is_heard(remover)
            || self.calls.iter().any(|call| glob::matches(&remover.glob, &call.path))
    }

    fn add_removed(
        &self,
        remover: &Remover,
        has_looked: bool,
        copied: &[Vec<u8>],
        found: &mut Withheld,
    ) -> io::Result<()> {
        let is_call = |it: &Removal| {
            it.search.is_none()
                && it.is_recursive == remover.is_recursive
                && glob::matches(&remover.glob, &it.path)
        };
        let is_called = self.calls.iter().any(is_call);
        let has_found = self.calls.iter().any(|call| is_call(call) && !call.was_absent);
        let has_looked = has_looked && remover.is_steered;
        let has_run = is_called || self.has_succeeded && remover.is_unconditional;
        if !(has_run || has_looked || !remover.is_noted && self.has_succeeded) {
            return Ok(());
        }
        let mut paths = glob::expand(self.root, &remover.glob)?;
        paths.retain(|path| remover.is_recursive || !self.is_directory(path));
        // A file that it got and still has shows that the command meant others.
        let has_survived = |path: &Vec<u8>| self.manifest.shares(path) && (self.is_there)(path);
        let is_copied =
            |path: &Vec<u8>| copied.iter().any(|it| is_within(it, path) || is_within(path, it));
        let meant_others = || {
            paths.len() > 1 && paths.iter().any(has_survived) && !self.has_called_for_all(&paths)
        };
        let doubt = if has_looked {
            Some(LOOKED)
        } else if paths.iter().any(is_copied) {
            Some(COPIED)
        } else if !remover.is_forced && !has_found && paths.iter().all(|it| self.is_unsent(it)) {
            Some(NOT_FOUND)
        } else {
            (!has_run || !remover.is_plain || meant_others()).then_some(UNCLEAR)
        };
        found.add(paths, remover.is_recursive, doubt);
        Ok(())
    }

    /// What a script takes from a tool's directory that it has made too, it has just built there.
    fn unsent_outside_tools(&self, glob: &[u8]) -> io::Result<Vec<Vec<u8>>> {
        let mut tools = ToolDirectories::new(self.context.invowkfile.workspace());
        let mut paths = glob::expand(self.root, glob)?;
        paths.retain(|path| {
            let above = trim_slashes(parent(path));
            // Another has taken its name, and would pass for it.
            let is_replaced = self.is_directory(path) && (self.is_there)(path);
            (self.is_unsent(path) || is_replaced)
                && !(tools.around(above).is_some() && (self.is_there)(above))
        });
        Ok(paths)
    }

    /// Of those that the container got. It may have made them again since.
    fn has_called_for_all(&self, paths: &[Vec<u8>]) -> bool {
        let called: HashSet<_> = self.calls.iter().map(|it| &it.path).collect();
        paths.iter().all(|path| !self.manifest.shares(path) || called.contains(path))
    }

    fn add_search(
        &self,
        call: &Removal,
        words: &[Vec<u8>],
        has_looked: bool,
        found: &mut Withheld,
    ) -> io::Result<()> {
        let Some(search) = Search::that_removes(words, self.commands) else { return Ok(()) };
        let start = &call.path[..];
        if call.was_absent {
            found.doubtful.push((start.into(), NOT_FOUND));
            return Ok(());
        }
        let is_exact = search.is_exact && !has_looked;
        let mut tools = ToolDirectories::new(self.context.invowkfile.workspace());
        let mut visit = |path: &[u8], is_directory| {
            if !is_within(path, start) && !start.is_empty() {
                return Ok(if is_within(start, path) { Choice::Search } else { Choice::Skip });
            }
            if fs::base_name(path) == b".git" || staging::is_ours(path) {
                return Ok(Choice::Skip);
            }
            let depth = glob::segments(path).count() - glob::segments(start).count();
            let is_found = search.may_find(self.root, path, is_directory, depth);
            if is_found && (is_exact || !self.manifest.shares(path)) {
                found.add(vec![path.into()], search.is_recursive, (!is_exact).then_some(UNCLEAR));
            }
            // A guess about a tool's files is not worth a failure.
            let enters = is_directory && (is_exact || tools.around(path).is_none());
            Ok(if enters { Choice::Search } else { Choice::Skip })
        };
        files::list(self.root, &mut visit).map(drop)
    }

    pub fn is_directory(&self, path: &[u8]) -> bool {
        files::status(self.root, path).is_some_and(|status| status.is_directory())
    }

    pub fn is_unsent(&self, path: &[u8]) -> bool {
        !path.is_empty() && !self.manifest.shares(path) && files::status(self.root, path).is_some()
    }
}

/// A wildcard that was quoted in an assignment is one again where the variable is not.
fn explains(Remover { glob, is_steered, .. }: &Remover, call: &Removal) -> bool {
    glob::matches(glob, &call.path) && !(call.was_absent && *is_steered && glob.contains(&b'\\'))
}
