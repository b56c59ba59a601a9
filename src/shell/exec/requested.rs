//! Runs the commands that a utility asks for, as `env`, `xargs` and `timeout` do.

use super::program::{External, Launch};
use crate::shell::expand::quote;
use crate::shell::io::Stream;
use crate::shell::state::signals::{Event, FOR_EVERYONE};
use crate::shell::state::variables::{Attributes, PATH};
use crate::shell::state::{Flow, Shell};
use crate::shell::utility::Program;
use crate::sys::fork;
use crate::sys::fs::Errno;
use crate::sys::process::{Child, Group};
use crate::sys::signal::catch_unless_routed;
use std::io;

impl Shell {
    /// The caller undoes its changes.
    pub(super) fn run_for_utility(
        &mut self,
        program: &Program<'_>,
        launch: &mut Launch,
    ) -> io::Result<Flow> {
        self.prepare_for(program)?;
        Ok(self.run_words(program.words, launch))
    }

    pub(super) fn spawn_for_utility(
        &mut self,
        program: &Program<'_>,
        group: Group,
    ) -> io::Result<Child> {
        // What is sent to our group will miss it, so the utility must live to pass that on.
        if group != Group::Ours && self.run.owns_process {
            catch_unless_routed(FOR_EVERYONE.iter());
        }
        self.settle_output().map_err(|_| Errno::CANCELED)?;
        self.enter_subshell();
        let child = self.prepare_for(program).and_then(|()| self.start_words(program.words, group));
        self.leave_subshell(Ok(())).map_err(|_| Errno::CANCELED)?;
        child
    }

    fn start_words(&mut self, words: &[&[u8]], group: Group) -> io::Result<Child> {
        let provided = self.provided_as(words[0]);
        let is_program = provided.builtin.is_none()
            && matches!(self.find_external(words, provided.utility, None), External::Program(_));
        if group == Group::Ours && is_program {
            self.start_as_job(|shell, launch| shell.run_words(words, launch))
        } else if fork::is_available() {
            self.fork_job(group, |job| job.run_words(words, &mut Launch::Replace))
        } else {
            let quoted: Vec<_> = words.iter().map(|word| quote::single(word)).collect();
            let script = [&b"\\command -- "[..], &quoted.join(&b' ')].concat();
            self.start_subshell(&script, self.line, group)
        }
    }

    fn prepare_for(&mut self, program: &Program<'_>) -> io::Result<()> {
        if let Some(directory) = program.directory {
            self.state.files.change_directory_physically(directory)?;
        }
        if program.empty_stdin {
            self.state.descriptors.set(0, Some(Stream::null()));
        }
        for (number, handle) in program.descriptors {
            let number = number.map_or_else(|| self.state.descriptors.first_free(3..), Ok)?;
            let stream = Stream::inherited(handle.try_clone_to_owned()?);
            self.state.descriptors.set(number, Some(stream));
        }
        for signal in program.ignores.iter() {
            self.state.set_trap(Event::Signal(signal), Some(b""));
            if self.run.owns_process {
                catch_unless_routed([signal]);
            }
        }
        for signal in program.obeys.iter() {
            self.state.set_trap(Event::Signal(signal), None);
        }
        if let Some(environment) = program.environment {
            self.replace_environment(environment);
        }
        Ok(())
    }

    fn replace_environment(&mut self, environment: &[(Vec<u8>, Vec<u8>)]) {
        let exported = self
            .variables
            .iter()
            .filter(|(_, variable)| variable.attributes.has(Attributes::EXPORTED));
        for slot in exported.map(|(slot, _)| slot).chain([PATH]).collect::<Vec<_>>() {
            let variable = self.variables.get_mut(slot);
            (variable.value, variable.attributes) = Default::default();
        }
        environment.iter().for_each(|(name, value)| self.import(name, value.clone()));
    }

    /// Whether a program of the user's own wins over the built-in of this name.
    pub(super) fn is_overridden(&self, name: &[u8]) -> bool {
        self.files().overriding_program(name, self.text(PATH).as_deref()).is_some()
    }

    fn run_words(&mut self, words: &[&[u8]], launch: &mut Launch) -> Flow {
        let provided = self.provided_as(words[0]);
        let builtin =
            provided.builtin.filter(|builtin| builtin.is_program && !self.is_overridden(words[0]));
        self.deeper(|shell| match builtin {
            Some(builtin) => shell.run_builtin(builtin, words, false),
            None => shell.run_external(words, provided.utility, None, launch),
        })?;
        self.handle_signals()
    }
}
