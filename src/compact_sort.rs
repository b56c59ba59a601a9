//! One stable sort for all lists whose sorting takes no time worth saving.
//!
//! The standard sorts are compiled anew for each type and closure, at some 7 KB each.

use std::cmp::Ordering;

pub trait CompactSort<T> {
    fn compact_sort_by(&mut self, compare: impl FnMut(&T, &T) -> Ordering);

    fn compact_sort_by_key<K: Ord>(&mut self, mut key: impl FnMut(&T) -> K) {
        self.compact_sort_by(|one, other| key(one).cmp(&key(other)));
    }

    fn compact_sort(&mut self)
    where
        T: Ord,
    {
        self.compact_sort_by(T::cmp);
    }
}

impl<T> CompactSort<T> for [T] {
    fn compact_sort_by(&mut self, mut compare: impl FnMut(&T, &T) -> Ordering) {
        let swaps = swaps(self.len(), &mut |one, other| compare(&self[one], &self[other]));
        swaps.into_iter().enumerate().for_each(|(place, other)| self.swap(place, other));
    }
}

/// For each place in turn, the place whose item it must trade with.
#[inline(never)]
fn swaps(count: usize, compare: &mut dyn FnMut(usize, usize) -> Ordering) -> Vec<usize> {
    let mut sources: Vec<_> = (0..count).collect();
    sources.sort_by(|&one, &other| compare(one, other));
    for place in 0..count {
        // An item from an earlier place has been traded away by now.
        while sources[place] < place {
            sources[place] = sources[sources[place]];
        }
    }
    sources
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_agrees_with_the_standard_stable_sort() {
        let mut random = fastrand::Rng::with_seed(1);
        for length in 0..200 {
            let mut ours: Vec<_> = (0..length).map(|place| (random.u8(..20), place)).collect();
            let mut standard = ours.clone();
            ours.compact_sort_by_key(|item| item.0);
            standard.sort_by_key(|item| item.0);
            assert_eq!(ours, standard);
        }
    }
}
