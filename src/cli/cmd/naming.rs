//! Works out which command the words after `cmd` name, and parses the rest against its flags.
//!
//! Until the command is known, so is not whether one of its own flags takes the next word. The
//! words are first read as if each does, and if the command then says otherwise, as if none does.
//! Where it has both sorts, the name is taken from the words before the first of them.

use super::{FLAGS, own_flags};
use crate::cli::arguments::{Arguments, Reader, Unknown};
use crate::cli::table::{Flag, GLOBAL_FLAGS};
use crate::error::{Error, Result};
use crate::project::{Command, CommandId, Config, Project};
use crate::runtime::environment;
use std::path::Path;
use std::sync::Arc;

/// A name has at most 256 characters.
const MOST_WORDS: usize = 128;

pub struct Invocation {
    pub config: Config,
    pub project: Project,
    /// The operands are the command's own arguments.
    pub arguments: Arguments,
    /// The index of the source that was asked for.
    pub source: Option<usize>,
}

pub enum Target {
    Everything,
    /// The first words of several commands' names.
    Group(String),
    Command(CommandId, Arc<Command>),
}

impl Invocation {
    pub fn is_verbose(&self) -> bool {
        self.arguments.switch("ivk-verbose").unwrap_or(self.config.verbose)
    }

    /// The commands of the source that was asked for, or of all.
    pub fn commands(&self) -> impl Iterator<Item = (CommandId, &str)> {
        names(&self.project, self.source)
    }
}

pub fn names(project: &Project, only: Option<usize>) -> impl Iterator<Item = (CommandId, &str)> {
    let sources = project
        .sources()
        .iter()
        .enumerate()
        .filter(move |&(source, _)| only.is_none_or(|only| only == source));
    sources.flat_map(|(source, file)| {
        file.names().enumerate().map(move |(index, name)| (CommandId { source, index }, name))
    })
}

pub fn resolve(given: &Arguments, directory: &Path) -> Result<(Invocation, Target)> {
    let mut failed: Option<(Arguments, Error)> = None;
    for unknown in [Unknown::SkipWithValue, Unknown::SkipAsSwitch] {
        let Ok(guess) = parse(given, &[], unknown) else { continue };
        if failed.as_ref().is_some_and(|(first, _)| *first == guess) {
            continue;
        }
        let error = match attempt(given, &guess, directory) {
            Ok(found) => return Ok(found),
            Err(error) => error,
        };
        // A reading that found no command says less than one that did.
        let says_less = |(first, _): &(Arguments, Error)| {
            first.operands.is_empty() || first.value("ivk-config") != guess.value("ivk-config")
        };
        if failed.as_ref().is_none_or(says_less) {
            failed = Some((guess, error));
        }
    }
    let leading = parse(given, &[], Unknown::Stop)?;
    match failed {
        Some((guess, error)) if guess == leading => Err(error),
        Some((_, error)) => attempt(given, &leading, directory).or(Err(error)),
        None => attempt(given, &leading, directory),
    }
}

