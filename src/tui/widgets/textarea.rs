//! Asks for a text of several lines.

use std::ops::Range;

use super::editor::Editor;
use super::list::Viewport;
use super::{Heading, Widget};
use crate::error::Result;
use crate::tui::keys::Key;
use crate::tui::protocol::{Answer, Options};
use crate::tui::screen::Frame;
use crate::tui::{Role, text};

pub struct TextArea {
    heading: Heading,
    editor: Editor,
    view: Viewport,
    width: usize,
    numbered: bool,
    /// Cells for text in the last frame, which is what Up and Down move through.
    columns: usize,
}

/// A row on the screen. The first row of each line has its number.
struct Row {
    range: Range<usize>,
    number: Option<usize>,
}

impl TextArea {
    pub fn new(options: Options) -> Result<Self> {
        Ok(Self {
            heading: Heading::new(options)?,
            editor: Editor::new(options, true)?,
            view: Viewport::new(options.size_or("height", 6)?),
            width: options.size_or("width", usize::MAX)?,
            numbered: options.flag("show_line_numbers")?,
            columns: usize::MAX,
        })
    }

    /// The rows, and the index of the one that holds the cursor.
    fn layout(&self) -> (Vec<Row>, usize) {
        let mut rows = Vec::new();
        let mut start = 0;
        for (line, number) in self.editor.text.split('\n').zip(1..) {
            rows.extend(text::rows(line, self.columns).into_iter().map(|row| Row {
                range: start + row.start..start + row.end,
                number: (row.start == 0).then_some(number),
            }));
            start += line.len() + 1;
        }
        let current = rows.partition_point(|row| row.range.start <= self.editor.cursor) - 1;
        (rows, current)
    }

    fn move_by_rows(&mut self, distance: isize) {
        let (rows, current) = self.layout();
        let column = text::width(&self.editor.text[rows[current].range.start..self.editor.cursor]);
        let target = current.saturating_add_signed(distance).min(rows.len() - 1);
        let range = rows[target].range.clone();
        // The end of a wrapped row is the start of the next one.
        let wraps = rows.get(target + 1).is_some_and(|next| next.number.is_none());
        let mut reached = 0;
        let stop = text::pieces(&self.editor.text[range.clone()]).find(|piece| {
            reached += piece.width;
            reached > column || (wraps && piece.start + piece.text.len() == range.len())
        });
        self.editor.cursor = stop.map_or(range.end, |piece| range.start + piece.start);
    }
}

impl Widget for TextArea {
    fn draw(&mut self, frame: &mut Frame) {
        self.heading.draw(frame);
        let digits = self.editor.text.split('\n').count().to_string().len().max(2);
        let gutter = if self.numbered { digits + 1 } else { 0 };
        // Two cells for the bar, and one for the cursor after a full row.
        self.columns = self.width.min(frame.columns.saturating_sub(gutter + 3)).max(1);
        let (rows, current) = self.layout();
        self.view.cursor = current;
        let palette = frame.palette;
        let top = self.view.visible(rows.len(), frame).start;
        for index in top..top + self.view.page {
            let row = rows.get(index);
            let number = row.and_then(|row| row.number).filter(|_| self.numbered);
            let number = number.map(|number| format!("{number} ")).unwrap_or_default();
            let words =
                row.map(|row| self.editor.row(row.range.clone(), index == current, palette));
            frame.lines.push(format!(
                "{}{:>gutter$}{}",
                palette.paint(Role::Accent, "┃ "),
                palette.paint(Role::Muted, number),
                words.unwrap_or_default()
            ));
        }
        frame.help("", &["ctrl+d submit", "enter new line", "esc cancel"]);
    }

    fn press(&mut self, key: Key) -> Result<Option<Answer>> {
        match key {
            Key::Ctrl('d') => return Ok(Some(Answer::Text(self.editor.text.clone()))),
            Key::Enter => self.editor.press(Key::Char('\n')),
            Key::Tab => self.editor.press(Key::Char('\t')),
            Key::Up | Key::Ctrl('p') => self.move_by_rows(-1),
            Key::Down | Key::Ctrl('n') => self.move_by_rows(1),
            Key::PageUp => self.move_by_rows(-self.view.page.cast_signed()),
            Key::PageDown => self.move_by_rows(self.view.page.cast_signed()),
            key => self.editor.press(key),
        }
        Ok(None)
    }
}
