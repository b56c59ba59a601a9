//! The system's allocator, with a count of what it holds for the shell's limit on memory.

use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

static HELD: AtomicUsize = AtomicUsize::new(0);

/// The binary's global allocator.
pub struct Allocator;

/// How many bytes are allocated. Zero where another allocator is in use.
pub fn held() -> usize {
    HELD.load(Relaxed)
}

/// The system takes care of its own locks in a fork.
#[cfg(unix)]
pub(super) fn hold_lock() -> impl Sized {}

fn counted(block: *mut u8, before: usize, size: usize) -> *mut u8 {
    if !block.is_null() {
        HELD.fetch_add(size.wrapping_sub(before), Relaxed);
    }
    block
}

// SAFETY: every call is passed on to the system's allocator as it is.
unsafe impl GlobalAlloc for Allocator {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promise.
        counted(unsafe { System.alloc(layout) }, 0, layout.size())
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promise.
        counted(unsafe { System.alloc_zeroed(layout) }, 0, layout.size())
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: the caller's promise.
        counted(unsafe { System.realloc(block, layout, size) }, layout.size(), size)
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        HELD.fetch_sub(layout.size(), Relaxed);
        // SAFETY: the caller's promise.
        unsafe { System.dealloc(block, layout) }
    }
}
