//! The engine's lists of containers, images and networks.

use super::client::{Client, Failure};
use super::images::bare_id;
use crate::http::percent_encode;
use serde_json::{Value, json};
use std::time::{Duration, SystemTime};

/// One row of a list. What a kind of row lacks is empty.
pub struct Listed(Value);

impl Listed {
    pub fn id(&self) -> &str {
        bare_id(&self.0["Id"])
    }

    /// Of a container or a network.
    pub fn name(&self) -> &str {
        let name = self.0["Names"][0].as_str().or(self.0["Name"].as_str());
        name.unwrap_or_default().trim_start_matches('/')
    }

    pub fn label(&self, name: &str) -> Option<&str> {
        self.0["Labels"][name].as_str()
    }

    /// Of a container, such as `running` or `exited`.
    pub fn state(&self) -> &str {
        self.0["State"].as_str().unwrap_or_default()
    }

    /// Of a container.
    pub fn image_id(&self) -> &str {
        bare_id(&self.0["ImageID"])
    }

    /// Of an image.
    pub fn tags(&self) -> impl Iterator<Item = &str> {
        self.0["RepoTags"].as_array().into_iter().flatten().filter_map(Value::as_str)
    }

    /// Of an image, in bytes.
    pub fn size(&self) -> u64 {
        self.0["Size"].as_u64().unwrap_or_default()
    }

    /// A network gives a date, and the others a number of seconds.
    pub fn age(&self) -> Duration {
        let created = &self.0["Created"];
        let dated = || Some(created.as_str()?.parse::<jiff::Timestamp>().ok()?.as_second() as u64);
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        let created = created.as_u64().or_else(dated).map_or(now, Duration::from_secs);
        now.saturating_sub(created)
    }
}

impl Client<'_> {
    /// Stopped ones too.
    pub fn containers(&self) -> Result<Vec<Listed>, Failure> {
        self.list("/containers/json?all=1")
    }

    pub fn images(&self) -> Result<Vec<Listed>, Failure> {
        self.list("/images/json")
    }

    pub fn networks(&self, label: &str) -> Result<Vec<Listed>, Failure> {
        let filters = percent_encode(json!({"label": [label]}).to_string());
        self.list(&format!("/networks?filters={filters}"))
    }

    /// Whether root in a container is the user who runs the engine. Podman takes 200 ms to say.
    pub fn is_rootless(&self) -> Result<bool, Failure> {
        let info = self.call("GET", "/info")?.json()?;
        let mut options = info["SecurityOptions"].as_array().into_iter().flatten();
        Ok(info["Rootless"] == true || options.any(|option| option == "name=rootless"))
    }

    fn list(&self, path: &str) -> Result<Vec<Listed>, Failure> {
        let Value::Array(rows) = self.call("GET", path)?.json()? else { return Ok(Vec::new()) };
        Ok(rows.into_iter().map(Listed).collect())
    }
}
