//! What a repository's URL says of its host, and the token that this host may be given.

use crate::error::{Error, Result};
use crate::project::module::Requirement;
use crate::sys::os_str::OsStringExt;
use crate::web::url;
use std::env;
use std::ffi::OsString;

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

const USER_VARIABLE: &str = "IVK_GIT_USER";
const PASSWORD_VARIABLE: &str = "IVK_GIT_PASSWORD";

pub struct Token {
    /// Where it is from, for a message.
    pub origin: &'static str,
    user: OsString,
    password: OsString,
}

impl Token {
    /// The one that the requirement's URL was written with.
    pub fn written_in(requirement: &Requirement) -> Option<Self> {
        let login = requirement.login.as_ref().filter(|_| is_https(&requirement.git_url))?;
        let (user, password) = login.split_once(':').unwrap_or((login, ""));
        // A line feed would end the helper's answer.
        let decode = |text| OsString::from_vec(url::decode(text, |byte| !byte.is_ascii_control()));
        let origin = "the password or token in the URL";
        Some(Self { origin, user: decode(user), password: decode(password) })
    }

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
        let mut usable = candidates.into_iter().filter(|&(.., fits)| fits && is_https(url));
        usable.find_map(|(origin, user, _)| {
            Some(Self { origin, user: user.into(), password: setting(origin)?.into() })
        })
    }

    /// Settings that make git ask a helper of ours about this host alone, even after a redirect.
    /// The helper reads [`Self::variables`], so the token is on no command line. The user's helpers
    /// are cleared, since git would have them store it.
    pub fn settings(url: &str) -> [String; 2] {
        let name = format!("credential.https://{}.helper", authority(url));
        let answer = format!(
            r#"printf 'username=%s\npassword=%s\n' "${USER_VARIABLE}" "${PASSWORD_VARIABLE}""#
        );
        [format!("{name}="), format!(r#"{name}=!f() {{ test "$1" != get || {answer}; }}; f"#)]
    }

    pub fn variables(&self) -> [(OsString, OsString); 2] {
        [
            (USER_VARIABLE.into(), self.user.clone()),
            (PASSWORD_VARIABLE.into(), self.password.clone()),
        ]
    }
}

fn is_https(url: &str) -> bool {
    url.starts_with("https://")
}

fn without_port(authority: &str) -> &str {
    let split = authority.rsplit_once(':').filter(|(_, port)| !port.ends_with(']'));
    split.map_or(authority, |(host, _)| host)
}
