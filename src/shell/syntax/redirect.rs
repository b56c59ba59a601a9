//! Redirections and here-documents.

use super::parser::{Parsed, Parser, PlacedDocument};
use super::tree::{Action, Command, Descriptor, HereDocument, Mode, Redirect};
use super::word::{Quoting, shaped};
use super::words::{Part, Shape, Word};
use super::{is_name, is_name_byte};
use std::sync::{Arc, OnceLock};

/// A here-document whose body begins after the next newline.
pub(super) struct PendingDocument {
    /// Into the parser's `documents`.
    index: usize,
    delimiter: Vec<u8>,
    quoted: bool,
    strips_tabs: bool,
}

impl Parser<'_> {
    pub(super) fn redirect(&mut self) -> Parsed<Option<Redirect>> {
        if !matches!(self.peek(), Some(b'&' | b'<' | b'>' | b'{' | b'0'..=b'9')) {
            return Ok(None);
        } else if self.eat_all(b"&>") {
            let mode = if self.eat(b'>') { Mode::Append } else { Mode::Write };
            let action = Action::Open(mode, self.file_word()?);
            return Ok(Some(Redirect { descriptor: Descriptor::OutputAndError, action }));
        }
        let Some((given, reads)) = self.attempt(Self::redirect_start) else { return Ok(None) };
        let action = match reads {
            _ if self.eat(b'&') => {
                let or_file = !reads && matches!(given, None | Some(Descriptor::Number(1)));
                Action::Duplicate { source: self.required_word()?, or_file }
            }
            true if self.eat_all(b"<<") => Action::HereString(self.required_word()?),
            true if self.eat(b'<') => self.here_document()?,
            true if self.eat(b'>') => Action::Open(Mode::ReadWrite, self.file_word()?),
            true => Action::Open(Mode::Read, self.file_word()?),
            false if self.eat(b'>') => Action::Open(Mode::Append, self.file_word()?),
            false if self.eat(b'|') => Action::Open(Mode::Clobber, self.file_word()?),
            false => Action::Open(Mode::Write, self.file_word()?),
        };
        let descriptor = given.unwrap_or(Descriptor::Number((!reads).into()));
        Ok(Some(Redirect { descriptor, action }))
    }

    /// Its braces count under bash's rules.
    fn file_word(&mut self) -> Parsed<Word> {
        let word = self.required_word()?;
        let braced = super::braces::find(&word.parts);
        Ok(match braced.or_else(|message| self.fail_at(self.input.at, message))? {
            Some(braced) => Word { shape: Shape::Braced(braced.into()), ..word },
            None => word,
        })
    }

    /// Takes an optional descriptor and then `<` or `>`, and says whether it was `<`.
    fn redirect_start(&mut self) -> Option<(Option<Descriptor>, bool)> {
        let mut number = None;
        let mut name = None;
        if self.peek()?.is_ascii_digit() {
            let digits = self.take_while(|byte| byte.is_ascii_digit());
            number = Some(str::from_utf8(&digits).ok()?.parse::<i32>().ok()? as u32);
        } else if self.eat(b'{') {
            name = Some(
                Some(self.take_while(is_name_byte))
                    .filter(|name| is_name(name) && self.eat(b'}'))?,
            );
        }
        let reads = self.eat(b'<');
        if !(reads || self.eat(b'>')) || self.peek() == Some(b'(') {
            return None;
        }
        let variable = name.map(|name| Descriptor::Variable(self.context.variable(&name)));
        Some((number.map(Descriptor::Number).or(variable), reads))
    }

    /// The stage before `|&`.
    pub(super) fn with_errors_piped(&mut self, command: Command) -> Command {
        let source = shaped(vec![Part::Literal([b'1'].into())]);
        let action = Action::Duplicate { source, or_file: false };
        let redirects = [Redirect { descriptor: Descriptor::Number(2), action }].into();
        Command::Redirected { command: command.into(), redirects, line: self.line() }
    }

    fn here_document(&mut self) -> Parsed<Action> {
        let strips_tabs = self.eat(b'-');
        self.skip_blanks();
        let operator = self.input.at;
        self.required_word()?;
        let (delimiter, quoted) = remove_quotes(&self.input.text[operator..self.input.at]);
        let document = Arc::new(OnceLock::new());
        let index = self.documents.len();
        self.pending_documents.push(PendingDocument { index, delimiter, quoted, strips_tabs });
        self.documents.push(PlacedDocument { document: document.clone(), operator, body: None });
        Ok(Action::HereDocument(document))
    }

    #[inline]
    pub(super) fn read_here_documents(&mut self) -> Parsed<()> {
        if self.pending_documents.is_empty() { Ok(()) } else { self.read_pending_documents() }
    }

    fn read_pending_documents(&mut self) -> Parsed<()> {
        for pending in std::mem::take(&mut self.pending_documents) {
            let start = self.input.at;
            let text = self.here_document_lines(&pending);
            let source = &self.input.text[start..self.input.at];
            let source = source.strip_suffix(b"\n").unwrap_or(source).into();
            let is_plain = pending.quoted || memchr::memchr3(b'$', b'`', b'\\', &text).is_none();
            let body = match is_plain {
                // As a constant it would be held twice.
                true => Word { parts: [Part::Quoted(text.into())].into(), shape: Shape::Single },
                false => self.within(text, start, |parser| parser.word(Quoting::HereDocument))?,
            };
            let placed = &mut self.documents[pending.index];
            placed.body = Some(start);
            placed.document.get_or_init(|| HereDocument { body, source });
        }
        Ok(())
    }

    /// The end of the text ends a here-document too.
    fn here_document_lines(&mut self, pending: &PendingDocument) -> Vec<u8> {
        let mut text = Vec::new();
        let mut continued = false;
        while self.peek_raw().is_some() {
            let length = memchr::memchr(b'\n', self.rest()).map_or(self.rest().len(), |at| at + 1);
            let mut line = &self.input.text[self.input.at..][..length];
            self.input.at += length;
            while pending.strips_tabs && !continued && line.first() == Some(&b'\t') {
                line = &line[1..];
            }
            let content = line.strip_suffix(b"\n").unwrap_or(line);
            if !continued && content == pending.delimiter {
                break;
            }
            let backslashes = content.iter().rev().take_while(|&&byte| byte == b'\\').count();
            continued = !pending.quoted && backslashes % 2 == 1;
            text.extend_from_slice(line);
        }
        text
    }
}

/// A delimiter as it must appear, and whether any of it was quoted.
fn remove_quotes(word: &[u8]) -> (Vec<u8>, bool) {
    let mut delimiter = Vec::new();
    let mut quoted = false;
    let mut open = None;
    let mut bytes = word.iter().copied().peekable();
    while let Some(byte) = bytes.next() {
        match (byte, open) {
            (b'\'' | b'"', None) => (open, quoted) = (Some(byte), true),
            _ if open == Some(byte) => open = None,
            (b'\\', None | Some(b'"')) if bytes.next_if_eq(&b'\n').is_some() => {}
            (b'\\', None) => {
                quoted = true;
                delimiter.extend(bytes.next());
            }
            (b'\\', Some(b'"')) => {
                delimiter.push(bytes.next_if(|next| b"$`\"\\".contains(next)).unwrap_or(byte));
            }
            _ => delimiter.push(byte),
        }
    }
    (delimiter, quoted)
}
