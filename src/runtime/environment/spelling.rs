//! On Windows, names that differ only in case are one variable. A container's are Linux's.

use super::Environment;
use crate::runtime::ExecutionContext;
use std::ffi::{OsStr, OsString};

/// Whether these name the same variable of the host.
pub fn is_same(one: impl AsRef<OsStr>, other: impl AsRef<OsStr>) -> bool {
    let (one, other) = (one.as_ref(), other.as_ref());
    one == other || cfg!(windows) && one.eq_ignore_ascii_case(other)
}

pub fn ignores_case(context: &ExecutionContext) -> bool {
    cfg!(windows) && context.layout.is_none()
}

/// The name's own spelling comes first.
pub fn get(variables: &Environment, name: &str, context: &ExecutionContext) -> Option<OsString> {
    let other = || variables.iter().find(|it| is_same(it.0, name)).map(|it| it.1);
    variables.get(OsStr::new(name)).or_else(|| ignores_case(context).then(other)?).cloned()
}

/// Adds a higher level, whose values replace those of every spelling below.
pub fn lay_over(
    below: &mut Environment,
    above: impl IntoIterator<Item = (OsString, OsString)>,
    context: &ExecutionContext,
) {
    if !ignores_case(context) {
        return below.extend(above);
    }
    // Windows spells it so, and the shells search `PATH`.
    let for_shells = |name: OsString| if name == "Path" { "PATH".into() } else { name };
    let above: Vec<_> = above.into_iter().map(|(name, value)| (for_shells(name), value)).collect();
    let by_upper_case: Environment =
        above.iter().map(|(name, value)| (name.to_ascii_uppercase(), value.clone())).collect();
    for (name, value) in below.iter_mut() {
        by_upper_case.get(&name.to_ascii_uppercase()).inspect(|&new| value.clone_from(new));
    }
    below.extend(above);
}
