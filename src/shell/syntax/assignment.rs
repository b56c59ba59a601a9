//! Assignments, array literals, and the arguments of `local` and its kin.

use super::parser::{Parsed, Parser, ends_word};
use super::word::{Quoting, is_ordinary, shaped, with_tildes};
use super::words::{Assigned, Assignment, Element, Part, Shape, Word};
use super::{Context, Input, Slot, is_name, is_name_byte, name_length};

impl Parser<'_> {
    /// Reads a whole text such as `(a b [5]=c)`.
    pub fn array_literal(text: &[u8], context: &mut dyn Context) -> Option<Box<[Element]>> {
        let mut parser = Parser::new(Input::new(text.to_vec(), 1), context);
        parser.eat(b'(').then(|| parser.elements().ok())?.filter(|_| parser.rest().is_empty())
    }

    /// Reads a whole text such as `a=$b`, `a="$1"` or `a=word`, with which a script reaches a
    /// variable whose name it has computed. That is most of what `eval` is given.
    pub fn plain_assignment(text: &[u8], context: &mut dyn Context) -> Option<(Slot, Part)> {
        let (name, [b'=', value @ ..]) = text.split_at(name_length(text)) else { return None };
        let value = if let [b'"', inside @ .., b'"'] = value { inside } else { value };
        let part = match value {
            _ if name.is_empty() => return None,
            [b'$', b'{', source @ .., b'}'] | [b'$', source @ ..] => match source {
                [digit @ b'1'..=b'9'] => {
                    Part::Positional { number: (digit - b'0').into(), quoted: true }
                }
                _ => Part::Variable {
                    slot: is_name(source).then(|| context.variable(source))?,
                    quoted: true,
                },
            },
            _ => value.iter().all(|&byte| is_ordinary(byte)).then(|| Part::Quoted(value.into()))?,
        };
        Some((context.variable(name), part))
    }

    pub(super) fn assignment(&mut self) -> Parsed<Option<Assignment>> {
        if !self.peek_past(is_name_byte).is_some_and(|next| b"=+[\\".contains(&next)) {
            return Ok(None);
        }
        let start = self.input.at;
        let name = self.take_while(is_name_byte);
        let target = if is_name(&name) { self.subscript_and_operator()? } else { None };
        let Some((subscript, append)) = target else {
            self.input.at = start;
            return Ok(None);
        };
        let value = match self.eat(b'(') {
            true => Assigned::Array(self.nested(Self::elements)?),
            false => Assigned::Scalar(self.assigned_word()?),
        };
        let subscript = subscript.map(|word| self.compiled(word).into());
        let slot = self.context.variable(&name);
        Ok(Some(Assignment { name: name.into(), slot, subscript, append, value }))
    }

    /// Takes an optional subscript and `=` or `+=`, and says whether it was `+=`.
    fn subscript_and_operator(&mut self) -> Parsed<Option<(Option<Word>, bool)>> {
        let subscript =
            if self.sees_assigned_subscript() && self.eat(b'[') { self.subscript()? } else { None };
        let append = self.eat(b'+');
        Ok(self.eat(b'=').then_some((subscript, append)))
    }

    /// Looks ahead on this line, so that a glob such as `a[b` is not read as a subscript.
    fn sees_assigned_subscript(&mut self) -> bool {
        if self.peek() != Some(b'[') {
            return false;
        }
        let mut open = 0;
        let mut quote = None;
        let mut bytes = self.rest().iter();
        while let Some(&byte) = bytes.next() {
            match (byte, quote) {
                (b'\\', None | Some(b'"')) => _ = bytes.next(),
                (_, Some(end)) => quote = quote.filter(|_| byte != end),
                (b'\'' | b'"', _) => quote = Some(byte),
                (b'\n', _) => break,
                (b'[', _) => open += 1,
                (b']', _) if open > 1 => open -= 1,
                (b']', _) => return matches!(bytes.as_slice(), [b'=', ..] | [b'+', b'=', ..]),
                _ => {}
            }
        }
        false
    }

    fn assigned_word(&mut self) -> Parsed<Word> {
        let outer = self.assignment_depth.replace(self.depth);
        let parts = self.parts(Quoting::Plain)?;
        self.assignment_depth = outer;
        Ok(shaped(with_tildes(parts, true)))
    }

    fn elements(&mut self) -> Parsed<Box<[Element]>> {
        let mut elements = Vec::new();
        loop {
            self.skip_newlines()?;
            if self.eat(b')') {
                let ended = self.peek().is_none_or(ends_word);
                return if ended { Ok(elements.into()) } else { self.unexpected("") };
            } else if !self.sees_word() {
                return self.unexpected("`)`");
            }
            let keyed =
                if self.sees_assigned_subscript() { self.subscript_and_operator()? } else { None };
            elements.push(match keyed {
                Some((Some(key), append)) => {
                    Element::Keyed { key, append, value: self.assigned_word()? }
                }
                _ => Element::Words(self.argument()?),
            });
        }
    }

    /// An argument that looks like an assignment is expanded as one.
    pub(super) fn declaration_argument(&mut self) -> Parsed<Word> {
        let name = self.attempt(|parser| parser.plain_word().filter(|name| is_name(name)));
        let bare = name.map(|name| {
            let slot = self.context.variable(&name);
            Assignment {
                name: name.into(),
                slot,
                subscript: None,
                append: false,
                value: Assigned::Nothing,
            }
        });
        match if bare.is_some() { bare } else { self.assignment()? } {
            Some(assignment) => {
                Ok(Word { parts: [].into(), shape: Shape::Assignment(assignment.into()) })
            }
            None => self.argument(),
        }
    }
}
