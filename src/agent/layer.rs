//! Replaces our binary and the modules in a container that may be running.

use super::places;
use crate::sys::temp::Temporary;
use std::fs;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

/// A layer that is unpacked beside the one in use.
pub struct StagedLayer {
    directory: PathBuf,
    staging: Temporary,
}

impl StagedLayer {
    /// `directory` is what the container has as `/invowk`.
    pub fn unpack(archive: &mut dyn Read, directory: &Path) -> io::Result<Self> {
        let staging = Temporary::directory_in(directory, ".new-")?;
        unpack(archive, staging.path())?;
        Ok(Self { directory: directory.into(), staging })
    }

    /// Where a place of the container's is for now.
    pub fn path_of(&self, place: &str) -> PathBuf {
        self.staging.path().join(&place[1..])
    }

    pub fn install(self) -> io::Result<()> {
        for place in [places::MODULES, places::GLOBAL_MODULES, places::BINARIES, places::STAMP] {
            let name = places::in_layer(place);
            let _ = fs::rename(self.directory.join(name), self.staging.path().join(name));
            fs::rename(self.path_of(place), self.directory.join(name))?;
        }
        Ok(())
    }
}

pub fn unpack(archive: &mut dyn Read, directory: &Path) -> io::Result<()> {
    let mut archive = tar::Archive::new(archive);
    archive.set_preserve_permissions(true);
    archive.unpack(directory)
}
