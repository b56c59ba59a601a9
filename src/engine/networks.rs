//! The engine's calls on networks.

use super::client::{Client, Failure};
use crate::http::percent_encode;
use serde_json::{Value, json};

/// A container's place on a network.
#[derive(Debug, Clone)]
pub struct Attachment {
    pub network: String,
    /// The name by which the others there find it.
    pub alias: Option<String>,
}

impl Attachment {
    pub(super) fn endpoint(&self) -> Value {
        json!({"Aliases": self.alias.as_slice()})
    }
}

impl Client<'_> {
    pub fn create_network(&self, name: &str, label: &str) -> Result<(), Failure> {
        let body = json!({"Name": name, "Driver": "bridge", "Labels": {label: "true"}});
        self.send(self.request("POST", "/networks/create"), Some(&body)).map(drop)
    }

    pub fn join_network(&self, container: &str, attachment: &Attachment) -> Result<(), Failure> {
        let body = json!({"Container": container, "EndpointConfig": attachment.endpoint()});
        self.send(self.request("POST", &of(&attachment.network, "/connect")), Some(&body)).map(drop)
    }

    pub fn leave_network(&self, container: &str, network: &str) -> Result<(), Failure> {
        let body = json!({"Container": container, "Force": true});
        self.send(self.request("POST", &of(network, "/disconnect")), Some(&body)).map(drop)
    }

    pub fn has_network(&self, network: &str) -> Result<bool, Failure> {
        super::client::optional(self.call("GET", &of(network, ""))).map(|reply| reply.is_some())
    }

    /// Refused while a container is on it.
    pub fn remove_network(&self, network: &str) -> Result<(), Failure> {
        self.call("DELETE", &of(network, "")).map(drop)
    }
}

fn of(network: &str, rest: &str) -> String {
    format!("/networks/{}{rest}", percent_encode(network))
}
