//! Invowkfiles, configuration, modules and dependency checks, through the binary.

mod archives;
mod configuration;
mod dependencies;
mod dialects;
mod discovery;
#[allow(dead_code)]
#[path = "../container/engines.rs"]
mod engines;
mod from_git;
mod in_containers;
mod rules;
mod schema;
#[path = "../support/mod.rs"]
mod support;
mod validate;
mod vendored;

use support::Sandbox;

/// The two ways to spell a script and the embedded shell.
#[derive(Debug, Clone, Copy)]
enum Dialect {
    Old,
    New,
}

impl Dialect {
    /// Each dialect with each runtime that runs on the host.
    const ON_HOST: [(Self, &str); 4] = [
        (Self::Old, "native"),
        (Self::Old, "virtual"),
        (Self::New, "native"),
        (Self::New, "virtual-sh"),
    ];

    /// A command in the full syntax. `fields` go beside its name.
    fn command(self, name: &str, runtime: &str, script: &str, fields: &str) -> String {
        let script = match self {
            Self::Old => format!("{script:?}"),
            Self::New => format!("{{content: {script:?}}}"),
        };
        let implementation = format!(
            r#"script: {script}, runtimes: [{{name: "{runtime}"}}], platforms: [{{name: "linux"}}]"#
        );
        format!(r#"{{name: "{name}", implementations: [{{{implementation}}}], {fields}}}"#)
    }
}

/// An invowkfile with one native command that prints these words.
fn saying(name: &str, words: &str) -> String {
    format!(r#"cmds: [{{name: "{name}", script: "echo {words}"}}]"#)
}

fn manifest(id: &str) -> String {
    format!("module: \"{id}\"\nversion: \"1.0.0\"\n")
}

/// Writes `PARENT/ID.invowkmod` and gives its absolute path.
fn write_module(sandbox: &Sandbox, parent: &str, id: &str, invowkfile: &str) -> String {
    let directory = sandbox.path(parent).join(format!("{id}.invowkmod"));
    sandbox.write(directory.join("invowkmod.cue"), manifest(id));
    sandbox.write(directory.join("invowkfile.cue"), invowkfile);
    directory.canonicalize().unwrap().display().to_string()
}

const USER_CONFIG: &str = "../home/.config/invowk/config.cue";
const GLOBAL_MODULES: &str = "../home/.invowk/cmds";

fn run_in(sandbox: &Sandbox, directory: &str, args: &[&str]) -> support::Outcome {
    let mut command = sandbox.ivk(args);
    command.current_dir(sandbox.path(directory));
    support::Running::start(command).close_stdin().finish()
}
