//! Browses directories and picks a file or a directory.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use super::list::{Viewport, pointer};
use super::{Heading, Widget};
use crate::error::{Context, Result};
use crate::tui::keys::Key;
use crate::tui::protocol::{Answer, Options};
use crate::tui::screen::Frame;
use crate::tui::style::Style;
use crate::tui::{Role, text};

/// Directories sort first. The one that is open comes last, where it can be picked too.
#[derive(PartialEq, Eq, PartialOrd, Ord, Clone, Copy)]
enum Kind {
    Directory,
    File,
    Here,
}

pub struct FilePicker {
    heading: Heading,
    picks_files: bool,
    picks_directories: bool,
    shows_hidden: bool,
    /// Allowed ends of file names, in lower case and with their dot. None means any.
    endings: Vec<String>,
    directory: PathBuf,
    entries: Vec<(Kind, OsString)>,
    view: Viewport,
    /// Why the last directory could not be opened.
    trouble: Option<String>,
}

impl FilePicker {
    pub fn new(options: Options) -> Result<Self> {
        let picks_directories = options.flag("show_dirs")?;
        let ending =
            |typed: &String| format!(".{}", typed.trim_start_matches(['*', '.']).to_lowercase());
        let mut picker = Self {
            heading: Heading::new(options)?,
            picks_files: options.flag("show_files")? || !picks_directories,
            picks_directories,
            shows_hidden: options.flag("show_hidden")?,
            endings: options.texts("allowed_exts")?.iter().map(ending).collect(),
            directory: PathBuf::new(),
            entries: Vec::new(),
            view: Viewport::for_list(options)?,
            trouble: None,
        };
        picker.open(options.text_or("path", ".")?.into())?;
        Ok(picker)
    }

    fn open(&mut self, directory: PathBuf) -> Result<()> {
        let action = || format!("cannot open the directory {}", directory.display());
        let mut entries = Vec::new();
        for entry in fs::read_dir(&directory).context(action)? {
            let entry = entry.context(action)?;
            let leads_to_directory =
                |kind: fs::FileType| kind.is_dir() || (kind.is_symlink() && entry.path().is_dir());
            let is_directory = entry.file_type().is_ok_and(leads_to_directory);
            entries
                .push((if is_directory { Kind::Directory } else { Kind::File }, entry.file_name()));
        }
        entries.retain(|(kind, name)| self.lists(*kind, &name.to_string_lossy().to_lowercase()));
        entries.extend(self.picks_directories.then(|| (Kind::Here, ".".into())));
        entries.sort_by_cached_key(|(kind, name)| (*kind, name.to_ascii_lowercase(), name.clone()));
        self.directory = directory;
        self.entries = entries;
        self.view.cursor = 0;
        Ok(())
    }

    fn lists(&self, kind: Kind, name: &str) -> bool {
        let allowed = self.endings.is_empty() || self.endings.iter().any(|end| name.ends_with(end));
        (self.shows_hidden || !name.starts_with('.'))
            && (kind != Kind::File || (self.picks_files && allowed))
    }

    /// Goes up, and puts the cursor on the directory that was left.
    fn leave(&mut self) -> Result<()> {
        let real = fs::canonicalize(&self.directory).unwrap_or_default();
        let Some(left) = self.directory.file_name().or(real.file_name()).map(OsString::from) else {
            return Ok(());
        };
        self.open(
            match self.directory.parent().filter(|_| self.directory.file_name().is_some()) {
                Some(parent) if parent == Path::new("") => ".".into(),
                Some(parent) => parent.into(),
                None => self.directory.join(".."),
            },
        )?;
        self.view.cursor = self.entries.iter().position(|(_, name)| *name == left).unwrap_or(0);
        Ok(())
    }
}

impl Widget for FilePicker {
    fn draw(&mut self, frame: &mut Frame) {
        self.heading.draw(frame);
        let palette = frame.palette;
        let place = std::path::absolute(&self.directory).unwrap_or_else(|_| self.directory.clone());
        let place = text::label(&fs::canonicalize(&place).unwrap_or(place).to_string_lossy());
        let hidden = text::width(&place).saturating_sub(frame.columns);
        let place = match hidden {
            0 => place,
            _ => format!("…{}", text::slice(&place, hidden + 1..usize::MAX)),
        };
        frame.lines.push(match &self.trouble {
            Some(trouble) => palette.paint(Role::Error, text::label(trouble)).to_string(),
            None => palette.paint(Role::Muted, place).to_string(),
        });
        for index in self.view.visible(self.entries.len(), frame) {
            let (kind, name) = &self.entries[index];
            let (style, suffix) = match kind {
                Kind::File => (Style::PLAIN, ""),
                Kind::Directory => (palette.style(Role::Name), "/"),
                Kind::Here => (palette.style(Role::Muted), "/ (this directory)"),
            };
            let has_cursor = index == self.view.cursor;
            let style = if has_cursor { palette.style(Role::Accent) } else { style };
            let label = text::label(&name.to_string_lossy()) + suffix;
            frame.lines.push(format!("{}{}", pointer(has_cursor, palette), style.paint(label)));
        }
        if self.entries.is_empty() {
            frame.lines.push(palette.paint(Role::Muted, "  Nothing to pick here").to_string());
        }
        let hints = ["↑↓ move", "enter pick", "→ open", "← back", "esc cancel"];
        frame.help(&self.view.position(self.entries.len()), &hints);
    }

    fn press(&mut self, key: Key) -> Result<Option<Answer>> {
        let entry = self.entries.get(self.view.cursor);
        let entry = entry.map(|(kind, name)| (*kind, self.directory.join(name)));
        let moved = match (key, entry) {
            (Key::Enter, Some((kind, path))) if kind == Kind::File || self.picks_directories => {
                return Ok(Some(Answer::Path(path)));
            }
            (Key::Enter | Key::Right | Key::Char('l'), Some((Kind::Directory, path))) => {
                self.open(path)
            }
            (Key::Left | Key::Backspace | Key::Char('h'), _) => self.leave(),
            (key, _) => {
                self.view.press(&key, self.entries.len());
                Ok(())
            }
        };
        self.trouble = moved.err().map(|error| error.to_string());
        Ok(None)
    }
}
