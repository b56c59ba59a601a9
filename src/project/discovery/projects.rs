//! The sub-projects that a root's `projects` names, and the root of the one that we stand in.

use std::path::{Path, PathBuf};

use super::Project;
use super::places::Place;
use crate::cue::Document;
use crate::error::{Error, Result};
use crate::project::invowkfile::{INVOWKFILE, ROOT_SOURCE};
use crate::project::module::{self, tree};
use crate::project::{Config, Invowkfile, Step, paths};
use crate::shell::pattern::PathGlob;

/// Which directories the globs of one `projects` mean. The last that matches decides.
struct Globs(Vec<Glob>);

struct Glob {
    includes: bool,
    text: PathBuf,
    pattern: PathGlob,
}

impl Globs {
    fn new<'a>(texts: impl Iterator<Item = &'a str>) -> Self {
        let glob = |text: &str| {
            let rest = text.strip_prefix('!').unwrap_or(text);
            let pattern = PathGlob::new(rest.as_bytes()).ok()?;
            Some(Glob { includes: rest == text, text: paths::clean(rest.as_ref()), pattern })
        };
        Self(texts.filter_map(glob).collect())
    }

    fn include(&self, path: &Path) -> bool {
        let bytes = path.as_os_str().as_encoded_bytes();
        let last = self.0.iter().rfind(|glob| glob.pattern.matches(bytes));
        last.is_some_and(|glob| glob.includes) && self.may_enter(path)
    }

    fn may_include_inside(&self, path: &Path) -> bool {
        let bytes = path.as_os_str().as_encoded_bytes();
        let inside = |glob: &Glob| glob.includes && glob.pattern.may_match_inside(bytes);
        self.0.iter().any(inside) && self.may_enter(path)
    }

    /// No wildcard leads into a hidden directory, `node_modules` or a module.
    fn may_enter(&self, path: &Path) -> bool {
        let is_foreign = |directory: &&Path| {
            let name = directory.file_name().unwrap_or_default();
            name.as_encoded_bytes().starts_with(b".")
                || name == "node_modules"
                || module::id_in_name(directory).is_some()
        };
        let is_spelled_out = |foreign: &Path| {
            // As in a shell, `.*` asks for hidden ones.
            let has_dot = |path: &Path| {
                let name = path.iter().nth(foreign.iter().count() - 1).unwrap_or_default();
                name.as_encoded_bytes().starts_with(b".")
            };
            let asks = |text: &Path| text.starts_with(foreign) || has_dot(foreign) && has_dot(text);
            self.0.iter().any(|glob| glob.includes && asks(&glob.text))
        };
        path.ancestors().find(is_foreign).is_none_or(is_spelled_out)
    }

    /// In name order, from `base`. A link is followed only if it is itself a match.
    fn directories(&self, base: &Path) -> Result<Vec<PathBuf>> {
        let mut found = Vec::new();
        tree::walk(base, |path, kind| {
            if (kind.is_dir() || kind.is_symlink()) && self.include(path) {
                found.push(path.into());
            }
            kind.is_dir() && self.may_include_inside(path)
        })?;
        found.sort_unstable();
        Ok(found)
    }
}

/// The outermost directory whose `projects` lead to this one, if any does.
pub(crate) fn enclosing_root(start: &Path) -> Result<Option<PathBuf>> {
    let mut root: Option<&Path> = None;
    for directory in start.ancestors().skip(1) {
        let path = directory.join(INVOWKFILE);
        // A stranger's file above us is none of our business.
        if !path.is_file() || !Place::read(directory).is_ok_and(|it| it.check_owners(start).is_ok())
        {
            continue;
        }
        let Some(globs) = declared_globs(&path)? else { continue };
        let inner = |path: &Path| {
            path.strip_prefix(directory).is_ok_and(|rest| globs.include(&paths::clean(rest)))
        };
        if inner(start) || root.is_some_and(inner) {
            root = Some(directory);
        }
    }
    Ok(root.map(Path::to_owned))
}

/// A file that is broken matters only if it seems to have the field.
fn declared_globs(path: &Path) -> Result<Option<Globs>> {
    let text = crate::sys::read_file_within(path, 5 << 20).unwrap_or_default();
    let text = String::from_utf8_lossy(&text);
    if !text.contains("projects") {
        return Ok(None);
    }
    match Document::read(path) {
        Ok(document) => {
            let list = document.root().get("projects");
            Ok(list.map(|list| Globs::new(list.items().filter_map(|item| item.as_str()))))
        }
        Err(error) if text.lines().any(|line| line.starts_with("projects:")) => Err(error),
        Err(_) => Ok(None),
    }
}

impl Project {
    /// Adds the sub-projects of the first source, and theirs.
    pub(super) fn add_projects(&mut self, config: &Config) {
        let mut pending = vec![0];
        while let Some(parent) = pending.pop() {
            let parent = std::sync::Arc::clone(&self.sources[parent]);
            if parent.projects.is_empty() {
                continue;
            }
            match self.add_children(&parent, config) {
                Ok(added) => pending.extend(added),
                Err(error) => self.faults.push(error),
            }
        }
    }

    fn add_children(&mut self, parent: &Invowkfile, config: &Config) -> Result<Vec<usize>> {
        let globs = Globs::new(parent.projects.iter().map(String::as_str));
        let mut added = Vec::new();
        let mut matched = Vec::new();
        for inner in globs.directories(&parent.directory)? {
            let place = Place::read(&parent.directory.join(&inner))?;
            let Some(path) = &place.invowkfile else { continue };
            matched.push(inner);
            match self.add_child(parent, &place, path) {
                Ok(None) => continue,
                Ok(Some(source)) => added.push(source),
                Err(error) => self.faults.push(error),
            }
            self.add_own_modules(&place, config);
        }
        for (position, text) in parent.projects.iter().enumerate() {
            let alone = Globs::new([text.as_str()].into_iter());
            if !text.starts_with('!') && !matched.iter().any(|inner| alone.include(inner)) {
                let error = Error::new(format!("`{text}` matches no directory with an invowkfile"));
                let error = parent.at_root(&[Step::Field("projects"), Step::Item(position)], error);
                self.skip("projects_unmatched", &parent.path, error);
            }
        }
        Ok(added)
    }

    /// `None` if another glob has led to it already.
    fn add_child(
        &mut self,
        parent: &Invowkfile,
        place: &Place,
        path: &Path,
    ) -> Result<Option<usize>> {
        let directory = &place.directory;
        let mut file = Invowkfile::read_within(path, place.has_manifest, &parent.root)?;
        let of_directory = || directory.file_name().unwrap_or_default().to_string_lossy().into();
        let name = file.own_name.clone().unwrap_or_else(of_directory);
        let other = match self.source_named(&name) {
            Some(source) if self.sources[source].directory == *directory => return Ok(None),
            Some(source) => Some(&self.sources[source].directory),
            None => self.member(&name).map(|member| &member.module.directory),
        };
        if let Some(other) = other.or((name == ROOT_SOURCE).then_some(&parent.root)) {
            let both = format!("{} and {}", other.display(), directory.display());
            let error = Error::new(format!("source name collision: {both} are both `{name}`"))
                .hint("give one a `name` in its invowkfile, or leave it out with a `!` glob");
            return Err(parent.at_root(&[Step::Field("projects")], error));
        }
        file.source = name;
        file.inherit_from(parent);
        self.projects.insert(file.source.clone(), self.sources.len());
        Ok(Some(self.add_source(file)))
    }
}
