//! Rows of a name and what is said of it, aligned, and on a terminal wrapped to its width.

use crate::sys::terminal;
use crate::tui::text;
use std::fmt::Write;
use std::io::{self, IsTerminal};

const GAP: usize = 2;
/// A longer name does not push every description aside.
const WIDEST_NAME: usize = 40;

pub struct Columns {
    /// Where descriptions begin.
    start: usize,
    /// `None` for a pipe or a file, where a row stays one line.
    width: Option<usize>,
}

impl Columns {
    /// For stdout, and names of these widths, their indentation included.
    pub fn new(names: impl IntoIterator<Item = usize>) -> Self {
        let width = stdout_width();
        let limit = width.map_or(WIDEST_NAME, |width| WIDEST_NAME.min(width * 2 / 5));
        let widest = names.into_iter().filter(|&name| name <= limit).max().unwrap_or(4);
        Self { start: widest + GAP, width }
    }

    pub fn write(&self, out: &mut String, name: &str, description: &str) {
        *out += name;
        let mut used = text::width(name);
        match self.width {
            _ if description.is_empty() => {}
            None => {
                _ = write!(out, "{:1$}{description}", "", self.start.saturating_sub(used).max(GAP))
            }
            Some(width) => {
                for row in text::wrap(description, width.saturating_sub(self.start).max(10)) {
                    if used + GAP > self.start {
                        out.push('\n');
                        used = 0;
                    }
                    let _ = write!(out, "{:1$}{row}", "", self.start - used);
                    used = self.start;
                }
            }
        }
        out.push('\n');
    }
}

/// Running text, broken at blanks where stdout is a terminal.
pub fn paragraph(words: &str) -> String {
    stdout_width().map_or_else(|| words.into(), |width| text::wrap(words, width).join("\n"))
}

fn stdout_width() -> Option<usize> {
    io::stdout().is_terminal().then(|| terminal::Size::of(io::stdout()).columns.into())
}
