//! Asks for memory in bulk. Taking a fault for each fresh page costs more than most work on it.
//!
//! These are hints: a kernel that is too old or is set otherwise declines them, at no loss.

use rustix::mm::{Advice, madvise};
use std::mem::MaybeUninit;

/// Below this, the call costs as much as it saves.
const WORTHWHILE: usize = 32 << 10;
const HUGE_PAGE: usize = 2 << 20;

/// Maps the pages of a buffer that is about to be filled.
pub fn prepare<T>(buffer: &mut [MaybeUninit<T>]) {
    let size = size_of_val(buffer);
    if size >= WORTHWHILE {
        advise(
            buffer.as_ptr().cast(),
            size,
            rustix::param::page_size(),
            Advice::LinuxPopulateWrite,
        );
    }
}

/// Lets a range have huge pages, and gives the number of bytes after the last of them.
pub fn prefer_huge(start: *const u8, size: usize) -> usize {
    advise(start, size, HUGE_PAGE, Advice::LinuxHugepage);
    (start.wrapping_add(size).addr() % HUGE_PAGE).min(size)
}

/// Advises on the whole pages within a range.
fn advise(start: *const u8, size: usize, page: usize, advice: Advice) {
    let lead = start.align_offset(page).min(size);
    let (start, size) = (start.wrapping_add(lead).cast_mut(), (size - lead) / page * page);
    // SAFETY: neither advice changes the content of any memory, and the kernel checks the range.
    let _ = unsafe { madvise(start.cast(), size, advice) };
}
