//! One animated line on the terminal, while something else does the work.
//!
//! It leaves the terminal's modes alone. Keys typed ahead are kept, Ctrl-C reaches the command as
//! usual, and spinners that run side by side cannot restore each other's modes.

use crate::sys::handle::AsHandle;
use std::fs::File;
use std::io::{self, Write};
use std::time::{Duration, Instant};

use super::local::own_terminal;
use super::render::not_one_of;
use super::screen::fresh_line;
use super::{ColorScheme, Palette, Role, text};
use crate::error::Result;
use crate::sys::terminal::Size;

pub const SPINNER_NAMES: &[&str] = &[
    "line",
    "dot",
    "minidot",
    "jump",
    "pulse",
    "points",
    "globe",
    "moon",
    "monkey",
    "meter",
    "hamburger",
    "ellipsis",
];

/// For each name, its pictures with commas between them, and the milliseconds that each is shown.
const ANIMATIONS: [(&str, u64); SPINNER_NAMES.len()] = [
    ("|,/,-,\\", 100),
    ("⣾,⣽,⣻,⢿,⡿,⣟,⣯,⣷", 100),
    ("⠋,⠙,⠹,⠸,⠼,⠴,⠦,⠧,⠇,⠏", 80),
    ("⢄,⢂,⢁,⡁,⡈,⡐,⡠", 100),
    ("█,▓,▒,░", 120),
    ("∙∙∙,●∙∙,∙●∙,∙∙●", 140),
    ("🌍,🌎,🌏", 250),
    ("🌑,🌒,🌓,🌔,🌕,🌖,🌗,🌘", 120),
    ("🙈,🙉,🙊", 330),
    ("▱▱▱,▰▱▱,▰▰▱,▰▰▰,▰▰▱,▰▱▱", 140),
    ("☱,☲,☴,☲", 330),
    ("   ,.  ,.. ,...", 330),
];

/// Dropping it erases the line.
pub struct Spinner {
    terminal: File,
    palette: Palette,
    title: String,
    pictures: std::iter::Cycle<std::str::Split<'static, char>>,
    period: Duration,
    due: Instant,
}

impl Spinner {
    /// `None` where nobody would see it: without a terminal, or in the background of one.
    pub fn start(name: &str, title: &str, scheme: ColorScheme) -> Result<Option<Self>> {
        let Some(index) = SPINNER_NAMES.iter().position(|known| *known == name) else {
            return Err(not_one_of("spinner type", name, SPINNER_NAMES));
        };
        let in_front = |terminal: &File| !crate::sys::terminal::is_background(terminal);
        let Some(mut terminal) = own_terminal().filter(in_front) else { return Ok(None) };
        let _ = terminal.write_all(fresh_line(Size::of(&terminal).columns.into()).as_bytes());
        let (pictures, milliseconds) = ANIMATIONS[index];
        Ok(Some(Self {
            palette: Palette::of(terminal.as_handle(), scheme),
            terminal,
            title: text::clean(title).replace('\n', " "),
            pictures: pictures.split(',').cycle(),
            period: Duration::from_millis(milliseconds),
            due: Instant::now(),
        }))
    }

    /// Draws the next picture if it is due, and tells when to call again.
    pub fn advance(&mut self) -> io::Result<Instant> {
        if self.due <= Instant::now() {
            let picture =
                self.palette.paint(Role::Accent, self.pictures.next().unwrap_or_default());
            let columns = usize::from(Size::of(&self.terminal).columns) - 1;
            let line = text::truncate(&format!("{picture} {}", self.title), columns);
            self.terminal.write_all(format!("\x1b[?25l\r{line}\x1b[K\r").as_bytes())?;
            self.due = Instant::now() + self.period;
        }
        Ok(self.due)
    }
}

impl Drop for Spinner {
    fn drop(&mut self) {
        let _ = self.terminal.write_all(b"\r\x1b[K\x1b[?25h");
    }
}
