//! A script's hold on its pod, and why that was lost.

use super::job::Job;
use super::pod::Pod;
use crate::engine::kubernetes::{Change, Cluster, PodStream};
use crate::error::Error;
use crate::runtime::container::backend::Tenancy;
use crate::sys::handle::HandleRef;
use std::sync::Arc;
use std::time::{Duration, Instant};

/// How long after a container's end its node may take to report that.
const REPORT_TIMEOUT: Duration = Duration::from_secs(3);

/// Dropping it ends a fresh pod.
pub struct Tenant {
    cluster: Arc<Cluster>,
    pub pod: Pod,
    /// To the agent.
    pub stream: Option<PodStream>,
    /// To the first process of a fresh pod.
    pub lifeline: Option<PodStream>,
    pub job: Option<Job>,
}

impl Tenant {
    pub fn new(cluster: &Arc<Cluster>, pod: Pod, job: Option<Job>) -> Self {
        Self { cluster: Arc::clone(cluster), pod, stream: None, lifeline: None, job }
    }

    /// For a failure on the way to the script, which the pod's end may have caused.
    pub fn blame(&self, error: Error, stop: Option<HandleRef>) -> Error {
        match self.cluster.api(stop).pause(Duration::ZERO).ok().and_then(|()| self.pods_ending()) {
            Some(ending) => error.suffixed(&format!("; the pod {ending}")),
            None => error,
        }
    }

    /// The pod may be gone by now, so this reads its changes since we saw it. The server keeps
    /// those only for some minutes after the version that we name.
    fn pods_ending(&self) -> Option<String> {
        let deadline = Instant::now() + REPORT_TIMEOUT;
        let api = self.cluster.api_within(REPORT_TIMEOUT);
        for version in [Some(self.pod.metadata("resourceVersion")), None] {
            let watch = api.watch_pods(&self.pod.selector(), version).ok()?;
            let mut is_there = version.is_some();
            loop {
                let (pod, is_deleted) = match watch.next(deadline - Instant::now()) {
                    Change::Updated(pod) => (Pod(pod), false),
                    Change::Deleted(pod) => (Pod(pod), true),
                    Change::None => return (!is_there).then(|| "was deleted".into()),
                    Change::Ended => break,
                };
                if pod.name() == self.pod.name() {
                    is_there = true;
                    let ending = pod.ending().or(is_deleted.then(|| "was deleted".into()));
                    if ending.is_some() {
                        return ending;
                    }
                }
            }
        }
        None
    }
}

impl Tenancy for Tenant {
    fn why_lost(&self) -> Option<Error> {
        let complaint = |stream: &Option<PodStream>| stream.as_ref()?.ending();
        let of_stream = complaint(&self.stream)?;
        let name = self.pod.name();
        let cut = [&self.stream, &self.lifeline].into_iter().flatten().find_map(PodStream::cut);
        let why = if let Some(why) = self.job.as_ref().and_then(Job::lapse) {
            format!("the lease of the pod {name} ran out: {why}")
        } else {
            match (self.pods_ending(), cut) {
                // A pod that loses its lifeline ends in good order.
                (Some(ending), Some(cut)) if ending.starts_with("has ended") => cut,
                (Some(ending), _) => format!("the pod {name} {ending}"),
                (None, cut) => cut.unwrap_or(format!("ivk's agent in {name} ended: {of_stream}")),
            }
        };
        Some(Error::new(format!("lost the script's container: {why}")))
    }
}
