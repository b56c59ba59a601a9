//! The threads between a script's pipes and a caller's reader or writer.
//!
//! None is joined, since a call of the caller's that blocks cannot be interrupted.

use crate::error::{Context, Result};
use crate::sys::handle::{AsHandle, Handle, HandleRef};
use crate::sys::process::{Group, Spawn};
use crate::sys::{Flag, SetOnDrop, lock, relay, wait};
use std::ffi::OsString;
use std::io::{self, PipeReader, Read, Write};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc::{self, Receiver};
use std::sync::{Arc, Mutex, Weak};
use std::thread::Builder;
use std::time::{Duration, Instant};

/// A filter such as `exec > >(tee log)` ends within this time of its script. A daemon does not.
pub const STRAGGLER_TIMEOUT: Duration = Duration::from_secs(1);
/// A reader of our output that takes nothing for this long has stalled.
pub const STALL_TIMEOUT: Duration = Duration::from_secs(2);
const STALL_CHECK_INTERVAL: Duration = Duration::from_millis(100);
/// The word after `ivk internal`.
pub const DISCARD_ROLE: &str = "discard";

type Writer = Mutex<dyn Write + Send>;

/// The writers that have been given up on, and are still within that write. The `finally` that
/// follows must not wait for them either.
static STALLED: Mutex<Vec<Weak<Writer>>> = Mutex::new(Vec::new());

fn without_panic<T>(what: &str, call: impl FnOnce() -> io::Result<T>) -> io::Result<T> {
    catch_unwind(AssertUnwindSafe(call))
        .unwrap_or_else(|_| Err(io::Error::other(format!("the {what} panicked"))))
}

/// Copies a reader into a pipe, until either ends.
pub struct InputPump(Receiver<io::Error>);

impl InputPump {
    /// Also gives the end that the script reads.
    pub fn start(source: Arc<Mutex<dyn Read + Send>>) -> io::Result<(Handle, Self)> {
        let (reader, mut writer) = io::pipe()?;
        let (failed, failure) = mpsc::channel();
        Builder::new().spawn(move || {
            let mut source = lock(&source);
            let mut buffer = vec![0; 8 << 10];
            loop {
                match without_panic("reader", || source.read(&mut buffer)) {
                    Ok(length @ 1..) if writer.write_all(&buffer[..length]).is_ok() => {}
                    Ok(_) => return,
                    Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                    // Before the script sees the end.
                    Err(error) => return drop(failed.send(error)),
                }
            }
        })?;
        Ok((reader.into(), Self(failure)))
    }

    /// Fails if the script's input was cut short.
    pub fn finish(self) -> io::Result<()> {
        self.0.try_recv().map_or(Ok(()), Err)
    }
}

/// Passes the bytes on at once.
pub fn write_through(writer: &Arc<Writer>, bytes: &[u8]) -> io::Result<()> {
    let is_it = |stalled: &Weak<Writer>| stalled.ptr_eq(&Arc::downgrade(writer));
    if lock(&STALLED).iter().any(is_it) {
        return Err(stalled());
    }
    without_panic("writer", || {
        let mut writer = lock(writer);
        writer.write_all(bytes).and_then(|()| writer.flush())
    })
}

fn stalled() -> io::Error {
    io::Error::new(io::ErrorKind::TimedOut, "the writer has stalled")
}

/// Copies a pipe into a writer.
pub struct OutputPump {
    target: Arc<Target>,
    outcome: Receiver<io::Result<()>>,
    /// Once this is dropped, only what the pipe holds by then is copied.
    running: SetOnDrop,
}

struct Target {
    writer: Arc<Writer>,
    writing_since: Mutex<Option<Instant>>,
}

impl OutputPump {
    /// Also gives the end that the script writes.
    pub fn start(writer: Arc<Writer>) -> io::Result<(Handle, Self)> {
        let (pipe, end) = io::pipe()?;
        let (stop, running) = Flag::guarded()?;
        let (done, outcome) = mpsc::channel();
        let target = Arc::new(Target { writer, writing_since: Mutex::default() });
        let shared = Arc::clone(&target);
        Builder::new().spawn(move || {
            let copied = shared.copy(pipe, &stop);
            drop(shared);
            done.send(copied)
        })?;
        Ok((end.into(), Self { target, outcome, running }))
    }

    /// Call once our own writing end is closed. It waits for the others until the deadline, and for
    /// a slow writer unless the run `is_ending`.
    pub fn finish(self, deadline: Instant, is_ending: &dyn Fn() -> bool) -> io::Result<()> {
        let Self { target, outcome, running } = self;
        let mut running = Some(running);
        loop {
            match outcome.recv_timeout(STALL_CHECK_INTERVAL) {
                Ok(copied) => return copied,
                Err(mpsc::RecvTimeoutError::Timeout) => {}
                Err(error) => return Err(io::Error::other(error)),
            }
            running.take_if(|_| Instant::now() >= deadline);
            let since = lock(&target.writing_since);
            if since.is_some_and(|since| since.elapsed() > STALL_TIMEOUT) && is_ending() {
                lock(&STALLED).push(Arc::downgrade(&target.writer));
                return Err(stalled());
            }
        }
    }
}

impl Target {
    fn copy(&self, pipe: PipeReader, stop: &Flag) -> io::Result<()> {
        let copied = relay::relay(&pipe, &mut &*self, [stop.as_handle()]).and_then(|ended| {
            if ended == relay::Ended::Stopped {
                relay::drain(&pipe, &mut &*self)?;
                let mut end = [wait::Source::new(pipe.as_handle(), false, false)];
                if wait::first(&mut end, Some(Instant::now()))?.is_none() {
                    leave_reader(pipe.as_handle());
                }
            }
            Ok(())
        });
        // After any other failure, closing the pipe tells the script. A clean-up must run on.
        if copied.as_ref().is_err_and(|error| error.kind() == io::ErrorKind::TimedOut) {
            relay::relay(&pipe, &mut io::sink(), [stop.as_handle()])?;
        }
        copied
    }
}

impl Write for &Target {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let began = Instant::now();
        *lock(&self.writing_since) = Some(began);
        let written = write_through(&self.writer, bytes);
        *lock(&self.writing_since) = None;
        if began.elapsed() > STALL_TIMEOUT {
            lock(&STALLED).retain(|stalled| !stalled.ptr_eq(&Arc::downgrade(&self.writer)));
        }
        written.map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Starts a process that reads the pipe for as long as a daemon holds it, which would otherwise
/// die of its next write. Without a binary of ours there is none.
pub fn leave_reader(pipe: HandleRef<'_>) {
    let _ = Spawn::helper(DISCARD_ROLE).and_then(|reader| {
        reader.directory("/".as_ref()).group(Group::Detached).streams([pipe; 3]).start()
    });
}

/// That process's work.
pub fn discard_stdin(_: &[OsString]) -> Result<u8> {
    let discarded = relay::relay(io::stdin(), &mut io::sink(), []);
    discarded.map(|_| 0).context(|| "cannot read a daemon's output")
}
