//! What the shell asks of the code above it, and what it lends to a utility in return.
//!
//! A utility runs on the shell's thread and touches nothing that belongs to the process:
//! its streams, directory, umask and environment all come from its [`Call`].

use super::files::Files;
use crate::sys::handle::{Handle, HandleRef};
use crate::sys::process::{Child, Group};
use crate::sys::signal::{Signal, SignalSet};
use crate::sys::wait::Source;
use std::io::{self, BufRead, Write};
use std::ops::Range;
use std::time::{Duration, Instant};

/// The utilities and the regular expressions of one shell.
pub trait Userland: Send + Sync {
    fn utility(&self, name: &[u8]) -> Option<Utility>;
    fn names(&self) -> &'static [&'static [u8]];
    /// Compiles a POSIX extended expression for `[[ =~ ]]`, or says what is wrong with it.
    fn regex(
        &self,
        pattern: &[u8],
        utf8: bool,
        ignore_case: bool,
    ) -> Result<Box<dyn Regex>, String>;
    /// Formats a time, or the present, as `date` does, in the zone that `TZ` names.
    fn time(&self, format: &[u8], seconds: Option<i64>, zone: Option<&[u8]>) -> Vec<u8>;
}

pub trait Regex: Send + Sync {
    /// The first match and then each group, or `None` where nothing matches. It fails past a limit.
    fn captures(&self, text: &[u8]) -> io::Result<Option<Vec<Option<Range<usize>>>>>;
}

#[derive(Clone, Copy)]
pub struct Utility {
    pub run: fn(&mut Call<'_>) -> Result<u8, Stop>,
    /// It reaches beyond what the policy can guard, so `allowed_binaries` must admit it.
    pub needs_admission: bool,
}

/// Why a utility ended without a status of its own.
#[derive(Debug)]
pub enum Stop {
    /// Names an option or pattern that it lacks. Nothing has been read or written, so the shell
    /// runs the host's program where it may, and otherwise reports this with status 2.
    Unsupported(String),
    /// The shell prints `NAME: message` and sets this status.
    Failed(u8, String),
    /// A stream failed or a signal came. The shell tells a lost reader and a signal from the
    /// rest, which it reports with status 1.
    Io(io::Error),
}

impl From<io::Error> for Stop {
    fn from(error: io::Error) -> Self {
        Self::Io(error)
    }
}

/// One run of a utility.
pub struct Call<'a> {
    pub name: &'a [u8],
    pub args: &'a [&'a [u8]],
    pub stdin: &'a mut dyn Input,
    pub stdout: &'a mut dyn Output,
    pub stderr: &'a mut dyn Output,
    pub files: &'a Files,
    pub shell: &'a dyn Caller,
}

/// Buffered input that fails when a signal ends the wait. A large `read` bypasses the buffer.
/// What a utility leaves unconsumed of a file or of a pipe in memory stays for the next reader.
pub trait Input: BufRead {
    /// The kernel's descriptor, where there is one and nothing of it is buffered.
    fn descriptor(&self) -> Option<HandleRef<'_>>;
}

/// Unbuffered output: a utility gathers its own small writes, and flushes before it waits.
pub trait Output: Write {
    /// The kernel's descriptor, where there is one.
    fn descriptor(&self) -> Option<HandleRef<'_>>;

    /// A descriptor to watch, even where writes must go through the shell.
    fn far_side(&self) -> Option<HandleRef<'_>> {
        self.descriptor()
    }

    /// Call before writing a lot, so that a pipe may be made larger.
    fn expect_much(&self) {}

    /// Whether the shell drops what is written, as it does for `>/dev/null`.
    fn is_dropped(&self) -> bool {
        false
    }
}

/// The shell that runs a utility.
pub trait Caller {
    /// An exported variable, with the assignments in front of the command.
    fn variable(&self, name: &str) -> Option<&[u8]>;
    fn environment(&self) -> Vec<(Vec<u8>, Vec<u8>)>;
    /// Fails once a signal should end the utility. It costs one atomic load.
    fn check_signals(&self) -> io::Result<()>;
    /// Call before work that may take long without touching a stream, so that the rest of a
    /// pipeline does not wait for it.
    fn will_block(&self);
    fn sleep(&self, duration: Duration) -> io::Result<()>;
    /// Waits until a pipe, socket or device can be read, or a signal comes.
    fn wait_readable(&self, descriptor: HandleRef<'_>) -> io::Result<()>;
    /// Gives the index of a source that is ready, or `None` at the deadline. A signal ends it.
    fn wait(&self, sources: &[Source<'_>], deadline: Option<Instant>) -> io::Result<Option<usize>>;
    /// The signal that makes [`Self::check_signals`] fail.
    fn interruption(&self) -> Option<Signal>;
    /// The shell's descriptor `number` as a kernel one, for `/dev/stdin` and `/dev/fd/N`.
    fn descriptor(&self, number: u32) -> io::Result<Handle>;
    /// Runs a utility, a built-in that is also a program (`echo`, `test`) or a host program,
    /// under the policy and on the call's streams. Gives 127 if absent and 126 if refused.
    fn run(&self, program: &Program<'_>) -> io::Result<u8>;
    /// Starts what `sh -c` would, beside the utility and on its streams but for `pipe`.
    fn start_script(&self, script: &[u8], pipe: Option<Pipe>) -> io::Result<Script>;
    /// Gives its status. Every script must be waited for.
    fn wait_for_script(&self, script: Script) -> io::Result<u8>;
    /// Fails once the process holds more memory than a script may.
    fn check_memory(&self) -> io::Result<()>;
    /// The same in a process of its own, which the utility waits for.
    fn start(&self, program: &Program<'_>, group: Group) -> io::Result<Child>;
}

/// The end of a pipe that a script gets.
pub enum Pipe {
    Stdin(Handle),
    Stdout(Handle),
}

/// A script that runs beside a utility.
pub struct Script(pub(super) super::exec::Worker);

/// What `env`, `xargs` and `find -exec` start.
#[derive(Default)]
pub struct Program<'a> {
    pub words: &'a [&'a [u8]],
    /// Replaces the exported variables.
    pub environment: Option<&'a [(Vec<u8>, Vec<u8>)]>,
    pub directory: Option<&'a [u8]>,
    pub empty_stdin: bool,
    /// Each takes the place of the descriptor with this number, or else gets a free one.
    pub descriptors: &'a [(Option<u32>, HandleRef<'a>)],
    pub ignores: SignalSet,
    /// Signals that have their usual effect on it, even if the shell ignores them.
    pub obeys: SignalSet,
    /// The utility ends with it, so that under `exec` it can take over the process.
    pub is_last: bool,
}
