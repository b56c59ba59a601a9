//! A Kubernetes cluster's API, within one namespace. No `kubectl` is needed.

mod api;
mod credentials;
mod kubeconfig;
mod server;
mod stream;
mod watch;
mod websocket;

pub use api::{Api, CONTAINER, Resource};
pub use stream::PodStream;
pub use watch::{Change, Watch};

use crate::error::Result;
use credentials::Credentials;
use server::Server;

/// Where a cluster is, and who we are to it.
pub struct Cluster {
    /// The kubeconfig's context. A pod's own cluster has none.
    context: Option<String>,
    pub namespace: String,
    server: Server,
    credentials: Credentials,
}

impl Cluster {
    /// That of a context in the user's kubeconfig, or with no kubeconfig the one that we run in.
    /// It makes no request.
    pub fn find(context: Option<&str>, namespace: Option<&str>) -> Result<Self> {
        let mut cluster = kubeconfig::cluster(context)?;
        if let Some(namespace) = namespace {
            cluster.namespace = namespace.into();
        }
        Ok(cluster)
    }

    /// The same for as long as the same pods are meant.
    pub fn key(&self) -> String {
        format!("{} {}", self.server.url, self.namespace)
    }
}

impl std::fmt::Display for Cluster {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let context = self.context.as_deref().map(|name| format!("context {name}, "));
        write!(out, "Kubernetes ({}namespace {})", context.unwrap_or_default(), self.namespace)
    }
}

/// A string of a JSON document, unless it is absent or empty.
pub fn text(value: &serde_json::Value) -> Option<&str> {
    value.as_str().filter(|text| !text.is_empty())
}

/// The members of a list, which the API leaves out when it is empty.
pub fn items(value: &serde_json::Value) -> &[serde_json::Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}
