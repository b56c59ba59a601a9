//! `ivk bundle`: writes a project as one executable, or lists one.

use super::arguments::Arguments;
use super::table::{Action, Flag, Subcommand, Takes};
use super::{absolute, load_config, output};
use crate::error::{Context, Error, Result};
use crate::project::Project;
use crate::project::bundle::{Bundle, Content, Contents, Writer};
use crate::runtime::Cancel;
use crate::sys;
use std::path::Path;

pub const SUBCOMMAND: Subcommand =
    Subcommand::new("bundle", "Write the project and ivk as one executable", Action::Run(run))
        .flags(&[
            Flag::new("output", Takes::File("FILE"), "Write the bundle there").short('o'),
            Flag::switch("images", "Put in the images of its container commands"),
            Flag::new("binary", Takes::File("FILE"), "Put in this ivk, such as another machine's"),
            Flag::new("list", Takes::File("FILE"), "Check this bundle, and show what it holds"),
        ]);

fn run(arguments: &Arguments) -> Result<u8> {
    if cfg!(windows) {
        return Err(Error::new("`ivk bundle` is not available on Windows"));
    }
    let shapes_a_bundle = arguments.is_on("images") || arguments.value("binary").is_some();
    match (arguments.value("output"), arguments.value("list")) {
        (Some(output), None) => {
            let cancel = Cancel::by_process_signals();
            let written = write(arguments, &absolute(output)?, &cancel);
            if let (Err(_), Some(signal)) = (&written, cancel.stopped_by()) {
                sys::signal::die_if_interrupted(signal.status());
                return Ok(signal.status());
            }
            written.map(|()| 0)
        }
        (None, Some(bundle)) if !shapes_a_bundle => list(bundle.as_ref()).map(|()| 0),
        (_, Some(_)) => Err(Error::new("--list goes with no other flag")),
        (None, None) => Err(Error::new("no file is named").hint("usage: ivk bundle -o FILE")),
    }
}

fn write(arguments: &Arguments, path: &Path, cancel: &Cancel) -> Result<()> {
    let config = load_config(arguments)?;
    let project = Project::discover(&absolute(".")?, &config)?;
    super::warn_if_hiding(&project, SUBCOMMAND.name);
    check_replaceable(path)?;
    let binary = match arguments.value("binary") {
        Some(binary) => absolute(binary)?,
        None => sys::own_binary().context(|| "cannot find ivk's own file")?,
    };
    let contents = Contents::of(&project, path)?;
    let mut writer = Writer::new(path, &binary, &contents, cancel)?;
    if crate::runtime::is_dynamically_linked(&binary) {
        output::warn(format!(
            "{} is not static, so the bundle needs this machine's libraries",
            binary.display()
        ));
    }
    let with_images = arguments.is_on("images");
    super::container::add_to_bundle(with_images, &config, &project, &mut writer, cancel)?;
    writer.finish()?;
    let mut text = String::new();
    for (path, reason) in &contents.left_out {
        text += &format!("Left out {}: {reason}\n", shown(path, &project));
    }
    for module in &contents.outside {
        text += &format!("Added the module {}\n", module.display());
    }
    output::print(format!("{text}Wrote {}\n", path.display()))
}

fn shown(path: &Path, project: &Project) -> String {
    let inside = project.root().and_then(|root| path.strip_prefix(root).ok());
    inside.unwrap_or(path).display().to_string().replace(char::is_control, "?")
}

/// A slip of the hand must not cost a source file, or ivk itself.
fn check_replaceable(path: &Path) -> Result<()> {
    let is_free = match path.symlink_metadata() {
        Ok(found) => found.is_file() && (found.len() == 0 || Bundle::is_one(path)),
        Err(_) => true,
    };
    if is_free {
        return Ok(());
    }
    Err(Error::new(format!("{} exists, and is not a bundle", path.display()))
        .hint("remove it, or name another file"))
}

fn list(path: &Path) -> Result<()> {
    let bundle = Bundle::open(path)?;
    bundle.check_body()?;
    bundle.check_images()?;
    let index = &bundle.index;
    let mut rows = vec![(index.runner.length, "ivk".to_owned())];
    for entry in &index.entries {
        match &entry.content {
            Content::Directory => {}
            Content::Link(target) => rows.push((0, format!("{} -> {target}", entry.path))),
            Content::File { size, .. } => rows.push((*size, entry.path.clone())),
        }
    }
    for image in &index.images {
        rows.push((image.part.length, format!("image {} sha256:{}", image.name, image.id)));
    }
    let line = |(size, name): &(u64, String)| {
        format!("{size:>11}  {}\n", name.replace(char::is_control, "?"))
    };
    let rows: String = rows.iter().map(line).collect();
    output::print(format!("{rows}Bundle sha256:{}\n", bundle.digest))
}
