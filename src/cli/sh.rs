//! `ivk sh`, and the binary under the name of a shell or of a utility.

use super::arguments::Arguments;
use super::table::{Action, Subcommand, Takes};
use crate::error::{Error, Result};
use crate::sys::os_str::OsStrExt;
use crate::sys::process::Exit;
use crate::sys::signal::die_by;
use crate::{shell, utilities};
use std::ffi::OsString;

pub const SUBCOMMAND: Subcommand =
    Subcommand::new("sh", "Run the embedded shell", Action::Raw(run))
        .operands(Takes::File("[OPTION...] [-c TEXT | FILE] [ARG...]"));

const USAGE: &str = "\
Usage: ivk sh [OPTION...] [FILE [ARG...]]
       ivk sh [OPTION...] -c TEXT [NAME [ARG...]]

Runs a script with the embedded shell and its utilities. With no FILE, or with -s, it reads stdin.
The options are those of `set`, such as -e, -u, -x, -n and -o pipefail.
";
const VERSION: &str = concat!("ivk ", env!("CARGO_PKG_VERSION"), "\n");

fn run(arguments: &Arguments) -> Result<u8> {
    let name = super::SHELL_NAME.get_or_init(|| "sh".into());
    match arguments.operands.first().and_then(|word| word.to_str()) {
        Some("--help") => return super::output::print(USAGE).map(|()| 0),
        Some("--version") if super::role_of(name) == "bash" => {
            return super::output::print(shell::bash_banner()).map(|()| 0);
        }
        Some("--version") => return super::output::print(VERSION).map(|()| 0),
        _ => {}
    }
    Ok(status(shell::run_as_sh(
        name.as_bytes(),
        &bytes(&arguments.operands),
        utilities::userland(),
    )))
}

/// Whether the binary is a utility under this name.
pub fn is_program(name: &str) -> bool {
    shell::is_program(name.as_bytes(), utilities::userland())
}

/// The words begin with such a name.
pub fn run_program(words: &[OsString]) -> u8 {
    status(shell::run_as_program(&bytes(words), utilities::userland()))
}

/// The internal role of a background job.
pub fn subshell(words: &[OsString]) -> Result<u8> {
    let exit = shell::resume(&bytes(words), utilities::userland());
    exit.map(status).ok_or_else(|| Error::new("the subshell's state did not arrive"))
}

fn bytes(words: &[OsString]) -> Vec<&[u8]> {
    words.iter().map(|word| word.as_bytes()).collect()
}

fn status(exit: Exit) -> u8 {
    match exit {
        Exit::Code(code) => code,
        Exit::Signal(signal) => die_by(signal),
    }
}
