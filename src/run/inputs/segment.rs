//! One glob without braces, matched a name at a time as a walk goes down.

use crate::project::paths::is_editor_file;
use crate::shell::pattern::{Options, Pattern};

/// A position takes one bit of a word.
pub const MOST_SEGMENTS: usize = 61;

/// The names that wildcards pass over. Each level adds to the one before.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Hidden {
    Nothing,
    /// A repository's own records change with every command given to git.
    Git,
    /// Swap, lock and backup files, and the Finder's.
    EditorFiles,
    /// Installed packages and compiled Python.
    Tools,
}

impl Hidden {
    fn has(self, name: &[u8]) -> bool {
        let lowest = match name {
            b".git" => Self::Git,
            _ if is_editor_file(name) => Self::EditorFiles,
            b"node_modules" | b"__pycache__" => Self::Tools,
            _ => return false,
        };
        self >= lowest
    }
}

enum Segment {
    /// `**`: any number of names, even none.
    AnyDepth,
    /// It matches its own text too, so that `[id]` finds a directory of that name.
    Name { text: Vec<u8>, patterns: Vec<Pattern> },
}

impl Segment {
    fn new(text: &[u8]) -> Self {
        if text == b"**" {
            return Self::AnyDepth;
        }
        let pattern =
            |extglob| Pattern::new(text, Options { utf8: true, extglob, fold_case: cfg!(windows) });
        // `*(1).txt` may be meant either way.
        let readings = [Some(false), text.contains(&b'(').then_some(true)];
        Self::Name {
            text: text.into(),
            patterns: readings.into_iter().flatten().map(pattern).collect(),
        }
    }
}

pub fn is_plain(name: &[u8]) -> bool {
    !name.iter().any(|byte| b"*?[\\(".contains(byte))
}

/// The segments that the next name may meet, as bits. The bit after the last segment says that the
/// path has matched, and so has all that it holds.
pub type Positions = u64;

pub struct Segments {
    segments: Vec<Segment>,
    hidden: Hidden,
}

impl Segments {
    pub fn new(names: &[&[u8]], hidden: Hidden) -> Self {
        Self { segments: names.iter().map(|name| Segment::new(name)).collect(), hidden }
    }

    pub fn start(&self) -> Positions {
        self.past_any_depth(1)
    }

    pub fn has_matched(&self, positions: Positions) -> bool {
        positions >> self.segments.len() != 0
    }

    pub fn after(&self, positions: Positions, name: &[u8]) -> Positions {
        let is_hidden = self.hidden.has(name);
        let mut next = 0;
        for at in (0..=self.segments.len()).filter(|at| positions & (1 << at) != 0) {
            match self.segments.get(at) {
                None | Some(Segment::AnyDepth) if is_hidden => {}
                None | Some(Segment::AnyDepth) => next |= 1 << at,
                Some(Segment::Name { text, patterns }) => {
                    // `*.swp` asks for hidden names.
                    let is_visible = !is_hidden || self.hidden.has(text);
                    if text == name || is_visible && patterns.iter().any(|each| each.matches(name))
                    {
                        next |= 2 << at;
                    }
                }
            }
        }
        self.past_any_depth(next)
    }

    fn past_any_depth(&self, mut positions: Positions) -> Positions {
        for (at, segment) in self.segments.iter().enumerate() {
            if matches!(segment, Segment::AnyDepth) && positions & (1 << at) != 0 {
                positions |= 2 << at;
            }
        }
        positions
    }

    /// How every name begins that can match first. On Windows it may begin in any letter case.
    pub fn name_prefix(&self) -> &[u8] {
        let first = self.segments.first().filter(|_| !cfg!(windows));
        let Some(Segment::Name { text, .. }) = first else { return b"" };
        &text[..text.iter().take_while(|byte| !b"*?[\\(@+!".contains(byte)).count()]
    }
}
