//! The parser's cursor: line continuations, blanks, aliases, line numbers and errors.
//!
//! There is no separate lexer, because what a byte means depends on the grammar around it.

use super::redirect::PendingDocument;
use super::tree::{Excerpt, HereDocument};
use super::{Context, Input, MAX_NESTING};
use std::ops::Range;
use std::sync::{Arc, OnceLock};

/// The most aliases that one command may expand.
const MAX_ALIASES: usize = 10_000;

/// What is wrong with a script, and at which byte.
#[derive(Debug)]
pub struct SyntaxError {
    pub offset: usize,
    pub line: u32,
    pub message: String,
}

pub type Parsed<T> = Result<T, SyntaxError>;

/// An alias whose value is being read. It is not expanded again until that ends.
struct ActiveAlias {
    name: Vec<u8>,
    end: usize,
    ends_in_blank: bool,
}

/// A here-document, and where its operator and body are.
pub(super) struct PlacedDocument {
    pub document: Arc<OnceLock<HereDocument>>,
    pub operator: usize,
    pub body: Option<usize>,
}

pub struct Parser<'a> {
    pub(super) input: Input,
    pub(super) context: &'a mut dyn Context,
    pub(super) depth: usize,
    /// The depth of the assignment that is being read. In its `${x:-…}` a `~` may follow a colon.
    pub(super) assignment_depth: Option<usize>,
    pub(super) pending_documents: Vec<PendingDocument>,
    pub(super) documents: Vec<PlacedDocument>,
    /// Offsets of `((` that turned out to open two subshells. Trying again could take for ever.
    pub(super) not_arithmetic: Vec<usize>,
    aliases: Vec<ActiveAlias>,
    aliases_expanded: usize,
}

pub(super) fn ends_word(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t' | b'\n' | b';' | b'&' | b'|' | b'<' | b'>' | b'(' | b')')
}

impl<'a> Parser<'a> {
    pub fn new(input: Input, context: &'a mut dyn Context) -> Self {
        Self {
            input,
            context,
            depth: 0,
            assignment_depth: None,
            pending_documents: Vec::new(),
            documents: Vec::new(),
            not_arithmetic: Vec::new(),
            aliases: Vec::new(),
            aliases_expanded: 0,
        }
    }

    /// Parses a text that was taken out of this one at `start`, such as a backquoted command.
    pub(super) fn within<T>(
        &mut self,
        text: Vec<u8>,
        start: usize,
        parse: impl FnOnce(&mut Parser) -> Parsed<T>,
    ) -> Parsed<T> {
        let input = Input::new(text, self.line_at(start));
        let mut context = Enclosed { context: self.context, has_aliases: true };
        let mut parser = Parser { depth: self.depth, ..Parser::new(input, &mut context) };
        parser.nested(parse).map_err(|error| SyntaxError { offset: start + error.offset, ..error })
    }

