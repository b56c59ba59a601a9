//! A container's `volumes` and `ports`.

use std::net::Ipv4Addr;
use std::ops::RangeInclusive;
use std::path::Path;
use std::str::FromStr;

use super::paths;
use crate::error::{Error, Result};

const VOLUME_OPTIONS: [&str; 12] = [
    "ro", "rw", "z", "exec", "shared", "slave", "private", "rshared", "rslave", "rprivate",
    "nocopy", "copy",
];

const SENSITIVE: [&str; 11] = [
    "/etc/shadow",
    "/etc/passwd",
    "/etc/sudoers",
    "/etc/ssl/private",
    "/var/run/docker.sock",
    "/run/docker.sock",
    "/var/run/podman/podman.sock",
    "/run/podman/podman.sock",
    "/proc",
    "/sys",
    "/dev",
];

/// `source:/target[:options]`.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Volume {
    /// A host path, absolute or relative to the invowkfile's directory, or a volume's name.
    pub source: String,
    /// An absolute path in the container.
    pub target: String,
    /// In lower case, except that `Z` stays distinct from `z`.
    pub options: Vec<String>,
}

impl Volume {
    /// Whether mounting this host path would hand over credentials or the kernel's interfaces.
    pub(crate) fn is_sensitive(path: &Path) -> bool {
        let path = paths::clean(Path::new(&path.as_os_str().to_ascii_lowercase()));
        SENSITIVE.iter().any(|sensitive| path.starts_with(sensitive))
            || path.iter().any(|part| part == ".ssh")
    }
}

impl FromStr for Volume {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let refuse = |why: &str| Error::new(format!("invalid volume `{text}`: {why}"));
        if let Some(found) = text.chars().find(|&c| ";&`$(){}[]<>\\'\"|\t\r\n\0".contains(c)) {
            let error = refuse(&format!("it must not contain {found:?}"));
            return Err(if found == '\\' {
                error.hint("write `/`, as in `C:/data`")
            } else {
                error
            });
        }
        let mut parts: Vec<&str> = text.split(':').collect();
        if let [drive, path, target, ..] = parts[..]
            && matches!(drive.as_bytes(), [letter] if letter.is_ascii_alphabetic())
            && target.starts_with('/')
        {
            parts.splice(..2, [&text[..2 + path.len()]]);
        }
        let (source, target, options) = match parts[..] {
            [source, target] if !source.is_empty() => (source, target, None),
            [source, target, options] if !source.is_empty() => (source, target, Some(options)),
            _ => return Err(refuse("expected `host:container` or `host:container:options`")),
        };
        if !target.starts_with('/') {
            return Err(refuse("the container path must be absolute"));
        }
        if Self::is_sensitive(Path::new(source)) {
            return Err(refuse(&format!("{source} is a sensitive path")));
        }
        let option = |given: &str| match given.to_ascii_lowercase() {
            _ if given == "Z" => Ok(given.to_owned()),
            known if VOLUME_OPTIONS.contains(&known.as_str()) => Ok(known),
            _ => Err(refuse(&format!("unknown option `{given}`")).suggest(given, VOLUME_OPTIONS)),
        };
        let options = options.iter().flat_map(|list| list.split(',')).map(option);
        Ok(Self {
            source: source.into(),
            target: target.into(),
            options: options.collect::<Result<_>>()?,
        })
    }
}

/// `[[address:]host:]container[/protocol]`, where a port may be a range `a-b`.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Port {
    /// The host address to listen on; if unset, loopback.
    pub address: Option<Ipv4Addr>,
    /// The host's ports; if unset, the engine picks.
    pub host: Option<RangeInclusive<u16>>,
    /// The container's ports.
    pub container: RangeInclusive<u16>,
    /// `tcp`, `udp` or `sctp`.
    pub protocol: &'static str,
}

impl FromStr for Port {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let refuse = |why: &str| Error::new(format!("invalid port `{text}`: {why}"));
        let (mapping, protocol) = text.split_once('/').unwrap_or((text, "tcp"));
        let protocol = ["tcp", "udp", "sctp"]
            .into_iter()
            .find(|known| protocol.eq_ignore_ascii_case(known))
            .ok_or_else(|| refuse("the protocol must be tcp, udp or sctp"))?;
        let range = |part: &str| {
            port_range(part).ok_or_else(|| {
                refuse(&format!("`{part}` is not a number from 1 to 65535, or a range of them"))
            })
        };
        let mut parts = mapping.rsplitn(3, ':');
        let container = range(parts.next().unwrap_or_default())?;
        let host = parts.next().map(range).transpose()?;
        let address = parts.next().filter(|address| !address.is_empty()).map(str::parse);
        let address = address.transpose().map_err(|_| refuse("the address must be IPv4"))?;
        Ok(Self { address, host, container, protocol })
    }
}

fn port_range(text: &str) -> Option<RangeInclusive<u16>> {
    let number =
        |digits: &str| digits.parse().ok().filter(|&port| port > 0 && !digits.starts_with('+'));
    let (first, last) = text.split_once('-').unwrap_or((text, text));
    Some(number(first)?..=number(last)?).filter(|range| !range.is_empty())
}
