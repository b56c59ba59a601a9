//! POSIX regular expressions, basic and extended, with GNU's escapes and back-references.
//!
//! Most calls match a few short lines, so an expression compiles in about a microsecond to a
//! backtracking program, which also finds the leftmost-longest match and its groups. Only once
//! much text has been asked about are an automaton and a vector search for its literals built.

mod automaton;
mod backtrack;
mod bracket;
mod factor;
mod needles;
mod parse;
mod prefixes;
mod program;
mod set;
mod skip;
mod table;

pub use bracket::enclosed;
pub use parse::escaped_byte;

use super::input::line_ranges;
use crate::shell::characters;
use crate::sys::bits::{find_near, rfind_near};
use automaton::{Automaton, Runner};
use backtrack::{Backtracker, Goal};
use memchr::memmem::Finder;
use parse::{Look, Node, UNBOUNDED};
use program::{Program, Run, Step};
use std::io;
use std::ops::{Deref, Range};
use std::sync::{Arc, OnceLock};

/// Backtracking through this much text costs about as much as building an automaton.
const WARM_AFTER: usize = 32 << 10;

#[derive(Clone, Copy, Default)]
pub struct Flags {
    pub extended: bool,
    /// The pattern is plain text.
    pub fixed: bool,
    pub ignore_case: bool,
    pub utf8: bool,
    /// A match covers the whole text.
    pub whole: bool,
    /// A match has no word character on either side.
    pub words: bool,
    /// `^` and `$` also match at this byte, and `.` does not match it.
    pub line_end: Option<u8>,
    /// `\n`, `\t`, `\x41` and the like stand for bytes, as in sed.
    pub escapes: bool,
    /// A repetition of nothing, as in `(?:a)` or `${a}`, is an error, as in sed.
    pub strict: bool,
}

pub struct Regex {
    tree: Node,
    flags: Flags,
    groups: usize,
    program: Program,
    /// The longest text that every match contains.
    required: Option<Finder<'static>>,
    /// That text is the whole expression.
    is_literal: bool,
    automaton: OnceLock<Option<Arc<Automaton>>>,
}

impl Regex {
    pub fn new(pattern: &[u8], flags: Flags) -> Result<Self, String> {
        Self::any_of(&[pattern], flags)
    }

    /// Matches what any of the patterns matches. Which of them has filled its groups is left open.
    pub fn any_of(patterns: &[&[u8]], flags: Flags) -> Result<Self, String> {
        let (mut tree, groups) = parse::parse(patterns, flags)?;
        if flags.whole {
            tree = Node::Concat(vec![Node::Look(Look::Start), tree, Node::Look(Look::End)]);
        } else if flags.words {
            let before = Node::Look(Look::NoWordBefore);
            let after = Node::Look(Look::NoWordAfter);
            tree = Node::Concat(vec![before, tree, after]);
        }
        let program = Program::compile(&tree, groups, flags)?;
        let required = Some(tree.required()).filter(|text| !text.is_empty() && !flags.ignore_case);
        let required = required.map(|text| Finder::new(text).into_owned());
        let is_literal = required.is_some() && matches!(tree, Node::Literal(_));
        Ok(Self { tree, flags, groups, program, required, is_literal, automaton: OnceLock::new() })
    }

    /// How many groups the pattern has.
    pub fn groups(&self) -> usize {
        self.groups
    }

    /// The search for the whole expression, if that is plain text.
    pub fn literal(&self) -> Option<&Finder<'static>> {
        self.required.as_ref().filter(|_| self.is_literal)
    }

    /// Working memory for one thread. Keep it from one text to the next.
    pub fn matcher(&self) -> Matcher<'_> {
        Searcher::new(self)
    }

    pub fn into_matcher(self) -> OwnedMatcher {
        Searcher::new(Box::new(self))
    }
}

/// Which lines of a block a search gives.
#[derive(Clone, Copy, PartialEq)]
pub enum Wanted {
    All,
    /// The first that matches, and perhaps others.
    First,
    /// All that match, and any that it would take time to rule out.
    Possible,
}

