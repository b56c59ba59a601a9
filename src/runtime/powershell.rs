//! What PowerShell needs to run a script's text as a shell would.

use super::script::{LoadedScript, names};
use super::{ExecutionContext, PreparedCommand};
use crate::shell::saved;
use std::ffi::OsString;

/// Run from a file, PowerShell would end with 0 after a failed last command.
const STATUS: &[u8] = b"\nif (!$?) { if ($LASTEXITCODE) { exit $LASTEXITCODE }; exit 1 }\n";

/// Around a condition. PowerShell's tests print `False` and succeed.
const CONDITION: [&[u8]; 2] = [
    b". { ",
    b"} @args | ForEach-Object { $ivk_last = $_; $_ }
if ($ivk_last -is [bool] -and !$ivk_last) { exit 1 }\n",
];

/// Adds the options that come before the script's file, and makes the text fit for that file.
pub fn prepare(
    command: &mut PreparedCommand,
    script: &mut LoadedScript,
    context: &ExecutionContext,
) {
    if cfg!(windows) {
        // By default Windows runs no script file at all.
        command.argv.extend(["-ExecutionPolicy", "Bypass"].map(OsString::from));
    }
    // After `-Command`, PowerShell would read the arguments as code.
    command.argv.extend(["-NoProfile", "-File"].map(OsString::from));
    if saved::is_utf16(&script.text) {
        return;
    }
    // Windows reads a file with no BOM as ANSI.
    let mark = if cfg!(windows) { "\u{feff}" } else { "" };
    let assignment = restore_arguments(&script.text, &context.args).unwrap_or_default();
    let [before, after] = if context.probe { CONDITION } else { Default::default() };
    let parts = [mark.as_bytes(), assignment.as_bytes(), before, &script.text, STATUS, after];
    script.text = parts.concat();
    script.file_is_usable = false;
}

/// `-File` makes two of an argument such as `-p:Name=1`. A script with `param` wants that, and
/// nothing may come before `using`.
fn restore_arguments(text: &[u8], arguments: &[OsString]) -> Option<String> {
    let arguments: Vec<_> = arguments.iter().map(|it| it.to_string_lossy()).collect();
    let starts_with = |line: &[u8], word: &str| {
        // Under `strict`, the first line follows a brace.
        let mut statements = line.split(|byte| b"{]".contains(byte));
        statements.any(|it| names(it).next().is_some_and(|first| first.eq_ignore_ascii_case(word)))
    };
    let mut lines = text.split(|&byte| byte == b'\n');
    if !arguments.iter().any(|it| it.starts_with('-') && it.contains(':'))
        || lines.any(|line| starts_with(line, "param") || starts_with(line, "using"))
    {
        return None;
    }
    let quoted: Vec<_> = arguments.iter().map(|it| quote(it)).collect();
    Some(format!("$args = @({}); ", quoted.join(", ")))
}

fn quote(text: &str) -> String {
    let mut quoted = String::from('\'');
    for character in text.chars() {
        // Typographic quotes end a string too.
        let is_quote = matches!(character, '\'' | '\u{2018}'..='\u{201b}');
        quoted.extend(is_quote.then_some(character).into_iter().chain([character]));
    }
    quoted + "'"
}
