//! A terminal's modes and size.

use crate::sys::handle::{AsHandle, HandleRef};
use crate::sys::process::group_of;
use crate::sys::terminal::Size;
use rustix::fs::{Mode, OFlags};
use rustix::termios::{self, LocalModes, OptionalActions, Termios};
use std::fs::File;
use std::io;

/// Opens the controlling terminal, whatever the standard streams are. Fails if there is none.
pub fn open() -> io::Result<File> {
    let flags = OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC;
    Ok(rustix::fs::open("/dev/tty", flags, Mode::empty())?.into())
}

pub fn is_terminal(handle: HandleRef<'_>) -> bool {
    termios::isatty(handle)
}

/// As the terminal tells it, with zeros for what it does not know.
pub fn size(terminal: HandleRef<'_>) -> Option<Size> {
    let told = termios::tcgetwinsize(terminal).ok()?;
    Some(Size { rows: told.ws_row, columns: told.ws_col, pixels: (told.ws_xpixel, told.ws_ypixel) })
}

/// Puts a process group in our terminal's foreground until this is dropped.
pub struct Foreground(File);

impl Foreground {
    /// `None` if we have no terminal, or are not in its foreground ourselves.
    pub fn give_to(group: i32) -> Option<Self> {
        let terminal = open().ok().filter(|it| !is_background(it))?;
        let lent = Self(terminal);
        lent.set(group);
        Some(lent)
    }

    fn set(&self, group: i32) {
        // Asking from the background would otherwise stop us.
        let mask = super::signal::set_blocked(crate::sys::signal::SignalSet(!0));
        if let Some(group) = rustix::process::Pid::from_raw(group) {
            let _ = termios::tcsetpgrp(&self.0, group);
        }
        super::signal::set_blocked(mask);
    }
}

impl Drop for Foreground {
    fn drop(&mut self) {
        self.set(group_of(0).unwrap_or(0));
    }
}

/// Whether this is our terminal and another process group has it.
pub fn is_background(terminal: impl AsHandle) -> bool {
    let front = termios::tcgetpgrp(terminal.as_handle());
    front.is_ok_and(|front| Some(front.as_raw_nonzero().get()) != group_of(0))
}

/// Whether what is typed shows.
pub fn echoes(terminal: impl AsHandle) -> bool {
    let modes = termios::tcgetattr(terminal.as_handle());
    modes.is_ok_and(|modes| modes.local_modes.contains(termios::LocalModes::ECHO))
}

/// Returns once we may use the terminal. In the background this stops the process until then.
pub fn wait_for_foreground(terminal: HandleRef<'_>) {
    let _ = termios::tcdrain(terminal);
}

#[derive(Clone)]
pub struct Modes(Termios);

impl Modes {
    pub fn of(terminal: HandleRef<'_>) -> io::Result<Self> {
        Ok(Self(termios::tcgetattr(terminal)?))
    }

    pub fn apply(&self, terminal: HandleRef<'_>) -> io::Result<()> {
        Ok(termios::tcsetattr(terminal, OptionalActions::Now, &self.0)?)
    }

    pub fn make_raw(&mut self) {
        self.0.make_raw();
    }

    /// Hides what is typed, or gives it a key at a time.
    pub fn set_for_reading(&mut self, silent: bool, by_key: bool) {
        if silent {
            self.0.local_modes.remove(LocalModes::ECHO);
        }
        if by_key {
            self.0.local_modes.remove(LocalModes::ICANON);
        }
    }
}
