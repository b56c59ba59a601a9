//! The programs that find their files in ways which no script's text shows.

use crate::project::RuntimeType;
use crate::runtime::ExecutionContext;
use crate::shell::outline::{self, Command};
use crate::shell::{self, shebang};
use crate::sys::process::find_host_program;
use crate::utilities;

/// Like the utilities, they read only what their words name.
const PLAIN: [&str; 9] = ["sh", "bash", "dash", "ivk", "invowk", "git", "jq", "ssh", "rg"];

/// Utilities that start the program which their words name.
const LAUNCHERS: [&str; 5] = ["env", "nohup", "timeout", "flock", "xargs"];

const LUA_WALKERS: [&str; 6] = ["find", "ls", "cp", "tar", "grep", "du"];

const KEYWORDS: [&str; 9] = ["for", "case", "esac", "fi", "done", "}", "[[", "function", "in"];

const OTHER_LANGUAGES: [&str; 8] = [".py", ".js", ".mjs", ".ts", ".rb", ".pl", ".php", ".ps1"];

/// The one that the script is given to, or that a Lua script may start.
pub fn of_runtime(context: &ExecutionContext, starts_inside: bool) -> Option<String> {
    let script = context.script().ok()?;
    if is_lua(context) {
        let text = String::from_utf8_lossy(&script.text);
        return started_by_lua(&text, context).filter(|_| starts_inside);
    }
    let interpreter = script.interpreter().filter(|it| !it.is_posix_shell())?;
    (starts_inside || script.file.is_some()).then(|| interpreter.name().into())
}

fn is_lua(context: &ExecutionContext) -> bool {
    context.runtime.name == "virtual-lua"
}

/// Its calls' words are computed, so a utility that walks counts too.
fn started_by_lua(text: &str, context: &ExecutionContext) -> Option<String> {
    if !["invowk.cmd", "invowk.capture"].iter().any(|call| text.contains(call)) {
        return None;
    }
    // `text:find(…)` and `string.find` are Lua's own.
    let text = text.replace(":find", "").replace("string.find", "");
    let words: Vec<_> = text.split(|it: char| !it.is_alphanumeric() && it != '-').collect();
    let allowed = context.runtime.allowed_binaries.iter().map(|path| file_name(path));
    let mut candidates = allowed.filter(|name| !is_plain(name)).chain(LUA_WALKERS);
    candidates.find(|name| *name == "*" || words.contains(name)).map(String::from)
}

/// The one that this command of `script` starts.
pub fn started_by(
    command: &Command,
    script: &[Command],
    context: &ExecutionContext,
) -> Option<String> {
    // After `command`, which the outline drops, an option asks about a program.
    if is_lua(context) || command.name().starts_with('-') {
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
        return commands.iter().find_map(|command| started_by(command, script, context));
    }
    // A path in the module is judged by its file.
    if !name.starts_with('$') || name.contains('/') && !name.contains(":-") {
        return is_opaque(name, context).then(|| name.clone());
    }
    let values = outline::values(name, script, &|_| None);
    let is_known = !values.is_empty() && !values.iter().any(|it| is_opaque(it, context));
    (!is_known).then(|| name.clone())
}

fn is_command_option(word: &str) -> bool {
    word.starts_with('-') && !word.starts_with("--") && word.ends_with('c')
}

/// A name that leads to no program is a function's, a pattern's or the start of a here-document's
/// line. What an image has is not known.
fn is_opaque(name: &str, context: &ExecutionContext) -> bool {
    name.starts_with(|first: char| first.is_ascii_lowercase() || first == '/')
        && (name.starts_with('/') || !name.contains(['/', '*']))
        && !is_plain(name)
        && (context.runtime.kind == RuntimeType::Container || find_host_program(name).is_some())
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
