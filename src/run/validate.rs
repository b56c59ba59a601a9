//! Every fault that can be found without running anything, beyond those that loading finds.
//!
//! What is here costs too much for each start, or matters only to the command that has it: script
//! files, the syntax of scripts, runtimes' names and settings, and `needs`.

use super::{Runner, graph, inputs};
use crate::error::Error;
use crate::project::{
    Command, Env, Implementation, Invowkfile, Os, ReadyCheck, RuntimeConfig, Script, Service, Step,
};
use crate::runtime::environment::{EnvCache, FORMS_HINT, expand};
use crate::runtime::script::LoadedScript;
use crate::runtime::{DeclaredScript, HostShell, Registry, RuntimeChoice};
use std::ops::Range;
use std::sync::Arc;

/// Errors that are looked for before we stop.
const ERROR_LIMIT: usize = 100;

/// What [`Runner::validate`] found.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Validation {
    /// Each would fail some command.
    pub errors: Vec<Error>,
    /// Each is probably not what the author meant.
    pub warnings: Vec<String>,
}

impl Runner<'_> {
    /// Checks every command of the project, as `ivk validate` does. It runs nothing.
    pub fn validate(&self) -> Validation {
        self.validate_sources(0..self.project.sources().len())
    }

    pub(crate) fn validate_sources(&self, sources: Range<usize>) -> Validation {
        let mut found = Validation::default();
        for file in &self.project.sources()[sources.clone()] {
            let root_checks = file.depends_on.custom_checks.iter().flatten();
            found.errors.extend(root_checks.filter_map(|check| check.script.load(file).err()));
            let scripts = file.env.scripts.iter().map(|(_, script)| script);
            found.errors.extend(scripts.filter_map(|script| script.load(file).err()));
            found.errors.extend(self.project.default_of(file).err());
            let workdir = file.workdir.as_deref().and_then(bad_form);
            found
                .errors
                .extend(workdir.map(|error| file.at_root(&[Step::Field("workdir")], error)));
            let variables = malformed(&file.env);
            found.errors.extend(variables.map(|(steps, error)| file.at_root(&steps, error)));
            for index in 0..file.names().len() {
                if found.errors.len() < ERROR_LIMIT {
                    let command = &file.command_at(index);
                    let registry = self.registry;
                    Inspection { registry, file, index, command, found: &mut found }.run();
                }
            }
        }
        found.errors.extend(graph::check(self.project, sources));
        found
    }
}

fn bad_form(text: &str) -> Option<Error> {
    Some(Error::new(expand::parse(text).err()?).hint(FORMS_HINT))
}

/// The variables whose `${…}` no run could expand, each with the way to it.
fn malformed(env: &Env) -> impl Iterator<Item = ([Step<'_>; 3], Error)> {
    env.vars.iter().filter_map(|(name, text)| {
        let error = bad_form(text)?.prefixed(format_args!("variable `{name}`: "));
        Some(([Step::Field("env"), Step::Field("vars"), Step::Field(name)], error))
    })
}

/// Looks at one command.
struct Inspection<'a> {
    registry: &'a Registry,
    file: &'a Arc<Invowkfile>,
    index: usize,
    command: &'a Command,
    found: &'a mut Validation,
}

