//! A command and its parts, as an invowkfile declares them. Both dialects decode to these types.

use std::fmt::{self, Display};
use std::time::Duration;

use super::{Arg, Call, DependsOn, Flag, RuntimeConfig, RuntimeType, Script, Service};

/// One entry of `cmds`. The `script` shorthand is already expanded into an implementation.
#[derive(Debug, Clone, Default, PartialEq)]
#[non_exhaustive]
pub struct Command {
    /// Words separated by spaces, which make a hierarchy.
    pub name: String,
    /// One line for listings and help.
    pub description: Option<String>,
    /// The heading that the command is listed under.
    pub category: Option<String>,
    /// Empty only for a command that has nothing but `needs`.
    pub implementations: Vec<Implementation>,
    /// Variables for every implementation.
    pub env: Env,
    /// Relative to the invowkfile's directory.
    pub workdir: Option<String>,
    /// What must be present on the host.
    pub depends_on: DependsOn,
    /// The command's own flags.
    pub flags: Vec<Flag>,
    /// The positional arguments. With none declared, any are accepted.
    pub args: Vec<Arg>,
    /// What `--ivk-watch` watches.
    pub watch: Option<Watch>,
    /// Commands to run first.
    pub needs: Vec<Call>,
    /// Commands to run one after another, after the needs and before the script.
    pub steps: Vec<Call>,
    /// Its success skips the command.
    pub skip_if: Option<Script>,
    /// A question to ask before anything runs.
    pub confirm: Option<String>,
    /// Other names.
    pub aliases: Vec<String>,
    /// Whether listings and completion leave it out.
    pub hidden: bool,
    /// Whether every word after its name goes to the script, flags too.
    pub passthrough: bool,
    /// Globs, from the workdir, of the files that the command reads.
    pub sources: Vec<String>,
    /// Globs, from the workdir, of the files that the command writes.
    pub outputs: Vec<String>,
    /// Whether a success is stored, and restored in place of a run with the same inputs.
    pub cache: bool,
    /// Runs afterwards in the same runtime, however the command ended.
    pub finally: Option<Script>,
    /// Set for a command that does not end.
    pub service: Option<Service>,
    /// Whether a shell script stops at its first failure; if unset, as the root says.
    pub strict: Option<bool>,
}

impl Command {
    pub(crate) fn has_files(&self) -> bool {
        !self.sources.is_empty() || !self.outputs.is_empty()
    }

    pub(crate) fn has_script(&self) -> bool {
        !self.implementations.is_empty()
    }

    /// Whether anything but its script reads its variables.
    pub(crate) fn uses_variables(&self) -> bool {
        self.confirm.is_some()
            || self.skip_if.is_some()
            || self.needs.iter().chain(&self.steps).any(Call::has_inputs)
    }

    /// Whether its `skip_if` decides on other commands, and so has to be known before they start.
    pub(crate) fn skips_others(&self) -> bool {
        self.skip_if.is_some() && (!self.has_script() || !self.steps.is_empty())
    }

    /// The systems that it runs on, in listing order. One with only `needs` runs on all.
    pub fn platforms(&self) -> impl Iterator<Item = Os> {
        let all = &self.implementations;
        let runs_on = |os| all.is_empty() || all.iter().any(|each| each.platform(os).is_some());
        Os::ALL.into_iter().filter(move |&os| runs_on(os))
    }
}

/// A script, and where it can run.
#[derive(Debug, Clone, Default, PartialEq)]
#[non_exhaustive]
pub struct Implementation {
    /// What to run.
    pub script: Script,
    /// The first is the default.
    pub runtimes: Vec<RuntimeConfig>,
    /// The hosts that this implementation is for.
    pub platforms: Vec<Platform>,
    /// Variables for this implementation.
    pub env: Env,
    /// Relative to the invowkfile's directory.
    pub workdir: Option<String>,
    /// What must be present on the host.
    pub depends_on: DependsOn,
    /// How long the dependency checks and the script may take together.
    pub timeout: Option<TimeSpan>,
    /// It is a service's and has no script: its image's entrypoint runs.
    pub runs_entrypoint: bool,
    /// Whether a shell script stops at its first failure; if unset, as the command says.
    pub strict: Option<bool>,
    /// It was written as a command's `script`: strict by default, and never run by `$SHELL`.
    pub is_shorthand: bool,
}

