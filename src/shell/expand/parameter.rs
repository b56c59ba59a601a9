//! `${…}`: finds the value or the list that is meant, and applies the operation.

use super::{Fields, Purpose, quote};
use crate::shell::characters;
use crate::shell::state::array::Key;
use crate::shell::state::options::Options;
use crate::shell::state::value::{Value, digits};
use crate::shell::state::variables::IFS;
use crate::shell::state::{Flow, Shell, Target, show};
use crate::shell::syntax::words::{Arithmetic, List, Name, Operation, Parameter, Word};
use crate::shell::syntax::{Parser, Slot};
use std::borrow::Cow;

/// A parameter with one value, and with its subscript evaluated.
enum Scalar {
    Variable(Slot),
    /// With no key if the index was before the start.
    Element(Slot, Option<Key>),
    Positional(usize),
    Special(u8),
}

type Text<'a> = Cow<'a, [u8]>;

impl Shell {
    #[inline(never)]
    pub(super) fn expand_variable(&mut self, slot: Slot, quoted: bool, out: &mut Fields) -> Flow {
        self.expand_named(&Name::Variable(slot), &Operation::None, quoted, out)
    }

    #[inline(never)]
    pub(super) fn expand_missing_argument(
        &mut self,
        number: usize,
        quoted: bool,
        out: &mut Fields,
    ) -> Flow {
        self.expand_named(&Name::Positional(number), &Operation::None, quoted, out)
    }

    #[inline]
    pub(super) fn expand_parameter(
        &mut self,
        parameter: &Parameter,
        quoted: bool,
        out: &mut Fields,
    ) -> Flow {
        if parameter.indirect {
            return self.expand_indirect(parameter, quoted, out);
        }
        self.expand_named(&parameter.name, &parameter.operation, quoted, out)
    }

    #[inline(never)]
    fn expand_indirect(&mut self, parameter: &Parameter, quoted: bool, out: &mut Fields) -> Flow {
        if let Name::Variable(slot) = parameter.name
            && let Value::Reference(target) = self.variables.get(slot).value
        {
            self.emit(self.variables.name(target), quoted, out);
            return Ok(());
        }
        let mut name = Fields::default();
        self.expand_named(&parameter.name, &Operation::None, true, &mut name)?;
        let name = match Parser::reference(&name.bytes, self) {
            Some(name) => name,
            // An argument or element that is not there refers to nothing.
            None if name.bytes.is_empty() && !matches!(parameter.name, Name::Variable(_)) => {
                Name::Positional(usize::MAX)
            }
            None => {
                return self
                    .discard(format!("`{}` is not the name of a parameter", show(&name.bytes)));
            }
        };
        self.deeper(|shell| shell.expand_named(&name, &parameter.operation, quoted, out))
    }

    fn expand_named(
        &mut self,
        name: &Name,
        operation: &Operation,
        quoted: bool,
        out: &mut Fields,
    ) -> Flow {
        let scalar = match *name {
            Name::Variable(slot) => Scalar::Variable(slot),
            Name::Element(slot, ref subscript) => Scalar::Element(slot, self.key(slot, subscript)?),
            Name::Positional(number) => Scalar::Positional(number),
            Name::Special(letter) => Scalar::Special(letter),
            Name::List { ref list, joined } => {
                return self.expand_list(list, joined, operation, quoted, out);
            }
        };
        if let Operation::Fallback { operator, colon, word } = operation {
            let text = self.scalar(&scalar).filter(|text| !colon || !text.is_empty());
            match (text, operator) {
                (Some(_), b'+') | (None, b'-') => return self.expand_fallback(word, quoted, out),
                (None, b'+') => self.emit(b"", quoted, out),
                (Some(text), _) => self.emit(&text, quoted, out),
                (None, b'=') => return self.assign_default(scalar, word, quoted, out),
                (None, _) => return self.complain(&self.describe(&scalar), word, *colon),
            }
            return Ok(());
        }
        if let Operation::Transform(b'P') = operation
            && let Some(text) = self.scalar(&scalar).map(Vec::from)
        {
            let prompt = self.expand_prompt(&text)?;
            self.emit(&prompt, quoted, out);
            return Ok(());
        }
        let slot = if let Scalar::Variable(slot) | Scalar::Element(slot, _) = scalar {
            Some(slot)
        } else {
            None
        };
        let edit = self.prepare_edit(operation, slot)?;
        let Some(text) = self.scalar(&scalar) else {
            self.require_set(&scalar)?;
            self.emit(&edit.of_unset(), quoted, out);
            return Ok(());
        };
        match edit.apply(&text, self.variables.is_utf8()) {
            Ok(edited) => self.emit(&edited, quoted, out),
            Err(message) => return self.discard(message),
        }
        Ok(())
    }

