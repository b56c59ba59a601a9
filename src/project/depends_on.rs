//! What a command requires before it runs. Every entry must hold; within an entry, one
//! alternative is enough.

use super::Script;

/// One `depends_on` block. Each inner list holds the alternatives of one entry.
#[derive(Debug, Clone, Default, PartialEq)]
#[non_exhaustive]
pub struct DependsOn {
    /// Variables of the caller's environment.
    pub env_vars: Vec<Vec<EnvVarCheck>>,
    /// Programs on `PATH`.
    pub tools: Vec<Vec<String>>,
    /// Files and directories.
    pub filepaths: Vec<FileCheck>,
    /// Abilities of the machine.
    pub capabilities: Vec<Vec<Capability>>,
    /// Scripts that must succeed.
    pub custom_checks: Vec<Vec<CustomCheck>>,
    /// Commands that must be discoverable. They are not run.
    pub cmds: Vec<Vec<String>>,
}

impl DependsOn {
    /// Whether nothing is required.
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}

/// A variable that must be set, if only to the empty string.
#[derive(Debug, Clone, Default, PartialEq)]
#[non_exhaustive]
pub struct EnvVarCheck {
    /// The variable.
    pub name: String,
    /// A regular expression that must be found in its value.
    pub validation: Option<String>,
}

/// Paths of which one must exist, with these permissions.
#[derive(Debug, Clone, Default, PartialEq)]
#[non_exhaustive]
pub struct FileCheck {
    /// Absolute, or relative to the invowkfile's directory.
    pub alternatives: Vec<String>,
    /// It must open for reading.
    pub readable: bool,
    /// It must open for writing or, for a directory, take a new file.
    pub writable: bool,
    /// It must have an execute bit.
    pub executable: bool,
}

/// Something that the machine can do.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Capability {
    /// It has an address on a network.
    LocalAreaNetwork,
    /// An HTTP request gets an answer.
    Internet,
    /// Docker or Podman is usable.
    Containers,
    /// The command runs on a terminal.
    Tty,
}

impl Capability {
    pub(super) const NAMES: [(&str, Self); 4] = [
        ("local-area-network", Self::LocalAreaNetwork),
        ("internet", Self::Internet),
        ("containers", Self::Containers),
        ("tty", Self::Tty),
    ];

    /// The name in an invowkfile.
    pub fn name(self) -> &'static str {
        Self::NAMES[self as usize].0
    }
}

/// A script that must end with a given status and, perhaps, print something.
#[derive(Debug, Clone, Default, PartialEq)]
#[non_exhaustive]
pub struct CustomCheck {
    /// What reports call it.
    pub name: String,
    /// What to run.
    pub script: Script,
    /// Written as `check_script`, which the host's `sh` runs instead of the embedded shell.
    pub uses_host_shell: bool,
    /// The status that means success.
    pub expected_code: u8,
    /// A regular expression that must be found in the trimmed stdout and stderr.
    pub expected_output: Option<String>,
}
