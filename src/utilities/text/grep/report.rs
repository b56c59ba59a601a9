//! Prints the selected lines of one file after another, with their context and prefixes.

use super::select::Selection;
use super::{Binary, Mode, Settings};
use crate::shell::characters;
use crate::utilities::input::lines;
use crate::utilities::output::Printer;
use crate::utilities::parallel::{Flow, GO_ON};
use crate::utilities::regex::Matcher;
use crate::utilities::text::{count_of, push_number};
use std::collections::VecDeque;
use std::io;
use std::ops::{ControlFlow, Range};

const SELECTED: u8 = b':';
const CONTEXT: u8 = b'-';

const MATCH_COLOR: &[u8] = b"01;31";
const NAME_COLOR: &[u8] = b"35";
const NUMBER_COLOR: &[u8] = b"32";
const MARK_COLOR: &[u8] = b"36";

pub struct Report<'s> {
    settings: &'s Settings<'s>,
    matcher: Matcher<'s>,
    mode: Mode,
    has_printed: bool,
    pub file: Progress,
}

/// How far the report of one file has come.
#[derive(Default)]
pub struct Progress {
    pub name: Vec<u8>,
    pub shows_name: bool,
    pub selected: u64,
    pub is_binary: bool,
    /// A selected line was not printed, because it is not text.
    pub has_withheld: bool,
    /// The lines and bytes before the next that is printed or passed.
    line: u64,
    offset: u64,
    /// The lines just passed, which are context if a selected one follows.
    held: VecDeque<Vec<u8>>,
    after_left: usize,
    follows_output: bool,
}

impl<'s> Report<'s> {
    pub fn new(settings: &'s Settings<'s>, matcher: Matcher<'s>, mode: Mode) -> Self {
        Self { settings, matcher, mode, has_printed: false, file: Progress::default() }
    }

    pub fn begin(&mut self, name: &[u8], shows_name: bool) {
        self.file = Progress { name: name.into(), shows_name, ..Progress::default() };
    }

    pub fn block(
        &mut self,
        block: &[u8],
        selection: &Selection,
        out: &mut Printer<'_>,
    ) -> io::Result<Flow> {
        let Settings { most, binary, .. } = *self.settings;
        let block = if selection.binary.is_empty() { block } else { &selection.binary };
        self.file.is_binary |= !selection.binary.is_empty();
        if self.file.is_binary && binary == Binary::Skip || most == 0 {
            self.file.selected = 0;
            return Ok(ControlFlow::Break(0));
        }
        if self.mode == Mode::Count {
            self.file.selected = most.min(self.file.selected + selection.lines);
            return if self.file.selected == most { Ok(ControlFlow::Break(0)) } else { GO_ON };
        }
        let mut done = 0;
        for span in &selection.spans {
            if self.file.selected == most {
                break;
            }
            let span = self.count(block, span.clone());
            match self.mode {
                Mode::Lines if !self.file.is_binary => {
                    self.pass(&block[done..span.start], out)?;
                    self.print_selected(&block[span.clone()], out)?;
                }
                _ => {
                    self.file.has_withheld |= self.mode == Mode::Lines;
                    self.has_printed = true;
                    return Ok(ControlFlow::Break(0));
                }
            }
            done = span.end;
        }
        if self.mode == Mode::Lines && !self.file.is_binary {
            self.pass(&block[done..], out)?;
        }
        match self.file.selected == most && self.file.after_left == 0 {
            true => Ok(ControlFlow::Break(block.len() - done)),
            false => GO_ON,
        }
    }

    /// Counts the lines of a span, and cuts it short where they reach the most that are wanted.
    fn count(&mut self, block: &[u8], span: Range<usize>) -> Range<usize> {
        let Settings { most, end, .. } = *self.settings;
        let text = &block[span.start..span.end - 1];
        if most == u64::MAX {
            self.file.selected += 1;
            return span;
        }
        let ends = memchr::memchr_iter(end, text).chain([text.len()]);
        let (selected, last) = (self.file.selected + 1..=most).zip(ends).last().unwrap_or_default();
        self.file.selected = selected;
        span.start..span.start + last + 1
    }

    /// Deals with lines that are not selected.
    fn pass(&mut self, mut text: &[u8], out: &mut Printer<'_>) -> io::Result<()> {
        let Settings { before, end, shows_numbers, .. } = *self.settings;
        while self.file.after_left > 0
            && let Some(line) = lines(text, end).next()
        {
            self.file.after_left -= 1;
            self.print_line(line, CONTEXT, out)?;
            text = text.get(line.len() + 1..).unwrap_or_default();
        }
        let Some((_, body)) = text.split_last() else { return Ok(()) };
        let file = &mut self.file;
        if before > 0 {
            let kept = memchr::memrchr_iter(end, body).nth(before - 1).map_or(0, |at| at + 1);
            file.held.extend(lines(&text[kept..], end).map(Vec::from));
            let excess = file.held.len().saturating_sub(before);
            file.held.drain(..excess);
            file.follows_output &= kept == 0 && excess == 0;
        } else {
            file.follows_output = false;
        }
        file.offset += text.len() as u64;
        if shows_numbers {
            file.line += count_of(end, text);
        }
        Ok(())
    }

