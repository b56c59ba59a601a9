//! Builds an image from a containerfile.
//!
//! Docker's REST API offers only its classic builder without a gRPC side channel, so a file that
//! needs BuildKit goes to the `docker` program.

use super::client::Client;
use super::containerfile::Containerfile;
use super::context::BuildContext;
use super::credentials::{self, Logins};
use super::{EngineKind, program, pull, sha256_hex};
use crate::error::{Context, Error, Result};
use crate::http::percent_encode;
use crate::sys::os_str::OsStrExt;
use crate::sys::process::{Exit, find_host_program};
use serde_json::{Map, json};
use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io::{self, Write};
use std::path::PathBuf;

#[derive(Default)]
pub struct Recipe {
    /// The build's context.
    pub directory: PathBuf,
    /// The containerfile, relative to the context.
    pub file: PathBuf,
    pub text: Vec<u8>,
    pub platform: Option<String>,
    pub build_args: BTreeMap<String, String>,
    /// The stage to stop at.
    pub target: Option<String>,
}

impl Recipe {
    /// The containerfile, its ignore files and what it copies, from the context's root.
    pub fn input_globs(&self) -> Vec<String> {
        let file = self.file.display();
        let own = [format!("./{file}"), format!("./{file}.dockerignore")];
        let ignore_files = [".dockerignore", ".containerignore"].map(String::from);
        let copied = self.parse().sources.into_iter().map(|glob| format!(".{glob}"));
        own.into_iter().chain(ignore_files).chain(copied).collect()
    }

    fn parse(&self) -> Containerfile {
        Containerfile::parse(&String::from_utf8_lossy(&self.text), &self.build_args)
    }

    fn action(&self) -> String {
        format!("build {}", self.file.display())
    }
}

/// Digests of all that an image is built from. They hold no path of the host.
#[derive(PartialEq)]
pub struct BuildInputs {
    /// The recipe, and the files that it copies.
    pub files: String,
    /// The images that it names, as far as the engine has them.
    pub images: String,
}

