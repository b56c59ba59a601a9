//! Modules in containers: which ones a host sends, and how ivk finds them once inside.

use crate::sys::os_str::OsStrExt;
use std::env;
use std::path::{Path, PathBuf};

use super::places::{Candidate, Place};
use super::search::Terms;
use super::{Origin, Project};
use crate::error::{Error, Result};
use crate::project::module;
use crate::project::module::secrets::{DotenvFiles, is_public};
use crate::project::{Config, INVOWKFILE};
use crate::sys::fs::{Follow, status};

/// A module to put into containers.
#[derive(Debug, Clone)]
pub(crate) struct Provisioned {
    pub directory: PathBuf,
    /// Its alias, else its id.
    pub namespace: String,
    pub global: bool,
    pub dotenv: DotenvFiles,
}

#[derive(Debug, Default)]
pub(crate) struct ProvisionedModules {
    pub sent: Vec<Provisioned>,
    /// The directories of those that stay behind because other users may not read them.
    pub private: Vec<PathBuf>,
}

/// The valid, readable modules that the configuration sends into containers, and the global ones.
pub(crate) fn provisioned_modules(config: &Config) -> ProvisionedModules {
    let provision = &config.auto_provision;
    let inherited = config.includes.iter().filter(|_| provision.inherit_includes);
    let included = provision.includes.iter().chain(inherited);
    let included =
        included.map(|include| (Candidate::at(include.path.clone()), include.alias.clone(), false));
    let global = module::global_directory().and_then(|directory| Place::read(&directory).ok());
    let global = global.unwrap_or_default().modules.into_iter().map(|found| (found, None, true));
    let mut modules = Vec::<Provisioned>::new();
    let mut private = Vec::new();
    // A module that stays behind keeps its id, so that no other runs in its place.
    let mut withheld = Vec::new();
    for (candidate, alias, global) in included.chain(global) {
        let id = module::id_in_name(&candidate.path).map(String::from);
        let Some(namespace) = alias.or(id).filter(|id| !withheld.contains(id)) else { continue };
        let is_private = |name: &str| {
            status(&candidate.path.join(name), Follow::Yes).is_ok_and(|status| !is_public(&status))
        };
        let is_readable = !["", module::MANIFEST, INVOWKFILE].into_iter().any(is_private);
        let Some(module) = candidate.load().ok().filter(|_| is_readable) else {
            private.extend((!is_readable).then(|| candidate.path.clone()));
            withheld.push(namespace);
            continue;
        };
        if !modules.iter().any(|known| known.namespace == namespace && known.global == global) {
            let dotenv = DotenvFiles::of(&module);
            modules.push(Provisioned { directory: module.directory, namespace, global, dotenv });
        }
    }
    ProvisionedModules { sent: modules, private }
}

impl Project {
    pub(super) fn add_provisioned(&mut self) {
        let variables = [
            ("INVOWK_MODULE_MANIFEST", "INVOWK_MODULE_PATH", false),
            ("INVOWK_GLOBAL_MODULE_MANIFEST", "INVOWK_GLOBAL_MODULE_PATH", true),
        ];
        for (manifest, list, global) in variables {
            let entries = self.attempt(
                "provisioned_manifest_invalid",
                manifest.as_ref(),
                entries(manifest, list),
            );
            for (path, alias) in entries.into_iter().flatten() {
                self.add_path(
                    path,
                    Terms { alias: alias.as_deref(), origin: Origin::Provisioned, global },
                );
            }
        }
    }

    /// A module, or a directory of them.
    fn add_path(&mut self, path: PathBuf, terms: Terms<'_>) {
        if module::id_in_name(&path).is_some() {
            self.add_candidate(&Candidate::at(path), terms);
        } else {
            self.add_directory(&path, Terms { alias: None, ..terms });
        }
    }
}

/// Paths and their namespaces, from the manifest variable or else the list variable.
fn entries(manifest: &str, list: &str) -> Result<Vec<(PathBuf, Option<String>)>> {
    let Some(json) = env::var_os(manifest).filter(|json| !json.as_bytes().trim_ascii().is_empty())
    else {
        let list = env::var_os(list).unwrap_or_default();
        let paths = env::split_paths(&list).filter_map(|path| std::path::absolute(path).ok());
        return Ok(paths.map(|path| (path, None)).collect());
    };
    let invalid = |why: &str| Error::new(format!("invalid {manifest}: {why}"));
    let entries: Vec<serde_json::Value> =
        serde_json::from_slice(json.as_bytes()).map_err(|error| invalid(&error.to_string()))?;
    let entry = |entry: &serde_json::Value| {
        let path =
            entry["path"].as_str().and_then(|path| std::path::absolute(Path::new(path)).ok());
        let namespace = entry["command_namespace"].as_str().filter(|name| !name.is_empty());
        Ok((path.ok_or_else(|| invalid("an entry has no `path`"))?, namespace.map(Into::into)))
    };
    entries.iter().map(entry).collect()
}
