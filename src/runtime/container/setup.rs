//! The steps that fresh and persistent containers share on the way to a started container.

use super::agent_binary::Architecture;
use super::connection::Connection;
use super::layer::Layer;
use super::mounts::{self, View};
use super::progress::Upload;
use super::session::Files;
use super::workspace::Workspace;
use super::{Docker, bundled, image, labels};
use crate::agent::ownership::Owner;
use crate::engine::{Address, Attachment, Client, ContainerSpec, EngineKind, Failure, Mount};
use crate::error::{Error, Result};
use crate::runtime::{ExecutionContext, IoContext};
use crate::sys::handle::HandleRef;
use std::io::{self, Write};
use std::sync::Arc;
use std::sync::atomic::Ordering;

/// The `user` that stands for whoever runs ivk.
pub const CALLER: &str = "caller";

/// How the layer gets into a container.
#[derive(Clone, Copy)]
pub enum Delivery<'a> {
    Mounted(&'a Layer<'a>),
    /// For an engine that sees the workspace but not our other files.
    Uploaded(&'a Layer<'a>),
    Absent,
}

/// Why a container could not be made ready. No script has run.
pub enum StartError {
    /// Our binary could not be put in place, or does not run.
    Layer(Error),
    /// The engine would not create or start it, which may be for the layer's mounts.
    Refused(Error),
    Fatal(Error),
}

impl From<Error> for StartError {
    fn from(error: Error) -> Self {
        Self::Fatal(error)
    }
}

impl From<StartError> for Error {
    fn from(error: StartError) -> Self {
        let (StartError::Layer(error) | StartError::Refused(error) | StartError::Fatal(error)) =
            error;
        error
    }
}

pub struct Setup<'a> {
    pub docker: &'a Docker,
    pub context: &'a ExecutionContext,
    pub client: Client<'a>,
    pub stop: HandleRef<'a>,
    /// Whether the workspace is copied, and not mounted.
    pub copies: bool,
}

impl<'a> Setup<'a> {
    pub fn new(
        docker: &'a Docker,
        context: &'a ExecutionContext,
        stop: HandleRef<'a>,
    ) -> Result<Self> {
        let client = docker.engine.client(Some(stop)).map_err(super::docker::explain_nesting)?;
        let copies = client.address().is_remote() || docker.is_blind.load(Ordering::Relaxed);
        Ok(Self { docker, context, client, stop, copies })
    }

    /// Tries each delivery in turn, and at last none if the configuration allows that.
    pub fn deliver<T>(
        &self,
        mut attempt: impl FnMut(Delivery) -> Result<T, StartError>,
    ) -> Result<T> {
        self.provisioned(|layer| match layer {
            // A directory of Windows' can hold neither the layer's link nor the agent's socket.
            Some(layer) if self.copies || cfg!(windows) => attempt(Delivery::Uploaded(layer)),
            Some(layer) => match attempt(Delivery::Mounted(layer)) {
                Err(StartError::Layer(_) | StartError::Refused(_)) => {
                    attempt(Delivery::Uploaded(layer))
                }
                other => other,
            },
            None => attempt(Delivery::Absent),
        })
    }

    /// Tries with the layer, and then without it if the configuration allows that.
    pub fn provisioned<T>(
        &self,
        mut attempt: impl FnMut(Option<&Layer>) -> Result<T, StartError>,
    ) -> Result<T> {
        let provisioner = &self.docker.provisioner;
        let outcome = provisioner.layer(self.architecture()?).transpose().map(|layer| {
            let layer = layer.and_then(|layer| layer.check().map(|()| layer));
            attempt(Some(&layer.map_err(StartError::Layer)?))
        });
        match outcome {
            None if self.copies => {
                let hint = "a copy needs ivk in the container, so switch `auto_provision` on";
                return Err(self.cannot_see().hint(hint));
            }
            None => {}
            Some(Err(StartError::Layer(_))) if self.client.is_stopped() => {
                return Err(Error::new("interrupted"));
            }
            Some(Err(StartError::Layer(why))) if provisioner.is_strict() || self.copies => {
                return Err(Error::new(format!("Container provisioning failed: {why}")));
            }
            Some(Err(StartError::Layer(why))) => self.context.warn(format_args!(
                "Container provisioning failed, so the image runs without ivk inside: {why}"
            )),
            Some(outcome) => return Ok(outcome?),
        }
        Ok(attempt(None)?)
    }

