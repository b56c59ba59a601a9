//! The buffer that expansions write to, and field splitting.
//!
//! Text is split as it arrives, so nothing is scanned twice and quotes need no marks in it.

use crate::shell::characters;
use crate::shell::pattern;
use crate::shell::state::value::{Value, push_digits};
use std::ops::Range;

/// The most words in one command, list or array.
pub const MAX_FIELDS: usize = 10_000_000;

/// What the result is for, which decides what quoting does to text.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Purpose {
    #[default]
    Text,
    Fields,
    Pattern,
    Replacement,
    Regex,
}

/// One entry of an expanded `( … )`.
#[derive(Clone)]
pub struct Entry {
    /// The subscript's text, and whether it was followed by `+=`.
    pub key: Option<(Vec<u8>, bool)>,
    pub value: Value,
}

/// Fields laid end to end, and then the one that is being built.
#[derive(Clone, Default)]
pub struct Fields {
    pub bytes: Vec<u8>,
    ends: Vec<usize>,
    pub(super) purpose: Purpose,
    /// The unfinished field exists, even if it is empty.
    open: bool,
    /// White space ended the last field, so a separator that follows ends no other.
    after_space: bool,
    /// The unfinished field has an unquoted character that is special in patterns.
    wild: bool,
    quoted: Vec<Range<usize>>,
    /// Finished fields that are patterns, by index.
    pub(super) globs: Vec<(usize, Vec<u8>)>,
    /// The arrays that arguments such as `a=(1 2)` assign, by index.
    pub arrays: Vec<(usize, Vec<Entry>)>,
}

impl Fields {
    #[inline]
    pub fn reset(&mut self, purpose: Purpose) {
        self.bytes.clear();
        self.ends.clear();
        self.purpose = purpose;
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.ends.len()
    }

    #[inline]
    pub fn get(&self, index: usize) -> &[u8] {
        &self.bytes[self.start_of(index)..self.ends[index]]
    }

    #[inline]
    fn start_of(&self, index: usize) -> usize {
        index.checked_sub(1).map_or(0, |before| self.ends[before])
    }

    pub fn iter(&self) -> impl Iterator<Item = &[u8]> {
        (0..self.len()).map(|index| self.get(index))
    }

    /// Lends the fields as a slice, without allocating for a short command.
    #[inline]
    pub fn with_slice<T>(&self, borrower: impl FnOnce(&[&[u8]]) -> T) -> T {
        let mut short = [&[][..]; 8];
        let long: Vec<_>;
        borrower(match short.get_mut(..self.len()) {
            Some(words) => {
                let mut start = 0;
                for (word, &end) in words.iter_mut().zip(&self.ends) {
                    *word = &self.bytes[start..end];
                    start = end;
                }
                words
            }
            None => {
                long = self.iter().collect();
                &long
            }
        })
    }

    /// Adds a whole field.
    #[inline]
    pub fn push(&mut self, field: &[u8]) {
        self.bytes.extend_from_slice(field);
        self.seal();
    }

    /// Ends a field that needs no globbing.
    #[inline]
    pub(super) fn seal(&mut self) {
        self.ends.push(self.bytes.len());
    }

    /// Removes the fields from this index on, and gives them.
    pub(super) fn split_off(&mut self, index: usize) -> Vec<Vec<u8>> {
        let removed = (index..self.len()).map(|index| self.get(index).to_vec()).collect();
        self.bytes.truncate(self.start_of(index));
        self.ends.truncate(index);
        removed
    }

    #[inline]
    pub(super) fn add_quoted(&mut self, text: &[u8]) {
        match self.purpose {
            Purpose::Text => self.bytes.extend_from_slice(text),
            _ => self.add_protected(text),
        }
    }

    fn add_protected(&mut self, text: &[u8]) {
        match self.purpose {
            Purpose::Pattern => pattern::quote(text, &mut self.bytes),
            Purpose::Replacement => self.add_escaped(text, b"\\&"),
            Purpose::Regex if ends_in_brackets(&self.bytes) => self.bytes.extend_from_slice(text),
            Purpose::Regex => self.add_escaped(text, b"\\.[]()*+?{}|^$"),
            Purpose::Text | Purpose::Fields => {
                self.quoted.push(self.bytes.len()..self.bytes.len() + text.len());
                self.bytes.extend_from_slice(text);
                self.open = true;
            }
        }
    }

    fn add_escaped(&mut self, text: &[u8], special: &[u8]) {
        for byte in text {
            self.bytes.extend(special.contains(byte).then_some(b'\\'));
            self.bytes.push(*byte);
        }
    }

