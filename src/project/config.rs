//! The user's `config.cue`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::decode::Reader;
use super::{CacheConfig, TimeSpan};
use crate::choices::{ColorScheme, EngineChoice};
use crate::cue::Document;
use crate::error::Result;
use crate::sys::dirs;

/// The user's settings. The default is what applies without a file.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Config {
    /// The file that was read, if any.
    pub path: Option<PathBuf>,
    /// The engine to use; if unset, the first that answers.
    pub container_engine: Option<EngineChoice>,
    /// The name of the runtime to prefer wherever a command offers it.
    pub default_runtime: Option<String>,
    /// Modules to load wherever ivk runs.
    pub includes: Vec<Include>,
    /// Whether the embedded shell has its built-in utilities.
    pub utilities: bool,
    /// `ui.color_scheme`.
    pub color_scheme: ColorScheme,
    /// `ui.verbose`.
    pub verbose: bool,
    /// `ui.interactive`.
    pub interactive: bool,
    /// `container.auto_provision`.
    pub auto_provision: AutoProvision,
    /// `cache`, without what the environment says.
    pub cache: CacheConfig,
    /// `kubernetes`.
    pub kubernetes: KubernetesConfig,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            path: None,
            container_engine: None,
            default_runtime: None,
            includes: Vec::new(),
            utilities: true,
            color_scheme: ColorScheme::Auto,
            verbose: false,
            interactive: false,
            auto_provision: AutoProvision::default(),
            cache: CacheConfig::default(),
            kubernetes: KubernetesConfig::default(),
        }
    }
}

impl Config {
    /// Reads this file or, with none given, the user's if there is one.
    ///
    /// # Errors
    /// If the file is invalid, or was named and cannot be read.
    pub fn load(path: Option<&Path>) -> Result<Self> {
        // A link to nowhere counts as a file, so that lost settings are noticed.
        let users = || Self::default_path().filter(|path| path.symlink_metadata().is_ok());
        match path.map(Path::to_owned).or_else(users) {
            Some(path) => Self::decode(&Document::read(path)?),
            None => Ok(Self::default()),
        }
    }

    /// Where the user's file is or would be. Unknown without a home directory.
    pub fn default_path() -> Option<PathBuf> {
        Some(dirs::config()?.join("invowk/config.cue"))
    }

    pub(super) fn decode(document: &Document) -> Result<Self> {
        let mut reader = Reader::new(document);
        let config = reader.config();
        reader.finish()?;
        Ok(Self { path: Some(document.path().into()), ..config })
    }
}

/// A module outside the project.
#[derive(Debug, Clone, Default, PartialEq)]
#[non_exhaustive]
pub struct Include {
    /// The absolute path of a `*.invowkmod` directory.
    pub path: PathBuf,
    /// The source id to use instead of the module's.
    pub alias: Option<String>,
}

/// Where and how pods run when the engine is Kubernetes.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct KubernetesConfig {
    /// The kubeconfig's context; if unset, its current one.
    pub context: Option<String>,
    /// If unset, the context's.
    pub namespace: Option<String>,
    /// The account that pods run as; if unset, they get no token.
    pub service_account: Option<String>,
    /// The labels that a pod's node must have.
    pub node_selector: BTreeMap<String, String>,
    /// How long a pod waits for room that nothing is known to bring.
    pub wait_for_room: TimeSpan,
}

impl Default for KubernetesConfig {
    fn default() -> Self {
        Self {
            context: None,
            namespace: None,
            service_account: None,
            node_selector: BTreeMap::new(),
            wait_for_room: Duration::from_secs(15).into(),
        }
    }
}

/// How ivk and its modules get into containers.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct AutoProvision {
    /// Whether they do.
    pub enabled: bool,
    /// Whether a failure stops the command.
    pub strict: bool,
    /// The binary to put inside; if unset, the running one.
    pub binary_path: Option<PathBuf>,
    /// Modules to put inside.
    pub includes: Vec<Include>,
    /// Whether the top-level `includes` go inside too.
    pub inherit_includes: bool,
    /// Where the files that persistent containers mount are kept.
    pub cache_dir: Option<PathBuf>,
}

impl Default for AutoProvision {
    fn default() -> Self {
        Self {
            enabled: true,
            strict: false,
            binary_path: None,
            includes: Vec::new(),
            inherit_includes: true,
            cache_dir: None,
        }
    }
}
