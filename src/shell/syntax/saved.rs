//! A script as an editor may have saved it.

use crate::sys::bits::find_any;
use std::borrow::Cow;

pub const BYTE_ORDER_MARK: &[u8] = b"\xEF\xBB\xBF";

pub const UTF_16: &str = "it is UTF-16; save it as UTF-8";
pub const STRAY_RETURN: &str =
    "a carriage return ends this line but not the first; save the script with LF line ends";

/// By its byte order mark, or by the NULs that ASCII text then has.
pub fn is_utf16(text: &[u8]) -> bool {
    matches!(
        text,
        [0xFF, 0xFE, ..]
            | [0xFE, 0xFF, ..]
            | [1..=127, 0, 1..=127, 0, ..]
            | [0, 1..=127, 0, 1..=127, ..]
    )
}

/// Without a byte order mark, and with LF for the line end that the first line has. A script that
/// starts with LF keeps every byte, as it may carry binary data.
pub fn normalized(script: &[u8]) -> Cow<'_, [u8]> {
    let text = script.strip_prefix(BYTE_ORDER_MARK).unwrap_or(script);
    let Some(end) = find_any(*b"\n\r", text).filter(|&end| text[end] == b'\r') else {
        return text.into();
    };
    let without_pairs = (0..text.len()).filter(|&at| !text[at..].starts_with(b"\r\n"));
    let bytes = without_pairs.map(|at| text[at]);
    if text[end..].starts_with(b"\r\n") {
        bytes.collect()
    } else if is_whole_line(&text[..end]) {
        bytes.map(|byte| if byte == b'\r' { b'\n' } else { byte }).collect()
    } else {
        text.into()
    }
}

/// Whether a carriage return after this is a line's end rather than quoted data.
fn is_whole_line(line: &[u8]) -> bool {
    let is_paired = |quote| memchr::memchr_iter(quote, line).count().is_multiple_of(2);
    line.starts_with(b"#") || is_paired(b'\'') && is_paired(b'"') && !line.ends_with(b"\\")
}