    /// Unquoted text from the script, which is not split.
    #[inline]
    pub(super) fn add_literal(&mut self, text: &[u8]) {
        self.bytes.extend_from_slice(text);
        if self.purpose == Purpose::Fields {
            self.open = true;
            self.wild |= text.iter().any(|byte| WILD.contains(byte));
        }
    }

    /// Digits that no separator is among.
    #[inline]
    pub(super) fn add_number(&mut self, number: i64) {
        push_digits(&mut self.bytes, number);
        self.open |= self.purpose == Purpose::Fields;
    }

    /// The unquoted result of an expansion.
    pub(super) fn add_split(&mut self, mut text: &[u8], separators: &Separators) {
        loop {
            let ordinary = separators.ordinary_length(text);
            self.bytes.extend_from_slice(&text[..ordinary]);
            self.open |= ordinary > 0;
            text = &text[ordinary..];
            if text.is_empty() {
                return;
            }
            let (class, length) = separators.classify(text);
            match class {
                Class::Space if self.open => {
                    self.end_field();
                    self.after_space = true;
                }
                Class::Space => {}
                Class::Separator if self.open || !self.after_space => self.end_field(),
                Class::Separator => self.after_space = false,
                _ => {
                    self.bytes.extend_from_slice(&text[..length]);
                    self.open = true;
                    self.wild |= class == Class::Wild;
                }
            }
            text = &text[length..];
        }
    }

    /// Ends the field if there is one.
    #[inline]
    pub(super) fn end_word(&mut self) {
        if self.open {
            self.end_field();
        }
        self.after_space = false;
    }

    #[inline]
    fn end_field(&mut self) {
        if self.wild {
            self.note_glob();
        }
        self.seal();
        self.quoted.clear();
        self.open = false;
        self.after_space = false;
        self.wild = false;
    }

    fn note_glob(&mut self) {
        let mut glob = Vec::new();
        let mut at = self.start_of(self.len());
        for quoted in &self.quoted {
            glob.extend_from_slice(&self.bytes[at..quoted.start]);
            pattern::quote(&self.bytes[quoted.clone()], &mut glob);
            at = quoted.end;
        }
        glob.extend_from_slice(&self.bytes[at..]);
        self.globs.push((self.len(), glob));
    }
}

/// Within a regular expression's brackets a backslash would stand for itself.
fn ends_in_brackets(mut regex: &[u8]) -> bool {
    let mut inside = false;
    loop {
        (inside, regex) = match (inside, regex) {
            (_, []) => return inside,
            (
                false,
                [b'[', b'^', b']', rest @ ..] | [b'[', b']', rest @ ..] | [b'[', rest @ ..],
            ) => (true, rest),
            (false, [b'\\', _, rest @ ..]) | (true, [b':', b']', rest @ ..]) => (inside, rest),
            (true, [b']', rest @ ..]) => (false, rest),
            (_, [_, rest @ ..]) => (inside, rest),
        };
    }
}

const WILD: [u8; 4] = *b"*?[(";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Class {
    Ordinary,
    Wild,
    Space,
    Separator,
    /// It begins a separator of several bytes, and perhaps other characters.
    Lead,
}

/// `IFS`, as a table.
pub struct Separators {
    classes: [Class; 256],
    wide: Vec<Vec<u8>>,
    pub split_numbers: bool,
}

impl Separators {
    pub fn new(ifs: Option<&[u8]>, utf8: bool) -> Self {
        let mut table =
            Self { classes: [Class::Ordinary; 256], wide: Vec::new(), split_numbers: false };
        WILD.iter().for_each(|&byte| table.classes[usize::from(byte)] = Class::Wild);
        for character in characters::split(ifs.unwrap_or(b" \t\n"), utf8) {
            table.split_numbers |= matches!(character, [b'0'..=b'9' | b'-']);
            table.classes[usize::from(character[0])] = match character {
                [b' ' | b'\t'..=b'\r'] => Class::Space,
                [_] => Class::Separator,
                _ => {
                    table.wide.push(character.to_vec());
                    Class::Lead
                }
            };
        }
        table
    }

    /// How many bytes at the start can neither split nor glob.
    #[inline]
    pub fn ordinary_length(&self, text: &[u8]) -> usize {
        text.iter()
            .position(|&byte| self.classes[usize::from(byte)] != Class::Ordinary)
            .unwrap_or(text.len())
    }

    /// The class and length of what begins a text that is not empty.
    #[inline]
    pub fn classify(&self, text: &[u8]) -> (Class, usize) {
        match self.classes[usize::from(text[0])] {
            Class::Lead => match self.wide.iter().find(|wide| text.starts_with(wide)) {
                Some(wide) => (Class::Separator, wide.len()),
                None => (Class::Ordinary, 1),
            },
            class => (class, 1),
        }
    }
}
