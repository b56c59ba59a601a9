//! Runs texts: scripts, `eval` and traps. Each line is parsed after the one before it has run.

use super::command_traps::trap_bit;
use super::program::Launch;
use super::survive;
use crate::shell::io::{LineEnd, LineRequest};
use crate::shell::state::options::Options;
use crate::shell::state::signals::Event;
use crate::shell::state::{Flow, Shell, Unwind};
use crate::shell::syntax::tree::{Command, Redirect};
use crate::shell::syntax::{CommandId, Context, Input, Slot, SyntaxError};
use crate::sys::bits::find_any;
use crate::sys::process::Exit;
use crate::sys::signal::Signal;

impl Shell {
    /// With [`Launch::Replace`], a program that ends the text takes over the process.
    pub fn run_input(&mut self, mut input: Input, launch: &mut Launch) -> Flow {
        self.track_what_is_mentioned(input.text());
        let mut ran = false;
        loop {
            let start = input.offset();
            let parsed = input.next_command(self);
            let Some(command) = self.accept(parsed, &input.text()[start..input.offset()])? else {
                break;
            };
            ran = true;
            match launch {
                _ if self.state.options.has(Options::NOEXEC) => {}
                Launch::Replace if input.is_finished() => {
                    self.run_line(&command, Self::run_last)?
                }
                _ => self.run_line(&command, Self::execute)?,
            }
        }
        if !ran {
            self.status = 0;
        }
        Ok(())
    }

    pub fn run_text(&mut self, text: Vec<u8>) -> Flow {
        let input = Input::new(text, self.line);
        self.deeper(|shell| shell.run_input(input, &mut Launch::Wait))
    }

    /// Runs commands as they arrive on stdin, leaving the rest of it for them to read.
    pub fn run_stdin(&mut self, switches: &[&[u8]]) -> Flow {
        self.track_last_argument();
        let mut first_line = Vec::new();
        let mut lines = Lines { shell: self, prompt: "PS1", ended: false, failure: None };
        if !lines.shell.state.options.has(Options::INTERACTIVE) {
            lines.fetch_line(&mut first_line);
        }
        let Lines { mut ended, mut failure, .. } = lines;
        self.begin(&first_line, switches)?;
        let mut input = Input::new(first_line, 1);
        input.is_piecemeal = true;
        loop {
            let start = input.offset();
            let mut lines = Lines { shell: self, prompt: "PS1", ended, failure };
            let parsed = input.next_command(&mut lines);
            Lines { ended, failure, .. } = lines;
            if let Some(error) = failure {
                self.warn(format_args!("cannot read the script: {}", crate::sys::describe(&error)));
                self.status = 2;
                return Err(Unwind::Error);
            }
            self.track_what_is_mentioned(&input.text()[start..input.offset()]);
            let flow =
                self.accept(parsed, &input.text()[start..input.offset()]).and_then(|command| {
                    let runs = !self.state.options.has(Options::NOEXEC);
                    command
                        .filter(|_| runs)
                        .map_or(Ok(()), |command| self.run_line(&command, Self::execute))
                });
            match flow.and_then(|()| self.handle_signals()) {
                Err(Unwind::Error | Unwind::Abort)
                    if self.state.options.has(Options::INTERACTIVE) =>
                {
                    self.run.aborted.store(false, std::sync::atomic::Ordering::Relaxed);
                    input.skip_rest();
                }
                Err(Unwind::Killed)
                    if self.state.options.has(Options::INTERACTIVE)
                        && self.status == Signal::INT.status() =>
                {
                    input.skip_rest();
                    let _ = self.write(2, b"\n");
                }
                Ok(()) => {}
                flow => return flow,
            }
            if ended {
                return Ok(());
            }
        }
    }

