//! A container that is kept between runs, with our agent inside.

mod agent;
mod declaration;
mod home;

use super::connection::{ANSWER_TIMEOUT, Connection};
use super::image::{self, Source};
use super::layer::Layer;
use super::mounts::{self, View};
use super::session::{Files, Session};
use super::setup::{Delivery, Setup, StartError, full_name};
use super::workspace::Workspace;
use super::{Docker, labels, plain};
use crate::agent::places;
use crate::engine::{Container, ContainerSpec};
use crate::error::{Context, Error, Result};
use crate::runtime::ExecutionContext;
use declaration::Origin;
pub use declaration::{Declaration, Name};
pub use home::Home;

/// As `labels::LAYER`.
const UPLOADED: &str = "uploaded";

const IDLE_LOOP: &str = "trap exit TERM INT; while :; do sleep 3600 & wait $!; done";

pub struct Persistent {
    name: Name,
    source: Source,
    declaration: Declaration,
    /// `None` with no directory for it.
    home: Option<Home>,
}

impl Persistent {
    pub fn wanted_by(docker: &Docker, context: &ExecutionContext) -> Result<Option<Self>> {
        let Some(name) = Name::of(context)? else { return Ok(None) };
        let home = Home::of(docker, &name.text);
        let source = Source::of(context)?;
        let declaration = Declaration::of(context, &source)?;
        Ok(Some(Self { name, source, declaration, home }))
    }

    pub fn name(&self) -> &str {
        &self.name.text
    }

    pub fn reach(&self, setup: &Setup) -> Result<Session> {
        if !matches!(self.source, Source::Named(_))
            && let Some(verified) = self.home.as_ref().and_then(Home::verified)
            && setup.ensure_image()?.1.as_ref() == Some(&verified.image_id)
            && let Some(session) = self.greet_agent(setup.docker, setup.context, &verified)
        {
            return Ok(session);
        }
        let _turn = self.home.as_ref().and_then(|home| home.wait_for_turn(setup.stop));
        let found = match self.inspect(setup)? {
            Some(container) => container,
            None => match self.create(setup)? {
                Some(connection) => return Ok(self.session(setup, connection)),
                None => {
                    self.inspect(setup)?.ok_or_else(|| self.error("was removed as it was made"))?
                }
            },
        };
        if found.is_paused() {
            return Err(self.error("is paused").hint(self.advice(setup, "unpause")));
        }
        match (
            labels::MANAGED.iter().all(|label| found.label(label) == Some("true")),
            self.name.origin,
        ) {
            (true, _) => {
                let copies = found.label(labels::COPIED).is_some();
                let setup = &Setup { copies, client: setup.client.clone(), ..*setup };
                Ok(self.session(setup, self.reuse(setup, &found)?))
            }
            (false, Origin::Flag) if found.is_running() => {
                let connection = Connection::plain(setup, found.id())?;
                let has_workspace = Workspace::of(&connection, setup)? != Workspace::Other;
                Ok(Session::new(
                    connection,
                    None,
                    if has_workspace {
                        Files::Bound(setup.docker.engine.clone())
                    } else {
                        Files::Absent
                    },
                ))
            }
            (false, Origin::Flag) => {
                Err(self.error("exists but is not running").hint(self.advice(setup, "start")))
            }
            (false, _) => Err(self
                .error("exists but is not managed by invowk")
                .hint("choose another name, or use it as it is with --ivk-container-name")),
        }
    }

    fn session(&self, setup: &Setup, connection: Connection) -> Session {
        let key = format!("{} {}", setup.client.address(), self.name.text);
        Session::new(connection, None, setup.files(Some(key)))
    }

    fn inspect(&self, setup: &Setup) -> Result<Option<Container>> {
        let found = setup.client.inspect(&self.name.text);
        let found =
            found.map_err(|it| it.while_trying(format_args!("inspect `{}`", self.name.text)))?;
        // The engine also takes the start of an id, and a name like `db` could be one.
        Ok(found.filter(|it| it.name() == self.name.text || self.name.text.len() >= 12))
    }

