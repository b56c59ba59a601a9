//! The user's terminal: its size, and raw mode that is undone however ivk ends.
//!
//! The terminal is raw only while a `RawGuard` lives, so return an exit status to the caller:
//! `process::exit` would skip the guard's `Drop`. A panic that aborts skips it too, which is why
//! what each guard must undo is kept where a panic hook can find it.

use super::handle::{AsHandle, Handle, HandleRef};
use super::lock;
use super::os::modes::{self, Modes};
pub use super::os::modes::{
    Foreground, echoes, is_background, is_terminal, open, wait_for_foreground,
};
use super::relay::Sink;
use std::io::{self, Write};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Mutex, Once};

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
    pub fn of(terminal: impl AsHandle) -> Self {
        let told = modes::size(terminal.as_handle());
        told.map_or(Self::new(0, 0), |told| Self {
            pixels: told.pixels,
            ..Self::new(told.rows, told.columns)
        })
    }
}

/// Keeps a terminal raw: no echo, no line editing, no signals from keys, no `\r` added to `\n`.
///
/// Guards nest: each puts back the modes that it found.
pub struct RawGuard {
    /// Names this guard's entry in `TO_UNDO`, which owns the handle.
    key: u64,
}

struct Undo {
    key: u64,
    terminal: Handle,
    modes: Modes,
    sequence: Vec<u8>,
}

static NEXT_KEY: AtomicU64 = AtomicU64::new(0);
static TO_UNDO: Mutex<Vec<Undo>> = Mutex::new(Vec::new());

pub(super) fn hold_lock() -> impl Sized {
    lock(&TO_UNDO)
}

impl RawGuard {
    /// Keys that were typed ahead are kept.
    pub fn enter(terminal: impl AsHandle) -> io::Result<Self> {
        Self::with_modes(terminal, &Modes::make_raw)
    }

    /// Less than raw: only hides what is typed, or gives it a key at a time.
    pub fn for_reading(terminal: impl AsHandle, silent: bool, by_key: bool) -> io::Result<Self> {
        Self::with_modes(terminal, &|modes| modes.set_for_reading(silent, by_key))
    }

    fn with_modes(terminal: impl AsHandle, change: &dyn Fn(&mut Modes)) -> io::Result<Self> {
        if cfg!(panic = "abort") {
            undo_before_aborting();
        }
        let modes = Modes::of(terminal.as_handle())?;
        let mut raw = modes.clone();
        change(&mut raw);
        let own = terminal.as_handle().try_clone_to_owned()?;
        let guard = Self { key: NEXT_KEY.fetch_add(1, Ordering::Relaxed) };
        lock(&TO_UNDO).push(Undo { key: guard.key, terminal: own, modes, sequence: Vec::new() });
        raw.apply(terminal.as_handle())?;
        Ok(guard)
    }

    /// Sets what is written as the terminal is restored, such as the sequence to show the cursor.
    pub fn write_on_restore(&self, sequence: &[u8]) {
        if let Some(undo) = lock(&TO_UNDO).iter_mut().find(|undo| self.owns(undo)) {
            sequence.clone_into(&mut undo.sequence);
        }
    }

    fn owns(&self, undo: &Undo) -> bool {
        undo.key == self.key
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
        let _ = self.modes.apply(self.terminal.as_handle());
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

/// The width that a terminal gives for itself, which is zero if it does not know.
pub fn columns(terminal: HandleRef<'_>) -> Option<u16> {
    modes::size(terminal).map(|size| size.columns)
}
