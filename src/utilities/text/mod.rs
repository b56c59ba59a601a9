//! The utilities that filter and produce text.

pub mod base64;
pub mod cat;
pub mod cksum;
pub mod cmp;
pub mod comm;
pub mod cut;
pub mod diff;
pub mod ends;
pub mod envsubst;
pub mod expr;
mod follow;
pub mod grep;
mod headers;
pub mod join;
pub mod names;
pub mod od;
pub mod paste;
mod rewrite;
pub mod sed;
pub mod seq;
pub mod sort;
mod spill;
pub mod split;
pub mod sums;
pub mod tac;
pub mod tee;
pub mod tr;
pub mod uniq;
pub mod wc;
pub mod yes;

/// Appends a number, padded on the left to `width`. `write!` is several times slower.
#[inline]
fn push_number(text: &mut Vec<u8>, mut number: u64, width: usize) {
    let length = number.checked_ilog10().unwrap_or(0) as usize + 1;
    text.resize(text.len() + length.max(width), b' ');
    for digit in text.iter_mut().rev().take(length) {
        *digit = b'0' + (number % 10) as u8;
        number /= 10;
    }
}

fn sort_ranges(ranges: &mut [std::ops::Range<usize>]) {
    ranges.sort_unstable_by_key(|range| range.start);
}

fn count_of(byte: u8, text: &[u8]) -> u64 {
    memchr::memchr_iter(byte, text).count() as u64
}

/// Appends a byte as `^C` or `M-c` where it cannot be seen.
fn push_visible(text: &mut Vec<u8>, byte: u8) {
    if !byte.is_ascii() {
        text.extend(b"M-");
    }
    match byte & 0x7f {
        control @ (..b' ' | 0x7f) => text.extend([b'^', control ^ 0x40]),
        plain => text.push(plain),
    }
}

/// The letters that follow a backslash for the bytes 7 to 13.
const CONTROL_LETTERS: &[u8; 7] = b"abtnvfr";

/// The control character that a backslash and this letter stand for.
fn control(letter: u8) -> Option<u8> {
    CONTROL_LETTERS.iter().position(|&known| known == letter).map(|index| 7 + index as u8)
}

/// What separates fields where no delimiter is named. A line holds a newline only under `-z`.
#[inline]
fn is_blank(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t' | b'\n')
}

/// The length of the first `count` fields, each of which is blanks and then other bytes.
#[inline]
fn skip_fields(line: &[u8], count: usize) -> usize {
    let mut at = 0;
    for _ in 0..count.min(line.len()) {
        at += line[at..].iter().take_while(|&&byte| is_blank(byte)).count();
        at += line[at..].iter().take_while(|&&byte| !is_blank(byte)).count();
    }
    at
}

/// How many bytes two texts share at their start.
#[inline]
fn common_length(one: &[u8], other: &[u8]) -> usize {
    let mut at = 0;
    for (left, right) in one.as_chunks::<8>().0.iter().zip(other.as_chunks::<8>().0) {
        let difference = u64::from_le_bytes(*left) ^ u64::from_le_bytes(*right);
        if difference != 0 {
            return at + difference.trailing_zeros() as usize / 8;
        }
        at += 8;
    }
    at + one[at..].iter().zip(&other[at..]).take_while(|(left, right)| left == right).count()
}

#[inline]
fn take_while<'t>(rest: &mut &'t [u8], test: impl Fn(u8) -> bool) -> &'t [u8] {
    let taken;
    (taken, *rest) = rest.split_at(rest.iter().take_while(|&&byte| test(byte)).count());
    taken
}
