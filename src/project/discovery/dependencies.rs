//! The modules that a module requires: vendored inside it, or kept in the download cache.
//!
//! A copy is loaded only if the parent requires it, the lock file names a version that fits, and
//! its content is what the lock file recorded. Any other requirement is a fault that keeps its id.

use std::path::Path;

use super::places::{Candidate, Place};
use super::search::Terms;
use super::{Diagnostic, Origin, Project};
use crate::error::{Error, Result};
use crate::project::module::lock::{LOCK_FILE, Lock, Locked};
use crate::project::module::{Module, VENDOR_DIRECTORY, id_in_name};

#[derive(Default)]
pub(super) struct Dependencies {
    /// The lock entries of the parent's requirements.
    pub locked: Vec<Locked>,
    /// A vendored copy has been changed, which leaves out a parent that is a module too.
    pub tampering: Option<Error>,
    /// Each copy that passed, with its source id.
    copies: Vec<(Module, String, Origin)>,
}

impl Project {
    pub(super) fn dependencies_of(&mut self, parent: &Module) -> Dependencies {
        let mut found = Dependencies::default();
        if parent.manifest.requires.is_empty() && !parent.has_vendored {
            return found;
        }
        let directory = &parent.directory;
        let Some((lock, stale)) = self.lock_of(parent) else { return found };
        found.locked.extend(
            lock.entries.into_iter().filter(|entry| parent.manifest.requires.contains(&entry.key)),
        );
        let vendor = directory.join(VENDOR_DIRECTORY);
        let vendored = self
            .attempt("module_scan_failed", &vendor, Place::read(&vendor))
            .unwrap_or_default()
            .modules;
        let mut sound = Vec::new();
        for candidate in &vendored {
            let Some(module) = self.load_candidate(candidate, Origin::Vendored) else {
                let id = id_in_name(&candidate.path);
                if let Some(entry) = found.locked.iter().find(|entry| id == Some(&entry.module_id))
                {
                    self.keep_faulty(&entry.source_id, &candidate.path);
                }
                continue;
            };
            let Some(entry) = self.entry_for(&module, &found.locked) else { continue };
            if stale.contains(&entry.key) {
                continue;
            }
            match entry.verify(&module.directory) {
                Ok(()) => sound.push((module, entry, Origin::Vendored)),
                Err(error) => {
                    let hint =
                        format!("`ivk module vendor` in {} restores it", directory.display());
                    let fault = error.hint(hint);
                    self.skip("vendored_integrity_failed", &module.directory, fault.clone());
                    self.keep_faulty(&entry.source_id, &module.directory);
                    found.tampering = Some(fault);
                }
            }
        }
        for entry in &found.locked {
            let is_it =
                |candidate: &Candidate| id_in_name(&candidate.path) == Some(&entry.module_id);
            if !vendored.iter().any(is_it) && !stale.contains(&entry.key) {
                let copy = self.cached_copy(entry, directory);
                sound.extend(copy.map(|module| (module, entry, Origin::Cached)));
            }
        }
        for (module, entry, origin) in sound {
            let checked = check_requirements(&module, parent);
            match self.attempt("vendored_transitive_skipped", &module.directory, checked) {
                Some(()) => found.copies.push((module, entry.source_id.clone(), origin)),
                None => self.keep_faulty(&entry.source_id, &module.directory),
            }
        }
        found
    }

    /// The parent's lock file, and the keys of the requirements that it does not fit, which are faults.
    fn lock_of(&mut self, parent: &Module) -> Option<(Lock, Vec<String>)> {
        let (directory, requirements) =
            (&parent.directory, parent.manifest.distinct_requirements());
        let path = directory.join(LOCK_FILE);
        let lock = Lock::read(directory).inspect_err(|error| {
            self.skip("lock_load_failed", &path, error.clone());
            for requirement in &requirements {
                self.keep_with_fault(requirement.presumed_id(), None, error.clone());
            }
        });
        let lock = lock.ok()?;
        let mut stale = Vec::new();
        for requirement in &requirements {
            let Err(misfit) = lock.check_fits(requirement) else { continue };
            let fault = misfit.hint(format!("run `ivk module sync` in {}", directory.display()));
            self.skip(Diagnostic::NOT_SYNCED, &path, fault.clone());
            stale.push(requirement.key());
            let entry = lock.entry(&requirement.key());
            if let Some(entry) = entry {
                let copy = entry.copies(directory).find(|copy| copy.exists());
                self.keep_with_fault(&entry.source_id, copy.as_deref(), fault.clone());
            }
            if entry.is_none() || !requirement.alias.is_empty() {
                self.keep_with_fault(requirement.presumed_id(), None, fault);
            }
        }
        Some((lock, stale))
    }

