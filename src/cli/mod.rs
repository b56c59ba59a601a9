//! The command line: from words to a subcommand, and from its result to an exit status.

mod arguments;
mod bundle;
mod cache;
mod cmd;
mod columns;
mod completion;
mod config;
mod container;
mod export;
mod help;
mod host;
mod init;
mod internal;
mod link;
mod manual;
mod module;
mod output;
mod schema;
mod sh;
mod table;
mod tui;
mod validate;

use crate::error::{Context, Error, Result};
use crate::project::{Config, Project, paths};
use crate::sys;
use arguments::{Arguments, Reader, Unknown};
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use table::{Action, Flag, GLOBAL_FLAGS, Subcommand, Takes};

const SUBCOMMANDS: &[Subcommand] = &[
    // In the order of `ivk help`.
    cmd::SUBCOMMAND,
    init::SUBCOMMAND,
    validate::SUBCOMMAND,
    schema::SUBCOMMAND,
    config::SUBCOMMAND,
    cache::SUBCOMMAND,
    module::SUBCOMMAND,
    container::SUBCOMMAND,
    bundle::SUBCOMMAND,
    sh::SUBCOMMAND,
    link::SUBCOMMAND,
    export::SUBCOMMAND,
    tui::SUBCOMMAND,
    host::SUBCOMMAND,
    completion::SUBCOMMAND,
    manual::SUBCOMMAND,
    Subcommand::new("help", "Show help for a command", Action::Run(help))
        .operands(Takes::Text("[COMMAND...]")),
    internal::SUBCOMMAND,
    completion::ANSWER,
    completion::BARE_ANSWER,
];

const ROOT: Subcommand =
    Subcommand::new("ivk", "Run the commands of an invowkfile.cue", Action::Group(SUBCOMMANDS))
        .flags(&[Flag::switch("version", "Show the version")]);

/// The first word of our command line, where that makes us the shell.
static SHELL_NAME: OnceLock<OsString> = OnceLock::new();

/// Runs this process as ivk, and gives its exit status. The words begin with its name.
pub fn main(mut words: Vec<OsString>) -> u8 {
    sys::claim_process();
    match words.first_mut() {
        Some(name) if is_bundle_named(name) => drop(words.remove(0)),
        Some(name) if matches!(role_of(name), "sh" | "-sh" | "bash" | "-bash") => {
            drop(SHELL_NAME.set(std::mem::replace(name, "sh".into())))
        }
        Some(name) if sh::is_program(role_of(name)) => {
            *name = role_of(name).into();
            sys::init::leave_init_behind();
            return sh::run_program(&words);
        }
        Some(_) => drop(words.remove(0)),
        None => {}
    }
    if words.first().is_none_or(|first| first != internal::SUBCOMMAND.name) {
        sys::init::leave_init_behind();
    }
    let entered = match SHELL_NAME.get() {
        None => crate::project::bundle::enter(&output::warn),
        Some(_) => Ok(()),
    };
    entered.and_then(|()| dispatch(words)).unwrap_or_else(|error| {
        output::report(&error);
        1
    })
}

/// The last part of the name that a process was started under.
pub fn role_of(name: &OsStr) -> &str {
    let name = Path::new(name).file_name().and_then(OsStr::to_str).unwrap_or_default();
    name.strip_suffix(std::env::consts::EXE_SUFFIX).unwrap_or(name)
}

/// A bundle may well be called `install` or `test`. Only a link to it is that utility.
fn is_bundle_named(name: &OsStr) -> bool {
    crate::project::bundle::is_running()
        && sys::own_binary().is_ok_and(|own| own.file_name() == Path::new(name).file_name())
}

/// Whoever is handed a bundle knows its commands, and not ivk's.
fn is_bundled_command(words: &[OsString]) -> bool {
    let mut reader = Reader::new(words.to_vec(), Arguments::default());
    let word = reader.next_operand(&[ROOT.flags, GLOBAL_FLAGS], Unknown::Refuse).ok().flatten();
    let word = word.as_deref().and_then(OsStr::to_str).unwrap_or_default();
    let is_hidden = |child: &Subcommand| child.about.is_empty();
    if word == cmd::SUBCOMMAND.name || ROOT.child(word).is_none_or(is_hidden) {
        return false;
    }
    let config = load_config(&reader.arguments).unwrap_or_default();
    hidden_by(&Project::survey(Path::new("/"), &config), word).is_some()
}

fn dispatch(words: Vec<OsString>) -> Result<u8> {
    let is_bundled = crate::project::bundle::current().is_some() && is_bundled_command(&words);
    if is_bundled || !is_built_in(&words) {
        return cmd::run_bare(&Arguments { operands: words, ..Arguments::default() });
    }
    let mut reader = Reader::new(words, Arguments::default());
    let mut path = vec![&ROOT];
    let mut current = &ROOT;
    while let Action::Group(_) = current.action
        && let Some(word) = reader.next_operand(&[current.flags, GLOBAL_FLAGS], Unknown::Refuse)?
    {
        current = descend(&mut path, &word)?;
    }
    let arguments = match current.action {
        Action::Raw(_) => reader.finish_raw(),
        _ => reader.finish(&[current.flags, GLOBAL_FLAGS], Unknown::Refuse)?,
    };
    if current.name != cmd::SUBCOMMAND.name && arguments.value("ivk-dir").is_some() {
        enter_directory(&arguments)?;
    }
    match current.action {
        Action::Group(_) if arguments.is_on("version") => {
            output::print(concat!("ivk ", env!("CARGO_PKG_VERSION"), "\n")).map(|()| 0)
        }
        Action::Run(run) if !arguments.is_on("help") => {
            check_count(&path, &arguments).and_then(|()| run(&arguments))
        }
        Action::Raw(run) if !arguments.is_on("help") => run(&arguments),
        _ => help::show(&path),
    }
}

