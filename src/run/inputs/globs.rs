//! The lists of globs in `sources`, `outputs` and `watch`. Paths here are absolute and clean.

use super::segment::{Hidden, MOST_SEGMENTS, Positions, Segments, is_plain};
use crate::error::{Error, Result};
use crate::shell::pattern::expand_braces;
use crate::sys::dirs;
use crate::sys::fs::{self, Follow};
use std::collections::BTreeMap;

#[derive(Default)]
pub struct Globs {
    pub(super) included: Vec<Glob>,
    /// Those that begin with `!`.
    excluded: Vec<Tree>,
}

pub(super) struct Glob {
    pub text: String,
    pub trees: Vec<Tree>,
    /// The exclusions that were written before it, and so do not apply to it.
    overruled: std::ops::Range<usize>,
}

/// The choices of a glob's braces that begin with the same plain path.
pub(super) struct Tree {
    pub base: Vec<u8>,
    choices: Vec<Segments>,
}

impl Globs {
    /// An exclusion applies to the globs before it; at the head of the list, to all.
    pub fn new(workdir: &[u8], texts: &[impl AsRef<str>], hidden: Hidden) -> Result<Self> {
        let mut globs = Self::default();
        for text in texts.iter().map(AsRef::as_ref) {
            let invalid = |why| Error::new(format!("glob `{text}`: {why}"));
            if let Some(excluded) = text.strip_prefix('!') {
                globs.excluded.extend(trees(workdir, excluded, Hidden::Nothing).map_err(invalid)?);
                continue;
            }
            let before = globs.excluded.len();
            let leading = globs.included.first().map_or(before, |first| first.overruled.start);
            let trees = trees(workdir, text, hidden).map_err(invalid)?;
            globs.included.push(Glob { text: text.into(), trees, overruled: leading..before });
        }
        Ok(globs)
    }

    /// Just these files, whatever their names hold.
    pub fn exactly(paths: impl IntoIterator<Item = Vec<u8>>) -> Self {
        let glob = |base| Glob {
            text: String::new(),
            trees: vec![Tree { base, choices: vec![Segments::new(&[], Hidden::Nothing)] }],
            overruled: 0..0,
        };
        Self { included: paths.into_iter().map(glob).collect(), excluded: Vec::new() }
    }

    /// Exclusions do not count.
    pub fn len(&self) -> usize {
        self.included.len()
    }

    pub fn is_empty(&self) -> bool {
        self.included.is_empty()
    }

    /// A match that is a directory covers all that it holds.
    pub fn covers(&self, path: &[u8]) -> bool {
        self.any(path, |tree| tree.covers(path))
    }

    /// Whether it covers the path, and no exclusion could take back something inside it.
    pub fn covers_whole(&self, path: &[u8], is_directory: bool) -> bool {
        let may_exclude = |tree: &Tree| is_directory && tree.may_cover_inside(path);
        self.covers(path) && !self.excluded.iter().any(may_exclude)
    }

    /// Every path that it covers begins with one of these, or is one without its last slash.
    pub fn prefixes(&self) -> impl Iterator<Item = Vec<u8>> {
        let trees = self.included.iter().flat_map(|glob| &glob.trees);
        trees.map(|tree| fs::join(&tree.base, tree.name_prefix()))
    }

    /// Whether the list says anything of this path, for it or against it.
    pub fn mentions(&self, path: &[u8]) -> bool {
        self.covers(path) || self.excluded.iter().any(|tree| tree.covers(path))
    }

    pub fn may_cover_inside(&self, directory: &[u8]) -> bool {
        self.any(directory, |tree| tree.may_cover_inside(directory))
    }

    fn any(&self, path: &[u8], fits: impl Fn(&Tree) -> bool) -> bool {
        self.included.iter().any(|glob| glob.trees.iter().any(&fits) && !self.excludes(glob, path))
    }

    pub(super) fn excludes(&self, glob: &Glob, path: &[u8]) -> bool {
        self.exclusions(glob).any(|tree| tree.covers(path))
    }

    /// Equal for two directories from which the same would be excluded.
    pub(super) fn exclusions_at(&self, glob: &Glob, directory: &[u8]) -> Vec<Positions> {
        let state = |tree: &Tree| match tree.positions_at(directory) {
            Some(positions) => positions,
            None if is_within(&tree.base, directory) => vec![!(directory.len() as Positions)],
            None => vec![0; tree.choices.len()],
        };
        self.exclusions(glob).flat_map(state).collect()
    }

    fn exclusions(&self, glob: &Glob) -> impl Iterator<Item = &Tree> {
        self.excluded[..glob.overruled.start].iter().chain(&self.excluded[glob.overruled.end..])
    }
}

impl Tree {
    /// One for each choice.
    pub fn start(&self) -> Vec<Positions> {
        self.choices.iter().map(Segments::start).collect()
    }

    pub fn step(&self, positions: &mut [Positions], name: &[u8]) {
        for (choice, positions) in self.choices.iter().zip(positions) {
            *positions = choice.after(*positions, name);
        }
    }

    pub fn has_matched(&self, positions: &[Positions]) -> bool {
        self.choices.iter().zip(positions).any(|(choice, &at)| choice.has_matched(at))
    }

    pub fn name_prefix(&self) -> &[u8] {
        if let [only] = &self.choices[..] { only.name_prefix() } else { b"" }
    }

