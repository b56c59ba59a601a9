//! Everything that a shell knows. None of it belongs to the process.

mod access;
pub mod array;
pub mod computed;
pub mod names;
pub mod options;
pub mod signals;
pub mod value;
pub mod variables;

pub use access::{Target, element};

use super::builtins::{self, Builtin, Definitions};
use super::exec::{Checkpoint, Jobs, PendingStages, Programs, Stack, Worker};
use super::expand::{Entry, Fields};
use super::files::Files;
use super::io::{Collector, Descriptors, Displaced, Outbox};
use super::syntax::tree::Function;
use super::syntax::{CommandId, Context, Slot};
use super::utility::{Regex, Userland, Utility};
use crate::sys::UniquePid;
use crate::sys::handle::Handle;
use crate::sys::signal::{Mailbox, SignalSet};
use crate::sys::supervise::Tree;
use crate::sys::witness::Witness;
use names::Names;
use options::Options;
use signals::Traps;
use std::cell::{Cell, RefCell};
use std::fmt::Display;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Instant;
use value::Value;
use variables::Variables;

/// Why commands are being abandoned. The details are in the shell: its status and `levels`.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Unwind {
    Break,
    Continue,
    Return,
    Exit,
    /// An error that has been reported. It ends the shell unless `command` or `(( ))` catches it.
    Error,
    /// A reported error in one of bash's extensions. As in bash, the script goes on at its next line.
    Discard,
    /// A signal ends the shell or subshell. The status says which.
    Killed,
    /// A limit was exceeded. That ends every subshell too, or they could go on for ever.
    Abort,
    /// The policy refused a `cd`. What follows would run in the wrong directory, so everything is
    /// abandoned up to a command whose status is being tested, or else the shell ends.
    Refused,
}

pub type Flow<T = ()> = Result<T, Unwind>;

/// It may give a pipe from which it posts signals to the script: see [`Run::line_to_script`].
pub type OnLingering = Box<dyn FnOnce() -> Option<Arc<Handle>> + Send>;

/// What stays the same for a script and all of its subshells.
pub struct Run {
    pub userland: &'static dyn Userland,
    pub utilities: bool,
    pub tree: Option<Tree>,
    /// The process exists only for this shell.
    pub owns_process: bool,
    /// `$0`
    pub name: Vec<u8>,
    /// `$$`, once it has been asked for.
    pub pid: Arc<OnceLock<UniquePid>>,
    /// Whether `$$` is a library's caller, which no signal of ours may reach.
    pub pid_is_foreign: bool,
    pub started: Instant,
    pub on_lingering: Mutex<Option<OnLingering>>,
    /// Where the script's signals arrive.
    pub mailbox: Mailbox,
    /// For its forked subshells, where `$$` is a process that runs other things too: a signal's
    /// number that is written here reaches the script alone.
    pub line_to_script: OnceLock<Arc<Handle>>,
    /// Those in the mailbox that the script has sent to itself.
    pub sent_to_self: Arc<AtomicU64>,
    /// How many workers, and how many extra stacks, are in use.
    pub threads: AtomicUsize,
    pub segments: AtomicUsize,
    /// One of its threads has exceeded a limit, so it is being ended.
    pub aborted: AtomicBool,
}

/// What a subshell inherits and cannot change for its parent, besides variables and arguments.
///
/// A field here needs nothing more to be saved, restored, or copied to another thread. It must be
/// cheap to clone. `exec::handover` names every field, so as to carry it to a new process.
#[derive(Clone)]
pub struct State {
    pub options: Options,
    pub descriptors: Descriptors,
    pub files: Files,
    pub definitions: Arc<Definitions>,
    pub traps: Option<Arc<Traps>>,
    /// How many subshells deep this is.
    pub level: u32,
    /// How many loops `break` could leave.
    pub loops: u32,
    /// Above zero while a failure is being tested for, and so does not count for `set -e`.
    pub tested: u32,
    /// `$!`
    pub last_job: Option<i32>,
    /// `$BASHPID` of a subshell that is not a process, once it has been asked for.
    pub stand_in_pid: Cell<Option<i32>>,
    pub random: Cell<u32>,
    /// What was assigned to `SECONDS`, less the time that had passed.
    pub seconds: i64,
    /// Of the last pipeline's stages. Empty when that was one command, whose status is enough.
    pub statuses: Vec<u8>,
    /// Of the last `$( )` in the current command.
    pub substitution_status: u8,
    /// What `exit` gives while a trap runs.
    pub status_before_trap: Option<u8>,
    pub in_trap: bool,
    /// Which of the traps that are no signal's are running, since none sets itself off.
    pub running_traps: u8,
}

impl State {
    fn new(files: Files, descriptors: Descriptors) -> Self {
        Self {
            options: Options::default(),
            descriptors,
            files,
            definitions: Arc::default(),
            traps: None,
            level: 0,
            loops: 0,
            tested: 0,
            last_job: None,
            stand_in_pid: Cell::default(),
            random: Cell::new(0),
            seconds: 0,
            statuses: Vec::new(),
            substitution_status: 0,
            status_before_trap: None,
            in_trap: false,
            running_traps: 0,
        }
    }

