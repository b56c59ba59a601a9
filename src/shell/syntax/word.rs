//! Reads the parts of a word, under each of the language's sets of quoting rules.

use super::parser::{Parsed, Parser, ends_word};
use super::words::{Name, Operation, Part, Shape, Word};
use super::{braces, name_length};

/// Where a word is, which decides what ends it and what quotes mean.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Quoting {
    Plain,
    /// An argument of `eval` or `let`, which may be written `name=( … )`.
    Evaluated,
    /// After `=~`, where `|` and parentheses belong to the word.
    Regex,
    /// Inside `${…}`, up to one of these bytes.
    Operand(&'static [u8]),
    /// Up to the matching `]`.
    Subscript,
    DoubleQuoted,
    /// Inside `"${…}"`.
    QuotedOperand,
    HereDocument,
    /// Up to one of these bytes, or a closing bracket that has no opening one.
    Arithmetic(&'static [u8]),
}

impl Quoting {
    pub(super) fn is_quoted(self) -> bool {
        !matches!(
            self,
            Self::Plain | Self::Evaluated | Self::Regex | Self::Operand(_) | Self::Subscript
        )
    }

    /// Whether a backslash before this byte is removed.
    fn escapes(self, byte: u8) -> bool {
        match byte {
            b'$' | b'`' | b'\\' => true,
            b'"' => self != Self::HereDocument,
            b'}' if self == Self::QuotedOperand => true,
            _ => !self.is_quoted(),
        }
    }
}

/// Gathers parts, joining neighbouring text.
#[derive(Default)]
pub(super) struct Parts {
    parts: Vec<Part>,
    text: Vec<u8>,
    text_is_quoted: bool,
}

impl Parts {
    pub(super) fn text(&mut self, text: &[u8], quoted: bool) {
        if quoted != self.text_is_quoted {
            self.end_text();
            self.text_is_quoted = quoted;
        }
        self.text.extend_from_slice(text);
    }

    pub(super) fn push(&mut self, part: Part) {
        self.end_text();
        self.add(part);
    }

    /// Most words have one part, and are kept with no room to spare.
    fn add(&mut self, part: Part) {
        if self.parts.is_empty() {
            self.parts.reserve_exact(1);
        }
        self.parts.push(part);
    }

    /// Even empty quotes make a field.
    pub(super) fn quoted(&mut self, text: &[u8]) {
        if text.is_empty() { self.push(Part::Quoted([].into())) } else { self.text(text, true) }
    }

    fn end_text(&mut self) {
        if !self.text.is_empty() {
            let text = self.text[..].into();
            self.text.clear();
            self.add(if self.text_is_quoted { Part::Quoted(text) } else { Part::Literal(text) });
        }
    }

    pub(super) fn finish(mut self) -> Vec<Part> {
        self.end_text();
        self.parts
    }
}

/// The brackets that are open within a word.
#[derive(Default)]
struct Open {
    brackets: usize,
    /// Each `?` in arithmetic, whose `:` does not end a slice's offset.
    questions: usize,
    /// In `"${x:-'}'}"` single quotes are kept, but still hide the brace.
    single_quote: bool,
}

impl Parser<'_> {
    pub(super) fn sees_word(&mut self) -> bool {
        !self.at_word_end() || self.sees(b"<(") || self.sees(b">(")
    }

    pub(super) fn word(&mut self, quoting: Quoting) -> Parsed<Word> {
        let parts = self.parts(quoting)?;
        Ok(shaped(with_tildes(parts, self.assignment_depth == Some(self.depth.wrapping_sub(1)))))
    }

    /// A word that may become many through braces.
    pub(super) fn argument(&mut self) -> Parsed<Word> {
        self.argument_in(Quoting::Plain)
    }

    pub(super) fn argument_in(&mut self, quoting: Quoting) -> Parsed<Word> {
        let start = self.input.at;
        let length = self.rest().iter().take_while(|&&byte| is_ordinary(byte)).count();
        // Most words are plain text.
        if let (text @ [_, ..], [b' ' | b'\n' | b';', ..] | []) = self.rest().split_at(length) {
            let parts = [Part::Literal(text.into())].into();
            let word = Word { parts, shape: Shape::Constant(text.into()) };
            self.input.at += length;
            return Ok(word);
        }
        let parts = self.parts(quoting)?;
        let braced = braces::find(&parts).or_else(|message| self.fail_at(start, message))?;
        let word = shaped(with_argument_tildes(parts));
        Ok(match braced {
            Some(braced) => Word { shape: Shape::Braced(braced.into()), ..word },
            None => word,
        })
    }

    pub(super) fn parts(&mut self, quoting: Quoting) -> Parsed<Vec<Part>> {
        let mut parts = Parts::default();
        self.read_parts(&mut parts, quoting)?;
        Ok(parts.finish())
    }

    fn read_parts(&mut self, parts: &mut Parts, quoting: Quoting) -> Parsed<()> {
        let quoted = quoting.is_quoted();
        let is_plain = matches!(quoting, Quoting::Plain | Quoting::Evaluated);
        let mut open = Open::default();
        while let Some(byte) = self.peek() {
            let bytes = self.rest().iter();
            let ordinary = match quoting {
                Quoting::DoubleQuoted | Quoting::HereDocument => {
                    bytes.take_while(|byte| !matches!(byte, b'$' | b'`' | b'\\' | b'"')).count()
                }
                _ => bytes.take_while(|&&byte| is_ordinary(byte)).count(),
            };
            if ordinary > 0 {
                parts.text(&self.rest()[..ordinary], quoted);
                self.input.at += ordinary;
                continue;
            }
            match byte {
                b'\\' => self.backslash(parts, quoting),
                b'$' => self.nested(|parser| parser.dollar(parts, quoting))?,
                b'\r' if is_plain && self.input.is_file && self.sees(b"\r\n") => {
                    return self.fail(super::saved::STRAY_RETURN.into());
                }
                b'`' => parts.push(self.backquotes(quoting)?),
                b'\'' if !quoted => parts.quoted(&self.single_quotes()?),
                b'"' if !matches!(quoting, Quoting::DoubleQuoted | Quoting::HereDocument) => {
                    self.double_quotes(parts)?;
                }
                b'<' | b'>' if is_plain && self.sees(&[byte, b'(']) => {
                    parts.push(self.nested(Self::process_substitution)?);
                }
                _ if self.ends(byte, quoting, &mut open, parts) => return Ok(()),
                _ => {
                    parts.text(&[byte], quoted);
                    self.advance();
                }
            }
        }
        if is_plain && open.brackets > 0 { self.unexpected("`)`") } else { Ok(()) }
    }

    /// Whether this unquoted byte ends the word. Otherwise it is counted if it is a bracket.
    fn ends(&self, byte: u8, quoting: Quoting, open: &mut Open, parts: &Parts) -> bool {
        let openers: &[u8] = if quoting == Quoting::Evaluated { b"?*+@!=" } else { b"?*+@!" };
        let may_open =
            !parts.text_is_quoted && parts.text.last().is_some_and(|last| openers.contains(last));
        match (quoting, byte) {
            (Quoting::Plain | Quoting::Evaluated, b'(') if may_open || open.brackets > 0 => {
                open.brackets += 1
            }
            (Quoting::Regex, b'(') | (Quoting::Subscript, b'[') => open.brackets += 1,
            (Quoting::Arithmetic(_), b'(' | b'[') => open.brackets += 1,
            (Quoting::Plain | Quoting::Evaluated | Quoting::Regex, b')')
            | (Quoting::Subscript, b']')
            | (Quoting::Arithmetic(_), b')' | b']') => match open.brackets {
                0 => return true,
                _ => open.brackets -= 1,
            },
            (Quoting::Regex, b'|') => {}
            (Quoting::Plain | Quoting::Evaluated | Quoting::Regex, _) => {
                return open.brackets == 0 && ends_word(byte);
            }
            (Quoting::Arithmetic(_), b'?') => open.questions += 1,
            (Quoting::Arithmetic(_), b':') if open.questions > 0 => open.questions -= 1,
            (Quoting::Arithmetic(ends) | Quoting::Operand(ends), _) => return ends.contains(&byte),
            (Quoting::DoubleQuoted, _) => return byte == b'"',
            (Quoting::QuotedOperand, b'\'') => {
                let next_quote = self.rest()[1..].iter().find(|byte| b"'\"\n".contains(byte));
                open.single_quote = !open.single_quote && next_quote == Some(&b'\'');
            }
            (Quoting::QuotedOperand, _) => return byte == b'}' && !open.single_quote,
            (Quoting::Subscript | Quoting::HereDocument, _) => {}
        }
        false
    }

    fn backslash(&mut self, parts: &mut Parts, quoting: Quoting) {
        self.advance();
        match self.take_raw() {
            Some(byte) if quoting.escapes(byte) => parts.text(&[byte], true),
            Some(byte) => parts.text(&[b'\\', byte], true),
            None => parts.text(b"\\", true),
        }
    }

    fn single_quotes(&mut self) -> Parsed<Vec<u8>> {
        let start = self.input.at;
        self.advance();
        loop {
            self.input.at += memchr::memchr(b'\'', self.rest()).unwrap_or(self.rest().len());
            match self.take_raw() {
                Some(b'\'') => return Ok(self.input.text[start + 1..self.input.at - 1].to_vec()),
                Some(_) => {}
                None => return self.unclosed(start, "'"),
            }
        }
    }

    pub(super) fn double_quotes(&mut self, parts: &mut Parts) -> Parsed<()> {
        let start = self.input.at;
        self.advance();
        if self.peek() == Some(b'"') {
            parts.quoted(b"");
        }
        self.read_parts(parts, Quoting::DoubleQuoted)?;
        if self.eat(b'"') { Ok(()) } else { self.unclosed(start, "\"") }
    }
}

