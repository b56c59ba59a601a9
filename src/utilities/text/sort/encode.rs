//! Turns a key into bytes that sort as it should.
//!
//! No encoding is the start of another. So keys can follow each other, and inverting the bits of
//! one reverses its order.

use crate::utilities::options::number;
use crate::utilities::text::{is_blank, take_while};

#[derive(Clone, Copy, Default, PartialEq)]
pub struct Rules {
    /// One of `g`, `h`, `M`, `n` and `V`.
    pub kind: Option<u8>,
    /// `d` or `i`.
    pub ignored: Option<u8>,
    pub folds_case: bool,
    pub is_reversed: bool,
    /// At the start and at the stop.
    pub skips_blanks: [bool; 2],
}

#[inline]
pub fn key(text: &[u8], rules: Rules, out: &mut Vec<u8>) {
    let start = out.len();
    let changed = (rules.folds_case || rules.ignored.is_some()).then(|| {
        let mut kept = text.to_vec();
        match rules.ignored {
            Some(b'd') => kept.retain(|&byte| byte.is_ascii_alphanumeric() || is_blank(byte)),
            Some(_) => kept.retain(|byte| matches!(byte, b' '..=b'~')),
            None => {}
        }
        if rules.folds_case {
            kept.make_ascii_uppercase();
        }
        kept
    });
    let text = changed.as_deref().unwrap_or(text);
    match rules.kind {
        None => plain(text, out),
        Some(b'n') => Decimal::parse(text).encode(out),
        Some(b'h') => human(text, out),
        Some(b'g') => general(text, out),
        Some(b'M') => month(text, out),
        Some(_) => version(text, out),
    }
    if rules.is_reversed {
        invert(&mut out[start..]);
    }
}

fn invert(bytes: &mut [u8]) {
    bytes.iter_mut().for_each(|byte| *byte = !*byte);
}

/// A zero ends it, so the bytes 0 and 1 become 1 1 and 1 2.
#[inline]
fn plain(text: &[u8], out: &mut Vec<u8>) {
    if text.iter().fold(u8::MAX, |least, &byte| least.min(byte)) > 1 {
        out.extend_from_slice(text);
    } else {
        text.iter()
            .for_each(|&byte| if byte > 1 { out.push(byte) } else { out.extend([1, byte + 1]) });
    }
    out.push(0);
}

/// Takes digits, and gives those after any leading zeros.
#[inline]
fn take_integer<'t>(rest: &mut &'t [u8]) -> &'t [u8] {
    take_while(rest, |byte| byte == b'0');
    take_while(rest, |byte| byte.is_ascii_digit())
}

/// A count of digits, which is more than zero for any count.
#[inline]
fn length(count: usize, out: &mut Vec<u8>) {
    out.push(0x81 + count.min(0x7e) as u8);
    if count >= 0x7e {
        out.extend((count as u64).to_be_bytes());
    }
}

/// A number of any length, as `-n` reads it.
struct Decimal<'t> {
    is_negative: bool,
    whole: &'t [u8],
    fraction: &'t [u8],
    rest: &'t [u8],
}

impl<'t> Decimal<'t> {
    #[inline]
    fn parse(mut text: &'t [u8]) -> Self {
        take_while(&mut text, is_blank);
        let is_negative = text.starts_with(b"-");
        text = &text[usize::from(is_negative)..];
        let whole = take_integer(&mut text);
        let mut fraction: &[u8] = b"";
        if let Some(after) = text.strip_prefix(b".") {
            text = after;
            fraction = take_while(&mut text, |byte| byte.is_ascii_digit());
        }
        let fraction = &fraction
            [..fraction.iter().rposition(|&digit| digit != b'0').map_or(0, |last| last + 1)];
        Self { is_negative, whole, fraction, rest: text }
    }

    fn is_zero(&self) -> bool {
        self.whole.is_empty() && self.fraction.is_empty()
    }

    /// The length of the whole part, then half a byte for each digit and for the end.
    #[inline]
    fn encode(&self, out: &mut Vec<u8>) {
        let start = out.len();
        length(self.whole.len(), out);
        let mut digits = self.whole.iter().chain(self.fraction).map(|digit| digit - b'0' + 1);
        loop {
            let high = digits.next().unwrap_or(0);
            let low = digits.next().unwrap_or(0);
            out.push(high << 4 | low);
            if low == 0 {
                break;
            }
        }
        if self.is_negative && !self.is_zero() {
            invert(&mut out[start..]);
        }
    }
}

