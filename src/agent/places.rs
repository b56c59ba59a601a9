//! Where things are inside a container.

pub const WORKSPACE: &str = "/workspace";

/// Holds all that is provisioned, and is read-only.
pub const LAYER: &str = "/invowk";
pub const BINARIES: &str = "/invowk/bin";
pub const BINARY: &str = "/invowk/bin/invowk";
pub const MODULES: &str = "/invowk/modules";
pub const GLOBAL_MODULES: &str = "/invowk/global-modules";
/// Where a pod's loader puts the binary.
pub const LOADED: &str = "/invowk/ivk";
/// A persistent pod has a file of ours here, which its user can write.
pub const HOSTS: &str = "/etc/hosts";
/// Says which binary and modules a persistent container has.
pub const STAMP: &str = "/invowk/stamp";

/// Says whose copy a copied workspace is. The agent can write its directory.
pub const COPY_ID: &str = "/invowk/copy/id";
/// Holds the calls of `rm` and `find` there that ivk has yet to hear of.
pub const REMOVALS: &str = "/invowk/copy/removals";

/// Sockets on which the host listens.
pub const SOCKETS: &str = "/invowk/run";
/// In `SOCKETS`, for a fresh container's helper.
pub const JOB_SOCKET: &str = "job";

/// The one directory of ours that a container can write, where its agent listens.
pub const AGENT: &str = "/invowk/agent";
pub const AGENT_SOCKET: &str = "socket";

/// A path beneath `LAYER`, relative to it.
pub fn in_layer(path: &str) -> &str {
    &path[LAYER.len() + 1..]
}

/// A clean path from `WORKSPACE`, if it is that or lies beneath it.
pub fn in_workspace(path: &[u8]) -> Option<&[u8]> {
    match path.strip_prefix(WORKSPACE.as_bytes())? {
        [] => Some(&[]),
        rest => rest.strip_prefix(b"/"),
    }
}

/// Starts our binary in one of its internal roles.
pub fn role(name: &str, arguments: &[&str]) -> Vec<String> {
    [BINARY, "internal", name].iter().chain(arguments).map(|&word| word.into()).collect()
}
