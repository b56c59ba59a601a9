//! Runs the commands on the pattern space. It pauses for anything that needs a stream, so that
//! it can also run on a thread that has none.

use super::script::{Action, Address, Command, RegexId, Script, Translation};
use super::substitute::substitute;
use crate::shell::characters;
use crate::utilities::input::extend;
use crate::utilities::regex::Matcher;
use crate::utilities::text::{CONTROL_LETTERS, push_number};
use std::io;

/// Why the machine has stopped. Run it again to go on.
pub enum Pause<'s> {
    /// The cycle is over.
    End { prints: bool },
    /// [`Machine::is_last`] must be set.
    NeedsLast,
    /// The script has jumped back, and may never end.
    Looped,
    /// This needs the input or a file.
    Asks(&'s Action),
}

#[derive(Clone, Copy, PartialEq)]
enum Range {
    Waiting,
    /// With the line at which it began.
    Active(u64),
    Closed,
}

#[derive(Clone)]
pub struct Machine<'s> {
    pub script: &'s Script,
    pub matchers: Vec<Matcher<'s>>,
    pub space: Vec<u8>,
    /// The line in the space came without its end, so none is printed unless more follows.
    pub lacks_end: bool,
    pub owes_end: bool,
    pub line: u64,
    pub is_last: Option<bool>,
    pub has_replaced: bool,
    pub next: usize,
    hold: (Vec<u8>, bool),
    scratch: Vec<u8>,
    ranges: Vec<Range>,
    last_regex: RegexId,
}

impl<'s> Machine<'s> {
    pub fn new(script: &'s Script) -> Self {
        Self {
            script,
            matchers: script.regexes.iter().map(|regex| regex.matcher()).collect(),
            space: Vec::new(),
            lacks_end: false,
            owes_end: false,
            line: 0,
            is_last: None,
            has_replaced: false,
            next: 0,
            hold: (Vec::new(), false),
            scratch: Vec::new(),
            ranges: Vec::new(),
            last_regex: (script.regexes.len() == 1).then_some(0),
        }
    }

    /// Starts on a new stream of lines.
    pub fn rewind(&mut self) {
        let first = |command: &Command| {
            if command.address == Some(Address::Line(0)) {
                Range::Active(0)
            } else {
                Range::Waiting
            }
        };
        self.ranges = self.script.commands.iter().map(first).collect();
        self.hold.0.clear();
        self.line = 0;
    }

    /// How many of the next lines no command can select, as far as their numbers tell.
    /// The last line of the input is not among them.
    pub fn idle_lines(&self) -> u64 {
        let mut idle = u64::MAX;
        let mut index = 0;
        while let Some(command) = self.script.commands.get(index) {
            match (command.address, self.ranges[index]) {
                _ if command.is_negated => return 0,
                (Some(Address::Last), _) | (Some(Address::Line(_)), Range::Closed) => {}
                (Some(Address::Line(line)), Range::Waiting) if line > self.line => {
                    idle = idle.min(line - self.line - 1)
                }
                (Some(Address::Line(_)), Range::Waiting) if command.until.is_none() => {}
                _ => return 0,
            }
            index = if let Action::Block(after) = command.action { after } else { index + 1 };
        }
        idle
    }

