//! `ivk config`: showing and changing the configuration.

use std::fs;
use std::path::{Path, PathBuf};

use super::arguments::Arguments;
use super::table::{Action, Subcommand, Takes};
use super::{absolute, load_config, output};
use crate::cue::Document;
use crate::error::{Context, Error, Result};
use crate::project::settings::{SETTABLE, Setting, when_unset, with_setting};
use crate::project::{Config, module};
use crate::sys::temp::{Durability, replace_file};

pub const SUBCOMMAND: Subcommand = Subcommand::new(
    "config",
    "Show or change the configuration",
    Action::Group(&[
        Subcommand::new("show", "Show the settings in effect", Action::Run(show)),
        Subcommand::new(
            "path",
            "Show where the configuration and global modules are",
            Action::Run(path),
        ),
        Subcommand::new("init", "Write a configuration file, if there is none", Action::Run(init)),
        Subcommand::new("dump", "Print the settings in effect as CUE", Action::Run(dump)),
        Subcommand::new(
            "set",
            "Change one setting, and keep the rest of the file",
            Action::Run(set),
        )
        .operands(Takes::Usually("KEY VALUE", &SETTABLE)),
    ]),
);

/// The file that these commands act on. It may not exist.
fn file(arguments: &Arguments) -> Result<PathBuf> {
    let nowhere =
        || Error::new("there is no place for a configuration").hint("set HOME or XDG_CONFIG_HOME");
    arguments
        .value("ivk-config")
        .map_or_else(|| Config::default_path().ok_or_else(nowhere), absolute)
}

fn show(arguments: &Arguments) -> Result<u8> {
    let config = load_config(arguments)?;
    let file =
        config.path.as_ref().map_or("(using defaults)".into(), |path| path.to_string_lossy());
    let mut text = format!("Current configuration\nConfig file: {file}\n\n");
    for Setting { key, value } in config.settings() {
        let value = value.unwrap_or_else(|| format!("{} (unset)", when_unset(key)));
        let plain =
            Some(value.trim_matches('"')).filter(|plain| !plain.is_empty()).unwrap_or(&value);
        text += &format!("{key}: {plain}\n");
    }
    output::print(crate::redact::hide_passwords(text)).map(|()| 0)
}

fn path(arguments: &Arguments) -> Result<u8> {
    let file = file(arguments)?;
    let commands = module::global_directory();
    let places = [
        ("Config directory", file.parent()),
        ("Config file", Some(&file)),
        ("Commands directory", commands.as_deref()),
    ];
    let line =
        |(label, path): (&str, Option<&Path>)| Some(format!("{label}: {}\n", path?.display()));
    output::print(places.into_iter().filter_map(line).collect::<String>()).map(|()| 0)
}

fn init(arguments: &Arguments) -> Result<u8> {
    let file = file(arguments)?;
    if let Some(directory) = module::global_directory() {
        fs::create_dir_all(&directory)
            .context(|| format!("cannot create {}", directory.display()))?;
    }
    if file.symlink_metadata().is_ok() {
        return output::print(format!("Kept the configuration at {}\n", file.display()))
            .map(|()| 0);
    }
    write(&file, &Config::default().to_cue())?;
    output::print(format!("Created default configuration at {}\n", file.display())).map(|()| 0)
}

fn dump(arguments: &Arguments) -> Result<u8> {
    output::print(load_config(arguments)?.to_cue()).map(|()| 0)
}

fn set(arguments: &Arguments) -> Result<u8> {
    let [key, value] = [0, 1].map(|position| arguments.operands[position].to_string_lossy());
    let file = file(arguments)?;
    let document = match file.symlink_metadata() {
        Ok(_) => Document::read(&file)?,
        Err(_) => Document::evaluate(&file, "")?,
    };
    write(&file, &with_setting(&document, &key, &value)?)?;
    output::print(format!("Set {key} = {value}\n")).map(|()| 0)
}

fn write(file: &Path, text: &str) -> Result<()> {
    let made = file.parent().map_or(Ok(()), fs::create_dir_all);
    let written = made.and_then(|()| replace_file(file, text.as_bytes(), Durability::Synced));
    written.context(|| format!("cannot write {}", file.display()))
}
