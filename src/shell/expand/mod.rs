//! From words to fields, texts and patterns, in one pass into a reused buffer.

mod arithmetic;
mod braces;
mod edit;
mod fields;
mod glob;
mod parameter;
mod prompt;
pub mod quote;

pub use fields::{Class, Entry, Fields, MAX_FIELDS, Purpose, Separators};

use super::pattern::{self, Pattern};
use super::state::options::Options;
use super::state::value::{MAX_LENGTH, Value, digits};
use super::state::{Flow, Shell, show};
use super::syntax::words::{Assigned, Assignment, Element, Part, PatternWord, Shape, Word};
use crate::sys::resources;
use crate::sys::users::Accounts;
use std::ops::Deref;

/// A pattern that its word keeps, or one that was made for this use.
pub enum Matcher<'a> {
    Kept(&'a Pattern),
    Made(Box<Pattern>),
}

impl Deref for Matcher<'_> {
    type Target = Pattern;

    fn deref(&self) -> &Pattern {
        match self {
            Self::Kept(pattern) => pattern,
            Self::Made(pattern) => pattern,
        }
    }
}

impl Shell {
    /// An empty buffer. Giving it back with [`Self::recycle`] spares the next one an allocation.
    #[inline]
    pub fn buffer(&mut self, purpose: Purpose) -> Box<Fields> {
        let mut buffer = self.spare_fields.pop().unwrap_or_default();
        buffer.reset(purpose);
        buffer
    }

    #[inline]
    pub fn recycle(&mut self, buffer: Box<Fields>) {
        const LARGEST_KEPT: usize = 1 << 20;
        if buffer.bytes.capacity() <= LARGEST_KEPT {
            self.spare_fields.push(buffer);
        }
    }

    #[inline]
    pub fn expand_words(&mut self, words: &[Word]) -> Flow<Box<Fields>> {
        let mut fields = self.buffer(Purpose::Fields);
        for word in words {
            match &word.shape {
                Shape::Constant(text) => fields.push(text),
                _ => self.expand_word(word, &mut fields)?,
            }
        }
        Ok(fields)
    }

    fn expand_word(&mut self, word: &Word, fields: &mut Fields) -> Flow {
        match &word.shape {
            Shape::Constant(_) | Shape::Single => {
                fields.purpose = Purpose::Text;
                self.expand_parts(&word.parts, false, fields)?;
                fields.purpose = Purpose::Fields;
                fields.seal();
                Ok(())
            }
            Shape::Braced(parts) if self.state.options.has(Options::BRACEEXPAND) => {
                self.expand_braces(parts, fields)
            }
            Shape::General | Shape::Braced(_) => {
                self.expand_parts(&word.parts, false, fields)?;
                self.finish_word(fields)
            }
            Shape::Assignment(assignment) => self.expand_declaration(assignment, fields),
        }
    }

    #[inline]
    fn finish_word(&mut self, fields: &mut Fields) -> Flow {
        fields.end_word();
        if !fields.globs.is_empty() {
            self.expand_globs(fields)?;
        }
        if fields.len() > MAX_FIELDS {
            self.exceeded("a list", MAX_FIELDS, "words")
        } else {
            Ok(())
        }
    }

    /// A buffer whose bytes are the word, neither split nor globbed.
    #[inline]
    pub fn expand_text(&mut self, word: &Word) -> Flow<Box<Fields>> {
        self.expand_for(word, Purpose::Text)
    }

    #[inline]
    pub fn expand_for(&mut self, word: &Word, purpose: Purpose) -> Flow<Box<Fields>> {
        let mut buffer = self.buffer(purpose);
        self.expand_parts(&word.parts, false, &mut buffer)?;
        Ok(buffer)
    }

    pub fn expand_to_vec(&mut self, word: &Word) -> Flow<Vec<u8>> {
        let buffer = self.expand_text(word)?;
        let text = buffer.bytes.clone();
        self.recycle(buffer);
        Ok(text)
    }

