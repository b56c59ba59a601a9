//! Whether a manifest, its lock file and its dependencies' own requirements agree.

use std::collections::BTreeSet;

use super::resolve::Resolved;
use crate::error::{Error, Result};
use crate::project::module::lock::{Lock, Locked};
use crate::project::module::{Manifest, Requirement, requires};

/// What these modules require beyond the known keys, each as its first requirer has it. Their
/// authors' passwords are not ours to use.
pub fn undeclared(known: &BTreeSet<String>, resolved: &[Resolved]) -> Vec<Requirement> {
    let mut seen = known.clone();
    let all = resolved.iter().flat_map(|module| &module.requirements);
    all.filter(|each| seen.insert(each.key())).map(Requirement::without_login).collect()
}

pub fn check_complete(manifest: &Manifest, resolved: &[Resolved]) -> Result<()> {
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

pub fn check_locked(manifest: &Manifest, lock: &Lock) -> Result<()> {
    let faults = manifest.distinct_requirements().into_iter().map(|each| lock.check_fits(&each));
    let hinted = |error: Error| error.hint("run `ivk module sync`, or pass --update");
    Error::all(faults.filter_map(Result::err).map(hinted))
}

pub fn check_distinct<'a>(entries: impl Iterator<Item = &'a Locked>) -> Result<()> {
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
