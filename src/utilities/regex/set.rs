//! The characters that one step of an expression accepts.

use super::Flags;
use crate::shell::characters;
use std::ops::RangeInclusive;

#[derive(Clone)]
pub enum Member {
    /// Code points in UTF-8, and otherwise bytes.
    Range(RangeInclusive<u32>),
    Class(fn(char) -> bool),
}

/// Which characters of several bytes a set holds.
#[derive(Clone)]
pub enum Wide {
    None,
    All,
    Listed { members: Vec<Member>, negated: bool, ignore_case: bool },
}

#[derive(Clone)]
pub struct Set {
    /// The answer for each character of one byte.
    pub bytes: [bool; 256],
    pub wide: Wide,
    /// The one such character that it lacks, where it has all others.
    all_but: Option<u8>,
    has_all: bool,
}

impl Set {
    pub fn new(members: Vec<Member>, negated: bool, flags: Flags) -> Box<Self> {
        let mut bytes = [false; 256];
        let narrow = &mut bytes[..if flags.utf8 { 128 } else { 256 }];
        for member in &members {
            match member {
                Member::Range(range) => {
                    let stop = narrow.len().min(*range.end() as usize + 1);
                    narrow[stop.min(*range.start() as usize)..stop].fill(true);
                }
                Member::Class(test) => {
                    (0..128u8).for_each(|c| narrow[c as usize] |= test(c.into()))
                }
            }
        }
        for upper in (b'A'..=b'Z').map(usize::from).filter(|_| flags.ignore_case) {
            let either = narrow[upper] | narrow[upper + 32];
            narrow[upper] = either;
            narrow[upper + 32] = either;
        }
        narrow.iter_mut().for_each(|held| *held ^= negated);
        if let Some(held) =
            flags.line_end.filter(|_| negated).and_then(|end| narrow.get_mut(end as usize))
        {
            *held = false;
        }
        let lacking = narrow.iter().filter(|&&held| !held).count();
        let all_but = (lacking == 1).then(|| narrow.iter().take_while(|&&held| held).count() as u8);
        let is_ascii =
            |member: &Member| matches!(member, Member::Range(range) if *range.end() < 128);
        let wide = match (members.iter().all(is_ascii), negated) {
            _ if !flags.utf8 => Wide::None,
            (true, false) => Wide::None,
            (true, true) => Wide::All,
            (false, _) => Wide::Listed { members, negated, ignore_case: flags.ignore_case },
        };
        Box::new(Self { bytes, wide, all_but, has_all: lacking == 0 })
    }

    pub fn has_wide(&self) -> bool {
        !matches!(self.wide, Wide::None)
    }

    /// Whether a member may begin with this byte.
    pub fn may_begin(&self, byte: u8) -> bool {
        self.bytes[byte as usize] || !byte.is_ascii() && self.has_wide()
    }

    /// The length of the longest run of members at the start of `text`, up to `most` of them,
    /// and how many there are.
    #[inline(always)]
    pub fn run(&self, text: &[u8], most: usize) -> (usize, usize) {
        let count = self.narrow_run(&text[..text.len().min(most)]);
        if self.has_wide() && count < most && text.get(count).is_some_and(|byte| !byte.is_ascii()) {
            return self.wide_run(text, count, most);
        }
        (count, count)
    }

    #[inline(always)]
    fn narrow_run(&self, text: &[u8]) -> usize {
        if text.len() > 8 && (self.has_all || self.all_but.is_some()) {
            let stop = self.all_but.and_then(|lacking| memchr::memchr(lacking, text));
            let run = &text[..stop.unwrap_or(text.len())];
            if self.bytes[255] && self.bytes[254] || run.is_ascii() {
                return run.len();
            }
        }
        text.iter().position(|&byte| !self.bytes[byte as usize]).unwrap_or(text.len())
    }

    fn wide_run(&self, text: &[u8], mut length: usize, most: usize) -> (usize, usize) {
        let mut count = length;
        while count < most && length < text.len() {
            let (code, size) = characters::first(&text[length..], true);
            let held =
                if size == 1 { self.bytes[text[length] as usize] } else { self.holds_wide(code) };
            if !held {
                break;
            }
            length += size;
            count += 1;
        }
        (length, count)
    }

    pub fn holds_wide(&self, code: u32) -> bool {
        let (Wide::Listed { members, negated, ignore_case }, Some(letter)) =
            (&self.wide, char::from_u32(code))
        else {
            return self.has_wide();
        };
        let lists = |letter: char| {
            members.iter().any(|member| match member {
                Member::Range(range) => range.contains(&letter.into()),
                Member::Class(test) => test(letter),
            })
        };
        let in_case = |upper| lists(characters::with_case(letter, upper));
        (lists(letter) || *ignore_case && (in_case(true) || in_case(false))) != *negated
    }
}
