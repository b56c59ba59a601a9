//! Narrows a list as the user types, while the list may still be arriving.

use crate::sys::handle::{AsHandle, HandleRef};
use std::time::{Duration, Instant};

use super::input::Field;
use super::list::{Ticks, Viewport, pointer};
use super::matcher::{Items, Matches};
use super::{Heading, Widget};
use crate::error::Result;
use crate::sys::wait;
use crate::tui::keys::Key;
use crate::tui::protocol::{Answer, Options};
use crate::tui::screen::Frame;
use crate::tui::style::{Attribute, Style};
use crate::tui::{Palette, Role, text};

/// How long a query that was typed ahead, with its Enter, waits for the rest of the list.
const CATCH_UP: Duration = Duration::from_secs(1);

pub struct Filter {
    heading: Heading,
    field: Field,
    items: Items,
    matches: Matches,
    view: Viewport,
    ticks: Option<Ticks>,
    width: usize,
}

impl Filter {
    /// Waits for the first item: the program that makes the list may be a prompt itself, and needs
    /// the terminal until then.
    pub fn new(options: Options, mut items: Items) -> Result<Self> {
        items.load_first()?;
        let fuzzy = !options.has("fuzzy") || options.flag("fuzzy")?;
        Ok(Self {
            heading: Heading::new(options)?,
            field: Field::new(options)?,
            items,
            matches: Matches::new(fuzzy, options.flag("reverse")?),
            view: Viewport::for_list(options)?,
            ticks: Ticks::new(options)?,
            width: options.size_or("width", usize::MAX)?,
        })
    }

    fn query_is_new(&self) -> bool {
        self.field.editor.text != self.matches.query()
    }

    /// Matches only when the result is needed, so that a burst of keys costs one pass.
    fn settle(&mut self) {
        let moved = self.view.cursor > 0 && !self.query_is_new();
        let followed = self.matches.get(self.view.cursor).filter(|_| moved);
        self.matches.update(&self.field.editor.text, &self.items);
        let place = followed.and_then(|item| self.matches.iter().position(|other| other == item));
        self.view.cursor = place.unwrap_or(0);
    }

    /// The ticked items, else the one under the cursor: the one that the user saw, if they saw any.
    fn submit(&mut self) -> Result<Option<Answer>> {
        if self.query_is_new() || self.matches.len() == 0 {
            let deadline = Instant::now() + CATCH_UP;
            while let Some(source) = self.source()
                && Instant::now() < deadline
                && let Ok(Some(_)) = wait::readable(&[source], Some(deadline))
            {
                self.load()?;
            }
            self.settle();
        }
        let mut picked: Vec<_> = self.ticks.iter().flat_map(|ticks| ticks.ticked.clone()).collect();
        if picked.is_empty() {
            picked.extend(self.matches.get(self.view.cursor));
        }
        let picked: Vec<_> = picked.iter().map(|&item| self.items.get(item).to_vec()).collect();
        Ok((!picked.is_empty()).then_some(Answer::Selected(picked)))
    }

    fn row(&self, item: usize, has_cursor: bool, columns: usize, palette: Palette) -> String {
        let mut line = pointer(has_cursor, palette);
        line.extend(self.ticks.iter().map(|ticks| ticks.mark(item, palette)));
        let label = text::label(&String::from_utf8_lossy(self.items.get(item)));
        let parts = self.matches.highlights(&label);
        let usual = if has_cursor { palette.style(Role::Accent) } else { Style::PLAIN };
        let marked = palette.style(Role::Accent).with(Attribute::Underline);
        let style_at =
            |at| if parts.iter().any(|part| part.contains(&at)) { marked } else { usual };
        let shown: Vec<_> = text::pieces(&label).take(columns).collect();
        for run in shown.chunk_by(|a, b| style_at(a.start) == style_at(b.start)) {
            let words: String = run.iter().map(|piece| piece.text).collect();
            line += &style_at(run[0].start).paint(words).to_string();
        }
        text::truncate(&line, columns)
    }
}

impl Widget for Filter {
    fn draw(&mut self, frame: &mut Frame) {
        self.settle();
        self.heading.draw(frame);
        self.field.draw(frame);
        let columns = self.width.min(frame.columns);
        let first_row = frame.lines.len();
        for place in self.view.visible(self.matches.len(), frame) {
            let row = |item| self.row(item, place == self.view.cursor, columns, frame.palette);
            let row = self.matches.get(place).map(row);
            frame.lines.extend(row);
        }
        if self.matches.len() == 0 {
            frame.lines.push(frame.palette.paint(Role::Muted, "  No matches").to_string());
        }
        // The help stays where it is while the list narrows.
        frame.lines.resize(first_row + self.view.page.min(self.items.len()), String::new());
        let loading = if self.source().is_some() { "…" } else { "" };
        let count = format!("{}/{}{loading}", self.matches.len(), self.items.len());
        match &self.ticks {
            None => frame.help(&count, &["↑↓ move", "enter submit", "esc cancel"]),
            Some(ticks) => {
                frame.help(&count, &["tab tick", "enter submit", &ticks.summary(), "esc cancel"]);
            }
        }
    }

    fn press(&mut self, key: Key) -> Result<Option<Answer>> {
        let moves =
            matches!(key, Key::Up | Key::Down | Key::PageUp | Key::PageDown | Key::Ctrl('p' | 'n'));
        let ticks =
            self.ticks.is_some() && matches!(key, Key::Tab | Key::Char(' ') | Key::Ctrl('a'));
        if (moves || ticks) && self.query_is_new() {
            self.settle();
        }
        match (key, self.ticks.as_mut().filter(|_| ticks)) {
            (Key::Enter, _) => return self.submit(),
            (Key::Ctrl('a'), Some(ticks)) => ticks.toggle_all(self.matches.iter()),
            (_, Some(ticks)) => {
                self.matches.get(self.view.cursor).into_iter().for_each(|item| ticks.toggle(item))
            }
            (key, _) if moves => self.view.press(&key, self.matches.len()),
            // In invowk a search starts with a slash, and fingers remember.
            (Key::Char('/'), _)
                if self.field.editor.text.is_empty() && !self.items.contain(b'/') => {}
            (key, _) => self.field.editor.press(key),
        }
        Ok(None)
    }

    fn source(&self) -> Option<HandleRef<'_>> {
        self.items.source().map(AsHandle::as_handle)
    }

    fn load(&mut self) -> Result<()> {
        self.items.load()
    }
}
