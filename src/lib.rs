//! Runs the commands of an `invowkfile.cue` in the host's shell, an embedded shell, or a container.
//!
//! A [`run::Runner`] does all that `ivk cmd` does, as below. To run one script alone, make a
//! [`runtime::ExecutionContext`] for it and give that to a [`runtime::Registry`].
//!
//! ```
#![doc = include_str!("../examples/pipeline.rs")]
//! ```

// Elsewhere, what serves only the inside of a container or a call of Linux's has no user.
#![cfg_attr(not(target_os = "linux"), allow(dead_code))]

mod agent;
mod choices;
mod cli;
mod compact_sort;
mod cue;
mod duration;
mod engine;
mod error;
#[cfg(fuzzing)]
pub mod fuzz;
mod gitignore;
mod hex;
mod http;
pub mod project;
mod record;
mod redact;
pub mod run;
pub mod runtime;
mod secret;
mod shell;
mod ssh;
mod sys;
mod tui;
mod utilities;
mod web;

#[cfg(doctest)]
#[doc = include_str!("../docs/library.md")]
struct Manual;

pub use error::{Error, ErrorKind, Location, Problem, Result};
pub use ssh::Server as SshServer;
#[doc(hidden)]
pub use {cli::main, sys::allocator::Allocator};

/// Names the ivk binary to start where a run needs a process of its own: for a terminal, for
/// `{ …; } &` in the embedded shell, inside a container, and when a script calls `ivk`.
pub fn use_binary(path: impl Into<std::path::PathBuf>) {
    sys::use_binary(path.into());
}

/// Lets the caller's own binary do that work, in place of [`use_binary`]. Call it first in `main`.
///
/// When the process was started under the name `ivk`, `invowk`, `sh` or `bash`, it runs as ivk and this
/// does not return.
pub fn serve_as_ivk() {
    let words: Vec<_> = std::env::args_os().collect();
    if words
        .first()
        .is_some_and(|name| matches!(cli::role_of(name), "ivk" | "invowk" | "sh" | "bash"))
    {
        std::process::exit(cli::main(words).into());
    }
    sys::use_running_binary();
}