    fn positions_at(&self, path: &[u8]) -> Option<Vec<Positions>> {
        let rest = is_within(path, &self.base).then(|| &path[self.base.len()..])?;
        let mut positions = self.start();
        names(rest).for_each(|name| self.step(&mut positions, name));
        Some(positions)
    }

    fn covers(&self, path: &[u8]) -> bool {
        self.positions_at(path).is_some_and(|positions| self.has_matched(&positions))
    }

    fn may_cover_inside(&self, directory: &[u8]) -> bool {
        match self.positions_at(directory) {
            Some(positions) => positions.iter().any(|&at| at != 0),
            None => is_within(&self.base, directory),
        }
    }
}

/// On Windows, in any letter case.
fn is_within(path: &[u8], directory: &[u8]) -> bool {
    if cfg!(windows) {
        return fs::is_within(&path.to_ascii_lowercase(), &directory.to_ascii_lowercase());
    }
    fs::is_within(path, directory)
}

fn names(path: &[u8]) -> impl Iterator<Item = &[u8]> {
    path.split(|&byte| byte == b'/').filter(|name| !matches!(name, [] | [b'.']))
}

fn trees(workdir: &[u8], text: &str, hidden: Hidden) -> Result<Vec<Tree>, String> {
    if text.is_empty() {
        return Err("it is empty".into());
    }
    let text = if cfg!(windows) { &with_slashes(text) } else { text };
    let mut choices = expand_braces(text.as_bytes())?;
    // Braces may be part of a name, as in `{{project}}/**`.
    if text.contains('{') {
        choices.push(text.into());
    }
    let mut by_base = BTreeMap::<_, Vec<_>>::new();
    for choice in &choices {
        let mut names: Vec<_> = names(choice).collect();
        let plain = names.iter().take_while(|name| is_plain(name)).count();
        let mut wild = names.split_off(plain);
        if wild.contains(&&b".."[..]) {
            return Err("`..` cannot follow a wildcard".into());
        }
        if wild.len() > MOST_SEGMENTS {
            return Err(format!(
                "it exceeds the limit of {MOST_SEGMENTS} segments from its first wildcard"
            ));
        }
        // Only a directory holds anything.
        if choice.ends_with(b"/") && !wild.is_empty() {
            wild.push(b"*");
        }
        let home = choice.starts_with(b"~/").then(dirs::home);
        let start = match &home {
            Some(home) => {
                names.remove(0);
                super::bytes(home.as_ref().ok_or("HOME is not set")?)
            }
            None if cfg!(windows) && choice.starts_with(b"//") => b"//",
            None if fs::is_absolute(choice) => b"/",
            None => workdir,
        };
        by_base.entry(descend(start, &names)).or_default().push(Segments::new(&wild, hidden));
    }
    Ok(by_base.into_iter().map(|(base, choices)| Tree { base, choices }).collect())
}

/// On Windows a backslash separates names, unless it quotes a character that a name may hold.
fn with_slashes(text: &str) -> String {
    let quotes = |at: usize| text[at + 1..].starts_with(['[', ']', '{', '}', '(', ')', ',', '!']);
    let is_separator = |at, character| character == '\\' && !quotes(at);
    text.char_indices().map(|(at, it)| if is_separator(at, it) { '/' } else { it }).collect()
}

/// `..` leads out of the real directory, as it does for the script.
fn descend(start: &[u8], names: &[&[u8]]) -> Vec<u8> {
    let resolved = names.iter().rposition(|name| *name == b"..").map_or(0, |last| last + 1);
    let join = |start: &[u8], names: &[&[u8]]| fs::clean(&fs::join(start, &names.join(&b'/')));
    if resolved == 0 {
        return join(start, names);
    }
    let upwards = fs::join(start, &names[..resolved].join(&b'/'));
    join(&fs::resolve(b"/", &upwards, Follow::Yes).path, &names[resolved..])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_a_list_covers() {
        for (texts, covered, not_covered) in [
            ("src", "src src/a/b src/.env", "srcs src/.git/HEAD src/.a.swp src/.#a"),
            ("libs/*/src", "libs/a/src/b/c", "libs/a/test libs/src"),
            ("apps/*/", "apps/a/b", "apps/file"),
            ("p/[id]/*.ts", "p/[id]/a.ts p/i/a.ts", "p/id/a.ts"),
            ("{{name}}/**", "{{name}}/a", "other/a"),
            ("b/{08..10}", "b/08 b/09 b/10", "b/8 b/11"),
            ("*.@(c|h) *(1).txt", "a.c a.h a(1).txt", "a.o"),
            ("*/.git/HEAD **/*.swp", "a/.git/HEAD a/b.swp", "a/.git/index"),
            ("src/** !**/*.tmp !src/gen", "src/a", "src/a.tmp src/gen/a src/a.tmp/b"),
            ("src !src/gen src/gen/kept", "src/gen/kept", "src/gen/a"),
            ("!**/*.tmp a b", "a/c b/c", "a/c.tmp b/c.tmp"),
            ("\\!a", "!a", "a"),
        ] {
            let list: Vec<_> = texts.split(' ').collect();
            let globs = Globs::new(b"/w[x]", &list, Hidden::EditorFiles).unwrap();
            let covers = |path: &str| globs.covers(format!("/w[x]/{path}").as_bytes());
            covered.split(' ').for_each(|path| assert!(covers(path), "{texts}: {path}"));
            not_covered.split(' ').for_each(|path| assert!(!covers(path), "{texts}: {path}"));
        }
    }
}