    pub(super) fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        if self.depth == MAX_NESTING {
            return self.fail(format!("nesting exceeds the limit of {MAX_NESTING} levels"));
        }
        self.depth += 1;
        let result = parse(self);
        self.depth -= 1;
        result
    }

    /// The next byte, even if it begins a line continuation.
    #[inline]
    pub(super) fn peek_raw(&mut self) -> Option<u8> {
        if self.input.at == self.input.text.len() && self.input.is_piecemeal {
            self.context.fetch_line(&mut self.input.text);
        }
        self.input.text.get(self.input.at).copied()
    }

    #[inline(always)]
    pub(super) fn peek(&mut self) -> Option<u8> {
        match self.input.text.get(self.input.at) {
            None | Some(b'\\') => self.peek_further(),
            byte => byte.copied(),
        }
    }

    #[cold]
    fn peek_further(&mut self) -> Option<u8> {
        loop {
            let byte = self.peek_raw()?;
            if byte != b'\\' || self.rest().get(1) != Some(&b'\n') {
                return Some(byte);
            }
            self.input.at += 2;
        }
    }

    pub(super) fn take_raw(&mut self) -> Option<u8> {
        self.peek_raw().inspect(|_| self.advance())
    }

    pub(super) fn advance(&mut self) {
        self.input.at += 1;
    }

    /// What has been read of the text after the cursor: at least the current line.
    pub(super) fn rest(&self) -> &[u8] {
        &self.input.text[self.input.at..]
    }

    #[inline(always)]
    pub(super) fn eat(&mut self, byte: u8) -> bool {
        let found = self.peek() == Some(byte);
        self.input.at += usize::from(found);
        found
    }

    /// Keeps the cursor where it was unless `parse` finds something.
    pub(super) fn attempt<T>(&mut self, parse: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        let start = self.input.at;
        let found = parse(self);
        if found.is_none() {
            self.input.at = start;
        }
        found
    }

    #[inline(always)]
    pub(super) fn eat_all(&mut self, bytes: &[u8]) -> bool {
        self.peek() == Some(bytes[0]) && self.eat_through_continuations(bytes)
    }

    #[inline(never)]
    fn eat_through_continuations(&mut self, bytes: &[u8]) -> bool {
        self.attempt(|parser| bytes.iter().all(|&byte| parser.eat(byte)).then_some(())).is_some()
    }

    #[inline]
    pub(super) fn sees(&mut self, bytes: &[u8]) -> bool {
        let start = self.input.at;
        let found = self.eat_all(bytes);
        self.input.at = start;
        found
    }

    #[inline]
    pub(super) fn take_while(&mut self, wanted: impl Fn(u8) -> bool) -> Vec<u8> {
        let length = self.rest().iter().take_while(|&&byte| byte != b'\\' && wanted(byte)).count();
        let mut taken = self.rest()[..length].to_vec();
        self.input.at += length;
        while let Some(byte) = self.peek().filter(|&byte| wanted(byte)) {
            taken.push(byte);
            self.advance();
        }
        taken
    }

    /// Looks past a word and the blanks after it, to spare an attempt that cannot succeed.
    pub(super) fn peek_past(&self, in_word: impl Fn(u8) -> bool) -> Option<u8> {
        self.rest()
            .iter()
            .copied()
            .skip_while(|&byte| in_word(byte))
            .find(|&byte| byte != b' ' && byte != b'\t')
    }

    pub(super) fn at_word_end(&mut self) -> bool {
        self.peek().is_none_or(ends_word)
    }

    /// Takes the next word if it is exactly this, without quotes.
    #[inline(always)]
    pub(super) fn eat_keyword(&mut self, keyword: &str) -> bool {
        self.peek() == Some(keyword.as_bytes()[0]) && self.eat_whole_word(keyword)
    }

    #[inline(never)]
    fn eat_whole_word(&mut self, word: &str) -> bool {
        let mut pairs = self.rest().iter().zip(word.as_bytes());
        if pairs.find(|(found, wanted)| found != wanted).is_some_and(|(found, _)| *found != b'\\') {
            return false;
        }
        let whole = |parser: &mut Self| parser.eat_all(word.as_bytes()) && parser.at_word_end();
        self.attempt(|parser| whole(parser).then_some(())).is_some()
    }

    /// Takes the next word if it has no quotes or expansions.
    pub(super) fn plain_word(&mut self) -> Option<Vec<u8>> {
        self.attempt(|parser| {
            let word = parser.take_while(|byte| !ends_word(byte) && !b"\\'\"$`".contains(&byte));
            (!word.is_empty() && parser.at_word_end()).then_some(word)
        })
    }

    /// Skips blanks and a comment.
    pub(super) fn skip_blanks(&mut self) {
        while matches!(self.peek(), Some(b' ' | b'\t')) {
            self.advance();
        }
        if self.peek() == Some(b'#') {
            self.input.at += self.rest().iter().take_while(|&&byte| byte != b'\n').count();
        }
    }

    /// Takes a newline, and the here-documents that were waiting for it.
    pub(super) fn eat_newline(&mut self) -> Parsed<bool> {
        let found = self.eat(b'\n');
        if found {
            self.read_here_documents()?;
        }
        Ok(found)
    }

    pub(super) fn skip_newlines(&mut self) -> Parsed<()> {
        self.skip_blanks();
        while self.eat_newline()? {
            self.skip_blanks();
        }
        Ok(())
    }

    /// Replaces the next word by its alias, as often as that applies. Says whether it did.
    pub(super) fn expand_aliases(&mut self) -> Parsed<bool> {
        let before = self.aliases_expanded;
        loop {
            self.skip_blanks();
            if !self.input.expands_aliases || !self.context.has_aliases() {
                return Ok(false);
            }
            let start = self.input.at;
            let name = self.plain_word().unwrap_or_default();
            let end = std::mem::replace(&mut self.input.at, start);
            let active = self.aliases.iter().any(|alias| alias.end > start && alias.name == name);
            let Some(value) = self.context.alias(&name).filter(|_| !active) else {
                return Ok(self.aliases_expanded > before);
            };
            let value = value.to_vec();
            self.aliases_expanded += 1;
            if self.aliases_expanded > MAX_ALIASES {
                return self.fail(format!("aliases exceed the limit of {MAX_ALIASES} expansions"));
            }
            self.splice_alias(name, start..end, &value);
        }
    }

    fn splice_alias(&mut self, name: Vec<u8>, word: Range<usize>, value: &[u8]) {
        self.line_at(word.start);
        self.aliases.retain(|alias| alias.end > word.start);
        for alias in &mut self.aliases {
            alias.end = alias.end.max(word.end) - word.len() + value.len();
        }
        let ends_in_blank = matches!(value.last(), Some(b' ' | b'\t'));
        self.aliases.push(ActiveAlias { name, end: word.start + value.len(), ends_in_blank });
        self.input.text.splice(word, value.iter().copied());
    }

    /// Skips blanks. After an alias that ends in one, the next word may be an alias too.
    pub(super) fn skip_to_word(&mut self) -> Parsed<()> {
        self.skip_blanks();
        if self.aliases.is_empty() {
            return Ok(());
        }
        let at = self.input.at;
        let is_open = self.aliases.iter().any(|alias| alias.end <= at && alias.ends_in_blank);
        self.aliases.retain(|alias| alias.end > at);
        if is_open { self.expand_aliases().map(drop) } else { Ok(()) }
    }

    pub(super) fn line(&mut self) -> u32 {
        self.line_at(self.input.at)
    }

    fn line_at(&mut self, offset: usize) -> u32 {
        let (known, line) = self.input.counted;
        let between = &self.input.text[known.min(offset)..known.max(offset)];
        let newlines = between.iter().filter(|&&byte| byte == b'\n').count() as u32;
        self.input.counted =
            (offset, if offset < known { line - newlines } else { line + newlines });
        self.input.counted.1
    }

    /// What has been read since `start`.
    pub(super) fn text_since(&self, start: usize) -> &[u8] {
        &self.input.text[start..self.input.at]
    }

    pub(super) fn excerpt(&mut self, span: Range<usize>) -> Excerpt {
        let inside = self.documents.iter().rev().take_while(|placed| placed.operator >= span.start);
        let later = inside.filter(|placed| {
            placed.operator < span.end && placed.body.is_none_or(|body| body > span.end)
        });
        let mut here_documents: Vec<_> = later.map(|placed| placed.document.clone()).collect();
        here_documents.reverse();
        Excerpt {
            line: self.line_at(span.start),
            text: self.input.text[span].into(),
            here_documents,
        }
    }

    pub(super) fn fail<T>(&mut self, message: String) -> Parsed<T> {
        self.fail_at(self.input.at, message)
    }

    pub(super) fn fail_at<T>(&mut self, offset: usize, message: String) -> Parsed<T> {
        Err(SyntaxError { offset, line: self.line_at(offset), message })
    }

    pub(super) fn unclosed<T>(&mut self, start: usize, opener: &str) -> Parsed<T> {
        self.fail_at(start, format!("this `{opener}` is never closed"))
    }

    /// Complains of whatever comes next, and says what should have.
    pub(super) fn unexpected<T>(&mut self, expected: &str) -> Parsed<T> {
        let found = match self.peek() {
            None => "end of file".into(),
            Some(b'\n') => "end of line".into(),
            Some(first) => {
                let alike =
                    |byte: u8| if ends_word(first) { byte == first } else { !ends_word(byte) };
                let length = self.rest().iter().take(40).take_while(|&&byte| alike(byte)).count();
                let token = String::from_utf8_lossy(&self.rest()[..length]);
                format!("`{}`", token.replace('\r', "\\r"))
            }
        };
        match expected {
            "" => self.fail(format!("unexpected {found}")),
            _ => self.fail(format!("unexpected {found}, expected {expected}")),
        }
    }
}

/// The context of a text within a text, which has no more lines to come.
pub(super) struct Enclosed<'a> {
    pub context: &'a mut dyn Context,
    pub has_aliases: bool,
}

impl Context for Enclosed<'_> {
    fn variable(&mut self, name: &[u8]) -> super::Slot {
        self.context.variable(name)
    }

    fn command(&mut self, name: &[u8]) -> super::CommandId {
        self.context.command(name)
    }

    fn has_aliases(&self) -> bool {
        self.has_aliases && self.context.has_aliases()
    }

    fn alias(&self, name: &[u8]) -> Option<&[u8]> {
        self.context.alias(name)
    }

    fn fetch_line(&mut self, _: &mut Vec<u8>) {}

    fn saw(&mut self, seen: super::Seen) {
        self.context.saw(seen);
    }
}
