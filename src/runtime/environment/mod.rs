//! A script's environment: ten levels, each over the ones before it.

mod cache;
mod computed;
pub(crate) mod dotenv;
pub(crate) mod expand;
mod files;
mod host;
mod long_lists;
mod resolve;
mod spelling;

pub(crate) use cache::{EnvCache, Moment};
pub(crate) use host::{FORCE, for_nested_call, is_positional};
pub(crate) use resolve::FORMS_HINT;

use super::ExecutionContext;
use crate::error::Result;
use crate::project::{Env, InheritMode, Os};
use crate::tui;
use files::Files;
use host::Host;
use resolve::{Failure, Resolver, Scripts};
use spelling::lay_over;
use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::path::PathBuf;

/// Names and values.
pub type Environment = BTreeMap<OsString, OsString>;

/// What a caller adds to, or keeps from, a script's environment.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct EnvContext {
    /// Level 8: the variables of arguments and flags, and any of the caller's own.
    pub injected: Vec<(OsString, OsString)>,
    /// Level 9: dotenv files, from the caller's directory. A final `?` makes one optional.
    pub files: Vec<PathBuf>,
    /// Level 10.
    pub vars: Vec<(OsString, OsString)>,
    /// Replaces the runtime's `env_inherit_mode`.
    pub inherit_mode: Option<InheritMode>,
    /// Replaces the runtime's allow list. Without a mode above, it implies `allow`.
    pub inherit_allow: Vec<String>,
    /// Adds to the runtime's deny list.
    pub inherit_deny: Vec<String>,
    /// Where the user stands: the script's `IVK_CALLER_DIR`.
    pub caller_directory: Option<PathBuf>,
}

/// Makes the environment for a run.
pub trait EnvBuilder: Send + Sync {
    /// Every variable that the script gets, before its runtime adds its own.
    fn build(&self, context: &ExecutionContext) -> Result<Environment>;
}

/// Gives the same variables for every run; for tests.
#[derive(Debug, Clone, Default)]
pub struct MockEnvBuilder {
    /// What `build` returns.
    pub variables: Environment,
}

impl MockEnvBuilder {
    /// A builder that returns these.
    pub fn new(
        variables: impl IntoIterator<Item = (impl Into<OsString>, impl Into<OsString>)>,
    ) -> Self {
        Self {
            variables: variables
                .into_iter()
                .map(|(name, value)| (name.into(), value.into()))
                .collect(),
        }
    }
}

impl EnvBuilder for MockEnvBuilder {
    fn build(&self, _: &ExecutionContext) -> Result<Environment> {
        Ok(self.variables.clone())
    }
}

/// Applies, in order: the host; the `env.files` of the root, command and implementation; their
/// `env.vars`; the injected variables; the caller's files; the caller's variables.
#[derive(Debug, Clone, Default)]
pub struct DefaultEnvBuilder {
    host: Option<Environment>,
}

impl DefaultEnvBuilder {
    /// A builder over this process's environment.
    pub fn new() -> Self {
        Self::default()
    }

    /// A builder that takes these for the host's variables.
    pub fn with_host(host: Environment) -> Self {
        Self { host: Some(host) }
    }
}

impl EnvBuilder for DefaultEnvBuilder {
    fn build(&self, context: &ExecutionContext) -> Result<Environment> {
        let host = Host::new(context, self.host.as_ref());
        let levels = Levels::read(context, &host)?;
        let mut environment = host.inherited();
        if let Some(directory) = &context.env.caller_directory {
            environment.insert(host::CALLER_DIRECTORY.into(), directory.into());
        }
        let project = host.visible(host::PROJECT_DIRECTORY);
        environment.extend(project.map(|directory| (host::PROJECT_DIRECTORY.into(), directory)));
        if !levels.overridden.is_empty() {
            environment.insert(host::OVERRIDES.into(), levels.overridden.join(" ".as_ref()));
        }
        if context.is_forced {
            environment.insert(FORCE.into(), "1".into());
        }
        let declared = levels.declared(context, &host).map_err(|failure| failure.error)?;
        lay_over(&mut environment, declared, context);
        if context.tui.is_configured() {
            environment.insert(tui::ADDRESS_VARIABLE.into(), (&context.tui.url).into());
            environment.insert(tui::TOKEN_VARIABLE.into(), (&context.tui.token).into());
        }
        long_lists::fit(&mut environment, context)?;
        Ok(environment)
    }
}

/// What lies below and above `env.vars`.
struct Levels {
    /// Levels 2 to 4.
    files: Files,
    /// Levels 8 to 10.
    given: Environment,
    /// The names that the user set, here or for a command that called us.
    overridden: Vec<OsString>,
}

