//! The paths in git's index, versions 2 to 4 of gitformat-index(5).

/// Ten numbers from `stat` open each entry.
const STATUS_LENGTH: usize = 40;
const HAS_MORE_FLAGS: u16 = 0x4000;

/// In sorted order; `None` for anything that is not an index.
pub fn paths(index: &[u8], id_length: usize) -> Option<Vec<Vec<u8>>> {
    let mut rest = index.strip_prefix(b"DIRC")?;
    let version = u32::from_be_bytes(take(&mut rest)?);
    let count = u32::from_be_bytes(take(&mut rest)?);
    let mut paths = Vec::new();
    let mut path = Vec::new();
    for _ in 0..count {
        let length_at_start = rest.len();
        rest.split_off(..STATUS_LENGTH + id_length)?;
        if u16::from_be_bytes(take(&mut rest)?) & HAS_MORE_FLAGS != 0 {
            rest.split_off(..2)?;
        }
        // Version 4 says how much of the path before to drop, and has no padding.
        let dropped = if version == 4 { offset(&mut rest)? } else { path.len() };
        path.truncate(path.len().checked_sub(dropped)?);
        path.extend(rest.split_off(..memchr::memchr(0, rest)?)?);
        let padding = if version == 4 { 1 } else { 8 - (length_at_start - rest.len()) % 8 };
        rest.split_off(..padding)?;
        paths.push(path.clone());
    }
    Some(paths)
}

fn take<const N: usize>(rest: &mut &[u8]) -> Option<[u8; N]> {
    rest.split_off(..N)?.try_into().ok()
}

/// A number of variable length, as in a pack's delta offsets.
fn offset(rest: &mut &[u8]) -> Option<usize> {
    let mut number = 0usize;
    loop {
        let [byte] = take(rest)?;
        number |= usize::from(byte & 0x7f);
        if byte & 0x80 == 0 {
            return Some(number);
        }
        number = number.checked_add(1)?.checked_mul(128)?;
    }
}
