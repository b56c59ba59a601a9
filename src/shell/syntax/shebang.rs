//! The `#!` line.

/// What follows `#!` on the first line, if the text starts with those two bytes.
pub fn line(text: &[u8]) -> Option<&[u8]> {
    text.strip_prefix(b"#!")?.split(|&byte| byte == b'\n').next()
}

/// The interpreter and its options. There are none without a `#!` line.
pub fn words(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    line(text).unwrap_or_default().split(u8::is_ascii_whitespace).filter(|word| !word.is_empty())
}

/// Whether a file has such a line, and that is for another language.
pub fn names_no_shell(content: &[u8]) -> bool {
    line(content).is_some_and(|line| {
        let mut words = line.split(|&byte| byte == b'/' || byte.is_ascii_whitespace());
        !words.any(|word| word.ends_with(b"sh"))
    })
}
