//! The commands that a script runs by calling `ivk`. Its text is all there is to go by, so this
//! errs on the side of too many.

use crate::project::{CommandId, INVOWKFILE, Project};
use crate::runtime::{ExecutionContext, RuntimeChoice};
use std::collections::BTreeSet;
use std::sync::Arc;

/// The most words of a call that are tried as one name.
const LONGEST_NAME: usize = 16;

/// Those with a script, and all that they need or call in turn, apart from the caller itself.
pub fn callees(project: &Project, caller: &ExecutionContext) -> Vec<ExecutionContext> {
    let mut found = Vec::new();
    let mut seen = BTreeSet::new();
    let mut pending = named_by(project, caller);
    while let Some(id) = pending.pop() {
        let file = &project.sources()[id.source];
        let is_caller =
            Arc::ptr_eq(file, &caller.invowkfile) && file.name(id.index) == caller.command.name;
        if is_caller || !seen.insert(id) {
            continue;
        }
        let command = Arc::new(project.command(id));
        let calls = command.needs.iter().chain(&command.steps);
        pending.extend(calls.flat_map(|call| project.resolve_all(file, &call.cmd)).flatten());
        if let Ok(mut callee) =
            ExecutionContext::for_command(file, command, RuntimeChoice::default())
        {
            // What `-e` and `-E` give holds in a nested call.
            callee.env.files.clone_from(&caller.env.files);
            callee.env.vars.clone_from(&caller.env.vars);
            callee.env.caller_directory.clone_from(&caller.env.caller_directory);
            callee.env_cache = caller.env_cache.clone();
            pending.extend(named_by(project, &callee));
            found.push(callee);
        }
    }
    found
}

/// Whether the script calls `ivk`, and may do so where another invowkfile holds.
pub fn may_call_elsewhere(project: &Project, caller: &ExecutionContext) -> bool {
    let Some(text) = calling_text(caller) else { return false };
    let text = text.replace("--ivk-dir=", "--ivk-dir ");
    let words: Vec<_> = words(&text).collect();
    let moves = words.windows(2).filter(|pair| matches!(pair[0], "cd" | "pushd" | "--ivk-dir"));
    let workdir = caller.effective_workdir();
    let is_foreign = |place: &str| {
        if place.contains(['$', '~', '*']) {
            return place.trim_matches(['$', '{', '}']) != "IVK_PROJECT_DIR";
        }
        let Ok(place) = workdir.join(place).canonicalize() else { return false };
        place.ancestors().find(|it| it.join(INVOWKFILE).exists()).is_some_and(|found| {
            let mut known = project.sources().iter().flat_map(|file| file.directory.canonicalize());
            !known.any(|directory| directory == found)
        })
    };
    moves.map(|pair| pair[1]).chain(["."]).any(is_foreign)
}

/// The script, if it calls `ivk`.
fn calling_text(caller: &ExecutionContext) -> Option<String> {
    let script = caller.script().ok().filter(|script| calls_ivk(&script.text))?;
    Some(String::from_utf8_lossy(&script.text).replace("\\\n", " "))
}

pub(super) fn calls_ivk(script: &[u8]) -> bool {
    let mentions = |name: &[u8]| script.windows(name.len()).any(|window| window == name);
    (mentions(b"ivk") || mentions(b"invowk")) && words(&String::from_utf8_lossy(script)).any(is_ivk)
}

fn is_ivk(word: &str) -> bool {
    matches!(word.rsplit('/').next(), Some("ivk" | "invowk"))
}

const SEPARATORS: [char; 7] = ['\n', ';', '&', '|', '(', ')', '`'];

fn words(text: &str) -> impl Iterator<Item = &str> {
    let ends_word = |it: char| it.is_whitespace() || SEPARATORS.contains(&it) || "\"'".contains(it);
    text.split(ends_word).filter(|word| !word.is_empty())
}

fn named_by(project: &Project, caller: &ExecutionContext) -> Vec<CommandId> {
    let Some(text) = calling_text(caller) else { return Vec::new() };
    let sources = sources_in_reach(project, caller, &text);
    let mut found = Vec::new();
    for command in text.split(SEPARATORS).filter(|command| words(command).any(is_ivk)) {
        let is_operand = |word: &&str| !word.starts_with(['-', '@']) && !word.contains('=');
        let after_ivk = words(command).skip_while(|word| !is_ivk(word)).skip(1);
        let operands: Vec<_> = after_ivk.filter(is_operand).collect();
        let operands = operands.strip_prefix(&["cmd"]).unwrap_or(&operands);
        for start in 0..operands.len() {
            for end in start + 1..=operands.len().min(start + LONGEST_NAME) {
                let name = operands[start..end].join(" ");
                found.extend(sources.iter().filter_map(|&source| project.find_in(source, &name)));
            }
        }
        // A variable may complete any name, and no name at all means the default.
        let line = operands.join(" ");
        if let Some(known) = line.split_once('$').map(|it| it.0).or(line.is_empty().then_some("")) {
            for &source in &sources {
                let names = project.sources()[source].names().enumerate();
                let fitting = names.filter(|(_, name)| name.starts_with(known));
                found.extend(fitting.map(|(index, _)| CommandId { source, index }));
            }
        }
    }
    found
}

/// A sub-project's script reaches its siblings only by naming them, or from another directory.
fn sources_in_reach(project: &Project, caller: &ExecutionContext, script: &str) -> Vec<usize> {
    let own = &caller.invowkfile;
    let words: BTreeSet<_> = words(script).map(|word| word.trim_start_matches('@')).collect();
    let leaves = ["cd", "pushd"].iter().any(|word| words.contains(word))
        || ["--ivk-dir", "@*", "@$"].iter().any(|text| script.contains(text))
        || caller.declared_workdir().is_some();
    let reaches = |&source: &usize| {
        let name = project.sources()[source].source.as_str();
        !project.is_subproject(source) || name == own.source || words.contains(name)
    };
    (0..project.sources().len()).filter(|it| own.depth() == 0 || leaves || reaches(it)).collect()
}
