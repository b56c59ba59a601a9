//! Steps through bytes a character at a time. A byte that is not valid UTF-8 is one character.

/// Where such bytes lie among the code points, so that they equal no real character.
const STRAY_BYTES: u32 = 0x11_0000;

/// The first character of a text that is not empty, and its length.
#[inline]
pub fn first(text: &[u8], utf8: bool) -> (u32, usize) {
    let byte = text[0];
    if byte.is_ascii() {
        return (byte.into(), 1);
    }
    let length = byte.leading_ones() as usize;
    let decoded = text.get(..length).filter(|_| utf8).and_then(decode);
    decoded.map_or((STRAY_BYTES + u32::from(byte), 1), |code| (code, length))
}

/// The last character of a text that is not empty, and its length.
#[inline]
pub fn last(text: &[u8], utf8: bool) -> (u32, usize) {
    let end = text.len();
    if utf8 && !text[end - 1].is_ascii() {
        for length in 2..=end.min(4) {
            let (code, decoded) = first(&text[end - length..], true);
            if decoded == length {
                return (code, length);
            }
        }
    }
    first(&text[end - 1..], false)
}

/// `bytes` are as many as the first one announces.
fn decode(bytes: &[u8]) -> Option<u32> {
    let least = match bytes.len() {
        2 => 0x80,
        3 => 0x800,
        4 => 0x1_0000,
        _ => return None,
    };
    let add =
        |code: u32, &byte: &u8| (byte >> 6 == 2).then_some(code << 6 | u32::from(byte & 0x3f));
    let code = bytes[1..].iter().try_fold(u32::from(bytes[0] & 0x7f >> bytes.len()), add)?;
    (code >= least && char::from_u32(code).is_some()).then_some(code)
}

/// Each character, as its bytes.
pub fn split(mut text: &[u8], utf8: bool) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || {
        let length = (!text.is_empty()).then(|| first(text, utf8).1)?;
        text.split_off(..length)
    })
}

pub fn count(text: &[u8], utf8: bool) -> usize {
    if !utf8 || text.is_ascii() { text.len() } else { split(text, true).count() }
}

/// The length in bytes of the first `characters`, or of the whole text if it has fewer.
pub fn offset(text: &[u8], characters: usize, utf8: bool) -> usize {
    let bytes = characters.min(text.len());
    if !utf8 || text[..bytes].is_ascii() {
        return bytes;
    }
    split(text, true).take(characters).map(<[u8]>::len).sum()
}

pub fn push(text: &mut Vec<u8>, character: char) {
    text.extend_from_slice(character.encode_utf8(&mut [0; 4]).as_bytes());
}

/// The same letter in upper or lower case, where that is a single character.
pub fn with_case(letter: char, upper: bool) -> char {
    fn only(mut letters: impl ExactSizeIterator<Item = char>) -> Option<char> {
        letters.next().filter(|_| letters.len() == 0)
    }
    let changed = if upper { only(letter.to_uppercase()) } else { only(letter.to_lowercase()) };
    changed.unwrap_or(letter)
}

/// The test for a class such as `[:alpha:]`.
pub fn class(name: &[u8]) -> Option<fn(char) -> bool> {
    Some(match name {
        b"alnum" => char::is_alphanumeric,
        b"alpha" => char::is_alphabetic,
        b"ascii" => |c| c.is_ascii(),
        b"blank" => |c| c == ' ' || c == '\t',
        b"cntrl" => char::is_control,
        b"digit" => |c| c.is_ascii_digit(),
        b"graph" => |c| !c.is_control() && !c.is_whitespace(),
        b"lower" => char::is_lowercase,
        b"print" => |c| !c.is_control(),
        b"punct" => |c| !c.is_control() && !c.is_whitespace() && !c.is_alphanumeric(),
        b"space" => char::is_whitespace,
        b"upper" => char::is_uppercase,
        b"word" => |c| c.is_alphanumeric() || c == '_',
        b"xdigit" => |c| c.is_ascii_hexdigit(),
        _ => return None,
    })
}

/// Changes the case of each character that `chosen` accepts, given its place and its bytes.
pub fn change_case(
    text: &[u8],
    upper: bool,
    utf8: bool,
    chosen: impl Fn(usize, &[u8]) -> bool,
) -> Vec<u8> {
    let mut changed = Vec::with_capacity(text.len());
    for (place, character) in split(text, utf8).enumerate() {
        match char::from_u32(first(character, utf8).0).filter(|_| chosen(place, character)) {
            Some(letter) if letter.is_ascii() && upper => {
                changed.push(character[0].to_ascii_uppercase())
            }
            Some(letter) if letter.is_ascii() => changed.push(character[0].to_ascii_lowercase()),
            Some(letter) => push(&mut changed, with_case(letter, upper)),
            None => changed.extend_from_slice(character),
        }
    }
    changed
}

/// Equality by a plain loop, for short texts that usually differ at once.
#[inline]
pub fn same(left: &[u8], right: &[u8]) -> bool {
    left.len() == right.len() && left.iter().zip(right).all(|(left, right)| left == right)
}
