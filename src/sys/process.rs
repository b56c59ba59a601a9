//! The one way to start a program, and the child that results.
//!
//! Everything that a child inherits is stated in its [`Spawn`], so no caller changes the
//! directory, umask or environment of the process.

use super::fs::{self, Access};
use super::handle::HandleRef;
use super::os;
pub use super::os::child::{Child, announce_ends, ended_child, group_of, reap_abandoned};
use super::os_str::OsStrExt;
use super::signal::{Signal, SignalSet};
use std::ffi::OsStr;
use std::io;
use std::path::{Path, PathBuf};

/// What `ulimit` can bound.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Resource {
    As,
    Core,
    Cpu,
    Data,
    Fsize,
    Memlock,
    Nofile,
    Nproc,
    Rss,
    Stack,
}

/// The soft and the hard limit. `None` is no limit.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Rlimit {
    pub current: Option<u64>,
    pub maximum: Option<u64>,
}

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
    Open(HandleRef<'a>),
}

/// Where a child stands towards our terminal.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Group {
    /// In our process group, so it reads the terminal and gets its Ctrl-C.
    Ours,
    Own,
    /// In this group, or in its own if that has no member left.
    Of(i32),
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
    pub(super) descriptors: Vec<(i32, Option<HandleRef<'a>>)>,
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
    pub fn open_directory(self, directory: HandleRef<'a>) -> Self {
        Self { directory: Directory::Open(directory), ..self }
    }

    /// Gives the child this as its descriptor `number`, or with `None` closes that.
    #[must_use]
    pub fn descriptor(mut self, number: i32, source: Option<HandleRef<'a>>) -> Self {
        self.descriptors.retain(|&(earlier, _)| earlier != number);
        self.descriptors.push((number, source));
        self
    }

    /// Sets stdin, stdout and stderr.
    #[must_use]
    pub fn streams(self, streams: [HandleRef<'a>; 3]) -> Self {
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
        os::child::start(self)
    }

    /// Becomes the program, and so returns only an error. Only for code that owns the process.
    pub fn replace_process(&self) -> io::Error {
        os::child::replace_process(self)
    }
}

/// How a process ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Exit {
    Code(u8),
    Signal(Signal),
}

impl Exit {
    /// The code, or 128 plus the signal.
    pub fn status(self) -> u8 {
        match self {
            Self::Code(code) => code,
            Self::Signal(signal) => signal.status(),
        }
    }
}

/// The process's own variables.
///
/// Windows ignores the case of their names, so there each is also given in upper case, as scripts
/// write it, and `HOME` is always among them.
pub fn own_variables() -> impl Iterator<Item = (std::ffi::OsString, std::ffi::OsString)> {
    #[cfg(windows)]
    return os::variables().into_iter();
    #[cfg(not(windows))]
    std::env::vars_os()
}

/// What dash and Docker search when `PATH` is unset.
pub const DEFAULT_PATH: &str = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

/// The first executable file of this name in a `PATH`. A name with a slash is not searched for.
pub fn find_program(name: impl AsRef<Path>, path: &OsStr) -> Option<PathBuf> {
    let name = name.as_ref();
    let program = |file: PathBuf| {
        let extended = fs::Place::of(&file).program_name();
        let file = extended.map_or(file, |name| OsStr::from_bytes(&name).into());
        (fs::check_access(&file, Access::EXEC_OK).is_ok() && file.is_file()).then_some(file)
    };
    if fs::has_separator(name.as_os_str().as_bytes()) {
        return program(name.into());
    }
    let mut directories = fs::split_search_path(path.as_bytes());
    directories.find_map(|directory| program(Path::new(OsStr::from_bytes(directory)).join(name)))
}

/// As [`find_program`], for a process that will run in `directory`. The result is absolute.
pub fn find_program_from(directory: &Path, name: &str, path: &OsStr) -> Option<PathBuf> {
    let in_entry = |entry| directory.join(OsStr::from_bytes(entry)).join(name);
    fs::split_search_path(path.as_bytes()).find_map(|entry| find_host_program(in_entry(entry)))
}

/// As [`find_program`], in our own `PATH` or with none in the system's directories.
pub fn find_host_program(name: impl AsRef<Path>) -> Option<PathBuf> {
    let path = std::env::var_os("PATH").unwrap_or_else(|| os::SYSTEM_PATH.into());
    std::path::absolute(find_program(name, &path)?).ok()
}
