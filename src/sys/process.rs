//! The one way to start a program, and the child that results.
//!
//! Everything that a child inherits is stated in its [`Spawn`], so no caller changes the
//! directory, umask or environment of the process.

use super::exec::Plan;
use super::signal::{Signal, SignalSet};
use super::{lock, wait};
use rustix::process::{Pid, PidfdFlags, WaitId, WaitIdOptions, pidfd_open, waitid};
pub use rustix::process::{Resource, Rlimit};
use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, Read};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd, RawFd};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, OnceLock};

/// Strings laid end to end, each with its NUL.
#[derive(Default)]
pub(super) struct Strings {
    pub bytes: Vec<u8>,
    pub starts: Vec<usize>,
}

impl Strings {
    fn push(&mut self, parts: &[&OsStr]) {
        self.starts.push(self.bytes.len());
        parts.iter().for_each(|part| self.bytes.extend_from_slice(part.as_bytes()));
        self.bytes.push(0);
    }
}

pub(super) enum Directory<'a> {
    Ours,
    Path(&'a Path),
    Open(BorrowedFd<'a>),
}

/// Where a child stands towards our terminal.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Group {
    /// In our process group, so it reads the terminal and gets its Ctrl-C.
    Ours,
    Own,
    /// In a session of its own, with no terminal.
    Detached,
    /// In a session of its own, whose controlling terminal is its stdin.
    OnTerminal,
}

/// A program to start. It inherits whatever is not set here, except the environment.
pub struct Spawn<'a> {
    pub(super) program: PathBuf,
    pub(super) words: Strings,
    pub(super) environment: Strings,
    pub(super) directory: Directory<'a>,
    pub(super) descriptors: Vec<(RawFd, Option<BorrowedFd<'a>>)>,
    pub(super) umask: Option<u32>,
    pub(super) limits: Vec<(Resource, Rlimit)>,
    pub(super) ignored: SignalSet,
    pub(super) group: Group,
    pub(super) is_tied: bool,
}

impl<'a> Spawn<'a> {
    /// `program` is a path, never searched for; `words` begin with the program's name.
    pub fn new(
        program: impl Into<PathBuf>,
        words: impl IntoIterator<Item = impl AsRef<OsStr>>,
    ) -> Self {
        let open_files = super::resources::open_files_at_start();
        let mut spawn = Self {
            program: program.into(),
            words: Strings::default(),
            environment: Strings::default(),
            directory: Directory::Ours,
            descriptors: Vec::new(),
            umask: None,
            limits: Vec::from_iter(open_files.map(|limit| (Resource::Nofile, limit))),
            ignored: SignalSet::default(),
            group: Group::Ours,
            is_tied: false,
        };
        words.into_iter().for_each(|word| spawn.words.push(&[word.as_ref()]));
        spawn
    }

    /// Our own binary as `ivk internal ROLE`.
    pub fn helper(role: &str) -> io::Result<Self> {
        Ok(Self::new(super::own_binary()?, ["ivk", "internal", role]))
    }

    #[must_use]
    pub fn arg(mut self, word: impl AsRef<OsStr>) -> Self {
        self.words.push(&[word.as_ref()]);
        self
    }

    /// Adds to an environment that starts empty.
    #[must_use]
    pub fn env(
        mut self,
        variables: impl IntoIterator<Item = (impl AsRef<OsStr>, impl AsRef<OsStr>)>,
    ) -> Self {
        for (name, value) in variables {
            self.environment.push(&[name.as_ref(), "=".as_ref(), value.as_ref()]);
        }
        self
    }

    #[must_use]
    pub fn directory(self, path: &'a Path) -> Self {
        Self { directory: Directory::Path(path), ..self }
    }

    #[must_use]
    pub fn open_directory(self, directory: BorrowedFd<'a>) -> Self {
        Self { directory: Directory::Open(directory), ..self }
    }

    /// Gives the child this as its descriptor `number`, or with `None` closes that.
    #[must_use]
    pub fn descriptor(mut self, number: RawFd, source: Option<BorrowedFd<'a>>) -> Self {
        self.descriptors.retain(|&(earlier, _)| earlier != number);
        self.descriptors.push((number, source));
        self
    }

    /// Sets stdin, stdout and stderr.
    #[must_use]
    pub fn streams(self, streams: [BorrowedFd<'a>; 3]) -> Self {
        (0..).zip(streams).fold(self, |spawn, (number, fd)| spawn.descriptor(number, Some(fd)))
    }

    #[must_use]
    pub fn umask(self, umask: u32) -> Self {
        Self { umask: Some(umask), ..self }
    }

    #[must_use]
    pub fn limit(mut self, resource: Resource, limit: Rlimit) -> Self {
        self.limits.push((resource, limit));
        self
    }

    /// The child ignores these. It gets the others as they were when we started, PIPE as default.
    #[must_use]
    pub fn ignoring(self, ignored: SignalSet) -> Self {
        Self { ignored, ..self }
    }

    /// In a `Tree`, it and all that it starts are killed if this process dies before the tree is
    /// dropped, as it does of KILL.
    #[must_use]
    pub fn tied_to_us(mut self) -> Self {
        self.is_tied = true;
        self
    }

    #[must_use]
    pub fn group(self, group: Group) -> Self {
        Self { group, ..self }
    }

    /// Starts it as our own child. A command's script goes through `Tree::start` instead.
    pub fn start(&self) -> io::Result<Child> {
        lock(&ABANDONED).retain(|&pid| matches!(reap(pid, false), Ok(None)));
        Ok(Child::of_ours(Plan::new(self, self.group)?.start()?))
    }

    /// Becomes the program, and so returns only an error. Only for code that owns the process.
    pub fn replace_process(&self) -> io::Error {
        Plan::new(self, self.group).map_or_else(|error| error, |plan| plan.replace_process())
    }
}

/// How a process ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Exit {
    Code(u8),
    Signal(Signal),
}

