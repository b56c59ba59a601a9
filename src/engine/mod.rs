//! Docker and Podman behind one client, over their REST socket, and in `kubernetes` a cluster. No
//! engine program is needed.
//!
//! An `Engine` says where to look and costs nothing to make. The first call that needs the engine
//! finds it and settles the API version; every request then has a connection of its own.

mod address;
mod build;
mod client;
mod containerfile;
mod containers;
mod context;
mod credentials;
mod discovery;
mod ignore;
mod images;
pub(crate) mod kubernetes;
mod listings;
mod networks;
mod program;
mod proxies;
mod pull;
mod reference;
mod registry;
mod socket;
mod ssh;
mod stream;
mod tls;
mod trust;

pub(crate) use {
    address::Address,
    build::{BuildInputs, Recipe},
    client::{Client, Failure},
    containers::{Container, ContainerSpec, Exec, Mount, PortBinding},
    context::tar_header,
    images::{Image, ImageQuery},
    listings::Listed,
    networks::Attachment,
    registry::fetch_image,
    stream::{Attached, Stream},
};

pub use crate::choices::{EngineChoice, EngineKind};
use crate::error::Result;
use crate::sys::handle::HandleRef;
use client::Endpoint;
use std::sync::OnceLock;

/// A container engine, which is contacted when it is first needed.
#[derive(Debug)]
pub struct Engine {
    search: discovery::Search,
    listening: OnceLock<String>,
    found: OnceLock<Endpoint>,
}

impl Engine {
    /// The engine that `DOCKER_HOST`, the Docker context or `CONTAINER_HOST` names. If none does,
    /// the first live one of the preferred kind on the usual sockets, else the first live one.
    pub fn discover(preferred: Option<EngineKind>) -> Self {
        Self::chosen(preferred.map(EngineChoice::Prefer))
    }

    /// The engine at this `unix://`, `npipe://`, `tcp://` or `ssh://` address, and no other.
    pub fn at(address: impl Into<String>) -> Self {
        Self::chosen(Some(EngineChoice::At(address.into())))
    }

    /// The engine that the user has chosen; with no choice, as [`Self::discover`] finds it.
    pub fn chosen(choice: Option<EngineChoice>) -> Self {
        Self {
            search: discovery::Search::new(choice),
            listening: OnceLock::new(),
            found: OnceLock::new(),
        }
    }

    /// Which engine answers. Fails, saying what was tried, if none does.
    pub fn kind(&self) -> Result<EngineKind> {
        Ok(self.client(None)?.kind())
    }

    pub(crate) fn is_kubernetes(&self) -> bool {
        self.search.choice == Some(EngineChoice::Kubernetes)
    }

    /// A client whose calls give up once `stop` is readable.
    pub(crate) fn client<'a>(&self, stop: Option<HandleRef<'a>>) -> Result<Client<'a>> {
        let endpoint = match self.found.get() {
            Some(endpoint) => endpoint,
            None => {
                let endpoint = self.search.find(stop)?;
                self.found.get_or_init(|| endpoint)
            }
        };
        Ok(Client::new(endpoint.clone(), stop))
    }

    /// The address that the user has named, if any. It costs no connection.
    pub(crate) fn named_address(&self) -> Option<&Address> {
        self.search.named()
    }

    /// The preference, and the first address that takes a connection. It is the same for as long
    /// as the same engine would be found, and costs no request.
    pub(crate) fn first_listening(&self) -> Option<&str> {
        if self.listening.get().is_none() {
            let _ = self.listening.set(self.search.first_listening()?);
        }
        self.listening.get().map(String::as_str)
    }
}

/// SHA-256 of the parts, with a NUL between each and the next.
pub(crate) fn sha256_hex(parts: &[&[u8]]) -> String {
    let digest = ring::digest::digest(&ring::digest::SHA256, &parts.join(&0));
    crate::hex::hex(digest.as_ref())
}