    /// The key is that of a persistent container.
    pub fn files(&self, key: Option<String>) -> Files {
        if self.copies {
            Files::Copied { key }
        } else {
            Files::Bound(Arc::clone(&self.docker.engine))
        }
    }

    /// That what a new container has mounted is the project.
    pub fn check_workspace(&self, connection: &Connection) -> Result<()> {
        let is_blind = !self.copies && Workspace::of(connection, self)? == Workspace::Other;
        if is_blind { Err(self.blind_engine()) } else { Ok(()) }
    }

    /// An engine on our own kernel need not be asked.
    fn architecture(&self) -> Result<Architecture> {
        if cfg!(target_os = "linux") && matches!(self.client.address(), Address::Local(_)) {
            return Ok(Architecture::ours());
        }
        let named =
            self.client.architecture().map_err(|it| it.while_trying("ask about the engine"))?;
        Ok(Architecture::named(&named))
    }

    /// What the command declares, with its image built if it has to be.
    pub fn spec(&self, view: &View) -> Result<ContainerSpec> {
        let config = &self.context.runtime.container;
        let mut labels = vec![(labels::COMMAND, full_name(self.context))];
        let mut mounts = Vec::new();
        let mut ports = Vec::new();
        if self.copies {
            mounts::check_for_copy(self.context, self.client.address())?;
            labels.push((labels::COPIED, "true".into()));
        } else {
            let workspace = view.workspace(self.context.invowkfile.workspace());
            mounts.push(workspace.inspect_err(|_| self.note_blindness())?);
            ports = config.ports.iter().map(mounts::bindings).collect::<Result<_>>()?;
        }
        for volume in config.volumes.iter().filter(|it| mounts::is_path(it)) {
            let path = mounts::source_path(volume, &self.context.invowkfile);
            if path.extension().is_some() && !path.exists() {
                mounts::host_path(volume, &self.context.invowkfile)?;
                let source = &volume.source;
                self.context.warn(format_args!(
                    "the volume `{source}` is missing, and is made as a directory"
                ));
            }
        }
        let volumes =
            config.volumes.iter().map(|volume| view.volume(volume, &self.context.invowkfile));
        let (user, keeps_ids) = self.user()?;
        Ok(ContainerSpec {
            user,
            keeps_ids,
            network: config.network.clone().map(|network| Attachment { network, alias: None }),
            image: self.ensure_image()?.0,
            platform: image::platform(self.context),
            mounts,
            volumes: volumes.collect::<Result<_>>()?,
            ports: ports.concat(),
            labels,
            cpu: config.cpu,
            memory: config.memory,
            ..ContainerSpec::default()
        })
    }

    /// Under a rootless engine the caller is root inside, unless Podman is told to keep the ids.
    fn user(&self) -> Result<(Option<String>, bool)> {
        let declared = &self.context.runtime.container.user;
        if declared.as_deref() != Some(CALLER) {
            return Ok((declared.clone(), false));
        }
        let Owner { user, group } = Owner::caller();
        let ask =
            || self.client.is_rootless().map_err(|it| it.while_trying("ask about the engine"));
        let is_rootless = user != 0 && ask()?;
        Ok(match self.client.kind() {
            EngineKind::Docker if is_rootless => (Some("0:0".into()), false),
            _ => (Some(format!("{user}:{group}")), is_rootless),
        })
    }

    /// The image's name, and the id of one that is built.
    pub fn ensure_image(&self) -> Result<(String, Option<String>)> {
        let source = image::Source::of(self.context)?;
        let force = self.context.force_rebuild;
        self.docker.builds.ensure(&source, force, self, &mut self.log())
    }

