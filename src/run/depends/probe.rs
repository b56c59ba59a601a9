//! The checks that a shell cannot make alone. In a container, our provisioned binary makes them.

use std::env;
use std::ffi::OsString;
use std::io::{self, Read};
use std::path::Path;
use std::time::Duration;

use crate::cue::re2;
use crate::error::{Context, Error, Result};
use crate::project::{Config, Invowkfile, Project, ROOT_SOURCE};
use crate::web::{Client, Request};

/// The longest that a capability may take to show.
pub const PROBE_TIME: Duration = Duration::from_secs(5);

/// Over HTTPS, a captive portal cannot answer in its place.
const INTERNET_URL: &str = "https://one.one.one.one/";

pub fn internet_url() -> String {
    env::var("IVK_INTERNET_PROBE").ok().filter(|url| !url.is_empty()).unwrap_or(INTERNET_URL.into())
}

/// Makes one request. Any answer will do but those with which a proxy says that it failed.
pub fn reach(url: &str) -> Result<(), String> {
    let mut client = Client::new(&|name| env::var(name).ok());
    client.redirects = None;
    client.total_timeout = Some(PROBE_TIME);
    match client.send(Request::get(url)).map(|response| response.head) {
        Ok(head) if head.status >= 500 || head.status == 407 => {
            Err(format!("{url} answered {} {}", head.status, head.reason))
        }
        Ok(_) => Ok(()),
        Err(error) => Err(format!("cannot reach {url}: {error}")),
    }
}

/// `internal probe internet URL`, and `internal probe matches PATTERN` on stdin. Gives the status.
pub fn probe(words: &[OsString]) -> Result<u8> {
    let words: Vec<_> = words.iter().filter_map(|word| word.to_str()).collect();
    let holds = match words[..] {
        ["internet", url] => reach(url).is_ok(),
        ["matches", pattern] => {
            let mut text = Vec::new();
            io::stdin().read_to_end(&mut text).context(|| "cannot read stdin")?;
            re2::is_match(pattern, &text).map_err(Error::new)?
        }
        _ => return Err(Error::new("unknown probe")),
    };
    Ok(u8::from(!holds))
}

/// `internal check-cmd NAME`: succeeds if the command can be found from this directory.
pub fn check_command(directory: &Path, config: &Config, name: &str) -> Result<()> {
    let project = Project::discover(directory, config)?;
    if project.find(name).next().is_some() {
        return Ok(());
    }
    let mut outsider = Invowkfile::default();
    outsider.source = ROOT_SOURCE.into();
    project.resolve(&outsider, name).map(drop)
}
