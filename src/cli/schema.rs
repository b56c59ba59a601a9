//! `ivk schema`: the invowkfile's format, for editors and `cue vet`.

use super::arguments::Arguments;
use super::output;
use super::table::{Action, Flag, Subcommand};
use crate::error::Result;
use crate::project::schema;

pub const SUBCOMMAND: Subcommand =
    Subcommand::new("schema", "Print the invowkfile's format as CUE", Action::Run(run))
        .flags(&[Flag::switch("json", "Print it as a JSON Schema")]);

fn run(arguments: &Arguments) -> Result<u8> {
    let text = if arguments.is_on("json") { schema::as_json() } else { schema::as_cue() };
    output::print(text).map(|()| 0)
}
