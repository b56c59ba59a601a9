//! Keeps freed blocks for the thread that freed them, in front of the system's allocator.
//!
//! musl's `malloc` takes a lock and maps and unmaps eagerly, and the fast allocators spend more
//! at start-up than a whole trivial command. This one starts from static memory and carves all
//! sizes from the same pages, so a short run touches few of them.

use rustix::mm::{Advice, MapFlags, ProtFlags, madvise, mmap_anonymous};
use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::{Cell, UnsafeCell};
use std::ptr::{self, null_mut};
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

const ALIGNMENT: usize = 16;
/// Larger blocks go to the system, which can move them without copying and gives them back.
const LARGEST: usize = 1 << 20;
const CLASSES: usize = class_of(LARGEST) + 1;
/// A short run fits in static memory. A longer one goes on in huge pages, each of which costs as
/// much as thirty faults on small ones.
const STATIC_REGION: usize = 512 << 10;
const LARGEST_STATIC: usize = 128 << 10;
const HUGE_PAGE: usize = 2 << 20;
const REGION: usize = 4 * HUGE_PAGE;
/// What a thread takes from the shared region at a time.
const SLICE: usize = 32 << 10;
/// The most that a thread keeps of one size. The rest goes where other threads can find it.
const KEPT: usize = LARGEST;

/// Steps of 16 bytes up to 128, then four steps for each doubling.
const fn class_of(size: usize) -> usize {
    let last = size - 1;
    if last < 128 {
        return last / ALIGNMENT;
    }
    let step = last.ilog2() as usize - 2;
    4 * step + (last >> step) - 16
}

const fn size_of_class(class: usize) -> usize {
    if class < 8 { (class + 1) * ALIGNMENT } else { (class % 4 + 5) << (class / 4 + 3) }
}

/// A free block. The first of a list in the depot also leads to the next list.
struct Block {
    next: *mut Block,
    next_list: *mut Block,
}

/// Memory that has never been handed out.
#[derive(Clone, Copy)]
struct Fresh {
    start: *mut u8,
    length: usize,
}

impl Fresh {
    const NONE: Self = Self { start: null_mut(), length: 0 };

    fn take(&mut self, length: usize) -> Option<Self> {
        self.length = self.length.checked_sub(length)?;
        let start = self.start;
        self.start = start.wrapping_add(length);
        Some(Self { start, length })
    }
}

struct Depot {
    lists: [*mut Block; CLASSES],
    unused_static: Fresh,
    fresh: Fresh,
    /// The unused ends of the slices of threads that have ended, each holding the next.
    leftover: Fresh,
    has_started: bool,
}

// SAFETY: the depot owns the memory that it points to.
unsafe impl Send for Depot {}

#[repr(align(4096))]
struct FirstRegion(UnsafeCell<[u8; STATIC_REGION]>);

// SAFETY: only the depot hands it out, once.
unsafe impl Sync for FirstRegion {}

static FIRST_REGION: FirstRegion = FirstRegion(UnsafeCell::new([0; STATIC_REGION]));
static DEPOT: Mutex<Depot> = Mutex::new(Depot {
    lists: [null_mut(); CLASSES],
    unused_static: Fresh::NONE,
    fresh: Fresh::NONE,
    leftover: Fresh::NONE,
    has_started: false,
});

pub(super) fn hold_lock() -> impl Sized {
    super::lock(&DEPOT)
}

static HELD: AtomicUsize = AtomicUsize::new(0);

/// How many bytes this allocator has from the system. Zero where another one is in use.
#[inline]
pub fn held() -> usize {
    HELD.load(Relaxed)
}

/// Counts a large block of the system's that has grown from `before` bytes to `size`.
fn counted(block: *mut u8, before: usize, size: usize) -> *mut u8 {
    if block.is_null() {
        return refused();
    }
    HELD.fetch_add(size.wrapping_sub(before), Relaxed);
    block
}

/// A caller that cannot do without the memory aborts, which would look like a crash.
#[cold]
fn refused() -> *mut u8 {
    extern "C" fn give_up(_: i32) {
        let message = b"ivk: out of memory: the process has reached the system's limit\n";
        let _ = rustix::io::write(rustix::stdio::stderr(), message);
        // SAFETY: takes no pointer.
        unsafe { libc::_exit(2) }
    }
    // SAFETY: the handler only makes two system calls.
    unsafe { libc::signal(libc::SIGABRT, give_up as extern "C" fn(i32) as usize) };
    null_mut()
}

impl Depot {
    fn carve(&mut self, length: usize) -> Option<Fresh> {
        if !std::mem::replace(&mut self.has_started, true) {
            self.unused_static =
                Fresh { start: FIRST_REGION.0.get().cast(), length: STATIC_REGION };
        }
        if self.fresh.start.is_null()
            && length <= LARGEST_STATIC
            && let Some(block) = self.unused_static.take(length)
        {
            return Some(block);
        }
        self.fresh.take(length).or_else(|| {
            self.fresh = map_region()?;
            self.fresh.take(length)
        })
    }

