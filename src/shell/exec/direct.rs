//! Runs one command for a caller that has a language of its own.

use super::program::{External, Launch};
use crate::shell::state::{Shell, show};
use crate::sys::describe;
use crate::sys::process::Exit;
use crate::sys::signal::Signal;

pub struct CommandOutcome {
    pub status: u8,
    /// Why it did not start, if it is denied or missing. Nothing has said so yet.
    pub refusal: Option<String>,
    /// The host's program, if it was one.
    pub program: Option<Vec<u8>>,
    /// The signal that came meanwhile, and would have ended a script.
    pub stopped_by: Option<Signal>,
}

impl Shell {
    /// Finds the command as `env` would. A host program gets its own path in `program_variable`.
    pub fn run_directly(&mut self, words: &[&[u8]], program_variable: &[u8]) -> CommandOutcome {
        let provided = self.provided_as(words[0]);
        let builtin = provided.builtin.filter(|builtin| builtin.is_program);
        let mut outcome =
            CommandOutcome { status: 126, refusal: None, program: None, stopped_by: None };
        let refused = |why: &str| Some(format!("{}: {why}", show(words[0])));
        let flow = match builtin.filter(|_| !self.is_overridden(words[0])) {
            Some(builtin) => self.run_builtin(builtin, words, false),
            None => match self.find_external(words, provided.utility, None) {
                External::Missing => {
                    return CommandOutcome { refusal: refused("not found"), ..outcome };
                }
                External::Refused(error) => {
                    return CommandOutcome { refusal: refused(&describe(&error)), ..outcome };
                }
                found => {
                    if let External::Program(program) = &found {
                        self.import(program_variable, program.clone());
                        outcome.program = Some(program.clone());
                    }
                    self.run_found(found, words, &mut Launch::Wait)
                }
            },
        };
        let flow = flow.and_then(|()| self.settle_output());
        match self.finish(flow) {
            Exit::Code(status) => CommandOutcome { status, ..outcome },
            Exit::Signal(signal) => {
                CommandOutcome { status: signal.status(), stopped_by: Some(signal), ..outcome }
            }
        }
    }
}
