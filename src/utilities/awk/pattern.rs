//! awk's regular expressions, as a dialect of the shared ones.

use super::array::Names;
use super::lexer::escape;
use super::value::Value;
use crate::utilities::options::show;
use crate::utilities::regex::{Flags, OwnedMatcher, Regex, enclosed};
use std::cell::RefCell;
use std::rc::Rc;

/// How many expressions that were made at run time are kept.
const CACHED: usize = 2000;

pub type Pattern = Rc<RefCell<OwnedMatcher>>;

pub fn compile(source: &[u8], utf8: bool) -> Result<Pattern, String> {
    let flags = Flags { extended: true, escapes: true, utf8, ..Flags::default() };
    let regex = Regex::new(&translate(source), flags)
        .map_err(|problem| format!("{problem}: /{}/", show(source)))?;
    Ok(Rc::new(RefCell::new(regex.into_matcher())))
}

fn translate(mut source: &[u8]) -> Vec<u8> {
    let mut out = Vec::with_capacity(source.len());
    let mut can_repeat = false;
    while let Some(&byte) = source.split_off_first() {
        match (byte, source.first()) {
            (b'\\', Some(b'y')) => {
                source = &source[1..];
                out.extend(b"\\b");
            }
            (b'\\', Some(letter)) if b"wWsSB<>`'".contains(letter) => {
                source = &source[1..];
                out.extend([b'\\', *letter]);
            }
            (b'\\', Some(_)) => push_escaped(&mut source, &mut out),
            (b'[', _) => translate_bracket(&mut source, &mut out),
            (b'*' | b'+' | b'?', _) if !can_repeat => push_literal(byte, &mut out),
            _ => out.push(byte),
        }
        can_repeat = !matches!(byte, b'(' | b'|' | b'^');
    }
    out
}

/// Unlike elsewhere, a backslash quotes inside brackets too.
fn translate_bracket(source: &mut &[u8], out: &mut Vec<u8>) {
    out.push(b'[');
    if let Some(rest) = source.strip_prefix(b"^") {
        *source = rest;
        out.push(b'^');
    }
    if let [first @ (b']' | b':'), rest @ ..] = *source {
        *source = rest;
        push_literal(*first, out);
    }
    loop {
        let before = *source;
        if let Ok(Some(_)) = enclosed(source, b':') {
            out.extend(&before[..before.len() - source.len()]);
            continue;
        }
        match source.split_off_first() {
            Some(b'\\') if !source.is_empty() => push_escaped(source, out),
            Some(b']') => return out.push(b']'),
            Some(&byte) => out.push(byte),
            None => return,
        }
    }
}

/// Takes what follows a backslash.
fn push_escaped(source: &mut &[u8], out: &mut Vec<u8>) {
    if let Some(byte) = escape(source) {
        push_literal(byte, out);
    } else if source[0].is_ascii() {
        push_literal(source[0], out);
        *source = &source[1..];
    }
}

fn push_literal(byte: u8, out: &mut Vec<u8>) {
    out.extend(format!("\\x{byte:02x}").bytes());
}

/// The expressions that a program has made of strings.
#[derive(Default)]
pub struct Cache {
    sources: Names,
    patterns: Vec<Pattern>,
}

impl Cache {
    #[inline]
    pub fn get_short(&self, source: &Value) -> Option<Pattern> {
        self.sources.get_short(source).map(|index| self.patterns[index].clone())
    }

    pub fn get(&mut self, source: &[u8], utf8: bool) -> Result<Pattern, String> {
        if let Some(index) = self.sources.get(source) {
            return Ok(self.patterns[index].clone());
        }
        if self.patterns.len() == CACHED {
            *self = Self::default();
        }
        let pattern = compile(source, utf8)?;
        self.sources.set(source, self.patterns.len());
        self.patterns.push(pattern.clone());
        Ok(pattern)
    }
}
