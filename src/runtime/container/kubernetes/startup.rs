//! Waits for a new Job's pod to run, and names what keeps it from that.

use super::head_start::HeadStart;
use super::job::Job;
use super::launch::{Launch, Setback, Until};
use super::manifest::{self, Manifest};
use super::pod::{Pod, reason_and_message};
use super::room::RoomWait;
use crate::engine::Failure;
use crate::engine::kubernetes::{Change, PodStream, Resource, text};
use crate::error::{Error, Result};
use crate::runtime::container::network;
use serde_json::Value;
use std::time::{Duration, Instant};

/// How soon a stop is noticed.
const TICK: Duration = Duration::from_millis(100);

/// Some causes show only as events, which are read when a start is slow.
const EVENT_INTERVAL: Duration = Duration::from_secs(2);

/// How long a pod may be neither running, nor pulling, nor waiting for room.
const STALL_TIMEOUT: Duration = Duration::from_secs(90);

/// By which the cluster autoscaler and Karpenter say that a node is coming.
const NEW_NODE_EVENTS: [&str; 2] = ["TriggeredScaleUp", "Nominated"];

/// Warnings that are dealt with elsewhere, or keep no pod from starting.
const NO_OBSTACLES: [&str; 4] = [
    "FailedScheduling",
    "MissingClusterDNS",
    "DNSConfigForming",
    "FailedToRetrieveImagePullSecret",
];

/// Until then a warning may be of what passes.
const WARNING_DELAY: Duration = Duration::from_secs(8);

/// A node starts only so many pulls in a second, and comes back to the others.
const THROTTLED: &str = "pull QPS exceeded";

pub struct Startup<'a, 'b> {
    launch: &'a Launch<'a>,
    manifest: &'a Manifest,
    job: &'a mut Job,
    room: &'a mut RoomWait<'b>,
    pod: Option<Pod>,
    progress: Instant,
    /// The last event that the user was told of.
    told: String,
    was_throttled: bool,
}

impl<'a, 'b> Startup<'a, 'b> {
    pub fn new(
        launch: &'a Launch<'a>,
        manifest: &'a Manifest,
        job: &'a mut Job,
        room: &'a mut RoomWait<'b>,
    ) -> Self {
        let (progress, told) = (Instant::now(), String::new());
        Self { launch, manifest, job, room, pod: None, progress, told, was_throttled: false }
    }

    pub fn await_running(mut self, until: Until) -> Result<(Pod, Option<PodStream>), Setback> {
        let api = self.launch.api;
        let selector = manifest::selector(&self.job.name);
        let watch = || api.watch_pods(&selector, None).map_err(cannot_watch);
        let mut changes = watch()?;
        let mut events_read = Instant::now();
        let turn = &self.launch.backend.head_start;
        let claim = || HeadStart::claim(turn, self.manifest.has_volumes());
        let mut head_start = (until == Until::Running).then(claim).flatten();
        loop {
            let pause = head_start.as_ref().and_then(HeadStart::pause);
            match changes.next(pause.unwrap_or(TICK).min(TICK)) {
                Change::Updated(pod) if self.is_ours(&pod) => self.pod = Some(Pod(pod)),
                Change::Deleted(pod) if self.is_ours(&pod) => {
                    return Err(ended(&Pod(pod).ending().unwrap_or("was deleted".into())).into());
                }
                Change::Ended => {
                    api.pause(TICK).map_err(cannot_watch)?;
                    changes = watch()?;
                }
                _ => {}
            }
            api.pause(Duration::ZERO).map_err(cannot_watch)?;
            if let Some(pod) = self.pod.clone() {
                if pod.has_exited() && !self.manifest.has_volumes() {
                    return Err(Setback::ShellFailed);
                }
                if self.has_started(&pod)? {
                    return Ok((pod, None));
                }
                if let Some(stream) = head_start.as_mut().and_then(|it| it.try_attach(&api, &pod)) {
                    return Ok((pod, Some(stream)));
                }
            }
            if events_read.elapsed() >= EVENT_INTERVAL {
                self.read_events()?;
                events_read = Instant::now();
            }
        }
    }