impl Client<'_> {
    pub fn build_inputs(&self, recipe: &Recipe) -> Result<BuildInputs> {
        let Containerfile { images, mut sources, .. } = recipe.parse();
        let mut ids = String::new();
        for name in &images {
            let image = match self.image(name) {
                // The build will say what is wrong with the name.
                Err(failure) if failure.status.is_some() => None,
                image => image.map_err(|failure| failure.while_trying(recipe.action()))?,
            };
            for trigger in image.iter().flat_map(|image| image.triggers()) {
                sources.extend(Containerfile::parse(trigger, &BTreeMap::new()).sources);
            }
            ids += image.as_ref().map_or("absent", |image| image.id());
        }
        let copied = BuildContext::open(recipe, self.kind())
            .and_then(|context| context.digest(&sources, &|| self.is_stopped()))
            .context(|| format!("cannot {}", recipe.action()))?;
        let settings = json!([recipe.platform, recipe.build_args, recipe.target]).to_string();
        Ok(BuildInputs {
            files: sha256_hex(&[&recipe.text, settings.as_bytes(), copied.as_bytes()]),
            images: sha256_hex(&[ids.as_bytes()]),
        })
    }

    /// The builder's output goes to `log`.
    pub fn build(
        &self,
        recipe: &Recipe,
        tags: &[&str],
        use_cache: bool,
        log: &mut dyn Write,
    ) -> Result<()> {
        let file = recipe.parse();
        if let Some(reason) = self.reason_for_buildkit(&file) {
            return self.build_with_program(recipe, tags, use_cache, &reason, log);
        }
        let mut arguments = self.proxy_variables();
        arguments.extend(recipe.build_args.clone());
        // Podman 4.3 keys its cache by such an instruction's text, and so would keep an old value.
        let keeps_layers = !(self.kind() == EngineKind::Podman && file.expands_build_args);
        let mut query = format!(
            "dockerfile={}&nocache={}&buildargs={}&rm=1&forcerm=1&layers={}",
            percent_encode(recipe.file.as_os_str().as_bytes()),
            u8::from(!use_cache || !keeps_layers),
            percent_encode(json!(arguments).to_string()),
            u8::from(keeps_layers),
        );
        for (name, value) in options(recipe, tags, "t") {
            query += &format!("&{name}={}", percent_encode(value));
        }
        let mut head = self.request("POST", &format!("/build?{query}"));
        if let Some(logins) = self.logins_for(&file.images, log) {
            head = head.header("X-Registry-Config", logins);
        }
        let context = BuildContext::open(recipe, self.kind())
            .context(|| format!("cannot {}", recipe.action()))?;
        let sent = self.without_timeout().send_archive(head, |out| context.write(out));
        let built = sent.and_then(|reply| pull::follow(reply, log));
        built.map_err(|failure| failure.while_trying(recipe.action()))
    }

    fn logins_for(&self, images: &[String], log: &mut dyn Write) -> Option<String> {
        let logins = Logins::read(self.kind(), log);
        let mut registries = BTreeMap::<_, Vec<_>>::new();
        for (registry, path) in images.iter().map(|image| credentials::locate(image)) {
            registries.entry(registry).or_default().push(path);
        }
        let found = registries.into_iter().filter_map(|(registry, paths)| {
            let login = logins.find(registry, &paths, self.stop, log)?;
            Some((credentials::server(registry).into(), login))
        });
        let found: Map<_, _> = found.collect();
        (!found.is_empty()).then(|| credentials::encode(&found.into()))
    }

    /// `DOCKER_BUILDKIT` decides if it is set, as it does for the `docker` program.
    fn reason_for_buildkit(&self, file: &Containerfile) -> Option<String> {
        if self.kind() != EngineKind::Docker {
            return None;
        }
        let setting = std::env::var("DOCKER_BUILDKIT").unwrap_or_default();
        let has_buildx = || {
            let arguments = ["buildx", "version"].map(OsString::from);
            matches!(self.run_docker(&arguments, &mut io::sink()), Some(Ok(Exit::Code(0))))
        };
        match (setting.to_lowercase().as_str(), &file.buildkit_feature) {
            ("0" | "f" | "false", _) => None,
            (_, Some(feature)) => Some(feature.clone()),
            ("1" | "t" | "true", _) => Some(format!("DOCKER_BUILDKIT={setting}")),
            _ => (file.names_syntax && has_buildx()).then(|| "# syntax".into()),
        }
    }

    fn build_with_program(
        &self,
        recipe: &Recipe,
        tags: &[&str],
        use_cache: bool,
        reason: &str,
        log: &mut dyn Write,
    ) -> Result<()> {
        let mut words = vec!["build".into(), format!("--no-cache={}", !use_cache)];
        words.extend(options(recipe, tags, "tag").map(|(name, value)| format!("--{name}={value}")));
        let build_args = recipe.build_args.iter();
        words.extend(build_args.map(|(name, value)| format!("--build-arg={name}={value}")));
        let mut arguments: Vec<_> = words.into_iter().map(OsString::from).collect();
        let file = recipe.directory.join(&recipe.file);
        arguments.extend(["--file".into(), file.into(), recipe.directory.clone().into()]);
        let needs = format!("{} needs BuildKit for `{reason}`", recipe.file.display());
        let hint = "install the docker program with its buildx plugin, or use Podman";
        let missing = || Error::new(format!("{needs}, and there is no docker program")).hint(hint);
        let ran = self.run_docker(&arguments, log).ok_or_else(missing)?;
        match ran.context(|| "cannot run docker")? {
            Exit::Code(0) => Ok(()),
            _ => Err(Error::new(format!("{needs}, and `docker build` failed"))),
        }
    }

    /// `None` if there is no such program.
    fn run_docker(&self, arguments: &[OsString], log: &mut dyn Write) -> Option<io::Result<Exit>> {
        let path = find_host_program("docker")?;
        let mut variables = self.address().variables().to_vec();
        variables.push(("DOCKER_BUILDKIT", "1".into()));
        // Any other builder than the engine's own would keep the image to itself.
        variables.push(("BUILDX_BUILDER", "".into()));
        let call = program::Call { path, arguments, variables: &variables, input: "" };
        Some(call.run(&mut io::sink(), log, self.stop))
    }
}

/// Those that the API and the program name alike, but for the tag.
fn options<'a>(
    recipe: &'a Recipe,
    tags: &'a [&str],
    tag_option: &'a str,
) -> impl Iterator<Item = (&'a str, &'a str)> {
    let settings = [("platform", &recipe.platform), ("target", &recipe.target)];
    let settings = settings.into_iter().filter_map(|(name, value)| Some((name, value.as_deref()?)));
    tags.iter().map(move |&tag| (tag_option, tag)).chain(settings)
}
