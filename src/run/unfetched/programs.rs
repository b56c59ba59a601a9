//! The programs that find their files in ways which no script's text shows.

use crate::runtime::ExecutionContext;
use crate::shell::outline::{self, Command};
use crate::shell::{self, shebang};
use crate::sys::process::find_host_program;
use crate::utilities;

/// Like the utilities, they read only what their words name.
const PLAIN: [&str; 9] = ["sh", "bash", "dash", "ivk", "invowk", "git", "jq", "ssh", "rg"];

/// Utilities that start the program which their words name.
const LAUNCHERS: [&str; 5] = ["env", "nohup", "timeout", "flock", "xargs"];

const WALKERS: [&str; 6] = ["find", "ls", "cp", "tar", "grep", "du"];

const KEYWORDS: [&str; 9] = ["for", "case", "esac", "fi", "done", "}", "[[", "function", "in"];

const OTHER_LANGUAGES: [&str; 8] = [".py", ".js", ".mjs", ".ts", ".rb", ".pl", ".php", ".ps1"];

/// The one that the script is given to, or one of those `named` in a runtime's own language.
pub fn of_runtime(
    named: Option<Vec<String>>,
    context: &ExecutionContext,
    starts_inside: bool,
) -> Option<String> {
    if let Some(mut programs) = named {
        // Their words are computed, so a utility that walks counts too.
        programs.retain(|name| !is_plain(name) || WALKERS.contains(&&**name));
        return programs.into_iter().next().filter(|_| starts_inside);
    }
    let script = context.script().ok()?;
    let interpreter = script.interpreter().filter(|it| !it.is_posix_shell())?;
    (starts_inside || script.file.is_some()).then(|| interpreter.name().into())
}

/// The one that this command of `script` starts.
pub fn started_by(command: &Command, script: &[Command], is_on_host: bool) -> Option<String> {
    // After `command`, which the outline drops, an option asks about a program.
    if command.name().starts_with('-') {
        return None;
    }
    let is_setting = |word: &&String| {
        word.contains('=') && !word.starts_with('$')
            || LAUNCHERS.contains(&word.as_str())
            || word.starts_with(|first: char| "-{".contains(first) || first.is_ascii_digit())
    };
    let mut words = command.words.iter().skip_while(is_setting);
    let name = words.next()?;
    let inner = match file_name(name) {
        "sh" | "bash" | "dash" => words.skip_while(|it| !is_command_option(it)).nth(1),
        "eval" | "trap" => words.next(),
        _ => None,
    };
    if let Some(text) = inner {
        let commands = outline::commands(text.as_bytes());
        return commands.iter().find_map(|command| started_by(command, script, is_on_host));
    }
    // A path in the module is judged by its file.
    if !name.starts_with('$') || name.contains('/') && !name.contains(":-") {
        return is_opaque(name, is_on_host).then(|| name.clone());
    }
    let values = outline::values(name, script, &|_| None);
    let is_known = !values.is_empty() && !values.iter().any(|it| is_opaque(it, is_on_host));
    (!is_known).then(|| name.clone())
}

fn is_command_option(word: &str) -> bool {
    word.starts_with('-') && !word.starts_with("--") && word.ends_with('c')
}

/// A name that leads to no program is a function's, a pattern's or the start of a here-document's
/// line. What another file system has is not known.
fn is_opaque(name: &str, is_on_host: bool) -> bool {
    name.starts_with(|first: char| first.is_ascii_lowercase() || first == '/')
        && (name.starts_with('/') || !name.contains(['/', '*']))
        && !is_plain(name)
        && (!is_on_host || find_host_program(name).is_some())
}

fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// Whether a module's file is a program, and no shell's script.
pub fn is_one(file: &str, content: &[u8]) -> bool {
    OTHER_LANGUAGES.iter().any(|suffix| file.ends_with(suffix))
        || content.starts_with(b"\x7fELF")
        || shebang::names_no_shell(content)
}

fn is_plain(program: &str) -> bool {
    let name = file_name(program);
    PLAIN.contains(&name)
        || KEYWORDS.contains(&name)
        || shell::is_builtin(name.as_bytes())
        || utilities::userland().utility(name.as_bytes()).is_some()
}
