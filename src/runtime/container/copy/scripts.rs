//! The commands of a script, and of the script files that it runs.

use super::flow;
use super::products::in_workspace;
use crate::agent::places;
use crate::compact_sort::CompactSort;
use crate::runtime::ExecutionContext;
use crate::runtime::container::request;
use crate::shell::outline::{self, Command, LONGEST_SCRIPT};
use crate::shell::shebang;
use crate::sys::fs;
use crate::sys::os_str::OsStrExt;
use std::collections::{HashMap, HashSet};
use std::ffi::OsString;

/// Files and functions may run each other without end.
const MOST_FILES: usize = 32;
const MOST_CALLED_COMMANDS: usize = 5000;
const MOST_DIRECTORIES: usize = 64;
const MOST_SUBSTITUTIONS: usize = 64;

/// With those of each file and function in their place, and the traps last.
pub fn commands_of(context: &ExecutionContext) -> Vec<Command> {
    let (Ok(script), Ok(directory)) = (context.script(), request::directory(context)) else {
        return Vec::new();
    };
    if script.interpreter().is_some_and(|it| !it.is_posix_shell()) {
        return Vec::new();
    }
    // Only an interpreter is given the file.
    let file = script.file.as_ref().filter(|_| script.interpreter().is_some());
    let file = file.and_then(|it| it.strip_prefix(context.invowkfile.workspace()).ok());
    let name = file
        .map(|it| fs::join(places::WORKSPACE.as_bytes(), &fs::normal(it.as_os_str().as_bytes())));
    let directories = vec![directory.as_os_str().as_bytes().into()];
    let mut gathering = Gathering {
        context,
        directories,
        functions: HashMap::new(),
        called: HashSet::new(),
        assignments: Vec::new(),
        traps: Vec::new(),
        files: 0,
        called_commands: 0,
    };
    let quoted =
        |word: &OsString| word.to_string_lossy().chars().flat_map(outline::quoted).collect();
    let arguments = context.args.iter().map(quoted);
    let text = match name {
        Some(name) => with_own_place(&script.text, &name, &["0"]),
        None => outline::with_pwd_as_variable(&script.text),
    };
    let mut all = gathering.of_text(&text, Some(&arguments.collect::<Vec<_>>()));
    let mut rest = std::mem::take(&mut gathering.traps);
    if all.iter().any(|it| it.name().starts_with('$') || it.name() == "eval") {
        rest.extend(gathering.uncalled_functions());
    }
    let rest = gathering.follow(rest);
    all.extend(rest.into_iter().map(|it| Command { is_conditional: true, ..it }));
    all
}

struct Gathering<'a> {
    context: &'a ExecutionContext,
    /// The container's directories that the script has been in, as far as plain words show.
    directories: Vec<Vec<u8>>,
    functions: HashMap<String, Vec<Command>>,
    called: HashSet<String>,
    assignments: Vec<Command>,
    traps: Vec<Command>,
    files: usize,
    called_commands: usize,
}

