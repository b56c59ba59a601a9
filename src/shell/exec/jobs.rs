//! Background jobs. Each stage is a real process, so that anyone can signal it by its pid.

use super::program::{External, Launch};
use crate::shell::io::Stream;
use crate::shell::state::options::Options;
use crate::shell::state::signals::{Event, Patience};
use crate::shell::state::{Flow, Shell};
use crate::shell::syntax::tree::{Action, Command, Detached, Simple};
use crate::shell::syntax::words::{Assigned, Part, Shape, Word};
use crate::sys::describe;
use crate::sys::fs::{Follow, Kind};
use crate::sys::process::{Child, Exit};
use crate::sys::signal::Signal;
use crate::sys::wait::PollFlags;
use std::io;
use std::sync::Arc;

/// How many jobs are remembered after their end, for a `wait` that may never come.
const REMEMBERED: usize = 4096;

#[derive(Default)]
pub struct Jobs {
    pub all: Vec<Job>,
    /// This process is itself a job, with siblings.
    pub is_background: bool,
}

pub struct Job {
    pub number: usize,
    /// The subshell that started it, which alone can wait for it.
    pub level: u32,
    pub processes: Vec<Process>,
    /// `None` for a process substitution, which is not listed.
    pub text: Option<Vec<u8>>,
}

pub struct Process {
    pub pid: i32,
    state: Result<Exit, Child>,
}

impl Process {
    fn poll(&mut self) {
        if let Err(child) = &mut self.state
            && let Some(exit) = child.try_wait().unwrap_or(Some(Exit::Code(127)))
        {
            self.state = Ok(exit);
        }
    }

    pub fn exit(&self) -> Option<Exit> {
        self.state.as_ref().ok().copied()
    }
}

impl Job {
    /// How it ended, once all of it has.
    pub fn exit(&self, pipefail: bool) -> Option<Exit> {
        let mut exits = self.processes.iter().map(Process::exit);
        exits.try_fold(Exit::Code(0), |before, exit| {
            exit.map(|exit| if pipefail && exit == Exit::Code(0) { before } else { exit })
        })
    }
}

impl Jobs {
    /// Notes which have ended, so that none stays a zombie and seems alive.
    pub fn reap(&mut self) {
        self.all.iter_mut().flat_map(|job| &mut job.processes).for_each(Process::poll);
    }

    #[inline]
    pub(super) fn disown_level(&mut self, level: u32) {
        while self.all.pop_if(|job| job.level == level).is_some() {}
    }

    pub fn may_share_input(&self) -> bool {
        self.is_background || self.all.iter().any(|job| job.exit(false).is_none())
    }
}

impl Shell {
    #[inline(never)]
    pub(super) fn run_in_background(&mut self, stages: &[Detached]) -> Flow {
        let mut children = Vec::new();
        let mut input = Some(Stream::null()).filter(|_| !self.state.options.has(Options::MONITOR));
        for (index, stage) in stages.iter().enumerate() {
            let started = match (index + 1 < stages.len())
                .then(Stream::pipe)
                .transpose()
                .map(Option::unzip)
            {
                Ok((reader, writer)) => {
                    self.start_detached(stage, std::mem::replace(&mut input, reader), writer)?
                }
                Err(error) => Err(error),
            };
            match started {
                Ok(child) => children.push(child),
                Err(error) => {
                    return self
                        .error(format!("cannot start a background job: {}", describe(&error)));
                }
            }
        }
        let texts: Vec<_> = stages.iter().map(|stage| stage.source.text.trim_ascii()).collect();
        self.add_job(children, Some(texts.join(&b" | "[..])));
        self.conclude(0)
    }

    pub(super) fn add_job(&mut self, children: Vec<Child>, text: Option<Vec<u8>>) {
        self.jobs.reap();
        let (jobs, level) = (&mut self.jobs.all, self.state.level);
        if let Some(oldest) = jobs
            .iter()
            .position(|job| job.exit(false).is_some())
            .filter(|_| jobs.len() > REMEMBERED)
        {
            jobs.remove(oldest);
        }
        let last_listed = jobs.iter().rfind(|job| job.level == level && job.text.is_some());
        let number = last_listed.map_or(0, |last| last.number) + 1;
        self.state.last_job = children.last().map(Child::pid);
        let processes =
            children.into_iter().map(|child| Process { pid: child.pid(), state: Err(child) });
        jobs.push(Job { number, level, processes: processes.collect(), text });
    }

    pub(super) fn start_detached(
        &mut self,
        stage: &Detached,
        input: Option<Arc<Stream>>,
        output: Option<Arc<Stream>>,
    ) -> Flow<io::Result<Child>> {
        self.enter_subshell();
        for (number, stream) in (0..).zip([input, output]).filter(|(_, stream)| stream.is_some()) {
            self.state.descriptors.set(number, stream);
        }
        for signal in [Signal::INT, Signal::QUIT]
            .into_iter()
            .filter(|_| !self.state.options.has(Options::MONITOR))
            .collect::<Vec<_>>()
        {
            self.state.set_trap(Event::Signal(signal), Some(b""));
        }
        let child = match &*stage.command {
            Command::Simple(simple) if self.starts_at_once(simple) => {
                let mut launch = Launch::Leave(None);
                let _ = self.launch_simple(simple, &mut launch);
                match launch {
                    Launch::Leave(Some(child)) => Ok(child),
                    // It has failed already, but a job must still have a pid.
                    _ => self
                        .start_subshell(format!("\\exit {}", self.status).as_bytes(), simple.line),
                }
            }
            _ => self.start_subshell(&stage.source.script(), stage.source.line),
        };
        self.leave_subshell(Ok(())).map(|_| child)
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

    /// Waits until one of the chosen jobs has ended, and gives its index. A trap ends the wait.
    pub fn wait_for_job(&mut self, chosen: &dyn Fn(&Job) -> bool) -> io::Result<Option<usize>> {
        loop {
            self.jobs.reap();
            let jobs = || {
                self.jobs
                    .all
                    .iter()
                    .enumerate()
                    .filter(|(_, job)| job.level == self.state.level && chosen(job))
            };
            if let Some((index, _)) = jobs().find(|(_, job)| job.exit(false).is_some()) {
                return Ok(Some(index));
            }
            let running = jobs()
                .flat_map(|(_, job)| &job.processes)
                .filter_map(|process| process.state.as_ref().err());
            let ends = running.map(Child::descriptor).collect::<io::Result<Vec<_>>>()?;
            if ends.is_empty() {
                return Ok(None);
            }
            self.wait_for(&ends, PollFlags::IN, None, Patience::None)?;
        }
    }
}
