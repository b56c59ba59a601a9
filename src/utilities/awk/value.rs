//! What a variable holds. A short text lies in the value itself, and a long one is shared.

use super::long_text::LongText;
use super::number::{self, NumberFormat};
use std::borrow::Cow;
use std::cmp::Ordering;
use std::ops::Range;
use std::rc::Rc;

/// As much as leaves a value 24 bytes long.
pub const SHORT: usize = 21;

/// A text that `is_input` counts as a number if it looks like one.
#[derive(Clone, Default)]
#[repr(u8)]
pub enum Value {
    #[default]
    Unset,
    Number(f64),
    /// Its place among the machine's arrays.
    Array(usize),
    Short {
        is_input: bool,
        length: u8,
        bytes: [u8; SHORT],
    },
    Long {
        is_input: bool,
        text: Rc<LongText>,
    },
}

impl Value {
    pub fn string(text: &[u8]) -> Self {
        Self::from_text(text, false)
    }

    pub fn input(text: &[u8]) -> Self {
        Self::from_text(text, true)
    }

    fn from_text(text: &[u8], is_input: bool) -> Self {
        let mut value = Self::Unset;
        value.set_text(text, is_input);
        value
    }

    #[inline(always)]
    pub fn set_number(&mut self, number: f64) {
        match self {
            Self::Number(old) => *old = number,
            _ => *self = Self::Number(number),
        }
    }

    /// Copies part by part. A copy of the whole would load more at once than was just stored,
    /// which stalls the processor.
    #[inline(always)]
    pub fn assign(&mut self, other: &Self) {
        match *other {
            Self::Number(number) => self.set_number(number),
            Self::Short { is_input, length, bytes } => {
                *self = Self::Short { is_input, length, bytes }
            }
            _ => self.assign_rare(other),
        }
    }

    #[inline(never)]
    fn assign_rare(&mut self, other: &Self) {
        *self = other.clone();
    }

    /// Like [`Self::assign`], but it leaves a long text with one owner, who may append to it.
    #[inline(always)]
    pub fn take_from(&mut self, other: &mut Self) {
        match other {
            Self::Long { .. } => *self = other.take(),
            Self::Unset => *self = Self::Unset,
            _ => self.assign(other),
        }
    }

    #[inline(always)]
    pub fn set_byte(&mut self, byte: u8) {
        let mut bytes = [0; SHORT];
        bytes[0] = byte;
        *self = Self::Short { is_input: false, length: 1, bytes };
    }

    /// Appends one byte to a string, if that needs no new buffer.
    #[inline(always)]
    pub fn try_push(&mut self, byte: u8) -> bool {
        if let Self::Short { is_input: false, length, bytes } = self
            && let Some(room) = bytes.get_mut(*length as usize)
        {
            *room = byte;
            *length += 1;
        } else if let Self::Long { is_input: false, text } = self
            && let Some(text) = Rc::get_mut(text)
            && text.bytes.len() < text.bytes.capacity()
        {
            text.bytes.push(byte);
        } else {
            return false;
        }
        true
    }

    #[inline(always)]
    pub fn take(&mut self) -> Self {
        std::mem::take(self)
    }

    /// Uses its own buffer again, unless that is shared or far too large.
    pub fn set_text(&mut self, new: &[u8], is_input: bool) {
        if new.len() <= SHORT {
            *self = Self::Short { is_input, length: new.len() as u8, bytes: [0; SHORT] };
            if let Self::Short { bytes, .. } = self {
                bytes[..new.len()].copy_from_slice(new);
            }
        } else if let Self::Long { is_input: was_input, text } = self
            && let Some(text) = Rc::get_mut(text)
            && text.bytes.capacity() / 16 <= new.len()
        {
            *was_input = is_input;
            text.replace(new);
        } else {
            *self = Self::Long { is_input, text: Rc::new(LongText::new(new.into())) };
        }
    }

    /// Takes a part of a text. Where more follows the part, a copy of fixed size needs no call.
    #[inline(always)]
    pub fn set_part(&mut self, text: &[u8], part: Range<usize>, is_input: bool) {
        let length = part.end - part.start;
        match text[part.start..].first_chunk() {
            Some(&bytes) if length <= SHORT => {
                *self = Self::Short { is_input, length: length as u8, bytes };
            }
            _ => self.set_text(&text[part], is_input),
        }
    }

