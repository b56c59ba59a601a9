//! A container for one run.
//!
//! Its entrypoint is our helper, which ends the script and then itself when its connection to ivk
//! closes. The engine then removes the container, and the sweeper sees to the cases it misses.

use super::exchange::ready;
use super::layer::Layer;
use super::mounts::View;
use super::setup::{Delivery, Setback, Setup};
use super::sockets::{SocketPath, make_directory};
use super::sweeper::Sweeper;
use super::target::{PATIENCE, Target};
use super::tunnel::Tunnel;
use super::{places, plain};
use crate::engine::{ContainerSpec, Mount};
use crate::error::{Context, Error, Result};
use crate::sys::temp::{Temporary, random_hex};
use std::io;
use std::os::fd::AsFd;
use std::os::unix::net::UnixListener;
use std::path::{Path, PathBuf};
use std::time::Instant;

pub fn start(setup: &Setup) -> Result<Target> {
    // With nowhere to write, the engine carries everything.
    let scratch = Temporary::directory("ivk-container-").ok();
    let directory = scratch.as_ref().map(Temporary::path);
    let mut sweeper = Sweeper::start(&setup.client, directory);
    let view = View::new(&setup.client, directory);
    let mut declared = setup.spec(&view)?;
    declared.transient = true;
    declared.labels.push(("dev.ivk.fresh", "true".into()));
    if setup.context.probe {
        declared.ports.clear();
    }
    sweeper.waits = !declared.ports.is_empty();
    let mut target = setup.deliver(|delivery| {
        attempt(setup, &view, declared.clone(), delivery, directory, &mut sweeper)
    })?;
    if !target.sees(&setup.context.invowkfile.directory) {
        return Err(setup.blind_engine());
    }
    (target.sweeper, target.scratch) = (Some(sweeper), scratch);
    Ok(target)
}

fn attempt(
    setup: &Setup,
    view: &View,
    mut spec: ContainerSpec,
    delivery: Delivery,
    scratch: Option<&Path>,
    sweeper: &mut Sweeper,
) -> Result<Target, Setback> {
    let mut meeting = None;
    spec.command = places::role("container-job", &["entry"]);
    match delivery {
        Delivery::Mounted(layer) => {
            meeting = scratch.and_then(|scratch| Meeting::open(scratch, view).ok());
            spec.mounts.extend(meeting.as_ref().map(|meeting| meeting.mount.clone()));
            spec.mounts.extend(layer_mounts(layer, view, scratch).map_err(Setback::Layer)?);
        }
        Delivery::Uploaded(_) => {}
        Delivery::Absent => spec.command = plain::shell("read line"),
    }
    let name = format!("ivk-{}", random_hex::<6>().context(|| "cannot name the container")?);
    let created = setup.pulling(|| sweeper.create(&setup.client, &name, &spec))?;
    let setback = |failure| setup.setback(failure, &spec);
    created.map_err(setback)?;
    if let Delivery::Uploaded(layer) = delivery {
        setup.upload(&name, layer, "")?;
    }
    let attached = setup.client.attach(&name).map_err(setback)?;
    let tunnel = Tunnel::open(attached).context(|| "cannot start a thread")?;
    setup.client.start(&name).map_err(setback)?;
    let beside = match (delivery, meeting) {
        (Delivery::Absent, _) => Some(Target::plain(setup, &name)?),
        (_, Some(meeting)) => meeting.hold(setup, &name, &tunnel).ok(),
        (_, None) => None,
    };
    let target = match beside {
        Some(mut target) => {
            target.attachment = Some(tunnel);
            target
        }
        None => Target::tunnelled(setup, &name, &tunnel)?,
    };
    if !target.is_understood() {
        return Err(Setback::Layer(Error::new("the provisioned binary is another version of ivk")));
    }
    Ok(target)
}

fn layer_mounts(layer: &Layer, view: &View, scratch: Option<&Path>) -> Result<Vec<Mount>> {
    let mounts = layer.mounts(scratch).context(|| "cannot copy the modules")?;
    mounts.iter().map(|(source, place)| view.mount(source, place, true)).collect()
}

/// The socket to which the helper connects if it can. That is far faster than the engine's stream.
struct Meeting {
    directory: PathBuf,
    mount: Mount,
    listener: UnixListener,
}

impl Meeting {
    fn open(scratch: &Path, view: &View) -> Result<Self> {
        let directory = scratch.join("run");
        let listen = || {
            make_directory(&directory, 0o755)?;
            SocketPath::new(&directory, places::JOB_SOCKET)?.listen()
        };
        let listener = listen().context(|| "cannot listen for the container")?;
        Ok(Self { mount: view.mount(&directory, places::SOCKETS, true)?, directory, listener })
    }

    /// Fails if the helper speaks through the engine instead, or has ended.
    fn hold(self, setup: &Setup, container: &str, tunnel: &Tunnel) -> io::Result<Target> {
        let awaited = [self.listener.as_fd(), tunnel.socket.as_fd(), setup.stop].map(Some);
        let [true, ..] = ready(awaited, Some(Instant::now() + PATIENCE))? else {
            return Err(io::ErrorKind::NotConnected.into());
        };
        let (socket, _) = self.listener.accept()?;
        let mut target = Target::greeted(container, socket, Some(setup.stop), PATIENCE)?;
        target.sockets = Some(self.directory);
        Ok(target)
    }
}
