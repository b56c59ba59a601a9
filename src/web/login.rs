//! A user's name and password, and the two ways to show them: Basic (RFC 7617) and Digest (RFC 7616).

use super::url;
use crate::hex::hex;
use crate::http::{Headers, parameters};
use base64::Engine;
use md5::{Digest, Md5};

#[derive(Clone, Default, PartialEq)]
pub struct Login {
    pub user: Vec<u8>,
    pub password: Vec<u8>,
}

/// When a password is sent.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Authentication {
    /// With the first request, as Basic.
    #[default]
    Unasked,
    /// When the server asks, by the safest way that it offers.
    Any,
    Digest,
}

impl Login {
    /// From `USER[:PASSWORD]`.
    pub fn split(text: &[u8]) -> Self {
        let mut parts = text.splitn(2, |&byte| byte == b':').map(Vec::from);
        Self { user: parts.next().unwrap_or_default(), password: parts.next().unwrap_or_default() }
    }

    /// From the same in a URL.
    pub(super) fn decode(text: &str) -> Self {
        let (user, password) = text.split_once(':').unwrap_or((text, ""));
        Self { user: url::decode(user, |_| true), password: url::decode(password, |_| true) }
    }

    pub(super) fn basic(&self) -> String {
        let pair = [&self.user[..], b":", &self.password].concat();
        format!("Basic {}", base64::engine::general_purpose::STANDARD.encode(pair))
    }

    /// The `Authorization` that meets the challenges of a 401.
    pub(super) fn answer(
        &self,
        headers: &Headers,
        way: Authentication,
        method: &str,
        target: &str,
    ) -> Option<String> {
        let mut digests = challenges(headers, "digest").peekable();
        if digests.peek().is_some() {
            return digests.find_map(|challenge| self.digest(challenge, method, target));
        }
        challenges(headers, "basic")
            .next()
            .filter(|_| way == Authentication::Any)
            .map(|_| self.basic())
    }

    fn digest(&self, challenge: &str, method: &str, target: &str) -> Option<String> {
        let fields = parameters(challenge, ',');
        let field =
            |name: &str| fields.iter().find(|field| field.0 == name).map(|field| &field.1[..]);
        let algorithm = field("algorithm").unwrap_or("MD5");
        let hash: fn(&[u8]) -> Vec<u8> =
            match algorithm.to_ascii_uppercase().trim_end_matches("-SESS") {
                "MD5" => |bytes| Md5::digest(bytes).to_vec(),
                "SHA-256" => {
                    |bytes| ring::digest::digest(&ring::digest::SHA256, bytes).as_ref().to_vec()
                }
                _ => return None,
            };
        let hex = |parts: &[&[u8]]| hex(&hash(&parts.join(&b':')));
        let joined = |parts: &[&str]| hex(&[parts.join(":").as_bytes()]);
        let realm = field("realm")?;
        let nonce = field("nonce")?;
        let own_nonce = crate::sys::temp::random_hex::<16>().ok()?;
        let mut secret = hex(&[&self.user, realm.as_bytes(), &self.password]);
        if algorithm.to_ascii_lowercase().ends_with("-sess") {
            secret = joined(&[&secret, nonce, &own_nonce]);
        }
        let request = joined(&[method, target]);
        let quoted =
            |text: &str| format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\""));
        let mut answer = format!(
            "Digest username={}, realm={}, nonce={}, uri={}",
            quoted(&String::from_utf8_lossy(&self.user)),
            quoted(realm),
            quoted(nonce),
            quoted(target),
        );
        let response = match field("qop") {
            None => joined(&[&secret, nonce, &request]),
            Some(offered) => {
                offered.split(',').find(|one| one.trim() == "auth")?;
                answer += &format!(", cnonce=\"{own_nonce}\", nc=00000001, qop=auth");
                joined(&[&secret, nonce, "00000001", &own_nonce, "auth", &request])
            }
        };
        answer += &format!(", response=\"{response}\"");
        answer.extend(field("opaque").map(|opaque| format!(", opaque={}", quoted(opaque))));
        answer.extend(field("algorithm").map(|name| format!(", algorithm={name}")));
        Some(answer)
    }
}

/// What follows each mention of a scheme. One header may offer several.
fn challenges<'h>(headers: &'h Headers, scheme: &'static str) -> impl Iterator<Item = &'h str> {
    headers.all("WWW-Authenticate").flat_map(move |value| {
        let starts = std::iter::once(0).chain(value.match_indices(',').map(|(at, _)| at + 1));
        starts.filter_map(move |start| {
            let rest = value[start..].trim_start();
            let (word, rest) = rest.split_once(' ').unwrap_or((rest, ""));
            word.eq_ignore_ascii_case(scheme).then_some(rest)
        })
    })
}

/// The logins of a `.netrc` file. That of `default` has no host.
#[derive(Clone, Default)]
pub struct Netrc(Vec<(Option<String>, Login)>);

impl Netrc {
    pub fn parse(text: &[u8]) -> Self {
        let text = String::from_utf8_lossy(text).replace('\r', "");
        let mut rest = text.trim_start_matches('\u{feff}');
        let mut entries: Vec<(Option<String>, Login)> = Vec::new();
        loop {
            rest = rest.trim_start();
            if rest.starts_with('#') {
                rest = rest.split_once('\n').map_or("", |split| split.1);
                continue;
            }
            let Some(keyword) = take_word(&mut rest) else { return Self(entries) };
            match (keyword.to_ascii_lowercase().as_str(), entries.last_mut()) {
                ("machine", _) => {
                    entries.push((Some(take_word(&mut rest).unwrap_or_default()), Login::default()))
                }
                ("default", _) => entries.push((None, Login::default())),
                ("login", Some((_, login))) => {
                    login.user = take_word(&mut rest).unwrap_or_default().into()
                }
                ("password", Some((_, login))) => {
                    login.password = take_word(&mut rest).unwrap_or_default().into()
                }
                ("account", _) => drop(take_word(&mut rest)),
                ("macdef", _) => rest = rest.split_once("\n\n").map_or("", |split| split.1),
                _ => {}
            }
        }
    }

    /// The first for this host, and for this user if one is named.
    pub(super) fn find(&self, host: &str, user: Option<&[u8]>) -> Option<&Login> {
        let fits = |(named, login): &&(Option<String>, Login)| {
            named.as_ref().is_none_or(|named| named.eq_ignore_ascii_case(host))
                && user.is_none_or(|user| user == login.user)
        };
        self.0.iter().find(fits).map(|entry| &entry.1)
    }
}

fn take_word(rest: &mut &str) -> Option<String> {
    *rest = rest.trim_start();
    if rest.starts_with('"') {
        return Some(crate::http::take_quoted(rest));
    }
    let word;
    (word, *rest) = rest.split_at(rest.find(char::is_whitespace).unwrap_or(rest.len()));
    (!word.is_empty()).then(|| word.into())
}
