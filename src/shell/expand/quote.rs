//! Writes a text so that the shell reads it back unchanged.

use crate::shell::syntax::escapes::letter_for;

fn is_safe(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || b"_-+./:=@%".contains(&byte) || !byte.is_ascii()
}

fn is_printable(text: &[u8]) -> bool {
    str::from_utf8(text).is_ok_and(|text| !text.contains(char::is_control))
}

/// `'text'`, which any POSIX shell reads.
pub fn single(text: &[u8]) -> Vec<u8> {
    let pieces: Vec<_> = text.split(|&byte| byte == b'\'').collect();
    [b"'", &pieces.join(&b"'\\''"[..])[..], b"'"].concat()
}

/// In single quotes only if it needs any.
pub fn if_needed(text: &[u8]) -> Vec<u8> {
    let bare = !text.is_empty() && text.iter().all(|&byte| is_safe(byte) || byte == b',');
    if bare { text.to_vec() } else { single(text) }
}

/// The same, but on one line, as bash's `set` lists it.
pub fn visibly_if_needed(text: &[u8]) -> Vec<u8> {
    if is_printable(text) { if_needed(text) } else { with_escapes(text) }
}

/// For `${x@Q}`.
pub fn visibly_single(text: &[u8]) -> Vec<u8> {
    if is_printable(text) { single(text) } else { with_escapes(text) }
}

/// For `declare -p`.
pub fn double(text: &[u8]) -> Vec<u8> {
    if !is_printable(text) {
        return with_escapes(text);
    }
    [b"\"", &backslashed(text, |_, byte| b"\"\\$`".contains(&byte))[..], b"\""].concat()
}

/// An array's key, for `declare -p`.
pub fn key(text: &[u8]) -> Vec<u8> {
    if if_needed(text) == text && text != b"@" { text.to_vec() } else { double(text) }
}

/// For `printf %q`.
pub fn with_backslashes(text: &[u8]) -> Vec<u8> {
    match text {
        [] => single(text),
        _ if !is_printable(text) => with_escapes(text),
        _ => backslashed(text, |at, byte| !is_safe(byte) && (at == 0 || !b"#~".contains(&byte))),
    }
}

fn backslashed(text: &[u8], special: impl Fn(usize, u8) -> bool) -> Vec<u8> {
    let escaped =
        |(at, &byte): (usize, &u8)| special(at, byte).then_some(b'\\').into_iter().chain([byte]);
    text.iter().enumerate().flat_map(escaped).collect()
}

/// `$'text'`
fn with_escapes(text: &[u8]) -> Vec<u8> {
    let mut quoted = b"$'".to_vec();
    for character in crate::shell::characters::split(text, true) {
        match letter_for(character[0]).or((character == b"'").then_some(b'\'')) {
            Some(letter) => quoted.extend([b'\\', letter]),
            None if is_printable(character) => quoted.extend_from_slice(character),
            None => {
                character.iter().for_each(|byte| quoted.extend(format!("\\{byte:03o}").bytes()))
            }
        }
    }
    quoted.push(b'\'');
    quoted
}
