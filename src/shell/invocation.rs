//! The ways into the shell: for a caller with a script, and as the whole process.

use super::builtins::parse_switches;
use super::exec::{Launch, Stack};
use super::files::{DEFAULT_PATH, Files};
use super::io::Descriptors;
use super::state::options::Options;
use super::state::value::Value;
use super::state::variables::{Attributes, IFS, OPTIND, PATH};
use super::state::{Flow, OnLingering, Run, Shell, Unwind, show};
use super::syntax::tree::Mode;
use super::syntax::{Context, Input};
use super::utility::Userland;
use crate::sys::fs::Follow;
use crate::sys::handle::{Handle, HandleRef};
use crate::sys::os_str::OsStringExt;
use crate::sys::process::{Exit, Resource};
use crate::sys::signal::{Disposition, Mailbox, Signal, process_mailbox, route};
use crate::sys::supervise::Tree;
use crate::sys::{self, UniquePid, describe};
use std::io;
use std::sync::atomic::AtomicU64;
use std::sync::{Arc, OnceLock};
use std::time::Instant;

/// The highest descriptor that `sh` looks for among those that it was started with.
const HIGHEST_INHERITED: u32 = 255;

/// One run of a script, which leaves the process alone. It needs a stack of 2 MB.
pub struct Invocation<'a> {
    /// `$0`
    pub name: &'a [u8],
    pub arguments: Vec<Vec<u8>>,
    pub options: Options,
    pub environment: Vec<(Vec<u8>, Vec<u8>)>,
    pub files: Files,
    /// Stdin, stdout and stderr. `None` is closed.
    pub streams: [Option<HandleRef<'a>>; 3],
    pub userland: &'static dyn Userland,
    pub utilities: bool,
    /// The script's only signals. It must have no other reader. KILL ends the script at once.
    pub mailbox: &'a Mailbox,
    /// Every host program starts through this.
    pub tree: Option<&'a Tree>,
    /// Called when the script first does something that may take long. One that never does needs
    /// nobody to watch it.
    pub on_lingering: OnLingering,
    /// Marks those in the mailbox that come from the script itself, and are for its outermost shell.
    pub sent_to_self: Arc<AtomicU64>,
    /// `$$`, which it may share with a script before it.
    pub pid: Arc<OnceLock<UniquePid>>,
}

impl Invocation<'_> {
    pub fn run(self, script: &[u8]) -> io::Result<Exit> {
        let mut shell = self.into_shell()?;
        let flow = shell
            .begin(script, &[])
            .and_then(|()| shell.run_input(Input::script(script), &mut Launch::Wait));
        Ok(shell.finish(flow))
    }

    /// Runs one utility or program, with no expansion, in place of a script.
    #[cfg(feature = "lua")]
    pub fn run_command(
        self,
        words: &[&[u8]],
        program_variable: &[u8],
    ) -> io::Result<super::CommandOutcome> {
        Ok(self.into_shell()?.run_directly(words, program_variable))
    }

    fn into_shell(self) -> io::Result<Shell> {
        let run = Run {
            utilities: self.utilities,
            tree: self.tree.cloned(),
            on_lingering: Some(self.on_lingering).into(),
            sent_to_self: self.sent_to_self,
            pid: self.pid,
            pid_is_foreign: !sys::owns_process(),
            ..Run::new(self.name, self.userland, self.mailbox)
        };
        let open = |(number, stream): (u32, Option<HandleRef<'_>>)| {
            Some(stream?.try_clone_to_owned().map(|own| (number, own)))
        };
        let streams: io::Result<Vec<_>> = (0..).zip(self.streams).filter_map(open).collect();
        let descriptors = Descriptors::inherited(streams?);
        let mut shell = Shell::new(run, self.files, descriptors);
        shell.state.options = self.options;
        shell.initialize(self.environment);
        self.arguments.iter().for_each(|argument| shell.arguments.fields.push(argument));
        Ok(shell)
    }
}

/// The options among the words that would stand between `sh` and a script's file.
pub fn parse_options(name: &[u8], words: &[&[u8]]) -> Result<Options, String> {
    let mut options = Options::default();
    if super::startup::is_bash(name) {
        options.adopt_bash_rules();
    }
    options.set(Options::LOGIN, name.starts_with(b"-"));
    let switches = parse_switches(words, &mut options, true)?;
    let modes = [Options::FROM_ARGUMENT, Options::FROM_STDIN, Options::INTERACTIVE];
    match switches.operands.first() {
        Some(word) => Err(format!("`{}` is not an option", show(word))),
        None if modes.into_iter().any(|mode| options.has(mode)) => {
            Err("-c, -s and -i do not go with a script".into())
        }
        None => Ok(options),
    }
}

