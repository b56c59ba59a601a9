//! HTTP and HTTPS URLs, as text that is ready to be sent.

/// The pieces of a URL.
pub struct Parts<'u> {
    pub is_https: bool,
    /// `USER[:PASSWORD]`, still encoded.
    pub user: Option<&'u str>,
    /// The host and any port, as written.
    pub authority: &'u str,
    /// Without the brackets of an IPv6 address.
    pub host: &'u str,
    pub port: u16,
    /// The path and the query.
    pub target: &'u str,
}

impl<'u> Parts<'u> {
    pub fn of(url: &'u str) -> Option<Self> {
        let (origin, target) = url.split_at(origin(url).len());
        let (scheme, rest) = origin.split_once("://")?;
        let is_https = scheme.eq_ignore_ascii_case("https");
        let (user, authority) =
            rest.rsplit_once('@').map_or((None, rest), |split| (Some(split.0), split.1));
        let (host, port) = match authority.strip_prefix('[') {
            Some(address) => address.split_once(']')?,
            None => authority.split_at(authority.find(':').unwrap_or(authority.len())),
        };
        let port = match port {
            "" | ":" => {
                if is_https {
                    443
                } else {
                    80
                }
            }
            _ => port.strip_prefix(':')?.parse().ok()?,
        };
        let target = if target.is_empty() { "/" } else { target };
        (!host.is_empty()).then_some(Self { is_https, user, authority, host, port, target })
    }

    pub fn scheme(&self) -> &'static str {
        if self.is_https { "https" } else { "http" }
    }

    /// Equal for two URLs of one server, and fit for a message.
    pub fn server(&self) -> String {
        let host = self.host.to_ascii_lowercase();
        let host = if host.contains(':') { format!("[{host}]") } else { host };
        format!("{}://{host}:{}", self.scheme(), self.port)
    }

    /// The authority without the scheme's usual port.
    pub fn host_header(&self) -> &'u str {
        let usual = if self.is_https { ":443" } else { ":80" };
        self.authority.strip_suffix(usual).unwrap_or(self.authority)
    }

    pub fn path(&self) -> &'u str {
        self.target.split('?').next().unwrap_or_default()
    }
}

/// The scheme and authority of a URL.
pub fn origin(url: &str) -> &str {
    let start = url.find("://").map_or(0, |colon| colon + 3);
    &url[..url[start..].find(['/', '?', '#']).map_or(url.len(), |end| start + end)]
}

pub fn scheme(url: &str) -> Option<String> {
    let (scheme, _) = url.split_once("://")?;
    let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"+-.".contains(&byte);
    scheme.bytes().all(is_allowed).then(|| scheme.to_ascii_lowercase())
}

/// A URL as people type it, without its fragment and with what may not be sent encoded.
pub fn encode(url: &[u8]) -> String {
    let encode = |&byte: &u8| match byte {
        b'!'..=b'~' => char::from(byte).to_string(),
        _ => format!("%{byte:02X}"),
    };
    url.iter().take_while(|&&byte| byte != b'#').map(encode).collect()
}

/// Undoes the percent-encoding of each byte that `is_wanted`.
pub fn decode(text: &str, is_wanted: impl Fn(u8) -> bool) -> Vec<u8> {
    let mut pieces = text.split('%');
    let mut decoded = Vec::from(pieces.next().unwrap_or_default());
    for piece in pieces {
        let digits = piece.get(..2).filter(|digits| !digits.starts_with('+'));
        match digits.and_then(|digits| u8::from_str_radix(digits, 16).ok()) {
            Some(byte) if is_wanted(byte) => {
                decoded.extend([byte].into_iter().chain(piece[2..].bytes()))
            }
            _ => decoded.extend(format!("%{piece}").bytes()),
        }
    }
    decoded
}

/// What a reference, such as that of a redirect, means at `base`.
pub fn resolve(base: &str, reference: &str) -> String {
    let reference = encode(reference.as_bytes());
    let (origin, target) = base.split_at(origin(base).len());
    let path = target.split('?').next().unwrap_or_default();
    let joined = match reference.as_bytes() {
        _ if scheme(&reference).is_some() => reference,
        [] => base.into(),
        [b'/', b'/', ..] => format!("{}:{reference}", scheme(base).unwrap_or_default()),
        [b'/', ..] => format!("{origin}{reference}"),
        [b'?', ..] => format!("{origin}{path}{reference}"),
        _ => format!("{origin}{}/{reference}", path.rsplit_once('/').map_or("", |split| split.0)),
    };
    without_dot_segments(&joined)
}

/// RFC 3986, section 5.2.4.
pub fn without_dot_segments(url: &str) -> String {
    let (before, query) = url.split_at(url.find('?').unwrap_or(url.len()));
    let (origin, path) = before.split_at(origin(before).len());
    let mut kept = Vec::new();
    for segment in path.split('/').skip(1) {
        match segment {
            "." => {}
            ".." => drop(kept.pop()),
            name => kept.push(name),
        }
    }
    if path.ends_with("/.") || path.ends_with("/..") {
        kept.push("");
    }
    format!("{origin}/{}{query}", kept.join("/"))
}
