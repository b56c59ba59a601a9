//! The user's terminal: its size, and raw mode that is undone however ivk ends.
//!
//! The terminal is raw only while a `RawGuard` lives, so return an exit status to the caller:
//! `process::exit` would skip the guard's `Drop`. A panic that aborts skips it too, which is why
//! what each guard must undo is kept where a panic hook can find it.

use super::lock;
use super::relay::Sink;
use rustix::fs::{Mode, OFlags};
use rustix::termios::{OptionalActions, Termios, Winsize, tcgetattr, tcgetwinsize, tcsetattr};
use std::fs::File;
use std::io::{self, Write};
use std::os::fd::{AsFd, AsRawFd, OwnedFd, RawFd};
use std::sync::{Mutex, Once};

/// Opens the controlling terminal, whatever the standard streams are. Fails if there is none.
pub fn open() -> io::Result<File> {
    let flags = OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC;
    Ok(rustix::fs::open("/dev/tty", flags, Mode::empty())?.into())
}

/// A window's extent, in character cells and, where the terminal tells, in pixels.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Size {
    pub rows: u16,
    pub columns: u16,
    pub pixels: (u16, u16),
}

impl Size {
    /// 80 by 24 stands in for a zero, which is how a terminal says that it does not know.
    pub fn new(rows: u16, columns: u16) -> Self {
        let or = |cells, usual| if cells == 0 { usual } else { cells };
        Self { rows: or(rows, 24), columns: or(columns, 80), pixels: (0, 0) }
    }

    /// The size of this terminal's window now.
    pub fn of(terminal: impl AsFd) -> Self {
        match tcgetwinsize(terminal) {
            Ok(Winsize { ws_row, ws_col, ws_xpixel, ws_ypixel }) => {
                Self { pixels: (ws_xpixel, ws_ypixel), ..Self::new(ws_row, ws_col) }
            }
            Err(_) => Self::new(0, 0),
        }
    }
}

/// Keeps a terminal raw: no echo, no line editing, no signals from keys, no `\r` added to `\n`.
///
/// Guards nest: each puts back the modes that it found.
pub struct RawGuard {
    /// Names this guard's entry in `TO_UNDO`, which owns the descriptor.
    key: RawFd,
}

struct Undo {
    terminal: OwnedFd,
    modes: Termios,
    sequence: Vec<u8>,
}

static TO_UNDO: Mutex<Vec<Undo>> = Mutex::new(Vec::new());

impl RawGuard {
    /// Keys that were typed ahead are kept.
    pub fn enter(terminal: impl AsFd) -> io::Result<Self> {
        Self::with_modes(terminal, &Termios::make_raw)
    }

    /// Less than raw: only hides what is typed, or gives it a key at a time.
    pub fn for_reading(terminal: impl AsFd, silent: bool, by_key: bool) -> io::Result<Self> {
        use rustix::termios::LocalModes;
        let off = [(silent, LocalModes::ECHO), (by_key, LocalModes::ICANON)];
        Self::with_modes(terminal, &|modes| {
            off.iter()
                .filter(|(wanted, _)| *wanted)
                .for_each(|(_, mode)| modes.local_modes.remove(*mode));
        })
    }

    fn with_modes(terminal: impl AsFd, change: &dyn Fn(&mut Termios)) -> io::Result<Self> {
        if cfg!(panic = "abort") {
            undo_before_aborting();
        }
        let modes = tcgetattr(&terminal)?;
        let mut raw = modes.clone();
        change(&mut raw);
        let own = terminal.as_fd().try_clone_to_owned()?;
        let guard = Self { key: own.as_raw_fd() };
        lock(&TO_UNDO).push(Undo { terminal: own, modes, sequence: Vec::new() });
        tcsetattr(terminal, OptionalActions::Now, &raw)?;
        Ok(guard)
    }

    /// Sets what is written as the terminal is restored, such as the sequence to show the cursor.
    pub fn write_on_restore(&self, sequence: &[u8]) {
        if let Some(undo) = lock(&TO_UNDO).iter_mut().find(|undo| self.owns(undo)) {
            sequence.clone_into(&mut undo.sequence);
        }
    }

    fn owns(&self, undo: &Undo) -> bool {
        undo.terminal.as_raw_fd() == self.key
    }
}

impl Drop for RawGuard {
    fn drop(&mut self) {
        let undo = lock(&TO_UNDO).extract_if(.., |undo| self.owns(undo)).next();
        undo.inspect(Undo::apply);
    }
}

impl Undo {
    /// A terminal that refuses this has hung up, and nobody is left to tell.
    fn apply(&self) {
        let _ = Sink::new(&self.terminal).write_all(&self.sequence);
        let _ = tcsetattr(&self.terminal, OptionalActions::Now, &self.modes);
    }
}

/// Restores first and reports second, so that the panic's message is readable.
fn undo_before_aborting() {
    static INSTALLED: Once = Once::new();
    INSTALLED.call_once(|| {
        let report = std::panic::take_hook();
        std::panic::set_hook(Box::new(move |panic| {
            lock(&TO_UNDO).iter().rev().for_each(Undo::apply);
            report(panic);
        }));
    });
}

/// Whether this is our terminal and another process group has it.
pub fn is_background(terminal: impl AsFd) -> bool {
    let front = rustix::termios::tcgetpgrp(terminal);
    front.is_ok_and(|front| Some(front.as_raw_nonzero().get()) != super::process::group_of(0))
}

pub fn is_terminal(handle: super::handle::HandleRef<'_>) -> bool {
    rustix::termios::isatty(handle)
}

/// The width that a terminal gives for itself, which is zero if it does not know.
pub fn columns(terminal: super::handle::HandleRef<'_>) -> Option<u16> {
    tcgetwinsize(terminal).ok().map(|size| size.ws_col)
}

/// Returns once we may use the terminal. In the background this stops the process until then.
pub fn wait_for_foreground(terminal: super::handle::HandleRef<'_>) {
    let _ = rustix::termios::tcdrain(terminal);
}
