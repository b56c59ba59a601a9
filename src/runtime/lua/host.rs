//! What a running script has outside Lua: its streams, files, variables and limits.

use super::file::OpenFile;
use super::in_place::InPlace;
use super::job::Job;
use super::limits::{Limits, Meter};
use crate::runtime::Environment;
use crate::shell::files::Files;
use crate::sys::handle::{Handle, HandleRef};
use crate::sys::relay::Sink;
use std::cell::RefCell;
use std::io::{self, Write};
use std::rc::Rc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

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
    /// `None` where the script has a process of its own.
    pub in_place: Option<InPlace>,
}

impl Host {
    pub fn new(
        job: Job,
        streams: [HandleRef<'_>; 3],
        reporter: &Reporter,
        in_place: Option<InPlace>,
    ) -> io::Result<Self> {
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
            in_place,
        })
    }

    pub fn out_of_memory(&self) -> ! {
        match self.limits.bytes {
            0 => self.reporter.exit("not enough memory"),
            limit => self.reporter.exit(&format!("memory limit of {limit} exceeded")),
        }
    }
}

/// Tells of failures on the script's stderr, and remembers them. Clones share that.
#[derive(Clone)]
pub struct Reporter(Arc<Failures>);

struct Failures {
    stderr: Handle,
    has_told: AtomicBool,
    /// The first write or close that has failed.
    loss: OnceLock<String>,
}

impl Reporter {
    pub fn new(stderr: Handle) -> Self {
        Self(Arc::new(Failures { stderr, has_told: false.into(), loss: OnceLock::new() }))
    }

    pub fn say(&self, text: &[u8]) {
        let _ = Sink::new(&self.0.stderr).write_all(text);
    }

    pub fn fail(&self, message: impl AsRef<[u8]>) {
        self.0.has_told.store(true, Ordering::Relaxed);
        self.say(&[b"lua: ", message.as_ref(), b"\n"].concat());
    }

    /// Lost output fails the script, even if `pcall` or a finalizer swallows the error.
    pub fn note_loss(&self, message: String) {
        let _ = self.0.loss.set(message);
    }

    /// The script's status, once its files are closed.
    pub fn finish(&self) -> u8 {
        if self.0.has_told.load(Ordering::Relaxed) {
            return 1;
        }
        self.0.loss.get().inspect(|loss| self.fail(loss)).is_some().into()
    }

    /// Loses no output, since none is buffered.
    pub fn exit(&self, message: &str) -> ! {
        self.fail(message);
        std::process::exit(1)
    }
}
