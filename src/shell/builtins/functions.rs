//! The `-f` of `declare`, `export` and `readonly`.
//!
//! An exported function is a variable, in the form in which bash hands one to its children.

use super::{Outcome, Words, print_line};
use crate::shell::state::names::sorted;
use crate::shell::state::variables::Attributes;
use crate::shell::state::{Shell, show};
use crate::shell::syntax::tree::Command;
use crate::shell::syntax::{Context, Input};

const PREFIX: &[u8] = b"BASH_FUNC_";
const SUFFIX: &[u8] = b"%%";

fn variable_for(function: &[u8]) -> Vec<u8> {
    [PREFIX, function, SUFFIX].concat()
}

impl Shell {
    pub fn is_exported_function(&self, name: &[u8]) -> bool {
        self.exported_text(&variable_for(name)).is_some()
    }

    pub fn is_readonly_function(&self, name: &[u8]) -> bool {
        self.state.definitions.readonly_functions.contains(name)
    }

    pub fn export_function(&mut self, name: &[u8]) {
        let Some(defined) = self.function_named(name) else { return };
        let body = defined.function.source.script();
        let definition = match body.starts_with(b"{") {
            true => [b"() ", &body[..]].concat(),
            false => [b"() { ", &body[..], b"\n}"].concat(),
        };
        self.import(&variable_for(name), definition);
    }

    pub fn unexport_function(&mut self, name: &[u8]) {
        if let Some(slot) = self.variables.find(&variable_for(name)) {
            let variable = self.variables.get_mut(slot);
            (variable.value, variable.attributes) = Default::default();
        }
    }

    /// Defines the functions in the environment. Nothing in it is run.
    pub fn import_functions(&mut self) {
        let exported = self.variables.iter().filter_map(|(slot, variable)| {
            let name = self.variables.name(slot).strip_prefix(PREFIX)?.strip_suffix(SUFFIX)?;
            Some((name.to_vec(), [name, b" ", &variable.value.text()?].concat()))
        });
        for (name, text) in exported.collect::<Vec<_>>() {
            self.track_what_is_mentioned(&text);
            let mut input = Input::new(text, 1);
            match input.next_command(self) {
                Ok(Some(ref definition @ Command::Function(ref function)))
                    if *function.name == name && !name.contains(&b'/') && input.is_finished() =>
                {
                    let file = self.command(b"environment");
                    let script = std::mem::replace(&mut self.file, file);
                    let _ = self.execute(definition);
                    self.file = script;
                }
                _ => self.warn(format_args!(
                    "`{}` in the environment is not a function",
                    show(&variable_for(&name))
                )),
            }
        }
    }

    fn function_attributes(&self, name: &[u8]) -> Attributes {
        let mut attributes = Attributes::NONE;
        attributes.set(Attributes::READONLY, self.is_readonly_function(name));
        attributes.set(Attributes::EXPORTED, self.is_exported_function(name));
        attributes
    }

    pub fn function_names(&self) -> Vec<&[u8]> {
        sorted(
            self.state
                .definitions
                .functions
                .iter()
                .flatten()
                .map(|defined| &*defined.function.name),
        )
    }
}

pub fn mark(shell: &mut Shell, names: Words<'_>, add: Attributes, remove: Attributes) -> Outcome {
    let mut status = 0;
    for &name in names {
        if shell.function_named(name).is_none() {
            shell.warn(format_args!("{}: not a function", show(name)));
            status = 1;
            continue;
        }
        if add.has(Attributes::READONLY) {
            shell.definitions_mut().readonly_functions.insert(name.to_vec());
        }
        if add.has(Attributes::EXPORTED) {
            shell.export_function(name);
        } else if remove.has(Attributes::EXPORTED) {
            shell.unexport_function(name);
        }
    }
    Ok(status)
}

/// Prints these functions, or only their names.
pub fn print(shell: &Shell, names: Words<'_>, with_bodies: bool) -> Outcome {
    let mut status = 0;
    for &name in names {
        match shell.function_named(name) {
            None => status = 1,
            Some(defined) if with_bodies => {
                _ = print_line(shell, &[&super::show::definition(defined)])?
            }
            Some(_) => _ = print_line(shell, &[name])?,
        }
    }
    Ok(status)
}

/// Prints all that have the `wanted` attributes.
pub fn list(shell: &Shell, wanted: Attributes, with_bodies: bool) -> Outcome {
    for name in shell.function_names() {
        let attributes = shell.function_attributes(name);
        if attributes.0 & wanted.0 != wanted.0 {
            continue;
        }
        if with_bodies {
            print(shell, &[name], true)?;
        }
        if !with_bodies || attributes != Attributes::NONE {
            print_line(
                shell,
                &[b"declare -f", &attributes.letters().collect::<Vec<_>>(), b" ", name],
            )?;
        }
    }
    Ok(0)
}
