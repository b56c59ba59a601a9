//! Rows and columns in a grid that fits the window.

use crate::compact_sort::CompactSort;
use std::io::{self, Write};

use super::{Border, Level, Printable, check_extent};
use crate::error::{Error, Result};
use crate::tui::protocol::Options;
use crate::tui::{Palette, Role, text};

/// The most rows times columns.
const MAX_CELLS: usize = 2_000_000;

/// A row may have fewer cells than there are columns.
pub struct Table {
    pub header: Vec<String>,
    pub rows: Vec<Vec<String>>,
    widths: Vec<usize>,
    border: Border,
}

pub(super) fn check_size(rows: usize, columns: usize) -> Result<()> {
    if rows.saturating_mul(columns) > MAX_CELLS {
        return Err(Error::new(format!("the table exceeds the limit of {MAX_CELLS} cells")));
    }
    Ok(())
}

impl Table {
    /// A column with no width in `fixed`, or zero, is as wide as its widest line.
    pub fn new(header: Vec<String>, rows: Vec<Vec<String>>, fixed: &[usize]) -> Result<Self> {
        let columns = rows.iter().map(Vec::len).fold(header.len(), usize::max);
        check_size(rows.len() + 1, columns)?;
        let mut widths = vec![1; columns];
        for row in rows.iter().chain([&header]) {
            for (width, cell) in widths.iter_mut().zip(row) {
                *width = text::clean(cell).split('\n').map(text::width).fold(*width, usize::max);
            }
        }
        for (width, &cells) in widths.iter_mut().zip(fixed).filter(|(_, cells)| **cells > 0) {
            *width = check_extent("the column width", cells)?;
        }
        Ok(Self { header, rows, widths, border: Border::ROUNDED })
    }

    pub fn from_options(options: Options) -> Result<Self> {
        let table =
            Self::new(options.texts("columns")?, options.rows("rows")?, &options.sizes("widths")?)?;
        if table.widths.is_empty() {
            return Err(Error::new("no data to display"));
        }
        Ok(Self {
            border: Border::named(options.text("border")?)?.unwrap_or(table.border),
            ..table
        })
    }

    /// The columns' widths, with the widest cut down until all fit beside `each` cells of
    /// decoration for each column and `once` for the row.
    pub fn widths_within(&self, columns: usize, each: usize, once: usize) -> Vec<usize> {
        const NARROWEST: usize = 3;
        let room = columns.saturating_sub(each * self.widths.len() + once);
        let mut sorted = self.widths.clone();
        sorted.compact_sort();
        let mut left = room;
        let mut cap = usize::MAX;
        for (index, width) in sorted.iter().enumerate() {
            let share = left / (sorted.len() - index);
            if *width > share {
                cap = share.max(NARROWEST);
                break;
            }
            left -= width;
        }
        self.widths.iter().map(|&width| width.min(cap)).collect()
    }
}

impl Printable for Table {
    /// A cell that is too wide wraps, so nothing is lost.
    fn print(&self, out: &mut dyn Write, columns: usize, palette: Palette) -> io::Result<()> {
        let widths = self.widths_within(columns, 3, 1);
        let rule = |level| {
            palette
                .paint(Role::Muted, self.border.rule(level, widths.iter().map(|width| width + 2)))
        };
        let bar = palette.paint(Role::Muted, self.border.vertical).to_string();
        let print_row = |out: &mut dyn Write, row: &[String], palette: Palette| {
            let cells =
                row.iter().zip(&widths).map(|(cell, &width)| text::wrap(&text::clean(cell), width));
            let cells: Vec<_> = cells.collect();
            for line in 0..cells.iter().map(Vec::len).fold(1, usize::max) {
                for (column, &width) in widths.iter().enumerate() {
                    let words = cells.get(column).and_then(|cell| cell.get(line));
                    let words = text::fit(words.map_or("", String::as_str), width);
                    write!(out, "{bar} {} ", palette.paint(Role::Heading, words))?;
                }
                writeln!(out, "{bar}")?;
            }
            io::Result::Ok(())
        };
        writeln!(out, "{}", rule(Level::Top))?;
        if !self.header.is_empty() {
            print_row(out, &self.header, palette)?;
            writeln!(out, "{}", rule(Level::Inner))?;
        }
        for row in &self.rows {
            print_row(out, row, Palette::PLAIN)?;
        }
        writeln!(out, "{}", rule(Level::Bottom))
    }
}
