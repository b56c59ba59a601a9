//! What the runtime needs of an engine: a container with the agent in it, and a stream to that.
//!
//! All else is the same on every engine, and goes over that stream: the request, the script's
//! streams, signals, prompts, host calls, and the workspace where it has to be copied.

use super::docker::Docker;
use super::kubernetes::Kubernetes;
use super::session::Session;
use crate::engine::Image;
use crate::error::{Error, Result};
use crate::runtime::ExecutionContext;
use crate::sys::handle::HandleRef;

/// Where a method takes `stop`, it gives up once that is readable.
pub trait Backend: Send + Sync {
    /// It is asked before every run, so it makes no request.
    fn available(&self) -> bool;

    fn why_unavailable(&self) -> Error;

    /// The engine's name, if it is known without asking that the workspace is copied there.
    fn elsewhere(&self) -> Option<String>;

    /// Refuses, by name, what this engine cannot do. It makes no request.
    fn validate(&self, context: &ExecutionContext) -> Result<()>;

    /// What a run would get for its image now. An error means that the command is not fresh.
    fn image_id(&self, context: &ExecutionContext) -> Result<Vec<u8>>;

    /// A session that is to be had without waiting for the engine.
    fn reach_at_once(&self, _context: &ExecutionContext) -> Option<Session> {
        None
    }

    /// Finds or makes the command's container, and greets an agent in it. No script has run.
    fn reach(&self, context: &ExecutionContext, stop: HandleRef) -> Result<Session>;

    /// One more agent in the container of a running service, to check that it is ready.
    fn join(
        &self,
        context: &ExecutionContext,
        service: &Running,
        stop: HandleRef,
    ) -> Result<Session>;

    /// What the image of this container runs by itself.
    fn images_command(&self, context: &ExecutionContext, container: &str) -> Result<ImageCommand>;

    fn as_docker(&self) -> Option<&Docker> {
        None
    }

    fn as_kubernetes(&self) -> Option<&Kubernetes> {
        None
    }
}

/// What a back end keeps for as long as a session lasts. It is dropped after the connection.
pub trait Tenancy: Send {
    /// Readable if the engine goes, where the connection does not pass through it.
    fn lifeline(&self) -> Option<HandleRef<'_>> {
        None
    }

    /// A directory for this run's sockets that goes with the container, also after a kill.
    fn socket_directory(&self) -> Option<std::path::PathBuf> {
        None
    }

    /// If the agent has gone and the engine knows why, such as that its pod was evicted.
    fn why_lost(&self) -> Option<Error> {
        None
    }
}

/// A service's container.
#[derive(Clone)]
pub struct Running {
    pub container: String,
    pub has_agent: bool,
}

pub struct ImageCommand {
    pub entrypoint: Vec<String>,
    pub arguments: Vec<String>,
    pub directory: Option<String>,
    pub stop_signal: Option<String>,
}

impl ImageCommand {
    pub fn of(image: &Image) -> Self {
        Self {
            entrypoint: image.config_list("Entrypoint").map(String::from).collect(),
            arguments: image.config_list("Cmd").map(String::from).collect(),
            directory: image.config_text("WorkingDir").map(String::from),
            stop_signal: image.config_text("StopSignal").map(String::from),
        }
    }
}
