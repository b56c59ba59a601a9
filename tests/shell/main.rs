//! The embedded shell, through `ivk sh`.

#[path = "../support/mod.rs"]
mod support;

mod bare;
mod bash;
mod cases;
mod generated;
mod invocation;
mod jobs;
mod limits;
mod old_kernels;
mod own_paths;
mod processes;
mod real_scripts;
mod signals;
mod system_scripts;
mod writes;

use std::path::{Path, PathBuf};
use support::{Outcome, Running, Sandbox};

/// Our binary under the name `sh`, in the sandbox's home.
fn our_sh(sandbox: &Sandbox) -> PathBuf {
    our_shell(sandbox, "sh")
}

fn our_shell(sandbox: &Sandbox, name: &str) -> PathBuf {
    let link = sandbox.home().join(name);
    if !link.exists() {
        std::os::unix::fs::symlink(support::binary(), &link).unwrap();
    }
    link
}

/// Runs a script file in a shell, which the script can start again as `$SH`.
fn run_in(sandbox: &Sandbox, shell: &Path, script: &str) -> Outcome {
    sandbox.write("script.sh", script);
    let mut command = sandbox.command(shell);
    command.arg("script.sh").env("SH", shell).env("LC_ALL", "C.UTF-8");
    Running::start(command).close_stdin().finish()
}

/// Runs a script in a sandbox of its own.
fn sh(script: &str) -> Outcome {
    Sandbox::new().sh(script)
}
