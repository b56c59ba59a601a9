//! Runs the commands that `xargs` has put together, one or several at a time.

use crate::shell::utility::{Program, Stop};
use crate::sys::process::{Child, Exit, Group};
use crate::sys::signal::Signal;
use crate::sys::wait::Source;
use crate::utilities::fs::describe::quoted_if_needed;
use crate::utilities::options::show;
use crate::utilities::{Job, Result};

/// Each takes a descriptor. `-P` is only an upper bound, so fewer are right too.
const MAX_RUNNING: usize = 256;

pub struct Runner<'a> {
    pub is_verbose: bool,
    pub empty_stdin: bool,
    /// The variable that tells each command its slot.
    pub slot_variable: Option<&'a [u8]>,
    name: &'a [u8],
    slots: Vec<Option<Child>>,
}

impl<'a> Runner<'a> {
    /// A limit of zero is none.
    pub fn new(name: &'a [u8], limit: usize) -> Self {
        let count = if limit == 0 { MAX_RUNNING } else { limit.min(MAX_RUNNING) };
        let slots = std::iter::repeat_with(|| None).take(count).collect();
        Self { is_verbose: false, empty_stdin: true, slot_variable: None, name, slots }
    }

    pub fn execute(&mut self, job: &mut Job<'_>, words: &[Vec<u8>]) -> Result {
        // One that has ended may forbid any more.
        self.reap(job)?;
        let slot = loop {
            match self.slots.iter().position(Option::is_none) {
                Some(slot) => break slot,
                None => self.wait_for_one(job)?,
            }
        };
        if self.is_verbose {
            let shown: Vec<_> = words.iter().map(|word| quoted_if_needed(word)).collect();
            job.stderr.write_all(&[&shown.join(&b' ')[..], b"\n"].concat())?;
        }
        let environment = self.slot_variable.map(|name| {
            let mut environment = job.shell.environment();
            environment.retain(|variable| variable.0 != name);
            environment.push((name.into(), slot.to_string().into()));
            environment
        });
        let words: Vec<_> = words.iter().map(Vec::as_slice).collect();
        let program = Program {
            words: &words,
            environment: environment.as_deref(),
            empty_stdin: self.empty_stdin,
            ..Program::default()
        };
        if self.slots.len() > 1 {
            self.slots[slot] = Some(job.shell.start(&program, Group::Ours)?);
            return Ok(());
        }
        // A status does not say whether a signal made it, so only the usual ones count as such.
        let exit = match job.shell.run(&program)? {
            status @ (129 | 130 | 137 | 139 | 141 | 143) => {
                Signal::from_number(i32::from(status) - 128)
                    .map_or(Exit::Code(status), Exit::Signal)
            }
            status => Exit::Code(status),
        };
        self.judge(job, exit)
    }

    /// Waits for all that still run, even after a failure. The first failure is the result.
    pub fn finish(mut self, job: &mut Job<'_>, mut result: Result) -> Result {
        while self.slots.iter().any(Option::is_some) {
            match self.wait_for_one(job) {
                Err(Stop::Io(error)) => return Err(error.into()),
                waited => result = result.and(waited),
            }
        }
        result
    }

    fn wait_for_one(&mut self, job: &mut Job<'_>) -> Result {
        let ends =
            self.slots.iter().flatten().map(|child| child.descriptor().map(Source::readable));
        job.shell.wait(&ends.collect::<std::io::Result<Vec<_>>>()?, None)?;
        self.reap(job)
    }

    fn reap(&mut self, job: &mut Job<'_>) -> Result {
        for slot in 0..self.slots.len() {
            if let Some(exit) =
                self.slots[slot].as_mut().map(Child::try_wait).transpose()?.flatten()
            {
                self.slots[slot] = None;
                self.judge(job, exit)?;
            }
        }
        Ok(())
    }

    fn judge(&self, job: &mut Job<'_>, exit: Exit) -> Result {
        let name = show(self.name);
        match exit {
            Exit::Code(0) => Ok(()),
            Exit::Code(255) => {
                Err(Stop::Failed(124, format!("{name}: exited with status 255; aborting")))
            }
            Exit::Signal(signal) => {
                Err(Stop::Failed(125, format!("{name}: terminated by signal {}", signal.number())))
            }
            Exit::Code(status @ (126 | 127)) if !job.can_run(self.name) => {
                Err(Stop::Failed(status, format!("cannot run {name}")))
            }
            Exit::Code(_) => {
                job.status = 123;
                Ok(())
            }
        }
    }
}