    fn slice(&mut self) -> Option<Fresh> {
        if self.leftover.length == 0 {
            return self.carve(SLICE);
        }
        // SAFETY: `CacheReturn` wrote the next leftover at the start of this one.
        let next = unsafe { self.leftover.start.cast::<Fresh>().read() };
        Some(std::mem::replace(&mut self.leftover, next))
    }

    /// At most a slice's worth. A thread that took a whole list would make the others carve new
    /// blocks, and the list would grow with every set of threads.
    fn take_batch(&mut self, class: usize) -> Option<*mut Block> {
        let first = Some(self.lists[class]).filter(|list| !list.is_null())?;
        // SAFETY: stored blocks are ours, each leads to the next, and the first to the next list.
        unsafe {
            self.lists[class] = (*first).next_list;
            let mut last = first;
            for _ in 1..SLICE / size_of_class(class) {
                if (*last).next.is_null() {
                    break;
                }
                last = (*last).next;
            }
            self.store(class, std::mem::replace(&mut (*last).next, null_mut()));
        }
        Some(first)
    }

    fn store(&mut self, class: usize, list: *mut Block) {
        if !list.is_null() {
            // SAFETY: a free block is ours to write.
            unsafe { (*list).next_list = self.lists[class] };
            self.lists[class] = list;
        }
    }
}

fn map_region() -> Option<Fresh> {
    let access = ProtFlags::READ | ProtFlags::WRITE;
    // SAFETY: a new mapping, on which the advice changes no content.
    unsafe {
        let mapped = mmap_anonymous(null_mut(), REGION + HUGE_PAGE, access, MapFlags::PRIVATE)
            .ok()?
            .cast::<u8>();
        let start = mapped.add(mapped.align_offset(HUGE_PAGE));
        let _ = madvise(start.cast(), REGION, Advice::LinuxHugepage);
        HELD.fetch_add(REGION + HUGE_PAGE, Relaxed);
        Some(Fresh { start, length: REGION })
    }
}

struct Bin {
    first: Cell<*mut Block>,
    /// Bytes freed here and not yet taken again.
    surplus: Cell<usize>,
}

struct Cache {
    bins: [Bin; CLASSES],
    fresh: Cell<Fresh>,
    life: Cell<Life>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Life {
    /// Nothing would return its cache yet.
    New,
    Running,
    /// Its cache has been returned, but its last destructors still free memory.
    Ending,
}

/// Returns a thread's cache to the depot when the thread ends.
struct CacheReturn;

thread_local! {
    static CACHE: Cache = const {
        Cache {
            bins: [const { Bin { first: Cell::new(null_mut()), surplus: Cell::new(0) } }; CLASSES],
            fresh: Cell::new(Fresh::NONE),
            life: Cell::new(Life::New),
        }
    };
    static CACHE_RETURN: CacheReturn = const { CacheReturn };
}

impl Drop for CacheReturn {
    fn drop(&mut self) {
        CACHE.with(|cache| {
            cache.life.set(Life::Ending);
            let mut depot = super::lock(&DEPOT);
            for (class, bin) in cache.bins.iter().enumerate() {
                depot.store(class, bin.first.replace(null_mut()));
            }
            let rest = cache.fresh.replace(Fresh::NONE);
            if rest.length > 0 {
                // SAFETY: the rest is unused, aligned, and at least 16 bytes long.
                unsafe { rest.start.cast::<Fresh>().write(depot.leftover) };
                depot.leftover = rest;
            }
        });
    }
}

impl Cache {
    #[inline]
    fn take(&self, class: usize) -> *mut u8 {
        let bin = &self.bins[class];
        let block = bin.first.get();
        if block.is_null() {
            return self.take_new(class).unwrap_or_else(refused);
        }
        // SAFETY: a listed block is free, and holds the next one's address.
        bin.first.set(unsafe { (*block).next });
        bin.surplus.set(bin.surplus.get().saturating_sub(size_of_class(class)));
        block.cast()
    }

    #[inline(never)]
    fn take_new(&self, class: usize) -> Option<*mut u8> {
        let size = size_of_class(class);
        let mut fresh = self.fresh.get();
        if let Some(block) = fresh.take(size) {
            self.fresh.set(fresh);
            return Some(block.start);
        }
        let mut depot = super::lock(&DEPOT);
        // The first thread ends with the process, and a destructor would start the system's allocator.
        if !depot.has_started {
            self.life.set(Life::Running);
        }
        self.arrange_return();
        if let Some(list) = depot.take_batch(class) {
            self.bins[class].first.set(list);
        } else if size > SLICE / 8 {
            return Some(depot.carve(size)?.start);
        } else {
            self.fresh.set(depot.slice()?);
        }
        drop(depot);
        Some(self.take(class))
    }

    #[inline]
    unsafe fn give(&self, class: usize, block: *mut Block) {
        let bin = &self.bins[class];
        // SAFETY: the caller is done with the block, which has room for a link.
        unsafe { (*block).next = bin.first.replace(block) };
        bin.surplus.set(bin.surplus.get() + size_of_class(class));
        if bin.surplus.get() > KEPT || self.life.get() != Life::Running {
            self.pass_on(class);
        }
    }

