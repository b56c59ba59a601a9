//! Shows a long text a window at a time. Only the lines in view are ever laid out.

use super::{Heading, Widget};
use crate::error::Result;
use crate::tui::keys::Key;
use crate::tui::protocol::{Answer, Options};
use crate::tui::screen::Frame;
use crate::tui::{Role, text};

/// A line of the text, and a row of that line when it is wrapped.
type Position = (usize, usize);

pub struct Pager {
    heading: Heading,
    content: String,
    /// Where each line starts, and then the end of the text.
    starts: Vec<u32>,
    numbered: bool,
    wraps: bool,
    top: Position,
    /// Cells scrolled out on the left.
    shift: usize,
    /// The rows and cells for text in the last frame.
    page: usize,
    columns: usize,
}

impl Pager {
    pub fn new(options: Options) -> Result<Self> {
        let content = options.text("content")?.to_owned();
        let inner = content.strip_suffix('\n').unwrap_or(&content).as_bytes();
        let after_newlines = memchr::memchr_iter(b'\n', inner).map(|at| at + 1);
        let starts = [0].into_iter().chain(after_newlines).chain([content.len()]);
        Ok(Self {
            heading: Heading::new(options)?,
            starts: starts.map(|at| at as u32).collect(),
            content,
            numbered: options.flag("show_line_num")?,
            wraps: options.flag("soft_wrap")?,
            top: (0, 0),
            shift: 0,
            page: 1,
            columns: 1,
        })
    }

    fn line_count(&self) -> usize {
        self.starts.len() - 1
    }

    fn line(&self, index: usize) -> String {
        let range = self.starts[index] as usize..self.starts[index + 1] as usize;
        text::clean(self.content[range].trim_end_matches('\n'))
    }

    fn rows(&self, index: usize) -> Vec<String> {
        match self.wraps {
            true => text::wrap(&self.line(index), self.columns),
            false => {
                vec![text::slice(&self.line(index), self.shift..self.shift + self.columns + 1)]
            }
        }
    }

    fn row_count(&self, index: usize) -> usize {
        if self.wraps { text::rows(&self.line(index), self.columns).len() } else { 1 }
    }

    fn above(&self, (mut line, mut row): Position, distance: usize) -> Position {
        while row < distance && line > 0 {
            line -= 1;
            row += self.row_count(line);
        }
        (line, row.saturating_sub(distance))
    }

    /// Stops where the last row is at the bottom of the window.
    fn below(&self, (mut line, row): Position, distance: usize) -> Position {
        let mut row = row + distance;
        while line < self.line_count()
            && let Some(rest) = row.checked_sub(self.row_count(line))
        {
            line += 1;
            row = rest;
        }
        (line, row).min(self.above((self.line_count(), 0), self.page))
    }

    fn scroll_right(&mut self) {
        let in_view = (self.top.0..self.line_count()).take(self.page);
        let widest = in_view.map(|index| text::width(&self.line(index))).max().unwrap_or(0);
        self.shift =
            (self.shift + self.columns.div_ceil(2)).min(widest.saturating_sub(self.columns));
    }
}

impl Widget for Pager {
    fn draw(&mut self, frame: &mut Frame) {
        self.heading.draw(frame);
        let palette = frame.palette;
        if !frame.lines.is_empty() && frame.rows > 6 {
            frame.lines.push(palette.paint(Role::Muted, "─".repeat(frame.columns)).to_string());
        }
        let gutter = if self.numbered { self.line_count().to_string().len() + 3 } else { 0 };
        self.page = frame.room(usize::MAX);
        self.columns = frame.columns.saturating_sub(gutter).max(1);
        self.top = self.below(self.top, 0);
        let rows = (self.top.0..self.line_count())
            .flat_map(|line| self.rows(line).into_iter().enumerate().map(move |row| (line, row)));
        let bottom = frame.lines.len() + self.page;
        let mut last = 0;
        for (line, (row, words)) in rows.skip(self.top.1).take(self.page) {
            let number = if row == 0 { format!("{} │ ", line + 1) } else { "│ ".into() };
            frame.lines.push(match self.numbered {
                true => format!("{:>gutter$}{words}", palette.paint(Role::Muted, number)),
                false => words,
            });
            last = line + 1;
        }
        frame.lines.resize(bottom, String::new());
        let position = format!("{}%", last * 100 / self.line_count());
        frame.help(&position, &["q close", "↑↓ scroll", "space/b page", "g/G top/end"]);
    }

    fn press(&mut self, key: Key) -> Result<Option<Answer>> {
        let half = self.page.div_ceil(2);
        match key {
            Key::Enter | Key::Char('q') => return Ok(Some(Answer::Closed)),
            Key::Up | Key::Char('k') => self.top = self.above(self.top, 1),
            Key::Down | Key::Char('j') => self.top = self.below(self.top, 1),
            Key::Char('u') | Key::Ctrl('u') => self.top = self.above(self.top, half),
            Key::Char('d') | Key::Ctrl('d') => self.top = self.below(self.top, half),
            Key::PageUp | Key::Char('b') => self.top = self.above(self.top, self.page),
            Key::PageDown | Key::Char('f' | ' ') => self.top = self.below(self.top, self.page),
            Key::Home | Key::Char('g') => self.top = (0, 0),
            Key::End | Key::Char('G') => self.top = self.below((self.line_count(), 0), 0),
            Key::Left | Key::Char('h') => {
                self.shift = self.shift.saturating_sub(self.columns.div_ceil(2))
            }
            Key::Right | Key::Char('l') => self.scroll_right(),
            _ => {}
        }
        Ok(None)
    }

    fn dismissed(&self) -> Answer {
        Answer::Closed
    }

    fn fills_window(&self) -> bool {
        true
    }
}
