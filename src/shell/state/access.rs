//! Reads and assigns variables as a script does: through references and with their attributes.

use super::array::{Array, Key};
use super::options::Options;
use super::value::{MAX_LENGTH, Value};
use super::variables::{Attributes, Variable};
use super::{Flow, Shell, show};
use crate::shell::characters;
use crate::shell::expand::quote;
use crate::shell::syntax::{Slot, is_name};
use std::borrow::Cow;
use std::sync::Arc;

/// A variable, or one element of it.
#[derive(Clone)]
pub struct Target {
    pub slot: Slot,
    pub key: Option<Key>,
}

impl From<Slot> for Target {
    fn from(slot: Slot) -> Self {
        Self { slot, key: None }
    }
}

impl Shell {
    /// Follows references. A loop of them ends anywhere in the loop, where there is no value.
    #[inline]
    pub fn resolve(&self, mut slot: Slot) -> Slot {
        const MOST_REFERENCES: usize = 8;
        for _ in 0..MOST_REFERENCES {
            let Value::Reference(next) = self.variables.get(slot).value else { break };
            slot = next;
        }
        slot
    }

    #[inline]
    pub fn value(&self, slot: Slot) -> Cow<'_, Value> {
        match &self.variables.get(self.resolve(slot)).value {
            Value::Computed(computed) => Cow::Owned(self.compute(*computed)),
            Value::Element(target) => Cow::Owned(self.referred_value(target)),
            value => Cow::Borrowed(value),
        }
    }

    #[cold]
    fn referred_value(&self, target: &Target) -> Value {
        let key = target.key.as_ref().unwrap_or(&Key::Index(0));
        element(&self.variables.get(target.slot).value, key).cloned().unwrap_or_default()
    }

    /// The element that this variable is a reference to.
    #[inline]
    pub fn referred_element(&self, slot: Slot) -> Option<Target> {
        match &self.variables.get(self.resolve(slot)).value {
            Value::Element(target) => Some(Target::clone(target)),
            _ => None,
        }
    }

    /// The subscript has been evaluated, once and for all.
    pub fn refer_to_element(&mut self, slot: Slot, mut target: Target) {
        target.slot = self.resolve(target.slot);
        let key = target.key.clone().map(Key::into_text).unwrap_or_default();
        let name = [self.variables.name(target.slot), b"[", &quote::key(&key), b"]"].concat();
        let entry = self.variables.slot(&name);
        self.variables.get_mut(entry).value = Value::Element(target.into());
        let variable = self.variables.get_mut(slot);
        variable.value = Value::Reference(entry);
        variable.attributes.set(Attributes::UNBOUND, false);
    }

    #[inline]
    pub fn text(&self, slot: Slot) -> Option<Cow<'_, [u8]>> {
        match &self.variables.get(slot).value {
            Value::Text(text) => Some(text.into()),
            _ => self.element_text(slot, &Key::Index(0)),
        }
    }

    /// A scalar is an array with one element.
    pub fn element_text(&self, slot: Slot, key: &Key) -> Option<Cow<'_, [u8]>> {
        match self.value(slot) {
            Cow::Borrowed(value) => element(value, key)?.text(),
            Cow::Owned(value) => Some(element(&value, key)?.text()?.into_owned().into()),
        }
    }

    pub fn target_text(&self, target: &Target) -> Option<Cow<'_, [u8]>> {
        self.element_text(target.slot, target.key.as_ref().unwrap_or(&Key::Index(0)))
    }

    pub fn named_text(&self, name: &str) -> Option<Cow<'_, [u8]>> {
        self.text(self.variables.find(name.as_bytes())?)
    }

    pub fn exported_text(&self, name: &[u8]) -> Option<Cow<'_, [u8]>> {
        self.exported(self.variables.find(name)?)
    }

    /// A local variable that has no value yet lets the one behind it through.
    fn exported(&self, slot: Slot) -> Option<Cow<'_, [u8]>> {
        let is_exported = |variable: &&Variable| variable.attributes.has(Attributes::EXPORTED);
        match &Some(self.variables.get(slot)).filter(is_exported)?.value {
            Value::Array(_) => None,
            Value::Computed(_) => self.text(slot),
            Value::Unset => self.variables.outer(slot).filter(is_exported)?.value.text(),
            value => value.text(),
        }
    }

    pub fn environment(&self) -> impl Iterator<Item = (&[u8], Cow<'_, [u8]>)> {
        let entry = |(slot, _)| self.exported(slot).map(|text| (self.variables.name(slot), text));
        self.variables.iter().filter_map(entry)
    }

    pub fn import(&mut self, name: &[u8], value: Vec<u8>) {
        let slot = self.variables.slot(name);
        let variable = self.variables.get_mut(slot);
        variable.value = Value::Text(value);
        variable.attributes = Attributes::EXPORTED;
    }

    /// The variable's value, if an assignment to it needs no more than storing.
    #[inline]
    pub fn plain_value(&mut self, slot: Slot) -> Option<&mut Value> {
        let variable = self.variables.get(slot);
        let plain = matches!(variable.value, Value::Unset | Value::Number(_) | Value::Text(_))
            && variable.attributes.are_passive()
            && !self.state.options.has(Options::ALLEXPORT);
        plain.then(|| &mut self.variables.get_mut(slot).value)
    }

    #[inline]
    pub fn set_number(&mut self, slot: Slot, number: i64) -> Flow {
        match self.plain_value(slot) {
            Some(Value::Number(old)) => *old = number,
            Some(value) => *value = Value::Number(number),
            None => return self.assign(slot.into(), Value::Number(number), false),
        }
        Ok(())
    }

    #[inline]
    pub fn set_text(&mut self, slot: Slot, text: &[u8]) -> Flow {
        match self.plain_value(slot) {
            Some(value) => value.set_text(text),
            None => return self.assign(slot.into(), text.into(), false),
        }
        Ok(())
    }

    #[inline]
    pub fn set_target(&mut self, target: Target, text: &[u8]) -> Flow {
        match target.key {
            None => self.set_text(target.slot, text),
            Some(_) => self.assign(target, text.into(), false),
        }
    }

    pub fn set_named(&mut self, name: &str, text: &[u8]) -> Flow {
        let slot = self.variables.slot(name.as_bytes());
        self.set_text(slot, text)
    }

    #[inline]
    pub fn require_writable(&mut self, slot: Slot) -> Flow {
        if self.variables.get(slot).attributes.has(Attributes::READONLY) {
            let message = format!("{}: readonly variable", show(self.variables.name(slot)));
            let is_array = matches!(self.variables.get(slot).value, Value::Array(_));
            return if is_array { self.discard(message) } else { self.word_error(message) };
        }
        Ok(())
    }

    /// Stores a number or a text, whatever the variable's kind and attributes.
    #[inline(never)]
    pub fn assign(&mut self, target: Target, mut value: Value, mut append: bool) -> Flow {
        let slot = self.resolve(target.slot);
        let attributes = self.variables.get(slot).attributes;
        if !attributes.are_passive() {
            self.require_writable(slot)?;
            if attributes.has(Attributes::UNBOUND) {
                return self.refer(slot, &value.text().unwrap_or_default());
            } else if attributes.has(Attributes::INTEGER) {
                let old = if append { self.number_at(&target)? } else { 0 };
                value = Value::Number(old.wrapping_add(self.number_of(&value)?));
                append = false;
            } else {
                let text = value.text().unwrap_or_default();
                let upper = attributes.has(Attributes::UPPER);
                value = Value::Text(characters::change_case(
                    &text,
                    upper,
                    self.variables.is_utf8(),
                    |_, _| true,
                ));
            }
        }
        match &self.variables.get(slot).value {
            Value::Element(element) if target.key.is_none() => {
                let element = Target::clone(element);
                return self.deeper(|shell| shell.assign(element, value, append));
            }
            Value::Element(_) => return self.not_an_array(slot),
            &Value::Computed(computed) => {
                // It may become an ordinary variable instead.
                let is_absorbed = self.absorb(slot, computed, &value)?;
                if is_absorbed {
                    return Ok(());
                }
            }
            _ => {}
        }
        let exports = self.state.options.has(Options::ALLEXPORT);
        let variable = match &target.key {
            Some(key) if !exports => self.variables.get_mut_for_element(slot, key),
            _ => self.variables.get_mut(slot),
        };
        variable
            .attributes
            .set(Attributes::EXPORTED, exports || attributes.has(Attributes::EXPORTED));
        let place = match (&mut variable.value, target.key) {
            (whole @ Value::Array(_), None) => as_array(whole, false).entry(Key::Index(0)),
            (whole, None) => whole,
            (whole, Some(key)) => as_array(whole, false).entry(key),
        };
        if !append {
            *place = value;
            return Ok(());
        }
        place.append(&value.text().unwrap_or_default());
        match place {
            Value::Text(text) if text.len() > MAX_LENGTH => {
                self.exceeded("a value", MAX_LENGTH, "bytes")
            }
            _ => Ok(()),
        }
    }

    /// Makes the variable itself a reference to the one with this name.
    #[cold]
    pub fn refer(&mut self, slot: Slot, name: &[u8]) -> Flow {
        self.require_writable(slot)?;
        match is_name(name).then(|| self.variables.slot(name)).filter(|&target| target != slot) {
            Some(target) => {
                let variable = self.variables.get_mut(slot);
                variable.value = Value::Reference(target);
                variable.attributes.set(Attributes::UNBOUND, false);
                Ok(())
            }
            None => self.discard(format!(
                "{}: it cannot refer to `{}`",
                show(self.variables.name(slot)),
                show(name)
            )),
        }
    }

    /// The variable as an array that can be changed. A scalar becomes its first element.
    pub fn array_mut(&mut self, slot: Slot, associative: bool) -> Flow<&mut Array> {
        let slot = self.resolve(slot);
        self.require_writable(slot)?;
        if matches!(self.variables.get(slot).value, Value::Element(_)) {
            return self.not_an_array(slot);
        }
        let variable = self.variables.get_mut(slot);
        variable.attributes.set(Attributes::DECLARED, false);
        Ok(as_array(&mut variable.value, associative))
    }

    #[cold]
    fn not_an_array<T>(&mut self, slot: Slot) -> Flow<T> {
        self.discard(format!("{}: an element cannot hold a list", show(self.variables.name(slot))))
    }

    pub fn set_array(&mut self, slot: Slot, values: impl IntoIterator<Item = Value>) -> Flow {
        *self.array_mut(slot, false)? = Array::from_values(values);
        Ok(())
    }

    #[inline]
    pub fn is_associative(&self, slot: Slot) -> bool {
        matches!(&self.variables.get(self.resolve(slot)).value, Value::Array(array) if array.is_associative())
    }

    /// Turns an index that counts from the end into one from the start, if there is one.
    #[inline]
    pub fn index_key(&self, slot: Slot, index: i64) -> Option<Key> {
        let end = || match &*self.value(slot) {
            Value::Array(array) => array.end(),
            value => value.is_set().into(),
        };
        let index = if index < 0 { index + end() } else { index };
        (index >= 0).then_some(Key::Index(index))
    }
}

#[inline]
pub fn element<'a>(value: &'a Value, key: &Key) -> Option<&'a Value> {
    match (value, key) {
        (Value::Array(array), _) => array.get(key),
        (_, Key::Index(0)) => Some(value),
        _ => None,
    }
}

#[inline]
fn as_array(value: &mut Value, associative: bool) -> &mut Array {
    if !matches!(value, Value::Array(_)) {
        let mut array = Array::new(associative);
        if matches!(value, Value::Number(_) | Value::Text(_)) {
            *array.entry(Key::Index(0)) = std::mem::take(value);
        }
        *value = Value::Array(array.into());
    }
    let Value::Array(array) = value else { unreachable!("it has just been made one") };
    Arc::make_mut(array)
}
