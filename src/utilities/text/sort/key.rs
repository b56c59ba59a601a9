//! The order that the options ask for, and where each key lies in a line.

use super::encode::{self, Rules};
use crate::shell::utility::Stop;
use crate::utilities::Result;
use crate::utilities::options::{Arguments, invalid, show, take_number, usage};
use crate::utilities::text::{is_blank, skip_fields};
use std::cmp::Ordering;

pub struct Order {
    /// Empty where lines are compared as they stand.
    keys: Vec<Key>,
    separator: Option<u8>,
    /// It applies to whole lines. A key has its own.
    pub is_reversed: bool,
    pub is_unique: bool,
    /// Lines with equal keys keep their order, rather than being compared as a whole.
    pub is_stable: bool,
    pub end: u8,
}

/// A line and its encoded keys.
#[derive(Default)]
pub struct Line {
    pub text: Vec<u8>,
    pub key: Vec<u8>,
}

#[derive(Clone, Copy)]
struct Key {
    /// A field and a byte in it, both counted from 0.
    start: (usize, usize),
    /// A field, and how many of its bytes are taken: all if that is 0.
    stop: Option<(usize, usize)>,
    rules: Rules,
}

impl Rules {
    /// `side` is 0 at a key's start and 1 at its stop.
    fn add(&mut self, letter: u8, side: usize) -> Result<bool> {
        match letter {
            b'b' => self.skips_blanks[side] = true,
            b'f' => self.folds_case = true,
            b'r' => self.is_reversed = true,
            b'd' => self.ignored = Some(letter),
            b'i' => self.ignored = self.ignored.or(Some(letter)),
            b'g' | b'h' | b'M' | b'n' | b'V' => {
                if let Some(other) = self.kind.replace(letter).filter(|&other| other != letter) {
                    return Err(incompatible(other, letter));
                }
            }
            b'R' => return Err(Stop::Unsupported("option -R".into())),
            _ => return Ok(false),
        }
        Ok(true)
    }
}

fn incompatible(one: u8, other: u8) -> Stop {
    usage(format!("options '-{}' are incompatible", show(&[one, other])))
}

impl Order {
    pub fn new(args: &Arguments<'_>) -> Result<Self> {
        let mut general = Rules::default();
        for &(name, value) in &args.options {
            let letter = match (name.as_bytes(), value) {
                (&[letter], _) => letter,
                (b"sort", b"general-numeric" | b"human-numeric" | b"numeric") => value[0],
                (b"sort", b"month" | b"version" | b"random") => value[0].to_ascii_uppercase(),
                (b"sort", _) => return Err(invalid("argument for --sort", value)),
                _ => continue,
            };
            general.add(letter, 0)?;
            general.add(letter, 1)?;
        }
        let mut keys =
            args.values("k").map(|text| Key::parse(text, general)).collect::<Result<Vec<_>>>()?;
        if keys.is_empty() && (Rules { is_reversed: false, ..general }) != Rules::default() {
            keys.push(Key { start: (0, 0), stop: None, rules: general });
        }
        for Key { rules, .. } in &keys {
            if let (Some(ignored), Some(kind @ (b'g' | b'h' | b'M' | b'n'))) =
                (rules.ignored, rules.kind)
            {
                return Err(incompatible(ignored, kind));
            }
        }
        let separator = match args.value("t") {
            last if args.values("t").any(|other| Some(other) != last) => {
                return Err(usage("incompatible tabs"));
            }
            None => None,
            Some(&[byte]) => Some(byte),
            Some(b"\\0") => Some(0),
            Some(other) => return Err(invalid("field separator", other)),
        };
        let is_unique = args.has("u");
        let is_stable = !keys.is_empty() && (is_unique || args.has("s"));
        Ok(Self {
            keys,
            separator,
            is_reversed: general.is_reversed,
            is_unique,
            is_stable,
            end: args.line_end(),
        })
    }

