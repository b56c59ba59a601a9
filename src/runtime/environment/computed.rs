//! Runs the script of a variable.

use super::Environment;
use crate::error::{Error, ErrorKind, Result};
use crate::project::Script;
use crate::runtime::{ExecutionContext, HostShell, NativeRuntime, Runtime, VirtualRuntime};
use crate::sys::os_str::OsStringExt;
use std::ffi::OsString;

/// Holds a line for each variable whose script is running above us.
const COMPUTING: &str = "IVK_COMPUTING";

/// Words of a script that makes its value up, and would give another each time.
const INVENTING: [&str; 12] = [
    "date",
    "mktemp",
    "uuidgen",
    "uuid",
    "shuf",
    "rand",
    "random",
    "urandom",
    "RANDOM",
    "SRANDOM",
    "EPOCHSECONDS",
    "EPOCHREALTIME",
];

/// Which value a command gets after work that may have changed it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Keeping {
    First,
    Recent,
    /// Either may be meant, so it is an error if they differ.
    Undecided,
}

impl Keeping {
    /// The commands of a run must agree on a time stamp or a temporary directory, and must see a
    /// new version. A script may well hold both.
    pub fn of(once: Option<bool>, text: &[u8]) -> Self {
        match once {
            Some(true) => Self::First,
            None if only_invents(text) => Self::First,
            None if may_invent(text) => Self::Undecided,
            _ => Self::Recent,
        }
    }
}

/// Whether it is one plain call, whose result no command's work can bear on.
fn only_invents(text: &[u8]) -> bool {
    let text = String::from_utf8_lossy(text.trim_ascii());
    let (call, format) = text.split_once('+').unwrap_or((&text, ""));
    let words = call.trim_end_matches(['\'', '"']).split_whitespace();
    let mut words = words.skip_while(|word| word.contains('='));
    let is_style = |word: &str| {
        matches!(word, "-u" | "--utc" | "-R")
            || ["-I", "--iso-", "--rfc-"].iter().any(|start| word.starts_with(start))
    };
    let is_plain = match words.next().and_then(|program| program.rsplit('/').next()) {
        Some("mktemp" | "uuidgen") => true,
        // Other options take the time from a file or a text.
        Some("date") => words.all(is_style) && !format.contains(" -") && !text.contains('$'),
        _ => false,
    };
    is_plain && !text.contains(['(', '`', ';', '&', '|', '<', '>', '\n'])
}

fn may_invent(text: &[u8]) -> bool {
    // `--date=short` and `date.txt` are other words.
    let is_in_word = |byte: &u8| byte.is_ascii_alphanumeric() || b"_-.=".contains(byte);
    let code = text.split(|&byte| byte == b'\n').map(without_comment);
    let mut words = code.flat_map(|line| line.split(|byte| !is_in_word(byte)));
    words.any(|word| INVENTING.iter().any(|listed| listed.as_bytes() == word))
}

fn without_comment(line: &[u8]) -> &[u8] {
    let starts_comment =
        |&at: &usize| line[at] == b'#' && (at == 0 || line[at - 1].is_ascii_whitespace());
    &line[..(0..line.len()).find(starts_comment).unwrap_or(line.len())]
}

/// What the script prints, trimmed. It gets the host's variables and these.
pub fn run(
    context: &ExecutionContext,
    name: &str,
    script: &Script,
    variables: &Environment,
) -> Result<OsString> {
    let own_line = format!("{name} in {}", context.invowkfile.path.display());
    let outer = std::env::var(COMPUTING).unwrap_or_default();
    if outer.lines().any(|line| line == own_line) {
        return Err(Error::new("its script calls a command that has this same variable"));
    }
    let is_shell = context.with_script(script.clone()).is_shell_script()?;
    let shell = if is_shell { HostShell::Embedded } else { HostShell::System };
    let mut run = context.side_run(script.clone(), shell);
    run.implementation.strict = Some(is_shell);
    run.env.injected = variables.clone().into_iter().collect();
    run.env.injected.push((COMPUTING.into(), format!("{outer}\n{own_line}").into()));
    run.env.inherit_deny =
        [&context.env.inherit_deny[..], &context.runtime.env_inherit_deny].concat();
    let runtime: &dyn Runtime =
        if is_shell { &VirtualRuntime::new() } else { &NativeRuntime::new() };
    runtime.validate(&run)?;
    let result = runtime.execute(&run)?;
    let said = String::from_utf8_lossy(&result.stderr);
    if !result.success() {
        let how = match result.timed_out {
            true => "timed out".into(),
            false => format!("failed with exit code {}", result.exit_code),
        };
        let colon = if said.trim().is_empty() { "" } else { ": " };
        let kind = if run.cancel.is_cancelled() { ErrorKind::Cancelled } else { ErrorKind::Other };
        return Err(Error::new(format!("its script {how}{colon}{}", said.trim())).with_kind(kind));
    }
    if !said.is_empty() {
        context.io.note(&said);
    }
    if result.stdout.contains(&0) {
        return Err(Error::new("its script printed a NUL byte"));
    }
    let printed = result.stdout.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&result.stdout);
    Ok(OsString::from_vec(printed.trim_ascii().into()))
}
