//! The run's stdin: who gets which part of it, and whether a script has read any.
//!
//! A command reads on from where those that it waits for have stopped, so two that run side by side
//! each get the whole. What no command reads stays unread, as it must under `curl | sh`.

mod opaque;
mod relay;
mod source;

use super::order::extend_closure;
use super::plan::Step;
use crate::error::{Context, Result};
use crate::runtime::Input;
use crate::sys::fs::{Kind, Status};
use crate::sys::handle::{AsHandle, HandleRef};
use crate::sys::{Flag, lock, stream, terminal, wait};
use opaque::PipeState;
use relay::Relay;
use source::{Source, View};
use std::collections::{BTreeMap, HashSet};
use std::io;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, Once, OnceLock};
use std::thread;
use std::time::{Duration, Instant};

/// How long a silent pipe is given to turn out empty, where that would save a run.
const SETTLING_TIME: Duration = Duration::from_millis(100);

/// What stdin has for a script.
///
/// Nothing shows whether a script has read an empty stdin. So a success that took no bytes holds
/// only for as much as it was offered: the later of these say more about it.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Supply {
    /// Its end, a terminal, or a device.
    #[default]
    Nothing,
    /// An open pipe with nothing in it, on which a reader would have waited.
    Silence,
    Bytes,
}

impl Supply {
    pub fn from_byte(byte: u8) -> Option<Self> {
        [Self::Nothing, Self::Silence, Self::Bytes].get(usize::from(byte)).copied()
    }
}

/// What the runs of one watch have read of a pipe, so that each gets it from its start.
#[derive(Default)]
pub struct Replay {
    source: OnceLock<Option<Source>>,
    /// Some was read where this system cannot keep it.
    is_lost: AtomicBool,
}

impl Replay {
    /// Call before each run.
    pub fn check(&self) -> Result<()> {
        if self.is_lost.load(Ordering::Relaxed) { Err(opaque::cannot_replay()) } else { Ok(()) }
    }
}

pub struct Stdin<'a> {
    replay: Option<&'a Replay>,
    input: &'a Input,
    steps: &'a [Step],
    source: OnceLock<Option<Source>>,
    /// Whether it is a pipe that this system cannot look into.
    is_opaque: OnceLock<bool>,
    /// Where each step that has read some of it stopped.
    offsets: Mutex<BTreeMap<usize, u64>>,
    settling: Once,
}

/// How a script is to get its stdin.
#[derive(Clone, Copy)]
pub struct Demand {
    /// Its success would be recorded.
    pub is_recorded: bool,
    /// All scripts that have yet to end wait for this one.
    pub is_awaited_by_all: bool,
}

impl<'a> Stdin<'a> {
    pub fn new(input: &'a Input, steps: &'a [Step]) -> Self {
        Self {
            replay: None,
            input,
            steps,
            source: OnceLock::new(),
            is_opaque: OnceLock::new(),
            offsets: Mutex::default(),
            settling: Once::new(),
        }
    }

    pub fn replaying(self, replay: Option<&'a Replay>) -> Self {
        Self { replay, ..self }
    }

    /// For a command that runs beside others. A terminal is not shared: nobody could tell which
    /// command their keys go to.
    pub fn shared(&self) -> Input {
        match self.descriptor() {
            Some(descriptor) if !terminal::is_terminal(descriptor) => self.input.clone(),
            _ => Input::Empty,
        }
    }

    /// Whether a success that left such a stdin unread stands for a run of this step now.
    pub fn is_covered_by(&self, index: usize, left_unread: Supply) -> bool {
        if left_unread == Supply::Nothing && self.supply(index) == Supply::Silence {
            self.settling.call_once(|| {
                let deadline = Some(Instant::now() + SETTLING_TIME);
                let _ = self.descriptor().map(|it| wait::readable(&[it], deadline));
            });
        }
        left_unread == Supply::Bytes || self.supply(index) <= left_unread
    }

