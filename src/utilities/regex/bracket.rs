//! Reads a bracket expression, such as `[^a-z[:digit:]]`.

use super::set::{Member, Set};
use super::{Flags, escaped_byte};
use crate::shell::characters;

const UNMATCHED: &str = "Unmatched [, [^, [:, [., or [=";

/// Takes what follows a `[`.
pub fn parse(rest: &mut &[u8], flags: Flags) -> Result<Box<Set>, &'static str> {
    let negated = rest.starts_with(b"^");
    *rest = &rest[usize::from(negated)..];
    let inside = *rest;
    let mut members = Vec::new();
    while *rest.first().ok_or(UNMATCHED)? != b']' || members.is_empty() {
        members.push(member(rest, flags)?);
    }
    if let [b':', name @ .., b':'] = &inside[..inside.len() - rest.len()]
        && characters::class(name).is_some()
    {
        return Err("character class syntax is [[:space:]], not [:space:]");
    }
    *rest = &rest[1..];
    Ok(Set::new(members, negated, flags))
}

fn member(rest: &mut &[u8], flags: Flags) -> Result<Member, &'static str> {
    if let Some(name) = enclosed(rest, b':')? {
        // A range needs no look at characters beyond ASCII.
        return match name {
            b"digit" => Ok(Member::Range(b'0'.into()..=b'9'.into())),
            b"upper" | b"lower" if flags.ignore_case => Ok(Member::Class(char::is_alphabetic)),
            _ => characters::class(name).map(Member::Class).ok_or("Invalid character class name"),
        };
    }
    let low = endpoint(rest, flags)?;
    let high = match rest {
        [b'-', next, ..] if *next != b']' => {
            *rest = &rest[1..];
            endpoint(rest, flags)?
        }
        _ => low,
    };
    if high < low { Err("Invalid range end") } else { Ok(Member::Range(low..=high)) }
}

fn endpoint(rest: &mut &[u8], flags: Flags) -> Result<u32, &'static str> {
    for mark in [b'.', b'='] {
        if let Some(mut symbol) = enclosed(rest, mark)? {
            let code = character(&mut symbol, flags)?;
            return if symbol.is_empty() { Ok(code) } else { Err("Invalid collation character") };
        }
    }
    if flags.escapes
        && let [b'\\', escape @ ..] = *rest
        && let Some((byte, length)) =
            escaped_byte(escape).or(escape.starts_with(b"\\").then_some((b'\\', 1)))
    {
        *rest = &escape[length..];
        return Ok(byte.into());
    }
    character(rest, flags)
}

fn character(rest: &mut &[u8], flags: Flags) -> Result<u32, &'static str> {
    let byte = *rest.first().ok_or(UNMATCHED)?;
    let (code, length) = if flags.utf8 { characters::first(rest, true) } else { (byte.into(), 1) };
    *rest = &rest[length..];
    Ok(code)
}

/// Takes `[:name:]`, or the like with another mark, and gives the name.
pub fn enclosed<'a>(rest: &mut &'a [u8], mark: u8) -> Result<Option<&'a [u8]>, &'static str> {
    let Some(inside) = rest.strip_prefix(&[b'[', mark]) else { return Ok(None) };
    let length = inside.windows(2).position(|end| end == [mark, b']']).ok_or(UNMATCHED)?;
    *rest = &inside[length + 2..];
    Ok(Some(&inside[..length]))
}
