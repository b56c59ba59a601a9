//! Asks for huge pages. Taking a fault for each small one costs more than most work on it.

const HUGE_PAGE: usize = 2 << 20;

/// Lets a range have huge pages, and gives the number of bytes after the last of them. It is a
/// hint, which only Linux takes.
pub fn prefer_huge(start: *const u8, size: usize) -> usize {
    #[cfg(target_os = "linux")]
    {
        use rustix::mm::{Advice, madvise};
        let lead = start.align_offset(HUGE_PAGE).min(size);
        let first = start.wrapping_add(lead).cast_mut().cast();
        let whole = (size - lead) / HUGE_PAGE * HUGE_PAGE;
        // SAFETY: the advice changes no content, and the kernel checks the range.
        let _ = unsafe { madvise(first, whole, Advice::LinuxHugepage) };
    }
    (start.wrapping_add(size).addr() % HUGE_PAGE).min(size)
}
