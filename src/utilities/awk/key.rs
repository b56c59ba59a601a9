//! The subscripts of arrays, and their hashes.

use super::number::{NumberFormat, as_integer};
use super::value::{SHORT, Value};

/// A subscript. A text that spells an index is always that index.
#[derive(Clone, Copy)]
pub enum Key<'k> {
    Index(usize),
    /// The bytes, zeros and the length. Hashing and comparing these takes no branch on the length.
    Short([u64; 3]),
    Long(&'k [u8]),
}

impl<'k> Key<'k> {
    const INDEX_DIGITS: usize = 9;
    const INDEXES: i64 = 1_000_000_000;

    /// Does `work` with the key that a value stands for.
    #[inline(always)]
    pub fn with<T>(value: &Value, format: &NumberFormat, work: impl FnOnce(Key<'_>) -> T) -> T {
        let text;
        work(match *value {
            Value::Number(number) if let Some(index @ 0..Self::INDEXES) = as_integer(number) => {
                Key::Index(index as usize)
            }
            _ => {
                text = value.text(format);
                Key::text(&text)
            }
        })
    }

    /// The key, if it is a short one. That needs no copy of the text.
    #[inline(always)]
    pub fn if_short(value: &Value) -> Option<Self> {
        match value {
            Value::Short { length, bytes, .. } if Self::index(value.bytes()).is_none() => {
                Some(Self::short(bytes, *length))
            }
            _ => None,
        }
    }

    pub fn text(text: &'k [u8]) -> Self {
        Self::index(text).unwrap_or_else(|| {
            let mut bytes = [0; SHORT];
            let Some(room) = bytes.get_mut(..text.len()) else { return Self::Long(text) };
            room.copy_from_slice(text);
            Self::short(&bytes, text.len() as u8)
        })
    }

    #[inline]
    fn index(text: &[u8]) -> Option<Self> {
        if !matches!(text, [b'0'] | [b'1'..=b'9', ..]) || text.len() > Self::INDEX_DIGITS {
            return None;
        }
        let add = |sum: usize, digit: &u8| {
            digit.is_ascii_digit().then(|| sum * 10 + usize::from(digit - b'0'))
        };
        text.iter().try_fold(0, add).map(Self::Index)
    }

    #[inline(always)]
    fn short(bytes: &[u8; SHORT], length: u8) -> Self {
        /// So many bytes before its middle, a mask for that length begins.
        static MASKS: [[u8; 32]; 2] = [[0xff; 32], [0; 32]];
        let mask = &MASKS.as_flattened()[32 - usize::from(length % 32)..];
        let word = |bytes: &[u8], at: usize| {
            bytes[at..].first_chunk().map_or(0, |&word| u64::from_le_bytes(word))
        };
        let masked = |at| word(bytes, at) & word(mask, at);
        let last = if length > 16 { masked(SHORT - 8) >> 24 } else { 0 };
        Self::Short([masked(0), masked(8), last | u64::from(length) << 56])
    }

    pub fn to_value(self) -> Value {
        match self {
            Self::Index(index) => spelled(index),
            Self::Short(words) => {
                let bytes = words.map(u64::to_le_bytes);
                let bytes = bytes.as_flattened();
                let mut value = Value::Unset;
                value.set_part(bytes, 0..usize::from(bytes[23]), false);
                value
            }
            Self::Long(text) => Value::string(text),
        }
    }

    #[inline(always)]
    pub fn hash(&self) -> u32 {
        let hash = match *self {
            Self::Index(index) => mix(index as u64, 0),
            Self::Short([first, second, third]) => mix(mix(first, second), third),
            Self::Long(text) => hash_long(text),
        };
        (hash >> 16) as u32
    }
}

/// The digits are gathered in a register, as a copy of bytes that were stored one by one stalls.
fn spelled(mut index: usize) -> Value {
    let mut digits = 0u128;
    let mut length = 0;
    while length == 0 || index > 0 {
        digits = digits << 8 | u128::from(b'0' + (index % 10) as u8);
        index /= 10;
        length += 1;
    }
    let mut bytes = [0; SHORT];
    bytes[..16].copy_from_slice(&digits.to_le_bytes());
    Value::Short { is_input: false, length, bytes }
}

#[inline(always)]
fn mix(one: u64, other: u64) -> u64 {
    let product =
        u128::from(one ^ 0x243f_6a88_85a3_08d3) * u128::from(other ^ 0x9e37_79b9_7f4a_7c15);
    product as u64 ^ (product >> 64) as u64
}

#[inline(never)]
fn hash_long(text: &[u8]) -> u64 {
    let blocks = text.as_chunks().0.iter().chain(text.last_chunk());
    let hash = blocks.fold(text.len() as u64, |hash, &block| {
        let block = u128::from_le_bytes(block);
        mix(block as u64, (block >> 64) as u64 ^ hash)
    });
    mix(hash, 0)
}