impl Exit {
    pub(super) fn from_wait_status(status: i32) -> Self {
        Signal::from_number(status & 0x7f).map_or(Self::Code((status >> 8) as u8), Self::Signal)
    }

    /// The code, or 128 plus the signal.
    pub fn status(self) -> u8 {
        match self {
            Self::Code(code) => code,
            Self::Signal(signal) => signal.status(),
        }
    }
}

/// Children that were dropped while running. They are reaped at a later start.
static ABANDONED: Mutex<Vec<i32>> = Mutex::new(Vec::new());

/// A started process. Dropping it leaves the process running.
pub struct Child {
    pid: i32,
    /// Readable once the process has ended.
    ended: OnceLock<File>,
    /// A reaper is the parent, and writes the wait status to `ended`.
    has_reaper: bool,
    exit: Option<Exit>,
}

impl Child {
    pub(super) fn of_ours(pid: i32) -> Self {
        Self { pid, ended: OnceLock::new(), has_reaper: false, exit: None }
    }

    pub(super) fn of_reaper(pid: i32, reports: File) -> Self {
        Self { pid, ended: reports.into(), has_reaper: true, exit: None }
    }

    pub fn pid(&self) -> i32 {
        self.pid
    }

    /// Signals the process alone, unless it is known to have ended.
    pub fn signal(&self, signal: Signal) {
        if self.exit.is_none() {
            let _ = signal.send(self.pid);
        }
    }

    /// Readable once [`Self::wait`] would not block.
    pub fn descriptor(&self) -> io::Result<BorrowedFd<'_>> {
        if let Some(ended) = self.ended.get() {
            return Ok(ended.as_fd());
        }
        let ended = watch(Pid::from_raw(self.pid).ok_or(io::ErrorKind::InvalidInput)?)?;
        Ok(self.ended.get_or_init(|| ended.into()).as_fd())
    }

    pub fn wait(&mut self) -> io::Result<Exit> {
        self.collect(true)?.ok_or_else(|| io::ErrorKind::WouldBlock.into())
    }

    pub fn try_wait(&mut self) -> io::Result<Option<Exit>> {
        self.collect(false)
    }

    fn collect(&mut self, block: bool) -> io::Result<Option<Exit>> {
        match self.ended.get() {
            _ if self.exit.is_some() => {}
            Some(mut reports) if self.has_reaper => {
                let now = Some(std::time::Instant::now());
                if block || wait::readable(&[reports.as_fd()], now)?.is_some() {
                    let mut status = [0; 4];
                    // Only KILL ends a reaper early, and that was meant for the whole group.
                    self.exit = Some(match reports.read_exact(&mut status) {
                        Ok(()) => Exit::from_wait_status(i32::from_ne_bytes(status)),
                        Err(_) => Exit::Signal(Signal::KILL),
                    });
                }
            }
            _ => self.exit = reap(self.pid, block)?,
        }
        Ok(self.exit)
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        if !self.has_reaper && matches!(self.try_wait(), Ok(None)) {
            lock(&ABANDONED).push(self.pid);
        }
    }
}

pub(super) fn reap(pid: i32, block: bool) -> io::Result<Option<Exit>> {
    let options = libc::__WALL | if block { 0 } else { libc::WNOHANG };
    let mut status = 0;
    loop {
        // SAFETY: the kernel writes one integer.
        match unsafe { libc::waitpid(pid, &mut status, options) } {
            0 => return Ok(None),
            1.. => return Ok(Some(Exit::from_wait_status(status))),
            _ if io::Error::last_os_error().kind() == io::ErrorKind::Interrupted => {}
            _ => return Err(io::Error::last_os_error()),
        }
    }
}

/// A descriptor that becomes readable when our child ends. Before Linux 5.3 that takes a thread.
fn watch(pid: Pid) -> io::Result<OwnedFd> {
    pidfd_open(pid, PidfdFlags::empty()).or_else(|_| {
        let (ended, open_until_then) = io::pipe()?;
        let options = WaitIdOptions::EXITED | WaitIdOptions::NOWAIT;
        std::thread::Builder::new().spawn(move || {
            let _ = rustix::io::retry_on_intr(|| waitid(WaitId::Pid(pid), options));
            drop(open_until_then);
        })?;
        Ok(ended.into())
    })
}

/// A process's group, or with 0 our own. One that lies outside our pid namespace is 0.
pub fn group_of(pid: i32) -> Option<i32> {
    // SAFETY: takes no pointer.
    Some(unsafe { libc::getpgid(pid) }).filter(|&group| group >= 0)
}

/// The first executable file of this name in a `PATH`. A name with a slash is not searched for.
pub fn find_program(name: impl AsRef<Path>, path: &OsStr) -> Option<PathBuf> {
    let name = name.as_ref();
    let runs = |file: &Path| {
        rustix::fs::access(file, rustix::fs::Access::EXEC_OK).is_ok() && file.is_file()
    };
    if name.as_os_str().as_bytes().contains(&b'/') {
        return runs(name).then(|| name.into());
    }
    std::env::split_paths(path).map(|directory| directory.join(name)).find(|file| runs(file))
}

/// As [`find_program`], in our own `PATH` or with none in the system's directories.
pub fn find_host_program(name: impl AsRef<Path>) -> Option<PathBuf> {
    let path = std::env::var_os("PATH").unwrap_or_else(|| "/usr/local/bin:/usr/bin:/bin".into());
    std::path::absolute(find_program(name, &path)?).ok()
}
