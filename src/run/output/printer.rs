//! Writes a run's output on a thread of its own, so that a reader which stalls blocks nothing else.
//!
//! A slow reader, such as a pager, is waited for. Only after a signal or a timeout is one that
//! takes nothing given up on.

use super::live::{self, LiveLine};
use crate::runtime::{Channel, IoContext};
use crate::sys::terminal_lock::TerminalLock;
use crate::sys::{describe, lock, terminal};
use std::collections::VecDeque;
use std::io;
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::thread::Builder;
use std::time::{Duration, Instant};

/// With this much unwritten, commands are made to wait.
const QUEUE_LIMIT: usize = 1 << 20;
/// The reader's progress is seen after each write of this size.
const WRITE_SIZE: usize = 64 << 10;
/// A reader that takes nothing for this long has stalled.
pub const STALL_TIMEOUT: Duration = Duration::from_secs(2);
const STALL_CHECK_INTERVAL: Duration = Duration::from_millis(250);

#[derive(Default)]
pub struct Printer {
    state: Mutex<State>,
    has_work: Condvar,
    has_room: Condvar,
}

#[derive(Default)]
struct State {
    queue: VecDeque<(Channel, Vec<u8>)>,
    /// In the queue, or being written.
    unwritten: usize,
    writing_since: Option<Instant>,
    /// Why nothing more can be written, for each channel.
    failures: [Option<String>; 2],
    /// From the earliest of these on, the run is ending and a stalled reader is given up on.
    deadlines: Vec<Instant>,
    live: Option<LiveLine>,
    /// Whether the live line is on the screen, or about to be.
    is_drawn: bool,
    is_closed: bool,
}

impl State {
    fn is_ending(&self) -> bool {
        self.deadlines.iter().any(|&deadline| deadline <= Instant::now())
    }

    fn line(&self, columns: usize) -> Option<String> {
        self.live.as_ref()?.text(columns)
    }

    fn give_up_if_stalled(&mut self) {
        if self.writing_since.is_some_and(|since| since.elapsed() > STALL_TIMEOUT)
            && self.is_ending()
        {
            self.failures.fill(Some("its reader has stalled".into()));
            self.queue.clear();
            self.unwritten = 0;
            self.live = None;
            self.is_drawn = false;
        }
    }
}

impl Printer {
    /// The thread is never joined, since a write that blocks cannot be interrupted.
    pub fn start(self: &Arc<Self>, target: IoContext) -> io::Result<()> {
        let printer = Arc::clone(self);
        Builder::new().spawn(move || printer.write_queue(&target)).map(drop)
    }

    /// Never blocks. False if the writer should learn that the reader has gone. A run that is
    /// ending does not: that would kill its `finally` scripts.
    pub fn print(&self, channel: Channel, bytes: Vec<u8>) -> bool {
        let mut state = lock(&self.state);
        if state.failures[channel as usize].is_some() {
            return state.is_ending();
        }
        if !bytes.is_empty() {
            state.unwritten += bytes.len();
            state.queue.push_back((channel, bytes));
            self.has_work.notify_one();
        }
        true
    }

    pub fn wait_for_room(&self) {
        self.wait_while(|state| state.unwritten > QUEUE_LIMIT);
    }

    /// Waits until all is written, and the live line is gone if it has nothing to show.
    pub fn flush(&self) {
        if lock(&self.state).is_drawn {
            self.has_work.notify_one();
        }
        self.wait_while(|state| state.unwritten > 0 || (state.is_drawn && state.line(1).is_none()));
    }

    pub fn set_live_line(&self, line: LiveLine) {
        lock(&self.state).live = Some(line);
    }

    pub fn change_live_line(&self, change: impl FnOnce(&mut LiveLine)) {
        lock(&self.state).live.as_mut().map(change);
    }

    /// Why output was lost, if any was.
    pub fn failure(&self) -> Option<String> {
        lock(&self.state).failures.iter().flatten().next().cloned()
    }

