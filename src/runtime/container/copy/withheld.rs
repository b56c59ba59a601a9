//! Which of the files that stayed here a script has removed, or may have meant to.
//!
//! A call of `rm` or `find` that the agent has noted is certain. Where the script would have had to
//! see a file first, its text is all there is to go by. That is enough to fail, but not to remove.

use super::manifest::Manifest;
use super::products::ToolDirectories;
use super::search::Search;
use crate::agent::files::{self, Choice};
use crate::agent::places;
use crate::agent::removal::{Removal, is_glob_for_directories};
use crate::runtime::container::request;
use crate::runtime::{ExecutionContext, environment};
use crate::shell::outline::{self, Command, LONGEST_SCRIPT};
use crate::shell::pattern::{Options, Pattern};
use crate::sys::fs::{self, is_within};
use crate::sys::handle::HandleRef;
use crate::sys::os_str::OsStrExt;
use std::io;

/// What these have read before a removal is saved only in part, if some of it stayed here.
const COPIERS: [&str; 8] = ["cp", "mv", "rsync", "tar", "zip", "cat", "gzip", "scp"];

/// Paths from the workspace. The container may have had any of them, and some may not exist.
#[derive(Default)]
pub struct Withheld {
    /// Each with whether a directory goes too.
    pub removed: Vec<(Vec<u8>, bool)>,
    /// Each with why it is not removed.
    pub doubtful: Vec<(Vec<u8>, &'static str)>,
}

impl Withheld {
    pub fn is_empty(&self) -> bool {
        self.removed.is_empty() && self.doubtful.is_empty()
    }
}

pub struct Evidence<'a> {
    pub context: &'a ExecutionContext,
    pub root: HandleRef<'a>,
    pub manifest: &'a Manifest,
    pub calls: &'a [Removal],
    /// Whether the container still has this path, as it got it.
    pub has_survived: &'a dyn Fn(&[u8]) -> bool,
    /// Of the script that has just ended.
    pub commands: &'a [Command],
}

/// Of the script, with those of each script file that it runs in their place.
pub fn commands_of(context: &ExecutionContext) -> Vec<Command> {
    let mut all = Vec::new();
    for command in outline::commands(&context.script_text().unwrap_or_default()) {
        let file = match command.name() {
            "sh" | "bash" | "." | "source" => command.operands().next(),
            name => Some(name).filter(|name| name.contains('/')),
        };
        let file = file.filter(|file| !file.starts_with('/'));
        let file =
            file.map(|file| context.effective_workdir().join(file)).filter(|it| it.is_file());
        let text = file.and_then(|file| crate::sys::read_file_within(&file, LONGEST_SCRIPT).ok());
        all.push(command);
        all.extend(
            text.iter().filter(|text| !text.contains(&0)).flat_map(|it| outline::commands(it)),
        );
    }
    all
}

