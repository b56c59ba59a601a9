//! The programs that find their files in ways which no script's text shows.

use crate::project::RuntimeType;
use crate::runtime::ExecutionContext;
use crate::shell::outline::Command;
use crate::shell::{self, shebang};
use crate::sys::process::find_host_program;
use crate::utilities;

/// Like the utilities, they read only what their words name.
const PLAIN: [&str; 9] = ["sh", "bash", "dash", "ivk", "invowk", "git", "jq", "ssh", "rg"];

/// Utilities that start the program which their words name.
const LAUNCHERS: [&str; 4] = ["env", "nohup", "timeout", "flock"];

const KEYWORDS: [&str; 9] = ["for", "case", "esac", "fi", "done", "}", "[[", "function", "in"];

const OTHER_LANGUAGES: [&str; 8] = [".py", ".js", ".mjs", ".ts", ".rb", ".pl", ".php", ".ps1"];

/// The one that the script is given to, or that the runtime lets a Lua script start.
pub fn of_runtime(context: &ExecutionContext, starts_inside: bool) -> Option<String> {
    let script = context.script().ok()?;
    let interpreter = script.interpreter().filter(|it| !it.is_posix_shell());
    match interpreter.map(|it| it.name()) {
        Some(name) if name != "lua" && (starts_inside || script.file.is_some()) => {
            Some(name.into())
        }
        _ if starts_inside && context.runtime.name == "virtual-lua" => {
            context.runtime.allowed_binaries.iter().find(|name| !is_plain(name)).cloned()
        }
        _ => None,
    }
}

/// The one that this command starts. A name that leads to no program is a function's, a pattern's
/// or the start of a here-document's line; what an image has is not known.
pub fn started_by<'a>(command: &'a Command, context: &ExecutionContext) -> Option<&'a str> {
    let is_setting = |word: &&str| {
        word.contains('=')
            || LAUNCHERS.contains(word)
            || word.starts_with(|first: char| first == '-' || first.is_ascii_digit())
    };
    let name = command.words.iter().map(String::as_str).find(|word| !is_setting(word))?;
    let is_word = name.starts_with(|first: char| first.is_ascii_lowercase() || first == '/');
    let exists =
        || context.runtime.kind == RuntimeType::Container || find_host_program(name).is_some();
    let is_shell = context.runtime.name != "virtual-lua";
    (is_shell && is_word && !is_plain(name) && exists()).then_some(name)
}

/// Whether a module's file is a program, and no shell's script.
pub fn is_one(file: &str, content: &[u8]) -> bool {
    let first_line = content.split(|&byte| byte == b'\n').next().unwrap_or_default();
    let names_shell = |line: &[u8]| {
        let mut words = line.split(|&byte| byte == b'/' || byte.is_ascii_whitespace());
        words.any(|word| word.ends_with(b"sh"))
    };
    OTHER_LANGUAGES.iter().any(|suffix| file.ends_with(suffix))
        || content.starts_with(b"\x7fELF")
        || shebang::line(first_line).is_some_and(|line| !names_shell(line))
}

fn is_plain(program: &str) -> bool {
    let name = program.rsplit('/').next().unwrap_or(program);
    PLAIN.contains(&name)
        || KEYWORDS.contains(&name)
        || shell::is_builtin(name.as_bytes())
        || utilities::userland().utility(name.as_bytes()).is_some()
}
