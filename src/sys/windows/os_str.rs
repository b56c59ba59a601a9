//! Words, variables and paths as bytes, and back.
//!
//! Windows has them in UTF-16, so their bytes are UTF-8. Any other byte becomes half of a surrogate
//! pair, which is refused before it reaches a program or names a file.

use std::collections::BTreeSet;
use std::ffi::{OsStr, OsString};
use std::io;
use std::sync::Mutex;

pub trait OsStrExt {
    fn from_bytes(bytes: &[u8]) -> &Self;
    fn as_bytes(&self) -> &[u8];
}

pub trait OsStringExt {
    fn from_vec(bytes: Vec<u8>) -> Self;
    fn into_vec(self) -> Vec<u8>;
}

impl OsStrExt for OsStr {
    fn from_bytes(bytes: &[u8]) -> &Self {
        str::from_utf8(bytes).map_or_else(|_| kept(escaped(bytes)), OsStr::new)
    }

    fn as_bytes(&self) -> &[u8] {
        self.as_encoded_bytes()
    }
}

impl OsStringExt for OsString {
    fn from_vec(bytes: Vec<u8>) -> Self {
        String::from_utf8(bytes).map_or_else(|error| escaped(error.as_bytes()), Self::from)
    }

    fn into_vec(self) -> Vec<u8> {
        self.into_encoded_bytes()
    }
}

fn escaped(bytes: &[u8]) -> OsString {
    let mut units = Vec::new();
    for chunk in bytes.utf8_chunks() {
        units.extend(chunk.valid().encode_utf16());
        units.extend(chunk.invalid().iter().map(|&byte| 0xdc00 | u16::from(byte)));
    }
    std::os::windows::ffi::OsStringExt::from_wide(&units)
}

/// An escaped text has nothing to borrow from, so each distinct one is kept for good.
fn kept(text: OsString) -> &'static OsStr {
    static KEPT: Mutex<BTreeSet<&'static OsStr>> = Mutex::new(BTreeSet::new());
    let mut kept = crate::sys::lock(&KEPT);
    let text = kept.get(text.as_os_str()).copied().unwrap_or_else(|| text.leak());
    kept.insert(text);
    text
}

/// For a system call: UTF-16, and a final NUL.
pub(in crate::sys) fn wide(text: &OsStr) -> io::Result<Vec<u16>> {
    let mut units: Vec<u16> = std::os::windows::ffi::OsStrExt::encode_wide(text).collect();
    if units.contains(&0) {
        let message = "an argument or variable holds a NUL byte";
        return Err(io::Error::new(io::ErrorKind::InvalidInput, message));
    }
    units.push(0);
    Ok(units)
}
