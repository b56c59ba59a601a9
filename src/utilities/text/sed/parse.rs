//! Reads the commands of a script. The messages are those of GNU's sed.

use super::arguments::{self, Fault};
use super::script::{Action, Address, Command, Part, RegexId, Script, Substitution};
use crate::shell::utility::Stop;
use crate::utilities::Result;
use crate::utilities::options::{show, take_number};
use crate::utilities::regex::{Flags, Regex};
use std::collections::HashMap;

type Parsed<T = ()> = std::result::Result<T, Fault>;

/// Adds the commands of `text` to a script that has its settings.
pub fn parse(text: &[u8], script: Script, extended: bool) -> Result<Script> {
    let flags =
        Flags { extended, utf8: script.utf8, escapes: true, strict: true, ..Flags::default() };
    let mut parser = Parser {
        rest: text,
        script,
        flags,
        has_empty_regex: false,
        blocks: Vec::new(),
        labels: HashMap::new(),
        jumps: Vec::new(),
    };
    parser.script.is_quiet |= text.starts_with(b"#n");
    match parser.commands() {
        Ok(()) => Ok(parser.script),
        Err(Fault::Unsupported(what)) => Err(Stop::Unsupported(what.into())),
        Err(Fault::Wrong(message)) => {
            let before = &text[..text.len() - parser.rest.len()];
            let before = before.strip_suffix(b"\n").unwrap_or(before);
            let lines: Vec<_> = before.split(|&byte| byte == b'\n').collect();
            let (line, column) = (lines.len(), lines[lines.len() - 1].len());
            Err(Stop::Failed(1, format!("script line {line}, char {column}: {message}")))
        }
    }
}

