//! Has the cluster accept a Job, and run its pod.

use super::Kubernetes;
use super::job::Job;
use super::manifest::Manifest;
use super::pod::Pod;
use super::room::RoomWait;
use super::startup::Startup;
use crate::engine::Failure;
use crate::engine::kubernetes::{Api, Cluster, PodStream, Resource};
use crate::error::{Error, Result};
use crate::runtime::ExecutionContext;
use serde_json::Value;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

const QUOTA_PAUSE: Duration = Duration::from_millis(500);

pub struct Launch<'a> {
    pub backend: &'a Kubernetes,
    pub cluster: &'a Arc<Cluster>,
    pub api: Api<'a>,
    pub context: &'a ExecutionContext,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Until {
    /// The pod's status may still lack its address and its image's id.
    Running,
    Reported,
}

pub struct Started {
    pub job: Job,
    pub pod: Pod,
    /// To its first process, if that is how it was found to run.
    pub attached: Option<PodStream>,
}

/// Why no pod runs. Nothing of the attempt is left, and no script has run.
pub enum Setback {
    OverQuota(String),
    NameTaken,
    /// The image is not as `bootstrap` remembers it.
    ShellFailed,
    Fatal(Error),
}

impl From<Error> for Setback {
    fn from(error: Error) -> Self {
        Self::Fatal(error)
    }
}

impl From<Failure> for Setback {
    fn from(failure: Failure) -> Self {
        match failure.status {
            // Two pods that draw on a quota at once conflict.
            Some(409) if failure.message.contains("resourcequotas") => {
                Self::OverQuota(failure.message)
            }
            Some(409) => Self::NameTaken,
            Some(400 | 403 | 422) => Self::refusal(&failure.message),
            _ => Self::Fatal(failure.while_trying("start a pod")),
        }
    }
}

impl Setback {
    pub fn refusal(message: &str) -> Self {
        match message.find("exceeded quota") {
            Some(start) => Self::OverQuota(message[start..].into()),
            None => Self::Fatal(Error::new(format!("the cluster refuses the Job: {message}"))),
        }
    }
}

impl Launch<'_> {
    pub fn start_fresh(&self, manifest: &Manifest, until: Until) -> Result<Started> {
        let taken = || Error::new(format!("the cluster already has a Job {}", manifest.name));
        self.start(manifest, until)?.ok_or_else(taken)
    }

    /// `None` if the name is taken, or if the image's shell has failed to start the loader.
    pub fn start(&self, manifest: &Manifest, until: Until) -> Result<Option<Started>> {
        let limit = &self.backend.settings().wait_for_room;
        let mut room = RoomWait::new(&self.backend.occupants, limit, self.context);
        let mut has_tried = false;
        loop {
            match self.attempt(manifest, until, &mut room) {
                Ok(started) => return Ok(Some(started)),
                Err(Setback::OverQuota(why)) => room.go_on(&why)?,
                // Our last attempt's ConfigMap is still on its way out.
                Err(Setback::NameTaken) if has_tried && !manifest.is_persistent => {
                    room.go_on("its name is taken")?
                }
                Err(Setback::NameTaken | Setback::ShellFailed) => return Ok(None),
                Err(Setback::Fatal(error)) => return Err(error),
            }
            has_tried = true;
            self.api.pause(QUOTA_PAUSE).map_err(|it| it.while_trying("start a pod"))?;
        }
    }

    fn attempt(
        &self,
        manifest: &Manifest,
        until: Until,
        room: &mut RoomWait,
    ) -> Result<Started, Setback> {
        let pod = self.admissible(manifest)?;
        let mut job = Job::create(self.cluster, &self.api, manifest, &pod)?;
        let (pod, attached) = Startup::new(self, manifest, &mut job, room).await_running(until)?;
        Ok(Started { job, pod, attached })
    }

    /// A Job whose pod is refused is accepted all the same, so the pod is tried out first. Only a
    /// namespace that insists takes root from an image, which may need it.
    fn admissible(&self, manifest: &Manifest) -> Result<Value, Failure> {
        let is_restricted = self.backend.is_restricted.load(Ordering::Relaxed);
        let pod = manifest.pod(is_restricted);
        match self.api.try_out(Resource::Pods, &pod) {
            Err(failure) if !is_restricted && failure.message.contains("violates PodSecurity") => {
                self.backend.is_restricted.store(true, Ordering::Relaxed);
                self.admissible(manifest)
            }
            outcome => outcome.map(|()| pod),
        }
    }
}
