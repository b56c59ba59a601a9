//! The kinds of runtime, and the settings that an implementation gives to each.

use std::collections::BTreeMap;
use std::fmt::{self, Display};
use std::str::FromStr;

use super::{DependsOn, Port, Volume};
use crate::error::Error;

/// The key under which a runtime is registered.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum RuntimeType {
    /// The host's shell.
    #[default]
    Native,
    /// The embedded shell, spelled `virtual` or `virtual-sh`.
    Virtual,
    /// A Docker or Podman container.
    Container,
    /// Any other name: one that a library caller registers, or `virtual-lua`.
    Custom(String),
}

impl RuntimeType {
    /// Every name that the file format defines.
    pub(crate) const NAMES: [&str; 5] =
        ["native", "virtual", "virtual-sh", "virtual-lua", "container"];

    /// The kind that a file or a command line means by this name.
    pub fn from_name(name: &str) -> Self {
        Self::built_in(name).unwrap_or_else(|| Self::Custom(name.into()))
    }

    pub(super) fn built_in(name: &str) -> Option<Self> {
        match name {
            "native" => Some(Self::Native),
            "virtual" | "virtual-sh" => Some(Self::Virtual),
            "container" => Some(Self::Container),
            _ => None,
        }
    }

    /// `native`, `virtual`, `container`, or the custom name.
    pub fn name(&self) -> &str {
        match self {
            Self::Native => "native",
            Self::Virtual => "virtual",
            Self::Container => "container",
            Self::Custom(name) => name,
        }
    }
}

impl Display for RuntimeType {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(self.name())
    }
}

/// The value of a field that only its runtime understands.
pub type Setting = serde_json::Value;

/// One entry of `runtimes`.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct RuntimeConfig {
    /// Which runtime this is for.
    pub kind: RuntimeType,
    /// The name as spelled. `virtual` has no policy; `virtual-sh` has one.
    pub name: String,
    /// Which host variables the script sees; if unset, the runtime's default.
    pub env_inherit_mode: Option<InheritMode>,
    /// The host variables kept in mode `allow`.
    pub env_inherit_allow: Vec<String>,
    /// The host variables never kept.
    pub env_inherit_deny: Vec<String>,
    /// The old dialect's place for the interpreter; see [`super::Implementation::interpreter`].
    pub interpreter: Option<String>,
    /// The host programs that `virtual-sh` may start: `*`, names or absolute paths.
    pub allowed_binaries: Vec<String>,
    /// `binary_lookup_mode: "strict"`: search the system's directories, not `PATH`.
    pub strict_binary_lookup: bool,
    /// The settings of a `container` entry; at their defaults for any other.
    pub container: ContainerConfig,
    /// The other fields of an entry whose runtime is not built in. That runtime checks them.
    pub settings: BTreeMap<String, Setting>,
}

impl RuntimeConfig {
    /// An entry with this name and no settings.
    pub fn named(name: &str) -> Self {
        Self::blank(RuntimeType::from_name(name), name.into())
    }

    pub(super) fn blank(kind: RuntimeType, name: String) -> Self {
        Self {
            kind,
            name,
            env_inherit_mode: None,
            env_inherit_allow: Vec::new(),
            env_inherit_deny: Vec::new(),
            interpreter: None,
            allowed_binaries: Vec::new(),
            strict_binary_lookup: false,
            container: ContainerConfig::default(),
            settings: BTreeMap::new(),
        }
    }

    /// What must be present where the script runs, if that is not the host.
    pub fn depends_on(&self) -> &DependsOn {
        &self.container.depends_on
    }

    /// The project's files that the entry names, relative to the invowkfile's directory.
    pub(crate) fn files(&self) -> impl Iterator<Item = &str> {
        self.container.containerfile.as_deref().into_iter()
    }

    /// Whether `allowed_binaries` and the platform's `filesystem` confine the script.
    pub fn has_policy(&self) -> bool {
        matches!(self.name.as_str(), "virtual-sh" | "virtual-lua")
    }
}

impl Default for RuntimeConfig {
    fn default() -> Self {
        Self::named("native")
    }
}

/// Which of the host's variables a script inherits.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum InheritMode {
    /// None, not even `PATH`.
    None,
    /// Those on the allow list and not on the deny list.
    Allow,
    /// All that are not on the deny list.
    All,
}

impl InheritMode {
    pub(super) const NAMES: [(&str, Self); 3] =
        [("none", Self::None), ("allow", Self::Allow), ("all", Self::All)];
}

impl FromStr for InheritMode {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let found = Self::NAMES.iter().find(|(name, _)| *name == text);
        found.map(|&(_, mode)| mode).ok_or_else(|| {
            Error::new(format!("invalid env_inherit_mode `{text}`")).hint("use none, allow or all")
        })
    }
}

/// The settings of a `container` runtime. A file gives exactly one of the first two.
#[derive(Debug, Clone, Default, PartialEq)]
#[non_exhaustive]
pub struct ContainerConfig {
    /// The image to run.
    pub image: Option<String>,
    /// The file to build the image from, relative to the invowkfile's directory.
    pub containerfile: Option<String>,
    /// Mounts besides the workspace.
    pub volumes: Vec<Volume>,
    /// Entries of `volumes` with a `${NAME}`. They join the others before a runtime sees them.
    pub unexpanded_volumes: Vec<String>,
    /// Ports to publish.
    pub ports: Vec<Port>,
    /// `USER[:GROUP]` or `caller`, in place of the image's.
    pub user: Option<String>,
    /// As for `docker run --network`.
    pub network: Option<String>,
    /// Such as `linux/arm64`.
    pub platform: Option<String>,
    /// Values for the containerfile's `ARG`s.
    pub build_args: BTreeMap<String, String>,
    /// The containerfile's stage to stop at.
    pub target: Option<String>,
    /// Whether the script may call back to the host.
    pub enable_host_ssh: bool,
    /// The most processor time that it may use, in thousandths of a processor.
    pub cpu: Option<u64>,
    /// The most memory that it may use, in bytes.
    pub memory: Option<u64>,
    /// Set to run in a container that outlives the command.
    pub persistent: Option<Persistent>,
    /// What must be present inside the container.
    pub depends_on: DependsOn,
}

impl ContainerConfig {
    /// Whether the container has interfaces of its own, and so can publish ports and join others.
    pub(crate) fn has_own_network(&self) -> bool {
        self.network.as_deref().is_none_or(Self::is_own_network)
    }

    pub(super) fn is_own_network(network: &str) -> bool {
        !["host", "none"].contains(&network) && !network.starts_with("container:")
    }
}

/// A container that is kept between runs.
#[derive(Debug, Clone, Default, PartialEq)]
#[non_exhaustive]
pub struct Persistent {
    /// If unset, derived from the command.
    pub name: Option<String>,
    /// Whether to create the container when there is none.
    pub create_if_missing: bool,
}
