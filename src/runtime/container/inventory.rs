//! What ivk has left on an engine: persistent containers, built images, and what a crash left.

use super::persistent::Home;
use super::{ContainerRuntime, image, labels};
use super::{Docker, Kubernetes};
use crate::compact_sort::CompactSort;
use crate::engine::{Client, Failure, Listed};
use crate::error::{Error, Result};
use serde_json::Value;
use std::path::Path;
use std::time::Duration;

/// Until then, a fresh container or a network may belong to a run that is still pulling.
const LEFTOVER_AGE: Duration = Duration::from_secs(3600);

pub struct PersistentContainer {
    pub name: String,
    pub state: String,
    pub image: String,
    pub command: String,
    pub project: String,
    id: String,
    /// `None` for another user's, and for one without our binary.
    home: Option<Home>,
}

pub struct BuiltImage {
    /// The first is the one to show.
    pub names: Vec<String>,
    pub size: u64,
    /// Known if this user built it.
    pub containerfile: Option<String>,
    /// A later build or an edit has taken its place.
    pub is_outdated: bool,
    id: String,
}

pub struct Inventory<'a> {
    pub containers: Vec<PersistentContainer>,
    pub images: Vec<BuiltImage>,
    keeper: Keeper<'a>,
}

enum Keeper<'a> {
    Docker(OnDocker<'a>),
    /// It builds no images, and clears away by itself what a crash leaves.
    Kubernetes(&'a Kubernetes),
}

struct OnDocker<'a> {
    docker: &'a Docker,
    client: Client<'static>,
}

impl<'a> Inventory<'a> {
    pub fn take(runtime: &'a ContainerRuntime) -> Result<Self> {
        if let Some(cluster) = runtime.backend.as_kubernetes() {
            let mut containers = cluster.persistent_containers()?;
            containers.compact_sort_by(|a, b| a.name.cmp(&b.name));
            return Ok(Self {
                containers,
                images: Vec::new(),
                keeper: Keeper::Kubernetes(cluster),
            });
        }
        let refusal = || Error::new("this engine keeps no containers or images for ivk");
        let docker = runtime.backend.as_docker().ok_or_else(refusal)?;
        let client = docker.engine.client(None)?;
        let rows = list_containers(&client)?;
        let mut containers: Vec<_> = rows.iter().filter_map(persistent_container).collect();
        containers.compact_sort_by(|a, b| a.name.cmp(&b.name));
        let rows = client.images().map_err(|failure| failure.while_trying("list the images"))?;
        let mut images: Vec<_> = rows.iter().filter_map(|row| built_image(row, docker)).collect();
        images.compact_sort_by(|a, b| a.names.cmp(&b.names));
        // Podman has a row for each name.
        images.dedup_by(|a, b| a.id == b.id);
        Ok(Self { containers, images, keeper: Keeper::Docker(OnDocker { docker, client }) })
    }

    /// Removes none unless all of the names are ours. `removed` is told of each.
    pub fn remove(
        &self,
        names: &[String],
        removed: &mut dyn FnMut(&str) -> Result<()>,
    ) -> Result<()> {
        let images = self.images.iter().flat_map(|image| &image.names);
        let known = self.containers.iter().map(|it| &it.name).chain(images).map(String::as_str);
        if let Some(name) = names.iter().find(|name| !known.clone().any(|it| it == *name)) {
            let message = format!("`{name}` is no persistent container or built image of ivk's");
            return Err(Error::new(message).hint("see `ivk container list`").suggest(name, known));
        }
        for container in self.containers.iter().filter(|it| names.contains(&it.name)) {
            self.remove_container(container)?;
            removed(&container.name)?;
        }
        let Keeper::Docker(engine) = &self.keeper else { return Ok(()) };
        for image in self.images.iter().filter(|it| it.names.iter().any(|it| names.contains(it))) {
            engine.remove_image(image)?;
            removed(&image.names[0])?;
        }
        Ok(())
    }

