//! `hostname`, and the addresses of names.

use crate::shell::utility::Stop;
use crate::sys::handle::AsHandle;
use crate::sys::{Flag, network, resources};
use crate::utilities::accounts::needs_name_service;
use crate::utilities::options::{show, usage};
use crate::utilities::{Job, Result};
use std::io::{self, Write};
use std::net::{IpAddr, ToSocketAddrs};

pub struct Host {
    pub address: IpAddr,
    /// The canonical one first.
    pub names: Vec<String>,
}

/// The lines of `/etc/hosts`.
pub fn listed() -> Vec<Host> {
    let text = std::fs::read("/etc/hosts").unwrap_or_default();
    let parse = |line: &str| {
        let mut words = line.split('#').next()?.split_whitespace();
        let address = words.next()?.parse().ok()?;
        let names: Vec<_> = words.map(String::from).collect();
        (!names.is_empty()).then_some(Host { address, names })
    };
    show(&text).lines().filter_map(parse).collect()
}

/// Those that `/etc/hosts` gives for a name, or else the resolver's. None if it is unknown.
pub fn look_up(job: &Job<'_>, name: &str) -> Result<Vec<Host>> {
    let mut hosts = listed();
    hosts.retain(|host| host.names.iter().any(|known| known.eq_ignore_ascii_case(name)));
    if !hosts.is_empty() {
        return Ok(hosts);
    }
    // A question to a name server can carry data out.
    if !job.files.admits_utility(job.name) {
        let name = show(job.name);
        return Err(usage(format!("to ask a name server, allowed_binaries must admit {name}")));
    }
    let named = |address| Host { address, names: vec![name.into()] };
    Ok(resolve(job, name)?.unwrap_or_default().into_iter().map(named).collect())
}

/// Resolving cannot be interrupted, so it gets a thread that can be left behind.
pub fn resolve(job: &Job<'_>, name: &str) -> Result<io::Result<Vec<IpAddr>>> {
    if let Ok(address) = name.parse() {
        return Ok(Ok(vec![address]));
    }
    let (ended, guard) = Flag::guarded()?;
    let question = (name.to_string(), 0);
    let thread = std::thread::Builder::new().spawn(move || {
        let _guard = guard;
        Ok(question.to_socket_addrs()?.map(|address| address.ip()).collect())
    })?;
    job.shell.wait_readable(ended.as_handle())?;
    Ok(thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
}

pub fn hostname(job: &mut Job<'_>) -> Result {
    let args = job.parse("s|short f|fqdn|long d|domain i|ip-address I|all-ip-addresses")?;
    if !args.operands.is_empty() {
        return Err(Stop::Unsupported("change of the name".into()));
    }
    let name = show(&resources::host_name()).into_owned();
    let text = match args.last_of(&["s", "f", "d", "i", "I"]) {
        None => name,
        Some("s") => name.split('.').next().unwrap_or_default().into(),
        Some("I") => {
            let is_link_local =
                |it: &IpAddr| matches!(it, IpAddr::V6(it) if it.is_unicast_link_local());
            let addresses = network::addresses()?.into_iter().filter(|it| !is_link_local(it));
            addresses.map(|address| format!("{address} ")).collect()
        }
        Some(_) if job.can_defer_to_host() => return Err(needs_name_service()),
        Some(option) => {
            let hosts = look_up(job, &name)?;
            let first =
                hosts.first().ok_or_else(|| usage(format!("{name}: the name is not known")))?;
            match (option, first.names[0].split_once('.')) {
                ("f", _) => first.names[0].clone(),
                ("d", Some((_, domain))) => domain.into(),
                ("d", None) => return Ok(()),
                _ => {
                    hosts.iter().map(|host| host.address.to_string()).collect::<Vec<_>>().join(" ")
                }
            }
        }
    };
    Ok(writeln!(job.out, "{text}")?)
}
