//! Help pages, made from the flag table.

use super::columns::{Columns, paragraph};
use super::output::{print, stdout_palette};
use super::table::{Action, Flag, GLOBAL_FLAGS, Subcommand};
use crate::error::Result;
use crate::tui::{Palette, Role};
use std::fmt::Write;
use unicode_width::UnicodeWidthStr;

/// A page of headed sections, each a list of names with their descriptions.
pub struct Page {
    text: String,
    palette: Palette,
}

impl Page {
    pub fn new(about: &str, usage: &str) -> Self {
        let palette = stdout_palette();
        let heading = palette.paint(Role::Heading, "Usage:");
        let about = paragraph(about);
        Self { text: format!("{about}\n\n{heading}\n  {}\n", usage.trim_end()), palette }
    }

    pub fn section(&mut self, heading: &str, rows: impl IntoIterator<Item = (String, String)>) {
        let rows: Vec<_> = rows.into_iter().collect();
        if rows.is_empty() {
            return;
        }
        let columns = Columns::new(rows.iter().map(|(name, _)| name.width() + 2));
        let _ = writeln!(self.text, "\n{}", self.palette.paint(Role::Heading, heading));
        for (name, description) in &rows {
            let name = format!("  {}", self.palette.paint(Role::Name, name));
            columns.write(&mut self.text, &name, description);
        }
    }

    pub fn flags(&mut self, heading: &str, flags: &[Flag<'_>]) {
        self.section(heading, flags.iter().map(|flag| (flag_usage(flag), flag.help.into())));
    }

    /// Ends with this, and adds no global flags.
    pub fn print_with_note(self, note: &str) -> Result<u8> {
        let note = self.palette.paint(Role::Muted, paragraph(note));
        print(format!("{}\n{note}\n", self.text)).map(|()| 0)
    }

    pub fn print(mut self) -> Result<u8> {
        self.flags("Global flags:", GLOBAL_FLAGS);
        print(self.text).map(|()| 0)
    }
}

/// Such as `-c, --ivk-config FILE`.
pub fn flag_usage(flag: &Flag<'_>) -> String {
    let short = flag.short.map_or("    ".into(), |letter| format!("-{letter}, "));
    let value = flag.takes.placeholder().map_or(String::new(), |name| format!(" {name}"));
    format!("{short}--{}{value}", flag.long)
}

/// `path` leads from `ivk` itself to the subcommand.
pub fn usage(path: &[&Subcommand]) -> String {
    let mut words: Vec<_> = path.iter().map(|step| step.name).collect();
    words.extend(path.last().and_then(|last| match last.action {
        Action::Group(_) => Some("COMMAND"),
        _ => last.operands.placeholder(),
    }));
    words.join(" ")
}

pub fn show(path: &[&Subcommand]) -> Result<u8> {
    let Some(last) = path.last() else { return Ok(0) };
    let mut page = Page::new(last.about, &usage(path));
    page.section(
        "Commands:",
        last.listed_children().map(|child| (child.name.into(), child.about.into())),
    );
    page.flags("Flags:", last.flags);
    if path.len() == 1 {
        page.flags("Global flags:", GLOBAL_FLAGS);
        return page
            .print_with_note("`ivk NAME` runs a command of the project, as `ivk cmd NAME` does.");
    }
    page.print()
}
