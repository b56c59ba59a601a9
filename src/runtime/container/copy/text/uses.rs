//! What a command reads of the workspace, and whose modes it changes.

use super::{COPIERS, Reading, Role, removed_by, resolve};
use crate::agent::places;
use crate::agent::removal::{begins_expression, is_glob_for_directories, is_recursive_option};
use crate::runtime::container::copy::flow::MOST_FOLLOWED;
use crate::shell::outline::Command;

/// They ask what is there or say it, and get the truth about the container.
const ASKERS: [&str; 8] = ["[", "[[", "test", "stat", "echo", "printf", "for", "case"];
/// They read nothing, or are weighed as removals.
const NO_READERS: [&str; 6] = ["cd", "mkdir", "mv", "rmdir", "export", "trap"];

/// Of a directory that a script has made and not closed to others.
pub const USUAL_MODE: u32 = 0o755;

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
    /// For its mode, and with `-R` those of all that it holds.
    Changed { is_recursive: bool },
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

impl Reading<'_> {
    pub(super) fn add_uses(&mut self, command: &Command, next: Option<&Command>) {
        let name = command.name();
        let removes = |it: &Command| it.words.iter().any(|word| word == "-delete" || word == "rm");
        let is_removal = !removed_by(command).is_empty()
            || name == "find" && [command].into_iter().chain(next).any(removes);
        if NO_READERS.contains(&name) || is_removal || command.is_definition {
            return;
        }
        let mut operands: Vec<_> = command.operands().collect();
        operands.pop_if(|_| COPIERS.contains(&name));
        if name == "find" {
            let starts = command.arguments().take_while(|it| !begins_expression(it.as_bytes()));
            operands.truncate(starts.count());
            if self.add_search(command, &operands, next) {
                return;
            }
        }
        let words = operands.iter().map(|word| (*word, use_by(command, next)));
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

    /// Says whether this `find` goes by names.
    fn add_search(&mut self, find: &Command, starts: &[&str], next: Option<&Command>) -> bool {
        let words: Vec<_> = find.arguments().collect();
        let has = |wanted: &[&str]| words.iter().any(|word| wanted.contains(&&**word));
        let tests = words.windows(2).filter(|pair| pair[0] == "-name");
        let names: Vec<Vec<u8>> = tests.map(|pair| pair[1].clone().into()).collect();
        if names.is_empty() {
            return false;
        }
        // With other tests, it may not have found them here either.
        let is_exact = !has(&["!", "-not", "-prune", "-path", "-maxdepth", "-newer", "-mtime"]);
        let acts = has(&["-exec", "-execdir"]) || feeds_xargs(find, next);
        let kind = if acts && is_exact { Use::Given } else { Use::Asked };
        for start in starts.iter().chain(starts.is_empty().then_some(&".")) {
            for path in self.values(start).iter().filter_map(|it| resolve(&self.here, it)) {
                let found = |start: &[u8]| Role::Finds(start.into(), names.clone(), kind);
                self.roles.extend(places::in_workspace(&path).map(found));
            }
        }
        true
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
}

fn feeds_xargs(command: &Command, next: Option<&Command>) -> bool {
    command.is_piped && next.is_some_and(|it| it.name() == "xargs")
}

fn use_by(command: &Command, next: Option<&Command>) -> Use {
    let mut options = command.words.iter().filter(|word| word.starts_with('-'));
    let makes_archive =
        |word: &String| word == "--create" || !word.starts_with("--") && word.contains('c');
    let recurses = |word: &String| is_recursive_option(word.as_bytes());
    match command.name() {
        "ls" if feeds_xargs(command, next) => Use::Whole,
        "ls" => Use::Listed,
        "chmod" => Use::Changed { is_recursive: options.any(recurses) },
        name if ASKERS.contains(&name) => Use::Asked,
        "." | "source" => Use::Read,
        "cat" if command.is_piped || command.depth > 0 => Use::Read,
        "find" => Use::Whole,
        name if COPIERS.contains(&name) => Use::Whole,
        "tar" if options.clone().chain(command.words.get(1)).any(makes_archive) => Use::Whole,
        "zip" | "gzip" | "grep" | "diff" if options.any(recurses) => Use::Whole,
        _ => Use::Given,
    }
}
