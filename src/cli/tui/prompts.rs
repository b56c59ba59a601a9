//! The subcommands that wait for the user: here, or under `-i` on the terminal of that ivk.

use crate::sys::os_str::OsStrExt;
use std::path::{Component, Path, PathBuf};

use serde_json::Value;

use super::{color_scheme, flags, operands, options, piped_input, read_text, rename, server};
use crate::cli::arguments::Arguments;
use crate::cli::output;
use crate::error::{Context, Error, Result};
use crate::shell::files::Files;
use crate::sys::fs::Follow;
use crate::tui::{self, Answer, Client, Items, Options};

/// The most bytes that `pager` reads.
const MAX_PAGED: u64 = 128 << 20;

pub fn input(arguments: &Arguments) -> Result<u8> {
    report(ask(arguments, "input", options(arguments, flags::INPUT)?)?)
}

pub fn write(arguments: &Arguments) -> Result<u8> {
    match ask(arguments, "textarea", options(arguments, flags::WRITE)?)? {
        Answer::Text(text) if text.is_empty() => Ok(0),
        Answer::Text(text) => report(Answer::Text(text.strip_suffix('\n').unwrap_or(&text).into())),
        other => report(other),
    }
}

pub fn confirm(arguments: &Arguments) -> Result<u8> {
    let mut options = options(arguments, flags::CONFIRM)?;
    if let Some(prompt) = operands(arguments)?.pop() {
        options["title"] = prompt.into();
    }
    report(ask(arguments, "confirm", options)?)
}

pub fn choose(arguments: &Arguments) -> Result<u8> {
    let mut options = options(arguments, flags::CHOOSE)?;
    options["options"] = operands(arguments)?.into();
    report(ask(arguments, "choose", options)?)
}

pub fn filter(arguments: &Arguments) -> Result<u8> {
    let mut options = options(arguments, flags::FILTER)?;
    options["placeholder"] =
        arguments.text("placeholder").unwrap_or("Type to filter...".into()).into();
    let items = match piped_input() {
        Some(lines) => Items::streaming(lines, operands(arguments)?),
        None => Items::of(&operands(arguments)?)?,
    };
    report(match server()? {
        Some(client) => {
            options["options"] = items.into_texts()?.into();
            client.ask("filter", options)?
        }
        None => tui::ask_to_filter(Options(&options), items, color_scheme(arguments))?,
    })
}

pub fn file(arguments: &Arguments) -> Result<u8> {
    let mut options = options(arguments, flags::FILE)?;
    let directories = arguments.is_on("directory") || arguments.switch("file") == Some(false);
    options["show_dirs"] = directories.into();
    options["show_files"] = (arguments.is_on("file") || !directories).into();
    rename(&mut options, "hidden", "show_hidden");
    rename(&mut options, "allowed", "allowed_exts");
    let start = operands(arguments)?.pop().unwrap_or(".".into());
    let action = || format!("cannot open the directory {start}");
    let files = Files::with_exported_policy().context(action)?;
    // In a container the server would show the host's files, so the prompt is drawn from here.
    let client = server()?.filter(Client::shares_files);
    if client.is_none() && files.policy().is_none() {
        options["path"] = start.into();
        return report(tui::ask("file", Options(&options), color_scheme(arguments))?);
    }
    // The picker knows neither the script's anchors nor, in the server, its directory.
    let absolute = files.resolve(start.as_bytes(), Follow::Yes).context(action)?.path;
    let absolute = String::from_utf8(absolute).map_err(std::io::Error::other).context(action)?;
    options["path"] = absolute.as_str().into();
    let answer = match client {
        Some(client) => client.ask("file", options)?,
        None => tui::ask("file", Options(&options), color_scheme(arguments))?,
    };
    report(match answer {
        Answer::Path(path) => Answer::Path(
            path.strip_prefix(&absolute).map_or(path.clone(), |rest| Path::new(&start).join(rest)),
        ),
        other => other,
    })
}

pub fn pager(arguments: &Arguments) -> Result<u8> {
    let mut options = options(arguments, flags::PAGER)?;
    rename(&mut options, "line_numbers", "show_line_num");
    let missing = || Error::new("no content provided").hint("name a file, or pipe text in");
    let content = read_text(arguments.operands.first().map(Path::new), MAX_PAGED)?;
    options["content"] = content.ok_or_else(missing)?.into();
    ask(arguments, "pager", options).map(|_| 0)
}

pub fn ask(arguments: &Arguments, component: &str, options: Value) -> Result<Answer> {
    match server()? {
        Some(client) => client.ask(component, options),
        None => tui::ask(component, Options(&options), color_scheme(arguments)),
    }
}

/// Prints the answer, and gives the exit status.
pub fn report(answer: Answer) -> Result<u8> {
    let mut result = match answer {
        Answer::Cancelled | Answer::ForceQuit => return Err(Error::new("user cancelled")),
        Answer::Confirmed(yes) => return Ok(u8::from(!yes)),
        Answer::Row(_) | Answer::Closed => return Ok(0),
        Answer::Text(text) => text.into_bytes(),
        Answer::Selected(items) => items.join(&b'\n'),
        Answer::Path(path) => without_dots(&path).as_os_str().as_bytes().into(),
    };
    result.push(b'\n');
    output::print(result).map(|()| 0)
}

/// Drops each `.` of a path, but for one that keeps it from being empty or looking like a flag.
fn without_dots(path: &Path) -> PathBuf {
    let short: PathBuf = path.components().filter(|part| *part != Component::CurDir).collect();
    match short.as_os_str().as_bytes() {
        [] => ".".into(),
        [b'-', ..] => Path::new(".").join(short),
        _ => short,
    }
}
