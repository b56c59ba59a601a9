//! A started process, and what it left behind.

use rustix::process::{Pid, Signal, kill_process, kill_process_group};
use std::io::{Read, Write};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

/// Far above what any test needs, so that only a hang reaches it.
const DEADLINE: Duration = Duration::from_secs(120);

/// In lines that say only that something is slow. A busy machine can add them to any run.
const SLOWNESS: [&str; 4] =
    ["Copying ivk to the ", "Copying to the ", "Copying from the ", "` waits for its pod: "];

#[track_caller]
pub fn wait_until(what: &str, mut holds: impl FnMut() -> bool) {
    assert!(within_deadline(&mut holds), "gave up waiting for {what}");
}

pub(super) fn within_deadline(mut holds: impl FnMut() -> bool) -> bool {
    let start = Instant::now();
    while !holds() {
        if start.elapsed() > DEADLINE {
            return false;
        }
        thread::sleep(
            (start.elapsed() / 8).clamp(Duration::from_micros(300), Duration::from_millis(20)),
        );
    }
    true
}

/// Whether this process exists and is not a zombie.
pub fn is_alive(pid: &str) -> bool {
    std::fs::read_to_string(format!("/proc/{pid}/stat")).is_ok_and(|stat| !stat.contains(") Z "))
}

/// Collects a stream as it arrives.
pub(super) struct Collector {
    bytes: Arc<Mutex<Vec<u8>>>,
    reader: JoinHandle<()>,
}

impl Collector {
    pub fn start(mut stream: impl Read + Send + 'static) -> Self {
        let bytes = Arc::new(Mutex::new(Vec::new()));
        let shared = Arc::clone(&bytes);
        let reader = thread::spawn(move || {
            let mut buffer = vec![0; 1 << 16];
            while let Ok(count @ 1..) = stream.read(&mut buffer) {
                shared.lock().unwrap().extend(&buffer[..count]);
            }
        });
        Self { bytes, reader }
    }

    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.bytes.lock().unwrap()).into()
    }

    #[track_caller]
    pub fn wait_for(&self, text: &str) {
        within_deadline(|| self.reader.is_finished() || self.text().contains(text));
        assert!(self.text().contains(text), "no {text:?} in:\n{}", self.text());
    }

    #[track_caller]
    pub fn finish(&self) -> Vec<u8> {
        let ended = within_deadline(|| self.reader.is_finished());
        assert!(ended, "the stream is still open after:\n{}", self.text());
        std::mem::take(&mut self.bytes.lock().unwrap())
    }
}

/// A process that leads its own group, which is killed if the test ends first.
pub(super) struct Leader(pub Child);

impl Leader {
    pub fn pid(&self) -> Pid {
        Pid::from_child(&self.0)
    }

    /// The exit code, or minus the signal that killed it; `None` if it hangs.
    pub fn wait(&mut self) -> Option<i32> {
        within_deadline(|| self.0.try_wait().unwrap().is_some());
        let status = self.0.try_wait().unwrap()?;
        status.code().or(status.signal().map(|signal| -signal))
    }
}

impl Drop for Leader {
    fn drop(&mut self) {
        if let Ok(None) = self.0.try_wait() {
            let _ = kill_process_group(self.pid(), Signal::KILL);
            let _ = self.0.wait();
        }
    }
}

pub struct Running {
    leader: Leader,
    stdout: Collector,
    stderr: Collector,
}

impl Running {
    pub fn start(command: Command) -> Self {
        Self::with_stdin(command, Stdio::piped())
    }

    /// Its stdin is at its end from the first moment.
    pub fn without_input(command: Command) -> Self {
        Self::with_stdin(command, std::io::pipe().unwrap().0)
    }

    pub fn with_stdin(mut command: Command, stdin: impl Into<Stdio>) -> Self {
        command.stdin(stdin).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.process_group(0).spawn().unwrap();
        let stdout = Collector::start(child.stdout.take().unwrap());
        let stderr = Collector::start(child.stderr.take().unwrap());
        Self { leader: Leader(child), stdout, stderr }
    }

