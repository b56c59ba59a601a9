//! Words, variables and paths as bytes, and back.
//!
//! Windows has them in UTF-16, so their bytes are UTF-8, and any other byte becomes U+FFFD.

use std::borrow::Cow;
use std::collections::HashSet;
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
        match String::from_utf8_lossy(bytes) {
            Cow::Borrowed(text) => text.as_ref(),
            Cow::Owned(mended) => kept(mended).as_ref(),
        }
    }

    fn as_bytes(&self) -> &[u8] {
        self.as_encoded_bytes()
    }
}

impl OsStringExt for OsString {
    fn from_vec(bytes: Vec<u8>) -> Self {
        String::from_utf8_lossy(&bytes).into_owned().into()
    }

    fn into_vec(self) -> Vec<u8> {
        self.into_encoded_bytes()
    }
}

/// A mended text has nothing to borrow from, so each distinct one is kept for good.
fn kept(text: String) -> &'static str {
    static KEPT: Mutex<Option<HashSet<&'static str>>> = Mutex::new(None);
    let mut kept = crate::sys::lock(&KEPT);
    let kept = kept.get_or_insert_default();
    let text = kept.get(text.as_str()).copied().unwrap_or_else(|| text.leak());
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
