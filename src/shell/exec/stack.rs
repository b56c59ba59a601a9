//! Lets a script recurse deeply on a thread whose stack is small, and stops one that never ends.

use crate::shell::state::{Flow, Shell};
use std::mem::replace;
use std::sync::atomic::Ordering::Relaxed;

/// The most functions, `eval`s, sourced files and traps that may be running within each other.
const MAX_DEPTH: usize = 10_000;
/// How much of a 2 MB stack recursion may take. Nesting within one text needs the rest.
pub const BORROWED: usize = 1 << 20;
const SEGMENT: usize = 32 << 20;
const HEADROOM: usize = 4 << 20;
/// For all the threads of a script together.
const MAX_SEGMENTS: usize = 8;

#[derive(Clone, Copy)]
pub struct Stack {
    /// Below this address the work moves to a new stack.
    floor: usize,
    pub depth: usize,
}

impl Stack {
    /// The running thread's, with this much room.
    pub fn here(room: usize, depth: usize) -> Self {
        Self { floor: address().saturating_sub(room), depth }
    }
}

#[inline(always)]
fn address() -> usize {
    let marker = 0u8;
    std::ptr::from_ref(&marker).addr()
}

impl Shell {
    /// Runs something through which a script can recurse.
    #[inline]
    pub fn deeper<T: Send>(&mut self, run: impl FnOnce(&mut Self) -> Flow<T> + Send) -> Flow<T> {
        self.stack.depth += 1;
        let flow = if self.stack.depth <= MAX_DEPTH && address() > self.stack.floor {
            run(self)
        } else {
            let mut run = Some(run);
            let mut result = None;
            let moved = self.on_new_stack(&mut |shell| result = run.take().map(|run| run(shell)));
            moved.and_then(|()| result.expect("it has run"))
        };
        self.stack.depth -= 1;
        flow
    }

    /// A thread is the one safe way to get a stack. This one waits for it.
    #[cold]
    fn on_new_stack(&mut self, run: &mut (dyn FnMut(&mut Self) + Send)) -> Flow {
        let depth = self.stack.depth;
        let shared = self.run.clone();
        if depth > MAX_DEPTH {
            return self.exceeded("recursion", MAX_DEPTH, "levels");
        }
        let work = || {
            let outer = replace(&mut self.stack, Stack::here(SEGMENT - HEADROOM, depth));
            run(self);
            self.stack = outer;
        };
        let thread = std::thread::Builder::new().stack_size(SEGMENT);
        let ran = shared.segments.fetch_add(1, Relaxed) < MAX_SEGMENTS
            && std::thread::scope(|scope| thread.spawn_scoped(scope, work).is_ok());
        shared.segments.fetch_sub(1, Relaxed);
        if ran {
            Ok(())
        } else {
            self.exceeded("recursion", MAX_SEGMENTS * SEGMENT, "bytes of stack")
        }
    }
}
