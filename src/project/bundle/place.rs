//! Finds a private directory in which a bundle can be unpacked and run.

use crate::error::{Error, Result};
use crate::sys::fs::{Access, check_access, create_new, create_private_directories};
use crate::sys::temp::{self, Temporary};
use crate::sys::{describe, dirs, resources};
use std::io;
use std::path::{Path, PathBuf};

const VARIABLE: &str = "IVK_BUNDLE_DIR";

fn candidates() -> Vec<PathBuf> {
    let own_name = format!("ivk-bundles-{}", resources::effective_user());
    if let Some(chosen) = std::env::var_os(VARIABLE).filter(|path| !path.is_empty()) {
        return vec![Path::new(&chosen).join(own_name)];
    }
    let shared = [Some(dirs::temp()), dirs::runtime()].into_iter().flatten();
    let cache = dirs::cache().map(|cache| cache.join("ivk-bundles"));
    cache.into_iter().chain(shared.map(|place| place.join(&own_name))).collect()
}

/// The directory of this name, in the first place that has it or can take it.
pub fn choose(name: &str) -> Result<PathBuf> {
    let mut refusals = String::new();
    for place in candidates() {
        match prepare(&place, name) {
            Ok(directory) => return Ok(directory),
            Err(error) => refusals += &format!("\n  {}: {}", place.display(), describe(&error)),
        }
    }
    Err(Error::new(format!("cannot unpack the bundle anywhere:{refusals}"))
        .hint(format!("set {VARIABLE} to a directory that you can write and run programs in")))
}

fn prepare(place: &Path, name: &str) -> io::Result<PathBuf> {
    if place.starts_with("/tmp") {
        temp::provide_shared_directory();
    }
    create_private_directories(place)?;
    if !temp::is_private_directory(place)? {
        return Err(io::Error::other("it is another user's, or others may enter it"));
    }
    let directory = place.canonicalize()?.join(name);
    if check_access(&directory.join(super::RUNNER), Access::EXEC_OK).is_err() {
        let probe = Temporary::directory_in(place, ".probe-")?;
        let program = probe.path().join(super::RUNNER);
        create_new(&program, 0o700)?;
        check_access(&program, Access::EXEC_OK)
            .map_err(|_| io::Error::other("no program may run there (noexec)"))?;
    }
    Ok(directory)
}