fn parse(given: &Arguments, own: &[Flag<'_>], unknown: Unknown) -> Result<Arguments> {
    let before = Arguments { flags: given.flags.clone(), ..Arguments::default() };
    Reader::new(given.operands.clone(), before).finish(&[own, FLAGS, GLOBAL_FLAGS], unknown)
}

fn attempt(given: &Arguments, guess: &Arguments, directory: &Path) -> Result<(Invocation, Target)> {
    let config = crate::cli::load_config(guess)?;
    let wants_only_help = guess.is_on("help") && guess.operands.is_empty();
    let project =
        if wants_only_help { Project::default() } else { Project::discover(directory, &config)? };
    let naming = name(&project, guess)?;
    let command = naming.id.map(|id| (id, Arc::new(project.command(id))));
    let own = command.as_ref().map(|(_, command)| own_flags(command)).unwrap_or_default();
    let mut arguments = parse(given, &own, Unknown::Refuse)?;
    if arguments != *guess
        && (arguments.value("ivk-config") != guess.value("ivk-config")
            || name(&project, &arguments)? != naming)
    {
        return Err(Error::new("cannot tell the command's name from its flags")
            .hint("put the whole name first"));
    }
    arguments.operands.drain(..naming.words);
    arguments.dashes_at = arguments.dashes_at.map(|at| at.saturating_sub(naming.words));
    if std::env::var_os(environment::FORCE).is_some_and(|value| value == "1") {
        arguments.flags.insert(0, ("ivk-force".into(), "true".into()));
    }
    let target = match (command, naming.group) {
        (Some((id, command)), _) => Target::Command(id, command),
        (None, Some(prefix)) => Target::Group(prefix),
        (None, None) => Target::Everything,
    };
    Ok((Invocation { config, project, arguments, source: naming.source }, target))
}

#[derive(Default, PartialEq)]
pub struct Naming {
    pub source: Option<usize>,
    pub id: Option<CommandId>,
    pub group: Option<String>,
    /// How many operands it took.
    pub words: usize,
}

pub fn name(project: &Project, arguments: &Arguments) -> Result<Naming> {
    // `cmd -- build` still names a command; after a name, `--` ends it.
    let end = arguments.dashes_at.filter(|&at| at > 0).unwrap_or(arguments.operands.len());
    let words: Vec<_> = arguments.operands[..end]
        .iter()
        .take(MOST_WORDS)
        .map(|word| word.to_string_lossy())
        .collect();
    let words: Vec<&str> = words.iter().map(AsRef::as_ref).collect();
    let at_source = words.first().and_then(|first| first.strip_prefix('@'));
    let from = arguments.text("ivk-from");
    let source =
        from.as_deref().or(at_source).map(|name| find_source(project, name)).transpose()?;
    let skipped = usize::from(at_source.is_some());
    let words = &words[skipped..];
    if words.is_empty() {
        return Ok(Naming { source, words: skipped, ..Naming::default() });
    }
    if let Some(naming) = within(project, source, words)? {
        return Ok(Naming { words: naming.words + skipped, ..naming });
    }
    // `cmd tools build` and `cmd 'tools build'`.
    let (first, rest) =
        words[0].split_once(' ').map_or((words[0], None), |(first, rest)| (first, Some(rest)));
    let Some(leading) = project.source_named(first).filter(|_| source.is_none()) else {
        return Err(not_found(project, source, words));
    };
    let (taken, words): (_, Vec<_>) =
        (usize::from(rest.is_none()), rest.into_iter().chain(words[1..].iter().copied()).collect());
    let naming = if words.is_empty() {
        Some(Naming::default())
    } else {
        within(project, Some(leading), &words)?
    };
    let naming = naming.ok_or_else(|| not_found(project, Some(leading), &words))?;
    Ok(Naming { source: Some(leading), words: naming.words + taken, ..naming })
}

/// The longest run of leading words that is a command's name, else all of them as a group.
fn within(project: &Project, source: Option<usize>, words: &[&str]) -> Result<Option<Naming>> {
    for count in (1..=words.len()).rev() {
        let name = words[..count].join(" ");
        if source.is_none() {
            project.check_name(&name)?;
        }
        let found: Vec<_> = project
            .find(&name)
            .filter(|id| source.is_none_or(|source| source == id.source))
            .collect();
        match found[..] {
            [] => {}
            [id] => return Ok(Some(Naming { source, id: Some(id), group: None, words: count })),
            _ => return Err(ambiguous(project, &name, &found)),
        }
    }
    let prefix = words.join(" ");
    let is_group = names(project, source).any(|(_, name)| inside_group(&prefix, name).is_some());
    Ok(is_group.then_some(Naming { source, id: None, group: Some(prefix), words: words.len() }))
}

/// The rest of a name that begins with these whole words.
pub fn inside_group<'a>(prefix: &str, name: &'a str) -> Option<&'a str> {
    name.strip_prefix(prefix)?.strip_prefix(' ')
}

fn find_source(project: &Project, name: &str) -> Result<usize> {
    project.check_source(name.trim_start_matches('@'))?;
    project.source_named(name.trim_start_matches('@')).ok_or_else(|| {
        let known: Vec<_> = project.sources().iter().map(|file| file.source.as_str()).collect();
        let error = Error::new(format!("source `{name}` not found"));
        with_diagnostics(
            project,
            if known.is_empty() {
                error
            } else {
                error.hint(format!("available sources: {}", known.join(", ")))
            },
        )
    })
}

fn ambiguous(project: &Project, name: &str, found: &[CommandId]) -> Error {
    let choices: Vec<_> = found
        .iter()
        .map(|id| format!("`ivk cmd @{} {name}`", project.sources()[id.source].source))
        .collect();
    Error::new(format!("ambiguous command `{name}`: {} sources define it", found.len()))
        .hint(format!("run {}", choices.join(" or ")))
}

fn not_found(project: &Project, source: Option<usize>, words: &[&str]) -> Error {
    let known = || names(project, source).map(|(_, name)| name);
    let is_group = |count: &usize| {
        known().any(|name| inside_group(&words[..*count].join(" "), name).is_some())
    };
    let typed =
        words[..words.len().min(1 + (1..words.len()).take_while(is_group).count())].join(" ");
    let place = source.map_or(String::new(), |source| {
        format!(" in source `{}`", project.sources()[source].source)
    });
    let hint = if project.sources().is_empty() {
        super::listing::NO_PROJECT_HINT
    } else {
        "`ivk cmd` lists the commands"
    };
    let groups = known().flat_map(|name| name.match_indices(' ').map(move |(at, _)| &name[..at]));
    let error = Error::new(format!("command `{typed}` not found{place}")).hint(hint);
    with_diagnostics(project, error.suggest(&typed, known().chain(groups)))
}

/// What discovery left out may be what the user is looking for.
pub fn with_diagnostics(project: &Project, error: Error) -> Error {
    let skipped = project.diagnostics().iter().map(|diagnostic| diagnostic.error.clone());
    Error::all(skipped.chain([error.clone()])).err().unwrap_or(error)
}
