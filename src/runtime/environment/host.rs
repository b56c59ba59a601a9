//! Which of the host's variables a script inherits, and which `${NAME}` can see.

use super::Environment;
use super::spelling::is_same;
use crate::project::InheritMode;
use crate::runtime::{ExecutionContext, Isolation};
use crate::sys::process::DEFAULT_PATH;
use std::collections::BTreeSet;
use std::ffi::{OsStr, OsString};

pub const METADATA: [&str; 4] =
    ["INVOWK_CMD_NAME", "INVOWK_RUNTIME", "INVOWK_SOURCE", "INVOWK_PLATFORM"];

/// Names, between spaces, the variables that `-e` and `-E` set, so that they hold in a nested call.
pub const OVERRIDES: &str = "IVK_OVERRIDES";
/// Carries `--ivk-force` to a nested call.
pub const FORCE: &str = "IVK_FORCE";
pub const CALLER_DIRECTORY: &str = "IVK_CALLER_DIR";
pub const PROJECT_DIRECTORY: &str = "IVK_PROJECT_DIR";

/// After `INVOWK_`, these begin the names that belong to one run.
const PER_RUN: [&str; 7] = ["ARG_", "FLAG_", "SSH_", "TUI_", "PATH_", "ANCHOR_", "STATE_"];

/// What programs need in order to work at all. A cached command inherits these, although they are
/// not in its key; the last ones are Windows's.
const EVEN_WHEN_CACHED: [&str; 16] = [
    "PATH",
    "HOME",
    "USER",
    "LOGNAME",
    "SHELL",
    "TERM",
    "TMPDIR",
    "LANG",
    "LANGUAGE",
    "IVK_CACHE_DIR",
    "SYSTEMROOT",
    "COMSPEC",
    "PATHEXT",
    "TEMP",
    "TMP",
    "USERPROFILE",
];

/// Windows' values of these would leave a container with no programs, and nowhere to write.
const OWN_DIRECTORIES: [&str; 5] = ["PATH", "HOME", "TMPDIR", "TMP", "TEMP"];

/// The host's variables, as one command sees them.
pub struct Host<'a> {
    context: &'a ExecutionContext,
    /// Stands in for the process's own.
    variables: Option<&'a Environment>,
    mode: InheritMode,
    pub allow: &'a [String],
}

impl<'a> Host<'a> {
    pub fn new(context: &'a ExecutionContext, variables: Option<&'a Environment>) -> Self {
        let caller = &context.env;
        let runtime = &context.runtime;
        let caller_allows = !caller.inherit_allow.is_empty();
        let default = if context.isolation == Isolation::Isolated {
            InheritMode::Allow
        } else {
            InheritMode::All
        };
        let mode = caller.inherit_mode.or(caller_allows.then_some(InheritMode::Allow));
        Self {
            context,
            variables,
            mode: mode.or(runtime.env_inherit_mode).unwrap_or(default),
            allow: if caller_allows { &caller.inherit_allow } else { &runtime.env_inherit_allow },
        }
    }

    pub fn raw(&self, name: &str) -> Option<OsString> {
        match self.variables {
            Some(variables) => variables.get(OsStr::new(name)).cloned(),
            None if cfg!(windows) && name == "HOME" => {
                crate::sys::process::own_variables().find(|it| it.0 == name).map(|it| it.1)
            }
            None => std::env::var_os(name),
        }
    }

    /// What `${NAME}` gives where no level sets the name.
    pub fn visible(&self, name: &str) -> Option<OsString> {
        let context = self.context;
        match name {
            "PWD" => Some(context.path_for_script(&context.effective_workdir()).into()),
            PROJECT_DIRECTORY => {
                // A module's container does not see the project that uses the module.
                let file = &context.invowkfile;
                let is_seen = context.layout.is_none() || file.root == *file.workspace();
                is_seen.then(|| context.path_for_script(&file.root).into())
            }
            CALLER_DIRECTORY => {
                Some(context.path_for_script(context.env.caller_directory.as_ref()?).into())
            }
            _ if self.denies(name) || is_callers_input(name.as_ref()) => None,
            // Windows' own would leave a container with no programs.
            "PATH" if cfg!(windows) && context.layout.is_some() => Some(DEFAULT_PATH.into()),
            _ => self.raw(name),
        }
    }

