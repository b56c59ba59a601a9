//! Runs the user's `git`, so that their credentials, proxies and rewritten URLs apply.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::{Duration, Instant};

use super::address::Token;
use crate::error::{Context, Error, ErrorKind, Result};
use crate::project::module::version::Version;
use crate::sys::capture::Captures;
use crate::sys::handle::AsHandle;
use crate::sys::process::{Group, Spawn, find_host_program};
use crate::sys::signal::Signal;
use crate::sys::supervise::{Cancel, STOPPING, Supervisor, Tree};
use crate::sys::{Flag, lock, stream};

/// They describe the repository of a git that called us, as in a hook.
const CALLERS_VARIABLES: [&str; 11] = [
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_COMMON_DIR",
    "GIT_DIR",
    "GIT_GRAFT_FILE",
    "GIT_INDEX_FILE",
    "GIT_NAMESPACE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_PREFIX",
    "GIT_QUARANTINE_PATH",
    "GIT_SHALLOW_FILE",
    "GIT_WORK_TREE",
];

/// No hook runs, and nothing goes on in the background.
const SETTINGS: [&str; 3] = ["core.hooksPath=/dev/null", "gc.auto=0", "maintenance.auto=false"];

/// How git and ssh say that other credentials might do.
const REFUSALS: [&str; 6] = [
    "Authentication failed",
    "could not read Username",
    "could not read Password",
    "Permission denied",
    "Host key verification failed",
    "error: 403",
];

/// The time for a stopped git to put the terminal back.
const STOP_GRACE: Duration = Duration::from_secs(1);

pub struct Git {
    cancel: Cancel,
    processes: Tree,
    /// Whoever holds it may prompt. `None` without a terminal.
    terminal: Option<Mutex<()>>,
}

/// A private bare repository, and the remote that it fetches from.
pub struct Repository<'a> {
    git: &'a Git,
    directory: PathBuf,
    url: &'a str,
    token: Option<Token>,
}

#[derive(Default)]
struct Invocation<'a> {
    /// With the URL whose host may have it.
    token: Option<(&'a Token, &'a str)>,
    words: &'a [&'a str],
    input: &'a [u8],
    may_prompt: bool,
}

impl Git {
    pub fn new(cancel: Cancel, has_terminal: bool) -> Self {
        Self { cancel, processes: Tree::default(), terminal: has_terminal.then(Mutex::default) }
    }

    /// Does `work`, and meanwhile ends every git at a signal that asks us to stop.
    pub fn supervising<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let failed = || "cannot watch for signals";
        let (ended, working) = Flag::guarded().context(failed)?;
        let stop = |signal| {
            if STOPPING.contains(&signal) {
                self.processes.signal(Signal::TERM);
                self.processes.end_by(Instant::now() + STOP_GRACE);
                self.processes.signal(Signal::KILL);
            }
        };
        std::thread::scope(|scope| {
            let _working = working;
            let watch = || Supervisor::new(&self.cancel, None).wait(&[ended.as_handle()], stop);
            std::thread::Builder::new().spawn_scoped(scope, watch).context(failed)?;
            work()
        })
    }

    pub fn check_not_stopped(&self) -> Result<()> {
        if self.cancel.is_cancelled() { Err(Error::new("interrupted")) } else { Ok(()) }
    }

    /// Gives its stdout, or fails with what it said.
    fn run(&self, repository: &Path, invocation: &Invocation<'_>) -> Result<Vec<u8>> {
        self.check_not_stopped()?;
        let program = find_host_program("git").ok_or_else(|| {
            Error::new("`git` is not installed, or not in PATH")
                .hint("only fetching needs it; vendored and cached modules load without")
                .with_kind(ErrorKind::Unavailable)
        })?;
        let helper = invocation.token.map(|(_, url)| Token::settings(url));
        let settings = SETTINGS.into_iter().chain(helper.iter().flatten().map(String::as_str));
        let words = ["git"].into_iter().chain(settings.flat_map(|setting| ["-c", setting]));
        let spawn = Spawn::new(program, words.chain(invocation.words.iter().copied()))
            .env(variables(repository, invocation))
            // Without a terminal of its own, ssh cannot prompt either.
            .group(if invocation.may_prompt { Group::Ours } else { Group::Detached })
            .tied_to_us();
        let run = || -> io::Result<_> {
            let captures = Captures::default();
            let streams = [stream::holding(invocation.input)?, captures.add()?, captures.add()?];
            let spawn = spawn.streams(streams.each_ref().map(AsHandle::as_handle));
            let mut child = self.processes.start(&spawn)?;
            captures.read_until(&[child.descriptor()?], None)?;
            Ok((child.wait()?, captures.finish().collect::<io::Result<Vec<_>>>()?))
        };
        let (exit, mut printed) = run().context(|| "cannot run git")?;
        if exit.status() == 0 {
            return Ok(printed.swap_remove(0));
        }
        let mut message = format!("git failed with status {}", exit.status());
        // A server's words must not steer the terminal.
        for line in String::from_utf8_lossy(&printed[1]).lines().filter(|line| !line.is_empty()) {
            message += &format!("\n  {}", line.replace(char::is_control, ""));
        }
        Err(Error::new(message))
    }
}

