//! Prints variables and functions so that the shell can read them back.

use super::{Outcome, print_line};
use crate::shell::expand::quote;
use crate::shell::state::array::Array;
use crate::shell::state::names::sorted;
use crate::shell::state::value::Value;
use crate::shell::state::variables::Attributes;
use crate::shell::state::{Defined, Shell};
use crate::shell::syntax::tree::{Command, Function};
use crate::shell::syntax::{Slot, is_name};

impl Shell {
    /// Those that have a value or an attribute, and a name that a script could use.
    pub fn sorted_variables(&self) -> Vec<Slot> {
        let exists = |slot: &Slot| {
            let variable = self.variables.get(*slot);
            !matches!(variable.value, Value::Unset | Value::Computed(_))
                || variable.attributes != Attributes::NONE
        };
        // These two come and go with the commands.
        let is_lasting = |slot: &Slot| {
            !matches!(self.variables.name(*slot), b"_" | b"BASH_COMMAND")
                || self.variables.get(*slot).attributes != Attributes::NONE
        };
        let slots = self.variables.iter().map(|(slot, _)| slot).filter(exists).filter(is_lasting);
        let by_name = sorted(slots.map(|slot| (self.variables.name(slot), slot.0)));
        by_name.into_iter().filter(|(name, _)| is_name(name)).map(|(_, slot)| Slot(slot)).collect()
    }

    pub fn attribute_letters(&self, slot: Slot) -> Vec<u8> {
        let variable = self.variables.get(slot);
        let kind = match (&variable.value, &*self.value(slot)) {
            (Value::Reference(_), _) => Some(b'n'),
            _ if variable.attributes.has(Attributes::UNBOUND) => Some(b'n'),
            (_, Value::Array(array)) => Some(if array.is_associative() { b'A' } else { b'a' }),
            _ => None,
        };
        kind.into_iter().chain(variable.attributes.letters()).collect()
    }

    /// What `declare -p` prints.
    pub fn declaration(&self, slot: Slot) -> Vec<u8> {
        let letters = self.attribute_letters(slot);
        let letters: &[u8] = if letters.is_empty() { b"-" } else { &letters };
        [b"declare -", letters, b" ", &self.binding(slot, quote::double)].concat()
    }

    /// `name=value`, or the name alone if there is no value.
    pub(super) fn binding(&self, slot: Slot, quote: fn(&[u8]) -> Vec<u8>) -> Vec<u8> {
        let value = match (&self.variables.get(slot).value, &*self.value(slot)) {
            (Value::Reference(target), _) => Some(quote(self.variables.name(*target))),
            (_, Value::Array(array)) => {
                let only_declared = self.variables.get(slot).attributes.has(Attributes::DECLARED);
                (array.len() > 0 || !only_declared).then(|| array_literal(array))
            }
            (_, value) => value.text().map(|text| quote(&text)),
        };
        let name = self.variables.name(slot);
        value.map_or(name.to_vec(), |value| [name, b"=", &value].concat())
    }
}

fn array_literal(array: &Array) -> Vec<u8> {
    let entries = array.entries().map(|(key, value)| {
        let key = quote::key(&key.into_text());
        [b"[", &key[..], b"]=", &quote::double(&value.text().unwrap_or_default())].concat()
    });
    let end: &[u8] = if array.is_associative() && array.len() > 0 { b" )" } else { b")" };
    [b"(", &entries.collect::<Vec<_>>().join(&b' ')[..], end].concat()
}

/// `set` alone.
pub fn all_variables(shell: &Shell) -> Outcome {
    let quote =
        if shell.state.options.follow_bash() { quote::visibly_if_needed } else { quote::if_needed };
    for slot in shell
        .sorted_variables()
        .into_iter()
        .filter(|&slot| shell.variables.get(slot).value.is_set())
    {
        print_line(shell, &[&shell.binding(slot, quote)])?;
    }
    Ok(0)
}

/// The body is as it was written, but its braces get lines of their own, by which scripts cut it out.
pub fn definition(defined: &Defined) -> Vec<u8> {
    let Function { name, body, source, .. } = &*defined.function;
    let script = source.script();
    let is_plain =
        source.here_documents.is_empty() && !matches!(body.get(), Some(Command::Redirected { .. }));
    let inside = match script.trim_ascii_end() {
        [b'{', inside @ .., b'}'] if is_plain => inside.trim_ascii(),
        whole => return [name, &b" () \n"[..], whole].concat(),
    };
    let inside = inside.strip_suffix(b";").unwrap_or(inside);
    // What has been cut off was quoted.
    if inside.ends_with(b"\\") {
        return [name, &b" () \n"[..], &script].concat();
    }
    [name, &b" () \n{ \n    "[..], inside, b"\n}"].concat()
}
