//! Visits each place in turn, and admits the modules that it finds there.

use std::path::Path;
use std::sync::Arc;

use super::places::{Candidate, Place};
use super::{Diagnostic, Member, Origin, Project, Required, enclosing_root};
use crate::error::{Error, Result};
use crate::project::invowkfile::{INVOWKFILE, ROOT_SOURCE};
use crate::project::module::lock::{Lock, Locked, download_directory};
use crate::project::module::{
    self, Manifest, Module, Requirement, VENDOR_DIRECTORY, left_out, linked, tree,
};
use crate::project::{Config, Include, Invowkfile, Step};

/// The terms on which a module joins a project.
#[derive(Clone, Copy)]
pub(super) struct Terms<'a> {
    pub alias: Option<&'a str>,
    pub origin: Origin,
    pub global: bool,
}

impl Terms<'_> {
    fn of(origin: Origin) -> Self {
        Self { alias: None, origin, global: origin == Origin::Global }
    }
}

impl Project {
    /// Like [`Self::discover`], but goes on past faults, for those who report on a project.
    pub(crate) fn survey(directory: &Path, config: &Config) -> Self {
        let bundled = crate::project::bundle::current().map(|it| it.start_of_search(directory));
        let place = Place::nearest(bundled.as_deref().unwrap_or(directory));
        if let Ok(Some(place)) = &place
            && let Some(project) = Self::calling(place, config)
        {
            return project;
        }
        Self::at(place, config)
    }

    /// A dependency's script runs in the copy's directory, and an `ivk` that it calls still means
    /// the project that has required it.
    fn calling(place: &Place, config: &Config) -> Option<Self> {
        let copy = place.has_manifest.then_some(&place.directory)?;
        let root = std::env::var_os("IVK_PROJECT_DIR")?;
        let is_cached = || Some(copy.starts_with(download_directory()?.canonicalize().ok()?));
        if !copy.parent()?.ends_with(VENDOR_DIRECTORY) && !is_cached()? {
            return None;
        }
        let mut project = Self::at(Place::nearest(root.as_ref()), config);
        let is_it = |&source: &usize| is_same_directory(&project.sources()[source].directory, copy);
        project.current = Some(project.members.iter().filter_map(|it| it.source).find(is_it)?);
        Some(project)
    }

    fn at(place: Result<Option<Place>>, config: &Config) -> Self {
        let mut project = Self::default();
        match place {
            Ok(Some(place)) => {
                let error = project.add_from_root(&place, config).err();
                project.faults.extend(error);
            }
            Ok(None) => {}
            Err(error) => project.faults.push(error),
        }
        project.with_shared(config)
    }

    /// Adds the place, as a part of the outermost project that includes it.
    fn add_from_root(&mut self, place: &Place, config: &Config) -> Result<()> {
        let enclosing = place.invowkfile.as_ref().map(|_| enclosing_root(&place.directory));
        let Some(root) = enclosing.transpose()?.flatten() else {
            self.add_own(place, config);
            return Ok(());
        };
        self.add_own(&Place::read(&root)?, config);
        self.current = self.sources.iter().position(|file| file.directory == place.directory);
        Ok(())
    }

    /// A project whose own source is this file, among the modules and projects around it.
    pub(crate) fn around_file(file: Invowkfile, config: &Config) -> Self {
        if file.depth() > 0 && file.path.ends_with(INVOWKFILE) {
            return Self::survey(&file.directory, config);
        }
        let place = Place::read(&file.directory).unwrap_or_default();
        let mut project = Self { has_own_file: true, ..Self::default() };
        project.add_source(file);
        project.add_own(&Place { invowkfile: None, ..place }, config);
        project.with_shared(config)
    }

    /// A project of this module, first, and of those that it may refer to.
    pub(crate) fn around_module(module: Module) -> Self {
        let mut project = Self::default();
        project.add_module(module, Terms::of(Origin::Local));
        project.with_shared(&Config::default())
    }

    /// Adds the modules that apply in every directory.
    fn with_shared(mut self, config: &Config) -> Self {
        self.config = config.clone();
        (self.own_sources, self.own_faulty) = (self.sources.len(), self.faulty.len());
        config.includes.iter().for_each(|include| self.add_include(include));
        self.add_provisioned();
        if let Some(directory) = module::global_directory() {
            self.add_directory(&directory, Terms::of(Origin::Global));
        }
        // A sub-project that did not load would look like a misspelled one.
        if self.faults.is_empty() {
            self.faults = self.faults_of_uses();
        }
        self
    }

    pub(super) fn skip(&mut self, code: &'static str, path: &Path, error: Error) {
        self.diagnostics.push(Diagnostic { code, path: path.into(), error });
    }

