//! Keeps the variables that scripts compute as recent as the work that a command waits for.

use super::plan::{Plan, Step};
use crate::error::{Error, Result};
use crate::project::Call;
use crate::runtime::environment::{self, Moment, expand};
use crate::runtime::{Cancel, ExecutionContext};
use std::ffi::OsString;
use std::sync::atomic::{AtomicU64, Ordering};

/// A text that planning had to expand, though a script may decide its value.
#[derive(Clone)]
pub struct EarlyValue {
    /// Whose variables it sees.
    context: ExecutionContext,
    text: String,
    value: OsString,
}

impl EarlyValue {
    /// The inputs that a command passes in an entry of its `needs` or `steps`.
    pub fn of_call(caller: &ExecutionContext, call: &Call) -> Vec<Self> {
        let flags = call.flags.iter().map(|(_, text)| text);
        Self::of(caller, call.args.iter().chain(flags).map(String::as_str))
    }

    pub fn of<'a>(context: &ExecutionContext, texts: impl Iterator<Item = &'a str>) -> Vec<Self> {
        let expanded = |text: &str| {
            let value = environment::expand_field(context, text).ok()?;
            let mut context = context.clone();
            context.env_cache = context.env_cache.for_command();
            Some(Self { context, text: text.into(), value })
        };
        let may_change = environment::has_scripts(context);
        texts
            .filter(|text| may_change && expand::has_references(text))
            .filter_map(expanded)
            .collect()
    }

    fn check(&self, step: &Step, moment: Moment, cancel: &Cancel) -> Result<()> {
        let mut context = self.context.clone();
        context.cancel = cancel.clone();
        context.env_cache.require_values_from(moment);
        if environment::expand_field(&context, &self.text)? == self.value {
            return Ok(());
        }
        Err(Error::new(format!(
            "command `{}`: `{}` was settled before the run, and an earlier command has changed it",
            step.label(),
            self.text
        ))
        .hint("call ivk again for this command, or give the variable `once: true` to keep its first value"))
    }
}

pub struct Variables<'a> {
    plan: &'a Plan,
    /// For each step, when the last script ended among itself and those that it waits for. Empty if
    /// no variable has a script.
    last_work: Vec<AtomicU64>,
}

impl<'a> Variables<'a> {
    pub fn new(plan: &'a Plan) -> Self {
        let has_any = plan.steps.iter().filter_map(Step::any_context).any(environment::has_scripts);
        let steps = plan.steps.iter().filter(|_| has_any);
        Self { plan, last_work: steps.map(|_| AtomicU64::new(0)).collect() }
    }

    /// Call when the step's needs have ended, before anything asks for its variables.
    pub fn begin_turn(&self, index: usize) {
        let Some(own) = self.last_work.get(index) else { return };
        let step = &self.plan.steps[index];
        let of_needs = step.needs.iter().map(|&need| self.last_work[need].load(Ordering::Relaxed));
        let moment = of_needs.max().unwrap_or_default();
        own.fetch_max(moment, Ordering::Relaxed);
        if let Some(context) = step.any_context().or(step.condition.as_deref()) {
            context.env_cache.require_values_from(moment);
        }
    }

    /// The same for a step that is rechecked, which sees all that has been done so far.
    pub fn begin_recheck(&self, index: usize) {
        self.begin_turn(index);
        if let Some(context) = &self.plan.steps[index].context {
            context.env_cache.require_values_from(context.env_cache.now());
        }
    }

    /// Runs the scripts of the step's variables, so that their failure is not taken for its own.
    pub fn settle(&self, index: usize, cancel: &Cancel) -> Result<()> {
        let step = &self.plan.steps[index];
        let Some(own) = self.last_work.get(index).filter(|_| !step.needs.is_empty()) else {
            return Ok(());
        };
        if let Some(context) = step.context.as_deref().filter(|it| environment::has_scripts(it)) {
            let mut context = context.clone();
            context.cancel = cancel.clone();
            environment::settle(&context, false)?;
        }
        let moment = own.load(Ordering::Relaxed);
        step.early_values.iter().try_for_each(|value| value.check(step, moment, cancel))
    }

    /// Call when the step has run or been restored, or is ready as a service.
    pub fn note_work(&self, index: usize) {
        if let Some(own) = self.last_work.get(index) {
            own.store(self.plan.env_cache.now(), Ordering::Relaxed);
        }
    }
}
