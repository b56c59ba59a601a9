//! Which files a plan watches: all that can make one of its commands stale, and its `watch` fields.

use super::own_output::Redirections;
use crate::error::Result;
use crate::gitignore::GitIgnore;
use crate::run::inputs::{self, Files, Globs, Hidden, Look, Scanner, Stop, as_path};
use crate::run::{Plan, Runner};
use crate::runtime::ExecutionContext;
use crate::sys::fs::{self, Status};
use std::collections::BTreeSet;
use std::path::PathBuf;

#[derive(Default)]
pub struct Scope {
    /// One for each step.
    steps: Vec<StepFiles>,
    /// Of the commands that a script with `sources` calls through `ivk`.
    callees: Vec<Files>,
    /// From `watch.patterns`.
    patterns: Vec<Globs>,
    /// What is watched less what git ignores: all in the workdir of a command that does not say
    /// what it reads, what a runtime reads, and used projects that declare no files. Each comes with
    /// the directory where it starts.
    workdirs: Vec<(PathBuf, Globs)>,
    ignored: Vec<Globs>,
    /// Invowkfiles, script files and dotenv files.
    pub definitions: Globs,
    redirections: Redirections,
    /// For the user, as seen from the named command's workdir.
    pub description: Vec<String>,
}

#[derive(Default)]
struct StepFiles {
    files: Files,
    /// Whether a change to them makes it, or a command that needs it, stale.
    outputs_count: bool,
}

impl Scope {
    pub fn new(plan: &Plan, runner: &Runner<'_>) -> Result<Self> {
        let mut scope = Self { redirections: Redirections::find(), ..Self::default() };
        let mut definitions = BTreeSet::new();
        let mut described = Vec::new();
        let mut watched_whole = BTreeSet::new();
        let mut watched_used = BTreeSet::new();
        let last = plan.steps.len() - 1;
        let has_patterns = |context: &ExecutionContext| {
            context
                .command
                .watch
                .as_ref()
                .is_some_and(|watch| !watch.patterns.iter().all(|it| it.starts_with('!')))
        };
        let root = &context_of(plan, last);
        let home = root.effective_workdir();
        for (index, outputs_count) in outputs_that_count(plan).into_iter().enumerate() {
            let context = &context_of(plan, index);
            let command = &context.command;
            let workdir = context.effective_workdir();
            let mut describe = |texts: &[String]| {
                let start = inputs::relative(inputs::bytes(&workdir), inputs::bytes(&home));
                for text in texts.iter().filter(|text| !text.starts_with('!')) {
                    described.push(
                        String::from_utf8_lossy(&fs::join(&start, text.as_bytes())).into_owned(),
                    );
                }
            };
            definitions.extend(inputs::definition_files(context));
            scope.steps.push(StepFiles { files: Files::of(context)?, outputs_count });
            describe(&command.sources);
            if !command.sources.is_empty() {
                for callee in inputs::callees(runner.project, context) {
                    definitions.extend(inputs::definition_files(&callee));
                    scope.callees.extend(Files::of(&callee));
                }
            }
            for used in runner.project.used_as_a_whole(&context.invowkfile, command) {
                if watched_used.insert(used) {
                    scope.workdirs.push((used.into(), inputs::all_in(used)?));
                }
            }
            if let Some(watch) = &command.watch {
                describe(&watch.patterns);
                scope.patterns.push(inputs::globs(context, &watch.patterns, Hidden::Tools)?);
                scope.ignored.push(inputs::globs(context, &watch.ignore, Hidden::Nothing)?);
            }
            let reads_anything = plan.steps[index].context.is_some()
                && command.sources.is_empty()
                && !has_patterns(context)
                && !has_patterns(root);
            if reads_anything || !command.sources.is_empty() {
                let runtime = runner.registry.get(&context.runtime.kind);
                let texts = runtime.map(|it| it.input_globs(context)).unwrap_or_default();
                if !texts.is_empty() {
                    let start = &context.invowkfile.directory;
                    let globs = Globs::new(inputs::bytes(start), &texts, Hidden::Tools)?;
                    scope.workdirs.push((start.clone(), globs));
                }
            }
            if reads_anything && watched_whole.insert(workdir.clone()) {
                describe(&["**/* (less what git ignores)".into()]);
                let mut texts = vec!["**/*".to_owned()];
                texts.extend(command.watch.iter().flat_map(|watch| watch.patterns.iter().cloned()));
                scope.workdirs.push((workdir, inputs::globs(context, &texts, Hidden::Tools)?));
            }
        }
        let mut seen = BTreeSet::new();
        scope.description =
            described.into_iter().rev().filter(|it| seen.insert(it.clone())).collect();
        scope.definitions =
            Globs::exactly(definitions.iter().map(|path| fs::clean(inputs::bytes(path))));
        Ok(scope)
    }

