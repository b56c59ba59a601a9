//! The prompts. Each is a state that takes keys and draws frames, and knows no terminal.

mod choose;
mod confirm;
mod editor;
mod file;
mod filter;
mod input;
mod list;
mod matcher;
mod pager;
mod table;
mod textarea;

use crate::sys::handle::HandleRef;

pub use filter::Filter;
pub use matcher::Items;

use super::keys::Key;
use super::protocol::{Answer, Options};
use super::screen::Frame;
use super::{Role, text};
use crate::error::{Error, Result};

pub trait Widget: Send {
    fn draw(&mut self, frame: &mut Frame);

    /// Takes a key, and gives the answer if that key ends the prompt.
    fn press(&mut self, key: Key) -> Result<Option<Answer>>;

    /// The answer to Escape and Ctrl-C.
    fn dismissed(&self) -> Answer {
        Answer::Cancelled
    }

    fn fills_window(&self) -> bool {
        false
    }

    /// Where more of the widget's data is yet to come from.
    fn source(&self) -> Option<HandleRef<'_>> {
        None
    }

    /// Reads from `source`, which is readable.
    fn load(&mut self) -> Result<()> {
        Ok(())
    }
}

/// The prompt of this name in the protocol.
pub fn build(component: &str, options: Options) -> Result<Box<dyn Widget>> {
    Ok(match component {
        "input" => Box::new(input::Input::new(options)?),
        "textarea" => Box::new(textarea::TextArea::new(options)?),
        "confirm" => Box::new(confirm::Confirm::new(options)?),
        "choose" => Box::new(choose::Choose::new(options)?),
        "filter" => Box::new(Filter::new(options, Items::of(&options.texts("options")?)?)?),
        "file" => Box::new(file::FilePicker::new(options)?),
        "table" => Box::new(table::RowPicker::new(options)?),
        "pager" => Box::new(pager::Pager::new(options)?),
        _ => return Err(Error::new("invalid component type")),
    })
}

/// The title and description above a prompt.
struct Heading {
    title: String,
    description: String,
}

impl Heading {
    fn new(options: Options) -> Result<Self> {
        let cleaned = |name| options.text(name).map(text::clean);
        Ok(Self { title: cleaned("title")?, description: cleaned("description")? })
    }

    /// A heading too long for the window gives way to the prompt itself.
    fn draw(&self, frame: &mut Frame) {
        for (role, words) in [(Role::Heading, &self.title), (Role::Muted, &self.description)] {
            if !words.is_empty() {
                let rows = text::wrap(words, frame.columns);
                frame
                    .lines
                    .extend(rows.iter().map(|row| frame.palette.paint(role, row).to_string()));
            }
        }
        frame.lines.truncate(frame.rows - (frame.rows / 3).clamp(frame.rows.min(2), 5));
    }
}
