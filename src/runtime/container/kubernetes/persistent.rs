//! A pod that is kept between runs. Its Job has a lease until ivk is inside, and none after.

use super::ending::Tenant;
use super::launch::{Launch, Started, Until};
use super::loader::{self, Payload};
use super::manifest::{self, Manifest};
use super::pod::Pod;
use super::{Kubernetes, another_version, greet, services};
use crate::engine::kubernetes::{Api, Resource};
use crate::engine::{Failure, sha256_hex};
use crate::error::{Context, Error, Result};
use crate::runtime::ExecutionContext;
use crate::runtime::container::inventory::PersistentContainer;
use crate::runtime::container::layer::Layer;
use crate::runtime::container::persistent::{Declaration, Name};
use crate::runtime::container::session::{Files, Session};
use crate::runtime::container::{image, labels};
use crate::sys::handle::HandleRef;
use std::time::{Duration, Instant};

/// The annotation with the container's name, which need not suit a Job.
const NAME: &str = "dev.ivk.name";

const PAUSE: Duration = Duration::from_millis(200);

/// How long the cluster gets to clear away a Job whose pod has ended.
const REMOVAL_TIMEOUT: Duration = Duration::from_secs(60);

struct Persistent<'a> {
    launch: Launch<'a>,
    name: &'a str,
    declaration: Declaration,
}

pub fn reach(
    backend: &Kubernetes,
    context: &ExecutionContext,
    name: &Name,
    stop: HandleRef,
) -> Result<Session> {
    let cluster = &backend.cluster()?;
    let launch = Launch { backend, cluster, api: cluster.api(Some(stop)), context };
    let declaration = Declaration::of(context, &image::Source::of(context)?)?;
    Persistent { launch, name: &name.text, declaration }.reach()
}

pub fn image_id(backend: &Kubernetes, name: &Name) -> Result<String> {
    let pod = running_pod(&backend.cluster()?.api(None), &name.text)?;
    let id = pod.and_then(|pod| pod.image_id().map(String::from));
    id.ok_or_else(|| Error::new(format!("the container `{}` is yet to be made", name.text)))
}

impl Persistent<'_> {
    fn reach(&self) -> Result<Session> {
        let api = &self.launch.api;
        let mut deadline = Instant::now() + REMOVAL_TIMEOUT;
        let mut is_complete = false;
        loop {
            let pod = running_pod(api, self.name)?;
            if let Some(pod) = &pod {
                self.check(pod)?;
                match self.enter(pod) {
                    // Another run may still be sending our binary.
                    Err(_) if !is_complete => {}
                    outcome => return outcome,
                }
            }
            match api.get(Resource::Jobs, &job_name(self.name)).map_err(cannot_look)? {
                None if self.create()? => {
                    is_complete = true;
                    continue;
                }
                Some(job) if job["spec"]["activeDeadlineSeconds"].is_number() => {
                    deadline = Instant::now() + REMOVAL_TIMEOUT;
                }
                _ if Instant::now() > deadline => {
                    return Err(self.error("has no running pod").hint(self.how_to_remove()));
                }
                job => is_complete = job.is_some(),
            }
            api.pause(PAUSE).map_err(cannot_look)?;
        }
    }

    /// Says whether it was made, or its name was taken first.
    fn create(&self) -> Result<bool> {
        let Launch { backend, cluster, api, context } = &self.launch;
        let config = context.runtime.container.persistent.as_ref();
        if !config.is_some_and(|config| config.create_if_missing) {
            let hint = "set `persistent: create_if_missing: true` to have it created";
            return Err(self.error("does not exist").hint(hint));
        }
        let architecture = backend.architecture(context, api)?;
        let layer = backend.layer(&architecture)?;
        let payload = Payload::of(&layer, &self.stamp(&layer)?)?;
        let (name, settings) = (job_name(self.name), backend.settings());
        let mut manifest =
            Manifest::new(name, true, context, settings, &architecture, payload.size)?;
        manifest.annotate(NAME, self.name);
        self.declaration.labels().iter().for_each(|(name, value)| manifest.annotate(name, value));
        let Some(Started { job, pod, attached }) = self.launch.start(&manifest, Until::Reported)?
        else {
            return Ok(false);
        };
        let sent =
            payload.send(&self.launch, pod.name(), attached, Some(&services::own_hosts(&pod)));
        sent.map_err(|error| Tenant::new(cluster, pod, None).blame(error, api.stop))?;
        job.keep(api).map_err(|failure| failure.while_trying("keep the pod"))?;
        Ok(true)
    }

    fn check(&self, pod: &Pod) -> Result<()> {
        let Launch { backend, context, .. } = self.launch;
        let settings = backend.settings();
        let asked = manifest::architecture(context, settings)?;
        let problem = if let Some(change) = self.declaration.change_from(|it| pod.annotation(it)) {
            format!("has a different runtime configuration: {change}")
        } else if let Some(asked) = asked.filter(|asked| asked != pod.architecture()) {
            format!("runs on {}, not {asked}", pod.architecture())
        } else if pod.service_account() != settings.service_account.as_deref() {
            "was made with another `kubernetes.service_account`".into()
        } else if !settings.node_selector.iter().all(|(name, it)| pod.node_label(name) == it) {
            "was made with another `kubernetes.node_selector`".into()
        } else {
            return Ok(());
        };
        let hint = format!("declare it as it was made, or {}", self.how_to_remove());
        Err(self.error(&problem).hint(hint))
    }

    fn enter(&self, pod: &Pod) -> Result<Session> {
        let Launch { backend, cluster, api, context } = &self.launch;
        let layer = backend.layer(pod.architecture())?;
        let stamp = self.stamp(&layer)?;
        let (mut connection, mut stream) = greet(api, pod.name(), "exec")?;
        if !connection.is_current(&stamp) {
            loader::upgrade(&self.launch, pod.name(), &layer, &stamp)?;
            (connection, stream) = greet(api, pod.name(), "exec")?;
        }
        if !connection.is_understood() {
            return Err(another_version());
        }
        services::introduce(context, api, pod)?;
        services::announce(context, pod)?;
        let mut tenant = Tenant::new(cluster, pod.clone(), None);
        tenant.stream = Some(stream);
        let key = Some(format!("{} {}", cluster.key(), self.name));
        Ok(Session::new(connection, Some(Box::new(tenant)), Files::Copied { key }))
    }

    fn stamp(&self, layer: &Layer) -> Result<String> {
        layer.stamp(&self.declaration.hash).context(|| "cannot read the files to provision")
    }

    fn error(&self, problem: &str) -> Error {
        Error::new(format!("persistent container `{}` {problem}", self.name))
    }

    fn how_to_remove(&self) -> String {
        format!("run `ivk container remove {} --ivk-engine kubernetes`", self.name)
    }
}