    fn print_selected(&mut self, text: &[u8], out: &mut Printer<'_>) -> io::Result<()> {
        let settings = self.settings;
        if let Some(separator) =
            settings.separator.filter(|_| self.has_printed && !self.file.follows_output)
        {
            self.paint(MARK_COLOR, out, |out| out.extend_from_slice(separator));
            out.buffer.push(b'\n');
        }
        self.has_printed = true;
        self.file.follows_output = true;
        self.file.after_left = settings.after;
        if !self.file.held.is_empty() {
            let held = std::mem::take(&mut self.file.held);
            self.file.line = self.file.line.saturating_sub(held.len() as u64);
            self.file.offset -= held.iter().map(|line| line.len() as u64 + 1).sum::<u64>();
            held.iter().try_for_each(|line| self.print_line(line, CONTEXT, out))?;
        }
        let has_prefix = self.file.shows_name || settings.shows_numbers || settings.shows_offsets;
        if has_prefix || settings.only_matching || settings.has_color || !self.is_text(text) {
            return lines(text, settings.end)
                .try_for_each(|line| self.print_line(line, SELECTED, out));
        }
        self.file.offset += text.len() as u64;
        out.line(text.strip_suffix(&[settings.end]).unwrap_or(text), settings.end)
    }

    fn is_text(&self, bytes: &[u8]) -> bool {
        !self.settings.utf8
            || self.settings.binary == Binary::AsText
            || bytes.is_ascii()
            || str::from_utf8(bytes).is_ok()
    }

    fn print_line(&mut self, line: &[u8], mark: u8, out: &mut Printer<'_>) -> io::Result<()> {
        let Settings { only_matching, has_color, inverts, end, .. } = *self.settings;
        let offset = self.file.offset;
        self.file.line += 1;
        self.file.offset += line.len() as u64 + 1;
        if !only_matching && !self.print_prefix(line, offset, mark, out) {
            return Ok(());
        }
        let mut done = 0;
        while (only_matching || has_color)
            && (mark == SELECTED) != inverts
            && let Some(found) = self.next_match(line, done)?
        {
            let text = &line[found.clone()];
            if !only_matching {
                out.put(&line[done..found.start])?;
            } else if !self.print_prefix(text, offset + found.start as u64, mark, out) {
                break;
            }
            self.paint(MATCH_COLOR, out, |out| out.extend_from_slice(text));
            out.buffer.extend(only_matching.then_some(end));
            out.drain()?;
            done = found.end;
        }
        if only_matching { Ok(()) } else { out.line(&line[done..], end) }
    }

    /// The next match that is not empty.
    fn next_match(&mut self, line: &[u8], mut from: usize) -> io::Result<Option<Range<usize>>> {
        while from < line.len() {
            match self.matcher.find(line, from)? {
                Some(found) if found.is_empty() => {
                    from = found.end + characters::offset(&line[found.end..], 1, self.settings.utf8)
                }
                found => return Ok(found),
            }
        }
        Ok(None)
    }

    /// Prints what goes before `text`, unless that must be withheld.
    fn print_prefix(&mut self, text: &[u8], offset: u64, mark: u8, out: &mut Printer<'_>) -> bool {
        if !self.is_text(text) {
            self.file.has_withheld = true;
            return false;
        } else if self.file.shows_name {
            self.print_name(mark, out);
        }
        for (is_shown, number) in
            [(self.settings.shows_numbers, self.file.line), (self.settings.shows_offsets, offset)]
        {
            if is_shown {
                self.paint(NUMBER_COLOR, out, |out| push_number(out, number, 0));
                self.paint(MARK_COLOR, out, |out| out.push(mark));
            }
        }
        true
    }

    fn print_name(&self, mark: u8, out: &mut Printer<'_>) {
        self.paint(NAME_COLOR, out, |out| out.extend_from_slice(&self.file.name));
        match mark {
            _ if self.settings.ends_names_with_nul => out.buffer.push(0),
            b'\n' => out.buffer.push(mark),
            _ => self.paint(MARK_COLOR, out, |out| out.push(mark)),
        }
    }

    #[inline]
    fn paint(&self, color: &[u8], out: &mut Printer<'_>, write: impl FnOnce(&mut Vec<u8>)) {
        if !self.settings.has_color {
            return write(&mut out.buffer);
        }
        out.buffer.extend([b"\x1b[", color, b"m\x1b[K"].into_iter().flatten());
        write(&mut out.buffer);
        out.buffer.extend(b"\x1b[m\x1b[K");
    }

    /// Prints what is said of the file as a whole.
    pub fn end(&self, out: &mut Printer<'_>) -> io::Result<()> {
        match (self.mode, self.file.selected) {
            (Mode::NameIfAny, 1..) | (Mode::NameIfNone, 0) => self.print_name(b'\n', out),
            (Mode::Count, count) => {
                if self.file.shows_name {
                    self.print_name(SELECTED, out);
                }
                push_number(&mut out.buffer, count, 0);
                out.buffer.push(b'\n');
            }
            _ => {}
        }
        out.drain()
    }
}
