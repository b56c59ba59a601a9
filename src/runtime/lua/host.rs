//! What a running script has outside Lua: its streams, files, variables and limits.

use super::file::OpenFile;
use super::job::Job;
use super::limits::{Limits, Meter};
use crate::runtime::Environment;
use crate::shell::files::Files;
use crate::sys::handle::{Handle, HandleRef};
use crate::sys::relay::Sink;
use std::cell::RefCell;
use std::io::{self, Write};
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

pub type SharedFile = Rc<RefCell<OpenFile>>;

pub struct Host {
    /// Stdin, stdout and stderr.
    pub streams: [SharedFile; 3],
    pub files: Files,
    pub environment: RefCell<Environment>,
    pub base: Vec<u8>,
    pub utilities: bool,
    pub limits: Limits,
    pub meter: Arc<Meter>,
    pub reporter: Reporter,
}

impl Host {
    pub fn new(job: Job, streams: [HandleRef<'_>; 3], reporter: &Reporter) -> io::Result<Self> {
        let standard = |number: usize, name| {
            let handle = streams[number].try_clone_to_owned()?;
            io::Result::Ok(Rc::new(RefCell::new(OpenFile::standard(handle, name, reporter))))
        };
        Ok(Self {
            streams: [standard(0, "stdin")?, standard(1, "stdout")?, standard(2, "stderr")?],
            files: job.files,
            environment: job.environment.into(),
            base: job.base,
            utilities: job.utilities,
            limits: job.limits,
            meter: Meter::new(job.limits.instructions, reporter.clone()).into(),
            reporter: reporter.clone(),
        })
    }

    pub fn out_of_memory(&self) -> ! {
        match self.limits.bytes {
            0 => self.reporter.exit("not enough memory"),
            limit => self.reporter.exit(&format!("memory limit of {limit} exceeded")),
        }
    }
}

/// Tells of failures on the script's stderr, and remembers that there was one. Clones share that.
#[derive(Clone)]
pub struct Reporter(Arc<(Handle, AtomicBool)>);

impl Reporter {
    pub fn new(stderr: Handle) -> Self {
        Self(Arc::new((stderr, false.into())))
    }

    pub fn say(&self, text: &[u8]) {
        let _ = Sink::new(&self.0.0).write_all(text);
    }

    pub fn fail(&self, message: impl AsRef<[u8]>) {
        self.0.1.store(true, Ordering::Relaxed);
        self.say(&[b"lua: ", message.as_ref(), b"\n"].concat());
    }

    pub fn has_failed(&self) -> bool {
        self.0.1.load(Ordering::Relaxed)
    }

    /// Loses no output, since none is buffered.
    pub fn exit(&self, message: &str) -> ! {
        self.fail(message);
        std::process::exit(1)
    }
}
