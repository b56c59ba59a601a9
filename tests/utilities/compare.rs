//! Runs the same scripts with our utilities and with the host's GNU programs.
//!
//! Our side has no `PATH`, so a case that would be handed to a host program fails instead.

use crate::support::{self, Outcome, Running, Sandbox};
use fastrand::Rng;
use std::fs;
use std::io::ErrorKind::{IsADirectory, NotADirectory};

/// Runs a script in the embedded shell where no host program can be found.
pub fn bare(sandbox: &Sandbox, script: &str) -> Outcome {
    sandbox.sh(&format!("PATH=/nonexistent\n{script}"))
}

/// A generator with a fixed seed, or the one in `IVK_TEST_SEED`.
pub fn seeded() -> Rng {
    Rng::with_seed(std::env::var("IVK_TEST_SEED").map_or(1, |seed| seed.parse().unwrap()))
}

pub fn pick<T: Copy>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())]
}

/// Up to `most` of the words, each followed by `gap`.
pub fn some_of(rng: &mut Rng, most: usize, words: &[&str], gap: &str) -> String {
    (0..rng.usize(..=most)).map(|_| format!("{}{gap}", pick(rng, words))).collect()
}

/// Files that each filter must get right, by names as a script types them.
pub const AWKWARD: [(&str, &[u8]); 8] = [
    ("empty", b""),
    ("plain", b"one two\nOne Two\n\n\n  3\tfoo:bar:baz\n10 a:b\n10 a:b\nlast\n"),
    ("unended", b"b:2 x\na:1 y\nb:2 x"),
    ("crlf", b"one:a\r\ntwo b\r\n\r\n"),
    ("nul", b"one\0two:a\nb\0\0a b\n\0"),
    ("invalid", b"caf\xc3\xa9 a:b\n\xff\xfe one\nb \xe2\x82\n"),
    ("'a b'", b"\n"),
    ("./-n", b"a\ta\nb"),
];

/// Cases that share a directory and run in order, each in a subshell with nothing on stdin.
/// Their output and status must agree, and what they complain of.
pub struct Comparison {
    sides: [Sandbox; 2],
    cases: Vec<String>,
    locale: &'static str,
}

impl Comparison {
    pub fn new() -> Self {
        Self { sides: [Sandbox::new(), Sandbox::new()], cases: Vec::new(), locale: "C" }
    }

    pub fn with_awkward_files() -> Self {
        let mut comparison = Self::new();
        for (name, content) in AWKWARD {
            comparison.file(name.trim_matches('\''), content);
        }
        comparison
    }

    pub fn locale(&mut self, locale: &'static str) -> &mut Self {
        self.locale = locale;
        self
    }

    pub fn file(&mut self, name: &str, content: impl AsRef<[u8]>) -> &mut Self {
        for side in &self.sides {
            side.write(name, &content);
        }
        self
    }

    /// Prepares both directories now, with the host's programs.
    pub fn setup(&mut self, script: &str) -> &mut Self {
        for side in &self.sides {
            let mut shell = side.command("sh");
            shell.args(["-ec", script]);
            Running::start(shell).close_stdin().finish().prints("");
        }
        self
    }

    pub fn case(&mut self, script: impl Into<String>) -> &mut Self {
        self.cases.push(script.into());
        self
    }

    /// A case for each line.
    pub fn cases(&mut self, scripts: &str) -> &mut Self {
        self.cases.extend(
            scripts.lines().map(str::trim).filter(|line| !line.is_empty()).map(String::from),
        );
        self
    }

    /// For each line, a case that runs it on each awkward file as `$f`.
    pub fn on_awkward_files(&mut self, scripts: &str) -> &mut Self {
        for script in scripts.lines().map(str::trim).filter(|line| !line.is_empty()) {
            self.cases.extend(AWKWARD.map(|(name, _)| format!("f={name}; {script}")));
        }
        self
    }

