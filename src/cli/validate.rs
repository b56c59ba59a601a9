//! `ivk validate`: every fault that can be found without running anything.
//!
//! Loading finds most. What is added here costs too much for each start, or matters only to the
//! command that has it: script files, the syntax of virtual scripts, runtime names and `needs`.

use std::ops::Range;
use std::path::Path;

use super::arguments::Arguments;
use super::table::{Action, Subcommand, Takes};
use super::{absolute, load_config, output};
use crate::error::{Error, Result};
use crate::project::module::{MANIFEST, Module, SUFFIX};
use crate::project::{
    Command, Config, Diagnostic, Env, INVOWKFILE, Implementation, Invowkfile, Os, Project,
    ROOT_SOURCE, RuntimeConfig, RuntimeType, Script, Step,
};
use crate::run::graph;
use crate::runtime::environment::{FORMS_HINT, expand};
use crate::runtime::script::LoadedScript;
use crate::runtime::virtual_shell::check_script;

/// Issues that are looked for before we stop.
const ISSUE_LIMIT: usize = 100;

pub const SUBCOMMAND: Subcommand =
    Subcommand::new("validate", "Check the project, an invowkfile or a module", Action::Run(run))
        .operands(Takes::File("[PATH]"));

fn run(arguments: &Arguments) -> Result<u8> {
    let config = load_config(arguments)?;
    let outcome = match arguments.operands.first() {
        Some(path) => named(&absolute(path)?, &config),
        None => workspace(&absolute(".")?, &config),
    };
    match outcome {
        Ok(summary) => output::print(summary + "\n").map(|()| 0),
        Err(error) => {
            output::report(&error);
            output::eprint(format!("Validation failed with {} issue(s)\n", error.problems().len()));
            Ok(1)
        }
    }
}

fn workspace(directory: &Path, config: &Config) -> Result<String> {
    let project = Project::survey(directory, config);
    let sources = project.sources();
    let found = project.faults().iter().cloned().chain(project.diagnostics().iter().map(explained));
    Error::all(found.chain(issues(&project, 0..sources.len())))?;
    if sources.is_empty() && project.members().is_empty() {
        let message =
            format!("no {INVOWKFILE} or module found in {} or above it", directory.display());
        return Err(Error::new(message).hint("`ivk init` creates one"));
    }
    let commands: usize = sources.iter().map(|file| file.names().len()).sum();
    Ok(format!(
        "Workspace is valid: {} source(s) discovered, {commands} command(s) found",
        sources.len()
    ))
}

fn explained(skipped: &Diagnostic) -> Error {
    skipped.error.clone().prefixed(format_args!("[{}] ", skipped.code))
}

fn named(path: &Path, config: &Config) -> Result<String> {
    let is_module = |path: &Path| path.to_string_lossy().ends_with(SUFFIX);
    let parent = path.parent().unwrap_or(path);
    if is_module(path) {
        module(path)
    } else if path.ends_with(MANIFEST) || path.ends_with(INVOWKFILE) && is_module(parent) {
        module(parent)
    } else if path.is_dir() {
        let found = [INVOWKFILE, ROOT_SOURCE]
            .map(|name| path.join(name))
            .into_iter()
            .find(|file| file.is_file());
        file(
            &found.ok_or_else(|| Error::new(format!("{} has no {INVOWKFILE}", path.display())))?,
            config,
        )
    } else {
        file(path, config)
    }
}

fn file(path: &Path, config: &Config) -> Result<String> {
    let project = Project::around_file(Invowkfile::load(path)?, config);
    Error::all(issues(&project, 0..1))?;
    Ok(format!(
        "Invowkfile is valid ({} command(s)): {}",
        project.sources()[0].names().len(),
        path.display()
    ))
}

fn module(path: &Path) -> Result<String> {
    let module = Module::load(path)?;
    module.check_commands()?;
    let summary = format!("Module is valid: {} ({})", module.manifest.id, path.display());
    let project = Project::around_module(module);
    let skipped = project.diagnostics().iter().filter(|skipped| skipped.path.starts_with(path));
    let own = project.sources().iter().position(|file| file.directory == path);
    Error::all(
        skipped
            .map(explained)
            .chain(own.into_iter().flat_map(|own| issues(&project, own..own + 1))),
    )?;
    Ok(summary)
}

