//! A container command's rows in the dry run.

use super::persistent::Name;
use crate::error::{Context, Result};
use crate::project::cache::rounded_size;
use crate::runtime::{Description, ExecutionContext, Fact};
use std::path::Path;

pub fn describe(
    context: &ExecutionContext,
    elsewhere: Option<String>,
    state: Option<&Path>,
) -> Result<Description> {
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
        ("cpu", "Cpu", container.cpu.map(|thousandths| (thousandths as f64 / 1000.0).to_string())),
        ("memory", "Memory", container.memory.map(rounded_size)),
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
    if let Some(engine) = elsewhere {
        let (count, size) =
            super::copy::measure(context, state).context(|| "cannot copy the workspace")?;
        let files = if count == 1 { "file" } else { "files" };
        rows.push(Fact::new("engine", "Engine", &engine));
        rows.push(Fact::new(
            "workspace",
            "Workspace",
            format!("{count} {files}, {}, copied to {engine}", rounded_size(size)),
        ));
    }
    Ok(Description { settings: rows, ..Description::default() })
}
