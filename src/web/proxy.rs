//! Which proxy a request goes through.

use super::error::{Cause, Error};
use super::url::{self, Parts};
use std::net::IpAddr;

#[derive(Clone, Default)]
pub struct Proxies {
    pub http: Option<String>,
    pub https: Option<String>,
    /// Hosts, domains and networks that are reached directly, with commas between them.
    pub exceptions: String,
    /// The port of a plain proxy that names none.
    pub usual_port: u16,
}

impl Proxies {
    pub(super) fn from_variables(first: &dyn Fn(&[&str]) -> Option<String>) -> Self {
        Self {
            // Not `HTTP_PROXY`: under CGI, a request's `Proxy` header would set it.
            http: first(&["http_proxy", "all_proxy", "ALL_PROXY"]),
            https: first(&["https_proxy", "HTTPS_PROXY", "all_proxy", "ALL_PROXY"]),
            exceptions: first(&["no_proxy", "NO_PROXY"]).unwrap_or_default(),
            usual_port: 80,
        }
    }

    /// The proxy as a URL with a scheme and a port, and nothing after them.
    pub(super) fn choose(&self, target: &Parts<'_>) -> Result<Option<String>, Error> {
        let named = if target.is_https { &self.https } else { &self.http };
        let is_direct = self.exceptions.split([',', ' ']).any(|entry| covers(entry, target.host));
        let Some(named) = named.as_deref().filter(|_| !is_direct) else { return Ok(None) };
        let whole = match url::scheme(named).as_deref() {
            None => format!("http://{named}"),
            Some("http" | "https") => named.into(),
            Some(other) => {
                return Err(Error::new(
                    Cause::Unsupported,
                    format!("{other} proxies are not supported"),
                ));
            }
        };
        let mut parts = Parts::of(&whole).ok_or(Error::new(Cause::Lookup, "malformed proxy"))?;
        if !parts.is_https && parts.authority.trim_matches(['[', ']']) == parts.host {
            parts.port = self.usual_port;
        }
        let user = parts.user.map(|user| format!("://{user}@"));
        Ok(Some(parts.server().replacen("://", user.as_deref().unwrap_or("://"), 1)))
    }
}

/// Whether an entry of `no_proxy` is the host, a domain above it or a network that holds it.
fn covers(entry: &str, host: &str) -> bool {
    if let Some((network, bits)) = entry.split_once('/') {
        let number = |text: &str| match text.parse().ok()? {
            IpAddr::V4(address) => Some((4, u128::from(address.to_bits()) << 96)),
            IpAddr::V6(address) => Some((6, address.to_bits())),
        };
        return matches!((number(network), number(host), bits.parse()), (Some(a), Some(b), Ok(bits))
            if a.0 == b.0 && (a.1 ^ b.1).leading_zeros() >= bits);
    }
    let domain = entry.trim_start_matches(['*', '.']).trim_end_matches('.');
    entry == "*" || is_in_domain(host.trim_end_matches('.'), domain)
}

/// Whether a host is a domain, or has a name beneath it.
pub(super) fn is_in_domain(host: &str, domain: &str) -> bool {
    let is_within =
        |above: &str| above.is_empty() || (above.ends_with('.') && host.parse::<IpAddr>().is_err());
    let domain = domain.to_ascii_lowercase();
    !domain.is_empty() && host.to_ascii_lowercase().strip_suffix(&domain).is_some_and(is_within)
}
