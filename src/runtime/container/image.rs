//! The image that a command runs in: one that is named, or one built from a containerfile.

use crate::engine::{BuildInputs, Client, Image, Recipe, sha256_hex};
use crate::error::{Context, Error, Result};
use crate::project::paths;
use crate::runtime::ExecutionContext;
use crate::sys::lock;
use crate::sys::os_str::OsStrExt;
use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

const WINDOWS_IMAGES: [&str; 3] =
    ["mcr.microsoft.com/windows/", "microsoft/windowsservercore", "microsoft/nanoserver"];

pub enum Source {
    Named(String),
    /// Each build is tagged with the digest of its inputs, and the last one also `latest`.
    Built {
        repository: String,
        recipe: Recipe,
    },
}

impl Source {
    pub fn of(context: &ExecutionContext) -> Result<Self> {
        let config = &context.runtime.container;
        match (&config.image, &config.containerfile) {
            (Some(image), None) => {
                if WINDOWS_IMAGES.iter().any(|name| image.to_lowercase().contains(name)) {
                    return Err(Error::new(format!(
                        "windows container images are not supported: {image}"
                    )));
                }
                Ok(Self::Named(image.clone()))
            }
            (None, Some(file)) => Self::containerfile(context, paths::clean(file.as_ref())),
            _ => Err(Error::new(
                "a container runtime needs exactly one of `image` and `containerfile`",
            )),
        }
    }

    fn containerfile(context: &ExecutionContext, file: PathBuf) -> Result<Self> {
        let directory = context.invowkfile.directory.clone();
        let path = directory.join(&file);
        let text = match std::fs::read(&path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                return Err(Error::new(format!("containerfile not found at {}", path.display())));
            }
            text => text.context(|| format!("cannot read {}", path.display()))?,
        };
        let names = [&context.invowkfile.path, &file].map(|path| path.as_os_str().as_bytes());
        let repository = format!("invowk-{}", &sha256_hex(&[names[0], names[1], &text])[..12]);
        let recipe =
            Recipe { directory, file, text, platform: platform(context), ..Recipe::default() };
        Ok(Self::Built { repository, recipe })
    }

    /// The name in messages and labels.
    pub fn name(&self) -> String {
        match self {
            Self::Named(image) => image.clone(),
            Self::Built { repository, .. } => format!("{repository}:latest"),
        }
    }

    /// The image that a run would get now, if that needs no pull or build.
    pub fn current(&self, client: &Client) -> Result<Option<Image>> {
        match self {
            Self::Named(image) => inspect(client, image),
            Self::Built { repository, recipe } => {
                inspect(client, &tag(repository, &client.build_inputs(recipe)?))
            }
        }
    }
}

/// Such as `linux/arm64`, if one is asked for.
pub fn platform(_context: &ExecutionContext) -> Option<String> {
    std::env::var("DOCKER_DEFAULT_PLATFORM").ok().filter(|platform| !platform.is_empty())
}

pub fn inspect(client: &Client, image: &str) -> Result<Option<Image>> {
    let found = client.image(image);
    found.map_err(|failure| failure.while_trying(format_args!("look for the image {image}")))
}

fn tag(repository: &str, inputs: &BuildInputs) -> String {
    let digest = sha256_hex(&[inputs.files.as_bytes(), inputs.images.as_bytes()]);
    format!("{repository}:{}", &digest[..16])
}

/// For each repository, whether this runtime has built it without the cache. Commands that run at
/// once share one build, and a probe, its command and a `finally` share one forced rebuild.
#[derive(Default)]
pub struct Builds(Mutex<BTreeMap<String, Arc<Mutex<bool>>>>);

impl Builds {
    /// Whether a forced rebuild is still to come.
    pub fn is_forced(&self, source: &Source, force: bool) -> bool {
        matches!(source, Source::Built { repository, .. } if force && !*lock(&self.turn(repository)))
    }

    fn turn(&self, repository: &str) -> Arc<Mutex<bool>> {
        Arc::clone(lock(&self.0).entry(repository.into()).or_default())
    }

    /// Gives the image's name, and its id if known. It is built if it is absent or forced.
    pub fn ensure(
        &self,
        source: &Source,
        force: bool,
        client: &Client,
        log: &mut dyn Write,
    ) -> Result<(String, Option<String>)> {
        let Source::Built { repository, recipe } = source else { return Ok((source.name(), None)) };
        let turn = self.turn(repository);
        let mut was_rebuilt = lock(&turn);
        let use_cache = !force || *was_rebuilt;
        let before = client.build_inputs(recipe)?;
        let name = tag(repository, &before);
        if use_cache && let Some(image) = inspect(client, &name)? {
            return Ok((name, Some(image.id().into())));
        }
        client.build(recipe, &[&source.name(), &name], use_cache, log)?;
        *was_rebuilt |= !use_cache;
        let Some(built) = inspect(client, &name)? else { return Ok((name, None)) };
        let id = built.id().to_owned();
        let after = client.build_inputs(recipe)?;
        if after == before {
            return Ok((name, Some(id)));
        }
        // The build has pulled its base, or a file has changed under it. Then no digest is its own.
        let retag = || {
            if after.files == before.files {
                client.tag(&id, &tag(repository, &after))?;
            }
            client.untag(&name)
        };
        retag().map_err(|failure| failure.while_trying(format_args!("tag {repository}")))?;
        Ok((id.clone(), Some(id)))
    }
}
