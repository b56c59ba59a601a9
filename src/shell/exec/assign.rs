//! Assignments, alone and before a command.

use crate::shell::expand::{Entry, MAX_FIELDS, Purpose};
use crate::shell::state::array::{Array, Key};
use crate::shell::state::options::Options;
use crate::shell::state::value::{MAX_LENGTH, Value};
use crate::shell::state::variables::Attributes;
use crate::shell::state::{Flow, Shell, Target, Unwind, show};
use crate::shell::syntax::words::{Assigned, Assignment, Part, Word};
use crate::shell::syntax::{Parser, Slot};

impl Shell {
    #[inline(never)]
    pub(super) fn run_assignments(
        &mut self,
        assignments: &[Assignment],
        line: u32,
        text: &[u8],
    ) -> Flow {
        self.line = line;
        self.announce(text)?;
        let is_traced = self.state.options.has(Options::XTRACE);
        self.state.substitution_status = 0;
        for assignment in assignments {
            match assignment {
                Assignment {
                    subscript: None, value: Assigned::Scalar(word), slot, append, ..
                } if !is_traced => {
                    if *append {
                        self.append_parts(*slot, &word.parts)?
                    } else {
                        self.assign_word(*slot, word)?
                    }
                }
                _ => self.perform(assignment)?,
            }
        }
        self.conclude(self.state.substitution_status)
    }

    /// Runs a text as `eval` does, if it is so plain an assignment that it needs no tree.
    pub fn run_plain_assignment(&mut self, text: &[u8]) -> Option<Flow> {
        let (slot, part) = Parser::plain_assignment(text, self)?;
        self.track_what_is_mentioned(text);
        let watched = Options::XTRACE | Options::VERBOSE | Options::NOEXEC | Options::ANNOUNCES;
        if self.state.options.has(watched) {
            return None;
        }
        let mut value = self.buffer(Purpose::Text);
        let flow = self.expand_parts(&[part], false, &mut value);
        let flow = flow.and_then(|()| self.set_text(slot, &value.bytes));
        self.recycle(value);
        Some(match flow {
            Ok(()) => self.conclude(0),
            Err(Unwind::Discard) => self.conclude(1),
            flow => flow,
        })
    }

    #[inline]
    fn assign_word(&mut self, slot: Slot, word: &Word) -> Flow {
        /// No text this long is a number, which is all that an expansion could assign to it.
        const LONG: usize = 64;
        match &*word.parts {
            [Part::Arithmetic { expression, .. }] => {
                let number = self.evaluate(expression)?;
                return self.set_number(slot, number);
            }
            [part @ (Part::Variable { .. } | Part::Positional { .. })]
                if let Some(number) = self.peek_integer(part) =>
            {
                return self.set_number(slot, number);
            }
            // `s="$s…"` appends in place, or building a long text would take quadratic time.
            [Part::Variable { slot: first, .. }, rest @ ..]
                if *first == slot
                    && matches!(self.plain_value(slot), Some(Value::Text(text)) if text.len() > LONG) =>
            {
                return self.append_parts(slot, rest);
            }
            _ => {}
        }
        let mut text = self.expand_text(word)?;
        match self.plain_value(slot) {
            Some(Value::Text(old)) => std::mem::swap(old, &mut text.bytes),
            _ => self.set_text(slot, &text.bytes)?,
        }
        self.recycle(text);
        Ok(())
    }

    #[inline(never)]
    fn append_parts(&mut self, slot: Slot, parts: &[Part]) -> Flow {
        let mut text = self.buffer(Purpose::Text);
        self.expand_parts(parts, false, &mut text)?;
        match self.plain_value(slot) {
            Some(Value::Text(old)) if old.len() + text.bytes.len() > MAX_LENGTH => {
                return self.exceeded("a value", MAX_LENGTH, "bytes");
            }
            Some(Value::Text(old)) => old.extend_from_slice(&text.bytes),
            _ => self.assign(slot.into(), text.bytes[..].into(), true)?,
        }
        self.recycle(text);
        Ok(())
    }

    #[inline(never)]
    pub(super) fn perform(&mut self, assignment: &Assignment) -> Flow {
        let Assignment { name, slot, subscript, append, value } = assignment;
        let word = match (value, subscript) {
            (_, Some(subscript)) if subscript.word.parts.is_empty() => {
                return self.discard(format!("{}[]: bad array subscript", show(name)));
            }
            (Assigned::Scalar(word), _) => word,
            (Assigned::Array(elements), None) => {
                let entries = self.expand_elements(elements)?;
                self.trace_array(assignment, &entries)?;
                return self.assign_array(*slot, entries, *append);
            }
            _ => return self.discard(format!("{}: an element cannot hold a list", show(name))),
        };
        let value = self.expand_value(word)?;
        let target = match subscript {
            Some(subscript) => {
                self.key(*slot, subscript).and_then(|key| self.element_target(*slot, key))?
            }
            None => Target::from(*slot),
        };
        self.trace_assignment(assignment, target.key.as_ref(), &value)?;
        self.assign(target, value, *append)
    }