    /// Level 1.
    pub fn inherited(&self) -> Environment {
        let script = self.context.command.cache.then(|| self.context.script().ok()).flatten();
        let named = script.as_ref().map(|script| script.names());
        let is_accounted_for = |name: &str, named: &BTreeSet<&str>| {
            named.contains(name)
                || cfg!(windows) && named.iter().any(|word| is_same(word, name))
                || self.allow.iter().any(|listed| is_same(listed, name))
                || EVEN_WHEN_CACHED.contains(&name)
                || name.starts_with("LC_")
                || name.starts_with("XDG_")
        };
        let kept = |(name, _): &(OsString, OsString)| {
            self.keeps(name)
                && named
                    .as_ref()
                    .is_none_or(|named| is_accounted_for(&name.to_string_lossy(), named))
        };
        match self.variables {
            Some(variables) => variables.clone().into_iter().filter(kept).collect(),
            None => crate::sys::process::own_variables().filter(kept).collect(),
        }
    }

    /// What `-e` and `-E` set in the ivk whose script called us, as that script left it.
    pub fn overrides(&self) -> Environment {
        let names = self.raw(OVERRIDES).unwrap_or_default();
        let names = names.to_string_lossy();
        let with_value = |name: &str| Some((name.into(), self.raw(name)?));
        names.split_whitespace().filter(|name| !self.denies(name)).filter_map(with_value).collect()
    }

    pub fn denies(&self, name: impl AsRef<OsStr>) -> bool {
        let context = self.context;
        let mut denied = context.env.inherit_deny.iter().chain(&context.runtime.env_inherit_deny);
        denied.any(|listed| is_same(&name, listed))
    }

    pub fn keeps(&self, name: &OsStr) -> bool {
        let admitted = match self.mode {
            InheritMode::None => false,
            InheritMode::Allow => self.allow.iter().any(|listed| is_same(name, listed)),
            InheritMode::All => {
                let is_foreign = cfg!(windows) && self.context.layout.is_some();
                !(is_foreign && OWN_DIRECTORIES.iter().any(|it| name.eq_ignore_ascii_case(it)))
            }
        };
        admitted && !self.denies(name) && !is_callers_input(name)
    }
}

/// A nested call must not see the arguments, tokens and paths of the run that made it.
pub fn is_callers_input(name: &OsStr) -> bool {
    let name = &*name.to_string_lossy();
    if let Some(rest) = name.strip_prefix("INVOWK_") {
        return PER_RUN.iter().any(|prefix| rest.starts_with(prefix)) || METADATA.contains(&name);
    }
    is_positional(name) || ["IVK_EXIT_CODE", OVERRIDES, FORCE, PROJECT_DIRECTORY].contains(&name)
}

/// Those of our own variables that carry `-e`, `-E` and `--ivk-force` to an ivk elsewhere.
pub fn for_nested_call() -> Vec<(String, std::ffi::OsString)> {
    let overridden = std::env::var(OVERRIDES).unwrap_or_default();
    let names = overridden.split_whitespace().chain([OVERRIDES, FORCE]);
    names.filter_map(|name| Some((name.into(), std::env::var_os(name)?))).collect()
}

/// `ARGC`, `ARG1` and onwards.
pub fn is_positional(name: &str) -> bool {
    let is_position =
        |rest: &str| rest == "C" || (!rest.is_empty() && rest.bytes().all(|c| c.is_ascii_digit()));
    name.strip_prefix("ARG").is_some_and(is_position)
}
