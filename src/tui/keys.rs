//! Turns what a terminal sends into keys.
//!
//! It reads a byte at a time: whatever is typed after the key that ends a prompt belongs to the
//! next program, and cannot be put back.

use crate::sys::handle::HandleRef;
use crate::sys::stream;
use std::io;
use std::time::{Duration, Instant};

use crate::sys::wait;

/// How long the rest of a sequence may lag before its first byte counts as the Escape key.
const SEQUENCE_TIMEOUT: Duration = Duration::from_millis(50);
const PASTE_TIMEOUT: Duration = Duration::from_secs(2);
const PASTE_END: &[u8] = b"\x1b[201~";
const MAX_PASTE: usize = 4 << 20;

#[derive(Debug, PartialEq, Eq)]
pub enum Key {
    Char(char),
    /// With a letter in lower case.
    Ctrl(char),
    Alt(char),
    Paste(String),
    Enter,
    Escape,
    Tab,
    BackTab,
    Backspace,
    Delete,
    Up,
    Down,
    Left,
    Right,
    Home,
    End,
    PageUp,
    PageDown,
    Unknown,
}

pub struct Keyboard<'a>(pub HandleRef<'a>);

impl Keyboard<'_> {
    /// The next key, if one has been pressed.
    pub fn pressed(&self) -> io::Result<Option<Key>> {
        let Some(first) = self.byte(Duration::ZERO)? else { return Ok(None) };
        Ok(Some(match first {
            0x1b => self.after_escape()?,
            // A line typed ahead, before the terminal was raw, ends in a newline.
            b'\r' | b'\n' => Key::Enter,
            b'\t' => Key::Tab,
            0x08 | 0x7f => Key::Backspace,
            ..0x20 => Key::Ctrl(char::from(first + 0x40).to_ascii_lowercase()),
            _ => self.character(first)?.map_or(Key::Unknown, Key::Char),
        }))
    }

    fn character(&self, first: u8) -> io::Result<Option<char>> {
        let mut bytes = vec![first];
        loop {
            match str::from_utf8(&bytes) {
                Ok(text) => return Ok(text.chars().next()),
                Err(error) if error.error_len().is_some() => return Ok(None),
                Err(_) => match self.byte(SEQUENCE_TIMEOUT)? {
                    Some(byte) => bytes.push(byte),
                    None => return Ok(None),
                },
            }
        }
    }

    fn after_escape(&self) -> io::Result<Key> {
        Ok(match self.byte(SEQUENCE_TIMEOUT)? {
            None | Some(0x1b) => Key::Escape,
            Some(b'[' | b'O') => self.sequence()?,
            Some(0x08 | 0x7f) => Key::Ctrl('w'),
            Some(byte) => self.character(byte)?.map_or(Key::Unknown, Key::Alt),
        })
    }

    /// The keys of xterm, the Linux console and rxvt, in both cursor modes.
    fn sequence(&self) -> io::Result<Key> {
        let mut parameters = Vec::new();
        let last = loop {
            match self.byte(SEQUENCE_TIMEOUT)? {
                Some(byte @ (0x20..0x40 | b'[')) if parameters.len() < 32 => parameters.push(byte),
                Some(byte) => break byte,
                None => return Ok(Key::Unknown),
            }
        };
        Ok(match (&parameters[..], last) {
            ([b'[', ..], _) => Key::Unknown,
            (b"1;3" | b"1;5", b'C') => Key::Alt('f'),
            (b"1;3" | b"1;5", b'D') => Key::Alt('b'),
            (_, b'A') => Key::Up,
            (_, b'B') => Key::Down,
            (_, b'C') => Key::Right,
            (_, b'D') => Key::Left,
            (_, b'H') | (b"1" | b"7", b'~') => Key::Home,
            (_, b'F') | (b"4" | b"8", b'~') => Key::End,
            (b"", b'M') => Key::Enter,
            (_, b'Z') => Key::BackTab,
            (b"3", b'~') => Key::Delete,
            (b"5", b'~') => Key::PageUp,
            (b"6", b'~') => Key::PageDown,
            (b"200", b'~') => Key::Paste(self.paste()?),
            _ => Key::Unknown,
        })
    }

    fn paste(&self) -> io::Result<String> {
        let mut pasted = Vec::new();
        let mut buffer = [0; PASTE_END.len()];
        while !pasted.ends_with(PASTE_END) {
            // No more than could still belong to the paste.
            let begun = (1..PASTE_END.len()).find(|&n| pasted.ends_with(&PASTE_END[..n]));
            match self.read(&mut buffer[begun.unwrap_or(0)..], PASTE_TIMEOUT)? {
                [] => break,
                bytes => pasted.extend_from_slice(bytes),
            }
            if pasted.len() > MAX_PASTE {
                // What is left of it would be taken for commands by the user's shell.
                while !self.read(&mut [0; 4096], SEQUENCE_TIMEOUT * 4)?.is_empty() {}
                let limit = MAX_PASTE >> 20;
                return Err(io::Error::other(format!("a paste exceeds the limit of {limit} MiB")));
            }
        }
        Ok(String::from_utf8_lossy(pasted.strip_suffix(PASTE_END).unwrap_or(&pasted)).into())
    }

    fn byte(&self, patience: Duration) -> io::Result<Option<u8>> {
        Ok(self.read(&mut [0], patience)?.first().copied())
    }

    /// Gives nothing if nothing comes in time.
    fn read<'b>(&self, buffer: &'b mut [u8], patience: Duration) -> io::Result<&'b [u8]> {
        if wait::readable(&[self.0], Some(Instant::now() + patience))?.is_none() {
            return Ok(&[]);
        }
        let closed = || io::Error::other("the terminal has closed");
        match stream::read(self.0, buffer) {
            Ok(0) => Err(closed()),
            Err(error) if stream::is_hang_up(&error) => Err(closed()),
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => Ok(&[]),
            count => Ok(&buffer[..count?]),
        }
    }
}
