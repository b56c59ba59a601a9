//! Completion for shells. The scripts know nothing of ivk: each hands the line to
//! `ivk __complete`, which answers from the flag table and the project that it finds.
//!
//! The answer has the form that Cobra's scripts read, so a script that invowk installed works too:
//! a line for each word, with a tab before its description, and then `:` and a directive.

mod commands;
mod line;
mod subcommands;

use std::fmt::Write;

use super::arguments::Arguments;
use super::output;
use super::table::{Action, Subcommand, Takes};
use crate::error::{Error, Result};
use crate::tui::text;

const SHELLS: [&str; 4] = ["bash", "zsh", "fish", "powershell"];
const SCRIPTS: [&str; SHELLS.len()] = [
    include_str!("ivk.bash"),
    include_str!("ivk.zsh"),
    include_str!("ivk.fish"),
    include_str!("ivk.ps1"),
];

pub const SUBCOMMAND: Subcommand = Subcommand::new(
    "completion",
    "Print the completion script for bash, zsh, fish or powershell",
    Action::Run(script),
)
.operands(Takes::OneOf("SHELL", &SHELLS));

pub const ANSWER: Subcommand =
    Subcommand::new("__complete", "", Action::Raw(|line| answer(line, true)));
pub const BARE_ANSWER: Subcommand =
    Subcommand::new("__completeNoDesc", "", Action::Raw(|line| answer(line, false)));

fn script(arguments: &Arguments) -> Result<u8> {
    let shell = &arguments.operands[0];
    let Some(index) = SHELLS.iter().position(|known| shell == known) else {
        let error = Error::new(format!("no completion for the shell `{}`", shell.display()));
        return Err(error.hint(format!("use one of {}", SHELLS.join(", "))));
    };
    output::print(SCRIPTS[index]).map(|()| 0)
}

/// What could stand at the cursor.
enum Offer {
    /// Each with its description, which may be empty.
    Words(Vec<(String, String)>),
    Files,
    Directories,
}

impl Offer {
    const NOTHING: Self = Self::Words(Vec::new());

    fn plain<'a>(words: impl IntoIterator<Item = &'a str>) -> Self {
        Self::Words(words.into_iter().map(|word| (word.into(), String::new())).collect())
    }
}

impl From<Takes<'_>> for Offer {
    fn from(takes: Takes<'_>) -> Self {
        match takes {
            // A switch has a value only after `=`.
            Takes::Nothing => Self::plain(["true", "false"]),
            Takes::Text(_) => Self::NOTHING,
            Takes::File(_) => Self::Files,
            Takes::Directory(_) => Self::Directories,
            Takes::OneOf(_, words) | Takes::Usually(_, words) => Self::plain(words.iter().copied()),
        }
    }
}

/// The operands are the words after `ivk`. The last is the one at the cursor, and may be empty.
fn answer(arguments: &Arguments, describes: bool) -> Result<u8> {
    let (current, before) = arguments.operands.split_last().unzip();
    let current = current.map(|word| word.to_string_lossy()).unwrap_or_default();
    let offer = subcommands::offer(before.unwrap_or_default(), &current).unwrap_or(Offer::NOTHING);
    let typed = line::split_flag(&current).map_or(&*current, |(_, value)| value);
    let mut lines = String::new();
    let directive = match offer {
        Offer::Files => 0,
        Offer::Directories => 16,
        Offer::Words(words) => {
            for (word, description) in words.iter().filter(|(word, _)| word.starts_with(typed)) {
                let description = if describes { description.as_str() } else { "" };
                let gap = if description.is_empty() { "" } else { "\t" };
                let _ = writeln!(lines, "{word}{gap}{}", text::label(description));
            }
            4
        }
    };
    output::print(format!("{lines}:{directive}\n")).map(|()| 0)
}
