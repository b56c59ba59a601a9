//! Registry logins, as `docker login` and `podman login` leave them.
//!
//! Trouble with a login is only a warning, because a public image needs none.

use super::{EngineKind, program, reference};
use crate::error::{Context, Error, Result};
use crate::sys::dirs;
use crate::sys::handle::HandleRef;
use crate::sys::process::{Exit, find_host_program};
use base64::Engine as _;
use base64::engine::general_purpose::{STANDARD, URL_SAFE};
use serde_json::{Value, json};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

const DOCKER_HUB: &str = "docker.io";

pub fn docker_directory() -> Option<PathBuf> {
    let named = std::env::var_os("DOCKER_CONFIG").filter(|path| !path.is_empty());
    named.map(PathBuf::from).or_else(|| Some(dirs::home()?.join(".docker")))
}

/// Docker's `config.json`, or null. `Logins::read` is the one to complain of a broken one.
pub fn docker_config() -> Value {
    let read = |directory: PathBuf| read_json(&directory.join("config.json")).ok()?;
    docker_directory().and_then(read).unwrap_or_default()
}

/// `None` if the file is absent or blank.
pub fn read_json(path: &Path) -> Result<Option<Value>> {
    let bytes = match std::fs::read(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
        bytes => bytes.context(|| format!("cannot read {}", path.display()))?,
    };
    match bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes).trim_ascii_end() {
        [] => Ok(None),
        text => serde_json::from_slice(text)
            .map_err(|error| Error::new(format!("{}: {error}", path.display()))),
    }
}

/// The host that serves this image, and the image's path there.
pub fn locate(image: &str) -> (&str, String) {
    let name = reference::split_reference(image).0;
    let is_host = |first: &str| first.contains(['.', ':']) || first == "localhost";
    let (first, path) =
        name.split_once('/').filter(|it| is_host(it.0)).unwrap_or((DOCKER_HUB, name));
    let is_official = host(first) == DOCKER_HUB && !path.contains('/');
    (host(first), if is_official { format!("library/{path}") } else { path.into() })
}

/// Logins are filed under a host or a URL.
fn host(server: &str) -> &str {
    let server = server.split_once("://").map_or(server, |(_, rest)| rest);
    match server.split('/').next().unwrap_or_default() {
        "index.docker.io" | "registry-1.docker.io" => DOCKER_HUB,
        host => host,
    }
}

/// The part of a registry to which `podman login HOST/PATH` has confined a login, if any.
fn namespace(key: &str) -> &str {
    let path = key.split_once('/').unwrap_or_default().1.trim_end_matches('/');
    if key.contains("://") || ["v1", "v2"].contains(&path) { "" } else { path }
}

/// The name by which helpers and engines know a registry.
pub fn server(registry: &str) -> &str {
    if registry == DOCKER_HUB { "https://index.docker.io/v1/" } else { registry }
}

/// As the value of a header.
pub fn encode(login: &Value) -> String {
    URL_SAFE.encode(login.to_string())
}

/// The contents of each file of logins, in the order in which they count.
pub struct Logins(Vec<Value>);

impl Logins {
    /// The engine's own files come first, in its own order.
    pub fn read(kind: EngineKind, log: &mut dyn Write) -> Self {
        let user = crate::sys::resources::user();
        let of_session = match dirs::runtime() {
            Some(directory) => directory.join("containers/auth.json"),
            None => format!("/run/containers/{user}/auth.json").into(),
        };
        let named = std::env::var_os("REGISTRY_AUTH_FILE").filter(|path| !path.is_empty());
        let mut files = [
            named.map(PathBuf::from),
            Some(of_session).filter(|file| file.exists()),
            dirs::xdg_config().map(|directory| directory.join("containers/auth.json")),
            docker_directory().map(|directory| directory.join("config.json")),
        ];
        if kind == EngineKind::Docker {
            files.rotate_right(1);
        }
        let read = |file: PathBuf| read_json(&file).inspect_err(|error| warn(error, log)).ok()?;
        Self(files.into_iter().flatten().filter_map(read).collect())
    }

    /// The login for the first of these paths on the registry that has one.
    pub fn find(
        &self,
        registry: &str,
        paths: &[String],
        stop: Option<HandleRef>,
        log: &mut dyn Write,
    ) -> Option<Value> {
        let mut login = self.0.iter().find_map(|file| {
            let helper = entry(&file["credHelpers"], registry, "").unwrap_or(&file["credsStore"]);
            let helper = helper.as_str().filter(|name| !name.is_empty());
            let answer = helper.map(|helper| ask(helper, server(registry), stop));
            let kept = answer.and_then(|it| it.inspect_err(|error| warn(error, log)).ok()?);
            kept.or_else(|| {
                paths.iter().find_map(|path| written(entry(&file["auths"], registry, path)?))
            })
        })?;
        login["serveraddress"] = server(registry).into();
        Some(login)
    }
}

fn warn(error: &Error, log: &mut dyn Write) {
    let _ = writeln!(log, "warning: {error}; going on without its login");
}

/// The deepest namespace that holds the path wins, and then the registry's usual spelling.
fn entry<'a>(table: &'a Value, registry: &str, path: &str) -> Option<&'a Value> {
    let holds = |key: &str| host(key) == registry && Path::new(path).starts_with(namespace(key));
    let entries = table.as_object()?.iter().filter(|(key, _)| holds(key));
    Some(entries.max_by_key(|(key, _)| (namespace(key).len(), *key == server(registry)))?.1)
}

fn written(entry: &Value) -> Option<Value> {
    let field = |name: &str| entry[name].as_str().filter(|text| !text.is_empty());
    let decoded = field("auth").and_then(|it| String::from_utf8(STANDARD.decode(it).ok()?).ok());
    let pair = decoded.as_deref().and_then(|text| text.split_once(':'));
    let pair = pair.or_else(|| field("username").zip(field("password")));
    let pair = pair.map(|(user, password)| json!({"username": user, "password": password}));
    let tokens = ["identitytoken", "registrytoken"].map(|name| Some((name, field(name)?)));
    tokens.into_iter().flatten().fold(pair, |login, (name, token)| {
        let mut login = login.unwrap_or_default();
        login[name] = token.into();
        Some(login)
    })
}

fn ask(helper: &str, server: &str, stop: Option<HandleRef>) -> Result<Option<Value>> {
    let name = format!("docker-credential-{helper}");
    let missing = || Error::new(format!("the credential helper {name} is not installed"));
    let path = find_host_program(&name).ok_or_else(missing)?;
    let mut answer = Vec::new();
    let mut complaint = Vec::new();
    let call = program::Call { path, arguments: &["get".into()], variables: &[], input: server };
    let exit =
        call.run(&mut answer, &mut complaint, stop).context(|| format!("cannot run {name}"))?;
    if exit != Exit::Code(0) {
        let said = String::from_utf8_lossy(&[answer, complaint].concat()).trim().to_owned();
        let has_none = said.contains("credentials not found");
        return if has_none { Ok(None) } else { Err(Error::new(format!("{name} failed: {said}"))) };
    }
    let answer: Value = serde_json::from_slice(&answer)
        .map_err(|_| Error::new(format!("{name} did not answer with JSON")))?;
    let secret = answer["Secret"].as_str().filter(|secret| !secret.is_empty());
    Ok(secret.map(|secret| match answer["Username"].as_str().unwrap_or_default() {
        "<token>" => json!({"identitytoken": secret}),
        user => json!({"username": user, "password": secret}),
    }))
}