    /// The value, or `None` and a diagnostic.
    pub(super) fn attempt<T>(
        &mut self,
        code: &'static str,
        path: &Path,
        result: Result<T>,
    ) -> Option<T> {
        result.map_err(|error| self.skip(code, path, error)).ok()
    }

    fn add_own(&mut self, place: &Place, config: &Config) {
        self.root = Some(place.directory.clone());
        if let Some(path) = &place.invowkfile {
            self.add_own_file(place, path);
        }
        self.add_own_modules(place, config);
        if self.has_own_file {
            self.add_projects(config);
        }
    }

    pub(super) fn add_own_modules(&mut self, place: &Place, config: &Config) {
        if place.has_manifest && module::id_in_name(&place.directory).is_none() {
            self.add_own_dependencies(&place.directory);
        }
        for candidate in &place.modules {
            // An include may give this very module an alias.
            let is_it = |include: &&Include| {
                include.path.file_name() == candidate.path.file_name()
                    && is_same_directory(&include.path, &candidate.path)
            };
            let alias =
                config.includes.iter().find(is_it).and_then(|include| include.alias.as_deref());
            self.add_candidate(candidate, Terms { alias, ..Terms::of(Origin::Local) });
        }
    }

    /// Beside a manifest, the file is a module's. A checkout or a container's workspace may lack
    /// the module's name; it still gets its script files and what it requires.
    fn add_own_file(&mut self, place: &Place, path: &Path) {
        let directory = &place.directory;
        if place.has_manifest
            && module::id_in_name(directory).is_some()
            && let Some(module) =
                self.attempt("module_load_skipped", directory, Module::load(directory))
            && module.has_invowkfile
        {
            self.add_module(module, Terms::of(Origin::Local));
            self.has_own_file = self.sources.first().is_some_and(|own| own.directory == *directory);
            if !self.has_own_file {
                self.faults.extend(self.diagnostics.drain(..).map(|skipped| skipped.error));
            }
            return;
        }
        match Invowkfile::read(path, place.has_manifest) {
            Ok(file) => self.has_own_file = self.add_source(file) == 0,
            Err(error) => self.faults.push(error),
        }
    }

    fn add_own_dependencies(&mut self, directory: &Path) {
        match Manifest::read(directory, None) {
            Ok(manifest) => {
                let directory = directory.into();
                let module =
                    Module { directory, manifest, has_invowkfile: true, has_vendored: true };
                let found = self.dependencies_of(&module);
                self.add_dependencies(found, false);
            }
            Err(fault) => {
                for entry in Lock::read(directory).unwrap_or_default().entries {
                    self.keep_with_fault(&entry.source_id, None, fault.clone());
                }
                self.skip("module_load_skipped", directory, fault);
            }
        }
    }

    pub(super) fn add_source(&mut self, mut file: Invowkfile) -> usize {
        if file.is_module && !file.projects.is_empty() {
            let error = Error::new("a module cannot have `projects`");
            self.faults.push(file.at_root(&[Step::Field("projects")], error));
        }
        if let Some(root) = self.root.as_ref().filter(|_| file.is_module) {
            file.root.clone_from(root);
        }
        self.faults.extend(file.check_tree().err());
        self.sources.push(Arc::new(file));
        self.sources.len() - 1
    }

    fn add_include(&mut self, include: &Include) {
        let terms = Terms { alias: include.alias.as_deref(), ..Terms::of(Origin::Included) };
        match include.path.symlink_metadata() {
            Ok(found) if !found.is_file() => {
                self.add_candidate(
                    &Candidate { path: include.path.clone(), is_link: found.is_symlink() },
                    terms,
                );
            }
            _ => {
                let message =
                    format!("the include {} is not a module directory", include.path.display());
                self.skip("include_not_module", &include.path, Error::new(message));
                self.keep_id_of(&include.path, terms.alias);
            }
        }
    }

    /// For a module that the latest diagnostic has left out.
    pub(super) fn keep_id_of(&mut self, directory: &Path, alias: Option<&str>) {
        if let Some(id) = alias.or(module::id_in_name(directory)).filter(|id| *id != ROOT_SOURCE) {
            self.keep_faulty(id, directory);
        }
    }

    pub(super) fn add_directory(&mut self, directory: &Path, terms: Terms<'_>) {
        let place = self.attempt("module_scan_failed", directory, Place::read(directory));
        for candidate in place.iter().flat_map(|place| &place.modules) {
            self.add_candidate(candidate, terms);
        }
    }

