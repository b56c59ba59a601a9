//! Pseudo-terminals, on ConPTY.
//!
//! ConPTY has a pipe for each direction and no end to hand to a child. So the master is a socket,
//! which two threads copy to and from, and the slave is a token that `spawn` recognizes.

use super::bell::Bell;
use super::handle::{AsHandle, Handle, HandleRef};
use super::socket::LocalStream;
use super::{pipes, wait};
use crate::sys::process::{Group, Spawn};
use crate::sys::terminal::Size;
use crate::sys::{Flag, lock};
use std::fs::File;
use std::io;
use std::sync::{Arc, Mutex, Weak};
use std::time::{Duration, Instant};
use windows_sys::Win32::System::Console::*;

const DRAIN_TIMEOUT: Duration = Duration::from_secs(2);

/// Oldest first. The system reuses the values of closed handles, so the newest match counts.
static CONSOLES: Mutex<Vec<Weak<Console>>> = Mutex::new(Vec::new());

pub struct Pty {
    /// Our end. It does not block, so read and write it through `sys::relay`.
    pub master: Handle,
    /// The command's end.
    pub slave: Handle,
}

pub(super) struct Console {
    /// `None` once it is closed.
    id: Mutex<Option<HPCON>>,
    master: usize,
    slave: usize,
    drained: Flag,
}

fn coordinates(size: Size) -> COORD {
    let cells = |count: u16| count.try_into().unwrap_or(i16::MAX);
    COORD { X: cells(size.columns), Y: cells(size.rows) }
}

fn succeeded(result: i32) -> io::Result<()> {
    if result < 0 { Err(io::Error::from_raw_os_error(result)) } else { Ok(()) }
}

impl Pty {
    pub fn open(size: Size) -> io::Result<Self> {
        let (its_input, keys) = pipes::pipe()?;
        let (screen, its_output) = pipes::pipe()?;
        let (master, relayed) = LocalStream::pair()?;
        master.set_nonblocking(true)?;
        let mut to_master = relayed.try_clone()?;
        let slave = Bell::new()?.handle().try_clone_to_owned()?;
        let (drained, draining) = Flag::guarded()?;
        let mut id = 0;
        // SAFETY: the call copies both handles, and writes one id.
        succeeded(unsafe {
            CreatePseudoConsole(coordinates(size), its_input.raw(), its_output.raw(), 0, &mut id)
        })?;
        let console = Arc::new(Console {
            id: Some(id).into(),
            master: master.as_handle().socket(),
            slave: slave.raw() as usize,
            drained,
        });
        lock(&CONSOLES).retain(|console| console.strong_count() > 0);
        lock(&CONSOLES).push(Arc::downgrade(&console));
        std::thread::Builder::new().spawn(move || {
            let _draining = draining;
            let mut screen = File::from(screen);
            // Closing the console waits for its last output to be read.
            io::copy(&mut screen, &mut to_master)
                .or_else(|_| io::copy(&mut screen, &mut io::sink()))
        })?;
        std::thread::Builder::new().spawn(move || {
            let _ = io::copy(&mut &relayed, &mut File::from(keys));
            console.close();
        })?;
        Ok(Self { master: master.into(), slave })
    }

    /// With the size that this terminal has now.
    pub fn like(terminal: impl AsHandle) -> io::Result<Self> {
        Self::open(Size::of(terminal))
    }

    /// A console's modes are for its programs to set, and an SSH server may ignore a client's.
    pub fn set_modes(&self, _: impl Iterator<Item = (u8, u32)>) -> io::Result<()> {
        Ok(())
    }
}

impl Console {
    pub fn id(&self) -> Option<HPCON> {
        *lock(&self.id)
    }

    pub fn has_slave(&self, handle: HandleRef<'_>) -> bool {
        self.slave == handle.raw() as usize
    }

    /// Returns once all that it showed has gone to the master.
    pub fn close(&self) {
        let Some(id) = lock(&self.id).take() else { return };
        // SAFETY: it was open, and is not used again.
        unsafe { ClosePseudoConsole(id) };
        let _ = wait::readable(&[self.drained.as_handle()], Some(Instant::now() + DRAIN_TIMEOUT));
    }
}

fn find(fits: impl Fn(&Console) -> bool) -> Option<Arc<Console>> {
    lock(&CONSOLES).iter().rev().filter_map(Weak::upgrade).find(|console| fits(console))
}

/// The console whose slave is to be this child's terminal.
pub(super) fn console_of(spawn: &Spawn<'_>) -> Option<Arc<Console>> {
    let stdin = spawn.descriptors.iter().find(|(number, _)| *number == 0)?.1?;
    find(|console| spawn.group == Group::OnTerminal && console.has_slave(stdin))
}

pub fn resize(master: impl AsHandle, size: Size) -> io::Result<()> {
    let console = find(|console| console.master == master.as_handle().socket());
    let console = console.ok_or(super::errno::Errno::BADF)?;
    // SAFETY: the console is open while its id is locked.
    lock(&console.id)
        .map_or(Ok(()), |id| succeeded(unsafe { ResizePseudoConsole(id, coordinates(size)) }))
}
