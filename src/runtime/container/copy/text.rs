//! What a script's text says of the workspace's files.

use crate::agent::places;
use crate::agent::removal::{is_glob_for_directories, is_recursive_option};
use crate::runtime::container::request;
use crate::runtime::{ExecutionContext, environment};
use crate::shell::outline::{self, Command, LONGEST_SCRIPT};
use crate::sys::fs;
use crate::sys::os_str::OsStrExt;

const TESTS: [&str; 3] = ["[", "[[", "test"];
const READERS: [&str; 10] =
    ["grep", "ls", "stat", "cmp", "diff", "sed", "head", "awk", ".", "source"];
/// Their last operand is where the copy goes.
const COPIERS: [&str; 3] = ["cp", "rsync", "scp"];
const PACKERS: [&str; 4] = ["tar", "zip", "cat", "gzip"];
/// They ask what is there or say it, and get the truth about the container.
const ASKERS: [&str; 9] = ["[", "[[", "test", "ls", "stat", "echo", "printf", "for", "case"];
/// They read nothing, or are weighed as removals.
const NO_READERS: [&str; 7] = ["cd", "mkdir", "mv", "rmdir", "find", "export", "trap"];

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
    /// As a word of some program.
    Given,
    /// As a part of the script.
    Sourced,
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
}

/// Of the script, with those of each script file that it runs in their place, and its traps last.
pub fn commands_of(context: &ExecutionContext) -> Vec<Command> {
    let (mut all, mut traps) = (Vec::new(), Vec::new());
    let mut may_have_ended = false;
    for mut command in outline::commands(&context.script_text().unwrap_or_default()) {
        command.is_conditional |= may_have_ended;
        let is_sourced = matches!(command.name(), "." | "source");
        may_have_ended |= is_sourced;
        let mut inner = outline::commands(&file_run_by(&command, context).unwrap_or_default());
        let only_parses = command.words.iter().any(|word| word == "-n");
        let depth = command.depth + usize::from(!is_sourced);
        for it in &mut inner {
            it.is_conditional |= command.is_conditional || only_parses;
            (it.depth, it.least_depth) = (it.depth + depth, it.least_depth + depth);
        }
        let action = command.arguments().next().filter(|_| command.name() == "trap");
        traps.extend(outline::commands(action.unwrap_or_default().as_bytes()));
        all.push(command);
        all.extend(inner);
    }
    all.extend(traps.into_iter().map(|command| Command { is_conditional: true, ..command }));
    all
}

fn file_run_by(command: &Command, context: &ExecutionContext) -> Option<Vec<u8>> {
    let name = match command.name() {
        "sh" | "bash" | "." | "source" => command.operands().next()?,
        name => Some(name).filter(|name| name.contains('/'))?,
    };
    let file = context.effective_workdir().join(name);
    if name.starts_with('/') || !file.is_file() {
        return None;
    }
    crate::sys::read_file_within(&file, LONGEST_SCRIPT).ok().filter(|text| !text.contains(&0))
}

/// In the order of the text, until a `cd` leads where the text does not say.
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
        here: start.as_os_str().as_bytes().to_vec(),
        earlier: Vec::new(),
        has_moved: false,
        roles: Vec::new(),
    };
    let mut all = commands.iter().enumerate();
    all.try_for_each(|(index, command)| reading.add(command, Some(index) <= last_removal));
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
    /// The container's directory that the script is in.
    here: Vec<u8>,
    /// The depth of each `cd`, and where the script was before it.
    earlier: Vec<(usize, Vec<u8>)>,
    /// A `cd` may fail, so after one only a noted call is sure.
    has_moved: bool,
    roles: Vec<Role>,
}

impl Reading<'_> {
    /// `None` if it is no longer known where the script is.
    fn add(&mut self, command: &Command, bears_on_removals: bool) -> Option<()> {
        while let Some((_, before)) = self.earlier.pop_if(|it| it.0 > command.least_depth) {
            self.here = before;
        }
        self.add_uses(command);
        if !bears_on_removals && command.name() != "cd" {
            return Some(());
        }
        self.add_looks(command);
        let mut operands: Vec<_> = command.operands().collect();
        match command.name() {
            "cd" => {
                let [place] = &self.values(operands.first()?)[..] else { return None };
                self.roles.extend(inside(&self.here, place).map(Role::Enters));
                self.earlier.push((command.depth, self.here.clone()));
                self.here = fs::join(&self.here, place.as_bytes());
                self.has_moved = true;
            }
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
        Some(())
    }

    fn add_uses(&mut self, command: &Command) {
        let name = command.name();
        if NO_READERS.contains(&name) || !removed_by(command).is_empty() {
            return;
        }
        let mut operands: Vec<_> = command.operands().collect();
        operands.pop_if(|_| COPIERS.contains(&name));
        let kind = use_by(command);
        let is_short = self.commands.len() <= MOST_FOLLOWED;
        operands.retain(|word| is_short || word.contains('*') || !word.contains('$'));
        for word in &operands {
            let mut values = self.values(word);
            // A script that takes all that is around it means the project, and not its leavings.
            values.retain(|value| value.contains(|it| !"*./".contains(it)));
            for glob in values.iter().filter_map(|value| inside(&self.here, value)) {
                if name == "chmod" {
                    let mode = u32::from_str_radix(operands[0], 8).ok();
                    let (glob, is_conditional) = (glob.clone(), command.is_conditional);
                    self.roles.push(Role::ChangesMode(ModeChange { glob, mode, is_conditional }));
                }
                self.roles.push(Role::Uses(glob, kind));
            }
        }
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
        for glob in self.globs(word).into_iter().filter(|glob| !glob.is_empty()) {
            let may_choose = self.has_choices && is_computed && glob.contains(&b'*');
            self.roles.push(Role::Removes(Remover {
                glob,
                is_recursive,
                is_forced,
                is_plain: !(self.changes_meanings || cleans_a_part || may_choose),
                is_unconditional: !(is_steered || self.has_moved),
                is_steered,
                is_noted: command.name() == "rm",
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
        name if ASKERS.contains(&name) => Use::Asked,
        "." | "source" => Use::Sourced,
        name if COPIERS.contains(&name) => Use::Whole,
        "tar" if options.clone().chain(command.words.get(1)).any(makes_archive) => Use::Whole,
        "zip" | "gzip" | "chmod" | "grep" | "diff" if options.any(recurses) => Use::Whole,
        _ => Use::Given,
    }
}

/// From the workspace, if it is in there.
fn inside(directory: &[u8], glob: &str) -> Option<Vec<u8>> {
    let mut path = fs::clean(&fs::join(directory, glob.as_bytes()));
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
