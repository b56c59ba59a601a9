//! Simple commands: a function, a built-in, a utility or a host program, in that order.

use super::program::{External, Launch};
use crate::shell::builtins::{Builtin, Failure};
use crate::shell::characters::same;
use crate::shell::expand::{Fields, Purpose};
use crate::shell::state::options::Options;
use crate::shell::state::signals::is_interruption;
use crate::shell::state::value::{Value, plain_integer};
use crate::shell::state::{Defined, Flow, Provided, Shell, Unwind};
use crate::shell::syntax::tree::{Shortcut, Simple};
use crate::shell::syntax::words::{Assigned, Assignment, Part, Shape, Word};
use crate::shell::syntax::{CommandId, Context};
use crate::sys::describe;
use crate::sys::signal::Signal;
use std::io;

const NOT_FOUND_HANDLER: &[u8] = b"command_not_found_handle";

impl Shell {
    #[inline(never)]
    pub(super) fn run_simple(&mut self, simple: &Simple) -> Flow {
        self.line = simple.line;
        self.announce(&simple.text)?;
        if !matches!(simple.shortcut, Shortcut::None)
            && !self.state.options.has(Options::XTRACE)
            && simple.name.is_some_and(|name| self.function(name).is_none())
            && let Some(status) = self.try_shortcut(simple)?
        {
            return self.conclude(status);
        }
        self.launch_simple(simple, &mut Launch::Wait)?;
        self.conclude(self.status)
    }

    /// Gives `None`, having changed nothing, if the built-in must be called after all.
    #[inline]
    fn try_shortcut(&mut self, simple: &Simple) -> Flow<Option<u8>> {
        let words = &*simple.words;
        let holds = match simple.shortcut {
            Shortcut::Status(status) => return Ok(Some(status)),
            Shortcut::Compare(comparison, known) => {
                let Some(left) = self.integer_operand(&words[1])? else { return Ok(None) };
                let right = if known.is_some() { known } else { self.integer_operand(&words[3])? };
                right.map(|right| comparison.holds(left, right))
            }
            Shortcut::Equal(wanted) => {
                let operands = self.peek_field(&words[1]).zip(self.peek_field(&words[3]));
                operands.map(|(left, right)| same(left, right) == wanted)
            }
            Shortcut::Empty(wanted) => {
                self.peek_field(&words[2]).map(|text| text.is_empty() == wanted)
            }
            Shortcut::Local => return self.declare_locals(&words[1..]),
            Shortcut::None => None,
        };
        Ok(holds.map(|holds| (!holds).into()))
    }

    #[inline]
    fn integer_operand(&mut self, word: &Word) -> Flow<Option<i64>> {
        let [part] = &*word.parts else { return Ok(None) };
        match part {
            _ if self.variables.separators().split_numbers => Ok(None),
            Part::Literal(text) => Ok(plain_integer(text)),
            Part::Arithmetic { expression, .. } if expression.is_pure => {
                self.evaluate(expression).map(Some)
            }
            _ => Ok(self.peek_integer(part)),
        }
    }

    /// `local a=… b`, when each is new to the function and plain. All values are expanded first.
    #[inline(never)]
    fn declare_locals(&mut self, words: &[Word]) -> Flow<Option<u8>> {
        let assignments = || {
            words.iter().filter_map(|word| {
                if let Shape::Assignment(assignment) = &word.shape {
                    Some(&**assignment)
                } else {
                    None
                }
            })
        };
        let Some(scope) = self.function_scope() else { return Ok(None) };
        let usual = |&Assignment { slot, .. }: &Assignment| {
            self.variables.get(slot).attributes.are_passive()
                && self.variables.hidden_since(scope).all(|local| local != slot)
        };
        if self.state.options.has(Options::ALLEXPORT) || !assignments().all(usual) {
            return Ok(None);
        }
        let mut values = std::mem::take(&mut self.spare_values);
        for assignment in assignments() {
            values.push(match &assignment.value {
                Assigned::Scalar(word) => self.expand_value(word)?,
                _ => Value::Unset,
            });
        }
        for (assignment, value) in assignments().zip(values.drain(..)) {
            self.variables.hide(assignment.slot, value);
        }
        self.spare_values = values;
        Ok(Some(0))
    }