impl Implementation {
    /// The entry for this kind of runtime, if it is offered.
    pub fn runtime(&self, kind: &RuntimeType) -> Option<&RuntimeConfig> {
        self.runtimes.iter().find(|runtime| runtime.kind == *kind)
    }

    /// The entry for this operating system, if it is supported.
    pub fn platform(&self, os: Os) -> Option<&Platform> {
        self.platforms.iter().find(|platform| platform.os == os)
    }

    /// The interpreter that the script or, in the old dialect, the runtime names.
    pub fn interpreter<'a>(&'a self, runtime: &'a RuntimeConfig) -> Option<&'a str> {
        self.script.interpreter.as_deref().or(runtime.interpreter.as_deref())
    }
}

/// An operating system. They sort in the order in which they are listed.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Os {
    /// Linux, and any system that is not one of the others.
    #[default]
    Linux,
    /// macOS.
    Macos,
    /// Windows.
    Windows,
}

impl Os {
    /// Every operating system.
    pub const ALL: [Self; 3] = [Self::Linux, Self::Macos, Self::Windows];

    /// The one that ivk was built for.
    pub const HOST: Self = if cfg!(target_os = "macos") {
        Self::Macos
    } else if cfg!(windows) {
        Self::Windows
    } else {
        Self::Linux
    };

    /// The name in an invowkfile.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Linux => "linux",
            Self::Macos => "macos",
            Self::Windows => "windows",
        }
    }
}

/// One entry of `platforms`.
#[derive(Debug, Clone, Default, PartialEq)]
#[non_exhaustive]
pub struct Platform {
    /// The entry's `name`.
    pub os: Os,
    /// `virtual.filesystem`: what `virtual-sh` may touch there.
    pub filesystem: Filesystem,
}

/// The files that a `virtual-sh` script may use.
#[derive(Debug, Clone, Default, PartialEq)]
#[non_exhaustive]
pub struct Filesystem {
    /// `access: "full"`; otherwise it is restricted.
    pub full_access: bool,
    /// Further permitted places, as key and path, in declared order.
    pub paths: Vec<(String, String)>,
}

/// Variables that one level of the file adds.
#[derive(Debug, Clone, Default, PartialEq)]
#[non_exhaustive]
pub struct Env {
    /// Dotenv files as written: a final `?` marks one as optional.
    pub files: Vec<String>,
    /// Names and values, in declared order.
    pub vars: Vec<(String, String)>,
    /// The entries of `vars` whose value is what a script prints.
    pub scripts: Vec<(String, Script)>,
    /// What those of `scripts` that have a `once` say in it.
    pub once: Vec<(String, bool)>,
}

impl Env {
    /// Of all its `vars`.
    pub(crate) fn names(&self) -> impl Iterator<Item = &str> {
        let computed = self.scripts.iter().map(|(name, _)| name);
        self.vars.iter().map(|(name, _)| name).chain(computed).map(String::as_str)
    }
}

/// What makes `--ivk-watch` run a command again.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Watch {
    /// Globs from the workdir. Empty if the file leaves them to `sources` or the default.
    pub patterns: Vec<String>,
    /// Globs that win over `patterns`.
    pub ignore: Vec<String>,
    /// How long the files must be quiet before a run.
    pub debounce: Duration,
    /// Whether to clear the terminal before each further run.
    pub clear_screen: bool,
    /// Whether a change stops a run that has not ended.
    pub restart: bool,
}

impl Default for Watch {
    fn default() -> Self {
        Self {
            patterns: Vec::new(),
            ignore: Vec::new(),
            debounce: Duration::from_millis(500),
            clear_screen: false,
            restart: false,
        }
    }
}

/// A length of time that displays as it was written, such as `1m30s`.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct TimeSpan {
    /// How long it is.
    pub length: Duration,
    /// How it was written.
    pub text: String,
}

impl From<Duration> for TimeSpan {
    fn from(length: Duration) -> Self {
        Self { length, text: format!("{length:?}") }
    }
}

impl Display for TimeSpan {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.text)
    }
}