    pub(super) fn add_candidate(&mut self, candidate: &Candidate, terms: Terms<'_>) {
        match self.load_candidate(candidate, terms.origin) {
            Some(module) => self.add_module(module, terms),
            None => self.keep_id_of(&candidate.path, terms.alias),
        }
    }

    pub(super) fn load_candidate(
        &mut self,
        candidate: &Candidate,
        origin: Origin,
    ) -> Option<Module> {
        let code = match origin {
            _ if candidate.is_link => "module_symlink_skipped",
            _ if module::id_in_name(&candidate.path) == Some(ROOT_SOURCE) => {
                "reserved_module_name_skipped"
            }
            Origin::Included => "include_module_load_failed",
            _ => "module_load_skipped",
        };
        self.attempt(code, &candidate.path, candidate.load())
    }

    fn add_module(&mut self, module: Module, terms: Terms<'_>) {
        if !self.is_new(&module, terms) {
            return;
        }
        let mut found = self.dependencies_of(&module);
        if !terms.global {
            self.refuse_stand_ins(&module, &found.locked);
        }
        match found.tampering.take() {
            Some(fault) => {
                let source_id = terms.alias.unwrap_or(&module.manifest.id);
                self.keep_with_fault(source_id, Some(&module.directory), fault);
            }
            None => self.admit(module, terms, &found.locked),
        }
        self.add_dependencies(found, terms.global);
    }

    /// Whether the source id is free. Two different modules cannot have one.
    pub(super) fn is_new(&mut self, module: &Module, terms: Terms<'_>) -> bool {
        let source_id = terms.alias.unwrap_or(&module.manifest.id);
        let directory = &module.directory;
        if source_id == ROOT_SOURCE {
            let message = format!("{}: the alias `{source_id}` is reserved", directory.display());
            self.skip("reserved_module_name_skipped", directory, Error::new(message));
            return false;
        }
        if self.projects.contains_key(source_id) {
            let message = format!(
                "source name collision: a sub-project and {} are both `{source_id}`",
                directory.display()
            );
            self.faults.push(Error::new(message));
            return false;
        }
        let Some(&position) = self.member_ids.get(source_id) else {
            return self.check_source(source_id).is_ok();
        };
        let earlier = &mut self.members[position];
        let other = &earlier.module.directory;
        if terms.global && !earlier.global {
            // It stands in for the global module, for those who rely on that one too.
            earlier.global = true;
        } else if !is_same_directory(other, directory) && !has_same_content(other, directory) {
            let (other, directory) = (other.display(), directory.display());
            let message =
                format!("module name collision: {other} and {directory} are both `{source_id}`");
            let hint = "give one an `alias`, in the configuration's `includes` or in `requires`";
            self.faults.push(Error::new(message).hint(hint));
        }
        false
    }

    /// `lock` has the entries that say what the module's requirements are.
    pub(super) fn admit(&mut self, module: Module, terms: Terms<'_>, lock: &[Locked]) {
        let source_id = terms.alias.unwrap_or(&module.manifest.id).to_owned();
        let locked = lock.iter().find(|entry| entry.source_id == source_id).map(|entry| Locked {
            left_out: left_out::of(entry, &module.directory),
            ..entry.clone()
        });
        let file = match &locked {
            Some(entry) => linked::invowkfile(&module, entry),
            None => module.invowkfile(&source_id),
        };
        let file = self.attempt("invowkfile_parse_skipped", &module.directory, file);
        if file.is_none() {
            self.keep_faulty(&source_id, &module.directory);
        }
        let source = file.flatten().map(|file| self.add_source(file));
        let required = |requirement: &Requirement| {
            let key = requirement.key();
            let Locked { module_id, source_id, .. } = lock.iter().find(|entry| entry.key == key)?;
            let alias = Some(&requirement.alias).filter(|alias| !alias.is_empty());
            let known_as = alias.unwrap_or(module_id).clone();
            Some(Required { module_id: module_id.clone(), source_id: source_id.clone(), known_as })
        };
        let requires = module.manifest.requirements.iter().filter_map(required).collect();
        let Terms { origin, global, .. } = terms;
        self.member_ids.insert(source_id.clone(), self.members.len());
        self.members.push(Member { module, source_id, origin, global, source, requires, locked });
    }
}

fn is_same_directory(a: &Path, b: &Path) -> bool {
    a == b || matches!((a.canonicalize(), b.canonicalize()), (Ok(a), Ok(b)) if a == b)
}

fn has_same_content(a: &Path, b: &Path) -> bool {
    let hash = |directory| tree::content_hash(directory, tree::History::Included);
    matches!((hash(a), hash(b)), (Ok(a), Ok(b)) if a == b)
}
