//! What a script's arguments say of the way that it takes.

use crate::shell::outline::{self, Command};
use crate::shell::pattern::{Options, Pattern};
use std::collections::HashMap;

/// In a longer script, few variables are looked up: each costs a pass over the text.
pub const MOST_FOLLOWED: usize = 1000;

/// Moves each function's body out of the script. Its `NAME()` stays.
pub fn take_functions(
    script: Vec<Command>,
    functions: &mut HashMap<String, Vec<Command>>,
) -> Vec<Command> {
    let mut rest = Vec::new();
    let mut commands = script.into_iter().peekable();
    while let Some(command) = commands.next() {
        let is_inside = |inner: &Command| inner.blocks > command.blocks;
        if command.is_definition && commands.peek().is_some_and(is_inside) {
            let body = std::iter::from_fn(|| commands.next_if(is_inside)).collect();
            functions.insert(command.words[command.words.len() - 1].clone(), body);
        }
        rest.push(command);
    }
    rest
}

/// Puts them in the place of `$1` and the like, as far as the script does not change them.
pub fn pass_arguments(script: &mut [Command], arguments: &[String]) {
    let changes_them = |it: &Command| {
        it.name() == "shift" || it.name() == "set" && it.words.iter().any(|word| word == "--")
    };
    let end = script.iter().position(changes_them).unwrap_or(script.len());
    // In a loop, the change comes before the earlier commands too.
    if script[end..].iter().any(|it| it.name() == "done" && it.blocks < script[end].blocks) {
        return;
    }
    for command in &mut script[..end] {
        let expand = |word: &String| match &**word {
            "$@" | "${@}" | "$*" | "$\\*" => arguments.to_vec(),
            _ => vec![with_arguments(word, arguments)],
        };
        command.words = command.words.iter().flat_map(expand).collect();
    }
}

fn with_arguments(word: &str, arguments: &[String]) -> String {
    let mut pieces = word.split('$');
    let mut text = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let (inner, after) = match piece.strip_prefix('{').and_then(|it| it.split_once('}')) {
            Some(braced) => braced,
            None => piece.split_at_checked(1).unwrap_or_default(),
        };
        let (number, default) = inner.split_once(":-").unwrap_or((inner, ""));
        match number.parse::<usize>().ok().and_then(|number| number.checked_sub(1)) {
            Some(index) => {
                let given = arguments.get(index).filter(|value| !value.is_empty());
                text.extend([given.map_or(default, String::as_str), after]);
            }
            None => text.extend(["$", piece]),
        }
    }
    text
}

struct Case {
    /// If the text shows it.
    subject: Option<String>,
    is_in_patterns: bool,
    is_taken: bool,
    has_matched: bool,
}

/// Less the patterns of each `case`, and the branches that its word rules out.
pub fn taken_branches(script: Vec<Command>) -> Vec<Command> {
    let mut taken = Vec::new();
    let mut open: Vec<Case> = Vec::new();
    for command in &script {
        let is_reached = open.iter().all(|case| case.is_taken || case.is_in_patterns);
        let begins = command.name() == "case" && command.words.get(2).is_some_and(|it| it == "in");
        if begins {
            let subject = only_value(&command.words[1], &script);
            open.push(Case { subject, is_in_patterns: true, is_taken: false, has_matched: false });
        } else if command.name() == "esac" {
            open.pop();
        }
        let mut is_pattern = false;
        if let Some(case) = open.last_mut() {
            is_pattern = case.is_in_patterns;
            if is_pattern {
                case.read_patterns(&command.words[if begins { 3 } else { 0 }..]);
                case.is_in_patterns = !command.closes;
            }
            if command.ends_branch {
                case.has_matched |= case.is_taken && case.subject.is_some();
                (case.is_in_patterns, case.is_taken) = (true, false);
            }
        }
        taken.extend((is_reached && (begins || !is_pattern)).then(|| command.clone()));
    }
    taken
}

impl Case {
    fn read_patterns(&mut self, patterns: &[String]) {
        if patterns.iter().any(|pattern| pattern.contains('$')) {
            self.subject = None;
        }
        let matches = |pattern: &String| {
            let pattern = Pattern::new(pattern.as_bytes(), Options::default());
            self.subject.as_ref().is_none_or(|subject| pattern.matches(subject.as_bytes()))
        };
        self.is_taken |= !self.has_matched && patterns.iter().any(matches);
    }
}

/// Of a word whose variables the script sets once, and for sure.
fn only_value(word: &str, script: &[Command]) -> Option<String> {
    if !word.contains('$') || script.len() > MOST_FOLLOWED {
        return Some(word.into()).filter(|_| !word.contains(['$', '\\']));
    }
    let may_vary = |it: &Command| matches!(it.name(), "read" | "getopts" | "eval" | "." | "source");
    let name = word.trim_matches(['$', '{', '}']);
    let sets_it = |it: &&Command| {
        it.words.iter().any(|word| word.split_once('=').is_some_and(|it| it.0 == name))
    };
    let is_sure = matches!(script.iter().filter(sets_it).collect::<Vec<_>>()[..], [only] if !only.is_conditional);
    if !is_sure || script.iter().any(may_vary) {
        return None;
    }
    // A value with blanks comes in pieces too.
    let [value] = <[_; 1]>::try_from(outline::values(word, script, &|_| None)).ok()?;
    Some(value).filter(|value| !value.contains('\\'))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn way(text: &str, arguments: &[&str]) -> String {
        let mut script = take_functions(outline::commands(text.as_bytes()), &mut HashMap::new());
        pass_arguments(&mut script, &arguments.iter().map(|&it| it.into()).collect::<Vec<_>>());
        let names = taken_branches(script).into_iter().map(|it| it.words.join(" "));
        names.filter(|it| it.starts_with("do_")).collect::<Vec<_>>().join(",")
    }

    #[test]
    fn only_the_first_branch_that_matches_is_taken() {
        let text = "f() { if a; then do_never; fi; }\nverb=${1:-lint}\ncase $verb in\n a|b*) do_a $2;;\n\
            lint) case $X in x) do_x ;; y) do_y\n;; esac ;;\n (*) do_other\nesac; do_last";
        assert_eq!(way(text, &["big", "two"]), "do_a two,do_last");
        assert_eq!(way(text, &[]), "do_x,do_y,do_last");
        assert_eq!(way(text, &["z"]), "do_other,do_last");
    }

    #[test]
    fn arguments_that_a_loop_shifts_rule_nothing_out() {
        let text = "set -e; while [ $# != 0 ]; do case $1 in a) do_a;; b) do_b;; esac; shift; done";
        assert_eq!(way(text, &["a", "b"]), "do_a,do_b");
    }
}
