//! Asks one question of 64 bytes at once, and answers with a bit for each: SIMD's movemask.

/// Which bytes lie from `low` to `high`.
#[cfg(target_arch = "x86_64")]
#[inline(always)]
pub fn within(bytes: &[u8; 64], low: u8, high: u8) -> u64 {
    use std::arch::x86_64::*;
    let mut bits = 0;
    for (index, part) in bytes.as_chunks::<16>().0.iter().enumerate() {
        // SAFETY: every x86_64 has SSE2, and the load reads the 16 bytes of `part`, unaligned.
        let found = unsafe {
            let part = _mm_loadu_si128(part.as_ptr().cast());
            let above_low = _mm_sub_epi8(part, _mm_set1_epi8(low as i8));
            let excess = _mm_subs_epu8(above_low, _mm_set1_epi8((high - low) as i8));
            _mm_movemask_epi8(_mm_cmpeq_epi8(excess, _mm_setzero_si128()))
        };
        bits |= u64::from(found as u16) << (16 * index);
    }
    bits
}

/// Which bytes lie from `low` to `high`.
#[cfg(not(target_arch = "x86_64"))]
#[inline(always)]
pub fn within(bytes: &[u8; 64], low: u8, high: u8) -> u64 {
    let answers = bytes.map(|byte| u8::from(byte.wrapping_sub(low) <= high - low));
    // The product gathers the lowest bit of each of eight bytes in its top byte.
    let gather =
        |eight: &[u8; 8]| u64::from_le_bytes(*eight).wrapping_mul(0x0102_0408_1020_4080) >> 56;
    answers.as_chunks::<8>().0.iter().rev().fold(0, |bits, eight| bits << 8 | gather(eight))
}

/// The positions of two bytes in a text. Where they are many, this is faster than a search each.
pub struct Positions<'t> {
    text: &'t [u8],
    wanted: [u8; 2],
    /// Where the 64 bytes begin that `bits` describes.
    base: usize,
    bits: u64,
}

impl<'t> Positions<'t> {
    #[inline(always)]
    pub fn new(text: &'t [u8], wanted: [u8; 2]) -> Self {
        Self { text, wanted, base: 0usize.wrapping_sub(64), bits: 0 }
    }
}

impl Iterator for Positions<'_> {
    type Item = usize;

    #[inline(always)]
    fn next(&mut self) -> Option<usize> {
        let [one, other] = self.wanted;
        while self.bits == 0 {
            self.base = self.base.wrapping_add(64);
            let rest = self.text.get(self.base..)?;
            self.bits = match rest.first_chunk() {
                Some(bytes) => within(bytes, one, one) | within(bytes, other, other),
                None => rest
                    .iter()
                    .rev()
                    .fold(0, |bits, &byte| bits << 1 | u64::from(byte == one || byte == other)),
            };
        }
        let at = self.base + self.bits.trailing_zeros() as usize;
        self.bits &= self.bits - 1;
        Some(at)
    }
}

/// The first place of any of these bytes, for code that every start runs. memchr first asks the
/// processor what it can do, which in a virtual machine is a twelfth of a trivial command.
#[inline]
pub fn find_any<const N: usize>(wanted: [u8; N], text: &[u8]) -> Option<usize> {
    let (blocks, rest) = text.as_chunks();
    for (index, block) in blocks.iter().enumerate() {
        let bits = wanted.iter().fold(0, |bits, &byte| bits | within(block, byte, byte));
        if bits != 0 {
            return Some(64 * index + bits.trailing_zeros() as usize);
        }
    }
    rest.iter().position(|byte| wanted.contains(byte)).map(|at| 64 * blocks.len() + at)
}

/// The first place of a byte that is probably near the start. A call would cost more than that.
#[inline(always)]
pub fn find_near(byte: u8, text: &[u8]) -> Option<usize> {
    match text.first_chunk().map(|bytes| within(bytes, byte, byte)) {
        Some(bits @ 1..) => Some(bits.trailing_zeros() as usize),
        _ => memchr::memchr(byte, text),
    }
}

/// The last place of a byte that is probably near the end.
#[inline(always)]
pub fn rfind_near(byte: u8, text: &[u8]) -> Option<usize> {
    match text.last_chunk().map(|bytes| within(bytes, byte, byte)) {
        Some(bits @ 1..) => Some(text.len() - 1 - bits.leading_zeros() as usize),
        _ => memchr::memrchr(byte, text),
    }
}

/// Copies bytes, each with its bits in reverse order.
pub fn reverse_each(from: &[u8], to: &mut [u8]) {
    #[inline(always)]
    fn reverse(from: &[u8], to: &mut [u8]) {
        for index in 0..from.len().min(to.len()) {
            to[index] = from[index].reverse_bits();
        }
    }
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx2") {
        #[target_feature(enable = "avx2")]
        fn with_shuffles(from: &[u8], to: &mut [u8]) {
            reverse(from, to)
        }
        // SAFETY: the processor has the feature.
        return unsafe { with_shuffles(from, to) };
    }
    reverse(from, to)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_wanted_byte_is_found_in_a_block_and_after_the_last() {
        for at in 0..150 {
            let mut text = [0xFF; 151];
            assert_eq!(find_any(*b"ab", &text), None);
            (text[at], text[150]) = (b'b', b'a');
            assert_eq!(find_any(*b"ab", &text), Some(at));
        }
    }
}
