//! Associative arrays. Small integers index a vector; other keys are hashed, and keep their order.

use super::key::Key;
use super::number::NumberFormat;
use super::value::Value;

/// The vector may have so many places for each element in it.
const SPARSENESS: usize = 8;
const SMALLEST_TABLE: usize = 16;

enum OwnedKey {
    Deleted,
    Index(usize),
    Short([u64; 3]),
    Long(Box<[u8]>),
}

struct Entry {
    key: OwnedKey,
    value: Value,
}

impl Entry {
    #[inline(always)]
    fn key(&self) -> Option<Key<'_>> {
        match &self.key {
            OwnedKey::Deleted => None,
            OwnedKey::Index(index) => Some(Key::Index(*index)),
            OwnedKey::Short(words) => Some(Key::Short(*words)),
            OwnedKey::Long(text) => Some(Key::Long(text)),
        }
    }

    /// Word by word, as the key has just been stored that way.
    #[inline(always)]
    fn has(&self, key: &Key<'_>) -> bool {
        match (&self.key, key) {
            (OwnedKey::Short(own), Key::Short(words)) => {
                own[0] == words[0] && own[1] == words[1] && own[2] == words[2]
            }
            (OwnedKey::Index(own), Key::Index(index)) => own == index,
            (OwnedKey::Long(own), Key::Long(text)) => **own == **text,
            _ => false,
        }
    }
}

#[derive(Clone, Copy, Default)]
struct Slot {
    hash: u32,
    /// Counted from 1, so that 0 is a free slot.
    entry: u32,
}

#[derive(Default)]
pub struct Array {
    /// Every index below its length is here or nowhere.
    dense: Vec<Option<Value>>,
    dense_count: usize,
    entries: Vec<Entry>,
    /// Probed in order, and at most half full.
    table: Vec<Slot>,
    hashed_count: usize,
    hashed_indexes: usize,
}

impl Array {
    pub fn len(&self) -> usize {
        self.dense_count + self.hashed_count
    }

    pub fn get(&self, key: Key<'_>) -> Option<&Value> {
        match key {
            Key::Index(index) if index < self.dense.len() => self.dense[index].as_ref(),
            _ => self.find(&key, key.hash()).map(|entry| &self.entries[entry].value),
        }
    }

    /// A subscript's place in the vector. This is tried before a [`Key`] is made, since passing
    /// one through memory doubles the time of a sieve.
    #[inline(always)]
    fn dense_index(&self, subscript: &Value) -> Option<usize> {
        let Value::Number(number) = *subscript else { return None };
        let index = number as u32;
        (f64::from(index) == number && (index as usize) < self.dense.len())
            .then_some(index as usize)
    }

    #[inline(always)]
    pub fn contains(&self, subscript: &Value, format: &NumberFormat) -> bool {
        match self.dense_index(subscript) {
            Some(index) => self.dense[index].is_some(),
            None => self.contains_other(subscript, format),
        }
    }

    #[inline(never)]
    fn contains_other(&self, subscript: &Value, format: &NumberFormat) -> bool {
        match Key::if_short(subscript) {
            Some(key) => self.find(&key, key.hash()).is_some(),
            None => Key::with(subscript, format, |key| self.get(key).is_some()),
        }
    }

    /// Like [`Self::element`].
    #[inline(always)]
    pub fn at(&mut self, subscript: &Value, format: &NumberFormat) -> &mut Value {
        match self.dense_index(subscript) {
            Some(index) => self.dense_element(index),
            None => self.at_other(subscript, format),
        }
    }

    #[inline(never)]
    fn at_other(&mut self, subscript: &Value, format: &NumberFormat) -> &mut Value {
        match Key::if_short(subscript) {
            Some(key) => self.hashed_element(&key),
            None => Key::with(subscript, format, |key| self.element(key)),
        }
    }

