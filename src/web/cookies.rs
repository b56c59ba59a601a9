//! The cookies that servers set during one run (RFC 6265). None is stored.

use super::proxy::is_in_domain;
use super::url::Parts;
use crate::compact_sort::CompactSort;
use crate::http::{self, Headers};

/// As in browsers, so that no server can make requests grow without end.
const MAX_COOKIES: usize = 150;

#[derive(Default)]
pub struct Cookies(Vec<Cookie>);

struct Cookie {
    name: String,
    value: String,
    domain: String,
    is_for_subdomains: bool,
    path: String,
    is_secure: bool,
}

impl Cookies {
    pub(super) fn take_from(&mut self, url: &Parts<'_>, headers: &Headers) {
        for (cookie, has_expired) in headers.all("Set-Cookie").filter_map(|line| parse(url, line)) {
            self.0.retain(|old| {
                (&old.name, &old.domain, &old.path) != (&cookie.name, &cookie.domain, &cookie.path)
            });
            if !has_expired && self.0.len() < MAX_COOKIES {
                self.0.push(cookie);
            }
        }
        self.0.compact_sort_by_key(|cookie| std::cmp::Reverse(cookie.path.len()));
    }

    /// The value of the `Cookie` header for a request.
    pub(super) fn header(&self, url: &Parts<'_>) -> Option<String> {
        let sent = self.0.iter().filter(|cookie| cookie.is_for(url));
        let pairs: Vec<_> =
            sent.map(|cookie| format!("{}={}", cookie.name, cookie.value)).collect();
        (!pairs.is_empty()).then(|| pairs.join("; "))
    }
}

impl Cookie {
    fn is_for(&self, url: &Parts<'_>) -> bool {
        let is_beneath =
            |rest: &str| rest.is_empty() || rest.starts_with('/') || self.path.ends_with('/');
        (url.host.eq_ignore_ascii_case(&self.domain)
            || (self.is_for_subdomains && is_in_domain(url.host, &self.domain)))
            && url.path().strip_prefix(&self.path).is_some_and(is_beneath)
            && (url.is_https || !self.is_secure)
    }
}

/// The cookie, and whether it is sent only to remove an older one.
fn parse(url: &Parts<'_>, line: &str) -> Option<(Cookie, bool)> {
    let (pair, attributes) = line.split_once(';').unwrap_or((line, ""));
    let (name, value) = pair.split_once('=').filter(|_| !pair.contains(char::is_control))?;
    let attributes = http::parameters(attributes, ';');
    let attribute = |name: &str| attributes.iter().rfind(|one| one.0 == name).map(|one| &one.1[..]);
    let domain = attribute("domain").map(|domain| domain.trim_start_matches('.'));
    let domain = domain.filter(|domain| !domain.is_empty());
    let is_own = |domain: &str| {
        is_in_domain(url.host, domain) && (domain.contains('.') || domain.len() == url.host.len())
    };
    let directory =
        url.path().rsplit_once('/').map(|split| split.0).filter(|path| !path.is_empty());
    let has_expired = match attribute("max-age").and_then(|age| age.parse::<i64>().ok()) {
        Some(age) => age <= 0,
        None => attribute("expires")
            .and_then(http::parse_date)
            .is_some_and(|at| at <= jiff::Timestamp::now()),
    };
    let cookie = Cookie {
        name: name.trim().into(),
        value: value.trim().into(),
        domain: domain.unwrap_or(url.host).to_ascii_lowercase(),
        is_for_subdomains: domain.is_some(),
        path: attribute("path")
            .filter(|path| path.starts_with('/'))
            .or(directory)
            .unwrap_or("/")
            .into(),
        is_secure: attribute("secure").is_some(),
    };
    domain.is_none_or(is_own).then_some((cookie, has_expired))
}
