//! `unset`.

use super::declare::invalid_name;
use super::flags::Flags;
use super::{Outcome, Words};
use crate::shell::state::array::{Array, Key};
use crate::shell::state::options::Options;
use crate::shell::state::value::Value;
use crate::shell::state::{Shell, Target, show};
use crate::shell::syntax::words::{List, Name};
use crate::shell::syntax::{CommandId, Context, Parser, Slot, is_name};

pub fn unset(shell: &mut Shell, words: Words<'_>) -> Outcome {
    let flags = Flags::parse(words, "fnv")?;
    let mut status = 0;
    for &name in flags.operands {
        let variable =
            shell.variables.find(name).filter(|&slot| shell.variables.get(slot).value.is_set());
        let function =
            shell.commands.find(name).filter(|&id| shell.function(CommandId(id)).is_some());
        match function.filter(|_| flags.has(b'f') || variable.is_none() && !flags.has(b'v')) {
            Some(id) => shell.remove_function(CommandId(id))?,
            None if flags.has(b'f') => {}
            // It could have been a function's name.
            None if flags.last == 0
                && shell.state.options.follow_bash()
                && !is_name(name)
                && !name.contains(&b'[') => {}
            None => status |= unset_variable(shell, name, flags.has(b'n'))?,
        }
    }
    Ok(status)
}

fn unset_variable(shell: &mut Shell, name: &[u8], reference_itself: bool) -> Outcome {
    let named = if is_name(name) {
        Some(Name::Variable(shell.variable(name)))
    } else {
        Parser::reference(name, shell)
    };
    let slot = match named {
        Some(Name::Variable(slot))
            if !reference_itself
                && let Some(Target { slot, key: Some(key) }) = shell.referred_element(slot) =>
        {
            shell.array_mut(slot, false)?.remove(key);
            return Ok(0);
        }
        Some(Name::Variable(slot)) if reference_itself => slot,
        Some(Name::Variable(slot)) => shell.resolve(slot),
        Some(Name::List { list: List::Elements(slot), .. }) => {
            let associative = shell.is_associative(slot);
            *shell.array_mut(slot, false)? = Array::new(associative);
            return Ok(0);
        }
        Some(Name::Element(slot, subscript)) => {
            let Some(key) = shell.key(slot, &subscript)? else {
                shell.warn(format_args!("unset: {}: bad array subscript", show(name)));
                return Ok(1);
            };
            let is_array = matches!(*shell.value(slot), Value::Array(_));
            match key {
                _ if is_array => shell.array_mut(slot, false)?.remove(key),
                Key::Index(0) => {
                    return clear(shell, slot);
                }
                _ => return Ok(shell.value(slot).is_set().into()),
            }
            return Ok(0);
        }
        _ => return invalid_name(name),
    };
    clear(shell, slot)
}

fn clear(shell: &mut Shell, slot: Slot) -> Outcome {
    shell.require_writable(slot)?;
    let subshell = shell.checkpoints.last().map(|checkpoint| checkpoint.variables);
    let scope = shell.function_scope().filter(|_| shell.state.options.has(Options::BASH));
    if scope.is_some_and(|scope| shell.variables.reveal(slot, scope, subshell)) {
        return Ok(0);
    }
    let variable = shell.variables.get_mut(slot);
    (variable.value, variable.attributes) = Default::default();
    if shell.variables.name(slot) == b"POSIXLY_CORRECT" {
        shell.leave_posix_mode();
    }
    Ok(0)
}
