//! Dotenv files: `NAME=value` lines, with quotes and comments, and no expansion.

use crate::sys::os_str::OsStringExt;
use std::ffi::OsString;

pub const SIZE_LIMIT: u64 = 5 << 20;

const AMBIGUOUS_QUOTES: &str =
    "ambiguous quotes: write the value as one \"…\", with \\\" for a quote inside it";

/// The variables in order, or a line's number and what is wrong with it.
pub fn parse(text: &[u8]) -> Result<Vec<(OsString, OsString)>, (usize, &'static str)> {
    let text = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text);
    let lines =
        text.split(|&byte| byte == b'\n').map(|line| line.strip_suffix(b"\r").unwrap_or(line));
    let lines: Vec<_> = lines.flat_map(|line| line.split(|&byte| byte == b'\r')).collect();
    if let Some(index) = lines.iter().position(|line| line.contains(&0)) {
        return Err((index + 1, "a NUL byte; if the file is UTF-16, save it as UTF-8"));
    }
    let mut variables = Vec::new();
    let mut index = 0;
    while let Some(line) = lines.get(index).map(|line| line.trim_ascii_start()) {
        index += 1;
        if line.is_empty() || line.starts_with(b"#") {
            continue;
        }
        let (name, written) = split_assignment(line).map_err(|why| (index, why))?;
        let (value, further_lines) = value(written, &lines[index..]).map_err(|why| (index, why))?;
        if cfg!(windows) && str::from_utf8(&value).is_err() {
            return Err((index, "the value is not UTF-8; save the file as UTF-8"));
        }
        variables.push((OsString::from_vec(name.into()), OsString::from_vec(value)));
        index += further_lines;
    }
    Ok(variables)
}

fn split_assignment(line: &[u8]) -> Result<(&[u8], &[u8]), &'static str> {
    let equals = memchr::memchr(b'=', line).ok_or("invalid format (missing '=')")?;
    let name = line[..equals].trim_ascii();
    let exported = name
        .strip_prefix(b"export")
        .filter(|rest| rest.first().is_some_and(u8::is_ascii_whitespace));
    let name = exported.map_or(name, <[u8]>::trim_ascii);
    if name.is_empty() {
        return Err("empty variable name");
    }
    if !name.iter().all(|byte| byte.is_ascii_alphanumeric() || b"_.-".contains(byte)) {
        return Err("invalid variable name: use letters, digits, `_`, `.` and `-`");
    }
    Ok((name, &line[equals + 1..]))
}

/// The value, and how many of the following lines it takes up.
fn value(written: &[u8], following: &[&[u8]]) -> Result<(Vec<u8>, usize), &'static str> {
    if let Some(joined) = joined_pieces(written.trim_ascii_start()) {
        return Ok((joined?, 0));
    }
    match written.trim_ascii_start() {
        [b'\'', inside @ ..] => quoted(b'\'', inside, following).ok_or("unterminated single quote"),
        [b'"', inside @ ..] => {
            // A Windows path can end in a backslash, which then escapes nothing.
            let ending_in_backslash =
                || Some((inside.trim_ascii_end().strip_suffix(b"\"")?.to_vec(), 0));
            let found = quoted(b'"', inside, following).or_else(ending_in_backslash);
            found.map(|(text, lines)| (unescape(&text), lines)).ok_or("unterminated double quote")
        }
        _ => {
            let comment = written
                .windows(2)
                .position(|pair| pair[0].is_ascii_whitespace() && pair[1] == b'#');
            Ok((written[..comment.unwrap_or(written.len())].trim_ascii().into(), 0))
        }
    }
}

/// A value such as `'it'\''s'` or `'a'"b"`, which tools that quote for a shell write. `None` for
/// one that does not start with a quoted piece that touches the next.
fn joined_pieces(mut rest: &[u8]) -> Option<Result<Vec<u8>, &'static str>> {
    let closing = |text: &[u8]| quotes(text[0], &text[1..]).next().map(|at| at + 1);
    rest.first().filter(|first| b"'\"".contains(first))?;
    let after_first = &rest[closing(rest)? + 1..];
    if closes(after_first) || !b"'\"\\".contains(&after_first[0]) {
        return has_unclear_quotes(rest).then_some(Err(AMBIGUOUS_QUOTES));
    }
    let mut value = Vec::new();
    while !rest.first().is_none_or(u8::is_ascii_whitespace) {
        let length = match rest {
            [quote @ (b'\'' | b'"'), ..] => {
                let Some(end) = closing(rest) else { return Some(Err(AMBIGUOUS_QUOTES)) };
                let inside = &rest[1..end];
                value.extend(if *quote == b'"' { unescape(inside) } else { inside.into() });
                end + 1
            }
            [b'\\', escaped, ..] => {
                value.push(*escaped);
                2
            }
            _ => {
                value.push(rest[0]);
                1
            }
        };
        rest = &rest[length..];
    }
    Some(if closes(rest) { Ok(value) } else { Err(AMBIGUOUS_QUOTES) })
}

/// A shell would drop the inner quotes of `"a"b"c"`, and other readers keep them. They are clearly
/// text only where there is an odd one, as in `'it's'`, or they open a phrase or JSON's string.
fn has_unclear_quotes(written: &[u8]) -> bool {
    let quote = written[0];
    let Some((inside, _)) = quoted(quote, &written[1..], &[]) else { return false };
    let Some(first) = quotes(quote, &inside).next() else { return false };
    let opens_phrase = inside[..first].last().is_some_and(|before| b" \t{[".contains(before));
    quotes(quote, &inside).count().is_multiple_of(2) && !opens_phrase
}

/// On one line, inner quotes stay. Over several, the first quote must be the last, or else a
/// forgotten one would swallow the variables after it.
fn quoted(quote: u8, first: &[u8], following: &[&[u8]]) -> Option<(Vec<u8>, usize)> {
    if let Some(end) = quotes(quote, first).find(|&at| closes(&first[at + 1..])) {
        return Some((first[..end].into(), 0));
    }
    let mut text = Vec::new();
    for (taken, &line) in [first].iter().chain(following).enumerate() {
        if let Some(end) = quotes(quote, line).next() {
            text.extend(&line[..end]);
            return closes(&line[end + 1..]).then_some((text, taken));
        }
        text.extend(line.iter().chain(b"\n"));
    }
    None
}

fn quotes(quote: u8, line: &[u8]) -> impl Iterator<Item = usize> {
    let is_escaped =
        |at: usize| line[..at].iter().rev().take_while(|&&byte| byte == b'\\').count() % 2 == 1;
    memchr::memchr_iter(quote, line).filter(move |&at| quote == b'\'' || !is_escaped(at))
}

/// Whether only blanks or a comment follow a quote.
fn closes(after: &[u8]) -> bool {
    let rest = after.trim_ascii_start();
    rest.is_empty()
        || (rest.starts_with(b"#") && (rest.len() < after.len() || !rest.ends_with(b"\"")))
}

fn unescape(mut text: &[u8]) -> Vec<u8> {
    let mut plain = Vec::with_capacity(text.len());
    loop {
        let (byte, length) = match text {
            [] => return plain,
            [b'\\', b'n', ..] => (b'\n', 2),
            [b'\\', b'r', ..] => (b'\r', 2),
            [b'\\', b't', ..] => (b'\t', 2),
            [b'\\', same @ (b'\\' | b'"' | b'$'), ..] => (*same, 2),
            [other, ..] => (*other, 1),
        };
        plain.push(byte);
        text = &text[length..];
    }
}
