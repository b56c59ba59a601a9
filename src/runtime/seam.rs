//! What a runtime tells the rest of ivk about itself, so that nothing else has to know its kind.

use super::script::LoadedScript;
use crate::agent::places::{BINARY, WORKSPACE};
use crate::project::{Command, Invowkfile, RuntimeConfig, RuntimeType};
use std::path::PathBuf;

/// How far a runtime keeps its scripts from the host.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Isolation {
    /// A script can do what the user can.
    None,
    /// It runs on the host, under a policy. Listed first, the runtime is the one that is used.
    Confined,
    /// It runs elsewhere. As `Confined`, and it inherits no variables unless it asks for them.
    Isolated,
}

impl Isolation {
    /// What the file format promises for a runtime of this name.
    pub fn of_format(entry: &RuntimeConfig) -> Self {
        match entry.kind {
            RuntimeType::Container => Self::Isolated,
            _ if entry.has_policy() => Self::Confined,
            _ => Self::None,
        }
    }
}

/// Where things are for a script whose runtime has a file system of its own.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Layout {
    /// The project's directory.
    pub workspace: PathBuf,
    /// An ivk binary, if there may be one.
    pub binary: Option<PathBuf>,
}

impl Layout {
    /// With the project's directory here, and no ivk.
    pub fn new(workspace: impl Into<PathBuf>) -> Self {
        Self { workspace: workspace.into(), binary: None }
    }

    /// What the file format promises for a runtime of this name.
    pub fn of_format(entry: &RuntimeConfig) -> Option<Self> {
        let layout = || Self { workspace: WORKSPACE.into(), binary: Some(BINARY.into()) };
        (entry.kind == RuntimeType::Container).then(layout)
    }
}

/// What the dry run shows of a runtime.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Description {
    /// Shown below the runtime's name.
    pub settings: Vec<Fact>,
    /// What confines the script.
    pub policy: Vec<Fact>,
    /// What reads the script, where the runtime decides that and not the script.
    pub interpreter: Option<String>,
}

impl Description {
    /// Each of the entry's own settings, under its name.
    pub fn of_settings(entry: &RuntimeConfig) -> Self {
        let fact = |(name, value): (&String, &serde_json::Value)| {
            Fact::new(name, name, value.as_str().map_or_else(|| value.to_string(), String::from))
        };
        Self { settings: entry.settings.iter().map(fact).collect(), ..Self::default() }
    }
}

/// One row of the dry run.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Fact {
    /// Its key in JSON, which programs rely on.
    pub key: String,
    /// Its name for people.
    pub heading: String,
    /// With none, the row only heads those below it, and JSON leaves it out.
    pub value: String,
}

impl Fact {
    /// A row with this key in JSON, this heading and this value.
    pub fn new(key: &str, heading: &str, value: impl ToString) -> Self {
        Self { key: key.into(), heading: heading.into(), value: value.to_string() }
    }
}

/// A script as a file declares it, for any platform and with no run in view.
#[non_exhaustive]
pub struct DeclaredScript<'a> {
    /// The file that declares it.
    pub invowkfile: &'a Invowkfile,
    /// The command that it belongs to, as its script or its `finally`.
    pub command: &'a Command,
    /// The entry of `runtimes` that would run it.
    pub entry: &'a RuntimeConfig,
    pub(crate) loaded: &'a LoadedScript,
}

impl DeclaredScript<'_> {
    /// The script itself.
    pub fn text(&self) -> &[u8] {
        &self.loaded.text
    }
}
