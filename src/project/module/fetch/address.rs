//! What a repository's URL says of its host, and the token that this host may be given.

use crate::error::{Error, Result};
use std::env;

/// The host and any port.
pub fn authority(url: &str) -> &str {
    let whole = match url.split_once("://").filter(|_| !url.starts_with("git@")) {
        Some((_, rest)) => rest.split(['/', '?', '#']).next(),
        None => url.split(':').next(),
    };
    whole.and_then(|whole| whole.rsplit('@').next()).unwrap_or_default()
}

/// Refuses what git or ssh could take for something other than a repository on a host.
pub fn check(url: &str) -> Result<()> {
    let host = authority(url);
    let is_plain = |c: char| c.is_alphanumeric() || "-._:[]".contains(c);
    // Git takes `git@name` for a directory.
    let why = if host.is_empty()
        || host.starts_with('-')
        || !host.chars().all(is_plain)
        || !url.contains(':')
    {
        "it does not name a host and a repository there"
    } else if url.contains(|c: char| c.is_control() || c == '\\') {
        "it holds a control character or a backslash"
    } else {
        return Ok(());
    };
    let error = Error::new(format!("cannot fetch {url:?}: {why}"));
    Err(error.hint("write https://host/path, ssh://host/path or git@host:path"))
}

pub struct Token {
    pub variable: &'static str,
    user: &'static str,
}

impl Token {
    /// `is_chosen` says that the user wrote this host, rather than some dependency's author.
    pub fn for_url(url: &str, is_chosen: bool) -> Option<Self> {
        let setting = |name| env::var(name).ok().filter(|value| !value.is_empty());
        let github = setting("GITHUB_SERVER_URL").unwrap_or_else(|| "https://github.com".into());
        let gitlab = setting("CI_SERVER_HOST").unwrap_or_else(|| "gitlab.com".into());
        let is_at = |other| without_port(authority(url)).eq_ignore_ascii_case(without_port(other));
        let candidates = [
            ("GITHUB_TOKEN", "x-access-token", is_at(authority(&github))),
            ("GITLAB_TOKEN", "gitlab-ci-token", is_at(&gitlab)),
            ("GIT_TOKEN", "git", is_chosen),
        ];
        let mut usable = candidates.into_iter().filter(|_| url.starts_with("https://"));
        let (variable, user, _) =
            usable.find(|&(name, _, fits)| fits && setting(name).is_some())?;
        Some(Self { variable, user })
    }

    /// Settings that make git ask a helper of ours about this host alone, even after a redirect.
    /// The helper reads the variable, so the token is on no command line. The user's helpers are
    /// cleared, since git would have them store it.
    pub fn settings(&self, url: &str) -> [String; 2] {
        let Self { variable, user } = self;
        let name = format!("credential.https://{}.helper", authority(url));
        let answer = format!(r#"printf 'username={user}\npassword=%s\n' "${variable}""#);
        [format!("{name}="), format!(r#"{name}=!f() {{ test "$1" != get || {answer}; }}; f"#)]
    }
}

fn without_port(authority: &str) -> &str {
    let split = authority.rsplit_once(':').filter(|(_, port)| !port.ends_with(']'));
    split.map_or(authority, |(host, _)| host)
}
