//! `--version` and `--help`, where the host has no program to answer them.

use super::options::show;
use super::{Job, Result};
use crate::shell::utility::Stop;
use std::io::Write;

const WIDTH: usize = 78;

/// Answers in place of a utility that has refused one of the two, or else keeps its refusal.
#[cold]
pub fn answer(job: &mut Job<'_>, refusal: Stop) -> Result {
    let option = match (&refusal, job.args) {
        (Stop::Unsupported(what), _) if let Some(option) = what.strip_prefix("option ") => {
            option.to_owned()
        }
        (Stop::Io(_), _) if job.out.has_failed() => return Err(refusal),
        (_, [only]) => show(only).into_owned(),
        _ => return Err(refusal),
    };
    if !matches!(&option[..], "--version" | "--help") {
        return Err(refusal);
    } else if job.can_defer_to_host() {
        return Err(Stop::Unsupported(format!("option {option}")));
    }
    let name = show(job.name);
    writeln!(job.out, "{name} (ivk) {}", env!("CARGO_PKG_VERSION"))?;
    if option == "--help" {
        writeln!(job.out, "Usage: {name} [OPTION...] [OPERAND...]")?;
        job.out.write_all(list_options(job.syntax.get()).as_bytes())?;
    }
    Ok(())
}

/// The options of a syntax as they are typed, in lines.
fn list_options(syntax: &str) -> String {
    let mut lines: Vec<String> = Vec::new();
    for option in syntax.split_ascii_whitespace().filter(|word| *word != "+").map(spell) {
        match lines.last_mut().filter(|line| line.len() + option.len() + 2 <= WIDTH) {
            Some(line) => *line += &format!("  {option}"),
            None => lines.push(format!("  {option}")),
        }
    }
    if lines.is_empty() { String::new() } else { format!("Options:\n{}\n", lines.join("\n")) }
}

fn spell(word: &str) -> String {
    let (names, value) = match word.trim_start_matches('+').split_once('=') {
        Some((names, "?")) => (names, "[=VALUE]"),
        Some((names, _)) => (names, " VALUE"),
        None => (word.trim_start_matches('+'), ""),
    };
    let dashed = |name: &str| match name {
        "#" => "-NUM".into(),
        _ if name.len() == 1 => format!("-{name}"),
        _ => format!("--{name}"),
    };
    names.split('|').map(dashed).collect::<Vec<_>>().join(", ") + value
}
