//! What a reference to a command means, and which sources a file may refer to.
//!
//! The project's own file may name any source. A module may name itself, global modules and
//! those that it requires, so that it does not come to lean on its neighbours.

use super::{CommandId, Project, Required};
use crate::error::{Error, ErrorKind, Result};
use crate::project::{Invowkfile, Step};

impl Project {
    /// What a user means by `name`, `@source name` or `@* name`.
    pub(crate) fn named(&self, name: &str) -> Result<Vec<CommandId>> {
        if name.starts_with('@') {
            return self.resolve_all(&Invowkfile::default(), name);
        }
        self.check_name(name)?;
        match self.find(name).collect::<Vec<_>>()[..] {
            [only] => Ok(vec![only]),
            [] => Err(Error::new(format!("command `{name}` not found"))
                .with_kind(ErrorKind::NotFound)
                .suggest(name, self.sources.iter().flat_map(|file| file.names()))),
            [first, ..] => Err(Error::new(format!("ambiguous command `{name}`"))
                .with_kind(ErrorKind::InvalidRequest)
                .hint(format!(
                    "name its source, as in `@{} {name}`",
                    self.sources[first.source].source
                ))),
        }
    }

    /// As [`Self::resolve`]. `@* name` means that command of every other sub-project, and `@^ name`
    /// of those that the file uses.
    pub(crate) fn resolve_all(&self, from: &Invowkfile, reference: &str) -> Result<Vec<CommandId>> {
        let is_in_project = !from.is_module && !from.source.is_empty();
        if let Some(name) = reference.strip_prefix("@^ ").filter(|_| is_in_project) {
            return self.find_in_used(from, name);
        }
        let Some(name) = reference.strip_prefix("@* ").filter(|_| !from.is_module) else {
            return self.resolve(from, reference).map(|id| vec![id]);
        };
        let is_other = |id: &CommandId| self.sources[id.source].source != from.source;
        let found: Vec<_> = self.find_in_projects(name).filter(is_other).collect();
        if found.is_empty() { Err(self.not_in_projects(name)) } else { Ok(found) }
    }

    pub(crate) fn not_in_projects(&self, name: &str) -> Error {
        let known = self.projects.values().flat_map(|&source| self.sources[source].names());
        Error::new(format!("command `{name}` not found in any sub-project"))
            .with_kind(ErrorKind::NotFound)
            .suggest(name, known)
    }

    /// What the file's `default` names, if it has one.
    pub(crate) fn default_of(&self, file: &Invowkfile) -> Result<Vec<CommandId>> {
        let Some(reference) = &file.default else { return Ok(Vec::new()) };
        let resolved = self.resolve_all(file, reference);
        resolved.map_err(|error| file.at_root(&[Step::Field("default")], error))
    }

    /// What an entry of `needs` or `depends_on.cmds` means in the file that declares it.
    pub(crate) fn resolve(&self, from: &Invowkfile, reference: &str) -> Result<CommandId> {
        if let Some(qualified) = reference.strip_prefix('@') {
            let (source, name) = qualified.split_once(' ').unwrap_or((qualified, ""));
            return self.resolve_in(from, source, name);
        }
        let own = self.source_named(&from.source);
        if let Some(found) = own.and_then(|source| self.find_in(source, reference)) {
            return Ok(found);
        }
        // The old dialect writes `tools build` for `@tools build`.
        if let Some((source, name)) = reference.split_once(' ')
            && let id = self.source_id_for(from, source)
            && (self.source_named(id).is_some() || self.check_source(id).is_err())
        {
            return self.resolve_in(from, source, name);
        }
        let error = not_found(from, reference);
        Err(match self.find(reference).chain(self.find_in_projects(reference)).next() {
            Some(other) => error.hint(format!(
                "did you mean `@{} {reference}`?",
                self.sources[other.source].source
            )),
            None => error,
        })
    }

    /// A module knows itself and its requirements by its own names, whatever aliases its user gave.
    fn source_id_for<'a>(&'a self, from: &Invowkfile, name: &'a str) -> &'a str {
        let Some(own) = self.member(&from.source) else { return name };
        if own.module.manifest.id == name {
            return &own.source_id;
        }
        own.requires.iter().find(|it| it.known_as == name).map_or(name, |it| &it.source_id)
    }

    fn resolve_in(&self, from: &Invowkfile, source: &str, name: &str) -> Result<CommandId> {
        let id = self.source_id_for(from, source);
        let Some(position) = self.source_named(id) else {
            self.check_source(id)?;
            let error = Error::new(format!("source `{source}` not found for command `{name}`"))
                .with_kind(ErrorKind::NotFound);
            return Err(error.suggest(source, self.sources.iter().map(|file| file.source.as_str())));
        };
        let target = &self.sources[position];
        if !self.may_refer(from, target) {
            let module = &from.source;
            let message = format!(
                "`@{source} {name}` is not accessible from module `{module}`: `{source}` is not a direct dependency"
            );
            let hint = "a module may use itself, global modules, and what it requires and locks";
            return Err(Error::new(message).hint(hint));
        }
        self.find_in(position, name).ok_or_else(|| not_found(target, name))
    }

    fn may_refer(&self, from: &Invowkfile, target: &Invowkfile) -> bool {
        let Some(user) = self.member(&from.source).filter(|_| from.source != target.source) else {
            return true;
        };
        self.member(&target.source).is_some_and(|used| {
            let is_required = |it: &Required| {
                it.module_id == used.module.manifest.id && it.source_id == used.source_id
            };
            used.global || user.requires.iter().any(is_required)
        })
    }
}

fn not_found(file: &Invowkfile, name: &str) -> Error {
    Error::new(format!("command `{name}` not found in source `{}`", file.source))
        .with_kind(ErrorKind::NotFound)
        .suggest(name, file.names())
}