impl Run {
    fn new(name: &[u8], userland: &'static dyn Userland, mailbox: &Mailbox) -> Self {
        Self {
            userland,
            utilities: true,
            tree: None,
            owns_process: false,
            name: name.to_vec(),
            pid: Arc::default(),
            pid_is_foreign: false,
            started: Instant::now(),
            on_lingering: None.into(),
            mailbox: mailbox.clone(),
            line_to_script: OnceLock::new(),
            sent_to_self: Arc::default(),
            threads: 0.into(),
            segments: 0.into(),
            aborted: false.into(),
        }
    }

    /// `$$`
    #[inline(never)]
    pub(super) fn pid(&self) -> i32 {
        self.pid.get_or_init(UniquePid::take).number
    }

    /// For a subshell in a copy of the process, which was made after [`Self::pid`] was settled.
    pub(super) fn for_copy(&self, mailbox: &Mailbox) -> Self {
        Self {
            utilities: self.utilities,
            owns_process: true,
            pid: Arc::new(UniquePid::of(self.pid()).into()),
            pid_is_foreign: self.pid_is_foreign,
            started: self.started,
            line_to_script: self.line_to_script.clone(),
            ..Self::new(&self.name, self.userland, mailbox)
        }
    }
}

/// A shell that the process exists for. `adjust` has the last word on its settings.
pub(super) fn process_shell(
    name: &[u8],
    files: Files,
    descriptors: Vec<(u32, Handle)>,
    userland: &'static dyn Userland,
    adjust: impl FnOnce(&mut Run),
) -> Shell {
    let mut run = Run { owns_process: true, ..Run::new(name, userland, process_mailbox()) };
    adjust(&mut run);
    let mut shell = Shell::new(run, files, Descriptors::inherited(descriptors));
    let stack = sys::resources::limit(Resource::Stack).current.unwrap_or(u64::MAX);
    shell.stack = Stack::here(stack.min(8 << 20) as usize / 2, 0);
    shell
}

pub(super) fn process_environment() -> impl Iterator<Item = (Vec<u8>, Vec<u8>)> {
    sys::process::own_variables().map(|(name, value)| (name.into_vec(), value.into_vec()))
}

/// Acts as `sh` with these words after its name. It takes over the process's descriptors.
pub fn run_as_sh(name: &[u8], words: &[&[u8]], userland: &'static dyn Userland) -> Exit {
    let descriptors = sys::stream::adopt_inherited(HIGHEST_INHERITED);
    let files = Files::current(std::env::var_os("PWD").map(OsStringExt::into_vec).as_deref(), None);
    let mut options = Options::default();
    if super::startup::is_bash(name) {
        options.adopt_bash_rules();
    }
    let switches = parse_switches(words, &mut options, true);
    let operands = switches.as_ref().map_or(&[][..], |switches| switches.operands);
    let (source, name, arguments) = match operands {
        [text, name, arguments @ ..] if options.has(Options::FROM_ARGUMENT) => {
            (Some(*text), *name, arguments)
        }
        [text] if options.has(Options::FROM_ARGUMENT) => (Some(*text), name, &[][..]),
        [file, arguments @ ..] if !options.has(Options::FROM_STDIN) => {
            (Some(*file), *file, arguments)
        }
        arguments => (None, name, arguments),
    };
    let mut shell = process_shell(name, files, descriptors, userland, |_| ());
    shell.state.options = options;
    shell.initialize(process_environment());
    arguments.iter().for_each(|argument| shell.arguments.fields.push(argument));
    let flow = match (switches, source) {
        (Err(message), _) => shell.refuse(2, &message),
        (_, None) if options.has(Options::FROM_ARGUMENT) => shell.refuse(2, "-c needs a command"),
        (_, None) => shell.run_session(words),
        (_, Some(text)) if options.has(Options::FROM_ARGUMENT) => shell
            .begin(text, words)
            .and_then(|()| shell.run_input(Input::new(text.to_vec(), 1), &mut Launch::Replace)),
        (_, Some(file)) => shell.run_file(file, words),
    };
    shell.finish(flow)
}

