//! Which persistent container a command means, and whether one that exists is as declared.

use super::full_name;
use crate::compact_sort::CompactSort;
use crate::engine::sha256_hex;
use crate::error::{Error, Result};
use crate::project::names;
use crate::runtime::ExecutionContext;
use crate::runtime::container::{image, labels, mounts};
use crate::sys::os_str::OsStrExt;
use serde_json::{Value, json};
use std::collections::BTreeSet;

const MAX_NAME: usize = 128;

#[derive(Clone, Copy)]
pub enum Origin {
    Flag,
    File,
    Derived,
}

impl Origin {
    pub fn label(self) -> &'static str {
        match self {
            Self::Flag => "cli",
            Self::File => "config",
            Self::Derived => "derived",
        }
    }
}

pub struct Name {
    pub text: String,
    pub origin: Origin,
}

impl Name {
    /// `None` for a command that runs in a fresh container.
    pub fn of(context: &ExecutionContext) -> Result<Option<Self>> {
        let declared = context.runtime.container.persistent.as_ref().map(|it| &it.name);
        let (text, origin) = match (&context.container_name, declared) {
            (Some(name), _) => (name.clone(), Origin::Flag),
            (None, Some(Some(name))) => (name.clone(), Origin::File),
            (None, Some(None)) => (derive(context), Origin::Derived),
            (None, None) => return Ok(None),
        };
        if !names::CONTAINER.fits(&text) {
            return Err(
                Error::new(format!("invalid container name `{text}`")).hint(names::CONTAINER.rule)
            );
        }
        Ok(Some(Self { text, origin }))
    }
}

fn derive(context: &ExecutionContext) -> String {
    let command = full_name(context);
    let hash = sha256_hex(&[command.as_bytes(), context.invowkfile.path.as_os_str().as_bytes()]);
    let lower = command.to_lowercase();
    let words = lower.split(|c: char| !c.is_ascii_alphanumeric() && !"._-".contains(c));
    let mut slug = words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join("-");
    slug.truncate(MAX_NAME - "invowk--".len() - 12);
    let slug = slug.trim_matches(['-', '.', '_']);
    format!("invowk-{}-{}", if slug.is_empty() { "cmd" } else { slug }, &hash[..12])
}

/// All that the user wrote which is fixed when a container is created. Our binary, the modules,
/// host SSH and `-i` are no part of it.
pub struct Declaration {
    detail: Value,
    pub hash: String,
}

impl Declaration {
    pub fn of(context: &ExecutionContext, source: &image::Source) -> Result<Self> {
        let config = &context.runtime.container;
        let mut volumes: Vec<_> = config.volumes.iter().map(mounts::as_written).collect();
        let mut ports = mounts::published(&config.ports)?;
        volumes.compact_sort();
        ports.compact_sort();
        let workspace = context.invowkfile.workspace().as_os_str().as_bytes().escape_ascii();
        let mut detail = json!({
            "image": source.name(),
            "workspace": workspace.to_string(),
            "volumes": volumes,
            "ports": ports,
        });
        for (name, value) in [("user", &config.user), ("network", &config.network)] {
            if let Some(value) = value {
                detail[name] = json!(value);
            }
        }
        for (name, value) in [("cpu", config.cpu), ("memory", config.memory)] {
            if let Some(value) = value {
                detail[name] = json!(value);
            }
        }
        Ok(Self { hash: sha256_hex(&[detail.to_string().as_bytes()]), detail })
    }

    pub fn labels(&self) -> [(&'static str, String); 2] {
        [(labels::SPEC, self.hash.clone()), (labels::DECLARED, self.detail.to_string())]
    }

    /// What differs from the declaration that a container with these labels was made for, if anything does.
    pub fn change_from<'a>(&self, label: impl Fn(&str) -> Option<&'a str>) -> Option<String> {
        if label(labels::SPEC) == Some(&self.hash) {
            return None;
        }
        let old = label(labels::DECLARED).and_then(|text| serde_json::from_str::<Value>(text).ok());
        let Some(mut old) = old.filter(Value::is_object) else {
            return Some("another program created it".into());
        };
        old["ports"] = with_addresses(&old["ports"]).into();
        let new = &self.detail;
        let keys: BTreeSet<_> = old.as_object()?.keys().chain(new.as_object()?.keys()).collect();
        let show =
            |value: &Value| if value.is_null() { "the default".into() } else { value.to_string() };
        let describe =
            |key| format!("{key} changed from {} to {}", show(&old[key]), show(&new[key]));
        let changes = keys.into_iter().filter(|&key| old[key] != new[key]).map(describe);
        Some(changes.collect::<Vec<_>>().join("; ")).filter(|changes| !changes.is_empty())
    }
}

/// Version 0.1.0 wrote no address for a port on every interface.
fn with_addresses(ports: &Value) -> Vec<String> {
    let ports = ports.as_array().into_iter().flatten().filter_map(Value::as_str);
    let complete = |port: &str| match port.matches(':').count() {
        0 => format!("0.0.0.0::{port}"),
        1 => format!("0.0.0.0:{port}"),
        _ => port.into(),
    };
    let mut ports: Vec<_> = ports.map(complete).collect();
    ports.compact_sort();
    ports
}
