//! A started process, and how it ended.

use super::errno::checked;
use super::handle::{AsHandle, Handle, HandleRef};
use super::pty::{self, Console};
use super::{spawn, wait};
use crate::sys::process::{Exit, Spawn};
use crate::sys::signal::{Disposition, Signal, route};
use std::io;
use std::sync::Arc;
use std::time::Instant;
use windows_sys::Win32::Foundation::STATUS_CONTROL_C_EXIT;
use windows_sys::Win32::System::Threading::GetExitCodeProcess;

/// A started process. Dropping it leaves the process running.
pub struct Child {
    process: Handle,
    pid: i32,
    /// Its own, which ends with it.
    console: Option<Arc<Console>>,
}

pub fn start(spawn: &Spawn<'_>) -> io::Result<Child> {
    Child::start(spawn, None)
}

/// A process cannot become another here, so it waits for the program and ends as that does.
pub fn replace_process(spawn: &Spawn<'_>) -> io::Error {
    let tree = super::tree::Tree::default();
    route(Signal::INT, Disposition::Ignore);
    match tree.start(spawn).and_then(|mut child| child.wait()) {
        Ok(exit) => {
            drop(tree);
            std::process::exit(exit.status().into())
        }
        Err(error) => error,
    }
}

impl Child {
    pub(super) fn start(spawn: &Spawn<'_>, job: Option<HandleRef<'_>>) -> io::Result<Self> {
        let console = pty::console_of(spawn);
        let (process, pid) = spawn::create(spawn, job, console.as_deref())?;
        Ok(Self { process, pid, console })
    }

    pub fn pid(&self) -> i32 {
        self.pid
    }

    /// Signals the process alone. Its id is not given to another while we hold it.
    pub fn signal(&self, signal: Signal) {
        let _ = signal.send(self.pid);
    }

    /// Readable once [`Self::wait`] would not block.
    pub fn descriptor(&self) -> io::Result<HandleRef<'_>> {
        Ok(self.process.as_handle())
    }

    pub fn wait(&mut self) -> io::Result<Exit> {
        wait::readable(&[self.process.as_handle()], None)?;
        self.exit()
    }

    pub fn try_wait(&mut self) -> io::Result<Option<Exit>> {
        let ended = wait::readable(&[self.process.as_handle()], Some(Instant::now()))?;
        ended.map(|_| self.exit()).transpose()
    }

    /// A code above 255 becomes 255, since its lowest byte may be zero.
    fn exit(&self) -> io::Result<Exit> {
        self.console.as_deref().map(Console::close);
        let mut code = 0;
        // SAFETY: the call writes one integer.
        checked(unsafe { GetExitCodeProcess(self.process.raw(), &mut code) })?;
        Ok(match code as i32 {
            STATUS_CONTROL_C_EXIT => Exit::Signal(Signal::INT),
            _ => Exit::Code(code.try_into().unwrap_or(u8::MAX)),
        })
    }
}

/// Processes have no groups that can be asked for.
pub fn group_of(_: i32) -> Option<i32> {
    None
}

/// No signal tells of a child's end.
pub fn announce_ends() -> bool {
    false
}

pub fn ended_child() -> Option<i32> {
    None
}

/// An ended process needs no reaping.
pub fn reap_abandoned() {}
