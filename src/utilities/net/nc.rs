//! `nc -z`, which tells whether a port takes connections.

use super::hosts::resolve;
use crate::shell::utility::Stop;
use crate::sys::socket::connect_tcp;
use crate::sys::wait::Source;
use crate::utilities::job::reason;
use crate::utilities::options::{invalid, number, show, usage};
use crate::utilities::{Job, Result};
use std::io;
use std::net::{IpAddr, SocketAddr};
use std::ops::RangeInclusive;
use std::time::{Duration, Instant};

pub fn run(job: &mut Job<'_>) -> Result {
    let args = job.parse("z v n w= 4 6")?;
    if !args.has("z") {
        return Err(Stop::Unsupported("use without -z".into()));
    }
    args.expect_operands(2, usize::MAX)?;
    let ports = args.operands[1..].iter().map(|word| ports(word)).collect::<Result<Vec<_>>>()?;
    let seconds =
        args.value("w").map(|word| number::<u32>(word).ok_or_else(|| invalid("timeout", word)));
    let limit = seconds.transpose()?.filter(|&seconds| seconds > 0);
    let limit = limit.map(|seconds| Duration::from_secs(seconds.into()));
    let host = show(args.operands[0]);
    if args.has("n") && host.parse::<IpAddr>().is_err() {
        return Err(invalid("address", args.operands[0]));
    }
    let mut addresses = job.require(args.operands[0], resolve(job, &host)?)?;
    if let Some(version) = args.last_of(&["4", "6"]) {
        addresses.retain(|address| address.is_ipv4() == (version == "4"));
    }
    if addresses.is_empty() {
        return Err(usage(format!("{host}: it has no such address")));
    }
    job.status = 1;
    for port in ports.into_iter().flatten() {
        for &address in &addresses {
            let probed = probe(job, SocketAddr::new(address, port), limit);
            job.shell.check_signals()?;
            match probed {
                Ok(()) => {
                    job.status = 0;
                    if args.has("v") {
                        let line = format!("Connection to {host} {port} port [tcp/*] succeeded!\n");
                        job.stderr.write_all(line.as_bytes())?;
                    }
                    break;
                }
                Err(error) if args.has("v") => {
                    let reason = reason(&error);
                    job.note(format_args!("connect to {host} port {port} (tcp) failed: {reason}"))?;
                }
                Err(_) => {}
            }
        }
    }
    Ok(())
}

fn ports(word: &[u8]) -> Result<RangeInclusive<u16>> {
    if word.first().is_some_and(u8::is_ascii_alphabetic) {
        return Err(Stop::Unsupported(format!("service name '{}'", show(word))));
    }
    let port =
        |text| number(text).filter(|&port: &u16| port > 0).ok_or_else(|| invalid("port", word));
    let (first, last) = match memchr::memchr(b'-', word) {
        Some(dash) => (port(&word[..dash])?, port(&word[dash + 1..])?),
        None => (port(word)?, port(word)?),
    };
    Ok(first.min(last)..=first.max(last))
}

fn probe(job: &Job<'_>, peer: SocketAddr, limit: Option<Duration>) -> io::Result<()> {
    let deadline = limit.map(|limit| Instant::now() + limit);
    let connected = connect_tcp(peer, |socket| {
        let ready = job.shell.wait(&[Source::writable(socket)], deadline)?;
        ready.map(drop).ok_or_else(|| io::ErrorKind::TimedOut.into())
    });
    connected.map(drop)
}
