//! The subcommands of `ivk tui`, each with its flags and its handler.

use super::{flags, print, prompts, spin, table};
use crate::cli::table::{Action, Subcommand, Takes};

pub const SUBCOMMAND: Subcommand =
    Subcommand::new("tui", "Ask the user something, or print styled text", Action::Group(CHILDREN));

const CHILDREN: &[Subcommand] = &[
    Subcommand::new("input", "Ask for one line", Action::Run(prompts::input)).flags(flags::INPUT),
    Subcommand::new("write", "Ask for several lines; Ctrl-D submits", Action::Run(prompts::write))
        .flags(flags::WRITE),
    Subcommand::new(
        "confirm",
        "Ask for yes (status 0) or no (status 1)",
        Action::Run(prompts::confirm),
    )
    .operands(Takes::Text("[PROMPT]"))
    .flags(flags::CONFIRM),
    Subcommand::new("choose", "Pick from a list", Action::Run(prompts::choose))
        .operands(Takes::Text("OPTION..."))
        .flags(flags::CHOOSE),
    Subcommand::new(
        "filter",
        "Pick from piped lines or a list by typing",
        Action::Run(prompts::filter),
    )
    .operands(Takes::Text("[OPTION...]"))
    .flags(flags::FILTER),
    Subcommand::new("file", "Pick a file or a directory", Action::Run(prompts::file))
        .operands(Takes::Directory("[DIRECTORY]"))
        .flags(flags::FILE),
    Subcommand::new("table", "Print CSV as a table, or pick a row", Action::Run(table::run))
        .flags(flags::TABLE),
    Subcommand::new("pager", "Scroll through a file or piped text", Action::Run(prompts::pager))
        .operands(Takes::File("[FILE]"))
        .flags(flags::PAGER),
    Subcommand::new("spin", "Show a spinner while a program runs", Action::Run(spin::run))
        .operands(Takes::File("-- [PROGRAM] [ARGUMENT...]"))
        .flags(flags::SPIN),
    Subcommand::new("format", "Render Markdown, code or emoji", Action::Run(print::format))
        .operands(Takes::Text("[TEXT...]"))
        .flags(flags::FORMAT),
    Subcommand::new(
        "style",
        "Print text with colours, spacing and a border",
        Action::Run(print::style),
    )
    .operands(Takes::Text("[TEXT...]"))
    .flags(flags::STYLE),
];
