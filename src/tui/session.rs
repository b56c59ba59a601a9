//! One prompt on a raw terminal: keys in, frames out, until there is an answer.

use crate::sys::handle::HandleRef;
use std::time::{Duration, Instant};

use super::Palette;
use super::keys::{Key, Keyboard};
use super::protocol::Answer;
use super::screen::Screen;
use super::widgets::Widget;
use crate::error::{Context, Result};
use crate::sys::wait;

/// The pause between frames while a widget's data is still arriving.
const LOADING_FRAME: Duration = Duration::from_millis(40);

/// Dropping it erases the prompt.
pub struct Session<'a> {
    widget: Box<dyn Widget>,
    keyboard: Keyboard<'a>,
    screen: Screen<'a>,
    palette: Palette,
}

impl<'a> Session<'a> {
    pub fn new(
        widget: Box<dyn Widget>,
        keyboard: HandleRef<'a>,
        screen: HandleRef<'a>,
        palette: Palette,
    ) -> Self {
        let screen = Screen::new(screen, widget.fills_window());
        Self { widget, keyboard: Keyboard(keyboard), screen, palette }
    }

    /// Runs until the answer, or until one of `wake` is readable. Running again takes up the
    /// prompt where it was, at the window's present size.
    pub fn run(&mut self, wake: &[HandleRef]) -> Result<Option<Answer>> {
        let mut next_frame = Some(Instant::now());
        loop {
            if next_frame.take_if(|due| *due <= Instant::now()).is_some() {
                let shown = self.screen.show(self.palette, |frame| self.widget.draw(frame));
                shown.context(|| "cannot draw the prompt")?;
            }
            let watched = [wake, &[self.keyboard.0], self.widget.source().as_slice()].concat();
            match wait::readable(&watched, next_frame).context(|| "cannot wait for a key")? {
                None => {}
                Some(index) if index < wake.len() => return Ok(None),
                Some(index) if index == wake.len() => match self.take_keys()? {
                    None => next_frame = Some(Instant::now()),
                    answer => return Ok(answer),
                },
                Some(_) => {
                    self.widget.load()?;
                    let due = next_frame.unwrap_or_else(|| Instant::now() + LOADING_FRAME);
                    next_frame = Some(self.widget.source().map_or_else(Instant::now, |_| due));
                }
            }
        }
    }

    /// Takes the keys that wait, so that a burst costs one frame. An endless one still gets frames.
    fn take_keys(&mut self) -> Result<Option<Answer>> {
        for _ in 0..4096 {
            let answer = match self.keyboard.pressed().context(|| "cannot read a key")? {
                None => break,
                Some(Key::Ctrl('\\')) => Some(Answer::ForceQuit),
                Some(Key::Escape | Key::Ctrl('c')) => Some(self.widget.dismissed()),
                Some(key) => self.widget.press(key)?,
            };
            if answer.is_some() {
                return Ok(answer);
            }
        }
        Ok(None)
    }
}
