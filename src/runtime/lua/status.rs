//! What makes a script fail, besides an error.

use super::reporter::Reporter;
use crate::runtime::ExecutionContext;
use mlua::{MultiValue, Value};

/// With none of these, as in invowk, only an error does.
#[derive(Clone, Copy)]
pub struct Rules {
    /// A failed `invowk.cmd` raises.
    pub is_strict: bool,
    /// Its result, or else its last `invowk.cmd`, gives its status.
    pub has_status: bool,
    /// A result of nil, or none, means no.
    pub is_condition: bool,
}

impl Rules {
    pub fn of(context: &ExecutionContext) -> Self {
        let (is_strict, is_condition) = (context.is_strict(), context.probe);
        let has_status = is_strict || is_condition || context.implementation.is_shorthand;
        Self { is_strict, has_status, is_condition }
    }

    /// For a script that has returned these values. `last` is the status of its last command.
    pub fn status(self, values: &MultiValue, last: Option<u8>, reporter: &Reporter) -> u8 {
        match (values.front(), values.get(1)) {
            _ if !self.has_status => 0,
            (None, _) => last.unwrap_or(self.is_condition.into()),
            (Some(Value::Nil | Value::Boolean(false)), Some(Value::String(message))) => {
                reporter.fail(&*message.as_bytes());
                1
            }
            (Some(Value::Boolean(false)), _) => 1,
            (Some(Value::Nil), _) => self.is_condition.into(),
            (Some(&Value::Integer(status)), _) => status.try_into().unwrap_or(1),
            (Some(&Value::Number(status)), _) if f64::from(status as u8) == status => status as u8,
            (Some(Value::Number(_)), _) => 1,
            _ => 0,
        }
    }
}
