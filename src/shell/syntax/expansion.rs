//! What follows a `$`, backquotes, and `<( )`.

use super::arithmetic::{self, HOLE, MAX_HOLES};
use super::escapes::{self, Dialect};
use super::is_name_byte;
use super::parser::{Parsed, Parser};
use super::tree::Command;
use super::word::{Parts, Quoting, shaped};
use super::words::{Arithmetic, Part, Word};
use std::mem::take;

impl Parser<'_> {
    pub(super) fn dollar(&mut self, parts: &mut Parts, quoting: Quoting) -> Parsed<()> {
        let start = self.input.at;
        let quoted = quoting.is_quoted();
        let takes_quotes = !quoted || quoting == Quoting::QuotedOperand;
        self.advance();
        match self.peek() {
            Some(b'{') => parts.push(self.braced_parameter(start, quoted)?),
            Some(b'(') => parts.push(match self.double_parentheses()? {
                Some(expression) => Part::Arithmetic { expression: expression.into(), quoted },
                None => Part::Command { command: self.enclosed_list(start, "$(")?.into(), quoted },
            }),
            Some(b'[') => {
                self.advance();
                let expression = self.arithmetic_until(b"")?.into();
                self.expect(b']')?;
                parts.push(Part::Arithmetic { expression, quoted });
            }
            Some(b'\'') if takes_quotes => parts.quoted(&self.escaped_quotes(start)?),
            Some(b'"') if takes_quotes => self.double_quotes(parts)?,
            _ => match self.short_parameter(quoted) {
                Some(part) => parts.push(part),
                None => parts.text(b"$", quoted),
            },
        }
        Ok(())
    }

    /// `$'…'`
    fn escaped_quotes(&mut self, start: usize) -> Parsed<Vec<u8>> {
        self.advance();
        let first = self.input.at;
        loop {
            match self.take_raw() {
                Some(b'\'') => break,
                Some(b'\\') => _ = self.take_raw(),
                Some(_) => {}
                None => return self.unclosed(start, "$'"),
            }
        }
        let mut text = Vec::new();
        escapes::decode(&self.input.text[first..self.input.at - 1], Dialect::Quotes, &mut text);
        text.truncate(text.iter().position(|&byte| byte == 0).unwrap_or(text.len()));
        Ok(text)
    }

    /// `( list )`. Here-documents from before it wait for a newline after it.
    fn enclosed_list(&mut self, start: usize, opener: &str) -> Parsed<Command> {
        self.advance();
        let mut outer = take(&mut self.pending_documents);
        let list = self.optional_list()?;
        outer.append(&mut self.pending_documents);
        self.pending_documents = outer;
        if self.peek().is_none() {
            return self.unclosed(start, opener);
        }
        self.expect(b')')?;
        Ok(list.unwrap_or(Command::Sequence([].into())))
    }

    pub(super) fn process_substitution(&mut self) -> Parsed<Part> {
        let start = self.input.at;
        let reads = self.take_raw() == Some(b'>');
        self.peek();
        let first = self.input.at + 1;
        let command = self.enclosed_list(start, if reads { ">(" } else { "<(" })?;
        Ok(Part::Process {
            command: self.detached(command, first..self.input.at - 1).into(),
            reads,
        })
    }

    pub(super) fn backquotes(&mut self, quoting: Quoting) -> Parsed<Part> {
        let start = self.input.at;
        let quoted = quoting.is_quoted();
        self.advance();
        let mut text = Vec::new();
        while !self.eat(b'`') {
            match self.take_raw() {
                Some(b'\\') => match self.take_raw() {
                    Some(byte @ (b'$' | b'`' | b'\\')) => text.push(byte),
                    Some(b'"') if quoted => text.push(b'"'),
                    other => text.extend([b'\\'].into_iter().chain(other)),
                },
                Some(byte) => text.push(byte),
                None => return self.fail_at(start, "this backquote is never closed".into()),
            }
        }
        let command = self.within(text, start + 1, |parser| {
            let list = parser.optional_list()?.unwrap_or(Command::Sequence([].into()));
            parser.read_here_documents()?;
            if parser.peek().is_some() { parser.unexpected("") } else { Ok(list) }
        })?;
        Ok(Part::Command { command: command.into(), quoted })
    }

    /// `(( … ))`, unless the parentheses close apart, which makes them a subshell in a subshell.
    pub(super) fn double_parentheses(&mut self) -> Parsed<Option<Arithmetic>> {
        let start = self.input.at;
        if self.not_arithmetic.contains(&start) || !self.eat_all(b"((") {
            return Ok(None);
        }
        let documents = (self.documents.len(), self.pending_documents.len());
        let expression = self.arithmetic_until(b"")?;
        if self.eat_all(b"))") {
            return Ok(Some(expression));
        } else if self.peek().is_none() {
            return self.unclosed(start, "((");
        }
        self.documents.truncate(documents.0);
        self.pending_documents.truncate(documents.1);
        self.not_arithmetic.push(start);
        self.input.at = start;
        Ok(None)
    }

    pub(super) fn arithmetic_until(&mut self, ends: &'static [u8]) -> Parsed<Arithmetic> {
        let word = shaped(self.parts(Quoting::Arithmetic(ends))?);
        Ok(self.compiled(word))
    }

    /// `[ … ]`, after its opening bracket.
    pub(super) fn subscript(&mut self) -> Parsed<Option<Word>> {
        let parts = self.parts(Quoting::Subscript)?;
        Ok(self.eat(b']').then(|| shaped(parts)))
    }

    /// Parses the word as arithmetic now, with a hole for each expansion. A mistake in it is
    /// left for the time it runs, since it may be an associative array's key.
    pub(super) fn compiled(&mut self, word: Word) -> Arithmetic {
        let mut template = Vec::new();
        let mut holes = 0;
        let mut usable = true;
        for part in &word.parts {
            if let Part::Literal(text) | Part::Quoted(text) = part {
                usable &= !text.contains(&HOLE);
                template.extend_from_slice(text);
            } else {
                // After a name's or a number's bytes, the digits would join those.
                usable &=
                    holes < MAX_HOLES && !template.last().is_some_and(|&last| is_name_byte(last));
                template.extend([HOLE, b'0' + (holes % MAX_HOLES) as u8]);
                holes += 1;
            }
        }
        let compiled =
            usable.then(|| arithmetic::parse(&template, true, self.context).ok()).flatten();
        let is_pure = compiled.as_ref().is_some_and(|expression| !expression.assigns())
            && word.parts.iter().all(Part::is_pure);
        Arithmetic { word, compiled, holes, is_pure }
    }
}
