//! Runs one command: its streams, its dependency checks, its script and its `finally`.

use super::fresh::Stale;
use super::output::Collected;
use super::queue::Turn;
use super::schedule::Schedule;
use super::service::Monitor;
use super::stdin::Demand;
use super::{Event, Outcome, OutputStyle, Report, Step, depends, preflight};
use crate::error::Result;
use crate::runtime::{Cancel, ExecutionContext, ExecutionResult, Input, IoContext, console};
use crate::sys::lock;
use crate::tui::Palette;
use std::time::Instant;

/// Lines of its output that a failed service is reported with.
const LAST_LINES: usize = 10;

/// One step's turn.
pub(super) struct Execution<'a, 'run> {
    pub schedule: &'a Schedule<'run>,
    pub index: usize,
    pub turn: Turn,
    pub cancel: &'a Cancel,
}

impl<'a> Execution<'a, '_> {
    pub fn run(&self, stale: Stale) -> Report {
        let Self { schedule, index, .. } = *self;
        let Some(context) = self.step().context.as_deref() else {
            return Report::of(Outcome::NothingToRun);
        };
        let _direct = self.writes_directly().then(|| schedule.output.make_way());
        if schedule.output.check().is_err() {
            return Report::default();
        }
        let started = Instant::now();
        let mut context = context.clone();
        context.cancel = self.cancel.clone();
        context.is_forced = schedule.runner.force;
        context.services.clone_from(&schedule.group);
        let collected = match self.connect(&mut context) {
            Ok(collected) => collected,
            Err(error) => return Report::of(Outcome::Error(error)),
        };
        let on_ready = || schedule.service_is_ready(index);
        let service = self.step().command.service.as_ref();
        let monitor =
            service.map(|it| Monitor::new(self.step().label(), it, &on_ready, schedule.cancel));
        let outcome = self.carry_out(context, stale, monitor.as_ref());
        let mut report = Report::of(outcome.unwrap_or_else(Outcome::Error));
        report.duration = started.elapsed();
        let has_failed = report.exit_code().is_some_and(|code| code != 0);
        let tail = collected.map(|collected| collected.close(has_failed)).unwrap_or_default();
        let fault = monitor.and_then(Monitor::into_fault);
        report.fault = fault.map(|fault| fault.suffixed(&last_output(&tail, &report.outcome)));
        report
    }

    fn step(&self) -> &'a Step {
        &self.schedule.plan.steps[self.index]
    }

    fn writes_directly(&self) -> bool {
        self.turn.is_alone && self.schedule.runner.output_style == OutputStyle::Auto
    }

    fn stdin(&self) -> Input {
        if self.turn.is_alone {
            self.schedule.runner.io.stdin.clone()
        } else if self.step().is_service() {
            Input::Empty
        } else {
            self.schedule.stdin.shared()
        }
    }

    fn connect(&self, context: &mut ExecutionContext) -> Result<Option<Collected<'a>>> {
        let Schedule { runner, output, .. } = self.schedule;
        let stdin = self.stdin();
        if runner.is_capturing() {
            // What the runtime itself says is no part of what is captured.
            let outputs =
                if self.turn.is_alone { IoContext::inherit() } else { IoContext::capture() };
            context.io = IoContext { stdin, ..outputs };
            return Ok(None);
        }
        if self.writes_directly() {
            context.io = runner.io.clone();
            return Ok(None);
        }
        let step = self.step();
        let is_grouped = runner.output_style == OutputStyle::Grouped && !step.is_service();
        let deadline = context.effective_deadline();
        let collected = output.collect(self.index, &step.label(), is_grouped, deadline)?;
        context.io = collected.io(stdin);
        Ok(Some(collected))
    }

    fn carry_out(
        &self,
        mut context: ExecutionContext,
        stale: Stale,
        monitor: Option<&Monitor<'_>>,
    ) -> Result<Outcome> {
        let runner = self.schedule.runner;
        if context.command.skip_if.is_some() && !context.command.skips_others() {
            let is_skipped = preflight::is_skipped(runner.registry, &context);
            if let Some(result) = context.cut_short() {
                return Ok(Outcome::Ran(result));
            } else if is_skipped? {
                return Ok(Outcome::Skipped);
            }
        }
        let Some(mut claim) = self.schedule.freshness.claim(self.index, stale, &mut context) else {
            return Ok(Outcome::Skipped);
        };
        if let Some(result) = claim.restore(&mut context)? {
            return Ok(Outcome::Restored(result));
        }
        let checked =
            depends::check(&context, Some(runner.project), runner.registry, runner.interactive);
        if let Some(result) = context.cut_short() {
            return Ok(Outcome::Ran(result));
        }
        checked?;
        context.shared_pid = context.command.finally.as_ref().map(|_| Default::default());
        let mut finally = context.command.finally.clone().map(|script| context.with_script(script));
        // Nothing starts unless it can be cleaned up after.
        for context in finally.iter().flat_map(|finally| [&context, finally]) {
            runner.registry.ready_for(context)?;
        }
        (runner.on_event)(Event::Started(self.step()));
        claim.begin();
        context.is_service = monitor.is_some();
        let run = |stdin: Option<Input>| {
            if let Some(stdin) = stdin {
                finally.iter_mut().for_each(|finally| finally.io.stdin = stdin.clone());
                context.io.stdin = stdin;
            }
            let result = match monitor {
                Some(monitor) => monitor.run(runner.registry, &context, || self.execute(&context)),
                None => self.execute(&context),
            };
            match finally {
                Some(finally) => self.run_finally(finally, result),
                None => result,
            }
        };
        let demand = Demand {
            is_recorded: claim.is_recorded(),
            is_awaited_by_all: self.turn.is_awaited_by_all,
        };
        let (result, left_unread) = match monitor {
            Some(_) => (run(None), None),
            None => (self.schedule.stdin.lend(self.index, demand, run))
                .unwrap_or_else(|error| (Err(error), None)),
        };
        // A script that answers a signal with 0 has not done its work.
        let succeeded =
            result.as_ref().is_ok_and(ExecutionResult::success) && !context.cancel.is_cancelled();
        context.env_cache.advance();
        claim.end(&context, result.as_ref().ok().filter(|_| succeeded).zip(left_unread));
        result.map(Outcome::Ran)
    }

    fn execute(&self, context: &ExecutionContext) -> Result<ExecutionResult> {
        let runner = self.schedule.runner;
        if runner.is_capturing() {
            runner.registry.execute_capture(context)
        } else if runner.interactive && self.writes_directly() {
            let palette = Palette::of(std::io::stdout(), runner.color_scheme);
            console::execute(runner.registry, context, palette)
        } else {
            runner.registry.execute(context)
        }
    }

    fn run_finally(
        &self,
        mut finally: ExecutionContext,
        script: Result<ExecutionResult>,
    ) -> Result<ExecutionResult> {
        let status = script.as_ref().map_or(1, |result| result.exit_code);
        finally.env.vars.push(("IVK_EXIT_CODE".into(), status.to_string().into()));
        finally.cancel = lock(&self.schedule.cleanups).clone();
        finally.deadline = None;
        finally.implementation.timeout = None;
        let cleanup = self.execute(&finally);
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

/// The end of what a service printed, to follow the message about it.
fn last_output(tail: &[u8], outcome: &Outcome) -> String {
    let end = |bytes: &[u8]| bytes[bytes.len().saturating_sub(1 << 10)..].to_vec();
    let captured = match outcome {
        Outcome::Ran(result) => [end(&result.stdout), end(&result.stderr)].concat(),
        _ => Vec::new(),
    };
    let printed = String::from_utf8_lossy(if tail.is_empty() { &captured } else { tail });
    let lines: Vec<_> = printed.trim_end().lines().collect();
    match &lines[lines.len().saturating_sub(LAST_LINES)..] {
        [] => String::new(),
        last => format!("\n  its last output:\n    {}", last.join("\n    ")),
    }
}
