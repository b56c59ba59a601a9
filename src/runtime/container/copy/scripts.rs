//! The commands of a script, and of the script files that it runs.

use super::products::in_workspace;
use crate::agent::places;
use crate::runtime::ExecutionContext;
use crate::runtime::container::request;
use crate::shell::outline::{self, Command, LONGEST_SCRIPT};
use crate::sys::fs;
use crate::sys::os_str::OsStrExt;

/// Files may run each other without end.
const MOST_FILES: usize = 32;
const MOST_DIRECTORIES: usize = 64;
const MOST_SUBSTITUTIONS: usize = 64;

/// With those of each file in their place, and the traps last.
pub fn commands_of(context: &ExecutionContext) -> Vec<Command> {
    let (Ok(script), Ok(directory)) = (context.script(), request::directory(context)) else {
        return Vec::new();
    };
    // Only an interpreter is given the file.
    let file = script.file.as_ref().filter(|_| script.interpreter().is_some());
    let file = file.and_then(|it| it.strip_prefix(context.invowkfile.workspace()).ok());
    let name = file
        .map(|it| fs::join(places::WORKSPACE.as_bytes(), &fs::normal(it.as_os_str().as_bytes())));
    let directories = vec![directory.as_os_str().as_bytes().into()];
    let mut gathering = Gathering { context, directories, traps: Vec::new(), files: 0 };
    let mut all = gathering.commands(&script.text, name.as_deref());
    all.extend(gathering.traps.into_iter().map(|it| Command { is_conditional: true, ..it }));
    all
}

struct Gathering<'a> {
    context: &'a ExecutionContext,
    /// The container's directories that the script has been in, as far as plain words show.
    directories: Vec<Vec<u8>>,
    traps: Vec<Command>,
    files: usize,
}

impl Gathering<'_> {
    /// `name` is the text's file in the container.
    fn commands(&mut self, text: &[u8], name: Option<&[u8]>) -> Vec<Command> {
        let mut all = Vec::new();
        let mut may_have_ended = false;
        for mut command in outline::commands(with_own_place(text, name).as_bytes()) {
            command.is_conditional |= may_have_ended;
            let is_sourced = matches!(command.name(), "." | "source");
            may_have_ended |= is_sourced;
            if command.name() == "cd"
                && self.directories.len() < MOST_DIRECTORIES
                && let Some(place) = command.operands().next()
            {
                let last = &self.directories[self.directories.len() - 1];
                self.directories.push(fs::clean(&fs::join(last, place.as_bytes())));
            }
            let file = self.file_run_by(&command);
            let mut inner =
                file.map_or(Vec::new(), |(path, text)| self.commands(&text, Some(&path)));
            let only_parses = command.words.iter().any(|word| word == "-n");
            let depth = command.depth + usize::from(!is_sourced);
            for (index, it) in inner.iter_mut().enumerate() {
                it.is_conditional |= command.is_conditional || only_parses;
                it.has_other_shell |= !is_sourced;
                it.least_depth += if index == 0 { command.depth } else { depth };
                it.depth += depth;
            }
            let action = command.arguments().next().filter(|_| command.name() == "trap");
            self.traps.extend(outline::commands(action.unwrap_or_default().as_bytes()));
            all.push(command);
            all.extend(inner);
        }
        all
    }

    /// Its path in the container, and its text.
    fn file_run_by(&mut self, command: &Command) -> Option<(Vec<u8>, Vec<u8>)> {
        let name = match command.name() {
            "sh" | "bash" | "." | "source" => command.operands().next()?,
            name => Some(name).filter(|name| name.contains('/'))?,
        };
        let (path, file) = self.directories.iter().rev().find_map(|directory| {
            let path = fs::clean(&fs::join(directory, name.as_bytes()));
            let file =
                in_workspace(self.context.invowkfile.workspace(), places::in_workspace(&path)?);
            (self.files < MOST_FILES && file.is_file()).then_some((path, file))
        })?;
        self.files += 1;
        let text = crate::sys::read_file_within(&file, LONGEST_SCRIPT).ok()?;
        (!text.contains(&0)).then_some((path, text))
    }
}

/// Works out the usual ways in which a script finds its own directory.
fn with_own_place(text: &[u8], name: Option<&[u8]>) -> String {
    let mut text = String::from_utf8_lossy(text).into_owned();
    let Some(name) = name.map(String::from_utf8_lossy) else { return text };
    for spelling in ["${0%/*}", "${BASH_SOURCE%/*}", "${BASH_SOURCE[0]%/*}"] {
        text = text.replace(spelling, directory_of(&name));
    }
    for spelling in ["$0", "${0}", "${BASH_SOURCE[0]}", "${BASH_SOURCE}", "$BASH_SOURCE"] {
        text = text.replace(spelling, &name);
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