    /// Calls `run`, with another stdin if the script needs one. Also gives what the script has left
    /// unread, or `None` if it may have read some.
    pub fn lend<T>(
        &self,
        index: usize,
        demand: Demand,
        run: impl FnOnce(Option<Input>) -> T,
    ) -> Result<(T, Option<Supply>)> {
        let is_private = demand.is_awaited_by_all && lock(&self.offsets).is_empty();
        let is_followed = demand.is_recorded || self.replay.is_some();
        if is_private && !is_followed {
            return Ok((run(None), None));
        }
        let Some(source) = self.source() else { return self.lend_as_it_is(index, demand, run) };
        let offset = self.offset_of(index);
        let is_in_front = offset == source.taken();
        if is_in_front && demand.is_awaited_by_all && !is_followed {
            return Ok((run(None), None));
        }
        match source.view(offset) {
            // The script will meet the same error, if it reads at all.
            Err(_) if is_in_front => Ok((run(None), Some(Supply::Nothing))),
            Ok(View::End) => Ok((run(None), Some(Supply::Nothing))),
            first => first
                .and_then(|first| {
                    self.relay(index, Relay::new(source, offset, first)?, offset, run)
                })
                .context(|| format!("cannot give stdin to `{}`", self.steps[index].label())),
        }
    }

    fn lend_as_it_is<T>(
        &self,
        index: usize,
        demand: Demand,
        run: impl FnOnce(Option<Input>) -> T,
    ) -> Result<(T, Option<Supply>)> {
        let state = || self.opaque_pipe().and_then(PipeState::of);
        let (earlier, before) = (state(), self.supply(index));
        let result = run(None);
        let is_read = state().zip(earlier).is_some_and(|(now, it)| now.has_lost_bytes_since(&it));
        if let Some(replay) = self.replay {
            replay.is_lost.fetch_or(is_read, Ordering::Relaxed);
        }
        if is_read && !demand.is_awaited_by_all {
            return Err(opaque::cannot_share(&self.steps[index].label()));
        }
        let is_unread = !is_read && before != Supply::Bytes && self.supply(index) == before;
        Ok((result, is_unread.then_some(before)))
    }

    fn relay<T>(
        &self,
        index: usize,
        relay: Relay<'_>,
        start: u64,
        run: impl FnOnce(Option<Input>) -> T,
    ) -> io::Result<(T, Option<Supply>)> {
        let input = Input::Descriptor(relay.reader.clone());
        let (stop, running) = Flag::guarded()?;
        thread::scope(|scope| {
            let running = running;
            let relay =
                thread::Builder::new().spawn_scoped(scope, || relay.run(stop.as_handle()))?;
            let result = run(Some(input));
            drop(running);
            let (end, supply) = relay.join().unwrap_or_else(|it| std::panic::resume_unwind(it))?;
            if end > start {
                lock(&self.offsets).insert(index, end);
            }
            Ok((result, (end == start).then_some(supply)))
        })
    }

    fn supply(&self, index: usize) -> Supply {
        if let Some(source) = self.source() {
            return match source.view(self.offset_of(index)) {
                Ok(View::Bytes(_)) => Supply::Bytes,
                Ok(View::Silence(_)) => Supply::Silence,
                Ok(View::End) | Err(_) => Supply::Nothing,
            };
        }
        match self.opaque_pipe() {
            Some(pipe) => match wait::readable(&[pipe], Some(Instant::now())) {
                Ok(None) => Supply::Silence,
                _ if matches!(stream::pipe_length(pipe), Ok(0)) => Supply::Nothing,
                _ => Supply::Bytes,
            },
            None if matches!(self.input, Input::Reader(_)) => Supply::Bytes,
            None => Supply::Nothing,
        }
    }

    /// For a stdin that is no [`Source`].
    fn opaque_pipe(&self) -> Option<HandleRef<'a>> {
        let is_pipe = |it| Status::of(it).is_ok_and(|status| status.kind == Kind::Fifo);
        self.descriptor().filter(|&it| *self.is_opaque.get_or_init(|| is_pipe(it)))
    }

    /// The furthest that those have read which the step waits for.
    fn offset_of(&self, index: usize) -> u64 {
        let offsets = lock(&self.offsets);
        if offsets.is_empty() {
            return 0;
        }
        let needs = |step: usize| match offsets.contains_key(&step) {
            true => Vec::new(),
            false => self.steps[step].needs.clone(),
        };
        let before = extend_closure(&mut HashSet::new(), &self.steps[index].needs, needs);
        before.iter().filter_map(|step| offsets.get(step).copied()).max().unwrap_or_default()
    }

    fn source(&self) -> Option<&Source> {
        let source = self.replay.map_or(&self.source, |replay| &replay.source);
        source.get_or_init(|| Source::new(self.descriptor()?)).as_ref()
    }

    fn descriptor(&self) -> Option<HandleRef<'a>> {
        match self.input {
            Input::Inherit => Some(stream::stdin()),
            Input::Descriptor(descriptor) => Some(descriptor.as_handle()),
            Input::Empty | Input::Reader(_) => None,
        }
    }
}
