//! The terminal that a client asks for: its size, and its modes (RFC 4254, sections 6.2 and 8).

use super::wire::{Fields, Result};
use crate::sys::pty::Pty;
use crate::sys::terminal::Size;
use std::io;

pub fn size(fields: &mut Fields) -> Result<Size> {
    let mut next = || fields.uint32().map(|number| number.try_into().unwrap_or(u16::MAX));
    let columns = next()?;
    let rows = next()?;
    Ok(Size { pixels: (next()?, next()?), ..Size::new(rows, columns) })
}

pub fn open(size: Size, encoded_modes: &[u8]) -> io::Result<Pty> {
    let pty = Pty::open(size)?;
    let mut fields = Fields(encoded_modes);
    pty.set_modes(std::iter::from_fn(|| match (fields.byte(), fields.uint32()) {
        (Ok(opcode @ 1..160), Ok(value)) => Some((opcode, value)),
        _ => None,
    }))?;
    Ok(pty)
}
