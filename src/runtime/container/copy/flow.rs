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

/// Puts them in the place of `$1` and the like, as far as the script does not change them. After a
/// `shift` each of those may be any, which a loop at the start then says.
pub fn pass_arguments(script: &mut Vec<Command>, arguments: &[String]) {
    let replaces = |it: &Command| it.name() == "set" && it.words.iter().any(|word| word == "--");
    let change = script.iter().position(|it| it.name() == "shift" || replaces(it));
    let is_in_loop = |at: &usize| {
        script[*at..].iter().any(|it| it.name() == "done" && it.blocks < script[*at].blocks)
    };
    // In a loop, the change comes before the earlier commands too.
    let end = change.map_or(script.len(), |at| if is_in_loop(&at) { 0 } else { at });
    for command in &mut script[..end] {
        if command.name() == "for" && command.words.get(2).is_none_or(|word| word == "do") {
            command.words.splice(command.words.len().min(2).., ["in".into(), "$@".into()]);
        }
        let expand = |word: &String| match &**word {
            "$@" | "${@}" | "$*" | "$\\*" => arguments.to_vec(),
            _ => vec![with_arguments(word, arguments)],
        };
        command.words = command.words.iter().flat_map(expand).collect();
    }
    if change.is_some() && !script.iter().any(replaces) {
        let any = |name: &str| {
            let words = ["for", name, "in", ""].map(String::from);
            Command { words: [&words, arguments].concat(), ..Command::default() }
        };
        script.splice(..0, ["1", "2"].map(any));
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
    /// What its word may be, if the text shows that.
    subject: Option<Vec<String>>,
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
        let is_sure = matches!(&open[..], [only] if only.is_decided() && only.is_taken);
        let begins = command.name() == "case" && command.words.get(2).is_some_and(|it| it == "in");
        if begins {
            let subject = possible_values(&command.words[1], &script);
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
                case.has_matched |= case.is_taken && case.is_decided();
                (case.is_in_patterns, case.is_taken) = (true, false);
            }
        }
        taken.extend((is_reached && (begins || !is_pattern)).then(|| command.clone()));
        // Only the `case` itself stands around it, and nothing before it on its line decides.
        if is_sure
            && command.name() == "exit"
            && command.blocks == 1
            && command.depth == 0
            && !command.is_chained
        {
            break;
        }
    }
    taken
}

impl Case {
    fn is_decided(&self) -> bool {
        self.subject.as_ref().is_some_and(|values| values.len() == 1)
    }

    fn read_patterns(&mut self, patterns: &[String]) {
        if patterns.iter().any(|pattern| pattern.contains('$')) {
            self.subject = None;
        }
        let matches = |pattern: &String| {
            let pattern = Pattern::new(pattern.as_bytes(), Options::default());
            self.subject
                .as_ref()
                .is_none_or(|all| all.iter().any(|it| pattern.matches(it.as_bytes())))
        };
        self.is_taken |= !self.has_matched && patterns.iter().any(matches);
    }
}

/// Of a plain word, or of a variable that the script sets in one place, and for sure.
fn possible_values(word: &str, script: &[Command]) -> Option<Vec<String>> {
    if !word.contains('$') || script.len() > MOST_FOLLOWED {
        return Some(vec![word.into()]).filter(|_| !word.contains(['$', '\\']));
    }
    let may_vary = |it: &Command| matches!(it.name(), "read" | "eval" | "." | "source");
    let name = word.trim_matches(['$', '{', '}']).split(':').next()?;
    let mut setters = script.iter().filter(|it| !outline::given_to(name, it).is_empty());
    let setter = setters.next().filter(|it| !it.is_conditional || it.name() == "for")?;
    let is_argument = name.parse::<u8>().is_ok();
    if setters.next().is_some() || !is_argument && script.iter().any(may_vary) {
        return None;
    }
    let given = outline::given_to(name, setter);
    let is_known = |value: &&str| !value.contains(['$', '\\', '*', '?', '[']);
    given.iter().all(is_known).then(|| outline::values(word, script, &|_| None))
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
    fn any_of_the_arguments_may_be_the_first_after_a_shift() {
        let text = "set -e; while [ $# != 0 ]; do case $1 in a) do_a;; b) do_b;; c) do_c;; esac; shift; done";
        assert_eq!(way(text, &["a", "b"]), "do_a,do_b");
        assert_eq!(way("for it; do case $it in a) do_a;; b) do_b;; esac; done", &["b"]), "do_b");
        assert_eq!(way("set -- $X; case $1 in a) do_a;; b) do_b;; esac", &["b"]), "do_a,do_b");
    }

    #[test]
    fn a_sure_exit_ends_the_way() {
        let text = "case ${1:-} in -h) do_help; exit;; -q) x || exit;; esac; do_work";
        assert_eq!(way(text, &["-h"]), "do_help");
        assert_eq!(way(text, &["-q"]), "do_work");
    }
}
