//! The `#!` line.

/// What follows `#!` on the first line, if the text starts with those two bytes.
pub fn line(text: &[u8]) -> Option<&[u8]> {
    text.strip_prefix(b"#!")?.split(|&byte| byte == b'\n').next()
}

/// The interpreter and its options. There are none without a `#!` line.
pub fn words(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    line(text).unwrap_or_default().split(u8::is_ascii_whitespace).filter(|word| !word.is_empty())
}