    /// `None` if somebody else has just created it.
    fn create(&self, setup: &Setup) -> Result<Option<Connection>> {
        let config = setup.context.runtime.container.persistent.as_ref();
        if !config.is_some_and(|config| config.create_if_missing) {
            let hint = "set `persistent: create_if_missing: true` to have it created";
            return Err(self.error("does not exist").hint(hint));
        }
        Home::remove_orphans(setup.docker, &setup.client);
        let view = View::new(&setup.client, self.home.as_ref().map(Home::path));
        let mut declared = setup.spec(&view)?;
        declared.labels.extend(labels::MANAGED.map(|label| (label, "true".into())));
        declared.labels.push((labels::NAME_SOURCE, self.name.origin.label().into()));
        declared.labels.extend(self.declaration.labels());
        setup.deliver(|delivery| {
            let mut spec =
                self.equip(declared.clone(), delivery, &view).map_err(StartError::Layer)?;
            setup.mount_repository(&mut spec, delivery, &view);
            match setup.pulling(|| setup.client.create(&self.name.text, &spec))? {
                Err(_) if self.inspect(setup)?.is_some() => return Ok(None),
                created => created.map_err(|failure| setup.refusal(failure, &spec))?,
            }
            let started = self.start_new(setup, &spec, delivery);
            if started.is_err() {
                let _ = setup.client.unstoppable(ANSWER_TIMEOUT).remove(&self.name.text);
            }
            started.map(Some)
        })
    }

    fn equip(
        &self,
        mut spec: ContainerSpec,
        delivery: Delivery,
        view: &View,
    ) -> Result<ContainerSpec> {
        spec.command = places::role("container-agent", &[]);
        let label = match delivery {
            Delivery::Mounted(layer) => {
                let home =
                    self.home.as_ref().ok_or_else(|| Error::new("there is no state directory"))?;
                home.install(layer, &self.stamp(layer)?)?;
                spec.mounts.extend(home.mounts(view)?);
                home.path().display().to_string()
            }
            Delivery::Uploaded(_) => UPLOADED.into(),
            Delivery::Absent => {
                spec.command = plain::shell(IDLE_LOOP);
                String::new()
            }
        };
        spec.labels.push((labels::LAYER, label));
        Ok(spec)
    }

    fn start_new(
        &self,
        setup: &Setup,
        spec: &ContainerSpec,
        delivery: Delivery,
    ) -> Result<Connection, StartError> {
        let name = &self.name.text;
        if let Delivery::Uploaded(layer) = delivery {
            setup.upload(name, layer, &self.stamp(layer)?)?;
        }
        setup.client.start(name).map_err(|failure| setup.refusal(failure, spec))?;
        let connection = match delivery {
            Delivery::Mounted(_) => self.connect(setup, self.home.as_ref(), true)?,
            Delivery::Uploaded(_) => self.connect(setup, None, true)?,
            Delivery::Absent => Connection::plain(setup, name)?,
        };
        if !connection.is_understood() {
            return Err(StartError::Layer(Error::new(
                "the provisioned binary is another version of ivk",
            )));
        }
        setup.check_workspace(&connection)?;
        Ok(connection)
    }

    fn reuse(&self, setup: &Setup, found: &Container) -> Result<Connection> {
        if let Some(change) = self.declaration.change_from(|name| found.label(name)) {
            let problem = format!("has a different runtime configuration: {change}");
            let hint = format!("declare it as it was made, or {}", self.how_to_remove(setup));
            return Err(self.error(&problem).hint(hint));
        }
        self.check_image(setup, found)?;
        // The engine would make a missing directory as root when it starts the container.
        for volume in
            setup.context.runtime.container.volumes.iter().filter(|it| mounts::is_path(it))
        {
            mounts::host_path(volume, &setup.context.invowkfile)?;
        }
        let label = found.label(labels::LAYER).unwrap_or_default();
        // A label is no reason to write to a directory that is not of our making.
        let home =
            Home::at(label.as_ref()).or_else(|| self.home.clone()).filter(|_| label != UPLOADED);
        let enter = |layer: Option<&Layer>| match layer {
            Some(layer) => self.resume(setup, found, layer, home.as_ref()),
            None => {
                Ok(self.start(setup, found).and_then(|()| Connection::plain(setup, found.id()))?)
            }
        };
        let connection = if label.is_empty() { enter(None)? } else { setup.provisioned(enter)? };
        if setup.copies {
            return Ok(connection);
        }
        let workspace = Workspace::of(&connection, setup)?;
        let problem =
            match workspace.replaced_volume(&connection, setup.context, Some(setup.stop))? {
                Some(volume) => {
                    format!("still has what `{}` was before it was replaced", volume.source)
                }
                None if workspace == Workspace::Other => {
                    "has another directory than the project's as its workspace".into()
                }
                None => return Ok(connection),
            };
        let hint = format!("{}, or {}", self.advice(setup, "restart"), self.how_to_remove(setup));
        Err(self.error(&problem).hint(hint))
    }

