//! Reads the texts that commands carry, with their delimiters and escapes.

use super::script::{Part, Translation};
use crate::shell::characters;
use crate::utilities::process::replace;
use crate::utilities::regex::{enclosed, escaped_byte};
use crate::utilities::text::take_while;

/// What is wrong with a script.
pub type Fault = String;

/// Takes text and its closing delimiter. An escaped delimiter loses its backslash.
pub fn delimited(rest: &mut &[u8], delimiter: u8, is_regex: bool) -> Option<Vec<u8>> {
    let mut text = Vec::new();
    loop {
        match *rest.split_off_first()? {
            b'\n' => return None,
            byte if byte == delimiter => return Some(text),
            b'\\' => match *rest.split_off_first()? {
                byte if byte == delimiter && (is_regex || byte != b'&') => text.push(byte),
                byte => text.extend([b'\\', byte]),
            },
            b'[' if is_regex => {
                text.push(b'[');
                let Some(length) = bracket_length(rest) else {
                    take_while(rest, |byte| byte != b'\n');
                    return None;
                };
                text.extend_from_slice(rest.split_off(..length)?);
            }
            byte => text.push(byte),
        }
    }
}

/// The length of what follows a `[`, with the `]`. A delimiter in there is a member.
fn bracket_length(inside: &[u8]) -> Option<usize> {
    let mut rest = inside.strip_prefix(b"^").unwrap_or(inside);
    rest = rest.strip_prefix(b"]").unwrap_or(rest);
    loop {
        match *rest {
            [b'[', mark @ (b':' | b'.' | b'='), ..] => _ = enclosed(&mut rest, mark).ok()??,
            [b']', ..] => return Some(inside.len() - rest.len() + 1),
            [b'\n', ..] | [] => return None,
            _ => rest = &rest[1..],
        }
    }
}

pub fn delimited_pair(rest: &mut &[u8], starts_with_regex: bool) -> Option<[Vec<u8>; 2]> {
    let delimiter = *rest.split_off_first()?;
    Some([delimited(rest, delimiter, starts_with_regex)?, delimited(rest, delimiter, false)?])
}

/// Takes a byte, or the one that an escape stands for.
fn take_byte(rest: &mut &[u8]) -> Option<u8> {
    match *rest.split_off_first()? {
        b'\\' if *rest == b"c" => rest.split_off_first().and(None),
        b'\\' => {
            let (byte, length) = escaped_byte(rest).or(rest.first().map(|&byte| (byte, 1)))?;
            *rest = &rest[length..];
            Some(byte)
        }
        byte => Some(byte),
    }
}

/// The text of `a`, `i` or `c`, with its last newline. It is empty after a last `\`.
pub fn text(rest: &mut &[u8]) -> Result<Vec<u8>, Fault> {
    take_while(rest, |byte| matches!(byte, b' ' | b'\t'));
    if rest.is_empty() {
        return Err("expected \\ after `a', `c' or `i'".into());
    } else if let Some(after) = rest.strip_prefix(b"\\") {
        *rest = after.strip_prefix(b"\n").unwrap_or(after);
    }
    let mut text = Vec::new();
    let has_text = !rest.is_empty();
    while !rest.starts_with(b"\n")
        && let Some(byte) = take_byte(rest)
    {
        text.push(byte);
    }
    text.extend(has_text.then_some(b'\n'));
    Ok(text)
}

pub fn replacement(mut rest: &[u8], has_cases: bool) -> Vec<Part> {
    let mut parts = Vec::new();
    loop {
        let (part, length) = match rest {
            [b'&', ..] => (Part::Group(0), 1),
            [b'\\', digit @ b'0'..=b'9', ..] => (Part::Group(usize::from(digit - b'0')), 2),
            [b'\\', letter @ (b'U' | b'L' | b'E' | b'u' | b'l'), ..] if has_cases => {
                (Part::Case(*letter), 2)
            }
            b"\\c" => (Part::Text(b"\\".into()), 2),
            _ => {
                match (take_byte(&mut rest), parts.last_mut()) {
                    (None, _) => return parts,
                    (Some(byte), Some(Part::Text(text))) => text.push(byte),
                    (Some(byte), _) => parts.push(Part::Text(vec![byte])),
                }
                continue;
            }
        };
        parts.push(part);
        rest = &rest[length..];
    }
}

/// A backslash after `\c` must itself be escaped.
pub fn check_control_escapes(mut rest: &[u8]) -> Result<(), Fault> {
    loop {
        rest = match rest {
            [b'\\', b'c', b'\\', b'\\', after @ ..] => after,
            [b'\\', b'c', b'\\', ..] => {
                return Err("recursive escaping after \\c not allowed".into());
            }
            [b'\\', _, after @ ..] | [_, after @ ..] => after,
            [] => return Ok(()),
        };
    }
}

/// A pattern as POSIX reads it, in GNU's syntax: a backslash in brackets is a member, and
/// `operators` are those after which one means nothing.
pub fn without_extensions(mut rest: &[u8], operators: &[u8]) -> Vec<u8> {
    let mut pattern = Vec::new();
    while let Some(&byte) = rest.split_off_first() {
        match (byte, rest.first()) {
            (b'\\', Some(next)) => {
                pattern.extend((!operators.contains(next)).then_some(b'\\'));
                pattern.extend(rest.split_off_first());
            }
            (b'[', _) => {
                let members = rest.split_off(..bracket_length(rest).unwrap_or(0));
                pattern.push(b'[');
                pattern.extend(replace(members.unwrap_or_default(), b"\\", b"\\\\"));
            }
            _ => pattern.push(byte),
        }
    }
    pattern
}

pub fn translation(rest: &mut &[u8], utf8: bool) -> Result<Translation, Fault> {
    let [from, to] = delimited_pair(rest, false).ok_or("unterminated `y' command")?.map(|text| {
        let mut rest = &text[..];
        std::iter::from_fn(|| take_byte(&mut rest)).collect::<Vec<_>>()
    });
    if characters::count(&from, utf8) != characters::count(&to, utf8) {
        return Err("strings for `y' command are different lengths".into());
    } else if utf8 && !(from.is_ascii() && to.is_ascii()) {
        let pairs = characters::split(&from, true).zip(characters::split(&to, true));
        return Ok(Translation::Characters(
            pairs.map(|(from, to)| (from.into(), to.into())).collect(),
        ));
    }
    let mut map = Box::new(std::array::from_fn(|byte| byte as u8));
    from.iter().zip(to).for_each(|(&from, to)| map[from as usize] = to);
    Ok(Translation::Bytes(map))
}