    /// The element, which is made if it is missing.
    #[inline(always)]
    pub fn element(&mut self, key: Key<'_>) -> &mut Value {
        match key {
            Key::Index(index) if index < self.dense.len() => self.dense_element(index),
            _ => self.other_element(&key),
        }
    }

    #[inline(always)]
    fn dense_element(&mut self, index: usize) -> &mut Value {
        self.dense[index].get_or_insert_with(|| {
            self.dense_count += 1;
            Value::Unset
        })
    }

    #[inline(never)]
    fn other_element(&mut self, key: &Key<'_>) -> &mut Value {
        if let Key::Index(index) = *key
            && self.hashed_indexes == 0
            && index < (self.dense_count + 4) * SPARSENESS
        {
            self.dense.resize_with(index + 1, || None);
            return self.dense_element(index);
        }
        self.hashed_element(key)
    }

    #[inline(always)]
    fn hashed_element(&mut self, key: &Key<'_>) -> &mut Value {
        let hash = key.hash();
        match self.find(key, hash) {
            Some(entry) => &mut self.entries[entry].value,
            None => self.insert(*key, hash),
        }
    }

    #[inline(always)]
    fn find(&self, key: &Key<'_>, hash: u32) -> Option<usize> {
        let mask = self.table.len().checked_sub(1)?;
        let mut at = hash as usize;
        loop {
            let slot = self.table[at & mask];
            let entry = (slot.entry as usize).checked_sub(1)?;
            if slot.hash == hash && self.entries[entry].has(key) {
                return Some(entry);
            }
            at = at.wrapping_add(1);
        }
    }

    #[inline(never)]
    fn insert(&mut self, key: Key<'_>, hash: u32) -> &mut Value {
        if self.entries.len() * 2 >= self.table.len() {
            self.rebuild();
            return self.element(key);
        }
        self.hashed_count += 1;
        self.hashed_indexes += usize::from(matches!(key, Key::Index(_)));
        let key = match key {
            Key::Index(index) => OwnedKey::Index(index),
            Key::Short(words) => OwnedKey::Short(words),
            Key::Long(text) => OwnedKey::Long(text.into()),
        };
        let entry = self.entries.len();
        self.entries.push(Entry { key, value: Value::Unset });
        occupy(&mut self.table, Slot { hash, entry: entry as u32 + 1 });
        &mut self.entries[entry].value
    }

    /// Makes room, and forgets what was deleted.
    #[cold]
    fn rebuild(&mut self) {
        self.gather_indexes();
        let size = (self.hashed_count * 3).next_power_of_two().max(SMALLEST_TABLE);
        let old = std::mem::replace(&mut self.table, vec![Slot::default(); size]);
        if self.hashed_count == self.entries.len() {
            // In the old table's order the writes are nearly sequential.
            for slot in old.into_iter().filter(|slot| slot.entry != 0) {
                occupy(&mut self.table, slot);
            }
            return;
        }
        self.entries.retain(|entry| entry.key().is_some());
        for (entry, key) in (1..).zip(self.entries.iter().filter_map(Entry::key)) {
            occupy(&mut self.table, Slot { hash: key.hash(), entry });
        }
    }

    /// Moves the hashed indexes to the vector, if they have become dense enough.
    fn gather_indexes(&mut self) {
        let index_of = |entry: &Entry| match entry.key() {
            Some(Key::Index(index)) => Some(index),
            _ => None,
        };
        let room = (self.dense_count + self.hashed_indexes) * SPARSENESS;
        let highest = self.entries.iter().filter_map(index_of).max();
        let Some(highest) = highest.filter(|&highest| highest < room) else { return };
        self.dense.resize_with(highest + 1, || None);
        for entry in &mut self.entries {
            if let Some(index) = index_of(entry) {
                entry.key = OwnedKey::Deleted;
                self.dense[index] = Some(std::mem::take(&mut entry.value));
            }
        }
        self.dense_count += self.hashed_indexes;
        self.hashed_count -= std::mem::take(&mut self.hashed_indexes);
    }

