//! Writing, and the one buffer that spares a loop of `echo` its system calls.
//!
//! The buffer holds output for one stream at a time, and is written out before anything happens
//! that could tell: a write elsewhere, a file access, a program, a wait, or a long computation.
//!
//! A write to a file can fail after its command has ended. So one whose status is being tested is
//! not buffered, `$?` empties the buffer, and under `set -e` a failure that is found late still
//! ends the shell before anything else has an effect.

use super::stream::{Nature, StandIn, Stream};
use crate::shell::state::options::Options;
use crate::shell::state::signals::{Event, InterruptedBy, is_interruption};
use crate::shell::state::{Flow, Shell, Unwind};
use crate::sys::fs::Errno;
use crate::sys::stream::{self, ATOMIC_WRITE, try_write};
use crate::sys::wait::Source;
use crate::sys::{describe, lock};
use std::io;
use std::mem::take;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

/// A stream is buffered only after this many writes have worked, so that the command which meets
/// a closed or full file is usually the one that fails.
const TRUSTED_AFTER: u8 = 16;

#[derive(Default)]
pub struct Outbox {
    stream: Option<Arc<Stream>>,
    data: Vec<u8>,
    /// The stream is a file. Anything else fails only when its reader has gone.
    is_file: bool,
    /// The subshell that answers for the data.
    level: u32,
    /// Some of the data was written under `set -e`.
    is_vital: bool,
    /// A write failed after its command had ended. An enclosing command must fail for it.
    lost: bool,
    /// The same under `set -e`: the shell of this level must end.
    fatal_to: Option<u32>,
}

impl Shell {
    /// Writes for a built-in.
    #[inline]
    pub fn write(&self, number: u32, data: &[u8]) -> io::Result<()> {
        let stream = self.state.descriptors.get(number)?;
        let mut outbox = self.outbox.borrow_mut();
        // Keeping to what a pipe takes whole keeps lines whole among several writers.
        let fits = outbox.data.len() + data.len() <= ATOMIC_WRITE;
        if fits
            && outbox.stream.as_ref().is_some_and(|open| Arc::ptr_eq(open, stream))
            && !(outbox.is_file && self.failure_is_watched())
        {
            outbox.is_vital |= self.state.options.has(Options::ERREXIT);
            outbox.data.extend_from_slice(data);
            return Ok(());
        }
        drop(outbox);
        self.write_afresh(stream, data)
    }

    /// Whether something acts on this very command's failure, and the script then goes on.
    #[inline]
    fn failure_is_watched(&self) -> bool {
        self.state.tested > 0 || self.state.trap(Event::Error).is_some()
    }

    fn write_afresh(&self, stream: &Arc<Stream>, data: &[u8]) -> io::Result<()> {
        let Some((_, nature)) = stream.kernel() else { return self.write_through(stream, data) };
        self.flush();
        if self.outbox.borrow().fatal_to.is_some() {
            return Err(Errno::CANCELED.into());
        }
        stream.settle(&mut lock(&stream.buffer));
        let is_file = nature == Nature::File;
        let good_writes = stream.good_writes.load(Relaxed);
        if good_writes < TRUSTED_AFTER
            || data.len() > ATOMIC_WRITE
            || is_file && self.failure_is_watched()
        {
            self.write_through(stream, data)?;
            stream.good_writes.store(TRUSTED_AFTER.min(good_writes + 1), Relaxed);
            return Ok(());
        }
        let mut outbox = self.outbox.borrow_mut();
        outbox.stream = Some(stream.clone());
        outbox.is_file = is_file;
        outbox.level = self.state.level;
        outbox.is_vital = self.state.options.has(Options::ERREXIT);
        outbox.data.extend_from_slice(data);
        Ok(())
    }

    #[inline]
    pub fn flush(&self) {
        if self.outbox.borrow().stream.is_some() {
            self.empty_outbox();
        }
    }

