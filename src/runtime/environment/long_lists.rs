//! Keeps the variables that repeat a script's arguments within what the kernel lets a program have.

use super::{Environment, host};
use crate::error::Result;
use crate::runtime::ExecutionContext;
use std::ffi::OsStr;

/// Linux refuses a longer `NAME=value`, with its NUL.
const LONGEST_VARIABLE: usize = 128 << 10;
/// Arguments and variables together get 2 MiB with the usual stack, and the script's own programs
/// need room for the arguments again.
const MOST_BYTES: usize = 1 << 20;

/// Leaves out what would keep the script from starting, and says so if the script names it.
pub fn fit(environment: &mut Environment, context: &ExecutionContext) -> Result<()> {
    let total: usize = context.env.injected.iter().map(|(name, value)| size(name, value)).sum();
    if total <= LONGEST_VARIABLE {
        return Ok(());
    }
    let script = context.script()?;
    let named = script.names();
    let mut missed = Vec::new();
    environment.retain(|name, value| {
        let Some(name) = name.to_str().filter(|name| repeats_arguments(name)) else { return true };
        // A script that counts through the numbered ones names only their stem.
        let stem = name.trim_end_matches(|c: char| c.is_ascii_digit());
        let (fits, mention) = match size(name.as_ref(), value) > LONGEST_VARIABLE {
            true => (false, name),
            false => (total <= MOST_BYTES || stem == name || named.contains(name), stem),
        };
        if !fits && named.contains(mention) && !missed.iter().any(|other| other == mention) {
            missed.push(mention.to_owned());
        }
        fits
    });
    for name in missed {
        context.warn(format_args!(
            "`{name}` is not set, as the arguments are too long for the environment; use \"$@\""
        ));
    }
    Ok(())
}

fn repeats_arguments(name: &str) -> bool {
    name.starts_with("INVOWK_ARG_") || host::is_positional(name)
}

/// With its `=`, its NUL and its pointer.
fn size(name: &OsStr, value: &OsStr) -> usize {
    name.len() + value.len() + 2 + size_of::<usize>()
}
