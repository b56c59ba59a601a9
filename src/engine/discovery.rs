//! Finds the engine that the user has named, or else a live one in the usual places.

use super::client::Endpoint;
use super::credentials::{docker_config, docker_directory, read_json};
use super::{Address, EngineChoice, EngineKind};
use crate::error::{Error, Result};
use crate::sys;
use crate::sys::handle::HandleRef;
use crate::sys::resources;
use std::env;
use std::path::PathBuf;
use std::sync::OnceLock;
use std::time::Duration;

/// How long a ping may take. An engine that was named has no other to stand in for it.
const NAMED_TIMEOUT: Duration = Duration::from_secs(10);
const SEARCH_TIMEOUT: Duration = Duration::from_secs(3);

/// In the home directory: Docker Desktop's on macOS and on Linux, colima's, OrbStack's and Rancher's.
const DESKTOP_SOCKETS: [&str; 6] = [
    ".docker/run/docker.sock",
    ".docker/desktop/docker.sock",
    ".colima/default/docker.sock",
    ".config/colima/default/docker.sock",
    ".orbstack/run/docker.sock",
    ".rd/docker.sock",
];

const HOW_TO_START: &str = "start Docker with `sudo systemctl start docker`, or Podman's socket \
    with `systemctl --user enable --now podman.socket`, or name an engine in DOCKER_HOST";

/// Over `ssh` the answer may wait for a passphrase.
const LOGIN_TIMEOUT: Duration = Duration::from_secs(120);

#[derive(Debug)]
pub struct Search {
    pub choice: Option<EngineChoice>,
    /// Kept, since an address holds its login.
    candidates: OnceLock<Vec<Candidate>>,
}

#[derive(Debug)]
struct Candidate {
    address: Address,
    /// The setting by which the user named it.
    setting: Option<String>,
}

impl Search {
    pub fn new(choice: Option<EngineChoice>) -> Self {
        Self { choice, candidates: OnceLock::new() }
    }

    pub fn find(&self, stop: Option<HandleRef>) -> Result<Endpoint> {
        let preferred = self.preferred();
        let mut tried = String::new();
        let mut fallback = None;
        for Candidate { address, setting } in self.candidates()? {
            let timeout = match (address, setting) {
                (Address::Ssh(_), _) => LOGIN_TIMEOUT,
                (_, Some(_)) => NAMED_TIMEOUT,
                (_, None) => SEARCH_TIMEOUT,
            };
            match (Endpoint::ping(address, stop, timeout), setting) {
                (Ok(live), _) if preferred.is_none_or(|kind| kind == live.kind) => return Ok(live),
                (Ok(live), _) if matches!(self.choice, Some(EngineChoice::Only(_))) => {
                    tried += &format!("\n  {address}: it is {}", live.kind);
                }
                (Ok(live), _) => fallback = fallback.or(Some(live)),
                (Err(error), Some(setting)) => {
                    let why = sys::describe(&error);
                    let hint =
                        "start that engine, or name another: a named one is the only one tried";
                    return Err(unavailable(preferred, &format!(" {address} ({setting}): {why}"))
                        .hint(hint));
                }
                (Err(error), None) => tried += &format!("\n  {address}: {}", sys::describe(&error)),
            }
        }
        fallback.ok_or_else(|| unavailable(preferred, &tried).hint(HOW_TO_START))
    }

    pub fn first_listening(&self) -> Option<String> {
        let mut addresses = self.candidates().ok()?.iter().map(|candidate| &candidate.address);
        let first = addresses.find(|address| address.is_listening())?;
        Some(format!("{:?} {first}", self.preferred()))
    }

    /// The address that the user has named, if any.
    pub fn named(&self) -> Option<&Address> {
        let first = self.candidates().ok()?.first()?;
        first.setting.as_ref().map(|_| &first.address)
    }

    fn preferred(&self) -> Option<EngineKind> {
        match self.choice {
            Some(EngineChoice::Prefer(kind) | EngineChoice::Only(kind)) => Some(kind),
            _ => None,
        }
    }

    fn candidates(&self) -> Result<&[Candidate]> {
        if let Some(known) = self.candidates.get() {
            return Ok(known);
        }
        let listed = self.list_candidates()?;
        Ok(self.candidates.get_or_init(|| listed))
    }