fn human(text: &[u8], out: &mut Vec<u8>) {
    let number = Decimal::parse(text);
    let unit = number
        .rest
        .first()
        .filter(|_| !number.is_zero())
        .map(|&unit| if unit == b'k' { b'K' } else { unit });
    let power = b"KMGTPEZY"
        .iter()
        .position(|&known| Some(known) == unit)
        .map_or(0, |index| index as u8 + 1);
    out.push(if number.is_negative { 0x80 - power } else { 0x80 + power });
    number.encode(out);
}

fn month(mut text: &[u8], out: &mut Vec<u8>) {
    take_while(&mut text, is_blank);
    let is_named =
        |name: &[u8]| text.get(..3).is_some_and(|start| start.eq_ignore_ascii_case(name));
    out.push(
        b"JANFEBMARAPRMAYJUNJULAUGSEPOCTNOVDEC"
            .chunks(3)
            .position(is_named)
            .map_or(0, |index| index as u8 + 1),
    );
}

/// What is no number comes first, then NaN, then numbers.
fn general(mut text: &[u8], out: &mut Vec<u8>) {
    take_while(&mut text, |byte| matches!(byte, b' ' | b'\t'..=b'\r'));
    let is_negative = text.starts_with(b"-");
    match magnitude(&text[usize::from(is_negative || text.starts_with(b"+"))..]) {
        None => out.push(0),
        Some(size) if size.is_nan() => out.push(1),
        Some(size) => {
            out.push(2);
            let bits = size.to_bits() as i64;
            out.extend(((if is_negative { -bits } else { bits }) ^ i64::MIN).to_be_bytes());
        }
    }
}

/// The unsigned number at the start of a text, as `strtod` reads it.
fn magnitude(text: &[u8]) -> Option<f64> {
    let (radix, mark, body) = match text {
        [b'0', b'x' | b'X', body @ ..] => (16, b'p', body),
        [b'0'..=b'9' | b'.', ..] => (10, b'e', text),
        _ => return number(text.get(..3).filter(|word| word[0].is_ascii_alphabetic())?),
    };
    let (mut rest, mut fraction): (_, &[u8]) = (body, b"");
    let is_digit = |byte| char::from(byte).is_digit(radix);
    let whole = take_while(&mut rest, is_digit);
    if let Some(after) = rest.strip_prefix(b".") {
        rest = after;
        fraction = take_while(&mut rest, is_digit);
    }
    let mut exponent: &[u8] = b"";
    if let [letter, after @ ..] = rest
        && letter.to_ascii_lowercase() == mark
    {
        let sign = usize::from(matches!(after.first(), Some(b'+' | b'-')));
        if let [_, ..] = take_while(&mut &after[sign..], |byte| byte.is_ascii_digit()) {
            exponent = &after
                [..sign + after[sign..].iter().take_while(|byte| byte.is_ascii_digit()).count()];
            rest = &after[exponent.len()..];
        }
    }
    if radix == 10 {
        return number(&text[..text.len() - rest.len()]);
    }
    let digits = whole.iter().chain(fraction).filter_map(|&digit| char::from(digit).to_digit(16));
    let power =
        number::<i32>(exponent).unwrap_or(0).saturating_sub(4 * fraction.len().min(1 << 20) as i32);
    Some(digits.fold(0.0, |value, digit| value * 16.0 + f64::from(digit)) * 2f64.powi(power))
}

/// Names that begin with a dot come first. Suffixes such as `.tar.gz` count only in a tie.
fn version(text: &[u8], out: &mut Vec<u8>) {
    out.push(match text {
        b"" => 0,
        b"." => 1,
        b".." => 2,
        [b'.', ..] => 3,
        _ => 4,
    });
    let is_suffix = |part: &[u8]| {
        part.first().is_some_and(|first| !first.is_ascii_digit())
            && part.iter().all(|&byte| byte.is_ascii_alphanumeric() || byte == b'~')
    };
    let mut stem = text;
    while let Some(dot) = stem.iter().rposition(|&byte| byte == b'.')
        && is_suffix(&stem[dot + 1..])
    {
        stem = &stem[..dot];
    }
    version_parts(stem, out);
    version_parts(text, out);
}

/// Text and numbers by turns. In text a tilde is less than the end, and letters than the rest.
fn version_parts(mut rest: &[u8], out: &mut Vec<u8>) {
    const END: u8 = 1;
    loop {
        for &byte in take_while(&mut rest, |byte| !byte.is_ascii_digit()) {
            match byte {
                b'~' => out.push(0),
                _ if byte.is_ascii_alphabetic() => out.push(byte),
                _ => out.extend([0xff, byte]),
            }
        }
        out.push(END);
        let digits = take_integer(&mut rest);
        length(digits.len(), out);
        out.extend_from_slice(digits);
        if rest.is_empty() {
            return out.push(END);
        }
    }
}
