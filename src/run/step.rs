//! Runs one command: its dependency checks, its script and its `finally`.

use super::fresh::Claim;
use super::{Event, Runner, Step, depends};
use crate::error::Result;
use crate::runtime::{Cancel, ExecutionContext, ExecutionResult, console};
use crate::tui::Palette;

impl Runner<'_> {
    /// `for_finally` gives the handle that stops `finally`, which outlives the script's own.
    pub(super) fn run_step(
        &self,
        step: &Step,
        mut context: ExecutionContext,
        claim: Claim<'_>,
        is_alone: bool,
        for_finally: impl FnOnce() -> Cancel,
    ) -> Result<ExecutionResult> {
        context.is_forced = self.force;
        let checked = depends::check(&context, Some(self.project), self.registry, self.interactive);
        if let Some(result) = context.cut_short() {
            return Ok(result);
        }
        checked?;
        let finally = context.command.finally.clone().map(|script| context.with_script(script));
        // Nothing starts unless it can be cleaned up after.
        for context in finally.iter().flat_map(|finally| [&context, finally]) {
            self.registry.ready_for(context)?;
        }
        (self.on_event)(Event::Started(step));
        claim.begin();
        let mut result = self.execute(&context, is_alone);
        if let Some(mut finally) = finally {
            finally.cancel = for_finally();
            result = self.run_finally(finally, result, is_alone);
        }
        // A script that answers a signal with 0 has not done its work.
        let succeeded =
            result.as_ref().is_ok_and(ExecutionResult::success) && !context.cancel.is_cancelled();
        context.env_cache.forget_files();
        claim.end(succeeded);
        result
    }

    fn execute(&self, context: &ExecutionContext, is_alone: bool) -> Result<ExecutionResult> {
        if self.is_capturing() {
            self.registry.execute_capture(context)
        } else if self.interactive && is_alone {
            let palette = Palette::of(std::io::stdout(), self.color_scheme);
            console::execute(self.registry, context, palette)
        } else {
            self.registry.execute(context)
        }
    }

    fn run_finally(
        &self,
        mut finally: ExecutionContext,
        script: Result<ExecutionResult>,
        is_alone: bool,
    ) -> Result<ExecutionResult> {
        let status = script.as_ref().map_or(1, |result| result.exit_code);
        finally.env.vars.push(("IVK_EXIT_CODE".into(), status.to_string().into()));
        (finally.deadline, finally.implementation.timeout) = (None, None);
        let cleanup = self.execute(&finally, is_alone);
        let mut result = script?;
        match cleanup {
            Ok(cleanup) => {
                result.exit_code =
                    if result.success() { cleanup.exit_code } else { result.exit_code };
                result.stdout.extend(cleanup.stdout);
                result.stderr.extend(cleanup.stderr);
            }
            Err(error) if result.success() => return Err(error),
            Err(error) => finally.warn(format!("`finally` did not run: {error}")),
        }
        Ok(result)
    }
}
