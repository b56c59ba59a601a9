//! Pseudo-terminals.

use crate::sys::handle::{AsHandle, Handle};
use crate::sys::terminal::Size;
use rustix::fs::{Mode, OFlags};
use rustix::pty::{OpenptFlags, openpt, ptsname, unlockpt};
use rustix::termios::{
    InputModes, LocalModes, OptionalActions, OutputModes, SpecialCodeIndex, Termios, Winsize,
    tcgetattr, tcsetattr, tcsetwinsize,
};
use std::io;

/// How RFC 4254 says that no key has this function.
const NO_KEY: u32 = 255;

/// Both ends of a new pseudo-terminal. Neither survives an `exec` unless it is handed over.
pub struct Pty {
    /// Our end. It does not block, so read and write it through `sys::relay`.
    pub master: Handle,
    /// The command's end. The master reports its end only when every copy of this is closed.
    pub slave: Handle,
}

impl Pty {
    pub fn open(size: Size) -> io::Result<Self> {
        let master = openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY | super::backend::OPEN_PTY)?;
        rustix::io::fcntl_setfd(&master, rustix::io::FdFlags::CLOEXEC)?;
        rustix::pty::grantpt(&master)?;
        unlockpt(&master)?;
        rustix::io::ioctl_fionbio(&master, true)?;
        resize(&master, size)?;
        let flags = OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC;
        let slave = rustix::fs::open(ptsname(&master, Vec::new())?, flags, Mode::empty())?;
        Ok(Self { master, slave })
    }

    /// With the size and modes that this terminal has now, so call it before making that raw.
    pub fn like(terminal: impl AsHandle) -> io::Result<Self> {
        let pty = Self::open(Size::of(terminal.as_handle()))?;
        tcsetattr(&pty.slave, OptionalActions::Now, &tcgetattr(terminal.as_handle())?)?;
        Ok(pty)
    }

    /// Takes modes by their numbers in RFC 4254, section 8, which are the same on every system.
    pub fn set_modes(&self, wanted: impl Iterator<Item = (u8, u32)>) -> io::Result<()> {
        let mut modes = tcgetattr(&self.slave)?;
        wanted.for_each(|(opcode, value)| set(&mut modes, opcode, value));
        Ok(tcsetattr(&self.slave, OptionalActions::Now, &modes)?)
    }
}

/// The kernel sends SIGWINCH to the terminal's foreground job if this changes the size.
pub fn resize(master: impl AsHandle, size: Size) -> io::Result<()> {
    let Size { rows: ws_row, columns: ws_col, pixels: (ws_xpixel, ws_ypixel) } = size;
    Ok(tcsetwinsize(master.as_handle(), Winsize { ws_row, ws_col, ws_xpixel, ws_ypixel })?)
}

/// The modes that people change. The rest concern serial lines, and a server may ignore them.
fn set(modes: &mut Termios, opcode: u8, value: u32) {
    let key = if value == NO_KEY { 0 } else { value as u8 };
    let on = value != 0;
    match opcode {
        1 => modes.special_codes[SpecialCodeIndex::VINTR] = key,
        2 => modes.special_codes[SpecialCodeIndex::VQUIT] = key,
        3 => modes.special_codes[SpecialCodeIndex::VERASE] = key,
        4 => modes.special_codes[SpecialCodeIndex::VKILL] = key,
        5 => modes.special_codes[SpecialCodeIndex::VEOF] = key,
        10 => modes.special_codes[SpecialCodeIndex::VSUSP] = key,
        36 => modes.input_modes.set(InputModes::ICRNL, on),
        38 => modes.input_modes.set(InputModes::IXON, on),
        // Added by RFC 8160.
        42 => modes.input_modes.set(InputModes::IUTF8, on),
        50 => modes.local_modes.set(LocalModes::ISIG, on),
        51 => modes.local_modes.set(LocalModes::ICANON, on),
        53 => modes.local_modes.set(LocalModes::ECHO, on),
        70 => modes.output_modes.set(OutputModes::OPOST, on),
        72 => modes.output_modes.set(OutputModes::ONLCR, on),
        _ => {}
    }
}
