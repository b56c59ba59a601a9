//! Picks one or several items of a list.

use super::list::{Ticks, Viewport, pointer};
use super::{Heading, Widget};
use crate::error::{Error, Result};
use crate::tui::keys::Key;
use crate::tui::protocol::{Answer, Options};
use crate::tui::screen::Frame;
use crate::tui::{Role, text};

pub struct Choose {
    heading: Heading,
    items: Vec<String>,
    view: Viewport,
    ticks: Option<Ticks>,
}

impl Choose {
    pub fn new(options: Options) -> Result<Self> {
        for name in ["description", "selected", "ordered", "cursor"] {
            let value = &options.0[name];
            if options.has(name) && value != "" && value != false {
                return Err(Error::new(format!("`choose` does not support `{name}`")));
            }
        }
        let view = Viewport::for_list(options)?;
        let ticks = Ticks::new(options)?;
        let items = options.texts("options")?;
        if items.is_empty() {
            return Err(Error::new("no options provided"));
        }
        Ok(Self { heading: Heading::new(options)?, items, view, ticks })
    }
}

impl Widget for Choose {
    fn draw(&mut self, frame: &mut Frame) {
        self.heading.draw(frame);
        let palette = frame.palette;
        for index in self.view.visible(self.items.len(), frame) {
            let has_cursor = index == self.view.cursor;
            let mut line = pointer(has_cursor, palette);
            line.extend(self.ticks.iter().map(|ticks| ticks.mark(index, palette)));
            let label = text::label(&self.items[index]);
            line +=
                &if has_cursor { palette.paint(Role::Accent, label).to_string() } else { label };
            frame.lines.push(line);
        }
        let position = self.view.position(self.items.len());
        match &self.ticks {
            None => frame.help(&position, &["↑↓ move", "enter submit", "esc cancel"]),
            Some(ticks) => {
                let hints =
                    ["space tick", "enter submit", &ticks.summary(), "ctrl+a all", "esc cancel"];
                frame.help(&position, &hints);
            }
        }
    }

    fn press(&mut self, key: Key) -> Result<Option<Answer>> {
        let item = |&index: &usize| self.items[index].clone().into_bytes();
        match (key, &mut self.ticks) {
            (Key::Enter, None) => return Ok(Some(Answer::Selected(vec![item(&self.view.cursor)]))),
            (Key::Enter, Some(ticks)) => {
                return Ok(Some(Answer::Selected(ticks.ticked.iter().map(item).collect())));
            }
            (Key::Char(' ' | 'x') | Key::Tab, Some(ticks)) => ticks.toggle(self.view.cursor),
            (Key::Ctrl('a'), Some(ticks)) => ticks.toggle_all(0..self.items.len()),
            (key, _) => self.view.press(&key, self.items.len()),
        }
        Ok(None)
    }
}