    /// Gives `false` if output has been lost.
    fn empty_outbox(&self) -> bool {
        let mut outbox = self.outbox.borrow_mut();
        let Some(stream) = outbox.stream.take() else { return true };
        let mut data = take(&mut outbox.data);
        let fatal_to = outbox.is_vital.then_some(outbox.level);
        drop(outbox);
        let result = self.write_through(&stream, &data);
        data.clear();
        self.outbox.borrow_mut().data = data;
        let Err(error) = result else { return true };
        stream.good_writes.store(0, Relaxed);
        // A reader that has gone might as well have gone just after the write.
        if error.kind() == io::ErrorKind::BrokenPipe || is_interruption(&error) {
            return true;
        }
        self.warn(format_args!("write error: {}", describe(&error)));
        self.flush();
        let mut outbox = self.outbox.borrow_mut();
        outbox.lost = true;
        outbox.fatal_to = fatal_to;
        false
    }

    /// Call before anything that has an effect beyond the shell.
    #[inline]
    pub fn settle_output(&mut self) -> Flow {
        self.flush();
        self.fail_if_output_lost()
    }

    /// Ends each subshell up to the one that lost output under `set -e`.
    #[inline]
    pub fn fail_if_output_lost(&mut self) -> Flow {
        let outbox = self.outbox.get_mut();
        let Some(level) = outbox.fatal_to else { return Ok(()) };
        if level >= self.state.level {
            outbox.fatal_to = None;
            outbox.lost = false;
        }
        self.status = 1;
        Err(Unwind::Exit)
    }

    /// `$?`, which is a failure if what was last written to a file cannot be.
    #[inline]
    pub fn settled_status(&self) -> u8 {
        let is_in_doubt = self.status == 0 && self.outbox.borrow().is_file;
        if is_in_doubt && !self.empty_outbox() { 1 } else { self.status }
    }

    /// Call after closing descriptors: the buffer must not keep a file open. Fails the command
    /// if some of its output has been lost.
    #[inline]
    pub fn release_outbox(&mut self) {
        if self.outbox.get_mut().stream.as_ref().is_some_and(|open| Arc::strong_count(open) == 1) {
            self.empty_outbox();
        }
        let outbox = self.outbox.get_mut();
        if (take(&mut outbox.lost) || outbox.fatal_to.is_some()) && self.status == 0 {
            self.status = 1;
        }
    }

    /// Call as a subshell ends. What it leaves in the buffer is then its parent's to answer for.
    #[inline]
    pub fn pass_output_to_parent(&mut self) {
        let level = self.state.level;
        let outbox = self.outbox.get_mut();
        outbox.fatal_to.take_if(|fatal_to| *fatal_to >= level);
        outbox.level = outbox.level.min(level - 1);
    }

    /// Writes at once, past the buffer.
    #[inline]
    pub fn write_through(&self, stream: &Stream, data: &[u8]) -> io::Result<()> {
        self.write_patiently(stream, data, InterruptedBy::Fatal)
    }

    pub fn write_patiently(
        &self,
        stream: &Stream,
        mut data: &[u8],
        interrupted_by: InterruptedBy,
    ) -> io::Result<()> {
        while !data.is_empty() {
            let written = match (stream.kernel(), &stream.stand_in) {
                (Some((file, Nature::File)), _) => stream::write(file, data)?,
                (Some((sink, _)), _) => match try_write(sink, data)? {
                    Some(written) => written,
                    None => {
                        self.wait_for(&[Source::writable(sink)], None, interrupted_by).map(|_| 0)?
                    }
                },
                (None, StandIn::Null) => data.len(),
                (None, StandIn::Collected(collector)) if collector.gather(data)? => data.len(),
                (None, StandIn::Collected(_)) => self.share(stream).map(|_| 0)?,
                (None, _) => return Err(Errno::BADF.into()),
            };
            data = &data[written..];
        }
        Ok(())
    }
}
