//! Finds the leftmost-longest match and its groups by trying each way through a program.
//!
//! A search starts with a budget in proportion to its text. If that runs out it starts again,
//! and remembers where it has been, so that its time is at most the steps times the text. With
//! back-references the past matters and nothing can be remembered: they have a limit instead.

use super::parse::{Look, UNBOUNDED};
use super::program::{Program, Retreat, Run, Step};
use crate::shell::characters;
use std::io;
use std::ops::Range;

const UNSET: usize = usize::MAX;
const MAX_BACK_REFERENCE_STEPS: usize = 100_000_000;
const MAX_MEMORY: usize = 512 << 20;

#[derive(Clone, Copy, PartialEq)]
pub enum Goal {
    Any,
    Longest,
}

/// What is left to try.
#[derive(Clone, Copy)]
enum Choice {
    Resume {
        step: u32,
        at: usize,
    },
    /// The run at `step` ended at `at`, and may end as early as `floor`.
    Shorten {
        step: u32,
        at: usize,
        floor: usize,
    },
    Restore {
        slot: u32,
        value: usize,
    },
}

#[derive(Default)]
pub struct Backtracker {
    choices: Vec<Choice>,
    slots: Vec<usize>,
    best_slots: Vec<usize>,
    /// A bit for each position and step that was tried, or empty while there is a budget.
    visited: Vec<u64>,
}

struct Exhausted;

impl Backtracker {
    #[inline]
    pub fn group(&self, number: usize) -> Option<Range<usize>> {
        group(&self.slots, number)
    }

    pub fn search(
        &mut self,
        program: &Program,
        text: &[u8],
        from: usize,
        goal: Goal,
    ) -> io::Result<Option<Range<usize>>> {
        let length = text.len() - from + 1;
        let budget = match program.has_back_references {
            true => MAX_BACK_REFERENCE_STEPS + 16 * length,
            false => 256 + length * (8 + program.steps.len()),
        };
        if let Ok(found) =
            (Search::<false> { memory: self, program, text, from, goal, budget }).run()
        {
            return Ok(found);
        }
        let bits = length.saturating_mul(program.steps.len());
        if program.has_back_references {
            return Err(io::Error::other(
                "a match with back-references passed the limit of 100 million steps",
            ));
        } else if bits / 8 < MAX_MEMORY {
            self.visited = vec![0; bits.div_ceil(64)];
            let budget = usize::MAX;
            if let Ok(found) =
                (Search::<true> { memory: self, program, text, from, goal, budget }).run()
            {
                return Ok(found);
            }
        }
        Err(io::Error::other("a match passed the limit of 512 MiB of memory"))
    }
}

#[inline]
fn group(slots: &[usize], number: usize) -> Option<Range<usize>> {
    let &[start, end] = slots.get(2 * number - 2..2 * number)? else { return None };
    (start <= end && end != UNSET).then_some(start..end)
}

struct Search<'s, const REMEMBERS: bool> {
    memory: &'s mut Backtracker,
    program: &'s Program,
    text: &'s [u8],
    from: usize,
    goal: Goal,
    budget: usize,
}

