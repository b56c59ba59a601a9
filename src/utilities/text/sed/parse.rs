//! Reads the commands of a script. The messages are those of GNU's sed.

use super::arguments::{self, Fault};
use super::script::{Action, Address, Command, Dialect, Part, RegexId, Script, Substitution};
use super::source::Source;
use crate::shell::utility::Stop;
use crate::utilities::Result;
use crate::utilities::options::{show, take_number};
use crate::utilities::regex::{Flags, Regex};
use std::collections::HashMap;

type Parsed<T = ()> = std::result::Result<T, Fault>;

/// The version of GNU's sed whose commands these are.
const VERSION: [u64; 2] = [4, 9];

/// Adds the commands of `source` to a script that has its settings.
pub fn parse(source: &Source, script: Script, extended: bool) -> Result<Script> {
    let flags =
        Flags { extended, utf8: script.utf8, escapes: true, strict: true, ..Flags::default() };
    let mut parser = Parser {
        source,
        rest: &source.text,
        script,
        flags,
        has_empty_regex: false,
        blocks: Vec::new(),
        labels: HashMap::new(),
        jumps: Vec::new(),
    };
    parser.script.is_quiet |= source.text.starts_with(b"#n");
    let parsed = parser.commands();
    let place = |has_column| source.place(parser.offset(), has_column);
    let message = match parsed {
        Err(fault) => format!("{}: {fault}", place(true)),
        Ok(()) if !parser.blocks.is_empty() => format!("{}: unmatched `{{'", place(false)),
        Ok(()) if parser.has_empty_regex && parser.script.regexes.is_empty() => {
            format!("{}: no previous regular expression", place(false))
        }
        Ok(()) => match parser.resolve_jumps() {
            Ok(()) => return Ok(parser.script),
            Err(fault) => return Err(Stop::Failed(4, fault)),
        },
    };
    Err(Stop::Failed(1, message))
}

struct Parser<'t> {
    source: &'t Source,
    rest: &'t [u8],
    script: Script,
    flags: Flags,
    has_empty_regex: bool,
    /// The commands whose `{` is still open.
    blocks: Vec<usize>,
    labels: HashMap<&'t [u8], usize>,
    jumps: Vec<(&'t [u8], usize)>,
}

impl<'t> Parser<'t> {
    fn offset(&self) -> usize {
        self.source.text.len() - self.rest.len()
    }

    fn is_posix(&self) -> bool {
        self.script.dialect == Dialect::Posix
    }

    /// Fails with the next byte as the place.
    fn fail_at_next<T>(&mut self, message: &str) -> Parsed<T> {
        self.rest.split_off_first();
        Err(message.into())
    }

    fn check_sandbox(&self) -> Parsed {
        match self.script.is_sandboxed {
            true => Err("e/r/w commands disabled in sandbox mode".into()),
            false => Ok(()),
        }
    }

    fn check_delimiter(&mut self) -> Parsed {
        match self.rest {
            [0xc2..=0xfd, ..] if self.script.utf8 => {
                self.fail_at_next("delimiter character is not a single-byte character")
            }
            _ => Ok(()),
        }
    }

    /// Of `a`, `i` or `c`.
    fn text(&mut self) -> Parsed<Vec<u8>> {
        if self.is_posix() {
            if !self.take(b'\\') {
                return self.fail_at_next("expected \\ after `a', `c' or `i'");
            } else if self.source.breaks_off_at(self.offset()) {
                return Err("incomplete command".into());
            }
            self.rest = &self.source.text[self.offset() - 1..];
        }
        arguments::text(&mut self.rest)
    }

