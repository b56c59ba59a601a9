//! The labels by which ivk knows its containers and networks. Those of `dev.invowk` are invowk's.

/// A persistent container has both, with the value `true`.
pub const MANAGED: [&str; 2] = ["dev.invowk.managed", "dev.invowk.persistent"];
/// The command that it was created for.
pub const COMMAND: &str = "dev.invowk.command.namespace";
/// Where its name came from.
pub const NAME_SOURCE: &str = "dev.invowk.command.source";
/// The hash of its declaration.
pub const SPEC: &str = "dev.invowk.container.spec";
/// What that hash was made from, as JSON, so that a difference can be named.
pub const DECLARED: &str = "dev.ivk.declared";
/// Its state directory, or `uploaded`; empty for a container without our binary.
pub const LAYER: &str = "dev.ivk.layer";

/// Set where the workspace is a copy.
pub const COPIED: &str = "dev.ivk.copied";

pub const FRESH: &str = "dev.ivk.fresh";
pub const RUN_NETWORK: &str = "dev.ivk.run";
