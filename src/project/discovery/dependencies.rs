//! The modules that a module requires: vendored inside it, or kept in the download cache.
//!
//! A copy is loaded only if the parent requires it, the lock file names it, and its content is
//! what the lock file recorded.

use super::places::{Candidate, Place};
use super::search::Terms;
use super::{Origin, Project};
use crate::error::Error;
use crate::project::module::lock::{LOCK_FILE, Lock, Locked};
use crate::project::module::{Module, VENDOR_DIRECTORY, id_in_name, tree};

#[derive(Default)]
pub(super) struct Dependencies {
    /// The lock entries of the parent's requirements.
    pub locked: Vec<Locked>,
    /// Each copy that passed, with its source id.
    copies: Vec<(Module, String, Origin)>,
}

impl Project {
    /// `None` if a vendored copy was tampered with, which disqualifies the parent too.
    pub(super) fn dependencies_of(&mut self, parent: &Module) -> Option<Dependencies> {
        let mut found = Dependencies::default();
        if parent.manifest.requires.is_empty() && !parent.has_vendored {
            return Some(found);
        }
        let directory = &parent.directory;
        let Some(lock) =
            self.attempt("lock_load_failed", &directory.join(LOCK_FILE), Lock::read(directory))
        else {
            return Some(found);
        };
        found.locked.extend(
            lock.entries.into_iter().filter(|entry| parent.manifest.requires.contains(&entry.key)),
        );
        let vendor = directory.join(VENDOR_DIRECTORY);
        let vendored = self
            .attempt("module_scan_failed", &vendor, Place::read(&vendor))
            .unwrap_or_default()
            .modules;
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
            let verified =
                entry.verify(&module.directory, tree::History::Included).map_err(|error| {
                    error.hint(format!(
                        "`{}` is left out too, until the copy is restored: run `ivk module vendor` in it",
                        parent.manifest.id
                    ))
                });
            if self.attempt("vendored_integrity_failed", &module.directory, verified).is_none() {
                self.keep_faulty(&entry.source_id, &module.directory);
                return None;
            }
            if self.has_its_requirements(&module, entry, parent) {
                found.copies.push((module, entry.source_id.clone(), Origin::Vendored));
            }
        }
        for entry in &found.locked {
            let is_it =
                |candidate: &Candidate| id_in_name(&candidate.path) == Some(&entry.module_id);
            if !vendored.iter().any(is_it)
                && let Some(module) = self.cached_copy(entry)
                && self.has_its_requirements(&module, entry, parent)
            {
                found.copies.push((module, entry.source_id.clone(), Origin::Cached));
            }
        }
        Some(found)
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
        self.skip(
            code,
            directory,
            Error::new(format!("the vendored module {} {why}", directory.display())),
        );
        None
    }

    /// The cache is shared and outside version control, so a copy there needs a hash to count.
    fn cached_copy(&mut self, entry: &Locked) -> Option<Module> {
        let path = entry.content_hash.as_ref().and(entry.cached()).filter(|path| path.exists())?;
        let module =
            self.load_candidate(&Candidate::at(path.clone()), Origin::Cached).filter(|module| {
                self.attempt(
                    "cached_integrity_failed",
                    &path,
                    entry.verify_cached(&module.directory),
                )
                .is_some()
            });
        if module.is_none() {
            self.keep_faulty(&entry.source_id, &path);
        }
        module
    }

    /// Nothing is pulled in implicitly: the parent declares what its dependencies require.
    fn has_its_requirements(&mut self, module: &Module, entry: &Locked, parent: &Module) -> bool {
        let mut keys = module.manifest.requires.iter();
        let Some(key) = keys.find(|key| !parent.manifest.requires.contains(*key)) else {
            return true;
        };
        let (id, parent) = (&module.manifest.id, &parent.manifest.id);
        let error = Error::new(format!("module `{id}` requires {key}, which `{parent}` does not"));
        self.skip(
            "vendored_transitive_skipped",
            &module.directory,
            error
                .hint(format!("add it to the `requires` of `{parent}`, as `ivk module tidy` does")),
        );
        self.keep_faulty(&entry.source_id, &module.directory);
        false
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
