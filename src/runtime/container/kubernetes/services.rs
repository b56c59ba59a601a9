//! Lets a pod reach the run's services by name. It takes neither DNS nor a Service: a dependant
//! starts after them, so their addresses go into its `/etc/hosts`.

use super::pod::Pod;
use crate::agent::places;
use crate::engine::kubernetes::Api;
use crate::error::{Error, Result};
use crate::runtime::ExecutionContext;
use crate::runtime::container::network;
use crate::sys::{self, lock};
use std::collections::BTreeMap;
use std::io::Read;
use std::sync::{Arc, Mutex};

/// Of the services that have started, by name.
#[derive(Default)]
struct Addresses(Mutex<BTreeMap<String, String>>);

/// Kubernetes takes no `_` in a name, and only a letter or digit at its ends.
pub fn host_name(command: &str) -> String {
    network::host_name(command).replace('_', "-").trim_matches(['-', '.']).into()
}

/// Each name, with its address.
pub fn hosts(context: &ExecutionContext) -> Result<Vec<(String, String)>> {
    Ok(addresses(context)?.iter().flat_map(|it| lock(&it.0).clone()).collect())
}

/// If the pod is a service's.
pub fn announce(context: &ExecutionContext, pod: &Pod) -> Result<()> {
    if let Some(addresses) = addresses(context)?.filter(|_| network::is_service(context)) {
        let missing = || Error::new(format!("the service's pod {} has no address", pod.name()));
        let address = pod.address().ok_or_else(missing)?;
        lock(&addresses.0).insert(host_name(&context.command.name), address.into());
    }
    Ok(())
}

/// For a pod that was there before the services.
pub fn introduce(context: &ExecutionContext, api: &Api, pod: &Pod) -> Result<()> {
    let hosts = hosts(context)?;
    let words: Vec<_> = hosts.iter().flat_map(|(name, address)| [&**address, name]).collect();
    if words.is_empty() {
        return Ok(());
    }
    let action = "tell the persistent pod of the services";
    let started = api.exec(pod.name(), &places::role("container-hosts", &words));
    let stream = started.map_err(|failure| failure.while_trying(action))?;
    stream.socket_until(api.stop).and_then(|mut it| it.read_exact(&mut [0])).map_err(|error| {
        let why = stream.ending().unwrap_or_else(|| sys::describe(&error));
        Error::new(format!("cannot {action}: {why}")).hint("only root can; use a fresh container")
    })
}

fn addresses(context: &ExecutionContext) -> Result<Option<Arc<Addresses>>> {
    let make = |group| network::check_names(group, host_name).map(|()| Addresses::default());
    network::group(context).map(|group| group.shared(|| make(group))).transpose()
}
