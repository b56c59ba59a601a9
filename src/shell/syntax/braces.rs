//! Finds `{a,b}` and `{1..9}` in a word.

use super::MAX_NESTING;
use super::word::{Parts, with_tildes};
use super::words::{Part, Range};

/// The most words that the braces of one word may make.
const MAX_WORDS: u64 = 10_000_000;

/// An unquoted byte, or a part that braces do not look into.
#[derive(Clone, Copy)]
enum Piece<'a> {
    Byte(u8),
    Part(&'a Part),
}

/// An opening brace, then each of its commas, then its closing brace.
type Bounds = Vec<usize>;

/// The word's parts with its braces made into choices and ranges, if it has any.
pub(super) fn find(parts: &[Part]) -> Result<Option<Vec<Part>>, String> {
    if !parts.iter().any(|part| matches!(part, Part::Literal(text) if text.contains(&b'{'))) {
        return Ok(None);
    }
    let mut pieces = Vec::new();
    for part in parts {
        match part {
            Part::Literal(text) => pieces.extend(text.iter().copied().map(Piece::Byte)),
            _ => pieces.push(Piece::Part(part)),
        }
    }
    // The name after a tilde may end in braces, so each choice gets the tilde.
    if let [Piece::Byte(b'~'), Piece::Byte(b'{'), ..] = pieces[..]
        && let [starts @ .., _] = &pairs(&pieces)[1][..]
        && starts.len() > 1
    {
        starts.iter().rev().for_each(|start| pieces.insert(start + 1, pieces[0]));
        pieces.remove(0);
    }
    let braced = Finder { pairs: pairs(&pieces), pieces }.parts(0, None, 0)?;
    if count(&braced) > MAX_WORDS {
        return Err(format!("brace expansion exceeds the limit of {MAX_WORDS} words"));
    }
    let found = braced.iter().any(|part| matches!(part, Part::Choice(_) | Part::Range(_)));
    Ok(found.then_some(braced))
}

/// The bounds of each pair of braces, at the index of its opening one.
fn pairs(pieces: &[Piece]) -> Vec<Bounds> {
    let mut pairs = vec![Bounds::new(); pieces.len()];
    let mut open: Vec<Bounds> = Vec::new();
    for (at, piece) in pieces.iter().enumerate() {
        match (piece, open.last_mut()) {
            (Piece::Byte(b'{'), _) => open.push(vec![at]),
            (Piece::Byte(b','), Some(bounds)) => bounds.push(at),
            (Piece::Byte(b'}'), Some(bounds)) => {
                bounds.push(at);
                let first = bounds[0];
                pairs[first] = open.pop().unwrap_or_default();
            }
            _ => {}
        }
    }
    pairs
}

struct Finder<'a> {
    pieces: Vec<Piece<'a>>,
    pairs: Vec<Bounds>,
}

impl Finder<'_> {
    fn parts(&self, start: usize, end: Option<usize>, depth: usize) -> Result<Vec<Part>, String> {
        if depth > MAX_NESTING {
            return Err(format!("nesting exceeds the limit of {MAX_NESTING} levels"));
        }
        let mut parts = Parts::default();
        let mut at = start;
        while at < end.unwrap_or(self.pieces.len()) {
            let bounds = &self.pairs[at];
            if bounds.len() > 2 {
                let choice = |pair: &[usize]| self.parts(pair[0] + 1, Some(pair[1]), depth + 1);
                parts.push(Part::Choice(bounds.windows(2).map(choice).collect::<Result<_, _>>()?));
            } else if let Some(range) =
                bounds.last().and_then(|&end| range(&self.pieces[at + 1..end]))
            {
                parts.push(Part::Range(range.into()));
            } else {
                match self.pieces[at] {
                    Piece::Byte(byte) => parts.text(&[byte], false),
                    Piece::Part(part) => parts.push(part.clone()),
                }
                at += 1;
                continue;
            }
            at = bounds[bounds.len() - 1] + 1;
        }
        // A tilde counts where only opening braces and finished choices lie before it.
        let begins_word = start == 0 || matches!(self.pieces[0], Piece::Byte(b'{'));
        Ok(if begins_word { with_tildes(parts.finish(), false) } else { parts.finish() })
    }
}

fn range(pieces: &[Piece]) -> Option<Range> {
    const LONGEST: usize = 80;
    let byte =
        |piece: &Piece| if let Piece::Byte(byte) = piece { Some(char::from(*byte)) } else { None };
    let text: String = pieces.iter().take(LONGEST).map(byte).collect::<Option<_>>()?;
    let (from, rest) = text.split_once("..").filter(|_| pieces.len() <= LONGEST)?;
    let (to, step) = rest.split_once("..").unwrap_or((rest, "1"));
    let step = step.parse::<i64>().ok()?.checked_abs()?.max(1);
    let (first, last, width) = match (from.as_bytes(), to.as_bytes()) {
        (&[from], &[to]) if from.is_ascii_alphabetic() && to.is_ascii_alphabetic() => {
            (from.into(), to.into(), None)
        }
        _ => {
            let padded =
                |bound: &str| matches!(bound.trim_start_matches('-').as_bytes(), [b'0', _, ..]);
            let width = if padded(from) || padded(to) { from.len().max(to.len()) } else { 0 };
            (from.parse::<i64>().ok()?, to.parse().ok()?, Some(width))
        }
    };
    let count = (first.abs_diff(last) / step as u64).saturating_add(1);
    Some(Range { first, step: if last < first { -step } else { step }, count, width })
}

fn count(parts: &[Part]) -> u64 {
    let choices = parts.iter().map(|part| match part {
        Part::Choice(choices) => {
            choices.iter().map(|choice| count(choice)).fold(0, u64::saturating_add)
        }
        Part::Range(range) => range.count,
        _ => 1,
    });
    choices.fold(1, u64::saturating_mul)
}