    /// Leaves it to the caller to act on a failure, and on signals.
    #[inline]
    pub(super) fn launch_simple(&mut self, simple: &Simple, launch: &mut Launch) -> Flow {
        self.line = simple.line;
        self.state.substitution_status = 0;
        let displaced = self.displaced.len();
        let flow = self.expand_and_run(simple, launch, displaced);
        self.restore_descriptors(displaced);
        flow
    }

    #[inline]
    fn expand_and_run(&mut self, simple: &Simple, launch: &mut Launch, displaced: usize) -> Flow {
        let fields = self.expand_words(&simple.words)?;
        if fields.len() == 0 {
            self.recycle(fields);
            return self.run_nameless(simple);
        }
        let name = simple.name.or_else(|| self.commands.find(fields.get(0)).map(CommandId));
        let plain = simple.redirects.is_empty() && simple.assignments.is_empty();
        if plain && !self.state.options.has(Options::XTRACE | Options::LAST_ARGUMENT) {
            return self.dispatch(name, fields, launch);
        }
        self.run_in_setting(simple, name, fields, launch, displaced)
    }

    #[inline(never)]
    fn run_nameless(&mut self, simple: &Simple) -> Flow {
        if !self.redirect(&simple.redirects)? {
            return Ok(());
        }
        simple.assignments.iter().try_for_each(|assignment| self.perform(assignment))?;
        self.status = self.state.substitution_status;
        Ok(())
    }

    /// Runs a command with its redirections and assignments around it.
    #[inline(never)]
    fn run_in_setting(
        &mut self,
        simple: &Simple,
        name: Option<CommandId>,
        fields: Box<Fields>,
        launch: &mut Launch,
        displaced: usize,
    ) -> Flow {
        let is_function = name.is_some_and(|name| self.function(name).is_some());
        let special = !is_function
            && self.provided(name, &fields).builtin.is_some_and(|builtin| builtin.special);
        // After the last command nothing is put back, and what is put aside would stay open.
        let lasting = !is_function && is_bare_exec(&fields) || matches!(launch, Launch::Replace);
        let last = self
            .state
            .options
            .has(Options::LAST_ARGUMENT)
            .then(|| fields.get(fields.len() - 1).to_vec());
        let keeps_bindings =
            !self.state.options.follow_bash() || matches!(fields.get(0), b"export" | b"readonly");
        let scope = self.variables.scope();
        let flow = self.prepare(simple, &fields).and_then(|prepared| match prepared {
            false if special && !self.state.options.follow_bash() => Err(Unwind::Error),
            false => Ok(()),
            true => {
                if lasting {
                    self.keep_redirections(displaced);
                }
                self.dispatch(name, fields, launch)
            }
        });
        match simple.assignments.len() {
            0 => {}
            _ if special && keeps_bindings => self.keep_bindings(scope),
            count => self.variables.end_bindings(scope, count),
        }
        if let Some(last) = last {
            self.set_last_argument(&last);
        }
        flow
    }

    /// `$_`
    #[cold]
    pub fn set_last_argument(&mut self, text: &[u8]) {
        let slot = self.variable(b"_");
        self.variables.get_mut(slot).value.set_text(text);
    }

    /// Gives `false` if a redirection has failed.
    #[inline]
    fn prepare(&mut self, simple: &Simple, fields: &Fields) -> Flow<bool> {
        // A trace goes where errors went before the command's own redirections.
        if self.state.options.has(Options::XTRACE) {
            self.bind(&simple.assignments)?;
            self.trace_command(fields)?;
            return self.redirect(&simple.redirects);
        }
        Ok(self.redirect(&simple.redirects)? && self.bind(&simple.assignments).map(|()| true)?)
    }

