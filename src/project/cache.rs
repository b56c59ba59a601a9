//! Where the cache is. The user says so, never an invowkfile.

use crate::error::{Error, Result};
use crate::sys::dirs;
use std::fmt;
use std::path::PathBuf;

const UNITS: [(&str, u64); 4] =
    [("TiB", 1 << 40), ("GiB", 1 << 30), ("MiB", 1 << 20), ("KiB", 1 << 10)];

/// The settings of the cache for commands with `cache: true`.
#[derive(Clone, PartialEq)]
#[non_exhaustive]
pub struct CacheConfig {
    /// The local cache; if unset, `ivk/cache` in the user's cache directory.
    pub directory: Option<PathBuf>,
    /// The most bytes that it may take.
    pub max_size: u64,
    /// The server of a shared cache.
    pub url: Option<String>,
    /// Its bearer token.
    pub token: Option<String>,
    /// Whether results are sent to it.
    pub write: bool,
}

impl Default for CacheConfig {
    fn default() -> Self {
        Self { directory: None, max_size: 10 << 30, url: None, token: None, write: false }
    }
}

impl fmt::Debug for CacheConfig {
    /// Without the token, or a password in the address.
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("CacheConfig").field("directory", &self.directory).finish_non_exhaustive()
    }
}

impl CacheConfig {
    /// These settings, under those of the process's `IVK_CACHE_*` variables.
    ///
    /// # Errors
    /// If a variable has no meaning.
    pub fn with_environment(mut self) -> Result<Self> {
        let directory = std::env::var_os("IVK_CACHE_DIR").filter(|path| !path.is_empty());
        self.directory =
            directory.and_then(|path| std::path::absolute(path).ok()).or(self.directory);
        let url = variable("IVK_CACHE_URL", |text| check_url(text).map(|()| text.to_owned()))?;
        self.url = url.or(self.url);
        self.token = variable("IVK_CACHE_TOKEN", parse_token)?.or(self.token);
        self.write = variable("IVK_CACHE_WRITE", parse_switch)?.unwrap_or(self.write);
        self.max_size = variable("IVK_CACHE_MAX_SIZE", parse_size)?.unwrap_or(self.max_size);
        Ok(self)
    }

    pub(crate) fn local_directory(&self) -> Option<PathBuf> {
        self.directory.clone().or_else(|| Some(dirs::cache()?.join("ivk/cache")))
    }
}

/// An empty one is unset, as a CI system leaves a secret that it withholds.
fn variable<T>(name: &str, parse: impl Fn(&str) -> Result<T, &'static str>) -> Result<Option<T>> {
    let value = std::env::var_os(name).unwrap_or_default();
    let value = value.to_string_lossy();
    let parsed = Some(value.trim()).filter(|text| !text.is_empty()).map(parse);
    parsed.transpose().map_err(|why| Error::new(format!("{name} {why}")))
}

pub(super) fn check_url(text: &str) -> Result<(), &'static str> {
    let rest = text.strip_prefix("http://").or_else(|| text.strip_prefix("https://"));
    match rest {
        None | Some("") => Err("must begin with http:// or https://, and name a server"),
        Some(rest) if rest.contains(|c: char| !c.is_ascii_graphic() || "?#".contains(c)) => {
            Err("must have no query, fragment or blank")
        }
        Some(_) => Ok(()),
    }
}

fn parse_token(text: &str) -> Result<String, &'static str> {
    let is_word = text.bytes().all(|byte| byte.is_ascii_graphic());
    if is_word { Ok(text.into()) } else { Err("must be one word of ASCII, without `Bearer`") }
}

fn parse_switch(text: &str) -> Result<bool, &'static str> {
    match text {
        "1" | "true" => Ok(true),
        "0" | "false" => Ok(false),
        _ => Err("must be 1 or 0"),
    }
}

/// `500M`, `500MiB` and `1.5 GiB` count in 1024s, and `500MB` in 1000s.
pub(crate) fn parse_size(text: &str) -> Result<u64, &'static str> {
    let invalid = "is not a size such as 500MB or 10GiB";
    let (number, unit) =
        text.split_at(text.find(|c: char| c.is_ascii_alphabetic()).unwrap_or(text.len()));
    let unit = unit.to_ascii_lowercase();
    let (power, rest) = match unit.chars().next().and_then(|letter| "kmgt".find(letter)) {
        Some(index) => (index as i32 + 1, &unit[1..]),
        None => (0, &unit[..]),
    };
    let base: f64 = match rest {
        "" | "i" | "ib" => 1024.0,
        "b" => 1000.0,
        _ => return Err(invalid),
    };
    let bytes = number.trim().parse::<f64>().map_err(|_| invalid)? * base.powi(power);
    if bytes >= 1.0 { Ok(bytes as u64) } else { Err(invalid) }
}

/// So that [`parse_size`] gives the same back.
pub(super) fn exact_size(bytes: u64) -> String {
    let (name, unit) =
        UNITS.into_iter().find(|(_, unit)| bytes.is_multiple_of(*unit)).unwrap_or(("B", 1));
    format!("{}{name}", bytes / unit)
}

/// For a person to read.
pub(crate) fn rounded_size(bytes: u64) -> String {
    match UNITS.into_iter().find(|(_, unit)| bytes >= *unit) {
        Some((name, unit)) => format!("{:.1} {name}", bytes as f64 / unit as f64),
        None => format!("{bytes} B"),
    }
}