    /// A name that the engine no longer knows has not been given to another image.
    fn check_image(&self, setup: &Setup, found: &Container) -> Result<()> {
        let current = match &self.source {
            Source::Named(name) => image::inspect(&setup.client, name)?.map(|it| it.id().into()),
            Source::Built { .. } | Source::Bundled(_) => setup.ensure_image()?.1,
        };
        let problem = if current.is_some_and(|id| id != found.image_id()) {
            format!("runs an image that {} no longer names", self.source.name())
        } else if let Some(platform) = image::platform(setup.context)
            && let Some(own) = image::inspect(&setup.client, found.image_id())?
            && !own.is_for(&platform)
        {
            format!("runs an image for {}, not {platform}", own.architecture())
        } else {
            return Ok(());
        };
        Err(self.error(&problem).hint(self.how_to_remove(setup)))
    }

    /// Meets a helper of this very layer, putting the layer in place first if it has changed.
    fn resume(
        &self,
        setup: &Setup,
        found: &Container,
        layer: &Layer,
        home: Option<&Home>,
    ) -> Result<Connection, StartError> {
        let stamp = self.stamp(layer)?;
        if let Some(home) = home {
            home.install(layer, &stamp).map_err(StartError::Layer)?;
            // The links by which its mounts are spelled may have gone with the directory.
            View::new(&setup.client, Some(home.path()))
                .workspace(setup.context.invowkfile.workspace())?;
        } else if !found.is_running() {
            // Its creator may have been killed before the upload.
            setup.upload(found.id(), layer, &stamp)?;
        }
        self.start(setup, found)?;
        let mut connection = self.connect(setup, home, !found.is_running())?;
        if !connection.is_current(&stamp) {
            if home.is_none() {
                setup.upload(found.id(), layer, &stamp)?;
            }
            // That job was started before the change, and the next is not.
            connection = self.connect(setup, home, !found.is_running())?;
        }
        match connection.is_understood() {
            true => Ok(connection),
            false => Err(StartError::Layer(self.error("holds another version of ivk"))),
        }
    }

    fn start(&self, setup: &Setup, found: &Container) -> Result<()> {
        if found.is_running() {
            return Ok(());
        }
        let started = setup.client.start(found.id());
        started.map_err(|failure| failure.while_trying(format_args!("start `{}`", self.name.text)))
    }

    /// A job from the agent if its socket works, else one that the engine starts.
    fn connect(
        &self,
        setup: &Setup,
        home: Option<&Home>,
        has_just_started: bool,
    ) -> Result<Connection, StartError> {
        if let Some(home) = home
            && let Some(connection) = self.connect_to_agent(setup, home, has_just_started)
        {
            return Ok(connection);
        }
        Connection::by_exec(setup, &self.name.text)
            .map_err(|error| StartError::Layer(error.hint(self.advice(setup, "restart"))))
    }

    fn stamp(&self, layer: &Layer) -> Result<String> {
        layer.stamp(&self.declaration.hash).context(|| "cannot read the files to provision")
    }

    fn error(&self, problem: &str) -> Error {
        Error::new(format!("persistent container `{}` {problem}", self.name.text))
    }

    fn how_to_remove(&self, setup: &Setup) -> String {
        let engine = setup.client.kind();
        format!("{} when `{engine} cp` has saved what you need of it", self.advice(setup, "rm -f"))
    }

    fn advice(&self, setup: &Setup, verb: &str) -> String {
        format!("run `{} {verb} {}`", setup.client.kind(), self.name.text)
    }
}
