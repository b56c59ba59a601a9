//! A small DFA as one plain table, which walks four parts of a block at once.
//!
//! One walk spends its time waiting for each look-up, so four take hardly longer. The end of a
//! line is a transition like any other, and only a line that matches costs a branch.

use regex_automata::hybrid::LazyStateID;
use regex_automata::hybrid::dfa::{Cache, DFA};

const LANES: usize = 4;

/// The first three are the start of a line, and say how the last one went.
const AFTER_MATCH: u8 = 0;
const AFTER_DOUBT: u8 = 1;
const START: u8 = 2;
/// These last until the line ends.
const MATCHED: u8 = 3;
const DOUBTFUL: u8 = 4;
const FIRST_ORDINARY: usize = 5;

pub struct Table {
    next: Box<[[u8; 256]; 256]>,
    end: u8,
}

impl Table {
    /// Gives none where the states are too many.
    pub fn build(dfa: &DFA, cache: &mut Cache, start: LazyStateID, end: u8) -> Option<Self> {
        let clears = cache.clear_count();
        let mut next: Box<[[u8; 256]; 256]> = vec![[0; 256]; 256].try_into().ok()?;
        let mut states = vec![start];
        let mut index = 0;
        while let Some(&state) = states.get(index) {
            let row = next.get_mut(FIRST_ORDINARY + index)?;
            for byte in 0..=255 {
                let target = dfa
                    .next_state(cache, state, byte)
                    .ok()
                    .filter(|_| cache.clear_count() == clears)?;
                row[byte as usize] = match states.iter().position(|&known| known == target) {
                    _ if target.is_match() => MATCHED,
                    _ if target.is_quit() => DOUBTFUL,
                    Some(known) => (FIRST_ORDINARY + known).try_into().ok()?,
                    None => {
                        states.push(target);
                        (FIRST_ORDINARY + states.len() - 1).try_into().ok()?
                    }
                };
            }
            let last =
                dfa.next_eoi_state(cache, state).ok().filter(|_| cache.clear_count() == clears)?;
            row[end as usize] = if last.is_match() { AFTER_MATCH } else { START };
            index += 1;
        }
        let first = next[FIRST_ORDINARY];
        next[..=START as usize].fill(first);
        for (state, after) in [(MATCHED, AFTER_MATCH), (DOUBTFUL, AFTER_DOUBT)] {
            next[state as usize] = [state; 256];
            next[state as usize][end as usize] = after;
        }
        Some(Self { next, end })
    }

    /// Where each line ends that may match, in order, and whether it surely does.
    pub fn scan(&self, block: &[u8]) -> Vec<(usize, bool)> {
        let line_after = |at: usize| {
            memchr::memchr(self.end, &block[at..]).map_or(block.len(), |end| at + end + 1)
        };
        let bounds: [usize; LANES + 1] =
            std::array::from_fn(
                |lane| if lane == 0 { 0 } else { line_after(block.len() * lane / LANES) },
            );
        let common = bounds.windows(2).map(|lane| lane[1] - lane[0]).min().unwrap_or(0);
        let lanes: [&[u8]; LANES] = std::array::from_fn(|lane| &block[bounds[lane]..][..common]);
        let mut states = [START; LANES];
        let mut ends = [const { Vec::new() }; LANES];
        let mut step = |lane: usize, state: &mut u8, byte: u8, at: usize| {
            *state = self.next[*state as usize][byte as usize];
            if *state < START {
                note(&mut ends[lane], bounds[lane] + at, *state);
            }
        };
        for at in 0..common {
            for (lane, text) in lanes.iter().enumerate() {
                step(lane, &mut states[lane], text[at], at);
            }
        }
        for (lane, mut state) in states.into_iter().enumerate() {
            let text = &block[bounds[lane]..bounds[lane + 1]];
            let missing_end = text.last().filter(|&&last| last != self.end).map(|_| &self.end);
            for (at, &byte) in (common..).zip(text[common..].iter().chain(missing_end)) {
                step(lane, &mut state, byte, at);
            }
        }
        ends.concat()
    }
}

#[inline(never)]
#[cold]
fn note(ends: &mut Vec<(usize, bool)>, at: usize, state: u8) {
    ends.push((at, state == AFTER_MATCH));
}