    /// Calls `create`, and again after a pull if the engine lacks the image. The tag of a build is
    /// never pulled: anybody could publish an image of that name.
    pub fn pulling(
        &self,
        mut create: impl FnMut() -> Result<(), Failure>,
    ) -> Result<Result<(), Failure>> {
        let named = self.context.runtime.container.image.as_ref();
        let Some(name) = named.filter(|_| bundled::image_for(self.context).is_none()) else {
            return Ok(create());
        };
        let platform = image::platform(self.context);
        // Engines that are asked for a platform may run what they have all the same.
        let misfit = || -> Result<Option<String>> {
            let Some(platform) = &platform else { return Ok(None) };
            let found = image::inspect(&self.client, name)?.filter(|it| !it.is_for(platform));
            Ok(found
                .map(|it| format!("the image {name} is for {}, not {platform}", it.architecture())))
        };
        if misfit()?.is_none() {
            match create() {
                // A network can be missing too.
                Err(failure)
                    if failure.is_not_found()
                        && (platform.is_some()
                            || image::inspect(&self.client, name)?.is_none()) => {}
                outcome => return Ok(outcome),
            }
        }
        bundled::refuse_to("pull", name)?;
        self.client.pull(name, platform.as_deref(), &mut self.log())?;
        misfit()?.map_or_else(|| Ok(create()), |message| Err(Error::new(message)))
    }

    /// A failure to create or start a container.
    pub fn refusal(&self, failure: Failure, spec: &ContainerSpec) -> StartError {
        let is_refusal = failure.status.is_some();
        // Docker's words for a mount whose source it lacks. The workspace is the first.
        // An engine that knows no drives has others, and all name the path.
        let lacks = |it: &Mount| {
            let source = it.source.display().to_string();
            failure.message.ends_with(&format!("does not exist: {source}"))
                || cfg!(windows) && failure.message.contains(&source)
        };
        let error = match spec.mounts.first().is_some_and(lacks) {
            true => self.blind_engine(),
            false => failure.while_trying(format_args!("start a container of {}", spec.image)),
        };
        if is_refusal { StartError::Refused(error) } else { StartError::Fatal(error) }
    }

    /// An engine that needs the upload cannot be expected to see a worktree's repository.
    pub fn mount_repository(&self, spec: &mut ContainerSpec, delivery: Delivery, view: &View) {
        if !matches!(delivery, Delivery::Uploaded(_)) {
            spec.mounts.extend(view.repository(self.context.invowkfile.workspace()));
        }
    }

    pub fn upload(&self, container: &str, layer: &Layer, stamp: &str) -> Result<(), StartError> {
        let upload = || {
            self.client.upload(container, |out| {
                let out = &mut Upload::new(out, &self.context.io, layer.binary.metadata()?.len());
                match self.copies {
                    true => layer.write_archive_for_copy(stamp, out),
                    false => layer.write_archive(stamp, out),
                }
            })
        };
        // Podman now and then fails one with a broken pipe of its own.
        upload().or_else(|_| upload()).map_err(|failure| {
            StartError::Layer(failure.while_trying("upload ivk to the container"))
        })
    }

    /// From now on, this engine gets copies.
    pub fn blind_engine(&self) -> Error {
        self.note_blindness();
        self.cannot_see()
    }

    fn note_blindness(&self) {
        self.docker.is_blind.store(true, Ordering::Relaxed);
    }

    fn cannot_see(&self) -> Error {
        let address = self.client.address();
        let workspace = self.context.invowkfile.workspace().display();
        Error::new(format!(
            "the container engine at {address} cannot see the workspace {workspace}"
        ))
    }

    fn log(&self) -> Log<'a> {
        Log(&self.context.io)
    }
}

/// A module's command is known by its source and its name.
pub fn full_name(context: &ExecutionContext) -> String {
    match context.invowkfile.is_module {
        true => format!("{} {}", context.invowkfile.source, context.command.name),
        false => context.command.name.clone(),
    }
}

/// The engine's progress goes beside the script's stderr, so that stdout is the script's alone.
pub struct Log<'a>(pub &'a IoContext);

impl Write for Log<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.note(&String::from_utf8_lossy(bytes));
        Ok(bytes.len())
    }

    fn write_fmt(&mut self, text: std::fmt::Arguments) -> io::Result<()> {
        self.write_all(text.to_string().as_bytes())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