pub type Matcher<'r> = Searcher<&'r Regex>;
pub type OwnedMatcher = Searcher<Box<Regex>>;

/// A search fails only where it passes a limit of time or memory.
pub struct Searcher<R> {
    regex: R,
    backtracker: Backtracker,
    runner: Option<Box<Runner>>,
    seen: usize,
}

impl Clone for Matcher<'_> {
    fn clone(&self) -> Self {
        self.regex.matcher()
    }
}

impl<R: Deref<Target = Regex>> Searcher<R> {
    fn new(regex: R) -> Self {
        Self { regex, backtracker: Backtracker::default(), runner: None, seen: 0 }
    }

    /// How many groups the pattern has.
    pub fn groups(&self) -> usize {
        self.regex.groups
    }

    /// The members, if the whole expression is one byte of a set, and whether a `+` follows it.
    pub fn lone_set(&self) -> Option<(&[bool; 256], bool)> {
        let run = self.regex.program.lone_run().filter(|run| matches!(run.most, 1 | UNBOUNDED))?;
        Some((&run.set.bytes, run.most == UNBOUNDED))
    }

    /// The leftmost-longest match that starts at `from` or later.
    #[inline]
    pub fn find(&mut self, text: &[u8], from: usize) -> io::Result<Option<Range<usize>>> {
        if let Some(literal) = self.regex.literal() {
            let start = literal.find(&text[from..]).map(|at| from + at);
            return Ok(start.map(|start| start..start + literal.needle().len()));
        }
        if let Some(run) = self.regex.program.trailing_run() {
            if let Some(found) = find_trailing(run, text, from) {
                return Ok(found);
            }
        } else if let Some([leading, trailing]) = self.regex.program.outer_runs() {
            if let Some(found) = find_trailing(trailing, text, from) {
                if from > 0 || found == Some(0..text.len()) {
                    return Ok(found);
                }
                let (length, count) = leading.set.run(text, leading.most);
                return Ok(if count >= leading.least { Some(0..length) } else { found });
            }
        } else if let Some(run) = self.regex.program.lone_run() {
            let start = (from..text.len()).find(|&at| run.set.bytes[text[at] as usize]);
            return Ok(start
                .map(|start| start..start + 1 + run.set.run(&text[start + 1..], run.most - 1).0));
        }
        self.backtracker.search(&self.regex.program, text, from, Goal::Longest)
    }

    /// What a group, counted from 1, matched in the last successful [`Self::find`].
    #[inline]
    pub fn group(&self, number: usize) -> Option<Range<usize>> {
        self.backtracker.group(number)
    }

    pub fn is_match(&mut self, text: &[u8]) -> io::Result<bool> {
        if let [Step::Look(Look::Start), Step::Literal(start), ..] = &self.regex.program.steps[..]
            && !self.regex.flags.ignore_case
            && !text.get(..start.len()).is_some_and(|text| characters::same(text, start))
        {
            return Ok(false);
        }
        match &self.regex.required {
            // The automaton begins with the same search.
            Some(_) if self.runner.as_ref().is_some_and(|runner| runner.has_prefix()) => {
                self.verify(text)
            }
            Some(required) if required.find(text).is_none() => Ok(false),
            _ if self.regex.is_literal => Ok(true),
            _ => {
                self.warm_up(text.len());
                self.verify(text)
            }
        }
    }

