//! `ivk init`: a first invowkfile.

use std::path::Path;

use super::arguments::Arguments;
use super::table::{Action, Flag, Subcommand, Takes};
use super::{absolute, output};
use crate::error::{Context, Error, Result};
use crate::project::INVOWKFILE;
use crate::sys::temp::{Durability, replace_file};

const TEMPLATES: [&str; 3] = ["default", "minimal", "full"];

pub const SUBCOMMAND: Subcommand =
    Subcommand::new("init", "Create an invowkfile.cue", Action::Run(run))
        .operands(Takes::File("[FILE]"))
        .flags(&[
            Flag::new("template", Takes::OneOf("NAME", &TEMPLATES), "Start from this template")
                .short('t'),
            Flag::switch("force", "Replace an existing file").short('f'),
        ]);

fn run(arguments: &Arguments) -> Result<u8> {
    let text = match arguments.text("template").as_deref().unwrap_or("default") {
        "default" => include_str!("templates/default.cue"),
        "minimal" => include_str!("templates/minimal.cue"),
        "full" => include_str!("templates/full.cue"),
        other => {
            let error = Error::new(format!("unknown template `{other}`"));
            return Err(error.hint(format!("the templates are {}", TEMPLATES.join(", "))));
        }
    };
    let mut path = absolute(arguments.operands.first().map_or(Path::new(INVOWKFILE), Path::new))?;
    if path.is_dir() {
        path.push(INVOWKFILE);
    }
    if path.symlink_metadata().is_ok() && !arguments.is_on("force") {
        let error = Error::new(format!("{} already exists", path.display()));
        return Err(error.hint("pass --force to replace it"));
    }
    replace_file(&path, text.as_bytes(), Durability::Synced)
        .context(|| format!("cannot write {}", path.display()))?;
    output::print(format!("Created {}\nTry it with `ivk hello`.\n", path.display())).map(|()| 0)
}
