//! `ivk tui`: prompts and styled text for scripts. Stdout carries only the result.

mod flags;
mod print;
mod prompts;
mod spin;
mod subcommands;
mod table;

use crate::sys::fs::{Kind, Status};
use crate::sys::handle::AsHandle;
use crate::sys::os_str::OsStrExt;
use std::fs::File;
use std::io::{self};
use std::path::Path;

use serde_json::{Value, json};

pub use subcommands::SUBCOMMAND;

use super::arguments::Arguments;
use super::table::{Flag, Takes};
use crate::error::{Context, Error, Result};
use crate::shell::files::{Files, descriptor_named};
use crate::sys::fs::{Flags, Follow};
use crate::tui::{Client, ColorScheme};

/// The flags that were given, as options of the prompt protocol: `--no-limit` is `no_limit`.
fn options(arguments: &Arguments, flags: &[Flag<'_>]) -> Result<Value> {
    let mut options = json!({});
    for flag in flags {
        let Some(text) = arguments.text(flag.long) else { continue };
        let items = || text.split(',').map(str::trim).filter(|item| !item.is_empty());
        let number = |text: &str| {
            let message = format!("invalid value `{text}` for flag `--{}`", flag.long);
            text.parse::<u32>()
                .map_err(|_| Error::new(message + ": expected a whole number, 0 or more"))
        };
        options[flag.long.replace('-', "_")] = match flag.takes {
            Takes::Nothing => arguments.is_on(flag.long).into(),
            flags::NUMBER => number(&text)?.into(),
            flags::NUMBERS => {
                items().flat_map(str::split_whitespace).map(number).collect::<Result<_>>()?
            }
            flags::NAMES => items().collect(),
            _ => text.into(),
        };
    }
    Ok(options)
}

/// For an option that the protocol names differently from its flag.
fn rename(options: &mut Value, flag: &str, option: &str) {
    if let Some(value) = options.as_object_mut().and_then(|options| options.remove(flag)) {
        options[option] = value;
    }
}

/// A prompt is no place to report a mistake in the configuration: `ivk cmd` does that.
fn color_scheme(arguments: &Arguments) -> ColorScheme {
    super::load_config(arguments).map(|config| config.color_scheme).unwrap_or_default()
}

/// The server to send a prompt to, under `-i`. A script's policy keeps it on this machine.
fn server() -> Result<Option<Client>> {
    let is_confined =
        Files::with_exported_policy().context(|| "cannot read the policy")?.policy().is_some();
    match Client::from_environment() {
        Some(client) if is_confined && !client.is_on_this_machine() => {
            Err(Error::new("a virtual script may send prompts only to the loopback address"))
        }
        client => Ok(client),
    }
}

/// Opens a file or a directory, if the policy of a virtual script admits it.
fn open(path: &Path) -> io::Result<File> {
    let files = Files::with_exported_policy()?;
    match descriptor_named(path.as_os_str().as_bytes()) {
        Some(0..=2) => File::open(path),
        _ => {
            files.locate(path.as_os_str().as_bytes(), Follow::Yes)?.open(Flags::RDONLY, Follow::Yes)
        }
    }
}

fn operands(arguments: &Arguments) -> Result<Vec<String>> {
    let text = |word: &std::ffi::OsString| {
        word.clone()
            .into_string()
            .map_err(|word| Error::new(format!("the argument {word:?} is not UTF-8")))
    };
    arguments.operands.iter().map(text).collect()
}

/// Stdin, unless it is a terminal or `/dev/null`.
fn piped_input() -> Option<File> {
    let stdin = File::from(io::stdin().as_handle().try_clone_to_owned().ok()?);
    (Status::of(&stdin).ok()?.kind != Kind::CharacterDevice).then_some(stdin)
}

/// All of this file, or with none of piped input. `None` if there is neither.
fn read_input(path: Option<&Path>, limit: u64) -> Result<Option<Vec<u8>>> {
    let name = path.unwrap_or("standard input".as_ref()).display();
    let action = || format!("cannot read {name}");
    let Some(file) = path.map(open).transpose().context(action)?.or_else(piped_input) else {
        return Ok(None);
    };
    crate::sys::read_within(file, limit).map(Some).context(action)
}

/// Text that is only to be looked at, so a byte that is not UTF-8 may show as a mark.
fn read_text(path: Option<&Path>, limit: u64) -> Result<Option<String>> {
    let text =
        |bytes: Vec<u8>| String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').into();
    Ok(read_input(path, limit)?.map(text))
}
