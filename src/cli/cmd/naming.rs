//! Works out which command the words after `cmd` name, and parses the rest against its flags.
//!
//! The name is first taken from the words before any flag that follows it. If the line does not
//! bear that out, flags stand within the name or choose its source. Until the command is known, so
//! is not whether one of its own flags takes the next word. The words are then read as if each does,
//! next as if none does, and last only up to the first of them.

use super::sequence::{self, Named};
use super::{FLAGS, surplus};
use crate::cli::arguments::{Arguments, Reader, Unknown};
use crate::cli::table::GLOBAL_FLAGS;
use crate::error::{Error, ErrorKind, Result, nearest};
use crate::project::{CommandId, Config, Project};
use crate::runtime::{RuntimeChoice, environment};
use std::ffi::OsString;
use std::path::PathBuf;

/// A name has at most 256 characters.
const MOST_WORDS: usize = 128;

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

/// With `is_bare` the line has no `cmd`, so it may mean the default command or a mistyped built-in.
pub fn resolve(given: &Arguments, is_bare: bool) -> Result<(Invocation, Target)> {
    let mut search = Search { given, is_bare, loaded: None, found: None };
    let mut tried = Vec::new();
    let mut failure: Option<(Arguments, Error)> = None;
    let mut is_settled = false;
    let whole = [Unknown::SkipWithValue, Unknown::SkipAsSwitch, Unknown::Stop];
    for reading in [None].into_iter().chain(whole.map(Some)) {
        let guess = match reading {
            None => leading_words(given),
            Some(unknown) => Reader::over(given).finish(&[FLAGS, GLOBAL_FLAGS], unknown),
        };
        let Some(guess) = guess.ok().filter(|guess| !tried.contains(guess)) else { continue };
        let error = match search.attempt(&guess) {
            Ok(found) => return Ok(found),
            Err(error) => error,
        };
        // A reading that found no command says less than one that did.
        let says_less = |(first, _): &(Arguments, Error)| {
            reading != Some(Unknown::Stop)
                && (tried.len() == 1
                    || first.operands.is_empty()
                    || place_of(first) != place_of(&guess))
        };
        if !is_settled && failure.as_ref().is_none_or(says_less) {
            failure = Some((guess.clone(), error));
        }
        is_settled |= reading.is_none() && search.leaves_no_doubt();
        tried.push(guess);
    }
    Err(failure.map_or_else(unclear, |(_, error)| error))
}

fn unclear() -> Error {
    Error::new("cannot tell the command's name from its flags").hint("put the whole name first")
}

/// ivk's flags before the first operand, and the operands up to the next flag.
pub fn leading_words(given: &Arguments) -> Result<Arguments> {
    let mut reader = Reader::over(given);
    let first = reader.next_operand(&[FLAGS, GLOBAL_FLAGS], Unknown::Refuse)?;
    let is_operand = |word: &OsString| !word.as_encoded_bytes().starts_with(b"-");
    let more = reader.remaining().into_iter().take_while(is_operand);
    reader.arguments.operands.extend(first.into_iter().chain(more));
    Ok(reader.arguments)
}

/// The flags that decide which project is loaded.
type Place = [Option<OsString>; 3];

fn place_of(arguments: &Arguments) -> Place {
    ["ivk-config", "ivk-dir", "ivk-engine"].map(|flag| arguments.value(flag).map(OsString::from))
}

struct Search<'a> {
    given: &'a Arguments,
    is_bare: bool,
    loaded: Option<(Place, Invocation)>,
    /// The command that the last attempt found.
    found: Option<CommandId>,
}

