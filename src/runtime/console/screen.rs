//! Notes what a command's output switches on in the terminal, so that it can be switched off.
//!
//! An editor that is killed leaves the cursor hidden, the alternate screen up and the mouse
//! reporting. Resetting all of that blindly would move the cursor, and add bytes to the output
//! of every command that never did any of it.

use crate::sys::bits::Positions;
use std::io::{self, Write};

const ESCAPE: u8 = 0x1b;

/// Longer than any sequence that we look for.
const MAX_SEQUENCE: usize = 64;

/// Private modes that a terminal starts with: wrapping, and a visible cursor.
const USUALLY_ON: [u16; 2] = [7, 25];

/// Application keys, the alternate screens, mouse and focus reports, paste marks, held drawing.
const USUALLY_OFF: [u16; 12] = [1, 47, 1047, 1049, 1000, 1002, 1003, 1004, 1006, 1015, 2004, 2026];

/// A writer that passes every byte on, and watches.
pub struct Screen<W> {
    out: W,
    /// A sequence that the last write left unfinished.
    unfinished: Vec<u8>,
    /// For each setting that is not as usual, what puts it back; oldest first.
    undo: Vec<Vec<u8>>,
    /// Apart from `undo`, as colours can change with every word.
    is_styled: bool,
}

impl<W> Screen<W> {
    pub fn new(out: W) -> Self {
        Self { out, unfinished: Vec::new(), undo: Vec::new(), is_styled: false }
    }

    /// What leaves the terminal as the command found it. Empty after a tidy command.
    pub fn undo(&self) -> Vec<u8> {
        let style: &[u8] = if self.is_styled { b"\x1b[m" } else { b"" };
        self.undo.iter().rev().flatten().chain(style).copied().collect()
    }

    fn watch(&mut self, written: &[u8]) {
        let mut joined = std::mem::take(&mut self.unfinished);
        let bytes = if joined.is_empty() {
            written
        } else {
            joined.extend_from_slice(written);
            &joined
        };
        let after = |escape: usize| sequence(&bytes[escape + 1..]);
        for escape in Positions::new(bytes, [ESCAPE; 2]) {
            // Colours can change with every word, and only the last one counts.
            if !matches!(bytes[escape + 1..], [b'[', b'0'..=b'9', b'0'..=b'~', ..]) {
                after(escape).inspect(|sequence| self.note(sequence));
            }
        }
        let from_the_end = || memchr::memrchr_iter(ESCAPE, bytes);
        let last_style = from_the_end().filter_map(after).find_map(sets_a_style);
        self.is_styled = last_style.unwrap_or(self.is_styled);
        if let Some(escape) = from_the_end().next()
            && after(escape).is_none()
            && bytes.len() - escape < MAX_SEQUENCE
        {
            self.unfinished = bytes[escape..].to_vec();
        }
    }

    fn note(&mut self, sequence: &[u8]) {
        match sequence {
            [b'[', b'?', modes @ .., last @ (b'h' | b'l')] => {
                let numbers = str::from_utf8(modes).unwrap_or_default().split(';');
                for mode in numbers.filter_map(|number| number.parse().ok()) {
                    self.note_private_mode(mode, *last == b'h');
                }
            }
            [b'[', b'>', b'4', level @ .., b'm'] => {
                self.set(b"\x1b[>4m", matches!(level, b";1" | b";2"));
            }
            [b'[', kind @ (b'>' | b'<'), .., b'u'] => self.set(b"\x1b[<u", *kind == b'>'),
            [b'[', shape @ .., b' ', b'q'] => self.set(b"\x1b[0 q", !is_zero(shape)),
            [keypad @ (b'=' | b'>')] => self.set(b"\x1b>", *keypad == b'='),
            b"c" => self.undo.clear(),
            _ => {}
        }
    }

    fn note_private_mode(&mut self, mode: u16, on: bool) {
        if USUALLY_ON.contains(&mode) {
            self.set(format!("\x1b[?{mode}h").as_bytes(), !on);
        } else if USUALLY_OFF.contains(&mode) {
            self.set(format!("\x1b[?{mode}l").as_bytes(), on);
        }
    }

    fn set(&mut self, undo: &[u8], unusual: bool) {
        match self.undo.iter().position(|known| known == undo) {
            None if unusual => self.undo.push(undo.to_vec()),
            Some(index) if !unusual => _ = self.undo.remove(index),
            _ => {}
        }
    }
}

impl<W: Write> Write for Screen<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let count = self.out.write(bytes)?;
        self.watch(&bytes[..count]);
        Ok(count)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }
}

/// The sequence at the start of what follows an escape, if its end is there.
fn sequence(bytes: &[u8]) -> Option<&[u8]> {
    let [b'[', rest @ ..] = bytes else { return bytes.get(..1) };
    let parameters = rest.iter().position(|byte| !(b' '..=b'?').contains(byte))?;
    Some(&bytes[..parameters + 2])
}

/// `None` for a sequence that neither sets nor clears the style.
fn sets_a_style(sequence: &[u8]) -> Option<bool> {
    match sequence {
        [b'[', style @ .., b'm'] if style.first().is_none_or(u8::is_ascii_digit) => {
            Some(!is_zero(style))
        }
        b"c" => Some(false),
        _ => None,
    }
}

fn is_zero(parameters: &[u8]) -> bool {
    parameters.iter().all(|&byte| byte == b'0')
}
