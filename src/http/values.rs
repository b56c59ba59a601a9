//! The forms that the values of several header fields share (RFC 9110, section 5.6).

/// The `name=value` pairs between separators. Names are in lower case, and values unquoted.
pub fn parameters(mut rest: &str, separator: char) -> Vec<(String, String)> {
    let mut pairs = Vec::new();
    while !rest.is_empty() {
        let name;
        (name, rest) = rest.split_at(rest.find(['=', separator]).unwrap_or(rest.len()));
        rest = rest.strip_prefix('=').unwrap_or(rest).trim_start();
        let quoted = rest.starts_with('"').then(|| take_quoted(&mut rest));
        let plain;
        (plain, rest) = rest.split_once(separator).unwrap_or((rest, ""));
        pairs.push((name.trim().to_ascii_lowercase(), quoted.unwrap_or(plain.trim().into())));
    }
    pairs
}

/// Takes the text in double quotes that `rest` begins with.
pub fn take_quoted(rest: &mut &str) -> String {
    let mut letters = rest[1..].chars();
    let mut text = String::new();
    while let Some(letter) = letters.next().filter(|&letter| letter != '"') {
        text.extend(if letter == '\\' { letters.next() } else { Some(letter) });
    }
    *rest = letters.as_str();
    text
}

/// `Sun, 06 Nov 1994 08:49:37 GMT`, also with dashes in the date, as in old cookies.
pub fn parse_date(text: &str) -> Option<jiff::Timestamp> {
    let date = text.split_once(',').map_or(text, |split| split.1).replacen('-', " ", 2);
    jiff::fmt::rfc2822::DateTimeParser::new().parse_timestamp(date.trim()).ok()
}
