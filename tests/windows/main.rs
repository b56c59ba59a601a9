//! ivk.exe on Windows, or under Wine: `make test-windows`.
#![cfg(windows)]

mod access_lists;
mod containers;
mod desktop;
mod graph;
mod kubernetes;
mod locks;
mod lua;
mod modules;
mod native;
mod policy;
mod processes;
mod shell;
mod stdin;
mod variables;

use std::env::temp_dir;
use std::fs;
use std::io::Read;
use std::os::windows::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

const BINARY: &str = env!("CARGO_BIN_EXE_ivk");
/// Gives the program a console of its own, without which PowerShell does nothing under Wine.
const CREATE_NO_WINDOW: u32 = 0x0800_0000;
const DEADLINE: Duration = Duration::from_secs(60);

/// A project, with a home and a temporary directory beside it.
struct Project(tempfile::TempDir);

#[derive(Debug)]
struct Outcome {
    status: i32,
    stdout: String,
    stderr: String,
}

impl Project {
    fn new(invowkfile: &str) -> Self {
        let parent = std::env::var_os("IVK_TEST_PROJECTS").map_or_else(temp_dir, PathBuf::from);
        let project = Self(tempfile::Builder::new().prefix("ivk é").tempdir_in(parent).unwrap());
        project.write("invowkfile.cue", invowkfile);
        for name in ["../home", "../temp"] {
            fs::create_dir(project.path(name)).unwrap();
        }
        project
    }

    fn path(&self, name: &str) -> PathBuf {
        std::path::absolute(self.0.path().join("Work").join(name)).unwrap()
    }

    /// As a script sees it.
    fn spelled(&self, name: &str) -> String {
        self.path(name).display().to_string().replace('\\', "/")
    }

    fn write(&self, name: &str, text: &str) {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap_or_default()
    }

    fn command(&self, words: &[&str]) -> Command {
        self.command_of(BINARY, words)
    }

    fn command_of(&self, binary: &str, words: &[&str]) -> Command {
        let mut command = Command::new(binary);
        command.args(words).current_dir(self.path(".")).creation_flags(CREATE_NO_WINDOW);
        for name in ["USERPROFILE", "APPDATA", "LOCALAPPDATA"] {
            command.env(name, self.path("../home"));
        }
        command.env("TMP", self.path("../temp")).env_remove("TMPDIR");
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    fn run(&self, words: &[&str]) -> Outcome {
        finish(self.command(words).spawn().unwrap())
    }

    fn sh(&self, script: &str) -> Outcome {
        self.run(&["sh", "-c", script])
    }
}

fn finish(mut child: Child) -> Outcome {
    fn gather(mut pipe: impl Read + Send + 'static) -> std::thread::JoinHandle<String> {
        std::thread::spawn(move || {
            let mut bytes = Vec::new();
            pipe.read_to_end(&mut bytes).unwrap();
            String::from_utf8_lossy(&bytes).replace("\r\n", "\n")
        })
    }
    let stdout = gather(child.stdout.take().unwrap());
    let stderr = gather(child.stderr.take().unwrap());
    wait_until("the end of ivk and its output", || {
        child.try_wait().unwrap().is_some() && stdout.is_finished() && stderr.is_finished()
    });
    let status = child.wait().unwrap().code().unwrap();
    Outcome { status, stdout: stdout.join().unwrap(), stderr: stderr.join().unwrap() }
}

impl Outcome {
    #[track_caller]
    fn prints(&self, stdout: &str) {
        assert_eq!((self.status, &*self.stdout, &*self.stderr), (0, stdout, ""));
    }

    #[track_caller]
    fn fails(&self, status: i32, cause: &str) {
        assert!(self.status == status && self.stderr.contains(cause), "{self:?}");
    }
}

#[track_caller]
fn wait_until(what: &str, mut holds: impl FnMut() -> bool) {
    let give_up = Instant::now() + DEADLINE;
    while !holds() {
        assert!(Instant::now() < give_up, "waited in vain for {what}");
        std::thread::sleep(Duration::from_millis(20));
    }
}

fn system_directory() -> PathBuf {
    Path::new(&std::env::var_os("SystemRoot").unwrap()).join("System32")
}
