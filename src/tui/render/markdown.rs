//! Lays out CommonMark, with GitHub's tables, task lists and strikethrough, for a terminal.

use std::fmt::Write as _;
use std::io::{self, Write};

use pulldown_cmark::{CodeBlockKind, Event, HeadingLevel, Options, Parser, Tag, TagEnd};

use super::{Code, Printable, Table};
use crate::tui::style::{Attribute, Style};
use crate::tui::{Palette, Role, text};

/// Prose is hard to read in longer lines.
const MAX_COLUMNS: usize = 100;
const MAX_NESTING: usize = 100;

pub struct Markdown<'a>(pub &'a str);

impl Printable for Markdown<'_> {
    fn print(&self, out: &mut dyn Write, columns: usize, palette: Palette) -> io::Result<()> {
        let extensions =
            Options::ENABLE_TABLES | Options::ENABLE_TASKLISTS | Options::ENABLE_STRIKETHROUGH;
        let mut page = Page {
            out,
            columns: columns.min(MAX_COLUMNS),
            palette,
            inline: String::new(),
            styles: Vec::new(),
            indents: Vec::new(),
            lists: Vec::new(),
            links: Vec::new(),
            language: None,
            table: Vec::new(),
            needs_gap: false,
        };
        Parser::new_ext(self.0, extensions).try_for_each(|event| page.take(event))
    }
}

struct Page<'a> {
    out: &'a mut dyn Write,
    columns: usize,
    palette: Palette,
    /// The text of the block that is being read.
    inline: String,
    styles: Vec<Style>,
    indents: Vec<Indent>,
    /// For each open list, its next number if it has numbers.
    lists: Vec<Option<u64>>,
    /// For each open link, its address and where its text starts.
    links: Vec<(String, usize)>,
    /// Set within a block of code.
    language: Option<String>,
    table: Vec<Vec<String>>,
    needs_gap: bool,
}

/// What a quotation or a list item puts before its lines.
struct Indent {
    first: Option<String>,
    later: String,
}

