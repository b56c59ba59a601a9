//! What a variable holds. The result of arithmetic stays a number until someone needs its digits.

use super::Target;
use super::array::Array;
use super::computed::Computed;
use crate::shell::syntax::Slot;
use std::borrow::Cow;
use std::sync::Arc;

/// The most bytes in a value, or in the words of one command.
pub const MAX_LENGTH: usize = 256 << 20;

#[derive(Clone, Default)]
#[repr(u8)]
pub enum Value {
    #[default]
    Unset,
    Number(i64),
    Text(Vec<u8>),
    Array(Arc<Array>),
    /// `declare -n`
    Reference(Slot),
    /// What a reference to `a[1]` leads to: an entry of that name, which stands for the element.
    Element(Box<Target>),
    Computed(Computed),
}

impl Value {
    /// The same text, kept as a number if it is one, which needs no allocation.
    #[inline]
    pub fn compact(text: &[u8]) -> Self {
        plain_integer(text).map_or_else(|| text.into(), Self::Number)
    }

    /// An array stands for its first element.
    #[inline]
    pub fn text(&self) -> Option<Cow<'_, [u8]>> {
        match self {
            Self::Text(text) => Some(text.into()),
            Self::Number(number) => Some(digits(*number).into()),
            Self::Array(array) => array.first()?.text(),
            Self::Unset | Self::Reference(_) | Self::Element(_) | Self::Computed(_) => None,
        }
    }

    pub fn is_set(&self) -> bool {
        !matches!(self, Self::Unset)
    }

    /// Reuses the room that an earlier text had.
    #[inline]
    pub fn set_text(&mut self, text: &[u8]) {
        match self {
            Self::Text(old) => {
                old.clear();
                old.extend_from_slice(text);
            }
            _ => *self = text.into(),
        }
    }

    pub fn append(&mut self, text: &[u8]) {
        match self {
            Self::Text(old) => old.extend_from_slice(text),
            _ => *self = Self::Text([&self.text().unwrap_or_default(), text].concat()),
        }
    }
}

impl From<&[u8]> for Value {
    #[inline]
    fn from(text: &[u8]) -> Self {
        Self::Text(text.to_vec())
    }
}

pub fn digits(number: i64) -> Vec<u8> {
    let mut text = Vec::with_capacity(24);
    push_digits(&mut text, number);
    text
}

#[inline]
pub fn push_digits(text: &mut Vec<u8>, number: i64) {
    const ROOM: usize = 24;
    let mut rest = number.unsigned_abs();
    let length = rest.checked_ilog10().unwrap_or(0) as usize + 1 + usize::from(number < 0);
    let start = text.len();
    // A fixed length is filled without a call.
    text.extend_from_slice(&[b'-'; ROOM]);
    text.truncate(start + length);
    for digit in text[start + usize::from(number < 0)..].iter_mut().rev() {
        *digit = b'0' + (rest % 10) as u8;
        rest /= 10;
    }
}

/// The number whose digits are exactly this text: no blanks, plus sign or leading zero.
#[inline]
pub fn plain_integer(text: &[u8]) -> Option<i64> {
    const SAFE_DIGITS: usize = 18;
    let (negative, digits) = match text {
        [b'0'] => return Some(0),
        [b'1'..=b'9', ..] => (false, text),
        [b'-', b'1'..=b'9', ..] => (true, &text[1..]),
        _ => return None,
    };
    if digits.len() > SAFE_DIGITS {
        return None;
    }
    let add =
        |sum: i64, digit: &u8| digit.is_ascii_digit().then(|| sum * 10 + i64::from(digit - b'0'));
    digits.iter().try_fold(0, add).map(|sum| if negative { -sum } else { sum })
}

/// A decimal number as built-ins take it, with an optional sign and blanks around it.
#[inline]
pub fn integer(text: &[u8]) -> Option<i64> {
    plain_integer(text).or_else(|| str::from_utf8(text.trim_ascii()).ok()?.parse().ok())
}