    pub fn add_deadline(&self, deadline: Instant) {
        lock(&self.state).deadlines.push(deadline);
    }

    pub fn remove_deadline(&self, deadline: Instant) {
        let deadlines = &mut lock(&self.state).deadlines;
        if let Some(index) = deadlines.iter().position(|&known| known == deadline) {
            deadlines.swap_remove(index);
        }
    }

    /// Lets the thread end.
    pub fn close(&self) {
        lock(&self.state).is_closed = true;
        self.has_work.notify_one();
    }

    fn wait_while(&self, is_busy: impl Fn(&State) -> bool) {
        let mut state = lock(&self.state);
        while is_busy(&state) {
            let woken = self.has_room.wait_timeout(state, STALL_CHECK_INTERVAL);
            state = woken.unwrap_or_else(PoisonError::into_inner).0;
            state.give_up_if_stalled();
        }
    }

    fn write_queue(&self, target: &IoContext) {
        let is_terminal = Channel::BOTH.map(|channel| target.is_terminal(channel));
        let terminal = is_terminal.contains(&true).then(TerminalLock::open);
        let mut shown = None;
        while let Some(chunk) = self.next_chunk() {
            // A prompt holds this for as long as it is open.
            let needs_turn =
                chunk.as_ref().is_none_or(|(channel, _)| is_terminal[*channel as usize]);
            let _turn = terminal.as_ref().filter(|_| needs_turn).map(TerminalLock::acquire);
            if let Some((channel, bytes)) = chunk {
                if shown.take().is_some() {
                    let _ = self.write(target, Channel::Stderr, live::ERASE);
                }
                let written = self.write(target, channel, &bytes);
                let mut state = lock(&self.state);
                state.unwritten = state.unwritten.saturating_sub(bytes.len());
                if let Err(error) = written {
                    state.failures[channel as usize].get_or_insert(describe(&error));
                }
            }
            self.redraw(target, &mut shown);
            self.has_room.notify_all();
        }
    }

    fn write(&self, target: &IoContext, channel: Channel, bytes: &[u8]) -> io::Result<()> {
        let written = bytes.chunks(WRITE_SIZE).try_for_each(|piece| {
            lock(&self.state).writing_since = Some(Instant::now());
            target.write_all(channel, piece)
        });
        lock(&self.state).writing_since = None;
        written
    }

    /// The cursor stays at the line's start, so that a prompt draws over it.
    fn redraw(&self, target: &IoContext, shown: &mut Option<String>) {
        let mut state = lock(&self.state);
        if state.live.is_none() {
            return;
        }
        // With echo off, a program is asking for a password where the line would be.
        let screen = io::stderr();
        let is_free = !terminal::is_background(&screen) && terminal::echoes(&screen);
        let line = state.line(terminal::Size::of(&screen).columns.into());
        let line = line.filter(|_| is_free && state.queue.is_empty());
        state.is_drawn |= line.is_some();
        drop(state);
        if is_free && line != *shown {
            let text = format!("\r{}\x1b[K\r", line.as_deref().unwrap_or_default());
            let _ = self.write(target, Channel::Stderr, text.as_bytes());
        }
        lock(&self.state).is_drawn = line.is_some();
        *shown = line;
    }

    /// `Some(None)` when only the live line may have changed, and `None` at the end.
    fn next_chunk(&self) -> Option<Option<(Channel, Vec<u8>)>> {
        let mut state = lock(&self.state);
        let must_erase = state.is_drawn && state.line(1).is_none();
        if state.queue.is_empty() && !state.is_closed && !must_erase {
            state = if state.live.is_some() {
                let woken = self.has_work.wait_timeout(state, live::REDRAW_INTERVAL);
                woken.unwrap_or_else(PoisonError::into_inner).0
            } else {
                self.has_work.wait(state).unwrap_or_else(PoisonError::into_inner)
            };
        }
        let chunk = state.queue.pop_front();
        (chunk.is_some() || !state.is_closed).then_some(chunk)
    }
}
