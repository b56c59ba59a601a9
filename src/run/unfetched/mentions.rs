//! The words of a script that may be paths in its module. This errs on the side of too many.

use crate::shell::outline::{self, Command};
use crate::shell::pattern::{Options, Pattern, expand_braces};
use std::collections::BTreeSet;

/// Paths that begin so lead out of the module.
const ELSEWHERE: [&str; 4] = ["IVK_PROJECT_DIR", "IVK_CALLER_DIR", "HOME", "mktemp"];

/// To these, `.` and `*` mean files.
const WALKERS: [&str; 13] = [
    "for",
    "ls",
    "find",
    "cp",
    "rsync",
    "tar",
    "zip",
    "cat",
    "grep",
    "rg",
    "du",
    "wc",
    "run-parts",
];

/// Of `read` and `os.date`, which look like globs.
const LUA_FORMATS: [&str; 8] = ["*a", "*all", "*l", "*L", "*line", "*n", "*number", "*t"];

pub struct Mention {
    pub word: String,
    /// None stands for the whole module.
    names: Vec<Pattern>,
}

impl Mention {
    /// Whether it is a word like any other, and no more than the name of a directory above this.
    pub fn is_mere_word_for(&self, path: &str) -> bool {
        self.word.chars().all(|it| it.is_alphanumeric() || "-_".contains(it))
            && path.rsplit('/').next() != Some(&self.word)
    }

    /// Whether it ends in this file's name, or in a glob for that.
    pub fn names(&self, file: &str) -> bool {
        let name = file.rsplit('/').next().unwrap_or(file);
        self.may_reach(file) && self.names.last().is_some_and(|it| it.matches(name.as_bytes()))
    }

    /// Whether it may be this path, a directory above it or a file beneath it. The script may have
    /// changed its directory, so the word may begin anywhere.
    pub fn may_reach(&self, path: &str) -> bool {
        let parts: Vec<_> = path.split('/').collect();
        if is_documentation(path) && (self.names.is_empty() || self.word == "*") {
            return false;
        }
        (0..parts.len()).any(|start| {
            self.names.iter().zip(&parts[start..]).all(|(name, part)| name.matches(part.as_bytes()))
        })
    }
}

/// `starts_inside` is whether the script's directory is the module's, or one beneath it. `on_inside`
/// hears of each command that may run there or be sent there, and of all the script's.
pub fn in_text(
    text: &[u8],
    starts_inside: bool,
    on_inside: &mut dyn FnMut(&Command, &[Command]),
) -> Vec<Mention> {
    let text = outline::with_pwd_as_variable(text);
    let commands = outline::commands(text.as_bytes());
    let names_it = |text: &str| ELSEWHERE.iter().any(|name| text.contains(name));
    let assignments = commands.iter().flat_map(|it| &it.words).filter_map(|it| it.split_once('='));
    let variables: BTreeSet<_> = assignments.filter(|it| names_it(it.1)).map(|it| it.0).collect();
    let is_elsewhere = |word: &str| {
        let rest = word.strip_prefix('$').map(|rest| rest.trim_start_matches('{'));
        let variable = rest.and_then(|rest| rest.split(['/', '}']).next());
        names_it(word) || variable.is_some_and(|name| variables.contains(name))
    };
    // For each subshell that is open.
    let mut are_inside = vec![starts_inside];
    // The variables that may hold the module's directory.
    let mut ways_back = vec!["OLDPWD"];
    let mut words = BTreeSet::new();
    for (index, command) in commands.iter().enumerate() {
        are_inside.truncate(command.least_depth + 1);
        are_inside.resize(command.depth + 1, are_inside[are_inside.len() - 1]);
        let is_inside = &mut are_inside[command.depth];
        if matches!(command.name(), "cd" | "pushd" | "popd") {
            let goes_back =
                command.name() == "popd" || command.words.iter().any(|word| word == "-");
            let place = command.operands().next().unwrap_or("$HOME");
            *is_inside = goes_back || !is_elsewhere(place) && (*is_inside || place.contains('$'));
        }
        let changes_directory = |pair: &[String]| pair[0] == "-C" && is_elsewhere(&pair[1]);
        let is_here = *is_inside && !command.words.windows(2).any(changes_directory);
        ways_back.extend(way_back(command, commands.get(index + 1), *is_inside));
        let leads_back = |word: &String| ways_back.iter().any(|name| is_value_of(name, word));
        if is_here || command.words.iter().any(leads_back) {
            on_inside(command, &commands);
        }
        if is_here {
            words.extend(implied_by(command).iter().map(|&word| word.to_owned()));
        }
        let is_path = |word: &String| !is_elsewhere(word) && (is_here || word.contains('$'));
        words.extend(paths_in(command).into_iter().filter(is_path));
    }
    words.into_iter().filter_map(mention).collect()
}