fn issues(project: &Project, sources: Range<usize>) -> Vec<Error> {
    let mut issues = Vec::new();
    for file in &project.sources()[sources.clone()] {
        let root_checks = file.depends_on.custom_checks.iter().flatten();
        issues.extend(root_checks.filter_map(|check| check.script.load(file).err()));
        issues.extend(malformed(&file.env).map(|(steps, error)| file.at_root(&steps, error)));
        for index in 0..file.names().len() {
            if issues.len() < ISSUE_LIMIT {
                Inspection { file, index, command: &file.command_at(index), issues: &mut issues }
                    .run();
            }
        }
    }
    issues.extend(graph::check(project, sources));
    issues
}

/// The variables whose `${…}` no run could expand, each with the way to it.
fn malformed(env: &Env) -> impl Iterator<Item = ([Step<'_>; 3], Error)> {
    env.vars.iter().filter_map(|(name, text)| {
        let why = expand::parse(text).err()?;
        let error = Error::new(format!("variable `{name}`: {why}")).hint(FORMS_HINT);
        Some(([Step::Field("env"), Step::Field("vars"), Step::Field(name)], error))
    })
}

/// Looks at one command.
struct Inspection<'a> {
    file: &'a Invowkfile,
    index: usize,
    command: &'a Command,
    issues: &'a mut Vec<Error>,
}

impl Inspection<'_> {
    fn report(&mut self, steps: &[Step<'_>], error: Error) {
        let error = error.prefixed(format_args!("command `{}`: ", self.command.name));
        self.issues.push(self.file.at(self.index, steps, error));
    }

    fn run(&mut self) {
        let command = self.command;
        malformed(&command.env).for_each(|(steps, error)| self.report(&steps, error));
        let mut blocks = vec![&command.depends_on];
        for (position, implementation) in command.implementations.iter().enumerate() {
            self.implementation(position, implementation);
            blocks.push(&implementation.depends_on);
            blocks.extend(
                implementation.runtimes.iter().map(|runtime| &runtime.container.depends_on),
            );
        }
        for check in blocks.iter().flat_map(|block| block.custom_checks.iter().flatten()) {
            self.script(&[Step::Field("depends_on")], &check.script, None);
        }
        if let Some(script) = &command.finally {
            self.script(
                &[Step::Field("finally")],
                script,
                command.implementations.iter().find_map(embedded),
            );
        }
    }

    /// In the shorthand the first two steps lead nowhere, and the rest apply to the command.
    fn implementation(&mut self, position: usize, implementation: &Implementation) {
        let to = |field| [Step::Field("implementations"), Step::Item(position), Step::Field(field)];
        for (position, runtime) in implementation.runtimes.iter().enumerate() {
            if !RuntimeType::NAMES.contains(&runtime.name.as_str()) {
                let error = Error::new(format!("unknown runtime `{}`", runtime.name))
                    .hint(format!("the runtimes are {}", RuntimeType::NAMES.join(", ")))
                    .suggest(&runtime.name, RuntimeType::NAMES);
                self.report(&[&to("runtimes")[..], &[Step::Item(position)]].concat(), error);
            }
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
        self.script(&to("script"), script, embedded(implementation));
    }

    fn script(&mut self, steps: &[Step<'_>], script: &Script, embedded: Option<&RuntimeConfig>) {
        let loaded = match LoadedScript::load(script, script.interpreter.as_deref(), self.file) {
            Ok(loaded) => loaded,
            Err(error) => return self.report(steps, error),
        };
        if let Some(warning) = loaded.overridden_shebang() {
            output::warn(format_args!("command `{}`: {warning}", self.command.name));
        }
        if let Some(runtime) = embedded {
            self.issues.extend(check_script(&loaded, runtime, self.file, self.command).err());
        }
    }
}

fn embedded(implementation: &Implementation) -> Option<&RuntimeConfig> {
    implementation.runtime(&RuntimeType::Virtual)
}