    /// As [`Self::expand_to_vec`], except that a number stays one.
    #[inline]
    pub fn expand_value(&mut self, word: &Word) -> Flow<Value> {
        match &*word.parts {
            [Part::Arithmetic { expression, .. }] => {
                return self.evaluate(expression).map(Value::Number);
            }
            [Part::Variable { slot, .. }] => {
                if let value @ (Value::Number(_) | Value::Text(_)) =
                    &self.variables.get(*slot).value
                {
                    return Ok(value.clone());
                }
            }
            [Part::Positional { number, .. }] => {
                if let Some(text) = self.arguments.get(*number) {
                    return Ok(Value::compact(text));
                }
            }
            [Part::Literal(text)] => return Ok(Value::compact(text)),
            _ => {}
        }
        self.expand_to_vec(word).map(Value::Text)
    }

    /// The word's one field, if that can be had without doing or copying anything.
    #[inline]
    pub fn peek_field<'a>(&'a self, word: &'a Word) -> Option<&'a [u8]> {
        let (text, quoted) = match (&word.shape, &*word.parts) {
            (Shape::Constant(text), _) => return Some(text),
            (_, [Part::Variable { slot, quoted }]) => match &self.variables.get(*slot).value {
                Value::Text(text) => (&text[..], *quoted),
                _ => return None,
            },
            (_, [Part::Positional { number, quoted }]) => (self.arguments.get(*number)?, *quoted),
            _ => return None,
        };
        let stays_whole =
            || !text.is_empty() && self.variables.separators().ordinary_length(text) == text.len();
        (quoted || stays_whole()).then_some(text)
    }

    /// `loose` is for the word in `${x:-a b}`, whose own text is split like an expansion's.
    #[inline]
    pub fn expand_parts(&mut self, parts: &[Part], loose: bool, out: &mut Fields) -> Flow {
        for part in parts {
            match part {
                Part::Literal(text) if loose => self.emit(text, false, out),
                Part::Literal(text) => out.add_literal(text),
                Part::Quoted(text) => out.add_quoted(text),
                _ => self.expand_part(part, out)?,
            }
        }
        Ok(())
    }

    fn expand_part(&mut self, part: &Part, out: &mut Fields) -> Flow {
        match *part {
            Part::Variable { slot, quoted } => match &self.variables.get(slot).value {
                Value::Text(text) => self.emit(text, quoted, out),
                Value::Number(number) => self.emit_number(*number, quoted, out),
                _ => self.expand_variable(slot, quoted, out)?,
            },
            Part::Positional { number, quoted } => match self.arguments.get(number) {
                Some(text) => self.emit(text, quoted, out),
                None => self.expand_missing_argument(number, quoted, out)?,
            },
            Part::Parameter { ref parameter, quoted } => {
                self.expand_parameter(parameter, quoted, out)?
            }
            Part::Arithmetic { ref expression, quoted } => {
                let number = self.evaluate(expression)?;
                self.emit_number(number, quoted, out);
            }
            _ => self.expand_rare_part(part, out)?,
        }
        self.check_length(out)
    }

    #[inline]
    fn check_length(&mut self, out: &Fields) -> Flow {
        if out.bytes.len() > MAX_LENGTH {
            self.exceeded("an expansion", MAX_LENGTH, "bytes")
        } else {
            Ok(())
        }
    }

    #[inline(never)]
    fn expand_rare_part(&mut self, part: &Part, out: &mut Fields) -> Flow {
        match part {
            Part::Command { command, quoted } => {
                let output = self.substitute(command)?;
                self.emit(&output, *quoted, out);
            }
            Part::Process { command, reads } => {
                out.add_quoted(&self.substitute_process(command, *reads)?)
            }
            Part::ArgumentTilde(user) if !self.state.options.follow_bash() => {
                out.add_literal(&[b"~", &**user].concat())
            }
            Part::Tilde(user) | Part::ArgumentTilde(user) => match self.home_of(user) {
                Some(home) => out.add_quoted(&home),
                None => out.add_literal(&[b"~", &**user].concat()),
            },
            Part::Invalid(text) => {
                return self.word_error(format!("{}: bad substitution", show(text)));
            }
            _ => unreachable!("the callers expand the other parts"),
        }
        Ok(())
    }

    #[inline]
    fn emit(&self, text: &[u8], quoted: bool, out: &mut Fields) {
        match out.purpose {
            _ if quoted => out.add_quoted(text),
            Purpose::Fields => out.add_split(text, self.variables.separators()),
            _ => out.bytes.extend_from_slice(text),
        }
    }

