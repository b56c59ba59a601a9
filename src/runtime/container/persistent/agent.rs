//! Reaches the agent of a persistent container, and makes sure that it is the agent.
//!
//! A warm run connects to its socket, and the greeting proves that the container is running, as
//! declared, with this binary and these mounts. That leaves one question for the engine: which
//! image the name means now. Any doubt sends the run the long way, through `inspect`.

use super::Persistent;
use super::home::{Home, Verified};
use crate::engine::ImageQuery;
use crate::runtime::ExecutionContext;
use crate::runtime::container::Docker;
use crate::runtime::container::agent_binary::Architecture;
use crate::runtime::container::connection::{ANSWER_TIMEOUT, Connection};
use crate::runtime::container::image::{self, Source};
use crate::runtime::container::session::{Files, Session};
use crate::runtime::container::setup::Setup;
use crate::runtime::container::workspace::Workspace;
use crate::sys::fs::{self, Follow, Time};
use crate::sys::peer;
use std::sync::Arc;
use std::time::Duration;

/// An agent that is silent for this long may be paused, which only the engine can tell.
const WARM_TIMEOUT: Duration = Duration::from_secs(1);
/// How long the agent of a container that was just started gets to open its socket.
const START_TIMEOUT: Duration = Duration::from_secs(1);

impl Persistent {
    /// A built image may take long to check, so that waits for [`Self::reach`].
    pub fn reach_warm(&self, docker: &Docker, context: &ExecutionContext) -> Option<Session> {
        let Source::Named(image) = &self.source else { return None };
        let home = self.home.as_ref()?;
        let verified = home.verified()?;
        // The question adds 1.3 ms to a run of 2.6. It is needless while no name has changed.
        let index_stamp = stamp_of(&verified.index);
        if index_stamp.as_ref() == Some(&verified.index_stamp) {
            return self.greet_agent(docker, context, &verified);
        }
        let query = ImageQuery::send(&verified.engine, image).ok()?;
        let session = self.greet_agent(docker, context, &verified)?;
        if query.answer().ok()?.is_some_and(|image| image.id() != verified.image_id) {
            return None;
        }
        if let Some(index_stamp) = index_stamp {
            home.record(&Verified { index_stamp, ..verified });
        }
        Some(session)
    }

    pub(super) fn greet_agent(
        &self,
        docker: &Docker,
        context: &ExecutionContext,
        verified: &Verified,
    ) -> Option<Session> {
        let home = self.home.as_ref()?;
        let socket = home.connect().ok()?;
        if peer::credentials(&socket)? != verified.agent
            || image::platform(context).unwrap_or_default() != verified.platform
        {
            return None;
        }
        let stamp = docker
            .provisioner
            .layer(Architecture::ours())
            .ok()??
            .stamp(&self.declaration.hash)
            .ok()?;
        let connection = Connection::greeted(&self.name.text, socket, None, WARM_TIMEOUT).ok()?;

        let workspace = Workspace::at_a_glance(&connection, context.invowkfile.workspace());
        let is_right = connection.is_current(&stamp)
            && workspace != Workspace::Other
            && workspace.replaced_volume(&connection, context, None).ok()?.is_none();
        is_right.then(|| Session::new(connection, None, Files::Bound(Arc::clone(&docker.engine))))
    }

    /// Any process of the container can listen in that directory. The agent is known by being the
    /// container's first process, or by listening before any script has run.
    pub(super) fn connect_to_agent(
        &self,
        setup: &Setup,
        home: &Home,
        has_just_started: bool,
    ) -> Option<Connection> {
        let timeout = if has_just_started { START_TIMEOUT } else { Duration::ZERO };
        let socket = home.connect_within(timeout).ok()?;
        let container = self.inspect(setup).ok()??;
        let agent = peer::credentials(&socket)?;
        let is_agent = has_just_started
            || container.pid() == Some(agent.0.into())
            || home.verified().is_some_and(|known| known.agent == agent);
        if !is_agent {
            return None;
        }
        home.record(&Verified {
            agent,
            image_id: container.image_id().into(),
            platform: image::platform(setup.context).unwrap_or_default(),
            engine: setup.client.address().to_string(),
            index: container.image_index(setup.client.kind()).unwrap_or_default(),
            index_stamp: String::new(),
        });
        let greeted =
            Connection::greeted(&self.name.text, socket, Some(setup.stop), ANSWER_TIMEOUT);
        greeted.ok()
    }
}

/// `None` for a file so new that another change could leave its times as they are.
fn stamp_of(file: &str) -> Option<String> {
    let status = fs::status(file.as_ref(), Follow::Yes).ok()?;
    let Time { seconds, nanoseconds } = status.changed;
    let is_settled = seconds + 1 < Time::now().seconds;
    is_settled.then(|| format!("{} {seconds} {nanoseconds}", status.inode))
}