/// The variable in which this command keeps the script's directory, or the one that it is in.
fn way_back<'a>(command: &'a Command, next: Option<&Command>, is_inside: bool) -> Option<&'a str> {
    let (name, value) = command.words.iter().find_map(|word| word.split_once('='))?;
    // The outline ends a command at a substitution that has no quotes.
    let inner = next.filter(|_| value == "$").map_or("", Command::name);
    let holds = |texts: &[&str]| texts.iter().any(|text| value.contains(text));
    let is_own = holds(&["$0", "${0", "BASH_SOURCE"]) || ["dirname", "cd"].contains(&inner);
    (is_own || is_inside && holds(&["PWD"])).then_some(name)
}

/// Whether the word has the variable's value with nothing after it.
fn is_value_of(variable: &str, word: &str) -> bool {
    let last = word.trim_end_matches(['/', '}']).rsplit_once('$');
    last.is_some_and(|(_, name)| name.trim_start_matches('{') == variable)
}

/// Whether it may enter a directory that a word names.
pub fn enters_directories(command: &Command) -> bool {
    WALKERS.contains(&command.name()) || matches!(command.name(), "cd" | "pushd")
}

/// What a program reads when it is told nothing.
fn implied_by(command: &Command) -> &'static [&'static str] {
    let recurses = |word: &String| word.starts_with('-') && word.contains(['r', 'R']);
    let begins_with_test =
        command.words.get(1).is_some_and(|it| it.starts_with('-') && it.len() > 2);
    let patterns = command.words.iter().filter(|word| *word == "-e").count().max(1);
    match (command.name(), command.operands().count()) {
        ("find", _) if begins_with_test => &["."],
        ("make", _) => &["Makefile", "makefile", "GNUmakefile"],
        ("ls" | "find", 0) | ("rg", 1) => &["."],
        ("grep", count) if count == patterns && command.words.iter().any(recurses) => &["."],
        _ => &[],
    }
}

fn paths_in(command: &Command) -> Vec<String> {
    let prints = matches!(command.name(), "echo" | "printf") && !command.is_piped;
    let walks = WALKERS.contains(&command.name());
    let has_only_pattern =
        matches!((command.name(), command.operands().count()), ("grep" | "rg", 1));
    let mut paths = Vec::new();
    for (index, word) in command.words.iter().enumerate() {
        // Such as the directory of the script, which no text shows.
        let is_computed = word.starts_with('$') && !word.contains('/');
        paths.extend(
            (is_computed && matches!(command.name(), "ls" | "find")).then(|| "$PWD".into()),
        );
        // Another program may take a quoted wildcard for one.
        let word = word.replace('\\', "");
        let word =
            word.split_once(":-").map_or(word.clone(), |(_, default)| default.replacen('}', "", 1));
        let choices = expand_braces(word.as_bytes()).unwrap_or_default();
        let choices: Vec<_> = choices.iter().map(|it| String::from_utf8_lossy(it)).collect();
        let is_break = |it: char| it.is_whitespace() || ",=:<>'\"()".contains(it);
        for piece in choices.iter().flat_map(|choice| choice.split(is_break)) {
            let is_path = match piece {
                "." | "./" | "*" | "./*" | "$PWD" | "${PWD}" => {
                    walks && !has_only_pattern && piece == word
                }
                // The outline ends a command at a call's parenthesis.
                _ if LUA_FORMATS.contains(&piece) && (index == 0 || word.contains("read")) => false,
                "test" if index == 0 => false,
                _ if word.starts_with("--exclude")
                    || piece.starts_with(['/', '~']) && piece == word && index > 0 =>
                {
                    false
                }
                _ if prints => piece.contains(['*', '/']),
                _ => true,
            };
            paths.extend(is_path.then(|| piece.to_owned()));
            // A module of Lua's or Python's.
            if is_path
                && !piece.contains(['/', '*'])
                && (index == 0 || matches!(command.name(), "import" | "from" | "require" | "local"))
            {
                let path = piece.replace('.', "/");
                paths.extend([format!("{path}.lua"), format!("{path}.py"), path]);
            }
        }
    }
    paths
}

fn mention(word: String) -> Option<Mention> {
    let names = word.split('/').filter(|name| !matches!(*name, "" | "." | ".."));
    // A variable or an anchor may be any directory at the start, and any name later.
    let names = names.skip_while(|name| name.contains('$') || name.starts_with('@'));
    let names = names.map(|name| if name.contains('$') { "*" } else { name });
    let names: Vec<_> = names.map(|it| Pattern::new(it.as_bytes(), Options::default())).collect();
    let is_whole = matches!(&*word, "." | "./" | "$PWD" | "${PWD}");
    (is_whole || !names.is_empty()).then_some(Mention { word, names })
}

pub fn is_documentation(path: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or(path).to_ascii_lowercase();
    name.ends_with(".md")
        || ["readme", "license", "licence", "copying"].iter().any(|it| name.starts_with(it))
        || ["docs/", "doc/", ".github/"].iter().any(|it| path.starts_with(it))
}
