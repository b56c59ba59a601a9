//! Says how a copy differs from what is locked. The lock file has only one hash for all its files,
//! so each likely cause is taken away in turn, until the rest has that hash.

use crate::compact_sort::CompactSort;
use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fs;
use std::path::Path;

use super::tree::{self, History, LineEnds};

const MOST_NAMED: usize = 5;
/// How many of the newest files are tried as additions. Each try reads the whole copy.
const MOST_TRIED: usize = 3;
const MADE_BY_TOOLS: [&str; 4] = [".DS_Store", "Thumbs.db", "desktop.ini", "__pycache__"];

/// The files that are not the same in both, if there are any.
pub fn between(original: &Path, history: History, copy: &Path) -> Option<String> {
    let list = |root, history| tree::files(root, history).ok().map(BTreeSet::from_iter);
    let (before, after) = (list(original, history)?, list(copy, History::Included)?);
    let differs =
        |name: &&OsString| fs::read(original.join(name)).ok() != fs::read(copy.join(name)).ok();
    let kinds: [(_, Vec<_>); 3] = [
        ("added", after.difference(&before).cloned().collect()),
        ("missing", before.difference(&after).cloned().collect()),
        ("changed", before.intersection(&after).filter(differs).cloned().collect()),
    ];
    let found = kinds.iter().filter(|(_, names)| !names.is_empty());
    let parts: Vec<_> = found.map(|(what, names)| format!("{what}: {}", listed(names))).collect();
    (!parts.is_empty()).then(|| parts.join("; "))
}

/// Whether the copy would have the hash with LF for each CR LF.
pub fn is_line_ends(copy: &Path, expected: &str) -> bool {
    tree::files(copy, History::Included)
        .and_then(|files| tree::hash_of(&|name| copy.join(name), &files, LineEnds::Lf))
        .is_ok_and(|hash| hash.eq_ignore_ascii_case(expected))
}

/// The files without which the copy has the hash, else the one that was written last.
pub fn from_hash(copy: &Path, expected: &str) -> Option<String> {
    let files = tree::files(copy, History::Included).ok()?;
    let written = |name: &OsString| copy.join(name).metadata().and_then(|it| it.modified()).ok();
    let mut dated: Vec<_> = files.iter().filter_map(|name| Some((written(name)?, name))).collect();
    dated.compact_sort_by(|a, b| b.cmp(a));
    let newest = |count: usize| dated.iter().take(count).map(|it| it.1.clone()).collect();
    // A copy's own files are written together, and the others some time later.
    let longest_pause =
        (1..dated.len()).max_by_key(|&at| dated[at - 1].0.duration_since(dated[at].0).ok());
    let is_a_tools = |name: &&OsString| {
        Path::new(name).iter().any(|part| MADE_BY_TOOLS.iter().any(|made| part == *made))
    };
    let explains = |extra: &BTreeSet<OsString>| {
        let rest: Vec<_> = files.iter().filter(|name| !extra.contains(*name)).cloned().collect();
        !extra.is_empty()
            && tree::hash_of(&|name| copy.join(name), &rest, LineEnds::AsTheyAre)
                .is_ok_and(|hash| hash.eq_ignore_ascii_case(expected))
    };
    let mut suspects = [files.iter().filter(is_a_tools).cloned().collect()]
        .into_iter()
        .chain((1..=MOST_TRIED).chain(longest_pause).map(newest));
    Some(match suspects.find(explains) {
        Some(extra) => format!("added: {}", listed(&Vec::from_iter(extra))),
        None => format!("the file written last is {}", listed(&[dated.first()?.1.clone()])),
    })
}

fn listed(names: &[OsString]) -> String {
    let shown = |name: &OsString| name.to_string_lossy().escape_debug().to_string();
    let text = names.iter().take(MOST_NAMED).map(shown).collect::<Vec<_>>().join(", ");
    match names.len().saturating_sub(MOST_NAMED) {
        0 => text,
        more => format!("{text} and {more} more"),
    }
}
