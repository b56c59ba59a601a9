//! Subshells and `$( )`, which run in place and are undone afterwards.

use super::survive;
use crate::shell::io::{Collector, Stream};
use crate::shell::state::options::Options;
use crate::shell::state::signals::{InterruptedBy, is_interruption};
use crate::shell::state::value::MAX_LENGTH;
use crate::shell::state::variables::Mark;
use crate::shell::state::{Flow, Shell, State, Unwind};
use crate::shell::syntax::tree::{Action, Command, Descriptor, Mode, Redirect};
use crate::sys::handle::AsHandle;
use crate::sys::signal::{Mailbox, Signal, SignalSet};
use std::cell::Cell;
use std::io;
use std::sync::Arc;

/// What a subshell's parent was like: its state, and how high each of the shell's stacks stood.
pub struct Checkpoint {
    pub state: State,
    status: u8,
    /// Those that the parent has yet to act on.
    pub signals: Cell<SignalSet>,
    pub variables: Mark,
    pub outer_arguments: usize,
    first_argument: usize,
    frames: usize,
    displaced: usize,
}

impl Checkpoint {
    /// Those that are about to end the parent, and so must end a stage that starts only now.
    pub(super) fn fatal_signals(&self) -> impl Iterator<Item = Signal> {
        self.signals.get().iter().filter(|&signal| self.state.dies_of(signal))
    }
}

impl Shell {
    pub fn enter_subshell(&mut self) {
        self.checkpoints.push(Checkpoint {
            state: self.state.clone(),
            signals: self.signals.take().into(),
            variables: self.variables.enter_subshell(),
            outer_arguments: self.outer_arguments.len(),
            first_argument: self.arguments.first,
            frames: self.frames.len(),
            displaced: self.displaced.len(),
            status: self.status,
        });
        self.state.descend();
    }

    /// Undoes all that the subshell did, even to `$?`, and gives its status.
    pub fn leave_subshell(&mut self, flow: Flow) -> Flow<u8> {
        let flow = self.run_exit_trap(flow);
        let displaced = self.checkpoints.last().map_or(0, |checkpoint| checkpoint.displaced);
        self.displaced.truncate(displaced);
        self.state.descriptors.clear();
        self.release_outbox();
        self.pass_output_to_parent();
        self.jobs.disown_level(self.state.level);
        let checkpoint = self.checkpoints.pop().expect("a subshell was entered");
        while self.outer_arguments.len() > checkpoint.outer_arguments {
            self.pop_arguments();
        }
        self.arguments.first = checkpoint.first_argument;
        self.variables.leave_subshell(checkpoint.variables);
        self.state = checkpoint.state;
        self.signals = checkpoint.signals;
        if flow == Err(Unwind::Abort) {
            return Err(Unwind::Abort);
        }
        self.fail_if_output_lost()?;
        Ok(std::mem::replace(&mut self.status, checkpoint.status))
    }

    /// The parent of the subshell with this checkpoint, as a subshell for another thread.
    pub(super) fn copy_at(&self, index: usize, mailbox: Mailbox) -> Self {
        let checkpoint = &self.checkpoints[index];
        let mut state = checkpoint.state.clone();
        state.descend();
        let variables = self.variables.copy_at(checkpoint.variables);
        let mut copy = Self::assemble(self.run.clone(), state, variables, mailbox);
        copy.arguments =
            self.outer_arguments.get(checkpoint.outer_arguments).unwrap_or(&self.arguments).clone();
        copy.arguments.first = checkpoint.first_argument;
        copy.commands = self.commands.clone();
        copy.provided = self.provided.clone();
        copy.frames = self.frames[..checkpoint.frames].to_vec();
        copy.is_worker = true;
        copy.jobs = self.jobs.seen_from_below(checkpoint.state.level);
        copy.file = self.file;
        copy.status = checkpoint.status;
        copy.line = self.line;
        copy.programs = self.programs.clone();
        copy.captures = self.captures.clone();
        copy.stack.depth = self.stack.depth;
        copy
    }

    #[inline(never)]
    pub(super) fn run_subshell(&mut self, command: &Command) -> Flow {
        self.enter_subshell();
        let status = self.complete_subshell(command, Self::execute)?;
        self.conclude(status)
    }