    #[inline]
    fn provided(&self, name: Option<CommandId>, fields: &Fields) -> Provided {
        name.map_or_else(|| self.provided_as(fields.get(0)), |name| self.provided[name.0 as usize])
    }

    #[inline]
    fn dispatch(
        &mut self,
        name: Option<CommandId>,
        mut fields: Box<Fields>,
        launch: &mut Launch,
    ) -> Flow {
        if let Some(defined) = name.and_then(|name| self.function(name)) {
            return self.call(&defined.clone(), fields);
        }
        if !fields.arrays.is_empty() {
            self.declared_arrays = std::mem::take(&mut fields.arrays);
            self.declared_arrays
                .iter_mut()
                .for_each(|(place, _)| *place = fields.len() - 1 - *place);
        }
        let provided = self.provided(name, &fields);
        if provided.builtin.is_none()
            && provided.utility.is_none()
            && let Some(handler) = self.handler_for(fields.get(0))
        {
            return self.run_handler(&handler, &fields);
        }
        let flow = fields.with_slice(|words| match provided.builtin {
            Some(builtin) => self.run_builtin(builtin, words, builtin.special),
            None => self.run_external(words, provided.utility, None, launch),
        });
        self.recycle(fields);
        flow
    }

    /// The function that bash calls in place of a command that is not found.
    #[inline(never)]
    fn handler_for(&mut self, name: &[u8]) -> Option<Defined> {
        let applies = self.state.options.has(Options::BASH) && !name.contains(&b'/');
        let handler = self.function_named(NOT_FOUND_HANDLER).filter(|_| applies)?.clone();
        matches!(self.find_external(&[name], None, None), External::Missing).then_some(handler)
    }

    #[cold]
    fn run_handler(&mut self, handler: &Defined, command: &Fields) -> Flow {
        let mut fields = self.buffer(Purpose::Fields);
        fields.push(NOT_FOUND_HANDLER);
        command.iter().for_each(|word| fields.push(word));
        self.enter_subshell();
        let flow = self.call(handler, fields);
        self.status = self.leave_subshell(flow)?;
        Ok(())
    }

    /// An error ends the shell only if the built-in is `special`.
    #[inline]
    pub fn run_builtin(&mut self, builtin: &Builtin, words: &[&[u8]], special: bool) -> Flow {
        match (builtin.run)(self, &words[1..]) {
            Ok(status) => self.status = status,
            Err(Failure::Unwind(Unwind::Discard)) => {}
            Err(Failure::Unwind(unwind)) if unwind != Unwind::Error => return Err(unwind),
            Err(failure) => return self.report(builtin, failure, special),
        }
        Ok(())
    }

    #[cold]
    fn report(&mut self, builtin: &Builtin, failure: Failure, special: bool) -> Flow {
        let special = special && !self.state.options.follow_bash();
        match failure {
            Failure::Unwind(unwind) => return if special { Err(unwind) } else { Ok(()) },
            Failure::Io(error) if is_interruption(&error) => {
                self.status = self.interrupted_status()
            }
            Failure::Io(error) => {
                let lost_reader = error.kind() == io::ErrorKind::BrokenPipe;
                if lost_reader {
                    self.raise(Signal::PIPE);
                }
                if !(lost_reader && self.state.dies_of(Signal::PIPE)) {
                    self.warn(format_args!("{}: {}", builtin.name, describe(&error)));
                }
                self.status = 1;
            }
            Failure::Message(status, message) => {
                self.warn(format_args!("{}: {message}", builtin.name));
                self.status = status;
                return if special { Err(Unwind::Error) } else { Ok(()) };
            }
        }
        Ok(())
    }
}

/// `exec` with no command, whose redirections last.
fn is_bare_exec(fields: &Fields) -> bool {
    let mut words = fields.iter().skip_while(|word| matches!(*word, b"command" | b"builtin"));
    words.next() == Some(b"exec") && words.all(|word| word == b"--")
}
