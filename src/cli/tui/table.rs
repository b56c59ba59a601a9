//! `ivk tui table`: prints separated values, or asks for one of their rows.

use std::path::Path;

use serde_json::json;

use super::prompts::{ask, report};
use super::{color_scheme, flags, options, print, read_input};
use crate::cli::arguments::Arguments;
use crate::cli::output;
use crate::error::{Error, Result};
use crate::tui::render::{Table, read_rows};
use crate::tui::{Answer, Options, Palette};

const MAX_INPUT: u64 = 16 << 20;

pub fn run(arguments: &Arguments) -> Result<u8> {
    let given = Options(&options(arguments, flags::TABLE)?);
    let (mut rows, separator) = read(arguments)?;
    let mut header = given.texts("columns")?;
    if header.is_empty() && !rows.is_empty() {
        header = rows.remove(0);
    }
    if rows.is_empty() {
        return Err(Error::new("no data to display"));
    }
    let widths = given.sizes("widths")?;
    if !arguments.is_on("selectable") {
        let palette = Palette::of(std::io::stdout(), color_scheme(arguments));
        return print::print(&Table::new(header, rows, &widths)?, usize::MAX, palette);
    }
    let mut options = json!({"height": given.size("height")?, "widths": widths});
    options["columns"] = header.into();
    options["rows"] = rows.into();
    match ask(arguments, "table", options)? {
        Answer::Row(Some((_, cells))) => report(Answer::Text(cells.join(&separator))),
        other => report(other),
    }
}

/// The rows, and what separated their cells.
fn read(arguments: &Arguments) -> Result<(Vec<Vec<String>>, String)> {
    let path = arguments.value("file").map(Path::new);
    let missing = || Error::new("no data provided").hint("pipe CSV in, or name it with --file");
    let bytes = read_input(path, MAX_INPUT)?.ok_or_else(missing)?;
    let name = path.unwrap_or("stdin".as_ref());
    let text = str::from_utf8(&bytes).map_err(|error| {
        let error = Error::new("this is not UTF-8").at(name, &bytes, error.valid_up_to());
        error.hint("save the file as UTF-8")
    })?;
    // A spreadsheet can name its separator in a first line, such as `sep=;`.
    let first_line = text.trim_start_matches('\u{feff}').lines().next().unwrap_or_default();
    let declared = first_line.strip_prefix("sep=").filter(|separator| separator.len() == 1);
    let chosen = arguments.text("separator").map(|typed| typed.replace("\\t", "\t"));
    let chosen = chosen.or(declared.map(String::from));
    let mut rows = read_rows(text, chosen.as_deref().unwrap_or(","), name)?;
    rows.drain(..usize::from(declared.is_some()));
    if let (None, Some([only])) = (&chosen, rows.first().map(Vec::as_slice))
        && let Some(likely) = only.chars().find(|c| [';', '\t', '|'].contains(c))
    {
        output::warn(format!(
            "the first row has no comma; to split it, pass --separator {likely:?}"
        ));
    }
    Ok((rows, chosen.unwrap_or(",".into())))
}