impl Gathering<'_> {
    fn of_text(&mut self, text: &str, arguments: Option<&[String]>) -> Vec<Command> {
        let script = outline::commands(text.as_bytes());
        let mut script = flow::take_functions(script, &mut self.functions);
        arguments.inspect(|arguments| flow::pass_arguments(&mut script, arguments));
        self.follow(script)
    }

    fn follow(&mut self, script: Vec<Command>) -> Vec<Command> {
        let mut all = Vec::new();
        let mut may_have_ended = false;
        for mut command in flow::taken_branches(script) {
            command.is_conditional |= may_have_ended;
            let is_sourced = matches!(command.name(), "." | "source");
            let is_function = !command.is_definition && self.functions.contains_key(command.name());
            may_have_ended |= is_sourced;
            self.note_directory(&command);
            if self.assignments.len() < flow::MOST_FOLLOWED
                && command.words.iter().any(|it| it.contains('='))
            {
                self.assignments.push(command.clone());
            }
            let inner = if is_function { self.of_call(&command) } else { self.of_run(&command) };
            let mut inner = inner.unwrap_or_default();
            may_have_ended |= is_function && inner.iter().any(|it| it.name() == "exit");
            let only_parses = command.words.iter().any(|word| word == "-n");
            let has_other_shell = !is_sourced && !is_function;
            let depth = command.depth + usize::from(has_other_shell);
            for (index, it) in inner.iter_mut().enumerate() {
                it.is_conditional |= command.is_conditional || only_parses;
                it.has_other_shell |= has_other_shell;
                it.least_depth += if index == 0 { command.depth } else { depth };
                it.depth += depth;
            }
            let action = command.arguments().next().filter(|_| command.name() == "trap");
            self.traps.extend(outline::commands(action.unwrap_or_default().as_bytes()));
            // The body shows what becomes of a function's words.
            command.words.truncate(if is_function && !inner.is_empty() { 1 } else { usize::MAX });
            all.push(command);
            all.extend(inner);
        }
        all
    }

    fn note_directory(&mut self, command: &Command) {
        if command.name() == "cd"
            && self.directories.len() < MOST_DIRECTORIES
            && let Some(place) = command.operands().next()
        {
            let last = &self.directories[self.directories.len() - 1];
            self.directories.push(fs::clean(&fs::join(last, place.as_bytes())));
        }
    }

    /// One that calls itself is followed once, and a function `rm` stays a doubtful `rm`.
    fn of_call(&mut self, call: &Command) -> Option<Vec<Command>> {
        if self.called_commands >= MOST_CALLED_COMMANDS || call.name() == "rm" {
            return None;
        }
        let (name, body) = self.functions.remove_entry(call.name())?;
        self.called_commands += body.len();
        let mut script = body.clone();
        flow::pass_arguments(&mut script, &words_after(call, 1));
        let commands = self.follow(script);
        self.called.insert(name.clone());
        self.functions.insert(name, body);
        Some(commands)
    }

    fn uncalled_functions(&self) -> Vec<Command> {
        let mut names: Vec<_> =
            self.functions.keys().filter(|it| !self.called.contains(*it)).collect();
        names.compact_sort();
        names.into_iter().flat_map(|name| self.functions[name].clone()).collect()
    }

    /// Of the script file that this command runs, if any.
    fn of_run(&mut self, command: &Command) -> Option<Vec<Command>> {
        let word = match command.name() {
            "sh" | "bash" | "." | "source" => command.operands().next()?,
            name => Some(name).filter(|name| name.contains('/'))?,
        };
        let [name] =
            &outline::values(word, &self.assignments, &|it| (it == "PWD").then(|| ".".into()))[..]
        else {
            return None;
        };
        let mut candidates = self.directories.iter().rev().filter_map(|directory| {
            let path = fs::clean(&fs::join(directory, name.as_bytes()));
            let file =
                in_workspace(self.context.invowkfile.workspace(), places::in_workspace(&path)?);
            file.is_file().then_some((path, file))
        });
        let (path, file) = candidates.next().filter(|_| self.files < MOST_FILES)?;
        let is_guess = candidates.any(|(other, _)| other != path);
        self.files += 1;
        let text = crate::sys::read_file_within(&file, LONGEST_SCRIPT).ok()?;
        if text.contains(&0) || shebang::names_no_shell(&text) {
            return None;
        }
        let mut commands = if matches!(command.name(), "." | "source") {
            self.of_text(&with_own_place(&text, &path, &[]), None)
        } else {
            let arguments =
                words_after(command, command.words.iter().position(|it| it == word)? + 1);
            self.of_text(&with_own_place(&text, &path, &["0"]), Some(&arguments))
        };
        // After a `cd`, it may be another file of that name.
        commands.iter_mut().for_each(|it| it.is_conditional |= is_guess);
        Some(commands)
    }
}

fn words_after(command: &Command, count: usize) -> Vec<String> {
    let words = command.words.iter().skip(count);
    words.take_while(|word| !word.contains(['<', '>']) || word.contains(' ')).cloned().collect()
}

/// Works out the usual ways in which a script finds its own directory. `file` is its path in the
/// container, and `variables` hold that besides bash's own.
fn with_own_place(text: &[u8], file: &[u8], variables: &[&str]) -> String {
    let (mut text, file) = (outline::with_pwd_as_variable(text), String::from_utf8_lossy(file));
    for name in variables.iter().chain(&["BASH_SOURCE[0]", "BASH_SOURCE"]) {
        text = text.replace(&format!("${{{name}%/*}}"), directory_of(&file));
        text = text.replace(&format!("${{{name}}}"), &file).replace(&format!("${name}"), &file);
    }
    for _ in 0..MOST_SUBSTITUTIONS {
        let Some((range, path)) = known_substitution(&text) else { break };
        text.replace_range(range, &path);
    }
    text
}

/// The first that has none inside it, and only spells a path in the container.
fn known_substitution(text: &str) -> Option<(std::ops::Range<usize>, String)> {
    text.match_indices(['(', '`']).find_map(|(at, opener)| {
        let (start, closer) = match opener {
            "(" => (text[..at].strip_suffix('$')?.len(), ')'),
            _ => (at, '`'),
        };
        let end = at + 1 + text[at + 1..].find(['(', ')', '`', '\n'])?;
        let inner = Some(&text[at + 1..end]).filter(|_| text[end..].starts_with(closer))?;
        Some((start..end + 1, path_printed_by(inner)?))
    })
}

fn path_printed_by(text: &str) -> Option<String> {
    if text.contains('$') || !text.contains(places::WORKSPACE) {
        return None;
    }
    let commands = outline::commands(text.replace("CDPATH= ", "").as_bytes());
    let path = commands.first()?.operands().next().filter(|path| path.starts_with('/'))?;
    match commands.iter().map(Command::name).collect::<Vec<_>>()[..] {
        ["dirname"] => Some(directory_of(path).into()),
        ["realpath" | "readlink"] | ["cd", "pwd"] => {
            String::from_utf8(fs::clean(path.as_bytes())).ok()
        }
        _ => None,
    }
}

fn directory_of(path: &str) -> &str {
    path.rsplit_once('/').map_or(".", |(directory, _)| directory)
}
