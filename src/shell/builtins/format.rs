//! One `%` directive of `printf`, laid out as C does.

use crate::shell::state::value::push_digits;

#[derive(Default)]
pub struct Directive {
    left: bool,
    zeros: bool,
    alternative: bool,
    /// What stands before a number that is not negative.
    plus: &'static str,
    pub width: usize,
    pub precision: Option<usize>,
    /// Zero if the format ended first.
    pub conversion: u8,
}

impl Directive {
    /// Takes what follows a `%`. Each `*` asks `argument` for its number.
    pub fn parse(format: &mut &[u8], mut argument: impl FnMut() -> i64) -> Self {
        let mut directive = Self::default();
        while let Some(flag) = format.first() {
            match flag {
                b'-' => directive.left = true,
                b'0' => directive.zeros = true,
                b'#' => directive.alternative = true,
                b'+' => directive.plus = "+",
                b' ' if directive.plus.is_empty() => directive.plus = " ",
                b' ' | b'\'' => {}
                _ => break,
            }
            format.split_off_first();
        }
        let width = size(format, &mut argument);
        directive.left |= width < 0;
        directive.width = width.unsigned_abs() as usize;
        if let Some(rest) = format.strip_prefix(b".") {
            *format = rest;
            directive.precision = size(format, &mut argument).try_into().ok();
        }
        while let [b'h' | b'l' | b'L' | b'j' | b't' | b'z', rest @ ..] = format {
            *format = rest;
        }
        directive.conversion = format.split_off_first().copied().unwrap_or(0);
        directive
    }

    #[inline]
    pub fn is_bare(&self) -> bool {
        self.width == 0 && self.precision.is_none() && self.plus.is_empty()
    }

    #[inline]
    pub fn text(&self, text: &[u8], out: &mut Vec<u8>) {
        self.pad("", 0, &text[..text.len().min(self.precision.unwrap_or(usize::MAX))], false, out);
    }

    #[inline]
    pub fn signed(&self, number: i64, out: &mut Vec<u8>) {
        if self.is_bare() {
            return push_digits(out, number);
        }
        self.integer(
            if number < 0 { "-" } else { self.plus },
            &number.unsigned_abs().to_string(),
            out,
        );
    }

    /// A number whose digits are ready.
    #[inline]
    pub fn digits(&self, is_negative: bool, digits: &[u8], out: &mut Vec<u8>) {
        self.pad(if is_negative { "-" } else { self.plus }, 0, digits, self.zeros, out);
    }

    pub fn unsigned(&self, number: u64, out: &mut Vec<u8>) {
        let marked = self.alternative && number != 0;
        match self.conversion {
            b'o' => self.integer("", &format!("{}{number:o}", if marked { "0" } else { "" }), out),
            b'x' => self.integer(if marked { "0x" } else { "" }, &format!("{number:x}"), out),
            b'X' => self.integer(if marked { "0X" } else { "" }, &format!("{number:X}"), out),
            _ => self.integer("", &number.to_string(), out),
        }
    }

    fn integer(&self, prefix: &str, digits: &str, out: &mut Vec<u8>) {
        let digits = if digits == "0" && self.precision == Some(0) { "" } else { digits };
        let zeros = self.precision.unwrap_or(0).saturating_sub(digits.len());
        self.pad(prefix, zeros, digits.as_bytes(), self.zeros && self.precision.is_none(), out);
    }

    /// `%e`, `%f` or `%g`, or one of their capitals.
    pub fn float(&self, number: f64, out: &mut Vec<u8>) {
        /// A double has no digits beyond this.
        const MOST_DIGITS: usize = 1100;
        let size = number.abs();
        let precision = self.precision.unwrap_or(6).min(MOST_DIGITS);
        let is_whole = size < 1e15 && size as u64 as f64 == size;
        let (mut digits, exponent) = match self.conversion.to_ascii_lowercase() {
            _ if !size.is_finite() => (size.to_string().to_lowercase(), None),
            // The general way is slowest for whole numbers.
            b'g' if is_whole && !self.alternative && size < 10f64.powi(precision as i32) => {
                ((size as u64).to_string(), None)
            }
            b'f' if is_whole && precision == 0 => ((size as u64).to_string(), None),
            b'f' if is_whole => (format!("{}.{:0precision$}", size as u64, 0), None),
            b'f' => (format!("{size:.precision$}"), None),
            b'e' => scientific(size, precision),
            _ => self.shortest(size, precision.max(1)),
        };
        if self.alternative && size.is_finite() && !digits.contains('.') {
            digits.push('.');
        }
        digits.extend(exponent.map(|exponent| format!("e{exponent:+03}")));
        if self.conversion.is_ascii_uppercase() {
            digits.make_ascii_uppercase();
        }
        let sign = if number.is_sign_negative() { "-" } else { self.plus };
        self.pad(sign, 0, digits.as_bytes(), self.zeros && size.is_finite(), out);
    }

    /// `%g`
    fn shortest(&self, size: f64, significant: usize) -> (String, Option<i32>) {
        let (mut digits, mut exponent) = scientific(size, significant - 1);
        if let Some(power) = exponent.take_if(|power| (-4..significant as i32).contains(power)) {
            digits = format!("{size:.*}", (significant as i32 - 1 - power) as usize);
        }
        if !self.alternative && digits.contains('.') {
            digits.truncate(digits.trim_end_matches('0').trim_end_matches('.').len());
        }
        (digits, exponent)
    }

    #[inline]
    fn pad(
        &self,
        prefix: &str,
        zeros: usize,
        body: &[u8],
        fills_with_zeros: bool,
        out: &mut Vec<u8>,
    ) {
        let room = self.width.saturating_sub(prefix.len() + zeros + body.len());
        let (before, zeros, after) = match (self.left, fills_with_zeros) {
            (true, _) => (0, zeros, room),
            (false, true) => (0, zeros + room, 0),
            (false, false) => (room, zeros, 0),
        };
        out.resize(out.len() + before, b' ');
        out.extend(prefix.bytes());
        out.resize(out.len() + zeros, b'0');
        out.extend_from_slice(body);
        out.resize(out.len() + after, b' ');
    }
}

fn size(format: &mut &[u8], argument: &mut impl FnMut() -> i64) -> i64 {
    if let Some(rest) = format.strip_prefix(b"*") {
        *format = rest;
        return argument().max(-i64::MAX);
    }
    let mut size = 0i64;
    while let [digit @ b'0'..=b'9', rest @ ..] = format {
        size = size.saturating_mul(10).saturating_add((digit - b'0').into());
        *format = rest;
    }
    size
}

fn scientific(size: f64, precision: usize) -> (String, Option<i32>) {
    let text = format!("{size:.precision$e}");
    let (digits, exponent) = text.split_once('e').unwrap_or_default();
    (digits.into(), exponent.parse().ok())
}
