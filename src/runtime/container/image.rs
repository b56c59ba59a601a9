//! The image that a command runs in: one that is named, or one built from a containerfile.

use super::setup::Setup;
use super::{Docker, bundled};
use crate::engine::{BuildInputs, Client, Image, Recipe, sha256_hex};
use crate::error::{Context, Error, Result};
use crate::project::{bundle, paths};
use crate::runtime::ExecutionContext;
use crate::sys::lock;
use crate::sys::os_str::OsStrExt;
use crate::sys::temp::{Durability, replace_file};
use serde_json::{Value, json};
use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

const WINDOWS_IMAGES: [&str; 3] =
    ["mcr.microsoft.com/windows/", "microsoft/windowsservercore", "microsoft/nanoserver"];

const REPOSITORY_PREFIX: &str = "invowk-";

pub enum Source {
    Named(String),
    Bundled(&'static bundle::Image),
    /// Each build is tagged with the digest of its inputs, and the last one also `latest`.
    Built {
        repository: String,
        recipe: Recipe,
    },
}

impl Source {
    pub fn of(context: &ExecutionContext) -> Result<Self> {
        if let Some(image) = bundled::image_for(context) {
            return Ok(Self::Bundled(image));
        }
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
        let config = &context.runtime.container;
        let mut parts =
            [&context.invowkfile.path, &file].map(|it| it.as_os_str().as_bytes()).to_vec();
        parts.push(&text);
        let options = json!([config.platform, config.build_args, config.target]).to_string();
        if config.platform.is_some() || !config.build_args.is_empty() || config.target.is_some() {
            parts.push(options.as_bytes());
        }
        let repository = format!("{REPOSITORY_PREFIX}{}", &sha256_hex(&parts)[..12]);
        let recipe = Recipe {
            directory,
            file,
            text,
            platform: platform(context),
            build_args: config.build_args.clone(),
            target: config.target.clone(),
        };
        Ok(Self::Built { repository, recipe })
    }

    /// The name in messages and labels.
    pub fn name(&self) -> String {
        match self {
            Self::Named(image) => image.clone(),
            Self::Bundled(image) => image.name.clone(),
            Self::Built { repository, .. } => format!("{repository}:latest"),
        }
    }

    /// The image that a run would get now, if that needs no pull or build.
    pub fn current(&self, client: &Client) -> Result<Option<Image>> {
        match self {
            Self::Named(image) => inspect(client, image),
            Self::Bundled(image) => bundled::find(client, image),
            Self::Built { repository, recipe } => {
                inspect(client, &tag(repository, &client.build_inputs(recipe)?))
            }
        }
    }
}

/// Such as `linux/arm64`, if one is asked for.
pub fn platform(context: &ExecutionContext) -> Option<String> {
    let default = || std::env::var("DOCKER_DEFAULT_PLATFORM").ok().filter(|it| !it.is_empty());
    context.runtime.container.platform.clone().or_else(default)
}

/// The name as we gave it, if it is that of one of our builds. Podman puts a registry before it.
pub fn built_name(name: &str) -> Option<&str> {
    let name = ["docker.io/library/", "localhost/"]
        .iter()
        .find_map(|it| name.strip_prefix(it))
        .unwrap_or(name);
    let (hash, _) = name.strip_prefix(REPOSITORY_PREFIX)?.split_once(':')?;
    (hash.len() == 12 && hash.bytes().all(|it| it.is_ascii_hexdigit())).then_some(name)
}

/// What a repository was built from. It is kept on the host, since a label would change the id of
/// an image that is otherwise the same.
pub struct Origin {
    pub containerfile: String,
    digest: String,
}

impl Origin {
    pub fn read(docker: &Docker, repository: &str) -> Option<Self> {
        let text = std::fs::read(Self::path(docker, repository)?).ok()?;
        let fields: Value = serde_json::from_slice(&text).ok()?;
        Some(Self { containerfile: fields[0].as_str()?.into(), digest: fields[1].as_str()?.into() })
    }

    /// Whether the containerfile has been edited or removed since.
    pub fn has_changed(&self) -> bool {
        match std::fs::read(&self.containerfile) {
            Ok(text) => sha256_hex(&[&text]) != self.digest,
            Err(error) => error.kind() == io::ErrorKind::NotFound,
        }
    }

    pub fn forget(docker: &Docker, repository: &str) {
        Self::path(docker, repository).map(std::fs::remove_file);
    }

    /// Without it, `prune` only leaves the image alone.
    fn write(docker: &Docker, repository: &str, recipe: &Recipe) -> Option<()> {
        let path = Self::path(docker, repository)?;
        let containerfile = recipe.directory.join(&recipe.file);
        let text = json!([containerfile.to_str()?, sha256_hex(&[&recipe.text])]).to_string();
        std::fs::create_dir_all(path.parent()?).ok()?;
        replace_file(&path, text.as_bytes(), Durability::Cache).ok()
    }

    fn path(docker: &Docker, repository: &str) -> Option<PathBuf> {
        Some(docker.state_directory()?.join("images").join(repository))
    }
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
        setup: &Setup,
        log: &mut dyn Write,
    ) -> Result<(String, Option<String>)> {
        if let Source::Bundled(image) = source {
            if force {
                return Err(Error::new("--ivk-force-rebuild does not go with a bundle's image"));
            }
            let id = bundled::load(&setup.client, image, log)?;
            return Ok((id.clone(), Some(id)));
        }
        let Source::Built { repository, recipe } = source else { return Ok((source.name(), None)) };
        let client = &setup.client;
        let turn = self.turn(repository);
        let mut was_rebuilt = lock(&turn);
        let use_cache = !force || *was_rebuilt;
        let before = client.build_inputs(recipe)?;
        let name = tag(repository, &before);
        if use_cache && let Some(image) = inspect(client, &name)? {
            return Ok((name, Some(image.id().into())));
        }
        bundled::refuse_to("build", &format!("of {}", recipe.file.display()))?;
        client.build(recipe, &[&source.name(), &name], use_cache, log)?;
        Origin::write(setup.docker, repository, recipe);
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
