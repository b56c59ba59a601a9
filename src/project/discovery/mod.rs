//! Finds the invowkfile and the modules that apply in a directory.
//!
//! The order of the search gives no priority: a name that two sources define is ambiguous.

mod dependencies;
mod faulty;
mod places;
mod projects;
mod provisioned;
mod scope;
mod search;
mod uses;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub(crate) use projects::enclosing_root;
pub(crate) use provisioned::{Provisioned, ProvisionedModules, provisioned_modules};

use super::invowkfile::{INVOWKFILE, ROOT_SOURCE};
use super::module::lock::Locked;
use super::module::{Module, SUFFIX};
use super::{Command, Config, Invowkfile};
use crate::error::{Context, Error, Result};

/// Every command that can be run from one directory.
#[derive(Debug, Clone, Default)]
pub struct Project {
    sources: Vec<Arc<Invowkfile>>,
    /// Whether the first source is the invowkfile of the project's own directory.
    has_own_file: bool,
    /// The sources of sub-projects, by name.
    projects: BTreeMap<String, usize>,
    /// The sub-project or the dependency that the search started in.
    current: Option<usize>,
    /// The directory of the first source, or of the modules that stand in for it.
    root: Option<PathBuf>,
    members: Vec<Member>,
    /// Positions in `members`, by source id.
    member_ids: BTreeMap<String, usize>,
    diagnostics: Vec<Diagnostic>,
    faulty: Vec<faulty::Faulty>,
    /// How many of `sources` and of `faulty` are the project's. The rest apply in every directory.
    own_sources: usize,
    own_faulty: usize,
    /// What forbids running anything.
    faults: Vec<Error>,
    /// What it was discovered with.
    pub(crate) config: Config,
}

/// A module that was found, with or without commands.
#[derive(Debug, Clone)]
pub(crate) struct Member {
    pub module: Module,
    /// Its alias, else its id.
    pub source_id: String,
    pub origin: Origin,
    /// Whether any module may refer to it.
    pub global: bool,
    /// Its position in the project's sources, unless it is a library or its invowkfile is bad.
    pub source: Option<usize>,
    /// Each of its requirements that is locked.
    requires: Vec<Required>,
    /// Its entry in the lock of the module that requires it.
    locked: Option<Locked>,
}

#[derive(Debug, Clone)]
struct Required {
    module_id: String,
    source_id: String,
    /// What the requirer calls it. The project may have chosen another alias.
    known_as: String,
}

/// How a module came to be found.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Origin {
    Local,
    Included,
    Provisioned,
    Global,
    Vendored,
    Cached,
}

/// One command of a [`Project`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct CommandId {
    /// An index into [`Project::sources`].
    pub source: usize,
    /// An index into that source's names.
    pub index: usize,
}

/// Why discovery left something out.
#[derive(Debug, Clone)]
pub struct Diagnostic {
    /// The kind of event, such as `module_load_skipped`.
    pub code: &'static str,
    /// What was left out.
    pub path: PathBuf,
    /// What is wrong with it.
    pub error: Error,
}

impl Diagnostic {
    /// The code of a requirement that `ivk module sync` has yet to lock or fetch.
    pub(crate) const NOT_SYNCED: &str = "module_not_synced";
}

impl Project {
    /// Searches from this absolute directory upwards, then the configured and global places.
    ///
    /// # Errors
    /// If the directory is missing, the project's own invowkfile is invalid, or two modules claim
    /// one name. Where there is no project, the result has no [sources](Self::sources).
    pub fn discover(directory: &Path, config: &Config) -> Result<Self> {
        let project = Self::survey(directory, config);
        // A misspelt directory would give the project above it.
        if project.root() != Some(directory) {
            directory.metadata().context(|| format!("cannot read {}", directory.display()))?;
        }
        Error::all(project.faults.iter().cloned())?;
        Ok(project)
    }

    /// What forbids running any command of a project that [`Self::survey`] gave.
    pub(crate) fn faults(&self) -> &[Error] {
        &self.faults
    }

    /// The files that define commands, in the order in which they were found.
    pub fn sources(&self) -> &[Arc<Invowkfile>] {
        &self.sources
    }

    /// What was found and left out.
    pub fn diagnostics(&self) -> &[Diagnostic] {
        &self.diagnostics
    }

    pub(crate) fn root(&self) -> Option<&Path> {
        self.root.as_deref()
    }

    pub(crate) fn members(&self) -> &[Member] {
        &self.members
    }

    pub(crate) fn locked(&self, file: &Invowkfile) -> Option<&Locked> {
        self.member(&file.source)?.locked.as_ref()
    }

    fn member(&self, source_id: &str) -> Option<&Member> {
        self.member_ids.get(source_id).map(|&position| &self.members[position])
    }

    /// The source that a user means by `tools`, `tools.invowkmod` or `invowkfile.cue`.
    pub(crate) fn source_named(&self, name: &str) -> Option<usize> {
        match name {
            ROOT_SOURCE | INVOWKFILE => self.has_own_file.then_some(0),
            _ if self.projects.contains_key(name) => self.projects.get(name).copied(),
            _ => self.member(name).or_else(|| self.member(name.strip_suffix(SUFFIX)?))?.source,
        }
    }

    /// The invowkfile of the directory that the search started in, or of the nearest above.
    pub(crate) fn own_source(&self) -> Option<usize> {
        self.current.or(self.has_own_file.then_some(0))
    }

    pub(crate) fn has_subprojects(&self) -> bool {
        !self.projects.is_empty()
    }

    pub(crate) fn is_subproject(&self, source: usize) -> bool {
        source > 0 && !self.sources[source].is_module
    }

    /// What a name without a source can mean. Several commands make it ambiguous.
    ///
    /// The sub-project that we stand in comes first, and its siblings need their prefix. From the
    /// root, sub-projects come last.
    pub(crate) fn find(&self, name: &str) -> impl Iterator<Item = CommandId> + use<> {
        let among = |subprojects: bool| {
            let sources =
                (0..self.sources.len()).filter(|&it| self.is_subproject(it) == subprojects);
            sources.filter_map(|source| self.find_in(source, name)).collect::<Vec<_>>()
        };
        let found = match self.current.and_then(|source| self.find_in(source, name)) {
            Some(own) => vec![own],
            None => among(false),
        };
        if found.is_empty() && self.current.is_none() { among(true) } else { found }.into_iter()
    }

    /// The command of this name in each sub-project that has one.
    pub(crate) fn find_in_projects(&self, name: &str) -> impl Iterator<Item = CommandId> {
        self.projects.values().filter_map(move |&source| self.find_in(source, name))
    }

    pub(crate) fn find_in(&self, source: usize, name: &str) -> Option<CommandId> {
        Some(CommandId { source, index: self.sources[source].index_of(name)? })
    }

    pub(crate) fn command(&self, id: CommandId) -> Command {
        self.sources[id.source].command_at(id.index)
    }
}
