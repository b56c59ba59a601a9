//! What a run settles before any command starts: environments, guards and confirmations.

use super::conditions::Conditions;
use super::unfetched::Unfetched;
use super::{Plan, Runner, Step, depends};
use crate::error::{Error, Result};
use crate::project;
use crate::runtime::{Cancel, ExecutionContext, Registry, environment};

/// When a step comes, as far as is known before any script of a command has run.
#[derive(Clone, Copy, PartialEq)]
enum Turn {
    /// No script has to run before it.
    AtOnce,
    Later,
    /// A `skip_if` has left it out.
    Never,
}

impl Runner<'_> {
    /// Fails with the index of the step that is at fault.
    pub(super) fn preflight(
        &self,
        plan: &Plan,
        conditions: &Conditions<'_>,
        cancel: &Cancel,
    ) -> Result<(), (usize, Error)> {
        plan.env_cache.begin_run();
        let turns = turns(plan, conditions, cancel)?;
        let steps = || plan.steps.iter().enumerate().filter(|(at, _)| turns[*at] != Turn::Never);
        let mut guards = depends::Guards::new(self.project, self.registry);
        let mut unfetched = Unfetched::default();
        for (index, step) in steps().rev() {
            let is_in_graph = plan.steps.len() > 1;
            unfetched.check(self.project, self.registry, step).map_err(|error| (index, error))?;
            check(step, turns[index], is_in_graph, &mut guards, cancel)
                .map_err(|error| (index, error))?;
        }
        for (index, step) in steps() {
            self.ask(step).map_err(|error| (index, error))?;
        }
        Ok(())
    }

    fn ask(&self, step: &Step) -> Result<()> {
        let (Some(text), Some(context)) = (&step.command.confirm, step.any_context()) else {
            return Ok(());
        };
        let question = environment::expand_field(context, text)
            .map_err(|error| context.at_command(&[project::Step::Field("confirm")], error))?;
        let prefixed = |error: Error| error.prefixed(format_args!("command `{}` ", step.label()));
        match (self.confirm)(&question.to_string_lossy()).map_err(prefixed)? {
            true => Ok(()),
            false => Err(prefixed(Error::new("was not confirmed, so nothing ran"))),
        }
    }
}

/// Runs each `skip_if` that nothing precedes, so that what it skips is neither checked nor asked.
fn turns(
    plan: &Plan,
    conditions: &Conditions<'_>,
    cancel: &Cancel,
) -> Result<Vec<Turn>, (usize, Error)> {
    let mut turns = Vec::with_capacity(plan.steps.len());
    for (index, step) in plan.steps.iter().enumerate() {
        let takes_time = |&need: &usize| match turns[need] {
            Turn::AtOnce => plan.steps[need].context.is_some(),
            turn => turn == Turn::Later,
        };
        let blame = |error| (conditions.answerable_for(index), error);
        turns.push(if step.needs.iter().any(takes_time) {
            Turn::Later
        } else if conditions.leaves_out(index, cancel).map_err(blame)? {
            Turn::Never
        } else {
            Turn::AtOnce
        });
    }
    Ok(turns)
}

pub(super) fn refuse_to_confirm(question: &str) -> Result<bool> {
    Err(Error::new(format!("asks \"{question}\", and nobody is there to answer")))
}

/// Runs the command's `skip_if`, if it has one, where the command itself would run.
pub(super) fn is_skipped(registry: &Registry, context: &ExecutionContext) -> Result<bool> {
    let Some(script) = &context.command.skip_if else { return Ok(false) };
    let condition = context.condition(script.clone())?;
    let result = registry.execute_capture(&condition)?;
    let name = &context.command.name;
    // A mistyped program looks like any other failure, so what the shell said has to be seen.
    let said = String::from_utf8_lossy(&result.stderr);
    if result.exit_code == 2 && condition.has_syntax_error() {
        return Err(Error::new(format!(
            "command `{name}`: `skip_if` does not parse: {}",
            said.trim()
        )));
    }
    said.lines().for_each(|line| context.io.note(&format!("skip_if: {line}\n")));
    if result.timed_out || context.cancel.is_cancelled() {
        let how = if result.timed_out { "timed out" } else { "was stopped" };
        return Err(Error::new(format!("command `{name}`: `skip_if` {how}")));
    }
    Ok(result.success())
}

fn check(
    step: &Step,
    turn: Turn,
    is_in_graph: bool,
    guards: &mut depends::Guards<'_>,
    cancel: &Cancel,
) -> Result<()> {
    let stoppable = |mut context: ExecutionContext| {
        context.cancel = cancel.clone();
        context
    };
    let Some(context) = step.context.as_deref() else {
        let guarded = step.any_context().filter(|_| !step.command.depends_on.is_empty());
        return guarded.map_or(Ok(()), |context| guards.check_group(&stoppable(context.clone())));
    };
    let has_needs = turn == Turn::Later;
    if environment::may_fail(context) {
        environment::settle(&stoppable(context.clone()), has_needs)?;
    }
    // One that may be skipped, and that nothing runs ahead of, is checked when its turn comes.
    let is_guarded = is_in_graph && (has_needs || step.command.sources.is_empty());
    if is_guarded && depends::has_any(context) {
        guards.check_surroundings(&stoppable(context.clone()))?;
    }
    // Nobody should be asked about a command that is known to fail its checks.
    let command = &step.command;
    let is_sure_to_run = command.sources.is_empty() && command.skip_if.is_none();
    if command.confirm.is_some() && is_sure_to_run && !has_needs {
        guards.check_host(&stoppable(context.clone()))?;
    }
    Ok(())
}
