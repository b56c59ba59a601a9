//! Finds where one of a list of texts may begin, with a Bloom filter of their first bytes.

const MANY_TEXTS: usize = 1000;
const FEW_PROBES: usize = 2;
const OPENINGS: usize = 1 << 12;
const WIDTH: usize = size_of::<u64>();

pub struct Prefixes {
    /// An automaton would take longer to build than most searches, and outgrow the caches.
    pub are_many: bool,
    /// A power of two of them. A prefix sets two bits in one.
    words: Box<[u64]>,
    /// For each length that a prefix has, the bytes of a window that it covers.
    masks: Vec<u64>,
    /// Setting these bits makes the cases equal. It also lets a few other bytes through.
    fold: u64,
    /// By [`opening`], whether a text begins so. It spares most places the filter, where that
    /// takes many probes.
    openings: Option<Box<[bool; OPENINGS]>>,
}

impl Prefixes {
    pub fn new(texts: &[Box<[u8]>], ignore_case: bool) -> Self {
        let mut prefixes = Self {
            are_many: texts.len() >= MANY_TEXTS,
            words: vec![0; texts.len().next_power_of_two()].into(),
            masks: Vec::new(),
            fold: u64::from_le_bytes([if ignore_case { 0x20 } else { 0 }; WIDTH]),
            openings: None,
        };
        for text in texts {
            let mask = window(&[0xff; WIDTH][..text.len().min(WIDTH)]);
            if !prefixes.masks.contains(&mask) {
                prefixes.masks.push(mask);
            }
            let (index, bits) = prefixes.place(window(text), mask);
            prefixes.words[index] |= bits;
        }
        if prefixes.masks.len() > FEW_PROBES && texts.iter().all(|text| !text.is_empty()) {
            let openings = prefixes.openings.insert(Box::new([false; OPENINGS]));
            for text in texts {
                let seconds = text.get(1).map_or(0..=u8::MAX, |&second| second..=second);
                seconds.for_each(|second| openings[opening(text[0], second)] = true);
            }
        }
        prefixes
    }

    /// The first place where one of the texts may begin, or else the end.
    pub fn find(&self, text: &[u8]) -> usize {
        let may_begin = |&at: &usize| {
            let window = window(&text[at..]);
            self.masks.iter().any(|&mask| {
                let (index, bits) = self.place(window, mask);
                self.words[index] & bits == bits
            })
        };
        let Some(openings) = &self.openings else {
            return (0..text.len()).find(may_begin).unwrap_or(text.len());
        };
        let pairs = text.windows(2).enumerate();
        let mut places = pairs.filter(|(_, pair)| openings[opening(pair[0], pair[1])]);
        let last = || text.len().checked_sub(1).filter(may_begin);
        places.find(|(at, _)| may_begin(at)).map(|(at, _)| at).or_else(last).unwrap_or(text.len())
    }

    #[inline(always)]
    fn place(&self, window: u64, mask: u64) -> (usize, u64) {
        let product = u128::from((window | self.fold) & mask) * 0x9E37_79B9_7F4A_7C15;
        let hash = product as u64 ^ (product >> 64) as u64;
        (hash as usize & (self.words.len() - 1), 1 << (hash >> 58) | 1 << (hash >> 52 & 63))
    }
}

/// Six bits of each of two bytes, which are the same in either case.
#[inline(always)]
fn opening(first: u8, second: u8) -> usize {
    let bits = |byte: u8| usize::from(byte & 0x1f | byte >> 1 & 0x20);
    bits(first) << 6 | bits(second)
}

/// The first bytes of a text, and zeros past its end.
#[inline(always)]
fn window(text: &[u8]) -> u64 {
    match text.first_chunk() {
        Some(bytes) => u64::from_le_bytes(*bytes),
        None => text.iter().rev().fold(0, |window, &byte| window << 8 | u64::from(byte)),
    }
}
