//! Keeps the passwords and tokens of URLs out of messages, which end up in logs, and out of files.

use std::ops::Range;

/// Forges take a token in the place of the user's name. Theirs are at least this long.
const SHORTEST_TOKEN: usize = 20;

/// Replaces each character of a password by `*`, so that a column in the text stays true.
pub fn hide_passwords(text: String) -> String {
    if !text.contains("://") {
        return text;
    }
    let mut hidden = text.clone();
    for secret in secrets(&text).collect::<Vec<_>>().into_iter().rev() {
        hidden.replace_range(secret.clone(), &"*".repeat(text[secret].chars().count()));
    }
    hidden
}

/// For a text about repositories, where `user:password@host` is a URL whose scheme is mistyped or
/// forgotten. Elsewhere it could be an image's tag and digest.
pub fn hide_bare_logins(text: &str) -> String {
    let hide = |word: &str| {
        let at = word.rfind('@').filter(|_| !word.contains("://") && !word.starts_with("git@"))?;
        let user = word[..at].find(":/").map_or(0, |scheme| scheme + 2);
        let start = match word[user..at].find(':') {
            Some(colon) => user + colon + 1,
            None if at - user >= SHORTEST_TOKEN && !word[user..at].contains(['/', '.']) => user,
            None => return None,
        };
        let stars = "*".repeat(word[start..at].chars().count());
        Some(format!("{}{stars}{}", &word[..start], &word[at..]))
    };
    let words = text.split_inclusive(|c: char| c.is_whitespace() || c == '"' || c == '`');
    words.map(|word| hide(word).unwrap_or_else(|| word.into())).collect()
}

/// Where the passwords and tokens of the URLs in a text are.
pub fn secrets(text: &str) -> impl Iterator<Item = Range<usize>> {
    text.match_indices("://").filter_map(|(at, mark)| {
        let start = at + mark.len();
        let rest = text[start..].split("://").next()?;
        let rest = rest.split(|c: char| c.is_whitespace() || c == '"').next()?;
        let secret = secret_in(&text[..at], rest)?;
        Some(start + secret.start..start + secret.end)
    })
}

/// A URL without its secret, and the `user:password` that it has lost. SSH's keeps its user.
pub fn split_login(url: &str) -> (String, Option<&str>) {
    let (scheme, rest) = url.split_once("://").unwrap_or_default();
    let Some(secret) = secret_in(scheme, rest) else { return (url.into(), None) };
    let (login, place) = (&rest[..secret.end], &rest[secret.end + 1..]);
    match login.split_once(':') {
        Some((user, _)) if !is_web(scheme) => (format!("{scheme}://{user}@{place}"), Some(login)),
        _ => (format!("{scheme}://{place}"), Some(login)),
    }
}

fn is_web(scheme: &str) -> bool {
    scheme.ends_with("http") || scheme.ends_with("https")
}

/// `rest` follows the scheme. The secret ends at an `@`.
fn secret_in(scheme: &str, rest: &str) -> Option<Range<usize>> {
    let password = password_in(rest);
    let end = password.as_ref().map(|it| it.end).or_else(|| rest.split('/').next()?.rfind('@'))?;
    let user = rest[..end].split(':').next()?;
    let is_mail_address = user.contains('@') || user.contains("%40");
    let is_token = user.len() >= SHORTEST_TOKEN && !is_mail_address
        || password.clone().is_some_and(|it| matches!(&rest[it], "" | "x-oauth-basic"));
    if is_token && is_web(scheme) { Some(0..end) } else { password }
}

/// People leave `/`, `#` and `@` in a password unescaped.
fn password_in(url: &str) -> Option<Range<usize>> {
    let colon = url.find([':', '/', '[']).filter(|&at| url[at..].starts_with(':'))?;
    let authority = &url[..url[colon..].find('/').map_or(url.len(), |slash| colon + slash)];
    let is_port = authority[colon + 1..].bytes().all(|byte| byte.is_ascii_digit());
    let end = authority.rfind('@').or_else(|| url.find('@').filter(|_| !is_port))?;
    (end > colon).then_some(colon + 1..end)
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
            ("https://0123456789abcdefghij@h:1/a", "https://********************@h:1/a"),
            ("https://t:x-oauth-basic@h https://t:@h", "https://***************@h https://**@h"),
        ] {
            assert_eq!(hide_passwords(text.into()), shown);
        }
        for text in ["http://h:80/@scope/x", "ssh://git@h:22/r", "http://[::1]/@", "a:b@c ://"] {
            assert_eq!(hide_passwords(text.into()), text);
        }
        for text in ["https://team@h/a", "ssh://0123456789abcdefghij@h/a"] {
            assert_eq!(hide_passwords(text.into()), text);
        }
    }
}
