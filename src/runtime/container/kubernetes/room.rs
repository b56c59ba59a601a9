//! How long to wait for a cluster that has no room for a pod.

use crate::error::{Error, Result};
use crate::project::TimeSpan;
use crate::runtime::ExecutionContext;
use std::sync::Arc;
use std::time::{Duration, Instant};

/// How long a node that an autoscaler has asked for may take to come.
const NEW_NODE_TIMEOUT: Duration = Duration::from_secs(600);

/// Counts our pods that have a node and will leave it by themselves.
#[derive(Default)]
pub struct Occupants(Arc<()>);

pub struct Occupant {
    _counted: Arc<()>,
}

impl Occupants {
    pub fn add(&self) -> Occupant {
        Occupant { _counted: Arc::clone(&self.0) }
    }

    fn any(&self) -> bool {
        Arc::strong_count(&self.0) > 1
    }
}

pub struct RoomWait<'a> {
    occupants: &'a Occupants,
    limit: &'a TimeSpan,
    context: &'a ExecutionContext,
    /// When there last was a reason to expect room.
    since: Option<Instant>,
    pub awaits_node: bool,
}

impl<'a> RoomWait<'a> {
    pub fn new(
        occupants: &'a Occupants,
        limit: &'a TimeSpan,
        context: &'a ExecutionContext,
    ) -> Self {
        Self { occupants, limit, context, since: None, awaits_node: false }
    }

    /// Fails once it is time to give up.
    pub fn go_on(&mut self, why: &str) -> Result<()> {
        let name = &self.context.command.name;
        if self.since.is_none() {
            self.context.io.note(&format!("note: `{name}` waits for room in the cluster: {why}\n"));
        }
        self.since.take_if(|_| self.occupants.any());
        let for_node = if self.awaits_node { NEW_NODE_TIMEOUT } else { Duration::ZERO };
        if self.since.get_or_insert_with(Instant::now).elapsed() < self.limit.length.max(for_node) {
            return Ok(());
        }
        let remedy = match why.contains("selector") && !why.contains("Insufficient") {
            true => "check `platform` and `kubernetes.node_selector`",
            false => "ask for less",
        };
        Err(Error::new(format!("the cluster has no room for the pod: {why}")).hint(format!(
            "{remedy}, or wait longer than {} with the config's `kubernetes.wait_for_room`",
            self.limit.text
        )))
    }
}
