//! The types in which `od` shows bytes.

use crate::shell::utility::Stop;
use crate::utilities::Result;
use crate::utilities::options::{invalid, take_number};
use crate::utilities::text::CONTROL_LETTERS;

const CONTROL_NAMES: &[u8; 99] =
    b"nulsohstxetxeotenqackbel bs ht nl vt ff cr so sidledc1dc2dc3dc4naksynetbcan emsubesc fs gs rs us sp";

#[derive(Clone, Copy)]
pub struct Field {
    /// One of `acdoux`.
    letter: u8,
    pub size: usize,
    /// `z`: the printable bytes follow the line.
    pub shows_text: bool,
}

impl Field {
    /// Adds the types in a value of `-t`.
    pub fn parse(typed: &[u8], fields: &mut Vec<Self>) -> Result {
        let mut rest = typed;
        while let Some(&letter) = rest.split_off_first() {
            let size = match letter {
                b'a' | b'c' => 1,
                b'd' | b'o' | b'u' | b'x' => take_size(&mut rest),
                b'f' => return Err(Stop::Unsupported("type f".into())),
                _ => 0,
            };
            if !matches!(size, 1 | 2 | 4 | 8) {
                return Err(invalid("type", typed));
            }
            let shows_text = rest.starts_with(b"z") && rest.split_off_first().is_some();
            fields.push(Self { letter, size: size as usize, shows_text });
        }
        Ok(())
    }

    /// The most characters that a value takes.
    pub fn width(self) -> usize {
        let by_size = self.size.ilog2() as usize;
        match self.letter {
            b'd' => [4, 6, 11, 20][by_size],
            b'o' => [3, 6, 11, 22][by_size],
            b'u' => [3, 5, 10, 20][by_size],
            b'x' => 2 * self.size,
            _ => 3,
        }
    }

    /// Writes a value into a cell of `width` blanks.
    #[inline]
    pub fn write(self, value: u64, cell: &mut [u8]) {
        match (self.letter, value as u8) {
            (b'x', _) => write_bits(value, 4, cell),
            (b'o', _) => write_bits(value, 3, cell),
            (b'u', _) => write_decimal(value, false, cell),
            (b'd', _) => {
                let unused = 64 - 8 * self.size;
                let signed = (value << unused) as i64 >> unused;
                write_decimal(signed.unsigned_abs(), signed < 0, cell);
            }
            (b'a', byte) => match byte & 0x7f {
                0x7f => cell.copy_from_slice(b"del"),
                low @ ..=b' ' => cell.copy_from_slice(&CONTROL_NAMES[3 * usize::from(low)..][..3]),
                plain => cell[2] = plain,
            },
            (_, 0) => cell.copy_from_slice(b" \\0"),
            (_, byte @ 7..=13) => {
                cell.copy_from_slice(&[b' ', b'\\', CONTROL_LETTERS[usize::from(byte) - 7]]);
            }
            (_, plain @ b' '..=b'~') => cell[2] = plain,
            _ => write_bits(value, 3, cell),
        }
    }
}

fn take_size(rest: &mut &[u8]) -> u64 {
    match b"CSIL".iter().position(|letter| rest.first() == Some(letter)) {
        Some(power) => {
            rest.split_off_first();
            1 << power
        }
        None => take_number(rest).unwrap_or(4),
    }
}

/// Fills the cell with digits of so many bits each.
#[inline]
pub fn write_bits(mut value: u64, bits: u32, cell: &mut [u8]) {
    for digit in cell.iter_mut().rev() {
        *digit = b"0123456789abcdef"[(value & ((1 << bits) - 1)) as usize & 15];
        value >>= bits;
    }
}

#[inline]
fn write_decimal(mut value: u64, is_negative: bool, cell: &mut [u8]) {
    let mut places = cell.iter_mut().rev();
    for digit in places.by_ref() {
        *digit = b'0' + (value % 10) as u8;
        value /= 10;
        if value == 0 {
            break;
        }
    }
    if let Some(sign) = places.next().filter(|_| is_negative) {
        *sign = b'-';
    }
}