fn variables(repository: &Path, invocation: &Invocation<'_>) -> BTreeMap<OsString, OsString> {
    // Give up on a transfer that has stood still for five minutes.
    let defaults = [("GIT_HTTP_LOW_SPEED_LIMIT", "1"), ("GIT_HTTP_LOW_SPEED_TIME", "300")];
    let mut ours = vec![("LC_ALL", "C"), ("GIT_DEFAULT_HASH", "sha1")];
    if !invocation.may_prompt {
        ours.extend([("GIT_TERMINAL_PROMPT", "0"), ("GCM_INTERACTIVE", "never")]);
    }
    let owned = |(name, value): (&str, &str)| (OsString::from(name), OsString::from(value));
    let mut variables = BTreeMap::from(defaults.map(owned));
    variables.insert("SSH_ASKPASS_REQUIRE".into(), "never".into());
    variables.extend(std::env::vars_os());
    variables.retain(|name, _| !CALLERS_VARIABLES.iter().any(|callers| name == callers));
    variables.extend(ours.into_iter().map(owned));
    variables.extend(invocation.token.iter().flat_map(|(token, _)| token.variables()));
    variables.insert("GIT_DIR".into(), repository.into());
    variables
}

fn is_refusal(error: &Error) -> bool {
    REFUSALS.iter().any(|words| error.to_string().contains(words))
}

impl<'a> Repository<'a> {
    /// `url` has passed [`super::address::check`].
    pub fn create(
        git: &'a Git,
        directory: PathBuf,
        url: &'a str,
        token: Option<Token>,
    ) -> Result<Self> {
        let repository = Self { git, directory, url, token };
        repository.ask(&["init", "--quiet", "--bare", "--template="], b"")?;
        Ok(repository)
    }

    /// One that is there already, to be read.
    pub fn at(git: &'a Git, directory: PathBuf) -> Self {
        Self { git, directory, url: "", token: None }
    }

    /// Runs a command that stays on this machine.
    pub fn ask(&self, words: &[&str], input: &[u8]) -> Result<Vec<u8>> {
        self.git.run(&self.directory, &Invocation { words, input, ..Invocation::default() })
    }

    /// The remote's tags that are versions, each with its commit.
    pub fn tags(&self) -> Result<BTreeMap<String, String>> {
        let listing = self.contact(&["ls-remote", "--tags", "--", self.url])?;
        let mut tags = BTreeMap::new();
        for line in String::from_utf8_lossy(&listing).lines() {
            let Some((id, name)) = line.split_once("\trefs/tags/") else { continue };
            // An annotated tag is followed by its commit, under this name.
            let tag = name.strip_suffix("^{}").unwrap_or(name);
            if Version::parse(tag).is_some() {
                tags.insert(tag.into(), id.into());
            }
        }
        Ok(tags)
    }

    /// Fetches the files of a tag, and gives its commit.
    pub fn fetch(&self, tag: &str) -> Result<String> {
        // Only then is it a name, and no refspec of its own.
        Version::parse(tag).ok_or_else(|| Error::new(format!("the tag {tag:?} is no version")))?;
        let refspec = format!("+refs/tags/{tag}:refs/fetched/tag");
        self.contact(&["fetch", "--quiet", "--depth=1", "--no-tags", "--", self.url, &refspec])?;
        let commit = self.ask(&["rev-parse", "--verify", "refs/fetched/tag^{commit}"], b"")?;
        Ok(String::from_utf8_lossy(&commit).trim().into())
    }

    /// Tries the host's token, then the user's own credentials, and then lets git prompt.
    fn contact(&self, words: &[&str]) -> Result<Vec<u8>> {
        let attempt = |token, may_prompt| {
            self.git.run(&self.directory, &Invocation { token, words, input: b"", may_prompt })
        };
        let mut outcome = match &self.token {
            Some(token) => attempt(Some((token, self.url)), false).or_else(|error| {
                if !is_refusal(&error) {
                    return Err(error);
                }
                let hint = format!("the server did not accept {}", token.origin);
                attempt(None, false).map_err(|_| error.hint(hint))
            }),
            None => attempt(None, false).map_err(|error| match is_refusal(&error) {
                true => error.hint("check that `git ls-remote` works on this URL without a prompt"),
                false => error,
            }),
        };
        if let Some(terminal) = &self.git.terminal
            && outcome.as_ref().is_err_and(is_refusal)
        {
            let _turn = lock(terminal);
            outcome = attempt(None, true);
        }
        outcome
    }
}
