//! A container command's rows in the dry run.

use super::persistent::Name;
use crate::error::Result;
use crate::runtime::{Description, ExecutionContext, Fact};

pub fn describe(context: &ExecutionContext) -> Result<Description> {
    let container = &context.runtime.container;
    let mut rows = Vec::new();
    rows.extend(container.image.iter().map(|image| Fact::new("image", "Image", image)));
    let file = |file| Fact::new("containerfile", "Containerfile", file);
    rows.extend(container.containerfile.iter().map(file));
    let options = [
        ("target", "Target", container.target.clone()),
        ("imageplatform", "ImagePlatform", super::image::platform(context)),
        ("user", "User", container.user.clone()),
        ("network", "Network", container.network.clone()),
    ];
    for (key, heading, value) in options {
        rows.extend(value.map(|value| Fact::new(key, heading, value)));
    }
    if !container.volumes.is_empty() {
        let volumes = container.volumes.iter().map(super::mounts::as_written);
        rows.push(Fact::new("volumes", "Volumes", volumes.collect::<Vec<_>>().join(" ")));
    }
    if !container.ports.is_empty() {
        rows.push(Fact::new(
            "ports",
            "Ports",
            super::mounts::published(&container.ports)?.join(" "),
        ));
    }
    if !container.build_args.is_empty() {
        let pairs = container.build_args.iter().map(|(name, value)| format!("{name}={value}"));
        rows.push(Fact::new("buildargs", "BuildArgs", pairs.collect::<Vec<_>>().join(" ")));
    }
    let name = Name::of(context)?;
    let lifetime = if name.is_some() { "persistent" } else { "ephemeral" };
    rows.push(Fact::new("container", "Container", lifetime));
    if let Some(name) = name {
        let creates = container.persistent.as_ref().is_some_and(|it| it.create_if_missing);
        rows.push(Fact::new("containername", "ContainerName", &name.text));
        rows.push(Fact::new("containernamesource", "ContainerNameSource", name.origin.label()));
        rows.push(Fact::new("createifmissing", "CreateIfMissing", creates));
    }
    Ok(Description { settings: rows, ..Description::default() })
}
