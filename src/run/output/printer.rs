//! Writes a run's output on a thread of its own, so that a reader which stalls blocks nothing else.
//!
//! A slow reader, such as a pager, is waited for. Only after a signal or a timeout is one that
//! takes nothing given up on.

use crate::runtime::{Channel, IoContext};
use crate::sys::terminal_lock::TerminalLock;
use crate::sys::{describe, lock};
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
    is_closed: bool,
}

impl State {
    fn is_ending(&self) -> bool {
        self.deadlines.iter().any(|&deadline| deadline <= Instant::now())
    }

    fn give_up_if_stalled(&mut self) {
        if self.writing_since.is_some_and(|since| since.elapsed() > STALL_TIMEOUT)
            && self.is_ending()
        {
            self.failures.fill(Some("its reader has stalled".into()));
            self.queue.clear();
            self.unwritten = 0;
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
        self.wait_until_at_most(QUEUE_LIMIT);
    }

    pub fn flush(&self) {
        self.wait_until_at_most(0);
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

    fn wait_until_at_most(&self, bytes: usize) {
        let mut state = lock(&self.state);
        while state.unwritten > bytes {
            let woken = self.has_room.wait_timeout(state, STALL_CHECK_INTERVAL);
            state = woken.unwrap_or_else(PoisonError::into_inner).0;
            state.give_up_if_stalled();
        }
    }

    fn write_queue(&self, target: &IoContext) {
        let is_terminal = Channel::BOTH.map(|channel| target.is_terminal(channel));
        let terminal = is_terminal.contains(&true).then(TerminalLock::open);
        while let Some((channel, bytes)) = self.next_chunk() {
            // A prompt holds this for as long as it is open.
            let turn = terminal.as_ref().filter(|_| is_terminal[channel as usize]);
            let turn = turn.map(TerminalLock::acquire);
            let written = bytes.chunks(WRITE_SIZE).try_for_each(|piece| {
                lock(&self.state).writing_since = Some(Instant::now());
                target.write_all(channel, piece)
            });
            drop(turn);
            let mut state = lock(&self.state);
            state.writing_since = None;
            state.unwritten = state.unwritten.saturating_sub(bytes.len());
            if let Err(error) = written {
                state.failures[channel as usize].get_or_insert(describe(&error));
            }
            self.has_room.notify_all();
        }
    }

    fn next_chunk(&self) -> Option<(Channel, Vec<u8>)> {
        let is_idle = |state: &mut State| state.queue.is_empty() && !state.is_closed;
        let woken = self.has_work.wait_while(lock(&self.state), is_idle);
        let mut state = woken.unwrap_or_else(PoisonError::into_inner);
        state.queue.pop_front()
    }
}
