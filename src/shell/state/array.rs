//! Indexed and associative arrays.

use super::names::{TextMap, sorted};
use super::value::{Value, digits};
use std::cmp::Reverse;
use std::collections::BTreeMap;

#[derive(Clone)]
pub enum Array {
    Indexed(Indexed),
    Associative(Associative),
}

/// An evaluated subscript. An index is never negative.
#[derive(Clone)]
pub enum Key {
    Index(i64),
    Name(Vec<u8>),
}

impl Key {
    pub fn into_text(self) -> Vec<u8> {
        match self {
            Self::Index(index) => digits(index),
            Self::Name(name) => name,
        }
    }
}

#[derive(Clone, Default)]
pub struct Indexed {
    /// From index 0, with gaps as `Unset`. It never ends in a gap.
    near: Vec<Value>,
    /// Those so far beyond that a gap up to them would waste memory.
    far: BTreeMap<i64, Value>,
    count: usize,
}

#[derive(Clone, Default)]
pub struct Associative {
    /// Each with a number that says which came first.
    entries: TextMap<Vec<u8>, (u64, Value)>,
    insertions: u64,
}

impl Array {
    pub fn new(associative: bool) -> Self {
        if associative {
            Self::Associative(Associative::default())
        } else {
            Self::Indexed(Indexed::default())
        }
    }

    pub fn from_values(values: impl IntoIterator<Item = Value>) -> Self {
        let near: Vec<_> = values.into_iter().collect();
        Self::Indexed(Indexed { count: near.len(), near, far: BTreeMap::new() })
    }

    pub fn is_associative(&self) -> bool {
        matches!(self, Self::Associative(_))
    }

    pub fn len(&self) -> usize {
        match self {
            Self::Indexed(array) => array.count,
            Self::Associative(array) => array.entries.len(),
        }
    }

    /// One more than the highest index.
    pub fn end(&self) -> i64 {
        let Self::Indexed(array) = self else { return 0 };
        array
            .far
            .last_key_value()
            .map_or(array.near.len() as i64, |(last, _)| last.saturating_add(1))
    }

    pub fn first(&self) -> Option<&Value> {
        self.get(&Key::Index(0))
    }

    #[inline]
    pub fn get(&self, key: &Key) -> Option<&Value> {
        match (self, key) {
            (Self::Indexed(array), Key::Index(index)) => match array.near.get(*index as usize) {
                Some(value) => value.is_set().then_some(value),
                None => array.far.get(index),
            },
            (Self::Associative(array), Key::Name(name)) => Some(&array.entries.get(name)?.1),
            (Self::Associative(array), Key::Index(index)) => {
                Some(&array.entries.get(&digits(*index))?.1)
            }
            (Self::Indexed(_), Key::Name(_)) => None,
        }
    }

    /// The place of an element, which the caller must fill.
    #[inline]
    pub fn entry(&mut self, key: Key) -> &mut Value {
        match (self, key) {
            (Self::Indexed(array), Key::Index(index)) => array.entry(index),
            (Self::Indexed(array), Key::Name(_)) => array.entry(0),
            (Self::Associative(array), key) => {
                array.insertions += 1;
                &mut array
                    .entries
                    .entry(key.into_text())
                    .or_insert((array.insertions, Value::Unset))
                    .1
            }
        }
    }

    pub fn remove(&mut self, key: Key) {
        match (self, key) {
            (Self::Indexed(array), Key::Index(index)) => array.remove(index),
            (Self::Indexed(_), Key::Name(_)) => {}
            (Self::Associative(array), key) => _ = array.entries.remove(&key.into_text()),
        }
    }

    pub fn entries(&self) -> Box<dyn Iterator<Item = (Key, &Value)> + '_> {
        self.entries_from(0)
    }

    /// Those whose index is at least `first`. An associative array's count from 1.
    pub fn entries_from(&self, first: i64) -> Box<dyn Iterator<Item = (Key, &Value)> + '_> {
        match self {
            Self::Indexed(array) => {
                let near = array.near.get(first as usize..).unwrap_or_default();
                let near = near.iter().zip(first..).map(|(value, index)| (index, value));
                let near = near.filter(|(_, value)| value.is_set());
                let far = array.far.range(first..).map(|(&index, value)| (index, value));
                Box::new(near.chain(far).map(|(index, value)| (Key::Index(index), value)))
            }
            Self::Associative(array) => Box::new(array.in_order().skip(first.max(1) as usize - 1)),
        }
    }
}

impl Indexed {
    #[inline]
    fn entry(&mut self, index: i64) -> &mut Value {
        const FREE_GAP: usize = 4096;
        let place = index as usize;
        if place >= self.near.len() && place <= self.count * 8 + FREE_GAP {
            self.near.resize(place + 1, Value::Unset);
            while let Some(entry) = self.far.first_entry().filter(|entry| *entry.key() <= index) {
                let (index, value) = entry.remove_entry();
                self.near[index as usize] = value;
            }
        }
        let value = match self.near.get_mut(place) {
            Some(value) => value,
            None => self.far.entry(index).or_default(),
        };
        self.count += usize::from(!value.is_set());
        value
    }

    fn remove(&mut self, index: i64) {
        let removed = self
            .near
            .get_mut(index as usize)
            .map(std::mem::take)
            .or_else(|| self.far.remove(&index));
        self.count -= usize::from(removed.is_some_and(|value| value.is_set()));
        while self.near.pop_if(|value| !value.is_set()).is_some() {}
    }
}

impl Associative {
    /// The order in which bash lists them, so that a script prints the same here: by FNV-1 hash
    /// into a table that grows fourfold, and the newest first.
    fn in_order(&self) -> impl Iterator<Item = (Key, &Value)> {
        let mut buckets = 1024;
        while self.entries.len() > buckets * 2 {
            buckets *= 4;
        }
        let step = |hash: u32, &byte: &u8| hash.wrapping_mul(16_777_619) ^ byte as i8 as u32;
        let places = self.entries.iter().map(|(name, (age, _))| {
            (name.iter().fold(2_166_136_261, step) as usize % buckets, Reverse(*age), name)
        });
        sorted(places)
            .into_iter()
            .map(|(_, _, name)| (Key::Name(name.clone()), &self.entries[name].1))
    }
}
