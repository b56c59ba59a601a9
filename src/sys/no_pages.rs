//! Only Linux takes advice on pages.

pub fn prepare<T>(_: &mut [std::mem::MaybeUninit<T>]) {}

pub fn prefer_huge(_: *const u8, _: usize) -> usize {
    0
}
