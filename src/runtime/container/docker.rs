//! The back end for Docker and Podman.

use super::backend::{Backend, ImageCommand, Running};
use super::connection::Connection;
use super::network::RunNetwork;
use super::persistent::Persistent;
use super::session::{Files, Session};
use super::setup::Setup;
use super::{LayerProvisioner, fresh, image, mounts};
use crate::agent::places;
use crate::engine::Engine;
use crate::error::{Error, Result};
use crate::runtime::ExecutionContext;
use crate::sys::handle::HandleRef;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

pub struct Docker {
    pub(super) engine: Arc<Engine>,
    pub(super) provisioner: Arc<LayerProvisioner>,
    pub(super) builds: image::Builds,
    /// Whether an engine that might have seen the workspace has turned out not to.
    pub(super) is_blind: AtomicBool,
}

impl Docker {
    pub fn new(engine: Engine, provisioner: Arc<LayerProvisioner>) -> Self {
        Self {
            engine: Arc::new(engine),
            provisioner,
            builds: image::Builds::default(),
            is_blind: AtomicBool::new(false),
        }
    }

    pub(super) fn state_directory(&self) -> Option<PathBuf> {
        self.provisioner.state_directory()
    }
}

impl Backend for Docker {
    /// Whether an engine's socket takes a connection.
    fn available(&self) -> bool {
        self.engine.first_listening().is_some()
    }

    fn why_unavailable(&self) -> Error {
        match self.engine.kind() {
            Err(error) => explain_nesting(error),
            Ok(_) => Error::new("the container engine is not available"),
        }
    }

    fn elsewhere(&self) -> Option<String> {
        self.engine.named_address().filter(|it| it.is_remote()).map(ToString::to_string)
    }

    fn validate(&self, context: &ExecutionContext) -> Result<()> {
        self.elsewhere().map_or(Ok(()), |engine| mounts::check_for_copy(context, engine))
    }

    fn image_id(&self, context: &ExecutionContext) -> Result<Vec<u8>> {
        let source = image::Source::of(context)?;
        let is_due = self.builds.is_forced(&source, context.force_rebuild);
        let platform = image::platform(context);
        let found = source.current(&self.engine.client(None)?)?;
        let found = found.filter(|image| !is_due && platform.is_none_or(|it| image.is_for(&it)));
        let absent = || Error::new(format!("the image {} is yet to be made", source.name()));
        Ok(found.ok_or_else(absent)?.id().into())
    }

    fn reach_at_once(&self, context: &ExecutionContext) -> Option<Session> {
        if RunNetwork::is_wanted_by(context) {
            return None;
        }
        Persistent::wanted_by(self, context).ok()??.reach_warm(self, context)
    }

    fn reach(&self, context: &ExecutionContext, stop: HandleRef) -> Result<Session> {
        let setup = Setup::new(self, context, stop)?;
        match reach(&setup) {
            Err(_) if !setup.copies && self.is_blind.load(Ordering::Relaxed) => {
                reach(&Setup { copies: true, ..setup })
            }
            outcome => outcome,
        }
    }

    fn join(
        &self,
        context: &ExecutionContext,
        service: &Running,
        stop: HandleRef,
    ) -> Result<Session> {
        let setup = Setup::new(self, context, stop)?;
        let connection = match service.has_agent {
            true => Connection::by_exec(&setup, &service.container),
            false => Connection::plain(&setup, &service.container),
        };
        Ok(Session::new(connection?, None, Files::Absent))
    }

    fn images_command(&self, _context: &ExecutionContext, container: &str) -> Result<ImageCommand> {
        let client = self.engine.client(None)?;
        let found =
            client.inspect(container).map_err(|it| it.while_trying("inspect the service"))?;
        let image = found.map(|it| image::inspect(&client, it.image_id())).transpose()?.flatten();
        let image = image.ok_or_else(|| Error::new("the service's container has gone"))?;
        Ok(ImageCommand::of(&image))
    }

    fn as_docker(&self) -> Option<&Docker> {
        Some(self)
    }
}

fn reach(setup: &Setup) -> Result<Session> {
    let Some(persistent) = Persistent::wanted_by(setup.docker, setup.context)? else {
        return fresh::start(setup);
    };
    let session = persistent.reach(setup)?;
    if let Some(network) = RunNetwork::of(setup)? {
        network.admit(setup, persistent.name())?;
    }
    Ok(session)
}

/// Where a container's script calls for another container, starting an engine is no help.
pub fn explain_nesting(unavailable: Error) -> Error {
    if !std::path::Path::new(places::BINARY).exists() {
        return unavailable;
    }
    unavailable
        .prefixed("cannot start a container from inside another: ")
        .hint("list the command under `needs`, or set `enable_host_ssh` and call it by `ivk host`")
}
