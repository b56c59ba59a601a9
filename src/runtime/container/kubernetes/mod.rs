//! The back end for Kubernetes: each container is the one pod of a Job.
//!
//! The pod's first process only keeps it alive. Scripts are served by agents that are started with
//! `exec`, since the first process's output goes to the cluster's logs.

mod bootstrap;
mod ending;
mod head_start;
mod identity;
mod job;
mod launch;
mod loader;
mod manifest;
mod persistent;
mod pod;
mod room;
mod services;
mod startup;

use super::backend::{Backend, ImageCommand, Running};
use super::connection::{ANSWER_TIMEOUT, Connection};
use super::layer::{Layer, LayerProvisioner};
use super::persistent::Name;
use super::session::{Files, Session};
use super::{agent_binary::Architecture, image, network};
use crate::agent::places;
use crate::engine::kubernetes::{Api, Cluster, PodStream};
use crate::error::{Error, Result};
use crate::project::KubernetesConfig;
use crate::runtime::ExecutionContext;
use crate::sys::handle::HandleRef;
use crate::sys::{self, lock};
use bootstrap::Bootstrap;
use ending::Tenant;
use launch::{Launch, Started, Until};
use loader::Payload;
use manifest::Manifest;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex};

pub struct Kubernetes {
    provisioner: Arc<LayerProvisioner>,
    cluster: Mutex<Option<Arc<Cluster>>>,
    /// The API server's.
    architecture: Mutex<Option<String>>,
    /// Whether the namespace has turned out to enforce the "restricted" profile.
    is_restricted: AtomicBool,
    occupants: room::Occupants,
    images: identity::Images,
    /// Held by the pod that has the `HeadStart`.
    head_start: Mutex<()>,
}

impl Kubernetes {
    pub fn new(provisioner: Arc<LayerProvisioner>) -> Self {
        Self {
            provisioner,
            cluster: Mutex::default(),
            architecture: Mutex::default(),
            is_restricted: false.into(),
            occupants: Default::default(),
            images: Default::default(),
            head_start: Mutex::default(),
        }
    }

    fn settings(&self) -> &KubernetesConfig {
        &self.provisioner.config().kubernetes
    }

    fn cluster(&self) -> Result<Arc<Cluster>> {
        let mut known = lock(&self.cluster);
        if let Some(cluster) = &*known {
            return Ok(Arc::clone(cluster));
        }
        let KubernetesConfig { context, namespace, .. } = self.settings();
        let cluster = Cluster::find(context.as_deref(), namespace.as_deref())?;
        Ok(Arc::clone(known.insert(cluster.into())))
    }

    /// The loader must fit the node, so the node is chosen to fit it. An account that is limited to
    /// a namespace may not list nodes, which leaves the API server's machine as the best guess.
    fn architecture(&self, context: &ExecutionContext, api: &Api) -> Result<String> {
        if let Some(asked) = manifest::architecture(context, self.settings())? {
            return Ok(asked);
        }
        let mut known = lock(&self.architecture);
        if let Some(architecture) = &*known {
            return Ok(architecture.clone());
        }
        let found = api.architecture().map_err(|it| it.while_trying("use Kubernetes"))?;
        Ok(known.insert(found).clone())
    }