impl Levels {
    fn read(context: &ExecutionContext, host: &Host<'_>) -> Result<Self> {
        let mut overrides = host.overrides();
        lay_over(&mut overrides, files::of_caller(context)?, context);
        lay_over(&mut overrides, context.env.vars.iter().cloned(), context);
        let files = files::declared(context, host, &overrides)?;
        let overridden =
            overrides.keys().filter(|name| !host::is_callers_input(name)).cloned().collect();
        let mut given: Environment = injected(context).collect();
        given.extend(overrides);
        Ok(Self { files, given, overridden })
    }

    /// Levels 2 to 10: what the file and the caller decide, without the host's own variables.
    fn declared(self, context: &ExecutionContext, host: &Host<'_>) -> Result<Environment, Failure> {
        self.declared_with(context, host, Scripts::Run)
    }

    fn declared_with(
        self,
        context: &ExecutionContext,
        host: &Host<'_>,
        scripts: Scripts,
    ) -> Result<Environment, Failure> {
        if let Some(error) = self.files.missing.clone() {
            return Err(Failure { error, is_unset: true });
        }
        let mut resolver = Resolver::new(context, host, &self.files, &self.given);
        resolver.scripts = scripts;
        let mut variables = Vec::new();
        for name in context.env_levels().into_iter().flat_map(Env::names) {
            variables.extend(resolver.value(name)?.map(|value| (name.into(), value)));
        }
        let mut declared = self.files.variables;
        lay_over(&mut declared, variables, context);
        lay_over(&mut declared, self.given, context);
        Ok(declared)
    }
}

/// Whether there is anything for [`settle`] to do.
pub(crate) fn may_fail(context: &ExecutionContext) -> bool {
    let is_plain = |level: &&Env| {
        level.files.is_empty()
            && level.scripts.is_empty()
            && !level.vars.iter().any(|(_, text)| expand::has_references(text))
    };
    !context.env.files.is_empty() || !context.env_levels().iter().all(is_plain)
}

pub(crate) fn has_scripts(context: &ExecutionContext) -> bool {
    context.env_levels().iter().any(|level| !level.scripts.is_empty())
}

/// Reads the command's dotenv files into the run's cache, and fails if its environment cannot be
/// made. With `has_needs`, a file that is absent may be one that they will write, and the
/// variables' scripts wait for them.
pub(crate) fn settle(context: &ExecutionContext, has_needs: bool) -> Result<()> {
    let host = Host::new(context, None);
    let levels = Levels::read(context, &host)?;
    let may_change = has_needs && !levels.files.are_all_there;
    let scripts = if has_needs { Scripts::Defer } else { Scripts::Run };
    match levels.declared_with(context, &host, scripts) {
        Err(failure) if !(failure.is_unset && may_change) => Err(failure.error),
        _ => Ok(()),
    }
}

/// The variables that shape a command's result: all that are declared or given, and those of the
/// host that the script's text or the allow list names.
pub(crate) fn significant(context: &ExecutionContext) -> Result<Environment> {
    // A shell sets these itself, whatever it inherits.
    const SET_BY_SHELL: [&str; 4] = ["_", "PWD", "OLDPWD", "SHLVL"];
    let host = Host::new(context, None);
    let script = context.script()?;
    let named = script.names().into_iter().filter(|name| !SET_BY_SHELL.contains(name));
    let mut variables: Environment = named
        .chain(host.allow.iter().map(String::as_str))
        .filter(|name| host.keeps(OsStr::new(name)))
        .filter_map(|name| Some((name.into(), host.raw(name)?)))
        .collect();
    let declared = Levels::read(context, &host)?.declared(context, &host);
    variables.extend(declared.map_err(|failure| failure.error)?);
    Ok(variables)
}

/// Expands `${NAME}` in a field other than `env`, as the command's own variables would see it.
pub(crate) fn expand_field(context: &ExecutionContext, text: &str) -> Result<OsString> {
    if !expand::has_references(text) {
        return Ok(text.into());
    }
    let host = Host::new(context, None);
    let levels = Levels::read(context, &host)?;
    let mut resolver = Resolver::new(context, &host, &levels.files, &levels.given);
    let expanded = resolver.expand(text);
    expanded.map_err(|failure| levels.files.missing.clone().unwrap_or(failure.error))
}

/// Level 8.
pub(crate) fn injected(context: &ExecutionContext) -> impl Iterator<Item = (OsString, OsString)> {
    let values =
        [&context.command.name, &context.runtime.name, &context.invowkfile.source, Os::HOST.name()];
    let metadata =
        host::METADATA.into_iter().zip(values).map(|(name, value)| (name.into(), value.into()));
    metadata.chain(context.env.injected.iter().cloned())
}
