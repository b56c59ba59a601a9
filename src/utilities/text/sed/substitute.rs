//! The `s` command.

use super::script::{Part, Substitution};
use crate::shell::characters;
use crate::utilities::input::extend;
use crate::utilities::regex::Matcher;
use std::io;
use std::ops::Range;

/// Leaves the changed text in `made`, if there was a match to replace.
#[inline]
pub fn substitute(
    substitution: &Substitution,
    matcher: &mut Matcher<'_>,
    text: &[u8],
    made: &mut Vec<u8>,
    utf8: bool,
) -> io::Result<bool> {
    let mut from = 0;
    let mut copied = 0;
    let mut count = 0;
    let mut last_end = None;
    made.clear();
    while from <= text.len()
        && let Some(found) = matcher.find(text, from)?
    {
        from = found.end
            + if found.is_empty() {
                characters::offset(&text[found.end..], 1, utf8).max(1)
            } else {
                0
            };
        // An empty match right after another is none.
        if last_end.replace(found.end) == Some(found.end) {
            continue;
        }
        count += 1;
        if count >= substitution.occurrence {
            extend(made, &text[copied..found.start])?;
            copied = found.end;
            replace(&substitution.replacement, matcher, text, found, made, utf8)?;
            if !substitution.is_global {
                break;
            }
        }
    }
    if count >= substitution.occurrence {
        extend(made, &text[copied..])?;
    }
    Ok(count >= substitution.occurrence)
}

#[inline]
fn replace(
    parts: &[Part],
    matcher: &Matcher<'_>,
    text: &[u8],
    found: Range<usize>,
    made: &mut Vec<u8>,
    utf8: bool,
) -> io::Result<()> {
    // Whether letters, and the next letter alone, are to be upper case.
    let mut all = None;
    let mut next = None;
    for part in parts {
        let mut piece = match part {
            Part::Text(piece) => piece,
            Part::Group(0) => &text[found.clone()],
            Part::Group(number) => &text[matcher.group(*number).unwrap_or_default()],
            Part::Case(letter) => {
                match letter {
                    b'u' | b'l' => next = Some(*letter == b'u'),
                    _ => all = (*letter != b'E').then_some(*letter == b'U'),
                }
                continue;
            }
        };
        if let Some(upper) = next.take_if(|_| !piece.is_empty()) {
            let first;
            (first, piece) = piece.split_at(characters::first(piece, utf8).1);
            push_in_case(made, first, upper, utf8);
        }
        match all {
            Some(upper) => push_in_case(made, piece, upper, utf8),
            None => extend(made, piece)?,
        }
    }
    Ok(())
}

fn push_in_case(made: &mut Vec<u8>, text: &[u8], upper: bool, utf8: bool) {
    if !utf8 || text.is_ascii() {
        return made.extend(text.iter().map(if upper {
            u8::to_ascii_uppercase
        } else {
            u8::to_ascii_lowercase
        }));
    }
    for chunk in text.utf8_chunks() {
        chunk
            .valid()
            .chars()
            .for_each(|letter| characters::push(made, characters::with_case(letter, upper)));
        made.extend_from_slice(chunk.invalid());
    }
}
