//! Text for the command line of any POSIX shell.

pub use super::expand::quote::single as shell_quote;
use crate::error::{Context, Result};
use crate::sys::os_str::OsStrExt;
use crate::sys::temp::Temporary;

/// The `$0` of every script that a shell runs.
pub const SCRIPT_NAME: &str = "invowk";

/// Linux takes no argument longer than 128 KiB.
const LONGEST_INLINE: usize = 100 << 10;

/// A private copy of a script, for a program that wants a file.
pub fn temporary_copy(text: &[u8], suffix: &str) -> Result<Temporary> {
    Temporary::file("invowk-script-", suffix, text)
        .context(|| "cannot write the script to a temporary file")
}

/// What to give a POSIX shell after `-c` so that it runs this text, and the file if that takes one.
pub fn shell_line(text: &[u8]) -> Result<(Vec<u8>, Option<Temporary>)> {
    if text.len() > LONGEST_INLINE || text.contains(&0) {
        let copy = temporary_copy(text, ".sh")?;
        let path = shell_quote(copy.path().as_os_str().as_bytes());
        return Ok(([b". ", &path[..]].concat(), Some(copy)));
    }
    // The shell would read a leading dash as an option.
    let blank = text.first().filter(|first| b"-+".contains(first)).map(|_| b' ');
    Ok(([blank.as_slice(), text].concat(), None))
}
