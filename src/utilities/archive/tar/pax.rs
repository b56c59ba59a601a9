//! The records of pax's extended headers: `LENGTH KEY=VALUE\n`, where a value may hold any byte.

use super::format::{MAX_HEADERS, bad_number, malformed};
use crate::sys::fs::Time;
use crate::utilities::options::{number, take_number};
use std::io;

/// The keys that mean something in a global header.
const INHERITED: [&str; 8] = ["path", "linkpath", "size", "mtime", "uid", "gid", "uname", "gname"];

/// Keys and values, in the order read.
#[derive(Default)]
pub struct Records(Vec<(Vec<u8>, Vec<u8>)>);

impl Records {
    pub fn extend(&mut self, mut text: &[u8]) -> io::Result<()> {
        while text.first().is_some_and(|&byte| byte != 0) {
            let (key, value) =
                take_record(&mut text).ok_or_else(|| malformed("a malformed extended header"))?;
            self.0.push((key.into(), value.into()));
        }
        Ok(())
    }

    /// Keeps only the latest of each, so that no number of global headers fills the memory.
    pub fn extend_globals(&mut self, text: &[u8]) -> io::Result<()> {
        self.extend(text)?;
        let kept = |key: &str| Some((key.into(), self.get(key)?.to_vec()));
        self.0 = INHERITED.into_iter().filter_map(kept).collect();
        if self.0.iter().map(|record| record.1.len() as u64).sum::<u64>() > MAX_HEADERS {
            return Err(malformed("the global headers exceed the limit of 1 MiB"));
        }
        Ok(())
    }

    pub fn inherit(&mut self, globals: &Self) {
        self.0.splice(..0, globals.0.iter().cloned());
    }

    pub fn all(&self, key: &str) -> impl Iterator<Item = &[u8]> {
        self.0.iter().filter(move |record| record.0 == key.as_bytes()).map(|record| &record.1[..])
    }

    /// The last value. An empty one takes back those before it.
    pub fn get(&self, key: &str) -> Option<&[u8]> {
        self.all(key).last().filter(|value| !value.is_empty())
    }

    pub fn number(&self, key: &str) -> io::Result<Option<u64>> {
        self.get(key).map(|value| number(value).ok_or_else(bad_number)).transpose()
    }
}

fn take_record<'t>(text: &mut &'t [u8]) -> Option<(&'t [u8], &'t [u8])> {
    let length = take_number(&mut { *text })?;
    let record = text.split_off(..usize::try_from(length).ok()?)?.strip_suffix(b"\n")?;
    let pair = &record[memchr::memchr(b' ', record)? + 1..];
    let equals = memchr::memchr(b'=', pair)?;
    Some((&pair[..equals], &pair[equals + 1..]))
}

/// Seconds with an optional fraction.
pub fn time(value: &[u8]) -> io::Result<Time> {
    let parse = || {
        let text = str::from_utf8(value).ok()?;
        let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
        let seconds: i64 = whole.parse().ok()?;
        let nanoseconds = i64::from(format!("{fraction:0<9.9}").parse::<u32>().ok()?);
        Some(match whole.starts_with('-') && nanoseconds > 0 {
            true => {
                Time { seconds: seconds.checked_sub(1)?, nanoseconds: 1_000_000_000 - nanoseconds }
            }
            false => Time { seconds, nanoseconds },
        })
    };
    parse().ok_or_else(bad_number)
}
