//! `getopts`.

use super::{Outcome, Words, misused};
use crate::shell::state::Shell;
use crate::shell::state::value::{Value, integer};
use crate::shell::state::variables::OPTIND;
use crate::shell::syntax::Context;

/// An argument's number, from 1, and an offset within it.
type Position = (usize, usize);

enum Found<'a> {
    End,
    Option(u8, Option<&'a [u8]>),
    Unknown(u8),
    NoValue(u8),
}

pub fn getopts(shell: &mut Shell, words: Words<'_>) -> Outcome {
    let [known, name, given @ ..] = words else {
        return misused("it needs the options and a variable's name");
    };
    let (silent, known) = known.strip_prefix(b":").map_or((false, *known), |rest| (true, rest));
    let index = match &shell.variables.get(OPTIND).value {
        Value::Number(index) => Some(*index),
        value => value.text().and_then(|text| integer(&text)),
    };
    let position = (index.unwrap_or(1).max(1) as usize, shell.variables.option_offset);
    let argument = |number: usize| {
        if given.is_empty() { shell.arguments.get(number) } else { given.get(number - 1).copied() }
    };
    let (found, (index, offset)) = next(known, position, argument);
    let count = if given.is_empty() { shell.arguments.len() } else { given.len() };
    let ended = matches!(found, Found::End);
    let (letter, value) = match found {
        Found::End => (b'?', Value::Unset),
        Found::Option(letter, value) => (letter, value.map_or(Value::Unset, Value::from)),
        Found::Unknown(letter) if silent => (b'?', Value::Text(vec![letter])),
        Found::NoValue(letter) if silent => (b':', Value::Text(vec![letter])),
        Found::Unknown(letter) => {
            complain(shell, format_args!("unknown option -{}", letter.escape_ascii()))
        }
        Found::NoValue(letter) => {
            complain(shell, format_args!("option -{} needs a value", letter.escape_ascii()))
        }
    };
    shell.set_number(OPTIND, index.min(count + 1) as i64)?;
    shell.variables.option_offset = offset;
    let slot = shell.variable(b"OPTARG");
    shell.require_writable(slot)?;
    shell.variables.get_mut(slot).value = value;
    let target = super::declare::target_named(shell, name)?;
    shell.set_target(target, &[letter])?;
    Ok(ended.into())
}

fn complain(shell: &Shell, message: std::fmt::Arguments<'_>) -> (u8, Value) {
    if shell.named_text("OPTERR").as_deref() != Some(b"0") {
        let _ = shell.write(
            2,
            format!("{}: {message}\n", crate::shell::state::show(&shell.run.name)).as_bytes(),
        );
    }
    (b'?', Value::Unset)
}

fn next<'a>(
    known: &[u8],
    (index, offset): Position,
    argument: impl Fn(usize) -> Option<&'a [u8]>,
) -> (Found<'a>, Position) {
    let word = match argument(index) {
        Some(b"--") => return (Found::End, (index + 1, 0)),
        Some(word @ [b'-', _, ..]) => word,
        _ => return (Found::End, (index, 0)),
    };
    let offset = if (1..word.len()).contains(&offset) { offset } else { 1 };
    let letter = word[offset];
    let rest = &word[offset + 1..];
    let after = if rest.is_empty() { (index + 1, 0) } else { (index, offset + 1) };
    match known.iter().position(|&known| known == letter && known != b':') {
        None => (Found::Unknown(letter), after),
        Some(at) if known.get(at + 1) != Some(&b':') => (Found::Option(letter, None), after),
        Some(_) if !rest.is_empty() => (Found::Option(letter, Some(rest)), (index + 1, 0)),
        Some(_) => match argument(index + 1) {
            Some(value) => (Found::Option(letter, Some(value)), (index + 2, 0)),
            None => (Found::NoValue(letter), after),
        },
    }
}