    fn layer(&self, architecture: &str) -> Result<Layer<'_>> {
        let layer = self.provisioner.layer(Architecture::named(architecture))?;
        let layer = layer.ok_or_else(needs_provisioning)?;
        layer.check().map_err(|why| why.prefixed("Container provisioning failed: "))?;
        Ok(layer)
    }

    fn start_fresh(&self, context: &ExecutionContext, stop: HandleRef) -> Result<Session> {
        let cluster = self.cluster()?;
        let api = cluster.api(Some(stop));
        let architecture = self.architecture(context, &api)?;
        let payload = Payload::of(&self.layer(&architecture)?, "")?;
        let hosts = services::hosts(context)?;
        let manifest = || -> Result<Manifest> {
            let mut manifest =
                Manifest::fresh(context, self.settings(), &architecture, payload.size)?;
            manifest.add_hosts(&hosts);
            Ok(manifest)
        };
        let launch = Launch { backend: self, cluster: &cluster, api, context };
        // Only the node's report has a service's address, and the image's id for freshness.
        let needs_report = network::is_service(context) || !context.command.sources.is_empty();
        let until = if needs_report { Until::Reported } else { Until::Running };
        let state = self.provisioner.state_directory();
        let bootstrap = state.and_then(|it| Bootstrap::of(context, &cluster, self.settings(), &it));
        let mut by_shell = None;
        if bootstrap.as_ref().is_some_and(Bootstrap::is_by_shell) {
            let started = launch.start(&manifest()?.started_by_shell(), until)?;
            by_shell = started.and_then(|started| self.load(&launch, started, &payload).ok());
        }
        let bootstrap = bootstrap.filter(|_| by_shell.is_none());
        let by_volume = || self.load(&launch, launch.start_fresh(&manifest()?, until)?, &payload);
        let mut tenant = by_shell.map_or_else(by_volume, Ok)?;
        tenant.job.iter().for_each(job::Job::lengthen_lease);
        let greeted = greet(&api, tenant.pod.name(), "once");
        let (connection, stream) = greeted.map_err(|error| tenant.blame(error, api.stop))?;
        if !connection.is_understood() {
            return Err(another_version());
        }
        bootstrap.iter().for_each(|bootstrap| bootstrap.learn(&connection, stop));
        tenant.stream = Some(stream);
        services::announce(context, &tenant.pod)?;
        Ok(Session::new(connection, Some(Box::new(tenant)), Files::Copied { key: None }))
    }

    /// Puts ivk into a fresh pod.
    fn load(&self, launch: &Launch, started: Started, payload: &Payload) -> Result<Tenant> {
        let Started { job, pod, attached } = started;
        self.images.note(launch.context, &pod);
        let mut tenant = Tenant::new(launch.cluster, pod, Some(job));
        let sent = payload.send(launch, tenant.pod.name(), attached, None);
        tenant.lifeline = Some(sent.map_err(|error| tenant.blame(error, launch.api.stop))?);
        Ok(tenant)
    }
}

impl Backend for Kubernetes {
    fn available(&self) -> bool {
        self.cluster().is_ok()
    }

    fn why_unavailable(&self) -> Error {
        self.cluster().err().unwrap_or_else(|| Error::new("the cluster is not available"))
    }

    fn elsewhere(&self) -> Option<String> {
        Some(self.cluster().map_or("Kubernetes".into(), |cluster| cluster.to_string()))
    }

    fn validate(&self, context: &ExecutionContext) -> Result<()> {
        if !self.provisioner.config().auto_provision.enabled {
            return Err(needs_provisioning());
        }
        manifest::check(context, self.settings())
    }

    fn image_id(&self, context: &ExecutionContext) -> Result<Vec<u8>> {
        let source = image::Source::of(context)?;
        match Name::of(context)? {
            Some(name) => persistent::image_id(self, &name),
            None => self.images.identify(self, context, &source.name()),
        }
        .map(String::into_bytes)
    }

    fn reach(&self, context: &ExecutionContext, stop: HandleRef) -> Result<Session> {
        self.validate(context)?;
        match Name::of(context)? {
            Some(name) => persistent::reach(self, context, &name, stop),
            None => self.start_fresh(context, stop),
        }
    }

    fn join(&self, _: &ExecutionContext, service: &Running, stop: HandleRef) -> Result<Session> {
        let cluster = self.cluster()?;
        let (connection, stream) = greet(&cluster.api(Some(stop)), &service.container, "exec")?;
        Ok(Session::new(connection, Some(Box::new(stream)), Files::Absent))
    }

    fn images_command(&self, context: &ExecutionContext, pod: &str) -> Result<ImageCommand> {
        services::images_command(&*self.cluster()?, context, pod)
    }

    fn as_kubernetes(&self) -> Option<&Self> {
        Some(self)
    }
}

impl super::backend::Tenancy for PodStream {}

/// Starts an agent in a pod that has our binary. `life` is the argument of its role.
fn greet(api: &Api, pod: &str, life: &str) -> Result<(Connection, PodStream)> {
    let started = api.exec(pod, &places::role("container-job", &[life]));
    let stream = started.map_err(|failure| failure.while_trying("start ivk in the pod"))?;
    let socket = stream.socket.try_clone();
    match socket.and_then(|socket| Connection::greeted(pod, socket, api.stop, ANSWER_TIMEOUT)) {
        Ok(connection) => Ok((connection, stream)),
        Err(error) => {
            let why = stream.ending().unwrap_or_else(|| sys::describe(&error));
            Err(Error::new(format!("cannot start ivk in the pod: {why}")))
        }
    }
}

fn another_version() -> Error {
    Error::new("the provisioned binary is another version of ivk")
}

fn needs_provisioning() -> Error {
    Error::new("Kubernetes needs ivk in the container").hint("switch `auto_provision` on")
}
