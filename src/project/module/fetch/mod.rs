//! A module's dependencies from git: resolving, locking and vendoring them.
//!
//! Each command does all that can fail or take long first, and only then changes the module.

mod address;
mod changes;
mod checkout;
mod git;
mod leftovers;
mod resolve;

use std::collections::BTreeSet;
use std::path::Path;

pub use git::Git;
pub use resolve::Prefer;

use super::lock::{self, LOCK_FILE, Lock, Locked};
use super::tree::History;
use super::{MANIFEST, Manifest, Requirement, VENDOR_DIRECTORY, requires};
use crate::cue::Document;
use crate::error::{Error, Result};
use changes::Changes;
use resolve::{Resolved, Resolver, satisfies};

/// Hears of the work as it goes, from several threads.
pub trait Report: Sync {
    fn progress(&self, message: &str);
    fn warn(&self, message: &str);
}

/// The dependencies of the module in one directory, which may have any name.
pub struct Dependencies<'a> {
    pub directory: &'a Path,
    pub git: &'a Git,
    pub report: &'a dyn Report,
}

/// The entries that a command dealt with.
#[derive(Default)]
pub struct Outcome {
    pub entries: Vec<Locked>,
    pub has_written_lock: bool,
    /// The names of the vendored directories that were removed.
    pub pruned: Vec<String>,
}