    /// Looks at all that is watched. What cannot be read is as if absent.
    pub fn scan(&self, stop: &Stop) -> Vec<Look> {
        let scanner = Scanner::default();
        let mut looks = scanner.scan(&self.definitions, stop, &mut |_, _| false).looks;
        let counted = self.steps.iter().filter(|step| step.outputs_count);
        let outputs = counted.map(|step| &step.files.outputs);
        for globs in self.steps.iter().map(|step| &step.files.sources).chain(outputs) {
            looks.extend(
                scanner
                    .scan(globs, stop, &mut |path, is_directory| self.ignores(path, is_directory))
                    .looks,
            );
        }
        let is_left_out = |path: &[u8], is_directory| {
            self.ignores(path, is_directory) || self.is_output(path, is_directory)
        };
        for globs in self.other_inputs() {
            looks.extend(scanner.scan(globs, stop, &mut &is_left_out).looks);
        }
        for (workdir, globs) in &self.workdirs {
            let mut git = GitIgnore::new(workdir);
            let mut skip = |path: &[u8], is_directory| {
                is_left_out(path, is_directory) || git.ignores(as_path(path), is_directory)
            };
            looks.extend(scanner.scan(globs, stop, &mut skip).looks);
        }
        looks.retain(|look| !look.status.is_some_and(|status| self.is_own_output(&status)));
        looks
    }

    /// Looks at all that this step may have changed among the watched files, and perhaps more.
    pub fn scan_after(&self, index: usize, stop: &Stop) -> Vec<Look> {
        let step = &self.steps[index];
        if !step.outputs_count {
            return self.scan(stop);
        }
        let mut skip = |path: &[u8], is_directory| self.ignores(path, is_directory);
        let mut looks = Scanner::default().scan(&step.files.outputs, stop, &mut skip).looks;
        looks.retain(|look| !look.status.is_some_and(|status| self.is_own_output(&status)));
        looks
    }

    /// Whether a scan could find this file, or with `is_directory` something inside it.
    pub fn may_find(&self, path: &[u8], is_directory: bool, git: &mut [GitIgnore]) -> bool {
        let fits = |globs: &Globs| {
            if is_directory { globs.may_cover_inside(path) } else { globs.covers(path) }
        };
        let in_step = |step: &StepFiles| {
            fits(&step.files.sources) || step.outputs_count && fits(&step.files.outputs)
        };
        let mut workdirs = self.workdirs.iter().zip(git);
        !self.ignores(path, is_directory)
            && (self.steps.iter().any(in_step)
                || (self.other_inputs().any(fits)
                    || workdirs.any(|((_, globs), git)| {
                        fits(globs) && !git.ignores(as_path(path), is_directory)
                    }))
                    && !self.is_output(path, is_directory))
    }

    /// What [`Self::may_find`] takes, as the rules are now.
    pub fn git_rules(&self) -> Vec<GitIgnore> {
        self.workdirs.iter().map(|(workdir, _)| GitIgnore::new(workdir)).collect()
    }

    pub fn outputs(&self, index: usize) -> &Globs {
        &self.steps[index].files.outputs
    }

    /// Whether it is watched only as something that a command writes.
    pub fn is_only_output(&self, path: &[u8]) -> bool {
        self.steps.iter().any(|step| step.files.outputs.covers(path))
            && !self.steps.iter().any(|step| step.files.sources.covers(path))
    }

    pub fn is_own_output(&self, status: &Status) -> bool {
        self.redirections.lead_to(status)
    }

    fn other_inputs(&self) -> impl Iterator<Item = &Globs> {
        self.patterns.iter().chain(self.callees.iter().map(|files| &files.sources))
    }

    fn is_output(&self, path: &[u8], is_directory: bool) -> bool {
        let mut all = self.steps.iter().map(|step| &step.files).chain(&self.callees);
        all.any(|files| files.outputs.covers_whole(path, is_directory))
    }

    fn ignores(&self, path: &[u8], is_directory: bool) -> bool {
        self.ignored.iter().any(|globs| globs.covers_whole(path, is_directory))
    }
}

fn context_of(plan: &Plan, index: usize) -> ExecutionContext {
    let step = &plan.steps[index];
    let without_script = || ExecutionContext::without_script(&step.invowkfile, &step.command);
    step.context.as_deref().map_or_else(without_script, Clone::clone)
}

fn outputs_that_count(plan: &Plan) -> Vec<bool> {
    let mut count: Vec<_> =
        plan.steps.iter().map(|step| !step.command.sources.is_empty()).collect();
    for (index, step) in plan.steps.iter().enumerate().rev() {
        if count[index] {
            step.own_needs().for_each(|need| count[need] = true);
        }
    }
    count
}
