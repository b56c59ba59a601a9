//! What `${x#…}`, `${x/…/…}`, `${x:1:2}` and the like do to one text.

use super::{Matcher, Purpose, quote};
use crate::shell::characters;
use crate::shell::pattern::{Extent, Pattern};
use crate::shell::state::options::Options;
use crate::shell::state::value::{MAX_LENGTH, digits};
use crate::shell::state::{Flow, Shell};
use crate::shell::syntax::Slot;
use crate::shell::syntax::escapes::{self, Dialect};
use crate::shell::syntax::words::{Occurrence, Operation, Word};
use std::borrow::Cow;

/// An operation whose own words have been expanded.
pub(super) enum Edit<'a> {
    None,
    Length,
    Trim {
        suffix: bool,
        extent: Extent,
        pattern: Matcher<'a>,
    },
    /// The matched text goes between each two pieces of the replacement.
    Replace {
        place: Occurrence,
        pattern: Matcher<'a>,
        replacement: Vec<Vec<u8>>,
    },
    Slice {
        offset: i64,
        length: Option<i64>,
    },
    Case {
        upper: bool,
        all: bool,
        pattern: Option<Matcher<'a>>,
    },
    Quote,
    Unescape,
    /// It describes the variable, whatever the value.
    Constant(Vec<u8>),
}

impl Shell {
    #[inline]
    pub(super) fn prepare_edit<'a>(
        &mut self,
        operation: &'a Operation,
        slot: Option<Slot>,
    ) -> Flow<Edit<'a>> {
        Ok(match *operation {
            Operation::None | Operation::Fallback { .. } => Edit::None,
            Operation::Length => Edit::Length,
            Operation::Trim { suffix, extent, ref pattern } => {
                Edit::Trim { suffix, extent, pattern: self.matcher(pattern, false)? }
            }
            Operation::Replace { place, ref pattern, ref replacement } => Edit::Replace {
                place,
                pattern: self.matcher(pattern, true)?,
                replacement: self.replacement(replacement)?,
            },
            Operation::Slice { ref offset, ref length } => Edit::Slice {
                offset: self.evaluate(offset)?,
                length: length.as_ref().map(|length| self.evaluate(length)).transpose()?,
            },
            Operation::Case { upper, all, ref pattern } => {
                let given = !pattern.word.parts.is_empty();
                Edit::Case {
                    upper,
                    all,
                    pattern: given.then(|| self.matcher(pattern, false)).transpose()?,
                }
            }
            Operation::Transform(letter) => self.transformation(letter, slot),
        })
    }

    fn transformation(&self, letter: u8, slot: Option<Slot>) -> Edit<'static> {
        match letter {
            b'U' | b'u' | b'L' => {
                Edit::Case { upper: letter != b'L', all: letter != b'u', pattern: None }
            }
            b'E' => Edit::Unescape,
            b'a' => Edit::Constant(
                slot.map(|slot| self.attribute_letters(self.resolve(slot))).unwrap_or_default(),
            ),
            b'A' => Edit::Constant(slot.map(|slot| self.assignment_text(slot)).unwrap_or_default()),
            _ => Edit::Quote,
        }
    }

    fn assignment_text(&self, slot: Slot) -> Vec<u8> {
        let Some(text) = self.text(slot) else { return Vec::new() };
        let letters = self.attribute_letters(slot);
        let start =
            if letters.is_empty() { letters } else { [b"declare -", &letters[..], b" "].concat() };
        [&start, self.variables.name(slot), b"=", &quote::visibly_single(&text)].concat()
    }

    /// Splits a replacement at each unquoted `&`.
    fn replacement(&mut self, word: &Word) -> Flow<Vec<Vec<u8>>> {
        if !self.state.options.has(Options::PATSUB_REPLACEMENT) {
            return Ok(vec![self.expand_to_vec(word)?]);
        }
        let text = self.expand_for(word, Purpose::Replacement)?;
        let mut pieces = Vec::new();
        let mut piece = Vec::with_capacity(text.bytes.len());
        let mut bytes = text.bytes.iter().copied().peekable();
        while let Some(byte) = bytes.next() {
            match byte {
                b'&' => pieces.push(std::mem::take(&mut piece)),
                b'\\' => piece.push(bytes.next_if(|next| b"&\\".contains(next)).unwrap_or(byte)),
                _ => piece.push(byte),
            }
        }
        pieces.push(piece);
        self.recycle(text);
        Ok(pieces)
    }
}

