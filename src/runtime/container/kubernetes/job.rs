//! A Job that goes away however ivk ends.
//!
//! ivk deletes it. If ivk is killed, the pod's input ends, and the Job with it. That leaves a pod to
//! which ivk has yet to attach, and a machine that falls silent. For those the Job's deadline is a
//! lease, which a thread keeps renewing.

use super::manifest::Manifest;
use super::room::Occupant;
use crate::engine::Failure;
use crate::engine::kubernetes::{Api, Cluster, Resource};
use crate::sys::lock;
use serde_json::{Value, json};
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant, SystemTime};

const STARTING_LEASE: Duration = Duration::from_secs(30);
/// Long enough for a restart of the API server, or a short Ctrl-Z.
const RUNNING_LEASE: Duration = Duration::from_secs(600);
const RENEWALS_IN_A_LEASE: u32 = 6;

/// For a renewal, and for the removal.
const REQUEST_TIMEOUT: Duration = Duration::from_secs(5);

/// Dropping it deletes the Job, unless it was kept.
pub struct Job {
    cluster: Arc<Cluster>,
    pub name: String,
    /// Unknown if the request to create it went unanswered.
    pub uid: Option<String>,
    is_ours: bool,
    renewer: Option<(Sender<Duration>, JoinHandle<()>)>,
    lease: Arc<Mutex<Lease>>,
    pub occupant: Option<Occupant>,
}

struct Lease {
    /// By both clocks: one may be set back, and the other stops while the machine sleeps.
    start: (Instant, SystemTime),
    granted: Duration,
    failure: Option<String>,
}

impl Lease {
    fn age(&self) -> Duration {
        self.start.0.elapsed().max(self.start.1.elapsed().unwrap_or_default())
    }
}

impl Job {
    /// With its ConfigMap.
    pub fn create(
        cluster: &Arc<Cluster>,
        api: &Api,
        manifest: &Manifest,
        pod: &Value,
    ) -> Result<Self, Failure> {
        let start = (Instant::now(), SystemTime::now());
        let mut job = Self {
            cluster: Arc::clone(cluster),
            name: manifest.name.clone(),
            uid: None,
            // A persistent one's name may be another run's.
            is_ours: !manifest.is_persistent,
            renewer: None,
            lease: Arc::new(Lease { start, granted: STARTING_LEASE, failure: None }.into()),
            occupant: None,
        };
        let created = api.create(Resource::Jobs, &manifest.job(pod, STARTING_LEASE));
        let created = created.inspect_err(|failure| job.is_ours &= failure.status.is_none())?;
        let uid = created["metadata"]["uid"].as_str().unwrap_or_default();
        (job.uid, job.is_ours) = (Some(uid.into()), true);
        if manifest.has_volumes() {
            api.create(Resource::ConfigMaps, &manifest.config_map(uid))?;
        }
        job.start_renewing()?;
        Ok(job)
    }

    /// For when ivk has attached, so that the pod ends with ivk.
    pub fn lengthen_lease(&self) {
        self.renewer.as_ref().map(|(lengths, _)| lengths.send(RUNNING_LEASE));
    }

    /// Why, if the lease has run out.
    pub fn lapse(&self) -> Option<String> {
        let lease = lock(&self.lease);
        let why = || lease.failure.clone().unwrap_or("ivk was suspended".into());
        (lease.age() >= lease.granted).then(why)
    }

    /// From now on it stays until somebody removes it.
    pub fn keep(mut self, api: &Api) -> Result<(), Failure> {
        // A renewal that came later would bring the deadline back.
        if let Some((lengths, thread)) = self.renewer.take() {
            drop(lengths);
            let _ = thread.join();
        }
        api.patch(Resource::Jobs, &self.name, &deadline(None))?;
        self.is_ours = false;
        Ok(())
    }

    fn start_renewing(&mut self) -> std::io::Result<()> {
        let (lengths, asked) = mpsc::channel();
        let (cluster, lease) = (Arc::clone(&self.cluster), Arc::clone(&self.lease));
        let name = self.name.clone();
        let thread = thread::Builder::new().spawn(move || {
            let mut length = STARTING_LEASE;
            let mut pause = length / RENEWALS_IN_A_LEASE;
            loop {
                match asked.recv_timeout(pause) {
                    Ok(longer) => length = longer,
                    Err(RecvTimeoutError::Timeout) => {}
                    Err(RecvTimeoutError::Disconnected) => return,
                }
                let wanted = lock(&lease).age() + length;
                let api = cluster.api_within(REQUEST_TIMEOUT);
                let renewed = api.patch(Resource::Jobs, &name, &deadline(Some(wanted)));
                let mut lease = lock(&lease);
                lease.failure = renewed.err().map(|failure| failure.message);
                if lease.failure.is_none() {
                    lease.granted = wanted;
                }
                pause =
                    lease.failure.as_ref().map_or(length, |_| STARTING_LEASE) / RENEWALS_IN_A_LEASE;
            }
        })?;
        self.renewer = Some((lengths, thread));
        Ok(())
    }
}

impl Drop for Job {
    fn drop(&mut self) {
        if self.is_ours {
            let api = self.cluster.api_within(REQUEST_TIMEOUT);
            let _ = api.delete(Resource::Jobs, &self.name, self.uid.as_deref());
        }
    }
}

fn deadline(age: Option<Duration>) -> Value {
    json!({"spec": {"activeDeadlineSeconds": age.map(|age| age.as_secs())}})
}