    /// Adds the lines of a block that match, without their ends.
    pub fn find_lines(
        &mut self,
        block: &[u8],
        end: u8,
        wanted: Wanted,
        found: &mut Vec<Range<usize>>,
    ) -> io::Result<()> {
        let is_literal = self.regex.literal().is_some_and(|text| !text.needle().contains(&end));
        if !is_literal {
            self.warm_up(block.len());
        }
        let mut from = 0;
        let mut finds = 0;
        let mut line_bytes = 0;
        // Literals stop paying once they are found in most lines, which must all be verified.
        while is_literal || finds < 32 || line_bytes < from / 4 || self.runner.is_none() {
            let rest = block.get(from..).unwrap_or_default();
            let at = match (
                self.runner.as_ref().and_then(|runner| runner.needles()),
                &self.regex.required,
            ) {
                _ if rest.is_empty() => None,
                (Some(needles), _) => needles.find(rest),
                (None, Some(required)) => required.find(rest),
                (None, None) => break,
            };
            let Some(at) = at else { return Ok(()) };
            let line = line_around(block, from + at, end);
            from = line.end + 1;
            finds += 1;
            line_bytes += line.len();
            if self.add_line(block, line, is_literal, wanted, found)? && wanted == Wanted::First {
                return Ok(());
            }
        }
        let rest = block.get(from..).unwrap_or_default();
        let runner =
            self.runner.as_mut().filter(|_| wanted != Wanted::First || self.seen > 16 * WARM_AFTER);
        if let Some(ends) = runner.and_then(|runner| runner.scan(rest, end)) {
            for (at, is_certain) in ends {
                self.add_line(
                    block,
                    line_ending_at(block, from + at, end),
                    is_certain,
                    wanted,
                    found,
                )?;
            }
            return Ok(());
        }
        for line in line_ranges(rest, end) {
            if self.add_line(block, from + line.start..from + line.end, false, wanted, found)?
                && wanted == Wanted::First
            {
                break;
            }
        }
        Ok(())
    }

    #[inline]
    fn add_line(
        &mut self,
        block: &[u8],
        line: Range<usize>,
        is_certain: bool,
        wanted: Wanted,
        found: &mut Vec<Range<usize>>,
    ) -> io::Result<bool> {
        let is_added =
            is_certain || wanted == Wanted::Possible || self.verify(&block[line.clone()])?;
        if is_added {
            found.push(line);
        }
        Ok(is_added)
    }

    #[inline]
    fn verify(&mut self, text: &[u8]) -> io::Result<bool> {
        match self.runner.as_mut().and_then(|runner| runner.is_match(text)) {
            Some(answer) => Ok(answer),
            None => Ok(self.backtracker.search(&self.regex.program, text, 0, Goal::Any)?.is_some()),
        }
    }

    fn warm_up(&mut self, length: usize) {
        self.seen = self.seen.saturating_add(length + 8);
        let is_filtered = self.regex.program.prefixes.as_ref().is_some_and(|it| it.are_many);
        if self.runner.is_none() && self.seen > WARM_AFTER && !is_filtered {
            let Regex { tree, flags, automaton, .. } = &*self.regex;
            let automaton = automaton.get_or_init(|| Automaton::build(tree, *flags).map(Arc::new));
            self.runner = automaton.as_ref().map(|automaton| Box::new(automaton.runner()));
        }
    }
}

/// The match of a run that ends the text. Gives no answer where a wide character may be in it.
#[inline]
fn find_trailing(run: &Run, text: &[u8], from: usize) -> Option<Option<Range<usize>>> {
    let count = text[from..].iter().rev().take_while(|&&byte| run.set.bytes[byte as usize]).count();
    let start = text.len() - count;
    let is_certain = start == from || text[start - 1].is_ascii() || !run.set.has_wide();
    is_certain.then(|| (count >= run.least).then_some(start..text.len()))
}

#[inline]
fn line_around(block: &[u8], at: usize, end: u8) -> Range<usize> {
    let stop = find_near(end, &block[at..]).map_or(block.len(), |after| at + after);
    line_ending_at(block, at, end).start..stop
}

#[inline]
fn line_ending_at(block: &[u8], at: usize, end: u8) -> Range<usize> {
    rfind_near(end, &block[..at]).map_or(0, |before| before + 1)..at
}

impl crate::shell::utility::Regex for Regex {
    fn captures(&self, text: &[u8]) -> io::Result<Option<Vec<Option<Range<usize>>>>> {
        let mut matcher = self.matcher();
        let Some(whole) = matcher.find(text, 0)? else { return Ok(None) };
        let groups = (1..=self.groups).map(|number| matcher.group(number));
        Ok(Some([Some(whole)].into_iter().chain(groups).collect()))
    }
}