impl Kubernetes {
    /// All of the namespace's, whoever made them.
    pub fn persistent_containers(&self) -> Result<Vec<PersistentContainer>> {
        let selector = labels::MANAGED.map(|label| format!("{label}=true")).join(",");
        let pods = self.cluster()?.api(None).list(Resource::Pods, "label", &selector);
        let pods = pods.map_err(|failure| failure.while_trying("list the pods"))?;
        let container = |pod: Pod| {
            let state = if pod.is_running() { "running" } else { "starting" };
            let name = pod.annotation(NAME).filter(|_| pod.ending().is_none())?;
            Some(PersistentContainer::new(name, state, job_name(name), |it| pod.annotation(it)))
        };
        Ok(pods.into_iter().map(Pod).filter_map(container).collect())
    }

    /// Returns once the pod takes no more scripts.
    pub fn remove(&self, job: &str) -> Result<(), Failure> {
        let cluster =
            self.cluster().map_err(|it| Failure { status: None, message: it.to_string() })?;
        let api = cluster.api(None);
        api.delete(Resource::Jobs, job, None)?;
        let deadline = Instant::now() + REMOVAL_TIMEOUT;
        let pods = || api.list(Resource::Pods, "label", &manifest::selector(job));
        while pods()?.into_iter().any(|pod| Pod(pod).ending().is_none()) {
            if Instant::now() > deadline {
                return Err(Failure {
                    status: None,
                    message: "its pod has outlived its Job".into(),
                });
            }
            api.pause(PAUSE / 4)?;
        }
        Ok(())
    }
}

fn running_pod(api: &Api, name: &str) -> Result<Option<Pod>> {
    let pods = api.list(Resource::Pods, "label", &manifest::selector(&job_name(name)));
    Ok(pods.map_err(cannot_look)?.into_iter().map(Pod).find(Pod::is_running))
}

fn cannot_look(failure: Failure) -> Error {
    failure.while_trying("look for the persistent pod")
}

/// A Job's name has at most 63 letters in lower case, digits and dashes.
fn job_name(container: &str) -> String {
    let letter = |c: char| if c.is_ascii_alphanumeric() { c.to_ascii_lowercase() } else { '-' };
    let slug: String = container.chars().take(40).map(letter).collect();
    format!("ivk-{slug}-{}", &sha256_hex(&[container.as_bytes()])[..10])
}