impl Page<'_> {
    fn take(&mut self, event: Event) -> io::Result<()> {
        match event {
            Event::Start(tag) => self.start(tag)?,
            Event::End(tag) => self.end(tag)?,
            Event::Text(words) if self.language.is_some() => self.inline += &words,
            Event::Text(words) | Event::Html(words) | Event::InlineHtml(words) => {
                self.say(self.style(), &text::clean(&words));
            }
            Event::Code(code) if self.palette.is_colored() => {
                self.say(self.palette.surface(), &text::label(&code))
            }
            Event::Code(code) => self.inline += &format!("`{}`", text::label(&code)),
            Event::SoftBreak => self.say(self.style(), " "),
            Event::HardBreak => self.inline.push('\n'),
            Event::TaskListMarker(true) => self.say(self.palette.style(Role::Success), "[✓] "),
            Event::TaskListMarker(false) => self.say(self.palette.style(Role::Muted), "[ ] "),
            Event::Rule => {
                self.flush()?;
                self.say(self.palette.style(Role::Muted), &"─".repeat(self.room()));
                self.end_block()?;
            }
            _ => {}
        }
        Ok(())
    }

    fn start(&mut self, tag: Tag) -> io::Result<()> {
        if self.indents.len() + self.styles.len() > MAX_NESTING {
            return Err(io::Error::other(format!(
                "the Markdown exceeds the limit of {MAX_NESTING} nested levels"
            )));
        }
        match tag {
            Tag::Emphasis => self.styles.push(self.style().with(Attribute::Italic)),
            Tag::Strong => self.styles.push(self.style().with(Attribute::Bold)),
            Tag::Strikethrough => self.styles.push(self.style().with(Attribute::Strikethrough)),
            Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. } => {
                self.links.push((text::label(&dest_url), self.inline.len()));
                self.styles.push(self.palette.style(Role::Name).with(Attribute::Underline));
            }
            block => {
                self.flush()?;
                self.start_block(block)?;
            }
        }
        Ok(())
    }

    fn start_block(&mut self, tag: Tag) -> io::Result<()> {
        match tag {
            Tag::Heading { level, .. } => {
                let style = self.palette.style(Role::Heading);
                let is_banner = level == HeadingLevel::H1 && self.palette.is_colored();
                self.styles.push(if is_banner { style.with(Attribute::Reverse) } else { style });
                let marks = if is_banner { 0 } else { level as usize };
                self.say(self.style(), &("#".repeat(marks) + " "));
            }
            Tag::BlockQuote(_) => {
                self.gap()?;
                let bar = self.palette.paint(Role::Muted, "│ ").to_string();
                self.indents.push(Indent { first: None, later: bar });
            }
            Tag::CodeBlock(CodeBlockKind::Fenced(info)) => {
                self.language = info.split([' ', ',']).next().map(String::from);
            }
            Tag::CodeBlock(CodeBlockKind::Indented) => self.language = Some(String::new()),
            Tag::List(first_number) => self.lists.push(first_number),
            Tag::Item => {
                let marker = match self.lists.last_mut() {
                    Some(Some(number)) => format!("{}. ", std::mem::replace(number, *number + 1)),
                    _ => "• ".into(),
                };
                let later = " ".repeat(text::width(&marker));
                let first = Some(self.palette.paint(Role::Accent, marker).to_string());
                self.indents.push(Indent { first, later });
            }
            Tag::TableHead | Tag::TableRow => self.table.push(Vec::new()),
            _ => {}
        }
        Ok(())
    }

    fn end(&mut self, tag: TagEnd) -> io::Result<()> {
        match tag {
            TagEnd::Emphasis | TagEnd::Strong | TagEnd::Strikethrough => drop(self.styles.pop()),
            TagEnd::Link | TagEnd::Image => {
                self.styles.pop();
                let (address, start) = self.links.pop().unwrap_or_default();
                if !address.is_empty() && text::label(&self.inline[start..]) != address {
                    self.say(self.palette.style(Role::Muted), &format!(" ({address})"));
                }
            }
            TagEnd::Heading(level) => {
                if level == HeadingLevel::H1 {
                    self.say(self.style(), " ");
                }
                self.styles.pop();
                self.end_block()?;
            }
            TagEnd::Paragraph | TagEnd::HtmlBlock => self.end_block()?,
            TagEnd::BlockQuote(_) | TagEnd::Item => {
                self.flush()?;
                if self.indents.last().is_some_and(|empty_item| empty_item.first.is_some()) {
                    self.line("")?;
                }
                self.indents.pop();
            }
            TagEnd::List(_) => {
                self.lists.pop();
                self.needs_gap |= self.lists.is_empty();
            }
            TagEnd::CodeBlock => {
                let source = std::mem::take(&mut self.inline);
                let language = self.language.take();
                self.embed(&Code { source: &source, language: &language.unwrap_or_default() })?;
            }
            TagEnd::TableCell => {
                let cell = std::mem::take(&mut self.inline);
                self.table.last_mut().into_iter().for_each(|row| row.push(cell.clone()));
            }
            TagEnd::Table => {
                let mut rows = std::mem::take(&mut self.table).into_iter();
                let table = Table::new(rows.next().unwrap_or_default(), rows.collect(), &[]);
                self.embed(&table.map_err(io::Error::other)?)?;
            }
            _ => {}
        }
        Ok(())
    }

    fn style(&self) -> Style {
        self.styles.last().copied().unwrap_or_default()
    }

    fn say(&mut self, style: Style, words: &str) {
        let style = if self.palette.is_colored() { style } else { Style::PLAIN };
        let _ = write!(self.inline, "{}", style.paint(words));
    }

    fn room(&self) -> usize {
        let indented: usize = self.indents.iter().map(|indent| text::width(&indent.later)).sum();
        self.columns.saturating_sub(indented).max(10)
    }

    fn embed(&mut self, block: &dyn Printable) -> io::Result<()> {
        let mut printed = Vec::new();
        block.print(&mut printed, self.room(), self.palette)?;
        String::from_utf8_lossy(&printed).lines().try_for_each(|line| self.line(line))?;
        self.end_block()
    }

    fn end_block(&mut self) -> io::Result<()> {
        self.flush()?;
        self.needs_gap = true;
        Ok(())
    }

    fn flush(&mut self) -> io::Result<()> {
        let words = std::mem::take(&mut self.inline);
        if words.is_empty() {
            return Ok(());
        }
        text::wrap(words.trim_end_matches('\n'), self.room())
            .iter()
            .try_for_each(|row| self.line(row))
    }

    /// Writes the empty line that the last block left owing.
    fn gap(&mut self) -> io::Result<()> {
        if !std::mem::take(&mut self.needs_gap) {
            return Ok(());
        }
        let indent: String = self.indents.iter().map(|indent| &*indent.later).collect();
        writeln!(self.out, "{}", indent.trim_end())
    }

    fn line(&mut self, words: &str) -> io::Result<()> {
        self.gap()?;
        let indent =
            |indent: &mut Indent| indent.first.take().unwrap_or_else(|| indent.later.clone());
        let line = self.indents.iter_mut().map(indent).collect::<String>() + words;
        writeln!(self.out, "{}", line.trim_end())
    }
}
