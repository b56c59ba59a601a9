//! `ivk cache`: showing and emptying the local cache.

use super::arguments::Arguments;
use super::table::{Action, Subcommand};
use super::{load_config, output};
use crate::error::{Context, Error, Result};
use crate::project::CacheConfig;
use crate::project::cache::rounded_size;
use crate::redact::hide_passwords;
use crate::run::cache::Local;

pub const SUBCOMMAND: Subcommand = Subcommand::new(
    "cache",
    "Show or clear the cache of commands' outputs",
    Action::Group(&[
        Subcommand::new(
            "show",
            "Show where the cache is, and how much it holds",
            Action::Run(show),
        ),
        Subcommand::new("clear", "Empty the local cache", Action::Run(clear)),
    ]),
);

fn open(arguments: &Arguments) -> Result<(CacheConfig, Local)> {
    let config = load_config(arguments)?.cache.with_environment()?;
    let nowhere = || Error::new("there is no place for a cache").hint("set HOME or IVK_CACHE_DIR");
    let local = Local::of(&config).ok_or_else(nowhere)?;
    Ok((config, local))
}

fn show(arguments: &Arguments) -> Result<u8> {
    let (config, local) = open(arguments)?;
    let directory = local.directory.display();
    let usage = local.usage().context(|| format!("cannot read {directory}"))?;
    let access = if config.write { "read and write" } else { "read-only" };
    let shared =
        config.url.map_or("none".into(), |url| format!("{} ({access})", hide_passwords(url)));
    let size = format!("{} of {}", rounded_size(usage.bytes), rounded_size(local.limit));
    let entries = usage.entries;
    output::print(format!(
        "Directory: {directory}\nEntries: {entries}\nSize: {size}\nShared: {shared}\n"
    ))
    .map(|()| 0)
}

fn clear(arguments: &Arguments) -> Result<u8> {
    let (_, local) = open(arguments)?;
    let directory = local.directory.display();
    let cleared = local.usage().and_then(|usage| local.clear().map(|()| usage));
    let usage = cleared.context(|| format!("cannot clear {directory}"))?;
    output::print(format!("Removed {} from {directory}\n", rounded_size(usage.bytes))).map(|()| 0)
}
