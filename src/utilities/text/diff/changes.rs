//! Finds which lines of two texts differ.

use imara_diff::{Algorithm, Diff, InternedInput};
use std::borrow::Cow;
use std::ops::Range;

/// Lines of the old text, and those of the new one that take their place.
pub type Change = [Range<usize>; 2];

/// How much of a line's white space counts.
#[derive(Clone, Copy, PartialEq)]
pub enum Spaces {
    All,
    NotTrailing,
    NotTheirAmount,
    None,
}

#[derive(Clone, Copy)]
pub struct Likeness {
    pub spaces: Spaces,
    pub ignores_case: bool,
    pub ignores_blank_lines: bool,
    pub is_minimal: bool,
}

fn is_space(byte: &u8) -> bool {
    matches!(byte, b' ' | b'\t'..=b'\r')
}

/// It takes no branch on the text, where spaces are too irregular to be predicted.
fn without_spaces(line: &[u8]) -> Vec<u8> {
    let mut kept = line.to_vec();
    let mut length = 0;
    for byte in line {
        kept[length] = *byte;
        length += usize::from(!is_space(byte));
    }
    kept.truncate(length);
    kept
}

impl Likeness {
    /// Whether texts are alike only if their bytes are.
    pub fn is_exact(self) -> bool {
        self.spaces == Spaces::All && !self.ignores_case && !self.ignores_blank_lines
    }

    pub fn is_blank(self, line: &[u8]) -> bool {
        if self.spaces == Spaces::All { line == b"\n" } else { line.iter().all(is_space) }
    }

    /// The same for any two lines that count as equal.
    fn key(self, line: &[u8]) -> Cow<'_, [u8]> {
        let trimmed =
            || &line[..line.iter().rposition(|byte| !is_space(byte)).map_or(0, |at| at + 1)];
        let mut key: Cow<'_, [u8]> = match self.spaces {
            Spaces::All => line.into(),
            Spaces::NotTrailing => trimmed().into(),
            Spaces::NotTheirAmount => {
                let runs = trimmed().chunk_by(|one, next| is_space(one) && is_space(next));
                let mut key = Vec::with_capacity(line.len());
                key.extend(runs.map(|run| if is_space(&run[0]) { b' ' } else { run[0] }));
                key.into()
            }
            Spaces::None => without_spaces(line).into(),
        };
        if self.ignores_case {
            key.to_mut().make_ascii_lowercase();
        }
        key
    }

    /// A change may slide `horizon` lines into what the texts share at their ends.
    pub fn changes(self, [old, new]: [&[&[u8]]; 2], horizon: usize) -> Vec<Change> {
        let are_equal = |(one, other): &(&&[u8], &&[u8])| one == other;
        let start = old.iter().zip(new).take_while(are_equal).count().saturating_sub(horizon);
        let from_end = old[start..].iter().rev().zip(new[start..].iter().rev());
        let end = from_end.take_while(are_equal).count().saturating_sub(horizon);
        let [old, new] = [old, new].map(|lines| &lines[start..lines.len() - end]);
        let mut input = InternedInput::default();
        input.reserve(old.len() as u32, new.len() as u32);
        input.update_before(old.iter().map(|line| self.key(line)));
        input.update_after(new.iter().map(|line| self.key(line)));
        let algorithm = if self.is_minimal { Algorithm::MyersMinimal } else { Algorithm::Myers };
        let mut diff = Diff::compute(algorithm, &input);
        diff.postprocess_no_heuristic(&input);
        let place = |lines: Range<u32>| start + lines.start as usize..start + lines.end as usize;
        diff.hunks().map(|hunk| [place(hunk.before), place(hunk.after)]).collect()
    }
}