/// Every name under which the binary is a program other than the runner.
pub fn program_names(userland: &dyn Userland) -> impl Iterator<Item = &'static str> {
    let utilities = userland.names().iter().filter_map(|name| str::from_utf8(name).ok());
    ["sh", "bash"].into_iter().chain(super::builtins::program_names()).chain(utilities)
}

/// Whether [`run_as_program`] knows the name.
pub fn is_program(name: &[u8], userland: &dyn Userland) -> bool {
    userland.utility(name).is_some() || super::builtins::find(name).is_some_and(|it| it.is_program)
}

/// Acts as the utility or built-in that the first word names.
pub fn run_as_program(words: &[&[u8]], userland: &'static dyn Userland) -> Exit {
    let descriptors = sys::stream::adopt_inherited(HIGHEST_INHERITED);
    let pwd = std::env::var_os("PWD").map(OsStringExt::into_vec);
    let mut files = Files::current(pwd.as_deref(), None);
    files.is_linked_program = true;
    let mut shell = process_shell(words[0], files, descriptors, userland, |_| ());
    process_environment().for_each(|(name, value)| shell.import(&name, value));
    let flow = shell.run_as_program(words);
    shell.finish(flow)
}

impl Shell {
    /// Imports the environment, and sets the variables that a new shell has.
    pub(super) fn initialize(&mut self, environment: impl IntoIterator<Item = (Vec<u8>, Vec<u8>)>) {
        environment.into_iter().for_each(|(name, value)| self.import(&name, value));
        self.variables.get_mut(IFS).value = b" \t\n"[..].into();
        self.variables.get_mut(OPTIND).value = Value::Number(1);
        let slot = self.variable(b"PPID");
        self.variables.get_mut(slot).value = Value::Number(sys::resources::parent().into());
        if !self.state.files.directory().is_empty() {
            let slot = self.variable(b"PWD");
            let variable = self.variables.get_mut(slot);
            variable.value = self.state.files.directory().into();
            variable.attributes = Attributes::EXPORTED;
        }
        for (slot, default) in [(PATH, DEFAULT_PATH), (self.variable(b"PS4"), b"+ ")] {
            self.set_if_unset(slot, default);
        }
    }

    fn set_if_unset(&mut self, slot: super::syntax::Slot, text: &[u8]) {
        if !self.variables.get(slot).value.is_set() {
            self.variables.get_mut(slot).value = text.into();
        }
    }

    fn refuse(&mut self, status: u8, message: &str) -> Flow {
        let _ = self.write(2, format!("sh: {message}\n").as_bytes());
        self.status = status;
        Err(Unwind::Exit)
    }

    fn run_file(&mut self, path: &[u8], switches: &[&[u8]]) -> Flow {
        let is_sought = self.state.options.has(Options::BASH)
            && self.files().status(path, Follow::Yes).is_err();
        let found = is_sought.then(|| self.file_in_path(path)).flatten();
        let path = found.as_deref().unwrap_or(path);
        match self.open(path, Mode::Read).and_then(|file| self.read_to_end(&file)) {
            Ok(script) if super::saved::is_utf16(&script) => {
                self.refuse(126, &format!("{}: {}", show(path), super::saved::UTF_16))
            }
            Ok(script)
                if script.iter().take_while(|&&byte| byte != b'\n').any(|&byte| byte == 0) =>
            {
                self.refuse(126, &format!("{}: it is not a text file", show(path)))
            }
            Ok(script) => {
                self.file = self.command(path);
                self.begin(&script, switches)?;
                self.run_input(Input::script(&script), &mut Launch::Wait)
            }
            Err(error) => {
                let status = if error.kind() == io::ErrorKind::NotFound { 127 } else { 126 };
                self.refuse(status, &format!("{}: {}", show(path), describe(&error)))
            }
        }
    }

    /// Commands come from stdin, with prompts if that is a terminal.
    fn run_session(&mut self, switches: &[&[u8]]) -> Flow {
        let is_terminal =
            |number| self.state.descriptors.get(number).is_ok_and(|stream| stream.is_terminal());
        let interactive =
            self.state.options.has(Options::INTERACTIVE) || is_terminal(0) && is_terminal(2);
        self.state.options.set(Options::FROM_STDIN, true);
        if interactive {
            self.state.options.set(Options::INTERACTIVE, true);
            route(Signal::INT, Disposition::Catch);
            for (name, default) in [(b"PS1", b"$ "), (b"PS2", b"> ")] {
                let slot = self.variable(name);
                self.set_if_unset(slot, default);
            }
        }
        self.run_stdin(switches)
    }
}
