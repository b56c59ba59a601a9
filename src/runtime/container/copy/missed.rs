//! The ignored files that a script was to use, and never got.
//!
//! A program that is given a missing file fails. But a glob matches less, a directory is copied
//! without a part, and `[ -f .env ] && . .env` does nothing, and all of these end in success.

use super::products::{Products, ToolDirectories, in_workspace};
use super::text::{Role, Use};
use super::withheld::Evidence;
use super::{glob, staging};
use crate::agent::files::{self, Choice};
use crate::error::{Error, Result};
use crate::gitignore::GitIgnore;
use crate::runtime::ExecutionContext;
use crate::sys::fs::{self, Follow, Place, is_within, parent, trim_slashes};
use crate::sys::handle::AsHandle;
use std::io;
use std::path::Path;

const MOST_NAMED: usize = 5;

/// What people's own machines leave in any directory.
const LITTER: [&[u8]; 3] = [b".DS_Store", b"Thumbs.db", b"desktop.ini"];

const ADVICE: &str = "to have an ignored file sent, list it under `sources` or `outputs`";

#[derive(Default)]
pub struct Missed {
    /// The script has done less for lack of these.
    pub needed: Vec<Vec<u8>>,
    /// It has asked for these, or may have looked for them.
    pub wanted: Vec<Vec<u8>>,
}

impl Missed {
    pub fn by(evidence: &Evidence, state: Option<&Path>) -> io::Result<Self> {
        let workspace = evidence.context.invowkfile.workspace();
        let mut inquiry = Inquiry {
            evidence,
            git: GitIgnore::new(workspace),
            tools: ToolDirectories::new(workspace),
            volumes: super::outgoing::mount_points(evidence.context),
            removed: Vec::new(),
        };
        let products = Products::of(workspace, state);
        let mut changed: Vec<_> = products.changed(workspace).collect();
        changed.retain(|path| inquiry.is_missing(path) && inquiry.is_in_sent_part(path));
        let (mut missed, mut for_modes) = (Self::default(), Self::default());
        for role in evidence.roles {
            match role {
                Role::Removes(remover) if evidence.may_have_run(remover) => {
                    inquiry.removed.push(&remover.glob)
                }
                Role::Uses(glob, Use::Changed { is_recursive }) => {
                    let kind = if *is_recursive { Use::Whole } else { Use::Given };
                    inquiry.add_use(glob, kind, &changed, &mut for_modes)?
                }
                Role::Uses(glob, kind) => inquiry.add_use(glob, *kind, &changed, &mut missed)?,
                Role::Finds(start, names, kind) => {
                    let list =
                        if *kind == Use::Given { &mut missed.needed } else { &mut missed.wanted };
                    list.extend(inquiry.found_by_name(start, names)?);
                }
                _ => {}
            }
        }
        missed.needed.extend(for_modes.needed.into_iter().filter(|it| !inquiry.is_removed(it)));
        missed.wanted.extend(for_modes.wanted);
        missed.wanted.extend(changed.into_iter().map(Vec::from));
        // It may have named them only to say what it removes.
        missed.wanted.retain(|path| !inquiry.is_removed(path));
        Ok(missed)
    }

    /// A script that has failed keeps its status, and the note may say why.
    pub fn report(&self, context: &ExecutionContext, has_succeeded: bool) -> Result<()> {
        if has_succeeded && !self.needed.is_empty() {
            let message = format!(
                "the script has run without {}: git ignores that, so the container never got it",
                listed(&self.needed)
            );
            return Err(Error::new(message).hint(format!("{ADVICE}; or else remove it")));
        }
        let all = [&self.needed[..], &self.wanted].concat();
        if !all.is_empty() {
            let names = listed(&all);
            context.io.note(&format!("note: the container did not get {names}; {ADVICE}\n"));
        }
        Ok(())
    }
}

struct Inquiry<'a> {
    evidence: &'a Evidence<'a>,
    git: GitIgnore,
    tools: ToolDirectories,
    volumes: Vec<Vec<u8>>,
    /// The globs that the script has removed so far, which are as absent here as there.
    removed: Vec<&'a [u8]>,
}