    #[inline]
    pub fn run(&mut self, out: &mut Vec<u8>) -> io::Result<Pause<'s>> {
        while let Some(command) = self.script.commands.get(self.next) {
            if self.is_last.is_none()
                && [command.address, command.until].contains(&Some(Address::Last))
            {
                return Ok(Pause::NeedsLast);
            }
            let is_selected = self.selects(command)? != command.is_negated;
            self.next += 1;
            match &command.action {
                Action::Block(after) if !is_selected => self.next = *after,
                action if is_selected && let Some(pause) = self.act(action, out)? => {
                    return Ok(pause);
                }
                _ => {}
            }
        }
        Ok(Pause::End { prints: !self.script.is_quiet })
    }

    #[inline]
    fn selects(&mut self, command: &Command) -> io::Result<bool> {
        let Some(address) = command.address else { return Ok(true) };
        let Some(until) = command.until else { return self.is_at(address) };
        let (began, is_first) = match (self.ranges[self.next], address) {
            (Range::Active(began), _) => (began, false),
            // `n` or `d` may have gone past the first line of a range, which then begins late.
            (Range::Waiting, Address::Line(line)) if self.line > line => (self.line, false),
            _ if self.is_at(address)? => (self.line, true),
            _ => return Ok(false),
        };
        let closes = match until {
            Address::Line(line) => self.line >= line,
            Address::Further(count) => self.line - began >= count,
            Address::Multiple(step) => {
                self.line >= (began + 1).checked_next_multiple_of(step).unwrap_or(0)
            }
            Address::Regex(_)
                if began == self.line && self.ranges[self.next] != Range::Active(began) =>
            {
                false
            }
            _ => self.is_at(until)?,
        };
        self.ranges[self.next] = if closes { Range::Closed } else { Range::Active(began) };
        Ok(is_first || !matches!(until, Address::Line(line) if self.line > line))
    }

    #[inline]
    fn is_at(&mut self, address: Address) -> io::Result<bool> {
        Ok(match address {
            Address::Line(line) => self.line == line,
            Address::Last => self.is_last == Some(true),
            Address::Every { first, step } => {
                self.line >= first && (self.line - first).is_multiple_of(step)
            }
            Address::Regex(regex) => {
                let regex = self.resolve(regex)?;
                self.matchers[regex].is_match(&self.space)?
            }
            Address::Further(_) | Address::Multiple(_) => false,
        })
    }

    #[inline]
    fn resolve(&mut self, regex: RegexId) -> io::Result<usize> {
        self.last_regex = regex.or(self.last_regex);
        self.last_regex.ok_or_else(|| io::Error::other("no previous regular expression"))
    }

    #[inline]
    fn act(&mut self, action: &'s Action, out: &mut Vec<u8>) -> io::Result<Option<Pause<'s>>> {
        match action {
            Action::Block(_) => {}
            Action::Substitute(substitution) => {
                let regex = self.resolve(substitution.regex)?;
                let matcher = &mut self.matchers[regex];
                if substitute(
                    substitution,
                    matcher,
                    &self.space,
                    &mut self.scratch,
                    self.script.utf8,
                )? {
                    std::mem::swap(&mut self.space, &mut self.scratch);
                    self.has_replaced = true;
                    if substitution.prints {
                        self.print_space(out)?;
                    }
                    return Ok(substitution.needs_streams().then_some(Pause::Asks(action)));
                }
            }
            Action::Branch { target, if_replaced } => {
                if if_replaced.is_none_or(|wanted| std::mem::take(&mut self.has_replaced) == wanted)
                {
                    let from = std::mem::replace(&mut self.next, *target);
                    return Ok((*target < from).then_some(Pause::Looped));
                }
            }
            Action::Insert(text) => self.print_text(text, out),
            Action::Change(text) => {
                if !matches!(self.ranges.get(self.next - 1), Some(Range::Active(_))) {
                    self.print_text(text, out);
                }
                return Ok(Some(Pause::End { prints: false }));
            }
            Action::Translate(Translation::Bytes(map)) => {
                self.space.iter_mut().for_each(|byte| *byte = map[*byte as usize])
            }
            Action::Translate(Translation::Characters(pairs)) => {
                self.scratch.clear();
                for character in characters::split(&self.space, true) {
                    let pair = pairs.iter().find(|pair| pair.0 == character);
                    self.scratch.extend_from_slice(pair.map_or(character, |pair| &pair.1));
                }
                std::mem::swap(&mut self.space, &mut self.scratch);
            }
            Action::List(width) => self.list(width.unwrap_or(self.script.line_width), out),
            Action::Plain(letter) if !b"nNF".contains(letter) => return self.plain(*letter, out),
            _ => return Ok(Some(Pause::Asks(action))),
        }
        Ok(None)
    }

    fn plain(&mut self, letter: u8, out: &mut Vec<u8>) -> io::Result<Option<Pause<'s>>> {
        let end = self.script.end;
        match (
            letter,
            if matches!(letter, b'D' | b'P') { memchr::memchr(end, &self.space) } else { None },
        ) {
            (b'D', Some(at)) => {
                self.space.drain(..=at);
                self.next = 0;
                return Ok(Some(Pause::Looped));
            }
            (b'd' | b'D', _) => return Ok(Some(Pause::End { prints: false })),
            (b'P', Some(at)) => {
                self.settle(out);
                out.extend_from_slice(&self.space[..=at]);
            }
            (b'p' | b'P', _) => self.print_space(out)?,
            (b'=', _) => {
                self.settle(out);
                push_number(out, self.line, 0);
                out.push(end);
            }
            (b'g', _) => {
                self.space.clone_from(&self.hold.0);
                self.lacks_end = self.hold.1;
            }
            (b'h', _) => {
                self.hold.0.clone_from(&self.space);
                self.hold.1 = self.lacks_end;
            }
            (b'G', _) => {
                extend(&mut self.space, &[end])
                    .and_then(|()| extend(&mut self.space, &self.hold.0))?;
                self.lacks_end = self.hold.1;
            }
            (b'H', _) => {
                extend(&mut self.hold.0, &[end])
                    .and_then(|()| extend(&mut self.hold.0, &self.space))?;
                self.hold.1 = self.lacks_end;
            }
            (b'x', _) => {
                std::mem::swap(&mut self.space, &mut self.hold.0);
                std::mem::swap(&mut self.lacks_end, &mut self.hold.1);
            }
            _ => self.space.clear(),
        }
        Ok(None)
    }

    /// Ends the last line printed, if it is still open, since more is to follow.
    #[inline]
    pub fn settle(&mut self, out: &mut Vec<u8>) {
        if std::mem::take(&mut self.owes_end) {
            out.push(self.script.end);
        }
    }

    #[inline]
    pub fn print_space(&mut self, out: &mut Vec<u8>) -> io::Result<()> {
        self.settle(out);
        extend(out, &self.space)?;
        self.owes_end = self.lacks_end;
        if !self.lacks_end {
            out.push(self.script.end);
        }
        Ok(())
    }

    fn print_text(&mut self, text: &[u8], out: &mut Vec<u8>) {
        if let Some((_, body)) = text.split_last() {
            self.settle(out);
            out.extend_from_slice(body);
            out.push(self.script.end);
        }
    }

    fn list(&mut self, width: usize, out: &mut Vec<u8>) {
        self.settle(out);
        let mut column = 0;
        for &byte in &self.space {
            let shown: &[u8] = match byte {
                b'\\' => b"\\\\",
                b' '..=b'~' => &[byte],
                7..=13 => &[b'\\', CONTROL_LETTERS[byte as usize - 7]],
                _ => &[b'\\', b'0' + (byte >> 6), b'0' + (byte >> 3 & 7), b'0' + (byte & 7)],
            };
            if width > 0 && column + shown.len() >= width {
                out.extend([b'\\', self.script.end]);
                column = 0;
            }
            out.extend_from_slice(shown);
            column += shown.len();
        }
        out.extend([b'$', self.script.end]);
    }
}
