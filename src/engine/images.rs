//! The engine's calls on the images that it has.

use super::client::{Client, Failure, Pending, optional};
use super::pull::follow;
use super::reference::split_reference;
use crate::http::percent_encode;
use serde_json::Value;
use std::io::{self, Read, Write};

/// What the engine says of an image.
pub struct Image(Value);

impl From<Value> for Image {
    fn from(inspected: Value) -> Self {
        Self(inspected)
    }
}

impl Image {
    pub fn id(&self) -> &str {
        bare_id(&self.0["Id"])
    }

    /// The `ONBUILD` instructions, which run in a build that starts from it.
    pub fn triggers(&self) -> impl Iterator<Item = &str> {
        self.config_list("OnBuild")
    }

    pub fn config_list(&self, name: &str) -> impl Iterator<Item = &str> + use<'_> {
        self.0["Config"][name].as_array().into_iter().flatten().filter_map(Value::as_str)
    }

    pub fn config_text(&self, name: &str) -> Option<&str> {
        self.0["Config"][name].as_str().filter(|text| !text.is_empty())
    }

    pub fn architecture(&self) -> &str {
        self.0["Architecture"].as_str().unwrap_or_default()
    }

    /// Whether it has the architecture of a platform such as `linux/arm64/v8`.
    pub fn is_for(&self, platform: &str) -> bool {
        let platform = platform.to_lowercase();
        let wanted = match platform.split('/').find(|&part| part != "linux") {
            Some("x86_64" | "x86-64") => "amd64",
            Some("aarch64") => "arm64",
            Some("i386") => "386",
            Some("armhf" | "armel") => "arm",
            Some(name) => name,
            None => return true,
        };
        self.architecture() == wanted
    }
}

/// The engines differ in where they put `sha256:` before an id.
pub(super) fn bare_id(id: &Value) -> &str {
    id.as_str().unwrap_or_default().trim_start_matches("sha256:")
}

/// A question about an image, which the engine answers while the caller does something else.
pub struct ImageQuery(Pending);

impl ImageQuery {
    /// It names no version of the API, and so needs no ping first.
    pub fn send(address: &str, image: &str) -> Result<Self, Failure> {
        Pending::get(address, of(image, "/json")).map(Self)
    }

    pub fn answer(self) -> Result<Option<Image>, Failure> {
        optional(self.0.reply().and_then(|reply| reply.json()).map(Image))
    }
}

impl Client<'_> {
    pub fn image(&self, name: &str) -> Result<Option<Image>, Failure> {
        optional(self.existing_image(name))
    }

    pub fn existing_image(&self, name: &str) -> Result<Image, Failure> {
        self.call("GET", &of(name, "/json"))?.json().map(Image)
    }

    /// The image as a tar archive. Asked for by its id, it carries none of its names.
    pub fn save(&self, id: &str) -> Result<impl Read, Failure> {
        Ok(self.without_timeout().call("GET", &of(id, "/get"))?.body()?)
    }

    /// Loads the one nameless image of the archive that `fill` writes, and gives its id.
    pub fn load(
        &self,
        fill: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> Result<String, Failure> {
        let head = self.request("POST", "/images/load?quiet=1");
        let mut said = Vec::new();
        follow(self.without_timeout().send_archive(head, fill)?, &mut said)?;
        let said = String::from_utf8_lossy(&said);
        match said.trim().rsplit_once("sha256:") {
            Some((_, id)) => Ok(id.into()),
            None => Err(Failure { status: None, message: format!("the engine says {said:?}") }),
        }
    }

    pub fn tag(&self, image: &str, new_name: &str) -> Result<(), Failure> {
        let (repository, tag) = split_reference(new_name);
        let query = format!("/tag?repo={}&tag={}", percent_encode(repository), percent_encode(tag));
        self.call("POST", &of(image, &query)).map(drop)
    }

    /// Removes this name, and with its last name the image, unless a container uses that.
    pub fn untag(&self, name: &str) -> Result<(), Failure> {
        self.call("DELETE", &of(name, "")).map(drop)
    }
}

fn of(image: &str, rest: &str) -> String {
    format!("/images/{}{rest}", percent_encode(image))
}
