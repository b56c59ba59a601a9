//! What a script's text says of the workspace's files.

mod uses;

pub use uses::{ModeChange, USUAL_MODE, Use};

use crate::agent::places;
use crate::agent::removal::{is_glob_for_directories, is_recursive_option};
use crate::runtime::container::request;
use crate::runtime::{ExecutionContext, environment};
use crate::shell::outline::{self, Command};
use crate::sys::fs;
use crate::sys::os_str::OsStrExt;

const TESTS: [&str; 3] = ["[", "[[", "test"];
const READERS: [&str; 10] =
    ["grep", "ls", "stat", "cmp", "diff", "sed", "head", "awk", ".", "source"];
/// Their last operand is where the copy goes.
const COPIERS: [&str; 3] = ["cp", "rsync", "scp"];
const PACKERS: [&str; 4] = ["tar", "zip", "cat", "gzip"];

/// What a command does with a glob, which begins at the workspace.
pub enum Role {
    Enters(Vec<u8>),
    LooksFor(Vec<u8>),
    /// For a file whose name the text does not show.
    LooksForAny,
    Copies(Vec<u8>),
    /// By `mv` or `rmdir`, which cannot be done here in the script's stead.
    TakesAway(Vec<u8>),
    Removes(Remover),
    Uses(Vec<u8>, Use),
    /// Beneath this directory, what has one of these names.
    Finds(Vec<u8>, Vec<Vec<u8>>, Use),
    ChangesMode(ModeChange),
}

#[derive(Clone)]
pub struct Remover {
    pub glob: Vec<u8>,
    pub is_recursive: bool,
    /// It does not mind that nothing is there.
    pub is_forced: bool,
    /// It removes all that the glob matches, and not a choice of that.
    pub is_plain: bool,
    /// A script that succeeds has run it.
    pub is_unconditional: bool,
    /// What the script has found may decide whether it runs, or on what.
    pub is_steered: bool,
    /// The agent notes its calls.
    pub is_noted: bool,
    /// But not if the shell that runs it has its own `rm`.
    pub has_other_shell: bool,
}

/// In the order of the text, but for where a `cd` has led to a place that the text does not say.
pub fn roles(context: &ExecutionContext, commands: &[Command]) -> Vec<Role> {
    let removes = |command: &Command| {
        matches!(command.name(), "find" | "mv" | "rmdir") || !removed_by(command).is_empty()
    };
    let Ok(start) = request::directory(context) else { return Vec::new() };
    let last_removal = commands.iter().rposition(removes);
    let is_choice = |it: &Command| TESTS.contains(&it.name()) || it.name() == "case";
    let mut reading = Reading {
        context,
        commands,
        has_choices: commands.iter().any(is_choice),
        changes_meanings: commands.iter().any(changes_meanings),
        start: start.as_os_str().as_bytes().to_vec(),
        here: start.as_os_str().as_bytes().to_vec(),
        earlier: Vec::new(),
        may_have_strayed: false,
        roles: Vec::new(),
    };
    for (index, command) in commands.iter().enumerate() {
        reading.add(command, commands.get(index + 1), Some(index) <= last_removal);
    }
    reading.roles
}

/// Whether `rm` or a glob may mean something else after it.
fn changes_meanings(command: &Command) -> bool {
    matches!(command.name(), "shopt" | "alias")
        || command.name().starts_with("GLOBIGNORE=")
        || command.is_definition && command.name() == "rm"
}

struct Reading<'a> {
    context: &'a ExecutionContext,
    commands: &'a [Command],
    has_choices: bool,
    changes_meanings: bool,
    start: Vec<u8>,
    /// The container's directory that the script is in. It is empty if that is not known.
    here: Vec<u8>,
    /// The depth of each `cd`, with `here` and `may_have_strayed` from before it.
    earlier: Vec<(usize, Vec<u8>, bool)>,
    /// After a `cd` that may not have been made, only a noted call is sure.
    may_have_strayed: bool,
    roles: Vec<Role>,
}

