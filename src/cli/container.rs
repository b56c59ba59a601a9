//! `ivk container`: the persistent containers and the images that ivk has made.

use super::arguments::Arguments;
use super::table::{Action, Flag, Subcommand, Takes};
use super::{load_config, output};
use crate::error::Result;
use crate::project::bundle::Writer;
use crate::project::{Config, Project};
use crate::runtime::{Cancel, ContainerRuntime, Inventory, container};
use serde_json::{Value, json};
use unicode_width::UnicodeWidthStr;

pub const SUBCOMMAND: Subcommand = Subcommand::new(
    "container",
    "List or remove persistent containers and built images",
    Action::Group(&[
        Subcommand::new("list", "List them, for every project", Action::Run(list))
            .alias("ls")
            .flags(&[Flag::switch("ivk-json", "Print them as JSON")]),
        Subcommand::new("remove", "Remove these, with all that is in them", Action::Run(remove))
            .alias("rm")
            .operands(Takes::Text("NAME...")),
        Subcommand::new(
            "prune",
            "Remove outdated images, and containers whose project is gone",
            Action::Run(prune),
        )
        .flags(&[Flag::switch("all", "Also stopped containers, and every image not in use")]),
    ]),
);

fn list(arguments: &Arguments) -> Result<u8> {
    let runtime = ContainerRuntime::new(&load_config(arguments)?);
    let inventory = Inventory::take(&runtime)?;
    let text = match arguments.is_on("ivk-json") {
        true => format!("{:#}\n", as_json(&inventory)),
        false => as_tables(&inventory),
    };
    output::print(text).map(|()| 0)
}

fn as_json(inventory: &Inventory) -> Value {
    let containers = inventory.containers.iter().map(|it| {
        json!({
            "name": it.name,
            "state": it.state,
            "image": it.image,
            "command": it.command,
            "project": it.project,
        })
    });
    let images = inventory.images.iter().map(|it| {
        json!({
            "name": it.names[0],
            "size": it.size,
            "containerfile": it.containerfile,
            "outdated": it.is_outdated,
        })
    });
    json!({"containers": Value::from_iter(containers), "images": Value::from_iter(images)})
}

fn as_tables(inventory: &Inventory) -> String {
    let containers = inventory.containers.iter();
    let containers = containers
        .map(|it| [&it.name, &it.state, &it.image, &it.command, &it.project].map(String::clone));
    let images = inventory.images.iter().map(|it| {
        let state = if it.is_outdated { "outdated" } else { "current" };
        let size = format!("{} MB", it.size.div_ceil(1_000_000));
        [it.names[0].clone(), state.into(), size, it.containerfile.clone().unwrap_or_default()]
    });
    let tables = [
        table(["CONTAINER", "STATE", "IMAGE", "COMMAND", "PROJECT"], containers.collect()),
        table(["IMAGE", "STATE", "SIZE", "CONTAINERFILE"], images.collect()),
    ];
    match tables.into_iter().flatten().collect::<Vec<_>>().join("\n") {
        text if text.is_empty() => "No persistent containers or built images\n".into(),
        text => text,
    }
}

fn table<const N: usize>(heading: [&str; N], mut rows: Vec<[String; N]>) -> Option<String> {
    rows.first()?;
    rows.insert(0, heading.map(String::from));
    let width = |column: usize| rows.iter().map(|row| row[column].width()).max().unwrap_or(0);
    let widths: [usize; N] = std::array::from_fn(width);
    let line = |row: &[String; N]| {
        let pad = |(cell, width): (&String, usize)| {
            cell.replace(char::is_control, "?") + &" ".repeat(width + 2 - cell.width())
        };
        row.iter().zip(widths).map(pad).collect::<String>().trim_end().to_owned() + "\n"
    };
    Some(rows.iter().map(line).collect())
}

fn remove(arguments: &Arguments) -> Result<u8> {
    let runtime = ContainerRuntime::new(&load_config(arguments)?);
    let names: Vec<_> = arguments.operands.iter().map(|it| it.to_string_lossy().into()).collect();
    Inventory::take(&runtime)?.remove(&names, &mut say_removed).map(|()| 0)
}

fn prune(arguments: &Arguments) -> Result<u8> {
    let runtime = ContainerRuntime::new(&load_config(arguments)?);
    let mut has_removed = false;
    Inventory::take(&runtime)?.prune(arguments.is_on("all"), &mut |name| {
        has_removed = true;
        say_removed(name)
    })?;
    output::print(if has_removed { "" } else { "Nothing to remove\n" }).map(|()| 0)
}

fn say_removed(name: &str) -> Result<()> {
    output::print(format!("Removed {name}\n"))
}

/// This runtime's part of `ivk bundle`.
pub fn add_to_bundle(
    with_images: bool,
    config: &Config,
    project: &Project,
    writer: &mut Writer<'_>,
    cancel: &Cancel,
) -> Result<()> {
    if with_images {
        return ContainerRuntime::new(config).save_images(project, writer, cancel);
    }
    if container::has_commands_in(project) {
        output::warn("without --images, container commands run only where their image already is");
    }
    Ok(())
}
