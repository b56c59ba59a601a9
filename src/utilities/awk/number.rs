//! Numbers to and from text. The common sizes take exact integer arithmetic.

use super::format;
use super::value::Value;

const POWERS_OF_TEN: [u64; 20] = {
    let mut powers = [1; 20];
    let mut index = 1;
    while index < powers.len() {
        powers[index] = powers[index - 1] * 10;
        index += 1;
    }
    powers
};

/// The number that a text begins with, and where that ends. Both are 0 if there is none.
pub fn leading(text: &[u8]) -> (f64, usize) {
    /// A double holds so many digits exactly, so that one division rounds correctly.
    const EXACT_DIGITS: usize = 15;
    let start = text.iter().take_while(|&&byte| is_space(byte)).count();
    let sign = text.get(start).copied();
    let mut at = start + usize::from(matches!(sign, Some(b'-' | b'+')));
    let mut mantissa = 0u64;
    let mut take_digits = |at: &mut usize| {
        let first = *at;
        while let Some(digit @ b'0'..=b'9') = text.get(*at) {
            mantissa = mantissa.wrapping_mul(10).wrapping_add(u64::from(digit - b'0'));
            *at += 1;
        }
        *at - first
    };
    let integer_digits = take_digits(&mut at);
    let mut fraction_digits = 0;
    if text.get(at) == Some(&b'.') {
        at += 1;
        fraction_digits = take_digits(&mut at);
    }
    let digits = integer_digits + fraction_digits;
    if digits == 0 {
        return (0.0, 0);
    }
    let exponent = exponent_length(&text[at..]);
    if digits > EXACT_DIGITS || exponent > 0 {
        let end = at + exponent;
        return (crate::utilities::options::number(&text[start..end]).unwrap_or(0.0), end);
    }
    let mut size = mantissa as i64 as f64;
    if fraction_digits > 0 {
        size /= POWERS_OF_TEN[fraction_digits] as i64 as f64;
    }
    (if sign == Some(b'-') { -size } else { size }, at)
}

fn exponent_length(text: &[u8]) -> usize {
    let digits = match text {
        [b'e' | b'E', b'+' | b'-', rest @ ..] | [b'e' | b'E', rest @ ..] => rest,
        _ => return 0,
    };
    match digits.iter().take_while(|byte| byte.is_ascii_digit()).count() {
        0 => 0,
        count => text.len() - digits.len() + count,
    }
}

/// The number that a text consists of, apart from white space.
pub fn whole(text: &[u8]) -> Option<f64> {
    let (number, end) = leading(text);
    (end > 0 && text[end..].iter().all(|&byte| is_space(byte))).then_some(number)
}

fn is_space(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t'..=b'\r')
}

#[inline(always)]
pub fn as_integer(number: f64) -> Option<i64> {
    let integer = number as i64;
    (integer as f64 == number && integer != i64::MAX).then_some(integer)
}

/// `%`. Integers are spared the library's bit-by-bit division.
#[inline]
pub fn remainder(left: f64, right: f64) -> f64 {
    match (as_integer(left), as_integer(right)) {
        (Some(left @ 0..), Some(right @ 1..)) => (left as u64 % right as u64) as i64 as f64,
        _ => left % right,
    }
}

#[inline]
pub fn power(base: f64, exponent: f64) -> f64 {
    if exponent == 2.0 { base * base } else { base.powf(exponent) }
}

/// `int()`. Without SSE4, `trunc` is a call.
#[inline]
pub fn truncate(number: f64) -> f64 {
    if number.abs() < 1e18 { number as i64 as f64 } else { number }
}

/// Decimal digits, written from the end.
pub struct Digits {
    bytes: [u8; 24],
    start: usize,
}

impl Digits {
    /// `scaled`, with a point before its last `decimals` digits.
    #[inline]
    fn new(mut scaled: u64, decimals: usize) -> Self {
        let mut digits = Self { bytes: [0; 24], start: 24 };
        for _ in 0..decimals {
            digits.prepend(b'0' + (scaled % 10) as u8);
            scaled /= 10;
        }
        if decimals > 0 {
            digits.prepend(b'.');
        }
        loop {
            digits.prepend(b'0' + (scaled % 10) as u8);
            scaled /= 10;
            if scaled == 0 {
                return digits;
            }
        }
    }

