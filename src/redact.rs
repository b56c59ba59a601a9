//! Keeps the passwords of URLs out of messages, which end up in logs.

/// Replaces each character of a password by `*`, so that a column in the text stays true.
pub fn hide_passwords(text: String) -> String {
    if !text.contains("://") {
        return text;
    }
    let hide = |piece: &str| match password_in(piece) {
        Some((start, end)) => {
            let stars = "*".repeat(piece[start..end].chars().count());
            [&piece[..start], &stars, &piece[end..]].concat()
        }
        None => piece.to_owned(),
    };
    let (before, urls) = text.split_once("://").unwrap_or_default();
    let pieces: Vec<_> =
        [before.to_owned()].into_iter().chain(urls.split("://").map(hide)).collect();
    pieces.join("://")
}

/// The URL with neither its password nor the colon before it.
pub fn without_password(url: &str) -> String {
    let (scheme, rest) = url.split_once("://").unwrap_or_default();
    match password_in(rest) {
        Some((start, end)) => format!("{scheme}://{}{}", &rest[..start - 1], &rest[end..]),
        None => url.into(),
    }
}

/// `rest` follows a scheme. People leave `/`, `#` and `@` in a password unescaped.
fn password_in(rest: &str) -> Option<(usize, usize)> {
    let url = rest.split(|c: char| c.is_whitespace() || c == '"').next()?;
    let colon = url.find([':', '/', '[']).filter(|&at| url[at..].starts_with(':'))?;
    let authority = &url[..url[colon..].find('/').map_or(url.len(), |slash| colon + slash)];
    let is_port = authority[colon + 1..].bytes().all(|byte| byte.is_ascii_digit());
    let end = authority.rfind('@').or_else(|| url.find('@').filter(|_| !is_port))?;
    (end > colon).then_some((colon + 1, end))
}

#[cfg(test)]
mod tests {
    use super::hide_passwords;

    #[test]
    fn only_passwords_are_hidden() {
        for (text, shown) in [
            ("get https://me:pw@h/a@b: no", "get https://me:**@h/a@b: no"),
            ("a://u:p@w@h and b://u:p/w@h", "a://u:***@h and b://u:***@h"),
            ("https://me@x.org:pw@h", "https://me@x.org:**@h"),
        ] {
            assert_eq!(hide_passwords(text.into()), shown);
        }
        for text in ["http://h:80/@scope/x", "ssh://git@h:22/r", "http://[::1]/@", "a:b@c ://"] {
            assert_eq!(hide_passwords(text.into()), text);
        }
    }
}
