//! Which command, group or source some words name.

use crate::cli::arguments::Arguments;
use crate::error::{Error, ErrorKind, Result};
use crate::project::{CommandId, Config, Project};
use crate::run::Root;
use std::path::PathBuf;

/// A name has at most 256 characters.
const MOST_WORDS: usize = 128;

pub const NO_PROJECT_HINT: &str = "no invowkfile.cue is here or above; `ivk init` makes one";

pub struct Invocation {
    pub config: Config,
    pub project: Project,
    /// Where the user stands, or `--ivk-dir` says.
    pub directory: PathBuf,
    /// ivk's own flags.
    pub arguments: Arguments,
    /// The index of the source that was asked for.
    pub source: Option<usize>,
}

/// One command of the line.
pub struct Named {
    pub root: Root,
    /// Whether a `--` came before its first argument.
    pub has_dashes: bool,
}

pub enum Target {
    Everything,
    /// The first words of several commands' names.
    Group(String),
    /// One or more, in the order given.
    Commands(Vec<Named>),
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

/// The commands that listings show.
pub fn names(project: &Project, only: Option<usize>) -> impl Iterator<Item = (CommandId, &str)> {
    all_names(project, only).filter(|(id, _)| !project.sources()[id.source].is_hidden(id.index))
}

pub fn all_names(
    project: &Project,
    only: Option<usize>,
) -> impl Iterator<Item = (CommandId, &str)> {
    let sources = project
        .sources()
        .iter()
        .enumerate()
        .filter(move |&(source, _)| only.is_none_or(|only| only == source));
    sources.flat_map(|(source, file)| {
        file.names().enumerate().map(move |(index, name)| (CommandId { source, index }, name))
    })
}

#[derive(Default, PartialEq)]
pub struct Naming {
    pub source: Option<usize>,
    pub id: Option<CommandId>,
    pub group: Option<String>,
    /// How many operands it took.
    pub words: usize,
    /// With `@*`, the command of that name in the further projects.
    others: Vec<CommandId>,
}

impl Naming {
    pub fn of_all(ids: Vec<CommandId>, words: usize) -> Option<Self> {
        let (&first, others) = ids.split_first()?;
        Some(Self { id: Some(first), others: others.into(), words, ..Self::default() })
    }

    pub fn ids(&self) -> impl Iterator<Item = CommandId> {
        self.id.iter().chain(&self.others).copied()
    }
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
    let skipped = usize::from(at_source.is_some());
    if from.as_deref().or(at_source) == Some("*") {
        return in_every_project(project, &words[skipped..], skipped);
    }
    let source =
        from.as_deref().or(at_source).map(|name| find_source(project, name)).transpose()?;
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

fn in_every_project(project: &Project, words: &[&str], skipped: usize) -> Result<Naming> {
    let named = |count: usize| {
        Naming::of_all(
            project.find_in_projects(&words[..count].join(" ")).collect(),
            count + skipped,
        )
    };
    let first = words.first().ok_or_else(|| Error::new("`@*` needs a command's name"))?;
    (1..=words.len()).rev().find_map(named).ok_or_else(|| project.not_in_projects(first))
}

/// The longest run of leading words that is a command's name, else all of them as a group.
fn within(project: &Project, source: Option<usize>, words: &[&str]) -> Result<Option<Naming>> {
    for count in (1..=words.len()).rev() {
        let name = words[..count].join(" ");
        if source.is_none() {
            project.check_name(&name)?;
        }
        let found: Vec<_> = match source {
            Some(source) => project.find_in(source, &name).into_iter().collect(),
            None => project.find(&name).collect(),
        };
        match found[..] {
            [] => {}
            [id] => {
                return Ok(Some(Naming {
                    source,
                    id: Some(id),
                    words: count,
                    ..Naming::default()
                }));
            }
            _ => return Err(ambiguous(project, &name, &found)),
        }
    }
    let prefix = words.join(" ");
    let is_group = names(project, source).any(|(_, name)| inside_group(&prefix, name).is_some());
    Ok(is_group.then_some(Naming {
        source,
        group: Some(prefix),
        words: words.len(),
        ..Naming::default()
    }))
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
    const MOST_SHOWN: usize = 4;
    let sources = found.iter().take(MOST_SHOWN).map(|id| &project.sources()[id.source].source);
    let mut choices: Vec<_> = sources.map(|source| format!("`ivk cmd @{source} {name}`")).collect();
    if found.iter().all(|id| project.is_subproject(id.source)) {
        choices.push(format!("`ivk cmd '@*' {name}` for all"));
    }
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
    let hint =
        if project.sources().is_empty() { NO_PROJECT_HINT } else { "`ivk cmd` lists the commands" };
    let groups = known().flat_map(|name| name.match_indices(' ').map(move |(at, _)| &name[..at]));
    let aliases = project.sources().iter().flat_map(|file| file.aliases()).map(|(alias, _)| alias);
    let error = Error::new(format!("command `{typed}` not found{place}"))
        .with_kind(ErrorKind::NotFound)
        .hint(hint);
    let error = match project.find_in_projects(&typed).next() {
        Some(id) => {
            error.hint(format!("did you mean `@{} {typed}`?", project.sources()[id.source].source))
        }
        None => error.suggest(&typed, known().chain(groups).chain(aliases)),
    };
    with_diagnostics(project, error)
}

/// What discovery left out may be what the user is looking for.
pub fn with_diagnostics(project: &Project, error: Error) -> Error {
    let skipped = project.diagnostics().iter().map(|diagnostic| diagnostic.error.clone());
    Error::all(skipped.chain([error.clone()])).err().unwrap_or(error)
}