    /// The parts of the locale that this order hangs on.
    pub fn locale_categories(&self) -> impl Iterator<Item = &'static str> {
        let of_keys = self.keys.iter().filter_map(|key| match key.rules.kind? {
            b'M' => Some("LC_TIME"),
            b'V' => None,
            _ => Some("LC_NUMERIC"),
        });
        of_keys.chain(["LC_COLLATE"])
    }

    pub fn has_keys(&self) -> bool {
        !self.keys.is_empty()
    }

    /// Appends bytes that sort as the keys of this line should.
    #[inline]
    pub fn encode(&self, line: &[u8], out: &mut Vec<u8>) {
        for key in &self.keys {
            encode::key(key.text(line, self.separator), key.rules, out);
        }
    }

    #[inline]
    pub fn compare(&self, one: &Line, other: &Line) -> Ordering {
        self.compare_with(one, &other.key, &other.text)
    }

    #[inline]
    pub fn compare_with(&self, one: &Line, key: &[u8], text: &[u8]) -> Ordering {
        one.key[..].cmp(key).then_with(|| match self {
            Self { is_stable: true, .. } => Ordering::Equal,
            Self { is_reversed: true, .. } => text.cmp(&one.text),
            _ => one.text[..].cmp(text),
        })
    }
}

impl Key {
    /// Reads `F[.C][OPTS][,F[.C][OPTS]]`. A key with no options has the general ones.
    fn parse(text: &[u8], general: Rules) -> Result<Self> {
        let mut rest = text;
        let mut rules = Rules::default();
        let bad = || invalid("field specification", text);
        let mut position = |rest: &mut &[u8], side: usize| {
            let field = take_number(rest).and_then(|field| field.checked_sub(1)).ok_or_else(bad)?;
            let mut byte = 0;
            if let Some(after) = rest.strip_prefix(b".") {
                *rest = after;
                byte = take_number(rest)
                    .and_then(|byte| byte.checked_sub(1 - side as u64))
                    .ok_or_else(bad)?;
            }
            while let [letter, after @ ..] = *rest
                && rules.add(*letter, side)?
            {
                *rest = after;
            }
            Result::Ok((field as usize, byte as usize))
        };
        let start = position(&mut rest, 0)?;
        let stop = match rest.split_off_first() {
            None => None,
            Some(b',') => Some(position(&mut rest, 1)?),
            Some(_) => return Err(bad()),
        };
        let rules = if rules == Rules::default() { general } else { rules };
        if rest.is_empty() { Ok(Self { start, stop, rules }) } else { Err(bad()) }
    }

    #[inline]
    fn text<'l>(&self, line: &'l [u8], separator: Option<u8>) -> &'l [u8] {
        // Where the `count` fields from `from` end, before any separator.
        let fields_end = |from: usize, count: usize| match separator {
            _ if count == 0 => from,
            None => from + skip_fields(&line[from..], count),
            Some(separator) => memchr::memchr_iter(separator, &line[from..])
                .nth(count - 1)
                .map_or(line.len(), |at| from + at),
        };
        let field_start = |field: usize| {
            line.len().min(fields_end(0, field) + usize::from(field > 0 && separator.is_some()))
        };
        let inside = |at: usize, bytes: usize, side: usize| {
            let blanks = line[at..]
                .iter()
                .take_while(|&&byte| self.rules.skips_blanks[side] && is_blank(byte));
            line.len().min((at + blanks.count()).saturating_add(bytes))
        };
        let first = field_start(self.start.0);
        let stop = match self.stop {
            None => line.len(),
            Some((field, 0)) if field >= self.start.0 => {
                fields_end(first, field - self.start.0 + 1)
            }
            Some((field, 0)) => fields_end(0, field + 1),
            Some((field, bytes)) => inside(field_start(field), bytes, 1),
        };
        line.get(inside(first, self.start.1, 0)..stop).unwrap_or_default()
    }
}