    /// The few ways in which any subshell differs from its parent.
    pub fn descend(&mut self) {
        self.level += 1;
        self.stand_in_pid.take();
        self.random.set(0);
        self.status_before_trap = None;
        self.running_traps &= !super::exec::trap_bit(signals::Event::Exit);
    }
}

/// A function, and the file that defined it.
#[derive(Clone)]
pub struct Defined {
    pub function: Arc<Function>,
    pub file: CommandId,
}

/// A running function or, with no name, a file run by `.`.
#[derive(Clone, Copy)]
pub struct Frame {
    pub function: Option<CommandId>,
    pub file: CommandId,
    pub called_from_line: u32,
    /// Where its local variables begin.
    pub locals: usize,
    /// What `local -` has saved.
    pub options: Option<Options>,
}

impl Frame {
    #[inline]
    pub fn new(shell: &Shell, function: Option<CommandId>, file: CommandId) -> Self {
        Self {
            function,
            file,
            called_from_line: shell.line,
            locals: shell.variables.scope(),
            options: None,
        }
    }
}

/// `$1` and up: the fields from `first`.
#[derive(Clone)]
pub struct Arguments {
    pub fields: Box<Fields>,
    pub first: usize,
}

/// What a command's name means when no function has it.
#[derive(Clone, Copy)]
pub struct Provided {
    pub builtin: Option<&'static Builtin>,
    pub utility: Option<Utility>,
}

/// A compiled `=~`.
pub struct KnownRegex {
    pub pattern: Vec<u8>,
    /// UTF-8, and ignoring case.
    pub flags: (bool, bool),
    pub regex: Box<dyn Regex>,
}

/// One thread's interpreter. What a subshell must undo belongs in [`State`]; the rest here is
/// stacks, caches and spare buffers.
pub struct Shell {
    pub status: u8,
    pub line: u32,
    /// How many loops a `break` or `continue` has yet to leave.
    pub levels: u32,
    pub turns: u32,
    pub variables: Variables,
    pub state: State,
    pub run: Arc<Run>,
    /// The names of commands, and of script files.
    pub commands: Names,
    pub provided: Vec<Provided>,
    /// The current arguments, and those that a function call or a subshell hides.
    pub arguments: Arguments,
    pub outer_arguments: Vec<Arguments>,
    pub frames: Vec<Frame>,
    /// Where the outermost script came from.
    pub file: CommandId,
    /// The arrays among the arguments of the built-in that is starting, by their places from the end.
    pub declared_arrays: Vec<(usize, Vec<Entry>)>,
    pub spare_values: Vec<Value>,
    pub checkpoints: Vec<Checkpoint>,
    pub stack: Stack,
    #[expect(clippy::vec_box, reason = "they are taken and returned for every command")]
    pub spare_fields: Vec<Box<Fields>>,
    pub regexes: Vec<KnownRegex>,
    pub programs: Programs,
    pub jobs: Jobs,
    pub displaced: Vec<Displaced>,
    pub outbox: RefCell<Outbox>,
    /// The `$( )` that are being gathered, whose pipes must never stay full.
    pub captures: Vec<Arc<Collector>>,
    pub pending_stages: RefCell<Vec<PendingStages>>,
    pub substitutions: Vec<Worker>,
    /// It runs a subshell on a thread of its own.
    pub is_worker: bool,
    /// This thread's signals, and those of them that the current subshell has yet to act on.
    pub mailbox: Mailbox,
    pub signals: Cell<SignalSet>,
    /// The mailboxes of the threads that this one has started, by their workers' ids.
    pub workers: RefCell<Vec<(i32, Mailbox)>>,
    /// Of the pending signals, those that went to all of the script, and so to a utility too.
    pub widespread: Cell<SignalSet>,
    /// Tells which those are, once the process has a trap for which it matters.
    pub witness: Option<Witness>,
    /// What the process may hold before the limit on memory is looked at again.
    pub memory_allowed: usize,
}

impl Shell {
    pub fn new(run: Run, files: Files, descriptors: Descriptors) -> Self {
        let state = State::new(files, descriptors);
        let mailbox = run.mailbox.clone();
        let mut shell = Self::assemble(run.into(), state, Variables::new(), mailbox);
        shell.file = shell.command(b"");
        shell
    }

