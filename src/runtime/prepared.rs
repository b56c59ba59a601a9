//! A process that is ready to start, and what to tidy afterwards.

use super::{Environment, ExecutionContext, ExecutionResult};
use crate::error::{Context, Result};
use crate::sys::handle::{AsHandle, Handle};
use crate::sys::process::Spawn;
use crate::sys::socket::{LocalListener, LocalStream};
use crate::sys::supervise::{Supervisor, Tree};
use std::ffi::OsString;
use std::path::PathBuf;

/// A process ready to attach to a terminal. Its cleanup runs when this is dropped.
#[derive(Default)]
pub struct PreparedCommand {
    /// The path of the program.
    pub program: PathBuf,
    /// Its arguments, beginning with the name that it runs under.
    pub argv: Vec<OsString>,
    /// Its whole environment.
    pub env: Environment,
    /// Where it starts; if unset, in the caller's directory.
    pub directory: Option<PathBuf>,
    /// What it gets beyond its three streams, each under its number.
    pub descriptors: Vec<(i32, Handle)>,
    /// A socket on which the prompt server should also answer.
    pub prompt_listener: Option<LocalListener>,
    /// For a process that relays its script's streams. A byte before a prompt has it leave its
    /// input alone, and answer with a byte once all earlier output is out. A second byte resumes it.
    pub(crate) pause: Option<LocalStream>,
    cleanups: Vec<Box<dyn FnOnce() + Send>>,
}

impl PreparedCommand {
    /// A program with these arguments, the first being its name, and an empty environment.
    pub fn new(
        program: impl Into<PathBuf>,
        argv: impl IntoIterator<Item = impl Into<OsString>>,
    ) -> Self {
        let mut prepared = Self::default();
        prepared.program = program.into();
        prepared.argv = argv.into_iter().map(Into::into).collect();
        prepared
    }

    /// Adds work for when this is dropped. The last added runs first.
    pub fn on_drop(&mut self, cleanup: impl FnOnce() + Send + 'static) {
        self.cleanups.push(Box::new(cleanup));
    }

    /// Keeps a value alive for as long as this is.
    pub fn hold(&mut self, guard: impl Send + 'static) {
        self.on_drop(move || drop(guard));
    }

    /// Runs it on the context's streams. Cancellation and the timeout end all of its processes,
    /// as in the built-in runtimes.
    pub fn run(self, context: &ExecutionContext) -> Result<ExecutionResult> {
        self.run_under(context.supervisor(), context)
    }

    pub(super) fn run_under(
        self,
        supervisor: Supervisor,
        context: &ExecutionContext,
    ) -> Result<ExecutionResult> {
        if let Some(signal) = supervisor.early_stop() {
            return Ok(ExecutionResult::exited(signal.status()));
        }
        context.with_captures(|streams, captures| {
            let mut supervisor = supervisor.reading(captures);
            let tree = Tree::default();
            let program = self.program.display();
            let mut child = tree
                .start(&self.spawn().streams(streams).tied_to_us())
                .context(|| format!("cannot start {program}"))?;
            let exit = supervisor
                .wait_for(&tree, &mut child)
                .context(|| format!("cannot wait for {program}"))?;
            Ok(ExecutionResult::of(exit, supervisor.ended()))
        })
    }

    pub(crate) fn spawn(&self) -> Spawn<'_> {
        let mut spawn = Spawn::new(&self.program, &self.argv).env(&self.env);
        if let Some(directory) = &self.directory {
            spawn = spawn.directory(directory);
        }
        let extra = self.descriptors.iter();
        extra.fold(spawn, |spawn, (number, source)| {
            spawn.descriptor(*number, Some(source.as_handle()))
        })
    }
}

impl Drop for PreparedCommand {
    fn drop(&mut self) {
        self.descriptors.clear();
        self.cleanups.drain(..).rev().for_each(|cleanup| cleanup());
    }
}
