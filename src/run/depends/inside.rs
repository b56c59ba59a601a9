//! Answers from inside the command's runtime, all from one run of one shell script.
//!
//! The script asks in the order that `judge` does and stops where it stops, so the answers need no
//! labels.

use super::{Answer, Fault, Question, first_custom, probe};
use crate::error::{Context, Error, Result};
use crate::project::{Capability, CustomCheck, Script};
use crate::runtime::script::{LoadedScript, shell_quote};
use crate::runtime::{ExecutionContext, Registry};
use crate::sys::fs;
use crate::sys::os_str::OsStrExt;
use crate::sys::temp::random_hex;

const FUNCTIONS: &str = include_str!("probe.sh");

pub fn answers(
    context: &ExecutionContext,
    registry: &Registry,
    entries: &[Vec<Question<'_>>],
    has_terminal: bool,
) -> Result<Vec<Answer>> {
    let binary = context.layout.as_ref().and_then(|layout| layout.binary.as_ref());
    let binary = word(&binary.map_or("".into(), |path| path.to_string_lossy()));
    let workspace = word(&workspace(context).to_string_lossy());
    let mut script = format!("_ivk_binary={binary} _ivk_workspace={workspace}\n{FUNCTIONS}");
    for (position, entry) in entries.iter().enumerate() {
        if position == first_custom(entries) {
            script += "[ -z \"$_ivk_failed\" ] || exit 0\n";
        }
        for &question in entry {
            script += &call(question, context, has_terminal)?;
            script += " || ";
        }
        script += "_ivk_failed=1\n";
    }
    let mut run = context.with_script(Script::inline(script));
    run.probe = true;
    run.args = Vec::new();
    let result = registry.execute_capture(&run)?;
    if !result.success() {
        let code = result.exit_code;
        let said = String::from_utf8_lossy(result.stderr.trim_ascii());
        return Err(Error::new(format!(
            "the dependency checks in the {} ended with {code}: {said}",
            context.runtime.name
        )));
    }
    let output = String::from_utf8_lossy(&result.stdout);
    let parts: Vec<_> = output.split('\0').collect();
    Ok(parts.chunks_exact(2).map(|pair| answer(pair[0], pair[1])).collect())
}

fn workspace(context: &ExecutionContext) -> std::path::PathBuf {
    context.path_for_script(&context.invowkfile.directory)
}

fn answer(verdict: &str, detail: &str) -> Answer {
    let (code, output) = detail.split_once(' ').unwrap_or((detail, ""));
    Some(match (verdict, code.parse()) {
        ("ok", _) => return None,
        ("absent", _) => Fault::Absent,
        ("mismatch", _) => Fault::Mismatch(detail.into()),
        ("denied", _) => Fault::Denied(detail.into()),
        ("exited", Ok(code)) => Fault::Exited(code, output.into()),
        _ => Fault::Other(detail.into()),
    })
}

/// A call of one of the script's functions.
fn call(question: Question<'_>, context: &ExecutionContext, has_terminal: bool) -> Result<String> {
    Ok(match question {
        Question::Variable(check) => {
            let name = &check.name;
            let pattern = word(check.validation.as_deref().unwrap_or_default());
            format!("_ivk_variable \"${{{name}+set}}\" \"${{{name}-}}\" {pattern}")
        }
        Question::Tool(name) => format!("_ivk_if command -v {}", word(name)),
        Question::File(path, check) => {
            let tests = [
                (check.readable, " -r read"),
                (check.writable, " -w write"),
                (check.executable, " -x execute"),
            ];
            let tests: String =
                tests.iter().filter(|(wanted, _)| *wanted).map(|(_, test)| *test).collect();
            let path = fs::join(workspace(context).as_os_str().as_bytes(), path.as_bytes());
            format!("_ivk_file {}{tests}", word(&String::from_utf8_lossy(&path)))
        }
        Question::Capability(Capability::LocalAreaNetwork) => "_ivk_if _ivk_has_route".into(),
        Question::Capability(Capability::Containers) => "_ivk_if _ivk_has_engine".into(),
        Question::Capability(Capability::Tty) if has_terminal => "_ivk_yes".into(),
        Question::Capability(Capability::Tty) => {
            "_ivk_no other 'not available: it takes a terminal and --ivk-interactive'".into()
        }
        Question::Capability(Capability::Internet) => {
            let url = word(&probe::internet_url());
            format!(
                "{{ _ivk_url={url}; _ivk_internal probe internet \"${{IVK_INTERNET_PROBE:-$_ivk_url}}\"; }}"
            )
        }
        Question::Command(name) => format!("_ivk_internal check-cmd {}", word(name)),
        Question::Custom(check) => {
            let pattern = word(check.expected_output.as_deref().unwrap_or_default());
            format!("_ivk_custom {} {pattern} {}", check.expected_code, custom(check, context)?)
        }
    })
}

fn custom(check: &CustomCheck, context: &ExecutionContext) -> Result<String> {
    let script = LoadedScript::load(
        &check.script,
        check.script.interpreter.as_deref(),
        &context.invowkfile,
    )?;
    let text = word(&String::from_utf8_lossy(&script.text));
    let Some(interpreter) = script.interpreter().filter(|_| !check.uses_host_shell) else {
        return Ok(format!("_ivk_evaluate {text}"));
    };
    // Engines mount /dev/shm for every user, also in an image that has no /tmp.
    let name = random_hex::<6>().context(|| "cannot name a temporary file")?;
    let file = format!("/dev/shm/ivk-check-{name}{}", interpreter.suffix());
    let program: Vec<_> = interpreter.words().map(word).collect();
    Ok(format!("_ivk_interpret {file} {text} {}", program.join(" ")))
}

fn word(text: &str) -> String {
    String::from_utf8_lossy(&shell_quote(text.as_bytes())).into()
}