    fn entry_for<'a>(&mut self, module: &Module, locked: &'a [Locked]) -> Option<&'a Locked> {
        let mut entries = locked.iter().filter(|entry| entry.module_id == module.manifest.id);
        let (code, why) = match (entries.next(), entries.next()) {
            (Some(entry), None) => return Some(entry),
            (None, _) => {
                ("vendored_undeclared_skipped", "is not in its parent's `requires` and lock file")
            }
            _ => (
                "vendored_ambiguous_lock_skipped",
                "matches several entries of its parent's lock file",
            ),
        };
        let directory = &module.directory;
        let error = Error::new(format!("the vendored module {} {why}", directory.display()));
        let hint = "`ivk module sync` locks what is required, and `ivk module vendor --prune` removes the rest";
        self.skip(code, directory, error.hint(hint));
        None
    }

    /// The cache is shared and outside version control, so a copy there needs a hash to count.
    fn cached_copy(&mut self, entry: &Locked, parent: &Path) -> Option<Module> {
        let sync = || format!("run `ivk module sync` in {}", parent.display());
        let Some(path) = entry.content_hash.as_ref().and(entry.cached()).filter(|it| it.exists())
        else {
            let Locked { source_id, resolved_version: tag, .. } = entry;
            let fault =
                Error::new(format!("the required module `{source_id}` {tag} is not fetched"))
                    .hint(sync() + "; a container has only what `ivk module vendor` has copied");
            self.skip(Diagnostic::NOT_SYNCED, &parent.join(LOCK_FILE), fault.clone());
            self.keep_with_fault(source_id, None, fault);
            return None;
        };
        let module =
            self.load_candidate(&Candidate::at(path.clone()), Origin::Cached).filter(|module| {
                let verified = entry.verify_cached(&module.directory);
                let verified = verified.map_err(|error| error.hint(sync() + " to fetch it again"));
                self.attempt("cached_integrity_failed", &path, verified).is_some()
            });
        if module.is_none() {
            self.keep_faulty(&entry.source_id, &path);
        }
        module
    }

    /// Fails the project if a module found earlier has the id of a requirement that has no copy, and
    /// is not known to be the same. With the copy it would be a collision.
    pub(super) fn refuse_stand_ins(&mut self, parent: &Module, locked: &[Locked]) {
        for requirement in parent.manifest.distinct_requirements() {
            let entry = locked.iter().find(|entry| entry.key == requirement.key());
            let id = entry.map_or(requirement.presumed_id(), |entry| &entry.source_id);
            let Some(other) = self.member(id).map(|it| &it.module.directory) else { continue };
            let is_settled = |entry: &Locked| {
                entry.satisfies(&requirement)
                    && (entry.copies(&parent.directory).any(|copy| copy.exists())
                        || entry.matching_form(other).is_some())
            };
            if !entry.is_some_and(is_settled) {
                let (other, parent) = (other.display(), parent.directory.display());
                let message = format!("{other} would run in the place of the required `{id}`");
                self.faults
                    .push(Error::new(message).hint(format!("run `ivk module sync` in {parent}")));
            }
        }
    }

    pub(super) fn add_dependencies(&mut self, found: Dependencies, global: bool) {
        for (module, source_id, origin) in found.copies {
            let terms = Terms { alias: Some(&source_id), origin, global };
            if module.has_vendored {
                let nested = module.directory.join(VENDOR_DIRECTORY);
                let message = format!(
                    "{}: a dependency's own vendored modules are not read",
                    nested.display()
                );
                self.skip("vendored_nested_ignored", &nested, Error::new(message));
            }
            if self.is_new(&module, terms) {
                self.admit(module, terms, &found.locked);
            }
        }
    }
}

/// Nothing is pulled in implicitly: the parent declares what its dependencies require.
fn check_requirements(module: &Module, parent: &Module) -> Result<()> {
    let (id, parent_id) = (&module.manifest.id, &parent.manifest.id);
    let Some(key) = module.manifest.requires.difference(&parent.manifest.requires).next() else {
        return Ok(());
    };
    let error = Error::new(format!("module `{id}` requires {key}, which `{parent_id}` does not"));
    Err(error.hint(format!("add it to the `requires` of `{parent_id}`, as `ivk module tidy` does")))
}