impl Dependencies<'_> {
    /// Removes what killed runs have left. `is_alone` says that no other is at work on the module.
    pub fn clear_leftovers(&self, is_alone: bool) {
        lock::download_directory().inspect(|cache| leftovers::clear_cache(cache));
        if is_alone {
            leftovers::clear_vendor_directory(&self.directory.join(VENDOR_DIRECTORY));
        }
    }

    pub fn add(&self, requirement: Requirement) -> Result<Locked> {
        requirement.check()?;
        if requirement.login.is_some() {
            let url = &requirement.git_url;
            let error = Error::new(format!("the URL for {url} holds a password or a token"));
            return Err(error.hint("it would be published; use a credential helper or GIT_TOKEN"));
        }
        let (document, manifest) = self.manifest()?;
        let key = requirement.key();
        if manifest.requires.contains(&key) {
            let error = Error::new(format!("{key} already exists in `requires`"));
            return Err(error.hint("for another version, edit it there and run `ivk module sync`"));
        }
        let lock = self.current_lock()?;
        let added = [requirement];
        let edited = requires::append(&document, &added)?;
        let resolved = self.resolver(&lock, Prefer::Newest, &added).resolve_all(&added)?;
        let entries = merged(&lock, &resolved);
        let is_required =
            |entry: &&Locked| entry.key == key || manifest.requires.contains(&entry.key);
        check_distinct(entries.iter().filter(is_required))?;

        let mut changes = Changes::new(self.directory);
        self.write_lock(&mut changes, &lock, &entries, lock.generated.as_deref())?;
        changes.write(edited.path().into(), edited.source().into())?;
        self.apply(changes)?;
        self.warn_of_unloadable(&Manifest::decode(&edited, None)?, &resolved);
        Ok(resolved[0].entry.clone())
    }

    /// Gives the namespace of each entry that went, or the key of a requirement that had none.
    pub fn remove(&self, id: &str) -> Result<Vec<String>> {
        let lock = self.current_lock()?;
        let manifest = self.manifest_if_any()?;
        let declared = manifest.iter().flat_map(|(_, manifest)| manifest.distinct_requirements());
        let unlocked: Vec<_> = declared.filter(|each| lock.entry(&each.key()).is_none()).collect();
        let keys = matching(id, &lock, &unlocked)?;
        let mut entries = lock.entries.clone();
        entries.retain(|entry| !keys.contains(&entry.key));

        let mut changes = Changes::new(self.directory);
        if let Some((document, manifest)) = &manifest
            && keys.iter().any(|key| manifest.requires.contains(key))
        {
            changes.write(
                document.path().into(),
                requires::remove(document, &keys)?.source().into(),
            )?;
        }
        self.write_lock(&mut changes, &lock, &entries, lock.generated.as_deref())?;
        self.apply(changes)?;
        self.warn_of_requirers(&entries, &keys);
        let name = |key: &String| lock.entry(key).map_or(key, |entry| &entry.namespace).clone();
        Ok(keys.iter().map(name).collect())
    }

    /// Makes the lock file and the cache agree with the manifest.
    pub fn sync(&self) -> Result<Outcome> {
        let (_, manifest) = self.manifest()?;
        let lock = Lock::read(self.directory)?;
        let resolved = self.resolve_manifest(&manifest, &lock, Prefer::Locked)?;
        check_complete(&manifest, &resolved)?;
        let entries = entries_of(&resolved);
        let mut changes = Changes::new(self.directory);
        let has_written_lock = self.write_lock(&mut changes, &lock, &entries, None)?;
        self.apply(changes)?;
        self.warn_of_unloadable(&manifest, &resolved);
        Ok(Outcome { entries, has_written_lock, pruned: Vec::new() })
    }

    /// Moves the locked entries, or those that `id` names, to the newest versions allowed.
    pub fn update(&self, id: Option<&str>) -> Result<Outcome> {
        let lock = self.current_lock()?;
        let manifest = self.manifest_if_any()?.map(|(_, manifest)| manifest);
        let declared: Vec<_> = manifest.iter().flat_map(Manifest::distinct_requirements).collect();
        let keys = id.map(|id| matching(id, &lock, &[])).transpose()?;
        let is_chosen =
            |entry: &&Locked| keys.as_ref().is_none_or(|keys| keys.contains(&entry.key));
        let as_declared = |entry: &Locked| {
            let found = declared.iter().find(|each| each.key() == entry.key);
            found.unwrap_or(&entry.requirement).clone()
        };
        let wanted: Vec<_> = lock.entries.iter().filter(is_chosen).map(as_declared).collect();
        let resolved = self.resolver(&lock, Prefer::Newest, &wanted).resolve_all(&wanted)?;
        let entries = merged(&lock, &resolved);
        check_distinct(entries.iter())?;

        let mut changes = Changes::new(self.directory);
        let has_written_lock =
            self.write_lock(&mut changes, &lock, &entries, lock.generated.as_deref())?;
        self.apply(changes)?;
        if let Some(manifest) = &manifest {
            self.warn_of_unloadable(manifest, &resolved);
            for key in manifest.requires.iter().filter(|key| lock.entry(key).is_none()) {
                self.report.warn(&format!("{key} is not locked yet; run `ivk module sync`"));
            }
        }
        Ok(Outcome { entries: entries_of(&resolved), has_written_lock, pruned: Vec::new() })
    }

    /// Declares what the dependencies require, and so on. Gives what it added.
    pub fn tidy(&self) -> Result<Vec<Requirement>> {
        let (document, manifest) = self.manifest()?;
        let mut pending = manifest.distinct_requirements();
        if pending.is_empty() {
            return Ok(pending);
        }
        let lock = Lock::read(self.directory)?;
        let resolver = self.resolver(&lock, Prefer::Locked, &manifest.requirements);
        let mut known = manifest.requires.clone();
        let mut added = Vec::new();
        while !pending.is_empty() {
            pending = undeclared(&known, &resolver.resolve_all(&pending)?);
            known.extend(pending.iter().map(Requirement::key));
            added.extend_from_slice(&pending);
        }
        if !added.is_empty() {
            let mut changes = Changes::new(self.directory);
            changes.write(
                document.path().into(),
                requires::append(&document, &added)?.source().into(),
            )?;
            self.apply(changes)?;
        }
        Ok(added)
    }

    /// Copies the dependencies into the module, and syncs if there is no lock file.
    pub fn vendor(&self, prefer: Prefer, prunes: bool) -> Result<Outcome> {
        let (_, manifest) = self.manifest()?;
        let mut changes = Changes::new(self.directory);
        let mut outcome = Outcome::default();
        let mut resolved = Vec::new();
        if !manifest.requires.is_empty() {
            let lock = self.current_lock()?;
            let syncs = prefer == Prefer::Newest || lock.generated.is_none();
            if !syncs {
                check_locked(&manifest, &lock)?;
            }
            resolved = self.resolve_manifest(&manifest, &lock, prefer)?;
            outcome.entries = entries_of(&resolved);
            outcome.has_written_lock = if syncs {
                check_complete(&manifest, &resolved)?;
                self.write_lock(&mut changes, &lock, &outcome.entries, None)?
            } else {
                let entries = merged(&lock, &resolved);
                self.write_lock(&mut changes, &lock, &entries, lock.generated.as_deref())?
            };
            resolved.iter().try_for_each(|module| changes.vendor(module))?;
        }
        if prunes {
            outcome.pruned = changes.prune(&resolved)?;
        }
        self.apply(changes)?;
        self.warn_of_unloadable(&manifest, &resolved);
        Ok(outcome)
    }

    fn manifest(&self) -> Result<(Document, Manifest)> {
        let document = Document::read(self.directory.join(MANIFEST)).map_err(|error| match self
            .directory
            .join(MANIFEST)
            .exists()
        {
            true => error,
            false => error.hint("only a module has dependencies; `ivk module create` makes one"),
        })?;
        let manifest = Manifest::decode(&document, None)?;
        Ok((document, manifest))
    }

    fn manifest_if_any(&self) -> Result<Option<(Document, Manifest)>> {
        self.directory.join(MANIFEST).exists().then(|| self.manifest()).transpose()
    }

    /// The lock file, for a command that keeps entries which it has not resolved.
    fn current_lock(&self) -> Result<Lock> {
        let lock = Lock::read(self.directory)?;
        if lock.is_version_1 {
            let error = Error::new(format!("{LOCK_FILE} has the deprecated v1.0 format"));
            return Err(error.hint("`ivk module sync` upgrades it"));
        }
        Ok(lock)
    }

    fn resolver<'a>(
        &'a self,
        lock: &'a Lock,
        prefer: Prefer,
        chosen: &'a [Requirement],
    ) -> Resolver<'a> {
        Resolver { git: self.git, report: self.report, lock, prefer, chosen }
    }

    fn resolve_manifest(
        &self,
        manifest: &Manifest,
        lock: &Lock,
        prefer: Prefer,
    ) -> Result<Vec<Resolved>> {
        let wanted = manifest.distinct_requirements();
        let resolved = self.resolver(lock, prefer, &wanted).resolve_all(&wanted)?;
        check_distinct(resolved.iter().map(|module| &module.entry))?;
        Ok(resolved)
    }

    /// Says whether there was anything to write.
    fn write_lock(
        &self,
        changes: &mut Changes,
        old: &Lock,
        entries: &[Locked],
        generated: Option<&str>,
    ) -> Result<bool> {
        let differs = !old.has_exactly(entries);
        if differs {
            changes.write(self.directory.join(LOCK_FILE), lock::render(entries, generated))?;
        }
        Ok(differs)
    }

    /// From here on a signal has to wait.
    fn apply(&self, changes: Changes) -> Result<()> {
        self.git.check_not_stopped()?;
        changes.apply()
    }

    /// Names the modules that no longer load without these keys, of those that have a copy here.
    fn warn_of_requirers(&self, entries: &[Locked], removed: &[String]) {
        for entry in entries {
            let vendored = self.directory.join(VENDOR_DIRECTORY).join(entry.directory_name());
            let mut copies = [vendored].into_iter().chain(entry.cached());
            let Some(manifest) = copies.find_map(|copy| Manifest::read(&copy, None).ok()) else {
                continue;
            };
            for key in removed.iter().filter(|key| manifest.requires.contains(*key)) {
                self.report.warn(&format!(
                    "{} requires {key}, and does not load without it; remove it too, or run `ivk module tidy` and `ivk module sync`",
                    entry.namespace
                ));
            }
        }
    }

    /// Names the step that is still needed before these dependencies load.
    fn warn_of_unloadable(&self, manifest: &Manifest, resolved: &[Resolved]) {
        for missing in undeclared(&manifest.requires, resolved) {
            let key = missing.key();
            self.report.warn(&format!("a dependency requires {key}; run `ivk module tidy`"));
        }
        for Resolved { entry, .. } in resolved {
            let copy = self.directory.join(VENDOR_DIRECTORY).join(entry.directory_name());
            if copy.exists() && entry.verify(&copy, History::Included).is_err() {
                let copy = copy.display();
                self.report.warn(&format!("{copy} is not what is locked; run `ivk module vendor`"));
            }
        }
    }
}