/// Whether the byte stands for itself under every kind of quoting.
pub(super) fn is_ordinary(byte: u8) -> bool {
    const ORDINARY: [bool; 256] = {
        let mut table = [true; 256];
        let mut byte = 0u8;
        while byte.is_ascii() {
            table[byte as usize] =
                byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-' | b'.' | b',' | b'=');
            byte += 1;
        }
        table
    };
    ORDINARY[byte as usize]
}

/// Marks a `~` that begins the word or, in an assignment, follows a colon.
pub(super) fn with_tildes(parts: Vec<Part>, assignment: bool) -> Vec<Part> {
    if !has_tilde(&parts) {
        return parts;
    }
    let mut marked = Parts::default();
    let count = parts.len();
    for (index, part) in parts.into_iter().enumerate() {
        let Part::Literal(text) = part else {
            marked.push(part);
            continue;
        };
        for (number, piece) in text.split_inclusive(|&byte| assignment && byte == b':').enumerate()
        {
            let end = piece.iter().position(|&byte| byte == b'/' || byte == b':');
            let end = end.or((index + 1 == count).then_some(piece.len()));
            match end.filter(|_| piece[0] == b'~' && (index == 0 || number > 0)) {
                Some(end) => {
                    marked.push(Part::Tilde(piece[1..end].into()));
                    marked.text(&piece[end..], false);
                }
                None => marked.text(piece, false),
            }
        }
    }
    marked.finish()
}

