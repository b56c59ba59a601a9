//! `DEBUG`, `ERR` and `RETURN`, the traps that commands set off, and `BASH_COMMAND`.
//!
//! They reach into a function or a subshell only under `set -T` or `set -E`.

use crate::shell::state::options::Options;
use crate::shell::state::signals::{Event, Trap};
use crate::shell::state::{Flow, Shell};
use crate::shell::syntax::Context;
use crate::shell::syntax::tree::Command;

fn inherited_with(event: Event) -> Options {
    if event == Event::Error { Options::ERRTRACE } else { Options::FUNCTRACE }
}

/// Its place in `running_traps`.
pub fn trap_bit(event: Event) -> u8 {
    match event {
        Event::Debug => 1,
        Event::Error => 2,
        Event::Return => 4,
        Event::Exit => 8,
        Event::Signal(_) => 0,
    }
}

impl Shell {
    pub(super) fn run_command_trap(&mut self, event: Event) -> Flow {
        let Some(trap) = self.state.trap(event) else { return Ok(()) };
        let reaches =
            trap.level == self.state.level || self.state.options.has(inherited_with(event));
        let silenced_by = if event == Event::Return {
            trap_bit(event) | trap_bit(Event::Debug)
        } else {
            trap_bit(event)
        };
        if !reaches || self.state.running_traps & silenced_by != 0 {
            return Ok(());
        }
        let action = trap.action.clone();
        self.state.running_traps |= trap_bit(event);
        let flow = self.run_trap_at(self.line, &action);
        self.state.running_traps &= !trap_bit(event);
        flow
    }

    /// Takes away the traps that a function, or a sourced file, does not inherit.
    #[cold]
    pub(super) fn suspend_traps(&mut self, in_function: bool) -> Vec<Trap> {
        let events: &[Event] = if in_function {
            &[Event::Debug, Event::Error, Event::Return]
        } else {
            &[Event::Debug]
        };
        let lost = events.iter().filter(|&&event| !self.state.options.has(inherited_with(event)));
        let suspended: Vec<_> = lost.filter_map(|&event| self.state.trap(event).cloned()).collect();
        suspended.iter().for_each(|trap| self.state.remove_trap(trap.event));
        suspended
    }

    /// A trap that the function has set stays in place of its caller's.
    #[cold]
    pub(super) fn resume_traps(&mut self, suspended: Vec<Trap>) {
        for trap in suspended {
            if self.state.trap(trap.event).is_none() {
                self.state.insert_trap(trap);
            }
        }
    }

    /// Call before a command, with its line set.
    #[inline]
    pub(super) fn announce(&mut self, text: &[u8]) -> Flow {
        if !self.state.options.has(Options::ANNOUNCES) {
            return Ok(());
        }
        self.set_current_command(text);
        self.run_command_trap(Event::Debug)
    }

    /// A trap sees the command that it interrupted, and not its own.
    #[cold]
    pub(super) fn set_current_command(&mut self, text: &[u8]) {
        if self.state.options.has(Options::ANNOUNCES) && !self.state.in_trap {
            let slot = self.variable(b"BASH_COMMAND");
            self.variables.get_mut(slot).value.set_text(text);
        }
    }

    /// The shell itself announces the simple commands of a pipeline or a job, before any starts.
    pub(super) fn announce_stages<'a>(
        &mut self,
        stages: impl Iterator<Item = &'a Command>,
    ) -> Flow {
        if !self.state.options.has(Options::ANNOUNCES) {
            return Ok(());
        }
        for stage in stages {
            match stage {
                Command::Simple(simple) => {
                    self.line = simple.line;
                    self.announce(&simple.text)?;
                }
                Command::Subshell(_, text) => self.set_current_command(text),
                _ => {}
            }
        }
        Ok(())
    }
}
