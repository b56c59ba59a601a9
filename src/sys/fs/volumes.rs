//! Mounted file systems, and the room on them.

use crate::sys::os::volumes::mount_table;
pub use crate::sys::os::volumes::{space, sync_volumes};

pub struct Space {
    pub bytes: u64,
    pub free_bytes: u64,
    /// Those of the free bytes that are not reserved for root.
    pub available_bytes: u64,
    pub inodes: u64,
    pub free_inodes: u64,
}

#[derive(Clone)]
pub struct Mount {
    pub source: Vec<u8>,
    pub file_system: Vec<u8>,
    /// The directory of the file system that is shown at `target`.
    pub root: Vec<u8>,
    pub target: Vec<u8>,
}

/// In the order of mounting. `None` where the system has no such list.
pub fn mounts() -> Option<Vec<Mount>> {
    Some(mount_table()?.split(|&byte| byte == b'\n').filter_map(parse).collect())
}

fn parse(line: &[u8]) -> Option<Mount> {
    let mut fields = line.split(|&byte| byte == b' ');
    let root = unescape(fields.nth(3)?);
    let target = unescape(fields.next()?);
    fields.find(|field| *field == b"-")?;
    let file_system = unescape(fields.next()?);
    Some(Mount { source: unescape(fields.next()?), file_system, root, target })
}

/// Blanks and backslashes are written in octal.
fn unescape(mut field: &[u8]) -> Vec<u8> {
    let mut text = Vec::new();
    while let Some(&byte) = field.split_off_first() {
        let digits = if byte == b'\\' { field.split_off(..3) } else { None };
        let octal = |digits: &[u8]| digits.iter().fold(0, |code, digit| code << 3 | digit & 7);
        text.push(digits.map_or(byte, octal));
    }
    text
}
