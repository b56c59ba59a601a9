//! `ivk host`: from inside a container, runs a command on the host.

use super::arguments::Arguments;
use super::table::{Action, Subcommand, Takes};
use crate::error::{Error, Result};
use crate::runtime::environment::for_nested_call;
use crate::runtime::script::shell_quote;
use crate::sys::os_str::OsStrExt;

pub const SUBCOMMAND: Subcommand =
    Subcommand::new("host", "From a container, run a command on the host", Action::Raw(run))
        .operands(Takes::Text("COMMAND [ARG...]"));

/// COMMAND is shell text. Each ARG is added to it as one word, whatever it holds.
fn run(arguments: &Arguments) -> Result<u8> {
    let words = match &arguments.operands[..] {
        [flag] if flag == "--help" || flag == "-h" => {
            return super::help::show(&[&super::ROOT, &SUBCOMMAND]);
        }
        [dashes, rest @ ..] if dashes == "--" => rest,
        all => all,
    };
    let (command, rest) = words.split_first().ok_or_else(|| {
        Error::new("missing argument COMMAND").hint("usage: ivk host 'COMMAND' [ARG...]")
    })?;
    let quoted = rest.iter().map(|word| shell_quote(word.as_bytes()));
    let line: Vec<_> = [command.as_bytes().to_vec()].into_iter().chain(quoted).collect();
    crate::ssh::run_on_host(&line.join(&b' '), &for_nested_call())
}