    /// Removes what no run can use again, and with `all` what merely is not in use.
    pub fn prune(&self, all: bool, removed: &mut dyn FnMut(&str) -> Result<()>) -> Result<()> {
        // A pod cannot be stopped, and its project may be on another machine.
        let Keeper::Docker(engine) = &self.keeper else { return Ok(()) };
        for container in &self.containers {
            let is_stopped = !["running", "paused"].contains(&container.state.as_str());
            if container.has_lost_its_project() || (all && is_stopped) {
                self.remove_container(container)?;
                removed(&container.name)?;
            }
        }
        let mut in_use = Vec::new();
        for row in list_containers(&engine.client)? {
            let is_left = row.label(labels::FRESH).is_some()
                && row.state() != "running"
                && row.age() > LEFTOVER_AGE;
            if is_left {
                engine.client.remove(row.id()).map_err(cannot_remove(row.name()))?;
                removed(row.name())?;
            } else {
                in_use.push(row.image_id().to_owned());
            }
        }
        for image in self.images.iter().filter(|it| all || it.is_outdated) {
            if !in_use.contains(&image.id) {
                engine.remove_image(image)?;
                removed(&image.names[0])?;
            }
        }
        let networks = engine.client.networks(labels::RUN_NETWORK);
        for network in networks.map_err(|failure| failure.while_trying("list the networks"))? {
            // One that is in use is refused.
            if network.age() > LEFTOVER_AGE && engine.client.remove_network(network.id()).is_ok() {
                removed(network.name())?;
            }
        }
        Home::remove_orphans(engine.docker, &engine.client);
        Ok(())
    }

    fn remove_container(&self, container: &PersistentContainer) -> Result<()> {
        match &self.keeper {
            Keeper::Docker(OnDocker { docker, client }) => {
                client.remove(&container.id).map(|()| _ = Home::remove_orphans(docker, client))
            }
            Keeper::Kubernetes(cluster) => cluster.remove(&container.id),
        }
        .map_err(cannot_remove(&container.name))
    }
}

impl OnDocker<'_> {
    fn remove_image(&self, image: &BuiltImage) -> Result<()> {
        let name = &image.names[0];
        let users = list_containers(&self.client)?;
        if let Some(user) = users.iter().find(|row| row.image_id() == image.id) {
            return Err(Error::new(format!("cannot remove {name}: `{}` uses it", user.name())));
        }
        for name in &image.names {
            self.client.untag(name).map_err(cannot_remove(name))?;
            if let Some(repository) = name.strip_suffix(":latest") {
                image::Origin::forget(self.docker, repository);
            }
        }
        Ok(())
    }
}

impl PersistentContainer {
    pub(super) fn new<'a>(
        name: &str,
        state: &str,
        id: String,
        label: impl Fn(&str) -> Option<&'a str>,
    ) -> Self {
        let label = |name| label(name).unwrap_or_default();
        let declared: Value = serde_json::from_str(label(labels::DECLARED)).unwrap_or_default();
        Self {
            name: name.into(),
            state: state.into(),
            image: declared["image"].as_str().unwrap_or_default().into(),
            command: label(labels::COMMAND).into(),
            project: declared["workspace"].as_str().unwrap_or_default().into(),
            id,
            home: Home::at(label(labels::LAYER).as_ref()),
        }
    }

    /// Only for one of this user's on this machine. A label's escapes are not undone.
    fn has_lost_its_project(&self) -> bool {
        self.home.is_some()
            && !self.project.is_empty()
            && !self.project.contains('\\')
            && matches!(Path::new(&self.project).try_exists(), Ok(false))
    }
}

fn list_containers(client: &Client) -> Result<Vec<Listed>> {
    client.containers().map_err(|failure| failure.while_trying("list the containers"))
}

fn cannot_remove(name: &str) -> impl Fn(Failure) -> Error {
    move |failure| failure.while_trying(format_args!("remove {name}"))
}

fn persistent_container(row: &Listed) -> Option<PersistentContainer> {
    labels::MANAGED.iter().all(|label| row.label(label) == Some("true")).then_some(())?;
    Some(PersistentContainer::new(row.name(), row.state(), row.id().into(), |it| row.label(it)))
}

fn built_image(row: &Listed, docker: &Docker) -> Option<BuiltImage> {
    let mut names: Vec<_> = row.tags().filter_map(image::built_name).map(String::from).collect();
    names.compact_sort_by_key(|name| (!name.ends_with(":latest"), name.clone()));
    let origins = names.iter().filter_map(|name| name.strip_suffix(":latest"));
    let origins: Vec<_> = origins.map(|it| image::Origin::read(docker, it)).collect();
    let any_origin = || image::Origin::read(docker, names.first()?.split(':').next()?);
    let containerfile = any_origin().map(|origin| origin.containerfile);
    let is_outdated = origins.iter().all(|it| it.as_ref().is_some_and(image::Origin::has_changed));
    let id = row.id().into();
    (!names.is_empty()).then_some(BuiltImage {
        names,
        size: row.size(),
        containerfile,
        is_outdated,
        id,
    })
}