    /// Evaluates a subscript as the kind of array requires.
    #[inline]
    pub fn key(&mut self, slot: Slot, subscript: &Arithmetic) -> Flow<Option<Key>> {
        if self.is_associative(slot) {
            return Ok(Some(Key::Name(self.expand_to_vec(&subscript.word)?)));
        }
        let index = self.evaluate(subscript)?;
        Ok(self.index_key(slot, index))
    }

    #[inline]
    fn scalar(&self, scalar: &Scalar) -> Option<Text<'_>> {
        match scalar {
            Scalar::Variable(slot) => self.text(*slot),
            Scalar::Element(slot, key) => self.element_text(*slot, key.as_ref()?),
            Scalar::Positional(number) => self.arguments.get(*number).map(Cow::from),
            Scalar::Special(b'0') => Some(self.run.name[..].into()),
            Scalar::Special(b'-') => Some(self.state.options.letters().into()),
            Scalar::Special(letter) => Some(digits(self.special_number(*letter)?).into()),
        }
    }

    #[inline]
    pub fn special_number(&self, letter: u8) -> Option<i64> {
        match letter {
            b'#' => Some(self.arguments.len() as i64),
            b'?' => Some(self.settled_status().into()),
            b'$' => Some(self.run.pid().into()),
            b'!' => self.state.last_job.map(i64::from),
            _ => None,
        }
    }

    fn describe(&self, scalar: &Scalar) -> String {
        match scalar {
            Scalar::Element(slot, Some(key)) => {
                format!("{}[{}]", show(self.variables.name(*slot)), show(&key.clone().into_text()))
            }
            Scalar::Variable(slot) | Scalar::Element(slot, None) => {
                show(self.variables.name(*slot))
            }
            Scalar::Positional(number) => format!("${number}"),
            Scalar::Special(letter) => format!("${}", char::from(*letter)),
        }
    }

    fn require_set(&mut self, scalar: &Scalar) -> Flow {
        if !self.state.options.has(Options::NOUNSET) {
            return Ok(());
        }
        let problem = if self.state.options.has(Options::BASH) {
            "unbound variable"
        } else {
            "parameter not set"
        };
        self.missing(&self.describe(scalar), problem)
    }

    pub(super) fn require_variable_set(&mut self, slot: Slot) -> Flow {
        self.require_set(&Scalar::Variable(slot))
    }

    #[cold]
    fn complain(&mut self, name: &str, word: &Word, colon: bool) -> Flow {
        let message = match self.expand_to_vec(word)? {
            text if !text.is_empty() => show(&text),
            _ => if colon { "parameter not set or empty" } else { "parameter not set" }.into(),
        };
        self.missing(name, &message)
    }

    /// Ends the shell for a parameter that is missing. Not even `(( ))` goes on after that.
    #[cold]
    fn missing(&mut self, name: &str, message: &str) -> Flow {
        let interactive = self.state.options.has(Options::INTERACTIVE);
        self.error(format!("{name}: {message}"))
            .or_else(|error| if interactive { Err(error) } else { self.exit_here() })
    }

    fn expand_fallback(&mut self, word: &Word, quoted: bool, out: &mut Fields) -> Flow {
        self.emit(b"", quoted, out);
        self.expand_parts(&word.parts, true, out)
    }

    fn assign_default(
        &mut self,
        scalar: Scalar,
        word: &Word,
        quoted: bool,
        out: &mut Fields,
    ) -> Flow {
        let target = match scalar {
            Scalar::Variable(slot) => slot.into(),
            Scalar::Element(slot, key @ Some(_)) => Target { slot, key },
            _ => {
                return self
                    .word_error(format!("{}: cannot be assigned to", self.describe(&scalar)));
            }
        };
        let value = self.expand_value(word)?;
        self.assign(target.clone(), value, false)?;
        self.emit(&self.target_text(&target).unwrap_or_default(), quoted, out);
        Ok(())
    }

    #[inline(never)]
    fn expand_list(
        &mut self,
        list: &List,
        joined: bool,
        operation: &Operation,
        quoted: bool,
        out: &mut Fields,
    ) -> Flow {
        match (operation, list) {
            (Operation::None, List::Arguments) => {
                self.emit_list(self.arguments.iter(), joined, quoted, out)
            }
            (Operation::Length, _) => self.emit_number(self.count(list) as i64, quoted, out),
            (Operation::Fallback { operator, colon, word }, _) => {
                let missing = self.is_missing(list, *colon, joined && quoted);
                match (missing, operator) {
                    (false, b'+') | (true, b'-') => self.expand_fallback(word, quoted, out)?,
                    (true, b'+') if joined || self.count(list) > 0 => self.emit(b"", quoted, out),
                    (true, b'+') => {}
                    (true, b'=') => self.word_error("a list cannot be assigned to")?,
                    (true, _) => self.complain("@", word, *colon)?,
                    (false, _) => self.emit_list(self.items(list), joined, quoted, out),
                }
            }
            (Operation::Slice { .. }, List::Elements(slot))
                if matches!(*self.value(*slot), Value::Text(_) | Value::Number(_)) =>
            {
                self.expand_named(&Name::Variable(*slot), operation, quoted, out)?;
            }
            (Operation::Slice { offset, length }, _) => {
                let offset = self.evaluate(offset)?;
                let length =
                    length.as_ref().map_or(Ok(i64::MAX), |length| self.evaluate(length))?;
                let Ok(length) = usize::try_from(length) else {
                    return self.discard(format!("{length}: negative length"));
                };
                self.emit_list(self.slice(list, offset, length), joined, quoted, out);
            }
            (Operation::Transform(b'P'), _) => {
                let texts: Vec<_> = self.items(list).into_iter().map(Vec::from).collect();
                let prompts: Flow<Vec<_>> =
                    texts.iter().map(|text| self.expand_prompt(text)).collect();
                self.emit_list(prompts?, joined, quoted, out);
            }
            (Operation::Transform(letter @ (b'K' | b'k')), List::Elements(slot)) => {
                let pairs = self.items(&List::Keys(*slot)).into_iter().zip(self.items(list));
                if *letter == b'k' {
                    self.emit_list(pairs.flat_map(<[_; 2]>::from), joined, quoted, out);
                } else {
                    let words =
                        pairs.flat_map(|(key, value)| [quote::key(&key), quote::double(&value)]);
                    self.emit(&words.collect::<Vec<_>>().join(&b' '), quoted, out);
                }
            }
            (Operation::Transform(b'A'), List::Elements(slot)) => {
                self.emit(&self.declaration(*slot), quoted, out)
            }
            _ => {
                let edit = self.prepare_edit(
                    operation,
                    if let List::Elements(slot) = list { Some(*slot) } else { None },
                )?;
                let items = self.items(list);
                let utf8 = self.variables.is_utf8();
                match items.iter().map(|item| edit.apply(item, utf8)).collect::<Result<Vec<_>, _>>()
                {
                    Ok(edited) => self.emit_list(edited, joined, quoted, out),
                    Err(message) => return self.discard(message),
                }
            }
        }
        Ok(())
    }

    /// With a colon, a list is missing too if it would join to an empty text.
    fn is_missing(&self, list: &List, colon: bool, uses_separator: bool) -> bool {
        let count = self.count(list);
        let joins_to_nothing = count == 1 || uses_separator && self.separator().is_empty();
        count == 0 || colon && joins_to_nothing && self.items(list).iter().all(|it| it.is_empty())
    }

    pub fn count(&self, list: &List) -> usize {
        match list {
            List::Arguments => self.arguments.len(),
            List::Elements(slot) | List::Keys(slot) => match &*self.value(*slot) {
                Value::Array(array) => array.len(),
                value => value.is_set().into(),
            },
            List::Names(_) => self.items(list).len(),
        }
    }

    fn items(&self, list: &List) -> Vec<Text<'_>> {
        match list {
            List::Arguments => self.arguments.iter().map(Cow::from).collect(),
            List::Elements(_) => self.slice(list, 0, usize::MAX),
            List::Keys(slot) => match &*self.value(*slot) {
                Value::Array(array) => {
                    array.entries().map(|(key, _)| key.into_text().into()).collect()
                }
                value => value.is_set().then_some(b"0"[..].into()).into_iter().collect(),
            },
            List::Names(prefix) => {
                let slots = self
                    .sorted_variables()
                    .into_iter()
                    .filter(|&slot| self.variables.get(slot).value.is_set());
                slots
                    .map(|slot| self.variables.name(slot))
                    .filter(|name| name.starts_with(prefix))
                    .map(Cow::from)
                    .collect()
            }
        }
    }

    fn slice(&self, list: &List, offset: i64, length: usize) -> Vec<Text<'_>> {
        if let List::Elements(slot) = *list {
            let Some(Key::Index(first)) = self.index_key(slot, offset) else { return Vec::new() };
            return match self.value(slot) {
                Cow::Borrowed(value) => elements_from(value, first).take(length).collect(),
                Cow::Owned(value) => elements_from(&value, first)
                    .take(length)
                    .map(|text| text.to_vec().into())
                    .collect(),
            };
        }
        let first = if offset < 0 { offset + self.arguments.len() as i64 + 1 } else { offset };
        let Ok(first) = usize::try_from(first) else { return Vec::new() };
        let argument = |number| match number {
            0 => Some(&self.run.name[..]),
            _ => self.arguments.get(number),
        };
        (first..).map_while(argument).take(length).map(Cow::from).collect()
    }

    /// What `"$*"` joins with.
    fn separator(&self) -> Vec<u8> {
        let ifs = self.text(IFS).unwrap_or(b" "[..].into());
        ifs[..characters::offset(&ifs, 1, self.variables.is_utf8())].to_vec()
    }

    fn emit_list(
        &self,
        items: impl IntoIterator<Item = impl AsRef<[u8]>>,
        joined: bool,
        quoted: bool,
        out: &mut Fields,
    ) {
        let splits = out.purpose == Purpose::Fields;
        let separator = match (joined, splits, quoted) {
            (false, true, true) => Vec::new(),
            (false, false, _) => b" ".to_vec(),
            _ => self.separator(),
        };
        if joined {
            self.emit(b"", quoted, out);
        }
        for (index, item) in items.into_iter().enumerate() {
            if index > 0 && splits && separator.is_empty() && !(joined && quoted) {
                out.end_word();
            } else if index > 0 {
                self.emit(&separator, quoted, out);
            }
            self.emit(item.as_ref(), quoted, out);
        }
    }
}

fn elements_from(value: &Value, first: i64) -> Box<dyn Iterator<Item = Text<'_>> + '_> {
    let Value::Array(array) = value else {
        return Box::new(value.text().filter(|_| first == 0).into_iter());
    };
    Box::new(array.entries_from(first).filter_map(|(_, value)| value.text()))
}
