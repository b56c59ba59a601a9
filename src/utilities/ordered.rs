//! Does numbered tasks on several threads, and takes their results in order on the caller's.
//!
//! Few results are in flight, and their buffers are used again, so memory stays bounded and in
//! the cache.

use crate::sys::lock;
use std::ops::{ControlFlow, Range};
use std::sync::{Condvar, Mutex, PoisonError};

struct Queue<T> {
    state: Mutex<State<T>>,
    changed: Condvar,
}

struct State<T> {
    unclaimed: Range<usize>,
    /// Results that are ready to be filled. A task waits for one.
    spare: Vec<T>,
    done: Vec<(usize, T)>,
    sleepers: usize,
}

impl<T> Queue<T> {
    /// Does tasks until `wanted` is done and gives its result, or else until none is left.
    fn work_until(&self, wanted: Option<usize>, work: &mut dyn FnMut(usize, &mut T)) -> Option<T> {
        let mut state = lock(&self.state);
        loop {
            if let Some(place) = state.done.iter().position(|done| Some(done.0) == wanted) {
                return Some(state.done.swap_remove(place).1);
            } else if state.unclaimed.is_empty() && wanted.is_none() {
                return None;
            } else if !state.unclaimed.is_empty()
                && let Some(mut result) = state.spare.pop()
            {
                let index = state.unclaimed.next()?;
                drop(state);
                work(index, &mut result);
                self.change(|state| state.done.push((index, result)));
                state = lock(&self.state);
            } else {
                state.sleepers += 1;
                state = self.changed.wait(state).unwrap_or_else(PoisonError::into_inner);
                state.sleepers -= 1;
            }
        }
    }

    fn change(&self, change: impl FnOnce(&mut State<T>)) {
        let mut state = lock(&self.state);
        change(&mut state);
        if state.sleepers > 0 {
            self.changed.notify_all();
        }
    }
}

/// Does tasks `0..count`, each thread with its own copy of `work`, and passes the results to
/// `finish` in order until that says to stop. A result still holds what an earlier task left.
pub fn ordered<T: Default + Send, E>(
    count: usize,
    most_threads: usize,
    mut work: impl FnMut(usize, &mut T) + Clone + Send,
    mut finish: impl FnMut(usize, &mut T) -> Result<ControlFlow<()>, E>,
) -> Result<(), E> {
    let threads = most_threads.min(count).max(1);
    let spare = (0..4 * threads).map(|_| T::default()).collect();
    let state = Mutex::new(State { unclaimed: 0..count, spare, done: Vec::new(), sleepers: 0 });
    let queue = &Queue { state, changed: Condvar::new() };
    let copies = Mutex::new(vec![work.clone(); threads - 1]);
    let help = || {
        let copy = lock(&copies).pop();
        copy.and_then(|mut work| queue.work_until(None, &mut work));
    };
    let mut flow = Ok(ControlFlow::Continue(()));
    with_helpers(threads - 1, &help, &mut || {
        for index in 0..count {
            let Some(mut result) = queue.work_until(Some(index), &mut work) else { break };
            flow = finish(index, &mut result);
            queue.change(|state| state.spare.push(result));
            if !matches!(flow, Ok(ControlFlow::Continue(()))) {
                break;
            }
        }
        queue.change(|state| state.unclaimed = 0..0);
    });
    flow.map(drop)
}

/// Where a thread cannot be had, `lead` does its work too.
#[inline(never)]
fn with_helpers(count: usize, help: &(dyn Fn() + Sync), lead: &mut dyn FnMut()) {
    std::thread::scope(|scope| {
        for _ in 0..count {
            let _ = std::thread::Builder::new().spawn_scoped(scope, help);
        }
        lead();
    });
}