    fn accept(
        &mut self,
        parsed: Result<Option<Command>, SyntaxError>,
        text: &[u8],
    ) -> Flow<Option<Command>> {
        if self.state.options.has(Options::VERBOSE) {
            let _ = self.write(2, text);
        }
        parsed.or_else(|error| {
            self.handle_signals()?;
            self.line = error.line;
            self.warn(format_args!("syntax error: {}", error.message));
            self.status = 2;
            Err(Unwind::Error)
        })
    }

    fn run_line(&mut self, command: &Command, run: fn(&mut Self, &Command) -> Flow) -> Flow {
        match run(self, command) {
            Err(Unwind::Discard) => self.conclude(1),
            flow => flow,
        }
    }

    /// Runs the only command of a forked subshell.
    pub(super) fn run_as_last(&mut self, command: &Command) -> Flow {
        self.run_line(command, Self::run_last)
    }

    /// The same for a job. Its parent has announced a simple command, whose failure sets off no
    /// trap, so nothing needs to stay behind when that is a program.
    pub(super) fn run_as_job(&mut self, command: &Command) -> Flow {
        match command {
            Command::Simple(simple) => self.launch_simple(simple, &mut Launch::Replace),
            // The job is that subshell: a second one would report its failure again.
            Command::Subshell(inner, _) => self.run_as_last(inner),
            Command::Redirected { command, redirects, .. }
                if let Command::Subshell(inner, _) = &**command =>
            {
                self.run_last_redirected(redirects, |shell| shell.run_as_last(inner))
            }
            _ => self.run_as_last(command),
        }
    }

    fn run_last_redirected(
        &mut self,
        redirects: &[Redirect],
        run: impl FnOnce(&mut Self) -> Flow,
    ) -> Flow {
        let redirected = self.redirect(redirects)?;
        self.keep_redirections(0);
        if redirected { run(self) } else { Ok(()) }
    }

    fn run_last(&mut self, command: &Command) -> Flow {
        match command {
            Command::Sequence(commands) if let Some((last, before)) = commands.split_last() => {
                self.run_sequence(before)?;
                self.run_last(last)
            }
            Command::Subshell(inner, _)
                if self.jobs.is_background && !self.state.has_own_traps() =>
            {
                self.run_last(inner)
            }
            Command::Redirected { command, redirects, .. }
                if self.jobs.is_background && !self.state.has_own_traps() =>
            {
                self.run_last_redirected(redirects, |shell| shell.run_last(command))
            }
            Command::Simple(simple) if !self.state.has_own_traps() => {
                self.launch_simple(simple, &mut Launch::Replace)
            }
            _ => self.execute(command),
        }
    }

    /// For a signal or `EXIT`, whose lines bash counts afresh.
    pub fn run_trap(&mut self, action: &[u8]) -> Flow {
        self.run_trap_at(if self.state.options.has(Options::BASH) { 1 } else { self.line }, action)
    }

    /// Leaves `$?` and `$_` as they were, unless the action ends the shell.
    pub(super) fn run_trap_at(&mut self, first_line: u32, action: &[u8]) -> Flow {
        let last_argument = self.named_text("_").map(Vec::from);
        let status = self.status;
        let statuses = self.state.statuses.clone();
        let line = self.line;
        let outer =
            (self.state.status_before_trap.replace(status), std::mem::take(&mut self.state.tested));
        let in_trap = std::mem::replace(&mut self.state.in_trap, true);
        self.line = first_line;
        let mut flow = self.run_text(action.to_vec());
        if self.state.options.follow_bash() {
            flow = survive(flow).map(drop);
        }
        self.state.in_trap = in_trap;
        (self.state.status_before_trap, self.state.tested) = outer;
        flow?;
        self.status = status;
        self.state.statuses = statuses;
        self.line = line;
        if let Some(text) = last_argument {
            self.set_last_argument(&text);
        }
        Ok(())
    }