    /// The pod of an earlier Job of this name may still be on its way out.
    fn is_ours(&self, pod: &Value) -> bool {
        text(&pod["metadata"]["ownerReferences"][0]["uid"]) == self.job.uid.as_deref()
    }

    fn has_started(&mut self, pod: &Pod) -> Result<bool> {
        if let Some(ending) = pod.ending() {
            return Err(ended(&ending));
        }
        let stays = self.manifest.is_persistent || network::is_service(self.launch.context);
        if pod.is_scheduled() && !stays {
            self.job.occupant.get_or_insert_with(|| self.launch.backend.occupants.add());
        }
        if let Some(claim) = pod.missing_claim() {
            let namespace = &self.launch.cluster.namespace;
            let message =
                format!("the namespace {namespace} has no PersistentVolumeClaim `{claim}`");
            return Err(
                Error::new(message).hint("on Kubernetes, a name in `volumes` is that of a claim")
            );
        }
        if let Some(why) = pod.lack_of_room() {
            self.progress = Instant::now();
            self.room.go_on(why)?;
        }
        let Some((why, is_pull)) = pod.obstacle() else { return Ok(pod.is_running()) };
        self.was_throttled =
            why.contains(THROTTLED) || (self.was_throttled && why.starts_with("ImagePullBackOff"));
        let verb = if is_pull { "pull the image" } else { "start a container of" };
        match self.was_throttled {
            true => Ok(false),
            false => Err(Error::new(format!("cannot {verb} {}: {why}", self.manifest.image()))),
        }
    }

    fn read_events(&mut self) -> Result<(), Setback> {
        let api = self.launch.api;
        let uid = self.pod.as_ref().map(|pod| pod.metadata("uid")).or(self.job.uid.as_deref());
        let selector = format!("involvedObject.uid={}", uid.unwrap_or_default());
        let mut events = api.list(Resource::Events, "field", &selector).map_err(cannot_watch)?;
        let has = |reason: &&str| events.iter().any(|event| event["reason"] == *reason);
        self.room.awaits_node |= NEW_NODE_EVENTS.iter().any(has);
        if let Some(refusal) = events.iter().find(|event| event["reason"] == "FailedCreate") {
            return Err(Setback::refusal(text(&refusal["message"]).unwrap_or_default()));
        }
        if self.pod.is_none() && api.get(Resource::Jobs, &self.job.name)?.is_none() {
            return Err(Error::new("the Job was deleted before its pod could start").into());
        }
        let count = |reason: &str| events.iter().filter(|it| it["reason"] == reason).count();
        let is_pulling = count("Pulling") > count("Pulled");
        if is_pulling {
            self.progress = Instant::now();
        }
        events.retain(|event| match is_pulling {
            true => event["reason"] == "Pulling",
            false => {
                event["type"] == "Warning" && !NO_OBSTACLES.iter().any(|it| event["reason"] == *it)
            }
        });
        let last =
            events.iter().max_by_key(|it| it["lastTimestamp"].as_str()).map(reason_and_message);
        if self.progress.elapsed() > STALL_TIMEOUT {
            let why = last.unwrap_or("the cluster gives no reason".into());
            let seconds = STALL_TIMEOUT.as_secs();
            return Err(Error::new(format!("the pod has not started in {seconds} s: {why}")).into());
        }
        let is_due = is_pulling || self.progress.elapsed() > WARNING_DELAY;
        // The ConfigMap is made after its Job, so a node may look for it too early.
        let is_news = |last: &String| *last != self.told && !last.contains("volume \"loader\"");
        if let Some(news) = last.filter(|last| is_due && is_news(last)) {
            let context = self.launch.context;
            context
                .io
                .note(&format!("note: `{}` waits for its pod: {news}\n", context.command.name));
            self.told = news;
        }
        Ok(())
    }
}

fn cannot_watch(failure: Failure) -> Error {
    failure.while_trying("wait for the pod")
}

fn ended(ending: &str) -> Error {
    Error::new(format!("before the script could start, its pod {ending}"))
}
