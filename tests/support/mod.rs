//! Runs the real binary in a fresh directory, with its own `HOME` and a deadline.
// Each test crate uses its own part of this.
#![allow(dead_code)]

mod commands;
mod process;
mod terminal;

#[allow(unused_imports)]
pub use {
    commands::{HOST_RUNTIMES, in_each_runtime},
    process::{Outcome, Running, is_alive, wait_until},
    terminal::Terminal,
};

use std::ffi::OsStr;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

pub const SYSTEM_PATH: &str = "/usr/local/bin:/usr/bin:/bin";

/// The binary under test: `IVK_TEST_BINARY`, else the one that cargo built.
pub fn binary() -> PathBuf {
    std::env::var_os("IVK_TEST_BINARY").map_or(env!("CARGO_BIN_EXE_ivk").into(), PathBuf::from)
}

/// The binary under test where it is static, as containers and empty roots need.
pub fn static_binary() -> Option<PathBuf> {
    match std::env::var_os("IVK_TEST_BINARY") {
        Some(path) => Some(path.into()),
        None => skip("IVK_TEST_BINARY does not name the static binary"),
    }
}

/// A host program that a test needs.
pub fn program(name: &str) -> Option<PathBuf> {
    let path = std::env::var_os("PATH").unwrap_or_default();
    let mut candidates = std::env::split_paths(&path).map(|directory| directory.join(name));
    candidates.find(|file| file.is_file()).or_else(|| skip(&format!("{name} is not installed")))
}

/// For a test that mounts, changes its root or changes its user.
pub fn root() -> Option<()> {
    rustix::process::geteuid().is_root().then_some(()).or_else(|| skip("it needs root"))
}

/// Says that the current test cannot run here. In CI that fails it.
pub fn skip<T>(reason: &str) -> Option<T> {
    assert!(std::env::var_os("CI").is_none(), "this test cannot run: {reason}");
    let test = std::thread::current().name().unwrap_or_default().to_owned();
    // Straight to the descriptor: the harness hides what a passing test prints.
    let _ = rustix::io::write(std::io::stderr(), format!("LEFT OUT {test}: {reason}\n").as_bytes());
    None
}

/// A project directory, a home and a temporary directory, all removed afterwards.
pub struct Sandbox {
    root: tempfile::TempDir,
    env: Vec<(String, std::ffi::OsString)>,
}

impl Sandbox {
    pub fn new() -> Self {
        let root = tempfile::Builder::new().prefix("ivk").tempdir().unwrap();
        fs::set_permissions(root.path(), fs::Permissions::from_mode(0o755)).unwrap();
        let sandbox = Self { root, env: Vec::new() };
        for directory in [sandbox.dir(), sandbox.home(), sandbox.tmp()] {
            fs::create_dir(directory).unwrap();
        }
        sandbox
    }

    pub fn with_invowkfile(text: impl AsRef<[u8]>) -> Self {
        let sandbox = Self::new();
        sandbox.write("invowkfile.cue", text);
        sandbox
    }

    /// Sets a variable for every later run.
    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.env.push((name.into(), value.as_ref().into()));
        self
    }

    pub fn dir(&self) -> PathBuf {
        self.root.path().join("work")
    }

    pub fn home(&self) -> PathBuf {
        self.root.path().join("home")
    }

    pub fn tmp(&self) -> PathBuf {
        self.root.path().join("tmp")
    }

    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.dir().join(name)
    }

    /// Writes a file and its parents. A relative name starts at the project directory.
    pub fn write(&self, name: impl AsRef<Path>, content: impl AsRef<[u8]>) -> &Self {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
        self
    }

    pub fn write_executable(&self, name: impl AsRef<Path>, content: impl AsRef<[u8]>) -> &Self {
        // Written by a child: our own descriptor could leak into another test's fork, and
        // running the file would then fail with ETXTBSY.
        let path = self.path(name);
        self.write(&path, "");
        fs::remove_file(&path).unwrap();
        let mut writer = self.command("/bin/sh");
        writer.args(["-c", r#"/bin/cat >"$0" && /bin/chmod 755 "$0""#]).arg(path);
        Running::start(writer).feed(content).finish().prints("");
        self
    }

    pub fn read(&self, name: impl AsRef<Path>) -> String {
        let path = self.path(name);
        fs::read_to_string(&path).unwrap_or_else(|error| panic!("{}: {error}", path.display()))
    }

    /// Waits for a script to write a whole line to this file, and gives it trimmed.
    pub fn wait_for_line(&self, name: &str) -> String {
        let whole = || fs::read(self.path(name)).is_ok_and(|text| text.ends_with(b"\n"));
        wait_until(&format!("a line in {name}"), whole);
        self.read(name).trim().into()
    }

    /// Any program, in the project directory and with the sandbox's environment.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.current_dir(self.dir()).env_clear().env("PATH", SYSTEM_PATH);
        command.env("HOME", self.home()).env("TMPDIR", self.tmp());
        command.envs(self.env.iter().cloned());
        command
    }

    pub fn ivk<S: AsRef<OsStr>>(&self, args: impl IntoIterator<Item = S>) -> Command {
        let mut command = self.command(binary());
        command.args(args);
        command
    }

    /// Starts ivk, leaving its stdin open.
    pub fn start<S: AsRef<OsStr>>(&self, args: impl IntoIterator<Item = S>) -> Running {
        Running::start(self.ivk(args))
    }

    /// Runs ivk to its end, with nothing on stdin.
    pub fn run<S: AsRef<OsStr>>(&self, args: impl IntoIterator<Item = S>) -> Outcome {
        Running::without_input(self.ivk(args)).finish()
    }

    /// Runs a script in the embedded shell.
    pub fn sh(&self, script: &str) -> Outcome {
        self.run(["sh", "-c", script])
    }
}