/// Whether the line is for one of ivk's own subcommands or flags, rather than for the project.
fn is_built_in(words: &[OsString]) -> bool {
    let mut reader = Reader::new(words.to_vec(), Arguments::default());
    match reader.next_operand(&[ROOT.flags, GLOBAL_FLAGS], Unknown::Refuse) {
        Ok(Some(word)) => word.to_str().and_then(|word| ROOT.child(word)).is_some(),
        Ok(None) => reader.arguments.is_on("help") || reader.arguments.is_on("version"),
        Err(_) => false,
    }
}

/// The first command whose name starts with that of a built-in.
fn hidden_by<'a>(project: &'a Project, built_in: &str) -> Option<&'a str> {
    let mut names = cmd::naming::all_names(project, None).map(|(_, name)| name);
    names.find(|name| name.split(' ').next() == Some(built_in))
}

/// For a built-in that has loaded the project, and whose name a command has too.
fn warn_if_hiding(project: &Project, built_in: &str) {
    if let Some(name) = hidden_by(project, built_in) {
        output::warn(format!(
            "this is ivk's own `{built_in}`; the project's runs as `ivk cmd {name}`"
        ));
    }
}

/// Changes to the directory that `--ivk-dir` names, and gives the one that we are then in.
fn enter_directory(arguments: &Arguments) -> Result<PathBuf> {
    // A watch, and each reading of a line, comes here again.
    static START: OnceLock<PathBuf> = OnceLock::new();
    let current = || std::env::current_dir().context(|| "cannot find the current directory");
    let named = arguments.value("ivk-dir");
    if named.is_some() || START.get().is_some() {
        let start = current().map(|here| START.get_or_init(|| here))?;
        let directory = start.join(named.unwrap_or_default());
        std::env::set_current_dir(&directory)
            .context(|| format!("cannot start in {}", directory.display()))?;
    }
    #[cfg(windows)]
    crate::sys::fs::correct_current_directory();
    current()
}

fn descend(path: &mut Vec<&'static Subcommand>, word: &OsString) -> Result<&'static Subcommand> {
    let parent = path[path.len() - 1];
    let word = word.to_string_lossy();
    let child = parent.child(&word).ok_or_else(|| {
        let error = Error::new(format!("unknown command `{word}` for `{}`", parent.name));
        error.suggest(&word, parent.listed_children().map(|child| child.name))
    })?;
    path.push(child);
    Ok(child)
}

fn check_count(path: &[&Subcommand], arguments: &Arguments) -> Result<()> {
    let declared = path.last().and_then(|last| last.operands.placeholder()).unwrap_or_default();
    let names = || declared.split_whitespace().filter(|&name| name != "--");
    let required = names().take_while(|name| !name.starts_with('[')).nth(arguments.operands.len());
    let extra = arguments.operands.get(names().count()).filter(|_| !declared.contains("..."));
    let message = match (required, extra) {
        (Some(name), _) => format!("missing argument {}", name.trim_end_matches('.')),
        (_, Some(extra)) => format!("unexpected argument `{}`", extra.display()),
        _ => return Ok(()),
    };
    Err(Error::new(message).hint(format!("usage: {}", help::usage(path))))
}

fn help(arguments: &Arguments) -> Result<u8> {
    if let [first, rest @ ..] = &arguments.operands[..]
        && (first == cmd::SUBCOMMAND.name || !is_built_in(&arguments.operands))
    {
        let name = if first == cmd::SUBCOMMAND.name { rest } else { &arguments.operands };
        let flags = [&arguments.flags[..], &[("help".into(), "true".into())]].concat();
        return cmd::run(&Arguments { flags, operands: name.into(), dashes_at: None });
    }
    let mut path = vec![&ROOT];
    arguments.operands.iter().try_for_each(|word| descend(&mut path, word).map(drop))?;
    help::show(&path)
}

/// The file that `--ivk-config` names, else the user's.
fn load_config(arguments: &Arguments) -> Result<Config> {
    let mut config = Config::load(arguments.value("ivk-config").map(Path::new))?;
    let flag = arguments.text("ivk-engine").map(|text| ("--ivk-engine", text));
    let variable = || {
        std::env::var("IVK_ENGINE")
            .ok()
            .filter(|text| !text.is_empty())
            .map(|text| ("IVK_ENGINE", text))
    };
    if let Some((setting, text)) = flag.or_else(variable) {
        config.container_engine = Some(crate::project::EngineChoice::named_by(setting, &text)?);
    }
    if let Some(bundle) = crate::project::bundle::current() {
        bundle.configure(&mut config);
    }
    output::set_scheme(config.color_scheme);
    Ok(config)
}

/// A path from the command line, made absolute from the current directory.
fn absolute(path: impl AsRef<Path>) -> Result<PathBuf> {
    let path = path.as_ref();
    let found = std::path::absolute(path).context(|| format!("cannot locate `{}`", path.display()));
    Ok(paths::clean(&found?))
}