    fn list_candidates(&self) -> Result<Vec<Candidate>> {
        match &self.choice {
            Some(EngineChoice::At(address)) => {
                return Ok(vec![named("the address", address, None)?]);
            }
            Some(EngineChoice::Kubernetes) => {
                return Err(Error::new("Kubernetes is neither Docker nor Podman"));
            }
            _ => {}
        }
        let docker = || match variable("DOCKER_HOST") {
            Some(host) => named("DOCKER_HOST", &host, None).map(Some),
            None => docker_context(),
        };
        let podman = || {
            variable("CONTAINER_HOST").map(|host| named("CONTAINER_HOST", &host, None)).transpose()
        };
        let chosen = match self.preferred() {
            Some(EngineKind::Podman) => podman().transpose().or_else(|| docker().transpose()),
            _ => docker().transpose().or_else(|| podman().transpose()),
        };
        let usual = |path| Candidate { address: Address::Local(path), setting: None };
        Ok(match chosen {
            Some(candidate) => vec![candidate?],
            None => usual_sockets().into_iter().map(usual).collect(),
        })
    }
}

fn unavailable(preferred: Option<EngineKind>, tried: &str) -> Error {
    let engine = preferred.map(|kind| format!(" '{kind}'")).unwrap_or_default();
    Error::new(format!("container engine{engine} is not available; tried:{tried}"))
}

fn variable(name: &str) -> Option<String> {
    env::var(name).ok().filter(|value| !value.is_empty())
}

/// An address that we cannot speak to is an error: the user does not mean some other engine.
fn named(setting: &str, text: &str, certificates: Option<PathBuf>) -> Result<Candidate> {
    let wants_tls = || ["DOCKER_TLS_VERIFY", "DOCKER_TLS"].iter().any(|it| variable(it).is_some());
    let usual = || variable("DOCKER_CERT_PATH").map(PathBuf::from).or_else(docker_directory);
    let certificates = certificates.or_else(|| wants_tls().then(|| usual().unwrap_or_default()));
    let address = Address::parse(text, certificates.as_deref()).map_err(|why| {
        Error::new(format!("cannot use the container engine at {text} ({setting}): {why}"))
    })?;
    Ok(Candidate { address, setting: Some(setting.into()) })
}

fn docker_context() -> Result<Option<Candidate>> {
    let Some(directory) = docker_directory() else { return Ok(None) };
    let current = || docker_config()["currentContext"].as_str().map(String::from);
    let name = variable("DOCKER_CONTEXT").or_else(current);
    let Some(name) = name.filter(|name| !matches!(name.as_str(), "" | "default")) else {
        return Ok(None);
    };
    let contexts = directory.join("contexts");
    let id = super::sha256_hex(&[name.as_bytes()]);
    let meta = read_json(&contexts.join("meta").join(&id).join("meta.json"))?.unwrap_or_default();
    let Some(host) = meta["Endpoints"]["docker"]["Host"].as_str() else {
        let message = format!("the Docker context `{name}` is not in {}", contexts.display());
        return Err(Error::new(message).hint("set DOCKER_CONTEXT=default to do without it"));
    };
    let certificates = Some(contexts.join("tls").join(&id).join("docker")).filter(|it| it.exists());
    named(&format!("Docker context `{name}`"), host, certificates).map(Some)
}

/// The sockets of desktop programs are tried only where they exist, to keep a failure short.
fn usual_sockets() -> Vec<PathBuf> {
    if cfg!(windows) {
        let pipes = ["docker_engine", "dockerDesktopLinuxEngine", "podman-machine-default"];
        return pipes.map(|name| format!("//./pipe/{name}").into()).into();
    }
    let own = variable("XDG_RUNTIME_DIR")
        .unwrap_or_else(|| format!("/run/user/{}", resources::effective_user()));
    let own = PathBuf::from(own);
    let mut sockets = vec![PathBuf::from("/var/run/docker.sock")];
    if cfg!(target_os = "linux") {
        sockets.extend(["docker.sock", "podman/podman.sock"].map(|name| own.join(name)));
        sockets.push("/run/podman/podman.sock".into());
    }
    // A run on the first socket, the usual case, looks no further.
    let home = sys::dirs::home().filter(|_| !sockets[0].exists() || !cfg!(target_os = "linux"));
    let desktops = home.iter().flat_map(|home| DESKTOP_SOCKETS.map(|name| home.join(name)));
    sockets.extend(desktops.filter(|path| path.exists()));
    sockets
}
