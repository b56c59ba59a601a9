//! `getent`, for users, groups and hosts.

use super::hosts::{self, Host};
use crate::shell::utility::Stop;
use crate::sys::fs::Follow;
use crate::utilities::accounts::needs_name_service;
use crate::utilities::input::lines;
use crate::utilities::options::{number, show};
use crate::utilities::{Job, Result};
use std::io::{ErrorKind, Write};
use std::net::IpAddr;

const NOT_FOUND: u8 = 2;

pub fn run(job: &mut Job<'_>) -> Result {
    let args = job.parse("")?;
    args.expect_operands(1, usize::MAX)?;
    let keys = &args.operands[1..];
    match args.operands[0] {
        b"passwd" => accounts(job, "/etc/passwd", keys),
        b"group" => accounts(job, "/etc/group", keys),
        // The host's program also knows its other sources of names, and a name's aliases.
        database @ (b"hosts" | b"ahosts" | b"ahostsv4")
            if !keys.is_empty() && !job.can_defer_to_host() =>
        {
            keys.iter().try_for_each(|key| addresses(job, database, &show(key)))
        }
        // To scripts, the usual status for this would mean that the key was not found.
        other if !job.can_defer_to_host() => {
            Err(Stop::Failed(1, format!("unsupported database {}", show(other))))
        }
        _ => Err(needs_name_service()),
    }
}

fn accounts(job: &mut Job<'_>, path: &str, keys: &[&[u8]]) -> Result {
    job.defer_to_name_service()?;
    // The policy judges the path. Without the file, the system still knows root.
    let text = match job.files.status(path.as_bytes(), Follow::Yes) {
        Err(error) if error.kind() == ErrorKind::NotFound => crate::sys::resources::accounts(path),
        _ => job.read_whole(path.as_bytes())?,
    };
    let is_entry = |line: &&[u8]| !matches!(line, [] | [b'#' | b'+' | b'-', ..]);
    let entries = || lines(&text, b'\n').map(<[u8]>::trim_ascii_start).filter(is_entry);
    let find = |key: &&[u8]| {
        entries().find(|entry| {
            let mut fields = entry.split(|&byte| byte == b':');
            match number::<u32>(key) {
                Some(id) => fields.nth(2).and_then(number) == Some(id),
                None => fields.next() == Some(key),
            }
        })
    };
    let found: Vec<_> = if keys.is_empty() {
        entries().map(Some).collect()
    } else {
        keys.iter().map(find).collect()
    };
    if found.contains(&None) {
        // systemd makes up users that are in no file.
        if job.can_defer_to_host() {
            return Err(needs_name_service());
        }
        job.status = NOT_FOUND;
    }
    Ok(found.into_iter().flatten().try_for_each(|entry| job.out.line(entry, b'\n'))?)
}

fn addresses(job: &mut Job<'_>, database: &[u8], key: &str) -> Result {
    let mut found: Vec<Host> = match key.parse::<IpAddr>() {
        Ok(address) if database == b"hosts" => {
            hosts::listed().into_iter().filter(|host| host.address == address).take(1).collect()
        }
        Ok(address) => vec![Host { address, names: vec![key.into()] }],
        Err(_) => hosts::look_up(job, key)?,
    };
    match database {
        b"ahostsv4" => found.retain(|host| host.address.is_ipv4()),
        b"hosts" if found.iter().any(|host| host.address.is_ipv6()) => {
            found.retain(|host| host.address.is_ipv6());
        }
        _ => {}
    }
    if found.is_empty() {
        job.status = NOT_FOUND;
    }
    for (index, Host { address, names }) in found.iter().enumerate() {
        if database == b"hosts" {
            writeln!(job.out, "{address:15} {}", names.join(" "))?;
        } else {
            let name = if index == 0 { &names[0] } else { "" };
            writeln!(job.out, "{address:15} STREAM {name}")?;
            writeln!(job.out, "{address:15} DGRAM  \n{address:15} RAW    ")?;
        }
    }
    Ok(())
}