impl Edit<'_> {
    pub(super) fn of_unset(&self) -> Cow<'_, [u8]> {
        match self {
            Self::Length => b"0".into(),
            Self::Constant(text) => text.into(),
            _ => b"".into(),
        }
    }

    #[inline]
    pub(super) fn apply<'t>(&self, text: &'t [u8], utf8: bool) -> Result<Cow<'t, [u8]>, String> {
        Ok(match self {
            Self::None => text.into(),
            Self::Trim { suffix: true, extent, pattern } => {
                text[..pattern.suffix(text, *extent).unwrap_or(text.len())].into()
            }
            Self::Trim { suffix: false, extent, pattern } => {
                text[pattern.prefix(text, *extent).unwrap_or(0)..].into()
            }
            Self::Length => digits(characters::count(text, utf8) as i64).into(),
            Self::Slice { offset, length } => slice(text, *offset, *length, utf8)?.into(),
            Self::Replace { place, pattern, replacement } => {
                replace(text, *place, pattern, replacement)?.into()
            }
            Self::Case { upper, all, pattern } => {
                let chosen = |place, character: &[u8]| {
                    (*all || place == 0)
                        && pattern.as_ref().is_none_or(|pattern| pattern.matches(character))
                };
                characters::change_case(text, *upper, utf8, chosen).into()
            }
            Self::Quote => quote::visibly_single(text).into(),
            Self::Unescape => {
                let mut decoded = Vec::new();
                escapes::decode(text, Dialect::Quotes, &mut decoded);
                decoded.into()
            }
            Self::Constant(description) => description.clone().into(),
        })
    }
}

fn slice(text: &[u8], offset: i64, length: Option<i64>, utf8: bool) -> Result<&[u8], String> {
    let from_end =
        |text, count: i64| usize::try_from(characters::count(text, utf8) as i64 + count).ok();
    let Some(offset) = usize::try_from(offset).ok().or_else(|| from_end(text, offset)) else {
        return Ok(&[]);
    };
    let rest = &text[characters::offset(text, offset, utf8)..];
    match length.map(|length| usize::try_from(length).ok().or_else(|| from_end(rest, length))) {
        None => Ok(rest),
        Some(Some(length)) => Ok(&rest[..characters::offset(rest, length, utf8)]),
        Some(None) if offset > characters::count(text, utf8) => Ok(&[]),
        Some(None) => Err("a substring cannot end before it begins".into()),
    }
}

fn replace(
    text: &[u8],
    place: Occurrence,
    pattern: &Pattern,
    pieces: &[Vec<u8>],
) -> Result<Vec<u8>, String> {
    let mut result = Vec::with_capacity(text.len());
    let mut rest = text;
    loop {
        let found = match place {
            Occurrence::Start => pattern.prefix(rest, Extent::Longest).map(|end| 0..end),
            Occurrence::End => pattern.suffix(rest, Extent::Longest).map(|start| start..rest.len()),
            Occurrence::First | Occurrence::All => {
                pattern.find(rest).filter(|_| pattern.literal() != Some(b""))
            }
        };
        let Some(found) = found else { break };
        result.extend_from_slice(&rest[..found.start]);
        for (index, piece) in pieces.iter().enumerate() {
            result.extend_from_slice(if index > 0 { &rest[found.clone()] } else { &[] });
            result.extend_from_slice(piece);
            if result.len() > MAX_LENGTH {
                return Err(format!("an expansion exceeds the limit of {MAX_LENGTH} bytes"));
            }
        }
        rest = &rest[found.end..];
        if found.is_empty() && place == Occurrence::All {
            result.extend_from_slice(
                rest.split_off(..characters::offset(rest, 1, pattern.options().utf8))
                    .unwrap_or_default(),
            );
        }
        if place != Occurrence::All || rest.is_empty() {
            break;
        }
    }
    result.extend_from_slice(rest);
    Ok(result)
}
