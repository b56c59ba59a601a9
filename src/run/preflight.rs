//! What a run settles before any command starts: environments, and the guards of its graph.

use super::{Plan, Runner, Step, depends};
use crate::error::{Error, Result};
use crate::runtime::{Cancel, ExecutionContext, environment};

impl Runner<'_> {
    /// Fails with the index of the step that is at fault.
    pub(super) fn preflight(&self, plan: &Plan, cancel: &Cancel) -> Result<(), (usize, Error)> {
        plan.env_cache.forget_files();
        let mut guards = depends::Guards::new(self.project, self.registry);
        for (index, step) in plan.steps.iter().enumerate().rev() {
            let is_in_graph = plan.steps.len() > 1;
            check(step, is_in_graph, &mut guards, cancel).map_err(|error| (index, error))?;
        }
        Ok(())
    }
}

fn check(
    step: &Step,
    is_in_graph: bool,
    guards: &mut depends::Guards<'_>,
    cancel: &Cancel,
) -> Result<()> {
    let stoppable = |mut context: ExecutionContext| {
        context.cancel = cancel.clone();
        context
    };
    let Some(context) = step.context.as_deref() else {
        if step.command.depends_on.is_empty() {
            return Ok(());
        }
        let context = ExecutionContext::without_script(&step.invowkfile, &step.command);
        return guards.check_group(&stoppable(context));
    };
    let has_needs = !step.needs.is_empty();
    if environment::may_fail(context) {
        environment::settle(&stoppable(context.clone()), has_needs)?;
    }
    // One that may be skipped, and that nothing runs ahead of, is checked when its turn comes.
    let is_guarded = is_in_graph && (has_needs || step.command.sources.is_empty());
    if is_guarded && depends::has_any(context) {
        guards.check_surroundings(&stoppable(context.clone()))?;
    }
    Ok(())
}
