//! Services in pods.
//!
//! A pod reaches them by name with neither DNS nor a Service: a dependant starts after them, so
//! their addresses go into its `/etc/hosts`.

use super::pod::Pod;
use crate::agent::places;
use crate::engine::fetch_image;
use crate::engine::kubernetes::{Api, Cluster, Resource};
use crate::error::{Context, Error, Result};
use crate::runtime::ExecutionContext;
use crate::runtime::container::backend::ImageCommand;
use crate::runtime::container::setup::Log;
use crate::runtime::container::{image, network, stoppable};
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

/// What a persistent pod's `/etc/hosts` begins with.
pub fn own_hosts(pod: &Pod) -> String {
    let names =
        format!("{} {}", pod.name(), pod.0["spec"]["hostname"].as_str().unwrap_or_default());
    let own = pod.address().map(|address| format!("{address} {}\n", names.trim_end()));
    format!(
        "127.0.0.1 localhost\n::1 localhost ip6-localhost ip6-loopback\n{}",
        own.unwrap_or_default()
    )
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
        Error::new(format!("cannot {action}: {why}"))
    })
}

/// A cluster does not tell what an image runs, so its registry is asked about the pod's very image.
pub fn images_command(
    cluster: &Cluster,
    context: &ExecutionContext,
    pod: &str,
) -> Result<ImageCommand> {
    let name = image::Source::of(context)?.name();
    let asked = stoppable(&mut context.supervisor(), |stop| {
        let found =
            cluster.api(Some(stop)).list(Resource::Pods, "field", &format!("metadata.name={pod}"));
        let pod = found.map_err(|it| it.while_trying("inspect the service"))?.pop().map(Pod);
        let pod = pod.ok_or_else(|| Error::new("the service's container has gone"))?;
        let id = pod.full_image_id().unwrap_or_default();
        fetch_image(&name, id, pod.architecture(), stop, &mut Log(&context.io))
            .context(|| format!("cannot learn the ENTRYPOINT and CMD of {name} from its registry"))
            .map_err(|error| {
                error.hint("give the service a `script`, or log in with `docker login`")
            })
    });
    Ok(ImageCommand::of(&asked?.map_err(|_| Error::new("interrupted"))?))
}

fn addresses(context: &ExecutionContext) -> Result<Option<Arc<Addresses>>> {
    let make = |group| network::check_names(group, host_name).map(|()| Addresses::default());
    network::group(context).map(|group| group.shared(|| make(group))).transpose()
}