impl Search<'_> {
    fn attempt(&mut self, guess: &Arguments) -> Result<(Invocation, Target)> {
        let place = place_of(guess);
        let mut invocation = match self.loaded.take().filter(|(loaded, _)| *loaded == place) {
            Some((_, invocation)) => invocation,
            None if guess.is_on("help") && guess.operands.is_empty() => {
                let mut invocation = load(guess, false)?;
                return self.read(&mut invocation, guess).map(|target| (invocation, target));
            }
            None => load(guess, true)?,
        };
        match self.read(&mut invocation, guess) {
            Ok(target) => Ok((invocation, target)),
            Err(error) => {
                self.loaded = Some((place, invocation));
                Err(error)
            }
        }
    }

    fn read(&mut self, invocation: &mut Invocation, guess: &Arguments) -> Result<Target> {
        let project = &invocation.project;
        let naming =
            name(project, guess).map_err(|error| self.with_built_ins(project, guess, error))?;
        let bears_out = |read: &Arguments| -> Result<()> {
            let is_same = read.operands == guess.operands
                && read.value("ivk-from") == guess.value("ivk-from");
            if is_same || name(project, read)? == naming { Ok(()) } else { Err(unclear()) }
        };
        let default = self.default_command(project, guess)?;
        let chosen = default.as_ref().unwrap_or(&naming);
        let (mut arguments, target) = if let Some(id) = chosen.id {
            self.found = Some(id).filter(|_| default.is_none());
            let mut line = sequence::first(project, self.given, chosen)?;
            bears_out(&line.arguments)?;
            if default.is_some() && line.has_more() {
                return Err(unclear());
            }
            sequence::finish(project, &mut line, naming.source)?;
            (line.arguments, Target::Commands(line.commands))
        } else {
            let arguments =
                Reader::over(self.given).finish(&[FLAGS, GLOBAL_FLAGS], Unknown::Refuse)?;
            bears_out(&arguments)?;
            (arguments, naming.group.clone().map_or(Target::Everything, Target::Group))
        };
        if place_of(&arguments) != place_of(guess) {
            return Err(unclear());
        }
        if let (Target::Commands(commands), false) = (&target, arguments.is_on("help")) {
            let forced = arguments.text("ivk-runtime");
            let configured = RuntimeChoice::configured(&invocation.config);
            let runtime = forced.as_deref().map_or(configured, RuntimeChoice::Only);
            commands.iter().try_for_each(|named| surplus::check(project, named, runtime))?;
        }
        if std::env::var_os(environment::FORCE).is_some_and(|value| value == "1") {
            arguments.flags.insert(0, ("ivk-force".into(), "true".into()));
        }
        invocation.arguments = arguments;
        invocation.source = naming.source;
        Ok(target)
    }

    fn default_command(&self, project: &Project, guess: &Arguments) -> Result<Option<Naming>> {
        let is_asked =
            self.is_bare && guess.operands.is_empty() && guess.value("ivk-from").is_none();
        let file = project.own_source().filter(|_| is_asked).map(|own| &project.sources()[own]);
        let ids = file.map(|file| project.default_of(file)).transpose()?.unwrap_or_default();
        Ok(Naming::of_all(ids, 0))
    }

    /// Whether the command that was found has no subcommands,
    /// and no flag of ours may yet choose another project.
    fn leaves_no_doubt(&self) -> bool {
        let (Some((_, Invocation { project, .. })), Some(id)) = (&self.loaded, self.found) else {
            return false;
        };
        let root = crate::run::Root::of(project, id);
        let owns = |letter| root.command.flags.iter().any(|flag| flag.short == Some(letter));
        let may_choose = |word: &OsString| match word.as_encoded_bytes() {
            [b'-', b'-', long @ ..] => [&b"ivk-from"[..], b"ivk-config", b"ivk-dir", b"ivk-engine"]
                .iter()
                .any(|flag| long.starts_with(flag)),
            [b'-', letter @ (b'c' | b'f'), ..] => !owns(char::from(*letter)),
            _ => false,
        };
        root.command.passthrough
            || !self.given.operands.iter().any(may_choose)
                && surplus::subcommands(project, &root).next().is_none()
    }

    fn with_built_ins(&self, project: &Project, guess: &Arguments, error: Error) -> Error {
        let Some(word) = guess.operands.first().filter(|_| self.is_bare) else { return error };
        let word = word.to_string_lossy();
        let is_ours = nearest(&word, names(project, None).map(|(_, name)| name)).is_some();
        if is_ours || error.kind() != ErrorKind::NotFound {
            return error;
        }
        error.suggest(&word, crate::cli::ROOT.listed_children().map(|child| child.name))
    }
}

fn load(guess: &Arguments, needs_project: bool) -> Result<Invocation> {
    let directory = crate::cli::enter_directory(guess)?;
    let config = crate::cli::load_config(guess)?;
    let project =
        if needs_project { Project::discover(&directory, &config)? } else { Project::default() };
    Ok(Invocation { config, project, directory, arguments: Arguments::default(), source: None })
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
    fn of_all(ids: Vec<CommandId>, words: usize) -> Option<Self> {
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
    let hint = if project.sources().is_empty() {
        super::listing::NO_PROJECT_HINT
    } else {
        "`ivk cmd` lists the commands"
    };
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
