//! The built-in commands.

mod alias;
mod declare;
mod directory;
mod flags;
mod flow;
pub mod format;
mod functions;
mod getopts;
mod inspect;
mod jobs;
mod limits;
mod lookup;
mod print;
mod read;
mod set;
mod show;
mod test;
mod trap;
mod unset;

pub use directory::stack as directory_stack;
pub use set::parse_switches;

use super::state::{Defined, Shell, Unwind};
use crate::sys::process::{Resource, Rlimit};
use std::collections::{BTreeMap, BTreeSet};
use std::io;

/// What built-ins set up for later commands. A subshell shares it until either changes it.
#[derive(Clone, Default)]
pub struct Definitions {
    /// By the index of their names.
    pub functions: Vec<Option<Defined>>,
    pub readonly_functions: BTreeSet<Vec<u8>>,
    pub aliases: BTreeMap<Vec<u8>, Vec<u8>>,
    /// For host programs.
    pub limits: Vec<(Resource, Rlimit)>,
    /// What `pushd` has put aside, the oldest first.
    directories: Vec<Vec<u8>>,
}

pub struct Builtin {
    pub name: &'static str,
    pub run: fn(&mut Shell, Words<'_>) -> Outcome,
    /// In POSIX's sense: its errors end the shell, and assignments before it last.
    pub special: bool,
    /// `env`, `xargs` and `exec` can run it, as they could the host's program of that name.
    pub is_program: bool,
}

/// A built-in's arguments, without its name.
type Words<'a> = &'a [&'a [u8]];
type Outcome<T = u8> = Result<T, Failure>;

pub enum Failure {
    Unwind(Unwind),
    /// The shell prints it after the built-in's name, and sets this status.
    Message(u8, Box<str>),
    Io(io::Error),
}

impl From<Unwind> for Failure {
    fn from(unwind: Unwind) -> Self {
        Self::Unwind(unwind)
    }
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Self::Io(error)
    }
}

#[cold]
fn failed<T>(message: impl Into<Box<str>>) -> Outcome<T> {
    Err(Failure::Message(1, message.into()))
}

#[cold]
fn misused<T>(message: impl Into<Box<str>>) -> Outcome<T> {
    Err(Failure::Message(2, message.into()))
}

fn number(word: &[u8]) -> Outcome<i64> {
    super::state::value::integer(word)
        .map_or_else(|| misused(format!("`{}` is not a number", super::state::show(word))), Ok)
}

fn print_line(shell: &Shell, pieces: &[&[u8]]) -> Outcome {
    let mut line = pieces.concat();
    line.push(b'\n');
    shell.write(1, &line)?;
    Ok(0)
}

const fn regular(name: &'static str, run: fn(&mut Shell, Words<'_>) -> Outcome) -> Builtin {
    Builtin { name, run, special: false, is_program: false }
}

const fn special(name: &'static str, run: fn(&mut Shell, Words<'_>) -> Outcome) -> Builtin {
    Builtin { special: true, ..regular(name, run) }
}

const fn program(name: &'static str, run: fn(&mut Shell, Words<'_>) -> Outcome) -> Builtin {
    Builtin { is_program: true, ..regular(name, run) }
}

/// Sorted by name.
static BUILTINS: [Builtin; 54] = [
    special(".", flow::source),
    special(":", |_, _| Ok(0)),
    program("[", test::bracket),
    regular("alias", alias::alias),
    regular("bg", jobs::background),
    special("break", |shell, words| flow::leave_loops(shell, words, Unwind::Break)),
    regular("builtin", lookup::builtin),
    regular("caller", inspect::caller),
    regular("cd", directory::cd),
    regular("command", lookup::command),
    regular("compgen", inspect::compgen),
    // There is no line editor whose completions these could set.
    regular("complete", |_, _| Ok(0)),
    regular("compopt", |_, _| Ok(0)),
    special("continue", |shell, words| flow::leave_loops(shell, words, Unwind::Continue)),
    regular("declare", declare::declare),
    regular("dirs", directory::dirs),
    regular("disown", jobs::disown),
    program("echo", print::echo),
    special("eval", flow::eval),
    special("exec", flow::exec),
    special("exit", flow::exit),
    special("export", declare::export),
    program("false", |_, _| Ok(1)),
    regular("fg", jobs::foreground),
    regular("getopts", getopts::getopts),
    regular("hash", lookup::hash),
    regular("jobs", jobs::jobs),
    program("kill", jobs::kill),
    regular("let", flow::evaluate),
    regular("local", declare::local),
    regular("mapfile", read::mapfile),
    regular("popd", directory::popd),
    program("printf", print::printf),
    regular("pushd", directory::pushd),
    program("pwd", directory::pwd),
    regular("read", read::read),
    regular("readarray", read::mapfile),
    special("readonly", declare::readonly),
    special("return", flow::leave_function),
    special("set", set::set),
    special("shift", set::shift),
    regular("shopt", set::shopt),
    regular("source", flow::source),
    program("test", test::test),
    special("times", limits::times),
    special("trap", trap::trap),
    program("true", |_, _| Ok(0)),
    regular("type", lookup::describe),
    regular("typeset", declare::declare),
    regular("ulimit", limits::ulimit),
    regular("umask", limits::umask),
    regular("unalias", alias::unalias),
    special("unset", unset::unset),
    regular("wait", jobs::wait),
];

pub fn find(name: &[u8]) -> Option<&'static Builtin> {
    BUILTINS
        .binary_search_by(|builtin| builtin.name.as_bytes().cmp(name))
        .ok()
        .map(|index| &BUILTINS[index])
}

pub(crate) fn is_builtin(name: &[u8]) -> bool {
    find(name).is_some()
}

/// Those that are also programs.
pub fn program_names() -> impl Iterator<Item = &'static str> {
    BUILTINS.iter().filter(|builtin| builtin.is_program).map(|builtin| builtin.name)
}
