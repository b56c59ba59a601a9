//! A module's dependencies from git: resolving, locking and vendoring them.
//!
//! Each command does all that can fail or take long first, and only then changes the module.

mod address;
mod changes;
mod checkout;
mod committing;
mod consistency;
mod git;
mod leftovers;
mod resolve;

use std::path::Path;

pub use git::Git;
pub use resolve::Prefer;

use super::lock::{self, LOCK_FILE, Lock, Locked};
use super::tree::{History, executables};
use super::{MANIFEST, Manifest, Requirement, VENDOR_DIRECTORY, requires};
use crate::cue::Document;
use crate::error::{Error, Result};
use crate::redact::split_login;
use changes::Changes;
use consistency::{check_complete, check_distinct, check_locked, undeclared};
use resolve::{Resolved, Resolver};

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
    /// The entries that the lock file had.
    pub earlier: Vec<Locked>,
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
            leftovers::clear_unfinished_files(self.directory);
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
        let required: Vec<_> = entries.iter().filter(is_required).cloned().collect();
        self.check_together(&required, &resolved, &|entry| is_new(entry, &lock))?;

        let mut changes = Changes::new(self.directory);
        self.write_lock(&mut changes, &lock, &entries, lock.generated.as_deref())?;
        changes.write(edited.path().into(), edited.source().into())?;
        self.refresh_vendored(&mut changes, &lock, &resolved)?;
        self.apply(changes)?;
        self.warn_of_unloadable(&Manifest::decode(&edited, None)?, &resolved);
        Ok(resolved[0].entry.clone())
    }

    /// Gives the namespace of each entry that went, or the key of a requirement that had none.
    pub fn remove(&self, id: &str) -> Result<Vec<String>> {
        check_is_not_inside_module(self.directory)?;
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
        self.refresh_vendored(&mut changes, &lock, &resolved)?;
        self.apply(changes)?;
        self.warn_of_unloadable(&manifest, &resolved);
        Ok(Outcome { entries, earlier: lock.entries, has_written_lock, pruned: Vec::new() })
    }

    /// Moves all entries and requirements, or those that `id` names, to the newest versions allowed.
    pub fn update(&self, id: Option<&str>) -> Result<Outcome> {
        check_is_not_inside_module(self.directory)?;
        let lock = self.current_lock()?;
        let manifest = self.manifest_if_any()?.map(|(_, manifest)| manifest);
        let declared: Vec<_> = manifest.iter().flat_map(Manifest::distinct_requirements).collect();
        let is_unlocked = |each: &&Requirement| lock.entry(&each.key()).is_none();
        let unlocked: Vec<_> = declared.iter().filter(is_unlocked).cloned().collect();
        let keys = id.map(|id| matching(id, &lock, &unlocked)).transpose()?;
        let is_chosen = |key: &String| keys.as_ref().is_none_or(|keys| keys.contains(key));
        let as_declared = |entry: &Locked| {
            let found = declared.iter().find(|each| each.key() == entry.key);
            found.unwrap_or(&entry.requirement).clone()
        };
        let locked = lock.entries.iter().filter(|entry| is_chosen(&entry.key)).map(as_declared);
        let (chosen, left): (Vec<_>, Vec<_>) =
            unlocked.into_iter().partition(|each| is_chosen(&each.key()));
        let wanted: Vec<_> = locked.chain(chosen).collect();
        let resolved = self.resolver(&lock, Prefer::Newest, &wanted).resolve_all(&wanted)?;
        let entries = merged(&lock, &resolved);
        self.check_together(&entries, &resolved, &|entry| is_new(entry, &lock))?;

        let mut changes = Changes::new(self.directory);
        let has_written_lock =
            self.write_lock(&mut changes, &lock, &entries, lock.generated.as_deref())?;
        self.refresh_vendored(&mut changes, &lock, &resolved)?;
        self.apply(changes)?;
        if let Some(manifest) = &manifest {
            self.warn_of_unloadable(manifest, &resolved);
            for key in left.iter().map(Requirement::key) {
                self.report.warn(&format!("{key} is not locked yet; run `ivk module sync`"));
            }
        }
        let entries = entries_of(&resolved);
        Ok(Outcome { entries, earlier: lock.entries, has_written_lock, pruned: Vec::new() })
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
        let mut edits = Vec::new();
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
            changes.keep_line_ends()?;
            edits.extend(resolved.iter().filter_map(|module| self.edits(&lock, &module.entry)));
            outcome.earlier = lock.entries;
        }
        if prunes {
            outcome.pruned = changes.prune(&resolved)?;
        }
        self.apply(changes)?;
        edits.iter().for_each(|edited| self.report.warn(&format!("replaced {edited}")));
        for module in &resolved {
            let obstacles = committing::obstacles(&module.entry.vendored(self.directory));
            obstacles.iter().for_each(|obstacle| self.report.warn(obstacle));
        }
        self.warn_of_unloadable(&manifest, &resolved);
        Ok(outcome)
    }

    fn manifest(&self) -> Result<(Document, Manifest)> {
        let is_there = || self.directory.join(MANIFEST).exists();
        let document = Manifest::document(self.directory).map_err(|error| {
            if is_there() { error } else { error.hint(no_manifest_hint(self.directory)) }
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
        let Self { directory, git, report } = *self;
        Resolver { directory, git, report, lock, prefer, chosen }
    }

    fn resolve_manifest(
        &self,
        manifest: &Manifest,
        lock: &Lock,
        prefer: Prefer,
    ) -> Result<Vec<Resolved>> {
        let wanted = manifest.distinct_requirements();
        let resolved = self.resolver(lock, prefer, &wanted).resolve_all(&wanted)?;
        self.check_together(&entries_of(&resolved), &resolved, &|_| false)?;
        Ok(resolved)
    }

    /// Fails if two entries collide, or if a change would give one a version of another that it
    /// cannot use. Where the manifest or the lock has that already, the project's choice stands.
    fn check_together(
        &self,
        entries: &[Locked],
        resolved: &[Resolved],
        is_changed: &dyn Fn(&Locked) -> bool,
    ) -> Result<()> {
        check_distinct(entries.iter())?;
        let mut conflicts = Vec::new();
        for entry in entries {
            let requirements = match resolved.iter().find(|module| module.entry.key == entry.key) {
                Some(module) => module.requirements.clone(),
                None => self.manifest_of(entry).unwrap_or_default().requirements,
            };
            for requirement in &requirements {
                let key = requirement.key();
                let Some(used) = entries.iter().find(|used| used.key == key) else { continue };
                let Err(conflict) = used.check_suits(&entry.module_id, requirement) else {
                    continue;
                };
                if is_changed(entry) || is_changed(used) {
                    let hint =
                        "write the versions that you want in `requires`, and run `ivk module sync`";
                    conflicts.push(conflict.hint(hint));
                } else {
                    self.report.warn(&conflict.to_string());
                }
            }
        }
        Error::all(conflicts)
    }

    /// From whichever copy is at hand.
    fn manifest_of(&self, entry: &Locked) -> Option<Manifest> {
        entry.copies(self.directory).find_map(|copy| Manifest::read(&copy, None).ok())
    }

    /// A vendored copy follows its entry to another version, unless someone has edited it.
    fn refresh_vendored(&self, changes: &mut Changes, lock: &Lock, new: &[Resolved]) -> Result<()> {
        for module in new {
            let Resolved { entry, .. } = module;
            let copy = entry.vendored(self.directory);
            let is_outdated = |old: &Locked| {
                old.content_hash.is_some()
                    && old.content_hash != entry.content_hash
                    && old.matches(&copy, History::Included).unwrap_or(false)
            };
            let has_other_modes = || {
                entry.matches(&copy, History::Included).unwrap_or(false)
                    && executables(&module.copy) != executables(&copy)
            };
            if lock.entry(&entry.key).is_some_and(is_outdated) || has_other_modes() {
                changes.vendor(module)?;
            }
        }
        Ok(())
    }

    /// Describes the vendored copy, if it is neither what was locked nor what will be.
    fn edits(&self, old: &Lock, entry: &Locked) -> Option<String> {
        let copy = entry.vendored(self.directory);
        let earlier = old.entry(&entry.key).unwrap_or(entry);
        let differs = |from: &Locked| from.matches(&copy, History::Included).is_ok_and(|is| !is);
        (differs(entry) && differs(earlier))
            .then(|| format!("{}, which differed ({})", copy.display(), earlier.difference(&copy)))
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
            let Some(manifest) = self.manifest_of(entry) else { continue };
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
            let copy = entry.vendored(self.directory);
            if copy.exists() && !entry.matches(&copy, History::Included).unwrap_or(false) {
                let copy = copy.display();
                self.report.warn(&format!("{copy} is not what is locked; run `ivk module vendor`"));
            }
        }
    }
}

