//! Finds the engine that the user has named, or else a live one in the usual places.

use super::client::Endpoint;
use super::credentials::{docker_config, docker_directory, read_json};
use super::{Address, EngineKind};
use crate::error::{Error, Result};
use crate::sys;
use crate::sys::handle::HandleRef;
use crate::sys::resources;
use std::env;
use std::path::PathBuf;
use std::time::Duration;

/// How long a ping may take. An engine that was named has no other to stand in for it.
const NAMED_TIMEOUT: Duration = Duration::from_secs(10);
const SEARCH_TIMEOUT: Duration = Duration::from_secs(3);

const HOW_TO_START: &str = "start Docker with `sudo systemctl start docker`, or Podman's socket \
    with `systemctl --user enable --now podman.socket`, or name an engine in DOCKER_HOST";

#[derive(Debug)]
pub enum Choice {
    Search(Option<EngineKind>),
    Only(String),
}

struct Candidate {
    address: Address,
    /// The setting by which the user named it.
    setting: Option<String>,
}

impl Choice {
    pub fn find(&self, stop: Option<HandleRef>) -> Result<Endpoint> {
        let preferred = self.preferred();
        let mut tried = String::new();
        let mut fallback = None;
        for Candidate { address, setting } in self.candidates()? {
            let timeout = if setting.is_some() { NAMED_TIMEOUT } else { SEARCH_TIMEOUT };
            match (Endpoint::ping(&address, stop, timeout), setting) {
                (Ok(live), _) if preferred.is_none_or(|kind| kind == live.kind) => return Ok(live),
                (Ok(live), _) => fallback = fallback.or(Some(live)),
                (Err(error), Some(setting)) => {
                    let why = sys::describe(&error);
                    return Err(unavailable(preferred, &format!(" {address} ({setting}): {why}"))
                        .hint(
                            "start that engine, or name another: a named one is the only one tried",
                        ));
                }
                (Err(error), None) => tried += &format!("\n  {address}: {}", sys::describe(&error)),
            }
        }
        fallback.ok_or_else(|| unavailable(preferred, &tried).hint(HOW_TO_START))
    }

    pub fn first_listening(&self) -> Option<String> {
        let mut addresses = self.candidates().ok()?.into_iter().map(|candidate| candidate.address);
        let first = addresses.find(Address::is_listening)?;
        Some(format!("{:?} {first}", self.preferred()))
    }

    fn preferred(&self) -> Option<EngineKind> {
        match self {
            Self::Search(preferred) => *preferred,
            Self::Only(_) => None,
        }
    }

    fn candidates(&self) -> Result<Vec<Candidate>> {
        if let Self::Only(address) = self {
            return Ok(vec![named("the address", address, false)?]);
        }
        let docker = || match variable("DOCKER_HOST") {
            Some(host) => named("DOCKER_HOST", &host, false).map(Some),
            None => docker_context(),
        };
        let podman = || {
            variable("CONTAINER_HOST").map(|host| named("CONTAINER_HOST", &host, false)).transpose()
        };
        let chosen = match self.preferred() {
            Some(EngineKind::Podman) => podman().transpose().or_else(|| docker().transpose()),
            _ => docker().transpose().or_else(|| podman().transpose()),
        };
        let usual = |path| Candidate { address: Address::Unix(path), setting: None };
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
fn named(setting: &str, text: &str, has_certificates: bool) -> Result<Candidate> {
    let refusal = |why: &str| {
        Error::new(format!("cannot use the container engine at {text} ({setting}): {why}"))
            .hint("use the engine's unix socket on the machine that holds the project")
    };
    let address = Address::parse(text).map_err(|why| refusal(&why))?;
    let demand = ["DOCKER_TLS_VERIFY", "DOCKER_TLS"].into_iter().find(|it| variable(it).is_some());
    match (&address, demand.or(has_certificates.then_some("the context"))) {
        (Address::Tcp(_), Some(demand)) => {
            Err(refusal(&format!("{demand} asks for TLS, which is not supported")))
        }
        _ => Ok(Candidate { address, setting: Some(setting.into()) }),
    }
}

fn docker_context() -> Result<Option<Candidate>> {
    let Some(directory) = docker_directory() else { return Ok(None) };
    let current = || docker_config()["currentContext"].as_str().map(String::from);
    let name = variable("DOCKER_CONTEXT").or_else(current);
    let Some(name) = name.filter(|name| !matches!(name.as_str(), "" | "default")) else {
        return Ok(None);
    };
    let (contexts, id) = (directory.join("contexts"), super::sha256_hex(&[name.as_bytes()]));
    let meta = read_json(&contexts.join("meta").join(&id).join("meta.json"))?.unwrap_or_default();
    let Some(host) = meta["Endpoints"]["docker"]["Host"].as_str() else {
        let message = format!("the Docker context `{name}` is not in {}", contexts.display());
        return Err(Error::new(message).hint("set DOCKER_CONTEXT=default to do without it"));
    };
    let has_certificates = contexts.join("tls").join(&id).join("docker").exists();
    named(&format!("Docker context `{name}`"), host, has_certificates).map(Some)
}

fn usual_sockets() -> Vec<PathBuf> {
    let own = variable("XDG_RUNTIME_DIR")
        .unwrap_or_else(|| format!("/run/user/{}", resources::effective_user()));
    let own = PathBuf::from(own);
    vec![
        "/var/run/docker.sock".into(),
        own.join("docker.sock"),
        own.join("podman/podman.sock"),
        "/run/podman/podman.sock".into(),
    ]
}
