//! Tells a signal to our whole process group from one to us alone.
//!
//! The system does not say which it was. So a small process stands beside us in the group, and
//! notes what it gets too.

use super::fork::Fork;
use super::handle::{AsHandle, Handle};
use super::wait;
use crate::sys::process::{Child, Exit, Group};
use crate::sys::signal::{Disposition, Signal, SignalSet, process_mailbox, route};
use std::io::{self, Read, Write};
use std::os::unix::net::UnixStream;

pub struct Witness {
    process: Child,
    line: UnixStream,
}

impl Witness {
    /// Comes to our mailbox whenever it has seen something. By default that signal does nothing.
    pub const NEWS: Signal = Signal::URG;

    pub fn start(watched: SignalSet) -> io::Result<Self> {
        let (line, their_line) = UnixStream::pair()?;
        route(Self::NEWS, Disposition::Catch);
        let parent = std::process::id() as i32;
        let fork = Fork {
            given: vec![their_line.as_handle()],
            lent: Vec::new(),
            ignored: SignalSet(!watched.0),
            caught: watched,
            group: Group::Ours,
        };
        let process = fork.start(None, |mut given| {
            let _ = given.pop().map(|line| serve(line, parent));
            Exit::Code(0)
        })?;
        Ok(Self { process, line })
    }

    /// What it has got since it was last asked, or `None` if it has been killed.
    pub fn seen(&self) -> Option<SignalSet> {
        // It may have been stopped with us, and left so.
        self.process.signal(Signal::CONT);
        let mut answer = [0; 8];
        (&self.line).write_all(&[0]).and_then(|()| (&self.line).read_exact(&mut answer)).ok()?;
        Some(SignalSet(u64::from_ne_bytes(answer)))
    }
}

impl Drop for Witness {
    fn drop(&mut self) {
        self.process.signal(Signal::KILL);
        let _ = self.process.wait();
    }
}

/// Runs until the line is closed.
fn serve(line: Handle, parent: i32) -> io::Result<()> {
    let mut line = UnixStream::from(line);
    let mailbox = process_mailbox();
    let mut seen = SignalSet::default();
    loop {
        let is_asked = wait::readable(&[line.as_handle(), mailbox.descriptor()?], None)? == Some(0);
        while let Some(signal) = mailbox.take() {
            seen = seen.with(signal);
        }
        if is_asked {
            line.read_exact(&mut [0])?;
            line.write_all(&std::mem::take(&mut seen).0.to_ne_bytes())?;
        } else if seen.0 != 0 {
            Witness::NEWS.send(parent)?;
        }
    }
}
