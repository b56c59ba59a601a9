//! A container for one run.
//!
//! Its entrypoint is our helper, which ends the script and then itself when its connection to ivk
//! closes. The engine then removes the container, and the sweeper sees to the cases it misses.

use super::backend::Tenancy;
use super::connection::{ANSWER_TIMEOUT, Connection};
use super::exchange::ready;
use super::layer::Layer;
use super::mounts::View;
use super::network::RunNetwork;
use super::session::Session;
use super::setup::{Delivery, Setup, StartError};
use super::sockets::{SocketPath, make_directory};
use super::sweeper::{Leftover, Sweeper};
use super::tunnel::Tunnel;

use super::{labels, plain};
use crate::agent::places;
use crate::engine::{ContainerSpec, Mount};
use crate::error::{Context, Error, Result};
use crate::sys::handle::{AsHandle, HandleRef};
use crate::sys::socket::LocalListener;
use crate::sys::temp::{Temporary, random_hex};
use std::io;
use std::path::{Path, PathBuf};
use std::time::Instant;

const SOCKET_DIRECTORY: &str = "run";

/// Dropping it has the container removed, and then its directory.
struct FreshContainer {
    /// The attach stream, where the connection goes another way.
    attachment: Option<Tunnel>,
    _sweeper: Sweeper,
    scratch: Option<Temporary>,
}

impl Tenancy for FreshContainer {
    fn lifeline(&self) -> Option<HandleRef<'_>> {
        self.attachment.as_ref().map(|tunnel| tunnel.socket.as_handle())
    }

    fn socket_directory(&self) -> Option<PathBuf> {
        self.scratch.as_ref().map(|scratch| scratch.path().join(SOCKET_DIRECTORY))
    }
}

pub fn start(setup: &Setup) -> Result<Session> {
    // With nowhere to write, the engine carries everything.
    let scratch = (!setup.copies).then(|| Temporary::directory("ivk-container-").ok()).flatten();
    let directory = scratch.as_ref().map(Temporary::path);
    let mut sweeper = Sweeper::start(&setup.client, directory);
    let view = View::new(&setup.client, directory);
    let mut declared = setup.spec(&view)?;
    declared.transient = true;
    declared.labels.push((labels::FRESH, "true".into()));
    if setup.context.probe {
        declared.ports.clear();
    }
    if let Some(network) = RunNetwork::of(setup)? {
        declared.network.get_or_insert_with(|| network.attachment(setup.context));
    }
    sweeper.waits = !declared.ports.is_empty();
    let (connection, attachment) = setup.deliver(|delivery| {
        attempt(setup, &view, declared.clone(), delivery, directory, &mut sweeper)
    })?;
    setup.check_workspace(&connection)?;
    sweeper.leave_to_the_engine();
    let container = FreshContainer { attachment, _sweeper: sweeper, scratch };
    Ok(Session::new(connection, Some(Box::new(container)), setup.files(None)))
}

fn attempt(
    setup: &Setup,
    view: &View,
    mut spec: ContainerSpec,
    delivery: Delivery,
    scratch: Option<&Path>,
    sweeper: &mut Sweeper,
) -> Result<(Connection, Option<Tunnel>), StartError> {
    setup.mount_repository(&mut spec, delivery, view);
    let mut rendezvous = None;
    spec.command = places::role("container-job", &["entry"]);
    match delivery {
        Delivery::Mounted(layer) => {
            rendezvous = scratch.and_then(|scratch| Rendezvous::open(scratch, view).ok());
            spec.mounts.extend(rendezvous.as_ref().map(|rendezvous| rendezvous.mount.clone()));
            spec.mounts.extend(layer_mounts(layer, view, scratch).map_err(StartError::Layer)?);
        }
        Delivery::Uploaded(_) => {}
        Delivery::Absent => spec.command = plain::shell("read line"),
    }
    let name = format!("ivk-{}", random_hex::<6>().context(|| "cannot name the container")?);
    let create = || setup.client.create(&name, &spec);
    let created = setup.pulling(|| sweeper.create(Leftover::Container, &name, create))?;
    let refusal = |failure| setup.refusal(failure, &spec);
    created.map_err(refusal)?;
    if let Some(network) = RunNetwork::of(setup)? {
        network.outlast(&name);
        if setup.context.runtime.container.network.is_some() {
            setup
                .client
                .join_network(&name, &network.attachment(setup.context))
                .map_err(refusal)?;
        }
    }
    if let Delivery::Uploaded(layer) = delivery {
        setup.upload(&name, layer, "")?;
    }
    let attached = setup.client.attach(&name).map_err(refusal)?;
    let tunnel = Tunnel::open(attached).context(|| "cannot start a thread")?;
    setup.client.start(&name).map_err(refusal)?;
    let beside = match (delivery, rendezvous) {
        (Delivery::Absent, _) => Some(Connection::plain(setup, &name)?),
        (_, Some(rendezvous)) => rendezvous.accept(setup, &name, &tunnel).ok(),
        (_, None) => None,
    };
    let (connection, attachment) = match beside {
        Some(connection) => (connection, Some(tunnel)),
        None => (Connection::tunnelled(setup, &name, &tunnel)?, None),
    };
    if !connection.is_understood() {
        return Err(StartError::Layer(Error::new(
            "the provisioned binary is another version of ivk",
        )));
    }
    Ok((connection, attachment))
}

fn layer_mounts(layer: &Layer, view: &View, scratch: Option<&Path>) -> Result<Vec<Mount>> {
    let mounts = layer.mounts(scratch).context(|| "cannot copy the modules")?;
    mounts.iter().map(|(source, place)| view.mount(source, place, true)).collect()
}

/// The socket to which the helper connects if it can. That is far faster than the engine's stream.
struct Rendezvous {
    mount: Mount,
    listener: LocalListener,
}

impl Rendezvous {
    fn open(scratch: &Path, view: &View) -> Result<Self> {
        let directory = scratch.join(SOCKET_DIRECTORY);
        let listen = || {
            make_directory(&directory, 0o755)?;
            SocketPath::new(&directory, places::JOB_SOCKET)?.listen()
        };
        let listener = listen().context(|| "cannot listen for the container")?;
        Ok(Self { mount: view.mount(&directory, places::SOCKETS, true)?, listener })
    }

    /// Fails if the helper speaks through the engine instead, or has ended.
    fn accept(self, setup: &Setup, container: &str, tunnel: &Tunnel) -> io::Result<Connection> {
        let awaited = [self.listener.as_handle(), tunnel.socket.as_handle(), setup.stop].map(Some);
        let [true, ..] = ready(awaited, Some(Instant::now() + ANSWER_TIMEOUT))? else {
            return Err(io::ErrorKind::NotConnected.into());
        };
        let (socket, _) = self.listener.accept()?;
        Connection::greeted(container, socket, Some(setup.stop), ANSWER_TIMEOUT)
    }
}
