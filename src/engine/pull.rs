//! Pulls an image, and shows the progress stream that pulls and builds answer with.

use super::client::{Client, Failure, MAX_REPLY, Reply};
use super::credentials::{self, Logins};
use super::reference::split_reference;
use crate::error::Result;
use crate::http::percent_encode;
use serde_json::Value;
use std::collections::HashMap;
use std::io::{BufRead, Read, Write};

impl Client<'_> {
    /// Progress and warnings go to `log`.
    pub fn pull(&self, image: &str, platform: Option<&str>, log: &mut dyn Write) -> Result<()> {
        let _ = writeln!(log, "Pulling {image}");
        let (name, tag) = split_reference(image);
        let mut query = format!("fromImage={}&tag={}", percent_encode(name), percent_encode(tag));
        query.extend(platform.map(|platform| format!("&platform={}", percent_encode(platform))));
        let mut head = self.request("POST", &format!("/images/create?{query}"));
        let (registry, path) = credentials::locate(image);
        if let Some(login) = Logins::read(self.kind(), log).find(registry, &[path], self.stop, log)
        {
            head = head.header("X-Registry-Auth", credentials::encode(&login));
        }
        let pulled = self.without_timeout().send(head, None).and_then(|reply| follow(reply, log));
        pulled.map_err(|failure| failure.while_trying(format_args!("pull {image}")))
    }
}

/// Reads to the end, since a failure comes as a line of a reply that began with 200.
pub fn follow(reply: Reply, log: &mut dyn Write) -> Result<(), Failure> {
    let failure = |message: &str| Failure { status: None, message: message.trim().into() };
    let mut body = reply.body()?;
    let mut progress = Progress::default();
    loop {
        let mut line = Vec::new();
        match (&mut body).take(MAX_REPLY as u64).read_until(b'\n', &mut line)? {
            0 => return Ok(()),
            MAX_REPLY => return Err(failure("a line of progress exceeds the limit of 16 MiB")),
            _ => {}
        }
        for event in serde_json::Deserializer::from_slice(&line).into_iter::<Value>() {
            let event = event.map_err(|_| failure(&String::from_utf8_lossy(&line)))?;
            if let Some(error) =
                event["errorDetail"]["message"].as_str().or(event["error"].as_str())
            {
                return Err(failure(error));
            }
            let _ = log.write_all(progress.describe(&event).unwrap_or_default().as_bytes());
        }
    }
}

/// The last thing shown for each layer. Whole lines suit logs and parallel commands alike.
#[derive(Default)]
struct Progress(HashMap<String, String>);

/// Smaller layers show their stages only; larger ones also each quarter.
const LARGE_LAYER: u64 = 10_000_000;

impl Progress {
    fn describe(&mut self, event: &Value) -> Option<String> {
        if let Some(output) = event["stream"].as_str() {
            return Some(output.into());
        }
        let mut status = event["status"].as_str()?.to_owned();
        let Some(layer) = event["id"].as_str() else { return Some(status + "\n") };
        let amount = |name| event["progressDetail"][name].as_u64();
        if let (Some(done), Some(total @ LARGE_LAYER..)) = (amount("current"), amount("total")) {
            let percent = (done / (total / 4)).min(4) * 25;
            status += &format!(" {percent}% of {} MB", total / 1_000_000);
        }
        let line = format!("{layer}: {status}\n");
        (self.0.insert(layer.into(), status.clone()) != Some(status)).then_some(line)
    }
}
