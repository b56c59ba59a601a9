//! wget's files of settings, and its `-e`, as the options that they stand for.

use super::settings::Inputs;
use crate::utilities::Result;
use crate::utilities::options::{show, usage};

/// Commands with a value. Those that are no option of wget's become one of ours.
const VALUED: [(&str, &str); 23] = [
    ("cacertificate", "ca-certificate"),
    ("cadirectory", "ca-directory"),
    ("certificate", "certificate"),
    ("connecttimeout", "connect-timeout"),
    ("dirprefix", "P"),
    ("header", "header"),
    ("httppassword", "password"),
    ("httpproxy", "http_proxy"),
    ("httpsproxy", "https_proxy"),
    ("httpuser", "user"),
    ("maxredirect", "max-redirect"),
    ("noproxy", "no_proxy"),
    ("password", "password"),
    ("privatekey", "private-key"),
    ("progress", "progress"),
    ("readtimeout", "read-timeout"),
    ("referer", "referer"),
    ("secureprotocol", "secure-protocol"),
    ("timeout", "T"),
    ("tries", "t"),
    ("user", "user"),
    ("useragent", "U"),
    ("waitretry", "waitretry"),
];

/// Commands that are on or off, each with the state that an option stands for.
const SWITCHES: [(&str, bool, &str); 10] = [
    ("checkcertificate", false, "no-check-certificate"),
    ("contentdisposition", true, "content-disposition"),
    ("continue", true, "c"),
    ("cookies", false, "no-cookies"),
    ("inet4only", true, "4"),
    ("inet6only", true, "6"),
    ("quiet", true, "q"),
    ("retryconnrefused", true, "retry-connrefused"),
    ("useproxy", false, "no-proxy"),
    ("verbose", false, "no-verbose"),
];

/// These concern only FTP and recursion, for which the host's program runs.
const IDLE: [&str; 3] = ["passiveftp", "ftpproxy", "robots"];

#[derive(Default)]
pub struct Commands(pub Vec<(&'static str, Vec<u8>)>);

impl Commands {
    pub fn read_files(&mut self, inputs: &Inputs<'_, '_>) -> Result {
        let named = |variable| inputs.job.shell.variable(variable).filter(|path| !path.is_empty());
        let system = inputs.configuration(named("SYSTEM_WGETRC").unwrap_or(b"/etc/wgetrc"))?;
        let own = match named("WGETRC").map(Vec::from).or_else(|| inputs.beneath("HOME", ".wgetrc"))
        {
            Some(path) => inputs.configuration(&path)?,
            None => None,
        };
        if let (Some(path), None) = (named("WGETRC"), &own) {
            return Err(usage(format!("WGETRC names {}, which cannot be read", show(path))));
        }
        for text in system.iter().chain(&own) {
            let text = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text);
            text.split(|&byte| byte == b'\n').try_for_each(|line| self.add(inputs, line))?;
        }
        Ok(())
    }

    pub fn add(&mut self, inputs: &Inputs<'_, '_>, line: &[u8]) -> Result {
        let line = line.trim_ascii();
        if matches!(line, [] | [b'#', ..]) {
            return Ok(());
        }
        let (name, value) = line.split_at(memchr::memchr(b'=', line).unwrap_or(line.len()));
        let name = show(name.trim_ascii()).to_ascii_lowercase().replace(['-', '_'], "");
        let value = value.get(1..).unwrap_or_default().trim_ascii();
        let state = match &value.to_ascii_lowercase()[..] {
            b"on" | b"yes" | b"1" => Some(true),
            b"off" | b"no" | b"0" => Some(false),
            _ => None,
        };
        if let Some((_, option)) = VALUED.iter().find(|known| known.0 == name) {
            self.0.push((option, value.into()));
        } else if let Some((&(_, meant, option), state)) =
            SWITCHES.iter().find(|known| known.0 == name).zip(state)
        {
            self.0.retain(|given| given.0 != option);
            self.0.extend((state == meant).then_some((option, Vec::new())));
        } else if !IDLE.contains(&&name[..]) {
            return Err(inputs.unsupported(&format!("wgetrc command '{name}'")));
        }
        Ok(())
    }
}