    #[track_caller]
    pub fn check(&mut self) {
        let mut version = self.sides[0].command("sed");
        if !version.arg("--version").output().is_ok_and(|said| said.stdout.starts_with(b"sed (GNU"))
        {
            support::skip::<()>("the host's utilities are not GNU's");
            return;
        }
        let [ours, theirs] = [0, 1].map(|side| self.run(side));
        let differences: Vec<_> = (self.cases.iter().zip(ours.iter().zip(&theirs)))
            .filter(|(_, (ours, theirs))| {
                (ours.status, &ours.stdout) != (theirs.status, &theirs.stdout)
                    || !complains_alike(&ours.err(), &theirs.err())
            })
            .map(|(case, (ours, theirs))| {
                format!(
                    "{case}\n   ours: {}\n    GNU: {}\n",
                    brief(ours, theirs),
                    brief(theirs, ours)
                )
            })
            .collect();
        let shown = differences[..differences.len().min(25)].concat();
        assert!(
            differences.is_empty(),
            "{} of {} cases differ in {}:\n{shown}",
            differences.len(),
            self.cases.len(),
            self.locale
        );
        self.cases.clear();
    }

    fn run(&self, side: usize) -> Vec<Outcome> {
        let sandbox = &self.sides[side];
        let mut script = String::from("umask 022\n");
        for (index, case) in self.cases.iter().enumerate() {
            script +=
                &format!("( {case}\n) >\"$HOME/{index}.out\" 2>\"$HOME/{index}.err\"; echo $?\n");
        }
        let path = sandbox.home().join("cases.sh");
        sandbox.write(&path, script);
        let mut shell = if side == 0 { sandbox.ivk(["sh"]) } else { sandbox.command("bash") };
        if side == 0 {
            shell.env("PATH", "/nonexistent");
        }
        shell.arg(path).env("LC_ALL", self.locale).env("TZ", "UTC");
        let run = Running::start(shell).close_stdin().finish();
        assert_eq!(run.out().lines().count(), self.cases.len(), "the shell stopped early: {run:?}");
        let read =
            |index, stream| fs::read(sandbox.home().join(format!("{index}.{stream}"))).unwrap();
        let outcome = |(index, status): (usize, &str)| Outcome {
            status: status.parse().unwrap(),
            stdout: read(index, "out"),
            stderr: read(index, "err"),
        };
        run.out().lines().enumerate().map(outcome).collect()
    }
}

/// The wording is our own. But we complain just when GNU's do, never of something that we lack,
/// and where both give the system's reasons, one of those is the same.
fn complains_alike(ours: &str, theirs: &str) -> bool {
    let reasons = |text: &str| {
        // Whether a name is a directory or is not one depends on the call that met it first.
        let all = (1..=40)
            .map(std::io::Error::from_raw_os_error)
            .filter(|error| !matches!(error.kind(), IsADirectory | NotADirectory));
        let all = all.map(|error| error.to_string());
        let all = all.filter_map(|reason| Some(format!(": {}", reason.split_once(" (")?.0)));
        all.filter(|reason| text.contains(reason)).collect::<Vec<_>>()
    };
    let [own, wanted] = [ours, theirs].map(reasons);
    ours.is_empty() == theirs.is_empty()
        && !ours.contains("panicked")
        && (theirs.contains("option") || !ours.contains(": unsupported option"))
        && (own.is_empty() || wanted.is_empty() || own.iter().any(|reason| wanted.contains(reason)))
}

/// An outcome, with its output cut down to where that first differs from the other's.
fn brief(outcome: &Outcome, other: &Outcome) -> String {
    let same =
        outcome.stdout.iter().zip(&other.stdout).take_while(|(one, other)| one == other).count();
    let stdout = outcome.stdout.iter().copied().skip(same.saturating_sub(60)).take(160).collect();
    format!("{:?}", Outcome { status: outcome.status, stdout, stderr: outcome.stderr.clone() })
}

/// Lines like those of a log, and enough of them that the work is shared among threads.
pub fn large_text(rng: &mut Rng) -> Vec<u8> {
    let words =
        ["alpha", "Beta", "gamma7", "delta", "x", "error", "id=42", "a:b", "café", "-3.5", ""];
    let mut text = String::new();
    while text.len() < 1_300_000 {
        let line = format!(
            "{}:{}{}\n",
            rng.u32(..5000),
            some_of(rng, 12, &words, " "),
            if rng.u16(..900) == 0 { "needle" } else { "" }
        );
        text += &line.repeat(if rng.u8(..9) == 0 { 2 } else { 1 });
    }
    text.into()
}
