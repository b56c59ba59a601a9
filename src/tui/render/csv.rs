//! Reads separated values (RFC 4180), with a separator of any length.

use std::path::Path;

use csv_core::{ReadFieldResult, ReaderBuilder};

use super::table::check_size;
use crate::error::{Error, Result};

/// Stands in for the separator, since the parser splits at one byte. UTF-8 never has this one.
const SEPARATOR: u8 = 0xff;

/// The records of `text`, without those that are blank. `name` is for errors.
pub fn read_rows(text: &str, separator: &str, name: &Path) -> Result<Vec<Vec<String>>> {
    if separator.is_empty() || separator.contains(['"', '\n', '\r']) {
        return Err(Error::new(
            "the separator must not be empty, nor hold a quote or a line break",
        ));
    }
    let mut input = Vec::with_capacity(text.len() + 1);
    for part in text.split(separator) {
        input.extend(part.bytes().chain([SEPARATOR]));
    }
    // With this, the last record ends like any other, unless a quote is open.
    input.pop();
    input.push(b'\n');

    let mut reader = ReaderBuilder::new().delimiter(SEPARATOR).build();
    let mut field = vec![0; input.len()];
    let mut rows = Vec::new();
    let mut row = Vec::new();
    let mut at = 0;
    while at < input.len() {
        // People type a blank after a comma, also before a quote.
        let blanks = input[at..].iter().take_while(|&&byte| byte == b' ').count();
        at += if input[at + blanks] == b'"' { blanks } else { 0 };
        let (result, taken, length) = reader.read_field(&input[at..], &mut field);
        let ReadFieldResult::Field { record_end } = result else {
            let Some(quote) = memchr::memchr(b'"', &input[at..]) else { break };
            let offset = restore(&input[..at + quote], separator).len();
            return Err(Error::new("this quote is never closed").at(name, text, offset));
        };
        at += taken;
        row.push(restore(&field[..length], separator));
        check_size(rows.len() + 1, row.len())?;
        if record_end {
            let record = std::mem::take(&mut row);
            rows.extend(record.iter().any(|cell| !cell.trim().is_empty()).then_some(record));
        }
    }
    Ok(rows)
}

fn restore(bytes: &[u8], separator: &str) -> String {
    let parts = bytes.split(|&byte| byte == SEPARATOR).map(String::from_utf8_lossy);
    parts.collect::<Vec<_>>().join(separator)
}
