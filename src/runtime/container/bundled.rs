//! The images of a bundle: saved when it is made, and loaded where an engine lacks them.

use super::ContainerRuntime;
use super::image::{self, Source};
use super::setup::Setup;
use crate::engine::{Client, Image};
use crate::error::{Error, Result};
use crate::project::bundle::{self, Bundle, Writer};
use crate::project::{Project, RuntimeType};
use crate::runtime::environment::expand_field;
use crate::runtime::{Cancel, ExecutionContext};
use crate::sys::handle::HandleRef;
use crate::sys::lock;
use crate::sys::supervise::Supervisor;
use flate2::bufread::GzDecoder;
use serde_json::json;
use std::io::{self, Write};
use std::sync::{Arc, Mutex};

/// What decides a command's image, in terms that hold on any machine.
fn key(context: &ExecutionContext) -> String {
    let config = &context.runtime.container;
    let key = match &config.image {
        Some(image) => json!([image, config.platform]),
        None => json!([
            context.invowkfile.source,
            config.containerfile,
            config.platform,
            config.build_args,
            config.target
        ]),
    };
    key.to_string()
}

/// The image that the running bundle holds for this command.
pub fn image_for(context: &ExecutionContext) -> Option<&'static bundle::Image> {
    bundle::current()?.image(&key(context))
}

/// Fails in a bundle, which takes no image from anywhere else.
pub fn refuse_to(action: &str, name: &str) -> Result<()> {
    match bundle::current() {
        None => Ok(()),
        Some(_) => Err(Error::new(format!("a bundle does not {action} the image {name}"))
            .hint("make the bundle with --images, which puts its images in")),
    }
}

/// Engines with different stores give one image different ids, so it also has this name.
fn tag(image: &bundle::Image) -> String {
    format!("localhost/ivk-bundle:{}", image.id)
}

pub fn find(client: &Client, wanted: &bundle::Image) -> Result<Option<Image>> {
    // Podman takes an id that it does not know for a faulty name.
    let by_id = || client.existing_image(&wanted.id).ok();
    Ok(image::inspect(client, &tag(wanted))?.or_else(by_id))
}

/// Gives the image's id on this engine.
pub fn load(client: &Client, image: &bundle::Image, log: &mut dyn Write) -> Result<String> {
    static TURN: Mutex<()> = Mutex::new(());
    let _turn = lock(&TURN);
    if let Some(found) = find(client, image)? {
        return Ok(found.id().into());
    }
    let unpacked = bundle::current().ok_or_else(|| Error::new("no bundle is running"))?;
    let bundle = Bundle::open(&unpacked.origin()?)?;
    bundle.check_image(image)?;
    let _ = writeln!(log, "Loading {} from the bundle", image.name);
    let load = || {
        // Podman's service does not take it compressed.
        let mut archive = GzDecoder::new(bundle.read(&image.part)?);
        let id = client.load(|body| io::copy(&mut archive, body).map(drop))?;
        client.tag(&id, &tag(image)).map(|()| id)
    };
    load().map_err(|failure| failure.while_trying(format_args!("load the image {}", image.name)))
}

/// One for each way in which a command may run in a container.
fn contexts(project: &Project) -> Vec<ExecutionContext> {
    let mut contexts = Vec::new();
    for file in project.sources() {
        for command in file.names().filter_map(|name| file.command(name)).map(Arc::new) {
            for implementation in &command.implementations {
                let entries = implementation.runtimes.iter();
                contexts.extend(entries.filter(|it| it.kind == RuntimeType::Container).map(|it| {
                    let command = Arc::clone(&command);
                    ExecutionContext::assemble(file, command, implementation.clone(), it.clone())
                }));
            }
        }
    }
    contexts
}

pub fn has_commands_in(project: &Project) -> bool {
    !contexts(project).is_empty()
}

impl ContainerRuntime {
    /// Pulls or builds what the engine lacks.
    pub(crate) fn save_images(
        &self,
        project: &Project,
        writer: &mut Writer<'_>,
        cancel: &Cancel,
    ) -> Result<()> {
        for context in contexts(project) {
            let name = context.invowkfile.qualified(&context.command.name);
            let mut supervisor = Supervisor::new(cancel, None);
            let saved =
                super::stoppable(&mut supervisor, |stop| self.save_image(context, writer, stop));
            let saved = saved.and_then(|ended| ended.map_err(|_| Error::new("interrupted")));
            saved.map_err(|error| {
                error.prefixed(format!("cannot bundle the image of `{name}`: "))
            })?;
        }
        Ok(())
    }

    fn save_image(
        &self,
        mut context: ExecutionContext,
        writer: &mut Writer<'_>,
        stop: HandleRef,
    ) -> Result<()> {
        if let Some(text) = context.runtime.container.image.clone() {
            context.layout = None;
            let name = expand_field(&context, &text)?;
            context.runtime.container.image = Some(name.to_string_lossy().into());
        }
        let docker = self.backend.as_docker();
        let docker = docker.ok_or_else(|| Error::new("that needs Docker or Podman"))?;
        let setup = Setup::new(docker, &context, stop)?;
        let (reference, _) = setup.ensure_image()?;
        let mut id = String::new();
        let found = setup.pulling(|| {
            id = setup.client.existing_image(&reference)?.id().into();
            Ok(())
        })?;
        found.map_err(|failure| failure.while_trying(format_args!("find {reference}")))?;
        let name = match Source::of(&context)? {
            Source::Built { recipe, .. } => {
                context.invowkfile.qualified(&recipe.file.to_string_lossy())
            }
            source => source.name(),
        };
        let save = || setup.client.save(&id).map_err(|failure| failure.while_trying("save it"));
        writer.add_image(name, key(&context), &id, save)
    }
}
