//! Background jobs. Each stage is a real process, so that anyone can signal it by its pid.

use super::program::{External, Launch};
use crate::shell::io::Stream;
use crate::shell::state::options::Options;
use crate::shell::state::signals::Event;
use crate::shell::state::{Flow, Shell, Unwind};
use crate::shell::syntax::tree::{Action, Command, Detached, Simple};
use crate::shell::syntax::words::{Assigned, Part, Shape, Word};
use crate::sys::fork;
use crate::sys::fs::{Errno, Follow, Kind};
use crate::sys::process::{Child, Group};
use crate::sys::signal::Signal;
use std::io;
use std::sync::Arc;

impl Shell {
    #[inline(never)]
    pub(super) fn run_in_background(&mut self, stages: &[Detached]) -> Flow {
        let monitors = self.state.options.has(Options::MONITOR);
        let mut children = Vec::new();
        let mut input = (!monitors).then(Stream::null);
        for (index, stage) in stages.iter().enumerate() {
            let group = match children.first().map(Child::pid) {
                _ if !monitors => Group::Ours,
                Some(leader) => Group::Of(leader),
                None => Group::Own,
            };
            let started = match (index + 1 < stages.len()).then(Stream::pipe).transpose() {
                Ok(pipe) => {
                    let (reader, writer) = pipe.unzip();
                    let input = std::mem::replace(&mut input, reader);
                    self.start_detached(stage, [input, writer], group)?
                }
                Err(error) => Err(error),
            };
            children.push(started.or_else(|error| self.cannot_start("a background job", &error))?);
        }
        let texts: Vec<_> = stages.iter().map(|stage| stage.source.text.trim_ascii()).collect();
        let group = children.first().map(Child::pid).filter(|_| monitors);
        self.add_job(children, Some(texts.join(&b" | "[..])), group);
        self.conclude(0)
    }

    /// `streams` replace stdin and stdout.
    pub(super) fn start_detached(
        &mut self,
        stage: &Detached,
        streams: [Option<Arc<Stream>>; 2],
        group: Group,
    ) -> Flow<io::Result<Child>> {
        self.settle_output()?;
        self.enter_subshell();
        for (number, stream) in (0..).zip(streams).filter(|(_, stream)| stream.is_some()) {
            self.state.descriptors.set(number, stream);
        }
        if group == Group::Ours {
            for signal in [Signal::INT, Signal::QUIT] {
                self.state.set_trap(Event::Signal(signal), Some(b""));
            }
        }
        // The job's own jobs stay in its group.
        self.state.options.set(Options::MONITOR, false);
        let child = match &*stage.command {
            Command::Simple(simple) if group == Group::Ours && self.starts_at_once(simple) => {
                self.start_as_job(|shell, launch| shell.launch_simple(simple, launch))
            }
            command if fork::is_available() => self.fork_job(group, |job| job.run_as_job(command)),
            _ => self.start_subshell(&stage.source.script(), stage.source.line, group),
        };
        self.leave_subshell(Ok(())).map(|_| child)
    }

    /// `run` launches a host program.
    pub(super) fn start_as_job(
        &mut self,
        run: impl FnOnce(&mut Self, &mut Launch) -> Flow,
    ) -> io::Result<Child> {
        let mut launch = Launch::Leave(None);
        let flow = run(self, &mut launch);
        match launch {
            Launch::Leave(Some(child)) => Ok(child),
            _ if flow == Err(Unwind::Abort) => Err(Errno::CANCELED.into()),
            // It has failed already, but a job must still have a pid.
            _ if fork::is_available() => self.fork_job(Group::Ours, |_| Ok(())),
            _ => {
                let script = format!("\\exit {}", self.status);
                self.start_subshell(script.as_bytes(), self.line, Group::Ours)
            }
        }
    }

    /// Whether it is a host program whose words and redirections can keep nobody waiting.
    fn starts_at_once(&mut self, simple: &Simple) -> bool {
        let is_pure = |word: &Word| {
            word.parts.iter().all(Part::is_pure) && !matches!(word.shape, Shape::Assignment(_))
        };
        let (Some(id), Some(name)) = (simple.name, simple.words.first().and_then(Word::constant))
        else {
            return false;
        };
        let provided = self.provided[id.0 as usize];
        let never_blocks = |action: &Action| match action {
            Action::Open(_, word) => self.peek_field(word).is_some_and(|path| {
                !self
                    .files()
                    .status(path, Follow::Yes)
                    .is_ok_and(|status| status.kind == Kind::Fifo)
            }),
            Action::Duplicate { source, .. } => source.constant().is_some(),
            Action::HereDocument(_) | Action::HereString(_) => false,
        };
        self.function(id).is_none()
            && provided.builtin.is_none()
            && simple.words.iter().all(is_pure)
            && simple
                .assignments
                .iter()
                .all(|one| matches!(&one.value, Assigned::Scalar(word) if is_pure(word)))
            && simple.redirects.iter().all(|redirect| never_blocks(&redirect.action))
            && matches!(self.find_external(&[name], provided.utility, None), External::Program(_))
    }
}
