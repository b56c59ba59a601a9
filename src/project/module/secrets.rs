//! The files of a module that are its user's own, and stay behind when the module travels.

use std::path::Path;

use super::lock::LOCK_FILE;
use super::{MANIFEST, Module, VENDOR_DIRECTORY};
use crate::error::{Error, Result};
use crate::project::{Invowkfile, Project, paths};
use crate::redact;
use crate::sys::fs::{IGNORES_CASE, Status};

/// Whether every user may read the file, or list and enter the directory.
pub fn is_public(status: &Status) -> bool {
    let needed = if status.is_directory() { 0o005 } else { 0o004 };
    status.mode & needed == needed
}

/// Why the file or directory belongs to a tool of the user's, if it does.
pub fn tools_own(relative: &Path) -> Option<&'static str> {
    match relative.file_name()?.as_encoded_bytes() {
        // A vendored module's hash covers all of it.
        _ if relative.starts_with(VENDOR_DIRECTORY) => None,
        b".git" | b".hg" | b".svn" | b".bzr" | b".jj" | b".sl" | b".pijul" | b"_darcs" | b"CVS"
        | b".fslckout" => Some("it belongs to version control"),
        name => paths::is_editor_file(name).then_some("it belongs to an editor"),
    }
}

/// Refuses a file that names repositories, if a URL there holds a password or a token. A
/// dependency's manifest and lock file are its author's, who has published them.
pub fn check_has_no_login(root: &Path, relative: &Path) -> Result<()> {
    let is_vendored = relative.iter().any(|name| name == VENDOR_DIRECTORY);
    let is_own = !is_vendored && (relative.ends_with(MANIFEST) || relative.ends_with(LOCK_FILE));
    if !is_own && !relative.ends_with(".git/config") {
        return Ok(());
    }
    let path = root.join(relative);
    let text = String::from_utf8_lossy(&std::fs::read(&path).unwrap_or_default()).into_owned();
    let Some(secret) = redact::secrets(&text).next() else { return Ok(()) };
    let hint = if relative.ends_with(MANIFEST) {
        "take it out, and use a credential helper or GIT_TOKEN"
    } else {
        "`ivk module vendor` writes the module's lock file and copies without it"
    };
    let error = Error::new("a URL holds a password or a token, which would be published");
    Err(error.at(&path, redact::hide_passwords(text.clone()), secret.start).hint(hint))
}

/// Tells a module's dotenv files: those with the usual names, and those that it declares.
#[derive(Debug, Clone)]
pub struct DotenvFiles {
    /// As in `env.files`, without a leading `./`.
    declared: Vec<String>,
}

impl DotenvFiles {
    pub fn of(module: &Module) -> Self {
        let file = module.invowkfile(&module.manifest.id).ok().flatten();
        Self { declared: file.iter().flat_map(declared_in).collect() }
    }

    /// Those of every source beneath `root`, by their paths from there.
    pub fn of_project(project: &Project, root: &Path) -> Self {
        let mut declared = Vec::new();
        for file in project.sources() {
            let Ok(inside) = file.directory.strip_prefix(root) else { continue };
            let from_root = |name| paths::clean(&inside.join(name)).to_string_lossy().into_owned();
            declared.extend(declared_in(file).into_iter().map(from_root));
        }
        Self { declared }
    }

    /// `relative` starts at the module's directory. A vendored copy has none: it is published
    /// content, and its hash covers every file.
    pub fn contain(&self, relative: &Path) -> bool {
        let path = comparable(&relative.to_string_lossy());
        let name = path.rsplit('/').next().unwrap_or_default();
        let is_usual = name.ends_with(".env") || name.starts_with(".env.") || name == ".envrc";
        let names_it =
            |declared: &String| may_name(comparable(declared).trim_end_matches('?'), &path);
        !relative.starts_with(VENDOR_DIRECTORY) && (is_usual || self.declared.iter().any(names_it))
    }

    /// Whether some command names exactly this file, and fails without it.
    pub fn require(&self, relative: &Path) -> bool {
        let path = comparable(&relative.to_string_lossy());
        self.declared.iter().any(|declared| Path::new(&path) == Path::new(&comparable(declared)))
    }
}

/// Equal for two spellings that this system takes for one path.
fn comparable(path: &str) -> String {
    let path = if cfg!(windows) { path.replace('\\', "/") } else { path.into() };
    if IGNORES_CASE { path.trim_start_matches("./").to_lowercase() } else { path }
}

fn declared_in(file: &Invowkfile) -> Vec<String> {
    let mut declared = file.env.files.clone();
    for command in file.names().filter_map(|name| file.command(name)) {
        declared.extend(command.env.files);
        declared.extend(command.implementations.into_iter().flat_map(|each| each.env.files));
    }
    let tidy = |name: &String| name.trim_start_matches("./").to_owned();
    declared.iter().map(tidy).collect()
}

/// A variable in the declared name may have any value. One that is the whole name says nothing.
fn may_name(declared: &str, path: &str) -> bool {
    match declared.split_once("${").zip(declared.rsplit_once('}')) {
        Some((("", _), (_, ""))) => false,
        Some(((start, _), (_, end))) => path.starts_with(start) && path.ends_with(end),
        None => declared == path,
    }
}
