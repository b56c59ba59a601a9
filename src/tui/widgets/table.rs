//! Picks a row of a table.

use super::Widget;
use super::list::{Viewport, pointer};
use crate::error::Result;
use crate::tui::keys::Key;
use crate::tui::protocol::{Answer, Options};
use crate::tui::render::Table;
use crate::tui::screen::Frame;
use crate::tui::{Role, text};

const GAP: &str = "  ";

pub struct RowPicker {
    table: Table,
    view: Viewport,
}

impl RowPicker {
    pub fn new(options: Options) -> Result<Self> {
        Ok(Self { view: Viewport::for_list(options)?, table: Table::from_options(options)? })
    }
}

impl Widget for RowPicker {
    fn draw(&mut self, frame: &mut Frame) {
        let palette = frame.palette;
        let widths = self.table.widths_within(frame.columns, GAP.len(), 0);
        let line = |row: &[String]| {
            let cell =
                |index| row.get(index).map_or(String::new(), |cell: &String| text::label(cell));
            let cells =
                widths.iter().enumerate().map(|(index, &width)| text::fit(&cell(index), width));
            cells.collect::<Vec<_>>().join(GAP)
        };
        if !self.table.header.is_empty() && frame.rows > 2 {
            let header = line(&self.table.header);
            let rule = palette.paint(Role::Muted, "─".repeat(text::width(&header)));
            frame.lines.extend([
                format!("  {}", palette.paint(Role::Heading, header)),
                format!("  {rule}"),
            ]);
        }
        for index in self.view.visible(self.table.rows.len(), frame) {
            let has_cursor = index == self.view.cursor;
            let row = line(&self.table.rows[index]);
            let row = if has_cursor { palette.paint(Role::Accent, row).to_string() } else { row };
            frame.lines.push(pointer(has_cursor, palette) + &row);
        }
        let position = self.view.position(self.table.rows.len());
        frame.help(&position, &["↑↓ move", "enter pick", "esc cancel"]);
    }

    fn press(&mut self, key: Key) -> Result<Option<Answer>> {
        match key {
            Key::Enter => {
                let row = self.table.rows.get(self.view.cursor);
                return Ok(Some(Answer::Row(row.map(|row| (self.view.cursor, row.clone())))));
            }
            Key::Char('q') => return Ok(Some(Answer::Cancelled)),
            key => self.view.press(&key, self.table.rows.len()),
        }
        Ok(None)
    }
}