impl Inquiry<'_> {
    /// `changed` are files that a container made, in directories that went out without them.
    fn add_use(
        &mut self,
        glob: &[u8],
        kind: Use,
        changed: &[&[u8]],
        missed: &mut Missed,
    ) -> io::Result<()> {
        let is_pattern = glob::is_pattern(glob);
        for path in glob::expand(self.evidence.root, glob)? {
            if self.is_missing(&path) {
                let is_needed =
                    kind == Use::Read || is_pattern && !matches!(kind, Use::Asked | Use::Listed);
                if is_needed { &mut missed.needed } else { &mut missed.wanted }.push(path);
            } else if !self.evidence.is_directory(&path) || self.tools.around(&path).is_some() {
                continue;
            } else if kind == Use::Whole {
                // Among a project's own files, the ignored ones are mostly leavings.
                let list =
                    if self.is_ignored(&path) { &mut missed.needed } else { &mut missed.wanted };
                list.extend(self.missing_inside(&path)?);
            } else if kind == Use::Listed && self.is_ignored(&path) {
                missed.wanted.extend(self.missing_inside(&path)?);
            } else if kind == Use::Given && self.is_ignored(&path) {
                let inside =
                    changed.iter().filter(|it| is_within(it, &path) && !self.is_removed(it));
                missed.needed.extend(inside.map(|it| it.to_vec()));
            }
        }
        Ok(())
    }

    /// What a tool has filled is made again where it is needed.
    fn is_missing(&mut self, path: &[u8]) -> bool {
        let name = fs::base_name(path);
        let is_apart = name == b".git"
            || LITTER.contains(&name)
            || staging::is_ours(path)
            || self.volumes.iter().any(|volume| is_within(path, volume));
        !is_apart
            && self.evidence.is_unsent(path)
            && !(self.evidence.is_there)(path)
            && !self.is_removed(path)
            && self.tools.around(path).is_none()
            && self.is_ignored(path)
    }

    fn is_removed(&self, path: &[u8]) -> bool {
        let is_named = |it: &[u8]| self.removed.iter().any(|glob| glob::matches(glob, it));
        fs::outermost_first(path).any(is_named)
    }

    fn is_ignored(&mut self, path: &[u8]) -> bool {
        let whole = in_workspace(self.evidence.context.invowkfile.workspace(), path);
        self.git.ignores(&whole, self.evidence.is_directory(path))
    }

    fn is_ignored_directory(&mut self, path: &[u8]) -> bool {
        !path.is_empty()
            && self.evidence.is_directory(path)
            && self.tools.around(path).is_none()
            && self.is_ignored(path)
    }

    fn is_in_sent_part(&mut self, path: &[u8]) -> bool {
        let above = trim_slashes(parent(path));
        self.evidence.manifest.shares(above) && self.is_ignored_directory(above)
    }

    /// Not in the directories that stayed here whole, which a search is seldom meant for.
    fn found_by_name(&mut self, start: &[u8], names: &[Vec<u8>]) -> io::Result<Vec<Vec<u8>>> {
        if !start.is_empty() && !self.evidence.is_directory(start) {
            return Ok(Vec::new());
        }
        let mut found = self.missing_inside(start)?;
        found.retain(|path| names.iter().any(|name| glob::matches(name, fs::base_name(path))));
        Ok(found)
    }

    fn missing_inside(&mut self, directory: &[u8]) -> io::Result<Vec<Vec<u8>>> {
        let name = if directory.is_empty() { b"." } else { directory };
        let place = Place::pinned(Some(self.evidence.root), name)?;
        let mut missing = Vec::new();
        files::list(place.open_directory(Follow::No)?.as_handle(), &mut |inner, _| {
            let slash: &[u8] = if directory.is_empty() { b"" } else { b"/" };
            let path = [directory, slash, inner].concat();
            if (self.evidence.is_there)(&path) {
                return Ok(Choice::Search);
            }
            missing.extend(self.is_missing(&path).then_some(path));
            Ok(Choice::Skip)
        })?;
        Ok(missing)
    }
}

fn listed(paths: &[Vec<u8>]) -> String {
    let paths = std::collections::BTreeSet::from_iter(paths.iter().cloned());
    let shown = |path: &Vec<u8>| format!("`{}`", String::from_utf8_lossy(path).escape_debug());
    let text = paths.iter().take(MOST_NAMED).map(shown).collect::<Vec<_>>().join(", ");
    match paths.len().saturating_sub(MOST_NAMED) {
        0 => text,
        more => format!("{text} and {more} more"),
    }
}