    #[inline]
    fn emit_number(&self, number: i64, quoted: bool, out: &mut Fields) {
        if !quoted && out.purpose == Purpose::Fields && self.variables.separators().split_numbers {
            return self.emit(&digits(number), false, out);
        }
        out.add_number(number);
    }

    fn home_of(&self, user: &[u8]) -> Option<Vec<u8>> {
        let variable = |name| self.named_text(name).map(Vec::from);
        let accounts = Accounts::users();
        let home = |user| Some(accounts.named(user)?.home()?.to_vec());
        match user {
            b"" => variable("HOME").or_else(|| home(accounts.name_of(resources::user())?)),
            b"+" => variable("PWD"),
            b"-" => variable("OLDPWD"),
            _ => home(user),
        }
    }

    /// `ignores_case` is for the constructs that `nocasematch` applies to.
    #[inline(always)]
    pub fn pattern_options(&self, word: &PatternWord, ignores_case: bool) -> pattern::Options {
        let extglob = word.has_groups || self.state.options.has(Options::EXTGLOB);
        let fold_case = ignores_case && self.state.options.has(Options::NOCASEMATCH);
        pattern::Options { extglob, fold_case, utf8: self.variables.is_utf8() }
    }

    #[inline(always)]
    pub fn matcher<'a>(&mut self, word: &'a PatternWord, ignores_case: bool) -> Flow<Matcher<'a>> {
        let options = self.pattern_options(word, ignores_case);
        match word.compiled.as_ref().and_then(|kept| kept.get()) {
            Some(kept) if kept.options() == options => Ok(Matcher::Kept(kept)),
            _ => self.compile(word, options),
        }
    }

    #[inline(never)]
    fn compile<'a>(
        &mut self,
        word: &'a PatternWord,
        options: pattern::Options,
    ) -> Flow<Matcher<'a>> {
        let exact = matches!(word.word.shape, Shape::Single) && !options.fold_case;
        let text =
            self.expand_for(&word.word, if exact { Purpose::Text } else { Purpose::Pattern })?;
        let pattern = if exact {
            Pattern::exact(&text.bytes, options)
        } else {
            Pattern::new(&text.bytes, options)
        };
        self.recycle(text);
        Ok(match &word.compiled {
            Some(kept) if kept.get().is_none() => {
                Matcher::Kept(crate::sys::fork::get_or_init(kept, || pattern))
            }
            _ => Matcher::Made(pattern.into()),
        })
    }

    /// Makes one field, `name=value`. An array goes beside the fields, with just `name=` in them.
    fn expand_declaration(&mut self, assignment: &Assignment, fields: &mut Fields) -> Flow {
        let mut field = assignment.name.to_vec();
        if let Some(subscript) = &assignment.subscript {
            field.extend([b"[", &self.expand_to_vec(&subscript.word)?[..], b"]"].concat());
        }
        let operator: &[u8] = if assignment.append { b"+=" } else { b"=" };
        match &assignment.value {
            Assigned::Nothing => {}
            Assigned::Scalar(word) => field.extend([operator, &self.expand_to_vec(word)?].concat()),
            Assigned::Array(elements) => {
                field.extend_from_slice(operator);
                let entries = self.expand_elements(elements)?;
                fields.arrays.push((fields.len(), entries));
            }
        }
        fields.push(&field);
        Ok(())
    }

    pub fn expand_elements(&mut self, elements: &[Element]) -> Flow<Vec<Entry>> {
        let mut entries = Vec::new();
        for element in elements {
            match element {
                Element::Words(word) => {
                    let fields = self.expand_words(std::slice::from_ref(word))?;
                    entries.extend(
                        fields
                            .iter()
                            .map(|field| Entry { key: None, value: Value::compact(field) }),
                    );
                    self.recycle(fields);
                }
                Element::Keyed { key, append, value } => {
                    let key = Some((self.expand_to_vec(key)?, *append));
                    entries.push(Entry { key, value: self.expand_value(value)? });
                }
            }
            if entries.len() > MAX_FIELDS {
                return self.exceeded("an array", MAX_FIELDS, "elements");
            }
        }
        Ok(entries)
    }
}
