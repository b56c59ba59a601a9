//! What a script's text says of the workspace's files.

use crate::agent::places;
use crate::agent::removal::{begins_expression, is_glob_for_directories, is_recursive_option};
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
/// They ask what is there or say it, and get the truth about the container.
const ASKERS: [&str; 8] = ["[", "[[", "test", "stat", "echo", "printf", "for", "case"];
/// They read nothing, or are weighed as removals.
const NO_READERS: [&str; 6] = ["cd", "mkdir", "mv", "rmdir", "export", "trap"];

/// In a longer script, only a glob's variables are looked up: each costs a pass over the text.
const MOST_FOLLOWED: usize = 1000;

/// Of a directory that a script has made and not closed to others.
pub const USUAL_MODE: u32 = 0o755;

/// What a command does with a glob, which begins at the workspace.
pub enum Role {
    Enters(Vec<u8>),
    LooksFor(Vec<u8>),
    Copies(Vec<u8>),
    /// By `mv` or `rmdir`, which cannot be done here in the script's stead.
    TakesAway(Vec<u8>),
    Removes(Remover),
    Uses(Vec<u8>, Use),
    ChangesMode(ModeChange),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Use {
    /// Whether it is there, or its name.
    Asked,
    /// The names in it.
    Listed,
    /// As a word of some program.
    Given,
    /// For its content, which the script goes on with.
    Read,
    /// With all that it holds.
    Whole,
}

#[derive(Clone)]
pub struct ModeChange {
    pub glob: Vec<u8>,
    /// If it is given as a number.
    mode: Option<u32>,
    is_conditional: bool,
}

impl ModeChange {
    /// Whether a directory that has ended with this mode would have from any other too.
    pub fn surely_gave(&self, mode: u32) -> bool {
        self.mode == Some(mode) && (mode != USUAL_MODE || !self.is_conditional)
    }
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

/// Whether `rm` or a glob may mean something else after it. A lone `rm` begins a function.
fn changes_meanings(command: &Command) -> bool {
    matches!(command.name(), "shopt" | "alias")
        || command.name().starts_with("GLOBIGNORE=")
        || command.words == ["rm"]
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

    fn add_uses(&mut self, command: &Command, next: Option<&Command>) {
        let name = command.name();
        let removes = |it: &Command| it.words.iter().any(|word| word == "-delete" || word == "rm");
        let is_removal = !removed_by(command).is_empty()
            || name == "find" && [command].into_iter().chain(next).any(removes);
        if NO_READERS.contains(&name) || is_removal {
            return;
        }
        let mut operands: Vec<_> = command.operands().collect();
        operands.pop_if(|_| COPIERS.contains(&name));
        if name == "find" {
            let starts = command.arguments().take_while(|it| !begins_expression(it.as_bytes()));
            operands.truncate(starts.count());
        }
        let words = operands.iter().map(|word| (*word, use_by(command)));
        for (word, kind) in words.chain(command.input().map(|word| (word, Use::Read))) {
            for glob in self.used_globs(word) {
                if name == "chmod" {
                    let mode = operands.first().and_then(|it| u32::from_str_radix(it, 8).ok());
                    let (glob, is_conditional) = (glob.clone(), command.is_conditional);
                    self.roles.push(Role::ChangesMode(ModeChange { glob, mode, is_conditional }));
                }
                self.roles.push(Role::Uses(glob, kind));
            }
        }
    }

    fn used_globs(&self, word: &str) -> Vec<Vec<u8>> {
        if self.commands.len() > MOST_FOLLOWED && word.contains('$') && !word.contains('*') {
            return Vec::new();
        }
        let used = |value: &String| {
            let path = resolve(&self.here, value)?;
            // A script that takes all that is around it means the project, and not its leavings.
            let name = path.strip_prefix(&self.start[..]).unwrap_or(&path);
            let is_all = |path: &[u8]| path.iter().all(|byte| b"*/".contains(byte));
            let mut glob =
                places::in_workspace(&path).filter(|it| !is_all(it) && !is_all(name))?.to_vec();
            glob.extend(is_glob_for_directories(value.as_bytes()).then_some(b'/'));
            Some(glob)
        };
        self.values(word).iter().filter(|value| !value.is_empty()).filter_map(used).collect()
    }

    fn add_looks(&mut self, command: &Command) {
        let name = command.name();
        let looks = TESTS.contains(&name)
            || READERS.contains(&name)
            || command.is_consulted && !["cd", "rm", "mkdir"].contains(&name);
        for word in command.operands().filter(|word| looks || word.contains("$(")) {
            // Quotes keep a substitution in one word.
            let pieces = word.split([' ', '(', ')', '`']).filter(|piece| *piece != word);
            for piece in pieces.chain([word]) {
                self.roles.extend(self.globs(piece).into_iter().map(Role::LooksFor));
            }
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

fn use_by(command: &Command) -> Use {
    let mut options = command.words.iter().filter(|word| word.starts_with('-'));
    let makes_archive =
        |word: &String| word == "--create" || !word.starts_with("--") && word.contains('c');
    let recurses = |word: &String| is_recursive_option(word.as_bytes());
    match command.name() {
        "ls" => Use::Listed,
        name if ASKERS.contains(&name) => Use::Asked,
        "." | "source" => Use::Read,
        "cat" if command.is_piped || command.depth > 0 => Use::Read,
        "find" => Use::Whole,
        name if COPIERS.contains(&name) => Use::Whole,
        "tar" if options.clone().chain(command.words.get(1)).any(makes_archive) => Use::Whole,
        "zip" | "gzip" | "chmod" | "grep" | "diff" if options.any(recurses) => Use::Whole,
        _ => Use::Given,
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
