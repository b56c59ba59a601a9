//! All that takes a pattern: `~`, `match`, `split`, `sub`, `gsub` and `gensub`.

use super::Machine;
use crate::shell::characters;
use crate::utilities::awk::check_length;
use crate::utilities::awk::code::PatternSource;
use crate::utilities::awk::key::Key;
use crate::utilities::awk::pattern::Pattern;
use crate::utilities::awk::record::push_part;
use crate::utilities::awk::split::Separator;
use crate::utilities::awk::tree::{Register, special};
use crate::utilities::awk::value::Value;
use crate::utilities::regex::OwnedMatcher;
use std::io;
use std::ops::Range;

const MAX_PIECES: usize = 50_000_000;

/// Which matches to replace, and how to read the replacement.
#[derive(Clone, Copy)]
pub struct Substitution {
    /// Counted from 1. None stands for all.
    pub only: Option<usize>,
    /// `\1` is a group, as in `gensub`.
    pub has_groups: bool,
}

impl Machine<'_, '_> {
    #[inline]
    fn pattern(&mut self, source: &PatternSource) -> io::Result<Pattern> {
        match source {
            PatternSource::Fixed(pattern) => Ok(pattern.clone()),
            PatternSource::Text(register) => {
                let source = &self.registers[*register];
                if let Some(pattern) = self.patterns.get_short(source) {
                    return Ok(pattern);
                }
                let text = source.text(&self.record.conversion);
                self.patterns.get(&text, self.utf8).map_err(io::Error::other)
            }
        }
    }

    #[inline(never)]
    pub(super) fn matches(
        &mut self,
        subject: Option<Register>,
        pattern: &PatternSource,
    ) -> io::Result<bool> {
        let pattern = self.pattern(pattern)?;
        let mut matcher = pattern.borrow_mut();
        match subject {
            Some(register) => matcher.is_match(&self.text(register)),
            None => matcher.is_match(self.record.whole()?),
        }
    }

    /// `match`, which gives `RSTART`.
    pub(super) fn find(
        &mut self,
        subject: Register,
        pattern: &PatternSource,
        groups: Option<Register>,
    ) -> io::Result<f64> {
        let pattern = self.pattern(pattern)?;
        let mut matcher = pattern.borrow_mut();
        let is_wide = self.is_wide(subject);
        let value = self.registers[subject].clone();
        let text = value.text(&self.record.conversion);
        let position = |part: Range<usize>| {
            [
                characters::count(&text[..part.start], is_wide) + 1,
                characters::count(&text[part], is_wide),
            ]
            .map(|count| count as f64)
        };
        let found = matcher.find(&text, 0)?;
        if let Some(groups) = groups {
            let joint = self.text(special::SUBSEP).into_owned();
            let array = self.array(groups);
            array.clear();
            for number in (0..=matcher.groups()).filter(|_| found.is_some()) {
                let Some(part) = (if number == 0 { found.clone() } else { matcher.group(number) })
                else {
                    continue;
                };
                *array.element(Key::Index(number)) = Value::input(&text[part.clone()]);
                for (name, count) in ["start", "length"].into_iter().zip(position(part)) {
                    let key = [number.to_string().as_bytes(), &joint, name.as_bytes()].concat();
                    array.element(Key::text(&key)).set_number(count);
                }
            }
        }
        let [start, length] = found.map_or([0.0, -1.0], position);
        self.set_number(special::RSTART, start);
        self.set_number(special::RLENGTH, length);
        Ok(start)
    }

    pub(super) fn split(
        &mut self,
        subject: Register,
        array: Register,
        separator: &PatternSource,
    ) -> io::Result<usize> {
        let conversion = &self.record.conversion;
        let separator = match separator {
            PatternSource::Fixed(pattern) => Separator::Pattern(pattern.clone()),
            PatternSource::Text(register) => {
                let text = self.registers[*register].text(conversion);
                Separator::new(&text, false, self.utf8, &mut self.patterns)
                    .map_err(io::Error::other)?
            }
        };
        self.scratch.clear();
        self.registers[subject].write(conversion, &mut self.scratch);
        let length = self.scratch.len();
        self.scratch.extend_from_slice(&[0; crate::utilities::awk::split::WINDOW]);
        self.pieces.reset();
        self.pieces.find(&self.scratch, length, &separator, MAX_PIECES + 1)?;
        let count = self.pieces.count();
        if count > MAX_PIECES {
            return Err(io::Error::other("split passes the limit of 50 million pieces"));
        }
        let elements = self.arrays[self.registers.array(array)].reset_to_list(count);
        for (index, element) in elements.iter_mut().enumerate() {
            let piece = self.pieces.get(index).unwrap_or(0..0);
            element.get_or_insert_default().set_part(&self.scratch, piece, true);
        }
        self.note_text(length).map(|()| count)
    }

