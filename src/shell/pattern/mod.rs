//! The glob matcher: `*`, `?`, `[…]` and, as an option, `@(…)` and its kin. A backslash quotes.
//!
//! A plain pattern is a list of fixed-length runs with stars between them. Placing each run as
//! early as it fits is always right, so matching never backtracks.

mod extended;
mod parse;
mod path;
mod run;
mod set;

use super::characters;
use extended::Extended;
pub use path::{PathGlob, expand_braces};
use run::Run;
use std::ops::Range;

/// How a pattern is read.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Options {
    /// `?(…)`, `*(…)`, `+(…)`, `@(…)` and `!(…)` are operators.
    pub extglob: bool,
    pub fold_case: bool,
    /// `?` and `[…]` match a UTF-8 character rather than a byte.
    pub utf8: bool,
}

/// A compiled pattern. `/` and a leading `.` are ordinary characters to it.
pub struct Pattern {
    form: Form,
    options: Options,
}

enum Form {
    Fixed(Run),
    Starred { head: Run, middle: Vec<Run>, tail: Run },
    Extended(Extended),
}

/// Which of several possible matches is wanted.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Extent {
    Shortest,
    Longest,
}

impl Pattern {
    /// Any text is a pattern: a bracket or parenthesis that is never closed stands for itself.
    pub fn new(text: &[u8], options: Options) -> Self {
        Self { form: parse::form(text, options), options }
    }

    /// Matches just this text.
    pub fn exact(text: &[u8], options: Options) -> Self {
        Self { form: Form::Fixed(Run::Literal(text.into())), options }
    }

    pub fn options(&self) -> Options {
        self.options
    }

    /// The only text that matches, if the pattern has no wildcard.
    pub fn literal(&self) -> Option<&[u8]> {
        match &self.form {
            Form::Fixed(run) => run.literal(),
            _ => None,
        }
    }

    #[inline(always)]
    pub fn matches(&self, text: &[u8]) -> bool {
        match &self.form {
            Form::Fixed(run) => run.at_start(text) == Some(text.len()),
            Form::Starred { head, middle, tail } => {
                let Some(start) = head.at_start(text) else { return false };
                let rest = &text[start..];
                tail.at_end(rest).is_some_and(|end| place_forward(middle, &rest[..end]).is_some())
            }
            Form::Extended(extended) => extended.ends(text).last() == Some(&text.len()),
        }
    }

    /// Where a match that begins the text ends.
    pub fn prefix(&self, text: &[u8], extent: Extent) -> Option<usize> {
        match &self.form {
            Form::Fixed(run) => run.at_start(text),
            Form::Starred { head, middle, tail } => {
                let mut at = head.at_start(text)?;
                at += place_forward(middle, &text[at..])?;
                let found = match extent {
                    Extent::Shortest => tail.first_in(&text[at..]),
                    Extent::Longest => tail.last_in(&text[at..]),
                };
                Some(at + found?.end)
            }
            Form::Extended(extended) => match extent {
                Extent::Shortest => extended.ends(text).first().copied(),
                Extent::Longest => extended.ends(text).last().copied(),
            },
        }
    }

    /// Where a match that ends the text begins.
    pub fn suffix(&self, text: &[u8], extent: Extent) -> Option<usize> {
        match &self.form {
            Form::Fixed(run) => run.at_end(text),
            Form::Starred { head, middle, tail } => {
                let mut end = tail.at_end(text)?;
                for run in middle.iter().rev() {
                    end = run.last_in(&text[..end])?.start;
                }
                let found = match extent {
                    Extent::Shortest => head.last_in(&text[..end]),
                    Extent::Longest => head.first_in(&text[..end]),
                };
                Some(found?.start)
            }
            Form::Extended(_) => {
                let mut starts = self.boundaries(text).filter(|&at| self.matches(&text[at..]));
                if extent == Extent::Longest { starts.next() } else { starts.last() }
            }
        }
    }

    /// The longest of the leftmost matches.
    pub fn find(&self, text: &[u8]) -> Option<Range<usize>> {
        let longest_from = |at| Some(at..at + self.prefix(&text[at..], Extent::Longest)?);
        match &self.form {
            Form::Fixed(run) => run.first_in(text),
            Form::Starred { head, .. } => longest_from(head.first_in(text)?.start),
            Form::Extended(_) => self.boundaries(text).find_map(longest_from),
        }
    }

    fn boundaries(&self, text: &[u8]) -> impl Iterator<Item = usize> {
        let ends = characters::split(text, self.options.utf8).scan(0, |at, character| {
            *at += character.len();
            Some(*at)
        });
        std::iter::once(0).chain(ends)
    }
}

/// Where the last run ends when each is placed as early as it fits.
#[inline]
fn place_forward(runs: &[Run], text: &[u8]) -> Option<usize> {
    runs.iter().try_fold(0, |at, run| Some(at + run.first_in(&text[at..])?.end))
}

/// Appends `text` so that a pattern matches just that.
pub fn quote(text: &[u8], pattern: &mut Vec<u8>) {
    let is_special = |byte: &u8| {
        matches!(
            byte,
            b'*' | b'?'
                | b'['
                | b']'
                | b'\\'
                | b'-'
                | b'!'
                | b'^'
                | b'('
                | b')'
                | b'|'
                | b'@'
                | b'+'
        )
    };
    for piece in text.split_inclusive(is_special) {
        match piece {
            [plain @ .., last] if is_special(last) => {
                pattern.extend_from_slice(plain);
                pattern.extend([b'\\', *last]);
            }
            _ => pattern.extend_from_slice(piece),
        }
    }
}
