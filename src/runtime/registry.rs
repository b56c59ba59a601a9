//! The map from a kind of runtime to the runtime.

use super::environment::{self, EnvCache};
use super::{
    ContainerRuntime, ExecutionContext, ExecutionResult, Isolation, NativeRuntime, Runtime,
    RuntimeChoice, RuntimeType, VirtualRuntime,
};
use crate::error::{Error, ErrorKind, Result};
use crate::project::{Command, Config, Implementation, Invowkfile, RuntimeConfig, Step};
use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::Arc;

/// The runtimes that commands can name. Registering one probes nothing.
#[derive(Default)]
pub struct Registry {
    runtimes: BTreeMap<RuntimeType, Box<dyn Runtime>>,
}

impl Registry {
    /// A registry with no runtime.
    pub fn new() -> Self {
        Self::default()
    }

    /// A registry with the native, virtual, Lua and container runtimes.
    pub fn standard(config: &Config) -> Self {
        let mut registry = Self::new();
        registry.register(RuntimeType::Native, NativeRuntime::new());
        registry
            .register(RuntimeType::Virtual, VirtualRuntime::new().with_utilities(config.utilities));
        #[cfg(feature = "lua")]
        registry.register(
            RuntimeType::from_name(super::LuaRuntime::NAME),
            super::LuaRuntime::new().with_utilities(config.utilities),
        );
        registry.register(RuntimeType::Container, ContainerRuntime::new(config));
        registry
    }

    /// Adds a runtime, in place of any other of this kind.
    pub fn register(&mut self, kind: RuntimeType, runtime: impl Runtime + 'static) {
        self.runtimes.insert(kind, Box::new(runtime));
    }

    /// The runtime of this kind.
    pub fn get(&self, kind: &RuntimeType) -> Result<&dyn Runtime> {
        self.runtimes.get(kind).map(Box::as_ref).ok_or_else(|| {
            let known: Vec<_> = self.runtimes.keys().map(RuntimeType::name).collect();
            Error::new(format!("runtime `{kind}` is not available"))
                .with_kind(ErrorKind::NotFound)
                .hint(format!("the runtimes are: {}", known.join(", ")))
                .suggest(kind.name(), known)
        })
    }

    /// The runtime that the context has chosen.
    pub fn get_for_context(&self, context: &ExecutionContext) -> Result<&dyn Runtime> {
        self.get(&context.runtime.kind)
    }

    /// The kinds that can run on this machine. This probes each of them.
    pub fn available(&self) -> Vec<RuntimeType> {
        let usable = self.runtimes.iter().filter(|(_, runtime)| runtime.available());
        usable.map(|(kind, _)| kind.clone()).collect()
    }

    /// As [`ExecutionContext::for_command`], but the registered runtimes have their say: in the
    /// choice among them, and on the settings that the file gives to the chosen one.
    pub fn context(
        &self,
        invowkfile: &Arc<Invowkfile>,
        command: Arc<Command>,
        choice: RuntimeChoice<'_>,
    ) -> Result<ExecutionContext> {
        let (implementation, entry) = self.select(&command, choice)?;
        let runtime = self.get(&entry.kind)?;
        let faults = setting_faults(runtime, entry).into_iter().map(|(field, error)| {
            let error = error.prefixed(format_args!("command `{}`: ", command.name));
            let Some(index) = invowkfile.index_of(&command.name) else { return error };
            let steps = [
                Step::Field("implementations"),
                Step::Item(position_of(&command.implementations, implementation)),
                Step::Field("runtimes"),
                Step::Item(position_of(&implementation.runtimes, entry)),
                Step::Field(field),
            ];
            invowkfile.at(index, &steps, error)
        });
        Error::all(faults)?;
        let implementation = implementation.clone();
        let entry = entry.clone();
        let mut context = ExecutionContext::assemble(invowkfile, command, implementation, entry);
        context.isolation = runtime.isolation(&context.runtime);
        context.layout = runtime.layout(&context.runtime);
        Ok(context)
    }

    /// Finds the context's runtime, checks that it is available, validates, and executes.
    pub fn execute(&self, context: &ExecutionContext) -> Result<ExecutionResult> {
        let context = self.completed(context)?;
        self.ready_for(&context)?.execute(&context)
    }