    /// Sends this as all of stdin.
    pub fn feed(mut self, input: impl AsRef<[u8]>) -> Self {
        let (mut stdin, input) = (self.leader.0.stdin.take().unwrap(), input.as_ref().to_vec());
        thread::spawn(move || stdin.write_all(&input));
        self
    }

    pub fn close_stdin(mut self) -> Self {
        self.leader.0.stdin = None;
        self
    }

    pub fn pid(&self) -> Pid {
        self.leader.pid()
    }

    /// Signals the process alone.
    pub fn signal(&self, signal: Signal) {
        kill_process(self.pid(), signal).unwrap();
    }

    /// Signals the whole group, as a terminal does.
    pub fn signal_group(&self, signal: Signal) {
        kill_process_group(self.pid(), signal).unwrap();
    }

    #[track_caller]
    pub fn wait_for_stdout(&self, text: &str) {
        self.stdout.wait_for(text);
    }

    #[track_caller]
    pub fn wait_for_stderr(&self, text: &str) {
        self.stderr.wait_for(text);
    }

    #[track_caller]
    pub fn finish(mut self) -> Outcome {
        let Some(status) = self.leader.wait() else {
            panic!("it hangs\nstdout:\n{}\nstderr:\n{}", self.stdout.text(), self.stderr.text())
        };
        let stdout = self.stdout.finish();
        Outcome { status, stdout, stderr: without_slowness(&self.stderr.finish()) }
    }
}

fn without_slowness(stderr: &[u8]) -> Vec<u8> {
    let is_kept = |line: &&[u8]| {
        let start = String::from_utf8_lossy(&line[..line.len().min(200)]);
        !SLOWNESS.iter().any(|phrase| start.contains(phrase))
    };
    stderr.split_inclusive(|&byte| byte == b'\n').filter(is_kept).collect::<Vec<_>>().concat()
}

#[derive(PartialEq)]
#[must_use]
pub struct Outcome {
    /// The exit code, or minus the signal that killed the process.
    pub status: i32,
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
}

impl Outcome {
    pub fn out(&self) -> String {
        String::from_utf8_lossy(&self.stdout).into()
    }

    pub fn err(&self) -> String {
        String::from_utf8_lossy(&self.stderr).into()
    }

    /// Status 0, exactly this on stdout, and nothing on stderr.
    #[track_caller]
    pub fn prints(&self, stdout: impl AsRef<[u8]>) {
        self.exits(0, stdout);
    }

    /// This status, exactly this on stdout, and nothing on stderr.
    #[track_caller]
    pub fn exits(&self, status: i32, stdout: impl AsRef<[u8]>) {
        assert_eq!(*self, Self { status, stdout: stdout.as_ref().into(), stderr: Vec::new() });
    }

    /// This status, nothing on stdout, and each phrase on stderr.
    #[track_caller]
    pub fn fails(&self, status: i32, phrases: &[&str]) {
        let said = phrases.iter().all(|phrase| self.err().contains(phrase));
        let holds = self.status == status && self.stdout.is_empty() && said;
        assert!(holds, "expected status {status} and {phrases:?}, got {self:?}");
    }

    /// Status 0, and each phrase on stdout.
    #[track_caller]
    pub fn shows(&self, phrases: &[&str]) {
        let said = phrases.iter().all(|phrase| self.out().contains(phrase));
        assert!(self.status == 0 && said, "expected {phrases:?}, got {self:?}");
    }
}

impl std::fmt::Debug for Outcome {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let shown = |bytes: &[u8]| bytes[..bytes.len().min(4000)].escape_ascii().to_string();
        let (stdout, stderr) = (shown(&self.stdout), shown(&self.stderr));
        write!(out, "status {}, stdout \"{stdout}\", stderr \"{stderr}\"", self.status)
    }
}
