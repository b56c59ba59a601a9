//! Pseudo-terminals.

use crate::sys::terminal::Size;
use rustix::fs::{Mode, OFlags};
use rustix::pty::{OpenptFlags, openpt, ptsname, unlockpt};
use rustix::termios::{OptionalActions, Winsize, tcgetattr, tcsetattr, tcsetwinsize};
use std::io;
use std::os::fd::{AsFd, OwnedFd};

/// Both ends of a new pseudo-terminal. Neither survives an `exec` unless it is handed over.
pub struct Pty {
    /// Our end. It does not block, so read and write it through `sys::relay`.
    pub master: OwnedFd,
    /// The command's end. The master reports its end only when every copy of this is closed.
    pub slave: OwnedFd,
}

impl Pty {
    pub fn open(size: Size) -> io::Result<Self> {
        let master = openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC)?;
        unlockpt(&master)?;
        rustix::io::ioctl_fionbio(&master, true)?;
        resize(&master, size)?;
        let flags = OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC;
        let slave = rustix::fs::open(ptsname(&master, Vec::new())?, flags, Mode::empty())?;
        Ok(Self { master, slave })
    }

    /// With the size and modes that this terminal has now, so call it before making that raw.
    pub fn like(terminal: impl AsFd) -> io::Result<Self> {
        let pty = Self::open(Size::of(&terminal))?;
        tcsetattr(&pty.slave, OptionalActions::Now, &tcgetattr(terminal)?)?;
        Ok(pty)
    }
}

/// The kernel sends SIGWINCH to the terminal's foreground job if this changes the size.
pub fn resize(master: impl AsFd, size: Size) -> io::Result<()> {
    let Size { rows: ws_row, columns: ws_col, pixels: (ws_xpixel, ws_ypixel) } = size;
    Ok(tcsetwinsize(master, Winsize { ws_row, ws_col, ws_xpixel, ws_ypixel })?)
}