    /// Makes it a string that ends with `more`.
    pub fn append(&mut self, more: &[u8], format: &NumberFormat) {
        if let Self::Short { is_input, length, bytes } = self
            && let Some(room) = bytes[*length as usize..].get_mut(..more.len())
        {
            room.copy_from_slice(more);
            *length += more.len() as u8;
            *is_input = false;
        } else if let Self::Long { is_input, text } = self
            && let Some(text) = Rc::get_mut(text)
        {
            text.bytes.extend_from_slice(more);
            *is_input = false;
        } else {
            let old = self.text(format);
            let mut bytes = Vec::with_capacity((old.len() + more.len()).max(4 * SHORT));
            bytes.extend_from_slice(&old);
            bytes.extend_from_slice(more);
            *self = match bytes.len() {
                ..=SHORT => Self::string(&bytes),
                _ => Self::Long { is_input: false, text: Rc::new(LongText::new(bytes)) },
            };
        }
    }

    /// The text of anything but a number.
    #[inline(always)]
    pub fn bytes(&self) -> &[u8] {
        match self {
            Self::Short { length, bytes, .. } => &bytes[..*length as usize],
            Self::Long { text, .. } => &text.bytes,
            _ => b"",
        }
    }

    #[inline(always)]
    pub fn text(&self, format: &NumberFormat) -> Cow<'_, [u8]> {
        match self {
            Self::Number(number) => format.text(*number).into(),
            _ => self.bytes().into(),
        }
    }

    #[inline]
    pub fn write(&self, format: &NumberFormat, out: &mut Vec<u8>) {
        match self {
            Self::Number(number) => format.write(*number, out),
            Self::Short { length, bytes, .. } => {
                let end = out.len() + *length as usize;
                out.extend_from_slice(bytes);
                out.truncate(end);
            }
            _ => out.extend_from_slice(self.bytes()),
        }
    }

    #[inline]
    pub fn is_ascii(&self) -> bool {
        match self {
            // The bytes that are not in use seldom spoil the quick answer.
            Self::Short { bytes, .. } => {
                bytes.iter().fold(0, |all, byte| all | byte).is_ascii() || self.bytes().is_ascii()
            }
            Self::Long { text, .. } => text.is_ascii(),
            _ => true,
        }
    }

    #[inline(always)]
    pub fn number(&self) -> f64 {
        match self {
            Self::Number(number) => *number,
            _ => self.text_as_number(),
        }
    }

    #[inline(never)]
    fn text_as_number(&self) -> f64 {
        number::leading(self.bytes()).0
    }

    /// The number that it counts as in a comparison, if it does.
    #[inline]
    pub fn numeric(&self) -> Option<f64> {
        match self {
            Self::Unset => Some(0.0),
            Self::Number(number) => Some(*number),
            Self::Short { is_input: true, .. } | Self::Long { is_input: true, .. } => {
                number::whole(self.bytes())
            }
            _ => None,
        }
    }

    fn is_string(&self) -> bool {
        matches!(self, Self::Short { is_input: false, .. } | Self::Long { is_input: false, .. })
    }

    #[inline(always)]
    pub fn is_true(&self) -> bool {
        match self {
            Self::Number(number) => *number != 0.0,
            _ => self.text_is_true(),
        }
    }

    #[inline(never)]
    fn text_is_true(&self) -> bool {
        self.numeric().map_or(!self.bytes().is_empty(), |number| number != 0.0)
    }

    #[inline(never)]
    pub fn compare(&self, other: &Self, format: &NumberFormat) -> Option<Ordering> {
        if !other.is_string()
            && let Some(left) = self.numeric()
            && let Some(right) = other.numeric()
        {
            return left.partial_cmp(&right);
        }
        if matches!(self, Self::Number(_)) || matches!(other, Self::Number(_)) {
            return Some(self.text(format).cmp(&other.text(format)));
        }
        let left = self.bytes();
        let right = other.bytes();
        Some(left.first().cmp(&right.first()).then_with(|| left.cmp(right)))
    }
}
