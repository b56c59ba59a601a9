//! The sizes of the tar format, and the errors of an archive that breaks it.

use std::io;

pub const BLOCK: u64 = 512;
/// The most that a member's long names and extended headers may take. They are held in memory.
pub const MAX_HEADERS: u64 = 1 << 20;

pub fn malformed(what: &str) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, what)
}

pub fn cut_short() -> io::Error {
    io::Error::new(io::ErrorKind::UnexpectedEof, "unexpected end of the archive")
}

pub fn bad_number() -> io::Error {
    malformed("a header holds a malformed number")
}
