//! HTTP/1.1 framing (RFC 9112) over blocking streams, for every client and server here.
//!
//! Readers take a `BufRead` and consume exactly their own bytes. What follows a head, be it a
//! body, the next message or an upgraded stream, is therefore still in the caller's `BufReader`.
//!
//! A malformed message is an `InvalidData` error and a cut one is `UnexpectedEof`.

mod body;
mod head;
mod values;

use std::fmt::Write as _;
use std::io::{self, BufRead, Read};

pub use body::{Body, ChunkedWriter};
pub use head::{Headers, Request, Response};
pub use values::{parameters, parse_date, take_quoted};

/// The most bytes in a message's head, a chunk's size line, or the trailers.
const MAX_HEAD: usize = 64 * 1024;

/// Escapes all but the unreserved characters, so that `text` is one path segment or query value.
pub fn percent_encode(text: impl AsRef<[u8]>) -> String {
    let mut encoded = String::new();
    for &byte in text.as_ref() {
        if byte.is_ascii_alphanumeric() || b"-._~".contains(&byte) {
            encoded.push(byte.into());
        } else {
            let _ = write!(encoded, "%{byte:02X}");
        }
    }
    encoded
}

/// Reads one line without its ending, and takes its length from `budget`.
fn read_line(stream: &mut impl BufRead, budget: &mut usize) -> io::Result<String> {
    let mut line = Vec::new();
    *budget -= stream.take(*budget as u64).read_until(b'\n', &mut line)?;
    match line.strip_suffix(b"\n") {
        Some(line) => Ok(String::from_utf8_lossy(line.strip_suffix(b"\r").unwrap_or(line)).into()),
        None if *budget == 0 => {
            Err(malformed(format!("HTTP headers exceed the limit of {} KiB", MAX_HEAD / 1024)))
        }
        None => Err(cut_short()),
    }
}

fn malformed(message: impl Into<String>) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, message.into())
}

fn cut_short() -> io::Error {
    io::Error::new(io::ErrorKind::UnexpectedEof, "the connection closed before the message ended")
}

/// `from_str_radix` alone would also take a sign.
fn parse_unsigned(digits: &str, radix: u32) -> Option<u64> {
    u64::from_str_radix(digits, radix).ok().filter(|_| !digits.starts_with('+'))
}