impl Inspection<'_> {
    fn report(&mut self, steps: &[Step<'_>], error: Error) {
        let error = error.prefixed(format_args!("command `{}`: ", self.command.name));
        self.found.errors.push(self.file.at(self.index, steps, error));
    }

    fn run(&mut self) {
        let command = self.command;
        malformed(&command.env).for_each(|(steps, error)| self.report(&steps, error));
        self.globs();
        self.task_fields();
        let mut blocks = vec![&command.depends_on];
        for (position, implementation) in command.implementations.iter().enumerate() {
            self.implementation(position, implementation);
            blocks.push(&implementation.depends_on);
            blocks.extend(implementation.runtimes.iter().map(RuntimeConfig::depends_on));
        }
        for check in blocks.iter().flat_map(|block| block.custom_checks.iter().flatten()) {
            self.script(&[Step::Field("depends_on")], &check.script, []);
        }
        if let Some(Service { ready: ReadyCheck::Script(script), .. }) = &command.service {
            let entries = command.implementations.iter().flat_map(|each| &each.runtimes);
            self.script(&[Step::Field("service"), Step::Field("ready")], script, entries);
        }
        if let Some(script) = &command.finally {
            self.script(
                &[Step::Field("finally")],
                script,
                command.implementations.iter().flat_map(|each| &each.runtimes),
            );
        }
    }

    fn task_fields(&mut self) {
        let command = self.command;
        self.forms(&[Step::Field("confirm")], &command.confirm);
        self.forms(&[Step::Field("workdir")], &command.workdir);
        if let Some(script) = &command.skip_if {
            let entries = command.implementations.iter().flat_map(|each| &each.runtimes);
            self.script(&[Step::Field("skip_if")], script, entries);
        }
        let embedded = HostShell::Embedded.entry();
        for (name, script) in &command.env.scripts {
            let way = [Step::Field("env"), Step::Field("vars"), Step::Field(name)];
            let loaded = LoadedScript::load(script, script.interpreter.as_deref(), self.file);
            self.script(
                &way,
                script,
                loaded.is_ok_and(|it| it.interpreter().is_none()).then_some(&embedded),
            );
        }
    }

    fn forms<'a>(&mut self, steps: &[Step<'_>], texts: impl IntoIterator<Item = &'a String>) {
        for error in texts.into_iter().filter_map(|text| bad_form(text)) {
            self.report(steps, error);
        }
    }

    fn globs(&mut self) {
        let command = self.command;
        if command.sources.is_empty() && command.outputs.is_empty() && command.watch.is_none() {
            return;
        }
        let context =
            self.registry.context(self.file, Arc::new(command.clone()), RuntimeChoice::default());
        let context = context.and_then(|mut context| {
            context.env_cache = EnvCache::shared(true);
            context.env.caller_directory = Some(self.file.root.clone());
            context.expand_fields().map(|()| context)
        });
        for remark in context.iter().flat_map(inputs::remarks) {
            let name = self.file.qualified(&command.name);
            self.found.warnings.push(format!("command `{name}`: {remark}"));
        }
    }

    /// In the shorthand the first two steps lead nowhere, and the rest apply to the command.
    fn implementation(&mut self, position: usize, implementation: &Implementation) {
        let to = |field| [Step::Field("implementations"), Step::Item(position), Step::Field(field)];
        for (position, runtime) in implementation.runtimes.iter().enumerate() {
            self.entry(&[&to("runtimes")[..], &[Step::Item(position)]].concat(), runtime);
        }
        for (steps, error) in malformed(&implementation.env) {
            self.report(&[&to("env")[..], &steps[1..]].concat(), error);
        }
        let script = &implementation.script;
        if let Some(name) =
            script.missing_file(self.file).filter(|_| implementation.platform(Os::HOST).is_some())
        {
            self.report(
                &to("script"),
                Error::new(format!("the script file {name} does not exist")),
            );
        }
        self.script(&to("script"), script, &implementation.runtimes);
    }

    fn entry(&mut self, steps: &[Step<'_>], entry: &RuntimeConfig) {
        self.forms(&[steps, &[Step::Field("image")]].concat(), &entry.container.image);
        self.forms(
            &[steps, &[Step::Field("volumes")]].concat(),
            &entry.container.unexpanded_volumes,
        );
        let names = self.registry.names();
        if !names.contains(&entry.name.as_str()) {
            let error = Error::new(format!("unknown runtime `{}`", entry.name))
                .hint(format!("the runtimes are {}", names.join(", ")))
                .suggest(&entry.name, names);
            self.report(steps, error);
        }
        for (field, error) in self.registry.setting_faults(entry) {
            self.report(&[steps, &[Step::Field(field)]].concat(), error);
        }
    }

    /// `entries` are the runtimes that may be given the script.
    fn script<'a>(
        &mut self,
        steps: &[Step<'_>],
        script: &Script,
        entries: impl IntoIterator<Item = &'a RuntimeConfig>,
    ) {
        let Self { file: invowkfile, command, .. } = *self;
        let loaded = match LoadedScript::load(script, script.interpreter.as_deref(), invowkfile) {
            Ok(loaded) => loaded,
            Err(error) => return self.report(steps, error),
        };
        if let Some(warning) = loaded.overridden_shebang() {
            self.found.warnings.push(format!("command `{}`: {warning}", command.name));
        }
        let refusal = entries.into_iter().find_map(|entry| {
            let script = DeclaredScript { invowkfile, command, entry, loaded: &loaded };
            self.registry.get(&entry.kind).ok()?.check_script(&script).err()
        });
        self.found.errors.extend(refusal);
    }
}