fn entries_of(resolved: &[Resolved]) -> Vec<Locked> {
    resolved.iter().map(|module| module.entry.clone()).collect()
}

/// The lock's entries, with these added or in the place of theirs.
fn merged(lock: &Lock, resolved: &[Resolved]) -> Vec<Locked> {
    let stays = |old: &&Locked| !resolved.iter().any(|new| new.entry.key == old.key);
    lock.entries.iter().filter(stays).cloned().chain(entries_of(resolved)).collect()
}

/// What these modules require beyond the known keys, each as its first requirer has it. Their
/// authors' passwords are not ours to use.
fn undeclared(known: &BTreeSet<String>, resolved: &[Resolved]) -> Vec<Requirement> {
    let mut seen = known.clone();
    let all = resolved.iter().flat_map(|module| &module.requirements);
    all.filter(|each| seen.insert(each.key())).map(Requirement::without_login).collect()
}

fn check_complete(manifest: &Manifest, resolved: &[Resolved]) -> Result<()> {
    let missing: String =
        undeclared(&manifest.requires, resolved).iter().map(requires::render).collect();
    if missing.is_empty() {
        return Ok(());
    }
    let error = Error::new(format!(
        "missing transitive dependencies: `requires` must have these too:\n{}",
        missing.trim_end()
    ));
    Err(error.hint("`ivk module tidy` adds them"))
}

