//! What a directory holds, and the search upwards for the one that is the project.

use crate::compact_sort::CompactSort;
use crate::sys::resources;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use crate::error::{Context, Error, Result};
use crate::project::invowkfile::{INVOWKFILE, ROOT_SOURCE};
use crate::project::module::{self, MANIFEST, Module, tree};
use crate::sys::fs::{Follow, status};

/// The entries of one directory that matter to discovery.
#[derive(Default)]
pub struct Place {
    pub directory: PathBuf,
    pub invowkfile: Option<PathBuf>,
    pub has_manifest: bool,
    /// In name order.
    pub modules: Vec<Candidate>,
}

/// Something with a module's name.
pub struct Candidate {
    pub path: PathBuf,
    pub is_link: bool,
}

impl Candidate {
    pub fn at(path: PathBuf) -> Self {
        Self { is_link: path.is_symlink(), path }
    }

    pub fn load(&self) -> Result<Module> {
        if self.is_link {
            let message = format!("{}: a module cannot be a symbolic link", self.path.display());
            return Err(
                Error::new(message).hint("add its real path to the configuration's `includes`")
            );
        }
        Module::load(&self.path)
    }
}

impl Place {
    /// A directory that does not exist holds nothing.
    pub fn read(directory: &Path) -> Result<Self> {
        let mut place = Self { directory: directory.into(), ..Self::default() };
        match place.list() {
            Err(error)
                if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {}
            // A directory may let us use a file without letting us list it.
            Err(error) if error.kind() == ErrorKind::PermissionDenied => {
                place.invowkfile = Some(directory.join(INVOWKFILE)).filter(|path| path.exists());
            }
            listed => listed.context(|| format!("cannot read {}", directory.display()))?,
        }
        place.modules.compact_sort_by(|a, b| a.path.as_os_str().cmp(b.path.as_os_str()));
        Ok(place)
    }

    fn list(&mut self) -> io::Result<()> {
        for (name, kind) in tree::list(&self.directory)? {
            let path = || self.directory.join(&name);
            let is_bare_file =
                || name == ROOT_SOURCE && self.invowkfile.is_none() && path().is_file();
            if name == INVOWKFILE || is_bare_file() {
                self.invowkfile = Some(path());
            } else if name == MANIFEST {
                self.has_manifest = true;
            } else if (kind.is_dir() || kind.is_symlink())
                && module::id_in_name(name.as_ref()).is_some()
            {
                self.modules.push(Candidate { path: path(), is_link: kind.is_symlink() });
            }
        }
        Ok(())
    }

    /// The nearest directory, from `start` upwards, with an invowkfile or modules.
    pub fn nearest(start: &Path) -> Result<Option<Self>> {
        for directory in start.ancestors() {
            let place = Self::read(directory)?;
            if place.invowkfile.is_some() || !place.modules.is_empty() {
                if directory != start || is_open_to_all(start) {
                    place.check_owners(start)?;
                }
                return Ok(Some(place));
            }
        }
        Ok(None)
    }

    /// Anyone can leave a file in a shared directory such as `/tmp`, for others to run unawares.
    pub fn check_owners(&self, start: &Path) -> Result<()> {
        let owner = |path: &Path| {
            let found = crate::sys::fs::status(path, crate::sys::fs::Follow::No);
            found.map(|found| found.owner).context(|| format!("cannot read {}", path.display()))
        };
        let caller = resources::effective_user();
        let modules = self.modules.iter().map(|module| &module.path);
        let manifest = self.has_manifest.then(|| self.directory.join(MANIFEST));
        let files = self.invowkfile.iter().chain(&manifest);
        for path in [&self.directory].into_iter().chain(files).chain(modules) {
            let user = owner(path)?;
            if user != caller && user != 0 && user != owner(start)? {
                let message = format!(
                    "refusing to use {}: its owner is another user ({user})",
                    path.display()
                );
                let directory = self.directory.display();
                let hint = match is_open_to_all(&self.directory) {
                    true => {
                        format!("anyone can write in {directory}; work in a directory of your own")
                    }
                    false => format!("to trust it, run ivk in {directory}"),
                };
                return Err(Error::new(message).hint(hint));
            }
        }
        Ok(())
    }
}

fn is_open_to_all(directory: &Path) -> bool {
    status(directory, Follow::Yes).is_ok_and(|status| status.mode & 0o002 != 0)
}
