//! `ivk validate`: every fault that can be found without running anything.

use std::ops::Range;
use std::path::Path;

use super::arguments::Arguments;
use super::table::{Action, Subcommand, Takes};
use super::{absolute, load_config, output};
use crate::error::{Error, Result};
use crate::project::module::{MANIFEST, Module, SUFFIX};
use crate::project::{Config, Diagnostic, INVOWKFILE, Invowkfile, Project, ROOT_SOURCE};
use crate::run::Runner;
use crate::runtime::Registry;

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
    super::warn_if_hiding(&project, SUBCOMMAND.name);
    let found = project.faults().iter().cloned().chain(project.diagnostics().iter().map(explained));
    Error::all(found.chain(issues(&project, config, 0..sources.len())))?;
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
        module(path, config)
    } else if path.ends_with(MANIFEST) || path.ends_with(INVOWKFILE) && is_module(parent) {
        module(parent, config)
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
    let own = project.own_source().unwrap_or_default();
    Error::all(project.faults().iter().filter(|_| project.sources().is_empty()).cloned())?;
    Error::all(issues(&project, config, own..own + 1))?;
    Ok(format!(
        "Invowkfile is valid ({} command(s)): {}",
        project.sources()[own].names().len(),
        path.display()
    ))
}

fn module(path: &Path, config: &Config) -> Result<String> {
    let module = Module::load(path)?;
    module.check_commands()?;
    let summary = format!("Module is valid: {} ({})", module.manifest.id, path.display());
    let project = Project::around_module(module);
    let skipped = project.diagnostics().iter().filter(|skipped| skipped.path.starts_with(path));
    let own = project.sources().iter().position(|file| file.directory == path);
    Error::all(
        skipped
            .map(explained)
            .chain(own.into_iter().flat_map(|own| issues(&project, config, own..own + 1))),
    )?;
    Ok(summary)
}

fn issues(project: &Project, config: &Config, sources: Range<usize>) -> Vec<Error> {
    let found = Runner::new(project, &Registry::standard(config)).validate_sources(sources);
    found.warnings.iter().for_each(output::warn);
    found.errors
}
