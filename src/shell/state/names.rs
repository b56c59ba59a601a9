//! Gives each name a small number for good, so that running a command never looks one up.

use std::collections::HashMap;
use std::hash::{BuildHasherDefault, Hasher};
use std::sync::Arc;

/// Keyed by short texts, for which the standard hasher is slow.
pub type TextMap<K, V> = HashMap<K, V, BuildHasherDefault<TextHasher>>;

#[derive(Default)]
pub struct TextHasher(u64);

impl Hasher for TextHasher {
    #[inline]
    fn write(&mut self, bytes: &[u8]) {
        let word = |chunk: &[u8]| chunk.iter().fold(0, |word, &byte| word << 8 | usize::from(byte));
        bytes.chunks(size_of::<usize>()).for_each(|chunk| self.write_usize(word(chunk)));
    }

    #[inline]
    fn write_usize(&mut self, value: usize) {
        let product = u128::from(self.0 ^ value as u64) * 0x9E37_79B9_7F4A_7C15;
        self.0 = product as u64 ^ (product >> 64) as u64;
    }

    #[inline]
    fn finish(&self) -> u64 {
        self.0
    }
}

/// Clones share the table until one of them adds a name.
#[derive(Clone, Default)]
pub struct Names(Arc<Table>);

#[derive(Clone, Default)]
struct Table {
    numbers: TextMap<Arc<[u8]>, u32>,
    names: Vec<Arc<[u8]>>,
}

impl Names {
    pub fn with_capacity(capacity: usize) -> Self {
        let numbers = TextMap::with_capacity_and_hasher(capacity, BuildHasherDefault::new());
        Self(Arc::new(Table { numbers, names: Vec::with_capacity(capacity) }))
    }

    pub fn find(&self, name: &[u8]) -> Option<u32> {
        self.0.numbers.get(name).copied()
    }

    pub fn intern(&mut self, name: &[u8]) -> u32 {
        self.find(name).unwrap_or_else(|| {
            let table = Arc::make_mut(&mut self.0);
            let name = Arc::<[u8]>::from(name);
            let number = table.names.len() as u32;
            table.numbers.insert(name.clone(), number);
            table.names.push(name);
            number
        })
    }

    pub fn name(&self, number: u32) -> &[u8] {
        &self.0.names[number as usize]
    }
}

/// For listings. The standard sorts add many kilobytes of code for each type that they see.
pub fn sorted<T: Ord>(items: impl Iterator<Item = T>) -> Vec<T> {
    items.collect::<std::collections::BinaryHeap<T>>().into_sorted_vec()
}