    pub fn integer(number: i64) -> Self {
        Self::new(number.unsigned_abs(), 0).with_sign(number < 0)
    }

    /// What `%.Nf` makes of a number's size, if that has few enough digits.
    pub fn fixed(number: f64, decimals: usize) -> Option<Self> {
        Some(Self::new(scale(number, decimals)?, decimals))
    }

    /// What `%.6g` gives, if that has no exponent.
    fn general(number: f64) -> Option<Self> {
        const BOUNDS: [f64; 10] = [1e5, 1e4, 1e3, 1e2, 1e1, 1.0, 1e-1, 1e-2, 1e-3, 1e-4];
        let mut decimals = BOUNDS.iter().position(|&bound| number.abs() >= bound)?;
        let mut scaled = scale(number, decimals).filter(|&scaled| scaled < 1_000_000)?;
        while decimals > 0 && scaled % 10 == 0 {
            scaled /= 10;
            decimals -= 1;
        }
        Some(Self::new(scaled, decimals).with_sign(number < 0.0))
    }

    fn with_sign(mut self, is_negative: bool) -> Self {
        if is_negative {
            self.prepend(b'-');
        }
        self
    }

    #[inline]
    fn prepend(&mut self, byte: u8) {
        self.start -= 1;
        self.bytes[self.start] = byte;
    }

    pub fn bytes(&self) -> &[u8] {
        &self.bytes[self.start..]
    }
}

/// A number's size times a power of ten, rounded exactly, with a tie to the even side.
fn scale(number: f64, decimals: usize) -> Option<u64> {
    let bits = number.abs().to_bits();
    let shift = 1075u64.checked_sub(bits >> 52).filter(|shift| (1..128).contains(shift))?;
    let mantissa = bits & ((1 << 52) - 1) | 1 << 52;
    let product = u128::from(mantissa) * u128::from(*POWERS_OF_TEN.get(decimals)?);
    let is_odd = product >> shift & 1;
    ((product + (1 << (shift - 1)) - 1 + is_odd) >> shift).try_into().ok()
}

/// `CONVFMT` or `OFMT`, which an integer does not heed.
#[derive(Clone, Default)]
pub struct NumberFormat {
    /// None stands for `%.6g`.
    custom: Option<Box<[u8]>>,
}

impl NumberFormat {
    pub fn new(text: &[u8]) -> format::Result<Self> {
        format::write(
            text,
            &mut [&Value::Number(0.5)].into_iter(),
            &Self::default(),
            false,
            &mut vec![],
        )?;
        Ok(Self { custom: (text != b"%.6g").then(|| text.into()) })
    }

    #[inline(never)]
    pub fn text(&self, number: f64) -> Vec<u8> {
        let mut text = Vec::new();
        self.write(number, &mut text);
        text
    }

    #[inline(never)]
    pub fn write(&self, number: f64, out: &mut Vec<u8>) {
        if let Some(integer) = as_integer(number) {
            return out.extend_from_slice(Digits::integer(integer).bytes());
        }
        let format = match &self.custom {
            _ if number.abs() >= 1e18 => &b"%.0f"[..],
            Some(custom) => custom,
            None => match Digits::general(number) {
                Some(digits) => return out.extend_from_slice(digits.bytes()),
                None => b"%.6g",
            },
        };
        // `new` has tried the format. Only a `*` could fail now, and then nothing is written.
        let value = Value::Number(number);
        let _ = format::write(format, &mut [&value].into_iter(), &Self::default(), false, out);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::shell::Directive;

    #[test]
    fn the_short_cuts_agree_with_the_library() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..20_000 {
            let divisor = [1.0, 8.0, 1e3, 1024.0, 1e7, 3e9, 1e12][rng.usize(..7)];
            let number = (rng.i64(..) >> rng.u32(20..60)) as f64 / divisor;
            let decimals = rng.usize(..12);
            let text = format!("{number:.decimals$}");
            assert_eq!(whole(text.as_bytes()), text.parse().ok());
            if let Some(digits) = Digits::fixed(number, decimals) {
                assert_eq!(digits.bytes(), text.trim_start_matches('-').as_bytes());
            }
            if let Some(digits) = Digits::general(number) {
                let mut expected = Vec::new();
                Directive::parse(&mut &b".6g"[..], || 0).float(number, &mut expected);
                assert_eq!(digits.bytes(), expected);
            }
        }
    }
}