    /// Runs the subshell that has just been entered, leaves it, and gives its status.
    #[inline]
    fn complete_subshell(
        &mut self,
        command: &Command,
        run: fn(&mut Self, &Command) -> Flow,
    ) -> Flow<u8> {
        if self.forks_subshells() && !is_file_content(command) {
            let child = self.fork_subshell(command);
            self.leave_subshell(Ok(()))?;
            return child
                .map(|mut child| self.wait_for_program(&mut child))
                .inspect_err(|_| self.status = 2);
        }
        let flow = run(self, command);
        self.leave_subshell(flow)
    }

    /// `$BASHPID`. For a subshell that is not a process, it is a number that only `kill` knows.
    pub fn subshell_pid(&self) -> i32 {
        if self.is_outermost() {
            return if self.run.owns_process { std::process::id() as i32 } else { self.run.pid() };
        }
        let pid = self.state.stand_in_pid.get().unwrap_or_else(super::worker::new_stand_in_pid);
        self.state.stand_in_pid.set(Some(pid));
        pid
    }

    /// The pending signals of the subshell, this one or one around it, that has this stand-in pid.
    pub fn signals_of_subshell(&self, pid: i32) -> Option<&Cell<SignalSet>> {
        let outer =
            self.checkpoints.iter().map(|checkpoint| (&checkpoint.state, &checkpoint.signals));
        let mut all = outer.chain([(&self.state, &self.signals)]);
        all.find(|(state, _)| state.stand_in_pid.get() == Some(pid)).map(|(_, signals)| signals)
    }

    /// `$( )`: the output, without NUL bytes and trailing newlines.
    pub fn substitute(&mut self, command: &Command) -> Flow<Vec<u8>> {
        let collector = Collector::new(true);
        self.captures.push(collector.clone());
        self.enter_subshell();
        self.state.descriptors.set(1, Some(Stream::collected_by(collector.clone())));
        let line = self.line;
        let mut status = self.complete_subshell(command, Self::run_substituted);
        self.line = line;
        // Background jobs may still hold the pipe.
        while let Some(reader) = collector.reader().filter(|_| status.is_ok()) {
            match self.wait_readable(reader.as_handle(), InterruptedBy::FatalOrWidespread) {
                Ok(()) => collector.drain(),
                Err(error) if is_interruption(&error) => break,
                Err(error) => status = self.cannot_start("a command substitution", &error),
            }
        }
        self.captures.pop();
        let status = status?;
        // Any other trap waits for the command that this is part of.
        if self.check_interruption(InterruptedBy::FatalOrWidespread).is_err() {
            self.handle_signals()?;
        }
        self.state.substitution_status = status;
        if self.state.options.follow_bash() {
            self.status = status;
        }
        let Some(mut output) = collector.captured() else {
            return self.exceeded("captured output", MAX_LENGTH, "bytes");
        };
        if memchr::memchr(0, &output).is_some() {
            output.retain(|&byte| byte != 0);
        }
        while output.pop_if(|byte| *byte == b'\n').is_some() {}
        Ok(output)
    }

    fn run_substituted(&mut self, command: &Command) -> Flow {
        if !self.state.options.has(Options::INHERIT_ERREXIT | Options::POSIX) {
            self.state.options.set(Options::ERREXIT, false);
        }
        match command {
            Command::Sequence(commands) if commands.is_empty() => self.conclude(0),
            // `$(< file)`
            Command::Simple(simple)
                if simple.words.is_empty()
                    && simple.assignments.is_empty()
                    && let [
                        Redirect {
                            descriptor: Descriptor::Number(0),
                            action: Action::Open(Mode::Read, _),
                        },
                    ] = &*simple.redirects =>
            {
                if survive(self.redirect(&simple.redirects))? == Some(true) {
                    let copy = |input: &Arc<Stream>| self.write(1, &self.read_to_end(input)?);
                    let copied: io::Result<()> = self.state.descriptors.get(0).and_then(copy);
                    self.status = copied
                        .inspect_err(|error| self.warn(crate::sys::describe(error)))
                        .is_err()
                        .into();
                }
                Ok(())
            }
            _ => self.execute(command),
        }
    }
}

/// Whether it may be the `< file` of `$(< file)`, which only the shell itself can run.
fn is_file_content(command: &Command) -> bool {
    matches!(command, Command::Simple(simple) if simple.words.is_empty() && simple.assignments.is_empty())
}
