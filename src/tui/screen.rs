//! Puts frames on a raw terminal, below what is already there, and takes them away again.
//!
//! Between frames the real cursor rests, hidden, on the frame's first cell. A terminal that
//! re-wraps its lines on a resize keeps the cursor with that cell, so the frame can always be
//! erased from there without knowing how many rows it has come to cover.

use crate::sys::handle::HandleRef;
use std::fmt::Write as _;
use std::io::{self, Write};

use super::{Palette, Role, text};
use crate::sys::relay::Sink;
use crate::sys::terminal::Size;

/// Hides the cursor, marks pastes, and stops wrapping, in case the terminal finds a line wider.
const ENTER: &str = "\x1b[?25l\x1b[?2004h\x1b[?7l";
pub const LEAVE: &str = "\x1b[?7h\x1b[?2004l\x1b[?25h";
/// Clears downwards from the second cell: from a window's first, tmux would save it as history.
const ERASE: &str = "\r\x1b[K\x1b[C\x1b[J\r";
const ENTER_ALTERNATE: &str = "\x1b[?1049h\x1b[H";
const LEAVE_ALTERNATE: &str = "\x1b[?1049l";

/// The lines that a widget wants shown. What does not fit the window is cut.
pub struct Frame {
    pub columns: usize,
    pub rows: usize,
    pub palette: Palette,
    pub lines: Vec<String>,
}

impl Frame {
    /// Rows for a body of `wanted` rows, leaving space for the help where the window has any.
    pub fn room(&self, wanted: usize) -> usize {
        let left = self.rows.saturating_sub(self.lines.len());
        wanted.min(if left > 4 { left - 2 } else { left }).max(1)
    }

    /// Ends the frame with a status and as many of the `key action` hints as fit.
    pub fn help(&mut self, status: &str, hints: &[&str]) {
        let mut line = status.to_owned();
        for hint in hints {
            let longer =
                if line.is_empty() { hint.to_string() } else { format!("{line} • {hint}") };
            if text::width(&longer) <= self.columns {
                line = longer;
            }
        }
        self.lines.extend([String::new(), self.palette.paint(Role::Muted, line).to_string()]);
    }
}

pub struct Screen<'a> {
    terminal: HandleRef<'a>,
    alternate: bool,
    /// The window at the last frame, if there was one.
    size: Option<Size>,
    shown: Vec<String>,
}

impl<'a> Screen<'a> {
    /// With `alternate`, frames take the whole window, and what was there comes back afterwards.
    pub fn new(terminal: HandleRef<'a>, alternate: bool) -> Self {
        Self { terminal, alternate, size: None, shown: Vec::new() }
    }

    pub fn show(&mut self, palette: Palette, draw: impl FnOnce(&mut Frame)) -> io::Result<()> {
        let size = Size::of(self.terminal);
        let columns = size.columns.into();
        let rows = size.rows.into();
        let mut frame = Frame { columns, rows, palette, lines: Vec::new() };
        draw(&mut frame);
        let lines = frame.lines.iter().take(rows).map(|line| text::truncate(line, columns));
        let mut out = match self.size.replace(size) {
            None if self.alternate => [ENTER_ALTERNATE, ENTER].concat(),
            None => fresh_line(columns) + ENTER,
            Some(before) if before != size => {
                self.shown.clear();
                [if self.alternate { "\x1b[H" } else { "" }, ERASE].concat()
            }
            Some(_) => String::new(),
        };
        self.replace_lines(lines.collect(), &mut out);
        Sink::new(&self.terminal).write_all(out.as_bytes())
    }

    /// Rewrites the lines that differ, and returns to the first cell.
    fn replace_lines(&mut self, lines: Vec<String>, out: &mut String) {
        let mut row = 0;
        for changed in 0..lines.len().max(self.shown.len()) {
            if lines.get(changed) != self.shown.get(changed) {
                // A newline scrolls at the bottom of the window, where a cursor movement would not.
                out.extend((row..changed).map(|_| "\n"));
                out.extend(["\x1b[K", lines.get(changed).map_or("", String::as_str), "\r"]);
                row = changed;
            }
        }
        if row > 0 {
            let _ = write!(out, "\x1b[{row}A");
        }
        self.shown = lines;
    }
}

impl Drop for Screen<'_> {
    fn drop(&mut self) {
        if self.size.is_some() {
            let erase = if self.alternate { LEAVE_ALTERNATE } else { ERASE };
            // A terminal that refuses this has hung up.
            let _ = Sink::new(&self.terminal).write_all([erase, LEAVE].concat().as_bytes());
        }
    }
}

/// Writes lines to a raw terminal, which does not add the carriage returns itself.
pub struct RawLines<W>(pub W);

impl<W: Write> Write for RawLines<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match memchr::memchr(b'\n', bytes) {
            Some(0) => self.0.write_all(b"\r\n").map(|()| 1),
            newline => self.0.write(&bytes[..newline.unwrap_or(bytes.len())]),
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

/// Moves to the start of an empty line: a row of blanks wraps only if it starts after some text.
pub fn fresh_line(columns: usize) -> String {
    " ".repeat(columns) + "\r\x1b[K"
}
