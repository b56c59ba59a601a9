//! How a utility tells of one file's failure and goes on to the next, from any thread.
//!
//! Work on one file fails with `Stop::Failed`, which [`Job::recover`] turns into a warning.
//! Any other `Stop` ends the utility.

use crate::shell::utility::Stop;
use crate::sys::{describe, fs::Errno};
use crate::utilities::options::show;
use crate::utilities::{Job, Result};
use std::io::{self, BufRead};
use std::sync::atomic::{AtomicBool, Ordering};

pub fn failure(message: impl Into<String>) -> Stop {
    Stop::Failed(1, message.into())
}

pub fn is(error: &io::Error, code: Errno) -> bool {
    Errno::from_io_error(error) == Some(code)
}

pub trait Explain<T> {
    /// Fails with `cannot ACTION 'PATH': REASON`.
    fn cannot(self, action: &str, path: &[u8]) -> Result<T>;
    /// Fails with `PATH: REASON`.
    fn about(self, path: &[u8]) -> Result<T>;
}

impl<T> Explain<T> for io::Result<T> {
    fn cannot(self, action: &str, path: &[u8]) -> Result<T> {
        self.map_err(|error| explain(&error, &format!("cannot {action} '{}'", show(path))))
    }

    fn about(self, path: &[u8]) -> Result<T> {
        self.map_err(|error| explain(&error, &show(path)))
    }
}

pub fn explain(error: &io::Error, subject: &str) -> Stop {
    match error.kind() {
        io::ErrorKind::BrokenPipe => Stop::Io(Errno::PIPE.into()),
        _ => failure(format!("{subject}: {}", describe(error))),
    }
}

impl<'a> Job<'a> {
    pub fn recover<T>(&mut self, result: Result<T>) -> Result<Option<T>> {
        Report::Direct(self).recover(result)
    }

    /// Runs `work` on each operand, and warns of those for which it fails.
    pub fn each_operand(
        &mut self,
        operands: &[&'a [u8]],
        mut work: impl FnMut(&mut Self, &'a [u8]) -> Result,
    ) -> Result {
        for operand in operands {
            self.shell.check_signals()?;
            let done = work(self, operand);
            self.recover(done)?;
        }
        Ok(())
    }

    /// Asks on standard error, and reads the answer from standard input.
    pub fn confirm(&mut self, question: &str) -> Result<bool> {
        self.out.flush()?;
        self.stderr.write_all(format!("{}: {question}? ", show(self.name)).as_bytes())?;
        let mut input = self.stdin()?;
        let agreed = matches!(input.fill_buf()?, [b'y' | b'Y', ..]);
        input.skip_until(b'\n')?;
        Ok(agreed)
    }
}

/// What a helper thread has to say, kept until its turn comes.
#[derive(Default)]
pub struct Deferred {
    output: Vec<u8>,
    /// Each with the length that the output had then.
    warnings: Vec<(usize, String)>,
}

pub enum Report<'j, 'a> {
    Direct(&'j mut Job<'a>),
    /// The flag is set when the helper should give up.
    Deferred(&'j mut Deferred, &'j AtomicBool),
}

impl<'a> Report<'_, 'a> {
    /// The job, which is there unless the walk was asked to use other threads.
    pub fn job(&mut self) -> &mut Job<'a> {
        match self {
            Self::Direct(job) => job,
            Self::Deferred(..) => unreachable!("a walk that needs its job runs on one thread"),
        }
    }

    pub fn print(&mut self, parts: &[&[u8]]) -> Result {
        for part in parts {
            match self {
                Self::Direct(job) => job.out.put(part)?,
                Self::Deferred(deferred, _) => deferred.output.extend_from_slice(part),
            }
        }
        Ok(())
    }

    pub fn check_signals(&self) -> io::Result<()> {
        match self {
            Self::Direct(job) => job.shell.check_signals(),
            Self::Deferred(_, stop) if stop.load(Ordering::Relaxed) => Err(Errno::CANCELED.into()),
            Self::Deferred(..) => Ok(()),
        }
    }

    pub fn recover<T>(&mut self, result: Result<T>) -> Result<Option<T>> {
        match result {
            Err(Stop::Failed(_, message)) => self.warn(message).map(|()| None),
            result => result.map(Some),
        }
    }

    /// Like [`Self::recover`], but under `-f` a failure only sets the status. That needs the job.
    pub fn excuse(&mut self, error: Stop, is_silent: bool) -> Result {
        match error {
            Stop::Failed(status, _) if is_silent => self.job().status = status,
            error => self.recover::<()>(Err(error)).map(drop)?,
        }
        Ok(())
    }

    fn warn(&mut self, message: String) -> Result {
        self.check_signals()?;
        match self {
            Self::Direct(job) => job.warn(message)?,
            Self::Deferred(deferred, _) => deferred.warnings.push((deferred.output.len(), message)),
        }
        Ok(())
    }

    pub(super) fn replay(&mut self, deferred: Deferred) -> Result {
        let mut printed = 0;
        for (length, message) in deferred.warnings {
            self.print(&[&deferred.output[printed..length]])?;
            self.warn(message)?;
            printed = length;
        }
        self.print(&[&deferred.output[printed..]])
    }

    /// Whether a helper holds as much as it may.
    pub(super) fn is_full(&self) -> bool {
        matches!(self, Self::Deferred(held, _) if held.output.len() + 100 * held.warnings.len() > 2 << 20)
    }
}
