//! A bundle: one executable that holds the runner, a project, its modules and perhaps its images.
//!
//! Starting one checks it and unpacks it. The process then sees that project wherever it stands,
//! and its scripts reach the unpacked runner, which finds the project beside itself.

mod format;
mod mark;
mod pack;
mod place;
mod unpack;

pub use format::{Bundle, Content, Image};
pub use pack::{Contents, Writer};

use super::{Config, Include};
use crate::error::{Context, Result};
use crate::sys;
use format::Index;
use mark::Role;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

/// The names in an unpacked bundle.
const RUNNER: &str = "ivk";
const INDEX: &str = "index.json";
const ORIGIN: &str = "origin";
const PROJECT: &str = "project";
const INCLUDES: &str = "includes";
const GLOBAL_MODULES: &str = "global";
const DOWNLOADED_MODULES: &str = "downloaded";

static CURRENT: OnceLock<Unpacked> = OnceLock::new();

pub struct Unpacked {
    directory: PathBuf,
    index: Index,
    /// Tells later starts that the copy is in use. A runner relies on the bundle that started it.
    _lock: Option<std::fs::File>,
}

/// Whether the running binary is a bundle. It costs no system call.
pub fn is_running() -> bool {
    mark::own_role() == Role::Bundle
}

/// The bundle that this process belongs to.
pub fn current() -> Option<&'static Unpacked> {
    CURRENT.get()
}

/// For the command line. If the binary is a bundle or a bundle's runner, that becomes [`current`].
pub fn enter(warn: &dyn Fn(String)) -> Result<()> {
    let own = || sys::own_binary().context(|| "cannot find the bundle's own file");
    let unpacked = match mark::own_role() {
        Role::Plain => None,
        Role::Bundle => Some(unpack::unpack(Bundle::open(&own()?)?, warn)?),
        Role::Runner => Unpacked::beside(&own()?)?,
    };
    if let Some(unpacked) = unpacked {
        sys::use_binary(unpacked.directory.join(RUNNER));
        CURRENT.get_or_init(|| unpacked);
    }
    Ok(())
}

impl Unpacked {
    /// `None` for a runner that has been put into a container, where it is a plain ivk.
    fn beside(runner: &Path) -> Result<Option<Self>> {
        let path = runner.with_file_name(INDEX);
        let text = match std::fs::read(&path) {
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => return Ok(None),
            text => text.context(|| format!("cannot read {}", path.display()))?,
        };
        let index = Index::decode(&text).ok_or_else(|| format::damaged(&path, "its index"))?;
        Ok(Some(Self { directory: runner.parent().unwrap_or(runner).into(), index, _lock: None }))
    }

    /// Where the search for a project starts, for a process that stands in `directory`.
    pub fn start_of_search(&self, directory: &Path) -> PathBuf {
        match directory.starts_with(&self.directory) && directory != self.directory {
            true => directory.into(),
            false => self.directory.join(PROJECT),
        }
    }

    pub fn global_modules(&self) -> PathBuf {
        self.directory.join(GLOBAL_MODULES)
    }

    pub fn downloaded_modules(&self) -> PathBuf {
        self.directory.join(DOWNLOADED_MODULES)
    }

    /// Puts the bundle's modules in the place of the machine's.
    pub fn configure(&self, config: &mut Config) {
        let include = |it: &Include| Include { path: self.directory.join(&it.path), ..it.clone() };
        config.includes = self.index.includes.iter().map(include).collect();
        config.auto_provision.includes.clear();
    }

    /// The image that was saved for a command's settings.
    pub fn image(&self, key: &str) -> Option<&Image> {
        self.index.images.iter().find(|image| image.keys.iter().any(|it| it == key))
    }

    /// The file that was last started. The images stay in it.
    pub fn origin(&self) -> Result<PathBuf> {
        let path = self.directory.join(ORIGIN);
        std::fs::read_link(&path).context(|| format!("cannot read {}", path.display()))
    }
}