    /// Gives how the shell or subshell ends after all.
    #[inline]
    pub(super) fn run_exit_trap(&mut self, flow: Flow) -> Flow {
        let Some(trap) = self.state.own_trap(Event::Exit) else { return flow };
        if self.state.running_traps & trap_bit(Event::Exit) != 0 {
            return flow;
        }
        let action = trap.action.clone();
        self.state.set_trap(Event::Exit, None);
        let flow = self.settle_output().and(flow);
        self.handle_signals()?;
        self.state.running_traps |= trap_bit(Event::Exit);
        let ended = survive(self.run_trap(&action)).and(flow);
        // One that the action has set does not run.
        self.state.set_trap(Event::Exit, None);
        ended
    }

    /// Ends the shell or subshell. bash runs the `EXIT` trap at once, within the current redirections.
    #[cold]
    pub fn exit_here<T>(&mut self) -> Flow<T> {
        if self.state.options.has(Options::BASH) {
            self.run_exit_trap(Ok(()))?;
        }
        Err(Unwind::Exit)
    }

    /// Ends the outermost shell.
    pub fn finish(&mut self, flow: Flow) -> Exit {
        let flow = flow.and_then(|()| self.handle_signals());
        let flow = self.run_exit_trap(flow);
        self.close();
        // Nobody waits for a `<( )`, so a limit that one has met is noticed only here.
        if self.status == 0 && self.run.aborted.load(std::sync::atomic::Ordering::Relaxed) {
            self.status = 2;
        }
        let signal = Signal::from_number(i32::from(self.status) - 128)
            .filter(|_| flow == Err(Unwind::Killed));
        signal.map_or(Exit::Code(self.status), Exit::Signal)
    }

    fn track_last_argument(&mut self) {
        self.state.options.set(Options::LAST_ARGUMENT, true);
        if self.named_text("_").is_none() {
            self.set_last_argument(&self.run.name.clone());
        }
    }

    /// `$_` and `BASH_COMMAND` cost a copy for each command, so only scripts that use them pay.
    pub fn track_what_is_mentioned(&mut self, mut text: &[u8]) {
        while let Some(at) = find_any([b'$'], text) {
            text = &text[at + 1..];
            let name = text.strip_prefix(b"{").unwrap_or(text);
            match &name[..crate::shell::syntax::name_length(name)] {
                b"_" => self.track_last_argument(),
                b"BASH_COMMAND" => self.state.options.set(Options::ANNOUNCES, true),
                _ => {}
            }
        }
    }
}

/// The shell as a parser's context, with lines from stdin.
struct Lines<'a> {
    shell: &'a mut Shell,
    prompt: &'static str,
    ended: bool,
    /// A command that this cut short must not run.
    failure: Option<std::io::Error>,
}

impl Context for Lines<'_> {
    fn variable(&mut self, name: &[u8]) -> Slot {
        self.shell.variable(name)
    }

    fn command(&mut self, name: &[u8]) -> CommandId {
        self.shell.command(name)
    }

    fn has_aliases(&self) -> bool {
        self.shell.has_aliases()
    }

    fn alias(&self, name: &[u8]) -> Option<&[u8]> {
        self.shell.alias(name)
    }

    fn fetch_line(&mut self, text: &mut Vec<u8>) {
        if self.ended {
            return;
        }
        let shell = &mut *self.shell;
        if shell.state.options.has(Options::INTERACTIVE) {
            let prompt = shell.prompt(self.prompt).unwrap_or_default();
            let _ = shell.write(2, &prompt);
        }
        let start = text.len();
        match shell
            .state
            .descriptors
            .get(0)
            .and_then(|stdin| shell.read_line(stdin, LineRequest::LINE, text))
        {
            Ok(LineEnd::Delimiter) => text.push(b'\n'),
            Err(error) if crate::shell::state::signals::is_interruption(&error) => {}
            outcome => (self.ended, self.failure) = (true, outcome.err()),
        }
        if !text[start..].trim_ascii().is_empty() {
            self.prompt = "PS2";
        }
    }
}
