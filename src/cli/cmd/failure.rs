//! The errors that a step's report stands for.

use crate::error::Error;
use crate::run::{Outcome, Report, State, Step};

pub fn failure_of(step: &Step, report: &Report) -> Option<Error> {
    let code = report.exit_code().filter(|_| report.state() == State::Failed)?;
    Some(Error::new(format!("command `{}` failed with exit code {code}", step.label())))
}

/// What ivk, rather than the script, has to say about how a command ended.
pub fn error_of(step: &Step, report: &Report) -> Option<Error> {
    match &report.outcome {
        Outcome::Error(error) => Some(error.clone()),
        Outcome::Ran(result) if result.timed_out => {
            let timeout = step.context.as_ref()?.implementation.timeout.as_ref()?;
            Some(Error::new(format!("command `{}` timed out after {timeout}", step.label())))
        }
        _ => report.fault.clone(),
    }
}
