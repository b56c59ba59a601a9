//! The language of `env -S`: quotes, escapes, comments and `${NAME}`.

use crate::shell::name_length;
use crate::utilities::Result;
use crate::utilities::options::{invalid, usage};

pub fn split_string<'v>(
    mut rest: &[u8],
    variable: impl Fn(&[u8]) -> Option<&'v [u8]>,
) -> Result<Vec<Vec<u8>>> {
    let mut words = Vec::new();
    let mut word: Option<Vec<u8>> = None;
    let mut quote = None;
    while let Some(&byte) = rest.split_off_first() {
        let literal = match (byte, quote) {
            (b' ' | b'\t'..=b'\r', None) => {
                words.extend(word.take());
                continue;
            }
            (b'#', None) if word.is_none() => break,
            (b'\'' | b'"', _) if quote.is_none_or(|open| open == byte) => {
                quote = quote.xor(Some(byte));
                word.get_or_insert_default();
                continue;
            }
            (b'\\', Some(b'\'')) if !matches!(rest, [b'\\' | b'\'', ..]) => byte,
            (b'\\', _) => match (rest.split_off_first(), quote) {
                (Some(b'_'), None) => {
                    words.extend(word.take());
                    continue;
                }
                (Some(b'c'), None) => break,
                (letter, _) => escaped(letter.copied())?,
            },
            (b'$', None | Some(b'"')) => {
                if let Some(value) = variable(take_name(&mut rest)?) {
                    word.get_or_insert_default().extend(value);
                }
                continue;
            }
            _ => byte,
        };
        word.get_or_insert_default().push(literal);
    }
    if quote.is_some() {
        return Err(usage("a quote in -S is never closed"));
    }
    words.extend(word);
    Ok(words)
}

fn escaped(letter: Option<u8>) -> Result<u8> {
    Ok(match letter {
        Some(byte @ (b'"' | b'#' | b'$' | b'\'' | b'\\')) => byte,
        Some(b'_') => b' ',
        Some(b'f') => 0x0c,
        Some(b'n') => b'\n',
        Some(b'r') => b'\r',
        Some(b't') => b'\t',
        Some(b'v') => 0x0b,
        _ => return Err(invalid("escape in -S", &[b"\\", letter.as_slice()].concat())),
    })
}

fn take_name<'t>(rest: &mut &'t [u8]) -> Result<&'t [u8]> {
    let inside = rest.strip_prefix(b"{").unwrap_or_default();
    let (name @ [_, ..], [b'}', after @ ..]) = inside.split_at(name_length(inside)) else {
        return Err(usage("-S expands only ${NAME}"));
    };
    *rest = after;
    Ok(name)
}
