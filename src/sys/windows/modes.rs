//! The console: its modes and size, and UTF-8 to and from it.
//!
//! A process has one console, with one handle for keys and another for the screen. Here a handle
//! to either stands for both, as a terminal does.

use super::errno::checked;
use super::handle::{AsHandle, HandleRef};
use crate::sys::lock;
use crate::sys::terminal::Size;
use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, Read};
use std::ptr::null;
use std::sync::{Mutex, OnceLock};
use windows_sys::Win32::Foundation::HANDLE;
use windows_sys::Win32::System::Console::*;

const CONTROL_Z: u16 = 0x1a;

struct Console {
    keys: File,
    screen: File,
}

/// What has been typed and not yet read.
static TYPED: Mutex<VecDeque<u8>> = Mutex::new(VecDeque::new());
/// The start of a character whose rest has not been written yet.
static UNFINISHED: Mutex<Vec<u8>> = Mutex::new(Vec::new());

fn console() -> io::Result<&'static Console> {
    static CONSOLE: OnceLock<Option<Console>> = OnceLock::new();
    let open = |name| File::options().read(true).write(true).open(name).ok();
    let console =
        CONSOLE.get_or_init(|| Some(Console { keys: open("CONIN$")?, screen: open("CONOUT$")? }));
    console.as_ref().ok_or_else(|| io::Error::new(io::ErrorKind::NotFound, "there is no console"))
}

fn keys() -> io::Result<HANDLE> {
    Ok(console()?.keys.as_handle().raw())
}

fn screen() -> io::Result<HANDLE> {
    Ok(console()?.screen.as_handle().raw())
}

fn mode_of(handle: HANDLE) -> io::Result<u32> {
    let mut mode = 0;
    // SAFETY: the call writes one integer.
    checked(unsafe { GetConsoleMode(handle, &mut mode) }).map(|()| mode)
}

fn set_mode(handle: HANDLE, mode: u32) -> io::Result<()> {
    // SAFETY: takes no pointer.
    checked(unsafe { SetConsoleMode(handle, mode) })
}

/// Opens the console, whatever the standard streams are. Fails if there is none.
pub fn open() -> io::Result<File> {
    console()?.screen.try_clone()
}

pub fn is_terminal(handle: HandleRef<'_>) -> bool {
    mode_of(handle.raw()).is_ok()
}

/// Has the console act on escape sequences, as a terminal does.
pub fn enable_sequences(handle: HandleRef<'_>) {
    if let Ok(mode) = mode_of(handle.raw()) {
        let _ = set_mode(handle.raw(), mode | ENABLE_VIRTUAL_TERMINAL_PROCESSING);
    }
}

pub fn size(terminal: HandleRef<'_>) -> Option<Size> {
    mode_of(terminal.raw()).ok()?;
    let mut info = CONSOLE_SCREEN_BUFFER_INFO::default();
    // SAFETY: the call writes one record.
    checked(unsafe { GetConsoleScreenBufferInfo(screen().ok()?, &mut info) }).ok()?;
    let window = info.srWindow;
    let rows = (window.Bottom - window.Top + 1) as u16;
    Some(Size { rows, columns: (window.Right - window.Left + 1) as u16, pixels: (0, 0) })
}

/// A console has no background.
pub fn is_background(_: impl AsHandle) -> bool {
    false
}

/// Whether what is typed shows.
pub fn echoes(_: impl AsHandle) -> bool {
    keys().and_then(mode_of).is_ok_and(|mode| mode & ENABLE_ECHO_INPUT != 0)
}