fn module_above(directory: &Path) -> Option<&Path> {
    directory.ancestors().skip(1).find(|above| above.join(MANIFEST).exists())
}

fn no_manifest_hint(directory: &Path) -> String {
    match module_above(directory) {
        Some(module) => format!("run this in {}, which has one", module.display()),
        None => {
            format!("write one, such as: echo 'module: \"app\", version: \"0.1.0\"' >{MANIFEST}")
        }
    }
}

/// For the commands that need no manifest, and in a module's subdirectory would find nothing to do.
pub fn check_is_not_inside_module(directory: &Path) -> Result<()> {
    let has_own = [MANIFEST, LOCK_FILE].iter().any(|name| directory.join(name).exists());
    if has_own || module_above(directory).is_none() {
        return Ok(());
    }
    let error = Error::new(format!("{} has no {MANIFEST}", directory.display()));
    Err(error.hint(no_manifest_hint(directory)))
}

fn is_new(entry: &Locked, lock: &Lock) -> bool {
    lock.entry(&entry.key).is_none_or(|old| old.resolved_version != entry.resolved_version)
}

fn entries_of(resolved: &[Resolved]) -> Vec<Locked> {
    resolved.iter().map(|module| module.entry.clone()).collect()
}

/// The lock's entries, with these added or in the place of theirs.
fn merged(lock: &Lock, resolved: &[Resolved]) -> Vec<Locked> {
    let stays = |old: &&Locked| !resolved.iter().any(|new| new.entry.key == old.key);
    lock.entries.iter().filter(stays).cloned().chain(entries_of(resolved)).collect()
}

/// The keys that `id` means: all of a URL, else the one with that namespace, else with that name.
fn matching(id: &str, lock: &Lock, unlocked: &[Requirement]) -> Result<Vec<String>> {
    let id = split_login(id).0;
    let id = id.as_str();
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
            .hiding_logins()
            .suggest(id, all.iter().map(|(.., namespace)| without_version(*namespace)))),
        _ => Err(Error::new(format!(
            "ambiguous identifier {id:?}: it matches {}",
            found.join(" and ")
        ))),
    }
}