struct Parser<'t> {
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
        if !self.blocks.is_empty() {
            return Err("unmatched `{'".into());
        } else if self.has_empty_regex && self.script.regexes.is_empty() {
            return Err("no previous regular expression".into());
        }
        let end = self.script.commands.len();
        for &(label, index) in &self.jumps {
            let unknown =
                || Fault::Wrong(format!("can't find label for jump to `{}'", show(label)));
            let place =
                if label.is_empty() { end } else { *self.labels.get(label).ok_or_else(unknown)? };
            if let Action::Branch { target, .. } = &mut self.script.commands[index].action {
                *target = place;
            }
        }
        Ok(())
    }

    fn command(&mut self) -> Parsed {
        let (address, until) = self.addresses()?;
        let is_negated = self.take(b'!');
        self.skip_blanks();
        let letter = *self
            .rest
            .split_off_first()
            .filter(|&&letter| letter != b'\n')
            .ok_or("missing command")?;
        let index = self.script.commands.len();
        match letter {
            b'#' | b':' | b'}' if address.is_some() => {
                return Err(Fault::Wrong(format!(
                    "{} doesn't want any addresses",
                    char::from(letter)
                )));
            }
            b'q' | b'Q' if until.is_some() => return Err("command only uses one address".into()),
            b'#' => drop(self.take_while(|byte| byte != b'\n')),
            b'v' => drop(self.label()),
            b':' => match self.label() {
                b"" => return Err("\":\" lacks a label".into()),
                label => drop(self.labels.insert(label, index)),
            },
            b'}' => {
                let opening = self.blocks.pop().ok_or("unexpected `}'")?;
                self.script.commands[opening].action = Action::Block(index);
                self.expect_end()?;
            }
            _ => {
                let action = self.action(letter, index)?;
                self.script.commands.push(Command { address, until, is_negated, action });
            }
        }
        Ok(())
    }

    fn addresses(&mut self) -> Parsed<(Option<Address>, Option<Address>)> {
        let first = self.address()?;
        let until = match first.is_some() && self.take(b',') {
            false => None,
            true if self.take(b'+') => Some(Address::Further(self.number().unwrap_or(0))),
            true if self.take(b'~') => Some(Address::Multiple(self.number().unwrap_or(0))),
            true => Some(self.address()?.ok_or("unexpected `,'")?),
        };
        match (first, until) {
            (Some(Address::Line(0)), Some(Address::Regex(_))) => Ok((first, until)),
            (Some(Address::Line(0)), None) if self.rest.trim_ascii_start().starts_with(b"r") => {
                Err(Fault::Unsupported("command 0r"))
            }
            (Some(Address::Line(0)), _) => Err("invalid usage of line address 0".into()),
            _ => Ok((first, until)),
        }
    }

    fn address(&mut self) -> Parsed<Option<Address>> {
        if let Some(first) = self.number() {
            let step = if self.take(b'~') { self.number().unwrap_or(0) } else { 0 };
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
        let pattern = self
            .rest
            .split_off_first()
            .and_then(|&delimiter| arguments::delimited(&mut self.rest, delimiter, true));
        let pattern = pattern.ok_or("unterminated address regex")?;
        let modifiers = self.take_while(|byte| b"IM \t".contains(&byte));
        Ok(Some(Address::Regex(self.regex(
            &pattern,
            modifiers.contains(&b'I'),
            modifiers.contains(&b'M'),
        )?)))
    }

    fn regex(&mut self, pattern: &[u8], ignore_case: bool, is_multiline: bool) -> Parsed<RegexId> {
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
        self.script.regexes.push(Regex::new(pattern, flags).map_err(Fault::Wrong)?);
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
            b'a' => Action::Append(arguments::text(&mut self.rest)?),
            b'i' => Action::Insert(arguments::text(&mut self.rest)?),
            b'c' => Action::Change(arguments::text(&mut self.rest)?),
            b'r' => Action::ReadFile(self.path()?.into()),
            b'R' => Action::ReadLine(intern(self.path()?, &mut self.script.read)),
            b'w' | b'W' => Action::Write {
                file: intern(self.path()?, &mut self.script.written),
                only_first_line: letter == b'W',
            },
            b'l' => Action::List(self.number().map(|width| width as usize)),
            b'q' | b'Q' => {
                Action::Quit { status: self.number().unwrap_or(0) as u8, prints: letter == b'q' }
            }
            b's' => Action::Substitute(self.substitution()?),
            b'y' => Action::Translate(arguments::translation(&mut self.rest, self.script.utf8)?),
            b'e' => return Err(Fault::Unsupported("command e")),
            _ if b"=dDFgGhHnNpPxz".contains(&letter) => Action::Plain(letter),
            _ => return Err(Fault::Wrong(format!("unknown command: `{}'", letter.escape_ascii()))),
        };
        self.expect_end().map(|()| action)
    }

    fn is_at_end(&mut self) -> bool {
        self.skip_blanks();
        self.rest.first().is_none_or(|next| b"\n;}#".contains(next))
    }

    fn expect_end(&mut self) -> Parsed {
        if self.is_at_end() { Ok(()) } else { Err("extra characters after command".into()) }
    }

    fn label(&mut self) -> &'t [u8] {
        self.skip_blanks();
        self.take_while(|byte| !byte.is_ascii_whitespace() && !b";}#".contains(&byte))
    }

    fn path(&mut self) -> Parsed<&'t [u8]> {
        self.skip_blanks();
        Ok(Some(self.take_while(|byte| byte != b'\n'))
            .filter(|path| !path.is_empty())
            .ok_or("missing filename in r/R/w/W commands")?)
    }

    fn substitution(&mut self) -> Parsed<Substitution> {
        let [pattern, replacement] =
            arguments::delimited_pair(&mut self.rest, true).ok_or("unterminated `s' command")?;
        let replacement = arguments::replacement(&replacement);
        let mut made = Substitution {
            regex: None,
            replacement,
            occurrence: 1,
            is_global: false,
            prints: false,
            file: None,
        };
        let (mut ignore_case, mut is_multiline) = (false, false);
        while !self.is_at_end() {
            match self.number() {
                Some(0) => return Err("number option to `s' command may not be zero".into()),
                Some(occurrence) => made.occurrence = occurrence,
                None => match self.rest.split_off_first() {
                    Some(b'g') => made.is_global = true,
                    Some(b'p') => made.prints = true,
                    Some(b'i' | b'I') => ignore_case = true,
                    Some(b'm' | b'M') => is_multiline = true,
                    Some(b'w') => made.file = Some(intern(self.path()?, &mut self.script.written)),
                    Some(b'e') => return Err(Fault::Unsupported("flag e")),
                    _ => return Err("unknown option to `s'".into()),
                },
            }
        }
        made.regex = self.regex(&pattern, ignore_case, is_multiline)?;
        let groups = made.regex.map_or(9, |regex| self.script.regexes[regex].groups());
        match made
            .replacement
            .iter()
            .find(|part| matches!(part, Part::Group(number) if *number > groups))
        {
            Some(Part::Group(number)) => {
                Err(Fault::Wrong(format!("invalid reference \\{number} on `s' command's RHS")))
            }
            _ => Ok(made),
        }
    }
}

/// The index of a path in a list, to which it is added if it is new.
fn intern(path: &[u8], paths: &mut Vec<Vec<u8>>) -> usize {
    paths.iter().position(|known| known == path).unwrap_or_else(|| {
        paths.push(path.into());
        paths.len() - 1
    })
}
