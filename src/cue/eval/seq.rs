//! A vector in the arena that can grow while it is being walked.

use std::cell::Cell;

use bumpalo::Bump;

/// One word while it is empty, as most are.
pub struct Seq<'a, T>(Cell<Option<&'a Storage<'a, T>>>);

struct Storage<'a, T> {
    length: Cell<usize>,
    slots: Cell<&'a [Cell<T>]>,
}

impl<T> Default for Seq<'_, T> {
    fn default() -> Self {
        Self(Cell::new(None))
    }
}

impl<'a, T: Copy> Seq<'a, T> {
    fn used(&self) -> &'a [Cell<T>] {
        self.0.get().map_or(&[], |storage| &storage.slots.get()[..storage.length.get()])
    }

    pub fn len(&self) -> usize {
        self.0.get().map_or(0, |storage| storage.length.get())
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub fn get(&self, index: usize) -> Option<T> {
        self.used().get(index).map(Cell::get)
    }

    /// The items that it has now.
    pub fn iter(
        &self,
    ) -> impl DoubleEndedIterator<Item = T> + ExactSizeIterator + Clone + use<'a, T> {
        self.used().iter().map(Cell::get)
    }

    pub fn push(&self, arena: &'a Bump, item: T) {
        let Some(storage) = self.0.get() else {
            let slots = Cell::new(&arena.alloc([Cell::new(item)])[..]);
            return self.0.set(Some(arena.alloc(Storage { length: Cell::new(1), slots })));
        };
        let length = storage.length.get();
        let slots = storage.slots.get();
        match slots.get(length) {
            Some(slot) => slot.set(item),
            None => storage.slots.set(arena.alloc_slice_fill_with(length * 2, |index| {
                Cell::new(slots.get(index).map_or(item, Cell::get))
            })),
        }
        storage.length.set(length + 1);
    }

    /// Takes on the items of another, which neither may add to afterwards.
    pub fn share(&self, other: &Self) {
        self.0.set(other.0.get());
    }

    pub fn pop(&self) -> Option<T> {
        let last = self.used().last()?.get();
        self.0.get()?.length.update(|length| length - 1);
        Some(last)
    }

    pub fn move_last_to(&self, position: usize) {
        self.used().windows(2).skip(position).rev().for_each(|pair| pair[0].swap(&pair[1]));
    }

    /// Reverses the items from this one on.
    pub fn reverse_from(&self, first: usize) {
        let items = &self.used()[first..];
        items.iter().zip(items.iter().rev()).take(items.len() / 2).for_each(|(a, b)| a.swap(b));
    }
}

/// A sequence that is taken from the front.
pub struct Queue<'a, T> {
    items: Seq<'a, T>,
    taken: Cell<u32>,
}

impl<T> Default for Queue<'_, T> {
    fn default() -> Self {
        Self { items: Seq::default(), taken: Cell::new(0) }
    }
}

impl<'a, T: Copy> Queue<'a, T> {
    pub fn push(&self, arena: &'a Bump, item: T) {
        self.items.push(arena, item);
    }

    pub fn has_items(&self) -> bool {
        self.items.len() > self.taken.get() as usize
    }

    pub fn last(&self) -> Option<T> {
        self.items.iter().next_back()
    }

    pub fn take(&self) -> Option<T> {
        let item = self.items.get(self.taken.get() as usize)?;
        self.taken.update(|taken| taken + 1);
        Some(item)
    }
}
