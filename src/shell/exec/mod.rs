//! Runs trees. A command leaves its status in the shell, and gives an error only to unwind.

mod assign;
mod command_traps;
mod condition;
mod control;
#[cfg(feature = "lua")]
mod direct;
mod fork;
mod function;
mod job_table;
mod jobs;
mod memory;
mod network;
mod pipeline;
mod program;
mod redirect;
mod reexec;
mod requested;
mod script;
mod simple;
mod stack;
mod stand_in;
mod subshell;
mod trace;
mod utility;
mod utility_script;
mod worker;

pub use command_traps::trap_bit;
#[cfg(feature = "lua")]
pub use direct::CommandOutcome;
pub use job_table::{Job, Jobs, Process};
pub use pipeline::PendingStages;
pub use program::{External, Launch, Programs};
pub use reexec::{record_script, resume};
pub use stack::{BORROWED, Stack};
pub use subshell::Checkpoint;
pub use trace::minutes_and_seconds;
pub use worker::Worker;

use super::state::options::Options;
use super::state::signals::Event;
use super::state::{Flow, Shell, Unwind};
use super::syntax::tree::{Command, Connector};

impl Shell {
    pub fn execute(&mut self, command: &Command) -> Flow {
        match command {
            Command::Simple(simple) => self.run_simple(simple),
            Command::Assign { assignments, line, text } => {
                self.run_assignments(assignments, *line, text)
            }
            Command::Sequence(commands) => self.run_sequence(commands),
            Command::AndOr(first, rest) => self.run_and_or(first, rest),
            Command::Not(command) => self.run_negated(command),
            Command::Pipeline(stages) => {
                self.announce_stages(stages.iter())?;
                self.run_pipeline(stages)
            }
            Command::Background(stages) => {
                self.announce_stages(stages.iter().map(|stage| &*stage.command))?;
                self.run_in_background(stages)
            }
            Command::Timed { command, portable } => self.run_timed(command, *portable),
            Command::Subshell(command, text) => {
                self.set_current_command(text);
                self.run_subshell(command)
            }
            Command::Redirected { command, redirects, line } => {
                self.run_redirected(command, redirects, *line)
            }
            Command::If { branches, otherwise } => self.run_if(branches, otherwise.as_deref()),
            Command::While(looped) => self.run_while(looped),
            Command::For(looped) => self.run_for(looped),
            Command::CountedFor(looped) => self.run_counted_for(looped),
            Command::Case(case) => self.run_case(case),
            Command::Arithmetic { expression, line, text } => {
                self.run_arithmetic(expression, *line, text)
            }
            Command::Conditional { condition, line, text } => {
                self.run_conditional(condition, *line, text)
            }
            Command::Function(function) => self.define_function(function),
            Command::Select(menu) => self.run_select(menu),
        }
    }

    #[inline(never)]
    fn run_sequence(&mut self, commands: &[Command]) -> Flow {
        commands.iter().try_for_each(|command| self.execute(command))
    }

    /// Runs a command whose failure `set -e` overlooks, and says whether it succeeded.
    #[inline]
    fn succeeds(&mut self, command: &Command) -> Flow<bool> {
        self.state.tested += 1;
        let flow = self.execute(command);
        self.state.tested -= 1;
        match flow {
            Err(Unwind::Refused) => Ok(false),
            flow => flow.map(|()| self.status == 0),
        }
    }

    #[inline(never)]
    fn run_and_or(&mut self, first: &Command, rest: &[(Connector, Command)]) -> Flow {
        let mut succeeded = self.succeeds(first)?;
        for (index, (connector, command)) in rest.iter().enumerate() {
            if succeeded != (*connector == Connector::And) {
                continue;
            } else if index + 1 == rest.len() {
                return self.execute(command);
            }
            succeeded = self.succeeds(command)?;
        }
        Ok(())
    }

    #[inline(never)]
    fn run_negated(&mut self, command: &Command) -> Flow {
        let succeeded = self.succeeds(command)?;
        if self.state.statuses.is_empty() {
            self.state.statuses.push(self.status);
        }
        self.status = succeeded.into();
        Ok(())
    }

    /// Ends a command that is not compound.
    #[inline]
    fn conclude(&mut self, status: u8) -> Flow {
        self.status = status;
        self.state.statuses.clear();
        self.react()
    }

    /// Acts on the signals that have come and on a failure.
    #[inline]
    fn react(&mut self) -> Flow {
        self.handle_signals()?;
        if self.status != 0 && self.state.tested == 0 { self.react_to_failure() } else { Ok(()) }
    }

    #[inline(never)]
    fn react_to_failure(&mut self) -> Flow {
        self.run_command_trap(Event::Error)?;
        if self.state.options.has(Options::ERREXIT) { Err(Unwind::Exit) } else { Ok(()) }
    }

    /// Counts a turn of a loop or a call, so that a long computation holds nobody up.
    #[inline]
    fn turn(&mut self) -> Flow {
        const TURNS_ALONE: u32 = 2048;
        self.turns += 1;
        if self.turns == TURNS_ALONE {
            self.turns = 0;
            self.let_others_run();
        }
        if crate::sys::allocator::held() > self.memory_allowed {
            self.check_memory()?;
        }
        self.handle_signals()
    }
}

/// Makes an error that has been reported into `None`, for commands that outlive one.
pub fn survive<T>(flow: Flow<T>) -> Flow<Option<T>> {
    match flow {
        Err(Unwind::Error | Unwind::Discard) => Ok(None),
        flow => flow.map(Some),
    }
}