    #[inline(never)]
    fn pass_on(&self, class: usize) {
        self.arrange_return();
        let bin = &self.bins[class];
        bin.surplus.set(0);
        super::lock(&DEPOT).store(class, bin.first.replace(null_mut()));
    }

    fn arrange_return(&self) {
        if self.life.get() == Life::New {
            self.life.set(Life::Running);
            let _ = CACHE_RETURN.try_with(|_| ());
        }
    }
}

/// The allocator of the `ivk` binary. The library leaves the choice to its caller.
pub struct Allocator;

/// Where a block comes from.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Origin {
    Class(usize),
    /// From within a block of this class, whose address lies just before it.
    Aligned(usize),
    System,
}

#[inline]
fn origin_of(size: usize, layout: Layout) -> Origin {
    match layout.align() {
        ..=ALIGNMENT if size <= LARGEST => Origin::Class(class_of(size)),
        align if size + align <= LARGEST => Origin::Aligned(class_of(size + align)),
        _ => Origin::System,
    }
}

#[inline(never)]
fn take_aligned(class: usize, align: usize) -> *mut u8 {
    let outer = CACHE.with(|cache| cache.take(class));
    if outer.is_null() {
        return outer;
    }
    // SAFETY: the step is at least `ALIGNMENT` and at most `align`, which the class has to spare.
    unsafe {
        let block = outer.add(align - outer.addr() % align);
        block.cast::<*mut u8>().sub(1).write(outer);
        block
    }
}

/// Lets a large block of the system's have huge pages. The advice covers its whole mapping, which
/// could not grow in place once it was split.
fn with_huge_pages(block: *mut u8, size: usize) -> *mut u8 {
    if size >= 2 * HUGE_PAGE && !block.is_null() {
        let lead = block.addr() % rustix::param::page_size();
        // SAFETY: the advice changes no content.
        let _ =
            unsafe { madvise(block.wrapping_sub(lead).cast(), lead + size, Advice::LinuxHugepage) };
    }
    block
}

// SAFETY: a block is handed out once, aligned, and with at least the size asked for; the layout
// given back always selects the same origin again.
unsafe impl GlobalAlloc for Allocator {
    #[inline(never)]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        match origin_of(layout.size(), layout) {
            Origin::Class(class) => CACHE.with(|cache| cache.take(class)),
            Origin::Aligned(class) => take_aligned(class, layout.align()),
            Origin::System => {
                // SAFETY: the caller's promise.
                let block = unsafe { System.alloc(layout) };
                with_huge_pages(counted(block, 0, layout.size()), layout.size())
            }
        }
    }

    #[inline(never)]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: the caller's promise, and `take_aligned` wrote the outer block's address.
        unsafe {
            let (class, block) = match origin_of(layout.size(), layout) {
                Origin::Class(class) => (class, block),
                Origin::Aligned(class) => (class, block.cast::<*mut u8>().sub(1).read()),
                Origin::System => {
                    HELD.fetch_sub(layout.size(), Relaxed);
                    return System.dealloc(block, layout);
                }
            };
            CACHE.with(|cache| cache.give(class, block.cast()));
        }
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promise, and a block that is not null has this size.
        unsafe {
            if origin_of(layout.size(), layout) == Origin::System {
                return counted(System.alloc_zeroed(layout), 0, layout.size());
            }
            let block = self.alloc(layout);
            if !block.is_null() {
                block.write_bytes(0, layout.size());
            }
            block
        }
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: the caller's promise; both blocks hold the bytes copied.
        unsafe {
            match (origin_of(layout.size(), layout), origin_of(size, layout)) {
                (Origin::System, Origin::System) => with_huge_pages(
                    counted(System.realloc(block, layout, size), layout.size(), size),
                    size,
                ),
                (old, new) if old == new => block,
                _ => {
                    let moved = self.alloc(Layout::from_size_align_unchecked(size, layout.align()));
                    if !moved.is_null() {
                        ptr::copy_nonoverlapping(block, moved, size.min(layout.size()));
                        self.dealloc(block, layout);
                    }
                    moved
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_size_gets_the_smallest_class_that_holds_it() {
        for size in 1..=LARGEST {
            let class = class_of(size);
            assert!(size_of_class(class) >= size && size_of_class(class).is_multiple_of(ALIGNMENT));
            assert!(class == 0 || size_of_class(class - 1) < size);
        }
    }

    #[test]
    fn a_block_keeps_its_alignment_and_content_as_it_grows() {
        for align in [8, 32, 64, 4096] {
            let mut layout = Layout::from_size_align(1, align).unwrap();
            // SAFETY: each call gets the block's present layout, and no access passes its size.
            unsafe {
                let mut block = Allocator.alloc(layout);
                while layout.size() < 4 * HUGE_PAGE {
                    block.write_bytes(7, layout.size());
                    block = Allocator.realloc(block, layout, 3 * layout.size());
                    assert!(block.addr().is_multiple_of(align));
                    assert_eq!([block.read(), block.add(layout.size() - 1).read()], [7, 7]);
                    layout = Layout::from_size_align(3 * layout.size(), align).unwrap();
                }
                Allocator.dealloc(block, layout);
            }
        }
    }
}
