//! The inputs that an entry of `needs` or `steps` gives its command.
//!
//! A value that is nothing but the variable of one of the caller's own inputs passes that input on
//! as it came: a list stays a list, and what was left out stays out.

use super::plan::Root;
use crate::error::Result;
use crate::project::{Call, Flag};
use crate::runtime::{input_variable_name, input_variables};
use std::ffi::{OsStr, OsString};

type Expand<'a> = &'a dyn Fn(&str) -> Result<OsString>;

/// `caller` is `None` where its inputs are not known.
pub fn flags(
    call: &Call,
    caller: Option<&Root>,
    expand: Expand<'_>,
) -> Result<Vec<(String, OsString)>> {
    let mut flags = Vec::new();
    for (name, text) in &call.flags {
        let value = expand(text)?;
        let is_left_out = |caller: &Root| {
            caller.command.flags.iter().any(|flag| passes_on(text, flag) && !is_given(caller, flag))
                && is_callers_own(caller, text, &value)
        };
        if !caller.is_some_and(is_left_out) {
            flags.push((name.clone(), value));
        }
    }
    Ok(flags)
}

pub fn args(call: &Call, caller: Option<&Root>, expand: Expand<'_>) -> Result<Vec<OsString>> {
    let mut reversed = Vec::new();
    for text in call.args.iter().rev() {
        let source = caller.and_then(|caller| {
            let mut declared = caller.command.args.iter().enumerate();
            let (index, arg) = declared.find(|(_, arg)| names(text, "INVOWK_ARG_", &arg.name))?;
            Some((caller, arg, caller.args.get(index..).unwrap_or_default()))
        });
        match (source, expand(text)) {
            (Some((caller, arg, words)), Ok(value))
                if arg.variadic
                    && (arg.default_value.is_none() || !words.is_empty())
                    && is_callers_own(caller, text, &value) =>
            {
                reversed.extend(words.iter().rev().cloned());
            }
            // Only at the end can one be left out without moving another into its place.
            (Some((_, arg, [])), Err(_)) if !arg.variadic && reversed.is_empty() => {}
            (_, value) => reversed.push(value?),
        }
    }
    reversed.reverse();
    Ok(reversed)
}

/// Those that the command was given, and would otherwise leave out for one of its calls.
pub fn flags_passed_on(root: &Root) -> impl Iterator<Item = &str> {
    let command = &root.command;
    let values = || command.needs.iter().chain(&command.steps).flat_map(|call| &call.flags);
    let given = command.flags.iter().filter(|flag| is_given(root, flag));
    given.filter(move |flag| values().any(|(_, text)| passes_on(text, flag))).map(|it| &*it.name)
}

fn is_given(root: &Root, flag: &Flag) -> bool {
    root.flags.iter().any(|(name, _)| *name == flag.name)
}

/// A flag with a default always has a value to give.
fn passes_on(text: &str, flag: &Flag) -> bool {
    flag.default_value.is_none() && names(text, "INVOWK_FLAG_", &flag.name)
}

fn names(text: &str, prefix: &str, input: &str) -> bool {
    variable(text).is_some_and(|name| name == input_variable_name(prefix, input))
}

fn variable(text: &str) -> Option<&str> {
    text.strip_prefix("${")?.strip_suffix('}')
}

/// False where `-E` has replaced the variable.
fn is_callers_own(caller: &Root, text: &str, value: &OsStr) -> bool {
    let own = input_variables(&caller.command, &caller.flags, &caller.args);
    own.iter().any(|(name, own)| name.to_str() == variable(text) && own == value)
}
