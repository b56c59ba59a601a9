//! A module: a directory `<id>.invowkmod` with a manifest and, unless it is a library, commands.

pub(crate) mod archive;
mod difference;
pub(crate) mod fetch;
pub(crate) mod left_out;
pub(crate) mod linked;
pub(crate) mod lock;
mod manifest;
mod requires;
pub(crate) mod secrets;
pub(crate) mod selection;
pub(crate) mod tree;
mod version;

use crate::sys::os_str::OsStrExt;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

pub(crate) use manifest::{Manifest, Requirement};

use super::invowkfile::{INVOWKFILE, ROOT_SOURCE};
use super::{Invowkfile, names, paths};
use crate::error::{Error, Result};
use crate::sys::dirs;

pub(crate) const SUFFIX: &str = ".invowkmod";
pub(crate) const MANIFEST: &str = "invowkmod.cue";
pub(crate) const VENDOR_DIRECTORY: &str = "invowk_modules";

/// Faults of a module's files that are reported.
const FAULT_LIMIT: usize = 20;

/// A module whose layout and manifest are valid.
#[derive(Debug, Clone)]
pub(crate) struct Module {
    pub directory: PathBuf,
    pub manifest: Manifest,
    pub has_invowkfile: bool,
    pub has_vendored: bool,
}

/// Where the modules that apply everywhere are installed.
pub(crate) fn global_directory() -> Option<PathBuf> {
    match super::bundle::current() {
        Some(bundle) => Some(bundle.global_modules()),
        None => Some(dirs::home()?.join(".invowk/cmds")),
    }
}

/// The id in a path that ends in `<id>.invowkmod`.
pub(crate) fn id_in_name(path: &Path) -> Option<&str> {
    let id = path.file_name()?.to_str()?.strip_suffix(SUFFIX)?;
    names::check_module_id(id).is_ok().then_some(id)
}

pub(crate) fn check_id(id: &str) -> Result<()> {
    match names::check_module_id(id) {
        Err(why) => Err(Error::new(format!("`{id}` {why}"))),
        Ok(()) if id == ROOT_SOURCE => {
            Err(Error::new(format!("the module name `{id}` is reserved")))
        }
        Ok(()) => Ok(()),
    }
}

impl Module {
    /// Checks the directory's name, its files and its manifest, but not its invowkfile.
    pub fn load(directory: &Path) -> Result<Self> {
        let name = directory.file_name().unwrap_or_default().to_string_lossy();
        let Some(id) = name.strip_suffix(SUFFIX) else {
            let path = directory.display();
            return Err(Error::new(format!(
                "{path} is not a module: its name must end in {SUFFIX}"
            )));
        };
        check_id(id)?;
        let mut faults = Vec::new();
        let (mut has_manifest, mut has_invowkfile, mut has_vendored) = (false, false, false);
        tree::walk(directory, |relative, kind| {
            let is = |name: &str| relative.as_os_str() == name;
            has_manifest |= is(MANIFEST);
            has_invowkfile |= is(INVOWKFILE);
            has_vendored |= is(VENDOR_DIRECTORY);
            let name = relative.file_name().unwrap_or_default();
            let fault = match kind {
                _ if kind.is_symlink() && is_editors_lock(&directory.join(relative)) => None,
                _ if kind.is_symlink() => Some("symbolic links are not allowed in a module"),
                _ if (is(MANIFEST) || is(INVOWKFILE)) && !kind.is_file() => {
                    Some("must be a regular file")
                }
                _ => fault_in_name(name, kind.is_dir()),
            };
            if let Some(fault) = fault.filter(|_| faults.len() < FAULT_LIMIT) {
                faults.push(Error::new(format!("{}: {fault}", directory.join(relative).display())));
            }
            // Vendored modules are judged on their own, and no clone brings anything into `.git`.
            fault.is_none() && name != VENDOR_DIRECTORY && name != ".git"
        })?;
        if !has_manifest {
            faults
                .push(Error::new(format!("{}: missing required {MANIFEST}", directory.display())));
        }
        Error::all(faults)?;
        let manifest = Manifest::read(directory, Some(id))?;
        Ok(Self { directory: directory.into(), manifest, has_invowkfile, has_vendored })
    }

    /// The module's commands under this source id; `None` for a library.
    pub fn invowkfile(&self, source: &str) -> Result<Option<Invowkfile>> {
        let read =
            || Ok(Invowkfile::read(&self.directory.join(INVOWKFILE), true)?.of_module(source));
        self.has_invowkfile.then(read).transpose()
    }

    /// Fails if the module's invowkfile would not load.
    pub fn check_commands(&self) -> Result<()> {
        self.invowkfile(&self.manifest.id)?.map_or(Ok(()), |file| file.check_tree())
    }
}

/// Emacs marks a file that has unsaved changes with a link beside it, which leads nowhere.
fn is_editors_lock(link: &Path) -> bool {
    link.file_name().is_some_and(|name| name.as_bytes().starts_with(b".#")) && !link.exists()
}

fn fault_in_name(name: &OsStr, is_directory: bool) -> Option<&'static str> {
    if is_directory && name.as_bytes().ends_with(SUFFIX.as_bytes()) {
        return Some("nested modules are not allowed");
    }
    paths::is_windows_device(name.as_bytes()).then_some("Windows reserves this name for a device")
}