    /// As [`Self::execute`], with stdout and stderr kept in the result.
    pub fn execute_capture(&self, context: &ExecutionContext) -> Result<ExecutionResult> {
        let context = self.completed(context)?;
        let runtime = self.ready_for(&context)?;
        match runtime.as_capturing() {
            Some(capturing) => capturing.execute_capture(&context),
            None => runtime.execute(&context.capturing()),
        }
    }

    pub(crate) fn select<'a>(
        &self,
        command: &'a Command,
        choice: RuntimeChoice<'_>,
    ) -> Result<(&'a Implementation, &'a RuntimeConfig)> {
        choice.select(command, |entry| match self.runtimes.get(&entry.kind) {
            Some(runtime) => runtime.isolation(entry),
            None => Isolation::of_format(entry),
        })
    }

    /// Every name that a file may list: the format's, and those that are registered.
    pub(crate) fn names(&self) -> Vec<&str> {
        let registered = self.runtimes.keys().map(RuntimeType::name);
        let added = registered.filter(|name| !RuntimeType::NAMES.contains(name));
        RuntimeType::NAMES.into_iter().chain(added).collect()
    }

    /// What the entry's runtime finds wrong with it, each with the field at fault.
    pub(crate) fn setting_faults<'a>(&'a self, entry: &'a RuntimeConfig) -> Vec<(&'a str, Error)> {
        self.get(&entry.kind).map_or(Vec::new(), |runtime| setting_faults(runtime, entry))
    }

    /// The context's runtime, once it is available and has validated the command.
    pub(crate) fn ready_for(&self, context: &ExecutionContext) -> Result<&dyn Runtime> {
        let runtime = self.get_for_context(context)?;
        Error::all(setting_faults(runtime, &context.runtime).into_iter().map(|(_, error)| error))?;
        if !runtime.available() {
            return Err(runtime.why_unavailable().with_kind(ErrorKind::Unavailable));
        }
        runtime.validate(context)?;
        Ok(runtime)
    }

    /// A context that was made without a plan lacks what its runtime says of itself, and the values
    /// of its fields.
    fn completed<'a>(&self, context: &'a ExecutionContext) -> Result<Cow<'a, ExecutionContext>> {
        let runtime = self.get_for_context(context)?;
        let isolation = runtime.isolation(&context.runtime);
        let layout = runtime.layout(&context.runtime);
        let lacks_cache = !context.env_cache.is_shared() && environment::may_fail(context);
        let is_known = isolation == context.isolation && layout == context.layout;
        if is_known && !lacks_cache && !context.has_unexpanded_fields() {
            return Ok(Cow::Borrowed(context));
        }
        let mut context = ExecutionContext { isolation, layout, ..context.clone() };
        if !context.env_cache.is_shared() {
            context.env_cache = EnvCache::shared(false);
        }
        context.expand_fields()?;
        Ok(Cow::Owned(context))
    }
}

fn setting_faults<'a>(runtime: &'a dyn Runtime, entry: &'a RuntimeConfig) -> Vec<(&'a str, Error)> {
    let known = runtime.setting_names();
    let mut faults = Vec::new();
    for name in entry.settings.keys().filter(|name| !known.contains(&name.as_str())) {
        let error = Error::new(format!("runtime `{}` has no field `{name}`", entry.name));
        faults.push((name.as_str(), error.suggest(name, known.iter().copied())));
    }
    for &name in known {
        let fault = runtime.check_setting(name, entry.settings.get(name)).err();
        faults.extend(fault.map(|error| (name, error)));
    }
    if !entry.depends_on().is_empty() && runtime.layout(entry).is_none() {
        let message = format!("runtime `{}` cannot check `depends_on` inside itself", entry.name);
        faults.push(("depends_on", Error::new(message).hint("move it to the command")));
    }
    faults
        .into_iter()
        .map(|(name, error)| (name, error.with_kind(ErrorKind::InvalidFile)))
        .collect()
}

fn position_of<T>(items: &[T], item: &T) -> usize {
    items.iter().position(|each| std::ptr::eq(each, item)).unwrap_or_default()
}
