//! Works out which command the words after `cmd` name, and parses the rest against its flags.
//!
//! The name is first taken from the words before any flag that follows it. If the line does not
//! bear that out, flags stand within the name or choose its source. Until the command is known, so
//! is not whether one of its own flags takes the next word. The words are then read as if each does,
//! next as if none does, and last only up to the first of them.

use super::naming::{Invocation, Naming, Target, name, names};
use super::{FLAGS, sequence, surplus};
use crate::cli::arguments::{Arguments, Reader, Unknown};
use crate::cli::table::GLOBAL_FLAGS;
use crate::error::{Error, ErrorKind, Result, nearest};
use crate::project::{CommandId, Project, RuntimeType};
use crate::runtime::{RuntimeChoice, environment};
use std::ffi::OsString;

/// With `is_bare` the line has no `cmd`, so it may mean the default command or a mistyped built-in.
pub fn resolve(given: &Arguments, is_bare: bool) -> Result<(Invocation, Target)> {
    let mut search = Search { given, is_bare, loaded: None, found: None };
    let mut tried = Vec::new();
    let mut failure: Option<(Arguments, Error)> = None;
    let mut is_settled = false;
    let whole = [Unknown::SkipWithValue, Unknown::SkipAsSwitch, Unknown::Stop];
    for reading in [None].into_iter().chain(whole.map(Some)) {
        let guess = match reading {
            None => sequence::leading_words(given),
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
                    || project_flags(first) != project_flags(&guess))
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

/// The flags that decide which project is loaded.
type ProjectFlags = [Option<OsString>; 3];

fn project_flags(arguments: &Arguments) -> ProjectFlags {
    ["ivk-config", "ivk-dir", "ivk-engine"].map(|flag| arguments.value(flag).map(OsString::from))
}

struct Search<'a> {
    given: &'a Arguments,
    is_bare: bool,
    loaded: Option<(ProjectFlags, Invocation)>,
    /// The command that the last attempt found.
    found: Option<CommandId>,
}

impl Search<'_> {
    fn attempt(&mut self, guess: &Arguments) -> Result<(Invocation, Target)> {
        let flags = project_flags(guess);
        let mut invocation = match self.loaded.take().filter(|(loaded, _)| *loaded == flags) {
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
                self.loaded = Some((flags, invocation));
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
        if project_flags(&arguments) != project_flags(guess) {
            return Err(unclear());
        }
        if let (Target::Commands(commands), false) = (&target, arguments.is_on("help")) {
            let forced = arguments.text("ivk-runtime");
            forced.iter().try_for_each(|name| self.refuse_word_read_as_runtime(name))?;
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

    /// `-run` and `-race` are flags of other programs, more likely than a runtime's name.
    fn refuse_word_read_as_runtime(&self, runtime: &str) -> Result<()> {
        let word = format!("-r{runtime}");
        if RuntimeType::NAMES.contains(&runtime) || !self.given.operands.contains(&(&word).into()) {
            return Ok(());
        }
        let message =
            format!("unknown flag `{word}`: it reads as `-r {runtime}`, which is no runtime");
        Err(Error::new(message).hint("put `--` before words that are meant for the script"))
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
