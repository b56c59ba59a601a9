//! The limit on all of the memory that a script makes the process hold.

use crate::shell::state::{Flow, Shell};
use crate::sys::process::Resource;
use crate::sys::{allocator, resources};

const MAX_MEMORY: usize = 2 << 30;
/// How much the process may grow before the system's own limits are read again.
const STEP: usize = 16 << 20;

impl Shell {
    /// Call when the process holds more than `memory_allowed`.
    #[cold]
    pub(super) fn check_memory(&mut self) -> Flow {
        match self.passed_memory_limit() {
            Some(limit) => self.exceeded("memory", limit >> 20, "MiB"),
            None => Ok(()),
        }
    }

    /// The limit in bytes, if the process holds more.
    pub(super) fn passed_memory_limit(&mut self) -> Option<usize> {
        let held = allocator::held();
        if held <= self.memory_allowed {
            return None;
        }
        let limit = if held < STEP { MAX_MEMORY } else { memory_limit() };
        if held > limit {
            return Some(limit);
        }
        self.memory_allowed = limit.min(held + STEP);
        None
    }
}

/// Under `ulimit`, a quarter is left for stacks and for the command that crosses the limit.
fn memory_limit() -> usize {
    let set =
        [Resource::As, Resource::Data].into_iter().filter_map(|it| resources::limit(it).current);
    set.map(|bytes| (bytes / 4 * 3) as usize).fold(MAX_MEMORY, usize::min)
}
