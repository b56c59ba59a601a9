//! Globs over whole paths: wildcards stop at `/`, `**` spans directories, `{a,b}` is a choice.

use super::{Options, Pattern};

/// The most paths that the braces of one glob may stand for.
const MAX_ALTERNATIVES: usize = 4096;

/// Empty and `.` segments count for nothing, in the glob and in paths, and so does a leading
/// slash. Wildcards match names that begin with a dot.
pub struct PathGlob {
    alternatives: Vec<Vec<Segment>>,
}

enum Segment {
    Name(Pattern),
    /// `**`: any number of names, even none.
    AnyDepth,
}

impl PathGlob {
    /// Fails only when the braces stand for too many paths.
    pub fn new(glob: &[u8]) -> Result<Self, String> {
        Ok(Self { alternatives: expand_braces(glob)?.iter().map(|text| segments(text)).collect() })
    }

    /// For formats in which braces are ordinary characters.
    pub fn without_braces(glob: &[u8]) -> Self {
        Self { alternatives: vec![segments(glob)] }
    }

    pub fn matches(&self, path: &[u8]) -> bool {
        self.alternatives.iter().any(|segments| matches(segments, names(path)))
    }

    /// Whether something below this directory could match, so that a walk must enter it.
    pub fn may_match_inside(&self, directory: &[u8]) -> bool {
        self.alternatives.iter().any(|segments| {
            let mut names = names(directory);
            for segment in segments {
                match (segment, names.next()) {
                    (Segment::AnyDepth, _) | (_, None) => return true,
                    (Segment::Name(pattern), Some(name)) if pattern.matches(name) => {}
                    _ => return false,
                }
            }
            false
        })
    }
}

/// One text for each choice of a glob's braces. Fails only when there are too many.
pub fn expand_braces(glob: &[u8]) -> Result<Vec<Vec<u8>>, String> {
    let mut alternatives = Vec::new();
    let mut pending = vec![glob.to_vec()];
    while let Some(text) = pending.pop() {
        match split_first_braces(&text) {
            Some(choices) => pending.extend(choices.into_iter().rev()),
            None => alternatives.push(text),
        }
        if alternatives.len() + pending.len() > MAX_ALTERNATIVES {
            return Err(format!("its braces exceed the limit of {MAX_ALTERNATIVES} choices"));
        }
    }
    Ok(alternatives)
}

fn names(path: &[u8]) -> impl Iterator<Item = &[u8]> + Clone {
    path.split(|&byte| byte == b'/').filter(|name| !matches!(name, [] | [b'.']))
}

fn segments(glob: &[u8]) -> Vec<Segment> {
    let options = Options { utf8: true, ..Options::default() };
    let segment = |name: &[u8]| match name {
        b"**" => Segment::AnyDepth,
        _ => Segment::Name(Pattern::new(name, options)),
    };
    names(glob).map(segment).collect()
}

/// On a mismatch only the latest `**` takes one more name: earlier ones could gain nothing.
fn matches<'a>(segments: &[Segment], mut names: impl Iterator<Item = &'a [u8]> + Clone) -> bool {
    let mut next = 0;
    let mut retry = None;
    loop {
        if let Some(Segment::AnyDepth) = segments.get(next) {
            next += 1;
            retry = Some((next, names.clone()));
            continue;
        }
        match (segments.get(next), names.next()) {
            (segment, None) => return segment.is_none(),
            (Some(Segment::Name(pattern)), Some(name)) if pattern.matches(name) => next += 1,
            _ => {
                let Some((after, skipped)) = &mut retry else { return false };
                skipped.next();
                next = *after;
                names = skipped.clone();
            }
        }
    }
}

/// One text for each choice of the first pair of braces to close.
fn split_first_braces(text: &[u8]) -> Option<Vec<Vec<u8>>> {
    let mut open: Vec<Vec<usize>> = Vec::new();
    let mut bytes = text.iter().enumerate();
    while let Some((at, byte)) = bytes.next() {
        match (byte, open.last_mut()) {
            (b'\\', _) => _ = bytes.next(),
            (b'{', _) => open.push(vec![at]),
            (b',', Some(bounds)) => bounds.push(at),
            (b'}', Some(bounds)) => {
                bounds.push(at);
                let before = &text[..bounds[0]];
                let after = &text[at + 1..];
                if let Some(range) = range(&text[bounds[0] + 1..at]) {
                    return Some(
                        range
                            .iter()
                            .map(|item| [before, item.as_bytes(), after].concat())
                            .collect(),
                    );
                }
                let choice = |pair: &[usize]| [before, &text[pair[0] + 1..pair[1]], after].concat();
                return Some(bounds.windows(2).map(choice).collect());
            }
            _ => {}
        }
    }
    None
}

/// `1..3`, `08..10` or `a..c`, cut just past the limit on choices.
fn range(text: &[u8]) -> Option<Vec<String>> {
    let (first, last) = str::from_utf8(text).ok()?.split_once("..")?;
    if let ([first @ b'A'..=b'z'], [last @ b'A'..=b'z']) = (first.as_bytes(), last.as_bytes()) {
        let letters = (*first.min(last)..=*first.max(last)).filter(u8::is_ascii_alphabetic);
        return Some(letters.map(|letter| char::from(letter).into()).collect());
    }
    let is_padded = [first, last].iter().any(|end| end.len() > 1 && end.starts_with('0'));
    let width = if is_padded { first.len().max(last.len()) } else { 0 };
    let first: u64 = first.parse().ok()?;
    let last: u64 = last.parse().ok()?;
    let numbers = (first.min(last)..=first.max(last)).take(MAX_ALTERNATIVES + 1);
    Some(numbers.map(|number| format!("{number:0width$}")).collect())
}
