//! What a running script has outside Lua: its streams, files, variables and limits.

use super::file::OpenFile;
use super::in_place::InPlace;
use super::job::Job;
use super::limits::{Limits, Meter};
use super::reporter::Reporter;
use super::status::Rules;
use crate::runtime::Environment;
use crate::shell::files::Files;
use crate::sys::handle::HandleRef;
use std::cell::{Cell, RefCell};
use std::io;
use std::rc::Rc;
use std::sync::Arc;

pub type SharedFile = Rc<RefCell<OpenFile>>;

pub struct Host {
    /// Stdin, stdout and stderr.
    pub streams: [SharedFile; 3],
    pub files: Files,
    pub environment: RefCell<Environment>,
    pub base: Vec<u8>,
    pub utilities: bool,
    pub limits: Limits,
    pub rules: Rules,
    /// That of the last `invowk.cmd`, unless it raised.
    pub last_status: Cell<Option<u8>>,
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
            rules: job.rules,
            last_status: Cell::new(None),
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
