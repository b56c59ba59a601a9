//! `$0` and its fields. It is split only when a field is read, and joined only when it is.

use super::number::{self, NumberFormat};
use super::split::{Fields, Separator, WINDOW};
use super::value::{SHORT, Value};
use std::io;
use std::ops::Range;

/// The most that an assignment may give a record.
const MAX_FIELDS: usize = 10_000_000;
/// A field this long is copied only once, however often it is read. A shorter one is kept once it
/// has been read twice in a row.
const LONG_FIELD: usize = 192;

#[derive(Default)]
pub struct Record {
    /// A window of padding follows the text, so that it can be read in fixed sizes.
    text: Vec<u8>,
    length: usize,
    fields: Fields,
    /// By number, the values that the program has put in place of what was read, and long ones
    /// that it has read.
    assigned: Vec<Option<Value>>,
    /// A field has changed since the text was made.
    is_stale: bool,
    /// The last field that was read and did not fit in a value.
    last_copied: Option<usize>,
    spare: Vec<u8>,
    separator: Separator,
    /// What `FS` has become, which counts only from the next record.
    next_separator: Option<Separator>,
    /// `OFS`
    pub joint: Value,
    /// `CONVFMT`
    pub conversion: NumberFormat,
}

impl Record {
    #[inline]
    pub fn set(&mut self, text: &[u8]) {
        if self.text.len() < text.len() + WINDOW {
            self.text.resize(text.len() + WINDOW, 0);
        }
        self.text[..text.len()].copy_from_slice(text);
        self.length = text.len();
        self.fields.reset();
        self.last_copied = None;
        self.is_stale = false;
        if !self.assigned.is_empty() || self.next_separator.is_some() {
            self.forget_changes();
        }
    }

    #[inline(never)]
    fn forget_changes(&mut self) {
        self.assigned.clear();
        if let Some(separator) = self.next_separator.take() {
            self.separator = separator;
        }
    }

    pub fn set_separator(&mut self, separator: Separator) {
        self.next_separator = Some(separator);
    }

    /// `NF`
    pub fn count(&mut self) -> io::Result<usize> {
        self.fields.find(&self.text, self.length, &self.separator, usize::MAX)?;
        Ok(self.fields.count())
    }

    pub fn set_count(&mut self, count: usize) -> io::Result<()> {
        if count > self.count()?.max(MAX_FIELDS) {
            return Err(io::Error::other("a record would pass the limit of 10 million fields"));
        }
        self.fields.resize(count);
        self.assigned.truncate(count + 1);
        if let Some(whole) = self.assigned.first_mut() {
            *whole = None;
        }
        self.is_stale = true;
        Ok(())
    }

    pub fn assign(&mut self, number: usize, value: &Value) -> io::Result<()> {
        if number == 0 {
            self.set(&value.text(&self.conversion));
            self.assigned.push(Some(value.clone()));
            return Ok(());
        }
        let count = self.count()?;
        self.set_count(count.max(number))?;
        self.keep(number, value);
        Ok(())
    }

    fn keep(&mut self, number: usize, value: &Value) {
        if self.assigned.len() <= number {
            self.assigned.resize_with(number + 1, || None);
        }
        self.assigned[number] = Some(value.clone());
    }

    /// Brings the text up to date with the fields.
    #[inline]
    pub fn settle(&mut self) -> io::Result<()> {
        if self.is_stale { self.join() } else { Ok(()) }
    }

    #[inline(never)]
    fn join(&mut self) -> io::Result<()> {
        let joined = &mut self.spare;
        joined.clear();
        for index in 0..self.fields.count() {
            if index > 0 {
                self.joint.write(&self.conversion, joined);
            }
            let start = joined.len();
            match self.assigned.get(index + 1) {
                Some(Some(value)) => value.write(&self.conversion, joined),
                _ => push_part(&self.text, self.fields.get(index).unwrap_or(0..0), joined),
            }
            super::check_length(joined.len())?;
            self.fields.set(index, start..joined.len());
        }
        self.length = joined.len();
        joined.extend_from_slice(&[0; WINDOW]);
        std::mem::swap(&mut self.text, joined);
        self.is_stale = false;
        Ok(())
    }

    /// Where `$number` lies in the text, unless it has been assigned.
    #[inline(always)]
    fn locate(&mut self, number: usize) -> io::Result<Range<usize>> {
        if number == 0 {
            self.settle()?;
            return Ok(0..self.length);
        }
        self.fields.find(&self.text, self.length, &self.separator, number)?;
        Ok(self.fields.get(number - 1).unwrap_or(0..0))
    }

    pub fn load(&mut self, number: usize, into: &mut Value) -> io::Result<()> {
        if let Some(Some(value)) = self.assigned.get(number) {
            *into = value.clone();
        } else {
            let place = self.locate(number)?;
            let length = place.len();
            into.set_part(&self.text, place, true);
            if length >= LONG_FIELD
                || length > SHORT && self.last_copied.replace(number) == Some(number)
            {
                self.keep(number, into);
            }
        }
        Ok(())
    }

    pub fn number(&mut self, number: usize) -> io::Result<f64> {
        if let Some(Some(value)) = self.assigned.get(number) {
            return Ok(value.number());
        }
        let place = self.locate(number)?;
        Ok(number::leading(&self.text[place]).0)
    }

    pub fn write(
        &mut self,
        number: usize,
        format: &NumberFormat,
        out: &mut Vec<u8>,
    ) -> io::Result<()> {
        if let Some(Some(value)) = self.assigned.get(number) {
            value.write(format, out);
        } else {
            let place = self.locate(number)?;
            push_part(&self.text, place, out);
        }
        Ok(())
    }

    #[inline]
    pub fn whole(&mut self) -> io::Result<&[u8]> {
        self.settle()?;
        Ok(&self.text[..self.length])
    }
}

/// Appends a part of a text. A short one is copied in a fixed size, which needs no call.
#[inline(always)]
pub fn push_part(text: &[u8], part: Range<usize>, out: &mut Vec<u8>) {
    match text[part.start..].first_chunk::<32>() {
        Some(bytes) if part.len() <= bytes.len() => {
            let end = out.len() + part.len();
            out.extend_from_slice(bytes);
            out.truncate(end);
        }
        _ => out.extend_from_slice(&text[part]),
    }
}