    pub fn remove(&mut self, key: Key<'_>) {
        if let Key::Index(index) = key
            && let Some(place) = self.dense.get_mut(index)
        {
            self.dense_count -= usize::from(place.take().is_some());
        } else if let Some(entry) = self.find(&key, key.hash()) {
            self.entries[entry] = Entry { key: OwnedKey::Deleted, value: Value::Unset };
            self.hashed_count -= 1;
            self.hashed_indexes -= usize::from(matches!(key, Key::Index(_)));
            // Else a key that comes and goes would lengthen its own search each time.
            if self.hashed_count * 4 + SMALLEST_TABLE < self.entries.len() {
                self.rebuild();
            }
        }
    }

    pub fn clear(&mut self) {
        self.reset_to_list(0);
        self.dense.clear();
    }

    /// Leaves just the indexes from 1 to `count`, for the caller to fill. Old buffers stay.
    pub fn reset_to_list(&mut self, count: usize) -> &mut [Option<Value>] {
        self.entries.clear();
        self.table.clear();
        self.hashed_count = 0;
        self.hashed_indexes = 0;
        self.dense.resize_with(count + 1, || None);
        self.dense[0] = None;
        self.dense_count = count;
        &mut self.dense[1..]
    }

    /// The keys as strings.
    pub fn keys(&self) -> Vec<Value> {
        let dense = (0..self.dense.len()).filter(|&index| self.dense[index].is_some());
        let mut keys = Vec::with_capacity(self.len());
        keys.extend(dense.map(|index| Key::Index(index).to_value()));
        keys.extend(self.entries.iter().filter_map(Entry::key).map(Key::to_value));
        keys
    }
}

fn occupy(table: &mut [Slot], slot: Slot) {
    let mask = table.len() - 1;
    let mut at = slot.hash as usize & mask;
    while table[at].entry != 0 {
        at = (at + 1) & mask;
    }
    table[at] = slot;
}

/// Numbers by name, for the variables, streams and patterns. `HashMap` would cost a system call.
#[derive(Default)]
pub struct Names(Array);

impl Names {
    pub fn get(&self, name: &[u8]) -> Option<usize> {
        self.0.get(Key::text(name)).map(|number| number.number() as usize)
    }

    /// The same for a value that is a short text, whose key needs no copy.
    #[inline]
    pub fn get_short(&self, name: &Value) -> Option<usize> {
        let key = Key::if_short(name)?;
        Some(self.0.entries[self.0.find(&key, key.hash())?].value.number() as usize)
    }

    pub fn set(&mut self, name: &[u8], number: usize) {
        self.0.element(Key::text(name)).set_number(number as f64);
    }

    pub fn remove(&mut self, name: &[u8]) {
        self.0.remove(Key::text(name));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::collections::BTreeMap;

    #[test]
    fn it_behaves_as_a_map() {
        let mut rng = fastrand::Rng::with_seed(1);
        for spread in [10, 300, 3000, 1 << 31] {
            let mut array = Array::default();
            let mut model = BTreeMap::new();
            for step in 0..6000 {
                let name = format!(
                    "{}{}",
                    ["", "", "0", "key ", "a rather long key "][rng.usize(..5)],
                    rng.u32(..spread)
                );
                let key = Key::text(name.as_bytes());
                assert_eq!(array.get(key).map(Value::number), model.get(name.as_bytes()).copied());
                if rng.u8(..10) < if step / 1000 % 2 == 0 { 2 } else { 9 } {
                    array.remove(key);
                    model.remove(name.as_bytes());
                } else {
                    array.element(key).set_number(step.into());
                    model.insert(name.into_bytes(), f64::from(step));
                }
                assert_eq!(array.len(), model.len());
            }
            let mut keys: Vec<_> = array.keys().iter().map(|key| key.bytes().to_vec()).collect();
            keys.sort();
            assert!(keys.iter().eq(model.keys()));
        }
    }
}
