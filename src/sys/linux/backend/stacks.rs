//! Stacks for the processes that share our memory.
//!
//! Each has a guard page below it, so that an overflow kills that process instead of writing over
//! the heap of ivk or of a library's caller.

use crate::sys::lock;
use rustix::mm::{MapFlags, MprotectFlags, ProtFlags, mmap_anonymous, mprotect, munmap};
use std::io;
use std::sync::Mutex;

/// A multiple of every page size, and the size of the guard too.
const SIZE: usize = 64 << 10;
/// Unmapping interrupts every thread, so this many stacks are kept for the next programs.
const MAX_SPARE: usize = 16;

static SPARE: Mutex<Vec<usize>> = Mutex::new(Vec::new());

/// Holds the address of the guard, above which the stack lies.
pub struct Stack(usize);

impl Stack {
    pub fn new() -> io::Result<Self> {
        if let Some(spare) = lock(&SPARE).pop() {
            return Ok(Self(spare));
        }
        let access = ProtFlags::READ | ProtFlags::WRITE;
        // SAFETY: a new mapping, whose lower half nothing uses.
        unsafe {
            let start = mmap_anonymous(std::ptr::null_mut(), 2 * SIZE, access, MapFlags::PRIVATE)?;
            mprotect(start, SIZE, MprotectFlags::empty())
                .inspect_err(|_| _ = munmap(start, 2 * SIZE))?;
            Ok(Self(start.expose_provenance()))
        }
    }

    pub fn top(&self) -> *mut u8 {
        std::ptr::with_exposed_provenance_mut(self.0 + 2 * SIZE)
    }
}

impl Drop for Stack {
    fn drop(&mut self) {
        let mut spare = lock(&SPARE);
        if spare.len() < MAX_SPARE {
            return spare.push(self.0);
        }
        // SAFETY: the mapping is ours, and whoever ran on it has ended.
        let _ = unsafe { munmap(std::ptr::with_exposed_provenance_mut(self.0), 2 * SIZE) };
    }
}
