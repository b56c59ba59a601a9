//! The scripts that a utility starts, as awk does with `system` and its pipes.
//!
//! Each runs on a thread beside the utility, under the same policy. Like a new `sh -c`, it sees
//! the exported variables and none of the caller's functions, options or arguments.

use super::Worker;
use crate::shell::io::Stream;
use crate::shell::state::variables::Variables;
use crate::shell::state::{Arguments, Shell, Unwind};
use crate::shell::utility::Pipe;
use crate::sys::fs::Kind;
use std::io;

impl Shell {
    pub(super) fn start_for_utility(
        &mut self,
        script: Vec<u8>,
        pipe: Option<Pipe>,
    ) -> io::Result<Worker> {
        let work = move |shell: &mut Self| {
            shell.keep_only_environment();
            if let Some(pipe) = pipe {
                let (number, end) = match pipe {
                    Pipe::Stdin(end) => (0, end),
                    Pipe::Stdout(end) => (1, end),
                };
                shell.state.descriptors.set(number, Some(Stream::opened(end, Kind::Fifo)));
            }
            shell.line = 1;
            let flow = shell.run_text(script);
            match shell.run_exit_trap(flow).and_then(|()| shell.settle_output()) {
                Err(Unwind::Abort) => Err(Unwind::Abort),
                _ => Ok(vec![shell.status]),
            }
        };
        self.let_others_run();
        self.enter_subshell();
        let started = self.start_worker(self.checkpoints.len() - 1, Box::new(work));
        // A limit that has been passed ends the whole script, which the next wait notices.
        let _ = self.leave_subshell(Ok(()));
        started
    }

    fn keep_only_environment(&mut self) {
        let exported: Vec<_> =
            self.environment().map(|(name, value)| (name.to_vec(), value.into_owned())).collect();
        self.variables = Variables::new();
        self.state.options = Default::default();
        self.state.definitions = Default::default();
        self.state.loops = 0;
        self.state.tested = 0;
        self.arguments = Arguments { fields: Box::default(), first: 0 };
        self.frames.clear();
        self.status = 0;
        self.programs = Default::default();
        self.initialize(exported);
    }
}