impl Evidence<'_> {
    pub fn weigh(&self) -> io::Result<Withheld> {
        let mut found = Withheld::default();
        for call in self.calls {
            match &call.search {
                Some(expression) => self.add_search(&call.path, expression, &mut found)?,
                None if call.was_absent => self.add_matches(&call.path, call, &mut found)?,
                None => found.removed.push((call.path.clone(), call.is_recursive)),
            }
        }
        self.add_from_text(&mut found)?;
        Ok(found)
    }

    fn add_matches(&self, glob: &[u8], call: &Removal, found: &mut Withheld) -> io::Result<()> {
        let mut paths = self.expand(glob)?;
        // As the shell has it. A link on its way is then named.
        paths.extend(paths.is_empty().then(|| fs::trim_slashes(glob).into()));
        found.removed.extend(paths.into_iter().map(|path| (path, call.is_recursive)));
        Ok(())
    }

    fn add_search(&self, start: &[u8], words: &[Vec<u8>], found: &mut Withheld) -> io::Result<()> {
        let Some(search) = Search::that_removes(words, self.commands) else { return Ok(()) };
        let mut tools = ToolDirectories::new(self.context.invowkfile.workspace());
        files::list(self.root, &mut |path, is_directory| {
            if !is_within(path, start) && !start.is_empty() {
                return Ok(if is_within(start, path) { Choice::Search } else { Choice::Skip });
            }
            if fs::base_name(path) == b".git" || super::staging::is_ours(path) {
                return Ok(Choice::Skip);
            }
            let depth = segments(path).count() - segments(start).count();
            if search.may_find(self.root, path, is_directory, depth) {
                if search.is_exact {
                    found.removed.push((path.into(), search.is_recursive));
                } else if !self.manifest.shares(path) {
                    found.doubtful.push((path.into(), "`find` may have been meant to remove it"));
                }
            }
            // A guess about a tool's files is not worth a failure.
            let enters = is_directory && (search.is_exact || tools.around(path).is_none());
            Ok(if enters { Choice::Search } else { Choice::Skip })
        })
        .map(drop)
    }

    fn add_from_text(&self, found: &mut Withheld) -> io::Result<()> {
        let mut directory = request::directory(self.context).ok().map(|it| bytes_of(&it));
        let (mut tested, mut copied, mut removed) = (Vec::new(), Vec::new(), Vec::new());
        let Some(last) = self.commands.iter().rposition(|it| !removed_by(it).is_empty()) else {
            return Ok(());
        };
        for command in &self.commands[..=last] {
            let Some(here) = directory.clone() else { break };
            let globs = |words: Vec<&str>| -> Vec<Vec<u8>> {
                let values = words.into_iter().flat_map(|word| self.values(word));
                let paths = values.filter(|value| !value.is_empty()).map(|value| {
                    let mut path = fs::clean(&fs::join(&here, value.as_bytes()));
                    path.extend(is_glob_for_directories(value.as_bytes()).then_some(b'/'));
                    path
                });
                paths.filter_map(|path| places::in_workspace(&path).map(Vec::from)).collect()
            };
            let mut operands: Vec<_> = command.operands().collect();
            match command.name() {
                "cd" => {
                    let values = operands.first().map(|word| self.values(word));
                    let only = values.filter(|values| values.len() == 1);
                    directory = only.map(|values| fs::join(&here, values[0].as_bytes()));
                }
                "[" | "[[" | "test" => tested.extend(globs(operands)),
                name if COPIERS.contains(&name) => {
                    operands.pop_if(|_| matches!(name, "cp" | "mv" | "rsync" | "scp"));
                    let is_new =
                        |glob: &Vec<u8>| !removed.iter().any(|it: &Vec<u8>| is_within(glob, it));
                    copied.extend(globs(operands).into_iter().filter(is_new));
                }
                _ => {}
            }
            for glob in globs(removed_by(command)).into_iter().filter(|glob| !glob.is_empty()) {
                let overlaps = |other: &Vec<u8>| is_within(other, &glob) || is_within(&glob, other);
                let call =
                    self.calls.iter().find(|it| it.search.is_none() && matches(&glob, &it.path));
                let why = match call {
                    _ if command.name() != "rm" => Some("the script names it to be removed"),
                    Some(_) if copied.iter().any(overlaps) => {
                        Some("the script copies it and then removes it")
                    }
                    None if tested.contains(&glob) => Some("the script removes it if it is there"),
                    _ => None,
                };
                let paths = self.expand(&glob)?;
                match (why, call) {
                    (Some(why), _) => found.doubtful.extend(paths.into_iter().map(|it| (it, why))),
                    // The shell gave `rm` the matches that the container had.
                    (None, Some(call)) if !paths.iter().any(|path| (self.has_survived)(path)) => {
                        self.add_matches(&glob, call, found)?;
                    }
                    _ => {}
                }
                removed.push(glob);
            }
        }
        Ok(())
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

    /// As a shell would here, but through no link.
    fn expand(&self, glob: &[u8]) -> io::Result<Vec<Vec<u8>>> {
        if !glob.iter().any(|byte| b"*?[".contains(byte)) {
            return Ok(vec![glob.into()]);
        }
        let parts: Vec<_> = segments(glob).collect();
        let mut paths = Vec::new();
        files::list(self.root, &mut |path, is_directory| {
            let depth = segments(path).count();
            let is_of_its_kind = is_directory || !glob.ends_with(b"/");
            if !is_of_its_kind || !matches_name(parts[depth - 1], fs::base_name(path)) {
                return Ok(Choice::Skip);
            }
            paths.extend((depth == parts.len()).then(|| path.to_vec()));
            Ok(if depth < parts.len() { Choice::Search } else { Choice::Skip })
        })?;
        Ok(paths)
    }
}

/// The words that name what a command removes. Only the calls of a plain `rm` are noted.
fn removed_by(command: &Command) -> Vec<&str> {
    let operands: Vec<_> = command.operands().collect();
    match (command.name(), &operands[..]) {
        ("rm" | "/bin/rm" | "/usr/bin/rm" | "rimraf", _) => operands,
        ("npx", ["rimraf", paths @ ..]) | ("busybox", ["rm", paths @ ..]) => paths.into(),
        ("cargo", ["clean", ..]) => vec!["target"],
        _ => Vec::new(),
    }
}

fn bytes_of(path: &std::path::Path) -> Vec<u8> {
    path.as_os_str().as_bytes().into()
}

fn segments(path: &[u8]) -> impl Iterator<Item = &[u8]> {
    path.split(|&byte| byte == b'/').filter(|name| !name.is_empty())
}

fn matches(glob: &[u8], path: &[u8]) -> bool {
    segments(glob).count() == segments(path).count()
        && segments(glob).zip(segments(path)).all(|(part, name)| matches_name(part, name))
}

fn matches_name(pattern: &[u8], name: &[u8]) -> bool {
    let options = Options { utf8: true, ..Options::default() };
    pattern == name
        || (pattern.starts_with(b".") || !name.starts_with(b"."))
            && Pattern::new(pattern, options).matches(name)
}