pub fn wait_for_foreground(_: HandleRef<'_>) {}

/// All processes of a console may read it, so none is put in front.
pub enum Foreground {}

impl Foreground {
    pub fn give_to(_: i32) -> Option<Self> {
        None
    }
}

/// Whether a key is waiting. Where the console edits lines, a read then waits for the whole line.
pub(super) fn has_input() -> bool {
    let Ok(keys) = keys() else { return true };
    while lock(&TYPED).is_empty() {
        let mut record = INPUT_RECORD::default();
        let mut count = 0;
        // SAFETY: each call writes at most one record, whose type says which part of it is valid.
        unsafe {
            if PeekConsoleInputW(keys, &mut record, 1, &mut count) == 0 {
                return true;
            }
            if count == 0 {
                return false;
            }
            let key = record.Event.KeyEvent;
            if u32::from(record.EventType) == KEY_EVENT
                && key.bKeyDown != 0
                && key.uChar.UnicodeChar != 0
            {
                return true;
            }
            ReadConsoleInputW(keys, &mut record, 1, &mut count);
        }
        if u32::from(record.EventType) == WINDOW_BUFFER_SIZE_EVENT {
            super::signal::raise(crate::sys::signal::Signal::WINCH);
        }
    }
    true
}

pub(super) fn read(buffer: &mut [u8]) -> io::Result<usize> {
    if lock(&TYPED).is_empty() {
        let mut units = [0u16; 1024];
        let mut count = 0;
        // SAFETY: the call writes at most that many units, and one integer.
        checked(unsafe {
            ReadConsoleW(keys()?, units.as_mut_ptr().cast(), 1024, &mut count, null())
        })?;
        let mut text = String::from_utf16_lossy(&units[..count as usize]);
        if mode_of(keys()?)? & ENABLE_LINE_INPUT != 0 {
            text = if units[0] == CONTROL_Z { String::new() } else { text.replace("\r\n", "\n") };
        }
        lock(&TYPED).extend(text.bytes());
    }
    lock(&TYPED).read(buffer)
}

pub(super) fn write(data: &[u8]) -> io::Result<usize> {
    let mut unfinished = lock(&UNFINISHED);
    unfinished.extend_from_slice(data);
    let tail = unfinished.utf8_chunks().last().map_or(&[][..], |chunk| chunk.invalid());
    let is_cut = str::from_utf8(tail).is_err_and(|error| error.error_len().is_none());
    let whole = unfinished.len() - if is_cut { tail.len() } else { 0 };
    let units: Vec<u16> = String::from_utf8_lossy(&unfinished[..whole]).encode_utf16().collect();
    unfinished.drain(..whole);
    let mut rest = &units[..];
    while !rest.is_empty() {
        let mut count = 0;
        // SAFETY: the call reads that many units, and writes one integer.
        checked(unsafe {
            WriteConsoleW(screen()?, rest.as_ptr(), rest.len() as u32, &mut count, null())
        })?;
        rest = &rest[count as usize..];
    }
    Ok(data.len())
}

#[derive(Clone)]
pub struct Modes {
    keys: u32,
    screen: u32,
}

impl Modes {
    pub fn of(terminal: HandleRef<'_>) -> io::Result<Self> {
        mode_of(terminal.raw())?;
        Ok(Self { keys: mode_of(keys()?)?, screen: mode_of(screen()?)? })
    }

    pub fn apply(&self, _: HandleRef<'_>) -> io::Result<()> {
        set_mode(keys()?, self.keys)?;
        set_mode(screen()?, self.screen)
    }

    pub fn make_raw(&mut self) {
        self.keys &= !(ENABLE_ECHO_INPUT | ENABLE_LINE_INPUT | ENABLE_PROCESSED_INPUT);
        self.keys |= ENABLE_VIRTUAL_TERMINAL_INPUT | ENABLE_WINDOW_INPUT;
        self.screen |= ENABLE_VIRTUAL_TERMINAL_PROCESSING | DISABLE_NEWLINE_AUTO_RETURN;
    }

    /// Hides what is typed, or gives it a key at a time, which the console never shows.
    pub fn set_for_reading(&mut self, silent: bool, by_key: bool) {
        if silent || by_key {
            self.keys &= !ENABLE_ECHO_INPUT;
        }
        if by_key {
            self.keys &= !ENABLE_LINE_INPUT;
        }
    }
}