    fn take_while(&mut self, test: impl Fn(u8) -> bool) -> &'t [u8] {
        crate::utilities::text::take_while(&mut self.rest, test)
    }

    fn skip_blanks(&mut self) {
        self.take_while(|byte| matches!(byte, b' ' | b'\t' | b'\r'));
    }

    /// Takes this byte if it comes next, after any blanks.
    fn take(&mut self, byte: u8) -> bool {
        self.skip_blanks();
        self.rest.strip_prefix(&[byte]).inspect(|&rest| self.rest = rest).is_some()
    }

    fn number(&mut self) -> Option<u64> {
        self.skip_blanks();
        take_number(&mut self.rest)
    }

    fn commands(&mut self) -> Parsed {
        while let (_, [_, ..]) =
            (self.take_while(|byte| byte.is_ascii_whitespace() || byte == b';'), self.rest)
        {
            self.command()?;
        }
        Ok(())
    }

    fn resolve_jumps(&mut self) -> Parsed {
        let end = self.script.commands.len();
        for &(label, index) in &self.jumps {
            let unknown = || format!("can't find label for jump to `{}'", show(label));
            let place =
                if label.is_empty() { end } else { *self.labels.get(label).ok_or_else(unknown)? };
            if let Action::Branch { target, .. } = &mut self.script.commands[index].action {
                *target = place;
            }
        }
        Ok(())
    }

    fn command(&mut self) -> Parsed {
        let (mut address, until) = self.addresses()?;
        let is_negated = self.take(b'!');
        self.skip_blanks();
        let letter = self.rest.split_off_first().filter(|&&letter| letter != b'\n');
        let letter = *letter.ok_or("missing command")?;
        let prepends = address == Some(Address::Line(0)) && until.is_none() && letter == b'r';
        if address == Some(Address::Line(0))
            && (self.is_posix() || !(prepends || matches!(until, Some(Address::Regex(_)))))
        {
            return Err("invalid usage of line address 0".into());
        }
        let index = self.script.commands.len();
        let takes_one: &[u8] = if self.is_posix() { b"ailr=q" } else { b"qQ" };
        match letter {
            b'!' => return Err("multiple `!'s".into()),
            _ if self.is_posix() && b"eFvzQTRW".contains(&letter) => return Err(unknown(letter)),
            _ if until.is_some() && takes_one.contains(&letter) => {
                return Err("command only uses one address".into());
            }
            b'#' if address.is_some() => return Err("comments don't accept any addresses".into()),
            b':' if address.is_some() => return Err(": doesn't want any addresses".into()),
            b'#' => drop(self.take_while(|byte| byte != b'\n')),
            b'v' => {
                let parts = self.label().split(|&byte| byte == b'.');
                if parts.map(|mut part| take_number(&mut part).unwrap_or(0)).gt(VERSION) {
                    return Err("expected newer version of sed".into());
                }
            }
            b':' => match self.label() {
                b"" => return Err("\":\" lacks a label".into()),
                label => drop(self.labels.insert(label, index)),
            },
            b'}' => {
                let opening = self.blocks.pop().ok_or("unexpected `}'")?;
                if address.is_some() {
                    return Err("`}' doesn't want any addresses".into());
                }
                self.script.commands[opening].action = Action::Block(index);
                self.expect_end()?;
            }
            _ => {
                let action = if prepends {
                    address = Some(Address::Line(1));
                    Action::PrependFile(self.path()?.into())
                } else {
                    self.action(letter, index)?
                };
                self.script.commands.push(Command { address, until, is_negated, action });
            }
        }
        Ok(())
    }

    fn addresses(&mut self) -> Parsed<(Option<Address>, Option<Address>)> {
        if self.relative_address().is_some() {
            return Err("invalid usage of +N or ~N as first address".into());
        }
        let first = self.address()?;
        if first.is_none() || !self.take(b',') {
            return Ok((first, None));
        }
        match self.relative_address().map_or_else(|| self.address(), |until| Ok(Some(until)))? {
            None => self.fail_at_next("unexpected `,'"),
            until => Ok((first, until)),
        }
    }

    fn relative_address(&mut self) -> Option<Address> {
        if self.is_posix() {
            None
        } else if self.take(b'+') {
            Some(Address::Further(self.number().unwrap_or(0)))
        } else {
            self.take(b'~').then(|| Address::Multiple(self.number().unwrap_or(0)))
        }
    }

    fn address(&mut self) -> Parsed<Option<Address>> {
        if let Some(first) = self.number() {
            let step =
                if !self.is_posix() && self.take(b'~') { self.number().unwrap_or(0) } else { 0 };
            return Ok(Some(if step > 0 {
                Address::Every { first, step }
            } else {
                Address::Line(first)
            }));
        } else if self.take(b'$') {
            return Ok(Some(Address::Last));
        } else if !self.rest.starts_with(b"/") && !self.take(b'\\') {
            return Ok(None);
        }
        self.check_delimiter()?;
        let pattern = self
            .rest
            .split_off_first()
            .and_then(|&delimiter| arguments::delimited(&mut self.rest, delimiter, true));
        let pattern = pattern.ok_or("unterminated address regex")?;
        let allowed: &[u8] = if self.is_posix() { b"" } else { b"IM \t" };
        let modifiers = self.take_while(|byte| allowed.contains(&byte));
        Ok(Some(Address::Regex(self.regex(&pattern, modifiers)?)))
    }

    fn regex(&mut self, pattern: &[u8], modifiers: &[u8]) -> Parsed<RegexId> {
        let ignore_case = modifiers.contains(&b'I');
        let is_multiline = modifiers.contains(&b'M');
        if pattern.is_empty() {
            self.has_empty_regex = true;
            return if ignore_case || is_multiline {
                Err("cannot specify modifiers on empty regexp".into())
            } else {
                Ok(None)
            };
        }
        let flags =
            Flags { ignore_case, line_end: is_multiline.then_some(self.script.end), ..self.flags };
        arguments::check_control_escapes(pattern)?;
        let without =
            |operators| Regex::new(&arguments::without_extensions(pattern, operators), flags);
        self.script.regexes.push(match self.script.dialect {
            Dialect::Gnu => Regex::new(pattern, flags)?,
            Dialect::Correct => without(b"")?,
            Dialect::Posix if flags.extended => without(b"wWsSbB<>`'")?,
            Dialect::Posix => without(b"wWsSbB<>`'+?|")?,
        });
        Ok(Some(self.script.regexes.len() - 1))
    }

    fn action(&mut self, letter: u8, index: usize) -> Parsed<Action> {
        let action = match letter {
            b'{' => {
                self.blocks.push(index);
                return Ok(Action::Block(0));
            }
            b'b' | b't' | b'T' => {
                let label = self.label();
                self.jumps.push((label, index));
                return Ok(Action::Branch {
                    target: 0,
                    if_replaced: (letter != b'b').then_some(letter == b't'),
                });
            }
            b'a' => Action::Append(self.text()?),
            b'i' => Action::Insert(self.text()?),
            b'c' => Action::Change(self.text()?),
            b'r' => Action::ReadFile(self.path()?.into()),
            b'R' => Action::ReadLine(intern(self.path()?, &mut self.script.read)),
            b'w' | b'W' => Action::Write {
                file: intern(self.path()?, &mut self.script.written),
                only_first_line: letter == b'W',
            },
            b'l' if self.is_posix() => Action::List(None),
            b'q' if self.is_posix() => Action::Quit { status: 0, prints: true },
            b'l' => Action::List(self.number().map(|width| width as usize)),
            b'q' | b'Q' => {
                Action::Quit { status: self.number().unwrap_or(0) as u8, prints: letter == b'q' }
            }
            b's' => Action::Substitute(self.substitution()?),
            b'y' => {
                self.check_delimiter()?;
                Action::Translate(arguments::translation(&mut self.rest, self.script.utf8)?)
            }
            b'e' => {
                self.check_sandbox()?;
                self.skip_blanks();
                let is_bare = matches!(self.rest, [] | [b'\n', ..]);
                Action::Execute(if is_bare { Vec::new() } else { self.text()? })
            }
            _ if b"=dDFgGhHnNpPxz".contains(&letter) => Action::Plain(letter),
            _ => return Err(unknown(letter)),
        };
        self.expect_end().map(|()| action)
    }

    fn is_at_end(&mut self) -> bool {
        self.skip_blanks();
        self.rest.first().is_none_or(|next| b"\n;}#".contains(next))
    }

    fn expect_end(&mut self) -> Parsed {
        if self.is_at_end() { Ok(()) } else { self.fail_at_next("extra characters after command") }
    }

    fn label(&mut self) -> &'t [u8] {
        self.skip_blanks();
        self.take_while(|byte| !byte.is_ascii_whitespace() && !b";}#".contains(&byte))
    }

    fn path(&mut self) -> Parsed<&'t [u8]> {
        self.check_sandbox()?;
        self.skip_blanks();
        Ok(Some(self.take_while(|byte| byte != b'\n'))
            .filter(|path| !path.is_empty())
            .ok_or("missing filename in r/R/w/W commands")?)
    }

    fn substitution(&mut self) -> Parsed<Substitution> {
        self.check_delimiter()?;
        let [pattern, replacement] =
            arguments::delimited_pair(&mut self.rest, true).ok_or("unterminated `s' command")?;
        let mut made = Substitution::default();
        let modifiers = self.substitution_flags(&mut made)?;
        made.regex = self.regex(&pattern, &modifiers)?;
        arguments::check_control_escapes(&replacement)?;
        made.replacement = arguments::replacement(&replacement, !self.is_posix());
        let groups = made.regex.map_or(9, |regex| self.script.regexes[regex].groups());
        let is_absent = |part: &mut Part| matches!(part, Part::Group(number) if *number > groups);
        for part in made.replacement.extract_if(.., is_absent) {
            if let (Part::Group(number), Dialect::Gnu) = (part, self.script.dialect) {
                return Err(format!("invalid reference \\{number} on `s' command's RHS"));
            }
        }
        Ok(made)
    }

    /// Gives those that are about matching, in capitals.
    fn substitution_flags(&mut self, made: &mut Substitution) -> Parsed<Vec<u8>> {
        const UNKNOWN: &str = "unknown option to `s'";
        let repeated = |name: &str| Err(format!("multiple {name} options to `s' command"));
        let mut modifiers = Vec::new();
        // A carriage return is skipped only as a part of a line's end.
        if self.rest.starts_with(b"\r") && self.source.breaks_off_at(self.offset() + 1) {
            return self.fail_at_next(UNKNOWN);
        }
        while !self.is_at_end() {
            match self.number() {
                Some(_) if made.occurrence > 0 => return repeated("number"),
                Some(0) => return Err("number option to `s' command may not be zero".into()),
                Some(occurrence) => made.occurrence = occurrence,
                None => match self.rest.split_off_first() {
                    Some(b'g') if made.is_global => return repeated("`g'"),
                    Some(b'g') => made.is_global = true,
                    Some(b'p') if made.prints || made.executes == Some(true) => {
                        return repeated("`p'");
                    }
                    Some(b'p') => *made.executes.as_mut().unwrap_or(&mut made.prints) = true,
                    Some(b'w') => made.file = Some(intern(self.path()?, &mut self.script.written)),
                    _ if self.is_posix() => return Err(UNKNOWN.into()),
                    Some(flag @ (b'i' | b'I' | b'm' | b'M')) => {
                        modifiers.push(flag.to_ascii_uppercase())
                    }
                    Some(b'e') => {
                        self.check_sandbox()?;
                        made.executes.get_or_insert(false);
                    }
                    _ => return Err(UNKNOWN.into()),
                },
            }
        }
        made.occurrence = made.occurrence.max(1);
        Ok(modifiers)
    }
}

fn unknown(letter: u8) -> Fault {
    format!("unknown command: `{}'", letter.escape_ascii())
}

/// The index of a path in a list, to which it is added if it is new.
fn intern(path: &[u8], paths: &mut Vec<Vec<u8>>) -> usize {
    paths.iter().position(|known| known == path).unwrap_or_else(|| {
        paths.push(path.into());
        paths.len() - 1
    })
}
