//! `alias` and `unalias`.

use super::flags::Flags;
use super::{Outcome, Words, misused, print_line};
use crate::shell::expand::quote;
use crate::shell::state::{Shell, show};

pub fn alias(shell: &mut Shell, words: Words<'_>) -> Outcome {
    let operands = Flags::parse(words, "p")?.operands;
    let print = |shell: &Shell, name: &[u8], value: &[u8]| {
        let start: &[u8] = if shell.state.options.follow_bash() { b"alias " } else { b"" };
        print_line(shell, &[start, name, b"=", &quote::single(value)])
    };
    if operands.is_empty() {
        shell
            .state
            .definitions
            .aliases
            .iter()
            .try_for_each(|(name, value)| print(shell, name, value).map(drop))?;
    }
    let mut status = 0;
    for &operand in operands {
        match (
            operand.iter().position(|&byte| byte == b'='),
            shell.state.definitions.aliases.get(operand),
        ) {
            (Some(at @ 1..), _) => {
                _ = shell
                    .definitions_mut()
                    .aliases
                    .insert(operand[..at].into(), operand[at + 1..].into())
            }
            (_, Some(value)) => _ = print(shell, operand, value)?,
            _ => {
                shell.warn(format_args!("alias: {}: not found", show(operand)));
                status = 1;
            }
        }
    }
    Ok(status)
}

pub fn unalias(shell: &mut Shell, words: Words<'_>) -> Outcome {
    let flags = Flags::parse(words, "a")?;
    if flags.has(b'a') {
        shell.definitions_mut().aliases.clear();
    } else if flags.operands.is_empty() {
        return misused("it needs a name or -a");
    }
    let mut status = 0;
    for &name in flags.operands {
        if shell.definitions_mut().aliases.remove(name).is_none() {
            shell.warn(format_args!("unalias: {}: not found", show(name)));
            status = 1;
        }
    }
    Ok(status)
}
