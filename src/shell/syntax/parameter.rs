//! `$name` and `${…}`.

use super::parser::{Parsed, Parser};
use super::word::{Quoting, shaped};
use super::words::{List, Name, Occurrence, Operation, Parameter, Part, PatternWord, Word};
use super::{Input, Slot, is_name_byte};
use crate::shell::pattern::Extent;

impl Parser<'_> {
    /// Reads a whole text such as `x`, `1` or `a[i]` as the name of a parameter.
    pub fn reference(text: &[u8], context: &mut dyn super::Context) -> Option<Name> {
        let mut parser = Parser::new(Input::new(text.to_vec(), 1), context);
        parser.name().ok()?.filter(|_| parser.rest().is_empty())
    }

    /// Reads a whole text, such as a prompt, as a here-document is read.
    pub fn template(text: &[u8], context: &mut dyn super::Context) -> Option<Word> {
        Parser::new(Input::new(text.to_vec(), 1), context).word(Quoting::HereDocument).ok()
    }

    pub(super) fn short_parameter(&mut self, quoted: bool) -> Option<Part> {
        let name = match self.peek()? {
            digit @ b'1'..=b'9' if self.eat(digit) => Name::Positional((digit - b'0').into()),
            _ => self.name_without_subscript()?,
        };
        Some(self.part(Parameter { name, indirect: false, operation: Operation::None }, quoted))
    }

    fn name_without_subscript(&mut self) -> Option<Name> {
        let name = match self.peek()? {
            byte @ (b'@' | b'*') => Name::List { list: List::Arguments, joined: byte == b'*' },
            byte @ (b'#' | b'?' | b'-' | b'$' | b'!' | b'0') => Name::Special(byte),
            byte if is_name_byte(byte) => return Some(Name::Variable(self.take_variable())),
            _ => return None,
        };
        self.advance();
        Some(name)
    }

    /// Only a name that a line continuation may split is copied.
    fn take_variable(&mut self) -> Slot {
        let rest = &self.input.text[self.input.at..];
        let (name, after) = rest.split_at(rest.iter().take_while(|&&it| is_name_byte(it)).count());
        if after.starts_with(b"\\") {
            let name = self.take_while(is_name_byte);
            return self.context.variable(&name);
        }
        self.input.at += name.len();
        self.context.variable(name)
    }

    fn name(&mut self) -> Parsed<Option<Name>> {
        let digits = self.take_while(|byte| byte.is_ascii_digit());
        if !digits.is_empty() {
            return Ok(Some(
                match String::from_utf8_lossy(&digits).parse().unwrap_or(usize::MAX) {
                    0 => Name::Special(b'0'),
                    number => Name::Positional(number),
                },
            ));
        }
        Ok(match self.name_without_subscript() {
            Some(Name::Variable(slot)) if self.eat(b'[') => {
                let joined = self.eat_all(b"*]");
                if joined || self.eat_all(b"@]") {
                    return Ok(Some(Name::List { list: List::Elements(slot), joined }));
                }
                let subscript = self.subscript()?.filter(|word| !word.parts.is_empty());
                subscript.map(|word| Name::Element(slot, self.compiled(word)))
            }
            name => name,
        })
    }

    pub(super) fn braced_parameter(&mut self, start: usize, quoted: bool) -> Parsed<Part> {
        self.advance();
        let parameter = self.parameter(quoted)?;
        if let Some(parameter) = parameter.filter(|_| self.eat(b'}')) {
            return Ok(self.part(parameter, quoted));
        }
        self.parts(Quoting::Operand(b"}"))?;
        if !self.eat(b'}') {
            return self.unclosed(start, "${");
        }
        Ok(Part::Invalid(self.input.text[start..self.input.at].into()))
    }

    fn parameter(&mut self, quoted: bool) -> Parsed<Option<Parameter>> {
        if self.eat_length_sign() {
            let length = |name| Parameter { name, indirect: false, operation: Operation::Length };
            return Ok(self.name()?.map(length));
        }
        if let Some(name) = self.attempt(Self::names_with_prefix) {
            return Ok(Some(Parameter { name, indirect: false, operation: Operation::None }));
        }
        let indirection = |parser: &mut Self| {
            parser
                .eat(b'!')
                .then(|| parser.peek())?
                .filter(|&next| is_name_byte(next) || b"#@*?".contains(&next))
        };
        let indirect = self.attempt(indirection).is_some();
        let Some(name) = self.name()? else { return Ok(None) };
        Ok(self.operation(quoted)?.map(|operation| match (name, operation) {
            (Name::List { list: List::Elements(slot), joined }, operation @ Operation::None)
                if indirect =>
            {
                let name = Name::List { list: List::Keys(slot), joined };
                Parameter { name, indirect: false, operation }
            }
            (name, operation) => Parameter { name, indirect, operation },
        }))
    }

    /// `${#}` and `${#-x}` are about `$#`, but `${#-}` is the length of `$-`.
    fn eat_length_sign(&mut self) -> bool {
        let sign = |parser: &mut Self| {
            let next = parser.eat(b'#').then(|| parser.peek())??;
            (is_name_byte(next) || next != b'}' && parser.sees(&[next, b'}'])).then_some(())
        };
        self.attempt(sign).is_some()
    }

    /// `${!prefix@}`
    fn names_with_prefix(&mut self) -> Option<Name> {
        let prefix = self.eat(b'!').then(|| self.take_while(is_name_byte))?;
        let joined = self.eat(b'*');
        let found = !prefix.is_empty() && (joined || self.eat(b'@')) && self.peek() == Some(b'}');
        found.then(|| Name::List { list: List::Names(prefix.into()), joined })
    }

    fn operation(&mut self, quoted: bool) -> Parsed<Option<Operation>> {
        let colon = self.eat(b':');
        let Some(operator) = self.peek() else { return Ok(None) };
        Ok(Some(match operator {
            b'-' | b'=' | b'?' | b'+' => {
                self.advance();
                let quoting = if quoted { Quoting::QuotedOperand } else { Quoting::Operand(b"}") };
                Operation::Fallback { operator, colon, word: self.word(quoting)? }
            }
            b'}' if colon => return Ok(None),
            b'}' => Operation::None,
            _ if colon => {
                let offset = self.arithmetic_until(b":}")?;
                let length = if self.eat(b':') { Some(self.arithmetic_until(b"}")?) } else { None };
                Operation::Slice { offset, length }
            }
            b'#' | b'%' | b'^' | b',' => {
                self.advance();
                let doubled = self.eat(operator);
                let pattern = PatternWord::new(self.word(Quoting::Operand(b"}"))?);
                let extent = if doubled { Extent::Longest } else { Extent::Shortest };
                match operator {
                    b'#' | b'%' => Operation::Trim { suffix: operator == b'%', extent, pattern },
                    _ => Operation::Case { upper: operator == b'^', all: doubled, pattern },
                }
            }
            b'/' => self.replacement()?,
            b'@' => {
                self.advance();
                let letter = self.peek().filter(|letter| b"QEPAaULuKk".contains(letter));
                return Ok(letter.filter(|&letter| self.eat(letter)).map(Operation::Transform));
            }
            _ => return Ok(None),
        }))
    }

    fn replacement(&mut self) -> Parsed<Operation> {
        self.advance();
        let place = match () {
            () if self.eat(b'/') => Occurrence::All,
            () if self.eat(b'#') => Occurrence::Start,
            () if self.eat(b'%') => Occurrence::End,
            () => Occurrence::First,
        };
        // In `${x///y}` the third slash is the pattern.
        let pattern = if place == Occurrence::All && self.eat(b'/') {
            let slash = Part::Literal([b'/'].into());
            shaped([slash].into_iter().chain(self.parts(Quoting::Operand(b"/}"))?).collect())
        } else if matches!(place, Occurrence::Start | Occurrence::End) {
            // In `${path/#~/$HOME}` the tilde does not begin the word, so it is itself.
            shaped(self.parts(Quoting::Operand(b"/}"))?)
        } else {
            self.word(Quoting::Operand(b"/}"))?
        };
        self.eat(b'/');
        let replacement = self.word(Quoting::Operand(b"}"))?;
        Ok(Operation::Replace { place, pattern: PatternWord::new(pattern), replacement })
    }

    /// The commonest parameters have parts of their own, which are quicker to expand.
    fn part(&mut self, parameter: Parameter, quoted: bool) -> Part {
        let is_argument = matches!(
            parameter.name,
            Name::Positional(_) | Name::Special(b'#') | Name::List { list: List::Arguments, .. }
        );
        if is_argument || parameter.indirect {
            self.context.saw(super::Seen::Arguments);
        }
        match (&parameter.name, parameter.indirect, &parameter.operation) {
            (&Name::Variable(slot), false, Operation::None) => Part::Variable { slot, quoted },
            (&Name::Positional(number), false, Operation::None) => {
                Part::Positional { number, quoted }
            }
            _ => Part::Parameter { parameter: parameter.into(), quoted },
        }
    }
}
