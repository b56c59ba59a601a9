//! All that a child needs between its creation and `execve`, where it may not allocate, lock or
//! unwind.

use crate::sys::process::{Directory, Group, Spawn, Strings};
use crate::sys::signal::{self, Signal, SignalSet};
use std::ffi::CString;
use std::io;
use std::os::fd::{AsRawFd, OwnedFd, RawFd};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

pub struct Plan<'a> {
    pub spawn: &'a Spawn<'a>,
    pub group: Group,
    pub program: CString,
    pub directory: Option<CString>,
    pub words: Vec<*const u8>,
    pub environment: Vec<*const u8>,
    /// Target and source, in an order-free form: no source is another entry's target.
    pub descriptors: Vec<(RawFd, Option<RawFd>)>,
    _moved_aside: Vec<OwnedFd>,
    /// The signals to put back to their default.
    reset: SignalSet,
    /// Someone else's handlers may be installed, and must not run on our memory.
    check_handlers: bool,
}

fn holds_nul() -> io::Error {
    io::Error::new(io::ErrorKind::InvalidInput, "an argument or variable holds a NUL byte")
}

fn c_path(path: &Path) -> io::Result<CString> {
    CString::new(path.as_os_str().as_bytes()).map_err(|_| holds_nul())
}

fn pointers(strings: &Strings) -> io::Result<Vec<*const u8>> {
    if strings.bytes.iter().filter(|&&byte| byte == 0).count() != strings.starts.len() {
        return Err(holds_nul());
    }
    let starts = strings.starts.iter().map(|&start| strings.bytes[start..].as_ptr());
    Ok(starts.chain([std::ptr::null()]).collect())
}

impl<'a> Plan<'a> {
    pub fn new(spawn: &'a Spawn<'a>, group: Group) -> io::Result<Self> {
        let keeps_place = |fd: RawFd| {
            spawn.descriptors.iter().all(|&(target, source)| {
                target != fd || source.is_some_and(|source| source.as_raw_fd() == fd)
            })
        };
        let mut moved_aside = Vec::new();
        let mut descriptors = Vec::with_capacity(spawn.descriptors.len());
        for &(target, source) in &spawn.descriptors {
            let mut number = source.map(|source| source.as_raw_fd());
            if let Some(source) = source.filter(|source| !keeps_place(source.as_raw_fd())) {
                let copy = rustix::io::fcntl_dupfd_cloexec(source, first_free_descriptor(spawn))?;
                number = Some(copy.as_raw_fd());
                moved_aside.push(copy);
            }
            descriptors.push((target, number));
        }
        Ok(Self {
            spawn,
            group,
            program: c_path(&spawn.program)?,
            directory: match spawn.directory {
                Directory::Path(path) => Some(c_path(path)?),
                _ => None,
            },
            words: pointers(&spawn.words)?,
            environment: pointers(&spawn.environment)?,
            descriptors,
            _moved_aside: moved_aside,
            reset: signal::changed().with(Signal::PIPE),
            check_handlers: !crate::sys::owns_process(),
        })
    }

    /// Gives the child the signals that it should have, through these two calls.
    pub fn reset_signals(&self, handler_of: fn(Signal) -> usize, set_ignored: fn(Signal, bool)) {
        for signal in SignalSet(!0).iter() {
            let ignored = self.spawn.ignored.contains(signal);
            let is_caught = || self.check_handlers && handler_of(signal) > libc::SIG_IGN;
            if ignored || self.reset.contains(signal) || is_caught() {
                set_ignored(signal, ignored);
            }
        }
    }
}

/// No descriptor from this one on is replaced in the child.
pub fn first_free_descriptor(spawn: &Spawn<'_>) -> RawFd {
    spawn.descriptors.iter().map(|&(target, _)| target).fold(2, i32::max) + 1
}