fn with_argument_tildes(mut parts: Vec<Part>) -> Vec<Part> {
    let Some(Part::Literal(first)) = parts.first().filter(|_| has_tilde(&parts)) else {
        return parts;
    };
    let length = name_length(first);
    if length == 0 || first.get(length) != Some(&b'=') {
        return with_tildes(parts, false);
    }
    let (name, value) = first.split_at(length + 1);
    let name = Part::Literal(name.into());
    if value.is_empty() {
        parts.remove(0);
    } else {
        parts[0] = Part::Literal(value.into());
    }
    let value = with_tildes(parts, true).into_iter().map(|part| match part {
        Part::Tilde(user) => Part::ArgumentTilde(user),
        other => other,
    });
    [name].into_iter().chain(value).collect()
}

fn has_tilde(parts: &[Part]) -> bool {
    parts.iter().any(|part| matches!(part, Part::Literal(text) if text.contains(&b'~')))
}

pub(super) fn shaped(parts: Vec<Part>) -> Word {
    let texts = parts.iter().map(|part| match part {
        Part::Literal(text) | Part::Quoted(text) => Some(&**text),
        _ => None,
    });
    let shape = if may_glob(&parts) || !parts.iter().all(gives_one_field) {
        Shape::General
    } else if texts.clone().all(|text| text.is_some()) {
        Shape::Constant(match &*parts {
            [Part::Literal(text) | Part::Quoted(text)] => text.clone(),
            _ => texts.flatten().collect::<Vec<_>>().concat().into(),
        })
    } else {
        Shape::Single
    };
    Word { parts: parts.into(), shape }
}

fn may_glob(parts: &[Part]) -> bool {
    let mut bracket_is_open = false;
    let literals = parts
        .iter()
        .filter_map(|part| if let Part::Literal(text) = part { Some(text) } else { None });
    literals.flatten().any(|&byte| {
        bracket_is_open |= byte == b'[';
        matches!(byte, b'*' | b'?' | b'(') || byte == b']' && bracket_is_open
    })
}

fn gives_one_field(part: &Part) -> bool {
    match part {
        Part::Parameter { parameter, quoted } => {
            let inner_is_one = match &parameter.operation {
                Operation::Fallback { word, .. } => word.parts.iter().all(gives_one_field),
                _ => true,
            };
            let is_list = matches!(parameter.name, Name::List { joined: false, .. });
            *quoted && inner_is_one && !is_list && !parameter.indirect
        }
        Part::Variable { quoted, .. }
        | Part::Positional { quoted, .. }
        | Part::Command { quoted, .. }
        | Part::Arithmetic { quoted, .. } => *quoted,
        _ => true,
    }
}