    pub fn assign_array(&mut self, slot: Slot, entries: Vec<Entry>, append: bool) -> Flow {
        let associative = self.is_associative(slot);
        let variable = self.variables.get(self.resolve(slot));
        let (mut next, length) = match &variable.value {
            // Only elements change, so a subshell need not copy it.
            Value::Array(array)
                if append && array.len() > 0 && variable.attributes.are_passive() =>
            {
                (array.end(), array.len())
            }
            _ => {
                let array = self.array_mut(slot, false)?;
                if !append {
                    *array = Array::new(associative);
                }
                (array.end(), array.len())
            }
        };
        if length + entries.len() > MAX_FIELDS {
            return self.exceeded("an array", MAX_FIELDS, "elements");
        }
        let mut entries = entries.into_iter();
        while let Some(Entry { key, mut value }) = entries.next() {
            let append = key.as_ref().is_some_and(|(_, append)| *append);
            let key = match key {
                Some((text, _)) => self.key_of_text(slot, text)?,
                // Without subscripts, keys and values alternate.
                None if associative => {
                    let name = value.text().unwrap_or_default().into_owned();
                    value = entries.next().map_or(Value::Text(Vec::new()), |entry| entry.value);
                    Some(Key::Name(name))
                }
                None => Some(Key::Index(next)),
            };
            if let Some(Key::Index(index)) = key {
                next = index.saturating_add(1);
            }
            let target = self.element_target(slot, key)?;
            self.assign(target, value, append)?;
        }
        Ok(())
    }

    fn key_of_text(&mut self, slot: Slot, text: Vec<u8>) -> Flow<Option<Key>> {
        if self.is_associative(slot) {
            return Ok(Some(Key::Name(text)));
        }
        let index = self.evaluate_text(&text)?;
        Ok(self.index_key(slot, index))
    }

    /// Exports the assignments before a command, until the current scope of variables ends.
    pub(super) fn bind(&mut self, assignments: &[Assignment]) -> Flow {
        for assignment in assignments {
            let slot = self.resolve(assignment.slot);
            let mut value = self.bound_value(assignment)?;
            self.trace_assignment(assignment, None, &value)?;
            self.require_writable(slot)?;
            if assignment.append {
                value = Value::Text(
                    [self.text(slot), value.text()].map(Option::unwrap_or_default).concat(),
                );
            }
            self.variables.hide(slot, value).attributes =
                Attributes::EXPORTED | Attributes::TEMPORARY;
        }
        Ok(())
    }

    /// An environment holds only texts, so a list becomes one.
    fn bound_value(&mut self, assignment: &Assignment) -> Flow<Value> {
        match (&assignment.value, &assignment.subscript) {
            (Assigned::Scalar(word), None) => self.expand_value(word),
            (Assigned::Array(elements), None) => {
                let entries = self.expand_elements(elements)?;
                let texts: Vec<_> = entries.iter().filter_map(|entry| entry.value.text()).collect();
                Ok(Value::Text([b"(", &texts.join(&b' ')[..], b")"].concat()))
            }
            _ => self.discard(format!(
                "{}: an element cannot be set for one command",
                show(&assignment.name)
            )),
        }
    }

    /// Ends a scope but keeps its variables, as assignments before a special built-in do. Under
    /// bash's rules it keeps only those that the built-in has declared.
    pub(super) fn keep_bindings(&mut self, scope: usize) {
        let is_temporary = |slot| self.variables.get(slot).attributes.has(Attributes::TEMPORARY);
        let keeps_all = !self.state.options.follow_bash();
        let slots =
            self.variables.hidden_since(scope).filter(|&slot| keeps_all || !is_temporary(slot));
        let kept: Vec<_> = slots.map(|slot| (slot, self.variables.get(slot).clone())).collect();
        self.variables.end_scope(scope);
        for (slot, kept) in kept {
            let variable = self.variables.get_mut(slot);
            variable.value = kept.value;
            // Only `export`, `readonly` or `unset` takes that mark away, and then they have the last word.
            if !kept.attributes.has(Attributes::TEMPORARY) {
                variable.attributes = kept.attributes;
            }
        }
    }
}