fn check_locked(manifest: &Manifest, lock: &Lock) -> Result<()> {
    let fault = |requirement: Requirement| {
        let key = requirement.key();
        let message = match lock.entry(&key) {
            Some(locked) if satisfies(locked, &requirement) => return None,
            Some(Locked { resolved_version: tag, .. }) => {
                format!("{key} is locked at {tag}, which is not {}", requirement.constraint)
            }
            None => format!("{key} is missing from lock file"),
        };
        Some(Error::new(message).hint("run `ivk module sync`, or pass --update"))
    };
    Error::all(manifest.distinct_requirements().into_iter().filter_map(fault))
}

fn check_distinct<'a>(entries: impl Iterator<Item = &'a Locked>) -> Result<()> {
    let mut earlier = Vec::<&Locked>::new();
    for entry in entries {
        for other in &earlier {
            let both = format!("{} and {} are both", other.key, entry.key);
            if other.module_id == entry.module_id {
                let id = &entry.module_id;
                return Err(Error::new(format!(
                    "canonical module collision: {both} the module `{id}`"
                )));
            }
            if other.source_id == entry.source_id {
                let id = &entry.source_id;
                let error = Error::new(format!("module name collision: {both} called `{id}`"));
                return Err(error.hint("give one another `alias`"));
            }
        }
        earlier.push(entry);
    }
    Ok(())
}

/// The keys that `id` means: all of a URL, else the one with that namespace, else with that name.
fn matching(id: &str, lock: &Lock, unlocked: &[Requirement]) -> Result<Vec<String>> {
    let locked =
        lock.entries.iter().map(|it| (it.key.clone(), &it.requirement, it.namespace.as_str()));
    let all: Vec<_> =
        locked.chain(unlocked.iter().map(|it| (it.key(), it, it.alias.as_str()))).collect();
    let by_url = all.iter().filter(|(key, requirement, _)| key == id || requirement.git_url == id);
    let mut found: Vec<_> = by_url.map(|(key, ..)| key.clone()).collect();
    if !found.is_empty() {
        return Ok(found);
    }
    let without_version = |namespace| str::split(namespace, '@').next().unwrap_or_default();
    let named = |is_it: &dyn Fn(&str) -> bool| -> Vec<_> {
        let fitting =
            all.iter().filter(|(.., namespace)| !namespace.is_empty() && is_it(namespace));
        fitting.map(|(key, ..)| key.clone()).collect()
    };
    found = named(&|namespace| namespace == id);
    if found.is_empty() {
        found = named(&|namespace| namespace.split('@').next() == Some(id));
    }
    match found.len() {
        1 => Ok(found),
        0 => Err(Error::new(format!("no module found matching {id:?}"))
            .suggest(id, all.iter().map(|(.., namespace)| without_version(*namespace)))),
        _ => Err(Error::new(format!(
            "ambiguous identifier {id:?}: it matches {}",
            found.join(" and ")
        ))),
    }
}