    pub fn assemble(run: Arc<Run>, state: State, variables: Variables, mailbox: Mailbox) -> Self {
        Self {
            status: 0,
            line: 0,
            levels: 0,
            turns: 0,
            variables,
            state,
            run,
            commands: Names::default(),
            provided: Vec::new(),
            arguments: Arguments { fields: Box::default(), first: 0 },
            outer_arguments: Vec::new(),
            frames: Vec::new(),
            file: CommandId(0),
            declared_arrays: Vec::new(),
            spare_values: Vec::new(),
            checkpoints: Vec::new(),
            stack: Stack::here(super::exec::BORROWED, 0),
            spare_fields: Vec::new(),
            regexes: Vec::new(),
            programs: Programs::default(),
            jobs: Jobs::default(),
            displaced: Vec::new(),
            outbox: RefCell::default(),
            captures: Vec::new(),
            pending_stages: RefCell::default(),
            substitutions: Vec::new(),
            is_worker: false,
            mailbox,
            signals: Cell::default(),
            workers: RefCell::default(),
            widespread: Cell::default(),
            witness: None,
            memory_allowed: 0,
        }
    }

    /// The file system, once all that the script has printed so far is in it.
    pub fn files(&self) -> &Files {
        self.flush();
        &self.state.files
    }

    #[inline]
    pub fn function(&self, id: CommandId) -> Option<&Defined> {
        self.state.definitions.functions.get(id.0 as usize)?.as_ref()
    }

    pub fn function_named(&self, name: &[u8]) -> Option<&Defined> {
        self.function(CommandId(self.commands.find(name)?))
    }

    pub fn definitions_mut(&mut self) -> &mut Definitions {
        Arc::make_mut(&mut self.state.definitions)
    }

    pub fn provided_as(&self, name: &[u8]) -> Provided {
        let utility = self.run.utilities.then(|| self.run.userland.utility(name)).flatten();
        Provided { builtin: builtins::find(name), utility }
    }

    pub fn current_file(&self) -> CommandId {
        self.frames.last().map_or(self.file, |frame| frame.file)
    }

    /// Whether this is the shell that the run began with, and not a subshell of it.
    pub fn is_outermost(&self) -> bool {
        self.checkpoints.is_empty() && !self.is_worker
    }

    /// Whether the process's own signals and limits are this shell's to change.
    pub fn is_the_process(&self) -> bool {
        self.run.owns_process && self.is_outermost()
    }

    /// Prints a message that says where in the script it arose.
    #[cold]
    pub fn warn(&self, message: impl Display) {
        let file = self.commands.name(self.current_file().0);
        let source = show(if file.is_empty() { &self.run.name } else { file });
        let _ = self.write(2, format!("{source}: line {}: {message}\n", self.line).as_bytes());
    }

    #[cold]
    pub fn error<T>(&mut self, message: impl Display) -> Flow<T> {
        self.warn(message);
        self.status = 1;
        Err(Unwind::Error)
    }

    #[cold]
    pub fn discard<T>(&mut self, message: impl Display) -> Flow<T> {
        self.error(message).map_err(|_| Unwind::Discard)
    }

    /// A faulty expansion or assignment, after which bash goes on at the next line.
    #[cold]
    pub fn word_error<T>(&mut self, message: impl Display) -> Flow<T> {
        if self.state.options.follow_bash() { self.discard(message) } else { self.error(message) }
    }

    #[cold]
    pub fn exceeded<T>(&mut self, what: &str, limit: usize, unit: &str) -> Flow<T> {
        self.abort(format_args!("{what} exceeds the limit of {limit} {unit}"));
        self.status = 2;
        Err(Unwind::Abort)
    }

    /// From now on no worker starts, and so a pipeline that needs one ends the script. Only the first reason is given.
    #[cold]
    pub fn abort(&self, reason: impl Display) {
        if !self.run.aborted.swap(true, Ordering::Relaxed) {
            self.warn(reason);
        }
    }
}

impl Context for Shell {
    fn variable(&mut self, name: &[u8]) -> Slot {
        self.variables.slot(name)
    }

    fn command(&mut self, name: &[u8]) -> CommandId {
        let id = self.commands.intern(name);
        if id as usize == self.provided.len() {
            self.provided.push(self.provided_as(name));
        }
        CommandId(id)
    }

    fn has_aliases(&self) -> bool {
        self.state.options.has(Options::EXPAND_ALIASES | Options::POSIX)
            && !self.state.definitions.aliases.is_empty()
    }

    fn alias(&self, name: &[u8]) -> Option<&[u8]> {
        self.state.definitions.aliases.get(name).map(Vec::as_slice)
    }

    fn fetch_line(&mut self, _: &mut Vec<u8>) {}
}

impl Arguments {
    #[inline]
    pub fn len(&self) -> usize {
        self.fields.len() - self.first
    }

    /// Counts from 1.
    #[inline]
    pub fn get(&self, number: usize) -> Option<&[u8]> {
        (number.wrapping_sub(1) < self.len()).then(|| self.fields.get(self.first + number - 1))
    }

    pub fn iter(&self) -> impl Iterator<Item = &[u8]> {
        (self.first..self.fields.len()).map(|index| self.fields.get(index))
    }
}

/// Bytes for a message. A carriage return is spelled out, since it is often the mistake.
pub fn show(text: &[u8]) -> String {
    String::from_utf8_lossy(text).replace('\r', "\\r")
}