    /// Leaves the new text in `scratch` if anything was replaced, and gives the count.
    pub(super) fn substitute(
        &mut self,
        pattern: &PatternSource,
        replacement: Register,
        subject: Register,
        how: Substitution,
    ) -> io::Result<usize> {
        let pattern = self.pattern(pattern)?;
        let mut matcher = pattern.borrow_mut();
        let text = self.registers[subject].text(&self.record.conversion);
        let replacement = self.registers[replacement].text(&self.record.conversion);
        let is_plain = !replacement.iter().any(|byte| matches!(byte, b'&' | b'\\'));
        let out = &mut self.scratch;
        out.clear();
        if let Some((members, merges)) = matcher.lone_set()
            && is_plain
            && replacement.len() <= 1
            && how.only.is_none()
        {
            return Ok(replace_members(&text, members, merges, replacement.first().copied(), out));
        }
        let mut seen = 0;
        let mut replaced = 0;
        let mut copied = 0;
        let mut from = 0;
        let mut last_end = None;
        while let Some(found) = matcher.find(&text, from)? {
            // An empty match does not count right after another.
            if last_end.replace(found.end) != Some(found.end) {
                seen += 1;
                if how.only.is_none_or(|only| only == seen) {
                    push_part(&text, copied..found.start, out);
                    match *replacement {
                        [byte] if is_plain => out.push(byte),
                        _ if is_plain => out.extend_from_slice(&replacement),
                        _ => expand(
                            &replacement,
                            &text,
                            &found,
                            how.has_groups.then_some(&matcher),
                            out,
                        )?,
                    }
                    check_length(out.len())?;
                    copied = found.end;
                    replaced += 1;
                }
            }
            if found.end == text.len() || how.only == Some(seen) {
                break;
            }
            from = found.end;
            if found.is_empty() {
                from += characters::first(&text[from..], self.utf8).1;
            }
        }
        if replaced > 0 || how.has_groups {
            out.extend_from_slice(&text[copied..]);
        }
        Ok(replaced)
    }
}

/// Replaces each member of a set, or each run of them, with one byte or none. It takes no branch
/// on the text, where matches are too frequent and irregular to be predicted.
fn replace_members(
    text: &[u8],
    members: &[bool; 256],
    merges: bool,
    replacement: Option<u8>,
    out: &mut Vec<u8>,
) -> usize {
    out.resize(text.len(), 0);
    let room = &mut out[..];
    let mut length = 0;
    let mut count = 0;
    let mut continues = false;
    for &byte in text {
        let is_member = members[usize::from(byte)];
        let begins = is_member & !continues;
        room[length] = std::hint::select_unpredictable(is_member, replacement.unwrap_or(0), byte);
        length += usize::from(!is_member | begins & replacement.is_some());
        count += usize::from(begins);
        continues = is_member & merges;
    }
    out.truncate(length);
    count
}

/// Writes a replacement. Without groups, backslashes follow gawk's rules.
fn expand(
    mut replacement: &[u8],
    text: &[u8],
    found: &Range<usize>,
    groups: Option<&OwnedMatcher>,
    out: &mut Vec<u8>,
) -> io::Result<()> {
    loop {
        let (piece, length): (&[u8], _) = match (replacement, groups) {
            ([], _) => return Ok(()),
            ([b'&', ..], _) => (&text[found.clone()], 1),
            ([b'\\', b'0', ..], Some(_)) => (&text[found.clone()], 2),
            ([b'\\', digit @ b'1'..=b'9', ..], Some(matcher)) => {
                (&text[matcher.group(usize::from(digit - b'0')).unwrap_or(0..0)], 2)
            }
            ([b'\\', _, ..], Some(_)) | ([b'\\', b'&', ..], None) => (&replacement[1..2], 2),
            ([b'\\', b'\\', b'\\', b'&' | b'\\', ..], None) => (&replacement[2..4], 4),
            ([b'\\', b'\\', b'&', ..], None) => (b"\\", 2),
            _ => (&replacement[..1], 1),
        };
        match *piece {
            [byte] => out.push(byte),
            _ => out.extend_from_slice(piece),
        }
        check_length(out.len())?;
        replacement = &replacement[length..];
    }
}
