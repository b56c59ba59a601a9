//! The policy of `virtual-sh` and `virtual-lua`: which programs a script may run, and which files it may touch.

#[path = "../support/mod.rs"]
mod support;

#[cfg(feature = "lua")]
mod lua;
mod paths;
mod programs;
mod reach;

use std::path::PathBuf;
use support::{Outcome, Sandbox};

/// A project, and a directory `$OUT` outside all of its roots, of which `/tmp` is one.
struct Project {
    sandbox: Sandbox,
    outside: tempfile::TempDir,
    /// Fields of the runtime entry, and of `virtual.filesystem`.
    runtime: String,
    filesystem: String,
}

impl Project {
    fn new() -> Option<Self> {
        let made = tempfile::Builder::new().prefix("ivk").tempdir_in("/var/tmp");
        let outside = made.ok().or_else(|| support::skip("there is no /var/tmp"))?;
        std::fs::write(outside.path().join("secret"), "secret\n").unwrap();
        let sandbox = Sandbox::new().env("OUT", outside.path());
        Some(Self { sandbox, outside, runtime: String::new(), filesystem: String::new() })
    }

    fn allowing(mut self, binaries: &[&str]) -> Self {
        self.runtime += &format!("allowed_binaries: {binaries:?}, ");
        self
    }

    fn outside(&self, name: &str) -> PathBuf {
        self.outside.path().join(name)
    }

    fn run(&self, script: &str) -> Outcome {
        self.declare("virtual-sh", script).run(["cmd", "x"])
    }

    /// Writes the invowkfile, whose one command is `x`.
    fn declare(&self, name: &str, script: &str) -> &Sandbox {
        let Self { runtime, filesystem, .. } = self;
        self.sandbox.write(
            "invowkfile.cue",
            format!(
                r#"cmds: [{{name: "x", implementations: [{{
                    script: {{content: {script:?}}}
                    runtimes: [{{name: {name:?}, {runtime}}}]
                    platforms: [{{name: "linux", virtual: filesystem: {{{filesystem}}}}}]
                }}]}}]"#
            ),
        )
    }
}
