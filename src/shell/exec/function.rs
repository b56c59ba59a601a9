//! Defines and calls functions.

use crate::shell::expand::Fields;
use crate::shell::state::options::Options;
use crate::shell::state::signals::Event;
use crate::shell::state::{Arguments, Defined, Flow, Frame, Shell, Unwind, show};
use crate::shell::syntax::tree::Function;
use crate::shell::syntax::{CommandId, Parser};
use crate::sys::fork::get_or_init;
use std::mem::replace;
use std::sync::Arc;

impl Shell {
    #[inline(never)]
    pub(super) fn define_function(&mut self, function: &Arc<Function>) -> Flow {
        self.require_changeable(function.id)?;
        let defined = Defined { function: function.clone(), file: self.current_file() };
        let functions = &mut self.definitions_mut().functions;
        let index = function.id.0 as usize;
        functions.resize(functions.len().max(index + 1), None);
        functions[index] = Some(defined);
        if self.is_exported_function(&function.name) {
            self.export_function(&function.name);
        }
        self.status = 0;
        Ok(())
    }

    pub fn remove_function(&mut self, id: CommandId) -> Flow {
        self.require_changeable(id)?;
        if let Some(defined) = self.definitions_mut().functions[id.0 as usize].take() {
            self.unexport_function(&defined.function.name);
        }
        Ok(())
    }

    fn require_changeable(&mut self, id: CommandId) -> Flow {
        let name = self.commands.name(id.0);
        if self.is_readonly_function(name) {
            return self.discard(format!("{}: readonly function", show(name)));
        }
        Ok(())
    }

    /// The fields are the function's name and its arguments.
    #[inline(never)]
    pub(super) fn call(&mut self, defined: &Defined, fields: Box<Fields>) -> Flow {
        let body =
            get_or_init(&defined.function.body, || Parser::function_body(&defined.function, self));
        let locals = self.variables.scope();
        let function = Some(defined.function.id);
        self.push_arguments(Arguments { fields, first: 1 });
        let loops = replace(&mut self.state.loops, 0);
        let frame = Frame::new(self, function, defined.file);
        let flow = self.in_frame(frame, |shell| {
            shell.turn()?;
            if shell.state.has_command_traps() {
                shell.line = defined.function.source.line;
                shell.run_command_trap(Event::Debug)?;
            }
            // An EXIT trap that is run from within a function still sees its variables.
            let flow = shell.execute(body);
            if flow.is_err() { shell.exit_from_function(flow) } else { flow }
        });
        self.variables.end_scope(locals);
        self.state.loops = loops;
        self.pop_arguments();
        flow
    }

    #[cold]
    fn exit_from_function(&mut self, flow: Flow) -> Flow {
        // Under `set -e`, bash first leaves the function and its redirections.
        let runs_here = flow == Err(Unwind::Exit) && !self.state.options.has(Options::BASH);
        if runs_here { self.run_exit_trap(flow) } else { flow }
    }

    /// Runs what `return` can leave.
    #[inline]
    pub fn in_frame(&mut self, frame: Frame, body: impl FnOnce(&mut Self) -> Flow + Send) -> Flow {
        self.frames.push(frame);
        let suspended =
            self.state.has_command_traps().then(|| self.suspend_traps(frame.function.is_some()));
        let in_trap = self.state.status_before_trap.take();
        let mut flow = self
            .deeper(body)
            .or_else(|unwind| if unwind == Unwind::Return { Ok(()) } else { Err(unwind) });
        if self.state.has_command_traps() {
            flow = flow.and_then(|()| self.run_command_trap(Event::Return));
        }
        if let Some(suspended) = suspended {
            self.resume_traps(suspended);
        }
        self.state.status_before_trap = in_trap;
        if let Some(Frame { options: Some(options), .. }) = self.frames.pop() {
            self.state.options.restore_set(options);
        }
        self.line = frame.called_from_line;
        flow
    }

    #[inline]
    pub fn push_arguments(&mut self, arguments: Arguments) {
        self.outer_arguments.push(replace(&mut self.arguments, arguments));
    }

    #[inline]
    pub fn pop_arguments(&mut self) {
        if let Some(outer) = self.outer_arguments.pop() {
            let inner = replace(&mut self.arguments, outer);
            self.recycle(inner.fields);
        }
    }

    /// `set --`. A subshell keeps its parent's arguments aside the first time.
    pub fn set_arguments(&mut self, words: &[&[u8]]) {
        let mut fields = self.buffer(crate::shell::expand::Purpose::Fields);
        words.iter().for_each(|word| fields.push(word));
        let inherited = self
            .checkpoints
            .last()
            .is_some_and(|last| last.outer_arguments == self.outer_arguments.len());
        if !inherited {
            let old = replace(&mut self.arguments, Arguments { fields, first: 0 });
            return self.recycle(old.fields);
        }
        self.push_arguments(Arguments { fields, first: 0 });
    }

    /// Where the innermost function's local variables begin.
    #[inline]
    pub fn function_scope(&self) -> Option<usize> {
        self.frames.iter().rev().find(|frame| frame.function.is_some()).map(|frame| frame.locals)
    }
}