impl<const REMEMBERS: bool> Search<'_, REMEMBERS> {
    fn run(&mut self) -> Result<Option<Range<usize>>, Exhausted> {
        self.memory.choices.clear();
        self.memory.slots.clear();
        self.memory.slots.resize(self.program.slots, UNSET);
        let mut next = self.from;
        while let Some(start) = self.next_start(next) {
            if let Some(end) = self.attempt(start)? {
                return Ok(Some(start..end));
            }
            next = start + self.hopeless_after(start);
        }
        Ok(None)
    }

    #[inline]
    fn next_start(&self, from: usize) -> Option<usize> {
        let rest = self.text.get(from..)?;
        let skipped = match (&self.program.steps[self.program.opening], &self.program.first_bytes) {
            (Step::Look(Look::Start), _) => (from == 0).then_some(0),
            (Step::Look(Look::End), _) => Some(rest.len()),
            (Step::Literal(text), _) if !self.program.flags.ignore_case => {
                memchr::memchr(text[0], rest)
            }
            _ if let Some(prefixes) = &self.program.prefixes => Some(prefixes.find(rest)),
            (_, Some(first_bytes)) => {
                Some(rest.iter().take_while(|&&byte| !first_bytes[byte as usize]).count())
            }
            (_, None) => Some(0),
        };
        Some(from + skipped?)
    }

    /// How far to move on after a failure here. A match that opens with an unbounded run would
    /// also have been found from the start of that run.
    #[inline]
    fn hopeless_after(&self, start: usize) -> usize {
        let rest = &self.text[start..];
        let run = match &self.program.steps[self.program.opening] {
            Step::Run(Run { set, most: UNBOUNDED, .. }) if !self.program.has_back_references => {
                set.run(rest, UNBOUNDED).0
            }
            _ => 0,
        };
        match rest {
            [0x80..=0xff, ..] if run == 0 => characters::first(rest, self.program.flags.utf8).1,
            _ => run.max(1),
        }
    }

    /// Where the best match from `start` ends.
    #[inline]
    fn attempt(&mut self, start: usize) -> Result<Option<usize>, Exhausted> {
        let mut way = Some((0, start));
        let mut best = None;
        while let Some((step, at)) = way {
            if let Some(end) = self.follow(step, at)? {
                if self.program.is_straight || self.goal == Goal::Any || end == self.text.len() {
                    return Ok(Some(end));
                } else if best < Some(end) {
                    best = Some(end);
                    self.memory.best_slots.clone_from(&self.memory.slots);
                }
            }
            way = self.next_choice();
        }
        if best.is_some() {
            std::mem::swap(&mut self.memory.slots, &mut self.memory.best_slots);
        }
        Ok(best)
    }

    /// Follows the preferred way until it matches or fails, and notes the others.
    #[inline]
    fn follow(&mut self, mut step: usize, mut at: usize) -> Result<Option<usize>, Exhausted> {
        loop {
            self.budget = self.budget.checked_sub(1).ok_or(Exhausted)?;
            if REMEMBERS && !self.visit(step, at) {
                return Ok(None);
            }
            let reached = match &self.program.steps[step] {
                Step::Literal(literal) => self.literal(literal, at),
                Step::Run(run) => self.run_of(run, step, at),
                Step::Look(look) => self.sees(*look, at).then_some(at),
                Step::Save(slot) => {
                    let value = std::mem::replace(&mut self.memory.slots[*slot], at);
                    if !self.program.is_straight {
                        self.memory.choices.push(Choice::Restore { slot: *slot as u32, value });
                    }
                    Some(at)
                }
                Step::Progress(slot) => (self.memory.slots[*slot] != at).then_some(at),
                Step::OneOf(texts) => self.one_of(texts, step, at),
                Step::BackReference(number) => self.back_reference(*number, at),
                Step::Fork(_) if self.memory.choices.len() * size_of::<Choice>() > MAX_MEMORY => {
                    return Err(Exhausted);
                }
                Step::Fork(other) => {
                    self.memory.choices.push(Choice::Resume { step: *other as u32, at });
                    Some(at)
                }
                Step::Jump(target) => {
                    step = *target;
                    continue;
                }
                Step::Match => return Ok(Some(at)),
            };
            let Some(reached) = reached else { return Ok(None) };
            step += 1;
            at = reached;
        }
    }

    #[inline]
    fn next_choice(&mut self) -> Option<(usize, usize)> {
        loop {
            match self.memory.choices.pop()? {
                Choice::Resume { step, at } => return Some((step as usize, at)),
                Choice::Restore { slot, value } => self.memory.slots[slot as usize] = value,
                Choice::Shorten { step, at, floor } => {
                    let Step::Run(run) = &self.program.steps[step as usize] else { continue };
                    let given_up = &self.text[floor..at];
                    let kept = match run.retreat {
                        Retreat::To(byte) => memchr::memrchr(byte, given_up),
                        _ => {
                            Some(given_up.len() - characters::last(given_up, run.set.has_wide()).1)
                        }
                    };
                    let Some(kept) = kept else { continue };
                    if kept > 0 {
                        self.memory.choices.push(Choice::Shorten { step, at: floor + kept, floor });
                    }
                    return Some((step as usize + 1, floor + kept));
                }
            }
        }
    }

    /// Marks a place, and says whether it is new.
    fn visit(&mut self, step: usize, at: usize) -> bool {
        let bit = (at - self.from) * self.program.steps.len() + step;
        let word = &mut self.memory.visited[bit / 64];
        let mask = 1 << (bit % 64);
        std::mem::replace(word, *word | mask) & mask == 0
    }

    #[inline]
    fn literal(&self, literal: &[u8], at: usize) -> Option<usize> {
        let text = self.text.get(at..at + literal.len())?;
        let is_same = match self.program.flags.ignore_case {
            true => text.eq_ignore_ascii_case(literal),
            false => text.iter().zip(literal).all(|(one, other)| one == other),
        };
        is_same.then_some(at + literal.len())
    }

    #[inline]
    fn run_of(&mut self, run: &Run, step: usize, at: usize) -> Option<usize> {
        let rest = &self.text[at..];
        let (length, count) = match REMEMBERS && run.most == UNBOUNDED {
            true => self.unvisited_run(run, step, at),
            false => run.set.run(rest, run.most),
        };
        self.budget = self.budget.saturating_sub(length / 4);
        if count < run.least {
            return None;
        } else if count > run.least && run.retreat != Retreat::None {
            let shortest = if length == count { run.least } else { run.set.run(rest, run.least).0 };
            self.memory.choices.push(Choice::Shorten {
                step: step as u32,
                at: at + length,
                floor: at + shortest,
            });
        }
        Some(at + length)
    }

    /// A run from here reaches every end that a run from further inside it would. So it stands
    /// in for those runs, and needs no end that one of them has already tried.
    fn unvisited_run(&mut self, run: &Run, step: usize, at: usize) -> (usize, usize) {
        let mut length = 0;
        let mut count = 0;
        let mut most = UNBOUNDED;
        while count < most
            && let (size @ 1.., _) = run.set.run(&self.text[at + length..], 1)
        {
            length += size;
            count += 1;
            if most == UNBOUNDED && !self.visit(step, at + length) {
                most = count + run.least;
            }
        }
        (length, count)
    }

    /// Narrows the sorted texts byte by byte. The longest that fits is tried first.
    fn one_of(&mut self, mut texts: &[Box<[u8]>], step: usize, at: usize) -> Option<usize> {
        if matches!(self.program.steps[step + 1], Step::Look(Look::End))
            && !self.program.flags.ignore_case
        {
            let rest = &self.text[at..];
            return texts.binary_search_by(|text| text[..].cmp(rest)).ok().map(|_| self.text.len());
        }
        let mut longest = texts.first().is_some_and(|text| text.is_empty()).then_some(at);
        for (index, &byte) in self.text[at..].iter().enumerate() {
            let byte =
                if self.program.flags.ignore_case { byte.to_ascii_lowercase() } else { byte };
            let is_before = |text: &[u8]| text.get(index) < Some(&byte);
            if texts.first().is_some_and(|first| is_before(first)) {
                texts = &texts[texts.partition_point(|text| is_before(text))..];
            }
            if texts.last().is_some_and(|last| last[index] != byte) {
                texts = &texts[..texts.partition_point(|text| text[index] == byte)];
            }
            let Some(shortest) = texts.first() else { break };
            if shortest.len() == index + 1
                && let Some(at) = longest.replace(at + index + 1)
            {
                self.memory.choices.push(Choice::Resume { step: step as u32 + 1, at });
            }
        }
        longest
    }

    fn back_reference(&mut self, number: usize, at: usize) -> Option<usize> {
        let earlier = &self.text[group(&self.memory.slots, number)?];
        self.budget = self.budget.saturating_sub(earlier.len() / 64);
        let flags = self.program.flags;
        if flags.ignore_case && flags.utf8 && !earlier.is_ascii() {
            let lower = |text| String::from_utf8_lossy(text).to_lowercase();
            let end = at + earlier.len();
            return (lower(self.text.get(at..end)?) == lower(earlier)).then_some(end);
        }
        self.literal(earlier, at)
    }

    #[inline]
    fn sees(&self, look: Look, at: usize) -> bool {
        let (before, after) = self.text.split_at(at);
        let utf8 = self.program.flags.utf8;
        let is_word =
            |(code, _)| char::from_u32(code).is_some_and(|c| c == '_' || c.is_alphanumeric());
        let word_before = || !before.is_empty() && is_word(characters::last(before, utf8));
        let word_after = || !after.is_empty() && is_word(characters::first(after, utf8));
        match look {
            Look::Start => before.is_empty(),
            Look::End => after.is_empty(),
            Look::LineStart(end) => before.last().is_none_or(|&byte| byte == end),
            Look::LineEnd(end) => after.first().is_none_or(|&byte| byte == end),
            Look::WordEdge => word_before() != word_after(),
            Look::NoWordEdge => word_before() == word_after(),
            Look::WordStart => !word_before() && word_after(),
            Look::WordEnd => word_before() && !word_after(),
            Look::NoWordBefore => !word_before(),
            Look::NoWordAfter => !word_after(),
        }
    }
}
