//! The embedded shell's rows in the dry run.

use crate::project::Os;
use crate::runtime::{Description, ExecutionContext, Fact};

pub fn describe(context: &ExecutionContext) -> Description {
    let interpreter = Some("virtual shell".into());
    Description { policy: policy(context), interpreter, ..Description::default() }
}

fn policy(context: &ExecutionContext) -> Vec<Fact> {
    let runtime = &context.runtime;
    let platform = context.implementation.platform(Os::HOST).filter(|_| runtime.has_policy());
    let Some(filesystem) = platform.map(|platform| &platform.filesystem) else { return Vec::new() };
    let listed = |items: &[String], none: &str| {
        if items.is_empty() { none.into() } else { items.join(", ") }
    };
    let lookup = if runtime.strict_binary_lookup { "strict" } else { "host" };
    let access = if filesystem.full_access { "full" } else { "restricted" };
    let paths = filesystem.paths.iter().map(|(name, path)| format!("{name}={path}"));
    vec![
        Fact::new("hostbinaries", "HostBinaries", listed(&runtime.allowed_binaries, "deny-all")),
        Fact::new("binarylookupmode", "BinaryLookupMode", lookup),
        Fact::new("", "VirtualFilesystem", ""),
        Fact::new("access", "  Access", access),
        Fact::new("paths", "  Paths", listed(&paths.collect::<Vec<_>>(), "none")),
    ]
}