impl Reading<'_> {
    fn add(&mut self, command: &Command, next: Option<&Command>, bears_on_removals: bool) {
        while let Some((_, here, may_have_strayed)) =
            self.earlier.pop_if(|it| it.0 > command.least_depth)
        {
            (self.here, self.may_have_strayed) = (here, may_have_strayed);
        }
        if command.name() == "cd" {
            return self.change_directory(command);
        }
        self.add_uses(command, next);
        if !bears_on_removals {
            return;
        }
        self.add_looks(command);
        let mut operands: Vec<_> = command.operands().collect();
        match command.name() {
            name @ ("mv" | "rmdir") => {
                operands.pop_if(|_| name == "mv");
                for glob in operands.iter().flat_map(|word| self.globs(word)).collect::<Vec<_>>() {
                    self.roles.extend((name == "mv").then(|| Role::Copies(glob.clone())));
                    self.roles.push(Role::TakesAway(glob));
                }
            }
            name if COPIERS.contains(&name) || PACKERS.contains(&name) => {
                operands.pop_if(|_| COPIERS.contains(&name));
                for word in operands {
                    self.roles.extend(self.globs(word).into_iter().map(Role::Copies));
                }
            }
            _ => removed_by(command).into_iter().for_each(|word| self.add_removal(command, word)),
        }
    }

    fn change_directory(&mut self, command: &Command) {
        let places = command.operands().next().map(|word| self.values(word)).unwrap_or_default();
        let place = if let [place] = &places[..] { resolve(&self.here, place) } else { None };
        let inner = place.as_deref().and_then(places::in_workspace);
        self.earlier.push((command.depth, self.here.clone(), self.may_have_strayed));
        self.may_have_strayed |= command.is_conditional || inner.is_none();
        self.roles.extend(inner.filter(|it| !it.is_empty()).map(|it| Role::Enters(it.into())));
        self.here = place.unwrap_or_default();
    }

    fn add_looks(&mut self, command: &Command) {
        let name = command.name();
        if self.looks_for_any(command) {
            self.roles.push(Role::LooksForAny);
        }
        let is_sure_mkdir = name == "mkdir" && command.words.iter().any(|it| it.starts_with("-p"));
        let looks = TESTS.contains(&name)
            || READERS.contains(&name)
            || command.is_consulted && name != "rm" && !is_sure_mkdir;
        for word in command.operands().filter(|word| looks || word.contains("$(")) {
            // Quotes keep a substitution in one word.
            let pieces = word.split([' ', '(', ')', '`']).filter(|piece| *piece != word);
            for piece in pieces.chain([word]) {
                self.roles.extend(self.globs(piece).into_iter().map(Role::LooksFor));
            }
        }
    }

    fn looks_for_any(&self, command: &Command) -> bool {
        let is_unknown = |word: &str| self.values(word).is_empty();
        match command.name() {
            // What a glob's files do is not known either.
            "." | "source" => command.operands().next().is_some_and(|word| {
                is_unknown(word) || self.values(word).iter().any(|value| value.contains('*'))
            }),
            name if TESTS.contains(&name) => command.words.windows(2).any(|pair| {
                matches!(&*pair[0], "-e" | "-f" | "-d" | "-s" | "-r" | "-x") && is_unknown(&pair[1])
            }),
            _ => false,
        }
    }

    fn add_removal(&mut self, command: &Command, word: &str) {
        let is_rm = command.words.iter().take(2).any(|word| word.ends_with("rm"));
        let mut options = command.words.iter().filter(|word| word.starts_with('-'));
        let is_recursive = !is_rm || options.clone().any(|it| is_recursive_option(it.as_bytes()));
        let is_forced = !is_rm || options.any(|option| option.contains('f'));
        let is_computed = word.contains('$');
        let is_steered = command.is_conditional || is_computed;
        let cleans_a_part = command.name() == "cargo" && command.words.len() > 2;
        // No call may tell where a script file has gone, and most go to the top of the project.
        let is_guess = self.here.is_empty() && command.has_other_shell && command.name() == "rm";
        let here = if is_guess { &self.start } else { &self.here };
        let globs: Vec<_> = self.values(word).iter().filter_map(|it| inside(here, it)).collect();
        for glob in globs.into_iter().filter(|glob| !glob.is_empty()) {
            let may_choose = self.has_choices && is_computed && glob.contains(&b'*');
            self.roles.push(Role::Removes(Remover {
                glob,
                is_recursive,
                is_forced,
                is_plain: !(self.changes_meanings || cleans_a_part || may_choose),
                is_unconditional: !(is_steered || self.may_have_strayed),
                is_steered,
                is_noted: command.name() == "rm",
                has_other_shell: command.has_other_shell,
            }));
        }
    }

    fn globs(&self, word: &str) -> Vec<Vec<u8>> {
        self.values(word).iter().filter_map(|value| inside(&self.here, value)).collect()
    }

    fn values(&self, word: &str) -> Vec<String> {
        let outer = |name: &str| match name {
            "PWD" => Some(".".into()),
            _ => {
                let value = environment::expand_field(self.context, &format!("${{{name}}}"));
                value.ok()?.into_string().ok()
            }
        };
        outline::values(word, self.commands, &outer)
    }
}

fn resolve(directory: &[u8], path: &str) -> Option<Vec<u8>> {
    (!directory.is_empty() || path.starts_with('/'))
        .then(|| fs::clean(&fs::join(directory, path.as_bytes())))
}

/// From the workspace, if it is in there.
fn inside(directory: &[u8], glob: &str) -> Option<Vec<u8>> {
    let mut path = resolve(directory, glob)?;
    path.extend(is_glob_for_directories(glob.as_bytes()).then_some(b'/'));
    // `rm` refuses these, and no other command says much with them.
    let is_named = !matches!(fs::base_name(glob.as_bytes()), b"" | b"..") && glob != ".";
    places::in_workspace(&path).filter(|_| is_named).map(Vec::from)
}

/// The words that name what a command removes.
fn removed_by(command: &Command) -> Vec<&str> {
    let operands: Vec<_> = command.operands().collect();
    match (command.name(), &operands[..]) {
        ("rm" | "/bin/rm" | "/usr/bin/rm" | "rimraf", _) => operands,
        ("npx", ["rimraf", paths @ ..]) | ("busybox", ["rm", paths @ ..]) => paths.into(),
        ("cargo", ["clean", ..]) => vec!["target"],
        _ => Vec::new(),
    }
}
